"""What kernel tracing costs the traced program, against `perf record`. Needs root."""

import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median

from harness import Row
from support.paths import TRACELIGHT
from support.process import Word, run
from workload import (
    PROGRAMS,
    Sample,
    build_emit,
    check_perf_whole,
    perf_record,
    perf_record_as_default,
    recorded,
    sample,
    take_trace,
)

ROUNDS = 5
FLOOR_ROUNDS = 11
CALLS = 2_000_000
ROUND_TRIPS = 100_000
SEVEN_CONTEXTS = "pid,tid,ppid,vpid,vtid,vppid,procname"


def under_perf(scratch: Path, events: str, command: Sequence[Word], expected: int) -> Sample:
    result = sample([*perf_record(scratch / "perf.data", events), *command])
    check_perf_whole(scratch / "perf.data", expected)
    return result


def build_floor(scratch: Path) -> list[Word]:
    """The words that run a command under two BPF programs that only read the clock."""
    loader, programs = scratch / "clock_floor", scratch / "clock_floor.o"
    headers = f"-idirafter/usr/include/{run('gcc', '-dumpmachine').stdout.strip()}"
    flags = (f"@{PROGRAMS}/bpf/compile_flags.txt", "-O2", "-g", headers)
    run("clang", *flags, "-c", PROGRAMS / "bpf/clock_floor.bpf.c", "-o", programs)
    run("gcc", "-O2", PROGRAMS / "clock_floor.c", "-o", loader, "-lbpf")
    return [loader, programs]


def system_calls(scratch: Path, floor: Sequence[Word]) -> Iterator[Row]:
    command: list[Word] = [scratch / "emit", "syscall", 1, CALLS]
    words = ["--syscalls", "-t", SEVEN_CONTEXTS, *command]
    alone, least, ours, theirs = [], [], [], []
    for number in range(FLOOR_ROUNDS):
        alone.append(sample(command))
        least.append(sample([*floor, *command]))
        ours.append(recorded(scratch / "trace", words, 2 * CALLS))
        if number < ROUNDS:
            theirs.append(under_perf(scratch, "raw_syscalls:*", command, 2 * CALLS))
    base = median(s.each_ns for s in alone)
    a, b, c = (median(s.each_ns for s in side) - base for side in (ours, theirs, least))
    what = "Added to a system call, against two programs that only read the clock"
    yield Row(what, f"{a:.0f} ns", f"{c:.0f} ns", f"{a / c:.2f}x", "1.2x", a <= 1.2 * c)
    what = "Added to a system call"
    yield Row(what, f"{a:.0f} ns", f"{b:.0f} ns", f"1/{b / a:.1f}", "1/4", b / a >= 4)
    base = median(s.cpu_s for s in alone)
    a, b = ((median(s.cpu_s for s in side) - base) * 1e9 / CALLS for side in (ours, theirs))
    yield Row(
        "the same, CPU time with the recorder", f"{a:.0f} ns", f"{b:.0f} ns", f"1/{b / a:.1f}"
    )


def beside(tracer: Sequence[Word], commands: Sequence[Sequence[Word]]) -> list[float]:
    """What each command takes while the tracer records another, which waits for input."""
    pipe, words = subprocess.PIPE, [*map(str, tracer), "sh", "-c", "echo; exec cat"]
    with subprocess.Popen(words, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL) as process:
        if not process.stdout or not process.stdout.readline():
            raise RuntimeError(f"{words} did not start")
        return [sample(command).each_ns for command in commands]


def bystanders(scratch: Path, floor: Sequence[Word]) -> Iterator[Row]:
    """What a default recording costs the processes that it does not trace."""
    commands: list[list[Word]] = [
        [scratch / "emit", "syscall", 1, CALLS],
        [scratch / "ping_pong", ROUND_TRIPS],
    ]
    trace, data = scratch / "trace", scratch / "perf.data"
    alone, least, ours, theirs = [], [], [], []
    for _ in range(ROUNDS):
        alone.append(beside([], commands))
        least.append(beside(floor, commands))
        ours.append(beside([TRACELIGHT, "record", "-o", trace], commands))
        take_trace(trace)
        theirs.append(beside(perf_record_as_default(data), commands))
        data.unlink()

    def added(side: list[list[float]], which: int) -> float:
        return median(each[which] for each in side) - median(each[which] for each in alone)

    a, b, c = (added(side, 0) for side in (ours, theirs, least))
    what = "Added to a call of a process that is not traced"
    yield Row(what, f"{a:.0f} ns", f"{b:.0f} ns", f"{a / b:.1f}x")
    what = "the same, against the two programs"
    yield Row(what, f"{a:.0f} ns", f"{c:.0f} ns", f"{a / c:.2f}x", "1.2x", a <= 1.2 * c)
    # A round trip is two switches, each with its wake-up, and four calls.
    a, b = ((added(side, 1) - 4 * added(side, 0)) / 2 for side in (ours, theirs))
    what = "Added to a wake-up and context switch of processes that are not traced"
    yield Row(what, f"{a:.0f} ns", f"{b:.0f} ns", "")


def ping_pong(scratch: Path) -> Iterator[Row]:
    command: list[Word] = [scratch / "ping_pong", ROUND_TRIPS]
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


def measure(scratch: Path) -> Iterator[Row]:
    build_emit(scratch / "emit")
    run("gcc", "-O2", "-D_GNU_SOURCE", PROGRAMS / "ping_pong.c", "-o", scratch / "ping_pong")
    floor = build_floor(scratch)
    yield from system_calls(scratch, floor)
    yield from bystanders(scratch, floor)
    yield from ping_pong(scratch)
