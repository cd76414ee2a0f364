"""What is wrong with a switch's settings is said before any device is touched."""
import subprocess

import pytest
from support.meterbeds import UNPRIVILEGED, settings

PORT = {"kind": "snmp", "preset": "netgear-gs110tp", "host": "127.0.0.1:9", "port": 1, "halt": "false",
        "shell": "false"}
COMMANDS = {"kind": "command", "on": "false", "off": "false {name}", "shell": "none"}


def without(keys, key):
    return {name: keys[name] for name in keys if name != key}


@pytest.fixture
def alone(wattflow):
    """With no batch system's tools on the PATH."""
    wattflow.write("bin/.keep", "")
    for tool in "env", "cat", "ps", "who", "sh", "uname":
        (wattflow.folder / "bin" / tool).symlink_to(f"/usr/bin/{tool}")
    wattflow.env["PATH"] = str(wattflow.folder / "bin")
    return wattflow


@pytest.mark.parametrize("switch, words", [
    ("snmp", "a map with a 'kind'"),
    ({**PORT, "kind": "smnp"}, "did you mean 'snmp'"),
    ({**PORT, "boot_limt": 5}, "did you mean 'boot_limit'"),
    ({**PORT, "preset": "mikrotik"}, "preset cannot be 'mikrotik'"),
    ({**PORT, "community": "private"}, "a secret may not stand in the settings"),
    ({**PORT, "shell": "none"}, "it needs a 'shell'"),
    ({**PORT, "boots_at_once": 0}, "at least 1"),
    ({**PORT, "halt_limit": 0}, "above 0"),
    (without(PORT, "halt"), "needs 'halt'"),
    (without(PORT, "port"), "needs a 'port'"),
    ({**without(PORT, "preset"), "oid": "1.3.6.1", "on": 1}, "its values for 'on' and 'off'"),
    (without(COMMANDS, "off"), "needs 'on' and 'off'"),
    ({"kind": "ipmi", "shell": "false"}, "needs 'host'"),
    ({"kind": "wake-on-lan", "halt": "false", "shell": "false", "host": "127.0.0.1", "mac": "02:00:00"}, "needs 'mac'"),
])
def test_a_fault_is_named_with_its_line(alone, switch, words):
    settings(alone, {"name": "one", "cores": 1, "switch": switch})
    said = alone("doctor", status=2).stderr
    assert words in said and "wattflow.yml:" in said


def test_two_nodes_cannot_share_a_port(alone):
    settings(alone, {"name": "pi-[1-2]", "cores": 1, "switch": PORT})
    assert "pi-1 and pi-2 have the very same switch" in alone("doctor", status=2).stderr


@pytest.mark.parametrize("name", ["a; touch made", "$(touch made)", "-oProxyCommand"])
def test_a_name_that_a_shell_would_read_is_refused(alone, name):
    settings(alone, {"name": name, "cores": 1, "switch": COMMANDS})
    assert "needs a host's name" in alone("doctor", status=2).stderr and not (alone.folder / "made").exists()


def test_this_machine_is_known_by_name_and_under_any_other(alone):
    """The second goes through this machine's real ps and who."""
    settings(alone, {"name": "localhost", "switch": COMMANDS},
             {"name": "alias", "cores": 1, "switch": {**COMMANDS, "shell": "sh"}})
    details = [check["detail"] for check in alone.json("doctor", status=1)["checks"] if check["group"] == "Switches"]
    assert len(details) == 2 and all("wattflow itself runs on it" in detail for detail in details)


def test_a_switchs_secret_that_anyone_can_read_is_named_once(alone):
    secret = alone.write("secret", "private\n")
    switch = {**PORT, "port": "[1-2]", "community_file": "secret"}
    settings(alone, {"name": "pi-[1-2]", "cores": 1, "never_off": True, "switch": switch})
    for mode, count in (0o644, 1), (0o640, 0):
        secret.chmod(mode)
        assert alone.answer("doctor")[1].count("lets anyone read it") == count


def test_doctor_serves_a_user_who_may_not_read_the_administrators_secret(wattflow):
    wattflow.write("secret", "private\n").chmod(0)
    switch = {**PORT, "community_file": "secret"}
    meter = without(without(switch, "halt"), "shell")
    settings(wattflow, {"name": "one", "cores": 1, "switch": switch, "meter": meter})
    said = subprocess.check_output([*UNPRIVILEGED, wattflow.program, "doctor"], env=wattflow.env, cwd=wattflow.folder,
                                   text=True)
    assert said.count("this account may not read it") == 1 and "Meters on this machine" in said


def test_nothing_is_switched_without_a_batch_system_or_a_known_node(alone):
    settings(alone, {"name": "pi-1", "cores": 1, "switch": COMMANDS})
    assert "no batch system's tools" in alone("nodes", "off", "pi-1", status=2).stderr
    assert "did you mean 'pi-1'" in alone("nodes", "off", "pi1", status=2).stderr
    assert "'on' or 'off'" in alone("nodes", "off", status=2).stderr
