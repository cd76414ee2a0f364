"""Programs to profile, and ways to look at their profiles."""
import json

import pytest
from conftest import PROGRAM, ROOT

PREFIX = PROGRAM.resolve().parents[1]
HOOKS = "-finstrument-functions"
LIBRARY = [f"-I{ROOT}/src", f"-I{PREFIX}/include", f"-L{PREFIX}/lib", f"-Wl,-rpath,{PREFIX}/lib", "-lwattflow"]
# Open MPI on this machine alone, through shared memory, and idle while it waits.
MPI = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1", "OMPI_MCA_btl": "self,vader",
       "OMPI_MCA_pml": "ob1", "OMPI_MCA_rmaps_base_oversubscribe": "1", "OMPI_MCA_mpi_yield_when_idle": "1",
       "OMPI_MCA_plm": "isolated", "OMPI_MCA_oob_tcp_if_include": "lo", "OMPI_MCA_hwloc_base_binding_policy": "none"}


def profile(wattflow, *arguments, **options):
    """The report, with the command's output as `stdout`. Each of its trees must add up to the machine's energy."""
    done = wattflow("profile", "--json", "-o", "profile.json", *arguments, **options)
    report = json.loads((wattflow.folder / "profile.json").read_text())
    for key in "functions", "paths", "regions", "region_paths":
        assert not report[key] or sum(each["energy_j"] for each in report[key]) == pytest.approx(report["energy_j"])
    return {**report, "stdout": done.stdout}


def named(entries):
    return {each["name"]: each for each in entries}


def paths(entries):
    """By their names from the root on, with ; between."""
    names = []
    for each in entries:
        names.append(each["name"] if each["parent"] is None else f"{names[each['parent']]};{each['name']}")
    return dict(zip(names, entries))


def calls(entries):
    return {name: each["calls"] for name, each in paths(entries).items() if not name.startswith("(")}


def need_perf_events(wattflow):
    with wattflow.start("profile", "--sample", "true") as process:
        said = process.communicate()[1]
    if "perf events" in said:
        pytest.skip(said)
