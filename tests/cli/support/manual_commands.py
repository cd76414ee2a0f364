"""Every command of the manual and of the help, with what it must do. A text alone is what it must print."""
from support.live import wait_for
from support.manual import PATIENCE_S, Outcome, blocks, write_two_task_montage
from support.profiled import need_perf_events

# No test can run these as they are written. Each has the file that checks it, and words that the file holds.
CHECKED_ELSEWHERE = {
    "make demo": ("tests/accept/clean-clone", "demo test"),
    "make test": ("tests/accept/clean-clone", "demo test"),
    "sudo systemctl enable --now wattflow-serve": ("packaging/wattflow-serve.service", "WantedBy="),
    # These load every core for two minutes, and need a meter.
    "wattflow measure --sweep n=0,1,2,4,6,8 -c 'for i in $(seq {n}); do timeout 20 sha1sum /dev/zero & done; sleep 20'":
        ("tests/cli/test_fit.py", '"--sweep"'),
    "wattflow fit --type compute": ("tests/cli/test_fit.py", '"--type"'),
}


def typing(command):
    return lambda reader: reader.type(command)


def sampled(says):
    return Outcome(says, before=lambda reader: need_perf_events(reader.user))


def plan_with_pegasus(reader):
    write_two_task_montage(reader.folder / "submit/run0001")
    (reader.folder / "submit/run0001/braindump.yml").write_text("dag: montage.dag\n")
    reader.type("(cd submit/run0001; condor_submit_dag -no_submit montage.dag)")


def write_several_workflows(reader):
    write_two_task_montage(reader.folder / "a")
    write_two_task_montage(reader.folder / "b")
    (reader.folder / "b/Makefile").write_text("mAdd.fits:\n\t./mAdd\n")
    reader.type("wattflow run b/Makefile; wattflow export -f wfformat -o b/earlier.json")
    listing, = (text for text in blocks("docs/reference/serving.md", "yaml") if text.startswith("workflows:"))
    (reader.folder / "today.yml").write_text(listing)


def start_a_long_run(reader):
    reader.type(r"printf 'out:\n\tsleep 100\n' > Makefile; wattflow run Makefile --detach")


def await_an_empty_queue(reader):
    wait_for(lambda: not reader.user.pool.tool("condor_q", "-allusers", "-af", "ClusterId"), PATIENCE_S, 0.5)


DONE = r"succeeded\nTasks +(\d+) of \1 done"
SIMULATED = r"succeeded \(simulated\)"
POLICIES = r"adaptive +[\d.]+ .?J.*\nstock .*All figures are simulated"
DEADLINES = r"Deadline.*\nfastest +[\d.]+ .?J"
MOVED = r"TOTAL.*Energy.*WHAT MOVED"
MEASURED = r"mean temperature.*Energy .* for the whole machine"
BUILDS = r"\+- .*heat-O0.*\+- .*heat-O2.*Least"
SWEPT = r"SETTING.*'wattflow fit'"
PROGRAM = "ELF"

OUTCOMES = {
    # Getting started
    'export PATH="$PWD/build:$PATH"': "^$",
    "cd build/montage-demo": "^$", "cd ~/sky": "^$", "cd ~/pool": "^$", "cd ~/pipeline": "^$", "cd ~/heat": "^$",
    "mkdir ~/heat": "^$", "cp examples/heat/heat.c ~/heat": "^$",
    "cp examples/clusters/pi.yml ~/sky": "^$", "cp examples/clusters/lab.yml ~/pool": "^$",
    "examples/montage/generate ~/sky --grid 3 --bands 1 --pixels 64": "43 tasks",
    "examples/logs/generate ~/pool": "made-up logs", "examples/logs/generate ~/pipeline": "made-up logs",
    "cc -O0 heat.c -o heat-O0": Outcome(writes=("heat-O0", PROGRAM)),
    "cc -O2 heat.c -o heat-O2": Outcome(writes=("heat-O2", PROGRAM)),
    "cc -O2 -finstrument-functions heat.c -o heat": Outcome(writes=("heat", PROGRAM)),

    # Workflows
    "wattflow check montage.dag": "no problems",
    "wattflow convert montage.dag copy.json": Outcome(writes=("copy.json", "schemaVersion.*mAdd_b1")),
    "wattflow convert montage.dag --to dot | dot -Tsvg > montage.svg": Outcome(writes=("montage.svg", "<svg.*mAdd_b1")),
    "wattflow run montage.dag": DONE,
    "wattflow run montage.dag -j 8": DONE,
    "wattflow run montage.dag --resume": r"\(2 by an earlier run\)",
    "wattflow run montage.dag --profile mProject": DONE,
    "wattflow run a/montage.dag b/Makefile --deadline 2h": Outcome("3 of 3 done", before=write_several_workflows),
    "wattflow run --workflows today.yml": Outcome("3 of 3 done", before=typing("sed -i s/20m/0.1s/ today.yml")),
    "wattflow stop last": Outcome("stopped", before=start_a_long_run),

    # Pools
    "wattflow steer montage.dag --slowdown 20%": Outcome(DONE, writes=("montage.dag.dagman.out", "STATUS 0")),
    "wattflow steer montage.dag --slowdown 20% -- -maxidle 500":
        Outcome(DONE, writes=("montage.dag.condor.sub", "-MaxIdle 500")),
    "wattflow steer submit/run0001": Outcome(DONE, before=plan_with_pegasus),
    "wattflow steer montage.dag --advise --detach": Outcome(
        "goes on in the background", before=typing("echo 'until [ -e go ]; do sleep 0.2; done' >> mAdd")),
    "wattflow stop": Outcome("stopped", after=typing("touch go")),
    "wattflow run montage.json --engine htcondor": DONE,
    "wattflow run montage.json --engine slurm": DONE,
    "sbatch --wait -N 3 --exclusive --wrap 'wattflow run montage.json'": Outcome(writes=("slurm-*.out", DONE)),
    "wattflow init": "4 nodes",
    "wattflow init -o pool.yml": Outcome(writes=("pool.yml", "nodes:.*node")),
    "wattflow doctor": "Meters on this machine.*Pool.*Switches",
    "wattflow doctor --cluster lab.yml": "Nodes.*lab-01",
    "wattflow nodes": "node1 +on.*RANK",
    "wattflow nodes --cluster lab.yml": "RANK.* 1 .*lab-06",
    "wattflow nodes off node2": "node2.* off", "wattflow nodes on node2": "node2.* on",
    "wattflow nodes off 'node[3-4]'": "node3.* off.*node4.* off",
    "wattflow restore": "(?i)nothing",
    "wattflow serve": Outcome("would switch node.*Served", ctrl_c_after="would switch"),
    "wattflow serve --once": "advising on 3 of the 3 nodes",

    # Simulating
    "wattflow simulate last --scale 5000 --cluster ../../examples/clusters/pi.yml --compare": POLICIES,
    "wattflow simulate last --history last --scale 5000 --cluster pi.yml": r"estimated \d\d.\d% less energy",
    "wattflow simulate last --history last --scale 5000 --cluster pi.yml --sweep": DEADLINES,
    "wattflow simulate last --cluster lab.yml --history last": SIMULATED,
    "wattflow simulate last --cluster lab.yml --history last --compare": POLICIES,
    "wattflow simulate montage.json --cluster lab.yml --compare": POLICIES,
    "wattflow simulate montage.json --cluster lab.yml --sweep": DEADLINES,
    "wattflow simulate last --policy stock --nodes 2": r"Time +1h 2\dm\nEnergy +2.\d\d MJ",
    "wattflow simulate last --compare --price 0.28 --currency EUR": r"always-on.* EUR.*timeout.*\nserve +\d",
    "wattflow simulate --workflows today.yml --cluster lab.yml": SIMULATED + ".*3 of 3 done",
    "wattflow simulate last --history last --deadline 24h --minimise carbon --carbon grid.csv --start 2024-05-02":
        SIMULATED + r".*waits 1\dh",

    # Importing
    "wattflow import trace.txt": "50 of 50 done.*modelled.*Range",
    "wattflow import trace.txt --curve load-watts.csv": r"1.8\d MJ .*modelled from load-watts.csv",
    "wattflow import trace.txt --power power.csv": r"1.8\d MJ .*measured from power.csv",
    "wattflow import trace.txt --power power.csv --write-cluster wattflow.yml":
        Outcome("measured", writes=("wattflow.yml", "bio1.*idle_watts: 9")),
    "wattflow import trace.txt --power power.csv --write-cluster server.yml":
        Outcome("measured", writes=("server.yml", "bio1.*idle_watts: 9")),
    "wattflow import snakemake": r"50 of 50 done.*1.8\d MJ .*modelled from \S*wattflow.yml",
    "wattflow import month.txt --cluster lab.yml": DONE + ".*modelled from lab.yml",

    # Looking at runs
    "wattflow runs": "(succeeded +2/2 .*){2}", "wattflow runs -n 10": "(succeeded +2/2 .*){2}",
    "wattflow status --watch": DONE,
    "wattflow report": "KIND.*mProject",
    "wattflow report --html": Outcome("Page", writes=("wattflow-*.html", "mProject")),
    "wattflow report --html -o report.html": Outcome(writes=("report.html", "ALIGN")),
    "wattflow report --html -o flames.html": Outcome(writes=("flames.html", '"spread"')),
    "wattflow report last --html --carbon 230 --price 0.28 --currency EUR": "at 230 g/kWh.* EUR.*Page",
    "wattflow report --carbon grid.csv --price 0.28 --currency EUR": "grid.csv.*0.15 EUR.*ALIGN.*What would save",
    "wattflow report --by user": r"user1 +\d+ ", "wattflow report --by user --since 2024-05-15": r"user1 +\d+ ",
    "wattflow explain last": "Started mProject_b1.*because",
    "wattflow explain last --verify": "replays exactly",
    "wattflow explain --task mAdd_b1": "because.*Attempt 1 succeeded",
    "wattflow explain last --task mAdd_b1": "because.*Attempt 1 succeeded",
    "wattflow explain last --task mAdd_b1 --output": "^mAdd\n$",
    "wattflow compare": MOVED, "wattflow compare previous last": MOVED,
    "wattflow export": Outcome(writes=("wattflow-*/attempts.csv", "mAdd_b1")),
    "wattflow export last --format perfetto -o trace.json": Outcome(writes=("trace.json", "traceEvents.*mAdd_b1")),
    "wattflow export --requests nextflow": "withName: 'mAdd'",
    "wattflow export --requests nextflow -o tighter.config": Outcome(writes=("tighter.config", "'TRIM' {\n +cpus = 2")),
    "wattflow export --requests snakemake": r"align:mem_mb=\d+",

    # Measuring
    "wattflow measure -- ./heat-O2 400": MEASURED,
    "wattflow measure --repeat 5 -- ./heat-O2 200": r"\+- ",
    "wattflow measure --repeat 5 -c './heat-O0 400' -c './heat-O2 400'": BUILDS,
    "wattflow measure -c './heat-O0 200' -c './heat-O2 200'": BUILDS,
    "wattflow measure --sweep side=100,150,200,250,300,350,400,450,500 -- ./heat-O2 {side}": SWEPT,
    "wattflow measure --sweep level=0,2 --sweep side=50,100,150,200,250,300 -- ./heat-O{level} {side}": SWEPT,
    "wattflow profile -- ./heat-O0 800": sampled(r"SAMPLED.*\n(spread|mean) "),
    "wattflow profile --tree -- ./heat-O0 400": sampled("main.* (spread|mean)"),
    "wattflow profile --tree -- ./heat 800": r" 1 +main.* 100 +(spread|mean)",
    "wattflow profile --show last --folded stacks.txt": Outcome(writes=("stacks.txt", r"main;(spread|mean) \d+")),
    "wattflow fit --predict side=425 --plot energy.svg": Outcome("at side=425", writes=("energy.svg", "<svg")),
    "wattflow fit --plot energy.svg --predict level=2,side=275": Outcome("side=275", writes=("energy.svg", "<svg")),
    "wattflow fit --of time_s --where level=2": "Model +time_s, of degree . in side",
    "wattflow fit load-watts.csv --of watts --by load --degree 1": "Model +watts, of degree 1 in load",
    "wattflow fit last --of energy_j --predict side=275 --plot energy.svg": Outcome(
        "at side=275", before=typing("wattflow measure --sweep side=50,100,150,200,250,300 -- ./heat-O2 {side}")),
    "wattflow calibrate --from load-watts.csv --node r630 --cluster lab.yml --dry-run": "95.0 W .*idle",
}
