"""What kernel tracing costs the traced program, against `perf record`. Needs root."""

import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median

from harness import Row, timed
from support.paths import TRACELIGHT
from support.process import Word, run
from workload import (
    PROGRAMS,
    Sample,
    build_emit,
    check_perf_whole,
    perf_record,
    recorded,
    sample,
    take_trace,
    with_tracefs,
)

ROUNDS = 5
CALLS = 2_000_000
ROUND_TRIPS = 100_000
SEVEN_CONTEXTS = "pid,tid,ppid,vpid,vtid,vppid,procname"


def under_perf(scratch: Path, events: str, command: Sequence[Word], expected: int) -> Sample:
    result = sample([*perf_record(scratch / "perf.data", events), *command])
    check_perf_whole(scratch / "perf.data", expected)
    return result


def system_calls(scratch: Path, what: str, options: Sequence[str]) -> Iterator[Row]:
    command: list[Word] = [scratch / "emit", "syscall", 1, CALLS]
    alone, ours, theirs = [], [], []
    for _ in range(ROUNDS):
        alone.append(sample(command))
        ours.append(recorded(scratch / "trace", ["--syscalls", *options, *command], 2 * CALLS))
        theirs.append(under_perf(scratch, "raw_syscalls:*", command, 2 * CALLS))
    base = median(s.each_ns for s in alone)
    a, b = (median(s.each_ns for s in side) - base for side in (ours, theirs))
    yield Row(what, f"{a:.0f} ns", f"{b:.0f} ns", f"1/{b / a:.1f}", "1/4", b / a >= 4)
    base = median(s.cpu_s for s in alone)
    a, b = ((median(s.cpu_s for s in side) - base) * 1e9 / CALLS for side in (ours, theirs))
    yield Row(
        "the same, CPU time with the recorder", f"{a:.0f} ns", f"{b:.0f} ns", f"1/{b / a:.1f}"
    )


def beside(tracer: Sequence[Word], command: Sequence[Word]) -> float:
    """What the command takes while the tracer records another, which waits for input."""
    pipe, words = subprocess.PIPE, [*map(str, tracer), "sh", "-c", "echo; exec cat"]
    with subprocess.Popen(words, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL) as process:
        if not process.stdout or not process.stdout.readline():
            raise RuntimeError(f"{words} did not start")
        return sample(command).each_ns


def bystander(scratch: Path) -> Row:
    command: list[Word] = [scratch / "emit", "syscall", 1, CALLS]
    trace, alone, ours, theirs = scratch / "trace", [], [], []
    for _ in range(ROUNDS):
        alone.append(sample(command).each_ns)
        ours.append(beside([TRACELIGHT, "record", "-o", trace, "--syscalls"], command))
        take_trace(trace)
        theirs.append(beside(perf_record(scratch / "perf.data", "raw_syscalls:*"), command))
    a, b = (median(side) - median(alone) for side in (ours, theirs))
    what = "Added to a call of a process that is not traced"
    return Row(what, f"{a:.0f} ns", f"{b:.0f} ns", f"{a / b:.1f}x")


def ping_pong(scratch: Path) -> Iterator[Row]:
    command: list[Word] = [scratch / "ping_pong", ROUND_TRIPS]
    run("gcc", "-O2", "-D_GNU_SOURCE", PROGRAMS / "ping_pong.c", "-o", command[0])
    events = "sched:sched_switch,sched:sched_waking"
    alone, ours, theirs = [], [], []
    for _ in range(ROUNDS):
        alone.append(sample(command))
        ours.append(recorded(scratch / "trace", ["-k", events, *command], 2 * ROUND_TRIPS))
        theirs.append(under_perf(scratch, events, command, 2 * ROUND_TRIPS))
    base = median(s.each_ns for s in alone)
    a, b = (median(s.each_ns for s in side) - base for side in (ours, theirs))
    what = f"Added to a scheduler round trip of {base:.0f} ns"
    yield Row(what, f"{a:.0f} ns", f"{b:.0f} ns", f"{a / b:.2f}x", "1x", a <= b)


def start_up(scratch: Path) -> Iterator[Row]:
    trace, ours, theirs = scratch / "trace", [], []
    perf = ("perf", "record", "-q", "-e", "raw_syscalls:*", "-o", scratch / "perf.data", "true")
    for _ in range(ROUNDS):
        ours.append(timed([TRACELIGHT, "record", "-o", trace, "true"]).wall_s)
        take_trace(trace)
        theirs.append(timed(with_tracefs(*perf)).wall_s)
    a, b = median(ours), median(theirs)
    yield Row("Recording `true`, start to end", f"{a:.2f} s", f"{b:.2f} s", "", "1 s", a <= 1)


def measure(scratch: Path) -> Iterator[Row]:
    build_emit(scratch / "emit")
    yield from system_calls(scratch, "Added to a system call", ["-t", SEVEN_CONTEXTS])
    yield bystander(scratch)
    yield from ping_pong(scratch)
    yield from start_up(scratch)
