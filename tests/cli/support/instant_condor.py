#!/usr/bin/python3
"""Stands in for condor_status, condor_submit and condor_submit_dag, for more jobs than a testbed can run. It queues
none and only writes their log: each is submitted, and once all $JOBS are, each starts and succeeds."""
import os
import re
import sys
from pathlib import Path

JOBS, WHEN = int(os.environ["JOBS"]), "2024-05-01 00:00:00"
SUBMITTED = "Job submitted from host: <127.0.0.1:9618>\n    "


def write(path, code, jobs):
    with open(path, "a") as log:
        log.writelines(f"{code:03} ({job}.000) {WHEN} {text}\n...\n" for job, text in jobs)


def succeed(path, ids):
    write(path, 1, ((job, "Job executing on host: <127.0.0.1:9618>\n\tSlotName: slot1@node1") for job in ids))
    write(path, 5, ((job, "Job terminated.\n\t(1) Normal termination (return value 0)") for job in ids))


if sys.argv[0].endswith("_status"):
    node = dict(MyType="Machine", Machine="node1", State="Unclaimed", Activity="Idle", Cpus=10000, TotalCpus=10000,
                Memory=10**7, TotalMemory=10**7, TotalLoadAvg=0, SlotType="Partitionable")
    print(*[node.get(name, "undefined") for name in sys.argv[sys.argv.index("-af:t") + 1:]], sep="\t")
elif sys.argv[0].endswith("_dag"):
    nodes = [(f"{node + 2}.000", f"{SUBMITTED}DAG Node: t{node}") for node in range(JOBS)]
    write("w.dag.nodes.log", 0, nodes)
    succeed("w.dag.nodes.log", [job for job, _ in reversed(nodes)])
    succeed("w.dag.dagman.log", ["001.000"])
    print("1 job(s) submitted to cluster 1.")
else:
    description, ledger = sys.stdin.read(), Path.home() / "submitted"
    path = re.findall("^log = (.*)", description, re.M)[0]
    ids = ledger.read_text().split() if ledger.exists() else []
    cluster = len(ids) + 1
    rows = [(f"{cluster}.{proc:03}", f"{SUBMITTED}wattflow {note}")
            for proc, note in enumerate(re.findall(r"^\d+ \w+", description, re.M))]
    write(path, 0, rows)
    ids += [job for job, _ in rows]
    ledger.write_text(" ".join(ids))
    if len(ids) == JOBS:
        succeed(path, ids)
    print(f"{cluster}.0 - {cluster}.{len(rows) - 1}")
