"""`run` on this machine."""
import json
import os
import pty
import resource
import signal
import subprocess
from pathlib import Path

import pytest
from support.live import dag, is_alive, read, script, started, task, wait_for, workflow

# A child, a child in a session of its own, and an orphan with no environment; all but the first ignore SIGTERM.
FAMILY = ("sleep 300 & echo $! >> pids; trap '' TERM; setsid sleep 300 & echo $! >> pids; "
          "(env -i sleep 300 & echo $! >> pids); trap - TERM; echo $$ >> pids; wait")


def most_at_once(wattflow):
    running = most = 0
    for event in wattflow.json("explain")["events"]:
        running += {"run": 1, "task-ended": -1}.get(event["kind"], 0)
        most = max(most, running)
    return most


def test_tasks_run_in_order_and_the_summary_adds_up(wattflow):
    workflow(wattflow, task("b", "cat a > b", inputs=["a"], outputs=["b"]), task("a", "echo 1 > a", outputs=["a"]))
    summary = wattflow.json("run", "w.json")
    assert read(wattflow, "b") == "1\n"
    assert sorted(os.listdir(wattflow.folder)) == ["a", "b", "w.json"]
    assert (summary["tasks"], summary["failed"], summary["goal_met"]) == (2, 0, True)
    assert summary["energy_basis"] == "modelled" and "2.5 W a core" in summary["energy_note"]
    assert summary["energy_j"] == pytest.approx(sum(summary["energy_parts"].values()))


def test_words_reach_the_program_with_no_shell(wattflow):
    words = ["a b", "$(touch x)", "'", "\n", "é;*"]
    workflow(wattflow, task("t", ["printf", "[%s]", *words]))
    wattflow("run", "w.json")
    assert wattflow("explain", "--task", "t", "--output").stdout == "".join(f"[{word}]" for word in words)


def test_energy_comes_from_the_settings(wattflow):
    wattflow.write("wattflow.yml", "nodes: [{name: desk, cores: 4, idle_watts: 100, busy_watts: 500}]\n")
    workflow(wattflow, task("t", ["sleep", "0.1"]))
    summary = wattflow.json("run", "w.json", "-j1")
    attempt = wattflow.json("explain", "--task", "t")["attempts"][0]
    assert summary["energy_j"] == pytest.approx(100 * summary["makespan_s"]
                                                + 100 * (attempt["end_s"] - attempt["start_s"]))
    assert "wattflow.yml" in summary["energy_note"]
    assert wattflow.json("explain", "--verify")["verified"]


def test_a_failure_is_shown_and_the_rest_goes_on(wattflow):
    workflow(wattflow, task("bad", "seq 30 >&2; printf '\\033[2Jlast\\n' >&2; exit 3"),
             task("child", "touch child", ["bad"]),
             task("other", "touch other"), task("crash", "kill -SEGV $$"), task("lazy", ["true"], outputs=["never"]))
    result = wattflow("run", "w.json", "-j1", "--json", status=1)
    for shown in ("task bad failed with exit status 3", "$ sh -c 'seq 30", "| 30\n  | \\x1b[2Jlast", "signal 11",
                  "write never"):
        assert shown in result.stderr
    assert "| 21\n" not in result.stderr and "\033" not in result.stderr
    summary = json.loads(result.stdout)
    assert (summary["done"], summary["failed"], summary["goal_met"], len(summary["failures"])) == (1, 3, False, 3)
    assert sorted(os.listdir(wattflow.folder)) == ["other", "w.json"]


def test_a_program_that_vanishes_is_a_failure_with_its_cause(wattflow):
    script(wattflow, "tool", "true")
    workflow(wattflow, task("remove", ["rm", "tool"]), task("use", ["./tool"], ["remove"]))
    assert "cannot run ./tool: No such file" in wattflow("run", "w.json", status=1).stderr


def test_a_retry_keeps_each_attempts_output_and_starts_from_no_output(wattflow):
    wattflow.write("wattflow.yml", "retries: 2\n")
    workflow(wattflow,
             task("t", "echo x >> tries; echo line >> out; wc -l < tries; [ $(wc -l < tries) = 2 ]", outputs=["out"]))
    wattflow("run", "w.json")
    assert read(wattflow, "out") == "line\n"
    assert [a["outcome"] for a in wattflow.json("explain", "--task", "t")["attempts"]] == ["failed", "succeeded"]
    assert [wattflow.json("explain", "--task", "t", "--output", *which)["stdout"]
            for which in (["--attempt=1"], [])] == ["1\n", "2\n"]


def test_a_dag_retries_as_it_asks_and_shows_its_error_file(wattflow):
    dag(wattflow, {"a": ("/bin/sh", "-c 'echo x >> tries; echo why >&2; exit 1'")}, "RETRY a 2\n")
    wattflow.write("a.sub", "error = a.err\n" + read(wattflow, "a.sub"))
    assert "| why" in wattflow("run", "w.dag", status=1).stderr
    assert read(wattflow, "tries") == "x\n" * 3


def test_a_make_rule_need_not_write_its_target(wattflow):
    wattflow.write("Makefile", "greet:\n\techo hello\n")
    assert wattflow.json("run", "Makefile")["done"] == 1


def test_run_checks_first(wattflow):
    workflow(wattflow, task("a", ["no-such-program"]), task("b", "touch b", inputs=["no-such-input"]))
    message = wattflow("run", "w.json", status=2).stderr
    assert "no-such-program" in message and "no-such-input" in message
    assert not (wattflow.folder / "b").exists() and wattflow.json("runs")["runs"] == []


@pytest.mark.parametrize("jobs, cores, expected", [(1, 1, 1), (3, 1, 3), (5, 2, 2)])
def test_jobs_are_cores(wattflow, jobs, cores, expected):
    workflow(wattflow, *(task(f"t{i}", ["true"], coreCount=cores) for i in range(6)))
    wattflow("run", "w.json", "-j", jobs)
    assert most_at_once(wattflow) == expected


def test_affinity_limits_the_cores(wattflow):
    workflow(wattflow, *(task(f"t{i}", ["true"]) for i in range(4)))
    wattflow("run", "w.json", preexec_fn=lambda: os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]))
    assert most_at_once(wattflow) == 1


@pytest.mark.parametrize("files, options", [
    ({"cpu.max": "50000 100000\n"}, []),
    ({"cpu.cfs_quota_us": "100000\n", "cpu.cfs_period_us": "100000\n"}, []),
    ({"memory.max": f"{100 << 20}\n", "cpu.max": "max 100000\n"}, ["-j4"]),
    ({"memory.limit_in_bytes": f"{100 << 20}\n", "cpu.cfs_quota_us": "-1\n"}, ["-j4"]),
])
def test_cgroups_limit_cores_and_memory(wattflow, files, options):
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        root = wattflow.sysfs / "fs/cgroup" / line.split(":")[1]
        root.mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            (root / name).write_text(content)
    workflow(wattflow, *(task(f"t{i}", ["true"], memoryInBytes=60 << 20) for i in range(4)))
    wattflow("run", "w.json", *options)
    assert most_at_once(wattflow) == 1


def test_few_file_descriptors_only_narrow_the_run(wattflow):
    workflow(wattflow, *(task(f"t{i}", ["echo", "x"]) for i in range(40)))
    summary = wattflow.json("run", "w.json", "-j40",
                            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (40, 40)))
    assert summary["done"] == 40


def test_a_second_run_puts_the_longest_task_first(wattflow):
    workflow(wattflow, task("a", ["sleep", "0"]), task("b", ["sleep", "0.5"]), task("c", ["sleep", "0"]))
    for _ in range(2):
        wattflow("run", "w.json", "-j1")
    first, second = (started(wattflow, run["run"]) for run in wattflow.json("runs")["runs"])
    assert first[0] != "b" and second[0] == "b"
    assert wattflow.json("explain", "--verify")["verified"]


def test_usage_is_the_tasks_own_with_its_children(wattflow):
    workflow(wattflow, task("big", "dd if=/dev/zero of=/dev/null bs=64M count=2 2>/dev/null; true"),
             task("small", ["true"], ["big"]))
    wattflow("run", "w.json")
    big, small = (wattflow.json("explain", "--task", name)["attempts"][0] for name in ("big", "small"))
    assert big["peak_memory_bytes"] >= 64 << 20 > 2 * small["peak_memory_bytes"] and big["cpu_s"] > 0
    if Path("/proc/self/io").exists():
        assert big["read_bytes"] == pytest.approx(128 << 20, rel=0.01) == big["written_bytes"]
        assert small["written_bytes"] == 0


def test_a_flood_of_output_keeps_its_start_and_end(wattflow):
    workflow(wattflow, task("t", "echo first; head -c 50000000 /dev/zero; echo last"))
    wattflow("run", "w.json")
    kept = wattflow("explain", "--task", "t", "--output").stdout
    left_out = int(kept.partition("wattflow left out ")[2].split()[0])
    assert kept.startswith("first\n") and kept.endswith("last\n") and len(kept) < 17 << 20
    assert kept.count("\0") + left_out == 50000000


def test_a_daemon_serves_later_tasks_and_ends_with_the_run(wattflow):
    workflow(wattflow,
             task("serve", "setsid sh -c 'until [ -e asked ]; do echo waiting; sleep 0.01; done; touch answered; "
                           "exec sleep 300' & echo $! > pid"),
             task("use", "sleep 0.05; touch asked; until [ -e answered ]; do sleep 0.01; done", ["serve"]))
    wattflow("run", "w.json", timeout=60)
    assert not is_alive(int(read(wattflow, "pid")))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_a_signal_ends_every_process_of_a_task(wattflow, number):
    workflow(wattflow, task("t", FAMILY), task("later", "touch later", ["t"]))
    with wattflow.start("run", "w.json", "--json",
                        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL)) as run:
        wait_for(lambda: read(wattflow, "pids").count("\n") == 4)
        run.send_signal(number)
        out, _ = run.communicate(timeout=60)
    assert not any(map(is_alive, read(wattflow, "pids").split())) and not (wattflow.folder / "later").exists()
    if number == signal.SIGKILL:
        assert wattflow.json("runs")["runs"][0]["state"] == "died"
    else:
        assert (run.returncode, json.loads(out)["state"]) == (128 + number, "stopped")
    assert wattflow.json("explain", "--verify")["verified"]


def fifo_dag(wattflow, stream, jobs):
    """The stream of the job `piped` is a FIFO. That job goes first."""
    dag(wattflow, jobs, "PRIORITY piped 9\n")
    wattflow.write("piped.sub", f"{stream} = pipe\n" + read(wattflow, "piped.sub"))
    os.mkfifo(wattflow.folder / "pipe")
    return wattflow.start("run", "w.dag", "-j2")


@pytest.mark.parametrize("stream", ["input", "output", "error"])
def test_a_task_that_waits_for_a_fifo_holds_up_no_other_and_no_signal(wattflow, stream):
    with fifo_dag(wattflow, stream, {"piped": ("/bin/true", ""), "other": ("/bin/touch", "other")}) as run:
        try:
            wait_for((wattflow.folder / "other").exists)
            run.send_signal(signal.SIGINT)
            assert run.wait(30) == 128 + signal.SIGINT
        finally:
            run.kill()
            os.close(os.open(wattflow.folder / "pipe", os.O_RDWR))


def test_one_task_feeds_another_through_a_fifo(wattflow):
    script(wattflow, "feed", "sleep 0.2; echo fed > pipe")
    with fifo_dag(wattflow, "input", {"piped": ("/bin/tee", "got"), "other": ("./feed", "")}) as run:
        try:
            assert run.wait(30) == 0 and read(wattflow, "got") == "fed\n"
        finally:
            run.kill()
            os.close(os.open(wattflow.folder / "pipe", os.O_RDWR))


def test_a_task_that_exits_0_when_stopped_has_not_succeeded(wattflow):
    workflow(wattflow,
             task("t", "trap 'echo tidied > note; exit 0' TERM; touch out; sleep 300 & wait", outputs=["out"]))
    with wattflow.start("run", "w.json") as run:
        wait_for((wattflow.folder / "out").exists)
        run.send_signal(signal.SIGINT)
        assert run.wait(timeout=60) == 130
    assert read(wattflow, "note") == "tidied\n"
    assert wattflow.json("explain", "--task", "t")["attempts"][0]["outcome"] == "cancelled"


def test_two_runs_cannot_share_a_folder(wattflow, tmp_path):
    workflow(wattflow, task("t", "touch begun; until [ -e go ]; do sleep 0.02; done"))
    with wattflow.start("run", "w.json") as first:
        wait_for((wattflow.folder / "begun").exists)
        elsewhere = {**wattflow.env, "WATTFLOW_STATE": str(tmp_path / "other")}
        refusals = [wattflow("run", "w.json", "--fresh", status=2, env=env).stderr for env in (wattflow.env, elsewhere)]
        state, story = wattflow.json("runs")["runs"][0]["state"], started(wattflow)
        wattflow.write("go", "")
        assert first.wait(timeout=60) == 0
    assert all("another run is working in" in refusal for refusal in refusals)
    assert (state, story) == ("running", ["t"])


def test_a_closed_pipe_or_stream_stops_no_work(wattflow):
    workflow(wattflow, task("bad", ["false"]), task("a", "sleep 0.05"), task("b", "cat; echo done > b", ["a"]))
    reader, writer = os.pipe()
    os.close(reader)
    wattflow("run", "w.json", stdout=writer, stderr=writer, preexec_fn=lambda: os.close(0), status=1)
    os.close(writer)
    assert read(wattflow, "b") == "done\n"


@pytest.mark.parametrize("no_color", ["", "1"])
def test_a_terminal_gets_a_progress_line(wattflow, no_color):
    workflow(wattflow, task("t", ["false"]))
    outer, inner = pty.openpty()
    wattflow("run", "w.json", stderr=inner, env={**wattflow.env, "TERM": "xterm", "NO_COLOR": no_color}, status=1)
    shown = os.read(outer, 65536).decode()
    os.close(inner)
    os.close(outer)
    assert "\r0/1 done, 1 running | " in shown and " W, " in shown
    assert ("\033" in shown) == (no_color == "")


def test_a_missed_deadline_is_no_failure(wattflow):
    workflow(wattflow, task("t", ["sleep", "0.05"]))
    assert wattflow.json("run", "w.json", "--deadline", "0.01")["goal_met"] is False
    assert "missed\n        it allowed 10.0 ms\n" in wattflow("run", "w.json", "--fresh", "--deadline", "0.01").stdout
    assert "missed\n        it allowed 1.00 mJ\n" in wattflow("run", "w.json", "--fresh", "--budget", "1mJ").stdout


@pytest.mark.parametrize("content, options, cause", [
    (None, [], "No such file"),
    ("", [], "empty"),
    ('{"workflow": {"specification": {"tasks": [{"name": ', [], "w.json"),
    ([task("a", ["true"], ["b"]), task("b", ["true"], ["a"])], [], "cycle"),
    ([task("a", ["true"], coreCount=-2)], [], "cores is -2"),
    ([task("a", ["true"])], ["-j", "-2"], "--jobs"),
    ([task("a", ["true"])], ["-j0"], "--jobs"),
    ([task("a", ["true"])], ["--resume", "--fresh"], "cannot go with"),
    ([task("a", ["true"])], ["--policy", "best"], "unknown policy"),
    ([task("a", ["true"])], ["--cluster", "broken.yml"], "broken.yml:"),
    ([task("a", ["true"])], ["--cluster", "negative.yml"], "cores"),
])
def test_bad_input_gets_one_message_and_runs_nothing(wattflow, content, options, cause):
    wattflow.write("broken.yml", "nodes: [{name: a\n")
    wattflow.write("negative.yml", "nodes: [{name: a, cores: -4}]\n")
    if content is not None:
        wattflow.write("w.json", content) if isinstance(content, str) else workflow(wattflow, *content)
    result = wattflow("run", "w.json", *options, status=2)
    assert cause in result.stderr and result.stderr.count("wattflow:") == 1 and result.stdout == ""
    assert not wattflow.state.exists()


def test_a_state_folder_that_cannot_be_made_is_named(wattflow):
    workflow(wattflow, task("t", "touch ran"))
    wattflow.state.write_text("")
    assert "WATTFLOW_STATE" in wattflow("run", "w.json", status=1, stdout=subprocess.DEVNULL).stderr
    assert not (wattflow.folder / "ran").exists()
