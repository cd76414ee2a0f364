"""Imported runs get their energy from power logs and curves, and give models back."""
import re

from support import job_logs as logs
from support import power_logs
import pytest
from support.job_logs import EPOCH, JOULES
from support.power_logs import POWER_LOGS
from pytest import approx


def load(wattflow, power, *options, **expected):
    wattflow.write("jobs.csv", logs.table())
    wattflow.write("power", power)
    return (wattflow if expected else wattflow.json)("import", "jobs.csv", "--power", "power", *options, **expected)


@pytest.mark.parametrize("name", POWER_LOGS)
def test_every_meter_gives_the_same_energy(wattflow, name):
    run = load(wattflow, *POWER_LOGS[name])
    assert (run["energy_j"], run["energy_basis"]) == (approx(JOULES, rel=0.003), "measured")
    assert sum(run["energy_parts"].values()) == approx(run["energy_j"])


@pytest.mark.parametrize("curve", [
    "load,watts,threads\n0,95,32\n50,180,32\n100,250,32\n", "cores;watts\n0;95\n1;120\n2;140\n",
    "watts,load\n95,0\n250,100\n", "Auslastung (%),Watt\n0,95\n100,250\n",
    "Target Load,Average Active Power (W)\n100%,250\n50%,180\nActive Idle,95\n",
    "test,threads,load,PkgWatt\ncpu,2,0,10\ncpu,2,100,50\n"])
def test_a_curve_is_not_taken_for_a_power_log(wattflow, curve):
    assert "--curve" in load(wattflow, curve, status=2).stderr
    assert wattflow.json("import", "jobs.csv", "--curve", "power")["energy_basis"] == "modelled"


@pytest.mark.parametrize("power", ["time,watts\n0,95\n50,180\n100,120\n", "Seconds,n1 (W)\n0,95\n1,180\n",
                                   *(content for content, *_ in POWER_LOGS.values())], ids=["time", "s", *POWER_LOGS])
def test_a_power_log_is_not_taken_for_a_curve(wattflow, power):
    wattflow.write("jobs.csv", logs.table())
    wattflow.write("power", power)
    assert "--power" in wattflow("import", "jobs.csv", "--curve", "power", status=2).stderr


@pytest.mark.parametrize("time", ["time", "Zeit"])
def test_a_power_log_may_also_hold_the_load(wattflow, time):
    rows = "".join(f"{EPOCH + second},50,20\n" for second in range(-10, 300, 10))
    assert load(wattflow, f"{time},load,watts\n{rows}")["energy_basis"] == "measured"


def test_the_fitted_cluster_file_models_the_run_again(wattflow):
    run = load(wattflow, *POWER_LOGS["counter"], "--cores", 2, "--write-cluster", "lab.yml")
    assert [(node["idle_w"], node["energy_j"]) for node in run["nodes"]] == [
        approx((10, 2400), rel=0.002), approx((10, 2200), rel=0.002)]
    assert run["energy_parts"]["tasks_j"] == approx(130 * 20, rel=0.002)
    assert wattflow.json("import", "jobs.csv", "--cluster", "lab.yml")["energy_j"] == approx(JOULES, rel=0.002)
    assert "exists" in load(wattflow, *POWER_LOGS["counter"], "--write-cluster", "lab.yml", status=2).stderr


@pytest.mark.parametrize("heading", ["relative_time", "Unnamed: 0", "sample", "since start (s)"])
def test_a_second_clock_or_a_count_of_rows_is_no_node(wattflow, heading):
    rows = power_logs.columns(header="timestamp n1 n2").splitlines()
    run = load(wattflow, "".join(f"{row},{number or heading}\n" for number, row in enumerate(rows)))
    assert (len(run["nodes"]), run["energy_j"]) == (2, approx(JOULES, rel=0.003))


def test_a_node_is_not_lost_to_a_name_that_begins_like_a_total_or_a_current(wattflow):
    assert load(wattflow, power_logs.columns(header="timestamp summit1 summit2"))["energy_j"] == approx(
        JOULES, rel=0.003)
    notes = load(wattflow, power_logs.columns(header="timestamp n1 ampere2"))["notes"]
    assert "power:1: the column 'ampere2' is not taken for a node's power" in "\n".join(notes)


@pytest.mark.parametrize("days", [0, 60, 106, 107, 108, 250, 472, 473])
def test_an_event_log_without_years_meets_its_power_log_on_any_day(wattflow, days):
    """Those include both sides of a February with 29 days, and of one with 28."""
    shift = days * 86400
    jobs = [job._replace(submit=job.submit + shift, start=job.start + shift, end=job.end + shift) for job in logs.JOBS]
    wattflow.write("log", re.sub(r"\d{4}-(\d\d)-(\d\d)", r"\1/\2", logs.htcondor(jobs)))
    wattflow.write("power", power_logs.columns(when=lambda second: EPOCH + shift + second))
    assert wattflow.json("import", "log", "--power", "power")["energy_j"] == approx(JOULES, rel=0.003)


def test_a_second_header_may_name_the_address_on_each_port(wattflow):
    wattflow.write("jobs.csv", logs.table().replace(",n1,", ",10.0.0.1,").replace(",n2,", ",10.0.0.2,"))
    wattflow.write("power", "timestamp,p1,p2\n" + power_logs.columns(header="timestamp 10.0.0.1 10.0.0.2"))
    run = wattflow.json("import", "jobs.csv", "--power", "power")
    assert [node["energy_j"] for node in run["nodes"]] == approx([2400, 2200], rel=0.005)


def test_the_parts_of_a_node_that_goes_by_its_address_stay_its_own(wattflow):
    wattflow.write("jobs.csv", logs.table().replace(",n1,", ",10.0.0.1,").replace(",n2,", ",10.0.0.2,"))
    wattflow.write("power", power_logs.prometheus({"gpu_watts": power_logs.watts}, ["10.0.0.1", "10.0.0.2"]))
    run = wattflow.json("import", "jobs.csv", "--power", "power")
    assert [node["energy_j"] for node in run["nodes"]] == approx([2400, 2200], rel=0.005)


@pytest.mark.parametrize("seconds, is_noted", [(range(50, 111), False), (range(40, 111), True)])
def test_files_that_give_one_name_readings_for_the_same_time_are_named(wattflow, seconds, is_noted):
    wattflow.write("more", power_logs.columns(seconds=seconds))
    run = load(wattflow, power_logs.columns(seconds=range(-10, 51)), "--power", "more")
    assert run["energy_j"] == approx(JOULES, rel=0.003)
    assert any("more: 'n1' has had readings for this time" in note for note in run["notes"]) == is_noted


def test_the_run_is_cut_out_of_a_longer_log(wattflow):
    assert load(wattflow, power_logs.columns(value=power_logs.joules, seconds=range(104), header="t n1_J n2_J"))[
        "energy_j"] == approx(JOULES)


@pytest.mark.parametrize("power, note", [
    (power_logs.columns(seconds=[s for s in power_logs.SECONDS if not 30 < s < 60]), "n1 has no readings for 30.0 s"),
    (power_logs.columns(seconds=range(86)) + f"{EPOCH + 86},1", "power:88: the last row is cut short"),
    (power_logs.columns("t n1_J n2_J", lambda node, second: power_logs.joules(node, second) % 2000),
     "goes back 1 time")])
def test_time_without_readings_is_modelled_and_named(wattflow, power, note):
    run = load(wattflow, power)
    assert (run["energy_j"], run["energy_basis"]) == (approx(JOULES, rel=0.01), "mixed")
    assert note in "\n".join(run["notes"])


@pytest.mark.parametrize("power, message", [
    (power_logs.columns(when=lambda second: EPOCH + second + 86400), "if a clock is off, give --power-offset"),
    (power_logs.columns().replace(f"{EPOCH},", f"{EPOCH},-"), "power:12: n1"),
    (power_logs.columns().replace(f"{EPOCH},", f"{EPOCH},4294967295"), "W at 2023-11-14 22:13:20, which cannot be"),
    (POWER_LOGS["perf"][0].replace("101.5", "20.5"), "is of another run")])
def test_a_power_log_that_cannot_be_right_is_refused(wattflow, power, message):
    assert message in load(wattflow, power, status=2).stderr


def test_a_curve_charges_the_first_busy_core_for_waking_the_processor(wattflow):
    wattflow.write("jobs.csv", logs.table())
    wattflow.write("curve.csv", "threads,load,watts\n4,0,50\n4,25,90\n4,50,100\n4,100,120\n")
    assert wattflow.json("import", "jobs.csv", "--curve", "curve.csv")["energy_j"] == approx(
        100 * 50 + (100 - 10) * 30 + 130 * 10, rel=1e-4)


@pytest.mark.parametrize("nodes, watt_hours", [(1, 36.8), (6, 46.6), (12, 72.4)])
def test_the_raspberry_pi_runs(wattflow, shared, nodes, watt_hours):
    stem = shared / f"workflows/pi-cluster/montage-1deg-{nodes}n"
    run = wattflow.json("import", f"{stem}-jobs.csv.gz", "--power", f"{stem}-energy.csv.gz")
    assert (run["done"], len(run["nodes"]), run["energy_j"]) == (573, nodes, approx(watt_hours * 3600, rel=0.01))


@pytest.mark.parametrize("server", ["node13-ondemand", "node14-powersave", "node22-performance"])
@pytest.mark.parametrize("first, second", [(1, 2), (2, 1)])
def test_nextflow_runs_against_rapl(wattflow, shared, server, first, second):
    folder = shared / "workflows/nextflow" / server

    def rapl(number):
        counts = re.findall(r"([\d,.]+) Joules power/energy-(?:pkg|ram)", (folder / f"perf-{number}.txt").read_text())
        return sum(float(count.replace(",", "")) for count in counts)

    trace = [folder / f"trace-{first}.csv.gz", "--curve", folder / "load-watts.csv"]
    assert wattflow.json("import", *trace)["energy_j"] == approx(rapl(first), rel=0.035)
    wattflow("import", *trace, "--power", folder / f"perf-{first}.txt", "--write-cluster", "wattflow.yml")
    assert wattflow.json("import", folder / f"trace-{second}.csv.gz")["energy_j"] == approx(rapl(second), rel=0.02)
