"""Another user's job against `nodes off`. The job is submitted once wattflow has seen the node empty and is about to
drain it, and the drain is held back until about the instant at which the job is submitted, matched or started."""
import json
import os
import shutil
import threading
import time
from collections import Counter

from support.live import read, script, wait_for
from support.pool_work import PATIENCE_S

LONGEST_HOLD_S = 3


class Job:
    """Of the pool's ordinary account. It runs on one node until it is let go."""

    def __init__(self, pool, node):
        self.user = pool.user()
        script(self.user, "job", "echo started >> starts\nuntil [ -e go ]; do sleep 0.2; done")
        self.user.write("job.sub", f'executable = job\nrequirements = TARGET.TestbedNode == "{node}"\nlog = log\n'
                                   "getenv = PATH\nshould_transfer_files = NO\nqueue\n")
        self.user.tool("condor_submit", "job.sub")

    def starts(self):
        return len(read(self.user, "starts").splitlines())

    def was_harmed(self):
        """Lets it end. It is harmed if it was evicted, lost its node or started twice."""
        self.user.write("go", "")
        wait_for(lambda: "\n005 " in read(self.user, "log"), PATIENCE_S, 0.1)
        return self.starts() != 1 or any(f"\n{code} " in read(self.user, "log") for code in ("004", "022", "024"))


class Race:
    def __init__(self, pool, node, scratch, spoil=""):
        """`spoil` is shell text that runs before the real condor_drain, to see that the test can fail."""
        self.pool, self.node, self.admin = pool, node, pool.administrator(scratch)
        pool.settings(self.admin)
        real = shutil.which("condor_drain", path=pool.env["PATH"])
        folder = self.admin.folder
        script(self.admin, "bin/condor_drain", f'[ "$1" = -cancel ] && exec {real} "$@"\n'
               f': > {folder}/held; read -r _ < {folder}/gate\n{spoil}\nexec {real} "$@"')
        os.mkfifo(folder / "gate")
        self.admin.env["PATH"] = f"{folder}/bin:{pool.env['PATH']}"

    def matches(self):
        log = self.pool.folder / "hosts/head/log/MatchLog"
        return log.read_text().count(f"@{self.node}.") if log.exists() else 0

    def hold_drain(self, gate, anchor, delay_s):
        """Opens the gate that long after the job's "submission" begins, or after its "match", or at its start."""
        if anchor == "submission":
            timer = threading.Timer(delay_s, gate.write, [b"\n"])
            timer.start()
            job = Job(self.pool, self.node)
            timer.join()
            return job
        before, job, until = self.matches(), Job(self.pool, self.node), time.monotonic() + LONGEST_HOLD_S
        wait_for(lambda: self.matches() > before or time.monotonic() > until, gap_s=0.004)
        until = min(until, time.monotonic() + delay_s)
        wait_for(lambda: job.starts() or time.monotonic() > until, gap_s=0.002)
        gate.write(b"\n")
        return job

    def once(self, anchor, delay_s):
        """The outcome: "harmed", or else whether the node went "off" or stayed "on"."""
        held = self.admin.folder / "held"
        held.unlink(missing_ok=True)
        wait_for(lambda: self.pool.is_unclaimed(self.node), PATIENCE_S, 0.3)
        with (open(self.admin.folder / "gate", "r+b", buffering=0) as gate,
              self.admin.start("nodes", "off", self.node, "--json") as process):
            wait_for(lambda: held.exists() or process.poll() is not None, PATIENCE_S, 0.02)
            assert held.exists(), process.communicate()
            job = self.hold_drain(gate, anchor, delay_s)
            state = json.loads(process.communicate(timeout=PATIENCE_S)[0])["nodes"][0]["state"]
        was_cut_under_it = state == "off" and job.starts() > 0
        if state == "off":
            self.admin("nodes", "on", self.node)
        return "harmed" if job.was_harmed() or was_cut_under_it else state

    def run(self, tries, random):
        return Counter(self.once(anchor, random.random() ** 2 * 0.3)
                       for anchor in random.choices(["submission", "match"], [2, 1], k=tries))
