"""Other tools' logs of jobs become runs."""
import gzip
import json
import re
import sqlite3
from contextlib import closing

from support import job_logs as logs
import pytest
from support.job_logs import CLUSTER, EPOCH, JOULES, LOGS
from pytest import approx


def load(wattflow, log, *options):
    wattflow.write("log", log)
    wattflow.write("lab.yml", CLUSTER)
    return wattflow.json("import", "log", "--cluster", "lab.yml", *(options or ["--dedicated"]))


def query(wattflow, run, sql):
    with closing(sqlite3.connect(wattflow.state / "runs" / run["run"] / "record.db")) as record:
        return record.execute(sql).fetchall()


def test_explain_shows_the_attempts_of_a_run_that_had_no_controller(wattflow):
    run = load(wattflow, next(iter(LOGS.values())))
    (name, joules), = query(wattflow, run, "SELECT name, energy_j FROM attempts JOIN tasks USING (task) LIMIT 1")
    assert wattflow.json("explain", "--task", name)["attempts"][0]["energy_j"] == approx(joules)
    assert "No controller" in wattflow("explain").stdout
    assert "no controller" in wattflow("explain", "--verify", status=2).stderr


@pytest.mark.parametrize("name", LOGS)
def test_every_format_gives_the_same_run(wattflow, name):
    run = load(wattflow, LOGS[name])
    assert (run["tasks"], run["done"], run["makespan_s"], run["energy_basis"]) == (4, 4, 100, "modelled")
    assert (run["energy_j"], run["began"], run["notes"]) == (approx(JOULES), "2023-11-14T22:13:20Z", [])
    assert query(wattflow, run, "SELECT node, start_us / 1e6, round(energy_j) FROM attempts ORDER BY 2") == [
        (0, 0, 200), (0, 20, 1200), (1, 25, 800), (1, 80, 400)]
    assert wattflow.json("report", "last", "--quick")["energy_j"] == approx(JOULES)


@pytest.mark.parametrize("save", [
    lambda text: text.replace(",", ";"), lambda text: "\ufeff" + text.replace("\n", "\r\n"), str.upper,
    lambda text: text + "Total,,,,6800000265,130\n", lambda text: f"```csv\n{text}```\n",
    lambda text: "Runs of March\n\n" + text + "\n,,,,,\n", lambda text: gzip.compress(text.encode()),
    lambda text: re.sub(r"17000(\d+)", lambda match: logs.date(int(match[1])), text)])
def test_a_table_reads_alike_however_it_is_saved(wattflow, save):
    assert load(wattflow, save(logs.table()))["energy_j"] == approx(JOULES)


def test_bare_times_take_their_unit_from_a_row_of_units_and_are_refused_if_they_may_be_days(wattflow):
    wattflow.write("log", "name,start,end\na,45244.25,45244.5\n")
    assert "a spreadsheet's days" in wattflow("import", "log", status=2).stderr
    wattflow.write("log", "name,start,end\n,[d],[d]\na,45244.25,45244.5\n")
    assert wattflow.json("import", "log")["makespan_s"] == 6 * 3600


def test_a_snakemake_folder_has_times_edges_and_cpu_time(wattflow):
    for path, text in logs.snakemake().items():
        wattflow.write(path, text)
    wattflow.write("../lab.yml", CLUSTER)
    run = wattflow.json("import", ".", "--cluster", "../lab.yml")
    assert (run["name"], run["done"], run["has_edges"], run["energy_j"]) == ("work", 4, True, approx(JOULES))
    assert query(wattflow, run, "SELECT cpu_s FROM attempts ORDER BY start_us") == [(10,), (60,), (40,), (20,)]
    alone = wattflow.json("import", "benchmarks")
    assert alone["makespan_s"] == 140 and "one after another" in alone["notes"][0]


def test_the_dag_beside_an_event_log_gives_its_edges(wattflow):
    wattflow.write("job.sub", "executable = /bin/true\nqueue\n")
    wattflow.write("w.dag", logs.dag())
    wattflow.write("w.dag.nodes.log", logs.htcondor())
    for path in "w.dag", "w.dag.nodes.log":
        run = wattflow.json("import", path)
        assert query(wattflow, run, "SELECT parents FROM tasks") == [("[]",), ("[0]",), ("[0]",), ("[1,2]",)]


@pytest.mark.parametrize("name", ["sacct", "history-long"])
def test_the_record_says_whose_job_it_was(wattflow, name):
    run = load(wattflow, LOGS[name])
    assert query(wattflow, run, "SELECT user, account, submit_us / 1e6 FROM attempts WHERE start_us = 25e6") == [
        ("ada", "physics", 20)]


def test_on_shared_nodes_tasks_bear_only_their_reserved_share_of_idle_power(wattflow):
    run = load(wattflow, logs.sacct(), "--json")
    assert run["shared_nodes"] and run["energy_j"] == approx(140 * 10 / 2 + 130 * 20)


def test_jobs_that_were_each_billed_the_whole_node_add_up_to_it_once(wattflow):
    rows = [(f"{job}{step}", "COMPLETED", logs.date(0, "T"), logs.date(100, "T"), "n1", 1, "20K")
            for job in (1, 2, 3) for step in ("", ".batch")]
    wattflow.write("log", logs.lines("JobID State Start End NodeList AllocCPUS ConsumedEnergy", rows, "|"))
    run = wattflow.json("import", "log", "--cores", 4)
    assert (run["energy_j"], run["energy_basis"]) == (approx(20_000), "measured")
    assert run["energy_parts"]["others_j"] == approx(5000)


def test_a_trace_alone_gives_a_range_and_the_fields_that_would_narrow_it(wattflow):
    wattflow.write("full", logs.nextflow_raw())
    wattflow.write("bare", logs.nextflow_raw().replace("%cpu", "tag").replace("cpus", "attempt"))
    full, bare = wattflow.json("import", "full"), wattflow.json("import", "bare")
    assert (full["would_narrow"], bare["would_narrow"]) == ([], ["%cpu", "cpus"])
    assert bare["energy_low_j"] < full["energy_low_j"] < full["energy_j"]
    assert full["energy_j"] < full["energy_high_j"] < bare["energy_high_j"]
    assert "log %cpu, cpus" in wattflow("import", "bare").stdout


def test_evictions_retries_and_jobs_that_have_not_ended(wattflow):
    run = load(wattflow, "".join([
        logs.submitted(1, 0, "evicted"), logs.submitted(2, 0, "retried"), logs.executing(1, 0, "n1"),
        logs.executing(2, 0, "n2"),
        logs.event(4, 1, 10, "Job was evicted.\n\t(0) Job was not checkpointed.\n" + logs.usage(10)),
        logs.terminated(2, 20, 20, status=1), logs.submitted(3, 20, "retried"), logs.executing(3, 20, "n2"),
        logs.executing(1, 30, "n1"), logs.terminated(3, 50, 30), logs.submitted(4, 50, "running"),
        logs.executing(4, 50, "n2"), logs.submitted(5, 60, "waiting"), logs.terminated(1, 100, 70)]))
    assert (run["tasks"], run["done"], run["failed"], run["state"]) == (4, 2, 0, "stopped")
    assert run["energy_j"] == approx(2000 + 20 * (10 + 20 + 30 + 70 + 50))
    assert [re.match(r"log:\d+: '(\w+)'", note)[1] for note in run["notes"]] == ["running", "waiting"]


def test_earlier_runs_in_a_history_are_counted(wattflow):
    ads = logs.ads()
    ads[3] |= {"JobStartDate": EPOCH + 65, "RemoteWallClockTime": 30}
    run = load(wattflow, logs.as_long(ads))
    assert (run["tasks"], run["energy_j"]) == (4, approx(JOULES + 10 * 20))


def test_cached_tasks_cost_nothing_and_missing_values_are_named(wattflow):
    cached = "9\tab/9\told (1)\tCACHED\t0\tn1\t1\t1600000000000\t1600000000000\t1600000050000\t50000\t100\n"
    run = load(wattflow, logs.nextflow_raw().replace("\t50.0\n", "\t-\n") + cached)
    assert (run["done"], run["skipped"], run["makespan_s"], run["energy_j"]) == (5, 1, 100, approx(JOULES + 10 * 20))
    assert run["notes"] == ["log:2: 'split (0)' has no CPU time, so all its cores count as busy"]


@pytest.mark.parametrize("name", LOGS)
def test_a_log_that_is_cut_off_says_where(wattflow, name):
    """A cut between two entries leaves a sound log, and any other must be named."""
    text = LOGS[name]
    for size in range(len(text) // 2, len(text) - 2, len(text) // 23):
        wattflow.write("log", text[:size])
        with wattflow.start("import", "log") as process:
            _, err = process.communicate()
        assert process.returncode in (0, 2), err
        is_between = text[:size].endswith("\n\n" if name == "history-long" else "\n") and process.returncode == 0
        assert is_between or re.search(r"log:\d+", err), text[:size]


@pytest.mark.parametrize("old, new, message", [
    (str(EPOCH + 65), str(EPOCH + 5), "log:4: 'work_ID3' ends before it starts"),
    (str(EPOCH + 65), "soon", "log:4: end: cannot read 'soon'"),
    (",40\n", ",40,7\n", "log:4: the row has 7 cells"),
    ("n2", "n3", "jobs ran on 'n3', but lab.yml has no such node"),
    ("start,end", "from,to", "needs the columns 'start' and 'end'")])
def test_a_damaged_log_is_refused_and_leaves_no_run(wattflow, old, new, message):
    wattflow.write("log", logs.table().replace(old, new))
    wattflow.write("lab.yml", CLUSTER)
    assert message in wattflow("import", "log", "--cluster", "lab.yml", status=2).stderr
    assert wattflow.json("runs")["runs"] == []


def test_a_job_without_years_runs_across_new_year(wattflow):
    log = logs.submitted(1, 0, "a") + logs.executing(1, 0, "n1") + logs.terminated(1, 60, 60)
    run = load(wattflow, log.replace(logs.date(0), "12/31 23:59:30").replace(logs.date(60), "01/01 00:00:30"))
    assert run["makespan_s"] == 60


def load_files(wattflow, *texts, **expected):
    for number, text in enumerate(texts):
        wattflow.write(f"log{number}", text)
    wattflow.write("lab.yml", CLUSTER)
    return (wattflow if expected else wattflow.json)(
        "import", *(f"log{number}" for number in range(len(texts))), "--cluster", "lab.yml", "--dedicated", **expected)


def test_an_event_log_may_be_rotated_between_any_two_events(wattflow):
    events = re.findall(r"(?s).*?\.\.\.\n", logs.htcondor())
    for cut in range(1, len(events)):
        run = load_files(wattflow, "".join(events[:cut]), "".join(events[cut:]))
        assert (run["tasks"], run["done"], run["energy_j"], run["notes"]) == (4, 4, approx(JOULES), [])
    newest_first = load_files(wattflow, "".join(events[2:]), "".join(events[:2]), status=2)
    assert "give the oldest file first" in newest_first.stderr


@pytest.mark.parametrize("write", [logs.table, logs.sacct, logs.nextflow_raw, logs.htcondor])
def test_a_job_that_is_in_two_files_counts_once(wattflow, write):
    run = load_files(wattflow, write(logs.JOBS[:3]), write())
    assert (run["tasks"], run["energy_j"]) == (4, approx(JOULES))
    assert "is also in log0, and counts once (and 2 more like it)" in run["notes"][0]


def test_a_job_that_had_not_ended_never_stands_for_its_later_self(wattflow):
    older = logs.table().replace(f"{EPOCH + 100}", "")
    assert "log1:5: 'merge_ID4' is also in" in load_files(wattflow, older, logs.table(), status=2).stderr
    assert load_files(wattflow, logs.table(), older)["energy_j"] == approx(JOULES)
    events = logs.htcondor()
    assert load_files(wattflow, events[:events.rindex("005 (")], events)["energy_j"] == approx(JOULES)


@pytest.mark.parametrize("name", LOGS)
def test_lines_may_end_in_a_bare_carriage_return(wattflow, name):
    assert load(wattflow, LOGS[name].replace("\n", "\r"))["energy_j"] == approx(JOULES)


def test_what_an_event_log_shows_only_in_part_is_named(wattflow):
    run = load(wattflow, logs.event(9, 77, 0, "Job was aborted.") + logs.htcondor())
    assert run["notes"] == ["log:1: the log has only the removal of job 77.0, which is left out"]
    assert "log0:1: this HTCondor log begins inside an event" in load_files(
        wattflow, logs.htcondor()[20:], status=2).stderr


def test_a_noop_node_is_done_and_a_parallel_job_is_named(wattflow):
    wattflow.write("log.dag", logs.dag() + "JOB gate none.sub NOOP\nPARENT merge_ID4 CHILD gate\n")
    noop = (logs.submitted(0, 100, "gate") + logs.terminated(0, 100, 0)).replace("000.000.000", "000.2147483647.001")
    wattflow.write("log.dag.nodes.log", logs.htcondor() + noop)
    run = wattflow.json("import", "log.dag")
    assert (run["state"], run["done"], run["has_edges"], run["notes"]) == ("succeeded", 5, True, [])
    assert wattflow.json("simulate", "last", "--policy", "stock")["makespan_s"] == 100
    part = logs.event(14, 1, 0, "Node 0 executing on host: <10.0.1.1:9618>")
    run = load(wattflow, logs.htcondor().replace("001 (001", part + "001 (001"))
    assert "'split_ID1' is a parallel job" in run["notes"][0]


def test_quotes_in_the_names_of_slurm_jobs_swallow_no_rows(wattflow):
    run = load(wattflow, logs.sacct().replace("|spli|", '|"spli|').replace("|merg|", '|merg"|'))
    assert (run["tasks"], run["energy_j"]) == (4, approx(JOULES))


def test_a_step_whose_id_is_cut_short_does_not_pass_for_a_job(wattflow):
    cut = logs.sacct().replace("1.batch", "1234567_123+")
    assert "log0:3: sacct has cut the JobID '1234567_123+'" in load_files(wattflow, cut, status=2).stderr


@pytest.mark.parametrize("end", ["02:10:00", "04:10:00"])
def test_a_job_keeps_its_duration_when_the_clocks_change(wattflow, end):
    run = load(wattflow, f"JobID|NodeList|Start|End|Elapsed\n1|n1|2024-10-27T02:40:00|2024-10-27T{end}|00:30:00\n")
    assert run["makespan_s"] == 1800 and "as when clocks change" in run["notes"][0]


def test_joined_benchmarks_keep_their_rules_apart(wattflow):
    wattflow.write("all.tsv", logs.lines("s h:m:s cpu_time rule_name", [
        (10, "0:00:10", 10, "map"), (12, "0:00:12", 12, "map"), (30, "0:00:30", 3, "sort")], "\t"))
    run = wattflow.json("import", "all.tsv")
    assert query(wattflow, run, "SELECT cpu_s FROM attempts ORDER BY start_us") == [(22,), (3,)]


def test_tasks_of_one_name_in_an_old_instance_keep_their_own_figures(wattflow):
    tasks = [{"name": "work", "id": f"ID{i}", "runtime": 10, "avgCPU": 20 * i, "memory": i, "machine": f"n{i}"}
             for i in (1, 2)]
    run = load(wattflow, json.dumps({"schemaVersion": "1.3", "workflow": {"tasks": tasks}}))
    assert query(wattflow, run, "SELECT node, cpu_s, peak_memory_bytes FROM attempts ORDER BY task") == [
        (0, 2, 1000), (1, 4, 2000)]


def test_an_exported_run_keeps_its_figures_whatever_its_tasks_are_named(wattflow):
    load(wattflow, LOGS["nextflow-raw"])
    run = load(wattflow, wattflow("export", "--format", "wfformat").stdout.replace('"1.5"', '"1.6"'))
    assert (run["energy_j"], run["notes"]) == (approx(JOULES), [])


@pytest.mark.parametrize("unit, a_second", [("ns", 10**9), ("milliseconds", 1000), ("\u03bcs", 10**6)])
def test_a_heading_may_spell_its_unit_out(wattflow, unit, a_second):
    wattflow.write("log", f"Name,Start ({unit}),Duration ({unit})\na,0,{a_second}\nb,{a_second},{2 * a_second}\n")
    assert wattflow.json("import", "log")["makespan_s"] == 3


def test_a_job_may_lie_all_over_a_large_cluster(wattflow):
    nodes = ",".join(f"{number:05}" for number in range(0, 600, 2))
    wattflow.write("log", f"JobID|NodeList|AllocCPUS|Elapsed\n1|nid[{nodes}]|300|00:01:00\n")
    assert len(wattflow.json("import", "log")["nodes"]) == 300


def test_a_benchmark_whose_repeat_lacks_its_cpu_time_has_none(wattflow):
    wattflow.write("a.tsv", "s\th:m:s\tcpu_time\n10\t0:00:10\t8\n10\t0:00:10\tNA\n")
    assert query(wattflow, wattflow.json("import", "a.tsv"), "SELECT cpu_s FROM attempts") == [(None,)]


@pytest.mark.parametrize("verb, text, message", [
    *(("check", LOGS[name], "give it to 'wattflow import'") for name in ("htcondor", "sacct", "nextflow-human")),
    ("import", '<c>\n<a n="EventTypeNumber"><i>0</i></a>\n</c>\n', "event log in XML or JSON"),
    ("import", '{"EventTypeNumber": 0, "MyType": "SubmitEvent"}', "event log in XML or JSON"),
    ("import", '{"meta": {"slurm": {"release": "23.11.4"}}, "jobs": []}', "run sacct with --parsable2")])
def test_a_file_of_the_wrong_sort_is_called_what_it_is(wattflow, verb, text, message):
    wattflow.write("file", text)
    assert message in wattflow(verb, "file", status=2).stderr


def test_more_jobs_than_are_sorted_in_memory(wattflow):
    count = 150_000
    wattflow.write("log", "name,start,runtime\n" + "".join(f"job,{i * 7919 % count},1\n" for i in range(count)))
    run = wattflow.json("import", "log")
    assert (run["done"], run["makespan_s"], run["energy_j"]) == (count, count, approx(count * 10))
    assert query(wattflow, run, "SELECT count(DISTINCT name) FROM tasks") == [(count,)]


def test_every_sample_log_imports(wattflow, shared):
    counts = {"montage-1deg-6-nodes.log.gz": 573, "1000genome-1-node.log": 32, "montage-iso-dates.log": 85,
              "job_evicted.log": 1, "aborted_with_errors.log": 1, "running_process.log": 1, "job-ad-events.log": 2,
              "trace-raw.tsv": 2, "trace-regular.tsv": 8, "blast-chameleon-large-001.v1.0.json.gz": 103,
              "rnaseq-dirt02-001.json.gz": 197}
    for name, count in counts.items():
        assert wattflow.json("import", *shared.glob(f"workflows/*/{name}"))["tasks"] == count
