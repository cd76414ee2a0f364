"""Each scenario shows a finding, the action that follows, and a better median result than with `--ignore`."""
from dataclasses import dataclass, field, replace
from statistics import median
from typing import Callable

import pytest
from support.worlds import MIB, World, pool, servers, stages

SEEDS = range(20)
NOISE = {"runtimes": {"noise": "10%"}}
STEADY = stages(("work", 96, 200), spread=0.1)
# Long enough alone at the start for the other nodes to sleep, and then work for two of them.
WIDENING = stages(("prepare", 1, 2000), ("work", 48, 200), spread=0.05)
# n1 and n2 are the nodes that any plan leans on. The others cost more, and are spare.
UNEVEN = pool((2, {}), (2, {"idle_watts": 125, "busy_watts": 260}))
# A new plan is the reaction to several findings, and this one switches it off. A scenario that ignores it too shows
# what the finding and the periodic new plans are worth together, and not the finding alone.
REPLANNING = ("deadline-at-risk",)


@dataclass
class Scenario:
    finding: str
    acted: Callable  # whether an outcome shows the action
    measure: str  # the figure that the reaction makes smaller
    tasks: list
    cluster: dict
    goal: tuple
    faults: dict = field(default_factory=dict)
    also_ignored: tuple = ()


def spare_boots(after):
    return lambda outcome: any(row.start >= after and row.node not in ("n1", "n2") for row in outcome.events("boot"))


def starts_on(node, outcome, after=0):
    return sum(row.start >= after for row in outcome.rows if row.node == node and row.task)


def n1_is_given_up(outcome):
    return starts_on("n1", outcome, after=outcome["makespan_s"] / 2) == 0 and bool(outcome.events("shutdown", "n1"))


SCENARIOS = {
    "a node fails its tasks": Scenario(
        "task-failed", n1_is_given_up, "energy_j", STEADY, {**UNEVEN, "retries": 30}, ("--deadline", 3000),
        {"task_fails": {"node": "n1", "chance": "70%"}}),
    "a task runs out of memory": Scenario(
        "out-of-memory", lambda outcome: outcome["failed"] == 0 < len(outcome.events("out-of-memory")), "failed",
        stages(("work", 24, 200), memory_mib=1024), pool((2, {"memory": 8192 * MIB}), retries=2), ("--fastest",),
        {"out_of_memory": {"chance": "30%", "needs": "1800MiB"}}),
    "a straggler holds a core": Scenario(
        "straggler", spare_boots(after=200), "makespan_s", stages(("work", 48, 200), spread=0.05),
        pool((2, {"cores": 2}), (4, {"cores": 2, "busy_watts": 260})), ("--deadline", 2700),
        {"straggler": {"node": "n1", "until": 1, "factor": 10}}, REPLANNING),
    "a node turns slow": Scenario(
        "node-slow", n1_is_given_up, "energy_j", STEADY, UNEVEN, ("--deadline", 3500),
        {"straggler": {"node": "n1", "factor": 3}}),
    "a node dies": Scenario(
        "node-lost", spare_boots(after=500), "makespan_s", STEADY, UNEVEN, ("--deadline", 2800),
        {"node_dies": {"node": "n1", "at": 500}}),
    "a node joins": Scenario(
        "node-joined", lambda outcome: starts_on("n2", outcome) > 30, "makespan_s", STEADY, servers(2), ("--fastest",),
        {"node_joins": {"node": "n2", "at": 500}}),
    "a node never wakes": Scenario(
        "node-late", spare_boots(after=2000), "makespan_s", WIDENING, UNEVEN, ("--deadline", 3600),
        {"never_wakes": {"node": "n2"}}),
    "a node wakes late": Scenario(
        "node-late", spare_boots(after=2000), "makespan_s", WIDENING, UNEVEN, ("--deadline", 3600),
        {"wakes_late": {"node": "n2", "by": 1200}}),
    "a node draws half as much again": Scenario(
        "node-overdraws", n1_is_given_up, "energy_j", STEADY, UNEVEN, ("--deadline", 3000),
        {"overdraws": {"node": "n1", "at": 100, "by": "50%"}}),
    "another user takes a node": Scenario(
        "node-shared", spare_boots(after=300), "makespan_s", STEADY, UNEVEN, ("--deadline", 2800),
        {"other_load": {"node": "n1", "cores": 4, "at": 300, "until": 6000}}),
    "a meter goes silent on a node that then draws more": Scenario(
        "meter-silent", lambda outcome: outcome["peak_w"] <= 600, "peak_w", STEADY, servers(3),
        ("--power-cap", 600, "--fastest"),
        {"meter_silent": {"node": "n1", "at": 100}, "overdraws": {"node": "n1", "at": 600, "by": "15%"}}),
    "tasks take twice what history says": Scenario(
        "runtimes-drift", spare_boots(after=200), "makespan_s", STEADY, UNEVEN, ("--deadline", 3300),
        {"runtimes": {"factor": 2, "noise": "10%"}}, REPLANNING),
    "tasks turn slow and noisy": Scenario(
        "deadline-at-risk", spare_boots(after=600), "makespan_s", STEADY, UNEVEN, ("--deadline", 2900),
        {"runtimes": {"at": 600, "factor": 1.6, "noise": "30%"}}),
    "tasks take far less than history says": Scenario(
        "better-plan", lambda outcome: starts_on("n4", outcome, after=outcome["makespan_s"] / 2) == 0, "energy_j",
        stages(("work", 192, 200), spread=0.1), UNEVEN, ("--deadline", 2700),
        {"runtimes": {"factor": 0.4, "noise": "10%"}}),
    "a long chain is the bottleneck": Scenario(
        "bottleneck", lambda outcome: outcome.run_of("link0_ID0").start == 0, "makespan_s",
        stages(("side", 40, 100)) + stages(*((f"link{i}", 1, 300) for i in range(4))), servers(2), ("--fastest",)),
    "tasks wait behind one that has no room": Scenario(
        "imbalance", lambda outcome: outcome.run_of("narrow_ID0").start == 0, "makespan_s",
        stages(("wide", 6, 400), cores=5) + stages(("narrow", 18, 300)), servers(1, cores=8), ("--fastest",)),
    "nodes are spare": Scenario(
        "spare-capacity", lambda outcome: sum(row.start == 0 for row in outcome.events("shutdown")) == 3, "energy_j",
        WIDENING, UNEVEN, ()),
    "the graph is about to widen": Scenario(
        "demand-ahead", lambda outcome: outcome.events("boot")[0].start < outcome.run_of("prepare_ID0").end,
        "makespan_s", WIDENING, servers(4, boot_seconds=300), ("--deadline", 2900), {"runtimes": {"noise": "2%"}}),
}


@pytest.mark.parametrize("name", SCENARIOS)
def test_reacting_beats_ignoring(wattflow, name):
    scenario = SCENARIOS[name]
    world = World(wattflow, scenario.tasks, scenario.cluster, {**NOISE, **scenario.faults}, history=True)
    off = [word for finding in (scenario.finding, *scenario.also_ignored) for word in ("--ignore", finding)]
    reacting = [world.simulate(*scenario.goal, "--seed", seed) for seed in SEEDS]
    ignoring = [world.summary(*scenario.goal, "--seed", seed, *off) for seed in SEEDS]

    assert all(outcome["state"] == "succeeded" for outcome in reacting)
    assert median(outcome["findings"][scenario.finding] for outcome in reacting) >= 1
    assert median(scenario.acted(outcome) for outcome in reacting) == 1
    ours, theirs = (median(outcome[scenario.measure] for outcome in runs) for runs in (reacting, ignoring))
    assert ours < 0.99 * theirs


def test_tasks_that_start_at_once_are_no_imbalance(wattflow):
    outcome = World(wattflow, stages(("a", 8, 300), ("b", 1, 900), ("c", 8, 300)), servers(2), history=True).simulate()
    assert outcome["findings"]["imbalance"] == 0


def test_a_quiet_world_raises_no_alarm(wattflow):
    outcome = World(wattflow, STEADY, servers(4), NOISE, history=True).simulate()
    alarms = ["node-lost", "node-late", "node-shared", "node-overdraws", "meter-silent", "task-failed", "straggler",
              "runtimes-drift", "node-slow"]
    assert [name for name in alarms if outcome["findings"][name]] == []
    assert outcome["findings"]["new-tasks"] == 1


def test_a_run_of_slow_tasks_is_not_blamed_on_the_only_node_at_work(wattflow):
    earlier = stages(("work", 60, 100))
    tasks = [replace(task, runtime=400) if 40 <= i < 48 else task for i, task in enumerate(earlier)]
    outcome = World(wattflow, tasks, UNEVEN, history=earlier).simulate("--max-nodes", 1)
    assert outcome["findings"]["straggler"] > 0 == outcome["findings"]["node-slow"]
