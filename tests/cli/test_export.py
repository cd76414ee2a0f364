"""`export`, read back with other libraries."""
import csv
import io
import json
import re
import sqlite3
from collections import Counter, defaultdict
from contextlib import closing

import jsonschema
import pytest
import yaml
from conftest import ROOT
from support.live import read, task, workflow
from pytest import approx
from support.stored_runs import HOSTILE, import_trace, simulate, simulate_hostile_names

OVERASKED = [("ALIGN", "COMPLETED", 8, 2, 8192, 1000), ("ALIGN", "COMPLETED", 8, 1, 8192, 2000),
             ("SORT", "COMPLETED", 1, 1, 512, 500), ("BIG", "FAILED", 4, 1, 512, 512),
             ("a.b'|c", "COMPLETED", 4, 1, 512, 500)]


def rows(wattflow, table):
    return wattflow.json("export", "--table", table)["rows"]


def test_csv_and_json_lines_hold_every_table_alike(wattflow):
    run = simulate(wattflow)
    tables = wattflow.json("export", "-o", "c")["tables"]
    wattflow("export", "--format", "jsonl", "-o", "j")
    with closing(sqlite3.connect(wattflow.state / "runs" / run["run"] / "record.db")) as database:
        stored = {name for name, in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
    names = {table["table"] for table in tables}
    assert stored - names == {"steps", "filled"} and {"monitor", "analyse", "plan", "execute"} <= names
    for table in tables:
        with open(wattflow.folder / table["path"], newline="") as file:
            cells = list(csv.DictReader(file))
        objects = [json.loads(line) for line in read(wattflow, f"j/{table['table']}.jsonl").splitlines()]
        assert len(cells) == len(objects) == table["rows"]
        for row, same in zip(cells, objects):
            assert {key: cell if isinstance(same[key], str) else json.loads(cell or "null")
                    for key, cell in row.items()} == same
    assert sum(row["energy_j"] for row in rows(wattflow, "attempts")) == approx(run["energy_parts"]["tasks_j"])
    assert sum(row["energy_j"] for row in rows(wattflow, "node_energy")) == approx(run["energy_j"])
    assert [row["energy_j"] for row in rows(wattflow, "kind_totals")] == approx([120_000, 22_500, 22_500])
    assert Counter(row["child_name"][:4] for row in rows(wattflow, "edges")) == {"work": 16, "merg": 16}
    first, *_, last = rows(wattflow, "totals")
    assert (first["energy_j"], last["energy_j"], last["state"]) == (None, run["energy_j"], "succeeded")


def test_the_four_steps_tell_one_story(wattflow):
    simulate(wattflow)
    monitor, analyse, plan, execute = (rows(wattflow, name) for name in ("monitor", "analyse", "plan", "execute"))
    assert Counter(row["observation"] for row in monitor)["task-ended"] == 18
    assert [row["sentence"] for row in plan] == [
        event["sentence"] for event in wattflow.json("explain")["events"] if event["stage"] == "did"]
    found = {(row["step"], row["finding_number"]): row for row in analyse}
    assert {found[row["step"], row["finding_number"]]["finding"] for row in plan if row["action"] == "switch-on"} == {
        "demand-ahead"}
    assert {(row["action"], row["result"], row["delay_s"]) for row in execute if row["result"] != "unanswered"} == {
        ("run", "started", 0), ("switch-off", "off", 5), ("switch-on", "on", 60)}
    assert len(execute) == len(plan) - 1


def test_the_documented_tables_and_queries_are_the_real_ones(wattflow):
    run = simulate(wattflow)
    manual = (ROOT / "docs/reference/record.md").read_text()
    with closing(sqlite3.connect(wattflow.state / "runs" / run["run"] / "record.db")) as database:
        for name, in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
            assert f"`{name}`" in manual
        queries = re.findall(r"^SELECT .*?;", manual, re.DOTALL | re.MULTILINE)
        assert queries and all(database.execute(query).fetchall() for query in queries)


def test_text_stays_text(wattflow):
    simulate_hostile_names(wattflow)
    assert [row["task_name"] for row in rows(wattflow, "attempts")] == HOSTILE
    cells = list(csv.DictReader(io.StringIO(wattflow("export", "--table", "attempts").stdout)))
    assert [row["task_name"] for row in cells] == [name if name[0] == "<" else "'" + name for name in HOSTILE]
    for table in wattflow.json("export")["tables"]:
        with open(wattflow.folder / table["path"], newline="") as file:
            assert [cell for row in csv.reader(file) for cell in row
                    if re.match(r"[=+@-]", cell) and not re.fullmatch(r"-[\d.e-]+", cell)] == []
    events = wattflow.json("export", "--format", "perfetto")["traceEvents"]
    assert [event["name"] for event in events if "outcome" in event["args"]] == HOSTILE


def test_a_command_is_its_words(wattflow):
    workflow(wattflow, task("a", ["echo", "two words", ""]))
    wattflow("run", "w.json")
    assert rows(wattflow, "tasks")[0]["command"] == ["echo", "two words", ""]


def test_wfformat_passes_its_schema(wattflow, shared):
    schema = json.loads((shared / "workflows/wfformat-1.5-schema.json").read_text())
    workflow(wattflow, task("a b", "echo > 'a é'", outputs=["a é"]), task("b", "exit 1", ["a b"]),
             task("c", ["true"], ["b"]))
    for make in (lambda: wattflow("run", "w.json", status=1), lambda: simulate_hostile_names(wattflow),
                 lambda: import_trace(wattflow, *OVERASKED)):
        make()
        jsonschema.Draft7Validator(schema).validate(wattflow.json("export", "--format", "wfformat"))


def test_wfformat_reads_back_as_the_same_run(wattflow):
    run = simulate(wattflow, "--policy", "stock")
    wattflow("export", "--format", "wfformat", "-o", "out.json")
    execution = json.loads((wattflow.folder / "out.json").read_text())["workflow"]["execution"]
    assert sum(one["energyInKWh"] for one in execution["tasks"]) * 3.6e6 == approx(run["energy_parts"]["tasks_j"])
    for again in (wattflow.json("simulate", "out.json", "--cluster", "told.yml", "--policy", "stock"),
                  wattflow.json("import", "out.json", "--cluster", "told.yml", "--dedicated")):
        assert (again["tasks"], again["makespan_s"], again["energy_j"]) == (18, approx(2100), approx(run["energy_j"]))
    assert "run the original" in wattflow("run", "out.json", status=2).stderr


def test_a_perfetto_trace_has_lanes_that_never_overlap_and_the_runs_power(wattflow):
    run = simulate(wattflow)
    events = wattflow.json("export", "--format", "perfetto")["traceEvents"]
    named = {event["tid"]: event["pid"] for event in events if event["name"] == "thread_name"}
    lanes = defaultdict(list)
    for event in events:
        if event["ph"] == "X":
            assert named[event["tid"]] == event["pid"]
            lanes[event["tid"]].append((event["ts"], event["ts"] + event["dur"]))
    assert all(one[1] <= other[0] for lane in lanes.values() for one, other in zip(lane, lane[1:]))
    kinds = Counter(event["cat"] for event in events if event["ph"] == "X")
    assert kinds["work"] == 16 and kinds["state"] > 0 and len(lanes) <= 4 * 5
    power = [(event["ts"] / 1e6, event["args"]["W"]) for event in events if event["ph"] == "C"]
    assert sum((end - start) * watts for (start, watts), (end, _) in zip(power, power[1:])) == approx(
        run["energy_j"], rel=1e-4)
    assert all("because" in event["args"]["why"] for event in events if event["name"] == "switch-off")


def test_requests_are_the_peak_and_a_margin_in_each_tools_words(wattflow):
    import_trace(wattflow, *OVERASKED)
    assert [(one["kind"], one["new_cores"], one["new_memory_bytes"])
            for one in wattflow.json("export", "--requests", "condor")["requests"]] == [
        ("ALIGN", 3, 2400 << 20), ("a.b'|c", 1, None)]
    assert re.findall(r"^[^#\n].*", wattflow("export", "--requests", "condor", "--margin", "100%").stdout, re.M) == [
        "request_cpus = 4", "request_memory = 4000MB", "request_cpus = 2"]
    profile = wattflow("export", "--requests", "snakemake").stdout
    assert yaml.safe_load(profile) == {"set-threads": ["ALIGN=3"], "set-resources": ["ALIGN:mem_mb=2517"]}
    assert "Left out" in profile
    config = wattflow("export", "--requests", "nextflow").stdout
    assert "cpus = 3" in config and "memory = { 2400.MB * task.attempt }" in config
    plain, odd = (pattern.replace("\\\\", "\\") for pattern in re.findall(r"withName: '([^']*)' \{", config))
    assert plain == "ALIGN" and re.fullmatch(odd, "a.b'|c") and not re.fullmatch(odd, "c")


@pytest.mark.parametrize("arguments, cause", [
    (["--table", "atempts"], "attempts, "), (["--format", "xlsx"], "not 'xlsx'"), (["-o", "all.csv"], "--table"),
    (["-o", "x.json"], "--format"), (["--requests", "slurm"], "not 'slurm'"), (["--margin", "5%"], "--requests"),
    (["--format", "perfetto", "--table", "tasks"], "--table"), (["-o", "no/such"], "no/such"),
    (["--format", "wfformat", "--workflow", "1", "-o", "kept"], "no workflow 1"),
    (["--requests", "nextflow", "-o", "kept"], "no CPU time or peak memory")])
def test_bad_usage_is_named_and_loses_nothing(wattflow, arguments, cause):
    simulate(wattflow, "--policy", "stock")
    kept = wattflow.write("kept", "mine")
    before = sorted(wattflow.folder.iterdir())
    assert cause in wattflow("export", *arguments, status=2).stderr
    assert kept.read_text() == "mine" and sorted(wattflow.folder.iterdir()) == before
