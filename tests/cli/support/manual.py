"""The manual's pages, and a reader who types their commands."""
import os
import re
import shutil
import signal
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Callable

from conftest import ROOT
from support.live import wait_for

PAGES = sorted(str(path.relative_to(ROOT)) for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
FENCED = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
PATIENCE_S = 240


def blocks(page, language):
    return [text for tag, text in FENCED.findall((ROOT / page).read_text()) if tag == language]


def prose(page):
    return FENCED.sub("", (ROOT / page).read_text())


def spans(page):
    return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", prose(page))]


def commands(page):
    lines = re.sub(r" *\\\n *", " ", "".join(blocks(page, "sh"))).splitlines()
    return [command for line in lines if (command := re.sub(r"(^|\s)# .*", "", line).strip())]


def anchors(page):
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-")
            for title in re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)}


@dataclass
class Outcome:
    """What a command must do besides exiting with 0. The texts are regular expressions."""
    says: str = ""
    writes: tuple[str, str] | None = None  # a pattern of file names, and what that file holds
    before: Callable | None = None  # given the reader: what the page asks for in words, or takes for granted
    after: Callable | None = None
    ctrl_c_after: str | None = None


class Reader:
    """Types commands as that user, in what is to them one shell."""

    def __init__(self, user, folder):
        self.user, self.env = user, {**user.env, "HOME": str(user.folder.parent), "PWD": str(folder)}

    @property
    def folder(self):
        return Path(self.env["PWD"])

    def type(self, command, ctrl_c_after=None):
        """Returns all that it printed."""
        after = self.user.folder.parent / "environment"
        getattr(self.user, "own_files", list)()
        with tempfile.NamedTemporaryFile() as screen:
            def shown():
                return Path(screen.name).read_text(errors="replace")

            shell = subprocess.Popen(["bash", "-eo", "pipefail", "-c", f"{command}\nenv -0 > '{after}'"],
                                     cwd=self.folder, env=self.env, stdin=subprocess.DEVNULL, stdout=screen,
                                     stderr=screen, start_new_session=True, **getattr(self.user, "identity", {}))
            try:
                if ctrl_c_after:
                    wait_for(lambda: shell.poll() is not None or re.search(ctrl_c_after, shown()), PATIENCE_S, 0.1)
                    assert shell.poll() is None, f"$ {command}\n{shown()}"
                    os.killpg(shell.pid, signal.SIGINT)
                assert shell.wait(PATIENCE_S) == 0, f"$ {command}\n{shown()}"
            finally:
                if shell.poll() is None:
                    os.killpg(shell.pid, signal.SIGKILL)
            self.env = dict(word.split("=", 1) for word in os.fsdecode(after.read_bytes()).split("\0") if word)
            return shown()

    def follow(self, command, outcome):
        if outcome.before:
            outcome.before(self)
        shown = self.type(command, outcome.ctrl_c_after)
        print(f"$ {command}\n{shown}")
        assert re.search(outcome.says, shown, re.DOTALL), command
        if outcome.writes:
            names, content = outcome.writes
            path, = self.folder.glob(names)
            assert re.search(content, path.read_text(errors="replace"), re.DOTALL), f"$ {command}\n{path} lacks it"
        if outcome.after:
            outcome.after(self)


def write_two_task_montage(folder):
    """Stands in for the mosaic, which the guide for workflows builds for real."""
    folder.mkdir(parents=True, exist_ok=True)
    for program in "mProject", "mAdd":
        (folder / program).write_text(f"#!/bin/sh\necho {program} | tee {program}.fits\n")
        (folder / program).chmod(0o755)
        (folder / f"{program}.sub").write_text(f"executable = {program}\ngetenv = PATH\nrequest_memory = 1GB\n"
                                               "should_transfer_files = NO\nqueue\n")
    (folder / "montage.dag").write_text("JOB mProject_b1 mProject.sub\nJOB mAdd_b1 mAdd.sub\n"
                                        "PARENT mProject_b1 CHILD mAdd_b1\n")


def at_the_checkout(user):
    """Where the README and the guides begin: wattflow is built, and not on the PATH."""
    shutil.copytree(ROOT / "examples", user.folder / "examples")
    write_two_task_montage(user.folder / "build/montage-demo")
    (user.folder / "build/wattflow").symlink_to(user.program)
    return Reader(user, user.folder)


def make_guides_files(folder):
    subprocess.run([ROOT / "examples/logs/generate", folder], check=True, stdout=subprocess.DEVNULL)
    for path in *ROOT.glob("examples/clusters/*.yml"), ROOT / "examples/heat/heat.c":
        shutil.copy(path, folder)
    for level in "-O0", "-O2":
        subprocess.run(["cc", level, "heat.c", "-o", f"heat{level}"], cwd=folder, check=True)
    write_two_task_montage(folder)
    return folder


def after_the_guides(user, files):
    """Where the reference and the help begin: among the guides' files, with two runs stored."""
    shutil.copytree(files, user.folder, dirs_exist_ok=True)
    reader = Reader(user, user.folder)
    reader.env["PATH"] = f"{user.program.parent}:{reader.env['PATH']}"
    reader.type("wattflow convert montage.dag montage.json; wattflow run montage.json; wattflow run montage.dag")
    return reader
