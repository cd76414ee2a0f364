"""kill -9 at random moments, of runs that have changed a machine or pinned jobs. Each function counts in `seen` what
its kills met, and checks that all is as it was found."""
import os
import signal
import subprocess
import time

from support.live import assert_no_success_repeated, processes_of, script, status_of, wait_for
from support.meterbeds import snapshot, spend
from support.pool_work import PATIENCE_S, Work
from support.switch_work import HASTY
from support.switchbeds import journals
from test_measure import machine_with_levers


def guardians_of(process):
    def guards(pid):
        try:
            with open(f"/proc/{pid}/cmdline", "rb") as words:
                return int(status_of(pid)[1]) == process.pid and b"restore\0--guard\0" in words.read()
        except OSError:
            return False
    return [int(pid) for pid in os.listdir("/proc") if pid.isdigit() and guards(pid)]


def strike(user, process, spares_guardians, look):
    """Returns what `look` finds at that moment. Where the guardians die too, `restore` does their work."""
    process.send_signal(signal.SIGSTOP)
    found = look()
    for pid in [] if spares_guardians else guardians_of(process):
        os.kill(pid, signal.SIGKILL)
    process.kill()
    process.wait()
    if not spares_guardians:
        wait_for(lambda: user.answer("restore")[0] == 0, PATIENCE_S, 0.5)
    return found


def kill_while_tuning(wattflow, lever, kills, random, seen):
    moved, counter = machine_with_levers(wattflow, lever)
    script(wattflow, "work", f"{spend(counter, 5)} sleep 0.02")

    def machine():
        return snapshot(wattflow.sysfs), moved.read_text().strip()

    before = machine()
    for _ in range(kills):
        process = wattflow.start("measure", "--tune", lever, "-r", 1000, "./work", stdout=None,
                                 stderr=subprocess.DEVNULL)
        wait_for(lambda: machine() != before)
        time.sleep(random.uniform(0, 0.3))
        seen["with a lever moved"] += strike(wattflow, process, random.random() < 0.7, machine) != before
        seen["kills"] += 1
        wait_for(lambda: not processes_of(wattflow))
        assert machine() == before and not any(path.stat().st_size for path in wattflow.state.glob("changes/*"))


def let_time_pass(work, seconds, random):
    until = time.monotonic() + seconds
    while time.monotonic() < until and work.process.poll() is None:
        time.sleep(0.2)
        for path in work.user.folder.glob("*.wait"):
            if path.stem != "last" and work.starts(path.stem) and random.random() < 0.04:
                path.unlink()


def kill_on_a_pool(user, verb, most_kills, random, seen):
    """One workflow. With no wattflow, the jobs in the queue must come to their end."""
    pool = user.pool
    pool.settings(user)
    work = Work(user, width=4, waiting=[])
    for _ in range(most_kills):
        left = [name for name in ("first", *work.middles, "last") if not work.starts(name)]
        if not left:
            break
        for name in left:
            user.write(f"{name}.wait", "")
        work.start(verb, *HASTY, *["--resume"] * (verb == "run"))
        if random.random() < 0.8:
            wait_for(lambda: journals(user) or work.starts("last") or work.process.poll(), PATIENCE_S, 0.1)
        let_time_pass(work, random.uniform(0, 10), random)
        assert work.process.poll() is None, work.said()
        is_changed, is_pinned = strike(user, work.process, random.random() < 0.7,
                                       lambda: (not pool.is_as_found(), bool(pool.pinned_jobs())))
        seen.update({"kills": 1, "with nodes drained or off": is_changed, "with pinned jobs": is_pinned})
        work.let_go()
        wait_for(lambda: pool.is_as_found() and not journals(user) and not pool.jobs()
                 and not processes_of(user), 5 * PATIENCE_S, 1)
    if verb == "run":
        work.start(verb, "--resume").finish()
        assert_no_success_repeated(user)
    wait_for(work.is_right, 5 * PATIENCE_S, 0.5)
    assert len(work.starts()) == len(work.middles) + 2, work.said()
    assert "pulled-plug" not in [what for what, _ in pool.events()]
