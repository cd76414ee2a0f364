"""The includes of src/ go one way, and the controller stays pure."""
import re
import subprocess
from collections import Counter

from conftest import PROGRAM, ROOT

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
    "meter": BELOW | {"device", "batch"},
    "lever": BELOW | {"device"},
    "switch": BELOW | {"device", "batch", "meter"},
    "wrapper": BELOW | {"meter"},
    "report": BELOW | {"record"},
    "service": BELOW | PARTS | {"batch", "numeric", "profiler"},
    "cli": BELOW | PARTS | {"service"},
    "launcher": {"base"},  # only what is inline, since it links no library
    "node": BELOW | {"format", "launcher"},
    "numeric": BELOW | {"modules"},
    "profiler": BELOW | {"modules", "numeric", "runtime"},
    "runtime": set(),
    "libwattflow": {"runtime"},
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


def test_no_two_files_define_the_same_name():
    """The linker would take either from the archives, and say nothing."""
    archives = sorted(PROGRAM.parent.glob("src/*/libwattflow_*.a"))
    listing = subprocess.run(["nm", "-g", "--defined-only", *archives], capture_output=True, text=True, check=True)
    counts = Counter(re.findall(r" [TDBR] ([a-z]\w+)$", listing.stdout, re.MULTILINE))
    assert counts and [name for name, count in counts.items() if count > 1] == []
