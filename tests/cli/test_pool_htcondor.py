"""What only HTCondor has: file transfer, jobs' own requirements, and DAGMan to steer."""
import resource
import shutil

from support import pool_work
import pytest
from conftest import ROOT
from support.dag_cases import Case
from support.live import digests, generate_montage, read, script, task, time_make, wait_for, workflow
from support.pool_work import PATIENCE_S, Work
from support.pools import Htcondor

pytestmark = pytest.mark.xdist_group(Htcondor.engine)
# A limit makes wattflow choose each job's node, even though the nodes are alike.
PINNED = ["--max-nodes", 1]


@pytest.fixture
def user(pools):
    with pools(Htcondor).tidy_user() as user:
        yield user


def test_files_are_transferred(user):
    script(user, "bin/shout", f'tr a-z A-Z < "in put" > "deep/é"; {Htcondor.WHERE} > stray; pwd > where')
    user.write("in put", "hello\n")
    workflow(user, task("a", ["bin/shout"], inputs=["in put"], outputs=["deep/é", "where"]),
             task("b", "cat deep/é deep/é > twice", parents=["a"], inputs=["deep/é"], outputs=["twice"]))
    user("run", "--engine", "htcondor", "--files", "transfer", "w.json")
    assert read(user, "twice") == "HELLO\nHELLO\n"
    assert "/execute/" in read(user, "where") and not (user.folder / "stray").exists()


def test_a_name_that_cannot_be_transferred_is_refused(user):
    workflow(user, task("a", "true", outputs=["a,b"]))
    for verb in "check", "run":
        result = user(verb, "--engine", "htcondor", "--files", "transfer", "w.json", status=2)
        assert "cannot transfer 'a,b', which has a comma" in result.stdout + result.stderr


def own_seconds(user, arguments, jobs):
    """CPU time outside the kernel, for that many jobs in the queue at once."""
    for name in "condor_status", "condor_submit", "condor_submit_dag":
        user.write(f"tools/{name}", (ROOT / "tests/cli/support/instant_condor.py").read_text()).chmod(0o755)
    user.env.update(PATH=f"{user.folder}/tools:{user.env['PATH']}", JOBS=str(jobs))
    user.write("t.sub", "executable = /bin/true\nshould_transfer_files = NO\nqueue\n")
    user.write("w.dag", "".join(f"JOB t{job} t.sub\n" for job in range(jobs)))
    before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
    assert user.json(*arguments, "w.dag")["done"] == jobs
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before


@pytest.mark.parametrize("command, most", [("run --engine htcondor --files shared", 20000), ("steer", 80000)])
def test_time_grows_no_faster_than_the_queue(user, command, most):
    few, many = (own_seconds(user.pool.user(), command.split(), jobs) for jobs in (most // 10, most))
    assert many < 15 * few + 0.2


def test_a_limit_on_submitted_jobs_only_slows_the_run(user):
    config = user.pool.folder / "hosts/head/config"
    before = config.read_text()

    def limit_is(jobs):
        user.pool.tool("condor_reconfig", "-schedd")
        wait_for(lambda: user.pool.tool("condor_config_val", "-schedd", "MAX_JOBS_PER_OWNER").strip() == str(jobs))
    config.write_text(before + "\nMAX_JOBS_PER_OWNER = 2\n")
    try:
        limit_is(2)
        work = Work(user, width=3, waiting=()).start("run")
        work.finish()
    finally:
        config.write_text(before + "\nMAX_JOBS_PER_OWNER = 100000\n")
        limit_is(100000)
    assert "takes no more jobs" in work.said() and len(work.starts()) == 5


def test_steered_montage_gives_the_bytes_of_make_on_the_nodes_chosen(user, tmp_path):
    generate_montage(user.folder, "--grid", 2, "--pixels", 64, "--bands", 1)
    shutil.copytree(user.folder, tmp_path / "made")
    time_make(tmp_path / "made")
    summary = user.json("steer", "montage.dag", "--max-nodes", 2)
    assert pool_work.products(user.folder) == digests(tmp_path / "made")
    assert (summary["verb"], summary["done"]) == ("steer", summary["tasks"])
    events = user.json("explain", "last")["events"]
    chosen = {event["task"]: event["node"] for event in events if event["kind"] == "run"}
    history = user.pool.tool("condor_history", "-constraint", f'Iwd == "{user.folder}" && JobUniverse == 5',
                             "-af", "DAGNodeName", "splitSlotName(LastRemoteHost)[1]")
    assert dict(line.split() for line in history.splitlines()) == chosen


@pytest.mark.parametrize("verb", ["run", "steer"])
def test_a_job_keeps_its_own_requirements(user, verb):
    work = Work(user, width=1, waiting=())
    user.write("middle0.sub", 'requirements = TARGET.Machine == "node3.test"\n' + read(user, "middle0.sub"))
    summary = work.start(verb, *PINNED).finish()
    assert work.starts() == ["node1", "node3", "node1"]
    assert summary["makespan_s"] < 120, "it waited for a pin to lapse"


def test_what_only_htcondor_honours_stops_a_run_here_but_not_steer(user):
    user.write("main.dag", "JOB A a.sub\n")
    user.write("a.sub", "executable = /bin/echo\narguments = $$(Machine)\noutput = said\nqueue\n")
    assert "a.sub:2" in user("run", "--engine", "local", "main.dag", status=2).stderr
    assert user.json("steer", "main.dag", *PINNED)["done"] == 1
    assert read(user, "said") == "node1.test\n"


def test_retries_scripts_subdags_and_local_jobs_keep_working(user):
    case = Case('JOB A s.sub\nVARS A status="1,0"\nRETRY A 1\nSCRIPT PRE A step 0 pre\nJOB N s.sub NOOP\n'
                "SUBDAG EXTERNAL S inner.dag\nSCRIPT POST S step 0 post $RETURN\nPARENT A N CHILD S\n",
                "pre\nA\npre\nA\nX\nL\npost 0",
                files={"inner.dag": "JOB X s.sub\nJOB L local.sub\nPARENT X CHILD L\n",
                       "local.sub": "universe = local\nexecutable = step\narguments = 0 L\nqueue\n"})
    case.write(user.folder)
    summary = user.json("steer", "main.dag", *PINNED)
    assert case.observed(user.folder, True) == case.expected()
    assert (summary["tasks"], summary["done"], summary["failed"]) == (5, 5, 0)


def test_a_planned_folder_goes_on_after_a_stop_and_is_attached_to_again(user):
    work = Work(user, width=1)
    user.tool("condor_submit_dag", "-no_submit", "w.dag")
    user.write("braindump.yml", "dag: w.dag\n")
    user("steer", ".", "--detach", *PINNED)
    work.await_start("middle0")
    assert user.json("stop", "last")["state"] == "stopped"
    work.start("steer", *PINNED).await_words("attached to DAGMan")
    assert work.finish()["skipped"] == 1 and len(work.starts()) == 3


def test_attaching_keeps_each_jobs_requirements_to_the_letter(user):
    """The two jobs of middle0 differ, and wattflow has read its description as that of one."""
    own = 'regexp("^node\\d",Machine) && Machine != "é" && member(Cpus,{ 1,2 })'
    work = Work(user, waiting=["first"])
    user.tool("condor_submit_dag", "w.dag")
    work.await_start("first")
    work.start("steer", *PINNED).await_words("attached to DAGMan")
    user.write("middle0.sub", "executable = /bin/true\nrequirements = MY.Go && Cpus != 10$(Process)\nqueue 2\n")
    user.write("middle1.sub", f"requirements = MY.Go && {own}\n" + read(user, "middle1.sub"))
    user.write("middle0.out", "first\nmiddle0\n")
    work.let_go()

    def queued():
        return user.tool("condor_q", "-constraint", "JobUniverse == 5", "-af:r", "Requirements")
    wait_for(lambda: any("regexp" in line and "Wattflow" in line for line in queued().splitlines()), PATIENCE_S, 0.2)
    assert [words in queued() for words in (own, "Cpus != 100", "Cpus != 101")] == [True] * 3, queued()
    user.tool("condor_qedit", "-constraint", "JobUniverse == 5", "Go=true")
    user.tool("condor_reschedule")
    work.finish()


@pytest.mark.parametrize("options, changed", [(PINNED, "KeepClaimIdle"), (["--fastest"], "JobPrio")])
def test_a_stop_gives_each_job_its_own_priority_and_claim_time_back(user, options, changed):
    work = Work(user, width=1, waiting=())
    user.write("first.sub", "priority = -7\nkeep_claim_idle = 3\n" + read(user, "first.sub"))
    user.write("w.dag", "JOB first first.sub\n")
    # The job is kept waiting by something that wattflow does not weigh.
    user.write("first.sub", "concurrency_limits = none:1e12\n" + read(user, "first.sub"))
    work.start("steer", *options)

    def habits():
        words = user.tool("condor_q", "-constraint", "JobUniverse == 5", "-af", "JobPrio", "KeepClaimIdle").split()
        return dict(zip(["JobPrio", "KeepClaimIdle"], words))
    own = {"JobPrio": "-7", "KeepClaimIdle": "3"}
    wait_for(lambda: habits().get(changed, own[changed]) != own[changed], PATIENCE_S, 0.3)
    user("stop")
    assert habits() == own
    user.pool.remove_jobs()


def test_advice_changes_no_job(user):
    work = Work(user, width=4, waiting=[f"middle{i}" for i in range(4)]).start("steer", "--advise", *PINNED)
    wait_for(lambda: len(work.starts()) == 5, PATIENCE_S, 0.1)
    assert "wattflow" not in user.pool.tool("condor_q", "-allusers", "-af:r", "Requirements", "WattflowNode").lower()
    work.finish()
    assert {event["stage"] for event in user.json("explain", "last")["events"] if event["kind"] == "run"} == {"would"}


def test_a_steered_job_is_held(user):
    pool_work.a_job_is_held(user, "steer", *PINNED)
