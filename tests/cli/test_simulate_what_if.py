"""Simulations set side by side: against stock, across policies and across deadlines."""
from pytest import approx
from support.worlds import FAN, STOCK, World, pool, servers, stages


def test_the_saving_is_against_the_true_stock_schedule(wattflow):
    world = World(wattflow, FAN, servers(4, speed=0.5), history=True, told=servers(4))
    ours, plain = world.simulate("--restore"), world.simulate(*STOCK)
    assert (ours["baseline"]["energy_j"], ours["baseline"]["makespan_s"]) == (plain["energy_j"], plain["makespan_s"])
    assert ours["restore_j"] == 60 * 120 * (len(ours.events("shutdown")) - len(ours.events("boot"))) > 0
    net_j = ours["energy_j"] + ours["restore_j"]
    assert ours["baseline"]["saving_percent"] == approx(100 * (1 - net_j / plain["energy_j"]))
    assert "less energy" in wattflow("simulate", *world.arguments).stdout


def test_compare_shows_each_policy_as_it_runs_alone(wattflow):
    world = World(wattflow, FAN, servers(4), history=True)
    rows = wattflow.json("simulate", *world.arguments, "--compare")["policies"]
    assert {"adaptive", "stock", "timeout"} <= {row["policy"] for row in rows}
    table = wattflow("simulate", *world.arguments, "--compare").stdout
    for row in rows:
        assert row["energy_j"] == world.simulate("--policy", row["policy"])["energy_j"]
        assert f"\n{row['policy']} " in table


def test_sweep_trades_time_for_energy(wattflow):
    cluster = pool((2, {"speed": 0.6, "idle_watts": 10, "busy_watts": 30}), (2, {}))
    world = World(wattflow, stages(("a", 64, 300)), cluster, history=True)
    fastest, *rows = wattflow.json("simulate", *world.arguments, "--sweep")["deadlines"]
    assert all(row["makespan_s"] <= row["deadline_s"] for row in rows[1:])
    assert rows[-1]["energy_j"] < 0.6 * fastest["energy_j"]
    assert rows[-1]["makespan_s"] > fastest["makespan_s"]


def test_a_live_run_starts_nothing_before_its_first_plan(wattflow):
    """Until then it could only fill the slow nodes, which the plan leaves off."""
    cluster = pool((5, {}), (5, {"speed": 0.3}))
    world = World(wattflow, stages(("long", 100, 1500), ("short", 300, 100)), cluster)
    whole, sliced = (world.simulate("--slowdown", "100%", *options) for options in ([], ["--sliced"]))
    first_nodes = [{row.node for row in result.events("run") if row.start == 0} for result in (whole, sliced)]
    assert first_nodes[0] == first_nodes[1] and len(first_nodes[0]) < 10
