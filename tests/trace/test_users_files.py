"""We delete and move only what we wrote, and replace a file only with a whole new one."""

import json
import os
import shutil

import pytest

from support.generators import synthetic
from support.paths import TRACELIGHT
from support.process import run, tracelight
from support.recording import Trace

USER_TRACE = f"ust/uid/{os.geteuid()}/64-bit"
USERS_FILES = (
    "archives/old.tar",
    "archives/20200101T000000+0000-20200101T000100+0000-0/kernel/x_0",
    "run-7/x.csv",
    "recovered-1/notes",
    "kernel/metadata",
    "kernel/index/module_0.idx",
    "ust/notes",
    f"{USER_TRACE}/channel0_99",
    f"{USER_TRACE}/index/channel0_99.idx",
    ".tracelight/notes",
)


def put(folder, names=USERS_FILES):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("mine " * 50)
    return set(names)


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


def numbers_in(path):
    return Trace(path).numbers().get(0, [])


def record_run(session, puppet, name, out, first, *create):
    session.start(name, out, "test:number", *create)
    puppet.tell("numbers", first, 2)
    session("destroy")


def store_without_ids(session, out):
    """As the first release stored finished sessions and their traces."""
    for path in out.rglob(".tracelight/id"):
        path.unlink()
    for path in (session.state / "finished").iterdir():
        stored = json.loads(path.read_text())
        del stored["recording"]
        path.write_text(json.dumps(stored))


@pytest.mark.parametrize("has_ids", [True, False])
def test_delete_leaves_the_users_files_and_copies(session, puppet, out, tmp_path, has_ids):
    record_run(session, puppet, "s", out, 0)
    if not has_ids:
        store_without_ids(session, out)
    stream = next((out / USER_TRACE).glob("channel0_*"))
    copies = {f"{USER_TRACE}/{name}" for name in (f"{stream.name}.bak", f"old-{stream.name}")}
    for copy in copies:
        shutil.copy(stream, out / copy)
    shutil.copytree(out / "ust", tmp_path / "elsewhere/ust")
    (out / "ust/uid/4242").symlink_to(tmp_path / "elsewhere" / USER_TRACE / "..")
    linked, mine = files_in(tmp_path / "elsewhere"), put(out)

    assert "did not write" in session("delete", "s", "--yes").stderr
    assert files_in(out) == mine | copies
    assert (out / "ust/uid/4242").is_symlink()
    assert files_in(tmp_path / "elsewhere") == linked


@pytest.mark.parametrize("has_ids", [True, False])
@pytest.mark.parametrize("names", [("monday", "tuesday", "friday"), ("daily",) * 3])
def test_deleting_one_appended_run_leaves_the_others(session, puppet, out, names, has_ids):
    for first, name in zip((0, 2, 4), names, strict=True):
        record_run(session, puppet, name, out, first, "--append")
    if not has_ids:
        store_without_ids(session, out)
    first, second, third = (s["id"] for s in session.json("list", "--finished")["sessions"])
    session("delete", second, "--yes")
    assert numbers_in(out) == [0, 1, 4, 5]
    session("delete", first, "--yes")
    assert (os.listdir(out), numbers_in(out)) == (["run-3"], [4, 5])
    session("delete", third, "--yes")
    assert not out.exists()


@pytest.mark.parametrize("has_ids", [True, False])
def test_a_run_that_was_removed_by_hand_is_not_taken_for_its_namesake(
    session, puppet, out, has_ids
):
    for first in (0, 2):
        record_run(session, puppet, "daily", out, first, "--append")
    if not has_ids:
        store_without_ids(session, out)
    shutil.rmtree(out / "run-2")
    session("delete", "daily", "--yes")
    assert numbers_in(out) == [0, 1]


def test_runs_that_cannot_be_told_apart_are_left_alone(session, puppet, out):
    for first in (0, 2):
        record_run(session, puppet, "daily", out, first, "--append")
    store_without_ids(session, out)
    earlier = session.json("list", "--finished")["sessions"][0]["id"]
    os.utime(out / "run-2" / USER_TRACE / "metadata", ns=(int(earlier) - 1,) * 2)
    assert "left alone" in session("delete", earlier, "--yes", status=1).stderr
    assert numbers_in(out) == [0, 1, 2, 3]


def test_folders_with_a_traces_names_are_no_trace(session, puppet, out):
    mine = put(out)
    record_run(session, puppet, "s", out, 0)
    assert numbers_in(out / "run-2") == [0, 1]
    session("delete", "s", "--yes")
    assert files_in(out) == mine


def test_clear_and_rotate_leave_the_users_files_in_place(session, puppet, out):
    session.start("s", out, "test:number")
    mine = put(out)
    puppet.tell("numbers", 0, 2)
    session("clear")
    assert mine <= files_in(out)
    puppet.tell("numbers", 2, 2)
    session("rotate")
    (chunk,) = (path.parent for path in out.glob("archives/*/.tracelight"))
    assert mine <= files_in(out)
    assert numbers_in(chunk) == [2, 3]
    session("destroy")
    copy = shutil.copytree(chunk, f"{chunk}-kept")
    kept = files_in(chunk)
    session("delete", "s", "--yes")
    assert files_in(out) == mine | {os.path.relpath(f"{copy}/{name}", out) for name in kept}


def test_clear_spares_a_recording_that_took_the_folders_name(session, program, out, tmp_path):
    session.start("s", out, "test:number")
    session("stop")
    out.rename(tmp_path / "moved")
    tracelight("record", "-o", out, "-e", "test:number", program("count"), 1, 2)
    assert "is not empty" in session("clear", status=1).stderr
    assert Trace(out).count == 2


def test_delete_takes_snapshots_and_nothing_put_in_them(session, puppet, out):
    session.start("s", out, "test:number", "--flight-recorder")
    puppet.tell("numbers", 0, 2)
    session("snapshot", "record")
    (snapshot,) = out.iterdir()
    mine = put(out, [f"{snapshot.name}/ust/notes"])
    session("destroy")
    session("delete", "s", "--yes")
    assert (files_in(out), os.listdir(out)) == (mine, [snapshot.name])


def test_delete_on_a_host(host):
    def there(*words):
        host("session", "--host", "board", *words)

    out = host.directory / "kept"
    there("create", "s", "-o", out)
    there("enable-event", "-u", "test:*")
    there("start")
    there("destroy")
    mine = put(out)
    there("delete", "s", "--yes")
    assert files_in(out) == mine


def test_a_command_that_cannot_start_leaves_nothing(out):
    tracelight("record", "-o", out, "-e", "*", "/no/such/program", status=127)
    assert not out.exists()


@pytest.mark.parametrize(
    "words", [("print", "-w"), ("export", "--to=chrome", "-o"), ("pack", "-o")]
)
def test_an_output_that_fails_leaves_the_old_file(tmp_path, words):
    trace = synthetic.write_trace(tmp_path / "t", [synthetic.steps(range(1, 3000))])
    (output := tmp_path / "outputs/old.tar.zst").parent.mkdir()
    output.write_text("yesterday's")
    limited = ("sh", "-c", 'trap "" XFSZ; ulimit -f 1; exec "$@"', "sh", TRACELIGHT)
    assert "too large" in run(*limited, *words, output, trace, status=1).stderr
    assert (output.read_text(), os.listdir(output.parent)) == ("yesterday's", [output.name])
    tracelight(*words, output, trace)
    assert output.stat().st_size > 512


def test_an_export_never_takes_the_place_of_a_traces_file(program, out):
    tracelight("record", "-o", out, "-e", "*", program("count"), 1, 5)
    words = ("export", "--to", "chrome", "-o", out / USER_TRACE / "metadata", out)
    assert "in a trace's folder" in tracelight(*words, status=1).stderr
    assert Trace(out).counts["test:number"] == 5


def test_a_file_that_is_replaced_keeps_its_attributes(program, tmp_path, out):
    tracelight("record", "-o", out, "-e", "*", program("count"), 1, 5)
    file = tmp_path / "events"
    file.touch()
    try:
        os.setxattr(file, "user.note", b"kept")
    except OSError as error:
        pytest.skip(f"the file system has no extended attributes: {error}")
    tracelight("print", "--output", file, out)
    assert "test:number" in file.read_text() and os.getxattr(file, "user.note") == b"kept"
