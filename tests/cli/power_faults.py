"""Faults of nodes' power that a workflow must come through, with the right bytes and every node as it was found."""
from live import wait_for
from pool_work import PATIENCE_S, Work

# Unlike the default policy, this switches idle nodes off whatever it has learned.
EAGER = ["--policy", "timeout", "--idle-timeout", "1s"]


def with_nodes_off(user, verb):
    """The first task is kept running until every other node is off. The six after it want them all back."""
    pool = user.pool
    pool.settings(user)
    work = Work(user, width=3 * pool.slots, waiting=["first", "last"]).start(verb, *EAGER)
    spare = sorted(set(pool.nodes) - {work.await_start("first")})
    wait_for(lambda: all(pool.state(node) == "off" for node in spare), PATIENCE_S, 0.1)
    return work, spare


def assert_as_found(pool):
    assert pool.is_as_found() and not pool.times_of("pulled-plug")


def a_node_never_wakes(user, verb):
    """It is mended only for the sake of the last check."""
    work, spare = with_nodes_off(user, verb)
    with user.pool.having(spare[0], "broken"):
        work.let_go("first")
        work.await_words(f"{spare[0]} is out of use")
        work.await_start("last")
    work.finish()
    assert spare[0] not in work.starts()
    assert_as_found(user.pool)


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
