"""Clear refusals past a limit, and large graphs. tests/accept/limits has the full sizes, and the caps."""
import pytest
from support.bombs import BOMBS


@pytest.mark.parametrize("name", [name for name in BOMBS if "variables" not in name])
def test_a_bomb_is_refused(wattflow, name):
    words, make = BOMBS[name]
    paths = [wattflow.write(*file) for file in make().items()]
    assert words in wattflow("check", paths[0], status=2).stderr


def test_many_parents_of_many_children_count_as_every_pair(wattflow):
    parents, children = ([f"{letter}{i}" for i in range(10_000)] for letter in "pc")
    wattflow.write("w.dag", "".join(f"JOB {name} s NOOP\n" for name in parents + children) +
                   f"PARENT {' '.join(parents)} CHILD {' '.join(children)}\n")
    checked = wattflow.json("check", "w.dag")
    assert (checked["tasks"], checked["edges"]) == (20_000, 100_000_000)


def test_a_name_that_a_rule_repeats_counts_once(wattflow):
    wattflow.write("Makefile", f"{'a ' * 50_000}: {'b ' * 50_000}\na:\n\ttouch a\nb:\n\ttouch b\n")
    checked = wattflow.json("check", "Makefile")
    assert (checked["tasks"], checked["edges"]) == (2, 1)


def test_a_long_chain_needs_no_deep_stack(wattflow):
    wattflow.write("Makefile", "".join(f"f{i}: f{i + 1}\n\ttrue\n" for i in range(50_000)) + "f50000:\n\ttrue\n")
    wattflow.program, program = "/usr/bin/prlimit", wattflow.program
    assert "50001 tasks, 50000 edges" in wattflow("--stack=262144", program, "check", "Makefile").stdout
