"""import --spans: the attribution on traces whose truth is known, and on a real one."""
import bisect
import random

import pytest
from support.profiled import calls, named
from pytest import approx

KINDS = {"blink": (0.001, 120, 70), "hash": (0.004, 60, 15), "sort": (0.01, 35, 8), "stream": (0.025, 90, 3),
         "multiply": (0.05, 150, 2)}  # seconds, watts and odds


def record(wattflow, spans, lag_s=0.0, step_s=0.1, poll_s=0.007):
    """Writes spans of (name, seconds, watts), and the log of a counter that moves in steps. Returns the truth."""
    times, totals, truth, rows = [0.0, 1.0], [0.0, 40.0], {}, ["start,end,name"]
    for name, seconds, watts in spans:
        rows.append(f"{times[-1]:.6f},{times[-1] + seconds:.6f},{name}")
        times.append(times[-1] + seconds)
        totals.append(totals[-1] + seconds * watts)
        truth[name] = truth.get(name, 0) + seconds * watts
    times.append(times[-1] + 2)
    totals.append(totals[-1] + 80)

    def counter(time_s):
        moved_s = max(0, (time_s + 0.033) // step_s * step_s - 0.033 - lag_s)
        at = bisect.bisect(times, moved_s)
        return totals[at - 1] + (totals[at] - totals[at - 1]) * (moved_s - times[at - 1]) / (times[at] - times[at - 1])
    wattflow.write("spans.csv", "\n".join(rows))
    wattflow.write("power.csv", "time_s,energy_j\n" + "".join(
        f"{i * poll_s:.4f},{counter(i * poll_s):.4f}\n" for i in range(int((times[-1] - 1) / poll_s))))
    return truth


def attribute(wattflow, spans="spans.csv", power="power.csv", *more):
    report = wattflow.json("import", "--spans", spans, "--power", power, *more)
    assert sum(each["energy_j"] for each in report["spans"]) == approx(report["energy_j"])
    return {**report, "by_name": named(report["spans"])}


@pytest.mark.parametrize("seed, lag_s", [(1, 0), (2, 0.03), (3, 0.08)])
def test_spans_far_shorter_than_the_meters_steps(wattflow, seed, lag_s):
    names = random.Random(seed).choices(list(KINDS), [kind[2] for kind in KINDS.values()], k=5000)
    truth = record(wattflow, [(name, *KINDS[name][:2]) for name in names], lag_s)
    for name, found in attribute(wattflow)["by_name"].items():
        assert found["resolved"] and found["energy_j"] == approx(truth[name], rel=0.03)
        assert abs(found["energy_j"] - truth[name]) <= found["margin_j"]


@pytest.mark.parametrize("poll_s", [0.001, 0.007, 0.0103, 0.015])
@pytest.mark.parametrize("repeats", [100, 1000])
def test_spans_that_keep_step_with_the_meter_share_by_time(wattflow, poll_s, repeats):
    record(wattflow, [("hot", 0.03, 200), ("cool", 0.07, 50)] * repeats, poll_s=poll_s)
    assert [(each["resolved"], each["mean_watts"]) for each in attribute(wattflow)["spans"]] == \
        [(False, approx(95, rel=0.01))] * 2
    assert "not resolved" in wattflow("import", "--spans", "spans.csv", "--power", "power.csv").stdout


def test_the_interval_of_a_reading_at_the_edges_holds_the_truth(wattflow):
    truth = record(wattflow, [("hot", 0.52, 700), ("cool", 0.51, 120)] * 6)
    for name, found in attribute(wattflow)["by_name"].items():
        assert abs(found["energy_j"] - truth[name]) <= found["margin_j"]


STEADY = "time,watts\n" + "".join(f"{second},10\n" for second in range(21))


@pytest.mark.parametrize("text", [
    "start,end,name\n1,9,epoch\n2,4,step\n5,6,step\n11,12,save\n",
    "\ufeffMy spans\r\n\r\nName;Start (ms);Duration (ms)\r\nsave;11000;1000,0\r\nstep;2000;2000\r\n\r\n"
    "epoch;1000;8000\r\nstep;5000;1000\r\n"])
def test_spans_nest_and_may_leave_gaps(wattflow, text):
    report = attribute(wattflow, wattflow.write("spans.csv", text), wattflow.write("power.csv", STEADY))
    assert calls(report["span_paths"]) == {"epoch": 1, "epoch;step": 2, "save": 1}
    assert {name: (each["energy_j"], each["inclusive_j"]) for name, each in report["by_name"].items()} == {
        "epoch": approx((50, 80)), "step": approx((30, 30)), "save": approx((10, 10)),
        "(between spans)": approx((20, 20))}
    assert wattflow.json("report")["profile"]["spans"] == report["spans"]


def test_threads_run_side_by_side(wattflow):
    spans = wattflow.write("spans.csv", "start,end,name,thread\n1,9,a,1\n2,4,b,2\n")
    report = attribute(wattflow, spans, wattflow.write("power.csv", STEADY))
    assert calls(report["span_paths"]) == {"a": 1, "b": 1} and report["energy_j"] == approx(80)


@pytest.mark.parametrize("text, cause", [
    ("start,end\n1,2\n", "needs the columns"), ("start,end,name\n", "no spans"),
    ("start,end,name\n3,2,a\n", "ends before"), ("start,end,name\n3,,a\n", "has no end"),
    ("start,end,name\n3,3,a\n", "no time"), ("start,end,name\n100,105,a\n", "--power-offset"),
    ("start,end,name\n" + "1,2,a\n" * 300, "open at once")])
def test_bad_spans(wattflow, text, cause):
    arguments = ["--spans", wattflow.write("spans.csv", text), "--power", wattflow.write("power.csv", STEADY)]
    assert cause in wattflow("import", *arguments, status=2).stderr and not list(wattflow.state.glob("runs/*"))


def test_a_real_h100(wattflow, shared):
    header, *rows = (shared / "traces/h100/phases.csv").read_text().splitlines()

    def given(chosen):
        return attribute(wattflow, wattflow.write("spans.csv", "\n".join([header, *chosen])),
                         shared / "traces/h100/samples.csv")
    assert given(rows)["energy_j"] == approx(17780, rel=0.01)
    watts = {name: each["mean_watts"] for name, each in given(rows[:5])["by_name"].items() if each["resolved"]}
    assert watts == {"matmul": approx(691, rel=0.02), "copy": approx(496, rel=0.02), "idle": approx(123, abs=5)}
    matmul = given(rows[5:15])["by_name"]["matmul"]
    assert 680 <= matmul["mean_watts"] <= 695 and matmul["resolved"]
    spans = given(rows[15:375])["spans"]
    assert {(each["resolved"], round(each["mean_watts"], -1)) for each in spans} == {(False, 540)}
