"""Meters to test against: sysfs trees, stand-in GPUs, real daemons and small servers, all on this machine."""
import base64
import contextlib
import json
import os
import signal
import socket
import sqlite3
import ssl
import subprocess
import threading
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import yaml

from conftest import PROGRAM, ROOT
from support.live import wait_for

RAPL_RANGE_UJ = 262143328850
# Children of a few milliseconds each, far too short for any sampling to see.
BRIEF_CHILDREN = "for i in $(seq %d); do sh -c 'i=0; while [ $i -lt 2500 ]; do i=$((i+1)); done'; done"
# Run as root, this takes away root's right to read and write any file.
UNPRIVILEGED = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []


def put(path, value):
    """Replaces the file in one step, as a reader may be there at any time."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.new")
    draft.write_text(f"{value}\n")
    draft.replace(path)
    return path


def fill(folder, **files):
    for name, value in files.items():
        put(folder / name, value)
    return folder


def zone(wattflow, number, name, start_j=1000, kind="intel-rapl", **more):
    """A RAPL zone. Returns its counter."""
    folder = wattflow.sysfs / "class/powercap" / f"{kind}:{number}"
    files = {"name": name, "energy_uj": round(start_j * 1e6), "max_energy_range_uj": RAPL_RANGE_UJ, **more}
    return fill(folder, **files) / "energy_uj"


def spend(counter, joules, unit=1e6, wrap=RAPL_RANGE_UJ):
    """Shell text that advances a counter."""
    return (f"read n < '{counter}'; echo $(((n + {round(joules * unit)}) % {wrap})) > '{counter}.'$$;"
            f" mv '{counter}.'$$ '{counter}'; ")


def gpus(wattflow, *cards):
    """Each card is a dict of the stand-in's files. Returns their folders."""
    root = wattflow.sysfs.parent / "gpus"
    wattflow.env.update(STANDIN_GPUS=str(root), LD_LIBRARY_PATH=str(PROGRAM.resolve().parents[1] / "tests/standins"))
    wattflow.env.pop("CUDA_VISIBLE_DEVICES", None)
    return [fill(root / str(number), **files) for number, files in enumerate(cards)]


def perf_events(wattflow):
    """Returns the stand-in's folder of events, each a file TYPE-CONFIG that is read in place."""
    folder = wattflow.sysfs.parent / "events"
    folder.mkdir()
    wattflow.env.update(STANDIN_EVENTS=str(folder),
                        LD_PRELOAD=str(PROGRAM.resolve().parents[1] / "tests/standins/libperf-events.so"))
    wattflow.env["ASAN_OPTIONS"] += ":verify_asan_link_order=0"
    return folder


def energy_event(wattflow):
    """The package's energy as a perf event, in 2^-32 J. Returns its file."""
    source = fill(wattflow.sysfs / "bus/event_source/devices/power", type=9, cpumask=0)
    fill(source / "events", **{"energy-pkg": "event=0x02", "energy-pkg.scale": "2.3283064365386962890625e-10"})
    event = perf_events(wattflow) / "9-2"
    event.write_bytes(bytes(8))
    return event


def cpufreq(wattflow, **more):
    """Two policies. Returns their folders."""
    files = {"scaling_governor": "schedutil", "scaling_available_governors": "performance powersave userspace",
             "cpuinfo_min_freq": 1_000_000, "cpuinfo_max_freq": 3_000_000, "scaling_min_freq": 1_500_000,
             "scaling_max_freq": 3_000_000, "scaling_cur_freq": 2_400_000,
             "scaling_available_frequencies": "1000000 2000000 3000000", **more}
    return [fill(wattflow.sysfs / f"devices/system/cpu/cpufreq/policy{number}", **files) for number in (0, 1)]


def snapshot(folder):
    return {path: path.read_text().strip() for path in folder.rglob("*")
            if path.is_file() and path.name not in ("energy_uj", "energy_mj")}


def settings(wattflow, *nodes, **more):
    return wattflow.write("wattflow.yml", yaml.safe_dump({"nodes": list(nodes), **more} if nodes else more))


def meter(wattflow, **keys):
    """Gives this machine that meter."""
    return settings(wattflow, {"name": "localhost", "meter": keys})


def measure(wattflow, *arguments, **options):
    """The report, with the components by name as `by_name` and the warnings as `stderr`."""
    done = wattflow("measure", "--json", "-o", "report.json", *arguments, **options)
    report = json.loads((wattflow.folder / "report.json").read_text())
    return {**report, "by_name": {part["name"]: part for part in report["components"]}, "stderr": done.stderr}


def watch(wattflow, seconds=0.3):
    """Each node's figures over a short watch, by name."""
    return {node["name"]: node for node in wattflow.json("nodes", "--watch", seconds)["nodes"]}


def table(wattflow, name):
    """That table of the latest run's record."""
    with contextlib.closing(sqlite3.connect(max(wattflow.state.glob("runs/*/record.db")))) as database:
        database.row_factory = sqlite3.Row
        return [dict(row) for row in database.execute(f"SELECT * FROM {name}")]


def counted(report):
    return {part["name"]: round(part["energy_j"], 3) for part in report["components"] if part["counted"]}


def free_port(kind=socket.SOCK_STREAM):
    with socket.socket(type=kind) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Daemon:
    def __init__(self, pid, address, folder=None):
        self.pid, self.address, self.folder = pid, address, folder

    def pause(self):
        os.kill(self.pid, signal.SIGSTOP)

    def resume(self):
        os.kill(self.pid, signal.SIGCONT)


@contextlib.contextmanager
def daemon(name, folder, *options):
    """One of tests/testbeds."""
    script, port = ROOT / "tests/testbeds" / name, free_port(socket.SOCK_DGRAM)
    try:
        subprocess.run([script, "up", folder, "--udp-port", str(port), *options], check=True, stdout=subprocess.DEVNULL)
        yield Daemon(int((folder / "pid").read_text()), f"127.0.0.1:{port}", folder)
    finally:
        subprocess.run([script, "down", folder], check=True)


@contextlib.contextmanager
def node_exporter(sysfs):
    address = f"127.0.0.1:{free_port()}"
    command = ["prometheus-node-exporter", f"--web.listen-address={address}", f"--path.sysfs={sysfs}",
               "--collector.disable-defaults", "--collector.rapl", "--collector.hwmon"]

    def answers():
        with contextlib.suppress(OSError), urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                f"http://{address}/metrics", timeout=5):
            return True

    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            wait_for(answers)
            yield Daemon(process.pid, address)
        finally:
            process.kill()


def certificate(folder):
    """A self-signed certificate for 127.0.0.1 with its key in one file, and the pin of that key."""
    path = Path(folder) / "server.pem"
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes",
                    "-subj", "/CN=bmc", "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", path, "-out", path],
                   check=True, capture_output=True)
    pin = subprocess.run(f"openssl x509 -pubkey -noout -in '{path}' | openssl pkey -pubin -outform der"
                         " | openssl dgst -sha256 -binary | base64", shell=True, check=True, capture_output=True)
    return path, "sha256//" + pin.stdout.decode().strip()


@contextlib.contextmanager
def web_server(answer, login=None, pem=None):
    """`answer` turns a path into JSON data, text, or None for 404; a POST gives it the JSON that was sent too.
    Yields the URL and the list of requests."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            assert self.headers["Content-Type"] == "application/json"
            self.do_GET(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))

        def do_GET(self, *sent):
            requests.append(self.path)
            allowed = not login or self.headers["Authorization"] == "Basic " + base64.b64encode(login.encode()).decode()
            data = answer(self.path, *sent) if allowed else None
            body = (data if isinstance(data, str) else json.dumps(data)).encode()
            with contextlib.suppress(OSError):
                self.send_response(401 if not allowed else 404 if data is None else 204 if data == "" else 200)
                self.send_header("WWW-Authenticate", 'Basic realm="test"')
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if pem:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(pem)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"{'https' if pem else 'http'}://127.0.0.1:{server.server_port}", requests
        finally:
            server.shutdown()


def redfish(path, watts, form="EnvironmentMetrics"):
    """A BMC that offers its draw in one form. Its first chassis is an enclosure, which is not the node."""
    def link(target):
        return {"@odata.id": "/redfish/v1" + target}

    return {
        "": {"Chassis": link("/Chassis"), "Systems": link("/Systems")},
        "/Systems": {"Members": [link("/Systems/s")]},
        "/Systems/s": {"Links": {"Chassis": [link("/Chassis/blade")]}},
        "/Chassis": {"Members": [link("/Chassis/rack"), link("/Chassis/blade")]},
        "/Chassis/rack": {"Power": link("/rack")},
        "/rack": {"PowerControl": [{"PowerConsumedWatts": 4000}]},
        "/Chassis/blade": {form: link("/" + form)},
        "/EnvironmentMetrics": {"PowerWatts": {"Reading": watts}},
        "/Power": {"PowerControl": [{"PowerConsumedWatts": watts}]},
        "/PowerSubsystem": {"CapacityWatts": 9000, "PowerSupplies": link("/supplies")},
        "/supplies": {"Members": [link("/supply"), link("/supply2")]},
        **{"/supply" + end: {"Metrics": link("/metrics" + end)} for end in ("", "2")},
        **{"/metrics" + end: {"InputPowerWatts": {"Reading": watts and watts / 2}} for end in ("", "2")},
    }.get(path.removeprefix("/redfish/v1").rstrip("/"))
