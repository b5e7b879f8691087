"""What the heap and locks instruments cost the traced program; the first against heaptrack."""

import json
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median
from unittest.mock import patch

from harness import Row, timed
from support.paths import TRACELIGHT
from support.process import Word, run, tracelight
from workload import PROGRAMS, check_whole, recorded, sample

ROUNDS = 3
CALLS = 2_000_000
LOCKS = 20_000_000
PARSER = "import ast, inspect; [ast.parse(inspect.getsource(inspect)) for _ in range(10)]"


def whole_runs(scratch: Path, what: str, command: Sequence[Word], calls: int) -> Row:
    """From start to end, so each tool's own work is in it, unwinding and names included."""
    trace, alone, ours, theirs = scratch / "trace", [], [], []
    for _ in range(ROUNDS):
        alone.append(timed(command).wall_s)
        ours.append(timed([TRACELIGHT, "record", "-o", trace, "-i", "heap", *command]).wall_s)
        check_whole(trace, calls)
        theirs.append(timed(["heaptrack", "-o", scratch / "heaptrack", *command]).wall_s)
    a, b = median(ours), median(theirs)
    what = f"{what}, {median(alone):.2f} s alone"
    return Row(what, f"{a:.2f} s", f"{b:.2f} s", f"{a / b:.2f}x", "1x", a <= b)


def each_call(scratch: Path, threads: int) -> Row:
    command: list[Word] = [scratch / "allocate", threads, CALLS // threads]
    alone, ours, theirs = [], [], []
    for _ in range(ROUNDS):
        alone.append(sample(command).wall_ns)
        ours.append(recorded(scratch / "trace", ["-i", "heap", *command], 2 * CALLS).wall_ns)
        said = run("heaptrack", "-o", scratch / "heaptrack", *command).stdout
        theirs.append(float(re.findall(r"^([\d.]+) [\d.]+$", said, re.M)[0]))
    a, b = (median(side) - median(alone) for side in (ours, theirs))
    what = f"Added to a malloc and its free, {threads} thread{'s' * (threads > 1)}"
    return Row(what, f"{a:.0f} ns", f"{b:.0f} ns", f"1/{b / a:.1f}", "1", a <= b)


def reporting(scratch: Path) -> Row:
    trace = scratch / "trace"
    tracelight("record", "-o", trace, "-i", "heap", scratch / "allocate", 1, CALLS)
    events = json.loads(tracelight("info", "--json", trace).stdout)["events"]
    usage = timed([TRACELIGHT, "report", "heap", trace])
    size = sum(path.stat().st_size for path in trace.rglob("*"))
    shutil.rmtree(trace)
    what = f"`report heap` on {events / 1e6:.1f} million events, {size / events:.0f} bytes each"
    return Row(what, f"{usage.wall_s:.2f} s", "", "")


def free_locks(scratch: Path) -> Row:
    command: list[Word] = [scratch / "lock", LOCKS]
    alone = median(sample(command).each_ns for _ in range(ROUNDS))
    words = ["-i", "locks", *command]
    ours = median(recorded(scratch / "trace", words, 1).each_ns for _ in range(ROUNDS))
    return Row("`locks`: added to a free mutex's lock and unlock", f"{ours - alone:.0f} ns", "", "")


def measure(scratch: Path) -> Iterator[Row]:
    for name in ("allocate", "lock"):
        run("gcc", "-O2", "-g", "-pthread", PROGRAMS / f"{name}.c", "-o", scratch / name)
    yield each_call(scratch, 1)
    yield each_call(scratch, 2)
    yield whole_runs(scratch, "The same, start to end", [scratch / "allocate", 1, CALLS], 2 * CALLS)
    python = ["/usr/bin/python3", "-c", PARSER]
    with patch.dict(os.environ, PYTHONMALLOC="malloc"):
        yield whole_runs(scratch, "Python parsing, on malloc", python, 1_000_000)
    yield reporting(scratch)
    yield free_locks(scratch)
