"""Small workflows and clusters for simulated tests, and a way to simulate them with every schedule checked."""
import csv
import json
import random
from collections import namedtuple
from dataclasses import dataclass, field

from support import schedule_rules

MIB = 2 ** 20
SERVER = {"cores": 4, "speed": 1, "idle_watts": 100, "busy_watts": 200, "off_watts": 5,
          "boot_seconds": 60, "boot_watts": 120, "shutdown_seconds": 5, "shutdown_watts": 100}

Row = namedtuple("Row", "event node task start end")


@dataclass
class Task:
    id: str
    kind: str
    runtime: float
    parents: list = field(default_factory=list)
    cores: int = 1
    gpus: int = 0
    memory_mib: int = 0
    output_bytes: int = 0  # each child reads it


def stages(*specs, spread=0.0, seed=0, **needs):
    """Each (kind, count, seconds) is a stage that waits for all of the one before."""
    rng, tasks, before = random.Random(seed), [], []
    for kind, count, seconds in specs:
        stage = [Task(f"{kind}_ID{len(tasks) + i}", kind, round(seconds * rng.lognormvariate(0, spread), 3),
                      before, **needs) for i in range(count)]
        tasks += stage
        before = [task.id for task in stage]
    return tasks


STOCK = ("--policy", "stock")
FAN = stages(("prepare", 1, 900), ("work", 16, 300), ("merge", 1, 900))


def wfformat(tasks):
    specs = [{"id": t.id, "name": t.id, "parents": t.parents, "outputFiles": [f"{t.id}.out"],
              "inputFiles": [f"{parent}.out" for parent in t.parents]} for t in tasks]
    files = [{"id": f"{t.id}.out", "sizeInBytes": t.output_bytes} for t in tasks]
    runs = [{"id": t.id, "runtimeInSeconds": t.runtime, "command": {"program": t.kind}, "coreCount": t.cores,
             **({"gpuCount": t.gpus} if t.gpus else {}),
             **({"memoryInBytes": t.memory_mib * MIB} if t.memory_mib else {})} for t in tasks]
    return json.dumps({"name": "test", "schemaVersion": "1.5",
                       "workflow": {"specification": {"tasks": specs, "files": files}, "execution": {"tasks": runs}}})


def pool(*groups, **settings):
    """Each (count, changes to SERVER) is a type. The nodes are n1, n2 and so on."""
    types = {f"type{i}": {**SERVER, **changes} for i, (_, changes) in enumerate(groups)}
    names = [name for name, (count, _) in zip(types, groups) for _ in range(count)]
    return {"types": types, "nodes": [{"name": f"n{i + 1}", "type": name} for i, name in enumerate(names)], **settings}


def servers(count, **changes):
    return pool((count, changes))


def read_schedule(path):
    with open(path, newline="") as file:
        return [Row(r["event"], r["node"], r["task"], float(r["start_s"]), float(r["end_s"]))
                for r in csv.DictReader(file)]


class Outcome(dict):
    """The summary of a simulation, with its schedule in `rows`."""

    def events(self, event, node=None):
        return [row for row in self.rows if row.event == event and node in (None, row.node)]

    def run_of(self, task):
        return next(row for row in self.events("run") if row.task == task)


class World:
    """`history` is an earlier run's tasks, or True for the very same. `told` is the cluster, if not the truth."""

    def __init__(self, wattflow, tasks, cluster, faults=None, history=None, told=None):
        self.wattflow, self.tasks, self.cluster = wattflow, tasks, {**cluster, "faults": faults or {}}
        self.arguments = [wattflow.write("workflow.json", wfformat(tasks)),
                          "--world", wattflow.write("world.yml", json.dumps(self.cluster)),
                          "--cluster", wattflow.write("told.yml", json.dumps(told or cluster))]
        if history:
            earlier = tasks if history is True else history
            self.arguments += ["--history", wattflow.write("history.json", wfformat(earlier))]

    def summary(self, *options):
        """The work may fail, but the simulation must end."""
        status, out, err = self.wattflow.answer("simulate", *self.arguments, *options, "--json")
        assert status in (0, 1), err
        outcome = Outcome(json.loads(out))
        assert "error" not in outcome, err
        assert status == (outcome["state"] != "succeeded")
        return outcome

    def simulate(self, *options):
        """The summary and the schedule, which must be one that could have happened."""
        path = self.wattflow.folder / "schedule.csv"
        outcome = self.summary(*options, "--schedule", path)
        outcome.rows = read_schedule(path)
        schedule_rules.check(self.tasks, self.cluster, outcome)
        return outcome
