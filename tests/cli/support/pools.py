"""Real batch systems on loopback, each behind the same few methods, so that one contract tests every engine."""
import os
import pwd
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
import yaml
from conftest import PROGRAM, ROOT, Wattflow
from support.live import status_of, wait_for

TESTBEDS = ROOT / "tests/testbeds"


def tree_of(pid):
    children = {}
    for other in filter(str.isdigit, os.listdir("/proc")):
        children.setdefault(int(status_of(other)[1]), []).append(int(other))
    tree = [pid]
    for member in tree:
        tree += children.get(member, [])
    return tree


def signal_all(pids, number):
    for pid in pids:
        try:
            os.kill(pid, number)
        except ProcessLookupError:
            pass


class User(Wattflow):
    """The command as the pool's ordinary account runs it, since a batch system may run no job as root."""

    def __init__(self, pool, name):
        self.pool, self.home = pool, Path(tempfile.mkdtemp(dir=pool.env["TESTBED_WORK"]))
        super().__init__(self.home)
        self.program, self.started = pool.program, []
        self.env = {**self.env, **pool.env, "HOME": str(self.home)}
        account = pwd.getpwnam(name)
        self.identity = {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}
        self.identity = self.identity if os.geteuid() == 0 else {}

    def own_files(self):
        if self.identity:
            subprocess.run(["find", self.home, "-user", "root", "-exec", "chown", "-h", "{user}:{group}".format(
                **self.identity), "{}", "+"], stderr=subprocess.DEVNULL)

    def start(self, *arguments, **options):
        self.own_files()
        self.started.append(super().start(*arguments, **self.identity, **options))
        return self.started[-1]

    def tool(self, *words, check=True):
        self.own_files()
        return subprocess.run(list(map(str, words)), cwd=self.folder, env=self.env, text=True, check=check,
                              stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, **self.identity).stdout


class Pool:
    """A subclass names its `engine` and `testbed`, gives in `WHERE` a shell command that prints a job's node, and
    has jobs(), remove_jobs(), hold(), release(), kill_node(), revive_node() and scheduler_away()."""

    def __init__(self, nodes, slots, **options):
        self.nodes = [f"node{number}" for number in range(1, nodes + 1)]
        self.slots, self.options = slots, options

    def __enter__(self):
        # The account must be able to reach the pool and the program, wherever the tests and the build are.
        self.scratch = Path(tempfile.mkdtemp(prefix="wattflow-pool-", dir="/var/tmp"))
        self.scratch.chmod(0o755)
        self.folder, self.program = self.scratch / "pool", self.scratch / "bin/wattflow"
        for part in "bin", "lib/wattflow":
            shutil.copytree(PROGRAM.resolve().parents[1] / part, self.scratch / part)
        subprocess.run(["chmod", "-R", "a+rX", self.scratch], check=True)
        self.up()
        words = subprocess.check_output(["bash", "-c", 'eval "$("$0" env "$1")" && env -0', self.testbed, self.folder])
        self.env = dict(word.split("=", 1) for word in os.fsdecode(words).split("\0") if word)
        self.env = {name: value for name, value in self.env.items() if os.environ.get(name) != value}
        return self

    def __exit__(self, *_):
        self.control("down")
        shutil.rmtree(self.scratch, ignore_errors=True)

    def up(self):
        self.control("up", len(self.nodes), self.slots)

    def control(self, verb, *words):
        subprocess.run([self.testbed, verb, self.folder, *map(str, words)], check=True,
                       env={**os.environ, **self.options})

    def tool(self, *words):
        """As the pool's administrator."""
        return subprocess.check_output(words, env={**os.environ, **self.env}, text=True, stderr=subprocess.DEVNULL)

    def user(self, name=None):
        """With a new, empty home."""
        return User(self, name or self.env["TESTBED_USER"])

    @contextmanager
    def tidy_user(self):
        """For one test, which fails if it leaves a job. The next finds none all the same."""
        user = self.user()
        try:
            yield user
            wait_for(lambda: not self.jobs(), 60, 0.2)
        finally:
            for process in user.started:
                process.kill()
            self.remove_jobs()


class Htcondor(Pool):
    engine, testbed = "htcondor", TESTBEDS / "htcondor-pool"
    WHERE = 'basename "${_CONDOR_SCRATCH_DIR%/execute/*}"'
    has_orphaned_claims = False

    def jobs(self):
        return self.tool("condor_q", "-allusers", "-constraint", "JobUniverse == 5 && JobStatus != 4",
                         "-af:j", "JobStatus").splitlines()

    def pinned_jobs(self):
        return self.tool("condor_q", "-allusers", "-af", "ClusterId", "-constraint",
                         'JobUniverse == 5 && regexp("time[(]", unparse(Requirements))').split()

    def remove_jobs(self):
        for force in [], ["-forcex"]:
            subprocess.run(["condor_rm", *force, "-all"], env={**os.environ, **self.env}, capture_output=True)
        # A schedd that was stopped leaves its idle claims on the nodes until their leases end.
        if self.has_orphaned_claims:
            self.tool("condor_vacate", "-fast", "-all")
            self.has_orphaned_claims = False

    def hold(self):
        self.tool("condor_hold", "-constraint", "JobUniverse == 5 && JobStatus == 2")

    def release(self):
        self.tool("condor_release", "-all")

    def daemons(self, host):
        return tree_of(int((self.folder / "hosts" / host / "pid").read_text().split()[0]))

    def kill_node(self, node):
        """With its jobs, and with no word to anyone."""
        daemons = self.daemons(node)
        signal_all(daemons, signal.SIGSTOP)
        signal_all(daemons, signal.SIGKILL)

    def revive_node(self, node):
        self.control("node-on", node)

    def scheduler_answers(self):
        return subprocess.run(["condor_q"], env={**os.environ, **self.env}, capture_output=True).returncode == 0

    @contextmanager
    def scheduler_away(self):
        self.has_orphaned_claims = True
        self.tool("condor_off", "-fast", "-schedd")
        wait_for(lambda: not self.scheduler_answers(), 60)
        try:
            yield
        finally:
            self.tool("condor_on", "-schedd")
            wait_for(self.scheduler_answers, 60)


class Slurm(Pool):
    engine, testbed = "slurm", TESTBEDS / "slurm-cluster"
    WHERE = "echo $SLURMD_NODENAME"

    def administrator(self):
        return self.user(pwd.getpwuid(os.geteuid()).pw_name)

    def jobs(self, *which):
        return self.tool("squeue", "-h", "-o", "%i", *which).split()

    def pinned_jobs(self, *which):
        return self.tool("squeue", "-h", "-o", "%n", *which).split()

    def remove_jobs(self):
        # By an array's own id, since squeue cuts a long list of its tasks short.
        if jobs := set(self.tool("squeue", "-h", "-o", "%F").split()):
            self.tool("scancel", *jobs)

    def hold(self):
        self.held = ",".join(self.jobs("-t", "R"))
        self.tool("scontrol", "update", f"job={self.held}", "requeue=1")
        self.tool("scontrol", "requeuehold", self.held)

    def release(self):
        self.tool("scontrol", "release", self.held)

    def kill_node(self, node):
        self.control("node-kill", node)

    def revive_node(self, node):
        self.control("node-on", node)

    @contextmanager
    def scheduler_away(self):
        self.control("controller", "off")
        try:
            yield
        finally:
            self.control("controller", "on")

    def settings(self, user, switch=None, **others):
        """Writes wattflow.yml, by default with a switch that Slurm knows nothing of."""
        commands = {verb: f"{self.folder}/bin/slurm-cluster power {self.folder} {verb} {{name}}"
                    for verb in ("on", "off", "state")}
        switch = switch or {}
        switch = switch if "kind" in switch else {"kind": "command", "shell": "none", **commands, **switch}
        small = {"cores": self.slots, "idle_watts": 3, "busy_watts": 5.5, "boot_seconds": 1, "boot_watts": 3,
                 "shutdown_seconds": 0.3, "shutdown_watts": 3, "switch": {"cycles_an_hour": 1000, **switch}}
        nodes = [{"name": name, "type": "small"} for name in self.nodes]
        return user.write("wattflow.yml", yaml.safe_dump({"types": {"small": small}, "nodes": nodes, **others}))

    def events(self, node=None):
        lines = [line.split() for line in (self.folder / "events").read_text().splitlines()]
        return [what if node else (what, name) for _, what, name in lines if node in (None, name)]

    def condition(self, node):
        return self.tool("sinfo", "-hN", "-n", f"{node},{node}", "-O", "StateComplete: ,Reason:").splitlines()[0]

    def is_powered(self, node):
        return bool((self.folder / "nodes" / node / "supply").read_text())

    def is_ready(self, node):
        return self.is_powered(node) and self.condition(node).startswith("idle ")

    def is_as_found(self):
        return all(map(self.is_ready, self.nodes))

    def mend(self):
        """Whatever a test has left, the next finds every node up, no job and no events."""
        self.remove_jobs()
        for node in self.nodes:
            self.control("power", "on", node)  # which leaves a running node alone
            if "drain" in self.condition(node):
                self.tool("scontrol", "update", f"nodename={node}", "state=resume")
        wait_for(self.is_as_found, 60, 0.2)
        (self.folder / "events").write_text("")


SYSTEMS = [Htcondor, Slurm]
# One worker has all of a system's tests, and they share one pool.
EVERY_SYSTEM = [pytest.param(system, id=system.engine, marks=pytest.mark.xdist_group(system.engine))
                for system in SYSTEMS]
