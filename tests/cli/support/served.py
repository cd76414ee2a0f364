"""A running `wattflow serve`, and the faults that a pool under it must come through on any batch system."""
import contextlib
import json
import signal
import socket
import time
import urllib.request

import yaml
from support.live import read, wait_for
from support.pool_work import PATIENCE_S, Work
from support.pools import Slurm
from support.switchbeds import guardians


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Server:
    """Run by the pool's administrator. Leaving it puts the nodes back."""

    def __init__(self, admin, switch=None, **serve):
        """`switch` has further keys for every node's."""
        self.switch = switch
        self.admin, self.pool, self.port, self.process = admin, admin.pool, free_port(), None
        self.serve = {"switching": True, "interval": 0.3, "metrics": f"127.0.0.1:{self.port}", **serve}
        self.configure(admin)

    def configure(self, user, **changes):
        """Gives that account the pool's settings."""
        self.serve.update(changes)
        path = self.pool.settings(user)
        settings = yaml.safe_load(path.read_text())
        if self.switch:
            settings["types"]["small"]["switch"].update(self.switch)
        path.write_text(yaml.safe_dump({**settings, "serve": self.serve}))
        return user

    def __enter__(self):
        with open(self.admin.folder / "said", "a") as said:
            self.process = self.admin.start("serve", "--engine", self.pool.engine, "--json", stderr=said)
        self.until(lambda: self.metrics().get("looks_total"))
        return self

    def __exit__(self, *_):
        if self.process.poll() is None:
            self.stop(signal.SIGINT)

    def stop(self, number):
        self.process.send_signal(number)
        try:
            output = self.process.communicate(timeout=PATIENCE_S)[0]
        finally:
            self.process.kill()
        assert number == signal.SIGKILL or self.process.returncode == 0, self.said()
        return output and json.loads(output)

    def reload(self, **changes):
        reloads = self.metrics()["reloads_total"]
        self.configure(self.admin, **changes)
        self.process.send_signal(signal.SIGHUP)
        self.until(lambda: self.metrics().get("reloads_total", 0) > reloads)

    def said(self):
        return (self.admin.folder / "said").read_text()

    def log(self):
        return [json.loads(line) for line in (self.admin.state / "serve/log.jsonl").read_text().splitlines()]

    def metrics(self):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            lines = opener.open(f"http://127.0.0.1:{self.port}/metrics", timeout=10).read().decode().splitlines()
        except OSError:
            return {}
        return {line.split()[0].removeprefix("wattflow_"): float(line.split()[1]) for line in lines if line[0] != "#"}

    def until(self, condition):
        try:
            wait_for(lambda: self.process.poll() is not None or condition(), PATIENCE_S, 0.1)
        except AssertionError:
            raise AssertionError("it never happened\n" + self.said()) from None
        assert self.process.poll() is None, self.said()

    def await_off(self, count):
        self.until(lambda: self.metrics().get('nodes{state="off"}') == count)

    def let_look(self, times=3):
        looks = wait_for(lambda: self.metrics().get("looks_total"), PATIENCE_S, 0.1)
        self.until(lambda: self.metrics().get("looks_total", 0) >= looks + times)

    def boots(self):
        return [node for what, node in self.pool.events() if what == "boot"]


class SavingSlurm(Slurm):
    """Its nodes are switched through Slurm's own power saving."""

    def settings(self, user, *_, **others):
        return super().settings(user, {"kind": "slurm"}, **others)


def leave_hint(user, text):
    """On a held job, as a run does. Returns the words that remove it."""
    if isinstance(user.pool, Slurm):
        return "scancel", user.tool("sbatch", "--parsable", "--hold", "--comment", text, "--wrap", "true").strip()
    user.write("hint.sub", f'executable = /bin/true\nhold = true\nMY.WattflowHint = {json.dumps(text)}\nqueue\n')
    return "condor_rm", user.tool("condor_submit", "-terse", "hint.sub").split()[0]


def bad_hints_wake_nothing_and_a_greedy_one_only_its_share(admin, user):
    nodes = admin.pool.nodes
    with Server(admin) as server:
        server.await_off(len(nodes))
        soon = int(time.time()) + 600
        bad = [f"wattflow1 {soon - 700} node1:2", f"wattflow1 {soon + 10 ** 6} node1:2", "wattflow1 \t|%s\nnode1:2",
               f"wattflow1 {soon} node1:2 node2:-2", f"wattflow1 {soon} node1:{'9' * 400}",
               f"wattflow1 {soon}" + " node1:1" * 125]
        harmless = [f"wattflow1 {soon} nowhere:2", f"wattflow1 {soon} node1:2@{soon + 3000}"]
        removals = [leave_hint(user, text) for text in bad + harmless]
        server.until(lambda: server.metrics()["hints"] == 1)
        server.let_look()
        assert (server.boots(), server.metrics()["refused_hints"]) == ([], len(bad)), server.said()
        removals.append(leave_hint(user, f"wattflow1 {soon} small:999999999999"))
        server.until(lambda: server.metrics()['nodes{state="on"}'] == len(nodes) // 2)
        server.let_look(10)
        assert len(server.boots()) == len(nodes) // 2
        for words in removals:
            user.tool(*words)
        server.await_off(len(nodes))


def serve_is_restarted_under_three_workflows(admin, users):
    """Once by a signal and once by a kill. Neither wakes a node, and no task runs twice."""
    pool = admin.pool
    with Server(admin, hint_share="100%") as server:
        server.await_off(len(pool.nodes))
        works = []
        for user, policy in zip(users, ["adaptive", "adaptive", "stock"]):
            works.append(Work(server.configure(user), width=1).start("run", "--policy", policy))
            server.until(lambda: works[-1].starts("middle0") or works[-1].process.poll() is not None)
            assert works[-1].process.poll() is None, works[-1].said()
        assert any(entry.get("reason") == "hint" for entry in server.log())
        server.until(lambda: (now := server.metrics())['nodes{state="off"}'] + now["busy_nodes"]
                     == len(pool.nodes))
        for number in signal.SIGTERM, signal.SIGKILL:
            boots, off = server.boots(), server.metrics()['nodes{state="off"}']
            server.stop(number)
            server.__enter__().let_look()
            assert (server.boots(), server.metrics()['nodes{state="off"}']) == (boots, off)
        for work in works:
            work.finish()
            assert len(work.starts()) == 3
        server.await_off(len(pool.nodes))
        server.until(lambda: server.metrics()["hints"] == 0)
    assert pool.is_as_found() and "pulled-plug" not in dict(pool.events())


def serve_is_killed_for_good(admin):
    with Server(admin, grace=1) as server:
        server.await_off(len(admin.pool.nodes))
        server.stop(signal.SIGKILL)
    wait_for(lambda: admin.pool.is_as_found() and not guardians(admin), PATIENCE_S, 0.3)


def submit(user, *lines):
    """A plain job that notes its node in `ran`. The lines are for HTCondor."""
    user.write("where", f"#!/bin/sh\n{user.pool.WHERE} > ran\n").chmod(0o755)
    if isinstance(user.pool, Slurm):
        user.tool("sbatch", "-o", "/dev/null", "where")
    else:
        user.write("job.sub", "\n".join(["executable = where", "should_transfer_files = NO", *lines, "queue\n"]))
        user.tool("condor_submit", "job.sub")


@contextlib.contextmanager
def marked(path):
    path.touch()
    try:
        yield
    finally:
        path.unlink()


def the_switch_stops_answering(admin, user):
    """A plain job and a run wait, and go on once the switch is back."""
    pool = admin.pool
    with Server(admin) as server:
        server.await_off(len(pool.nodes))
        with marked(pool.folder / "silent") if isinstance(pool, Slurm) else pool.silent_switch():
            submit(user)
            work = Work(server.configure(pool.user()), waiting=[]).start("run")
            server.until(lambda: "is out of use" in server.said())
        server.until(lambda: read(user, "ran"))
        work.finish()


def a_node_never_wakes(admin, user):
    """Every node but the last is broken, and someone mends them once the run is over."""
    pool = admin.pool
    with Server(admin, {"boot_limit": 15}) as server:
        server.await_off(len(pool.nodes))
        with contextlib.ExitStack() as stack:
            for node in pool.nodes[:-1]:
                stack.enter_context(marked(pool.folder / "nodes" / node / "broken"))
            work = Work(server.configure(user), waiting=[]).start("run")
            wait_for(lambda: work.starts() or work.process.poll() is not None, 5 * PATIENCE_S, 0.5)
            work.finish()
        assert set(work.starts()) == {pool.nodes[-1]} and "did not join the pool" in server.said()
        for node in set(server.boots()) - {pool.nodes[-1]}:
            pool.control("power", "on", node if isinstance(pool, Slurm) else node.removeprefix("node"))
        server.await_off(len(pool.nodes))


def serve_is_killed_under_a_run(admin, user):
    """The guardian puts the nodes back, and the run goes on without serve."""
    with Server(admin, grace=1) as server:
        server.await_off(len(admin.pool.nodes))
        work = Work(server.configure(user), width=4, waiting=["first"]).start("run")
        work.await_start("first")
        server.stop(signal.SIGKILL)
        work.finish()
    wait_for(lambda: not guardians(admin), PATIENCE_S, 0.3)


def serve_is_not_running(admin, user):
    """The run says so, and goes on once it is."""
    server = Server(admin)
    admin("nodes", "off", "small", "--engine", admin.pool.engine)
    work = Work(server.configure(user), waiting=[]).start("run")
    work.await_words("has not woken")
    with server:
        work.finish()
    admin("nodes", "on", "small", "--engine", admin.pool.engine)


def a_run_is_killed(admin, user):
    """Its hint goes stale, so the nodes sleep again. A resume wakes them."""
    with Server(admin) as server:
        server.await_off(len(admin.pool.nodes))
        work = Work(server.configure(user)).start("run")
        work.await_start("middle0")
        work.process.kill()
        work.process.wait()
        work.let_go()
        wait_for(lambda: server.metrics()["refused_hints"] == 1, 2 * PATIENCE_S, 1)
        server.await_off(len(admin.pool.nodes))
        work.start("run", "--resume").finish()
        assert len(work.starts()) == 4


def slurm_switches_nodes_too(admin, user):
    """Slurm wakes a node for a job by itself, and someone powers a warm node down."""
    pool = admin.pool
    with Server(admin) as server:
        server.await_off(3)
        user.tool("sbatch", "-o", "/dev/null", "-w", "node2", "--wrap", "until [ -e leave ]; do sleep 0.2; done")
        server.until(lambda: server.metrics()["busy_nodes"] == 1)
        user.write("leave", "")
        server.await_off(3)
        server.reload(warm_nodes=1)
        server.until(lambda: server.metrics()['nodes{state="on"}'] == 1)
        warm = server.boots()[-1]
        pool.tool("scontrol", "update", f"nodename={warm}", "state=power_down")
        server.until(lambda: len(server.boots()) == 3 and server.metrics()['nodes{state="on"}'] == 1)
    assert not pool.is_powered(warm)
    admin("nodes", "on", warm, "--engine", "slurm")


def a_dag_keeps_its_node_between_levels(admin, user):
    """Its POST script takes much longer than the node would idle."""
    with Server(admin) as server:
        server.await_off(len(admin.pool.nodes))
        user.write("a.sub", "executable = /bin/true\nshould_transfer_files = NO\nqueue\n")
        user.write("w.dag", "JOB a a.sub\nJOB b a.sub\nSCRIPT POST a /bin/sleep 40\nPARENT a CHILD b\n")
        user.tool("condor_submit_dag", "w.dag")
        wait_for(lambda: "return value 0" in read(user, "w.dag.dagman.log"), 2 * PATIENCE_S, 0.5)
        server.await_off(len(admin.pool.nodes))
        assert len(server.boots()) == 1, server.said()


def a_deferred_job_finds_its_node_awake(admin, user):
    with Server(admin) as server:
        server.await_off(len(admin.pool.nodes))
        due = int(time.time()) + 90
        submit(user, f"deferral_time = {due}", "deferral_prep_time = 50", "deferral_window = 5",
               'requirements = Machine == "node2.test"')
        server.until(lambda: read(user, "ran"))
        assert server.boots() == ["node2"] and admin.pool.times_of("boot")[0] > due - 70


def a_job_needs_one_node_and_does_not_name_it(admin, user):
    with Server(admin, stuck_after=10) as server:
        server.await_off(len(admin.pool.nodes))
        submit(user, 'requirements = regexp("3", Machine)')
        wait_for(lambda: read(user, "ran") == "node3\n", 2 * PATIENCE_S, 0.5)
        assert "jobs-stuck" in [entry.get("reason") for entry in server.log()]
