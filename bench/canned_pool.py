"""Stand-ins for the tools of HTCondor and Slurm, which print the same answer each time.

Half of the nodes run four jobs each, a quarter are warm and a quarter are off. For each node, 100 jobs of 200 shapes
wait for GPUs that none has.
"""
import json
import os
from pathlib import Path

WAITING_A_NODE = 100
SERVER = {"cores": 4, "idle_watts": 100, "busy_watts": 200, "off_watts": 5, "boot_seconds": 60, "boot_watts": 120}
SWITCH = {"kind": "command", "on": "false", "state": "echo off", "shell": "none"}
# condor_status prints whichever attributes it is asked for.
STATUS = """case $* in *-direct*) exit 1;; esac
[ -e "$0.out" ] || /usr/bin/python3 -c '
import sys
for node in range({up}):
    busy = node < {busy}
    ad = dict(MyType="Machine", Machine=f"n{{node + 1}}", State=["Unclaimed", "Claimed"][busy], Cpus=4, TotalCpus=4,
              Activity=["Idle", "Busy"][busy], Memory=8000, TotalMemory=8000, TotalLoadAvg=4 * busy)
    print(*[ad.get(name, "undefined") for name in sys.argv[sys.argv.index("-af:t") + 1:]], sep="\\t")
' "$@" > "$0.out"
exec cat "$0.out"
"""
# squeue's fields are set apart by a word that is new each time, so the last part of its format is put in their place.
SQUEUE = """case $* in *%x*) exec cat exclusions;; esac
for word; do :; done
exec sed "s/;/${word##*:0}/g" queue
"""
SINFO = """case $* in *--nodes=*) exit 1;; *%R*) exec cat seats;; esac
exec cat nodes
"""


class CannedPool:
    def __init__(self, nodes: int):
        self.nodes, self.up, self.busy, self.waiting = nodes, nodes * 3 // 4, nodes // 2, nodes * WAITING_A_NODE
        # Each job's number, node (or None), cores, GPUs and MiB.
        self.queue = [(job, None, 1 + job % 4, 1, 100 * (1 + job // 4 % 50)) for job in range(self.waiting)] + [
            (self.waiting + job, f"n{1 + job // 4}", 1, 0, 100) for job in range(4 * self.busy)]

    def htcondor_files(self) -> dict[str, str]:
        rows = [[f"user{job % 50}", f"head#{job // 100}.{job % 100}#1700000000", 2 if node else 1, 5, cores, gpus, mib,
                 1, None, None, 1700000000, None, None, None, None, node and f'"slot1@{node}"', None, None]
                for job, node, cores, gpus, mib in self.queue]
        return {"queue": "".join("\t".join("undefined" if each is None else str(each) for each in row) + "\n"
                                 for row in rows),
                "condor_status": STATUS.format(up=self.up, busy=self.busy), "condor_q": "exec cat queue\n",
                "condor_config_val": "echo test\n"}

    def slurm_files(self) -> dict[str, str]:
        names = [f"n{number}" for number in range(1, self.up + 1)]
        return {"queue": "".join(
                    f"{job};{'R' if node else 'PD'};user{job % 50};Resources;1;{cores};{cores};{mib}M;OK;1700000000;"
                    f"N/A;(null);main;(null);;lab;N/A;{node or ''};cpu={cores},mem={mib}M,node=1,gres/gpu={gpus};N/A;"
                    "(null);\n" for job, node, cores, gpus, mib in self.queue),
                "exclusions": "".join(f"{job}|\n" for job in range(self.waiting)),
                "seats": "".join(f"{name} main (null)\n" for name in names),
                "nodes": "".join(
                    f"{name}|{'allocated||4/0/0/4' if number < self.busy else 'idle||0/4/0/4'}|8000|0|7000|0|"
                    f"(null)|(null)|main*|{name}|127.0.0.1|0|none\n" for number, name in enumerate(names)),
                "squeue": SQUEUE, "sinfo": SINFO, "scontrol": f"echo 'SlurmUser = me({os.geteuid()})'\n"}

    def write(self, folder: Path, engine: str) -> dict[str, str]:
        """Writes the tools and the settings, and returns the environment."""
        for name, text in (self.slurm_files() if engine == "slurm" else self.htcondor_files()).items():
            is_tool = name.startswith(("condor_", "squeue", "sinfo", "scontrol"))
            (folder / name).write_text(f"#!/bin/sh\ncd {folder}\n{text}" if is_tool else text)
            (folder / name).chmod(0o755 if is_tool else 0o644)
        (folder / "wattflow.yml").write_text(json.dumps({
            "types": {"server": {**SERVER, "switch": {**SWITCH, "off": f"false {folder} {{name}}"}}},
            "nodes": [{"name": f"n[1-{self.nodes}]", "type": "server"}],
            "serve": {"switching": True, "warm_nodes": self.up - self.busy, "metrics": "off"}}))
        return {"PATH": f"{folder}:{os.defpath}", "HOME": str(folder), "WATTFLOW_STATE": f"{folder}/state",
                "SLURM_CONF": f"{folder}/none", "CONDOR_CONFIG": f"{folder}/none"}
