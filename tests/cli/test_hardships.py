"""A machine that fails around wattflow. Each verb ends in the right result or a clear error.

tests/accept/hardships sets WATTFLOW_THOROUGH, for every limit and the full sizes."""
import ctypes
import fcntl
import os
import pty
import random
import resource
import shutil
import signal
import termios
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import pytest
from conftest import PROGRAM, ROOT, assert_private
from support.kills import kill_while_tuning
from support.live import dag, processes_of, read, script, status_of, task, wait_for, workflow
from support.meterbeds import cpufreq, spend, zone
from test_record import READERS

THOROUGH = "WATTFLOW_THOROUGH" in os.environ
IS_SANITIZED = any(name in PROGRAM.read_bytes() for name in (b"__asan_init", b"__tsan_init"))
WRITERS = [("run", "w.json", "--resume", "-j2"), ("measure", "-c", "true"), ("profile", "--", "true"),
           ("simulate", "w.json", "--cluster", "c.yml", "--record"),
           ("import", ROOT / "tests/fuzz/seeds/logs/sacct.txt")]
WRAPPING = ("measure", "profile")  # they warn, and pass on the command's own status
GATE = "touch begun; until [ -e go ]; do sleep 0.02; done"


@pytest.fixture
def bench(wattflow):
    """A workflow whose tasks append, and all that the verbs need."""
    workflow(wattflow, task("a", "echo out; echo a >> a", outputs=["a"]),
             *(task(name, f"cat a >> {name}", inputs=["a"], outputs=[name]) for name in "bc"))
    wattflow.write("c.yml", "nodes: [{name: n, cores: 1, idle_watts: 1, busy_watts: 2}]\n")
    return wattflow


def some(cases, count):
    return cases if THOROUGH else random.Random(1).sample(cases, count)


def limited(what, most):
    return {"preexec_fn": lambda: resource.setrlimit(what, (most, most))}


def assert_resumes(wattflow):
    wattflow("run", "w.json", "--resume")
    assert [read(wattflow, name) for name in "abc"] == ["a\n"] * 3


def forget(wattflow):
    shutil.rmtree(wattflow.state, ignore_errors=True)
    for name in "abc":
        (wattflow.folder / name).unlink(missing_ok=True)


@pytest.mark.parametrize("limit, causes, amounts", [
    (resource.RLIMIT_NOFILE, ["Too many open files"], range(4, 26)),
    (resource.RLIMIT_FSIZE, ["File too large"], [0, 11, 100, 1000, 2000, 3000, 5000, 9000, 40000])])
def test_a_verb_that_records_works_or_names_what_it_lacks(bench, limit, causes, amounts):
    if IS_SANITIZED and limit == resource.RLIMIT_NOFILE:
        amounts = amounts[6:]  # the sanitizers need descriptors too
    for writer, amount in some([(writer, amount) for writer in WRITERS for amount in amounts], 10):
        forget(bench)
        status, _, err = bench.answer(*writer, **limited(limit, amount))
        assert status == 0 or (status in (1, 2) and any(cause in err for cause in causes)), (writer, amount, err)
        assert not processes_of(bench)
        for run in bench.json("runs")["runs"]:
            assert run["state"] == "succeeded" or status or any(cause in err for cause in causes), (writer, amount)
            bench("report", run["run"], "--quick")
        if writer[0] == "run":
            assert_resumes(bench)


@pytest.mark.skipif(IS_SANITIZED, reason="the sanitizers need descriptors too")
def test_a_reader_with_few_descriptors_answers_rightly_or_says_so(bench):
    assert_resumes(bench)
    # The report's simulations run side by side, so which of them goes short is a matter of chance.
    for reader in some(READERS, 4) + [("report",)] * 10:
        expected = bench.answer(*reader)
        for most in range(4, 8):
            answer = bench.answer(*reader, **limited(resource.RLIMIT_NOFILE, most))
            assert answer == expected or "Too many open files" in " ".join(f"{answer[1]} {answer[2]}".split()), \
                (reader, most, answer)


def heed_modes():
    """Root gives up its right to write anywhere."""
    drop_capability, overrides = 24, (1, 2)
    for capability in overrides:
        ctypes.CDLL(None).prctl(drop_capability, capability)


def test_a_read_only_state_folder_is_read_and_starts_no_task(bench):
    assert_resumes(bench)
    expected = {reader: bench.answer(*reader) for reader in some(READERS, 4)}
    next(bench.state.glob("runs/*/record.db")).unlink()
    (bench.folder / "b").unlink()
    for path in bench.state, *bench.state.rglob("*"):
        path.chmod(0o500)
    for reader, answer in expected.items():
        assert bench.answer(*reader, preexec_fn=heed_modes) == answer
    for writer in WRITERS:
        status, _, err = bench.answer(*writer, preexec_fn=heed_modes)
        assert status == (writer[0] not in WRAPPING) and "WATTFLOW_STATE" in err and "Permission denied" in err, writer
    assert not (bench.folder / "b").exists()


def test_a_missing_state_folder_is_made_only_by_a_verb_that_records(bench):
    bench.env["WATTFLOW_STATE"] = str(bench.state / "deep/down")
    for reader in some(READERS[1:], 3):
        status, _, err = bench.answer(*reader)
        assert status == 2 and "no run" in err, reader
    assert bench.json("runs") == {"runs": []} and not bench.state.exists()
    assert_resumes(bench)
    homeless = {name: value for name, value in bench.env.items()
                if name not in ("WATTFLOW_STATE", "XDG_STATE_HOME", "HOME")}
    for verb in some([("runs",), ("restore",), *WRITERS], 3):
        assert "set WATTFLOW_STATE" in bench(*verb, env=homeless, status=int(verb[0] not in WRAPPING)).stderr


def test_state_is_private_whatever_the_umask(bench):
    cpufreq(bench)
    bench.write("levers.yml", "levers: [frequency]\n")
    tuning = ("measure", "--cluster", "levers.yml", "--tune", "frequency", "-r", 1, "-c",
              spend(zone(bench, 0, "package-0"), 5))
    for writer in *WRITERS, tuning, ("run", "w.json", "--detach"):
        bench(*writer, umask=0)
    wait_for(lambda: not processes_of(bench))
    assert {"profile", "output", "console.log", "record.db"} <= {path.name for path in bench.state.rglob("*")}
    assert_private(bench.state)
    assert (bench.folder / "a").stat().st_mode & 0o777 == 0o666


@contextmanager
def gated(wattflow, **options):
    """A run whose first task waits for the file `go`."""
    workflow(wattflow, task("a", f"echo a >> a; {GATE}; touch ended; head -c 1000000 /dev/zero", outputs=["a"]),
             *(task(name, f"cat a >> {name}", inputs=["a"], outputs=[name]) for name in "bc"))
    with wattflow.start("run", "w.json", "--json", **options) as run:
        try:
            wait_for((wattflow.folder / "begun").exists)
            yield run
        finally:
            run.kill()


def ends(run, status):
    out, err = run.communicate(timeout=60)
    assert run.returncode == status, err
    return err


def test_a_state_folder_that_goes_under_a_run_costs_only_the_record(wattflow):
    with gated(wattflow) as run:
        wait_for(lambda: shutil.rmtree(wattflow.state, ignore_errors=True) or not wattflow.state.exists())
        wattflow.write("go", "")
        assert str(wattflow.state) in ends(run, 1)
    assert not processes_of(wattflow)


@pytest.mark.parametrize("number", [signal.SIGSTOP, signal.SIGTSTP])
def test_a_suspended_run_lets_its_task_work_and_loses_none_of_its_output(wattflow, number):
    """Ctrl-Z signals the whole process group."""
    with gated(wattflow, process_group=0) as run:
        (os.kill if number == signal.SIGSTOP else os.killpg)(run.pid, number)
        wait_for(lambda: status_of(run.pid)[0] == "T")
        wattflow.write("go", "")
        wait_for((wattflow.folder / "ended").exists)
        assert wattflow.json("status")["state"] == "running" and not read(wattflow, "b")
        os.killpg(run.pid, signal.SIGCONT)
        ends(run, 0)
    assert read(wattflow, "c") == "a\n" and len(wattflow("explain", "--task", "a", "--output").stdout) == 1000000


@pytest.mark.parametrize("hangup, status", [(signal.SIG_DFL, 128 + signal.SIGHUP), (signal.SIG_IGN, 0)])
def test_a_lost_terminal_stops_a_run_unless_it_is_under_nohup(wattflow, hangup, status):
    def take_terminal():
        signal.signal(signal.SIGHUP, hangup)
        fcntl.ioctl(0, termios.TIOCSCTTY, 0)

    outer, inner = pty.openpty()
    with gated(wattflow, stdin=inner, stderr=inner, start_new_session=True, preexec_fn=take_terminal) as run:
        os.close(inner)
        os.close(outer)
        if status == 0:
            wattflow.write("go", "")
        ends(run, status)
    assert not processes_of(wattflow)
    wattflow.write("go", "")
    assert_resumes(wattflow)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_the_old_file_and_no_draft(wattflow, number):
    """The settings come from a pipe, which holds the verb up once it has opened its files."""
    old, pipe = wattflow.write("old.txt", "as it was"), wattflow.folder / "pipe.yml"
    os.mkfifo(pipe)
    with wattflow.start("profile", "-o", old, "--folded", "new.txt", "--cluster", pipe, "true",
                        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)) as process, open(pipe, "w"):
        assert len(list(wattflow.folder.glob("*.part"))) == 2
        process.send_signal(number)
        assert process.wait(60) == -number
    assert sorted(wattflow.folder.iterdir()) == [old, pipe] and old.read_text() == "as it was"


def test_output_that_cannot_be_written_fails_the_verb_and_loses_no_record(bench):
    reader, closed = os.pipe()
    os.close(reader)
    with open("/dev/full", "w") as full, open(closed, "w"):
        for writer in WRITERS:
            status, _, _ = bench.answer(*writer, stdout=closed, stderr=closed)
            assert status in (0, 1, -signal.SIGPIPE) and bench.json("status")["state"] == "succeeded", writer
        assert len(bench.json("runs")["runs"]) == len(WRITERS)
        bench("run", "w.json", "--json")
        for words in some(READERS[:-2], 4):
            assert "cannot write the output" in bench(*words, stdout=full, status=1).stderr
            assert bench.answer(*words, stdout=closed)[0] == -signal.SIGPIPE


def fake_clock(wattflow, scratch):
    """Returns a function that sets the date which wattflow sees, to an offset from the true one."""
    def set_clock(offset):
        (scratch / "next").write_text(offset)
        (scratch / "next").rename(scratch / "clock")

    if IS_SANITIZED:
        pytest.skip("libfaketime and the sanitizers both replace the clock's functions")
    set_clock("+0")
    wattflow.env.update(LD_PRELOAD=str(next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"))),
                        FAKETIME_TIMESTAMP_FILE=str(scratch / "clock"), FAKETIME_NO_CACHE="1", NO_FAKE_STAT="1",
                        FAKETIME_DONT_FAKE_MONOTONIC="1", FAKETIME_FORCE_MONOTONIC_FIX="0")
    return set_clock


@pytest.mark.parametrize("jump", ["+400d", "-400d"])
def test_a_clock_that_jumps_changes_no_figure_and_no_order(wattflow, tmp_path, jump):
    set_clock = fake_clock(wattflow, tmp_path)
    with gated(wattflow) as run:
        set_clock(jump)
        run.kill()
    (wattflow.folder / "begun").unlink()
    with wattflow.start("run", "w.json", "--resume") as run:
        wait_for((wattflow.folder / "begun").exists)
        set_clock("+0")
        wattflow.write("go", "")
        ends(run, 0)
    said = wattflow("measure", "-c", f"echo {jump} > {tmp_path}/clock; date +%s").stdout
    assert abs(int(said) - time.time()) > 399 * 86400
    _, resumed, measured = runs = wattflow.json("runs")["runs"]
    assert [run["state"] for run in runs] == ["died", "succeeded", "succeeded"] and measured["verb"] == "measure"
    assert 0 < resumed["makespan_s"] < 600 and 0 < resumed["energy_j"] < 1e6 and 0 < measured["makespan_s"] < 600
    assert read(wattflow, "c") == "a\n" and wattflow.json("explain", "previous", "--verify")["verified"]


def test_a_named_output_is_not_doubled_when_the_files_clock_is_behind(wattflow, tmp_path):
    script(wattflow, "job", f"echo one >> $1; {GATE}")
    dag(wattflow, {"a": ("./job", "out")})
    fake_clock(wattflow, tmp_path)("+1h")
    with wattflow.start("run", "w.dag") as run:
        wait_for((wattflow.folder / "begun").exists)
        run.kill()
    wait_for(lambda: not processes_of(wattflow))
    wattflow.write("go", "")
    wattflow("run", "w.dag", "--resume")
    assert read(wattflow, "out") == "one\n"


@pytest.mark.skipif(not THOROUGH, reason="test_run.py floods with 50 MB")
@pytest.mark.parametrize("flood", ["head -c 10G /dev/zero", "yes | head -c 10G >&2"])
def test_a_task_that_prints_10_gb_fills_neither_disk_nor_memory(wattflow, flood):
    workflow(wattflow, task("t", f"{flood}; echo last; echo last >&2"))
    wattflow("run", "w.json", timeout=1800, **({} if IS_SANITIZED else limited(resource.RLIMIT_DATA, 100 << 20)))
    kept = wattflow("explain", "--task", "t", "--output")
    assert kept.stdout.endswith("last\n") and kept.stderr.endswith("last\n")
    assert sum(path.stat().st_size for path in wattflow.state.rglob("*")) < 20 << 20


def test_kills_at_random_moments_leave_no_lever_moved(wattflow):
    kill_while_tuning(wattflow, "frequency", 3, random.Random(1), Counter())
