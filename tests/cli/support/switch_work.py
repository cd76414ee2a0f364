"""Fixtures for one switched pool, and the faults that a workflow must come through with its nodes put back."""
import pytest
from support.live import read, wait_for
from support.pool_work import PATIENCE_S, Work
from support.switchbeds import SwitchedPool, guardians, journals, without_guardians_after

CYCLE = ["halt", "cut", "boot"]
# Unlike the default policy, this switches idle nodes off whatever it has learned.
HASTY = ["--policy", "timeout", "--idle-timeout", 1]


@pytest.fixture(scope="session")
def switched_pool():
    with SwitchedPool(4, 1, TESTBED_ADMIN="yes") as pool:
        yield pool


@pytest.fixture
def bed(switched_pool):
    """The pool, with every node up and idle. No test may cut a node that has not halted."""
    switched_pool.mend()
    yield switched_pool
    assert "pulled-plug" not in [what for what, _ in switched_pool.events()]


@pytest.fixture
def admin(bed, tmp_path):
    with without_guardians_after(bed.administrator(tmp_path)) as user:
        yield user


@pytest.fixture
def operator(bed):
    """An account that may both drain nodes and submit jobs."""
    with without_guardians_after(bed.user()) as user:
        yield user


def switch(user, word, *names, status=0):
    return {node["name"]: node["reason"] or node["state"]
            for node in user.json("nodes", word, *names, status=status)["nodes"]}


def checks(user, status=0):
    return {check["subject"]: (check["result"], check["detail"])
            for check in user.json("doctor", status=status)["checks"] if check["group"] in ("Pool", "Switches")}


def await_off(pool, work, count=3):
    wait_for(lambda: list(map(pool.state, pool.nodes)).count("off") == count or work.process.poll(), PATIENCE_S, 0.2)
    assert work.process.poll() is None, work.said()
    return [node for node in pool.nodes if pool.state(node) == "off"]


def start_with_nodes_off(pool, user, verb, *options, width=4, **keys):
    """The first task leaves three nodes idle, and the next ones want them."""
    pool.settings(user, **keys)
    work = Work(user, width=width, waiting=["first"]).start(verb, *HASTY, *options)
    return work, await_off(pool, work)


def a_node_never_wakes(pool, user, verb):
    work, off = start_with_nodes_off(pool, user, verb, boot_limit=8)
    with pool.having(off[0], "broken"):
        assert work.finish(status=1)["nodes_restored"] is False
        assert "did not join the pool within" in work.said() and "not back on" in work.said()
        assert pool.events(off[0]) == CYCLE and pool.state(off[0]) == "off"
    pool.set_power(off[0].removeprefix("node"), "on")
    wait_for(lambda: not guardians(user), PATIENCE_S, 0.5)
    assert {"target": off[0], "value": "on"} in user.json("restore")["restored"]
    assert pool.is_as_found() and journals(user) == ""


def the_switch_stops_answering(pool, user, verb):
    work, off = start_with_nodes_off(pool, user, verb)
    with pool.silent_switch():
        work.finish(status=1)
        assert "no answer from 127.0.0.1" in work.said() and [pool.state(node) for node in off] == ["off"] * 3
    wait_for(lambda: not guardians(user), PATIENCE_S, 0.5)
    assert pool.is_as_found() and journals(user) == ""


def wattflow_is_killed_with_nodes_off(pool, user, verb):
    """Before it, no other wattflow gets at the nodes. The guardian needs no settings."""
    work, off = start_with_nodes_off(pool, user, verb, width=1)
    user.write("other.yml", read(user, "wattflow.yml"))
    for file in "wattflow.yml", "other.yml":
        assert "another wattflow" in switch(user, "on", off[0], "--cluster", file, status=1)[off[0]]
    (user.folder / "wattflow.yml").unlink()
    work.process.kill()
    work.process.communicate()
    work.let_go()
    wait_for(lambda: not guardians(user), PATIENCE_S, 0.5)
    assert pool.is_as_found() and journals(user) == "" and [pool.events(node) for node in off] == [CYCLE] * 3
    if verb == "run":
        work.start(verb, "--resume").finish()
    wait_for(work.is_right, PATIENCE_S, 0.5)
