"""Several workflows at once, each with its own goal, and starts that wait for a low price or carbon intensity."""
import json
import random
import signal
import time
from dataclasses import replace
from datetime import datetime, timedelta, timezone

import pytest
import schedule_rules
from conftest import ROOT
from live import read, wait_for
from worlds import Outcome, read_schedule, servers, stages, wfformat

LAB = ROOT / "examples/clusters/lab.yml"
NARROW = stages(("first", 1, 600), ("wide", 8, 300), ("last", 1, 600))
WIDE = stages(("each", 21, 200))


def listed(wattflow, *entries):
    """Each entry is (tasks, arrival, goal), and has the very same run as its history."""
    rows = []
    for number, (tasks, at, goal) in enumerate(entries):
        name = wattflow.write(f"flows/{number}.json", wfformat(tasks)).name
        rows.append({"file": name, "history": name, "at": at, "goal": goal})
    return wattflow.write("flows/list.yml", json.dumps({"workflows": rows}))


def simulate(wattflow, cluster, entries, *options):
    """The schedule must be one that could have happened, with no task before its workflow's arrival."""
    outcome = Outcome(wattflow.json("simulate", "--workflows", listed(wattflow, *entries), "--schedule", "s.csv",
                                    "--cluster", wattflow.write("c.yml", json.dumps(cluster)), *options))
    outcome.rows = read_schedule(wattflow.folder / "s.csv")
    tasks = [replace(task, id=f"{number}:{task.id}", parents=[f"{number}:{parent}" for parent in task.parents])
             for number, (own, _, _) in enumerate(entries, 1) for task in own]
    schedule_rules.check(tasks, {**cluster, "faults": {}}, outcome)
    assert all(row.start >= entries[int(row.task.split(":")[0]) - 1][1] for row in outcome.events("run"))
    shares = sum(workflow["energy_j"] for workflow in outcome["workflows"])
    assert shares + outcome["between_workflows_j"] == pytest.approx(outcome["energy_j"])
    assert sum(w["tasks_j"] for w in outcome["workflows"]) == pytest.approx(outcome["energy_parts"]["tasks_j"])
    return outcome


def test_a_later_and_tighter_goal_goes_first_without_hurrying_the_other(wattflow):
    entries = [(stages(("slow", 48, 100)), 0, {"deadline": 5000}), (stages(("quick", 8, 100)), 150, {"deadline": 330})]
    ours = simulate(wattflow, servers(2), entries)
    assert [workflow["goal_met"] for workflow in ours["workflows"]] == [True, True] and ours["goal_met"]
    stock = simulate(wattflow, servers(2), entries, "--policy", "stock")
    assert [workflow["goal_met"] for workflow in stock["workflows"]] == [True, False] and not stock["goal_met"]


def test_one_workflow_fills_the_gaps_of_another(wattflow):
    entries = [(NARROW, 0, {"deadline": 2000}), (WIDE, 0, {"deadline": 2400})]
    together = simulate(wattflow, servers(4), entries)
    apart = sum(wattflow.json("simulate", f"flows/{number}.json", "--history", f"flows/{number}.json", "--cluster",
                              "c.yml", "--deadline", goal["deadline"])["energy_j"]
                for number, (_, _, goal) in enumerate(entries))
    assert together["goal_met"] and together["energy_j"] < 0.9 * apart


def test_nodes_sleep_between_workflows(wattflow):
    outcome = simulate(wattflow, servers(4), [(WIDE, at, {"deadline": 1000}) for at in (5000, 30000, 60000)])
    assert outcome["goal_met"]
    assert outcome["between_workflows_j"] < 2 * 4 * 5 * 60000


def test_a_hopeless_workflow_is_told_makes_none_late_and_does_not_starve(wattflow):
    small = [(stages(("small", 4, 50)), at, {"deadline": 200}) for at in range(100, 20000, 60)]
    outcome = simulate(wattflow, servers(1), [(stages(("big", 40, 50)), 0, {"deadline": 60}), *small])
    big, *others = outcome["workflows"]
    assert outcome["out_of_reach"][0]["time_s"] == 0 and not big["goal_met"]
    assert big["makespan_s"] < 6000
    assert sum(workflow["goal_met"] for workflow in others) > 0.9 * len(others)


@pytest.mark.parametrize("width", [300, 2000])
def test_a_backlog_of_late_workflows_gets_every_node(wattflow, width):
    """Also one that is too large to forecast task by task."""
    tasks = stages(("each", width, 100))
    day = listed(wattflow, *[(tasks, 20000 + number * width // 2, {"deadline": 200}) for number in range(8)])
    ours, stock = (wattflow.json("simulate", "--workflows", day, "--cluster", LAB, "--policy", policy)["makespan_s"]
                   for policy in ("adaptive", "stock"))
    assert ours - 20000 < 1.05 * (stock - 20000) + 150


def test_the_narrow_start_of_one_large_workflow_does_not_keep_nodes_from_the_others(wattflow):
    """Together they are too large to forecast task by task."""
    narrow, wide = stages(("index", 1, 3000), ("align", 3500, 10)), stages(("each", 3500, 30))
    day = listed(wattflow, (narrow, 1000, {"deadline": 5000}), (wide, 1100, {"deadline": 1500}))
    assert wattflow.json("simulate", "--workflows", day, "--cluster", LAB)["goal_met"]


@pytest.mark.parametrize("seed", range(3))
def test_any_mix_of_goals_ends_and_replays(wattflow, seed):
    rng = random.Random(seed)
    entries = sorted(((stages(*[(f"k{rng.randrange(4)}", rng.randint(1, 12), rng.choice([5, 90, 400])) for _ in "abc"],
                              spread=0.3, seed=rng.random()), rng.choice([0, 0, 500, 9000]),
                       rng.choice([{}, "fastest", {"slowdown": "50%"}, {"deadline": rng.choice([10, 3000])}]))
                      for _ in range(5)), key=lambda entry: entry[1])
    outcome = simulate(wattflow, servers(3), entries, "--record", *[["--power-cap", 450], [], ["--sliced"]][seed])
    assert outcome["state"] == "succeeded" and (seed or outcome["peak_w"] <= 450)
    wattflow("explain", "last", "--verify")
    wattflow("report", "last", "--html")


def test_some_hours_of_arrivals_beat_the_best_idle_timeout(wattflow):
    """The small twin of tests/accept/day-of-workflows."""
    rng, at, entries = random.Random(1), 0, []
    for _ in range(25):
        tasks = stages(("split", 1, 60), ("map", rng.choice([20, 60, 150]), 150), ("reduce", 2, 100), spread=0.2)
        entries.append((tasks, (at := at + round(rng.expovariate(1 / 450))), {"deadline": rng.randint(800, 1500)}))
    day = ["simulate", "--workflows", listed(wattflow, *entries), "--cluster", LAB]
    ours = wattflow.json(*day)
    rival_j = min(wattflow.json(*day, "--policy", "timeout", "--idle-timeout", s)["energy_j"] for s in (0, 60, 300))
    assert ours["energy_j"] < 0.8 * rival_j
    assert all(w["goal_met"] for w in ours["workflows"] if w["stock_s"] <= w["deadline_s"])


@pytest.mark.parametrize("text, complaint", [
    ("workflows: []", "lists no workflows"), ("workflows: [{at: 5}]", "needs a 'file'"),
    ("workflows: [{file: a, gaol: {}}]", "goal"), ("workflows: [{file: a, goal: {budget: 1kWh}}]", "a deadline"),
    ("workflows: [{file: a, at: 1700000000}]", "from the start"), ("workflows: [gone.json]", "gone.json")])
def test_a_bad_list_is_refused(wattflow, text, complaint):
    for verb in ["simulate", "--cluster", LAB], ["run"]:
        assert complaint in wattflow(*verb, "--workflows", wattflow.write("list.yml", text), status=2).stderr


def test_run_gives_each_its_own_time_goal_and_share(wattflow):
    wattflow.write("a/Makefile", "a:\n\tdate +%s.%N > a\n")
    wattflow.write("b/Makefile", "c: b\n\tsleep 0.2; cp b c\nb:\n\tdate +%s.%N > b\n")
    wattflow.write("list.yml", "workflows:\n- {file: b/Makefile, at: 0.5s, goal: {deadline: 0.1s}}\n"
                               "- {file: a/Makefile, goal: {deadline: 1h}}\n")
    began = time.time()
    summary = wattflow.json("run", "--workflows", "list.yml")
    assert float(read(wattflow, "b/c")) >= began + 0.5 and read(wattflow, "a/a")
    assert (summary["tasks"], summary["done"], summary["goal_met"]) == (3, 3, False)
    assert [(w["name"], w["tasks"], w["goal_met"]) for w in summary["workflows"]] == [
        ("a/Makefile", 1, True), ("b/Makefile", 2, False)]
    assert sum(w["energy_j"] for w in summary["workflows"]) + summary["between_workflows_j"] == pytest.approx(
        summary["energy_j"])
    wattflow("explain", "last", "--verify")


def test_one_failure_leaves_the_others_to_finish_and_a_resume_runs_only_the_rest(wattflow):
    wattflow.write("a/Makefile", "a:\n\techo a >> ../ran; touch a\n")
    wattflow.write("b/Makefile", "c: b\n\ttest -e ../mended && touch c\nb:\n\techo b >> ../ran; touch b\n")
    both = ["run", "a/Makefile", "b/Makefile"]
    summary = wattflow.json(*both, status=1)
    assert (summary["done"], summary["failed"], [w["succeeded"] for w in summary["workflows"]]) == (2, 1, [True, False])
    assert "--resume" in wattflow(*both, status=2).stderr
    wattflow.write("mended", "")
    summary = wattflow.json(*both, "--resume")
    assert (summary["tasks"], summary["done"], summary["skipped"]) == (3, 3, 2)
    assert sorted(read(wattflow, "ran").split()) == ["a", "b"]


def test_workflows_that_would_collide_or_are_broken_are_refused_before_any_starts(wattflow):
    wattflow.write("one.mk", "x:\n\ttouch x\n")
    wattflow.write("two.mk", "x:\n\ttouch x\n")
    wattflow.write("broken.mk", "y: missing\n\ttouch y\n")
    for other, complaint in ("two.mk", "also writes"), ("./one.mk", "named twice"), ("broken.mk", "missing"):
        assert complaint in wattflow("run", "one.mk", other, status=2).stderr
    assert not (wattflow.folder / "x").exists()


def test_a_signal_ends_the_wait_for_a_later_workflow(wattflow):
    wattflow.write("a/Makefile", "a:\n\ttouch a\n")
    wattflow.write("b/Makefile", "b:\n\ttouch b\n")
    wattflow.write("list.yml", "workflows: [a/Makefile, {file: b/Makefile, at: 1h}]")
    with wattflow.start("run", "--workflows", "list.yml") as run:
        wait_for((wattflow.folder / "a/a").exists)
        assert "another run" in wattflow("run", "b/Makefile", status=2).stderr
        run.send_signal(signal.SIGINT)
        assert run.wait(30) == 130


def series(wattflow, start, step, values):
    rows = "".join(f"{(start + number * step).isoformat()},{value}\n" for number, value in enumerate(values))
    return wattflow.write("rates.csv", "time,value\n" + rows)


@pytest.mark.parametrize("deadline, hours", [("24h", 9), ("8h", 3), ("2h", 0)])
def test_minimise_starts_in_the_best_hour_that_the_deadline_allows(wattflow, deadline, hours):
    rates = series(wattflow, datetime(2024, 5, 1, tzinfo=timezone.utc), timedelta(hours=1),
                   [300, 320, 310, 200, 250, 300, 300, 300, 300, 90] + [300] * 20)
    flow, cluster = wattflow.write("w.json", wfformat(WIDE)), wattflow.write("c.yml", json.dumps(servers(2)))
    words = ["simulate", flow, "--cluster", cluster, "--deadline", deadline, "--start", "2024-05-01"]
    for aim in ["carbon", "--carbon", rates], ["cost", "--price", rates]:
        summary = wattflow.json(*words, "--history", flow, "--minimise", *aim)
        assert summary["goal_met"] and summary["delay_s"] // 3600 == hours
        assert (summary["rate_at_once_per_kwh"], summary["rate_per_kwh"]) == (300, {9: 90, 3: 200, 0: 300}[hours])
    assert "no earlier run" in wattflow(*words, "--minimise", "carbon", "--carbon", rates).stdout
    assert "series" in wattflow(*words, "--minimise", "carbon", status=2).stderr


def test_minimise_finds_a_cleaner_time_in_a_real_series(wattflow, shared):
    flow = wattflow.write("w.json", wfformat(NARROW))
    summary = wattflow.json("simulate", flow, "--history", flow, "--cluster", LAB, "--deadline", "24h", "--minimise",
                            "carbon", "--carbon", shared / "workflows/signals/gb-carbon-intensity-2023-05.csv",
                            "--start", "2023-05-05 12:00")
    assert summary["goal_met"] and summary["rate_per_kwh"] < 0.9 * summary["rate_at_once_per_kwh"]


def test_run_waits_for_the_low_price(wattflow):
    wattflow.write("Makefile", "a:\n\tdate +%s.%N > a\n")
    wattflow("run", "Makefile")
    began = time.time()
    start = datetime(2024, 5, 1, tzinfo=timezone.utc)
    rates = series(wattflow, start, timedelta(seconds=2), [9] + [1] * 200)
    result = wattflow("run", "Makefile", "--minimise", "cost", "--price", rates, "--deadline", "5m", "--start", start)
    assert "waits 2" in result.stderr and float(read(wattflow, "a")) >= began + 2
