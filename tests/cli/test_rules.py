"""Makeflows beside Debian's makeflow, and Makefiles beside GNU make: the same files must come out."""
import random
import shutil
import subprocess
import textwrap

import pytest

SHOW = "#!/bin/sh\nfor word; do printf '[%s]\\n' \"$word\"; done\n"
# Debian's makeflow starts MPI, which these keep off the network.
ALONE = {"OMPI_MCA_ess_singleton_isolated": "1", "OMPI_MCA_btl": "self", "OMPI_MCA_pml": "ob1"}


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*")
            if path.is_file() and not any(mark in str(path)
                                          for mark in ("makeflowlog", ".batchlog", "makeflow.failed"))}


def compare(wattflow, peer, name, text, files=None):
    """Returns whether both succeeded, and the files that they left."""
    for each, content in {name: textwrap.dedent(text).replace("\n    ", "\n\t"), "show": SHOW, **(files or {})}.items():
        wattflow.write(each, content).chmod(0o755)
    wattflow.env["OUTSIDE"] = "from outside"
    theirs = shutil.copytree(wattflow.folder, wattflow.folder.parent / "theirs")
    said = subprocess.run([*peer, name], cwd=theirs, env={**wattflow.env, **ALONE}, capture_output=True, timeout=120)
    succeeded = said.returncode == 0 and b"failed too many times" not in said.stderr  # makeflow exits with 0 even so
    with wattflow.start("run", "-j", 2, name) as ours:
        complaint = ours.communicate(timeout=120)[1]
    assert ours.returncode in ((0,) if succeeded else (1, 2)), (complaint, said)
    assert contents(wattflow.folder) == contents(theirs)
    return succeeded, contents(theirs)


def beside_makeflow(wattflow, text, files=None):
    return compare(wattflow, [shutil.which("makeflow"), "--local-cores=2", "--retry-count=0"], "w.makeflow", text,
                   files)


MAKEFLOWS = {
    "order": """
        all: left right
            LOCAL cat left right > all  # a comment
        left right: sub/first show
            cp sub/first left; ./show "a" \\
            b > right
        sub/first:
            mkdir -p sub; echo 1 > sub/first
        """,
    "scopes": """
        A = global
        B=one
        B+=two
        a:
        A=own
        B+=three
            ./show $A ${B} $(OUTSIDE) > a
        b:
        @A=marked
            ./show $A $B > b
        A=later
        OUTSIDE+=more
        c:
            ./show $A "$B" '$B' $OUTSIDE > c
        """,
    "categories": """
        A=default
        .MAKEFLOW CATEGORY big
        .MAKEFLOW CORES 2
        .MAKEFLOW MEMORY 10
        .SIZE a 1K
        A=big
        export A
        a:
            ./show $A \\$CORES \\$MEMORY \\$CATEGORY \\$OMP_NUM_THREADS > a
        CATEGORY=small
        CORES=1
        b:
            ./show $A \\$CORES $CATEGORY > b
        c:
        CATEGORY=big
            ./show $A \\$A \\$CORES > c
        """,
    "exports": """
        HIDDEN=1
        SHOWN=2
        a:
            ./show "\\$HIDDEN" "\\$SHOWN" "\\$LATE" "\\$OUTSIDE" > a
        export SHOWN
        export LATE=3
        b:
        SHOWN=4
            ./show "\\$SHOWN" "\\$LATE" > b
        """,
    "names": """
        TWO=c d
        QUOTED="e f" "g h"
        "a b" 'x-y' é $TWO $(QUOTED):
            touch "a b" x-y é $TWO $QUOTED
        z: "a b" "g h" d
            ls "a b" "g h" d > z
        """,
    "nested": """
        WORD=outer
        export WORD
        inner.out: inner.makeflow
            MAKEFLOW inner.makeflow
        last: inner.out
            cp inner.out last
        """,
}
FAILING_MAKEFLOWS = {
    "failure": "a:\n\tfalse\nb: a\n\ttouch b\n",
    "missing output": "a:\n\ttrue\nb: a\n\ttouch b\n",
    "missing input": "a: absent\n\ttouch a\n",
    "two writers": "a:\n\ttouch a\na:\n\ttouch a\n",
    "undefined variable": "a:\n\ttouch a $NOT_SET\n",
    "nameless variable": "=1\na:\n\ttouch a\n",
    "open quote": "a:\n\ttouch 'a\n",
    "unknown directive": ".MAKEFLOW COLOUR red\na:\n\ttouch a\n",
    "indented variable": "a:\n\t@A=1\n\ttouch a\n",
    "renaming": "a->b:\n\ttouch b\n",
}


@pytest.mark.parametrize("name", MAKEFLOWS)
def test_a_makeflow_leaves_what_makeflow_leaves(wattflow, name):
    assert beside_makeflow(wattflow, MAKEFLOWS[name], {"inner.makeflow": "inner.out:\n\t./show $WORD > inner.out\n"})[0]


@pytest.mark.parametrize("name", FAILING_MAKEFLOWS)
def test_a_makeflow_fails_where_makeflow_fails(wattflow, name):
    assert not beside_makeflow(wattflow, FAILING_MAKEFLOWS[name])[0]


def test_the_early_form_of_a_rules_variable_is_named(wattflow):
    wattflow.write("old.makeflow", "a:\n\t@A+=1\n\techo $A > a\n")
    problem, = wattflow.json("check", "old.makeflow", status=2)["problems"]
    assert problem["line"] == 2 and "must not be indented" in problem["message"]


def random_words(chance, pieces):
    return " ".join("".join(chance.choices(pieces, k=chance.randint(1, 3))) for _ in range(chance.randint(1, 4)))


def test_random_quoting_means_what_it_does_to_makeflow(wattflow):
    chance = random.Random(1)
    plain = ["a", "-b", "=", ",", "x.y", "é", "'p  q'", '"r  s"', "'$(A)'", '"$(A) t"', "${B}", "$(A)", r"\$OUTSIDE",
             "+", "%",
             r"'\$x'", r"\\\\", "'#'", '"#"', "u:v", "''", r'"\t"', "@"]
    text = "A=one two\nB='b  b'\n" + "".join(
        f"V={random_words(chance, plain[:12])}\no{i}:\n\t./show {random_words(chance, [*plain, '$(V)'])} > o{i}\n"
        for i in range(80))
    succeeded, files = beside_makeflow(wattflow, text)
    assert succeeded and len(files) == 82


MAKEFILES = {
    "goals": """
        .PHONY: all clean
        all: out/c
        out/c: a b | out
            cat $^ > $@
            @./show $< $(@D) $(@F) >> $@
            -false
        a b: ; echo $@ > $@
        out:
            mkdir $@
        unwanted:
            touch $@
        clean:
            rm -r out
        """,
    "variables": """
        LATE = $(WORD) late
        NOW := $(WORD) now
        WORD = w\\#1 # a comment
        NOW += more
        WORD ?= unused
        LIST = a \\
               b
        export SHOWN = $(NOW)
        a:
            ./show "$(LATE)" "${NOW}" "$(LIST)" "$$SHOWN" "$$WORD" "$(OUTSIDE)" '$$x' \\
            end > $@
        """,
    "a shell for each line": """
        .DEFAULT_GOAL := b
        a c &:
            cd /
            touch a c; echo once >> count
        b: a
        b: c
            ./show $+ > b
        """,
}


@pytest.mark.parametrize("name", MAKEFILES)
def test_a_makefile_leaves_what_make_leaves(wattflow, name):
    assert compare(wattflow, ["make", "-f"], "Makefile", MAKEFILES[name])[0]


@pytest.mark.parametrize("line", [
    "%.o: %.c", "a.o: %.o: %.c", ".c.o:", "b:: a", "include other.mk", "-include other.mk", "ifeq (a,b)", "define X",
    "X := $(shell touch ran)", "b: $(wildcard *.c)", "X != touch ran", "b: $(X:.c=.o)", "a: X = 1", "vpath %.c src",
    "VPATH = src", ".ONESHELL:", ".SECONDEXPANSION:", "b: *.c", "b: lib.a(x.o)", ".RECIPEPREFIX = >"])
def test_more_of_make_is_refused_with_the_line(wattflow, line):
    wattflow.write("Makefile", f"a: b\n\ttouch a\n{line}\n")
    assert "Makefile:3: " in wattflow("run", "Makefile", status=2).stderr
    assert [path.name for path in wattflow.folder.iterdir()] == ["Makefile"]


@pytest.mark.parametrize("more, line", [("", 1), ("main.o: main.h\n", 3)])
def test_what_make_would_compile_by_itself_is_refused(wattflow, more, line):
    for name in ("main.o", "main.c", "main.h"):
        wattflow.write(name, "")
    wattflow.write("Makefile", "program: main.o\n\tcp main.o program\n" + more)
    assert f"Makefile:{line}: " in (said := wattflow("run", "Makefile", status=2).stderr) and "built-in rule" in said
