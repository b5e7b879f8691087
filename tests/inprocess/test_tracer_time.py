"""Every event is dated on the host's clock, whichever time namespace it comes from."""

import pytest

from support.paths import ROOT
from support.programs import compile_program
from support.recording import NO_TSC, record

MS = 1_000_000


def shifted(seconds):
    return ("unshare", "--time", f"--monotonic={seconds}", "--fork")


@pytest.mark.parametrize("clock", [{}, NO_TSC], ids=["tsc", "no-tsc"])
@pytest.mark.parametrize(("outer", "inner"), [(5000, 0), (0, 5000), (0, -20), (-20, 300)])
def test_time_namespaces(outer, inner, clock, root, program, out):
    words = ("-e", "*", "--syscalls=clock_nanosleep", *shifted(inner), program("timed_sleep"))
    events = record(out, *words, on=shifted(outer), env=clock).events()
    sleep = ["syscall_entry_clock_nanosleep", "syscall_exit_clock_nanosleep"]
    assert [e["event"] for e in events] == ["test:number"] * 4 + sleep + ["test:number"] * 4
    assert events[5]["time_ns"] - events[4]["time_ns"] >= 100 * MS
    lag = [event["time_ns"] - event["n"] for event in events if "n" in event]
    assert abs(min(lag[:4]) - min(lag[4:])) < MS


def test_child_born_into_a_time_namespace(root, program, out):
    words = ("-e", "*", "--syscalls=clock_nanosleep", program("fork_in_time"))
    events = record(out, *words, env=NO_TSC).events()
    assert [event.get("n") for event in events] == [0, None, None, 1, None, None, 2]


def test_example_works_with_its_tracepoints_off(tmp_path, out):
    app = compile_program(tmp_path / "thumbnails", ROOT / "examples/thumbnails.c")
    trace = record(out, "-e", "thumb:make_end", app, 1, cwd=tmp_path)
    assert trace.count > 0
