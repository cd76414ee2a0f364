"""A small DAG whose tasks can be kept waiting, and the faults that it must come through on any engine."""
import json
import time

from support.live import dag, digests, read, script, wait_for

PATIENCE_S = 120


class Work:
    """first, then `width` middle tasks, then last. Each notes where it starts, and waits while NAME.wait is there."""

    def __init__(self, user, width=2, waiting=("middle0",)):
        self.user, self.middles = user, [f"middle{i}" for i in range(width)]
        script(user, "step", f'name=$1; shift\necho "$name $({user.pool.WHERE})" >> starts\n'
                             'while [ -e "$name.wait" ]; do sleep 0.2; done\n'
                             '{ cat /dev/null "$@"; echo "$name"; } > "$name.out"')
        jobs = {"first": ("./step", "first"), **{name: ("./step", f"{name} first.out") for name in self.middles},
                "last": ("./step", "last " + " ".join(f"{name}.out" for name in self.middles))}
        dag(user, jobs, "PARENT first CHILD {0}\nPARENT {0} CHILD last\n".format(" ".join(self.middles)))
        for name in waiting:
            user.write(f"{name}.wait", "")

    def start(self, verb, *options):
        """`verb` is steer, or run for the pool's engine."""
        engine = ["--engine", self.user.pool.engine] if verb == "run" else []
        with open(self.user.home / "said", "a") as said:
            self.process = self.user.start(verb, "w.dag", "--json", *engine, *options, stderr=said)
        return self

    def said(self):
        return (self.user.home / "said").read_text()

    def await_words(self, words):
        wait_for(lambda: words in self.said() or self.process.poll() is not None, PATIENCE_S, 0.1)
        assert words in self.said(), self.said()

    def starts(self, name=None):
        """The node of each start."""
        return [line.split()[1] for line in read(self.user, "starts").splitlines() if name in (None, line.split()[0])]

    def await_start(self, name, count=1):
        wait_for(lambda: len(self.starts(name)) >= count, PATIENCE_S, 0.1)
        return self.starts(name)[count - 1]

    def let_go(self, *names):
        for path in [self.user.folder / f"{name}.wait" for name in names] or self.user.folder.glob("*.wait"):
            path.unlink()

    def is_right(self):
        return read(self.user, "last.out") == "".join(f"first\n{name}\n" for name in self.middles) + "last\n"

    def finish(self, status=0):
        self.let_go()
        try:
            output, _ = self.process.communicate(timeout=PATIENCE_S)
        finally:
            self.process.kill()
        assert self.process.returncode == status, self.said()
        summary = json.loads(output)
        assert self.is_right() and (summary["done"], summary["failed"]) == (len(self.middles) + 2, 0)
        assert list(self.user.folder.glob(".wattflow*")) == []
        return summary


def a_node_dies_under_a_job(user, verb, *options):
    work = Work(user)
    # DAGMan's job is HTCondor's to start again, when its lease ends. This is the shortest.
    user.write("middle0.sub", "job_lease_duration = 20\n" * (verb == "steer") + read(user, "middle0.sub"))
    work.start(verb, *options)
    node = work.await_start("middle0")
    user.pool.kill_node(node)
    try:
        assert work.await_start("middle0", 2) != node
        work.finish()
    finally:
        user.pool.revive_node(node)
    assert "does not answer" in work.said()


def the_scheduler_is_away(user, verb, *options, seconds=60):
    work = Work(user).start(verb, *options)
    work.await_start("middle0")
    with user.pool.scheduler_away():
        work.let_go()
        time.sleep(seconds)
        assert work.process.poll() is None, work.said()
    work.finish()
    assert len(work.starts("first")) == len(work.starts("last")) == 1


def a_job_is_held(user, verb, *options):
    work = Work(user, width=1).start(verb, *options)
    work.await_start("middle0")
    user.pool.hold()
    work.await_words("its job is held")
    assert len(work.starts("middle0")) == 1
    user.pool.release()
    work.await_start("middle0", 2)
    work.finish()


def time_plain_dagman(user, name):
    """Seconds from its submission until it has succeeded."""
    begun = time.monotonic()
    user.tool("condor_submit_dag", name)
    wait_for(lambda: "Job terminated" in read(user, f"{name}.dagman.log"), 3600, 0.05)
    assert "return value 0" in read(user, f"{name}.dagman.log")
    return time.monotonic() - begun


def time_wattflow(user, *arguments):
    begun = time.monotonic()
    user(*arguments, timeout=3600)
    return time.monotonic() - begun


def products(folder):
    """All but the files that DAGMan keeps beside a DAG."""
    return {name: digest for name, digest in digests(folder).items() if ".dag." not in name}
