"""Fixtures for one switched pool, and ways to get its nodes off."""
import pytest
from live import wait_for
from pool_work import PATIENCE_S, Work
from power_faults import EAGER
from switchbeds import SwitchedPool, without_guardians_after

CYCLE = ["halt", "cut", "boot"]


@pytest.fixture(scope="module")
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
    work = Work(user, width=width, waiting=["first"]).start(verb, *EAGER, *options)
    return work, await_off(pool, work)
