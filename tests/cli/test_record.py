"""Stored runs: `runs`, `explain`, and the files behind them."""
import os
import random
import shutil
import sqlite3
import struct
from contextlib import closing

import pytest
from conftest import ROOT, assert_private
from support.live import kill, read, task, wait_for, workflow
from support.worlds import World, servers, stages

CASES = int(os.environ.get("WATTFLOW_DAMAGE_CASES", 16))
READERS = [tuple(words.split()) for words in (
    "runs", "status --json", "explain", "explain --verify", "explain --task a --output", "report", "compare last last",
    "export --table attempts", "export -f perfetto", "export -f wfformat", "export --requests condor", "simulate last",
    "simulate w.json --history last --cluster c.yml", "fit", "profile --show last")]
VERSION_BYTES = {"journal": range(8, 12), "totals": range(8, 12), "record.db": range(60, 64)}


@pytest.fixture
def stored(wattflow):
    """The folder of a run with a success, a failure and a task that never started."""
    workflow(wattflow, task("a", "echo out; echo err >&2"), task("b", "exit 4", ["a"]), task("c", "true", ["b"]))
    wattflow.write("c.yml", "nodes: [{name: n, cores: 1, idle_watts: 1, busy_watts: 2}]\n")
    return wattflow.state / "runs" / wattflow.json("run", "w.json", status=1)["run"]


def query(folder, sql):
    with closing(sqlite3.connect(folder / "record.db")) as database, database:
        return database.execute(sql).fetchall()


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_the_story_goes_from_what_was_seen_to_what_was_done(wattflow, stored):
    text = wattflow("explain").stdout
    places = [text.index(words) for words in ("Started a", "a succeeded.", "Started b", "b failed with exit status 4")]
    assert places == sorted(places) and "because" in text and "1 of 3 done, 1 failed" in text
    assert {event["task"] for event in wattflow.json("explain", "--task", "b")["events"]} == {"b"}
    printed = wattflow("explain", "--task", "a", "--output")
    assert (printed.stdout, printed.stderr) == ("out\n", "err\n")
    assert "holds no output" in wattflow("explain", "--task", "b", "--output").stderr
    assert "No attempt has ended" in wattflow("explain", "--task", "c").stdout


def test_the_story_words_one_none_and_never(wattflow):
    wattflow("simulate", *World(wattflow, stages(("only", 1, 900)), servers(2), history=True).arguments, "--record")
    text = wattflow("explain").stdout
    for words in "of 1 task arrived", "off, because the plan has no more work for it.", "because every task is done.":
        assert words in text


def test_any_tool_can_read_the_record_and_no_other_user(wattflow, stored):
    assert query(stored, "SELECT name, exit_status FROM attempts JOIN tasks USING (workflow, task)") == [("a", 0),
                                                                                                         ("b", 4)]
    assert query(stored, "PRAGMA journal_mode") == [("delete",)]
    assert_private(wattflow.state)


def test_runs_are_listed_and_picked(wattflow, stored):
    wattflow("run", "w.json", "--resume", status=1)
    runs = wattflow.json("runs")["runs"]
    assert [(run["run"] == stored.name, run["state"], run["skipped"]) for run in runs] == [(True, "failed", 0),
                                                                                           (False, "failed", 1)]
    assert wattflow.json("runs", "-n1")["runs"] == runs[1:] and stored.name in wattflow("runs").stdout
    assert wattflow.json("explain", stored.name[-8:])["run"] == stored.name
    for arguments, cause in (["20"], "any of 2 runs"), (["../runs"], "no run"), (["--task", "aa"], "did you mean 'a'"):
        assert cause in wattflow("explain", *arguments, status=2).stderr


def test_verify_notices_other_decisions(wattflow, stored):
    assert wattflow.json("explain", "--verify")["actions"] == 3
    (stored / "journal").unlink()
    query(stored, "PRAGMA application_id = 0")
    query(stored, "UPDATE tasks SET retries = 1 WHERE name = 'b'")
    assert wattflow.json("explain", "--verify", status=1)["verified"] is False


def test_a_resumed_run_is_simulated_with_the_runtimes_of_both(wattflow):
    workflow(wattflow, task("a", "sleep 0.2"), task("b", "[ -e mended ]", ["a"]))
    wattflow("run", "w.json", status=1)
    wattflow.write("mended", "")
    wattflow("run", "w.json", "--resume")
    wattflow.write("one.yml", "nodes: [{name: n, cores: 1, idle_watts: 1, busy_watts: 2}]\n")
    assert wattflow.json("simulate", "last", "--cluster", "one.yml")["makespan_s"] >= 0.2


def test_a_busy_database_holds_nothing_up(wattflow):
    workflow(wattflow, task("a", "until [ -e go ]; do sleep 0.02; done"), task("b", "echo ran > b", ["a"]))
    with wattflow.start("run", "w.json") as run:
        path = wait_for(lambda: next(wattflow.state.glob("runs/*/record.db"), None))
        with closing(sqlite3.connect(path, timeout=60)) as database:
            database.execute("BEGIN EXCLUSIVE")
            wattflow.write("go", "")
            assert run.wait(timeout=60) == 0
    assert read(wattflow, "b") == "ran\n" and len(wattflow.json("explain", "--task", "b")["attempts"]) == 1


def answers(wattflow, readers):
    return [wattflow.answer(*reader) for reader in readers]


def damage(path, draw):
    content = bytearray(path.read_bytes())
    at = draw.choice([at for at, byte in enumerate(content) if byte and at not in VERSION_BYTES[path.name]])
    how = draw.choice(["flip", "flip", "flip", "cut", "zeros", "noise", "lose"])
    if how == "flip":
        content[at] ^= 1 << draw.randrange(8)
    path.write_bytes({"flip": content, "cut": content[:at], "zeros": content[:at].ljust(len(content), b"\0"),
                      "noise": draw.randbytes(len(content)), "lose": b""}[how])
    if how == "lose":
        path.unlink()


def test_damage_to_one_file_changes_no_answer_and_to_more_gives_no_wrong_one(wattflow, stored, tmp_path):
    expected = dict(zip(READERS, answers(wattflow, READERS)))
    shutil.copytree(stored, tmp_path / "whole")
    refusals = 0
    for seed in range(CASES):
        draw = random.Random(seed)
        shutil.copytree(tmp_path / "whole", stored, dirs_exist_ok=True)
        hurt = [["record.db"], ["journal"], ["totals"], ["record.db", "journal"]][seed % 4]
        for name in hurt:
            damage(stored / name, draw)
        cause = "is damaged" if any((stored / name).exists() for name in hurt) else "No such file"
        readers = [READERS[(seed // 4 * 4 + i) % len(READERS)] for i in range(4)]
        for reader, answer in zip(readers, answers(wattflow, readers)):
            is_refused = len(hurt) > 1 and answer[0] == 1 and cause in answer[2] and stored.name in answer[2]
            assert answer == expected[reader] or is_refused, (seed, reader)
            refusals += is_refused
    assert refusals


def test_one_bad_run_hides_no_other(wattflow, stored):
    (wattflow.state / "runs/20200101-000000-0000").mkdir()
    (wattflow.state / "runs/notes.txt").touch()
    assert [run["name"] for run in wattflow.json("runs")["runs"]] == ["(unreadable)", "w"]
    assert wattflow.json("status")["run"] == stored.name
    assert "20200101-000000-0000" in wattflow("report", "--by", "user", status=1).stderr


def test_a_dead_runs_file_is_made_again_from_its_journal(wattflow):
    workflow(wattflow, task("a", "true"), task("b", "touch begun; sleep 300", ["a"]))
    with wattflow.start("run", "w.json") as run:
        wait_for((wattflow.folder / "begun").exists)
        kill(run, "wattflow")
    assert len(wattflow.json("explain", "--task", "a")["attempts"]) == 1
    assert query(next(wattflow.state.glob("runs/*")), "SELECT count(*) FROM attempts") == [(1,)]


@pytest.mark.parametrize("names", [["journal"], ["record.db"], ["journal", "record.db", "totals"]])
def test_a_newer_record_is_refused_untouched(wattflow, stored, names):
    for name in names:
        with open(stored / name, "r+b") as file:
            file.seek(VERSION_BYTES[name].start)
            file.write(struct.pack(">I" if name == "record.db" else "<I", 99))
    before = contents(stored)
    readers = [*READERS[1:], ("stop", "last"), ("report", "--by", "user")] if "totals" in names else READERS[2:3]
    for status, _, err in answers(wattflow, readers):
        assert status == 2 and "newer wattflow" in err
    assert ("newer wattflow" in wattflow("runs").stdout) == ("totals" in names)
    wattflow("run", "w.json", "--resume", status=1)
    assert contents(stored) == before


def test_each_format_has_a_stored_record(stored):
    version, = struct.unpack_from("<I", (stored / "journal").read_bytes(), 8)
    assert {path.name for path in (ROOT / "tests/records").iterdir()} == {f"format-{i + 1}" for i in range(version)}


@pytest.mark.parametrize("lost", [None, "journal", "record.db"])
def test_a_record_of_format_1_opens_whole(wattflow, lost):
    folder = wattflow.state / "runs/20270104-000000-0001"
    shutil.copytree(ROOT / "tests/records/format-1", folder)
    if lost:
        (folder / lost).unlink()
    story = wattflow.json("explain", "--task", "b")
    assert (story["tasks"], story["done"], story["command"]) == (3, 1, "sh -c 'exit 4'")
    assert story["attempts"][0]["exit_status"] == 4
    assert [event["kind"] for event in story["events"] if event["stage"] != "found"] == ["run", "task-ended"]
    assert wattflow.json("explain", "--task", "a", "--output") == {"stdout": "out\n", "stderr": "err\n"}
