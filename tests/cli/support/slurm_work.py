"""Running wattflow inside an allocation, and the faults of power on a Slurm cluster."""
import json
import shlex

from support.live import read, wait_for
from support.pool_work import PATIENCE_S, Work

# Unlike the default policy, this switches idle nodes off whatever it has learned.
HASTY = ["--policy", "timeout", "--idle-timeout", 1]


class Allocation:
    """A batch script that calls `wattflow run`, on every core of some nodes."""

    def __init__(self, user, nodes, *arguments):
        self.user, self.home = user, user.home
        command = shlex.join([str(user.program), "run", "--json", *map(str, arguments)])
        (self.home / "status").unlink(missing_ok=True)
        self.id = user.tool("sbatch", "--parsable", "--exclusive", "-N", nodes, "-o", self.home / "summary", "-e",
                            self.home / "said", "--wrap", f"{command}; echo $? > {self.home}/status").strip()

    def nodes(self):
        return self.user.tool("scontrol", "show", "hostnames",
                              self.user.tool("squeue", "-h", "-j", self.id, "-o", "%N").strip()).split()

    def said(self):
        return (self.home / "said").read_text()

    def finish(self, status=0, seconds=PATIENCE_S):
        told = wait_for(lambda: read(self.user, self.home / "status"), seconds, 0.05)
        assert int(told) == status, self.said()
        return json.loads((self.home / "summary").read_text())


def with_nodes_off(admin, switch=None):
    """The first task is kept running until every other node is off. The six after it want them all back."""
    pool = admin.pool
    pool.settings(admin, switch)
    work = Work(admin, width=3 * pool.slots, waiting=["first", "last"]).start("run", *HASTY)
    spare = sorted(set(pool.nodes) - {work.await_start("first")})
    wait_for(lambda: not any(map(pool.is_powered, spare)), PATIENCE_S, 0.1)
    return work, spare


def assert_as_found(pool):
    wait_for(pool.is_as_found, PATIENCE_S, 0.2)
    assert "pulled-plug" not in [what for what, _ in pool.events()]


def a_node_never_wakes(admin, switch=None):
    """Someone mends it before the end, or it could not be as it was found."""
    pool = admin.pool
    work, (node, _) = with_nodes_off(admin, {**(switch or {}), "boot_limit": "15s"})
    broken = pool.folder / "nodes" / node / "broken"
    broken.touch()
    work.let_go("first")
    work.await_words(f"{node} is out of use")
    work.await_start("last")
    broken.unlink()
    pool.control("power", "on", node)
    work.finish()
    assert node not in work.starts()
    assert_as_found(pool)


def the_switch_stops_answering(admin):
    work, spare = with_nodes_off(admin)
    silent = admin.pool.folder / "silent"
    silent.touch()
    work.let_go("first")
    work.await_start("last")
    assert not any(map(admin.pool.is_powered, spare))
    silent.unlink()
    work.finish()
    assert_as_found(admin.pool)


def wattflow_is_killed_with_nodes_off(admin, switch=None):
    work, _ = with_nodes_off(admin, switch)
    work.process.kill()
    work.process.wait()
    wait_for(lambda: all(map(admin.pool.is_powered, admin.pool.nodes))
             and sum(map(admin.pool.is_ready, admin.pool.nodes)) == 2, PATIENCE_S, 0.2)
    work.start("run", "--resume").await_words("took over 1 job")
    work.finish()
    assert len(work.starts("first")) == 1
    assert_as_found(admin.pool)


def a_user_with_no_switch_finds_every_node_asleep(user):
    """Slurm's own power saving wakes them for the jobs."""
    pool = user.pool
    user.write("wattflow.yml", "nodes: [{name: node1, cores: 2, idle_watts: 9, busy_watts: 30}]")
    pool.tool("scontrol", "update", f"nodename={','.join(pool.nodes)}", "state=power_down")
    wait_for(lambda: all("powered_down" in pool.condition(node) for node in pool.nodes), PATIENCE_S, 0.5)
    work = Work(user, width=4, waiting=[f"middle{i}" for i in range(4)]).start("run")
    wait_for(lambda: len(work.starts()) == 5, 3 * PATIENCE_S, 0.2)
    work.finish()
    assert "does not answer" not in work.said(), work.said()
