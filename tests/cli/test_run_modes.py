"""--advise, --detach and stop, on this machine."""
import json
import os
import signal

from support.live import is_alive, read, task, wait_for, workflow

WAITER = task("waiter", "echo $$ > pid; until [ -e go ]; do sleep 0.05; done; echo done > out", outputs=["out"])


def state_of(wattflow, run):
    return next(listed["state"] for listed in wattflow.json("runs")["runs"] if listed["run"] == run)


def test_advice_is_recorded_and_holds_no_task_back(wattflow):
    """The cap leaves room for one task at a time, and each waits until the other has started."""
    wattflow.write("wattflow.yml", "nodes:\n  - {name: here, cores: 2, idle_watts: 10, busy_watts: 30}\n")
    workflow(wattflow, *(task(own, f"touch {own}; until [ -e {other} ]; do sleep 0.01; done")
                         for own, other in ("ab", "ba")))
    assert wattflow.json("run", "w.json", "-j2", "--power-cap", 21, "--advise", timeout=60)["done"] == 2
    advice = [event for event in wattflow.json("explain", "last")["events"] if event["kind"] == "run"]
    assert [event["stage"] for event in advice] == ["would"]


def test_a_detached_run_outlives_its_terminal(wattflow):
    workflow(wattflow, WAITER)
    process = wattflow.start("run", "w.json", "--detach", "--json", start_new_session=True)
    run = json.loads(process.communicate(timeout=60)[0])["run"]
    pid = int(wait_for(lambda: read(wattflow, "pid")))
    assert os.getsid(pid) != process.pid and state_of(wattflow, run) == "running"
    os.kill(os.getsid(pid), signal.SIGHUP)
    wattflow.write("go", "")
    wait_for(lambda: '"succeeded"' in (wattflow.state / "runs" / run / "console.log").read_text())
    assert read(wattflow, "out") == "done\n"


def test_stop_ends_a_detached_run_which_can_be_resumed(wattflow):
    workflow(wattflow, WAITER)
    wattflow("run", "w.json", "--detach")
    pid = int(wait_for(lambda: read(wattflow, "pid")))
    assert wattflow.json("stop")["state"] == "stopped" and not is_alive(pid)
    assert "no run is going on" in wattflow("stop", status=2).stderr
    assert "not going on" in wattflow("stop", "last", status=2).stderr
    wattflow.write("go", "")
    assert wattflow.json("run", "w.json", "--resume")["done"] == 1


def test_bad_input_is_told_before_detaching(wattflow):
    assert "missing.json" in wattflow.json("run", "missing.json", "--detach", status=2)["error"]
    assert list(wattflow.state.iterdir()) == []


def test_a_pool_needs_its_tools_and_a_known_name(wattflow):
    workflow(wattflow, WAITER)
    assert "the engines are local, htcondor" in wattflow("run", "w.json", "--engine", "pbs", status=2).stderr
    wattflow.env["PATH"] = str(wattflow.folder)
    assert "condor_status is not on the PATH" in wattflow("run", "w.json", "--engine", "htcondor", status=2).stderr
    assert "is not a DAG" in wattflow("steer", "w.json", status=2).stderr
