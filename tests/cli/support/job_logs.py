"""One small run, written as each tool would log it. It takes 100 s, and its jobs use 130 CPU-seconds."""
import base64
import json
import time
from collections import namedtuple

EPOCH = 1_700_000_000
Job = namedtuple("Job", "name node submit start end cpu parents")
JOBS = [Job("split_ID1", "n1", 0, 0, 20, 10, []),
        Job("work_ID2", "n1", 20, 20, 80, 60, ["split_ID1"]),
        Job("work_ID3", "n2", 20, 25, 65, 40, ["split_ID1"]),
        Job("merge_ID4", "n2", 80, 80, 100, 20, ["work_ID2", "work_ID3"])]
# Both nodes idle for 100 s at 10 W, and each CPU-second adds 20 J.
CLUSTER = "nodes:\n" + "".join(f"  - {{name: n{i}, cores: 2, idle_watts: 10, busy_watts: 50}}\n" for i in (1, 2))
JOULES = 2 * 100 * 10 + 130 * 20


def date(seconds, between=" "):
    return time.strftime(f"%Y-%m-%d{between}%H:%M:%S", time.gmtime(EPOCH + seconds))


def lines(header, rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in [header.split(), *rows])


def table(jobs=JOBS):
    return lines("name node submit start end cpu_time",
                 [(j.name, j.node, EPOCH + j.submit, EPOCH + j.start, EPOCH + j.end, j.cpu) for j in jobs])


def nextflow_raw(jobs=JOBS):
    return lines("task_id hash name status exit hostname cpus submit start complete realtime %cpu",
                 [(i, f"ab/{i}", f"{j.name.split('_')[0]} ({i})", "COMPLETED", 0, j.node, 1,
                   *((EPOCH + t) * 1000 for t in (j.submit, j.start, j.end)), (j.end - j.start) * 1000,
                   100 * j.cpu / (j.end - j.start)) for i, j in enumerate(jobs)], "\t")


def nextflow_human(jobs=JOBS):
    def span(seconds):
        return f"{seconds // 60}m {seconds % 60}s" if seconds >= 60 else f"{seconds}s"
    return lines("task_id hash name status hostname submit duration realtime %cpu peak_rss",
                 [(i, f"ab/{i}", j.name, "COMPLETED", j.node, date(j.submit) + ".000", span(j.end - j.submit),
                   span(j.end - j.start), f"{100 * j.cpu / (j.end - j.start):.1f}%", "8.9 MB")
                  for i, j in enumerate(jobs)])


def sacct(jobs=JOBS):
    return lines("JobID JobName User Account State Submit Start End NodeList AllocCPUS TotalCPU MaxRSS",
                 [(f"{i}{step}", j.name[:4], "ada", "physics", "COMPLETED", date(j.submit, "T"), date(j.start, "T"),
                   date(j.end, "T"), j.node, 1, f"{j.cpu // 60:02}:{j.cpu % 60:02}.000", "2048K" if step else "")
                  for i, j in enumerate(jobs, 1) for step in ("", ".batch")], "|")


def event(code, cluster, seconds, text):
    return f"{code:03} ({cluster:03}.000.000) {date(seconds)} {text}\n...\n"


def submitted(cluster, seconds, name):
    return event(0, cluster, seconds, f"Job submitted from host: <10.0.0.1:9618>\n    DAG Node: {name}")


def executing(cluster, seconds, node):
    return event(1, cluster, seconds, f"Job executing on host: <10.0.1.{node[1:]}:9618>\n\tSlotName: slot1@{node}")


def usage(cpu):
    return f"\t\tUsr 0 00:{cpu // 60:02}:{cpu % 60:02}, Sys 0 00:00:00  -  Run Remote Usage"


def terminated(cluster, seconds, cpu, status=0):
    text = f"Job terminated.\n\t(1) Normal termination (return value {status})\n{usage(cpu)}"
    return event(5, cluster, seconds, text)


def htcondor(jobs=JOBS):
    events = [pair for i, j in enumerate(jobs, 1) for pair in (
        (j.submit, submitted(i, j.submit, j.name)), (j.start, executing(i, j.start, j.node)),
        (j.end, terminated(i, j.end, j.cpu)))]
    return "".join(text for _, text in sorted(events, key=lambda pair: pair[0]))


def dag(jobs=JOBS):
    return "".join(f"JOB {j.name} job.sub\n" for j in jobs) + "".join(
        f"PARENT {' '.join(j.parents)} CHILD {j.name}\n" for j in jobs if j.parents)


def ads(jobs=JOBS):
    return [{"AcctGroup": "physics", "ClusterId": i, "CompletionDate": EPOCH + j.end, "DAGNodeName": j.name,
             "ExitCode": 0, "JobCurrentStartDate": EPOCH + j.start, "LastRemoteHost": f"slot1@{j.node}", "Owner": "ada",
             "QDate": EPOCH + j.submit, "RemoteUserCpu": j.cpu, "RequestCpus": 1} for i, j in enumerate(jobs, 1)]


def as_long(some_ads):
    return "".join("".join(f"{key} = {json.dumps(value)}\n" for key, value in ad.items()) + "\n" for ad in some_ads)


def instance(jobs=JOBS):
    return json.dumps({"name": "run", "schemaVersion": "1.5", "workflow": {
        "specification": {"tasks": [{"name": j.name, "id": j.name, "parents": j.parents} for j in jobs]},
        "execution": {"makespanInSeconds": 100, "tasks": [
            {"id": j.name, "runtimeInSeconds": j.end - j.start, "executedAt": date(j.start, "T") + "Z",
             "avgCPU": 100 * j.cpu / (j.end - j.start), "machines": [j.node]} for j in jobs]}}}, indent=1)


def snakemake(jobs=JOBS):
    """The files of a working folder, by path."""
    files = {}
    for i, j in enumerate(jobs):
        rule = j.name.split("_")[0]
        files[".snakemake/metadata/" + base64.urlsafe_b64encode(j.name.encode()).decode()] = json.dumps(
            {"rule": rule, "input": j.parents, "starttime": EPOCH + j.start, "endtime": EPOCH + j.end, "job_hash": i})
        files[f"benchmarks/{rule}/{i}.tsv"] = lines("s h:m:s max_rss cpu_time",
                                                    [(j.end - j.start, "0:00:00", 5.5, j.cpu)], "\t")
    return files


LOGS = {
    "table": table(), "nextflow-raw": nextflow_raw(), "nextflow-human": nextflow_human(), "sacct": sacct(),
    "htcondor": htcondor(), "history-long": as_long(ads()), "history-json": json.dumps(ads(), indent=1),
    "history-columns": lines(" ".join(ads()[0]), [ad.values() for ad in ads()], " "), "wfformat": instance(),
}
