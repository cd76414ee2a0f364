"""A real pool whose nodes hang on a real SNMP agent's ports, and other switches wired to the same nodes."""
import contextlib
import json
import os
import signal
import socket
import subprocess
import threading
from pathlib import Path

import yaml
from conftest import Wattflow, assert_private
from support.live import is_alive, wait_for
from support.meterbeds import daemon, put, web_server
from support.pool_work import PATIENCE_S
from support.pools import TESTBEDS, Htcondor


class SwitchedPool(Htcondor):
    testbed = TESTBEDS / "switched-pool"

    def settings(self, user, *own, figures=None, **shared):
        """Writes wattflow.yml. `shared` changes every node's switch, and each of `own` one node's; one with a `kind`
        replaces all but the node's shell, and None takes the switch away."""
        usual = {**json.loads((self.folder / "switch.json").read_text()), "cycles_an_hour": 1000, **shared}
        nodes = []
        for port, (name, keys) in enumerate(zip(self.nodes, [*own, *[{}] * len(self.nodes)]), 1):
            switch = keys if keys is None else {"shell": usual["shell"], **keys} if "kind" in keys else {
                "port": port, **keys}
            nodes.append({"name": name, "type": "small", "switch": switch})
        meter = {"kind": "snmp", "preset": usual["preset"], "host": usual["host"]}
        small = {"cores": self.slots, "idle_watts": 3, "busy_watts": 5.5, "boot_seconds": 1, "boot_watts": 3,
                 "shutdown_seconds": 0.3, "shutdown_watts": 3, "switch": usual, **(figures or {})}
        if small.pop("metered", False):
            nodes = [{**node, "meter": {**meter, "port": port}} for port, node in enumerate(nodes, 1)]
        return user.write("wattflow.yml", yaml.safe_dump({"types": {"small": small}, "nodes": nodes}))

    def administrator(self, scratch):
        """The command as the account that started the pool runs it."""
        admin = Wattflow(scratch)
        admin.env.update(self.env)
        admin.pool = self
        return admin

    def file(self, node, name):
        return self.folder / "nodes" / node / name

    @contextlib.contextmanager
    def having(self, node, name, text=""):
        """Changes one of the node's files for a while."""
        path = self.file(node, name)
        before = path.read_text().rstrip("\n") if path.exists() else None
        put(path, text)
        try:
            yield
        finally:
            path.unlink() if before is None else put(path, before)

    @contextlib.contextmanager
    def silent_switch(self):
        """Requests are lost meanwhile, where those to a stopped agent would only be late."""
        community = self.folder / "poe/snmpd.conf"
        before, pid = community.read_text(), int((self.folder / "poe/pid").read_text())
        try:
            community.write_text(before.replace("community p", "community no-p"))
            os.kill(pid, signal.SIGHUP)
            wait_for(lambda: not self.switch_answers(), PATIENCE_S, 0.1)
            yield
        finally:
            community.write_text(before)
            os.kill(pid, signal.SIGHUP)
            wait_for(self.switch_answers, PATIENCE_S, 0.1)

    def snmp(self, tool, *words):
        host = json.loads((self.folder / "switch.json").read_text())["host"]
        return subprocess.run([tool, "-v2c", "-c", "private", "-t", "0.5", "-r", "0", host, *words],
                              env={**os.environ, "MIBS": ""}, capture_output=True).returncode == 0

    def switch_answers(self):
        return self.snmp("snmpget", "1.3.6.1.2.1.105.1.1.1.3.1.1")

    def set_port(self, port, on):
        wait_for(lambda: self.snmp("snmpset", f"1.3.6.1.2.1.105.1.1.1.3.1.{port}", "i", "1" if on else "2"), PATIENCE_S)

    def events(self, node=None):
        lines = [line.split() for line in (self.folder / "events").read_text().splitlines()]
        return [what if node else (what, name) for _, what, name in lines if node in (None, name)]

    def times_of(self, event):
        return [float(line.split()[0]) for line in (self.folder / "events").read_text().splitlines()
                if line.split()[1] == event]

    def state(self, node):
        return self.file(node, "state").read_text().strip()

    def is_ready(self, node):
        with contextlib.suppress(subprocess.CalledProcessError):
            draining = self.tool("condor_status", "-direct", node, "-af", "Draining")
            return self.state(node) == "up" and set(draining.split()) in ({"undefined"}, {"false"})

    def is_as_found(self):
        return all(map(self.is_ready, self.nodes))

    def await_as_found(self):
        wait_for(self.is_as_found, PATIENCE_S, 0.5)

    def is_unclaimed(self, node):
        """An idle claim is ended, for the next time."""
        if set(self.tool("condor_status", "-direct", node, "-af", "State").split()) == {"Unclaimed"}:
            return True
        self.tool("condor_vacate", "-fast", "-name", node)

    def mend(self):
        """Whatever a test has left, the next finds every node up and no events."""
        for port, node in enumerate(self.nodes, 1):
            if not self.is_ready(node):
                self.set_port(port, False)
                self.set_port(port, True)
        self.await_as_found()
        wait_for(lambda: not self.tool("condor_q", "-allusers", "-af", "ClusterId"), PATIENCE_S, 0.5)
        wait_for(lambda: all(map(self.is_unclaimed, self.nodes)), PATIENCE_S, 0.5)
        (self.folder / "events").write_text("")

    def power(self, port):
        """Shell text, to be followed by on, off or soft."""
        return f"sh -c '{self.testbed} power {self.folder} $1 {port}' sh"

    def set_power(self, port, what):
        self.control("power", what, port)


def guardians(user):
    def guards(pid):
        with contextlib.suppress(OSError):
            return (b"restore\0--guard\0nodes-" in Path(f"/proc/{pid}/cmdline").read_bytes() and is_alive(pid)
                    and f"WATTFLOW_STATE={user.state}\0".encode() in Path(f"/proc/{pid}/environ").read_bytes())

    return [int(pid) for pid in os.listdir("/proc") if pid.isdigit() and guards(pid)]


@contextlib.contextmanager
def without_guardians_after(user):
    yield user
    for pid in guardians(user):
        os.kill(pid, signal.SIGKILL)
    assert_private(user.state)


def journals(user):
    return "".join(path.read_text() for path in user.state.glob("changes/nodes-*"))


@contextlib.contextmanager
def pdu(pool, folder, model):
    """Another SNMP device, whose outlet N feeds node N."""
    with daemon("poe-switch", folder, "--model", model, "--ports", str(len(pool.nodes)), "--command",
                f"{pool.testbed} power {pool.folder}") as device:
        yield {"kind": "snmp", "host": device.address, "community_file": str(pool.folder / "community"),
               "halt": str(pool.file("{name}", "bin/poweroff"))}


@contextlib.contextmanager
def bmc(pool, folder, port, *options):
    """ipmi_sim, whose GUID is in IPMI's order of bytes the UUID that the node then has."""
    with (daemon("bmc", folder, "--no-dcmi", "--command", pool.power(port), *options) as device,
          pool.having(f"node{port}", "root/sys/class/dmi/id/product_uuid", "3130302d-636d-622d-776f-6c6674746177")):
        yield {"kind": "ipmi", "host": device.address, "user": "admin", "cipher": 3,
               "password_file": str(put(folder / "password", "test-pass"))}


class Relay:
    """The device behind a small web server."""

    def __init__(self, pool, port):
        self.pool, self.port, self.on = pool, port, True

    def set(self, on, how="off"):
        self.pool.set_power(self.port, "on" if on else how)
        self.on = on

    def watts(self):
        return float((self.pool.folder / f"poe/port/{self.port}/mw").read_text() or "nan") / 1000

    def shelly(self, path):
        if path in ("/rpc/Switch.Set?id=1&on=true", "/rpc/Switch.Set?id=1&on=false"):
            was_on = self.on
            self.set(path.endswith("true"))
            return {"was_on": was_on}
        return {"/rpc/Switch.GetStatus?id=1": {"id": 1, "output": self.on, "apower": self.watts()}}.get(path)

    def first_shelly(self, path):
        if path in ("/relay/0?turn=on", "/relay/0?turn=off"):
            self.set(path.endswith("on"))
        return {"ison": self.on} if path.partition("?")[0] == "/relay/0" else None

    def tasmota(self, path):
        if path in ("/cm?cmnd=Power1%20On", "/cm?cmnd=Power1%20Off"):
            self.set(path.endswith("On"))
        return {"POWER": "ON" if self.on else "OFF"} if path.startswith("/cm?cmnd=Power1") else {"Command": "Unknown"}

    def redfish(self, path, sent=None, system=None):
        """`system` is the resource, which by default is a plain one."""
        system = system or {
            "@odata.id": "/redfish/v1/Systems/s", "UUID": f"33221100-5544-7746-8899-AABBCCDDEE{self.port:02X}",
            "Actions": {"#ComputerSystem.Reset": {
                "target": "/reset", "ResetType@Redfish.AllowableValues": ["ForceOn", "ForceOff", "GracefulShutdown"]}}}
        reset = system["Actions"]["#ComputerSystem.Reset"]
        if sent and path == reset["target"] and sent["ResetType"] in reset["ResetType@Redfish.AllowableValues"]:
            self.set(sent["ResetType"].endswith("On"), "soft" if sent["ResetType"] == "GracefulShutdown" else "off")
            return ""
        return None if sent else {
            "/redfish/v1/": {"Systems": {"@odata.id": "/all"}},
            "/all": {"Members": [{"@odata.id": system["@odata.id"]}]},
            system["@odata.id"]: {**system, "PowerState": "On" if self.on else "Off"}}.get(path)


@contextlib.contextmanager
def web_switch(pool, port, kind, dialect=None, **server):
    with web_server(getattr(Relay(pool, port), dialect or kind), **server) as (url, _):
        yield {"kind": kind, "url": url,
               **({} if kind == "redfish" else {"halt": str(pool.file("{name}", "bin/poweroff"))})}


@contextlib.contextmanager
def network_card(pool, port, lost_packets=0):
    """Boots the node at its magic packet, on loopback."""
    magic = b"\xff" * 6 + bytes([2, 0, 0, 0, 0, port]) * 16
    with socket.socket(type=socket.SOCK_DGRAM) as card:
        card.bind(("127.0.0.1", 0))

        def listen():
            for count, packet in enumerate(iter(lambda: card.recv(999), b"")):
                if packet == magic and count == lost_packets:
                    pool.set_power(port, "on")

        thread = threading.Thread(target=listen)
        thread.start()
        try:
            yield {"kind": "wake-on-lan", "host": f"127.0.0.1:{card.getsockname()[1]}",
                   "mac": f"02-00-00-00-00-{port:02X}", "halt": str(pool.file("{name}", "bin/poweroff"))}
        finally:
            card.sendto(b"", card.getsockname())
            thread.join()
