"""Brief tasks stand in line in the launcher, which must change nothing but the rate."""
import os
import signal
import sqlite3
from collections import Counter
from contextlib import closing

from support.live import read, task, wait_for, workflow

COUNT = 300


def most_cores_in_use(wattflow, run, cores_of):
    with closing(sqlite3.connect(wattflow.state / "runs" / run / "record.db")) as record:
        spans = record.execute("SELECT task, start_us, end_us FROM attempts").fetchall()
    changes = sorted(change for index, start, end in spans
                     for change in ((start, cores_of(index)), (end, -cores_of(index))))
    used = most = 0
    for _, change in changes:
        used += change
        most = max(most, used)
    return most


def test_they_keep_to_the_cores_and_to_their_parents(wattflow):
    def cores_of(index):
        return 2 if index % 7 == 0 else 1

    workflow(wattflow, *(task(f"t{i}", f"{f'[ -e f{i - 40} ]' if i >= 40 else ':'} && : > f{i}", outputs=[f"f{i}"],
                              parents=[f"t{i - 40}"] * (i >= 40), coreCount=cores_of(i)) for i in range(COUNT)))
    summary = wattflow.json("run", "w.json", "-j3")
    assert summary["done"] == COUNT and most_cores_in_use(wattflow, summary["run"], cores_of) <= 3
    wattflow("explain", "--verify")


def test_a_stop_starts_none_of_those_in_line(wattflow):
    """They are all of one kind, and begin to hang after the first 200."""
    for i in range(200):
        wattflow.write(f"may{i}", "")
    workflow(wattflow, *(task(f"t{i}", f": > began{i}; [ -e may{i} -o -e go ] || exec sleep 300; echo {i} >> ended")
                         for i in range(COUNT)))

    def hanging():
        return [name for name in os.listdir(wattflow.folder) if name.startswith("began") and int(name[5:]) >= 200]

    with wattflow.start("run", "w.json", "-j2") as process:
        wait_for(lambda: len(hanging()) == 2)
        process.send_signal(signal.SIGINT)
        process.communicate(timeout=60)
    assert process.returncode == 128 + signal.SIGINT and len(hanging()) == 2
    wattflow.write("go", "")
    assert wattflow.json("run", "w.json", "-j2", "--resume")["done"] == COUNT
    assert Counter(read(wattflow, "ended").split()) == Counter(map(str, range(COUNT)))
