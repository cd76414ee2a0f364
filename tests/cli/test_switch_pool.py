"""Switching the nodes of a real HTCondor pool, through real SNMP and IPMI daemons and small servers on loopback."""
import contextlib
import json
import math
import os
import re
import signal
from pathlib import Path
from unittest import mock

import pytest
from support.live import read, wait_for
from support.meterbeds import certificate, put
from support.pool_work import PATIENCE_S
from support.switch_races import Job, Race
from support.switch_work import (CYCLE, a_node_never_wakes, checks, switch, the_switch_stops_answering,
                                 wattflow_is_killed_with_nodes_off)
from support.switchbeds import bmc, guardians, journals, network_card, pdu, web_switch

pytest_plugins = ["support.switch_work"]
pytestmark = pytest.mark.xdist_group("switching")


def cycle_all(bed, admin):
    assert set(switch(admin, "off", "small").values()) == {"off"}
    assert "up" not in map(bed.state, bed.nodes)
    assert set(switch(admin, "on", "small").values()) == {"on"}
    assert bed.is_as_found() and journals(admin) == "" and guardians(admin) == []
    return [bed.events(node) for node in bed.nodes]


def test_init_writes_a_file_that_doctor_passes_and_that_switches_nothing(bed, admin):
    assert admin.json("init") == {"written": "wattflow.yml", "engine": "htcondor", "nodes": 4, "types": 1}
    written = read(admin, "wattflow.yml")
    assert "--force" in admin("init", status=2).stderr and read(admin, "wattflow.yml") == written
    assert {subject: result for subject, (result, _) in checks(admin).items()} == {
        "htcondor": "works", "rights": "works", "nodes' power": "absent"}
    assert switch(admin, "off", "node1", status=1) == {"node1.test": "it has no 'switch' in the settings"}


def test_ports_go_off_for_good_and_boot_a_few_at_a_time(bed, admin):
    bed.settings(admin, boots_at_once=2, harmless=["a-program-with-a-long-name"], figures={"metered": True})
    with (bed.having("node2", "logins", "pi sshd 2025-03-01 09:30"),
          bed.having("node3", "processes", "70 1 1000 Ss ? systemd\n71 1 65534 S ? cache\n72 1 1001 Z ? gone\n"
                                           "73 1 0 S ? slurmstepd"),
          bed.having("node4", "processes", "70 1 1000 S ? a-program-with-")):
        assert switch(admin, "off", "node[2-4]") == {"node2": "off", "node3": "off", "node4": "off"}
    assert journals(admin) == "" and admin.json("restore") == {"restored": []}
    listed = {node["name"]: node for node in admin.json("nodes", "--watch", 0.3)["nodes"]}
    assert [(node["state"], node["mean_w"], node["busy_cores"], node["memory_bytes"], node["network_bytes_s"])
            for node in map(listed.get, ["node1", "node2"])] == [("on", pytest.approx(3), 0, 2 << 30, 0),
                                                                 ("off", None, None, None, None)]
    assert checks(admin)["node2"] == ("fixable", mock.ANY)
    booting, most = set(), 0
    for node, state in map(str.split, admin("nodes", "on", "small").stderr.splitlines()):
        booting = booting | {node} if state == "booting" else booting - {node}
        most = max(most, len(booting))
    assert most == 2 and bed.is_as_found()
    assert [bed.events(node) for node in bed.nodes] == [[], CYCLE, CYCLE, CYCLE]


def test_outlets_and_bmcs(bed, admin, tmp_path):
    pem, pin = certificate(tmp_path)
    with (pdu(bed, tmp_path / "raritan", "raritan") as raritan, pdu(bed, tmp_path / "apc", "apc") as apc,
          bmc(bed, tmp_path / "bmc", 3) as ipmi,
          web_switch(bed, 4, "redfish", login="me:secret", pem=pem) as redfish):
        admin.env.update(PASSWORD="secret", AUTH="test-auth-pass", PRIVACY="test-priv-pass")
        del apc["community_file"]
        bed.settings(admin, {**raritan, "preset": "raritan", "port": 1, "verified_by_hand": True},
                     {**apc, "preset": "apc", "port": 2, "verified_by_hand": True, "user": "operator",
                      "password_env": "AUTH", "privacy_password_env": "PRIVACY"},
                     ipmi, {**redfish, "user": "me", "password_env": "PASSWORD", "pinned_key": pin})
        assert cycle_all(bed, admin) == [CYCLE, CYCLE, ["halt", "boot"], ["halt", "boot"]]


def test_plugs_and_wake_on_lan(bed, admin):
    with (web_switch(bed, 1, "shelly") as shelly, web_switch(bed, 2, "shelly", "first_shelly") as first_shelly,
          web_switch(bed, 3, "tasmota") as tasmota, network_card(bed, 4, lost_packets=1) as sleeper):
        bed.settings(admin, {**shelly, "channel": 1, "pulse": 0.2}, {**first_shelly, "verified_by_hand": True},
                     {**tasmota, "verified_by_hand": True}, sleeper)
        assert cycle_all(bed, admin) == [CYCLE, CYCLE, CYCLE, ["halt", "boot"]]
        # The pulse's proof is kept across a boot that wattflow brought about.
        assert "followed an earlier pulse" in checks(admin)["node1"][1]


def test_commands_and_any_oid(bed, admin):
    usual = json.loads((bed.folder / "switch.json").read_text())
    state = f"grep -qx none {bed.file('{name}', 'supply')} && echo Power is OFF || echo on"
    bed.settings(admin, {"kind": "command", "on": f"{bed.power(1)} on", "off": f"{bed.power(1)} soft {{name}}"},
                 {"kind": "command", "on": f"{bed.power(2)} on", "off": f"{bed.power(2)} off {{name}}",
                  "state": state, "halt": usual["halt"]},
                 {**{key: usual[key] for key in usual if key != "preset"}, "oid": "1.3.6.1.2.1.105.1.1.1.3.1",
                  "port": 3, "on": 1, "off": 2, "verified_by_hand": True},
                 {"kind": "command", "on": f"{bed.power(4)} on", "off": f"{bed.power(4)} soft {{name}}",
                  "shell": "none"})
    assert cycle_all(bed, admin) == [["halt", "boot"], CYCLE, CYCLE, ["halt", "boot"]]


@pytest.mark.parametrize("files, reasons", [
    ([("logins", "ada pts/0 2025-03-01 09:00\npi sshd 2025-03-01 09:30"), ("processes", "70 1 1001 S ? my solver"),
      ("root/var/lib/nfs/etab", "/home\t*(rw)"), ("state", "unreachable")],
     ["ada is logged in", "outside the batch system (my solver, process 70", "it exports /home", "no route to host"]),
    ([("processes", "70 1 0 S pts/2 vim"), ("processes", "70 2 0 Ss ? sshd"), ("processes", "70 1 0 S ? smbd"),
      ("root/proc/sys/kernel/random/boot_id", open("/proc/sys/kernel/random/boot_id").read().strip())],
     ["someone is logged in (vim", "someone is logged in (sshd", "it serves files", "wattflow itself runs on it"]),
    ([("processes", "70 1 0 S ? condor_starter\n71 70 65534 R ? solver"),
      ("processes", "70 1 0 S ? agent\n71 70 65534 R ? x"),
      ("processes", "70 1 0 S ? slurmstepd\n71 70 0 R ? y"), ("processes", "70 1 0 S ? pbs_mom\n71 70 999 R ? z")],
     ["runs a job on it (solver", "outside the batch system (x", "runs a job on it (y", "runs a job on it (z"])])
def test_any_use_and_any_doubt_keep_a_node_on(bed, admin, files, reasons):
    bed.settings(admin)
    with contextlib.ExitStack() as stack:
        for node, (name, text) in zip(bed.nodes, files):
            stack.enter_context(bed.having(node, name, text))
        said = switch(admin, "off", "small", status=1)
    assert [reason in said[node] for node, reason in zip(bed.nodes, reasons)] == [True] * 4, said
    assert bed.events() == [] and bed.is_as_found()


def test_a_job_a_drain_the_manager_and_never_off_keep_a_node_on(bed, admin):
    path = bed.settings(admin)
    path.write_text(path.read_text().replace("- name: node3\n", "- name: node3\n  never_off: true\n").replace(
        "node4", "head"))
    job = Job(bed, "node1")
    bed.tool("condor_drain", "-reason", "repairs", "node2")
    wait_for(job.starts, PATIENCE_S, 0.1)
    assert switch(admin, "off", "small", status=1) == {
        "node1": "it has a job, or one is about to start", "node2": "someone else has drained it",
        "node3": "it is marked never_off", "head": "the pool cannot do without it"}
    assert bed.tool("condor_status", "-direct", "node2", "-af", "DrainReason") == "repairs\n"
    bed.tool("condor_drain", "-cancel", "node2")
    assert not job.was_harmed() and bed.events() == []


def test_a_port_that_is_not_verified_is_never_cut(bed, admin):
    """Two pairs of nodes have each other's ports. The MAC table lacks the second pair, and one port has no watts."""
    bed.settings(admin, {"port": 2, "verified_by_hand": True}, {"port": 1}, {"port": 4},
                 {"port": 3, "preset": "rfc3621"}, pulse=0.2)
    address = "root/sys/class/net/eth0/address"
    with bed.having("node3", address, "02:00:00:00:aa:03"), bed.having("node4", address, "02:00:00:00:aa:04"):
        found, said = checks(admin, status=1), switch(admin, "off", "small", status=1)
    for node, evidence in zip(bed.nodes, ["on port 1", "on port 2", "did not follow", "does not list the node"]):
        assert found[node][0] == "broken" and evidence in found[node][1]
        assert "is not verified" in said[node] and evidence in said[node]
    assert bed.events() == [] and bed.is_as_found()


def test_a_halt_that_fails_or_is_ignored_leaves_the_node_in_the_pool(bed, admin, tmp_path):
    read_only = str(put(tmp_path / "community", "public"))
    with bmc(bed, tmp_path / "bmc", 3, "--soft-delay", "9999") as ipmi:
        bed.settings(admin, {"halt": "echo not allowed; exit 1"}, {"halt_limit": 1}, {**ipmi, "halt_limit": 1},
                     {"community_file": read_only})
        with bed.having("node2", "stubborn"), bed.having("node3", "stubborn"):
            said = switch(admin, "off", "small", status=1)
    assert said["node1"] == "its 'halt' fails: status 1, not allowed" and "this login cannot switch" in said["node4"]
    assert said["node2"] == said["node3"] and said["node2"].startswith("it did not halt within")
    assert bed.events() == [] and bed.is_as_found() and journals(admin) == ""


def test_silence_after_a_halt_that_failed_is_no_reason_to_cut(bed, admin):
    bed.settings(admin, {"halt": f"echo unreachable > {bed.file('node1', 'state')}; exit 1"})
    with bed.having("node1", "state", "up"):
        assert switch(admin, "off", "node1", status=1) == {"node1": "its 'halt' fails: status 1"}
    assert bed.events() == [] and bed.is_as_found() and journals(admin) == ""


def test_nor_is_it_for_whoever_takes_over_the_journal(bed, admin):
    bed.settings(admin, {"halt": f"echo unreachable > {bed.file('node1', 'state')}; exit 1"},
                 figures={"shutdown_seconds": 3})
    with bed.having("node1", "state", "up"):
        with admin.start("nodes", "off", "node1") as process:
            wait_for(lambda: "halt-failed" in journals(admin), PATIENCE_S, 0.02)
            process.kill()
        wait_for(lambda: not guardians(admin), PATIENCE_S, 0.2)
    assert bed.events() == [] and bed.is_as_found() and journals(admin) == ""


def test_no_job_is_cut_however_closely_it_comes(bed, tmp_path):
    race = Race(bed, "node1", tmp_path)
    assert {race.once("submission", 0), race.once("match", 0), race.once("match", math.inf)} <= {"on", "off"}


@pytest.mark.parametrize("fault, verb", [(a_node_never_wakes, "run"), (the_switch_stops_answering, "run"),
                                         (wattflow_is_killed_with_nodes_off, "steer")])
def test_the_workflow_ends_and_every_node_is_back(bed, operator, fault, verb):
    fault(bed, operator, verb)


def test_a_guardian_can_use_a_secret_that_its_environment_does_not_show(bed, admin):
    admin.env.update(COMMUNITY="private")
    file = bed.settings(admin, figures={"shutdown_seconds": 2})
    file.write_text(re.sub("community_file: .*", "community_env: COMMUNITY", file.read_text()))
    with admin.start("nodes", "off", "node1") as process:
        wait_for(lambda: bed.state("node1") == "halted", PATIENCE_S, 0.02)
        shown = [Path(f"/proc/{pid}/environ").read_bytes() for pid in guardians(admin)]
        process.kill()
    wait_for(lambda: not guardians(admin), PATIENCE_S, 0.2)
    assert bed.is_as_found() and journals(admin) == ""
    assert shown and b"=private" not in shown[0]


def test_restore_takes_over_from_a_dead_guardian_halfway_through_a_halt(bed, admin):
    bed.settings(admin, figures={"shutdown_seconds": 2})
    with admin.start("nodes", "off", "node1") as process:
        wait_for(lambda: bed.state("node1") == "halted", PATIENCE_S, 0.02)
        for pid in *guardians(admin), process.pid:
            os.kill(pid, signal.SIGKILL)
    assert "private" not in journals(admin) and checks(admin, status=1)["journal"][0] == "broken"
    assert admin("restore").stdout == "node1 is back on\n"
    assert bed.events("node1") == CYCLE and bed.is_as_found()
    assert bed.times_of("cut")[0] - bed.times_of("halt")[0] >= 2
