"""Meters on the network, against snmpd, ipmi_sim, the node exporter and small servers on the loopback address."""
import json
import socket
import time

import pytest
from pytest import approx

from conftest import Wattflow
from support.live import script, wait_for
from support.meterbeds import (certificate, counted, daemon, fill, measure, meter, node_exporter, put, redfish,
                               settings, spend, watch, web_server, zone)

NETGEAR_POWER = ".1.3.6.1.4.1.4526.11.15.1.1.1.2.1"


def pool(wattflow, **meters):
    settings(wattflow, *({"name": name, "cores": 4, "meter": keys} for name, keys in meters.items()),
             {"name": "unmetered", "cores": 1})


def watts(wattflow):
    return {name: node["mean_w"] and round(node["mean_w"], 6) for name, node in watch(wattflow).items()
            if name != "unmetered"}


def faults(wattflow):
    checks = wattflow.json("doctor", status=1)["checks"]
    return {check["subject"]: check["detail"] for check in checks if check["result"] == "broken"}


def snmp(switch, **keys):
    return {"kind": "snmp", "host": switch.address, "preset": "netgear-gs110tp", **keys}


@pytest.mark.parametrize("model, preset, whole", [
    ("netgear", "netgear-gs110tp", 30), ("netgear-managed", "netgear-managed", 30), ("cisco", "cisco", 30),
    ("mikrotik", "mikrotik", None), ("raritan", "raritan", 30), ("apc", "apc", 30)])
def test_snmp_presets(wattflow, tmp_path, model, preset, whole):
    with daemon("poe-switch", tmp_path / "switch", "--model", model, "--ports", "3") as switch:
        for port, mw in enumerate([7000, 10_000, 13_000], 1):
            put(switch.folder / f"port/{port}/mw", mw)
        pool(wattflow, a=snmp(switch, preset=preset, port=1), b=snmp(switch, preset=preset, port=[2, 3]),
             **({"whole": snmp(switch, preset=preset)} if whole else {}))
        assert watts(wattflow) == {"a": 7, "b": 23, **({"whole": whole} if whole else {})}


def test_snmp_logins_oids_and_faults(wattflow, tmp_path):
    wattflow.env.update(AUTH="test-auth-pass", PRIVACY="test-priv-pass", WRONG="not-the-secret")
    wattflow.write("community", b"\xef\xbb\xbfprivate\r\n")
    v3 = {"password_env": "AUTH", "privacy_password_env": "PRIVACY"}
    with daemon("poe-switch", tmp_path / "switch") as switch:
        for port in 4, 5, 6:
            put(switch.folder / f"port/{port}/mw", 350)
        put(switch.folder / "port/7/mw", 0)
        put(switch.folder / "port/8/mw", 999_999_999)
        pool(wattflow, file=snmp(switch, port=1, community_file="community"),
             sha=snmp(switch, port=2, user="operator", **v3),
             sha256=snmp(switch, port=3, user="monitor", auth="sha-256", **v3),
             **{unit: {"kind": "snmp", "host": switch.address, "oid": f"{NETGEAR_POWER}.{port}", "unit": unit}
                for port, unit in enumerate(["W", "0.1W", "mW"], 4)})
        assert watts(wattflow) == {"file": 3, "sha": 3, "sha256": 3, "W": 350, "0.1W": 35, "mW": 0.35}
        pool(wattflow, good=snmp(switch, port=1), community=snmp(switch, port=2, community_env="WRONG"),
             password=snmp(switch, port=3, user="operator", password_env="WRONG", privacy_password_env="PRIVACY"),
             port=snmp(switch, port=40), zero=snmp(switch, port=7), huge=snmp(switch, port=8))
        found = faults(wattflow)
    hints = {"community": "community", "password": "Authentication failure", "port": "no such object",
             "zero": "0 W is impossible", "huge": "impossible"}
    assert set(found) == set(hints) and all(hint in found[name] for name, hint in hints.items()), found
    assert "not-the-secret" not in json.dumps(found)


def test_one_request_reads_all_ports(wattflow):
    with socket.socket(type=socket.SOCK_DGRAM) as listener:
        listener.bind(("127.0.0.1", 0))
        listener.settimeout(30)
        keys = {"kind": "snmp", "host": f"127.0.0.1:{listener.getsockname()[1]}", "preset": "cisco", "port": "[1-48]"}
        settings(wattflow, {"name": "n[1-48]", "cores": 1, "meter": keys})
        with wattflow.start("nodes", "--watch", "1") as process:
            request = listener.recv(65536)
            process.kill()
    assert request.count(bytes([0x2b, 6, 1, 4, 1, 9, 9])) == 48


def test_an_outage_is_reported_and_filled_from_both_sides(wattflow, tmp_path):
    with daemon("poe-switch", tmp_path / "switch") as switch:
        meter(wattflow, **snmp(switch, port=1, interval="200ms"))
        text = f"sleep 0.5; kill -STOP {switch.pid}; sleep 3; kill -CONT {switch.pid}; sleep 1"
        report = measure(wattflow, "-c", text)
    port = report["by_name"]["port-1"]
    assert report["commands"][0]["mean_w"] == approx(3) and report["energy_basis"] == "mixed"
    assert port["outages"] == 1 and 2.8 < port["outage_s"] < report["makespan_s"] and "no answer" in port["fault"]
    assert port["modelled_j"] == approx(3 * port["outage_s"])


def ipmi(bmc, **keys):
    return {"kind": "ipmi", "host": bmc.address, "user": "admin", "password_file": "password", "cipher": 3, **keys}


def test_ipmi_by_dcmi_or_sensor_and_a_bmc_that_is_not_measuring(wattflow, tmp_path):
    wattflow.write("password", "test-pass\n")
    wattflow.write("wrong", "other\n")
    with daemon("bmc", tmp_path / "new") as new, daemon("bmc", tmp_path / "old", "--no-dcmi") as old:
        put(new.folder / "watts", 237)
        pool(wattflow, new=ipmi(new), old=ipmi(old), named=ipmi(old, sensor="Pwr Consumption"))
        assert watts(wattflow) == {"new": 237, "old": 100, "named": 100}
        (new.folder / "watts").unlink()
        pool(wattflow, dead=ipmi(new), locked=ipmi(old, password_file="wrong"))
        found = faults(wattflow)
        assert "not measuring" in found["dead"] and "password" in found["locked"]
        pool(wattflow, dead=ipmi(new))
        dead = watch(wattflow)["dead"]
    assert (dead["mean_w"], dead["energy_basis"], dead["work_rank"]) == (None, "unknown", None)


@pytest.mark.parametrize("dcmi, sensors, expected", [
    ("c1", {"CPU Power": 40}, "which of these add up to the node: 'CPU Power'"),
    ("c1", {"PS1 Input Power": 90, "PS1 Output Power": 80, "PSU2_PIN": 70, "PS Total In": 160}, 160),
    ("c1", {"PS1 Power In": 90, "SYS_POWER": 175, "PS2 Power In": 90}, 175),
    ("c1", {"PS1 Power In": "90,500", "PS2 Power In": "89,500"}, 180),
    ("c1", {"PS1 Power In": "", "PS2 Power In": 90}, "no reading of 'PS1 Power In'"),
    ("c0", {"Pwr Consumption": 98}, "(c0)")])
def test_ipmi_takes_only_sensors_that_are_known_to_be_the_node(wattflow, dcmi, sensors, expected):
    listed = "".join(f"{name},{value},Watts,ok\n" for name, value in sensors.items())
    wattflow.write("tools/sensors", "Inlet Temp,21,degrees C,ok\n" + listed)
    wattflow.write("tools/ipmitool", f"""#!/bin/sh
        case $2 in
        power) echo 'DCMI request failed because: no ({dcmi})' >&2; exit 1;;
        sdr) cat "${{0%/*}}/sensors";;
        sensor) shift 3; for name; do grep "^$name,[0-9]" "${{0%/*}}/sensors" | sed s/,Watts.*//; done;;
        esac""").chmod(0o755)
    wattflow.env["PATH"] = f"{wattflow.folder / 'tools'}:{wattflow.env['PATH']}"
    meter(wattflow, kind="ipmi")
    if isinstance(expected, str):
        assert expected in "".join(faults(wattflow).values())
    else:
        assert watts(wattflow) == {"localhost": expected}


def test_a_tasmota_that_hangs_up_is_told_how_to_let_requests_in(wattflow):
    with socket.create_server(("127.0.0.1", 0)) as plug:
        meter(wattflow, kind="tasmota", url=f"127.0.0.1:{plug.getsockname()[1]}")
    assert "SetOption128 1" in "".join(faults(wattflow).values())


def test_no_secret_shows_in_ps_the_record_or_a_report(wattflow, tmp_path):
    wattflow.write("password", "test-pass\n")
    wattflow.write("Makefile", "all:\n\tsleep 0.2\n")
    with daemon("bmc", tmp_path / "bmc") as bmc:
        meter(wattflow, **ipmi(bmc))
        shown = wattflow("run", "Makefile").stdout + wattflow("doctor").stdout
        # The paused BMC keeps an ipmitool waiting, for ps to find.
        listing = f"kill -STOP {bmc.pid}; until ps axeww | grep 'ipmitool.*-p {bmc.address[10:]} [-]U'; do :; done"
        done = wattflow("measure", "-c", f"{listing}; kill -CONT {bmc.pid}")
    assert "/dev/stdin" in done.stdout and "measured by ipmi" in shown
    stored = b"".join(path.read_bytes() for path in wattflow.state.rglob("*") if path.is_file())
    assert "test-pass" not in shown + done.stdout + done.stderr and b"test-pass" not in stored and stored


@pytest.mark.parametrize("form", ["Makefile", "w.dag"])
def test_a_secret_in_the_environment_reaches_no_task(wattflow, tmp_path, form):
    wattflow.env.update(COMMUNITY="private", OTHER_COMMUNITY="private", SWITCH_COMMUNITY="private")
    script(wattflow, "peek", "env; ps eww -p $PPID,$(ps -o ppid= -p $PPID | tr -d ' ')")
    wattflow.write("Makefile", "all:\n\t./peek\n")
    wattflow.write("w.dag", "JOB a a.sub\n")
    wattflow.write("a.sub", "executable = peek\ngetenv = *\noutput = seen\nshould_transfer_files = NO\nqueue\n")
    with daemon("poe-switch", tmp_path / "switch") as switch:
        settings(wattflow, {"name": "localhost", "meter": snmp(switch, port=1, community_env="COMMUNITY")},
                 {"name": "other", "cores": 1, "meter": snmp(switch, port=2, community_env="OTHER_COMMUNITY")},
                 types={"unused": {"switch": snmp(switch, port=3, community_env="SWITCH_COMMUNITY")}})
        assert wattflow.json("run", form)["energy_basis"] == "measured"
        shown = wattflow("measure", "./peek").stdout
    wattflow("report", "--html", "report.html")
    files = [path for path in [*wattflow.state.rglob("*"), *wattflow.folder.iterdir()] if path.is_file()]
    stored = b"".join(path.read_bytes() for path in files)
    assert b"WATTFLOW_SYSFS=" in stored and b"COMMUNITY=private" not in stored
    assert "WATTFLOW_SYSFS=" in shown and "COMMUNITY=private" not in shown


@pytest.mark.parametrize("form", ["EnvironmentMetrics", "Power", "PowerSubsystem"])
def test_redfish_finds_the_systems_own_chassis(wattflow, form):
    with web_server(lambda path: redfish(path, 300, form)) as (url, requests):
        pool(wattflow, node={"kind": "redfish", "url": url}, rack={"kind": "redfish", "url": url, "chassis": "rack"})
        assert watts(wattflow) == {"node": 300, "rack": 4000}
    assert requests.count("/redfish/v1/") == 2


@pytest.mark.parametrize("form, spoilt, reply", [
    ("Power", "/Power", {"PowerControl": [{"PowerConsumedWatts": None}]}), ("Power", "/Systems/s", "busy"),
    ("PowerSubsystem", "/metrics", "busy")])
def test_one_bad_reply_does_not_settle_redfish_on_the_enclosure_or_one_supply(wattflow, form, spoilt, reply):
    once = {"/redfish/v1" + spoilt: reply}
    with web_server(lambda path: once.pop(path, None) or redfish(path, 300, form)) as (url, requests):
        meter(wattflow, kind="redfish", url=url, interval="20ms")
        with wattflow.start("measure", "--json", "-c", "until [ -e done ]; do sleep 0.05; done") as process:
            wait_for(lambda: len(requests) > 30)
            wattflow.write("done", "")
            report = json.loads(process.communicate()[1])
    assert [part["peak_w"] for part in report["components"] if part["meter"] == "redfish"] == [approx(300)]


def links(*paths):
    return [{"@odata.id": "/redfish/v1" + path} for path in paths]


@pytest.mark.parametrize("changed, missing_key, choice", [
    ({"/Systems": {"Members": links("/Systems/other", "/Systems/s/")},
      "/Systems/other": {"Links": {"Chassis": links("/Chassis/rack")}}}, "system", "s"),
    ({"/Systems": {"Members": links("/Systems/s"), "Members@odata.count": 2}}, "system", "s"),
    ({"/Systems/s": {}}, "chassis", "blade"),
    ({"/Systems/s": {"Links": {"Chassis": links("/Chassis/rack")}},
      "/Chassis/rack": {"Power": links("/rack")[0], "Links": {"ComputerSystems": links("/a", "/b")}}},
     "chassis", "blade")])
def test_redfish_never_picks_among_several(wattflow, changed, missing_key, choice):
    with web_server(lambda path: changed.get(path.removeprefix("/redfish/v1"), redfish(path, 300))) as (url, _):
        bmc = {"kind": "redfish", "url": url}
        pool(wattflow, unsure=bmc, told={**bmc, missing_key: choice})
        found = faults(wattflow)
        assert "several" in found["unsure"] and f"'{missing_key}'" in found["unsure"]
        assert watts(wattflow) == {"unsure": None, "told": 300}


def test_redfish_on_the_standards_own_samples(wattflow, shared):
    def sample(path):
        file = shared / "testbeds" / path.lstrip("/") / "index.json"
        return file.read_text() if file.exists() else None

    with web_server(sample) as (url, _):
        pool(wattflow, node={"kind": "redfish", "url": url})
        assert watts(wattflow) == {"node": 374}


def test_tls_is_verified_unless_the_settings_say_otherwise(wattflow, tmp_path):
    pem, pin = certificate(tmp_path)
    wattflow.env.update(PASSWORD="hush", WRONG="other", https_proxy="http://127.0.0.1:1")
    with web_server(lambda path: redfish(path, 300), "root:hush", pem) as (url, requests):
        bmc = {"kind": "redfish", "url": url, "user": "root", "password_env": "PASSWORD"}
        pool(wattflow, plain=bmc, mispinned={**bmc, "pinned_key": "sha256//" + "A" * 43 + "=", "verify_tls": False})
        found = faults(wattflow)
        assert "pinned_key" in found["plain"] and "pinned" in found["mispinned"] and requests == []
        pool(wattflow, ca={**bmc, "ca_file": "../" + pem.name}, pin={**bmc, "pinned_key": pin},
             off={**bmc, "verify_tls": False}, wrong={**bmc, "verify_tls": False, "password_env": "WRONG"})
        assert watts(wattflow) == {"ca": 300, "pin": 300, "off": 300, "wrong": None}
        elsewhere = wattflow.json("nodes", "--watch", 0.1, "--cluster", wattflow.folder / "wattflow.yml", cwd="/")
        assert [node["mean_w"] for node in elsewhere["nodes"] if node["name"] == "ca"] == [approx(300)]


def test_plugs(wattflow):
    pages = {"/rpc/Switch.GetStatus?id=0": {"apower": 41.5}, "/meter/1": {"power": 42, "is_valid": True},
             "/meter/2": {"power": 9, "is_valid": False}, "/rpc/PM1.GetStatus?id=3": {"apower": 43},
             "/rpc/EM1.GetStatus?id=4": {"act_power": 46},
             "/cm?cmnd=Status%2010": {"StatusSNS": {"ENERGY": {"Power": [44, 45]}}}}
    wattflow.env.update(PASSWORD="hush")
    with web_server(pages.get, "admin:hush") as (url, _):
        plug = {"url": url, "user": "admin", "password_env": "PASSWORD"}
        pool(wattflow, **{f"{kind}{channel}": {"kind": kind, "channel": channel, **plug}
                          for kind, channels in [("shelly", 5), ("tasmota", 3)] for channel in range(channels)})
        assert watts(wattflow) == {"shelly0": 41.5, "shelly1": 42, "shelly2": None, "shelly3": 43, "shelly4": 46,
                                   "tasmota0": 44, "tasmota1": 45, "tasmota2": None}
        pages["/cm?cmnd=Status%2010"] = {"StatusSNS": {"ENERGY": {"Power": 46}}}
        assert watts(wattflow)["tasmota0"] == 46


def test_the_node_exporters_rapl_counters_wrap(wattflow, tmp_path):
    (tmp_path / "remote").mkdir()
    remote = Wattflow(tmp_path / "remote")
    amounts = [(zone(remote, 0, "package-0", 262_140), 12), (zone(remote, "0:0", "core"), 8),
               (zone(remote, "0:1", "dram"), 2)]
    with node_exporter(remote.sysfs) as exporter:
        meter(wattflow, kind="prometheus", url=exporter.address, interval="100ms")
        text = "".join(spend(counter, joules) for counter, joules in amounts)
        report = measure(wattflow, "-c", f"sleep 0.5; {text} sleep 0.5")
        assert counted(report) == approx({"package-0": 12, "dram-0": 2}, rel=0.2)
        fill(remote.sysfs / "class/hwmon/hwmon0", name="ina226", power1_input=5_000_000)
        assert watch(wattflow)["localhost"]["mean_w"] == approx(5)


def test_other_exporters(wattflow):
    page = ('# HELP x\nipmi_dcmi_power_consumption_watts{host="a"} 210\nipmi_power_watts{host="a",name="CPU"} 80\n'
            'rack{note="host=\\"b\\"",host="bb"} 9\nrack{host="b",psu="1"} 1.5e2 1700000000\n'
            'rack{host="b",psu="2"} 100\nrack{host="c"} NaN\nDCGM_FI_DEV_POWER_USAGE{gpu="0",host="d"} 300\n')
    with web_server({"/metrics": page}.get) as (url, _):
        exporter, rack = {"kind": "prometheus", "url": url}, {"metric": "rack", "unit": "W"}
        pool(wattflow, a={**exporter, "match": "host=a"}, b={**exporter, **rack, "match": 'host="b"'},
             c={**exporter, **rack, "match": "host=c"}, d={**exporter, "match": "host=d"})
        assert watts(wattflow) == {"a": 210, "b": 250, "c": None, "d": 300 + 4 * 2.5}


def test_a_meter_that_hangs_holds_up_neither_the_others_nor_the_end(wattflow):
    with socket.create_server(("127.0.0.1", 0)) as mute, web_server(lambda _: {"apower": 5}) as (url, requests):
        pool(wattflow, mute={"kind": "shelly", "url": f"127.0.0.1:{mute.getsockname()[1]}"},
             good={"kind": "shelly", "url": url, "interval": "50ms"})
        with wattflow.start("nodes", "--watch", "60") as process:
            began = time.monotonic()
            wait_for(lambda: len(requests) >= 10)
            process.kill()
    assert time.monotonic() - began < 10, "the mute one's request has not even timed out by then"


@pytest.mark.parametrize("keys, message", [
    ({"kind": "snpm"}, "did you mean 'snmp'"),
    ({"host": "h"}, "needs a 'kind'"),
    ({"kind": "snmp", "host": "127.0.0.1", "oid": "1.3.6"}, "needs its 'unit'"),
    ({"kind": "snmp", "host": "127.0.0.1", "oid": "1.3.6", "unit": "10"}, "what a value of 1 is"),
    ({"kind": "snmp", "host": "127.0.0.1", "oid": "sysName.0", "unit": "W"}, "numbers with dots"),
    ({"kind": "snmp", "host": "127.0.0.1", "preset": "rfc3621", "port": 1}, "no power for single ports"),
    ({"kind": "snmp", "host": "127.0.0.1", "comunity_file": "c"}, "did you mean 'community_file'"),
    ({"kind": "snmp", "host": "127.0.0.1", "community": "hush"}, "community_file"),
    ({"kind": "snmp", "host": "127.0.0.1", "community_env": "hush"}, "is not set"),
    ({"kind": "ipmi", "host": "-oops", "user": "u"}, "name or address"),
    ({"kind": "redfish", "url": "https://root:hush@127.0.0.1"}, "may not hold a user or password"),
    ({"kind": "shelly", "url": "file:///nothing"}, "must start with http"),
    ({"kind": "rapl", "interval": "2m"}, "from 10ms to 60s")])
def test_bad_meters_are_refused_with_their_line_and_without_the_secret(wattflow, keys, message):
    meter(wattflow, **keys)
    done = wattflow("measure", "touch", "ran", status=2)
    assert message in done.stderr and "wattflow.yml:" in done.stderr and "hush" not in done.stderr
    assert not (wattflow.folder / "ran").exists()


def test_two_nodes_cannot_have_one_port(wattflow):
    settings(wattflow, {"name": "n[1-2]", "cores": 1, "meter": {"kind": "snmp", "host": "127.0.0.1", "preset": "apc"}})
    assert "would count twice" in wattflow("doctor", status=2).stderr
    pdu = {"kind": "snmp", "host": "127.0.0.1", "preset": "apc"}
    pool(wattflow, a={**pdu, "port": [1, 2]}, b={**pdu, "port": [2, 3]})
    assert "port-2" in wattflow("doctor", status=2).stderr
