"""What a second run in one folder trusts, repeats and moves aside."""
import os
import random
import resource
import shutil
import signal
import tempfile
import time

import pytest
from support.live import (FORMS, assert_no_success_repeated, dag, digests, generate_montage, is_alive, kill,
                          kill_and_resume, processes_of, read, renew, script, started, task, time_make, wait_for,
                          workflow, write_appenders)
from test_run import FAMILY

# The first attempt of a task hangs here.
PAUSE = "[ -e paused ] || { touch paused; sleep 300; }"


def chain(wattflow, middle="cat a >> b"):
    workflow(wattflow, task("a", "cat source >> a", inputs=["source"], outputs=["a"]),
             task("b", middle, inputs=["a"], outputs=["b"]),
             task("c", "cat b >> c", inputs=["b"], outputs=["c"]), task("apart", "echo >> apart", outputs=["apart"]))


def resume(wattflow, path="w.json"):
    wattflow("run", path, "--resume")
    return sorted(started(wattflow))


def interrupt(wattflow, path, victims="wattflow", until=lambda: True):
    with wattflow.start("run", path, "-j2") as run:
        wait_for(lambda: (wattflow.folder / "paused").exists() and until())
        kill(run, victims)


def aside(wattflow):
    return sorted(path.read_text() for path in wattflow.state.glob("runs/*/aside/*"))


@pytest.fixture
def finished(wattflow):
    wattflow.write("source", "1\n")
    chain(wattflow)
    wattflow("run", "w.json")
    return wattflow


def test_a_resume_with_nothing_to_go_by_says_so(wattflow):
    workflow(wattflow, task("a", "true"))
    assert "no earlier run of w.json" in wattflow("run", "w.json", "--resume").stderr
    assert "no earlier run" not in wattflow("run", "w.json", "--resume").stderr


def test_an_unfinished_run_needs_a_choice(wattflow):
    wattflow.write("source", "1\n")
    chain(wattflow, "echo half >> b; [ -e mended ] && echo whole >> b")
    wattflow("run", "w.json", status=1)
    refusal = wattflow("run", "w.json", status=2).stderr
    assert "--resume" in refusal and "--fresh" in refusal
    wattflow.write("mended", "")
    assert resume(wattflow) == ["b", "c"]
    assert read(wattflow, "c") == "half\nwhole\n" and aside(wattflow) == ["half\n"]


def test_running_afresh_gives_the_same_bytes_and_leaves_nothing_over(finished):
    before = digests(finished.folder)
    finished("run", "w.json")
    assert len(started(finished)) == 4 and digests(finished.folder) == before and aside(finished) == []


def test_an_output_that_the_user_changed_is_kept(finished):
    finished.write("c", "my own\n")
    assert "moved c" in finished("run", "w.json").stderr
    assert (read(finished, "c"), aside(finished)) == ("1\n", ["my own\n"])


@pytest.mark.parametrize("removed, expected", [("", ""), ("a b", ""), ("c", "c"), ("b c", "b c"), ("a b c", "a b c")])
def test_only_needed_outputs_are_made_again(finished, removed, expected):
    for name in removed.split():
        (finished.folder / name).unlink()
    assert resume(finished) == expected.split()
    assert read(finished, "c") == "1\n" and resume(finished) == []


def test_a_file_that_a_makefile_asks_for_is_always_needed(wattflow):
    wattflow.write("Makefile", ".PHONY: all\nall: a b\na:\n\ttouch a\nb: a\n\ttouch b\n")
    wattflow("run", "Makefile")
    (wattflow.folder / "a").unlink()
    assert resume(wattflow, "Makefile") == ["a", "b"]


def test_a_changed_input_or_command_runs_again_with_all_after_it(finished):
    finished.write("source", "22\n")
    assert resume(finished) == ["a", "b", "c"] and read(finished, "c") == "22\n"
    chain(finished, "cat a a >> b")
    assert resume(finished) == ["b", "c"] and read(finished, "c") == "22\n22\n"


def test_a_change_inside_an_input_folder_counts(wattflow):
    wattflow.write("data/deep/x", "1\n")
    workflow(wattflow, task("t", "cat data/deep/* > out", inputs=["data"], outputs=["out"]))
    wattflow("run", "w.json")
    assert resume(wattflow) == []
    wattflow.write("data/deep/x", "22\n")
    assert resume(wattflow) == ["t"]


def test_a_child_runs_again_if_its_parent_has_since(wattflow):
    for parent, status in ("true", 0), (": changed", 1):
        workflow(wattflow, task("parent", parent), task("gate", "[ ! -e shut ]", ["parent"]),
                 task("child", "true", ["gate"]))
        wattflow("run", "w.json", "--resume", status=status)
        wattflow.write("shut", "")
    (wattflow.folder / "shut").unlink()
    assert resume(wattflow) == ["child", "gate"]


def test_a_folder_made_again_is_not_taken_for_the_old_one(wattflow):
    for _ in range(2):
        wattflow.folder.rename(wattflow.folder.with_name(f"old{_}"))
        workflow(wattflow, task("t", "true"))
        assert resume(wattflow) == ["t"]


def half_written(wattflow, declared, victims="wattflow"):
    """Kills a run whose first task has succeeded, and whose second has written half of its output."""
    script(wattflow, "job", f'echo one >> "$1"; [ "$1" = a ] || {PAUSE}; echo two >> "$1"')
    if declared:
        path = workflow(wattflow, task("a", ["./job", "a"], outputs=["a"]), task("b", ["./job", "b"], ["a"], [], ["b"]))
    else:
        path = dag(wattflow, {name: ("./job", name) for name in "ab"}, "PARENT a CHILD b\n")
    interrupt(wattflow, path.name, victims)
    return path.name


@pytest.mark.parametrize("declared", [True, False])
@pytest.mark.parametrize("change", ["moved", "renamed", "moved and replaced"])
def test_a_killed_run_is_resumed_under_another_name(wattflow, tmp_path, declared, change):
    name, old = half_written(wattflow, declared, "both" if change == "moved" else "wattflow"), wattflow.folder
    if change == "renamed":
        name = (old / name).rename(old / f"new-{name}").name
    else:
        old.rename(tmp_path / "elsewhere")
        if change != "moved":
            wattflow.write(name, workflow(wattflow, task("b", "true")).read_text() if declared else "JOB b x NOOP\n")
            wattflow("run", name)
        wattflow.folder = tmp_path / "elsewhere"
    assert "is unfinished" in wattflow("run", name, status=2).stderr
    assert resume(wattflow, name) == ["b"]
    assert read(wattflow, "a") == read(wattflow, "b") == "one\ntwo\n"
    assert not processes_of(wattflow) and not list(wattflow.state.glob("unfinished/*"))


@pytest.mark.parametrize("declared", [True, False])
@pytest.mark.parametrize("change", ["copied", "restored", "renamed and edited"])
def test_a_half_written_output_is_not_trusted_in_a_copy(wattflow, tmp_path, declared, change):
    name, old = half_written(wattflow, declared), wattflow.folder
    wait_for(lambda: not processes_of(wattflow))
    time.sleep(0.02)  # a tick of the files' clock
    if change == "renamed and edited":
        name = wattflow.write(f"new-{name}", read(wattflow, name) + "\n").name
    else:
        wattflow.folder = shutil.copytree(old, tmp_path / "copy")
    if change == "restored":
        shutil.rmtree(old)
        wattflow.folder = wattflow.folder.rename(old)
    wattflow("run", name, "--resume")
    assert read(wattflow, "b") == "one\ntwo\n" and aside(wattflow) == ["one\n"]


def test_another_workflow_in_the_folder_moves_only_what_the_killed_one_may_have_written(wattflow):
    os.utime(wattflow.write("cached", "mine\n"), (1, 1))
    half_written(wattflow, True)
    wattflow.write("other.makeflow", "b:\n\t./job b\ncached:\n\ttest -e cached\n")
    wattflow("run", "other.makeflow")
    assert read(wattflow, "b") == "one\ntwo\n" and aside(wattflow) == ["one\n"]


def test_lost_checkpoints_are_told_and_leave_no_output_trusted(wattflow):
    half_written(wattflow, True)
    next(wattflow.state.glob("folders/*/*.checkpoints")).unlink()
    assert "or damage" in wattflow("run", "w.json", "--resume").stderr
    assert read(wattflow, "a") == read(wattflow, "b") == "one\ntwo\n"


def test_what_the_task_did_not_write_stays_where_it_is(wattflow):
    wattflow.write("results/notes", "mine\n")
    wattflow.write("old", "mine\n")
    workflow(wattflow, task("t", f"mkdir new; {PAUSE}", outputs=["results", "old", "new", "/dev/null"]))
    interrupt(wattflow, "w.json")
    assert "moved new" in wattflow("run", "w.json", "--resume").stderr
    assert read(wattflow, "results/notes") == read(wattflow, "old") == "mine\n"


def test_a_users_link_stays_and_a_tasks_link_is_made_again(wattflow, tmp_path):
    (tmp_path / "scratch").touch()
    workflow(wattflow, task("t", "echo 1 >> out; ln -s out alias", outputs=["out", "alias"]))
    (wattflow.folder / "out").symlink_to(tmp_path / "scratch")
    os.utime(wattflow.folder / "out", (1, 1), follow_symlinks=False)
    for _ in range(2):
        wattflow("run", "w.json")
    assert (wattflow.folder / "out").is_symlink() and read(wattflow, "alias") == "1\n"


def test_an_output_on_another_file_system_is_moved_aside_where_it_is(wattflow):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as elsewhere:
        workflow(wattflow, task("t", f"echo 1 >> {elsewhere}/out; [ -e mended ]", outputs=[f"{elsewhere}/out"]))
        wattflow("run", "w.json", status=1)
        wattflow.write("mended", "")
        kept = wattflow("run", "w.json", "--resume").stderr.partition("aside to ")[2].split()[0]
        assert read(wattflow, kept) == read(wattflow, f"{elsewhere}/out") == "1\n"


@pytest.mark.parametrize("victims", ["launcher", "both"])
def test_no_process_outlives_a_killed_launcher_and_a_resume(wattflow, victims):
    workflow(wattflow, task("t", f"[ -e paused ] || {{ touch paused; {FAMILY}; }}"))
    with wattflow.start("run", "w.json") as run:
        wait_for(lambda: read(wattflow, "pids").count("\n") == 4)
        kill(run, victims)
        pids = read(wattflow, "pids").split()
        assert [is_alive(pid) for pid in pids] == [victims == "both"] * 4
        assert run.returncode == (-signal.SIGKILL if victims == "both" else 1)
        assert resume(wattflow) == ["t"] and not any(map(is_alive, pids))


@pytest.mark.parametrize("name, argument", [("$1", "out.txt"), ("$1.txt", "out"), ("out.txt", "unrelated")])
def test_an_undeclared_output_is_not_doubled(wattflow, name, argument):
    script(wattflow, "job", f"echo one >> {name}; {PAUSE}; echo two >> {name}")
    dag(wattflow, {"a": ("./job", argument)})
    interrupt(wattflow, "w.dag")
    assert resume(wattflow, "w.dag") == ["a"]
    assert (read(wattflow, "out.txt"), aside(wattflow)) == ("one\ntwo\n", ["one\n"])


def test_an_append_to_a_parents_file_is_cut_back(wattflow):
    script(wattflow, "job", f'echo $1 >> $2; [ $1 = a ] || {PAUSE}')
    dag(wattflow, {name: ("./job", f"{name} both.txt") for name in "ab"}, "PARENT a CHILD b\n")
    interrupt(wattflow, "w.dag")
    assert resume(wattflow, "w.dag") == ["b"]
    assert (read(wattflow, "both.txt"), aside(wattflow)) == ("a\nb\n", ["b\n"])


def test_files_of_other_tasks_and_of_the_user_are_left(wattflow):
    script(wattflow, "slow", f"echo slow >> $1; {PAUSE}")
    script(wattflow, "quick", "until [ -e paused ]; do sleep 0.01; done; echo quick | tee -a $1 > own.txt")
    dag(wattflow,
        {"slow": ("./slow", "shared.txt"), "quick": ("./quick", "shared.txt"), "next": ("/bin/touch", "next")},
        "PARENT quick CHILD next\n")
    interrupt(wattflow, "w.dag", until=lambda: wattflow.write("notes.txt", "mine\n")
              and (wattflow.folder / "next").exists())
    assert "left shared.txt as it is" in wattflow("run", "w.dag", "--resume").stderr
    assert [read(wattflow, name) for name in ("own.txt", "notes.txt")] == ["quick\n", "mine\n"]
    assert "quick" in read(wattflow, "shared.txt") and aside(wattflow) == []


@pytest.mark.parametrize("room", [0, 600, 3000, 9000, 20000])
def test_a_full_disk_under_the_record_loses_nothing(wattflow, room):
    workflow(wattflow, *(task(f"t{i}", f"echo {i} >> t{i}", outputs=[f"t{i}"]) for i in range(30)))
    full = wattflow("run", "w.json", status=1,
                    preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)))
    assert full.stderr.count("cannot write the record") == 1 and str(wattflow.state) in full.stderr
    wattflow("run", "w.json", "--resume")
    assert [read(wattflow, f"t{i}") for i in range(30)] == [f"{i}\n" for i in range(30)]
    assert_no_success_repeated(wattflow)


def test_damaged_checkpoints_never_give_a_wrong_result(finished):
    path, = finished.state.glob("folders/*/*.checkpoints")
    expected, draw = digests(finished.folder), random.Random(1)
    for _ in range(6):
        content = bytearray(path.read_bytes())
        content[draw.randrange(12, len(content))] ^= 0x55
        path.write_bytes(content)
        finished("run", "w.json", "--resume")
        assert digests(finished.folder) == expected
    path.write_bytes(b"not a checkpoint file")
    assert "--fresh" in finished("run", "w.json", "--resume", status=1).stderr
    finished("run", "w.json", "--fresh")
    assert digests(finished.folder) == expected


@pytest.mark.parametrize("form", ["Makefile", "w.dag"])
def test_kills_at_random_moments_change_no_byte(wattflow, tmp_path, form):
    write_appenders(wattflow, 6, 4, 0.02)
    shutil.copytree(wattflow.folder, tmp_path / "pristine")
    time_make(wattflow.folder)
    kill_and_resume(wattflow, form, tmp_path / "pristine", digests(wattflow.folder), 6, 0.25, random.Random(1))


@pytest.mark.skipif(not shutil.which("mProject"), reason="needs the montage package")
def test_montage_gives_makes_bytes_from_each_form(wattflow, tmp_path):
    generate_montage(tmp_path / "pristine", "--grid", 2, "--pixels", 64, "--bands", 1)
    renew(wattflow, tmp_path / "pristine")
    time_make(wattflow.folder)
    expected = digests(wattflow.folder)
    assert "mosaic-b1.png" in expected
    for form in FORMS:
        renew(wattflow, tmp_path / "pristine")
        wattflow("run", os.path.join("work", form), cwd=tmp_path)
        assert digests(wattflow.folder) == expected
