"""Workflows whose tasks each touch a file, on a file system in memory."""
import os
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Callable, Iterator

WIDTH = 100
PARENTS: dict[str, Callable[[int], list[int]]] = {
    "wide": lambda i: [],
    "layered": lambda i: [i - WIDTH, i - i % WIDTH - WIDTH + (i + 1) % WIDTH] if i >= WIDTH else [],
    "chain": lambda i: [i - 1] if i else [],
}


def makeflow(shape: str, tasks: int) -> str:
    return "".join(f"t{i}: {' '.join(f't{p}' for p in PARENTS[shape](i))}\n\ttouch t{i}\n" for i in range(tasks))


def makefile(shape: str, tasks: int) -> str:
    return f".PHONY: all\nall: {' '.join(f't{i}' for i in range(tasks))}\n" + makeflow(shape, tasks)


def snakefile(shape: str, tasks: int) -> str:
    parents = [[f"t{p}" for p in PARENTS[shape](i)] for i in range(tasks)]
    return (f"PARENTS = {parents}\nrule all:\n    input: expand('t{{i}}', i=range({tasks}))\n"
            "rule one:\n    input: lambda wild: PARENTS[int(wild.i)]\n    output: 't{i,[0-9]+}'\n"
            "    shell: 'touch {output}'\n")


@contextmanager
def workplace(name: str, text: str) -> Iterator[tuple[Path, Path]]:
    """The working folder with that file, and a state folder on the usual temporary disk."""
    with TemporaryDirectory(dir="/dev/shm") as folder, TemporaryDirectory() as state:
        Path(folder, name).write_text(text)
        yield Path(folder), Path(state)


def touched(folder: Path) -> int:
    return sum(name[0] == "t" and name[1:].isdigit() for name in os.listdir(folder))
