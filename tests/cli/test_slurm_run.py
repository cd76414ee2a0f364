"""What is Slurm's own in a run: requests, limits, pins on a busy cluster, and steps inside an allocation."""
import json
import shutil
import signal
import time

import pytest
from support import slurm_work
from support.live import read, script, task, wait_for, workflow
from support.pool_work import PATIENCE_S, Work
from support.pools import Slurm
from support.slurm_work import Allocation

pytestmark = pytest.mark.xdist_group("slurm-own")
BEST_IS_NODE1 = ("nodes: [{name: node1, cores: 2, speed: 9, idle_watts: 1, busy_watts: 2},\n"
                 "  {name: 'node[2-3]', cores: 2, speed: 1, idle_watts: 1, busy_watts: 90}]")
SHOW = "squeue -h -j $SLURM_JOB_ID -O 'Partition: ,Account: ,TimeLimit: ,MinMemory: ,NumCPUs: ,tres-per-node:'"


@pytest.fixture
def user(pools):
    pool = pools(Slurm)
    yield pool.user()
    pool.mend()


def run(user, *arguments, **options):
    return user.json("run", "--engine", "slurm", *arguments, **options)


def test_requests_come_from_the_settings_and_the_workflow(user):
    user.write("wattflow.yml", "slurm: {account: lab, time_limit: 90s, memory: 1GiB,\n"
                               "  kinds: {train: {partition: cards, gpus: 1}}}")
    user.write("w.makeflow", "plain:\n\t./show plain\n\nCATEGORY=train\ntrained:\n\t./show trained\n\n"
                             "CATEGORY=big\nCORES=2\nMEMORY=300\nWALL_TIME=600\nSBATCH_ACCOUNT=grant\n"
                             "export SBATCH_ACCOUNT\nown:\n\t./show own\n")
    user.env.update(SQUEUE_STATES="PENDING", SINFO_PARTITION="none", SBATCH_WAIT="1")
    script(user, "show", f"unset SQUEUE_STATES; {SHOW} > $1")
    run(user, "w.makeflow")
    assert read(user, "plain").split() == ["main", "lab", "2:00", "1G", "1", "N/A"]
    assert read(user, "trained").split() == ["cards", "lab", "2:00", "1G", "1", "gres:gpu:1"]
    assert read(user, "own").split() == ["main", "grant", "10:00", "300M", "2", "N/A"]


@pytest.mark.parametrize("settings, words", [
    ("{partition: nowhere}", "partition 'nowhere'"), ("{time_limit: 30}", "needs its unit"),
    ("{memory: 4000}", "needs its unit"), ("{partiton: main}", "did you mean 'partition'")])
def test_a_wrong_request_is_refused_before_any_job(user, settings, words):
    user.write("wattflow.yml", f"slurm: {settings}")
    workflow(user, task("a", "true"))
    assert words in run(user, "w.json", status=2)["error"]


@pytest.mark.parametrize("name", ["a%j b", "c\\d"])
def test_the_working_folders_name_is_no_pattern(user, name):
    user.folder /= name
    workflow(user, task("a", "touch made"))
    run(user, "w.json")
    assert sorted(path.name for path in user.folder.iterdir()) == ["made", "w.json"]


def test_a_job_that_slurm_refuses_fails_with_slurms_words(user):
    user.write("wattflow.yml", "slurm: {constraint: quantum}")
    workflow(user, task("a", "true"))
    assert "Invalid feature" in json.dumps(run(user, "w.json", status=1)["failures"])


def test_a_limit_on_submitted_jobs_only_slows_the_run(user):
    """A stand-in answers as sbatch does then. tests/accept/slurm-limits has the real limit, which takes slurmdbd."""
    script(user, "bin/sbatch", '[ "$(squeue -h | wc -l)" -lt 2 ] && exec ' + shutil.which("sbatch") + ' "$@"\n'
           'echo "sbatch: error: QOSMaxSubmitJobPerUserLimit" >&2; exit 1')
    user.env["PATH"] = f"{user.folder}/bin:{user.env['PATH']}"
    work = Work(user, width=3, waiting=["middle0", "middle1", "middle2"]).start("run")
    work.await_words("takes no more jobs")
    work.finish()
    assert len(work.starts()) == 5


@pytest.mark.parametrize("other_job", ["--exclusive", "--ntasks=1"], ids=["waits for it", "runs on it"])
def test_no_task_is_tied_to_a_node_that_someone_else_wants(user, other_job):
    """The other job comes after the last survey of the nodes, so the controller still chooses node1."""
    user.write("wattflow.yml", BEST_IS_NODE1)
    script(user, "bin/sbatch", f'echo "$*" >> submitted; exec {shutil.which("sbatch")} "$@"')
    user.env["PATH"] = f"{user.folder}/bin:{user.env['PATH']}"
    work = Work(user, width=1, waiting=["first"]).start("run")
    assert work.await_start("first") == "node1"
    other = user.pool.administrator()
    other.tool("sbatch", "-w", "node1", other_job, "--wrap", "until [ -e leave ]; do sleep 0.2; done")
    time.sleep(0.5)  # for which a look at the queue holds
    work.finish()
    other.write("leave", "")
    assert ["--nodelist=node1" in line for line in read(user, "submitted").splitlines()] == [True, False, False]


def test_a_pin_is_lifted_if_its_node_is_taken_at_the_last_moment(user):
    user.write("wattflow.yml", BEST_IS_NODE1)
    sbatch = shutil.which("sbatch")
    script(user, "bin/sbatch", f"mkdir once && {sbatch} -w node1 --exclusive -o /dev/null --wrap "
                               f"'until [ -e leave ]; do sleep 0.2; done' >&2; echo \"$*\" >> submitted\n"
                               f'exec {sbatch} "$@"')
    user.env["PATH"] = f"{user.folder}/bin:{user.env['PATH']}"
    work = Work(user, width=1, waiting=()).start("run")
    work.finish()
    user.write("leave", "")
    assert "--nodelist=node1" in read(user, "submitted").splitlines()[0] and "node1" not in work.starts()


def test_the_pins_of_a_killed_run_are_lifted(user):
    user.write("wattflow.yml", BEST_IS_NODE1)
    work = Work(user, width=1, waiting=["first"]).start("run", "--max-nodes", 1)
    assert work.await_start("first") == "node1"
    user.pool.tool("scontrol", "update", "nodename=node1", "state=drain", "reason=repairs")
    work.let_go()
    wait_for(lambda: user.pool.jobs("-t", "PD"), PATIENCE_S, 0.1)
    work.process.kill()
    assert work.await_start("middle0") != "node1"


@pytest.mark.parametrize("as_step", [False, True], ids=["job", "step"])
def test_a_task_that_ends_well_when_slurm_ends_it_has_failed(user, as_step):
    """The shell around it ignores the signal, as it does in effect whenever the task is quicker."""
    script(user, "bin/sbatch", 'sed "2i trap : TERM" | ' + shutil.which("sbatch") + ' "$@"')
    script(user, "bin/srun", 'for word; do shift; set -- "$@" "$(printf %s "$word" | sed "2i trap : TERM")"; done\n'
                             f'exec {shutil.which("srun")} "$@"')
    workflow(user, task("a", "trap 'exit 0' TERM; echo $SLURM_JOB_ID${SLURM_STEP_ID:+.$SLURM_STEP_ID} > id\n"
                             "sleep 600 & wait"))
    user.env["PATH"] = f"{user.folder}/bin:{user.env['PATH']}"
    if as_step:
        (user.folder / "bin/sbatch").unlink()
        allocation = Allocation(user, 2, "w.json")
    else:
        process = user.start("run", "--engine", "slurm", "w.json", "--json")
    user.tool("scancel", *["--signal=TERM"] * as_step, wait_for(lambda: read(user, "id").strip(), PATIENCE_S, 0.1))
    summary = allocation.finish(status=1) if as_step else json.loads(process.communicate(timeout=PATIENCE_S)[0])
    assert summary["done"] == 0 and "CANCELLED" in json.dumps(summary["failures"])


def test_a_job_that_can_never_start_says_why(user):
    user.write("wattflow.yml", "slurm: {partition: cards, time_limit: 2h}")
    user.pool.tool("scontrol", "update", "partition=cards", "maxtime=60")
    try:
        work = Work(user, width=1, waiting=()).start("run")
        work.await_words("as Slurm says PartitionTimeLimit")
        assert user.json("stop")["state"] == "stopped"
    finally:
        user.pool.tool("scontrol", "update", "partition=cards", "maxtime=infinite")


def test_other_versions_states_and_exit_codes_are_read(user):
    """Stand-ins print nodes as 20.11 does, and exit codes as STATUS:SIGNAL."""
    script(user, "bin/sinfo", f'exec {shutil.which("sinfo")} $(echo "$*" | sed s/StateComplete/Unheard/)')
    script(user, "bin/squeue", shutil.which("squeue") + ' "$@" | sed "s/|FAILED|9|/|FAILED|0:9|/"')
    user.env["PATH"] = f"{user.folder}/bin:{user.env['PATH']}"
    user.pool.tool("scontrol", "update", "nodename=node[1-2]", "state=drain", "reason=repairs")
    user.write("wattflow.yml", BEST_IS_NODE1)
    workflow(user, task("a", "kill -9 $PPID"))
    failure, = run(user, "w.json", status=1)["failures"]
    assert failure["signal"] == 9
    assert [event["node"] for event in user.json("explain", "last")["events"] if event["kind"] == "run"] == ["node3"]


def test_inside_an_allocation_tasks_are_steps_and_spare_nodes_go_back(user):
    work = Work(user, width=6, waiting=[*(f"middle{i}" for i in range(6)), "last"])
    allocation = Allocation(user, 3, "w.dag")
    wait_for(lambda: len(work.starts()) == 7, PATIENCE_S, 0.1)
    assert sorted(work.starts()[1:]) == sorted(user.pool.nodes * 2) and user.pool.jobs() == [allocation.id]
    assert allocation.nodes() == user.pool.nodes
    lingering = next(name for name in work.middles if work.starts(name) == ["node3"])
    work.let_go(*(name for name in work.middles if name != lingering))
    wait_for(lambda: allocation.nodes() == ["node1", "node3"], PATIENCE_S, 0.2)
    work.let_go(lingering)
    work.await_start("last")
    work.let_go()
    assert allocation.finish()["done"] == 8 and work.is_right() and len(work.starts()) == 8
    assert "gave node2 back" in allocation.said() and list(user.folder.glob(".wattflow*")) == []


def test_steps_go_on_after_nodes_went_back_under_running_ones(user):
    """Slurm never frees the cores of a step that ran meanwhile."""
    workflow(user, *(task(f"{chain}{i}", "sleep 1.5" if i == 0 else "true", parents=[f"{chain}{i - 1}"] * (i > 0))
                     for chain in "ab" for i in range(3)), *(task(f"brief{i}", "true") for i in range(4)))
    allocation = Allocation(user, 3, "w.json")
    assert allocation.finish()["done"] == 10 and "back to Slurm" in allocation.said()


def test_a_step_that_fails_is_shown(user):
    workflow(user, task("bad", "echo it broke >&2; exit 3"), task("wide", "true", coreCount=2))
    summary = Allocation(user, 1, "w.json", "--engine", "slurm").finish(status=1)
    assert [(failure["task"], failure["exit_status"]) for failure in summary["failures"]] == [("bad", 3)]
    assert "it broke" in json.dumps(summary["failures"]) and summary["done"] == 1


def test_a_run_of_steps_is_stopped_and_resumed_in_another_allocation(user):
    work = Work(user, width=1)
    allocation = Allocation(user, 2, "w.dag")
    work.await_start("middle0")
    user("stop")
    assert allocation.finish(status=128 + signal.SIGTERM)["state"] == "stopped"
    work.let_go()
    assert Allocation(user, 2, "w.dag", "--resume").finish()["skipped"] == 1 and work.is_right()


def test_wattflow_is_killed_with_nodes_off(user):
    slurm_work.wattflow_is_killed_with_nodes_off(user.pool.administrator())


def test_slurms_watts_are_read_and_shared_with_another_user(user):
    """A stand-in adds a sensor to what scontrol says. tests/accept/slurm-limits has Slurm's own plugin."""
    script(user, "bin/scontrol", shutil.which("scontrol") + ' "$@" | sed "s/CurrentWatts=0/CurrentWatts=100/; '
           's|energy/none|energy/ipmi|; /^AcctGatherNodeFreq/s/= 0/= 30/"')
    user.env["PATH"] = f"{user.folder}/bin:{user.env['PATH']}"
    user.write("wattflow.yml", "slurm: {partition: cards}")
    other = user.pool.administrator()
    other.tool("sbatch", "-p", "cards", "--wrap", "touch begun; until [ -e leave ]; do sleep 0.2; done")
    wait_for((other.folder / "begun").exists, PATIENCE_S, 0.1)
    workflow(user, task("a", "sleep 1"))
    summary = run(user, "w.json")
    other.write("leave", "")
    assert summary["energy_basis"] == "measured"
    assert summary["energy_j"] == pytest.approx(100 * summary["makespan_s"], rel=0.01)
    parts = summary["energy_parts"]
    assert 0 < parts["tasks_j"] <= parts["others_j"] and sum(parts.values()) == pytest.approx(summary["energy_j"])
