"""An installation works away from the checkout, and after it is moved. The slow twins are tests/accept/install-*."""
import os
import platform
import pty
import re
import shlex
import shutil
import subprocess

import pytest
from conftest import PROGRAM, ROOT
from support.profiled import named, profile

BUILD = PROGRAM.resolve().parents[1]
REGION = '''#include <wattflow.h>
int main(void) { wattflow_begin("mine"); wattflow_end("mine"); }
'''


def output(*words, **options):
    return subprocess.check_output(list(map(str, words)), text=True, **options)


def needed(*files):
    return set(re.findall(r"NEEDED.*\[(.*)\]", output("readelf", "-d", *files)))


@pytest.fixture
def unsanitized():
    if any("asan" in name for name in needed(PROGRAM)):
        pytest.skip("the sanitizers change nothing here but what is linked")


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    stage = tmp_path_factory.mktemp("stage")
    subprocess.run(["cmake", "--install", BUILD, "--prefix", "/opt/our tools"], check=True, umask=0o077,
                   env={**os.environ, "DESTDIR": str(stage)}, stdout=subprocess.DEVNULL)
    return (stage / "opt/our tools").rename(stage / "moved here")


def test_it_runs_a_workflow(wattflow, prefix):
    wattflow.program = prefix / "bin/wattflow"
    wattflow.write("Makefile", "out:\n\techo done > out\n")
    assert wattflow.json("run", "Makefile")["tasks"] == 1
    assert (wattflow.folder / "out").read_text() == "done\n"


def test_each_verb_has_a_man_page_with_its_options_and_example(wattflow, prefix):
    verbs = re.findall(r"^  ([a-z]+) ", wattflow("--help").stdout, re.MULTILINE)
    assert "run" in verbs
    for verb in verbs:
        page = (prefix / f"share/man/man1/wattflow-{verb}.1").read_text().replace("\\-", "-")
        options = re.findall(r"^  (?:-., )?(--[a-z-]+(?: \S+)?)", wattflow(verb, "--help").stdout, re.MULTILINE)
        assert re.findall(r"^\.B (?:-., )?(--[a-z-]+(?: \S+)?)", page, re.MULTILINE) == options
        assert ".SH EXAMPLE" in page


@pytest.mark.parametrize("typed, offered", [("sim", ["simulate"]), ("run --res", ["--resume"]), ("run mon", [])])
def test_bash_completes_verbs_and_options(prefix, typed, offered):
    script = '''source "$1"; COMP_WORDS=("$2" $3); COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
                _wattflow "$2" "${COMP_WORDS[-1]}"; echo "${COMPREPLY[@]}"'''
    arguments = [prefix / "share/bash-completion/completions/wattflow", prefix / "bin/wattflow", typed]
    assert subprocess.check_output(["bash", "-c", script, "bash", *arguments], text=True).split() == offered


@pytest.mark.parametrize("typed, completed", [("sim", "simulate "), ("run --res", "run --resume "),
                                              ("run --mini", "run --minimise "), ("run mon", "run montage.dag ")])
def test_zsh_completes_verbs_options_and_files(wattflow, prefix, typed, completed):
    wattflow.write("montage.dag", "")
    wattflow.write(".zshrc", """fpath=("$PREFIX/share/zsh/site-functions" $fpath); path=("$PREFIX/bin" $path)
        autoload compinit; compinit -u -d $PREFIX/zcompdump; PS1=ready
        finish() { print -rn -- $BUFFER > line; exit }; zle -N finish; bindkey '^T' finish""")
    terminal, inner = pty.openpty()
    env = {**wattflow.env, "PREFIX": str(prefix), "ZDOTDIR": str(wattflow.folder), "TERM": "dumb"}
    with subprocess.Popen(["setsid", "--ctty", "zsh", "-d", "-i"], cwd=wattflow.folder, env=env, stdin=inner,
                          stdout=inner, stderr=inner) as shell, open(terminal, "r+b", buffering=0) as screen:
        os.close(inner)
        shown = b""
        while b"ready" not in shown:
            shown += screen.read(4096)
        screen.write(f"wattflow {typed}\t\x14".encode())
        shell.wait(60)
    assert (wattflow.folder / "line").read_text() == f"wattflow {completed}"


def test_the_unit_names_the_prefix_and_all_can_read_every_file(prefix):
    unit = (prefix / "lib/systemd/system/wattflow-serve.service").read_text()
    assert '\nExecStart="/opt/our tools/bin/wattflow" serve ' in unit
    assert output("find", prefix / "bin", prefix / "lib", prefix / "share", "-type", "f", "!", "-perm", "-o=r") == ""


@pytest.mark.parametrize("tool", ["pkg-config", "cmake"])
def test_a_program_finds_the_library(wattflow, prefix, unsanitized, tool):
    wattflow.program = prefix / "bin/wattflow"
    wattflow.write("mine.c", REGION)
    if tool == "cmake":
        wattflow.write("CMakeLists.txt", """cmake_minimum_required(VERSION 3.20)
            project(mine C)
            find_package(wattflow 0.1 REQUIRED)
            add_executable(mine mine.c)
            target_link_libraries(mine wattflow::wattflow)""")
        output("cmake", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}", ".", cwd=wattflow.folder)
        output("ninja", cwd=wattflow.folder)
    else:
        flags = output(tool, "--cflags", "--libs", "wattflow",
                       env={**os.environ, "PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig")})
        output("gcc", "mine.c", "-o", "mine", *shlex.split(flags), cwd=wattflow.folder)
    assert named(profile(wattflow, "--", "./mine")["regions"])["mine"]["calls"] == 1


def test_without_modules_it_runs_and_reports_and_names_what_is_missing(wattflow, prefix, tmp_path):
    for part in "bin", "lib":
        shutil.copytree(prefix / part, tmp_path / part)
    for module in (ROOT / "src/modules").glob("*.c"):
        (tmp_path / f"lib/wattflow/{module.stem}.so").unlink()
    wattflow.program = tmp_path / "bin/wattflow"
    wattflow.write("Makefile", "out:\n\ttouch out\n")
    assert wattflow.json("run", "Makefile")["failed"] == 0
    wattflow("report", "last", "--html")
    said = wattflow("profile", "--", "true", status=1).stderr
    assert re.search(r"built without the \w+ module; install lib\w+-dev", said)


def test_it_is_configured_without_the_modules_libraries(tmp_path, unsanitized):
    for name in "json-c", "yaml-0.1", "zlib", "expat", "sqlite3":
        shutil.copy(output("pkg-config", "--path", name).strip(), tmp_path)
    output("cmake", "-S", ROOT, "-B", tmp_path / "build", "-G", "Ninja",
           env={**os.environ, "PKG_CONFIG_LIBDIR": str(tmp_path), "PKG_CONFIG_PATH": ""})
    rules = (tmp_path / "build/build.ninja").read_text()
    assert "build bin/wattflow:" in rules and "module_" not in rules


def test_the_deb_asks_for_each_library_that_is_linked(unsanitized):
    settings = (BUILD / "CPackConfig.cmake").read_text()

    def libraries(field):
        packages = re.findall(r"[a-z][^ ,]+", re.search(rf'PACKAGE_{field} "(.*)"', settings)[1])
        return {os.path.basename(path) for path in output("dpkg-query", "-L", *packages).split()}

    helpers, required, recommended = BUILD / "lib/wattflow", libraries("DEPENDS"), libraries("RECOMMENDS")
    assert needed(PROGRAM, *helpers.glob("wattflow-*")) <= required - recommended
    assert needed(*helpers.glob("*.so")) <= required | recommended


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the tarball is for x86-64")
def test_nothing_calls_a_function_that_glibc_2_28_lacks(unsanitized):
    def symbols(*files):
        return re.findall(r"GLIBC_2\.(\d+)[.\d]*\)? +(\w+)$", output("objdump", "-T", *files), re.MULTILINE)

    glibc = [output("gcc", f"-print-file-name={name}").strip() for name in ("libc.so.6", "libm.so.6")]
    old = {name for minor, name in symbols(*glibc) if int(minor) <= 28}
    # Older headers made these of other functions.
    old |= {"stat64", "fstat64", "lstat64", "fstatat64", "mknod", "mknodat"}
    helpers = BUILD / "lib/wattflow"
    files = [PROGRAM, BUILD / "lib/libwattflow.so", *helpers.glob("*.so"), *helpers.glob("wattflow-*")]
    used = {name for _, name in symbols(*files)}
    assert "pthread_create" in used and used - old == set()


def test_the_code_for_arm_alone_compiles(unsanitized):
    sources = [path for path in ROOT.glob("src/**/*.c") if re.search("__(x86_64|aarch64)__", path.read_text())]
    assert sources
    output("clang", "--target=aarch64-linux-gnu", "-isystem", "/usr/aarch64-linux-gnu/include", "-fsyntax-only",
           "-std=c17", "-D_GNU_SOURCE", "-Wall", "-Werror", f"-I{ROOT}/src", *sources)


def test_a_service_that_comes_with_a_package_is_turned_off(wattflow):
    """With stand-ins for the system's tools."""
    tools = {"dpkg-query": '[ "$1" = -L ] || { [ "$4" != snmpd ] && echo installed; exit; }\n'
                           'echo /usr/sbin/$2; echo /lib/systemd/system/$2.service',
             "apt-get": 'echo apt-get "$@" >> calls', "systemctl": 'echo systemctl "$@" >> calls', "sudo": '"$@"'}
    for name, script in tools.items():
        wattflow.write(name, f"#!/bin/sh\n{script}\n").chmod(0o755)
    output(ROOT / "scripts/install-packages", "cluster", cwd=wattflow.folder,
           env={"PATH": f"{wattflow.folder}:/usr/bin:/bin"})
    calls = (wattflow.folder / "calls").read_text().splitlines()
    assert calls[1].endswith("--no-install-recommends snmpd")
    assert calls[-1] == "systemctl disable --now snmpd.service"
