"""The slips that a newcomer makes each get an answer that says what to type."""
import shlex
import subprocess

import pytest
import yaml
from conftest import ROOT
from support.job_logs import LOGS


@pytest.fixture
def newcomer(wattflow):
    wattflow.write("sky/montage.dag", "JOB a a.sub\n")
    wattflow.write("Makefile", "out:\n\ttouch out\n")
    wattflow.write("lab.yml", "nodes: [{name: n, cores: 2, idle_watts: 1, busy_watts: 2}]\n")
    wattflow.write("range.yml", "nodes:\n  - {name: n[1-3], cores: 2}\n")
    wattflow.write("power.csv", "time,n1\n0,10\n200,10\n")
    wattflow.write("main.nf", "workflow { ALIGN() }\n")
    wattflow.write("Snakefile", 'rule all:\n    input: "out"\n')
    return wattflow


@pytest.mark.parametrize("typed, answer", [
    ("list", "did you mean 'runs'?"), ("resume", "did you mean 'run --resume'?"), ("simluate", "mean 'simulate'?"),
    ("walk", "see 'wattflow --help'"), ("Makefile", "as in 'wattflow run Makefile'"),
    ("--json runs", "the verb comes first"), ("help rnu", "unknown verb 'rnu'"),
    ("run Makefile --f", "--f; did you mean --fresh or --files or --fastest?"),
    ("run Makefile --cores 2", "did you mean --jobs?"), ("run Makefile --dry-run", "'wattflow check'"),
    ("run Makefile --html", "'wattflow report' has it"), ("run Makefile -n", "see 'wattflow run --help'"),
    ("convert Makefile -output out", "two dashes: --output"), ("convert Makefile out.svg", "'dot -Tsvg'"),
    ("run sky", "did you mean sky/montage.dag?"), ("check sky/montage", "did you mean sky/montage.dag?"),
    ("simulate Makefile --cluster lab.yaml", "did you mean lab.yml?"), ("run lab.yml", "after --cluster"),
    ("import power.csv", "after --power"), ("report Makefile", "'wattflow run' makes one"),
    ("status", "no run is stored yet"), ("measure 'touch out'", "after -c"), ("profile last", "--show last"),
    ("run Makefile --deadline 2 hours", "as in 2hours"), ("simulate Makefile --budget 2 kWh", "as in 2kWh"),
    ("check Makefile --cluster range.yml", "[ ] in quotes"),
    ("steer sky/montage.dag other.dag", "takes one DAG"),
    ("simulate Makefile --cluster lab.yml --price 0.3", "goes with --minimise"),
    ("run Makefile --carbon 200", "'wattflow report' gives"), ("report -o report.pdf", ".html file"),
    ("report --html -o -", "standard output"), ("export -o all.xlsx", "spreadsheets open CSV"),
    ("explain --workflow 1", "needs --task"), ("simulate Makefil", "did you mean Makefile?"),
    ("simulate previous", "no run is stored yet"), ("measure 'touch a' 'touch b'", "after -c"),
    ("run Makefile --idle-timeout 1m", "needs --policy timeout"),
    ("simulate Makefile --cluster lab.yml --policy heft --idle-timeout 1m", "needs --policy timeout"),
    ("run Makefile --partition main", "'slurm: {partition: ...}'"), ("steer a.dag --engine slurm", "'wattflow run'"),
    ("run main.nf", "-with-trace"), ("import main.nf", "-with-trace"), ("run Snakefile", "its working folder"),
    ("measure --sweep n=100..500 -- touch {n}", "n=$(seq -s, "), ("measure --sweep n=1:9:2 -- touch {n}", "no range"),
])
def test_a_slip_is_answered_and_does_nothing(newcomer, typed, answer):
    before = sorted(newcomer.folder.rglob("*"))
    assert answer in newcomer(*shlex.split(typed), status=2).stderr
    assert sorted(newcomer.folder.rglob("*")) == before


def test_help_and_the_version_answer_to_their_usual_names(wattflow):
    assert wattflow("help", "run").stdout == wattflow("run", "-h").stdout
    assert {wattflow(word).stdout for word in ("version", "-V")} == {wattflow("--version").stdout}


def test_a_run_is_found_by_its_name_and_compare_needs_none(newcomer):
    newcomer.write("jobs.csv", LOGS["table"])
    runs = [newcomer.json(*typed.split())["run"] for typed in ("run Makefile", "run Makefile", "import jobs.csv")]
    assert newcomer.json("report", "Makefile", "--quick")["run"] == runs[1]
    assert newcomer.json("compare") == newcomer.json("compare", runs[1], runs[2])
    assert newcomer.json("compare", runs[0]) == newcomer.json("compare", runs[0], "latest")


def test_a_resumed_run_says_which_run_has_a_skipped_tasks_output(newcomer):
    first = newcomer.json("run", "Makefile")["run"]
    newcomer("run", "Makefile", "--resume")
    assert first in newcomer("explain", "--task", "out", "--output").stderr


def test_settings_are_neither_passed_over_nor_filled_in_without_a_word(newcomer):
    path = newcomer.write("wattflow.yaml", "nodes: [{name: n, cores: 2}]\n")
    assert "rename wattflow.yaml to wattflow.yml" in newcomer("run", "Makefile", status=2).stderr
    path.rename(path.with_suffix(".yml"))
    assert "assumed watts for 1 of 1 nodes" in newcomer.json("simulate", "Makefile")["energy_note"]


def test_a_written_cluster_hides_no_goal_of_the_users_own(newcomer):
    newcomer.write("jobs.csv", LOGS["table"])
    newcomer("import", "jobs.csv", "--write-cluster", "new.yml")
    assert set(yaml.safe_load((newcomer.folder / "new.yml").read_text())) == {"types", "nodes"}


def test_an_error_shows_a_files_control_characters_as_text(newcomer):
    newcomer.write("odd.yml", 'nodes: [{name: n, "\\e[2J": 2}]\n')
    said = newcomer("simulate", "Makefile", "--cluster", "odd.yml", status=2).stderr
    assert "\\x1b[2J" in said and "\x1b" not in said


@pytest.mark.parametrize("typed", ["measure -o kept", "profile -o kept", "profile --folded kept"])
def test_a_mistyped_command_spares_the_last_report(wattflow, typed):
    kept = wattflow.write("kept", "the last report")
    wattflow(*typed.split(), "./no-such-program", status=127)
    assert kept.read_text() == "the last report" and list(wattflow.folder.iterdir()) == [kept]


def test_slips_about_a_stored_run_are_answered(newcomer):
    newcomer.write("Makefile", "mosaic.fits:\n\ttouch mosaic.fits\n")
    newcomer("run", "Makefile")
    for typed, answer in [("explain mosaic.fits", "--task mosaic.fits?"), ("explain --task mos", "'mosaic.fits'?"),
                          ("export all.csv", "-o all.csv?"), ("report page.html", "-o page.html?")]:
        assert answer in newcomer(*typed.split(), status=2).stderr
    newcomer("measure", "true")
    assert "holds no workflow" in newcomer("simulate", "last", status=2).stderr
    assert "--task" not in newcomer("explain").stdout
    assert "-o" not in newcomer("report", "power.csv", status=2).stderr


def test_no_saving_is_told_where_only_rounding_differs(newcomer):
    parts = [f"t{i}" for i in range(40)]
    newcomer.write("many.mk", f"all: {' '.join(parts)}\n\ttouch all\n" + "".join(f"{p}:\n\ttouch {p}\n" for p in parts))
    said = newcomer("simulate", "many.mk", "--cluster", ROOT / "examples/clusters/lab.yml", "--nodes", 1).stdout
    assert "succeeded" in said and "0.0%" not in said


@pytest.mark.parametrize("typed, meant", [("export nextflow", "--requests nextflow"), ("report user", "--by user"),
                                          ("export perfetto", "--format perfetto")])
def test_a_value_in_place_of_a_run_gets_its_option(newcomer, typed, meant):
    newcomer("run", "Makefile")
    assert f"did you mean {meant}?" in newcomer(*typed.split(), status=2).stderr


@pytest.mark.parametrize("verb", ["measure", "profile"])
def test_a_program_in_this_folder_is_pointed_to(wattflow, verb):
    wattflow.write("mine", "#!/bin/sh\n").chmod(0o755)
    assert "did you mean ./mine?" in wattflow(verb, "mine", status=127).stderr


def test_snakemakes_own_folder_is_said_to_lack_the_benchmarks(wattflow):
    subprocess.run([ROOT / "examples/logs/generate", wattflow.folder / "logs"], check=True)
    assert "no benchmark files" in wattflow("import", "logs/snakemake/.snakemake/").stderr
    assert "no benchmark files" not in wattflow("import", "logs/snakemake").stderr


def test_a_resumed_run_is_as_good_a_history_as_the_run_before_it(newcomer):
    newcomer.write("Makefile", "c: a b\n\ttouch c\na:\n\ttouch a\nb:\n\ttouch b\n")
    options = ["--cluster", ROOT / "examples/clusters/pi.yml", "--scale", 1e5]
    first, resumed = (newcomer.json("run", "Makefile", *more)["run"] for more in ([], ["--resume"]))
    # A file has no runtimes, so all of them come from the history.
    outcomes = [newcomer.json("simulate", "Makefile", "--history", run, *options) for run in (first, resumed)]
    assert outcomes[0]["makespan_s"] == outcomes[1]["makespan_s"]
