"""The rules that every simulated schedule must keep, worked out again from the files alone.

It reads a world as the tests write one: numbers without units, and faults of nodes with one name and fixed times.
"""
import math
from bisect import bisect_right
from collections import Counter, defaultdict

from pytest import approx

ATTEMPTS = {"run", "failed", "out-of-memory", "lost"}
ROUNDING_S = 1e-3


def check(tasks, world, outcome):
    by_id = {task.id: task for task in tasks}
    check_order(by_id, outcome)
    nodes = [Node(entry, world, outcome, by_id) for entry in world["nodes"]]
    for node in nodes:
        node.check_switches()
        node.check_room()
        if not {"runtimes", "straggler"} & set(world["faults"]):
            node.check_durations()
    check_starts(world, outcome)
    check_totals(nodes, outcome)


def share(percent):
    return float(percent.removesuffix("%")) / 100


def check_order(by_id, outcome):
    """A task succeeds once, after its parents, and its attempts come one after another."""
    successes = Counter(row.task for row in outcome.events("run"))
    assert set(successes.values()) <= {1}
    assert len(successes) == outcome["done"]
    assert (len(successes) == len(by_id)) == (outcome["state"] == "succeeded")
    ended = {row.task: row.end for row in outcome.events("run")}
    tried_until = defaultdict(float)
    for row in outcome.rows:
        if row.event in ATTEMPTS:
            assert all(ended[parent] <= row.start for parent in by_id[row.task].parents), row
            assert tried_until[row.task] <= row.start <= row.end <= ended.get(row.task, math.inf), row
            tried_until[row.task] = row.end
    if outcome["state"] == "succeeded":
        assert outcome["makespan_s"] == approx(max(ended.values()), abs=1e-6)


def check_starts(world, outcome):
    """The k-th start comes no sooner than the batch system's delay and rate allow."""
    starts = sorted(row.start for row in outcome.rows if row.event in ATTEMPTS)
    gap = 1 / world.get("starts_per_second", math.inf)
    assert all(start >= world.get("start_delay_seconds", 0) + k * gap - ROUNDING_S for k, start in enumerate(starts))


def check_totals(nodes, outcome):
    """The energy, its parts and the peaks are those of the schedule."""
    changes = defaultdict(lambda: [0.0, 0, 0])
    joules = boots_j = 0.0
    for node in nodes:
        for start, end, state, running in node.stretches:
            watts = node.watts(start, state, running)
            joules += watts * (end - start)
            boots_j += watts * (end - start) * (state in ("boot", "shutdown"))
            for i, amount in enumerate((watts, bool(running), state == "boot")):
                changes[start][i] += amount
                changes[end][i] -= amount
    watts = busy = booting = peak_w = peak_nodes = 0
    for time in sorted(changes):
        watts, busy, booting = (a + b for a, b in zip((watts, busy, booting), changes[time]))
        peak_w, peak_nodes = max(peak_w, watts * bool(busy or booting)), max(peak_nodes, busy)
    assert outcome["energy_j"] == approx(joules, rel=1e-6)
    assert sum(outcome["energy_parts"].values()) == approx(joules, rel=1e-6)
    assert outcome["energy_parts"]["boots_j"] == approx(boots_j, rel=1e-6)
    assert outcome["peak_w"] == approx(peak_w, rel=1e-6)
    assert outcome["peak_nodes"] == peak_nodes


class Node:
    """One node's part of the schedule, cut into stretches during which nothing about it changes."""

    def __init__(self, entry, world, outcome, by_id):
        self.model, self.by_id = {**world["types"][entry["type"]], **entry}, by_id
        self.rows = [row for row in outcome.rows if row.node == entry["name"]]
        self.switches = [row for row in self.rows if row.event in ("shutdown", "boot", "absent")]
        self.step_rows = [row for row in self.rows if row.event.startswith("step-")]
        self.faults = {name: [fault for fault in (stated if isinstance(stated, list) else [stated])
                              if fault.get("node") == entry["name"]] for name, stated in world["faults"].items()}
        self.makespan = outcome["makespan_s"]
        times = {0, self.makespan, *(time for row in self.rows for time in (row.start, row.end)),
                 *(fault.get(key, 0) for faults in self.faults.values() for fault in faults for key in ("at", "until"))}
        times = sorted(time for time in times if time <= self.makespan)
        self.stretches = [(start, end, self.state(start), []) for start, end in zip(times, times[1:])]
        for row in self.rows:
            if row.event in ATTEMPTS:
                for stretch in self.stretches[bisect_right(times, row.start) - 1:bisect_right(times, row.end) - 1]:
                    stretch[3].append(row)

    def state(self, time):
        last = next((row for row in reversed(self.switches) if row.start <= time), None)
        if last and time < last.end:
            return last.event
        return "off" if last and last.event == "shutdown" else "on"

    def in_force(self, name, key, time, read=float):
        return sum(read(fault[key]) for fault in self.faults.get(name, [])
                   if fault.get("at", 0) <= time < fault.get("until", math.inf))

    def step(self, time):
        row = next((row for row in self.step_rows if row.start <= time < row.end), None)
        return self.model["frequency_steps"][int(row.event[5:])] if row else {}

    def load(self, time, running):
        cores = sum(self.by_id[row.task].cores for row in running) + self.in_force("other_load", "cores", time)
        return min(cores, self.model["cores"])

    def watts(self, time, state, running):
        model = self.model
        if state != "on":
            return model[f"{'off' if state == 'absent' else state}_watts"]
        idle, busy, load = model["idle_watts"], model["busy_watts"], self.load(time, running) / model["cores"]
        points = sorted([(0, idle), (1, busy), *((share(at), watts) for at, watts in model.get("curve", {}).items())])
        (x0, y0), (x1, y1) = next(pair for pair in zip(points, points[1:]) if load <= pair[1][0])
        above_idle = y0 - idle + (y1 - y0) * (load - x0) / (x1 - x0)
        above_idle *= (self.step(time).get("busy_watts", busy) - idle) / (busy - idle)
        gpus = sum(self.by_id[row.task].gpus for row in running) * model.get("gpu_watts", 0)
        return (idle + above_idle + gpus) * (1 + self.in_force("overdraws", "by", time, share))

    def check_switches(self):
        assert not (self.model.get("never_off") and any(row.event != "absent" for row in self.switches))
        late = math.inf if self.faults.get("never_wakes") else self.in_force("wakes_late", "by", 0)
        for before, row, after in zip([None] + self.switches, self.switches, self.switches[1:] + [None]):
            assert not before or before.end <= row.start, row
            if row.event == "absent":
                continue
            assert (row.event == "boot") == bool(before and before.event == "shutdown"), row
            seconds = self.model[f"{row.event}_seconds"] + (late if row.event == "boot" else 0)
            cut_short = row.end == self.makespan or (after and after.start == row.end)
            assert row.end - row.start == approx(seconds, abs=ROUNDING_S) or \
                (cut_short and row.end - row.start < seconds), row

    def check_room(self):
        for start, _, state, running in self.stretches:
            tasks = [self.by_id[row.task] for row in running]
            assert state == "on" or not running, running
            assert sum(t.cores for t in tasks) <= self.model["cores"], running
            assert sum(t.gpus for t in tasks) <= self.model.get("gpus", 0), running
            assert sum(t.memory_mib for t in tasks) * 2 ** 20 <= self.model.get("memory", math.inf), running
            if any(row.start == start for row in running):
                assert sum(t.cores for t in tasks) + self.in_force("other_load", "cores", start) <= self.model["cores"]

    def check_durations(self):
        """After its overhead and staging, a task does exactly its work, at the pace that each stretch allows."""
        model, work_done = self.model, defaultdict(float)
        for start, end, _, running in self.stretches:
            crowding = max(self.load(start, running) - 1, 0) / max(model["cores"] - 1, 1)
            pace = self.step(start).get("speed", 1) / (1 + (model.get("full_slowdown", 1) - 1) * crowding ** 2)
            for row in running:
                work_done[row] += pace * max(end - max(start, row.start + self.fixed_seconds(row)), 0)
        for row in self.rows:
            if row.event == "run":
                task = self.by_id[row.task]
                speed = model.get("task_speed", {}).get(task.kind, model.get("speed", 1))
                assert row.end - row.start >= self.fixed_seconds(row) - ROUNDING_S, row
                assert work_done[row] == approx(task.runtime / speed, abs=ROUNDING_S), row

    def fixed_seconds(self, row):
        seconds, task = self.model.get("task_overhead_seconds", 0), self.by_id[row.task]
        if "bandwidth" in self.model:
            moved = task.output_bytes + sum(self.by_id[parent].output_bytes for parent in task.parents)
            seconds += moved / self.model["bandwidth"]
        return seconds
