"""The Raspberry Pis of examples/clusters/pi.yml, emulated: a real HTCondor pool on a real SNMP agent, where a task
sleeps for as long as its node would take, and each port reports the watts that its node's load would draw."""
import json
import re
import threading
import time
from collections import Counter

import yaml
from conftest import ROOT
from support.live import generate_montage, read, script, wait_for
from support.switchbeds import SwitchedPool

TYPES = yaml.safe_load((ROOT / "examples/clusters/pi.yml").read_text())["types"]
# Seconds on a Pi 4B, in the model of the 1.5 degree mosaic of Warade et al.
SECONDS = {"mProject": 1580, "mDiffFit": 6, "mConcatFit": 77, "mBgModel": 167, "mBackground": 58, "mImgtbl": 34,
           "mAdd": 330, "mViewer": 307}
DIFFERENCES_A_TILE = 17.5  # there; the generated sky has fewer overlaps, so each of its tasks stands for several
# What the emulated pool itself takes, in real seconds.
BOOT_S, SHUTDOWN_S, START_DELAY_S, JOB_OVERHEAD_S = 6, 2, 1, 0.4


class PiPool(SwitchedPool):
    """The first half of the nodes are Pi 4Bs and the rest 3B+s. Time runs `scale` times as fast as there."""

    def __init__(self, nodes, scale):
        super().__init__(nodes, TYPES["pi4"]["cores"], TESTBED_ADMIN="1")
        self.types = {node: "pi4" if i < nodes / 2 else "pi3" for i, node in enumerate(self.nodes)}
        self.scale, self.joules, self.is_over = scale, 0, threading.Event()

    def up(self):
        # HTCondor prefers nodes by their benchmarks, which the testbed does not run. It also hands a job any slot that
        # it still holds, however slow, so the slow nodes give theirs back: luck would else decide a plain run's time.
        (self.scratch / "config").write_text(
            "NEGOTIATOR_POST_JOB_RANK = -int(substr(TestbedNode, 4))\nCLAIM_WORKLIFE = $(LIFE_$(TESTBED_HOST))\n"
            + "".join(f"LIFE_{node} = {1200 if self.types[node] == 'pi4' else 0}\n" for node in self.nodes))
        self.options["TESTBED_CONFIG"] = str(self.scratch / "config")
        super().up()

    def __enter__(self):
        super().__enter__()
        self.supply = threading.Thread(target=self.supply_power)
        self.supply.start()
        return self

    def __exit__(self, *_):
        self.is_over.set()
        self.supply.join()
        super().__exit__()

    def port(self, node):
        return self.folder / "poe/port" / node.removeprefix("node")

    def watts(self, node):
        figures = TYPES[self.types[node]]
        if (self.port(node) / "state").read_text().strip() == "off":
            return 0
        if self.state(node) != "up":
            return figures["shutdown_watts" if self.state(node) == "halted" else "boot_watts"]
        jobs = len(list((self.folder / "hosts" / node / "execute").glob("dir_*")))
        return figures["idle_watts"] + (figures["busy_watts"] - figures["idle_watts"]) * jobs / self.slots

    def supply_power(self):
        """It writes only changes, so that a pulse of load which identifies a port stands."""
        drawn, then = {}, time.monotonic()
        while not self.is_over.wait(0.2):
            now = time.monotonic()
            self.joules += sum(drawn.values()) * (now - then)
            then = now
            for node in self.nodes:
                watts, port = self.watts(node), self.port(node)
                if watts != drawn.get(node):
                    (port / "next").write_text(f"{round(watts * 1000)}\n")
                    (port / "next").chmod(0o666)
                    (port / "next").rename(port / "mw")
                drawn[node] = watts

    def seconds(self, kind, type_name, counts):
        figures = TYPES[type_name]
        speed = figures.get("task_speed", {}).get(kind, figures["speed"])
        stands_for = DIFFERENCES_A_TILE * counts["mProject"] / counts[kind] if kind == "mDiffFit" else 1
        return stands_for * (figures["task_overhead_seconds"] + SECONDS[kind] / speed) / self.scale

    def cluster(self, counts=None):
        """What wattflow is told. Only with the workflow's `counts` of each kind does it hold the speeds."""
        switch, types = json.loads((self.folder / "switch.json").read_text()), {}
        meter = {key: switch[key] for key in ("kind", "preset", "host", "community_file")}
        for name, figures in TYPES.items():
            types[name] = {key: value for key, value in figures.items() if key == "cores" or key.endswith("_watts")}
            types[name].update(boot_seconds=BOOT_S, shutdown_seconds=SHUTDOWN_S, task_overhead_seconds=JOB_OVERHEAD_S,
                               switch={**switch, "cycles_an_hour": 6 * self.scale}, meter=meter)
            if counts:
                types[name]["task_speed"] = {kind: self.seconds(kind, "pi4", counts) / self.seconds(kind, name, counts)
                                             for kind in counts}
        nodes = [{"name": node, "type": self.types[node], "switch": {"port": i}, "meter": {"port": i}}
                 for i, node in enumerate(self.nodes, 1)]
        return yaml.safe_dump({"types": types, "nodes": nodes, "start_delay_seconds": START_DELAY_S})

    def montage(self, size, is_real):
        """A new user with the workflow, wattflow.yml, cold.yml without the speeds, and timed.json to simulate."""
        user = self.user()
        generate_montage(user.folder, *size, "--pixels", 64)
        workflow = json.loads(read(user, "montage.json"))
        tasks = workflow["workflow"]["execution"]["tasks"]
        counts = Counter(task["id"].split("_")[0] for task in tasks)
        for task in tasks:
            task["runtimeInSeconds"] = self.seconds(task["id"].split("_")[0], "pi4", counts)
        user.write("timed.json", json.dumps(workflow))
        user.write("cold.yml", self.cluster())
        user.write("wattflow.yml", self.cluster(counts))
        fast = "|".join(f"*/{node}/*" for node in self.nodes if self.types[node] == "pi4")
        for kind in counts:
            description = read(user, f"submit/{kind}.sub")
            program = re.search(r"^executable = (.*)$", description, re.MULTILINE)[1]
            user.write(f"submit/{kind}.sub", description.replace(program, f"as-pi/{kind}"))
            script(user, f"as-pi/{kind}",
                   f"case $_CONDOR_SCRATCH_DIR in {fast}) s={self.seconds(kind, 'pi4', counts):.2f} ;; "
                   f"*) s={self.seconds(kind, 'pi3', counts):.2f} ;; esac\n"
                   + (f'sleep $s &\n{program} "$@" && wait' if is_real else "exec sleep $s"))
        return user

    def await_rest(self):
        """Until no claim is left from the run before."""
        wait_for(lambda: self.tool("condor_status", "-af", "State").split()
                 == ["Unclaimed"] * len(self.nodes) * self.slots, 300, 1)
