"""A running `wattflow serve`, and the faults that a pool under it must come through on any batch system."""
import json
import signal
import socket
import time
import urllib.request

import yaml
from live import wait_for
from pool_work import PATIENCE_S, Work
from pools import Slurm
from switchbeds import guardians


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Server:
    """Run by the pool's administrator. Leaving it puts the nodes back."""

    def __init__(self, admin, **serve):
        self.admin, self.pool, self.port, self.process = admin, admin.pool, free_port(), None
        self.serve = {"switching": True, "interval": 0.3, "metrics": f"127.0.0.1:{self.port}", **serve}
        self.configure(admin)

    def configure(self, user, **changes):
        """Gives that account the pool's settings."""
        self.serve.update(changes)
        path = self.pool.settings(user)
        path.write_text(yaml.safe_dump({**yaml.safe_load(path.read_text()), "serve": self.serve}))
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
        looks = self.metrics()["looks_total"]
        self.until(lambda: self.metrics().get("looks_total", 0) >= looks + times)

    def boots(self):
        return [node for what, node in self.pool.events() if what == "boot"]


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
        server.await_off(len(nodes) - len(nodes) // 2)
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


def the_switch_stops_answering(admin, user):
    """On Slurm. The job waits, and runs once the switch is back."""
    silent = admin.pool.folder / "silent"
    with Server(admin) as server:
        server.await_off(len(admin.pool.nodes))
        silent.touch()
        try:
            user.tool("sbatch", "-o", "/dev/null", "--wrap", "touch ran")
            server.until(lambda: "does not answer" in server.said())
        finally:
            silent.unlink()
        server.until((user.folder / "ran").exists)
