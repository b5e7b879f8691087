"""Recording a command that does nothing, from start to end, against `strace -f`. Needs root."""

import subprocess
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median

from harness import Row, Usage, timed
from support.paths import TRACELIGHT
from support.process import Word
from support.users import AS_NOBODY, public_folder
from workload import check_whole

GOAL = 5
STRACE: Sequence[Word] = ("strace", "-f", "true")

# The kernel takes up to 0.1 s to finish detaching a recording's probes, and attaches no others
# meanwhile.
SETTLED_S = 0.15

# By then it has switched perf's hooks off, and a virtual machine may have given up its free memory.
IDLE_S = 2.5


def compare(ours: Sequence[Usage], theirs: Sequence[Usage], what: str, goal: int = 0) -> Row:
    def medians(runs: Sequence[Usage]) -> tuple[float, str]:
        wall_s, cpu_s = median(run.wall_s for run in runs), median(run.cpu_s for run in runs)
        return wall_s, f"{wall_s * 1000:.1f} ms, {cpu_s * 1000:.1f} ms of CPU"

    (a, our_text), (b, their_text) = medians(ours), medians(theirs)
    needed = f"at most {goal}x" if goal else ""
    return Row(what, our_text, their_text, f"{a / b:.1f}x", needed, not goal or a <= goal * b)


def rounds(
    record: Sequence[Word], trace: Path, pause_s: float, count: int, least_events: int
) -> tuple[list[Usage], list[Usage]]:
    """`record` ends with the option that takes the trace's folder."""
    ours: list[Usage] = []
    theirs: list[Usage] = []
    for number in range(count):
        time.sleep(pause_s)
        # Whichever goes first also wakes the machine.
        turns = [(theirs, STRACE), (ours, [*record, f"{trace}{number}", "true"])]
        for side, words in turns[:: -1 if number % 2 else 1]:
            side.append(timed(words))
    for number in range(count):
        check_whole(Path(f"{trace}{number}"), least_events)
    return ours, theirs


def attach_once(trace: Path, target: int) -> Usage:
    time.sleep(SETTLED_S)
    usage = timed([TRACELIGHT, "record", "-o", trace, "-p", target, "--duration", "1ms"])
    check_whole(trace, 1)
    return usage


def attaching(trace: Path) -> Row:
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as idle:
        pairs = [(attach_once(trace, idle.pid), timed(STRACE)) for _ in range(9)]
    return compare([a for a, _ in pairs], [b for _, b in pairs], "`record -p` for 1 ms")


def measure(scratch: Path) -> Iterator[Row]:
    trace, record = scratch / "trace", (TRACELIGHT, "record", "-o")
    yield compare(*rounds(record, trace, SETTLED_S, 21, 50), "`record -- true`", GOAL)
    yield compare(*rounds(record, trace, 0, 9, 50), "The same, straight after another", GOAL)
    yield compare(*rounds(record, trace, IDLE_S, 6, 50), "The same, on an idle machine", GOAL)
    for names in (["off-cpu"], ["microstates"], ["off-cpu", "read-write"]):
        options = [word for name in names for word in ("-i", name)]
        runs = rounds((TRACELIGHT, "record", *options, "-o"), trace, SETTLED_S, 5, 0)
        yield compare(*runs, f"With `{' '.join(options)}`")
    with public_folder() as public:
        user = [*AS_NOBODY, "env", f"TRACELIGHT_HOME={public}/home"]
        words: list[Word] = [*user, public / "prefix/bin/tracelight", "record", "-o"]
        runs = rounds(words, public / "trace", SETTLED_S, 9, 0)
        yield compare(*runs, "Without privileges, counting `setpriv` and `env`", GOAL)
    yield attaching(trace)
    versions = [(timed([TRACELIGHT, "--version"]), timed(["true"])) for _ in range(21)]
    yield compare([a for a, _ in versions], [b for _, b in versions], "`--version`, against `true`")
