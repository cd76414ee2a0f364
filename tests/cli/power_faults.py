"""Faults of nodes' power that a workflow must come through, with the right bytes and every node as it was found."""
from live import read, wait_for
from pool_work import PATIENCE_S, Work

# Unlike the default policy, this switches idle nodes off whatever it has learned.
EAGER = ["--policy", "timeout", "--idle-timeout", "1s"]


def with_nodes_off(user, verb, *switches):
    """The first task is kept running until every other node is off. The six after it want them all back."""
    pool = user.pool
    pool.settings(user, *switches)
    work = Work(user, width=3 * pool.slots, waiting=["first", "last"]).start(verb, *EAGER)
    spare = sorted(set(pool.nodes) - {work.await_start("first")})
    wait_for(lambda: all(pool.state(node) == "off" for node in spare), PATIENCE_S, 0.1)
    return work, spare


def assert_as_found(pool):
    assert pool.is_as_found() and not pool.times_of("pulled-plug")


def a_node_never_wakes(user, verb):
    """Someone mends it before the end, or it could not be as it was found."""
    pool = user.pool
    work, _ = with_nodes_off(user, verb, {}, {"boot_limit": "3s"})
    with pool.having("node2", "broken"):
        work.let_go("first")
        work.await_words("node2 is out of use")
        work.await_start("last")
    pool.set_power(2, "on")
    wait_for(lambda: pool.is_ready("node2"), PATIENCE_S, 0.5)
    work.finish()
    assert "node2" not in work.starts()
    assert_as_found(pool)


def the_switch_stops_answering(user, verb):
    work, spare = with_nodes_off(user, verb)
    with user.pool.silent_switch():
        work.let_go("first")
        work.await_start("last")
        assert all(user.pool.state(node) == "off" for node in spare)
    work.finish()
    assert_as_found(user.pool)


def wattflow_is_killed_with_nodes_off(user, verb):
    work, _ = with_nodes_off(user, verb)
    work.process.kill()
    work.process.wait()
    user.pool.await_as_found()
    if verb == "steer":
        work.let_go()
        wait_for(work.is_right, PATIENCE_S, 0.2)
    else:
        work.start("run", "--resume").await_words("took over 1 job")
        work.finish()
    assert len(work.starts("first")) == 1
    assert_as_found(user.pool)


def advice_switches_nothing(user, verb):
    user.pool.settings(user)
    work = Work(user, width=1, waiting=["first"]).start(verb, "--advise", *EAGER)
    work.await_words("advice, not followed")
    work.finish()
    assert user.pool.events() == []
    assert "switch-off" in [event["kind"] for event in user.json("explain", "last")["events"]]


def a_job_needs_a_node_that_is_off(user, verb):
    """Its description is changed after wattflow has read it, which only DAGMan sees."""
    work, spare = with_nodes_off(user, verb)
    user.write("last.sub", f'requirements = Machine == "{spare[-1]}.test"\n' + read(user, "last.sub"))
    work.let_go()
    work.process.wait(timeout=600)
    work.finish()
    assert work.starts("last") == spare[-1:]
    assert_as_found(user.pool)
