"""The faults that `check` finds, each with its line."""
import pytest
from support.workflow_forms import FORMS

JOB = "JOB A {\nexecutable = /bin/true\n}\n"


@pytest.mark.parametrize("form", FORMS)
def test_a_cycle_is_shown(wattflow, form):
    wattflow.write("w", FORMS[form]({"first": [], "a": ["first", "c"], "b": ["a"], "c": ["b"]}))
    checked = wattflow.json("check", "w", status=2)
    assert any(f"cycle: {path}" in problem["message"] for problem in checked["problems"]
               for path in ("a -> b -> c -> a", "b -> c -> a -> b", "c -> a -> b -> c")), checked


@pytest.mark.parametrize("name, text, line, level, words", [
    ("w.dag", JOB + "PARENT A CHILD B\n", 4, "broken", "unknown node 'B'"),
    ("w.dag", JOB + "JOB A a.sub\n", 4, "broken", "taken by an earlier task"),
    ("w.dag", JOB + "RETRY A many\n", 4, "broken", "RETRY NODE COUNT"),
    ("w.dag", JOB + "PARNET A CHILD A\n", 4, "broken", "unknown DAGMan command"),
    ("w.dag", JOB + "JOB B absent.sub\n", 4, "cannot_run", "absent.sub"),
    ("w.dag", JOB + "SCRIPT PRE A absent\n", 4, "cannot_run", "'absent' is missing"),
    ("w.dag", "JOB A {\nexecutable = /bin/true\nrequest_memory = 3 GB\n}\n", 1, "cannot_run", "3072 MiB"),
    ("w.makeflow", "a:\n\ttouch a\nb a:\n\ttouch a b\n", 3, "cannot_run", "two tasks write 'a'"),
    ("w.makeflow", "\na: in\n\ttouch a\n", 2, "cannot_run", "'in' of 'a' is missing"),
    ("w.makeflow", "a:\n\tno-such-program > a\n", 1, "cannot_run", "missing from PATH"),
    ("w.makeflow", "CORES=5\na:\n\ttouch a\n", 2, "cannot_run", "5 cores"),
    ("w.json", '{"workflow": {"tasks": [\n{"name": "a", "command": "true", "parents": ["b"]}]}}', 2, "broken",
     "unknown task 'b'"),
    ("w.xml", '<adag>\n<job id="a" name="t"/>\n<child ref="a"><parent ref="b"/></child></adag>', 3, "broken",
     "unknown task 'b'"),
    ("w.yml", 'pegasus: "5.0"\njobs:\n- {id: a}\n', 3, "broken", "an id and a name"),
])
def test_a_fault_is_named_with_its_line(wattflow, name, text, line, level, words):
    wattflow.write(name, text)
    wattflow.write("c.yml", "nodes: [{name: n, cores: 4, memory: 2GiB}]\n")
    problems = wattflow.json("check", name, "--cluster", "c.yml", status=2)["problems"]
    assert [(p["file"], p["line"], p["level"]) for p in problems
            if words in p["message"]] == [(name, line, level)], problems


@pytest.mark.parametrize("text, words", [("", "is empty"), ("hello\n", "not a workflow"), (b"a:\n\t\0", "NUL byte"),
                                         ('{"workflow": {"tasks": [{"name": "a"}', "w:1: "),
                                         ("<adag><job", "broken XML"),
                                         ('{"schemaVersion": "2.0"}', "reads 1.0 to 1.6"),
                                         (b"\x1f\x8b\x08\0\0\0\0\0\0\3", "cut short")])
def test_an_unreadable_file_still_gives_one_document(wattflow, text, words):
    checked = wattflow.json("check", wattflow.write("w", text).name, status=2)
    assert checked["tasks"] is None and words in checked["problems"][0]["message"]


def test_pegasus_takes_programs_and_needs_from_its_catalog(wattflow):
    wattflow.write("transformations.yml", """
pegasus: "5.0"
transformations:
- {name: t, sites: [{name: local, pfn: "file:///opt/t"}], profiles: {pegasus: {cores: 3, memory: 2 GB}}}
""")
    wattflow.write("w.yml", """
pegasus: "5.0"
profiles: {dagman: {retry: 2}}
jobs:
- {type: job, id: a, name: t, arguments: [-o, {lfn: f}], uses: [{lfn: f, type: output, size: 7}],
   profiles: {pegasus: {runtime: 9}}}
""")
    workflow = wattflow.json("convert", "w.yml")["workflow"]
    assert workflow["specification"]["files"] == [{"id": "f", "sizeInBytes": 7}]
    assert workflow["execution"]["tasks"] == [{"id": "a", "runtimeInSeconds": 9, "coreCount": 3,
                                               "memoryInBytes": 2 << 30,
                                               "command": {"program": "/opt/t", "arguments": ["-o", "f"]},
                                               "wattflow": {"retries": 2}}]
    assert "pegasus-plan" in wattflow("run", "w.yml", status=2).stderr
