"""What every engine on a batch system must do. Each runs against its real daemons."""
import json
import os
import shutil

from support import pool_work
import pytest
from support.live import dag, digests, generate_montage, read, script, task, time_make, wait_for, workflow
from support.pool_work import PATIENCE_S, Work
from support.pools import EVERY_SYSTEM

ODD_WORDS = ["two words", "it's", '"quoted"', "$(x)", "$$(Name)", "`id`", "a\nb", "é Ω 山",
             "", " ", "\\", "%j", "-n", "a,b;c"]


@pytest.fixture(params=EVERY_SYSTEM)
def user(request, pools):
    with pools(request.param).tidy_user() as user:
        yield user


def run(user, *arguments, **options):
    return user.json("run", "--engine", user.pool.engine, *arguments, **options)


def test_montage_gives_the_bytes_of_make(user, tmp_path):
    generate_montage(user.folder, "--grid", 2, "--pixels", 64, "--bands", 1)
    shutil.copytree(user.folder, tmp_path / "made")
    time_make(tmp_path / "made")
    summary = run(user, "montage.json")
    assert digests(user.folder) == digests(tmp_path / "made")
    assert summary["done"] == summary["tasks"] > 15 and summary["energy_basis"] == "modelled"


def test_names_and_arguments_reach_the_program_unchanged(user):
    script(user, "show all", 'file=$1; shift; printf "%s\\0" "$@" > "$file"')
    name = "".join(ODD_WORDS)
    workflow(user, task(name, ["./show all", name, *ODD_WORDS], outputs=[name]))
    run(user, "w.json")
    assert read(user, name).split("\0")[:-1] == ODD_WORDS
    assert name in [event["task"] for event in user.json("explain", "last")["events"]]


def test_a_failure_is_shown_and_a_resume_runs_only_what_is_left(user):
    workflow(user, task("good", "echo $GREETING >> good; echo said", outputs=["good"]),
             task("bad", "test -e mended || { echo it broke >&2; exit 3; }", parents=["good"]))
    user.env["GREETING"] = "it's here"
    summary = run(user, "w.json", status=1)
    assert [(failure["task"], failure["exit_status"]) for failure in summary["failures"]] == [("bad", 3)]
    assert "it broke" in json.dumps(summary["failures"])
    assert user("explain", "last", "--task", "good", "--output").stdout == "said\n"
    user.write("mended", "")
    assert run(user, "w.json", "--resume")["skipped"] == 1
    assert read(user, "good") == "it's here\n"


def test_of_a_flood_of_output_the_start_and_the_end_are_kept(user):
    workflow(user, task("t", "echo first; head -c 20000000 /dev/zero; echo last"))
    run(user, "w.json")
    kept = user("explain", "--task", "t", "--output").stdout
    assert kept.startswith("first\n") and kept.endswith("last\n") and len(kept) < 17 << 20
    assert kept.count("\0") + int(kept.partition("wattflow left out ")[2].split()[0]) == 20000000


def test_the_jobs_of_another_run_of_the_same_user_are_foreign(user):
    earlier = Work(user.pool.user(), width=1, waiting=["first"]).start("run")
    earlier.await_start("first")
    wait_for(lambda: any(node["busy_cores"] for node in user.json(
        "nodes", "--engine", user.pool.engine, "--watch", 0.1)["nodes"]), PATIENCE_S, 0.2)
    workflow(user, task("alone", "true"))
    assert run(user, "w.json")["energy_parts"]["others_j"] > 0
    earlier.finish()


def test_a_task_that_fits_no_node_is_refused_at_once(user):
    workflow(user, task("wide", "true", coreCount=64))
    assert "fits no node" in run(user, "w.json", status=2)["error"]


def test_a_jobs_folder_that_others_can_change_gets_no_environment(user):
    workflow(user, task("look", "ls -d .wattflow-* > name"))
    run(user, "w.json")
    planted = user.folder / (user.folder / "name").read_text().strip()
    planted.mkdir()
    planted.chmod(0o777)
    assert "only you can change" in run(user, "w.json", status=2)["error"]
    assert list(planted.iterdir()) == []


def test_a_limit_on_nodes_holds(user):
    work = Work(user, width=4, waiting=["middle0", "middle1"]).start("run", "--max-nodes", 1)
    wait_for(lambda: len(work.starts()) >= 3, PATIENCE_S, 0.1)
    work.finish()
    assert len(set(work.starts()[1:3])) == 1


def test_a_restart_takes_over_the_jobs_that_run_or_have_ended(user):
    work = Work(user, waiting=["middle0", "middle1"]).start("run")
    work.await_start("middle0"), work.await_start("middle1")
    work.process.kill()
    work.process.wait()
    work.let_go("middle1")
    wait_for(lambda: len(user.pool.jobs()) == 1, PATIENCE_S, 0.2)
    assert "queue" in user("run", "w.dag", "--resume", status=2).stderr
    work.start("run", "--resume").await_words("took over 2 jobs")
    work.finish()
    assert len(work.starts()) == 4


def start_gated(user, starts, *options):
    """One task that waits for ../go. It counts its starts where no resume looks for files to move aside."""
    workflow(user, task("t", "cd ..; echo t >> ran; until [ -e go ]; do sleep 0.2; done"))
    (user.home / "go").unlink(missing_ok=True)
    process = user.start("run", "--engine", user.pool.engine, "w.json", *options)
    wait_for(lambda: read(user, "../ran") == "t\n" * starts, PATIENCE_S, 0.1)
    return process


@pytest.mark.parametrize("mishap", ["kill", "full disk"])
def test_a_success_that_never_reached_the_record_is_not_run_again(user, mishap):
    process = start_gated(user, 1)
    # A pipe for the last of the job's files holds wattflow up as it collects them.
    pipe = next(user.folder.glob(".wattflow-*/*.sh")).with_suffix(".report")
    os.mkfifo(pipe)
    user.write("../go", "")
    with open(pipe, "w"):
        pipe.unlink()
        if mishap == "kill":
            process.kill()
        else:
            user.tool("prlimit", "--pid", process.pid, "--fsize=0")
    assert process.wait(PATIENCE_S) != 0
    assert run(user, "w.json", "--resume")["done"] == 1 and read(user, "../ran") == "t\n"
    assert list(user.folder.glob(".wattflow*")) == []


def test_the_success_of_an_older_attempt_is_not_taken_over(user):
    start_gated(user, 1).kill()
    user.write("../go", "")
    wait_for(lambda: not user.pool.jobs(), PATIENCE_S, 0.2)
    start_gated(user, 2, "--fresh").kill()
    user.pool.remove_jobs()
    wait_for(lambda: not user.pool.jobs(), PATIENCE_S, 0.2)
    user.write("../go", "")
    run(user, "w.json", "--resume")
    assert read(user, "../ran") == "t\n" * 3


def test_stop_ends_a_detached_run_and_its_jobs(user):
    work = Work(user, width=1)
    receipt = run(user, "w.dag", "--detach")
    work.await_start("middle0")
    summary = user.json("stop")
    assert (summary["run"], summary["state"], summary["done"]) == (receipt["run"], "stopped", 1)
    assert user.pool.jobs() == [] and work.starts("last") == []


def test_several_workflows_outlive_a_kill_and_a_stop(user):
    for name in "ab":
        user.write(f"{name}/Makefile",
                   f"out:\n\techo {name} >> ../ran; pwd >> out; until [ -e go ]; do sleep 0.2; done\n")
    both = ["run", "--engine", user.pool.engine, "a/Makefile", "b/Makefile", "--budget", "1kWh"]
    with user.start(*both) as killed:
        try:
            wait_for(lambda: sorted(read(user, "ran").split()) == ["a", "b"], PATIENCE_S, 0.2)
        finally:
            killed.kill()
    user.write("a/go", "")
    wait_for(lambda: len(user.pool.jobs()) == 1, PATIENCE_S, 0.2)
    assert "took over 2 jobs" in user(*both, "--resume", "--detach").stderr
    wait_for(lambda: user.json("status")["done"] == 1, PATIENCE_S, 0.2)
    assert len(user.pool.jobs()) == 1 and user.json("stop")["state"] == "stopped" and user.pool.jobs() == []
    user("explain", "last", "--verify")
    user.write("b/go", "")
    summary = user.json(*both, "--resume")
    assert [(own["state"], own["goal_met"]) for own in summary["workflows"]] == [("succeeded", True)] * 2
    assert [read(user, f"{name}/out") for name in "ab"] == [f"{user.folder}/{name}\n" for name in "ab"]
    assert sorted(read(user, "ran").split()) == ["a", "b", "b"]


def test_a_restart_takes_over_the_jobs_of_a_sub_dag(user):
    work = Work(user, waiting=["middle0", "middle1"])
    (user.folder / "w.dag").rename(user.folder / "inner.dag")
    script(user, "note", "echo $1 >> notes")
    user.write("w.dag", "SUBDAG EXTERNAL in inner.dag\nSCRIPT PRE in note pre\nSCRIPT POST in note post\n")
    work.start("run").await_start("middle0"), work.await_start("middle1")
    work.process.kill()
    work.process.wait()
    work.let_go("middle1")
    wait_for(lambda: len(user.pool.jobs()) == 1, PATIENCE_S, 0.2)
    work.start("run", "--resume").await_words("took over 2 jobs")
    work.let_go()
    assert work.process.wait(PATIENCE_S) == 0 and work.is_right()
    assert (len(work.starts()), read(user, "notes")) == (4, "pre\npost\n")
    user("explain", "last", "--verify")


def test_a_restart_runs_the_final_node_after_the_nodes_that_run_again(user):
    script(user, "note", 'echo $1 >> notes; while [ -e $1.wait ]; do sleep 0.2; done; [ ! -e $1.broken ]')
    dag(user, {"work": ("./note", "work"), "end": ("./note", "end")})
    user.write("w.dag", "JOB work work.sub\nFINAL end end.sub\n")
    marks = user.write("work.broken", ""), user.write("end.wait", "")
    with user.start("run", "--engine", user.pool.engine, "w.dag") as killed:
        try:
            wait_for(lambda: "end" in read(user, "notes"), PATIENCE_S, 0.2)
        finally:
            killed.kill()
    for mark in marks:
        mark.unlink()
    wait_for(lambda: not user.pool.jobs(), PATIENCE_S, 0.2)
    run(user, "w.dag", "--resume")
    assert read(user, "notes").split()[-2:] == ["work", "end"]


def test_a_start_waits_for_a_low_price(user):
    workflow(user, task("a", "touch a"))
    user.write("prices.csv", "time,price\n2024-05-01T00:00:00Z,900\n2024-05-01T00:00:02Z,1\n2024-05-02T00:00:00Z,1\n")
    summary = run(user, "w.json", "--deadline", "1h", "--minimise", "cost", "--price", "prices.csv",
                  "--start", "2024-05-01")
    assert summary["delay_s"] >= 2 and summary["goal_met"] and (user.folder / "a").exists()


def test_a_resume_does_not_put_off_a_workflow_whose_jobs_run(user):
    user.write("list.yml", "workflows: [{file: a/w.json, goal: fastest}, {file: b/w.json, goal: {deadline: 1h}}]")
    for name in "ab":
        flow = workflow(user, task("t", f"cd ..; echo {name} >> ran; until [ -e go ]; do sleep 0.2; done"))
        user.write(f"{name}/w.json", flow.read_text())
    user.write("prices.csv", "time,price\n2024-05-01T00:00:00Z,900\n2024-05-01T00:00:02Z,1\n2024-05-02T00:00:00Z,1\n")
    both = ["run", "--engine", user.pool.engine, "--workflows", "list.yml",
            "--minimise", "cost", "--price", "prices.csv", "--start", "2024-05-01"]
    killed = user.start(*both)
    wait_for(lambda: sorted(read(user, "ran").split()) == ["a", "b"], PATIENCE_S, 0.2)
    killed.kill()
    assert "b/w.json waits" in killed.communicate()[1]
    user.write("go", "")
    assert "took over 2 jobs" in user(*both, "--resume").stderr
    assert sorted(read(user, "ran").split()) == ["a", "b"]


def test_a_node_dies_under_a_job(user):
    pool_work.a_node_dies_under_a_job(user, "run")


def test_the_scheduler_is_away(user):
    pool_work.the_scheduler_is_away(user, "run", seconds=2)


def test_a_scheduler_that_stays_away_ends_the_run_and_a_resume_takes_over(user):
    work = Work(user, width=1, waiting=["first"]).start("run", "--outage-limit", "1s")
    work.await_start("first")
    with user.pool.scheduler_away():
        work.let_go()
        output, _ = work.process.communicate(timeout=PATIENCE_S)
    assert work.process.returncode == 1 and "--resume takes them over" in json.loads(output)["error"]
    work.start("run", "--resume").finish()
    assert len(work.starts("last")) == 1


def test_a_job_is_held(user):
    pool_work.a_job_is_held(user, "run")
