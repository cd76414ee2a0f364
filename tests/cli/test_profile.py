"""profile on real programs: their call trees, their ends, and what is made of a profile afterwards."""
import os
import signal
import subprocess
import sys

import pytest
from conftest import ROOT
from support.live import task, wait_for, workflow
from support.meterbeds import gpus, meter, zone
from support.profiled import HOOKS, LIBRARY, MPI, PREFIX, calls, named, need_perf_events, paths, profile
from pytest import approx

pytestmark = pytest.mark.xdist_group("profile")
UP_TO_C = {"main": 1, "main;a": 1, "main;a;b": 1, "main;a;b;c": 1}


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    """Builds a program of tests/programs, once for each set of flags."""
    made = {}

    def built(source, *flags, compiler="gcc"):
        key = (source, compiler, *flags)
        if key not in made:
            folder = tmp_path_factory.mktemp("built")
            made[key] = folder / os.path.basename(source).split(".")[0]
            before = [PREFIX / "include/wattflow.f90"] if compiler == "gfortran" else []
            subprocess.run([compiler, "-O2", *before, ROOT / "tests/programs" / source, *flags, "-o", made[key]],
                           cwd=folder, check=True)
        return made[key]
    return built


@pytest.fixture(params=["gcc", "clang"])
def lives(build, request):
    return build("lives.c", HOOKS, compiler=request.param)


@pytest.fixture
def gcc_lives(build):
    return build("lives.c", HOOKS)


def as_without(wattflow, *command):
    """Profiles a command, whose output and exit status must be those of a plain run."""
    plain = subprocess.run(command, capture_output=True, text=True, cwd=wattflow.folder)
    report = profile(wattflow, *command, status=plain.returncode if plain.returncode >= 0 else 128 - plain.returncode)
    assert report["stdout"] == plain.stdout
    return report


def test_a_longjmp_closes_the_frames_that_it_leaves(wattflow, lives):
    assert calls(as_without(wattflow, lives, "jump")["paths"]) == {**UP_TO_C, "main;c": 1}


@pytest.mark.parametrize("compiler, flags", [
    ("g++", []), ("clang++", []), ("clang++", ["-static-libstdc++", "-static-libgcc"])])
def test_so_does_a_throw_and_names_are_demangled(wattflow, build, compiler, flags):
    report = as_without(wattflow, build("throws.cpp", HOOKS, *flags, compiler=compiler))
    assert calls(report["paths"]) == {"main": 1, "main;deep::a()": 6, "main;deep::a();void deep::b<int>(int)": 6,
                                      "main;deep::c()": 3}


def test_a_fork_counts_what_came_before_it_once(wattflow, lives):
    report = as_without(wattflow, lives, "fork")
    assert calls(report["paths"]) == {**UP_TO_C, "main;a;b;c": 3, "main;c": 1}
    assert "the child gave 7" in report["stdout"]


def test_a_thread_that_exits_leaves_no_frame_open(wattflow, lives):
    report = as_without(wattflow, lives, "thread")
    assert calls(report["paths"]) == {"main": 1, "main;c": 1, "in_thread": 2, "in_thread;a": 2, "in_thread;a;b": 2,
                                      "in_thread;a;b;c": 2}
    assert named(report["functions"])["b"]["seconds"] < named(report["functions"])["c"]["seconds"]


def test_exec_adds_the_next_program(wattflow, gcc_lives):
    report = as_without(wattflow, gcc_lives, "exec", gcc_lives)
    assert calls(report["paths"]) == {**{path: 2 for path in UP_TO_C}, "main;c": 1}


@pytest.mark.parametrize("number", [signal.SIGSEGV, signal.SIGKILL])
def test_a_program_that_dies_leaves_its_profile(wattflow, gcc_lives, number):
    report = as_without(wattflow, gcc_lives, "signal", str(int(number)))
    assert calls(report["paths"]) == UP_TO_C and report["exit_status"] == 128 + number
    assert calls(wattflow.json("profile", "--show")["paths"]) == UP_TO_C


def test_a_signal_to_wattflow_goes_to_the_program_and_nothing_is_left_behind(wattflow):
    with wattflow.start("profile", "sh", "-c", "echo $WATTFLOW_PROFILE > draft; mv draft up; exec sleep 60") as process:
        wait_for((wattflow.folder / "up").exists)
        folder = (wattflow.folder / "up").read_text().strip()
        assert os.path.isdir(folder)
        process.terminate()
        assert process.wait() == 128 + signal.SIGTERM and not os.path.exists(folder)


def test_errno_signals_and_descriptors_are_the_programs_own(wattflow, gcc_lives):
    report = as_without(wattflow, gcc_lives, "state")
    assert "errno 33\n" in report["stdout"] and named(report["functions"])["on_alarm"]["calls"] >= 20


def test_a_limit_on_addresses_is_left_to_the_program(wattflow, build):
    source = wattflow.write("big.c", "#include <stdlib.h>\nvoid *volatile block;\n"
                            "int deep(int n) { return n ? deep(n - 1) : !(block = malloc(350 << 20)); }\n"
                            "int main(void) { return deep(20000); }\n")
    report = profile(wattflow, "sh", "-c", f"ulimit -v 400000; exec '{build(str(source), HOOKS, '-O0')}'")
    assert calls(report["paths"]) == {"main": 1, "main;deep": 20001}


def test_recursion_counts_once_and_costs_no_paths(wattflow, gcc_lives):
    report = as_without(wattflow, gcc_lives, "recurse")
    functions = named(report["functions"])
    assert (functions["even"]["calls"], functions["odd"]["calls"]) == (5001, 5000) and len(report["paths"]) < 9
    assert functions["even"]["inclusive_j"] == approx(paths(report["paths"])["main;even"]["inclusive_j"])


def test_openmp_threads_lose_no_call(wattflow, build):
    report = as_without(wattflow, build("lives.c", HOOKS, "-fopenmp", "-no-pie"), "repeat", "2000000")
    assert named(report["functions"])["leaf"]["calls"] == 2000000


def test_a_library_is_named_after_it_has_been_unloaded(wattflow, build, gcc_lives):
    source = wattflow.write("plug.c", "static void hidden(void) {}\nvoid plugged_in(void) { hidden(); }\n")
    library = build(str(source), HOOKS, "-shared", "-fPIC")
    hidden = paths(as_without(wattflow, gcc_lives, "load", library)["paths"])["main;loads;plugged_in;hidden"]
    assert hidden["file"] == str(library)


def test_with_no_meter_it_says_that_nothing_is_resolved(wattflow, gcc_lives):
    assert not any(each["resolved"] for each in profile(wattflow, gcc_lives, "plain", status=3)["functions"])
    said = wattflow("profile", gcc_lives, "plain", status=3).stderr
    assert "modelled" in said and "by time" in said and "not resolved" in said


def test_the_functions_add_up_to_a_counter_that_moves_in_steps(wattflow, build):
    counter = zone(wattflow, 0, "package-0", start_j=0)
    report = profile(wattflow, build("known_watts.c", HOOKS), counter, 1, 1)
    assert report["energy_basis"] == "measured" and report["energy_j"] == approx(int(counter.read_text()) / 1e6)
    assert all(each["components"]["package"]["energy_j"] == each["energy_j"] for each in report["functions"])


def test_looks_that_are_too_slow_for_the_functions_are_named_as_a_cause(wattflow, build):
    report = profile(wattflow, "--rate", 20, build("known_watts.c", HOOKS), zone(wattflow, 0, "package-0", start_j=0),
                     0.6, 1)
    assert any("a higher --rate" in note for note in report["profile_notes"])


def test_a_program_that_was_not_rebuilt_is_sampled(wattflow, build):
    need_perf_events(wattflow)
    counter = wattflow.write("counter", "")
    report = profile(wattflow, "sh", "-c", f"'{build('known_watts.c')}' {counter} 1 1; true")
    assert report["method"] == "sampling" and named(report["functions"])["main"]["calls"] is None
    ours = [name for name in paths(report["paths"]) if name.endswith(("blink", "hash", "sort", "stream", "multiply"))]
    assert ours and all(name.startswith("_start;") and name.split(";")[-2] == "main" for name in ours)
    assert profile(wattflow, "--sample", build("known_watts.c", HOOKS), counter, 0.01, 1)["method"] == "sampling"


def test_a_kernel_that_refuses_is_explained(wattflow, build, gcc_lives):
    program, wattflow.program = wattflow.program, build("no_perf.c")
    refused = wattflow(program, "profile", "--sample", "touch", "ran", status=1)
    assert "kernel.perf_event_paranoid=2" in refused.stderr and not (wattflow.folder / "ran").exists()
    assert "kernel.perf_event_paranoid=2" in wattflow(program, "profile", "true").stderr
    assert "paranoid" not in wattflow(program, "profile", gcc_lives, "plain", status=3).stderr


def test_regions_in_c(wattflow, build):
    program = build("regions.c", *LIBRARY)
    assert subprocess.run([program], capture_output=True, text=True).stdout == "0 nan\n"
    meter(wattflow, kind="command", command="while echo 50; do sleep 0.02; done")
    report = profile(wattflow, program)
    assert calls(report["region_paths"]) == {"outer": 1, "outer;inner": 2, "outer;left open": 1, "after": 1}
    outer, (synchronised, window_j) = named(report["regions"])["outer"], map(float, report["stdout"].split())
    assert (outer["flops"], outer["bytes"], synchronised) == (2e6, 8192, 4)
    assert outer["flops_per_j"] == approx(2e6 / outer["inclusive_j"])
    assert outer["inclusive_j"] == approx(50 * outer["inclusive_s"], rel=0.02)
    assert 0.25 * 50 * 0.45 < window_j <= 1.1 * report["energy_j"]


def test_regions_take_their_work_from_a_counter(wattflow, build):
    need_perf_events(wattflow)
    outer = named(profile(wattflow, "--count", "page-faults", build("regions.c", *LIBRARY))["regions"])["outer"]
    assert 500 <= outer["events"] < 1100 and outer["events_per_j"] == approx(outer["events"] / outer["inclusive_j"])


def test_regions_and_modules_in_fortran(wattflow, build):
    report = profile(wattflow, build("regions.f90", HOOKS, *LIBRARY, compiler="gfortran"))
    assert named(report["functions"])["solver::relax"]["calls"] == 2
    assert calls(report["region_paths"]) == {"relax": 2} and named(report["regions"])["relax"]["flops"] == 10


GPU_SCRIPT = """
import os, sys, time, wattflow
spent = 1000
def draw(millijoules):
    global spent
    for _ in range(20):
        time.sleep(0.02)
        spent += millijoules
        with open(sys.argv[1] + ".new", "w") as file:
            print(spent, file=file)
        os.replace(sys.argv[1] + ".new", sys.argv[1])
with wattflow.region("launch", synchronise=lambda: wattflow.measuring and print("synchronised")):
    draw(5000)
with wattflow.region("<rest>; now"):
    draw(100)
"""


@pytest.mark.parametrize("has_plug", [False, True])
def test_a_gpus_energy_goes_to_python_regions_and_to_no_function(wattflow, has_plug):
    card, = gpus(wattflow, {"energy_mj": 1000})
    if has_plug:
        meter(wattflow, kind="command", command="while echo total=900; do sleep 0.02; done")
    wattflow.env.update(PYTHONPATH=str(PREFIX / "lib/wattflow/python"), PYTHONDONTWRITEBYTECODE="1")
    report = profile(wattflow, sys.executable, "-S", "-c", GPU_SCRIPT, card / "energy_mj")
    assert report["stdout"] == "synchronised\n" * 2
    regions = {name: each["components"]["gpu"]["energy_j"] for name, each in named(report["regions"]).items()}
    assert sum(regions.values()) == approx(102) and max(regions, key=regions.get) == "launch"
    on_gpu = {each["name"]: each["energy_j"] for each in report["functions"] if each["components"]["gpu"]["energy_j"]}
    assert on_gpu == ({"(GPU)": approx(102)} if report["functions"] else {})


def test_mpi_ranks_share_the_nodes_energy(wattflow, build):
    wattflow.env.update(MPI)
    solver = build(str(ROOT / "examples/solver/cg.c"), HOOKS, *LIBRARY, "-lm", compiler="mpicc")
    report = profile(wattflow, "mpirun", "-np", 2, solver, 40, 100)
    assert float(report["stdout"].split()[1]) < 1e-9 and [rank["rank"] for rank in report["ranks"]] == [0, 1]
    assert [calls(rank["paths"])["main;solve;multiply"] for rank in report["ranks"]] == [100, 100]
    main = named(report["functions"])["main"]
    assert main["inclusive_j"] == approx(sum(paths(rank["paths"])["main"]["inclusive_j"] for rank in report["ranks"]))
    assert named(report["regions"])["iterate"]["flops"] == 15 * 40 * 40 * 100
    assert "RANK" in wattflow("profile", "--show").stdout
    assert "RANK" not in wattflow("profile", "--show", "--rank", 1).stdout


def test_ranks_that_profile_themselves_take_only_their_share(wattflow, build):
    wattflow.env["PMIX_RANK"] = "3"
    wattflow("profile", "--json", "-o", "out", build("known_watts.c", HOOKS), wattflow.write("counter", ""), 0.2, 1)
    report = wattflow.json("report")
    share_j = sum(each["energy_j"] for each in report["profile"]["functions"])
    assert share_j == approx(report["energy_parts"]["tasks_j"]) and share_j < report["energy_j"]


def test_a_kind_of_task_in_a_workflow(wattflow, gcc_lives):
    workflow(wattflow, *(task(f"life{i}", f"{gcc_lives} plain > out{i}; true", outputs=[f"out{i}"]) for i in range(3)),
             task("other", ["true"]))
    assert "did you mean 'lives'" in wattflow("run", "w.json", "--profile", "live", status=2).stderr
    for engine in ("slurm", "htcondor"):
        refused = wattflow("run", "w.json", "--profile", "lives", "--engine", engine, status=2)
        assert "--profile works only on this machine" in refused.stderr and not (wattflow.folder / "out2").exists()
    wattflow("run", "w.json", "--profile", "lives", "--engine", "local")
    assert (wattflow.folder / "out2").read_text() == "plain is over\n" and len(wattflow.json("runs")["runs"]) == 1
    report = wattflow.json("report", "--quick")
    assert calls(report["profile"]["paths"]) == {path: 3 for path in [*UP_TO_C, "main;c"]}
    kind, = (kind for kind in report["kinds"] if kind["kind"] == "lives")
    assert sum(each["energy_j"] for each in report["profile"]["functions"]) == approx(kind["energy_j"])


def test_a_profiled_task_fails_as_it_would_have(wattflow, gcc_lives):
    workflow(wattflow, task("dies", [str(gcc_lives), "signal", "9"]))
    plain, profiled = (wattflow.json("run", "w.json", "--fresh", *more, status=1)["failures"]
                       for more in ([], ["--profile", "lives"]))
    assert plain == profiled


def test_folded_stacks_the_tree_and_a_comparison(wattflow, gcc_lives):
    before = profile(wattflow, "--folded", "stacks", gcc_lives, "plain", status=3)
    stacks = dict(line.rsplit(" ", 1) for line in (wattflow.folder / "stacks").read_text().splitlines())
    assert int(stacks["main;a;b;c"]) == approx(1e6 * paths(before["paths"])["main;a;b;c"]["energy_j"], abs=1)
    assert "      c  [by time]\n" in wattflow("profile", "--show", "--tree").stdout
    after = profile(wattflow, gcc_lives, "recurse", status=3)
    changes = named(wattflow.json("compare", "previous", "last")["profile"]["functions"])
    assert changes["c"]["change_j"] == approx(named(after["functions"])["c"]["energy_j"] -
                                              named(before["functions"])["c"]["energy_j"])
    assert changes["even"]["before_j"] == 0 and "FUNCTION" in wattflow("compare", "previous", "last").stdout
    assert calls(wattflow.json("profile", "--show", "previous", "last")["paths"])["main"] == 2
    assert "named twice" in wattflow("profile", "--show", "last", "last", status=2).stderr
    wattflow("profile", "--show", "previous", "--top", 2, "--folded", "again")
    assert (wattflow.folder / "again").read_text() == (wattflow.folder / "stacks").read_text()


def test_a_damaged_profile_is_refused_and_the_run_still_reports(wattflow, gcc_lives):
    wattflow("profile", gcc_lives, "plain", status=3)
    stored, = wattflow.state.glob("runs/*/profile")
    stored.write_bytes(stored.read_bytes()[:-9])
    assert "damaged" in wattflow("profile", "--show", status=1).stderr and "damaged" in wattflow("report").stdout


@pytest.mark.parametrize("arguments, status, cause", [
    ([], 2, "needs a command"), (["no-such-program"], 127, "cannot run"), (["--rate", "1e6", "true"], 2, "--rate"),
    (["--count", "flops", "true"], 2, "is no event"), (["--folded", "no/where", "true"], 2, "cannot write")])
def test_bad_requests(wattflow, arguments, status, cause):
    assert cause in wattflow("profile", *arguments, status=status).stderr
