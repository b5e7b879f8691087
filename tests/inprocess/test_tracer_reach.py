"""A program's events are recorded under its own name, or else the coverage names the program."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from support.paths import PREFIX
from support.process import OWN_PIDS
from support.programs import compile_program
from support.recording import Trace, record, record_running
from support.users import AS_NOBODY

ALL = ("-e", "*")
TEN = {0: list(range(10))}
OWN_SHM = ("unshare", "--mount", "sh", "-c", 'mount -t tmpfs tmpfs /dev/shm && exec "$@"', "sh")


@pytest.fixture(scope="module")
def static_count(tmp_path_factory):
    folder = tmp_path_factory.mktemp("static")
    return compile_program(folder / "count", "-static", "count.c", "provider.c")


@pytest.fixture
def old_count(static_count, tmp_path):
    """The same, with another version in the names of its hubs."""
    old = tmp_path / "old"
    old.write_bytes(static_count.read_bytes().replace(b".v3\0", b".v0\0"))
    old.chmod(0o755)
    yield old
    for hub in Path("/dev/shm").glob(f"tracelight-{os.geteuid()}-*.v0"):
        hub.unlink(missing_ok=True)


def missed(path):
    lines = map(json.loads, (path / ".tracelight/coverage").read_text().splitlines())
    return [(line["program"], line["reason"]) for line in lines if "reason" in line]


@pytest.mark.parametrize(
    "wrapper",
    [
        ("env", "-i"),
        ("env", "-i", "sh", "-c", '"$@"; true', "sh"),
        OWN_SHM,
        (*OWN_SHM, "env", "-i"),
    ],
    ids=["env", "env-below-a-shell", "shm", "shm-and-env"],
)
def test_program_finds_the_recorder_above_it(wrapper, program, out, request):
    if "unshare" in wrapper:
        request.getfixturevalue("root")
    assert record(out, *ALL, *wrapper, program("count"), 1, 10).numbers() == TEN
    assert missed(out) == []


def test_nested_recorders_are_both_found(program, tmp_path, out):
    inner = (PREFIX / "bin/tracelight", "record", "-o", tmp_path / "inner", *ALL)
    outer = record(out, *ALL, *inner, "env", "-i", program("count"), 1, 10)
    assert outer.numbers() == Trace(tmp_path / "inner").numbers() == TEN
    assert missed(out) == []


@pytest.mark.parametrize("how", ["user", "pids", "container", "chroot"])
def test_program_out_of_reach_is_named(how, root, static_count, public, out):
    app = shutil.copy(static_count, public)
    command = {
        "user": (*AS_NOBODY, "env", "-i", app),
        "pids": (*OWN_PIDS, "env", "-i", app),
        "container": (*OWN_PIDS, *OWN_SHM, app),
        "chroot": ("chroot", public, "/count"),
    }[how]
    trace = record(out, *ALL, *command, 1, 10)
    ((name, reason),) = missed(out)
    assert (trace.count, name) == (0, "count") and "could not reach" in reason
    assert "could not reach" in trace.stderr


def test_program_out_of_reach_is_named_without_perf(root, program, tmp_path, out):
    deny = compile_program(tmp_path / "deny", "deny_perf.c", link=False)
    script = f'(until grep -q count {out}/.tracelight/coverage; do sleep 0.05; done) | "$@"'
    command = ("timeout", 60, "sh", "-c", script, "sh", *OWN_PIDS, "env", "-i", program("count"))
    record(out, *ALL, *command, 1, 10, "pause", on=(deny,))
    assert [name for name, _ in missed(out)] == ["count"]


@pytest.mark.parametrize("has_perf", [True, False])
def test_sandbox_with_no_shared_memory_of_any_kind(has_perf, root, static_count, tmp_path, out):
    """systemd's manual advises this for services with MemoryDenyWriteExecute."""
    kills = ("-DDENIED=SYS_memfd_create", "-DANSWER=SECCOMP_RET_KILL_PROCESS")
    sandbox = compile_program(tmp_path / "sandbox", *kills, "deny_perf.c", link=False)
    on = () if has_perf else (compile_program(tmp_path / "deny", "deny_perf.c", link=False),)
    script = f'(until grep -q count {out}/.tracelight/coverage; do sleep 0.05; done) | "$@"'
    app = (sandbox, "chroot", static_count.parent, "/count", 1, 10, "pause")
    record(out, *ALL, "timeout", 60, "sh", "-c", script, "sh", *app, on=on)
    assert [name for name, _ in missed(out)] == ["count"]


def test_program_of_another_release_is_named(old_count, tmp_path, out):
    record(out, *ALL, old_count, 1, 10, env={"TRACELIGHT_HOME": str(tmp_path / "home")})
    record_running(tmp_path / "running", tmp_path, old_count, 1, 10, "pause")
    for trace in (out, tmp_path / "running"):
        ((name, reason),) = missed(trace)
        assert name == "old" and "another release" in reason


def test_running_process_in_a_container(root, program, tmp_path, out):
    command = (*OWN_PIDS, *OWN_SHM, program("count"), 1, 10, "pause")
    trace = record_running(out, tmp_path, *command, takes_child=True)
    assert trace.numbers() == TEN
    assert {event["vpid"] for event in trace.events()} == {1}


def test_container_below_a_running_process_is_named(root, program, tmp_path, out):
    record_running(out, tmp_path, *OWN_PIDS, program("count"), 1, 10, "pause")
    ((name, reason),) = missed(out)
    assert name == "count" and "pid namespace" in reason


def test_descendants_of_a_running_launcher(program, tmp_path, out):
    script = f"exec 3<&0; {program('count')} 1 10 pause <&3; true"
    assert record_running(out, tmp_path, "sh", "-c", script).numbers() == TEN


def test_session_names_a_program_of_another_release(session, old_count, out):
    command = [str(word) for word in session.command(old_count, 1, 1, "pause")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as old:
        old.stdout.readline()
        session("create", "s", "-o", out)
        session("enable-event", "-u", "test:*")
        session("start")
        session("destroy")
    ((name, reason),) = missed(out)
    assert name == "old" and "another release" in reason


def test_joining_a_recording_is_no_cancellation_point(program, tmp_path, out):
    assert record_running(out, tmp_path, program("emit_cancelled")).numbers() == TEN


def test_orphan_of_a_running_process(program, tmp_path, out):
    assert record_running(out, tmp_path, program("orphan")).numbers() == TEN


@pytest.mark.parametrize("build", [(), ("-static",)], ids=["shared", "static"])
def test_ids_and_names_follow_vfork_and_renaming(build, tmp_path, out, platform):
    app = compile_program(tmp_path / "who", *build, "who.c", "provider.c")
    events = record(out, *ALL, app, env=platform).events()
    assert len(events) == 10
    assert [(e["vpid"], e["vtid"], e["procname"]) for e in events] == [
        (*divmod(e["n"], 1 << 32), e["text"]) for e in events
    ]


def test_contexts_follow_changes_of_namespace_and_user(root, program, tmp_path, out):
    words = (*ALL, "-t", "uts_ns,vegid,vuid", program("change_context"))
    events = record(out, *words, cwd=tmp_path).events()
    assert [(e["vegid"], e["vuid"]) for e in events] == [(0, 0), (0, 0), (5, 0), (5, 7)]
    outer, *inner = (event["uts_ns"] for event in events)
    assert outer == Path("/proc/self/ns/uts").stat().st_ino
    assert len(set(inner)) == 1 and inner[0] not in (0, outer)


def test_helper_tells_a_vfork_child_from_its_parent(tmp_path, out):
    app = compile_program(tmp_path / "app", "vfork_malloc.c", link=False)
    trace = record(out, "-i", "heap", app)
    parent, child = map(int, trace.stdout.split())
    writers = {event["size"]: event["vpid"] for event in trace.events("lttng_ust_libc:malloc")}
    assert [writers[size] for size in (1001, 1002, 1003)] == [parent, child, parent]
