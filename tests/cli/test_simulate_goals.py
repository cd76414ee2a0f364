"""Each goal holds where it can. Where it cannot, that is said at once and the work still finishes."""
import pytest
from support.worlds import World, pool, stages

# Stock keeps all six nodes on and fills the two slow, frugal ones last.
CLUSTER = pool((4, {}), (2, {"speed": 0.5, "idle_watts": 10, "busy_watts": 30, "off_watts": 1, "boot_watts": 15,
                             "shutdown_watts": 10}))
TASKS = stages(("prepare", 1, 300), ("work", 120, 200), ("merge", 1, 300), spread=0.1)


@pytest.fixture
def world(wattflow):
    return World(wattflow, TASKS, CLUSTER, history=True)


def slowdown(outcome):
    return outcome["baseline"]["slowdown_percent"]


def assert_out_of_reach(outcome, finding):
    assert outcome["state"] == "succeeded" and not outcome["goal_met"]
    assert outcome["findings"][finding] >= 1
    assert outcome["out_of_reach"][0]["finding"] == finding


@pytest.mark.parametrize("goal", [("--deadline", "10m"), ("--budget", "10kJ"), ("--save", "99%"), ("--power-cap", 5),
                                  ("--max-nodes", 2, "--deadline", 2200), ("--max-nodes", 1, "--slowdown", "10%")])
def test_a_goal_out_of_reach_is_said_at_once(world, goal):
    assert world.summary(*goal)["out_of_reach"][0]["time_s"] == 0


@pytest.mark.parametrize("history", [True, None])
def test_the_default_saves_within_five_percent(wattflow, history):
    outcome = World(wattflow, TASKS, CLUSTER, history=history).simulate()
    assert outcome["goal_met"] and slowdown(outcome) <= 5
    assert outcome["baseline"]["saving_percent"] > 3


def test_a_later_deadline_is_met_with_less_energy(world):
    outcomes = {deadline: world.simulate("--deadline", deadline) for deadline in (2200, 4000, 9000)}
    assert all(outcome["goal_met"] and outcome["makespan_s"] <= deadline for deadline, outcome in outcomes.items())
    assert outcomes[2200]["energy_j"] > outcomes[4000]["energy_j"] > outcomes[9000]["energy_j"]


def test_a_deadline_out_of_reach(world):
    outcome = world.simulate("--deadline", "10m")
    assert_out_of_reach(outcome, "deadline-too-soon")
    assert outcome["makespan_s"] <= 1.05 * world.simulate("--fastest")["makespan_s"]
    assert outcome["out_of_reach"][0]["nearest_s"] == pytest.approx(outcome["makespan_s"], rel=0.15)


def test_a_slowdown_holds_and_buys_energy(world):
    outcome = world.simulate("--slowdown", "100%")
    assert outcome["goal_met"] and 5 < slowdown(outcome) <= 100
    assert outcome["energy_j"] < world.simulate()["energy_j"]


def test_a_slowdown_out_of_reach(world):
    outcome = world.simulate("--slowdown", "10%", "--max-nodes", 1)
    assert_out_of_reach(outcome, "deadline-too-soon")
    assert slowdown(outcome) > 10


def test_a_budget_holds_and_a_larger_one_buys_time(world):
    small, large = (world.simulate("--budget", budget) for budget in ("900kJ", "1400kJ"))
    assert small["goal_met"] and small["energy_j"] <= 900e3
    assert large["goal_met"] and large["energy_j"] <= 1400e3
    assert large["makespan_s"] < small["makespan_s"]


@pytest.mark.parametrize("goal", [("--budget", "10kJ"), ("--save", "99%")])
def test_a_budget_or_saving_out_of_reach(world, goal):
    outcome = world.simulate(*goal)
    assert_out_of_reach(outcome, "budget-too-small")
    assert outcome["energy_j"] <= 1.1 * world.simulate("--deadline", "10h")["energy_j"]


def test_a_saving_holds_and_takes_no_more_time_than_it_must(world):
    outcome = world.simulate("--save", "35%")
    assert outcome["goal_met"] and outcome["baseline"]["saving_percent"] >= 35
    assert outcome["makespan_s"] < 0.8 * world.simulate("--deadline", "10h")["makespan_s"]


def test_a_power_cap_holds_and_is_used(world):
    outcome = world.simulate("--power-cap", "480W", "--fastest")
    assert outcome["goal_met"] and 380 < outcome["peak_w"] <= 480


def test_boots_count_against_the_cap(wattflow):
    tasks = stages(("prepare", 1, 3000), ("work", 64, 600))
    world = World(wattflow, tasks, pool((4, {"boot_watts": 400})), history=True)
    assert world.simulate("--slowdown", "20%")["peak_w"] > 850
    outcome = world.simulate("--slowdown", "20%", "--power-cap", 850)
    assert outcome["peak_w"] <= 850 and outcome.events("boot")


def test_a_power_cap_out_of_reach(world):
    outcome = world.simulate("--power-cap", "5W")
    assert_out_of_reach(outcome, "cap-too-low")
    assert outcome["peak_nodes"] == 1


def test_a_limit_on_nodes_holds_and_is_used(world):
    outcome = world.simulate("--max-nodes", 2, "--fastest")
    assert outcome["goal_met"] and outcome["peak_nodes"] == 2


def test_a_limit_on_nodes_outranks_a_deadline(world):
    outcome = world.simulate("--max-nodes", 2, "--deadline", 2200)
    assert_out_of_reach(outcome, "deadline-too-soon")
    assert outcome["peak_nodes"] == 2


def test_fastest_beats_stock_and_still_sleeps_what_it_can(world):
    outcome = world.simulate("--fastest")
    assert outcome["goal_met"] and slowdown(outcome) <= 0 < outcome["baseline"]["saving_percent"]


@pytest.mark.parametrize("history", [False, True])
def test_fastest_sleeps_nodes_that_are_all_alike_too(wattflow, history):
    outcome = World(wattflow, stages(*[("link", 1, 300)] * 5), pool((4, {})), history=history).simulate("--fastest")
    assert slowdown(outcome) == 0 and len(outcome.events("shutdown")) == 3 and not outcome["findings"]["no-lever"]


def test_with_no_lever_it_runs_at_its_fastest_and_says_so(wattflow):
    world = World(wattflow, TASKS, pool((1, {"never_off": True})), history=True)
    outcome = world.simulate("--slowdown", "300%")
    assert outcome["findings"]["no-lever"] == 1
    assert outcome["makespan_s"] == world.simulate("--fastest")["makespan_s"]


def test_the_true_stock_schedule_judges_any_policy(wattflow):
    world = World(wattflow, stages(("prepare", 1, 600), ("work", 16, 100)), pool((4, {"boot_seconds": 200})))
    sleepy = ("--policy", "timeout", "--idle-timeout", 0)
    assert 25 < slowdown(world.simulate(*sleepy)) < 50
    goals = [(), ("--slowdown", "50%"), ("--save", "10%"), ("--save", "90%")]
    assert [world.simulate(*sleepy, *goal)["goal_met"] for goal in goals] == [False, True, True, False]
    assert "Goal    missed\n" in (text := wattflow("simulate", *world.arguments, *sleepy).stdout)
    assert "the default: at most 5% more time" in text


def test_a_live_run_keeps_a_margin_for_stalls(wattflow):
    """Work moves to the frugal node in small steps, so a plan can use up nearly any deadline."""
    cluster = pool((1, {}), (1, {"speed": 0.5, "idle_watts": 1, "busy_watts": 5, "off_watts": 0}))
    world = World(wattflow, stages(("work", 1600, 5)), cluster, history=True)
    simulated, live = (world.simulate("--deadline", 2300, *options)["makespan_s"] for options in ([], ["--sliced"]))
    assert 0.95 * 2300 < live <= 0.99 * 2300 < simulated


def test_a_first_run_hurries_when_its_deadline_is_out_of_reach(wattflow):
    world = World(wattflow, stages(("cut", 9, 60), ("fit", 20, 60), ("merge", 1, 60), ("fix", 9, 60)), pool((10, {})))
    fastest = world.simulate("--fastest")["makespan_s"]
    assert all(world.simulate("--deadline", deadline)["makespan_s"] <= fastest for deadline in (1, 10))
