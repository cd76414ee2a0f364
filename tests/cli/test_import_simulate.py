"""An imported run is simulated again, with what its batch system added."""
import csv
import random

from support import job_logs as logs
import pytest
from support.job_logs import CLUSTER, JOULES, LOGS, Job
from pytest import approx


def load(wattflow, log, cluster=CLUSTER, sharing="--dedicated"):
    wattflow.write("log", log)
    wattflow.write("lab.yml", cluster)
    return wattflow.json("import", "log", "--cluster", "lab.yml", sharing)


def stock(wattflow, *options):
    return wattflow.json("simulate", "last", "--policy", "stock", *options)


def single_cores(count):
    return f"nodes: [{{name: 'n[1-{count}]', cores: 1, idle_watts: 10, busy_watts: 30}}]\n"


@pytest.mark.parametrize("name", ["table", "htcondor", "sacct", "wfformat"])
@pytest.mark.parametrize("sharing, joules", [("--dedicated", JOULES), ("--shared", 140 * 5 + 130 * 20)])
def test_on_its_own_nodes_a_run_comes_out_as_it_was(wattflow, name, sharing, joules):
    load(wattflow, LOGS[name], sharing=sharing)
    again = stock(wattflow)
    assert (again["tasks"], again["done"], again["makespan_s"], again["energy_j"]) == (4, 4, 100, approx(joules))
    assert ("a safe order was inferred" in again["notes"][0]) == (name != "wfformat")


def test_only_the_wait_for_a_free_core_goes_away_on_more_nodes(wattflow):
    """Four jobs are submitted 2 s apart. Each is staged for 5 s and runs for 20, and its post script takes 7."""
    rows = [(f"job{i}", "n1", 2 * i, 25 * i + 5, 25 * i + 25, 25 * i + 32) for i in range(4)]
    rows.append(("stage_out_1", "head", 110, 111, 115, 118))
    run = load(wattflow, logs.lines("name node submit start end released", rows), single_cores(1))
    assert stock(wattflow)["makespan_s"] == run["makespan_s"] == 118
    wide = stock(wattflow, "--nodes", 4)
    assert (wide["makespan_s"], wide["energy_j"]) == (6 + 32 + 3 + 8, approx(4 * 49 * 10 + 80 * 20))
    wattflow.write("fast.yml", "nodes: [{name: big, cores: 4, speed: 5, idle_watts: 9, busy_watts: 99}]")
    assert stock(wattflow, "--cluster", "fast.yml")["makespan_s"] == 6 + 5 + 7 + 3 + 8


def test_a_job_that_spanned_nodes_takes_them_all_again(wattflow):
    rows = [(1, logs.date(0, "T"), logs.date(60, "T"), "n[1-2]", 4),
            (2, logs.date(70, "T"), logs.date(80, "T"), "n1", 1)]
    run = load(wattflow, logs.lines("JobID Start End NodeList AllocCPUS", rows, "|"))
    again = stock(wattflow)
    assert run["energy_j"] == 2 * 80 * 10 + 250 * 20
    assert (again["done"], again["makespan_s"], again["energy_j"]) == (2, 80, approx(run["energy_j"]))


def test_staging_that_was_crowded_is_quicker_alone(wattflow):
    """Jobs come in groups of one to four, which share a link that moves one job's files in 10 s."""
    jobs, now = [], 0
    for size in [1, 2, 3, 4] * 3:
        jobs += [Job(f"copy_ID{len(jobs) + i}", f"n{i + 1}", now, now + 10 * size, now + 10 * size + 2, 2, [])
                 for i in range(size)]
        now = jobs[-1].end
    load(wattflow, logs.table(jobs), single_cores(4))
    assert stock(wattflow)["makespan_s"] == approx(now)
    assert stock(wattflow, "--nodes", 1)["makespan_s"] == approx(len(jobs) * 12, rel=0.001)


def test_a_crowd_slows_no_more_of_a_task_than_moving_its_files(wattflow):
    """The jobs of one kind are long when many run and short when few do, but each is staged for only 1 s."""
    jobs, now = [], 0
    for size in [1, 4] * 3:
        jobs += [Job(f"job_ID{len(jobs) + i}", f"n{i + 1}", now, now + 1, now + 100 * size, 2, []) for i in range(size)]
        now = jobs[-1].end
    load(wattflow, logs.table(jobs), single_cores(4))
    assert stock(wattflow, "--nodes", 1)["makespan_s"] >= 3 * (100 + 4 * 400) - len(jobs) * 2


@pytest.mark.parametrize("seed", range(3))
def test_an_inferred_order_keeps_every_edge_that_the_times_allow(wattflow, seed):
    draw = random.Random(seed).randrange
    jobs = [Job(f"job_ID{i}", f"n{i % 4 + 1}", start := draw(200), start, start + draw(30), 0, []) for i in range(40)]
    load(wattflow, logs.table(jobs), single_cores(4))
    wattflow("simulate", "last", "--nodes", 1 + 4 * seed, "--schedule", "plan.csv")
    with open(wattflow.folder / "plan.csv") as file:
        ran = {row["task"]: row for row in csv.DictReader(file) if row["event"] == "run"}
    pairs = [(a.name, b.name) for a in jobs for b in jobs if a.start < a.end <= b.submit]
    assert pairs and all(float(ran[a]["end_s"]) <= float(ran[b]["start_s"]) for a, b in pairs)


def test_a_simulation_of_an_import_can_be_stored_and_replayed(wattflow):
    late = [job._replace(submit=job.submit + 2, start=job.start + 2) if job.parents else job for job in logs.JOBS]
    load(wattflow, logs.table(late))
    first = stock(wattflow, "--record")
    wattflow("explain", "last", "--verify")
    assert (stock(wattflow)["tasks"], first["tasks"], wattflow.json("report", "last")["makespan_s"]) == (4, 4, 100)


@pytest.mark.parametrize("nodes, tolerance", [(6, 0.03), (1, 0.05), (12, 0.15)])
def test_the_run_on_six_raspberry_pis_predicts_the_others(wattflow, shared, nodes, tolerance):
    for count in nodes, 6:
        stem = shared / f"workflows/pi-cluster/montage-1deg-{count}n"
        wattflow("import", f"{stem}-jobs.csv.gz", "--power", f"{stem}-energy.csv.gz")
    measured, simulated = wattflow.json("runs")["runs"][0], stock(wattflow, "--nodes", nodes)
    for key in "makespan_s", "energy_j":
        assert simulated[key] == approx(measured[key], rel=tolerance)


def test_with_its_own_history_by_any_name_the_run_keeps_the_default_goal(wattflow, shared):
    stem = shared / "workflows/pi-cluster/montage-1deg-6n"
    run = wattflow.json("import", f"{stem}-jobs.csv.gz", "--power", f"{stem}-energy.csv.gz")
    by_word, by_id = (wattflow.json("simulate", "last", "--history", name) for name in ("last", run["run"]))
    assert by_word["baseline"] == by_id["baseline"]
    assert by_word["baseline"]["slowdown_percent"] <= 5 < by_word["baseline"]["saving_percent"]


def test_and_every_size_in_the_published_table(wattflow, shared):
    """That table leaves out the staging at both ends, so what it lacks on 6 nodes is added to each row."""
    folder = shared / "workflows/pi-cluster"
    run = wattflow.json("import", folder / "montage-1deg-6n-jobs.csv.gz",
                        "--power", folder / "montage-1deg-6n-energy.csv.gz")
    with open(folder / "montage-energy-nodes-off.csv", encoding="utf-8-sig") as file:
        table = {int(row["Nodes"]): (float(row["Time"]), 3600 * float(row["Normal Execution"]))
                 for row in csv.DictReader(file)}
    more_s, more_j = run["makespan_s"] - table[6][0], run["energy_j"] - table[6][1]
    for nodes, (seconds, joules) in table.items():
        simulated = stock(wattflow, "--nodes", nodes)
        assert (simulated["makespan_s"], simulated["energy_j"]) == approx(
            (seconds + more_s, joules + more_j * nodes / 6), rel=0.1)


def test_among_several_workflows_a_run_keeps_its_waits_and_its_count_of_tasks(wattflow):
    rows = [(f"job{i}", "n1", 2 * i, 25 * i + 5, 25 * i + 25, 25 * i + 32) for i in range(4)]
    run = load(wattflow, logs.lines("name node submit start end released", rows), single_cores(1))
    wattflow.write("day.yml", "workflows: [{file: last}, {file: last, at: 1000, history: last}]")
    wattflow.write("slow.yml", single_cores(1) + "start_delay_seconds: 20\n")
    day = wattflow.json("simulate", "--workflows", "day.yml", "--cluster", "slow.yml", "--policy", "stock")
    assert [(each["tasks"], each["makespan_s"]) for each in day["workflows"]] == [(4, run["makespan_s"])] * 2
    assert (day["tasks"], day["done"]) == (8, 8) and all(note.startswith("last: ") for note in day["notes"])
    assert wattflow.json("simulate", "--workflows", "day.yml", "--cluster", "slow.yml")["goal_met"]
