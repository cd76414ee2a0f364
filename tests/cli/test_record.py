"""Stored runs: `runs`, `explain`, and the files behind them."""
import random
import shutil
import sqlite3
import struct
from contextlib import closing

import pytest
from conftest import ROOT
from live import read, task, wait_for, workflow
from worlds import World, servers, stages


@pytest.fixture
def stored(wattflow):
    """The folder of a run with a success, a failure and a task that never started."""
    workflow(wattflow, task("a", "echo out; echo err >&2"), task("b", "exit 4", ["a"]), task("c", "true", ["b"]))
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
    assert [path for path in wattflow.state.rglob("*") if path.stat().st_mode & 0o077] == []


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


@pytest.mark.parametrize("name", ["record.db", "journal", "totals"])
def test_one_lost_or_ruined_file_loses_no_event(wattflow, stored, name):
    expected, whole = wattflow.json("explain"), (stored / name).read_bytes()
    for ruined in whole[:len(whole) // 2], random.Random(1).randbytes(len(whole)), b"":
        (stored / name).write_bytes(ruined)
        assert wattflow.json("explain") == expected
        assert len(wattflow.json("runs")["runs"]) == 1


def test_damage_to_the_only_copy_never_crashes(wattflow, stored):
    (stored / "journal").unlink()
    whole, draw = (stored / "record.db").read_bytes(), random.Random(1)
    used = [at for at, byte in enumerate(whole) if byte and at > 4096]
    for _ in range(25):
        content = bytearray(whole)
        for at in draw.sample(used, 2):
            content[at] = draw.randrange(256)
        (stored / "record.db").write_bytes(content)
        with wattflow.start("explain", *draw.choice([[], ["--verify"], ["--task", "a", "--output"]])) as process:
            _, err = process.communicate(timeout=60)
        assert process.returncode in (0, 1, 2), err


@pytest.mark.parametrize("name, at, version",
                         [("journal", 8, struct.pack("<I", 99)), ("record.db", 60, struct.pack(">I", 99))])
def test_a_newer_record_is_refused_untouched(wattflow, stored, name, at, version):
    with open(stored / name, "r+b") as file:
        file.seek(at)
        file.write(version)
    before = contents(stored)
    assert "newer wattflow" in wattflow("explain", status=2).stderr
    assert contents(stored) == before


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
