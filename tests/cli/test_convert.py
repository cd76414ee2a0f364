"""Each format gives the same graph, however it is saved, and `convert` keeps it."""
import gzip
import json
import random
import re
import subprocess

import pytest
from support.dag_cases import CASES
from support.workflow_forms import DIAMOND, FORMS, random_graph


def decode(name):
    return re.sub(rb"#(..)", lambda code: bytes.fromhex(code[1].decode()), name.encode()).decode()


def graph_of(wattflow, path):
    """Each task's parents, files and command."""
    workflow = json.loads(wattflow("convert", path).stdout)["workflow"]
    commands = {task["id"]: task.get("command") for task in workflow["execution"]["tasks"]}
    return {decode(task["id"]): (sorted(map(decode, task["parents"])), task["inputFiles"], task["outputFiles"],
                                 commands[task["id"]]) for task in workflow["specification"]["tasks"]}


def assert_reads_as(wattflow, path, graph):
    read = {name: (parents, command["program"].split("/")[-1], command["arguments"])
            for name, (parents, _, _, command) in graph_of(wattflow, path).items()}
    assert read == {name: (sorted(parents), "touch", [name]) for name, parents in graph.items()}, path


@pytest.mark.parametrize("form", FORMS)
def test_random_graphs_survive_each_format_and_a_round_trip(wattflow, form):
    for seed in range(3):
        graph = random_graph(random.Random(seed), 2 + 20 * seed)
        assert_reads_as(wattflow, wattflow.write("workflow", FORMS[form](graph)), graph)
        wattflow("convert", "workflow", "copy")
        assert_reads_as(wattflow, "copy", graph)


SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "mark": lambda text: text.encode("utf-8-sig"),
    "trailing spaces": lambda text: text.replace("\n", "  \n").encode(),
    "blank lines": lambda text: ("\n\n" + re.sub(r"(?<!\\)\n", "\n\n", text)).encode(),
    "no final newline": lambda text: text.rstrip().encode(),
    "gzip": lambda text: gzip.compress(text.replace("\n", "\r\n").encode("utf-8-sig")),
}


@pytest.mark.parametrize("form", ["wfformat by parents", "makeflow", "makefile", "dagman", "pegasus", "dax"])
def test_how_a_file_is_saved_changes_nothing(wattflow, form):
    wattflow.env.update(LC_ALL="de_DE.UTF-8", TZ="Asia/Kathmandu")
    text = FORMS[form](DIAMOND)
    for way, save in SAVED.items():
        assert_reads_as(wattflow, wattflow.write(f"my földer/{way}", save(text)), DIAMOND)
    assert "save it as UTF-8" in wattflow("check", wattflow.write("wide", text.encode("utf-16")), status=2).stderr


def test_a_dag_takes_tabs_and_keywords_in_any_case(wattflow):
    text = re.sub("[A-Z-]{3,}|executable|arguments", lambda word: word[0].title(), FORMS["dagman"](DIAMOND))
    assert_reads_as(wattflow, wattflow.write("w", text.replace(" ", "\t")), DIAMOND)


def test_a_copy_runs_as_the_original_does(wattflow):
    case = CASES["environment"]
    case.write(wattflow.folder)
    wattflow("convert", "main.dag", "copy.json")
    wattflow("run", "copy.json")
    assert case.observed(wattflow.folder, True) == case.expected()


@pytest.mark.parametrize("dag", ["JOB A {\nexecutable = /bin/true\nuniverse = docker\n}\n",
                                 "JOB A {\nexecutable = /bin/true\n}\nSCRIPT PRE A /bin/false\n"])
def test_a_copy_that_would_do_something_else_does_not_run(wattflow, dag):
    wattflow("convert", wattflow.write("main.dag", dag), "copy.json")
    assert "the original" in wattflow("run", "copy.json", status=2).stderr


def test_graphviz_shows_odd_names_as_they_are(wattflow):
    graph = {'say "a"': [], "back\\N\\": ['say "a"'], "<b>&lt;é": ['say "a"', "back\\N\\"]}
    wattflow("convert", wattflow.write("w.json", FORMS["wfformat by parents"](graph)), "w.dot")
    drawn = json.loads(subprocess.run(["dot", "-Tjson", wattflow.folder / "w.dot"], capture_output=True,
                                      check=True).stdout)
    labels = [next(step["text"] for step in node["_ldraw_"] if step["op"] == "T") for node in drawn["objects"]]
    assert labels == list(graph)
    assert sorted((edge["tail"], edge["head"]) for edge in drawn["edges"]) == [(0, 1), (0, 2), (1, 2)]


def test_convert_never_writes_over_the_workflow(wattflow):
    path = wattflow.write("w", FORMS["makeflow"](DIAMOND))
    assert "the workflow itself" in wattflow("convert", "w", "./w", status=2).stderr
    assert path.read_text() == FORMS["makeflow"](DIAMOND)
