"""An installation works away from the checkout, and after it is moved."""
import os
import re
import subprocess

import pytest
from conftest import PROGRAM


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    stage = tmp_path_factory.mktemp("stage")
    subprocess.run(["cmake", "--install", PROGRAM.resolve().parents[1], "--prefix", "/opt/wattflow"], check=True,
                   env={**os.environ, "DESTDIR": str(stage)}, stdout=subprocess.DEVNULL)
    return (stage / "opt/wattflow").rename(stage / "moved here")


def test_it_runs_a_workflow(wattflow, prefix):
    wattflow.program = prefix / "bin/wattflow"
    wattflow.write("Makefile", "out:\n\techo done > out\n")
    assert wattflow.json("run", "Makefile")["tasks"] == 1
    assert (wattflow.folder / "out").read_text() == "done\n"


def test_each_verb_has_a_man_page_with_its_options_and_example(wattflow, prefix):
    verbs = re.findall(r"^  ([a-z]+) ", wattflow("--help").stdout, re.MULTILINE)
    assert "run" in verbs
    for verb in verbs:
        page = (prefix / f"share/man/man1/wattflow-{verb}.1").read_text().replace("\\-", "-")
        options = re.findall(r"^  (?:-., )?(--[a-z-]+)", wattflow(verb, "--help").stdout, re.MULTILINE)
        assert re.findall(r"^\.B (?:-., )?(--[a-z-]+)", page, re.MULTILINE) == options
        assert ".SH EXAMPLE" in page


@pytest.mark.parametrize("typed, offered", [("sim", ["simulate"]), ("run --res", ["--resume"]), ("run mon", [])])
def test_bash_completes_verbs_and_options(prefix, typed, offered):
    script = '''source "$1"; COMP_WORDS=("$2" $3); COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
                _wattflow "$2" "${COMP_WORDS[-1]}"; echo "${COMPREPLY[@]}"'''
    arguments = [prefix / "share/bash-completion/completions/wattflow", prefix / "bin/wattflow", typed]
    assert subprocess.check_output(["bash", "-c", script, "bash", *arguments], text=True).split() == offered
