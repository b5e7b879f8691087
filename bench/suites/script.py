"""D scripts against bpftrace: starting, memory, and the cost of a probe. Needs root."""

import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median

from harness import Row, peak_rss_mib
from support.paths import TRACELIGHT
from support.process import Word, run
from workload import build_emit, sample, with_tracefs

ROUNDS = 7
CALLS = 3_000_000
MEMORY_GOAL_MIB = 64

# Neither tool looks at any process but its command.
COUNTS = {
    "a string": ("@[execname] = count();", "@[comm] = count();"),
    "an integer": ("@[tid] = count();", "@[tid] = count();"),
}


def commands(key: str, load: Sequence[Word], extra: Sequence[str] = ("", "")) -> list[list[Word]]:
    d, theirs = COUNTS[key]
    command = shlex.join(str(word) for word in load)
    d = f"syscall::getppid:entry {{ {d} {extra[0]} }}"
    theirs = f"tracepoint:syscalls:sys_enter_getppid /pid == cpid/ {{ {theirs} {extra[1]} }}"
    return [
        [TRACELIGHT, "script", "-q", "--target-only", "-c", command, "-n", d],
        ["bpftrace", "-q", "-B", "none", "-c", command, "-e", theirs],
    ]


def first_probe_s(words: Sequence[Word]) -> float:
    """The probe prints the monotonic clock, as does Python just before it starts the tool."""
    stamp = "import os, sys, time; print(time.monotonic_ns(), flush=True); "
    starter = ["/usr/bin/python3", "-c", stamp + "os.execvp(sys.argv[1], sys.argv[1:])"]
    output = run(*with_tracefs(*starter, *words)).stdout
    fired_ns = re.findall(r"fired (\d+)", output)[0]
    return (int(fired_ns) - int(output.split()[0])) / 1e9


def start_up(scratch: Path) -> Iterator[Row]:
    stamps = [f'printf("fired %llu\\n", {clock});' for clock in ("timestamp", "nsecs")]
    sides = commands("a string", [scratch / "emit", "syscall", 1, 1], stamps)
    rounds = [[first_probe_s(side) for side in sides] for _ in range(ROUNDS)]
    a, b = (median(times) * 1000 for times in zip(*rounds, strict=True))
    what = "From start to the first probe"
    yield Row(what, f"{a:.0f} ms", f"{b:.0f} ms", f"{b / a:.1f}x faster", "2x", b >= 2 * a)

    a, b = (peak_rss_mib(*with_tracefs(*side)) for side in sides)
    goal = f"{MEMORY_GOAL_MIB} MiB"
    yield Row("Peak resident memory", f"{a:.0f} MiB", f"{b:.0f} MiB", "", goal, a < MEMORY_GOAL_MIB)


def each_call_ns(words: Sequence[Word]) -> float:
    output = run(*with_tracefs(*words)).stdout
    if int(output.split()[-1]) != CALLS:
        raise RuntimeError(f"{words[0]} did not count {CALLS} calls:\n{output}")
    return float(output.split()[1])


def probe_cost(scratch: Path, key: str) -> Iterator[Row]:
    load: list[Word] = [scratch / "emit", "syscall", 1, CALLS]
    sides = commands(key, load)
    rounds = [[sample(load).each_ns, *map(each_call_ns, sides)] for _ in range(ROUNDS)]
    alone, a, b = (median(times) for times in zip(*rounds, strict=True))
    a, b = a - alone, b - alone
    what = f"Added to a system call by a count keyed by {key}"
    yield Row(what, f"{a:.0f} ns", f"{b:.0f} ns", f"{a / b:.2f}x", "1.2x", a <= 1.2 * b)


def measure(scratch: Path) -> Iterator[Row]:
    build_emit(scratch / "emit")
    yield from start_up(scratch)
    for key in COUNTS:
        yield from probe_cost(scratch, key)
