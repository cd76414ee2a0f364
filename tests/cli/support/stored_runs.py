"""Runs to report on, whose figures can be worked out by hand."""
import json

from support.worlds import FAN, Task, World, servers

HOSTILE = ["=SUM(A1)", "</script><script>window.ran=1</script>", "<img src=x onerror=window.ran=1>", "@a,\"b\"\n'c'\\",
           "-1\x1b[2J<!--"]


def simulate(wattflow, *options, tasks=FAN, cluster=None, faults=None):
    """By default 6,600 core-seconds at 25 W each, on four nodes that idle at 100 W. Stock takes 2,100 s."""
    return World(wattflow, tasks, cluster or servers(4), faults, history=True).summary("--record", *options)


def simulate_hostile_names(wattflow):
    """The workflow, its tasks, their kinds and the nodes all have them."""
    specs = [{"id": name, "name": name, "category": name, "parents": HOSTILE[:i][-1:]}
             for i, name in enumerate(HOSTILE)]
    runs = [{"id": name, "runtimeInSeconds": 100} for name in HOSTILE]
    wattflow.write("w.json", json.dumps({"name": HOSTILE[1], "schemaVersion": "1.5", "workflow": {
        "specification": {"tasks": specs}, "execution": {"tasks": runs}}}))
    cluster = servers(3)
    for node, name in zip(cluster["nodes"], HOSTILE):
        node["name"] = name
    wattflow.write("c.yml", json.dumps(cluster))
    return wattflow.json("simulate", "w.json", "--cluster", "c.yml", "--record")


def simulate_many(wattflow):
    """Too many nodes to draw attempt by attempt, and too many kinds to colour."""
    tasks = [Task(f"t{i}", f"kind{i % 12}", 100 + i) for i in range(300)]
    return simulate(wattflow, "--policy", "timeout", "--idle-timeout", "10", tasks=tasks, cluster=servers(100))


def import_trace(wattflow, *rows):
    """A Nextflow trace. Each row is a process, its status, cores asked and used, and MiB asked and used."""
    lines = ["task_id\tprocess\tname\tstatus\texit\tsubmit\tstart\tcomplete\trealtime\tcpus\t%cpu\tmemory\tpeak_rss"]
    for i, (name, status, cores, used, mib, peak) in enumerate(rows):
        start = 1_700_000_000_000 + i * 100_000
        lines.append("\t".join(map(str, [i + 1, name, f"{name} ({i})", status, 0 if status == "COMPLETED" else 137,
                                         start, start, start + 100_000, 100_000, cores, used * 100, mib << 20,
                                         peak << 20])))
    return wattflow.json("import", wattflow.write("trace.tsv", "\n".join(lines) + "\n"))
