"""The meters of this machine, on sysfs trees and a stand-in NVML. The command itself advances the counters."""
import os
import struct
import subprocess

import pytest
from pytest import approx

from support.meterbeds import (RAPL_RANGE_UJ, UNPRIVILEGED, counted, energy_event, fill, gpus, measure, meter, put,
                               spend, zone)


def spending(wattflow, amounts, unit=1e6, before=""):
    return measure(wattflow, "-c", before + "".join(spend(counter, joules, unit) for counter, joules in amounts))


def test_a_counter_wraps_twice(wattflow):
    counter = zone(wattflow, 0, "package-0", 90, max_energy_range_uj=100_000_000)
    report = measure(wattflow, "-c", (spend(counter, 40, wrap=100_000_000) + "sleep 0.5; ") * 4)
    assert (report["energy_j"], report["energy_basis"]) == (approx(160), "measured")


@pytest.mark.parametrize("platform_j, expected", [
    (20, {"psys": 20}), (None, {"package-0": 12, "dram-0": 2}), (0, {"package-0": 12, "dram-0": 2}),
    (3, {"package-0": 12, "dram-0": 2})])
def test_overlapping_zones_are_never_added(wattflow, platform_j, expected):
    amounts = [(zone(wattflow, 0, "package-0"), 12), (zone(wattflow, "0:0", "core"), 8),
               (zone(wattflow, "0:1", "dram"), 2), (zone(wattflow, 0, "package-0", kind="intel-rapl-mmio"), 12)]
    amounts += [] if platform_j is None else [(zone(wattflow, 1, "psys"), platform_j)]
    report = spending(wattflow, amounts)
    assert counted(report) == expected and report["energy_j"] == approx(sum(expected.values()))
    assert report["by_name"]["core-0"]["energy_j"] == approx(8)
    assert ("platform" if "psys" in expected else "package, dram") in report["energy_note"]


@pytest.mark.parametrize("second_start_j, total_j", [(1000, 70), (5000, 140)])
def test_mirrored_dies_count_once_and_independent_dies_add(wattflow, second_start_j, total_j):
    dies = [zone(wattflow, 0, "package-0-die-0"), zone(wattflow, 1, "package-0-die-1", second_start_j)]
    assert spending(wattflow, [(die, 70) for die in dies])["energy_j"] == approx(total_j)


def test_zones_keep_their_true_socket(wattflow):
    names = {0: "package-1", "0:0": "dram", 1: "package-0", "1:0": "dram"}
    report = spending(wattflow, [(zone(wattflow, *item), 10 + i) for i, item in enumerate(names.items())])
    assert counted(report) == {"package-1": 10, "dram-1": 11, "package-0": 12, "dram-0": 13}


def test_without_permission_the_job_runs_and_the_fix_is_said_once(wattflow):
    zone(wattflow, 0, "package-0").chmod(0)
    zone(wattflow, 1, "package-1").chmod(0)
    done = subprocess.run([*UNPRIVILEGED, wattflow.program, "measure", "--repeat", "3", "--", "echo", "ran"],
                          env=wattflow.env, cwd=wattflow.folder, capture_output=True, text=True, check=True)
    assert done.stdout == "ran\n" * 3
    assert done.stderr.count("udev/rules.d") == 1 and done.stderr.count("modelled") == 1
    assert "from the default of 2.5 W a core idle" in done.stderr


@pytest.mark.parametrize("tree", ["missing", "empty", "dangling", "stuck", "no events"])
def test_a_machine_that_measures_nothing_is_modelled_and_never_zero(wattflow, tree):
    powercap = wattflow.sysfs / "class/powercap"
    if tree != "missing":
        powercap.mkdir(parents=True)
    if tree == "dangling":
        (powercap / "intel-rapl:0").symlink_to("nowhere")
    if tree == "stuck":
        zone(wattflow, 0, "package-0", 0)
    if tree == "no events":
        fill(wattflow.sysfs / "bus/event_source/devices/power", type=9, cpumask=0)
    report = measure(wattflow, "sleep", 0.05)
    assert report["energy_basis"] == "modelled" and report["energy_j"] > 0.1
    assert all(part["energy_j"] != 0 for part in report["components"])


def test_a_counter_that_starts_again_is_a_gap_and_no_wrap(wattflow):
    counter = zone(wattflow, 0, "package-0", 100_000)
    report = measure(wattflow, "-c", spend(counter, 5) + "sleep 0.5; " + spend(counter, RAPL_RANGE_UJ / 1e6 - 99_000))
    assert report["energy_basis"] == "mixed" and 5 < report["energy_j"] < 2000
    assert report["by_name"]["package-0"]["fault"] == "the counter jumped"


def test_a_counter_that_says_0_for_a_while_adds_nothing(wattflow):
    counter = zone(wattflow, 0, "package-0", 500)
    glitch = f"mv {counter} kept; echo 0 > {counter}; sleep 0.4; mv kept {counter}; "
    assert measure(wattflow, "-c", glitch + spend(counter, 5))["energy_j"] == approx(5)


def test_perf_events_have_their_scale(wattflow):
    event = energy_event(wattflow)
    wattflow.write("later", struct.pack("<Q", 7 << 32))
    assert counted(measure(wattflow, "dd", "if=later", f"of={event}", "conv=notrunc")) == {"package-0": 7}


def test_the_kernels_own_perf_events_can_be_opened(wattflow):
    """The kernel's CPU clock stands in for the energy event: 50 J for each 10^9 of its nanoseconds is 50 W."""
    source = fill(wattflow.sysfs / "bus/event_source/devices/power", type=1, cpumask=min(os.sched_getaffinity(0)))
    fill(source / "events", **{"energy-pkg": "event=0x00", "energy-pkg.scale": "5e-8"})
    report = measure(wattflow, "sleep", 1)
    if "perf_event_paranoid" in report["stderr"]:
        assert report["energy_basis"] == "modelled"
        pytest.skip("this user may not open perf events for a whole CPU")
    assert report["by_name"]["package-0"]["meter"] == "perf"
    assert report["commands"][0]["mean_w"] == approx(50, rel=0.2)


@pytest.mark.parametrize("model, dram_j", [("0055", 1), ("008F", 4)])
def test_msrs_with_a_wrap_and_the_xeons_own_dram_unit(wattflow, model, dram_j):
    def registers(name, package, dram):
        image = bytearray(0x700)
        for address, value in [(0x606, 14 << 8), (0x611, package), (0x619, dram)]:
            image[address:address + 8] = struct.pack("<Q", value)
        return wattflow.write(name, bytes(image))

    cpus = fill(wattflow.sysfs / "devices/system/cpu", modalias=f"cpu:type:x86,ven0000fam0006mod{model}:feature:")
    for cpu in (0, 1):
        put(cpus / f"cpu{cpu}/topology/physical_package_id", 0)
        registers(f"../dev/cpu/{cpu}/msr", 2**32 - 2**14, 1)
    registers("later", 2 * 2**14, 1 + 2**16)
    report = measure(wattflow, "dd", "if=later", "of=../dev/cpu/0/msr", "conv=notrunc", "bs=4k")
    assert counted(report) == {"package-0": 3, "dram-0": dram_j}


@pytest.mark.parametrize("chips, watts", [
    ([{"name": "power_meter", "device/power1_average": 250e6}, {"name": "amdgpu", "power1_average": 90e6}], 250),
    ([{"name": "ina226", "power1_input": 4e6}, {"name": "ina226", "power1_input": 7e6}, {"temp1_input": 1}], 7),
    ([{"name": "ina3221", "in1_input": 5000, "curr1_input": 2000, "in1_label": "VDD_IN", "in2_input": 5000,
       "curr2_input": 500, "in2_label": "VDD_CPU", "in4_input": 9999, "curr4_input": 9999}], 10)])
def test_hwmon(wattflow, chips, watts):
    for number, files in enumerate(chips):
        fill(wattflow.sysfs / f"class/hwmon/hwmon{number}", **files)
    report = measure(wattflow, "sleep", 0.05)
    assert (report["energy_basis"], report["commands"][0]["mean_w"]) == ("measured", approx(watts))


def test_the_settings_can_name_the_sensors_to_add(wattflow):
    for number in (0, 1, 2):
        fill(wattflow.sysfs / f"class/hwmon/hwmon{number}", name="ina219", power1_input=(number + 1) * 10**6)
    meter(wattflow, kind="hwmon", sum=["ina219-0/power1", "ina219-2/power1"])
    assert measure(wattflow, "true")["commands"][0]["mean_w"] == approx(4)


@pytest.mark.parametrize("files, names", [
    ({}, {"package-0", "amdgpu-0/power1"}), ({"in1_label": "vddnb"}, {"package-0"})])
def test_a_gpu_adds_to_the_package_unless_it_is_inside_it(wattflow, files, names):
    fill(wattflow.sysfs / "class/hwmon/hwmon0", name="amdgpu", power1_input=30e6, **files)
    assert set(counted(spending(wattflow, [(zone(wattflow, 0, "package-0"), 5)]))) == names


def test_a_card_with_only_its_second_sensor_is_a_gpu(wattflow):
    fill(wattflow.sysfs / "class/hwmon/hwmon0", name="xe", power2_input=30e6, power3_input=5e6)
    assert set(counted(spending(wattflow, [(zone(wattflow, 0, "package-0"), 5)]))) == {"package-0", "xe-0/power2"}


@pytest.mark.parametrize("files, watts", [
    ({"power_now": 0}, None),
    ({"power_now": 12_500_000}, 12.5), ({"current_now": -1_000_000, "voltage_now": 11_000_000}, 11),
    ({"power_now": 30_000_000, "status": "Charging"}, None)])
def test_a_battery_counts_only_while_it_discharges(wattflow, files, watts):
    supplies = wattflow.sysfs / "class/power_supply"
    fill(supplies / "BAT0", **{"type": "Battery", "status": "Discharging", **files})
    fill(supplies / "mouse", type="Battery", scope="Device", status="Discharging", power_now=9_000_000)
    report = measure(wattflow, "true")
    if watts:
        assert (report["energy_basis"], report["commands"][0]["mean_w"]) == ("measured", approx(watts))
    else:
        assert report["energy_basis"] == "modelled" and "unplug" in report["stderr"]


def test_cray(wattflow):
    folder = fill(wattflow.sysfs / "cray/pm_counters", energy="1000 J 17 us", cpu_energy="500 J 17 us")
    report = measure(wattflow, "-c", f"cd {folder}; echo 1300 J > n; echo 600 J > c; mv n energy; mv c cpu_energy")
    assert counted(report) == {"node": 300} and report["by_name"]["cpu"]["energy_j"] == 100


def test_a_gpus_counter_is_preferred_and_the_host_is_modelled_beside_it(wattflow):
    new, _ = gpus(wattflow, {"energy_mj": 5000, "power_mw": 999_000}, {"power_mw": 80_000})
    report = spending(wattflow, [(new / "energy_mj", 30)], 1e3)
    assert report["by_name"]["gpu-0"]["energy_j"] == approx(30) and report["by_name"]["gpu-1"]["mean_w"] == approx(80)
    assert report["energy_basis"] == "mixed" and report["by_name"]["model"]["covers"] == "host"


@pytest.mark.parametrize("visible, order, expected_j", [
    (None, None, 255), ("", None, 0), ("3", None, 16), ("2,0", None, 160), ("2,0", "PCI_BUS_ID", 5),
    ("1,99,2", "PCI_BUS_ID", 2), ("GPU-05050505", None, 32), ("MIG-6-3", None, 64 * 3 / 7)])
def test_only_the_jobs_gpus_are_charged(wattflow, visible, order, expected_j):
    cards = gpus(wattflow, *[{"energy_mj": 1000}] * 8)
    wattflow.env.update({name: value for name, value in
                         [("CUDA_VISIBLE_DEVICES", visible), ("CUDA_DEVICE_ORDER", order)] if value is not None})
    wattflow.write("wattflow.yml", "nodes: [{name: localhost, idle_watts: 1, busy_watts: 1}]")
    report = spending(wattflow, [(card / "energy_mj", 2**number) for number, card in enumerate(cards)], 1e3)
    assert report["commands"][0]["command_j"] == approx(expected_j, abs=1e-6)


def test_a_gpu_is_shared_with_other_processes_by_their_use(wattflow):
    card, = gpus(wattflow, {"energy_mj": 1000, "uses": ""})
    wattflow.write("wattflow.yml", "nodes: [{name: localhost, idle_watts: 1, busy_watts: 1}]")
    script = f"printf '%s 60\\n{os.getpid()} 20\\n' $$ > u; mv u {card}/uses; {spend(card / 'energy_mj', 100, 1e3)}"
    parts = measure(wattflow, "-c", script + "sleep 0.6")["energy_parts"]
    assert (parts["tasks_j"], parts["others_j"]) == (approx(75), approx(25))
