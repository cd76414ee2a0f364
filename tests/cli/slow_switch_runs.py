"""Runs that switch nodes, beyond those that fit the ordinary tests' time. tests/accept/switching-runs runs them."""
import json
import os
import signal
import time

import pytest
from support.live import read, task, wait_for, workflow
from support.meterbeds import web_server
from support.pool_work import PATIENCE_S, Work
from support.switch_work import (CYCLE, HASTY, a_node_never_wakes, await_off, start_with_nodes_off, switch,
                                 the_switch_stops_answering, wattflow_is_killed_with_nodes_off)
from support.switchbeds import Relay, SwitchedPool, bmc, guardians, journals

pytest_plugins = ["support.switch_work"]


@pytest.mark.parametrize("fault, verb", [(a_node_never_wakes, "steer"), (the_switch_stops_answering, "steer"),
                                         (wattflow_is_killed_with_nodes_off, "run")])
def test_the_workflow_ends_and_every_node_is_back(bed, operator, fault, verb):
    fault(bed, operator, verb)


@pytest.mark.parametrize("verb", ["run", "steer"])
def test_advice_switches_nothing(bed, operator, verb):
    bed.settings(operator)
    work = Work(operator, width=1, waiting=["first"]).start(verb, "--advise", *HASTY)
    work.await_words("advice, not followed")
    work.finish()
    assert "switch-off" in [event["kind"] for event in operator.json("explain", "last")["events"]]
    assert bed.events() == [] and not (operator.state / "changes").exists()


def test_the_published_redfish_system_and_a_bmc_that_must_be_forced(bed, admin, shared, tmp_path):
    system = json.loads((shared / "testbeds/redfish/v1/Systems/437XR1138R2/index.json").read_text())
    relay = Relay(bed, 1)
    with (web_server(lambda *request: relay.redfish(*request, system=system)) as (url, _),
          bed.having("node1", "root/sys/class/dmi/id/product_uuid", system["UUID"]),
          bmc(bed, tmp_path / "bmc", 2, "--soft-delay", "9999") as ipmi):
        bed.settings(admin, {"kind": "redfish", "url": url}, {**ipmi, "halt_limit": 3})
        switch(admin, "off", "node[1-2]")
        switch(admin, "on", "node[1-2]")
    assert [bed.events("node1"), bed.events("node2")] == [["halt", "boot"], CYCLE]
    assert bed.times_of("cut")[0] - min(bed.times_of("halt")) >= 3


def test_nodes_come_back_within_the_power_cap(bed, operator):
    """Four idle nodes draw 12 W, and each boot 7 W more."""
    work, off = start_with_nodes_off(bed, operator, "run", "--power-cap", "20W", width=1, figures={"boot_watts": 10})
    with bed.having(off[0], "boot_s", 3), bed.having(off[1], "boot_s", 3), bed.having(off[2], "boot_s", 3):
        work.finish()
    first, second, third = bed.times_of("boot")
    assert second - first >= 3 and third - second >= 3 and bed.is_as_found()


def test_a_job_that_needs_a_sleeping_node_gets_one_within_the_power_cap(bed, operator):
    """Its description changes after wattflow has read it. The cap has room for one more node."""
    work, off = start_with_nodes_off(bed, operator, "steer", "--power-cap", "10W", width=1)
    operator.write("last.sub", f'requirements = Machine == "{off[0]}.test"\n' + read(operator, "last.sub"))
    work.let_go()
    wait_for(lambda: work.starts("last"), 600, 1)
    began = time.time()
    work.finish()
    assert "keeps 2 off" in work.said() and len([when for when in bed.times_of("boot") if when < began]) == 1


def test_a_dead_node_holds_up_only_the_run_that_woke_it(bed, operator):
    work, off = start_with_nodes_off(bed, operator, "run", width=1, boot_limit=40)
    with bed.having(off[0], "broken"):
        work.finish(status=1)
        began = time.monotonic()
        work.start("run", "--fastest").finish(status=1)
        assert time.monotonic() - began < 40 and f"{off[0]} is out of use" in work.said()
    assert bed.events(off[0]) == CYCLE


def test_switching_by_hand_overrules_a_dead_run(bed, operator):
    work, off = start_with_nodes_off(bed, operator, "run", width=1)
    for pid in *guardians(operator), work.process.pid:
        os.kill(pid, signal.SIGKILL)
    work.process.communicate()
    switch(operator, "off", off[0])
    wait_for(lambda: not guardians(operator), PATIENCE_S, 0.5)
    assert [bed.state(node) for node in off] == ["off", "up", "up"] and journals(operator) == ""
    work.start("run", "--resume").finish()


def test_the_planner_rests_idle_nodes_and_counts_their_boots_apart(bed, operator):
    bed.settings(operator, figures={"metered": True})
    workflow(operator, task("long", "sleep 25", runtimeInSeconds=25))
    summary = operator.json("run", "--engine", "htcondor", "w.json")
    assert sorted(map(bed.events, bed.nodes)) == [[], CYCLE, CYCLE, CYCLE] and bed.is_as_found()
    assert summary["restore_j"] > 3 * 3 * 0.2 and summary["energy_j"] < 0.6 * 4 * 3 * summary["makespan_s"]
    boots = [float(path.read_text().split()[1]) for path in operator.state.glob("nodes/*")]
    assert summary["restore_j"] == pytest.approx(3 * sum(boots), rel=0.1)


def test_a_node_found_off_goes_back_off_and_one_with_a_login_works_on(bed, operator):
    bed.settings(operator)
    switch(operator, "off", "node4")
    with bed.having("node2", "logins", "ada pts/0"), bed.having("node3", "logins", "ada pts/0"):
        work = Work(operator, width=4, waiting=["first", *(f"middle{i}" for i in range(4))]).start("run", *HASTY)
        work.await_words("node3 stays on: ada is logged in")
        work.let_go("first")
        wait_for(lambda: set(work.starts()) == set(bed.nodes), PATIENCE_S, 0.5)
        work.finish()
    assert work.said().count("node3 stays on") == 1 and bed.events("node3") == []
    assert bed.events("node4") == [*CYCLE, "halt", "cut"] and journals(operator) == ""


def test_a_late_node_is_taken_back(bed, operator):
    work, off = start_with_nodes_off(bed, operator, "run", width=5, boot_limit=8)
    for i in range(5):
        operator.write(f"middle{i}.wait", "")
    with bed.having(off[0], "boot_s", 15):
        work.let_go("first")
        work.await_words(f"{off[0]} is out of use: it did not join the pool")
        wait_for(lambda: off[0] in work.starts(), PATIENCE_S, 0.5)
    work.finish()
    assert bed.is_as_found() and journals(operator) == ""


def test_a_successor_adopts_the_journal_and_wakes_nothing(bed, operator):
    work, off = start_with_nodes_off(bed, operator, "run", width=1)
    for pid in *guardians(operator), work.process.pid:
        os.kill(pid, signal.SIGKILL)
    work.process.communicate()
    work.start("run", "--resume", *HASTY)
    wait_for(lambda: guardians(operator), PATIENCE_S, 0.2)
    time.sleep(5)
    assert [bed.events(node) for node in off] == [["halt", "cut"]] * 3
    work.finish()
    assert bed.is_as_found() and journals(operator) == ""


def test_a_signal_puts_nodes_back_and_cycles_are_counted_across_runs(bed, operator):
    work, off = start_with_nodes_off(bed, operator, "run", cycles_an_hour=1)
    work.process.terminate()
    work.process.communicate(timeout=PATIENCE_S)
    assert work.process.returncode == 128 + signal.SIGTERM and bed.is_as_found() and guardians(operator) == []
    work.start("run", "--fresh", *HASTY).await_words("it has had its cycles_an_hour")
    work.finish()
    assert [bed.events(node) for node in off] == [CYCLE] * 3


def test_a_node_halted_while_the_switch_is_silent_is_cycled_later(bed, admin):
    bed.settings(admin, figures={"shutdown_seconds": 5})
    with admin.start("nodes", "off", "node1") as process:
        wait_for(lambda: bed.state("node1") == "halted", PATIENCE_S, 0.05)
        with bed.silent_switch():
            assert "no answer from" in process.communicate(timeout=PATIENCE_S)[0] and process.returncode == 1
    wait_for(lambda: not guardians(admin), PATIENCE_S, 0.5)
    assert bed.events("node1") == CYCLE and bed.is_as_found()


def test_a_node_that_someone_else_wakes_is_noticed(bed, operator):
    work, off = start_with_nodes_off(bed, operator, "run", width=1, boot_limit=10)
    bed.set_port(off[0].removeprefix("node"), True)
    wait_for(lambda: bed.events(off[0]) == [*CYCLE, "halt", "cut"], PATIENCE_S, 0.5)
    await_off(bed, work)
    work.finish()
    assert bed.is_as_found()


@pytest.mark.skipif(os.geteuid() != 0, reason="a personal pool has no ordinary user")
def test_an_ordinary_user_runs_without_the_switches_or_their_secret():
    with SwitchedPool(2, 1) as pool:
        user = pool.user()
        pool.settings(user)
        (pool.folder / "community").chmod(0o600)
        work = Work(user, waiting=[]).start("run", *HASTY)
        work.finish()
        assert "no node will be switched: this account may not drain" in work.said() and pool.events() == []
