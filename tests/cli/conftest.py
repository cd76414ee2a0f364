"""Fixtures for tests that drive the real command."""
import functools
import json
import os
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("WATTFLOW", ROOT / "build/wattflow")).absolute()
SANITIZER_EXIT = 99


class Wattflow:
    """Runs the command in a private folder, apart from the user's state and settings and the machine's meters."""

    def __init__(self, scratch):
        self.program = PROGRAM
        self.folder, self.state, self.sysfs = scratch / "work", scratch / "state", scratch / "sys"
        self.folder.mkdir()
        self.sysfs.mkdir()
        self.env = {**os.environ, "WATTFLOW_STATE": str(self.state), "WATTFLOW_SYSFS": str(self.sysfs),
                    "XDG_CONFIG_HOME": str(scratch / "config"), "ASAN_OPTIONS": f"exitcode={SANITIZER_EXIT}",
                    "UBSAN_OPTIONS": f"exitcode={SANITIZER_EXIT}:print_stacktrace=1"}

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def start(self, *arguments, **options):
        defaults = {"cwd": self.folder, "env": self.env, "text": True, "errors": "replace",
                    "stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen([str(self.program), *map(str, arguments)], **{**defaults, **options})

    def answer(self, *arguments, timeout=180, **options):
        """Its exit status, output and errors."""
        with self.start(*arguments, **options) as process:
            try:
                out, err = process.communicate(timeout=timeout)
            finally:
                process.kill()
        return process.returncode, out, err

    def __call__(self, *arguments, status=0, **options):
        code, out, err = self.answer(*arguments, **options)
        assert code == status, f"exit {code}\n{out}\n{err}"
        return subprocess.CompletedProcess(arguments, code, out, err)

    def json(self, verb, *arguments, **options):
        return json.loads(self(verb, "--json", *arguments, **options).stdout)


def assert_private(state):
    """What was moved aside keeps its own mode, in a private folder."""
    assert [path for path in [state, *state.rglob("*")]
            if path.exists() and path.stat().st_mode & 0o077 and path.parent.name != "aside"] == []


def pytest_collection_modifyitems(items):
    """A group shares a daemon and runs in one worker, so it takes longest and should start first."""
    items.sort(key=lambda item: not item.get_closest_marker("xdist_group"))


@pytest.fixture
def wattflow(tmp_path):
    return Wattflow(tmp_path)


@pytest.fixture
def shared():
    """Other people's data, which is not part of the project."""
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("needs the sample data in ../shared")
    return folder


@pytest.fixture(scope="session")
def pools():
    """Gives the one pool of a system, of three nodes with two slots, and starts it on first use."""
    with ExitStack() as stack:
        yield functools.cache(lambda system: stack.enter_context(system(3, 2)))
