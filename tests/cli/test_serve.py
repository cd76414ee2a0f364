"""`serve` on a real Slurm cluster, for plain jobs and for runs that leave hints."""
import signal
import time

import pytest
from support import served
from support.live import read, wait_for
from support.pool_work import PATIENCE_S, Work
from support.pools import Slurm, tree_of
from support.served import Server
from support.switchbeds import guardians, journals

pytestmark = pytest.mark.xdist_group("serve")


@pytest.fixture
def admin(pools):
    pool = pools(Slurm)
    yield pool.administrator()
    pool.mend()


@pytest.fixture
def user(admin):
    return admin.pool.user()


def submit(user, name, *options, seconds=0):
    return user.tool("sbatch", "--parsable", "-o", "/dev/null", *options, "--wrap",
                     f"echo $SLURM_JOB_NODELIST > {name}; sleep {seconds}").strip()


def test_it_only_advises_until_the_settings_say_otherwise_and_reloads_them(admin):
    with Server(admin, switching=False, keep="4KiB") as server:
        server.await_off(3)
        assert "would switch node1 off" in server.said() and admin.pool.events() == []
        server.reload(switching=True, warm_nodes=1)
        server.await_off(2)
        server.reload(warm_nodes=2)
        server.until(lambda: server.metrics()['nodes{state="on"}'] == 2)
        assert len(server.boots()) == 1
        assert "no node can be switched" in admin("serve", "--engine", "slurm", status=1).stderr
        server.configure(admin, warm_nodse=3)
        for _ in range(25):
            said = server.said()
            server.process.send_signal(signal.SIGHUP)
            server.until(lambda: "did you mean 'warm_nodes'" in server.said()[len(said):])
        assert sum(path.stat().st_size for path in (admin.state / "serve").iterdir()) <= 4096
        del server.serve["warm_nodse"]
        server.reload(switching=False)
        server.until(admin.pool.is_as_found)


def test_it_wakes_what_plain_jobs_need_and_nothing_for_those_that_cannot_start(admin, user):
    with Server(admin) as server:
        server.await_off(3)
        held = submit(user, "held", "--hold")
        submit(user, "child", "--dependency", f"afterok:{held}")
        submit(user, "later", "--begin", "now+1hour")
        server.until(lambda: server.metrics()["queued_jobs"] == 3)
        server.let_look()
        assert server.boots() == []
        for options, nodes in [(["-w", "node2"], "node2"), (["-x", "node[1-2]", "--mem", "1G"], "node3"),
                               (["-N", 2, "-n", 3, "-x", "node3"], "node[1-2]")]:
            submit(user, "where", *options)
            server.until(lambda: read(user, "where").strip() == nodes)
            server.await_off(3)
        assert sorted(server.boots()) == ["node1", "node2", "node2", "node3"]
        summary = server.stop(signal.SIGINT)
    assert summary["boots"] == 4 and summary["energy_j"] < summary["always_on_j"] and admin.pool.is_as_found()


def test_it_wakes_ahead_of_a_time_to_begin_and_keeps_to_the_cap(admin, user):
    with Server(admin, power_cap=12) as server:
        server.await_off(3)
        begin = int(time.time()) + 6
        for name in "abc":
            submit(user, name, "-c", 2, "--begin", time.strftime("%FT%T", time.localtime(begin)), seconds=1)
        server.until(lambda: all(read(user, name) for name in "abc"))
        assert len(set(server.boots())) == 2
        first = next(entry for entry in server.log() if entry.get("action") == "switch-on")
        assert first["reason"] == "jobs-soon" or first["unix_s"] > begin + 1  # a look that stalled


def test_an_array_wakes_only_what_its_limit_needs_and_no_node_that_was_drained_asleep(admin, user):
    """What the jobs took is then there without an import."""
    with Server(admin) as server:
        server.await_off(3)
        admin.pool.tool("scontrol", "update", "nodename=node1", "state=drain", "reason=repairs")
        server.let_look()  # one look may have read the nodes before this, and the queue after the next line
        job = user.tool("sbatch", "--parsable", "-o", "/dev/null", "--array", "1-995:2,1000%2", "-A", "physics",
                        "--wrap", "touch ran$SLURM_ARRAY_TASK_ID; sleep 600").strip()
        server.until(lambda: server.metrics()["queued_jobs"] == 497)
        server.let_look()
        assert server.boots() == ["node2"]
        server.stop(signal.SIGTERM)
        server.__enter__().let_look()
        user.tool("scancel", job)
    (mine,) = admin.json("report", "--by", "user")["totals"]
    assert (mine["name"], mine["jobs"]) == (user.env["TESTBED_USER"], 2)
    assert mine["tasks_j"] == pytest.approx(1.25 * mine["core_s"]) and mine["core_s"] > 2
    assert "physics" in admin("report", "--by", "account", "--since", "2024-01-01").stdout
    assert admin.json("report", "--by", "user", "--since", "2200-01-01")["totals"] == []


def test_a_reload_wakes_only_the_node_that_it_lets_go_and_never_ends_serve(admin):
    path = admin.folder / "wattflow.yml"
    with Server(admin) as server:
        server.await_off(3)
        path.write_text(path.read_text().replace("name: node2", "never_off: true\n  name: node2"))
        server.process.send_signal(signal.SIGHUP)
        server.until(lambda: server.metrics().get("reloads_total") == 1)
        assert server.boots() == ["node2"] and admin.pool.is_ready("node2")
        path.write_text(path.read_text().replace("  small:\n", "  small:\n    never_off: true\n"))
        server.process.send_signal(signal.SIGHUP)
        server.until(lambda: "stay as they were: the settings enable switching, but no node" in server.said())
        server.let_look()


def test_nothing_is_switched_while_the_scheduler_is_away(admin):
    with Server(admin, warm_nodes=3) as server:
        with admin.pool.scheduler_away():
            server.until(lambda: "does not answer" in server.said())
            assert server.metrics()["pool_up"] == 0
        server.until(lambda: "answers again" in server.said())
        assert admin.pool.events() == []


def test_another_node_is_woken_for_one_that_never_boots_and_an_administrators_drain_stands(admin, user):
    pool = admin.pool
    pool.tool("scontrol", "update", "nodename=node2", "state=drain", "reason=repairs")
    with Server(admin, {"boot_limit": 3}) as server:
        server.await_off(2)
        (broken := pool.folder / "nodes/node1/broken").touch()
        try:
            submit(user, "where")
            server.until(lambda: read(user, "where") == "node3\n")
        finally:
            broken.unlink()
            pool.control("power", "on", "node1")
        server.until(lambda: ("cut", "node1") in pool.events()[pool.events().index(("up", "node1")):]
                     if ("up", "node1") in pool.events() else False)
        assert "node1 is out of use" in server.said() and pool.condition("node2") == "idle+drain repairs"
        server.switch = None  # so that the boots at the end may take their time
        server.reload()


def test_nobody_else_switches_its_nodes_however_they_spell_the_switch(admin):
    with Server(admin, warm_nodes=1) as server:
        server.await_off(2)
        other, events = admin.pool.administrator(), admin.pool.events()
        for switch in {}, {"kind": "slurm"}, {"off": "false {name}"}:
            admin.pool.settings(other, switch)
            for word in "on", "off":
                said = other("nodes", word, "small", "--engine", "slurm", status=1).stdout
                assert said.count("another wattflow") == 3
        assert admin.pool.events() == events
        work = Work(other, width=1, waiting=[]).start("run", "--policy", "timeout", "--idle-timeout", 0)
        work.finish()
        assert work.said().count("another wattflow is switching it") == 3


def test_its_journal_and_its_guardians_stay_few(admin):
    with Server(admin, grace=1) as server:
        server.await_off(3)
        for warm in 3 * [2, 0]:
            server.reload(warm_nodes=warm)
            server.await_off(3 - warm)
        assert journals(admin).count("\n") < 29 and len(guardians(admin)) == 1  # of 39 notes
        server.until(lambda: len(tree_of(server.process.pid)) == 2)
        server.stop(signal.SIGKILL)
    wait_for(lambda: admin.pool.is_as_found() and not guardians(admin), PATIENCE_S, 0.3)


def test_bad_hints(admin, user):
    served.bad_hints_wake_nothing_and_a_greedy_one_only_its_share(admin, user)


def test_a_restart_under_three_workflows(admin):
    with admin.pool.tidy_user() as one, admin.pool.tidy_user() as two, admin.pool.tidy_user() as three:
        served.serve_is_restarted_under_three_workflows(admin, [one, two, three])


def test_the_guardian_puts_the_nodes_back(admin):
    served.serve_is_killed_for_good(admin)
