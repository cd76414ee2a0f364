"""Small workflows to run for real, and ways to watch and kill their runs."""
import hashlib
import json
import os
import re
import shutil
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path

from conftest import ROOT

FORMS = ["Makefile", "montage.dag", "montage.json"]


def task(name, command, parents=(), inputs=(), outputs=(), **needs):
    words = ["sh", "-c", command] if isinstance(command, str) else command
    return ({"name": name, "id": name, "parents": list(parents), "children": [],
             "inputFiles": list(inputs), "outputFiles": list(outputs)},
            {"id": name, "runtimeInSeconds": 1, "command": {"program": words[0], "arguments": words[1:]}, **needs})


def workflow(wattflow, *tasks):
    """Writes the tasks as w.json."""
    body = {"specification": {"tasks": [specified for specified, _ in tasks], "files": []},
            "execution": {"tasks": [executed for _, executed in tasks]}}
    return wattflow.write("w.json", json.dumps({"name": "w", "schemaVersion": "1.5", "workflow": body}))


def dag(wattflow, jobs, more=""):
    """Writes w.dag, whose jobs are each a program with its arguments."""
    for name, (program, arguments) in jobs.items():
        wattflow.write(f"{name}.sub", f'executable = {program}\narguments = "{arguments}"\n'
                                      "getenv = PATH, WATTFLOW_STATE\nshould_transfer_files = NO\nqueue\n")
    return wattflow.write("w.dag", "".join(f"JOB {name} {name}.sub\n" for name in jobs) + more)


def script(wattflow, name, text):
    wattflow.write(name, "#!/bin/sh\n" + text + "\n").chmod(0o755)


def read(wattflow, name):
    path = wattflow.folder / name
    return path.read_text() if path.exists() else ""


def wait_for(condition, seconds=30, gap_s=0.005):
    until = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < until, "it never happened"
        time.sleep(gap_s)
    return result


def status_of(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except OSError:
        return ["X", "0"]


def is_alive(pid):
    return status_of(pid)[0] not in "ZX"


def launcher_of(process):
    return next((int(pid) for pid in os.listdir("/proc") if pid.isdigit() and int(status_of(pid)[1]) == process.pid),
                None)


def processes_of(wattflow, run=None):
    """Every live process that has this wattflow's state folder in its environment, or only the tasks of a run."""
    def has_it(pid):
        try:
            variables = os.fsdecode(Path(f"/proc/{pid}/environ").read_bytes())
        except OSError:
            return False
        return f"WATTFLOW_STATE={wattflow.state}\0" in variables and (
            not run or re.search(f"WATTFLOW_RUN=[^.]*[.]{run.pid}\0", variables))
    return [int(pid) for pid in os.listdir("/proc") if pid.isdigit() and has_it(pid)]


def kill(process, victims):
    """Kills "wattflow", its "launcher", or "both" so that neither can tidy up after the other."""
    process.send_signal(signal.SIGSTOP)
    launcher = launcher_of(process) if victims != "wattflow" else None
    if launcher:
        os.kill(launcher, signal.SIGKILL)
    process.send_signal(signal.SIGCONT if launcher and victims == "launcher" else signal.SIGKILL)
    process.wait(timeout=60)


def started(wattflow, run="last"):
    return [event["task"] for event in wattflow.json("explain", run)["events"] if event["kind"] == "run"]


def digests(folder):
    """Tasks' own logs hold timings, so they differ between any two runs."""
    return {str(path.relative_to(folder)): hashlib.sha256(path.read_bytes()).hexdigest()
            for path in folder.rglob("*") if path.is_file()
            and path.relative_to(folder).parts[0] not in ("logs", "starts")}


def generate_montage(folder, *size):
    subprocess.run([ROOT / "examples/montage/generate", folder, *map(str, size)], check=True, stdout=subprocess.DEVNULL)


def renew(wattflow, pristine):
    for folder in wattflow.folder, wattflow.state:
        shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(pristine, wattflow.folder)


def time_make(folder):
    begun = time.monotonic()
    env = {name: value for name, value in os.environ.items() if not name.startswith(("MAKE", "MFLAGS"))}
    subprocess.run(["make", "-s", "-j2"], cwd=folder, env=env, check=True, stdout=subprocess.DEVNULL)
    return time.monotonic() - begun


def write_appenders(wattflow, count, lines, pause_s):
    """Two chains of tasks that each append to their output for a while, as a Makefile and as a DAG. Under wattflow,
    each also leaves a daemon."""
    script(wattflow, "append", ': > "starts/$1.$$"\n[ -z "$WATTFLOW_RUN" ] || setsid sleep 900 > /dev/null 2>&1 &\n'
                               '[ -z "$2" ] || cat "$2" >> "$1.out"\n'
                               f'for i in $(seq {lines}); do echo "$1 $i" >> "$1.out"; sleep {pause_s}; done')
    (wattflow.folder / "starts").mkdir()
    sources = {f"t{i}": f"t{i - 2}.out" if i >= 2 else "" for i in range(count)}
    wattflow.write("Makefile", f".PHONY: all\nall: t{count - 1}.out t{count - 2}.out\n" + "".join(
        f"{name}.out: {source}\n\t./append {name} {source}\n" for name, source in sources.items()))
    dag(wattflow, {name: ("./append", f"{name} {source}") for name, source in sources.items()},
        "".join(f"PARENT t{i - 2} CHILD t{i}\n" for i in range(2, count)))


def assert_no_success_repeated(wattflow):
    succeeded, starts = set(), Counter()
    for run in wattflow.json("runs")["runs"]:
        if run["tasks"] == 0:
            continue
        for event in wattflow.json("explain", run["run"])["events"]:
            if event["kind"] == "run":
                assert event["task"] not in succeeded, f"{event['task']} ran again"
                starts[event["task"]] += 1
            elif event["sentence"].endswith(" succeeded."):
                succeeded.add(event["task"])
    # Where the tasks count their own starts, the record has missed none.
    assert len(list(wattflow.folder.glob("starts/*"))) <= sum(starts.values())
    # Whatever the record says, an appender never starts again once its child has.
    times = [(int(path.stem[1:]), path.stat().st_mtime) for path in wattflow.folder.glob("starts/*")]
    assert not [task for task, late in times for child, early in times if child == task + 2 and early < late]


def kill_and_resume(wattflow, form, pristine, expected, kills, most_delay_s, random):
    """Kills runs at random moments until `kills` have hit, checking the files each time that the workflow ends."""
    hits = 0
    while hits < kills:
        renew(wattflow, pristine)
        while True:
            process = wattflow.start("run", form, "-j2", "--resume", stdout=subprocess.DEVNULL,
                                     stderr=subprocess.DEVNULL)
            try:
                assert process.wait(timeout=random.uniform(0, most_delay_s) if hits < kills else 600) == 0
                break
            except subprocess.TimeoutExpired:
                victims = ["wattflow", "both", "launcher"][hits % 3]
                kill(process, victims)
                wait_for(lambda: victims == "both" or not processes_of(wattflow, process))
                hits += 1
        assert digests(wattflow.folder) == expected and not processes_of(wattflow)
        assert_no_success_repeated(wattflow)
