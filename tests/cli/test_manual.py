"""The manual is true: its commands are run as they are written, and what its text names is there."""
import contextlib
import functools
import re
import sqlite3
import subprocess

import pytest
import yaml
from conftest import PROGRAM, ROOT
from support.manual import (FENCED, PAGES, Outcome, after_the_guides, anchors, at_the_checkout, blocks, commands,
                            make_guides_files, prose, spans)
from support.manual_commands import CHECKED_ELSEWHERE, OUTCOMES, await_an_empty_queue
from support.pools import Htcondor, Slurm

pytest_plugins = ["support.switch_work"]


@functools.cache
def help_of(*verb):
    return subprocess.check_output([PROGRAM, *verb, "--help"], text=True)


VERBS = re.findall(r"^  ([a-z]+) ", help_of(), re.MULTILINE)
# A text is a page, or a verb for its help. These need a pool, and share it with that pool's other tests.
POOL_OF = {"docs/guides/workflow.md": "htcondor", "docs/reference/htcondor.md": "htcondor", "steer": "htcondor",
           "docs/reference/serving.md": "htcondor", "init": "htcondor", "serve": "htcondor",
           "docs/reference/slurm.md": "slurm",
           "docs/guides/pool.md": "switching", "docs/reference/switching.md": "switching", "nodes": "switching"}
TEXTS = [page for page in PAGES if set(commands(page)) - set(CHECKED_ELSEWHERE)] + VERBS
OTHER_TOOLS_FLAGS = {"--submit"}


def commands_of(text):
    if text in PAGES:
        return commands(text)
    return re.findall(r"^  (.+)", help_of(text).split("\nExample")[1], re.MULTILINE)


def flags_of(*verbs):
    return {flag for verb in verbs for line in re.findall(r"^  (?:-., )?--[\w-]+", help_of(verb), re.MULTILINE)
            for flag in line.replace(",", "").split()}


@pytest.fixture(scope="session")
def guides_files(tmp_path_factory):
    return make_guides_files(tmp_path_factory.mktemp("guides"))


@contextlib.contextmanager
def user_of(pool, request):
    if pool in ("htcondor", "slurm"):
        with request.getfixturevalue("pools")(Htcondor if pool == "htcondor" else Slurm).tidy_user() as user:
            yield user
    else:
        yield request.getfixturevalue("admin" if pool else "wattflow")


def describe_the_switches(reader):
    """The edit that the reader makes to what `init` wrote."""
    path = reader.user.pool.settings(reader.user, figures={"metered": True})
    (reader.folder / "wattflow.yml").write_text(path.read_text() + "serve: {metrics: off, interval: 0.3}\n")


@pytest.mark.parametrize("text", [pytest.param(text, marks=pytest.mark.xdist_group(POOL_OF.get(text, "manual")))
                                  for text in TEXTS])
def test_the_commands_do_what_they_say(text, request):
    pool, typed = POOL_OF.get(text), [command for command in commands_of(text) if command not in CHECKED_ELSEWHERE]
    with user_of(pool, request) as user:
        reader = (at_the_checkout(user) if text == "README.md" or "/guides/" in text
                  else after_the_guides(user, request.getfixturevalue("guides_files")))
        if pool == "switching" and "wattflow init" not in typed:
            describe_the_switches(reader)
        for command in typed:
            outcome = OUTCOMES[command]
            reader.follow(command, Outcome(outcome) if isinstance(outcome, str) else outcome)
            if command == "wattflow init":
                describe_the_switches(reader)
        if pool == "htcondor":
            await_an_empty_queue(reader)


def test_every_command_is_known_to_manual_commands_py():
    assert {command for text in PAGES + VERBS for command in commands_of(text)} == {*OUTCOMES, *CHECKED_ELSEWHERE}
    assert all(map(commands_of, VERBS))
    for path, words in CHECKED_ELSEWHERE.values():
        assert words in (ROOT / path).read_text()


def test_no_command_hides_in_another_kind_of_block():
    for page in PAGES:
        for language, text in FENCED.findall((ROOT / page).read_text()):
            assert language in ("sh", "yaml", "sql", "c", "cmake", "text"), page
            assert language == "sh" or not re.search(r"^ *(\$ )?(wattflow|make|sudo) ", text, re.MULTILINE), page
        assert "```" not in prose(page) and "\n\n    " not in prose(page), page


def test_the_verbs_and_flags_in_the_text_exist():
    wrong = []
    for page in PAGES:
        for span in spans(page):
            words = span.partition(" -- ")[0].split()
            is_ours = words[0] == "wattflow" and len(words) > 1 and words[1].islower() and words[1][0] != "-"
            verb, *rest = words[is_ours:]
            flags = {word.partition("=")[0] for word in rest if re.match(r"--?[a-z]", word)}
            if (is_ours and verb not in VERBS or verb in VERBS and not flags <= flags_of(verb)
                    or re.fullmatch(r"--[a-z-]+", verb) and verb not in flags_of(*VERBS) | OTHER_TOOLS_FLAGS):
                wrong.append((page, span))
    assert wrong == []


def test_the_files_and_make_targets_in_the_text_exist():
    targets = " ".join(re.findall(r"^\.PHONY:(.*)", (ROOT / "Makefile").read_text(), re.MULTILINE)).split()
    wrong = []
    for page in PAGES:
        for span in spans(page):
            path = re.match(r"(src|tests|examples|bench|scripts|packaging|docs|\.ci)/[\w./*-]*", span)
            made = re.match(r"make ([a-z][a-z-]+)(?: ONLY=([a-z][\w-]*))?", span)
            pattern = (path[0] if path and "NAME" not in path[0] else
                       f"{'tests/accept' if made[1] == 'accept' else 'bench'}/{made[2]}*" if made and made[2] else None)
            if made and made[1] not in targets or pattern and not list(ROOT.glob(pattern)):
                wrong.append((page, span))
    assert wrong == []


def test_links_lead_somewhere_and_every_page_is_linked():
    wrong, linked = [], {"README.md"}
    for page in PAGES:
        for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
            path = ((ROOT / page).parent / name).resolve() if name else ROOT / page
            linked.add(str(path.relative_to(ROOT)) if name else "")
            if not path.exists() or anchor and anchor not in anchors(path):
                wrong.append((page, name, anchor))
    assert wrong == [] and set(PAGES) - linked == set()


def test_the_settings_load(wattflow):
    """`check` reads them whole, and contacts none of the devices that they name."""
    wattflow.write("Makefile", "out:\n\ttouch out\n")
    texts = [text for page in PAGES for text in blocks(page, "yaml") if "workflows" not in yaml.safe_load(text)]
    assert texts
    for text in texts:
        wattflow("check", "Makefile", "--cluster", wattflow.write("block.yml", text))


def test_the_parts_that_contributing_adds_compile():
    sources = blocks("CONTRIBUTING.md", "c")
    assert len(sources) == 4
    for source in sources:
        subprocess.run(["cc", "-fsyntax-only", "-D_GNU_SOURCE", "-Wall", "-Wextra", "-Werror", "-I", ROOT / "src",
                        "-x", "c", "-"], input=source, text=True, check=True)


@pytest.mark.xdist_group("manual")
def test_the_queries_find_rows(wattflow, guides_files):
    after_the_guides(wattflow, guides_files)
    queries = [query for page in PAGES for text in blocks(page, "sql") for query in text.split(";") if query.strip()]
    with contextlib.closing(sqlite3.connect(max(wattflow.state.glob("runs/*/record.db")))) as record:
        assert queries and all(record.execute(query).fetchall() for query in queries)
