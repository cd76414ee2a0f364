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
from conftest import PROGRAM, ROOT, Wattflow
from live import status_of, wait_for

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
        self.program = pool.program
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
        return super().start(*arguments, **self.identity, **options)

    def tool(self, *words, check=True):
        self.own_files()
        return subprocess.run(list(map(str, words)), cwd=self.folder, env=self.env, text=True, check=check,
                              stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, **self.identity).stdout


class Pool:
    """A subclass names its `engine` and `testbed`, gives in `WHERE` a shell command that prints a job's node, and
    has jobs(), hold(), release(), kill_node(), revive_node() and scheduler_away()."""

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


class Htcondor(Pool):
    engine, testbed = "htcondor", TESTBEDS / "htcondor-pool"
    WHERE = 'basename "$(dirname "$(dirname "$_CONDOR_SCRATCH_DIR")")"'

    def jobs(self):
        return self.tool("condor_q", "-allusers", "-constraint", "JobUniverse == 5 && JobStatus != 4",
                         "-af:j", "JobStatus").splitlines()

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
        self.tool("condor_off", "-fast", "-schedd")
        wait_for(lambda: not self.scheduler_answers(), 60)
        try:
            yield
        finally:
            self.tool("condor_on", "-schedd")
            wait_for(self.scheduler_answers, 60)


SYSTEMS = [Htcondor]
# One worker has all of a system's tests, and they share one pool.
EVERY_SYSTEM = [pytest.param(system, id=system.engine, marks=pytest.mark.xdist_group(system.engine))
                for system in SYSTEMS]
