"""One workflow on every engine, each of which must tell the same story of it."""
from collections import Counter

import pytest
from support.pools import EVERY_SYSTEM, Slurm
from support.slurm_work import Allocation

PARENTS = {"first": [], "left": ["first"], "right": ["first"], "both": ["left", "right"], "bad": ["first"],
           "orphan": ["bad", "both"]}
SUMMARY = {"run", "tasks", "failed", "makespan_s", "goal_met", "energy_j", "energy_basis"}


def prepare(user, settings=""):
    user.write("w.makeflow", "".join(
        f"CATEGORY={name}\n{name}: {' '.join(parents)}\n"
        f"\t{'exit 3' if name == 'bad' else 'touch ' + name}\n\n" for name, parents in PARENTS.items()))
    user.write("wattflow.yml", f"retries: 1\n{settings}")
    return user


def check(user, summary):
    assert SUMMARY <= summary.keys() and summary["energy_basis"] == "modelled"
    assert [summary[key] for key in ("state", "tasks", "done", "failed")] == ["failed", 6, 4, 1]
    assert sum(summary["energy_parts"].values()) == pytest.approx(summary["energy_j"], rel=1e-3)
    events = user.json("explain", summary["run"])["events"]
    asked, ended, succeeded = Counter(), Counter(), set()
    for event in events:
        task = event["task"]
        if event["kind"] == "run":
            assert set(PARENTS[task]) <= succeeded and asked[task] == ended[task], event
            asked[task] += 1
        elif event["kind"] == "task-ended":
            ended[task] += 1
            assert asked[task] == ended[task] and event["node"], event
            succeeded |= {task} if "succeeded" in event["sentence"] else set()
    assert asked == ended == {"first": 1, "left": 1, "right": 1, "both": 1, "bad": 2}
    assert succeeded == {"first", "left", "right", "both"}
    assert [event["time_s"] for event in events] == sorted(event["time_s"] for event in events)
    user("explain", summary["run"], "--verify")


def test_on_this_machine(wattflow):
    prepare(wattflow, "nodes: [{name: localhost, cores: 2, idle_watts: 3, busy_watts: 6}]")
    check(wattflow, wattflow.json("run", "w.makeflow", status=1))


def test_simulated(wattflow):
    prepare(wattflow, "nodes: [{name: 'n[1-3]', cores: 2, idle_watts: 3, busy_watts: 6}]\n"
                      "faults: {task_fails: {kind: bad}}")
    check(wattflow, wattflow.json("simulate", "w.makeflow", "--record", status=1))


@pytest.mark.parametrize("system", EVERY_SYSTEM)
def test_as_jobs(pools, system):
    with pools(system).tidy_user() as user:
        check(prepare(user), user.json("run", "w.makeflow", "--engine", system.engine, status=1))


@pytest.mark.xdist_group(Slurm.engine)
def test_as_steps(pools):
    with pools(Slurm).tidy_user() as user:
        check(prepare(user), Allocation(user, 2, "w.makeflow").finish(status=1))
