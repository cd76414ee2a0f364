"""`status`, on runs whose tasks wait for a file."""
import fcntl
import os
import pty
import sqlite3
import struct
import termios
from contextlib import closing, contextmanager

from support.live import kill, task, wait_for, workflow

WAIT = "until [ -e go ]; do sleep 0.05; done"


@contextmanager
def held_run(wattflow):
    """One task is done, one runs and one waits."""
    workflow(wattflow, task("first", ["true"]), task("held\x1b", WAIT, ["first"]), task("last", ["echo"], ["held\x1b"]))
    with wattflow.start("run", "w.json") as run:
        try:
            wait_for(lambda: wattflow.json("runs")["runs"] and
                     [one["task"] for one in wattflow.json("status")["running_tasks"]] == ["held\x1b"])
            yield run
        finally:
            wattflow.write("go", "")
            run.communicate(timeout=60)


def test_a_live_run_is_shown_before_a_newer_one_and_needs_no_database(wattflow):
    with held_run(wattflow):
        live = wait_for(lambda: (status := wattflow.json("status"))["done"] == 1 and status)
        wattflow("measure", "true")
        with closing(sqlite3.connect(wattflow.state / "runs" / live["run"] / "record.db", timeout=60)) as database:
            database.execute("BEGIN EXCLUSIVE")
            status, text = wattflow.json("status"), wattflow("status").stdout
        assert wattflow.json("status", "last")["verb"] == "measure"
    assert (status["run"], status["state"], status["done"], status["running"]) == (live["run"], "running", 1, 1)
    assert [(kind["done"], kind["running"]) for kind in status["kinds"]] == [(0, 1), (0, 0), (1, 0)]
    assert status["power_w"] > 0 and status["nodes"][0]["busy_cores"] == 1 and status["node_states"]["on"] == 1
    assert "1 of 3 done" in text and r"held\x1b" in text and "\x1b" not in text
    ended = wattflow.json("status", live["run"])
    assert (ended["state"], ended["done"], ended["running_tasks"], ended["power_w"]) == ("succeeded", 3, [], None)


def test_a_run_that_died_shows_what_was_under_way(wattflow):
    with held_run(wattflow) as run:
        kill(run, "wattflow")
        wait_for(lambda: wattflow.json("status")["state"] == "died")
        assert "WAS RUNNING" in wattflow("status", "--watch").stdout
        report = wattflow.json("report", "--html")
        assert sum(kind["attempts"] for kind in report["kinds"]) == 2 and report["failed_attempts"] == 0
        path = next(wattflow.state.glob("runs/*/now"))
        path.write_bytes(path.read_bytes()[:-20])
        assert wattflow.json("status")["tasks"] == 3


def read_terminal(terminal):
    try:
        return os.read(terminal, 65536).decode()
    except OSError:
        return ""


def test_watch_redraws_within_the_terminal_until_the_run_ends(wattflow):
    terminal, inside = pty.openpty()
    fcntl.ioctl(inside, termios.TIOCSWINSZ, struct.pack("4H", 12, 80, 0, 0))
    options = "status", "--watch", "--interval", "0.05"
    with held_run(wattflow):
        drawing = wattflow.start(*options, stdout=inside, env={**wattflow.env, "TERM": "xterm"})
        piped = wattflow.start(*options)
        os.close(inside)
        drawn, lines = read_terminal(terminal), piped.stdout.readline()
    drawn += "".join(iter(lambda: read_terminal(terminal), ""))
    os.close(terminal)
    lines += piped.stdout.read()
    for process in drawing, piped:
        process.communicate(timeout=60)
        assert process.returncode == 0
    frames = drawn.split("\x1b[H")[1:]
    assert "running" in frames[0] and "succeeded" in frames[-1] and max(frame.count("\n") for frame in frames) < 12
    assert ": running" in lines and ": succeeded" in lines and "\x1b" not in lines


def test_bad_usage_is_named(wattflow):
    assert "no run is stored yet" in wattflow("status", status=2).stderr
    assert "--watch" in wattflow.json("status", "--watch", status=2)["error"]
