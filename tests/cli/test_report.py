"""`report` and `compare`, against figures worked out by hand."""
import random
import re
import shutil

import pytest
from conftest import ROOT
from support.live import dag, task, workflow
from support.meterbeds import spend, zone
from pytest import approx
from support.stored_runs import import_trace, simulate, simulate_hostile_names
from support.worlds import STOCK, stages

STOCK_J = 4 * 100 * 2100 + 25 * 6600


def by(key, rows):
    return {row[key]: row for row in rows}


def test_the_ledger_adds_up_by_kind_and_by_node(wattflow):
    simulate(wattflow, *STOCK)
    report = wattflow.json("report", "--quick")
    assert (report["energy_j"], report["makespan_s"], report["baseline"]) == (approx(STOCK_J), 2100, None)
    assert [(kind["kind"], kind["tasks"], kind["energy_j"]) for kind in report["kinds"]] == [
        ("work", 16, approx(120_000)), ("prepare", 1, approx(22_500)), ("merge", 1, approx(22_500))]
    assert sum(node["energy_j"] for node in report["nodes"]) == approx(STOCK_J)
    assert sum(node["busy_core_s"] for node in report["nodes"]) == approx(6600)
    assert [link["kind"] for link in report["critical_path"]["tasks"]] == ["prepare", "work", "merge"]
    assert report["critical_path"]["time_s"] == approx(2100)
    # Three nodes could halt and boot in their first 900 s, and halt in their last.
    first, last = 90_000 - 500 - 835 * 5 - 7200, 90_000 - 500 - 895 * 5
    assert [advice["saved_j"] for advice in report["advice"]] == [approx(3 * (first + last))]


def test_the_saving_is_against_a_named_baseline(wattflow):
    run = simulate(wattflow)
    report = wattflow.json("report")
    assert (report["baseline"]["policy"], report["baseline"]["energy_j"]) == ("stock", approx(STOCK_J))
    assert report["baseline"]["saving_percent"] == approx(100 - 100 * run["energy_j"] / STOCK_J)
    assert sum(node["boots"] for node in report["nodes"]) == report["actions"]["switch-on"] > 0
    assert "less energy" in wattflow("report").stdout and "than stock" in wattflow("report").stdout


def test_advice_gives_the_figure_that_its_own_command_does(wattflow):
    simulate(wattflow, *STOCK)
    report = wattflow.json("report")
    assert [advice["saved_j"] for advice in report["advice"]] == sorted(
        (advice["saved_j"] for advice in report["advice"]), reverse=True)
    commands = [(advice, advice["how"].split("'")[1].split()[1:]) for advice in report["advice"]]
    simulated = [(advice, words) for advice, words in commands if words[0] == "simulate" and "--sweep" not in words]
    assert len(simulated) == 2
    for advice, words in simulated:
        assert STOCK_J - wattflow.json(*words)["energy_j"] == approx(advice["saved_j"], rel=0.01)
    quicker = next(advice for advice in report["advice"] if "Cut the time of work" in advice["change"])
    assert (quicker["saved_j"], quicker["extra_s"]) == (approx(60 * 800), approx(-60))


def test_cost_and_carbon_at_fixed_rates(wattflow):
    simulate(wattflow, *STOCK)
    wattflow.write("wattflow.yml", "site: {carbon: 200, price: 0.5, currency: EUR, pue: 2}\n")
    report = wattflow.json("report", "--quick", "--pue", "1.5")
    kwh = 1.5 * STOCK_J / 3.6e6
    assert (report["co2_g"], report["cost"], report["currency"]) == (approx(200 * kwh), approx(kwh / 2), "EUR")
    assert "at least 1" in wattflow("report", "--pue", "0.9", status=2).stderr


@pytest.mark.parametrize("table", [
    "time,g/kWh\n2025-01-01T00:00Z,100\n2025-01-01T00:15Z,300\n2025-01-01T00:30Z,300\n2025-01-01T00:45Z,300\n",
    "\ufeffThe grid\r\n\r\nTime;kg CO2/kWh\r\n01.01.2025 00:45;0,3\r\n01.01.2025 00:30;0,3\r\n"
    "01.01.2025 00:15;0,3\r\n01.01.2025 00:00;0,1\r\n"])
def test_a_changing_intensity_is_weighed_by_the_power_at_each_time(wattflow, table):
    simulate(wattflow, *STOCK)
    options = "--quick", "--carbon", wattflow.write("grid.csv", table), "--start"
    first_j = 425 * 900
    assert wattflow.json("report", *options, "2025-01-01T00:00Z")["co2_g"] == approx(
        (100 * first_j + 300 * (STOCK_J - first_j)) / 3.6e6, rel=1e-3)
    assert "grid.csv" in wattflow("report", *options, "2025-01-01T00:50Z", status=2).stderr


def test_a_unit_in_a_heading_is_a_word_of_its_own(wattflow):
    simulate(wattflow, *STOCK)
    for option, heading, factor in [
            ("--carbon", "Alberta direct CO2 (g/kWh)", 1), ("--carbon", "lbs/MWh", 0.45359237),
            ("--carbon", "intensityKg", 1000), ("--carbon", "tCO2/MWh", 1000), ("--price", "CLP/kWh", 1),
            ("--price", "GBP/kWh", 1), ("--price", "GBp/kWh", 0.01), ("--price", "Eurocent/kWh", 0.01)]:
        wattflow.write("rate.csv", f"time,{heading}\n2025-01-01,2\n2025-01-02,2\n")
        report = wattflow.json("report", "--quick", option, "rate.csv", "--start", "2025-01-01T00:00Z")
        assert report["cost" if option == "--price" else "co2_g"] == approx(2 * factor * STOCK_J / 3.6e6), heading


def test_a_real_run_shows_what_failures_lost(wattflow):
    workflow(wattflow, task("good", ["true"]), task("bad", "sleep 0.05; exit 3"))
    run = wattflow.json("run", "w.json", status=1)
    report = wattflow.json("report")
    assert (report["energy_j"], report["failed_attempts"], report["baseline"]) == (run["energy_j"], 1, None)
    assert 0 < report["failed_j"] < report["energy_parts"]["tasks_j"]
    assert by("kind", report["kinds"])["true"]["peak_memory_bytes"] > 0
    assert "1 attempt that did not succeed" in wattflow("report").stdout


def test_the_critical_path_goes_through_an_inner_workflow(wattflow):
    dag(wattflow, {"a": ("/bin/true", ""), "c": ("/bin/true", "")},
        "SUBDAG EXTERNAL b in.dag\nPARENT a CHILD b\nPARENT b CHILD c\n")
    wattflow.write("in.dag", "JOB x a.sub\nJOB y a.sub\nPARENT x CHILD y\n")
    wattflow("run", "w.dag")
    path = wattflow.json("report")["critical_path"]
    assert [link["task"] for link in path["tasks"]] == ["a", "x", "y", "c"]
    assert path["time_s"] == approx(sum(link["end_s"] - link["start_s"] for link in path["tasks"]))


def test_an_imported_run_keeps_its_range_and_claims_no_critical_path(wattflow):
    run = import_trace(wattflow, ("RNA:ALIGN", "COMPLETED", 8, 2, 8192, 1000),
                       ("SORT", "COMPLETED", 1, 1, 512, 500))
    report = wattflow.json("report")
    assert report["energy_low_j"] < report["energy_j"] == run["energy_j"] < report["energy_high_j"]
    assert report["critical_path"] == {"time_s": None, "task_count": 0, "tasks": []}
    align = by("label", report["kinds"])["ALIGN"]
    assert (align["cores_requested"], align["cores_used"], align["peak_memory_bytes"]) == (8, 2, 1000 << 20)
    # ALIGN needs three of its eight cores, and nine were held in all.
    less = next(advice for advice in report["advice"] if "Request" in advice["change"])
    assert less["saved_j"] == approx(report["energy_parts"]["idle_j"] * 5 / 9)


def test_compare_accounts_for_the_whole_change(wattflow):
    simulate(wattflow, *STOCK)
    simulate(wattflow, *STOCK, tasks=stages(("prepare", 1, 900), ("work", 16, 150), ("tidy", 1, 100)))
    found = wattflow.json("compare", "previous", "last")
    assert found["totals"]["makespan_s"] == {"a": 2100, "b": 1150, "change": -950,
                                             "change_percent": approx(-950 / 21)}
    assert [(kind["kind"], kind["energy_j"]["change"]) for kind in found["kinds"]] == [
        ("work", approx(-60_000)), ("merge", approx(-22_500)), ("tidy", approx(2500)), ("prepare", 0)]
    assert sum(row["energy_j"]["change"] for row in found["kinds"] + found["parts"]) == approx(
        found["totals"]["energy_j"]["change"])
    assert found["cautions"] == ["The runs do not have the same tasks."]
    assert "-50.0%" in next(line for line in wattflow("compare", "previous", "last").stdout.splitlines()
                            if line.startswith("work"))
    same = wattflow.json("compare", "last", "last")
    assert {total["change"] for total in same["totals"].values()} <= {0, None}
    assert same["cautions"] == ["Both are the same run."]


def test_compare_warns_of_another_number_of_repeats(wattflow):
    wattflow("measure", "true")
    wattflow("measure", "--repeat", 2, "true")
    assert "The runs do not have the same tasks." in wattflow.json("compare")["cautions"]


def test_a_price_in_a_small_currency_is_written_out(wattflow):
    simulate(wattflow, *STOCK)
    assert "at 1445 a kWh" in wattflow("report", "--quick", "--price", 1445).stdout


def test_any_two_runs_can_be_compared_and_each_reported(wattflow):
    workflow(wattflow, task("a", ["true"]))
    wattflow("run", "w.json")
    wattflow("measure", "true")
    import_trace(wattflow, ("A", "COMPLETED", 1, 1, 512, 100))
    simulate(wattflow)
    runs = wattflow.json("runs")["runs"]
    assert [run["verb"] for run in runs] == ["run", "measure", "import", "simulate"]
    for first, second in zip(runs, runs[1:] + runs[:1]):
        found = wattflow.json("compare", first["run"], second["run"])
        assert sum(row["energy_j"]["change"] for row in found["kinds"] + found["parts"]) == approx(
            second["energy_j"] - first["energy_j"])
        assert first["run"] in wattflow("compare", first["run"], second["run"]).stdout
        assert wattflow.json("report", first["run"])["energy_j"] == first["energy_j"]
        assert wattflow.json("export", first["run"])["tables"]
        assert wattflow.json("export", first["run"], "--format", "perfetto")["traceEvents"]


def test_components_are_reported_and_compared(wattflow):
    package, core = zone(wattflow, 0, "package-0"), zone(wattflow, "0:0", "core")
    for joules in 10, 30:
        wattflow("measure", "-c", spend(package, joules) + spend(core, 5))
    assert [(one["name"], one["counted"], one["energy_j"]) for one in wattflow.json("report")["components"]] == [
        ("package-0", True, approx(30)), ("core-0", False, approx(5))]
    assert [(one["component"], one["energy_j"]["change"])
            for one in wattflow.json("compare", "previous", "last")["components"]] == [
        ("package-0", approx(20)), ("core-0", 0)]


def test_an_earlier_record_is_read_and_a_damaged_one_never_crashes(wattflow):
    folder = wattflow.state / "runs/20270104-000000-0001"
    shutil.copytree(ROOT / "tests/records/format-1", folder)
    (folder / "journal").unlink()
    commands = [["report", "--html"], ["compare", "last", "last"], ["export"], ["export", "-f", "perfetto"],
                ["export", "-f", "wfformat"], ["export", "--requests", "condor"]]
    for command in commands:
        wattflow.json(*command)
    whole, draw = (folder / "record.db").read_bytes(), random.Random(1)
    used = [at for at, byte in enumerate(whole) if byte and at > 100]
    for command in commands * 5:
        content = bytearray(whole)
        for at in draw.sample(used, 2):
            content[at] = draw.randrange(256)
        (folder / "record.db").write_bytes(content)
        with wattflow.start(*command) as process:
            _, err = process.communicate(timeout=60)
        assert process.returncode in (0, 1, 2), err


def test_names_send_nothing_to_a_terminal(wattflow):
    simulate_hostile_names(wattflow)
    for arguments in ["report"], ["compare", "last", "last"]:
        text = wattflow(*arguments).stdout
        assert "\x1b" not in text and r"-1\x1b[2J" in text


@pytest.mark.parametrize("arguments, cause", [
    (["report", "nope"], "no run 'nope'"), (["compare", "last"], "such as 'previous'"),
    (["compare", "previous", "last"], "no run 'previous'"), (["report", "-o", "no/page.html"], "cannot write no/page"),
    (["report", "--carbon", "lots"], "--carbon")])
def test_bad_usage_is_named(wattflow, arguments, cause):
    simulate(wattflow, *STOCK)
    assert cause in wattflow(*arguments, status=2).stderr


def test_the_page_of_a_measured_command_reaches_its_last_reading(wattflow):
    wattflow("measure", "--warmup", 1, "--repeat", 2, "--", "sleep", "0.1")
    page = (wattflow.folder / wattflow.json("report", "--html")["page"]).read_text()
    assert float(re.search(r'"length_s":([\d.]+)', page)[1]) >= wattflow.json("report")["makespan_s"] + 0.09
