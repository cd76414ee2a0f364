"""What a DAG holds beyond plain jobs, in a simulation. No runtime is stated, so each job takes the assumed 60 s."""
import pytest
from support.dag_cases import Case

CLUSTER = "nodes: [{name: n, cores: 8, idle_watts: 10, busy_watts: 90}]\n"
QUEUES = {f"{count}.sub": f"executable = step\nqueue {count}\n" for count in (0, 4, 20)}
CHAIN = "JOB X s.sub\nJOB Y s.sub\nPARENT X CHILD Y\n"


def simulate(wattflow, dag, files, **options):
    Case(dag, files={**QUEUES, **files, "c.yml": CLUSTER}).write(wattflow.folder)
    return wattflow.json("simulate", "main.dag", "--cluster", "c.yml", **options)


@pytest.mark.parametrize("dag, files, tasks, minutes", [
    ("JOB A s.sub\nSUBDAG EXTERNAL S i.dag\nJOB Z s.sub\nPARENT A CHILD S\nPARENT S CHILD Z\n", {"i.dag": CHAIN}, 4, 4),
    ("SUBDAG EXTERNAL S i.dag\nSUBDAG EXTERNAL T i.dag\n", {"i.dag": CHAIN}, 4, 2),
    ("SUBDAG EXTERNAL S i.dag DIR d\n", {"d/i.dag": "SUBDAG EXTERNAL S j.dag\nFINAL F s.sub\n", "d/j.dag": CHAIN}, 3,
     3),
    ("SUBDAG EXTERNAL S i.dag\n", {"i.dag": "JOB X 4.sub\nJOB Y 4.sub\nCATEGORY ALL_NODES c\nMAXJOBS c 1\n"}, 8, 2),
    ("JOB A 20.sub\nJOB B s.sub\nPARENT A CHILD B\n", {}, 21, 4),
    ("JOB A 4.sub\nFINAL F s.sub\n", {}, 5, 2),
    ("JOB A s.sub\nFINAL F 4.sub\n", {}, 5, 2),
    ("JOB A s.sub\nJOB N s.sub NOOP\nJOB B s.sub\nPARENT A CHILD N\nPARENT N CHILD B\n", {}, 3, 2),
    (CHAIN + "DONE X\n", {}, 1, 1),
    (CHAIN, {"main.dag.rescue001": "DONE X\n"}, 1, 1),
    (CHAIN + "DONE ALL_NODES\n", {}, 0, 0),
    ("JOB A {\nuniverse = docker\nexecutable = x\n}\nSERVICE V s.sub\n", {}, 2, 1),
])
def test_a_dag_is_simulated_as_the_jobs_that_it_would_run(wattflow, dag, files, tasks, minutes):
    summary = simulate(wattflow, dag, files)
    assert (summary["tasks"], summary["failed"]) == (tasks, 0)
    assert summary["makespan_s"] == pytest.approx(60 * minutes, abs=0.01)


def test_what_is_left_out_or_not_yet_written_is_said(wattflow):
    summary = simulate(wattflow, CHAIN + "DONE X\nSUBDAG EXTERNAL S later.dag\nPARENT Y CHILD S\n", {})
    assert summary["tasks"] == 2
    assert "as done" in summary["notes"][0] and "not written yet" in summary["notes"][1]


DOUBLING = {f"{i}.dag": f"SUBDAG EXTERNAL A {i + 1}.dag\nSUBDAG EXTERNAL B {i + 1}.dag\n" for i in range(60)}


@pytest.mark.parametrize("files, reason", [({"0.dag": "SUBDAG EXTERNAL S main.dag\n"}, "in a loop"),
                                           ({"0.dag": CHAIN + "PARENT Y CHILD X\n"}, "cycle"),
                                           (DOUBLING, "limit of 10000000 tasks")])
def test_a_faulty_inner_workflow_is_refused(wattflow, files, reason):
    assert reason in simulate(wattflow, "SUBDAG EXTERNAL S 0.dag\n", files, status=2)["error"]


def test_a_run_with_a_subdag_can_be_simulated_from_its_record(wattflow):
    Case("JOB A s.sub\nSUBDAG EXTERNAL S i.dag\n", files={"i.dag": CHAIN, "c.yml": CLUSTER}).write(wattflow.folder)
    wattflow("run", "main.dag")
    summary = wattflow.json("simulate", "last", "--cluster", "c.yml")
    assert (summary["tasks"], summary["assumed_runtimes"]) == (3, 0)
