"""The simulate verb: its options, its world and its refusals."""
import csv
import json

import pytest
from pytest import approx
from support.worlds import FAN, MIB, STOCK, Task, World, pool, servers, stages, wfformat


def stock(wattflow, tasks, cluster, *options, **more):
    return World(wattflow, tasks, cluster, **more).simulate(*STOCK, *options)


def test_energy_and_time_worked_out_by_hand(wattflow):
    outcome = stock(wattflow, stages(("a", 6, 100), ("b", 1, 50)), servers(2, speed=2, task_overhead_seconds=1))
    assert outcome["makespan_s"] == 51 + 26
    assert outcome["energy_j"] == approx(2 * 100 * 77 + 25 * (6 * 51 + 26))
    assert (outcome["energy_basis"], outcome["run"], outcome["tasks"], outcome["failed"]) == ("modelled", None, 7, 0)
    assert not wattflow.state.exists()


@pytest.mark.parametrize("needs, node, seconds", [
    ({"memory_mib": 3000}, {"memory": 8000 * MIB}, 200),
    ({"gpus": 1}, {"gpus": 1, "gpu_watts": 250}, 400),
    ({"output_bytes": 500}, {"bandwidth": 10}, 150),
    ({}, {"full_slowdown": 1.5}, 150),
])
def test_a_node_limits_or_slows_its_tasks(wattflow, needs, node, seconds):
    assert stock(wattflow, stages(("a", 4, 100), **needs), servers(1, **node))["makespan_s"] == approx(seconds)


def test_power_jumps_with_the_first_core(wattflow):
    assert stock(wattflow, stages(("a", 1, 100)), servers(1, curve={"25%": 160}))["energy_j"] == approx(16000)


def test_the_batch_system_starts_tasks_late_and_slowly(wattflow):
    outcome = stock(wattflow, stages(("a", 3, 100)), pool((1, {}), start_delay_seconds=20, starts_per_second=0.5))
    assert [row.start for row in outcome.rows] == [20, 22, 24]


def test_faults_follow_the_seed_and_not_the_policy(wattflow):
    world = World(wattflow, FAN, servers(4), {"runtimes": {"factor": 2, "noise": "20%"}})

    def runtimes(*options):
        return {row.task: round(row.end - row.start, 3) for row in world.simulate(*options).events("run")}

    first = runtimes("--seed", 1)
    assert first == runtimes("--seed", 1, *STOCK) != runtimes("--seed", 2)
    assert sum(first.values()) == approx(2 * sum(task.runtime for task in FAN), rel=0.2)


def test_the_seed_picks_the_node_and_the_moment(wattflow):
    world = World(wattflow, FAN, servers(4), {"node_dies": {"at": ["1m", "10m"]}})
    deaths = [world.simulate(*STOCK, "--seed", seed).events("absent")[0] for seed in range(8)]
    assert len({row.node for row in deaths}) > 1
    assert len({row.start for row in deaths if 60 <= row.start <= 600}) == 8


def test_failed_work_is_exit_status_1(wattflow):
    outcome = stock(wattflow, FAN, pool((2, {}), retries=2), faults={"task_fails": {"kind": "merge"}})
    assert (outcome["state"], outcome["failed"], outcome["goal_met"]) == ("failed", 1, False)
    assert len(outcome.events("failed")) == 3


@pytest.mark.parametrize("count, seconds, watts", [(2, 400, 200 + 300), (8, 100, 4 * 200 + 4 * 300)])
def test_another_size_keeps_the_mix(wattflow, count, seconds, watts):
    world = World(wattflow, stages(("a", 32, 100)), pool((2, {}), (2, {"busy_watts": 300})))
    summary = wattflow.json("simulate", *world.arguments, *STOCK, "--nodes", count)
    assert (summary["makespan_s"], summary["peak_w"]) == (seconds, watts)


def test_scale_applies_to_the_history_too_and_is_said(wattflow):
    short = World(wattflow, stages(("prepare", 1, 9), ("work", 16, 3), ("merge", 1, 9)), servers(4), history=True)
    assert "multiplied by 100" in wattflow("simulate", *short.arguments, "--scale", 100).stdout
    scaled = wattflow.json("simulate", *short.arguments, "--scale", 100)
    assert scaled["energy_j"] == approx(World(wattflow, FAN, servers(4), history=True).simulate()["energy_j"], rel=0.01)


def test_flags_replace_the_settings_aim_but_keep_their_limit(wattflow):
    wattflow.write("wattflow.yml", json.dumps(pool((4, {}), goal={"deadline": 1, "max_nodes": 2})))
    workflow = wattflow.write("workflow.json", wfformat(FAN))
    assert not wattflow.json("simulate", workflow)["goal_met"]
    summary = wattflow.json("simulate", workflow, "--deadline", "1h")
    assert summary["goal_met"] and summary["peak_nodes"] <= 2


def test_names_stay_text_in_the_schedule(wattflow):
    names = ['=HYPERLINK("x")', 'a,"b"\nc', "@sum", "é"]
    world = World(wattflow, [Task(name, "a", 1) for name in names], servers(1))
    wattflow("simulate", *world.arguments, *STOCK, "--schedule", "out.csv")
    with open(wattflow.folder / "out.csv", newline="", encoding="utf-8") as file:
        assert [row["task"] for row in csv.DictReader(file)] == ["'" + names[0], names[1], "'@sum", "é"]


@pytest.mark.parametrize("options, words", [
    (["--policy", "stok"], "stock"),
    (["--deadline", "soon"], "--deadline"),
    (["--save", "100%"], "less than 100%"),
    (["--nodes", "0"], "more than 0"),
    (["--nodes", "2000000"], "at most"),
    (["--scale", "1e300"], "too long"),
    (["--compare", "--sweep"], "cannot go with"),
    (["--ignore", "everything"], "node-late"),
    (["--history", "missing.json"], "missing.json"),
    (["--schedule", "no/such/folder.csv"], "cannot write no/such/folder.csv"),
    (["--schedule", "workflow.json"], "would overwrite"),
])
def test_bad_options_are_named(wattflow, options, words):
    world = World(wattflow, FAN, servers(2))
    assert words in wattflow("simulate", *world.arguments, *options, status=2).stderr


@pytest.mark.parametrize("changes, words", [
    ({"faults": {"node_die": {}}}, "did you mean 'node_dies'"),
    ({"faults": {"straggler": {"factor": 2, "chanse": 1}}}, "did you mean 'chance'"),
    ({"faults": {"straggler": {}}}, "straggler needs 'factor'"),
    ({"faults": {"task_fails": {"chance": "120%"}}}, "at most 100%"),
    ({"faults": {"task_fails": {"kind": "wrok"}}}, "no task is of a kind like 'wrok'"),
    ({"faults": {"node_dies": [{"node": "m*"}]}}, "no node is named like 'm*'"),
    ({"faults": {"node_dies": {"at": 9, "until": 3}}}, "world.yml:1: 'until' must be later"),
    ({"told": servers(3)}, "the cluster has 3 nodes, but the world has 2"),
    ({"tasks": stages(("a", 1, 1), cores=5)}, "'a_ID0' fits no node"),
])
def test_a_bad_world_is_named(wattflow, changes, words):
    world = World(wattflow, **{"tasks": FAN, "cluster": servers(2), **changes})
    assert words in wattflow("simulate", *world.arguments, status=2).stderr


def test_without_nodes_it_names_the_option(wattflow):
    assert "--cluster" in wattflow("simulate", wattflow.write("workflow.json", wfformat(FAN)), status=2).stderr


def test_missing_runtimes_are_assumed_and_that_is_said(wattflow):
    world = World(wattflow, FAN, servers(4), history=True)
    gaps = wfformat(FAN).replace('"runtimeInSeconds": 900.0, ', "", 1).replace('"runtimeInSeconds": 300.0, ', "", 1)
    wattflow.write("workflow.json", gaps)
    assert (world.simulate(*STOCK)["assumed_runtimes"], world.simulate(*STOCK)["makespan_s"]) == (2, 2100)
    assert wattflow.json("simulate", "workflow.json", "--cluster", "told.yml", *STOCK)["makespan_s"] == 60 + 1200
    wattflow.write("Makefile", "b: a\n\ttouch b\na:\n\ttouch a\n")
    assert wattflow.json("simulate", "Makefile", "--cluster", "told.yml", *STOCK)["makespan_s"] == 120
    assert "missing for 2 of 2 tasks" in wattflow("simulate", "Makefile", "--cluster", "told.yml").stdout
    assert not (wattflow.folder / "a").exists()


def test_a_world_that_leaves_no_node_ends_with_a_message(wattflow):
    world = World(wattflow, FAN, servers(2), {"node_dies": {"node": "*", "at": 100}, "meter_silent": {}})
    assert "stuck" in wattflow("simulate", *world.arguments, status=1).stderr


def test_a_recorded_run_can_be_simulated_again_and_serve_as_history(wattflow):
    cluster = pool((2, {"task_overhead_seconds": 7}), (2, {"speed": 2}))
    world = World(wattflow, FAN, cluster, history=True)
    informed, recorded = world.simulate(), world.simulate(*STOCK, "--record")
    again = wattflow.json("simulate", recorded["run"], "--cluster", "told.yml", *STOCK)
    assert (again["energy_j"], again["run"]) == (approx(recorded["energy_j"]), None)
    learned = wattflow.json("simulate", "last", "--cluster", "told.yml", "--history", "last")
    assert learned["energy_j"] == approx(informed["energy_j"], rel=0.01)


def test_stored_runs_are_not_drawn_on_unasked(wattflow):
    world = World(wattflow, FAN, servers(4))
    assert world.simulate("--record").rows == world.simulate().rows


def test_the_schedule_can_go_to_standard_output(wattflow):
    words = ["simulate", *World(wattflow, FAN, servers(2)).arguments, "--schedule"]
    result = wattflow(*words, "-")
    wattflow(*words, "s.csv")
    assert result.stdout == (wattflow.folder / "s.csv").read_text() and "Energy" in result.stderr
    assert "--json" in wattflow(*words, "-", "--json", status=2).stderr and not (wattflow.folder / "-").exists()
