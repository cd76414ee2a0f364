"""Several workflows at once, each with its own goal."""
import contextlib
import json
import os
import random
import re
import signal
import sqlite3
import time
from dataclasses import replace

import pytest
from support import schedule_rules
from conftest import ROOT
from support.live import read, wait_for
from support.meterbeds import table
from support.worlds import Outcome, read_schedule, servers, stages, wfformat

LAB = ROOT / "examples/clusters/lab.yml"
NARROW = stages(("first", 1, 600), ("wide", 8, 300), ("last", 1, 600))
WIDE = stages(("each", 21, 200))
LONG = stages(("a", 1, 200), ("b", 300, 150), ("c", 1, 100), spread=0.2)
SHORT = stages(("d", 200, 120), ("e", 4, 200), spread=0.2, seed=2)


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


def on_lab(wattflow, *entries):
    return wattflow.json("simulate", "--workflows", listed(wattflow, *entries), "--cluster", LAB)


def test_a_smaller_budget_buys_a_smaller_share_with_time_and_keeps_the_others_deadline(wattflow):
    outcomes = [on_lab(wattflow, (LONG, 0, {"budget": f"{kj}kJ"}), (SHORT, 0, {"deadline": 1200}))
                for kj in (800, 500, 400, 200)]
    *kept, hopeless = (outcome["workflows"][0] for outcome in outcomes)
    assert all(own["goal_met"] and own["energy_j"] <= own["budget_j"] for own in kept)
    assert kept[0]["makespan_s"] < 0.75 * kept[2]["makespan_s"] and kept[0]["energy_j"] > kept[2]["budget_j"]
    assert not hopeless["goal_met"] and hopeless["energy_j"] < 1.05 * kept[2]["energy_j"]
    assert [len(outcome["out_of_reach"]) for outcome in outcomes] == [0, 0, 0, 1]
    assert outcomes[3]["out_of_reach"][0]["nearest_j"] == pytest.approx(hopeless["energy_j"], rel=0.1)
    assert all(outcome["workflows"][1]["goal_met"] for outcome in outcomes)


def test_each_saves_its_part_of_its_own_share_under_stock(wattflow):
    little, much = (on_lab(wattflow, (LONG, 0, {"save": save}), (SHORT, 0, {"save": save})) for save in ("10%", "35%"))
    assert little["goal_met"] and much["goal_met"] and little["makespan_s"] < 0.85 * much["makespan_s"]
    assert sum(own["stock_j"] for own in much["workflows"]) == pytest.approx(much["baseline"]["energy_j"])
    assert all(own["energy_j"] <= 0.65 * own["stock_j"] for own in much["workflows"])


@pytest.mark.parametrize("goal", [{}, {"budget": "1MJ"}, {"save": "5%"}, {"deadline": 3000}])
def test_no_goal_starves_behind_a_stream_of_tight_deadlines(wattflow, goal):
    """The stream alone would fill the node for 6,000 s."""
    stream = [(stages(("small", 4, 100)), at, {"deadline": 300}) for at in range(0, 6000, 100)]
    outcome = simulate(wattflow, servers(1), [stream[0], (stages(("big", 16, 50)), 1, goal), *stream[1:]])
    assert outcome["workflows"][1]["makespan_s"] < 3500


def test_priorities_order_a_workflows_own_tasks_and_no_others(wattflow):
    """With no runtimes stated, each task takes a minute."""
    wattflow.write("t.sub", "executable = /bin/true\nqueue\n")
    wattflow.write("keen.dag", "".join(f"JOB j{i} t.sub\nPRIORITY j{i} {100 + i}\n" for i in range(6)))
    wattflow.write("plain.dag", "JOB only t.sub\n")
    wattflow.write("list.yml", "workflows: [{file: keen.dag, goal: {deadline: 9h}},"
                               " {file: plain.dag, at: 90, goal: {deadline: 150}}]")
    assert wattflow.json("simulate", "--workflows", "list.yml", "--schedule", "s.csv",
                         "--cluster", wattflow.write("c.yml", json.dumps(servers(1, cores=1))))["goal_met"]
    assert [row.task for row in read_schedule(wattflow.folder / "s.csv") if row.task] == [
        "1:j5", "1:j4", "2:only", "1:j3", "1:j2", "1:j1", "1:j0"]


def test_a_task_that_is_still_running_pays_its_part_of_the_idling(wattflow):
    outcome = simulate(wattflow, servers(1), [(stages(("long", 1, 1000)), 0, "fastest"),
                                              (stages(("brief", 1, 100)), 100, "fastest")])
    assert [own["energy_j"] for own in outcome["workflows"]] == pytest.approx([1000 * 125 - 100 * 50, 100 * 75])


def test_report_gives_the_shares_from_the_record(wattflow):
    entries = [(NARROW, 0, {"budget": "9MJ"}), (WIDE, 4000, {"deadline": 10})]
    outcome, report = simulate(wattflow, servers(2), entries, "--record"), wattflow.json("report")
    assert [pytest.approx(own) for own in report["workflows"]] == outcome["workflows"]
    assert report["between_workflows_j"] == pytest.approx(outcome["between_workflows_j"])
    assert "several workflows" in report["simulation_note"]
    assert re.search(r"0\.json .* 9\.00 MJ +met\n.*1\.json .* missed\n1 of 2 met", wattflow("report").stdout)
    assert "several workflows" in wattflow("simulate", "last", status=2).stderr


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
                       rng.choice([{}, "fastest", {"slowdown": "50%"}, {"deadline": rng.choice([10, 3000])},
                                   {"budget": rng.choice(["1kJ", "1MJ"])}, {"save": "20%"}]))
                      for _ in range(7)), key=lambda entry: entry[1])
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
    ("workflows: [{file: a, gaol: {}}]", "goal"), ("workflows: [{file: a, goal: {max_nodes: 2}}]", "whole pool"),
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
    assert [pytest.approx(own) for own in wattflow.json("report")["workflows"]] == summary["workflows"]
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


def test_retries_are_for_tasks_and_not_again_for_their_workflow(wattflow):
    wattflow.write("a/Makefile", "a:\n\ttouch a\n")
    wattflow.write("b/Makefile", "b:\n\techo b >> ../ran; false\n")
    wattflow.write("wattflow.yml", "retries: 2\n")
    wattflow("run", "a/Makefile", "b/Makefile", status=1)
    assert read(wattflow, "ran").split() == ["b"] * 3


def test_a_detached_run_is_seen_stopped_and_resumed_without_waiting_again(wattflow):
    """Those that have finished by then hold nothing open."""
    for number in range(30):
        wattflow.write(f"{number}.mk", f"x{number}:\n\techo $@ >> ran; touch $@\n")
    wattflow.write("slow.mk", "slow:\n\ttouch begun; test -e mended || sleep 600; touch slow\n")
    entries = [*(f"{number}.mk" for number in range(30)), {"file": "slow.mk", "at": 0.2}]
    wattflow.write("list.yml", json.dumps({"workflows": entries}))
    run = wattflow.json("run", "--workflows", "list.yml", "--detach", "-j", 2)["run"]
    try:
        wait_for((wattflow.folder / "begun").exists)
        status = wait_for(lambda: (now := wattflow.json("status"))["done"] == 30 and now["tasks"] == 31 and now)
        assert status["running"] == 1
        assert [own["state"] for own in wattflow.json("report")["workflows"]] == ["succeeded"] * 30 + ["running"]
        assert len(os.listdir(f"/proc/{process_of(wattflow, run)}/fd")) < 30
    finally:
        assert wattflow.json("stop", run)["state"] == "stopped"
    assert wattflow.json("report", run)["workflows"][30]["state"] == "stopped"
    wattflow.write("mended", "")
    entries[30]["at"] = "1h"
    wattflow.write("list.yml", json.dumps({"workflows": entries}))
    summary = wattflow.json("run", "--workflows", "list.yml", "--resume")
    assert (summary["done"], summary["skipped"], len(read(wattflow, "ran").split())) == (31, 30, 30)


def process_of(wattflow, run):
    def look():
        with contextlib.suppress(sqlite3.Error), contextlib.closing(sqlite3.connect(path, uri=True)) as record:
            return record.execute("SELECT CAST(value AS INTEGER) FROM facts WHERE name = 'process'").fetchone()[0]
    path = f"file:{wattflow.state}/runs/{run}/record.db?mode=ro"
    return wait_for(look)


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


def test_explain_keeps_tasks_of_one_name_apart(wattflow):
    for name in "ab":
        wattflow.write(f"{name}/Makefile", f"out:\n\techo from-{name}; touch out\n")
    wattflow("run", "a/Makefile", "b/Makefile")
    first = wattflow("explain", "--task", "out")
    assert first.stdout.count("out succeeded.") == 1 and "from-a" in first.stdout
    number = re.search(r"--workflow (\d+)", first.stderr)[1]
    assert wattflow("explain", "--task", "out", "--workflow", number, "--output").stdout == "from-b\n"
    assert "workflow 9 has no task" in wattflow("explain", "--task", "out", "--workflow", 9, status=2).stderr


def test_what_was_assumed_or_left_out_is_told_for_several_too(wattflow):
    wattflow.write("a.sub", "executable = /bin/true\nqueue\n")
    wattflow.write("w.dag", "JOB a a.sub DONE\nJOB b a.sub\n")
    found = wattflow.json("simulate", "w.dag", "w.dag", "w.dag", "--cluster", LAB)
    assert found["assumed_runtimes"] == found["tasks"] == 3
    assert len(found["notes"]) == 1 and found["notes"][0].startswith("w.dag: Left out")


def test_each_workflow_learns_from_its_own_tasks_and_not_from_namesakes(wattflow):
    wattflow.write("a/Makefile", "step:\n\tsleep 0\n")
    wattflow.write("b/Makefile", "step:\n\tsleep 1\n")
    for _ in range(2):
        wattflow("run", "a/Makefile", "b/Makefile", "-j", 2)
    learned = {row["workflow"]: row["prior_s"] for row in table(wattflow, "tasks") if row["name"] == "step"}
    took = {row["workflow"]: (row["end_us"] - row["start_us"]) / 1e6 for row in table(wattflow, "attempts")}
    quick, slow = sorted(learned, key=took.get)
    assert learned[slow] >= 1 and learned[quick] < learned[slow] - 0.2
