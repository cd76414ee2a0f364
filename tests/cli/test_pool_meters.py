"""Meters of a pool's nodes: ports of a switch, and the task wrapper's readings from inside a node."""
import re
import shutil

import pytest
from pytest import approx

from support.live import dag, read, script, task, workflow
from support.meterbeds import daemon, fill, put, settings, table
from support.pools import EVERY_SYSTEM

pytestmark = pytest.mark.parametrize("system", EVERY_SYSTEM)


@pytest.fixture
def user(pools, system):
    return pools(system).user()


def describe_pool(user, meter):
    settings(user, {"name": "node[1-3]", "cores": 2, "idle_watts": 2, "busy_watts": 6, "meter": meter})


def assert_adds_up(user, summary):
    assert sum(row["energy_j"] for row in table(user, "attempts")) == approx(summary["energy_parts"]["tasks_j"])
    assert sum(row["energy_j"] for row in table(user, "components") if row["counted"]) == approx(summary["energy_j"])


@pytest.mark.parametrize("verb", ["run", "steer"])
def test_each_node_gets_its_ports_energy(user, tmp_path, verb):
    if verb == "steer" and user.pool.engine != "htcondor":
        pytest.skip("only HTCondor has DAGMan")
    dag(user, {"a": ("/bin/sleep", "1"), "b": ("/bin/sleep", "1")})
    with daemon("poe-switch", tmp_path / "switch", "--ports", "3") as switch:
        for port in 1, 2, 3:
            put(switch.folder / f"port/{port}/mw", 2000 + 1000 * port)
        describe_pool(user, {"kind": "snmp", "host": switch.address, "preset": "netgear-gs110tp", "port": "[1-3]"})
        summary = user.json(verb, "w.dag", *["--engine", user.pool.engine] * (verb == "run"))
    assert summary["energy_basis"] == "measured" and summary["energy_parts"]["tasks_j"] > 0
    assert [row["energy_j"] / summary["makespan_s"] for row in table(user, "node_energy")] == approx([3, 4, 5])
    assert_adds_up(user, summary)


def test_a_node_whose_meters_secret_is_the_administrators_is_modelled(user, tmp_path):
    user.write("secret", "private\n").chmod(0)
    user.write("open", "public\n")
    dag(user, {"a": ("/bin/sleep", "1")})
    verbs = [["run", "w.dag", "--engine", user.pool.engine], ["nodes", "--engine", user.pool.engine]]
    with daemon("poe-switch", tmp_path / "switch", "--ports", "3") as switch:
        put(switch.folder / "port/3/mw", 5000)
        meter = {"kind": "snmp", "host": switch.address, "preset": "netgear-gs110tp"}
        settings(user, *({"name": f"node{port}", "cores": 2, "idle_watts": 2, "busy_watts": 6,
                          "meter": {**meter, "port": port, "community_file": name}}
                         for port, name in enumerate(["secret", "secret", "open"], 1)))
        for verb in verbs + [["steer", "w.dag"]] * (user.pool.engine == "htcondor"):
            done = user(*verb)
            assert re.search(r"node2.*may not read its secret", done.stdout + done.stderr)
            if verb[0] != "nodes":
                counted = [row["meter"] for row in table(user, "components") if row["counted"]]
                assert counted == ["model", "model", "snmp"]


@pytest.mark.parametrize("files", ["shared", "transfer"])
def test_the_wrapper_brings_back_a_nodes_own_readings(user, files):
    """Jobs inherit WATTFLOW_SYSFS, so each node's wrapper finds this meter."""
    if files == "transfer" and user.pool.engine != "htcondor":
        pytest.skip("only HTCondor transfers files")
    fill(user.sysfs / "class/hwmon/hwmon0", name="power_meter", power1_average=200 * 10**6)
    describe_pool(user, "auto")
    workflow(user, task("a", "sleep 2; echo $# > a", outputs=["a"]), task("b", "sleep 1; echo b > b", outputs=["b"]))
    summary = user.json("run", "w.json", "--engine", user.pool.engine, "--files", files)
    assert summary["energy_basis"] == "mixed" and "by hwmon (whole node)" in summary["energy_note"]
    attempts = table(user, "attempts")
    measured_j = sum(row["energy_j"] for row in table(user, "components") if row["meter"] == "hwmon")
    assert 200 * 1.9 < measured_j <= 200 * sum(row["end_us"] - row["start_us"] for row in attempts) / 1e6 + 1e-6
    assert read(user, "a") == "0\n" and all(row["energy_j"] > 50 for row in attempts)
    assert_adds_up(user, summary)


def test_the_wrappers_command_line_shows_none_of_a_tasks_variables(user):
    describe_pool(user, "auto")
    script(user, "look", 'echo "$TOKEN" > got; tr "\\0" " " < /proc/$PPID/cmdline > shown')
    dag(user, {"look": ("./look", "")})
    user.write("look.sub", read(user, "look.sub").replace("getenv = ", "getenv = TOKEN, "))
    user.env["TOKEN"] = "sesame"
    user("run", "w.dag", "--engine", user.pool.engine)
    assert read(user, "got") == "sesame\n" and "/task-" in read(user, "shown") and "sesame" not in read(user, "shown")


def test_where_the_wrapper_cannot_start_the_task_runs_without_it(user):
    for part in "bin", "lib":
        shutil.copytree(user.program.parents[1] / part, user.home / part)
    user.program = user.home / "bin/wattflow"
    wrapper, = user.home.glob("lib/wattflow/task-*")
    wrapper.rename(wrapper.with_name("task-vax"))
    describe_pool(user, "rapl")
    workflow(user, task("a", "echo done > a", outputs=["a"]))
    done = user("run", "w.json", "--engine", user.pool.engine)
    assert read(user, "a") == "done\n" and "modelled" in done.stdout and "brought no reading" in done.stderr
