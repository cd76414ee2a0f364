"""DAGMan's meaning on the local engine."""
import signal
import time

import pytest
from support.dag_cases import CASES, Case


@pytest.mark.parametrize("name", CASES)
def test_a_dag_does_what_dagman_does(wattflow, name):
    case = CASES[name]
    case.write(wattflow.folder)
    wattflow("run", "-j", 4, "main.dag", status=0 if case.succeeds else 1, timeout=60)
    assert case.observed(wattflow.folder, case.succeeds) == case.expected()
    assert list(wattflow.folder.rglob(".wattflow-scratch*")) == []


def trace(wattflow):
    return (wattflow.folder / "trace").read_text().split()


@pytest.mark.parametrize("name, counts", [("subdag", (5, 5, 0)), ("abort-as-success", (2, 1, 0))])
def test_the_summary_counts_each_node_once(wattflow, name, counts):
    CASES[name].write(wattflow.folder)
    summary = wattflow.json("run", "main.dag")
    assert (summary["tasks"], summary["done"], summary["failed"]) == counts
    wattflow("explain", summary["run"])


def test_a_post_script_is_told_whether_the_job_succeeded(wattflow):
    """Not in the differential test, as DAGMan 23.9.6 says True after a failed job too."""
    Case('JOB A s.sub\nVARS A status="4,0"\nSCRIPT POST A step 1,0 post $SUCCESS\nRETRY A 1\n').write(wattflow.folder)
    wattflow("run", "main.dag")
    assert trace(wattflow) == ["A", "post", "False", "A", "post", "True"]


def test_node_is_another_word_for_job(wattflow):
    """Newer than the DAGMan of the differential test."""
    Case("NODE A s.sub\nSCRIPT POST A step 0 after $NODE\n").write(wattflow.folder)
    wattflow("run", "main.dag")
    assert trace(wattflow) == ["A", "after", "A"]


def test_fresh_ignores_a_rescue_file(wattflow):
    CASES["rescue"].write(wattflow.folder)
    wattflow("run", "--fresh", "main.dag")
    assert trace(wattflow) == ["A", "B", "C"]


NESTED = Case("JOB A s.sub\nSUBDAG EXTERNAL S inner.dag\nPARENT A CHILD S\n",
              files={"inner.dag": 'JOB X s.sub\nJOB Y s.sub\nVARS Y status="1,0"\nPARENT X CHILD Y\n'})


def test_a_resume_goes_on_inside_a_subdag(wattflow):
    NESTED.write(wattflow.folder)
    wattflow("run", "main.dag", status=1)
    wattflow("run", "--resume", "main.dag")
    assert trace(wattflow) == ["A", "X", "Y", "Y"]


def test_a_resume_runs_a_whole_subdag_again_after_its_parent_changed(wattflow):
    NESTED.write(wattflow.folder)
    wattflow("run", "main.dag", status=1)
    wattflow.write("main.dag", NESTED.dag + 'VARS A more="new"\n')
    wattflow("run", "--resume", "main.dag")
    assert trace(wattflow) == ["A", "X", "Y", "A", "new", "X", "Y"]


SLOW_INNER = {"inner.dag": "JOB slow slow.sub\nJOB after s.sub\nPARENT slow CHILD after\n",
              "slow.sub": "executable = slow\nshould_transfer_files = YES\nqueue\n",
              "slow": "#!/bin/sh\necho >../started\nexec /bin/sleep 100\n"}


def test_an_abort_ends_a_running_subdag(wattflow):
    Case("SUBDAG EXTERNAL S inner.dag\nJOB A {\nexecutable = await\n}\nABORT-DAG-ON A 4\n",
         files={**SLOW_INNER, "await": "#!/bin/sh\nuntil [ -e started ]; do /bin/sleep 0.02; done\nexit 4\n"}
         ).write(wattflow.folder)
    assert "ABORT-DAG-ON" in wattflow("run", "-j", 2, "main.dag", status=1, timeout=60).stderr
    assert trace(wattflow) == []


def test_ctrl_c_ends_a_subdag_and_clears_its_scratch_folder(wattflow):
    Case("SUBDAG EXTERNAL S inner.dag\nSCRIPT POST S step 0 post\n", files=SLOW_INNER).write(wattflow.folder)
    with wattflow.start("run", "main.dag") as process:
        while not (wattflow.folder / "started").exists():
            assert process.poll() is None
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    assert trace(wattflow) == [] and list(wattflow.folder.glob(".wattflow-scratch*")) == []


def test_a_subdag_that_turns_out_broken_fails_only_its_node(wattflow):
    Case("JOB A {\nexecutable = /bin/cp\narguments = template inner.dag\n}\nSUBDAG EXTERNAL S inner.dag\n"
         "JOB B s.sub\nPARENT A CHILD S B\n",
         files={"template": "JOB X s.sub\nPARENT X CHILD X\n"}).write(wattflow.folder)
    assert "cycle: X -> X" in wattflow("run", "main.dag", status=1).stderr
    assert trace(wattflow) == ["B"]


@pytest.mark.parametrize("line", ["universe = docker", "container_image = docker://debian", "universe = grid",
                                  '+SingularityImage = "x.sif"', "arguments = $$(OpSys)", "hold = true",
                                  "transfer_input_files = https://example.invalid/x", "include command : ./step 0 ran"])
def test_what_cannot_be_honoured_stops_only_run(wattflow, line):
    Case("JOB first s.sub\nJOB A a.sub\n",
         files={"a.sub": f"executable = step\narguments = 0 A\n{line}\nqueue\n"}).write(wattflow.folder)
    checked = wattflow.json("check", "main.dag")
    assert [(p["level"], p["file"], p["line"]) for p in checked["problems"]] == [("unsupported", "a.sub", 3)]
    assert "a.sub:3: " in wattflow("run", "main.dag", status=2).stderr
    assert trace(wattflow) == []


def test_a_container_job_that_a_pre_script_writes_does_not_run_on_the_host(wattflow):
    Case("JOB A late.sub\nSCRIPT PRE A /bin/cp template late.sub\n",
         files={"template": "executable = step\narguments = 0 A\nuniverse = docker\nqueue\n"}).write(wattflow.folder)
    assert "bare host" in wattflow("run", "main.dag", status=1).stderr
    assert trace(wattflow) == []


def test_a_listed_output_that_is_not_written_fails_the_node(wattflow):
    wattflow.write("main.dag", "JOB A {\nexecutable = /bin/true\ntransfer_output_files = result\n}\n")
    assert "did not write 'result'" in wattflow("run", "main.dag", status=1).stderr


def test_getenv_passes_only_what_it_lists_and_keeps_the_values_out_of_the_record(wattflow):
    wattflow.env.update(LAB_TOKEN="s3cr3t-value", LAB_SKIP="no", OTHER="no")
    wattflow.write("main.dag", "".join(
        f"JOB {name} {{\nexecutable = /usr/bin/env\ngetenv = LAB_*, !LAB_SKIP\noutput = {name}\n{more}\n}}\n"
        for name, more in (("direct", ""), ("wrapped", "max_retries = 1"))))
    wattflow("run", "main.dag")
    for name in ("direct", "wrapped"):
        names = {line.split("=")[0] for line in (wattflow.folder / name).read_text().splitlines()}
        assert names == {"LAB_TOKEN", "OMP_NUM_THREADS", "WATTFLOW_RUN"}
    assert not [path for path in wattflow.state.rglob("*") if path.is_file() and b"s3cr3t" in path.read_bytes()]


def test_the_jobs_of_one_node_run_side_by_side(wattflow):
    Case("JOB A q.sub\n", files={
        "q.sub": "executable = meet\narguments = $(Process)\nqueue 2\n",
        "meet": "#!/bin/sh\n: >here$1\nuntil [ -e here0 ] && [ -e here1 ]; do /bin/sleep 0.02; done\n"
    }).write(wattflow.folder)
    wattflow("run", "-j", 2, "main.dag", timeout=60)
