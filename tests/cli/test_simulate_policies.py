"""The named policies against their papers, and the plans that `adaptive` makes."""
from dataclasses import replace

import pytest
import yaml
from conftest import ROOT
from pytest import approx
from support.worlds import World, pool, read_schedule, servers, stages, wfformat

CLUSTERS = ROOT / "examples/clusters"
# Grid'5000 Taurus on NAS EP: MHz, watts at full load and seconds. Turbo is taken as 2800 MHz.
TAURUS_TABLE = [(2800, 190.7, 28.2), (2300, 171.0, 31.7), (2200, 165.6, 33.7), (2100, 160.5, 35.0), (2000, 155.7, 37.0),
                (1900, 151.3, 38.9), (1800, 146.9, 41.0), (1700, 143.0, 43.6), (1600, 138.9, 46.4), (1500, 135.4, 48.1),
                (1400, 132.5, 56.3), (1300, 128.9, 57.3), (1200, 125.9, 62.7)]
TAURUS = {"cores": 12, "idle_watts": 95, "busy_watts": 190.7, "off_watts": 9.75, "boot_seconds": 151.5,
          "boot_watts": 125, "shutdown_seconds": 6.1, "shutdown_watts": 101,
          "frequency_steps": [{"mhz": mhz, "busy_watts": watts, "speed": 28.2 / s} for mhz, watts, s in TAURUS_TABLE]}


@pytest.mark.parametrize("policy, paper_wh", [("stock", 154.07), ("probe-wait", 129.66), ("probe-run", 115.82)])
def test_the_runs_of_warade_et_al(wattflow, shared, policy, paper_wh):
    summary = wattflow.json("simulate", shared / "workloads/montage-1.5-pi.json.gz", "--cluster", CLUSTERS / "pi.yml",
                            "--policy", policy)
    assert summary["energy_j"] / 3600 == approx(paper_wh, rel=0.1)


def watts_of_chosen_nodes(wattflow, cluster, cores, policy):
    """Diouri et al. count the nodes that a small job takes: here four, at full load."""
    workflow = wattflow.write("job.json", wfformat(stages(("job", 4 * cores, 3600))))
    wattflow("simulate", workflow, "--cluster", CLUSTERS / cluster, "--policy", policy, "--schedule", "job.csv",
             "--history", workflow)
    watts = {node["name"]: node["busy_watts"] for node in yaml.safe_load((CLUSTERS / cluster).read_text())["nodes"]}
    chosen = {row.node for row in read_schedule(wattflow.folder / "job.csv") if row.event == "run"}
    assert len(chosen) == 4
    return sum(watts[name] for name in chosen)


@pytest.mark.parametrize("cluster, cores, least, most", [
    ("sagittaire.yml", 2, 0.15, 0.19), ("taurus.yml", 12, 0, 0.05)])
def test_the_node_orders_of_diouri_et_al(wattflow, cluster, cores, least, most):
    flip, by_name, fmip, adaptive = (watts_of_chosen_nodes(wattflow, cluster, cores, policy)
                                     for policy in ("flip", "by-name", "fmip", "adaptive"))
    assert least < 1 - flip / fmip < most
    assert adaptive == approx(flip) and flip < by_name < fmip


def test_timeout_sleeps_a_node_after_its_idle_time_and_wakes_it_for_a_queue(wattflow):
    world = World(wattflow, stages(("prepare", 1, 1000), ("work", 8, 500)), servers(2))
    outcome = world.simulate("--policy", "timeout", "--idle-timeout", "2m")
    assert [(row.event, row.start) for row in outcome.rows if row.node == "n2"][:3] == \
        [("shutdown", 120), ("boot", 1000), ("run", 1060)]


def test_heft_puts_the_longest_task_first_on_the_fastest_node(wattflow):
    tasks = stages(("short", 4, 100)) + stages(("long", 1, 1000))
    world = World(wattflow, tasks, pool((1, {"cores": 1}), (1, {"cores": 1, "speed": 2})), history=True)
    assert world.simulate("--policy", "heft")["makespan_s"] == 500


def test_full_speed_where_the_node_can_sleep_afterwards(wattflow):
    outcome = World(wattflow, stages(("ep", 48, 600)), pool((2, TAURUS)), history=True).simulate("--slowdown", "200%")
    assert all(row.end - row.start == approx(600) for row in outcome.events("run"))


def test_full_speed_where_the_goal_leaves_no_time(wattflow):
    world = World(wattflow, stages(("ep", 48, 600)), pool((2, {**TAURUS, "never_off": True})), history=True)
    assert world.simulate("--deadline", 1201)["makespan_s"] == 1200


def test_slower_where_the_node_stays_on_regardless_and_the_goal_leaves_time(wattflow):
    world = World(wattflow, stages(("ep", 48, 600)), pool((2, {**TAURUS, "never_off": True})), history=True)
    some, ample = (world.simulate("--slowdown", slowdown) for slowdown in ("30%", "200%"))
    assert some["goal_met"] and 1200 * 1.15 < some["makespan_s"] < ample["makespan_s"]
    # The table's least energy above idle is 28% under that at full speed.
    above_idle = [outcome["energy_j"] - 2 * 95 * outcome["makespan_s"] for outcome in (some, ample)]
    assert above_idle[0] > above_idle[1] == approx(0.72 * 2 * 95.7 * 1200, rel=0.03)
    assert 0 < some["baseline"]["saving_percent"] < ample["baseline"]["saving_percent"]


def test_the_gpu_node_is_kept_for_tasks_that_need_it(wattflow):
    cluster = pool((1, {"gpus": 2, "gpu_watts": 100}), (2, {}))
    tasks = stages(("plain", 24, 300)) + stages(("load", 1, 10)) + stages(("train", 8, 250), gpus=1)
    tasks = [replace(task, id=f"{task.kind}_ID{i}", parents=["load_ID24"] * task.gpus) for i, task in enumerate(tasks)]
    outcome = World(wattflow, tasks, cluster, history=True).simulate("--fastest")
    assert outcome["makespan_s"] == approx(1010, rel=0.02) and outcome["baseline"]["slowdown_percent"] < -20


@pytest.mark.parametrize("needs", [{"cores": 14}, {"memory_mib": 60000}])
def test_tasks_that_fit_only_the_large_node_go_there_first(wattflow, needs):
    cluster = pool((1, {"cores": 16, "memory": 64 * 2 ** 30}), (2, {"memory": 16 * 2 ** 30}))
    tasks = stages(("small", 20, 310), memory_mib=4000) + stages(("large", 4, 300), **needs)
    outcome = World(wattflow, tasks, cluster, history=True).simulate("--fastest")
    assert outcome["makespan_s"] == approx(1200, rel=0.04)


def test_the_only_large_node_is_kept_for_the_tasks_that_need_it(wattflow):
    tasks = stages(("small", 9, 300), cores=4) + stages(("large", 9, 300), cores=15)
    outcome = World(wattflow, tasks, pool((3, {"busy_watts": 400}), (1, {"cores": 16})), history=True).simulate()
    assert outcome["goal_met"] and max(row.end for row in outcome.events("run") if "large" in row.task) == 2700


def test_a_node_with_a_real_switch_never_boots_for_free(wattflow):
    wattflow.write("work.json", wfformat(stages(("prepare", 1, 3000), ("work", 8, 600))))
    wattflow.write("pool.yml", """nodes: [{name: "n[1-2]", cores: 4, idle_watts: 100, busy_watts: 200,
                                           switch: {kind: command, on: "true", off: "true"}}]""")
    wattflow("simulate", "work.json", "--history", "work.json", "--cluster", "pool.yml", "--schedule", "out.csv")
    assert [row.end - row.start for row in read_schedule(wattflow.folder / "out.csv") if row.event == "boot"] == [120]


@pytest.mark.parametrize("seconds, is_needed", [(1000, False), (1130, True)])
def test_a_costly_node_waits_until_the_first_tasks_show_whether_it_is_needed(wattflow, seconds, is_needed):
    cluster = pool((2, {}), (1, {"idle_watts": 200, "busy_watts": 400}))
    world = World(wattflow, stages(("a", 48, seconds)), cluster, history=stages(("a", 48, 1090)))
    outcome = world.simulate("--deadline", 6600)
    assert outcome["goal_met"] and bool(outcome.events("run", "n3")) == is_needed


def kinds_on(outcome, node):
    return {row.task.split("_")[0] for row in outcome.events("run", node)}


def test_each_kind_goes_where_it_does_best(wattflow):
    cluster = pool((1, {"task_speed": {"b": 4}}), (1, {"task_speed": {"a": 4}}))
    tasks = stages(("a", 16, 400)) + stages(("b", 16, 400))
    outcome = World(wattflow, tasks, cluster, history=True).simulate("--fastest")
    assert (kinds_on(outcome, "n1"), kinds_on(outcome, "n2")) == ({"b"}, {"a"})


def test_narrow_tasks_fill_what_a_wide_one_leaves(wattflow):
    tasks = stages(("wide", 4, 100), cores=3) + stages(("narrow", 4, 100))
    outcome = World(wattflow, tasks, servers(1), history=True).simulate()
    assert outcome["makespan_s"] == 400


def test_fewer_tasks_a_node_where_they_slow_each_other(wattflow):
    outcome = World(wattflow, stages(("a", 48, 100)), servers(2, full_slowdown=4), history=True).simulate()
    assert outcome["baseline"]["saving_percent"] > 25 and outcome["baseline"]["slowdown_percent"] < -25


@pytest.mark.parametrize("history", [True, None])
def test_work_goes_by_performance_per_watt(wattflow, history):
    cluster = pool((2, {"idle_watts": 150, "busy_watts": 400}), (2, {}))
    outcome = World(wattflow, stages(("a", 160, 200)), cluster, history=history).simulate("--slowdown", "130%")
    assert sum(row.node in ("n3", "n4") for row in outcome.events("run")) >= 140
