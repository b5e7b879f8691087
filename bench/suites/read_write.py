"""What the read-write instrument adds to a program, stacks and all, against strace. Needs root."""

import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median

from harness import Row
from support.process import Word, run, tracelight
from workload import PROGRAMS, recorded, sample

ROUNDS = 3
CALLS = 500_000
DEEP = 200
PEER_CALLS = 20_000  # strace is too slow for more

# The same calls from under the interpreter's frames, which make a larger stack to copy and unwind.
IN_PYTHON = """
import os, sys, time
fd, count, block = os.open(sys.argv[1], os.O_RDWR | os.O_CREAT), int(sys.argv[2]), bytes(4096)
clocks = (time.monotonic_ns, time.thread_time_ns)
starts = [clock() for clock in clocks]
for _ in range(count // 2):
    os.pwrite(fd, block, 0)
    os.pread(fd, len(block), 0)
print(*((clock() - start) / count for clock, start in zip(clocks, starts)))
"""


def each_call(scratch: Path, language: str, program: Sequence[Word]) -> Row:
    load = [*program, scratch / "block"]
    alone, ours, theirs = [], [], []
    for _ in range(ROUNDS):
        alone.append(sample([*load, CALLS]).wall_ns)
        ours.append(recorded(scratch / "trace", ["-i", "read-write", *load, CALLS], CALLS).wall_ns)
        theirs.append(sample(["strace", "-f", "-o", scratch / "log", *load, PEER_CALLS]).wall_ns)
    a, b = (median(side) - median(alone) for side in (ours, theirs))
    what = f"Added to a read or write in {language}, {median(alone):.0f} ns alone"
    return Row(what, f"{a:.0f} ns", f"{b:.0f} ns", f"1/{b / a:.1f}", "1/5", 5 * a <= b)


def counted_by_stack(scratch: Path, depth: int) -> Row:
    """A script has a quarter of the instrument's buffers."""
    load: list[Word] = [scratch / "transfer", depth, scratch / "block", CALLS]
    text = "syscall::pread*:entry, syscall::pwrite*:entry /arg2 == 4096/ { @[ustack()] = count(); }"
    text += ' END { printa("%k calls %@d\\n", @); }'
    command = shlex.join(map(str, load))
    said = tracelight("script", "-q", "--target-only", "-c", command, "-n", text).stdout
    dropped = CALLS - sum(map(int, re.findall(r"calls (\d+)", said)))
    added_ns = float(said.split()[0]) - sample(load).wall_ns
    what = "The same by a script with `@[ustack()] = count()`"
    return Row(what, f"{added_ns:.0f} ns", "", f"{dropped:,} dropped", "no loss", not dropped)


def measure(scratch: Path) -> Iterator[Row]:
    run("gcc", "-O2", "-g", PROGRAMS / "transfer.c", "-o", scratch / "transfer")
    yield each_call(scratch, "C", [scratch / "transfer", 0])
    yield counted_by_stack(scratch, 0)
    yield each_call(scratch, f"C, {DEEP} frames deeper", [scratch / "transfer", DEEP])
    yield counted_by_stack(scratch, DEEP)
    yield each_call(scratch, "Python", ["/usr/bin/python3", "-c", IN_PYTHON])
