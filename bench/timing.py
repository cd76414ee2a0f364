"""What the benchmarks of whole commands share."""
import os
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import Callable, Iterable, Iterator, NamedTuple

Verdicts = Iterator[tuple[str, bool]]


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float  # with its children
    mib: float  # of the largest process
    output: str


def environment(state: Path) -> dict[str, str]:
    return {"PATH": os.defpath, "HOME": str(state), "WATTFLOW_STATE": str(state)}


def cost(command: Iterable[object], folder: Path, state: Path, with_memory: bool = False,
         more_env: dict[str, str] | None = None) -> Cost:
    """A child reports its parent's peak memory as its own, so the small GNU time stands between."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        words = ["/usr/bin/time", "-f", "\n%M"] * with_memory + list(map(str, command))
        begun = time.monotonic()
        process = subprocess.Popen(words, cwd=folder, env={**environment(state), **(more_env or {})}, stdout=output,
                                   stderr=errors)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        wall_s = time.monotonic() - begun
        output.seek(0)
        errors.seek(0)
        assert process.returncode == 0, f"{' '.join(words)} failed: {errors.read()[-2000:]}"
        mib = int(errors.read().split()[-1]) / 1024 if with_memory else float("nan")
        return Cost(wall_s, usage.ru_utime + usage.ru_stime, mib, output.read(1 << 20))


def in_turns(rounds: int, commands: list[list[str]], measure: Callable[[list[str]], float]) -> list[float]:
    """The median for each command. They take turns, so that a change in the machine's load meets them all."""
    figures = [[measure(command) for command in commands] for _ in range(rounds)]
    return [median(row[i] for row in figures) for i in range(len(commands))]


def judge(verdicts: Verdicts) -> int:
    """Prints each, and gives the exit status."""
    missed = False
    for text, met in verdicts:
        print("ok    " if met else "MISSED", text, flush=True)
        missed |= not met
    return int(missed)
