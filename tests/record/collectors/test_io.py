"""report io, from system calls and from the read-write instrument."""

import codecs
import collections
import json
import re
import signal
import subprocess

import pytest

from support.generators.scripted import by_name
from support.paths import TRACELIGHT
from support.process import run, tracelight
from support.programs import compile_program
from support.recording import Trace, record

ODD_NAME = 'a "b"\n1 0 0 \x01c <é>'
SOURCES = {"system calls": ("--syscalls",), "instrument": ("-i", "read-write")}


@pytest.fixture(scope="module")
def file_io(tmp_path_factory):
    return compile_program(tmp_path_factory.mktemp("io") / "file_io", "file_io.c", link=False)


def report(path, *options):
    return json.loads(tracelight("report", "io", "--json", *options, path).stdout)


def files_in(folder, io):
    """System calls tell only the name by which a file was opened."""
    rows = {(row["name"] or "/").removeprefix(f"{folder}/"): row for row in io["files"]}
    return {name: row for name, row in rows.items() if not name.startswith("/")}


def bytes_by_strace(folder, *command):
    moved = collections.Counter()
    log = folder / "strace.log"
    run("strace", "-f", "-y", "-xx", "-s0", "-o", log, *command, cwd=folder)
    for call, arguments, result in re.findall(r"(\w+)\((.*)\) += (\d+)$", log.read_text(), re.M):
        names = [
            codecs.escape_decode(name)[0].decode().removeprefix(f"{folder}/")
            for name in re.findall(r"\d+<(.*?)>", arguments)
        ]
        if re.search("write|sendfile", call):
            moved[names[0], "written_bytes"] += int(result)
        if re.search("^p?read(v|64)?$|sendfile", call):
            moved[names[-1], "read_bytes"] += int(result)
    return moved


@pytest.mark.parametrize("source", SOURCES)
def test_bytes_per_file_agree_with_strace(machine, file_io, out, tmp_path, source):
    theirs = bytes_by_strace(tmp_path, file_io, ODD_NAME)
    record(out, *SOURCES[source], "env", "-C", tmp_path, file_io, ODD_NAME, on=machine)
    files = files_in(tmp_path, report(out))
    assert set(files) == {"log", "copy", ODD_NAME}
    for name, row in files.items():
        for key in ("read_bytes", "written_bytes"):
            assert row[key] == theirs[name, key], (name, key)
    log = files["log"]
    assert (log["writes"], log["written_bytes"], log["syncs"], log["errors"]) == (100, 5050, 1, 0)
    assert files[ODD_NAME]["errors"] == 1
    assert "\x01" not in tracelight("report", "io", out).stdout


def test_a_trace_without_io_says_how_to_get_it(root, out):
    record(out, "--syscalls=exit_group", "true")
    assert "-i read-write" in tracelight("report", "io", out).stderr


def test_each_call_has_its_thread_and_stack(root, file_io, out, tmp_path):
    trace = record(out, "-i", "read-write", "--syscalls", file_io, "odd", cwd=tmp_path)
    io = report(out)
    assert files_in(tmp_path, io)["log"]["writes"] == 100
    row = max(io["stacks"], key=lambda row: row["writes"])
    assert "write append_entry main" in " ".join(frame["function"] for frame in row["stack"])
    assert (row["writes"], row["written_bytes"]) == (100, 5050)
    events = trace.events("read_write:io")
    assert all(event["stack"] for event in events)
    assert {e["vtid"] != e["vpid"] for e in events if e["file"].endswith("/odd")} == {True}
    (sync,) = (e for e in events if e["file"].endswith("/log") and not e["bytes"])
    entry, end = trace.events("syscall_*_fsync")
    assert (
        sync["time_ns"] > entry["time_ns"]
        and sync["time_ns"] - sync["duration_ns"] < end["time_ns"]
    )


def test_attaching_twice_leaves_the_program_as_it_was(root, tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with subprocess.Popen(["cat"], **pipes) as cat:
        for line in ("first\n", "the second\n"):
            out = tmp_path / str(len(line))
            words = (TRACELIGHT, "record", "-o", out, "-i", "read-write", "-p", str(cat.pid))
            with subprocess.Popen(words, stderr=subprocess.PIPE) as recorder:
                assert b"Ctrl-C" in recorder.stderr.readline()
                for _ in range(2):  # the second answer shows that the first write has returned
                    cat.stdin.write(line)
                    assert cat.stdout.readline() == line
                recorder.send_signal(signal.SIGTERM)
                recorder.communicate()
            assert recorder.returncode == 0
            writes = [e for e in Trace(out).events("read_write:io") if e["fd"] == 1]
            assert {(e["vpid"], e["bytes"]) for e in writes} == {(cat.pid, len(line))}


def test_without_privileges_the_reason_is_given(unprivileged, public):
    for name in ("read-write", "off-cpu", "mysql"):
        said = run(
            *unprivileged, "record", "-o", public / "t", "-i", name, "true", status=125
        ).stderr
        assert f"{name} is not available" in said and "CAP_BPF" in said


def test_batches_of_messages_are_counted(machine, tmp_path):
    batches = compile_program(tmp_path / "batches", "message_batches.c", link=False)
    for source, words in SOURCES.items():
        record(tmp_path / source, *words, batches, on=machine)
        result = tracelight("report", "io", "--json", tmp_path / source)
        rows = [row for row in json.loads(result.stdout)["files"] if "socket" in row["name"]]
        reads, writes, read, written = (
            sum(row[key] for row in rows)
            for key in ("reads", "writes", "read_bytes", "written_bytes")
        )
        assert (reads, writes) == (1, 2)
        assert (read, written) == ((5050, 5057) if source == "instrument" else (0, 7))
        assert ("bytes of sendmmsg" in result.stderr) == (source != "instrument")


def test_names_outlast_an_exec_after_the_main_thread_has_left(root, out, tmp_path):
    app = compile_program(tmp_path / "app", "exec_after_exit.c", link=False)
    record(out, "--syscalls", "--", app, tmp_path / "kept")
    written = {row["name"]: row["writes"] for row in report(out)["files"] if row["writes"]}
    assert written == {str(tmp_path / "kept"): 1}
    execs = by_name("syscalls", out)["execve"]
    assert (execs["count"], execs["unmatched_begins"]) == (2, 0)
