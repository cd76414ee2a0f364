"""Meters in a live run: the measured ledger, the samples, and what the controller hears."""
import subprocess

from pytest import approx

from support.live import task, workflow
from support.meterbeds import BRIEF_CHILDREN, UNPRIVILEGED, fill, gpus, settings, spend, table, web_server, zone

PARTS = ["tasks_j", "idle_j", "boots_j", "others_j", "own_j"]


def plug(wattflow, watts, **node):
    fill(wattflow.sysfs / "class/hwmon/hwmon0", name="power_meter", power1_average=watts * 10**6)
    settings(wattflow, {"name": "localhost", "cores": 4, **node})


def assert_adds_up(wattflow, summary):
    node, = table(wattflow, "node_energy")
    assert sum(node[part] for part in PARTS) == approx(node["energy_j"]) == summary["energy_j"]
    assert sum(row["energy_j"] for row in table(wattflow, "attempts")) == approx(node["tasks_j"])
    assert sum(row["energy_j"] for row in table(wattflow, "components") if row["counted"]) == approx(node["energy_j"])
    return node


def test_three_tasks_on_one_node_add_up_to_the_node(wattflow):
    plug(wattflow, 200, idle_watts=50, busy_watts=250)
    workflow(wattflow, task("many", BRIEF_CHILDREN % 120), task("few", BRIEF_CHILDREN % 40), task("none", "sleep 1.2"))
    summary = wattflow.json("run", "w.json", "-j3")
    assert summary["energy_basis"] == "measured" and "by hwmon (whole node)" in summary["energy_note"]
    assert summary["energy_j"] == approx(200 * summary["makespan_s"])
    node = assert_adds_up(wattflow, summary)
    assert node["idle_j"] >= 50 * summary["makespan_s"] * 0.999
    many, few, none = (row["energy_j"] for row in sorted(table(wattflow, "attempts"), key=lambda row: row["task"]))
    assert many > few > 3 * none
    kinds = wattflow.json("report")["kinds"]
    assert sum(kind["energy_j"] for kind in kinds) == approx(node["tasks_j"])
    assert sum(row["count"] for row in table(wattflow, "samples")) >= 2


def test_overlapping_zones_and_a_retry_in_a_run(wattflow):
    package, core = zone(wattflow, 0, "package-0", 262_100), zone(wattflow, "0:0", "core")
    settings(wattflow, retries=1)
    work = spend(package, 40) + spend(core, 30) + "sleep 0.6; "
    workflow(wattflow, task("a", work + "test -e tried || { touch tried; false; }"))
    summary = wattflow.json("run", "w.json")
    assert (summary["energy_j"], summary["energy_basis"]) == (approx(80), "measured")
    assert_adds_up(wattflow, summary)
    assert {row["name"]: (row["counted"], round(row["energy_j"])) for row in table(wattflow, "components")} == {
        "package-0": (1, 80), "core-0": (0, 60)}
    assert len(table(wattflow, "attempts")) == 2


def test_four_tasks_share_one_gpu(wattflow):
    card, = gpus(wattflow, {"energy_mj": 1000})
    settings(wattflow, {"name": "localhost", "cores": 4, "idle_watts": 1, "busy_watts": 1})
    ready = "touch $0; until [ -e t0 -a -e t1 -a -e t2 -a -e t3 ]; do sleep 0.1; done; "
    commands = [ready + (spend(card / "energy_mj", 1200, 1e3) + "sleep 0.6; touch end" if i == 0 else
                         "until [ -e end ]; do sleep 0.1; done") for i in range(4)]
    workflow(wattflow, *(task(f"t{i}", ["sh", "-c", command, f"t{i}"]) for i, command in enumerate(commands)))
    summary = wattflow.json("run", "w.json", "-j4")
    assert assert_adds_up(wattflow, summary)["tasks_j"] == approx(1200) and summary["energy_basis"] == "mixed"
    assert all(0 < row["energy_j"] < 1200 for row in table(wattflow, "attempts"))


def test_the_controller_hears_of_a_node_that_draws_too_much(wattflow):
    plug(wattflow, 200, idle_watts=20, busy_watts=40)
    found = f"'{wattflow.program}' explain --json | grep -q overdraw"
    workflow(wattflow, task("a", f"for i in $(seq 60); do sleep 1; [ $i -gt 9 ] && {found} && exit; done; false"),
             task("b", "true", ["a"]))
    assert wattflow.json("run", "w.json")["done"] == 2
    wattflow("explain", "--verify")


def test_a_dead_meter_leaves_the_model_and_is_reported(wattflow):
    with web_server(lambda _: None) as (url, _):
        settings(wattflow, {"name": "localhost", "cores": 2, "idle_watts": 7, "busy_watts": 7,
                            "meter": {"kind": "shelly", "url": url}})
        workflow(wattflow, task("a", "sleep 0.2"))
        done = wattflow("run", "w.json")
    assert "modelled from the watts of localhost" in done.stdout and done.stderr.count("Outage") == 1
    totals = table(wattflow, "totals")[-1]
    assert totals["energy_j"] == approx(7 * totals["elapsed_s"])


def test_a_bad_meter_is_refused_before_any_task(wattflow):
    settings(wattflow, {"name": "localhost", "meter": {"kind": "snpm"}})
    workflow(wattflow, task("a", "touch ran"))
    assert "did you mean 'snmp'" in wattflow("run", "w.json", status=2).stderr
    assert not (wattflow.folder / "ran").exists()


def test_with_no_meter_and_no_privileges_a_run_says_once_what_is_modelled(wattflow):
    zone(wattflow, 0, "package-0").chmod(0)
    workflow(wattflow, task("a", "true"), task("b", "true"))
    done = subprocess.run([*UNPRIVILEGED, wattflow.program, "run", "w.json"], env=wattflow.env, cwd=wattflow.folder,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=True)
    assert done.stdout.count("modelled from the default of 2.5 W") == 1 == done.stdout.count("udev/rules.d")
