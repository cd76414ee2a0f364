"""measure as a wrapper of commands, its statistics, and --tune on sysfs trees and the stand-in NVML."""
import os
import re
import signal
import struct
import subprocess

import pytest
from pytest import approx

from support.live import is_alive, read, script, wait_for
from support.meterbeds import (BRIEF_CHILDREN, UNPRIVILEGED, cpufreq, fill, gpus, measure, meter, perf_events,
                               settings, snapshot, spend, table, zone)


def test_streams_and_status_pass_through(wattflow):
    with wattflow.write("in", "hello").open() as source:
        done = wattflow("measure", "--", "sh", "-c", "cat; echo oops >&2; exit 7", stdin=source, status=7)
    assert done.stdout == "hello" and done.stderr.startswith("oops\nRun ")
    wattflow("measure", "-c", "kill -SEGV $$", status=128 + signal.SIGSEGV)
    assert "no-such-program" in wattflow("measure", "no-such-program", status=127).stderr
    wattflow("measure", "./in", status=126)


@pytest.mark.parametrize("verb", ["measure", "profile"])
def test_a_command_that_never_started_leaves_no_run(wattflow, verb):
    wattflow(verb, "false", status=1)
    kept, = wattflow.state.glob("runs/*")
    wattflow.write("plain", "")
    for program, status in ("no-such-program", 127), ("./plain", 126):
        assert f"cannot run {program}" in wattflow(verb, program, status=status).stderr
    assert list((wattflow.state / "runs").iterdir()) == [kept]
    assert kept.name in wattflow("report", "last").stdout


def test_a_series_keeps_what_ran_before_a_command_that_cannot_start(wattflow):
    wattflow("measure", "--sweep", "p=true,no-such-program", "--", "{p}", status=127)
    assert len(list(wattflow.state.glob("runs/*"))) == 1


@pytest.mark.parametrize("verb", [["measure", "true"], ["run", "Makefile"], ["nodes", "--watch", "0.1"]])
def test_a_secret_that_is_kept_from_us_is_told_and_one_that_is_missing_is_refused(wattflow, verb):
    wattflow.write("Makefile", "a:\n\tsleep 0.3\n")
    meter(wattflow, kind="shelly", url="127.0.0.1:9", user="admin", password_file="secret")
    assert "password_file: cannot" in wattflow(*verb, status=2).stderr
    wattflow.write("secret", "private\n").chmod(0)
    said = subprocess.check_output([*UNPRIVILEGED, wattflow.program, *verb], env=wattflow.env, cwd=wattflow.folder,
                                   text=True, stderr=subprocess.STDOUT)
    assert "may not read its secret" in said


def test_the_command_keeps_the_terminal_and_gets_ctrl_c_once(wattflow):
    keyboard, terminal = os.openpty()
    text = "trap 'echo x >> got' INT; test -t 0 -a -t 1 && touch ready; until [ -e got ]; do sleep .1; done; sleep 0.2"
    with subprocess.Popen(["setsid", "-wc", wattflow.program, "measure", "-c", text], cwd=wattflow.folder,
                          env=wattflow.env, stdin=terminal, stdout=terminal, stderr=terminal,
                          preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as process:
        wait_for((wattflow.folder / "ready").exists)
        os.write(keyboard, b"\x03")
        assert process.wait(30) == 0
    os.close(keyboard)
    os.close(terminal)
    assert read(wattflow, "got") == "x\n"


def test_a_signal_is_passed_on_and_ends_the_series(wattflow):
    with wattflow.start("measure", "-r", 5, "-c", "echo x >> began; exec sleep 60") as process:
        wait_for(lambda: read(wattflow, "began"))
        process.terminate()
        assert "stopped" in process.communicate(timeout=30)[1]
    assert (process.returncode, read(wattflow, "began")) == (128 + signal.SIGTERM, "x\n")


def test_repeats_give_a_mean_its_interval_and_work_a_joule(wattflow):
    counter = zone(wattflow, 0, "package-0")
    turns = "".join(f"{turn}) {spend(counter, joules)} :;; " for turn, joules in enumerate([99, 10, 20, 30], 1))
    report = measure(wattflow, "-w", 1, "-r", 3, "--work", 100, "--unit", "MFLOP",
                     "-c", f"echo >> turns; case $(wc -l < turns) in {turns} esac")
    command, = report["commands"]
    assert (command["energy_j"], command["energy_margin_j"]) == approx((20, 4.303 * 10 / 3**0.5))
    assert (command["work_per_j"], command["energy_delay_j_s"]) == approx((5, 20 * command["time_s"]))
    assert (report["tasks"], report["energy_j"]) == (3, approx(60))
    assert [row["energy_j"] for row in table(wattflow, "components")] == [approx(60)]


def test_hardware_counters_are_followed_over_time(wattflow):
    """Instructions were counted for half of the time, and the processor has no count of branch misses."""
    events = perf_events(wattflow)
    for event, running_ns in [(0, 10), (1, 5), (3, 10)]:
        (events / f"0-{event}").write_bytes(struct.pack("<3Q", 1000, 10, running_ns))
    wattflow.write("later", struct.pack("<3Q", 5000, 20, 20))
    command, = measure(wattflow, "-c", f"sleep 2.1; dd if=later of={events}/0-0 conv=notrunc")["commands"]
    names, moments = ["cycles", "instructions", "cache_misses", "branch_misses"], command["timeline"]
    assert [command["runs"][0][name] for name in names] == [5000, 2000, 1000, None]
    lengths = [moment["time_s"] - before["time_s"] for before, moment in zip([{"time_s": 0}, *moments], moments)]
    counts = {name: [moment[f"{name}_s"] * seconds for moment, seconds in zip(moments, lengths)] for name in names[:3]}
    assert counts["instructions"] == approx([2000] + [0] * (len(moments) - 1), rel=0.01)
    assert sum(counts["cycles"]) == approx(5000, rel=0.01) and moments[0]["branch_misses_s"] is None
    assert {"cycles_s", "instructions_s"} <= {row["channel"] for row in table(wattflow, "samples")}


def test_commands_take_turns(wattflow):
    counter = zone(wattflow, 0, "package-0")
    scripts = [word for name, joules in [("a", 30), ("b", 10)]
               for word in ("-c", f"printf {name} >> order; {spend(counter, joules)}")]
    assert measure(wattflow, *scripts)["best"] == 1 and read(wattflow, "order") == "ababab"
    assert re.search(r"66\.7% less than printf a", wattflow("measure", *scripts).stderr)


def test_short_lived_children_are_all_charged(wattflow):
    settings(wattflow, {"name": "localhost", "cores": 1000, "idle_watts": 0, "busy_watts": 10_000})
    report = measure(wattflow, "bash", "-c", f"{BRIEF_CHILDREN % 200}; times > times")
    truth_s = sum(float(seconds) for seconds in re.findall(r"m([\d.]+)s", read(wattflow, "times")))
    run, = report["commands"][0]["runs"]
    assert run["cpu_s"] == approx(truth_s, abs=0.03) and run["command_j"] == approx(10 * run["cpu_s"])


@pytest.mark.parametrize("interfaces", [
    {"eth0": ["device"], "bond0": ["lower_eth0"], "port1": ["device", "lower_eth0"], "tun0": [], "lo": []},
    {"eth0": [], "br0": ["lower_eth0"], "br0.7": ["lower_br0"], "lo": []}], ids=["machine", "container"])
def test_network_bytes_count_once(wattflow, interfaces):
    """Every interface passes 1 MB each way."""
    for name, entries in interfaces.items():
        fill(wattflow.sysfs / "class/net" / name, **dict.fromkeys(entries, ""))
        fill(wattflow.sysfs / "class/net" / name / "statistics", rx_bytes=1_000_000, tx_bytes=1_000_000)
    text = f"for count in {wattflow.sysfs}/class/net/*/statistics/*; do printf 2 1<> $count; done; sleep 1.5"
    timeline = measure(wattflow, "-c", text)["commands"][0]["timeline"]
    ends = [second["time_s"] for second in timeline]
    assert sum(second["network_bytes_s"] * (end - start)
               for second, start, end in zip(timeline, [0, *ends], ends)) == approx(2e6, rel=0.2)


def test_the_timeline_shows_what_the_machine_did(wattflow):
    cpufreq(wattflow)
    fill(wattflow.sysfs / "class/hwmon/hwmon0", name="coretemp", temp1_input=61_000)
    first = measure(wattflow, "sleep", 2.5)["commands"][0]["timeline"][0]
    assert (first["frequency_mhz"], first["governor"], first["temperature_c"]) == (2400, "schedutil", 61)
    assert first["memory_bytes"] > 0 and first["network_bytes_s"] is None and first["power_w"] > 0


def machine_with_levers(wattflow, lever):
    """Returns the file that the lever moves, and an energy counter."""
    settings(wattflow, levers=[lever])
    policy, _ = cpufreq(wattflow)
    counter = zone(wattflow, 0, "package-0", enabled=0, constraint_0_name="long_term",
                   constraint_0_power_limit_uw=4090 * 10**6, constraint_0_max_power_uw=100 * 10**6)
    card, = gpus(wattflow, {"energy_mj": 1000, "limit_mw": 300_000})
    moved = {"governor": policy / "scaling_governor", "frequency": policy / "scaling_max_freq",
             "cpu_power": counter.with_name("constraint_0_power_limit_uw"), "gpu_power": card / "limit_mw"}[lever]
    return moved, counter


@pytest.mark.parametrize("lever, value, label", [
    ("governor", "powersave", "powersave"), ("frequency", "2000000", "2000 MHz"), ("cpu_power", "76000000", "76 W"),
    ("gpu_power", "260000", "260 W")])
def test_tuning_names_the_best_setting_and_puts_everything_back(wattflow, lever, value, label):
    moved, counter = machine_with_levers(wattflow, lever)
    before = snapshot(wattflow.sysfs), moved.read_text().strip()
    text = f'if [ "$(cat {moved})" = {value} ]; then {spend(counter, 5)} else {spend(counter, 50)} fi'
    report = measure(wattflow, "--tune", lever, "-r", 1, "--slowdown", "1000000%", "-c", text)
    assert report["commands"][report["best"]]["setting"] == label
    assert (snapshot(wattflow.sysfs), moved.read_text().strip()) == before


def test_a_limit_is_written_back_though_the_kernel_still_shows_the_old_one(wattflow):
    moved, counter = machine_with_levers(wattflow, "frequency")
    text = f"{spend(counter, 5)} echo {moved.read_text().strip()} > {moved}; touch -d @0 {moved}"
    measure(wattflow, "--tune", "frequency", "-r", 1, "-c", text)
    assert moved.stat().st_mtime > 0


@pytest.mark.parametrize("folder, files, cause", [
    ("class/thermal/cooling_device0", {"type": "cpufreq-cpu0", "cur_state": 1}, "its temperature"),
    ("class/thermal/cooling_device0", {"type": "Processor", "cur_state": 2}, "its temperature"),
    ("devices/system/cpu/cpufreq/policy1", {"bios_limit": 2_000_000}, "the firmware"),
    ("devices/system/cpu/intel_pstate", {"max_perf_pct": 66}, "max_perf_pct"),
    ("class/thermal/cooling_device0", {"type": "Fan", "cur_state": 1}, None),
    ("devices/system/cpu/cpufreq/policy1", {"bios_limit": 3_000_000}, None)])
def test_a_passing_cap_is_not_written_back_as_the_users_limit(wattflow, folder, files, cause):
    first, counter = machine_with_levers(wattflow, "frequency")
    capped = fill(first.parent.with_name("policy1"), scaling_max_freq=2_000_000) / first.name
    fill(wattflow.sysfs / folder, **files)
    os.utime(capped, (0, 0))
    before = snapshot(wattflow.sysfs)
    done = wattflow("measure", "--tune", "frequency", "-r", 1, "-c", spend(counter, 5), status=1 if cause else 0)
    assert snapshot(wattflow.sysfs) == before and (capped.stat().st_mtime == 0) == bool(cause)
    assert not cause or "held to 2000 MHz" in done.stderr and cause in done.stderr


def test_tuning_passes_over_a_setting_that_is_too_slow(wattflow):
    moved, counter = machine_with_levers(wattflow, "governor")
    text = f'if grep -q powersave {moved}; then sleep 3; {spend(counter, 5)} else {spend(counter, 50)} fi'
    report = measure(wattflow, "--tune", "governor", "-r", 1, "-c", text)
    least = min(report["commands"], key=lambda command: command["energy_j"])
    assert least["setting"] == "powersave" != report["commands"][report["best"]]["setting"]


def test_a_lever_moves_only_if_the_settings_allow_it_and_a_meter_sees_it(wattflow):
    cpufreq(wattflow)
    assert "levers: [frequency]" in wattflow("measure", "--tune", "frequency", "touch", "ran", status=2).stderr
    settings(wattflow, levers=["frequency"])
    assert "needs a meter" in wattflow("measure", "--tune", "frequency", "touch", "ran", status=2).stderr
    assert not (wattflow.folder / "ran").exists()


@pytest.mark.parametrize("guardian_dies", [False, True])
def test_after_kill_9_the_guardian_or_restore_puts_the_machine_back(wattflow, guardian_dies):
    moved, counter = machine_with_levers(wattflow, "frequency")
    before = snapshot(wattflow.sysfs)
    script(wattflow, "work", f"{spend(counter, 5)} if grep -qx 1000000 {moved}; then echo $$ > pid; exec sleep 60; fi")
    with wattflow.start("measure", "--tune", "frequency", "./work", stdout=None, stderr=None) as process:
        command = int(wait_for(lambda: read(wattflow, "pid")))
        assert moved.with_name("scaling_min_freq").read_text().strip() == "1000000"
        children = subprocess.check_output(["ps", "-o", "pid=", "--ppid", str(process.pid)]).split()
        guardian, = {int(pid) for pid in children} - {command}
        for pid in [guardian] * guardian_dies + [process.pid, command]:
            os.kill(pid, signal.SIGKILL)
    wait_for(lambda: not is_alive(guardian))
    if guardian_dies:
        assert "wattflow restore" in wattflow("doctor", status=1).stdout and snapshot(wattflow.sysfs) != before
        wattflow("restore")
    assert snapshot(wattflow.sysfs) == before
