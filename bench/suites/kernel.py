"""What kernel tracing costs the traced program, against `perf record`. Needs root."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median

from harness import Row
from support.process import Word, run
from workload import Sample, build_emit, recorded, sample

ROUNDS = 5
CALLS = 2_000_000


def with_tracefs(*command: Word) -> list[Word]:
    script = 'mount -t tracefs tracefs /sys/kernel/tracing; exec "$@"'
    return ["unshare", "--mount", "sh", "-c", script, "sh", *command]


def under_perf(scratch: Path, events: str, command: Sequence[Word]) -> Sample:
    data = scratch / "perf.data"
    # The buffers are as large as our default ones.
    options = ("-q", "-m", "32M", "--no-buildid", "--no-bpf-event", "-e", events, "-o", data)
    result = sample(with_tracefs("perf", "record", *options, "--", *command))
    if re.search(r"LOST\w* events: +[1-9]", run("perf", "report", "--stats", "-i", data).stdout):
        raise RuntimeError("perf lost events")
    data.unlink()
    return result


def system_calls(scratch: Path, what: str, options: Sequence[str]) -> Iterator[Row]:
    command: list[Word] = [scratch / "emit", "syscall", 1, CALLS]
    alone, ours, theirs = [], [], []
    for _ in range(ROUNDS):
        alone.append(sample(command))
        ours.append(recorded(scratch / "trace", ["--syscalls", *options, *command], 2 * CALLS))
        theirs.append(under_perf(scratch, "raw_syscalls:sys_enter,raw_syscalls:sys_exit", command))
    base = median(s.each_ns for s in alone)
    a, b = (median(s.each_ns for s in side) - base for side in (ours, theirs))
    yield Row(what, f"{a:.0f} ns", f"{b:.0f} ns", f"1/{b / a:.1f}", "1/3", b / a >= 3)
    base = median(s.cpu_s for s in alone)
    a, b = ((median(s.cpu_s for s in side) - base) * 1e9 / CALLS for side in (ours, theirs))
    yield Row(
        "the same, CPU time with the recorder", f"{a:.0f} ns", f"{b:.0f} ns", f"1/{b / a:.1f}"
    )


def measure(scratch: Path) -> Iterator[Row]:
    build_emit(scratch / "emit")
    yield from system_calls(scratch, "Added to a system call", [])
