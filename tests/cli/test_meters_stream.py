"""Commands and serial devices that print readings."""
import os
import subprocess
import threading
import tty

import pytest
from pytest import approx

from support.live import is_alive, read, wait_for
from support.meterbeds import measure, meter, settings, watch


@pytest.mark.parametrize("head, row, keys, expected", [
    ("", "35.6\n", {}, {"total": 35.6}),
    ("", "35.6 W\r\n", {}, {"total": 35.6}),
    ("", "35600\n", {"unit": "mW"}, {"total": 35.6}),
    ("", "1.5 2.5\n", {}, {"channel-1": 1.5, "channel-2": 2.5}),
    ("", "1.5,2.5\n", {"columns": ["cpu", "disk"]}, {"cpu": 1.5, "disk": 2.5}),
    ("", "cpu=1.5 disk=2.5\n", {}, {"cpu": 1.5, "disk": 2.5}),
    ("\ufeffcpu,disk\r\n", "1.5,2.5\r\n\r\n", {}, {"cpu": 1.5, "disk": 2.5}),
    ("Board 7, version two\n\n# cpu\tdisk\n", "1.5\t25e-1\n", {}, {"cpu": 1.5, "disk": 2.5}),
    ('"cpu";"disk"\n', "1,5;2,5;\n", {}, {"cpu": 1.5, "disk": 2.5}),
    ("date,cpu,disk\n", "2024-01-02 10:00:00,1.5,2.5\n7\nwarming up\n", {}, {"cpu": 1.5, "disk": 2.5}),
    ("Voltage,amps,cpu_temp,Power Factor,I (mA),energy_kWh,watts\n", "230,0.5,40,1,9,3,115\n", {}, {"watts": 115}),
    ("volta-0,ramp,phase_a,current_power\n", "1,2,3,4\n", {},
     {"volta-0": 1, "ramp": 2, "phase_a": 3, "current_power": 4}),
    ("cpu (mW),disk_mw,fan [kW]\n", "1500,2500,0.001\n", {}, {"cpu (mW)": 1.5, "disk_mw": 2.5, "fan [kW]": 1}),
    ("power.draw [mW]\n", "35600\n", {}, {"power.draw [mW]": 35.6}),
    ("watts\n", "35,6\n", {}, {"watts": 35.6}),
    ("", "35,6\n", {"columns": ["a", "b"]}, {"a": 35, "b": 6}),
    ("cpu,total\n", "1.5,9\n", {}, {"total": 9})])
def test_forms_of_lines(wattflow, head, row, keys, expected):
    wattflow.write("head", head)
    wattflow.write("row", row)
    meter(wattflow, kind="command", command="cat head; while cat row; do sleep 0.03; done", **keys)
    report = measure(wattflow, "sleep", 0.05)
    assert {part["name"]: part["mean_w"] for part in report["components"] if part["counted"]} == approx(expected)
    assert report["energy_basis"] == "measured" and all(part["energy_j"] for part in report["components"])


def test_a_command_that_ends_is_run_again(wattflow):
    meter(wattflow, kind="command", command="echo >> calls; printf 12", interval="50ms")
    assert measure(wattflow, "sleep", 0.3)["commands"][0]["mean_w"] == approx(12)
    assert 2 <= len((wattflow.folder / "calls").read_text()) < 200


@pytest.mark.parametrize("command, fault", [
    ("exit 3 # hush", "failed"), ("echo nothing", "printed no reading"), ("echo 12,5", "one number or two"),
    ("echo volts; echo 230", "no column that it prints is a power")])
def test_a_command_that_gives_nothing_leaves_the_model(wattflow, command, fault):
    meter(wattflow, kind="command", command=command, interval="50ms")
    done = wattflow("measure", "true")
    assert "modelled from the default" in done.stderr and fault in done.stderr and "hush" not in done.stderr


def test_a_silent_pipeline_does_not_outlive_a_killed_wattflow(wattflow):
    meter(wattflow, kind="command", command="echo 5; sh -c 'echo $$ > pid; exec sleep 600' | cat")
    with wattflow.start("measure", "-c", "touch began; cat", stdin=subprocess.PIPE, stdout=None,
                        stderr=None) as process:
        silent = int(wait_for(lambda: (wattflow.folder / "began").exists() and read(wattflow, "pid")))
        assert is_alive(silent)
        process.kill()
    wait_for(lambda: not is_alive(silent))


def test_a_silent_command_is_waited_for_only_once(wattflow):
    meter(wattflow, kind="command", command="sleep 60")
    report = measure(wattflow, "--repeat", 4, "-c", "cut -d' ' -f1 /proc/uptime >> began")
    began = list(map(float, (wattflow.folder / "began").read_text().split()))
    assert report["energy_basis"] == "modelled" and min(b - a for a, b in zip(began, began[1:])) < 5


def test_a_command_that_ends_may_tell_the_time_in_whole_seconds(wattflow):
    meter(wattflow, kind="command", command="echo time,watts; echo 1700000000,12", interval="50ms")
    report = measure(wattflow, "sleep", 0.3)
    assert (report["energy_basis"], report["commands"][0]["mean_w"]) == ("measured", approx(12))


def test_a_name_in_sum_that_is_no_channel_is_reported(wattflow):
    meter(wattflow, kind="command", command="echo cpu=10 dram-0=2", interval="50ms", sum=["cpu", "dram"])
    said = wattflow("measure", "true").stderr
    assert "dram: no reading" in said and "'sum' names it" in said
    assert "'sum' names it" in wattflow("doctor", status=1).stdout


def test_one_command_serves_many_nodes(wattflow):
    keys = {"kind": "command", "command": "echo p1=10 p2=20 p3=30", "channel": "p[1-2]", "interval": "50ms"}
    settings(wattflow, {"name": "n[1-2]", "cores": 1, "meter": keys})
    assert {name: node["mean_w"] for name, node in watch(wattflow).items()} == approx({"n1": 10, "n2": 20})


def test_128_channels_at_12000_samples_a_second_lose_nothing(wattflow):
    """The board's own clock runs ahead here, so a slow machine changes nothing. One sample in 12 is a spike."""
    rows = [",".join([str(13 if step == 5 else 1)] * 128) for step in range(12)]
    wattflow.write("log", "time," + ",".join(f"rail{i}" for i in range(128)) + "\n"
                   + "".join(f"{i / 12000:.7f},{rows[i % 12]}\n" for i in range(48000)))
    meter(wattflow, kind="command", command="cat log; head -c 2000000 /dev/zero; touch sent; sleep 600")
    report = measure(wattflow, "-c", "until [ -e sent ]; do sleep 0.1; done; sleep 0.3")
    assert len(report["components"]) == 128
    for part in report["components"]:
        assert (part["readings"], part["peak_w"]) == (48000, 13)
        assert part["mean_w"] == approx(2, rel=0.01) or report["makespan_s"] > 3.5


@pytest.mark.parametrize("kind, record", [("wattsup", b"#d,-,18,356,2300,186,_,_;\r\n"), ("serial", b"35.6\r\n")])
def test_serial_devices(wattflow, kind, record):
    device, port = os.openpty()
    tty.setraw(port)
    stop, heard = threading.Event(), []

    def play():
        heard.append(os.read(device, 100) if kind == "wattsup" else b"")
        while not stop.wait(0.05):
            os.write(device, record)

    player = threading.Thread(target=play, daemon=True)
    player.start()
    meter(wattflow, kind=kind, device=os.ttyname(port))
    report = measure(wattflow, "sleep", 0.1)
    stop.set()
    player.join()
    os.close(device)
    os.close(port)
    assert (report["energy_basis"], report["commands"][0]["mean_w"]) == ("measured", approx(35.6))
    assert heard == [b"#L,W,3,E,,1;" if kind == "wattsup" else b""]
