"""Random graphs, clusters, goals, policies and faults. World.simulate() holds each schedule to the rules."""
import random

import pytest
from support.worlds import MIB, Task, World, pool

CASES = 120
SMALL_WORLDS = 1_000_000  # the seeds from here on, which are quick enough for a long campaign
ONCE_FAILED = [189, 229, 838, 1488, 1679, 3868, 4278, 1063187, 1084205]
POLICIES = ["adaptive", "stock", "timeout", "heft", "probe-wait", "probe-run", "flip", "fmip", "by-name"]


def random_type(rng):
    idle, span = rng.randint(3, 150), rng.randint(3, 200)
    node = {"cores": rng.choice([1, 2, 4, 12]), "speed": rng.choice([0.3, 1, 1.5]), "idle_watts": idle,
            "busy_watts": idle + span, "off_watts": idle // 10, "boot_seconds": rng.choice([0, 20, 150]),
            "boot_watts": idle + span // 3, "shutdown_seconds": rng.choice([0, 6]), "shutdown_watts": idle}
    extras = {"task_overhead_seconds": 2, "task_speed": {"k0": 0.5}, "full_slowdown": 1.8, "bandwidth": 50 * MIB,
              "memory": 4096 * MIB, "gpus": 2, "gpu_watts": 100, "never_off": True,
              "curve": {"10%": idle + span * 0.4, "50%": idle + span * 0.7},
              "frequency_steps": [{"mhz": 2000, "speed": 1, "busy_watts": idle + span},
                                  {"mhz": 1200, "speed": 0.7, "busy_watts": idle + span * 0.4}]}
    return {**node, **{key: value for key, value in extras.items() if rng.random() < 0.25}}


def random_cluster(rng):
    batch = {key: value for key, value in (("start_delay_seconds", 3), ("starts_per_second", 0.5))
             if rng.random() < 0.15}
    groups = [(rng.randint(1, 3), random_type(rng)) for _ in range(rng.randint(1, 3))]
    return pool(*groups, retries=rng.choice([0, 2, 5]), **batch)


def random_tasks(rng, cluster, sizes):
    tasks, seconds = [], [rng.choice([0, 1, 30, 400]) for _ in range(4)]
    for i in range(rng.choice(sizes)):
        kind, home = rng.randrange(4), rng.choice(list(cluster["types"].values()))
        parents = rng.sample(tasks, min(len(tasks), rng.choice([0, 1, 1, 3])))
        tasks.append(Task(f"t{i}", f"k{kind}", round(seconds[kind] * rng.lognormvariate(0, 0.4), 3),
                          [parent.id for parent in parents], cores=rng.choice([1, 1, 1, home["cores"]]),
                          gpus=int("gpus" in home and rng.random() < 0.3), memory_mib=rng.choice([0, 0, 1500]),
                          output_bytes=rng.randrange(200 * MIB)))
    rng.shuffle(tasks)
    return tasks


def random_faults(rng, cluster):
    """Every node is there and free in the end, so that no world is impossible for good."""
    def of_node(**more):
        at = rng.randint(0, 600)
        return {"node": rng.choice(cluster["nodes"])["name"], "at": at, "until": at + rng.randint(1, 900), **more}

    faults = {"runtimes": {"factor": 2, "noise": "30%"}, "task_fails": {"chance": "15%"},
              "out_of_memory": {"chance": "20%", "needs": "2GiB"}, "straggler": {"chance": "10%", "factor": 8},
              "node_dies": of_node(), "node_joins": {"node": of_node()["node"], "at": rng.randint(1, 300)},
              "wakes_late": {"node": of_node()["node"], "by": 400}, "overdraws": of_node(by="50%"),
              "other_load": of_node(cores=1), "meter_silent": of_node()}
    twins = [a["name"] for a, b in zip(cluster["nodes"], cluster["nodes"][1:]) if a["type"] == b["type"]]
    if twins:
        faults["never_wakes"] = {"node": rng.choice(twins)}
    return dict(rng.sample(sorted(faults.items()), rng.choice([0, 0, 1, 3])))


def workable_cap(rng, cluster):
    """A cap under which any one node can work at its hardest while the others rest."""
    nodes = [cluster["types"][node["type"]] for node in cluster["nodes"]]
    resting = sum(node["idle_watts" if node.get("never_off") else "off_watts"] for node in nodes)
    hardest = [node["busy_watts"] + node.get("gpus", 0) * node.get("gpu_watts", 0) for node in nodes]
    return round(resting + max(hardest) + rng.random() * (sum(hardest) - max(hardest))) + 1


def random_goal(rng, cluster):
    aims = [{}, {"--fastest": None}, {"--deadline": rng.choice([1, 600, 5000])}, {"--slowdown": "50%"},
            {"--budget": rng.choice(["1J", "300kJ"])}, {"--save": "20%"}]
    limits = [{}, {}, {"--power-cap": workable_cap(rng, cluster)}, {"--max-nodes": rng.randint(1, 3)}]
    return {**rng.choice(aims), **rng.choice(limits)}


def random_case(wattflow, seed):
    rng = random.Random(seed)
    cluster = random_cluster(rng)
    tasks = random_tasks(rng, cluster, [1, 5, 25, 60] if seed < SMALL_WORLDS else [*range(1, 8)] * 7 + [12, 25, 60])
    faults, goal = random_faults(rng, cluster), random_goal(rng, cluster)
    unknown_speeds = {name: {key: value for key, value in node.items() if key not in ("speed", "task_speed")}
                      for name, node in cluster["types"].items()}
    told = {**cluster, "types": rng.choice([cluster["types"], unknown_speeds])}
    world = World(wattflow, tasks, cluster, faults, history=rng.choice([None, True]), told=told)
    options = [word for pair in goal.items() for word in pair if word is not None]
    options += ["--policy", rng.choice(POLICIES + ["adaptive"] * 7), "--seed", seed]
    options += ["--restore"] * (rng.random() < 0.2)
    options += ["--sliced"] * (seed >= SMALL_WORLDS and rng.random() < 0.2)
    print("wattflow simulate", *world.arguments, *options)  # shown if the test fails
    return world, faults, goal, options


def check_world(wattflow, seed):
    world, faults, goal, options = random_case(wattflow, seed)
    outcome = world.simulate(*options)
    if not {"task_fails", "out_of_memory"} & set(faults):
        assert outcome["state"] == "succeeded"
    # These faults add watts that no controller can foresee.
    if "--power-cap" in goal and not {"overdraws", "other_load", "node_dies", "node_joins", "never_wakes",
                                      "wakes_late"} & set(faults):
        assert outcome["peak_w"] <= goal["--power-cap"] + 1e-6
    assert outcome["peak_nodes"] <= goal.get("--max-nodes", float("inf"))
    return outcome


@pytest.mark.parametrize("seed", sorted({*range(CASES), *ONCE_FAILED}))
def test_any_world_gives_a_schedule_that_keeps_the_rules(wattflow, seed):
    check_world(wattflow, seed)


@pytest.mark.parametrize("seed", range(CASES // 10))
def test_the_same_seed_gives_the_same_schedule(wattflow, seed):
    world, _, _, options = random_case(wattflow, seed)
    assert world.simulate(*options).rows == world.simulate(*options).rows


@pytest.mark.parametrize("seed", range(CASES // 4))
def test_a_replay_of_the_record_decides_the_same(wattflow, seed):
    world, _, _, options = random_case(wattflow, seed)
    outcome = world.simulate(*options, "--record")
    said = wattflow("explain", outcome["run"], "--verify").stdout
    assert "replays exactly" in said and f" {sum(outcome['actions'].values())} actions" in said
