"""The includes of src/ go one way, and the controller stays pure."""
import re

from conftest import ROOT

BELOW = {"base", "model"}
PARTS = {"control", "engine", "meter", "lever", "device", "switch", "format", "record", "report"}
MAY_INCLUDE = {
    "base": set(),
    "model": {"base"},
    **{part: BELOW for part in PARTS},
    "engine": BELOW | {"launcher", "batch", "device"},
    "batch": BELOW | {"device"},
    "modules": set(),
    "device": {"base", "modules"},
    "meter": BELOW | {"device"},
    "lever": BELOW | {"device"},
    "wrapper": BELOW | {"meter"},
    "report": BELOW | {"record"},
    "service": BELOW | PARTS | {"batch"},
    "cli": BELOW | PARTS | {"service"},
    "launcher": set(),
    "node": BELOW | {"format", "launcher"},
}
PURE_HEADERS = {"assert.h", "float.h", "math.h", "stdbool.h", "stddef.h", "stdint.h", "stdlib.h", "string.h"}


def includes(pattern, folder):
    sources = sorted((ROOT / folder).rglob("*.[ch]"))
    assert sources
    return [(path.relative_to(ROOT / "src"), name) for path in sources
            for name in re.findall(pattern, path.read_text(), re.MULTILINE)]


def test_includes_go_one_way():
    wrong = [f"{path} includes {name}" for path, name in includes(r'^#include "(.+)"', "src")
             if name.split("/")[0] not in MAY_INCLUDE[path.parts[0]] | {path.parts[0]}]
    assert wrong == []


def test_the_controller_has_no_io_or_clock():
    assert {name for _, name in includes(r"^#include <(.+)>", "src/control")} <= PURE_HEADERS
