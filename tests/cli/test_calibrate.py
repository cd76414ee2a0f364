"""calibrate, the ranks of nodes, doctor, and the task wrapper by itself."""
import platform
import signal
import subprocess

import pytest
import yaml
from pytest import approx

from conftest import PROGRAM
from support.live import read
from support.meterbeds import UNPRIVILEGED, cpufreq, fill, settings, snapshot, spend, zone

WRAPPER = PROGRAM.resolve().parents[1] / f"lib/wattflow/task-{platform.machine()}"
LAB = """# The lab, as of May.
types:
  pi: {cores: 4, idle_watts: 1, busy_watts: 2}   # from the data sheet
nodes:
  # The one by the window.
  - {name: "pi[1-3]", type: pi}
  - name: big
    cores: 8  # hyperthreads
"""


def nodes(wattflow):
    return {node["name"]: node for node in wattflow.json("nodes")["nodes"]}


def test_each_workload_and_frequency_step_is_measured_and_written(wattflow):
    policy, _ = cpufreq(wattflow, scaling_available_frequencies="2000000 3000000")
    before = snapshot(wattflow.sysfs)
    wattflow.write("wattflow.yml", f"""levers: [frequency] # allowed
nodes:
  - name: localhost # this one
    cores: 1
    meter: {{kind: command, command: cat {policy}/scaling_max_freq, unit: 0.00001W, interval: 50ms}}
""")
    result, = wattflow.json("calibrate", "--seconds", 0.6, "--even-if-busy")["nodes"]
    assert [(point["workload"], point["cores"], point["frequency_mhz"]) for point in result["points"]] == [
        ("idle", 0, None), *(("cpu", cores, None) for cores in (0.25, 0.5, 0.75, 1)), ("memory", 1, None),
        ("disk", 1, None), ("cpu", 1, 3000), ("cpu", 1, 2000)]
    assert result["idle_w"] == approx(30) and 19.9 < result["points"][-1]["power_w"] < 28
    assert all(point["work_per_j"] > 0 for point in result["points"][1:])
    text = read(wattflow, "wattflow.yml")
    node, = yaml.safe_load(text)["nodes"]
    assert "# allowed" in text and "# this one" in text and snapshot(wattflow.sysfs) == before
    assert [step["mhz"] for step in node["frequency_steps"]] == [3000, 2000] and len(node["curve"]) >= 3
    assert nodes(wattflow)["localhost"]["idle_w"] == result["idle_w"]


def test_a_busy_node_and_one_without_a_meter_are_refused(wattflow):
    settings(wattflow, {"name": "localhost", "cores": 1})
    before = read(wattflow, "wattflow.yml")
    assert "no meter" in wattflow("calibrate", status=1).stderr
    fill(wattflow.sysfs / "class/hwmon/hwmon0", name="power_meter", power1_average=10**7)
    with subprocess.Popen(["sh", "-c", "while :; do :; done"]) as other:
        try:
            assert "is busy" in wattflow("calibrate", "--seconds", 0.4, status=1).stderr
        finally:
            other.kill()
    assert read(wattflow, "wattflow.yml") == before


@pytest.mark.parametrize("table", [
    "load,watts\n0,3\n0.25,4.5\n1,6\n",
    "\ufeffMeasured on a Tuesday\r\n\r\nLoad (%);Power (mW)\r\n100;6000\r\n25;4500,0\r\n0;3000\r\n",
    "test,load,PkgWatt,RAMWatt\na,idle,2,1\na,25,3.5,1\na,50,,\na,99.8,5,1\nmemory,100,5,4\n",
    "cores\twatts\n0\t2.9\n0\t3.1\n1\t4.5\n4\t6\n"])
def test_a_table_from_elsewhere_changes_one_node_and_keeps_the_comments(wattflow, table):
    wattflow.write("wattflow.yml", LAB)
    wattflow.write("table.csv", table)
    wattflow("calibrate", "--from", "table.csv", "--node", "pi2")
    assert {name: (node["idle_w"], node["busy_w"]) for name, node in nodes(wattflow).items()} == {
        "pi1": (1, 2), "pi2": (3, 6), "pi3": (1, 2), "big": (None, None)}
    text = read(wattflow, "wattflow.yml")
    assert all(line[line.index("#"):] in text for line in LAB.splitlines() if "#" in line) and "25%: 4.5" in text


@pytest.mark.parametrize("table, message", [
    ("a,b,c\n1,2,3\n", "needs the columns"), ("load,watts\n0,3\n0.5,4\n", "must go from"),
    ("load,watts\n0,0\n1,4\n", "0 W"), ("cores,watts\n0,3\n8,9\n", "up to 8 cores, but pi1 has 4"),
    ("load,watts\n0,5\n1,4\n", "fewer watts")])
def test_a_bad_table_changes_nothing(wattflow, table, message):
    wattflow.write("wattflow.yml", LAB)
    wattflow.write("table.csv", table)
    assert message in wattflow("calibrate", "--from", "table.csv", "--node", "pi", status=2).stderr
    assert read(wattflow, "wattflow.yml") == LAB


def test_calibrated_watts_are_no_longer_assumed(wattflow):
    settings(wattflow, {"name": "own", "type": "t", "watts_assumed": True}, {"name": "typed", "type": "t"},
             types={"t": {"cores": 4, "idle_watts": 1, "busy_watts": 2, "watts_assumed": True}})
    wattflow.write("table.csv", "load,watts\n0,3\n100,6\n")
    wattflow("calibrate", "--from", "table.csv", "--node", "t")
    assert [node["idle_w"] for node in nodes(wattflow).values()] == [3, 3]


def test_figures_do_not_reach_another_node_through_an_anchor(wattflow):
    text = "nodes:\n  - &first {name: a, cores: 4}\n  - {<<: *first, name: b}\n"
    wattflow.write("wattflow.yml", text)
    wattflow.write("table.csv", "load,watts\n0,3\n100,6\n")
    assert "b would get" in wattflow("calibrate", "--from", "table.csv", "--node", "a", status=1).stderr
    assert read(wattflow, "wattflow.yml") == text


def test_nodes_are_ranked_and_the_cost_of_taking_them_as_equal_is_shown(wattflow):
    figures = {"a": (12, 40), "b": (10, 60), "c": (14, 50), "d": (20, 90)}
    known = [{"name": name, "type": "t", "idle_watts": idle, "busy_watts": busy}
             for name, (idle, busy) in figures.items()]
    settings(wattflow, {"name": "unknown", "cores": 64}, *known, types={"t": {"cores": 4}})
    listing = wattflow.json("nodes")
    assert [(node["name"], node["work_rank"], node["idle_rank"]) for node in listing["nodes"]] == [
        ("a", 1, 2), ("c", 2, 3), ("b", 3, 1), ("d", 4, 4), ("unknown", None, None)]
    spread, = (kind for kind in listing["types"] if kind["name"] == "t")
    assert spread["blind_idle_cost_fraction"] == approx(14 / 11 - 1)
    assert spread["blind_busy_cost_fraction"] == approx(60 / 45 - 1)


def test_doctor_gives_the_fix_and_needs_no_privileges(wattflow):
    zone(wattflow, 0, "package-0").chmod(0)
    done = subprocess.run([*UNPRIVILEGED, wattflow.program, "doctor"], env=wattflow.env, cwd=wattflow.folder,
                          capture_output=True, text=True, check=True)
    assert "udev/rules.d" in done.stdout and "modelled" in done.stdout


def test_the_wrapper_is_static_and_ends_as_its_task_did(wattflow):
    def wrap(report, text):
        return subprocess.run([WRAPPER, report, "sh", "-c", text], env=wattflow.env, cwd=wattflow.folder,
                              capture_output=True, text=True)

    assert b"ld-linux" not in WRAPPER.read_bytes()[:4096]
    done = wrap("report", spend(zone(wattflow, 0, "package-0", 262_140), 12) + "echo out; exit 3")
    report = yaml.safe_load(read(wattflow, "report"))
    assert (done.returncode, done.stdout, report["energy_j"], report["energy_basis"]) == (3, "out\n", 12, "measured")
    assert wrap("report", "kill -TERM $$").returncode == -signal.SIGTERM
    assert wrap("no/such/folder", "echo out").stdout == "out\n"
