"""The referee's score on a small generated suite: energy over a lower bound, as a geometric mean."""
import json
import subprocess

import pytest
from conftest import ROOT

REFEREE = ROOT / "tests/referee"


@pytest.fixture
def referee(wattflow):
    subprocess.run([REFEREE / "generate", wattflow.folder], check=True)

    def call(verb, *options, program=wattflow.program):
        done = subprocess.run([REFEREE / "referee", verb, program, "--root", wattflow.folder, *options],
                              env=wattflow.env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.splitlines()[-1]

    return call


def test_stock_is_the_referees_own(wattflow, referee):
    stock = wattflow.write("stock", f'#!/bin/sh\nexec "{wattflow.program}" "$@" --policy stock\n')
    stock.chmod(0o755)
    score = json.loads(referee("score", program=stock))
    assert score["wattflow"] == pytest.approx(score["stock"], rel=1e-3)


# `waste` is the most that wattflow may take above the bound, as a share of what the tuned idle timeout takes.
@pytest.mark.parametrize("knowledge, waste, deadlines_met, worst_time", [
    ("exact", 0.35, 1, 1), ("history", 0.42, 0.95, 1.1), ("calibrated", 0.65, 0.9, 1.25), ("cold", 1.05, 0.9, 1.25)])
def test_the_score_holds(referee, knowledge, waste, deadlines_met, worst_time):
    score = json.loads(referee("score", "--knowledge", knowledge))
    assert score["wattflow"] - 1 <= waste * (score["timeout"] - 1)
    assert score["deadlines_met"] >= deadlines_met and score["worst_time"] <= worst_time


@pytest.mark.parametrize("knowledge, only", [("history", "lab"), ("cold", "mixed")])
def test_the_controller_cannot_see_the_future(referee, knowledge, only):
    assert referee("blind", "--knowledge", knowledge, "--only", only) == "no look-ahead in 4 cases"
