"""Starts that wait for a low price or carbon intensity."""
import json
import time
from datetime import datetime, timedelta, timezone

import pytest
from conftest import ROOT
from support.live import read, task, wait_for, workflow
from support.worlds import pool, servers, stages, wfformat

LAB = ROOT / "examples/clusters/lab.yml"
WIDE = stages(("each", 21, 200))
START = datetime(2024, 5, 1, tzinfo=timezone.utc)
DAY = [300, 320, 310, 200, 250, 300, 300, 300, 300, 90] + [300] * 20


def rates(wattflow, values=DAY, step=timedelta(hours=1), aim=("carbon", "--carbon")):
    rows = "".join(f"{(START + number * step).isoformat()},{value}\n" for number, value in enumerate(values))
    return ["--minimise", *aim, wattflow.write("rates.csv", "time,value\n" + rows), "--start", START]


def one(wattflow, tasks, cluster, history=True):
    flow = wattflow.write("w.json", wfformat(tasks))
    return ["simulate", flow, "--cluster", wattflow.write("c.yml", json.dumps(cluster)), *["--history", flow] * history]


def several(wattflow, cluster, *entries):
    """Each entry is (tasks, arrival, deadline)."""
    rows = [{"file": (name := wattflow.write(f"{number}.json", wfformat(tasks)).name), "history": name, "at": at,
             "goal": {"deadline": deadline}} for number, (tasks, at, deadline) in enumerate(entries)]
    return ["simulate", "--workflows", wattflow.write("list.yml", json.dumps({"workflows": rows})),
            "--cluster", wattflow.write("c.yml", json.dumps(cluster))]


@pytest.mark.parametrize("history", [True, False])
@pytest.mark.parametrize("deadline, hours", [("24h", 9), ("8h", 3), ("2h", 0)])
def test_it_starts_in_the_best_hour_that_the_deadline_allows(wattflow, deadline, hours, history):
    aim = ("carbon", "--carbon") if history else ("cost", "--price")
    words = [*one(wattflow, WIDE, servers(2), history), "--deadline", deadline]
    summary = wattflow.json(*words, *rates(wattflow, aim=aim))
    assert summary["goal_met"] and summary["delay_s"] // 3600 == hours
    assert (summary["rate_at_once_per_kwh"], summary["rate_per_kwh"]) == (300, {9: 90, 3: 200, 0: 300}[hours])


def test_it_ends_within_the_cheap_hour_though_slower_would_take_less_energy(wattflow):
    uneven = pool((1, {"cores": 1, "idle_watts": 6, "busy_watts": 10, "off_watts": 0}), (2, {"off_watts": 0}))
    words = [*one(wattflow, stages(("each", 60, 200)), uneven), "--deadline", "24h"]
    assert wattflow.json(*words)["makespan_s"] > 3 * 3600
    summary = wattflow.json(*words, *rates(wattflow))
    assert 9 * 3600 <= summary["delay_s"] and summary["delay_s"] + summary["makespan_s"] < 10.02 * 3600


@pytest.mark.parametrize("needs, limit", [({}, ["--max-nodes", 1]), ({}, ["--power-cap", 250]), ({"gpus": 1}, [])])
def test_a_falling_rate_leaves_room_for_limits_and_for_slower_tasks(wattflow, needs, limit):
    cluster = pool((1, {"gpus": 1}), (7, {}))
    world = wattflow.write("world.yml", json.dumps({**cluster, "faults": {"runtimes": {"factor": 1.4}}}))
    summary = wattflow.json(*one(wattflow, stages(("each", 32, 300), **needs), cluster), "--world", world, *limit,
                            "--deadline", "10h", *rates(wattflow, range(500, 100, -10)))
    assert summary["delay_s"] > 4 * 3600 and summary["delay_s"] + summary["makespan_s"] <= 10 * 3600


def test_what_it_cannot_go_by_is_said(wattflow):
    wattflow.write("Makefile", "a:\n\ttouch a\n")
    for words in ["simulate", "Makefile", "--cluster", LAB], ["run", "Makefile"]:
        assert "--deadline" in wattflow(*words, *rates(wattflow), status=2).stderr
        assert "series" in wattflow(*words, "--deadline", "9h", "--minimise", "carbon", status=2).stderr
        result = wattflow(*words, "--deadline", "24h", *rates(wattflow))
        assert "no earlier run" in result.stdout + result.stderr
    workflow(wattflow, task("a", "true", runtimeInSeconds=0))
    assert "no earlier run" in wattflow("run", "w.json", "--deadline", "24h", *rates(wattflow)).stderr
    assert "no figures" in wattflow("run", "Makefile", "--deadline", "9h", *rates(wattflow)[:-2], status=2).stderr


def test_several_spread_over_the_cheap_hours_and_keep_their_deadlines(wattflow):
    hour = stages(("each", 16, 500))
    day = several(wattflow, servers(1), (hour, 0, "24h"), (hour, 0, "24h"), (hour, 0, "24h"), (WIDE, 0, "1h"))
    summary = wattflow.json(*day, *rates(wattflow, [300] * 4 + [100] + [300] * 4 + [90] + [300] * 4 + [110] * 12))
    assert summary["goal_met"]
    assert [own["delay_s"] // 3600 for own in summary["workflows"]] == [0, 4, 9, 14]


def test_none_is_put_off_into_the_way_of_one_that_cannot_wait(wattflow):
    day = several(wattflow, servers(1), (stages(("long", 4, 2000)), 0, "24h"), (WIDE, 9.1 * 3600, 2000))
    summary = wattflow.json(*day, *rates(wattflow))
    assert summary["goal_met"] and summary["workflows"][0]["delay_s"] // 3600 == 3


def test_it_finds_cleaner_times_in_a_real_series(wattflow, shared):
    narrow = stages(("first", 1, 600), ("wide", 8, 300), ("last", 1, 600))
    day = several(wattflow, servers(4), (narrow, 0, "24h"), (WIDE, 3600, "20h"))
    summary = wattflow.json(*day, "--minimise", "carbon", "--start", "2023-05-05 12:00",
                            "--carbon", shared / "workflows/signals/gb-carbon-intensity-2023-05.csv")
    assert summary["goal_met"]
    assert all(own["rate_per_kwh"] < 0.9 * own["rate_at_once_per_kwh"] for own in summary["workflows"])


def soon(wattflow):
    return rates(wattflow, [90] + [1] * 200, timedelta(seconds=1.5), ("cost", "--price"))


def test_run_waits_by_the_runtimes_that_the_workflow_states(wattflow):
    workflow(wattflow, task("a", "date +%s.%N > a", runtimeInSeconds=0.1))
    began = time.time()
    summary = wattflow.json("run", "w.json", "--deadline", "5m", *soon(wattflow))
    assert float(read(wattflow, "a")) >= began + 1.5 and summary["goal_met"]
    assert 1.5 <= summary["delay_s"] and summary["makespan_s"] <= time.time() - began - 1.5
    assert [run["run"] for run in wattflow.json("runs")["runs"]] == [summary["run"]]
    assert wattflow.json("report")["node_count"] == 1
    wattflow("explain", "last", "--verify")


def test_run_puts_off_only_those_that_have_time(wattflow):
    for name in "ab":
        wattflow.write(f"{name}.mk", f"{name}:\n\tdate +%s.%N > {name}\n")
    wattflow.write("list.yml", "workflows: [{file: a.mk, goal: {deadline: 5m}}, {file: b.mk, goal: fastest}]")
    wattflow("run", "--workflows", "list.yml")
    began = time.time()
    summary = wattflow.json("run", "--workflows", "list.yml", *soon(wattflow))
    assert [own["delay_s"] for own in summary["workflows"]] == [1.5, 0]
    assert float(read(wattflow, "a")) >= began + 1.5 and summary["goal_met"]


def test_a_detached_wait_is_a_run_that_holds_its_folder_and_can_be_stopped(wattflow):
    workflow(wattflow, task("a", "touch a", runtimeInSeconds=1))
    result = wattflow("run", "w.json", "--deadline", "24h", "--detach", *rates(wattflow))
    try:
        assert "waits 9h" in result.stderr and "until the work starts" in wattflow("status").stdout
        assert "another run" in wattflow("run", "w.json", status=2).stderr
    finally:
        summary = wattflow.json("stop")
    assert (summary["state"], summary["tasks"], summary["done"]) == ("stopped", 1, 0)
    wattflow("report", "--html"), wattflow("explain", "last")
    assert not (wattflow.folder / "a").exists()


def test_what_would_stop_the_run_is_said_before_the_wait_or_else_recorded(wattflow):
    workflow(wattflow, task("a", "false", runtimeInSeconds=0.1))
    wattflow("run", "w.json", status=1)
    assert "--resume" in wattflow("run", "w.json", "--deadline", "24h", *rates(wattflow), status=2).stderr
    wattflow("run", "w.json", "--resume", "--detach", "--deadline", "5m", *soon(wattflow))
    (wattflow.folder / "w.json").unlink()
    assert wait_for(lambda: (state := wattflow.json("status")["state"]) != "running" and state, gap_s=0.2) == "failed"
