"""The power of the run in job_logs.py, written as each meter would log it."""
import json

from support.job_logs import EPOCH, JOBS, date, lines

NODES = ("n1", "n2")
SECONDS = range(-10, 111)


def joules(node, second):
    """Since 10 s before the run."""
    return 10 * (second + 10) + sum(20 * j.cpu * min(max((second - j.start) / (j.end - j.start), 0), 1)
                                    for j in JOBS if j.node == node)


def watts(node, second):
    return joules(node, second + 0.5) - joules(node, second - 0.5)


def both(second):
    return sum(watts(node, second) for node in NODES)


def columns(header="time n1 n2", value=watts, when=lambda second: EPOCH + second, seconds=SECONDS):
    return lines(header, [(when(s), *(round(value(node, s), 9) for node in NODES)) for s in seconds])


def prometheus(metrics, hosts=NODES):
    """`metrics` gives, for each name, its value at a node and a second."""
    return json.dumps({"data": {"result": [
        {"metric": {"__name__": name, "instance": f"{host}:9100", "index": "0"},
         "values": [[EPOCH + s, str(value(node, s))] for s in SECONDS]}
        for name, value in metrics.items() for node, host in zip(NODES, hosts)]}})


def times(factor, value):
    return lambda node, second: factor * value(node, second)


# Each is a log, and the options that it needs.
POWER_LOGS = {
    "columns": (columns(),),
    "remarks": (columns().replace("\n", ",checked\n"),),
    "rows": (lines("timestamp host power_w", [(date(s, "T") + "Z", n, watts(n, s)) for s in SECONDS for n in NODES]),),
    "counter": (columns("time n1_kWh n2_kWh", lambda node, second: 7 + joules(node, second) / 3.6e6),),
    "milliwatts": (columns(value=lambda node, second: 1000 * watts(node, second)), "--power-unit", "mW"),
    "other-zone": (columns(when=lambda second: date(second + 2 * 3600)),),
    "late-clock": (columns(when=lambda second: EPOCH + second + 500), "--power-offset", "-500s"),
    "rails": (lines("t v a1 a2", [(EPOCH + s, 5, watts("n1", s) / 5, watts("n2", s) / 5) for s in SECONDS]),
              "--power-columns", "time=t,n1=v*a1,n2=2*4"),
    "watts-up": ("".join(f"#d,-,18,{round(10 * both(s + 0.5))},2300,186{',_' * 15};\n" for s in range(101)),),
    "watts-up-logger": ("".join(f"{date(s)}.000000 {s + 10} {both(s):.1f} 230.0 0.186\n" for s in SECONDS),),
    "omegawatt": ("".join(f"a,b,{EPOCH + s}.00,OK,{watts('n1', s)},,{watts('n2', s)}\n" for s in SECONDS),),
    "omegawatt from a spreadsheet": (
        "".join(f"a;b;{EPOCH + s},00;\"OK\";{watts('n1', s)};;{watts('n2', s)}\r\n"
                for s in SECONDS).replace(".", ","),),
    "kwollect": (json.dumps([{"timestamp": date(s + 3600, "T") + "+01:00", "device_id": n, "value": watts(n, s),
                              "metric_id": "wattmetre_power_watt", "labels": {}} for s in SECONDS for n in NODES]),),
    "prometheus": (prometheus({"node_rapl_package_joules_total": joules}),),
    "rapl-zones": (prometheus({f"node_rapl_{zone}_joules_total": times(share, joules) for zone, share in
                               [("core", 0.5), ("dram", 0.25), ("package", 0.75), ("psys", 1.5)]}),),
    "microwatts": (prometheus({"scaph_host_power_microwatts": times(1e6, watts)}),),
    "kilowatt-hours": (prometheus({"plug_energy_kilowatt_hours_total": times(1 / 3.6e6, joules)}),),
    "metric-without-unit": (prometheus({"plug_power": times(1000, watts)}), "--power-unit", "mW"),
    "rows-of-metrics": (lines("time host metric value", [(EPOCH + s, n, metric, 1000 * watts(n, s)) for s in SECONDS
                                                         for n in NODES for metric in ("fan", "power_milliwatts")]),),
    "other-figures": (lines("time host power_w max_power_w power_limit_w ApparentPower ReactivePower",
                            [(EPOCH + s, n, watts(n, s), 60, 90, 70, 5) for s in SECONDS for n in NODES]),),
    "tasmota": ("".join(json.dumps({"StatusSNS": {"Time": date(s, "T"), "ENERGY": {"Power": both(s), "Total": 3}}})
                        + "\n" for s in SECONDS),),
    "perf": ("  3,000.00 Joules power/energy-cores/\n  4,000.00 Joules power/energy-pkg/\n"
             "    600.00 Joules power/energy-ram/\n\n  101.5 seconds time elapsed\n",),
    "perf-sockets": ("S0     1     2,400.00 Joules power/energy-pkg/\nS1     1     2,200.00 Joules power/energy-pkg/\n"
                     "\n  101.5 +- 0.2 seconds time elapsed  ( +-  0.20% )\n",),
}
