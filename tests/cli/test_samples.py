"""Other people's real workflows. They are read, converted and simulated, and never run."""
import json
import re

import pytest
from test_convert import graph_of

CYCLIC = "wfformat/rnaseq-nextflow-chameleon-001.v1.2.json.gz"
FOLDERS = ("wfformat", "dagman", "pegasus-yaml", "dax", "makeflow")


def listed(shared, folder):
    rows = re.findall(rf"^\| ({folder}/\S+) .*\| (\d+) \|$", (shared / "workflows/SOURCES.md").read_text(),
                      re.MULTILINE)
    assert rows
    return {shared / "workflows" / name: int(count) for name, count in rows if name != CYCLIC}


def spliced_extra(path):
    """The list counts a splice as one."""
    def count(dag):
        lines = [line.split() for line in dag.read_text().splitlines() if line.split()]
        return sum(count(dag.parent / words[2]) if words[0].upper() == "SPLICE" else words[0].upper() == "JOB"
                   for words in lines)
    splices = re.findall(r"^splice\s+\S+\s+(\S+)", path.read_text(), re.MULTILINE | re.IGNORECASE)
    return sum(count(path.parent / name) - 1 for name in splices)


@pytest.mark.parametrize("folder", FOLDERS)
def test_every_sample_loads_converts_and_simulates(wattflow, shared, folder):
    wattflow.write("c.yml", "nodes: [{name: n, cores: 64, gpus: 4, idle_watts: 10, busy_watts: 90}]\n")
    for path, count in listed(shared, folder).items():
        count += spliced_extra(path) if folder == "dagman" else 0
        with wattflow.start("check", "--json", path) as process:
            checked = json.loads(process.communicate()[0])
        assert process.returncode in (0, 2)
        assert (checked["tasks"], [p for p in checked["problems"] if p["level"] == "broken"]) == (count, []), path
        written = wattflow.json("convert", path, "one.json")
        assert (written["tasks"], written["edges"]) == (count, checked["edges"]), path
        assert graph_of(wattflow, "one.json") == graph_of(wattflow, path), path
        if count < 200:
            simulated = wattflow.json("simulate", path, "--cluster", "c.yml", "--policy", "stock")
            assert simulated["failed"] == 0 and simulated["tasks"] >= count, path


def test_the_sample_with_cycles_is_refused_with_one_shown(wattflow, shared):
    for verb in ("check", "convert"):
        assert re.search(r"cycle: (\S+) -> (\S+ -> )*\1\b",
                         wattflow(verb, shared / "workflows" / CYCLIC, status=2).stderr)


def test_what_convert_writes_fits_the_published_schema(wattflow, shared):
    import jsonschema
    schema = json.loads(next((shared / "workflows").rglob("wfformat-1.5-schema.json")).read_text())
    for folder in FOLDERS:
        counts = listed(shared, folder)
        for path in sorted(counts, key=counts.get)[:4]:
            jsonschema.Draft7Validator(schema).validate(json.loads(wattflow("convert", path).stdout))
