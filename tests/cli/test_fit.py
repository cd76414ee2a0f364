"""fit on tables whose truth is known, and on the runs of measure --sweep."""
import random
from xml.etree import ElementTree

import pytest
import yaml
from support.meterbeds import measure, settings, spend, zone
from pytest import approx

CUBIC = {"1": 40, "ranks": 12, "size": -3, "ranks^2": -2.5, "ranks*size": 1.5, "size^2": 0.8, "ranks^3": 0.3,
         "ranks^2*size": -0.2, "ranks*size^2": 0.1, "size^3": 0.05}


def cubic(ranks, size):
    return sum(weight * eval(term.replace("^", "**"), {"ranks": ranks, "size": size}) for term, weight in CUBIC.items())


def table(wattflow, rows, header="ranks,size,energy_j"):
    return wattflow.write("points.csv", "\n".join([header, *(",".join(map(str, row)) for row in rows)]) + "\n")


def grid(noise=0.0, seed=1, truth=cubic):
    dice = random.Random(seed)
    return [(ranks, size, truth(ranks, size) + dice.gauss(0, noise)) for ranks in range(1, 9) for size in range(1, 14)]


@pytest.mark.parametrize("seed", range(1, 6))
def test_a_cubic_from_104_noisy_points(wattflow, seed):
    fit = wattflow.json("fit", table(wattflow, grid(4, seed)), "--seed", seed, "--predict", "ranks=3,size=7.5")
    assert (fit["points"], fit["degree"], fit["training"]["points"], fit["held_out"]["points"]) == (104, 3, 83, 21)
    assert fit["held_out"]["r2"] >= 0.98 and 4 < fit["held_out"]["mse"] < 50
    assert fit["predictions"][0]["value"] == approx(cubic(3, 7.5), abs=3) and fit["warnings"] == []


def test_without_noise_the_coefficients_are_exact(wattflow):
    fit = wattflow.json("fit", table(wattflow, grid()))
    assert {each["term"]: each["coefficient"] for each in fit["terms"]} == approx(CUBIC)


@pytest.mark.parametrize("noise", [0, 1])
def test_the_degree_is_no_higher_than_the_points_ask_for(wattflow, noise):
    points = table(wattflow, grid(noise, truth=lambda ranks, size: 3 * ranks + 2 * size))
    assert wattflow.json("fit", points)["degree"] == 1 and wattflow.json("fit", points, "--degree", 3)["degree"] == 3


def test_the_split_follows_the_seed_and_keeps_repeats_together(wattflow):
    points = table(wattflow, grid(4) * 3)
    first, again, other = (wattflow.json("fit", points, "--seed", seed)["held_out"] for seed in (1, 1, 2))
    assert first == again != other and first["points"] == 63
    assert first["mse"] == approx(wattflow.json("fit", table(wattflow, grid(4)))["held_out"]["mse"])


def test_it_warns_outside_the_range_and_of_a_poor_fit(wattflow):
    done = wattflow("fit", table(wattflow, grid(500)), "--predict", "size=20,ranks=2")
    assert "size=20 is outside the range seen, 1 to 13" in done.stderr and "explains little" in done.stderr


def test_numbered_rows_are_no_input_and_headings_may_be_shortened(wattflow):
    rows = [(number, number // 104, *row) for number, row in enumerate(grid() * 2)]
    points = table(wattflow, rows, "Run,trial,Ranks,Size (MB),energy_j")
    fit = wattflow.json("fit", points, "--predict", "ranks=3,size=7")
    assert len(fit["terms"]) == 10 and fit["predictions"][0]["value"] == approx(cubic(3, 7))


def test_a_table_as_a_spreadsheet_saves_it(wattflow):
    rows = "".join(f"{ranks};-O{size};gcc;{joules};{joules / 50}\r\n".replace(".", ",")
                   for ranks, size, joules in grid())
    saved = wattflow.write("saved.csv",
                           "\ufeffMy runs\r\n\r\nranks;size;cc;Energy (J);Time (s)\r\n" + rows + ";;;;\r\n")
    assert {each["term"]: each["coefficient"] for each in wattflow.json("fit", saved)["terms"]} == approx(CUBIC)
    assert wattflow.json("fit", saved, "--of", "time", "--where", "ranks=2")["points"] == 13


@pytest.mark.parametrize("rows, arguments, cause", [
    (grid()[::23][:5], [], "too few points: degree 1 has 3 terms, which takes 6 distinct points"),
    (grid()[::9], ["--degree", 3], "too few points: degree 3 has 10 terms"),
    (grid()[:39], ["--degree", 3], "ranks takes only 3 values, and degree 3 needs 4"),
    ([(i, round(i / 3, 4), i * i) for i in range(40)], [], "collinear: size follows from"),
    ([(i, i * i, i) for i in range(40)], ["--degree", 2], "collinear at degree 2: the term ranks^2"),
    ([(1, 1, i) for i in range(40)], [], "no parameter varies"), ([], [], "too few points"),
    ([(i, i % 3, "") for i in range(40)], [], "none has a value for energy_j"),
    ([(i, "gcc12" if i % 2 else "clang14", i) for i in range(40)], [], "no number"),
    (grid(), ["--of", "watts"], "they have ranks, size, energy_j"), (grid(), ["--predict", "ranks=1"], "gives no size"),
    (grid(), ["--plot", "points.csv"], "name a .svg file"), (grid(), ["--by", "ranks,ranks"], "twice"),
    (grid(), ["--predict", "ranks=1,sise=2"], "sise is no input"),
    (grid(), ["--degree", 4], "at most 3"), (grid(), ["--where", "ranks=99"], "no point has")])
def test_refusals_name_the_cause(wattflow, rows, arguments, cause):
    assert cause in wattflow("fit", table(wattflow, rows), *arguments, status=2).stderr


@pytest.mark.parametrize("inputs", ["<a>&", "<a>&,b"])
def test_the_plot_has_the_model_and_every_residual(wattflow, inputs):
    wattflow("fit", table(wattflow, grid(4), "<a>&,b,energy_j"), "--by", inputs, "--plot", "fit.svg")
    svg = ElementTree.parse(wattflow.folder / "fit.svg").getroot()
    assert svg.find("*[@class='model']") is not None and "<a>&" in svg.itertext()
    assert len(svg.findall("*[@class='residuals']/{*}circle")) == 104


def test_a_sweep_runs_the_grid_and_is_fitted(wattflow):
    counter = zone(wattflow, 0, "package-0")
    zone(wattflow, "0:0", "dram")
    command = "echo {a} {b} {c} {}; " + spend(counter, 7).replace("7000000", "({a} * {b} + 2) * 100000")
    report = measure(wattflow, "--sweep", "a=1,2,3,4", "--sweep", "b=1, 2, 3,4", "-c", command + " >> log")
    assert [each["parameters"] for each in report["commands"]][:2] == [{"a": "1", "b": "1"}, {"a": "1", "b": "2"}]
    fit = wattflow.json("fit", "--of", "package_j", "--predict", "a=2.5,b=2")
    assert (fit["degree"], fit["energy_basis"], fit["predictions"][0]["value"]) == (2, "measured", approx(0.7))
    assert wattflow("measure", "--sweep", "a={b},x", "--sweep", "b=1", "echo", "{a}{b}{c}{}").stdout == \
        "{b}1{c}{}\nx1{c}{}\n"


def test_one_region_is_fitted_and_a_model_is_called_one(wattflow):
    script = ("import ctypes, sys, time; ctypes.CDLL(None).wattflow_runtime_begin(b'nap', None, None);"
              "time.sleep(int(sys.argv[1]) / 50)")
    wattflow("measure", "--profile", "--sweep", "n=3,4,5,6,7,8", "/usr/bin/python3", "-S", "-c", script, "{n}")
    fit = wattflow.json("fit", "--of", "nap.region_j")
    assert fit["energy_basis"] == "modelled" and any("modelled energy" in line for line in fit["warnings"])
    assert "modelled" in wattflow("fit", "--type", "any", status=2).stderr


@pytest.mark.parametrize("sweeps, cause", [(["a"], "NAME=A,B,C"), (["b=1"], "has no {b}"), (["a=1,,2"], "empty"),
                                           (["a=1", "a=2"], "twice"), (["a=" + "1," * 10000 + "1"], "more than")])
def test_bad_sweeps_run_nothing(wattflow, sweeps, cause):
    options = [word for sweep in sweeps for word in ("--sweep", sweep)]
    assert cause in wattflow("measure", *options, "touch", "{a}", status=2).stderr
    assert not list(wattflow.folder.iterdir())


def test_a_power_model_serves_every_node_of_the_type(wattflow):
    path = settings(wattflow, {"name": "n1", "type": "big"}, {"name": "n2", "type": "big"},
                    {"name": "small", "cores": 2}, types={"big": {"cores": 8}})
    rows = [(cores / 2, 50 + 20 * cores / 2 - (cores / 2) ** 2) for cores in range(17)]
    assert "add runs" in wattflow("fit", table(wattflow, rows[:8], "busy_cores,power_w"), "--type", "big",
                                  status=2).stderr
    wattflow("fit", table(wattflow, rows, "busy_cores,power_w"), "--type", "big")
    nodes = yaml.safe_load(path.read_text())["nodes"]
    assert [(node.get("idle_watts"), node.get("busy_watts")) for node in nodes] == [(50, 146), (50, 146), (None, None)]
