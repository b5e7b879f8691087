"""Loads under which a cost could grow out of step, or a default be too small. Needs root."""

import shlex
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from harness import Row, timed
from support.paths import TRACELIGHT
from support.process import Word, run, tracelight
from support.programs import pkg_config
from workload import PROGRAMS, check_whole, recorded, sample, take_trace

ROUNDS = 3
RELOADS = 40_000
MESSAGES = 200_000
PATHS = 300_000
PROCESSES = 500


def reloading(scratch: Path) -> Row:
    load: list[Word] = [scratch / "unusual", "reload", RELOADS]
    traced = recorded(scratch / "trace", ["-i", "clock-profiler", *load], 1)
    program_s = traced.each_ns * RELOADS / 1e9
    recorder_s = traced.cpu_s - program_s
    cells = (f"{recorder_s:.2f} s", f"program {program_s:.2f} s", f"{recorder_s / program_s:.2f}")
    what = f"The profiler's recorder, while a library is loaded {RELOADS:,} times"
    return Row(what, *cells, "0.25", recorder_s <= program_s / 4)


def long_messages(scratch: Path) -> Row:
    """In a flight recorder, since no disk takes 3 GB a second."""
    trace, program, ours, alone = scratch / "trace", scratch / "unusual", [], []
    for _ in range(ROUNDS):
        words = ("record", "-o", trace, "--flight-recorder", "-e", "*", program, "tracef", MESSAGES)
        ours.append(sample([TRACELIGHT, *words]).each_ns)
        if take_trace(trace)[0] < 1000:
            raise RuntimeError("the messages were not recorded")
        alone.append(sample([program, "format", MESSAGES]).each_ns)
    a, b = median(ours), median(alone)
    what = "`tracef` of 4,000 bytes, against `asprintf`"
    return Row(what, f"{a:.0f} ns", f"{b:.0f} ns", f"{a / b:.1f}x", "2x", a <= 2 * b)


def many_keys(scratch: Path) -> Row:
    command = shlex.join([str(scratch / "unusual"), "paths", str(PATHS)])
    text = 'syscall::access:entry { @[copyinstr(arg0)] = count(); } END { printa("%s %@d\\n", @); }'
    said = tracelight("script", "-q", "--target-only", "-c", command, "-n", text).stdout
    dropped = PATHS - said.count("/proc/absent/")
    what = f"A script that counts by path, with {PATHS:,} distinct ones"
    rate = f"{1e6 / float(said.split()[0]):.0f},000 a second"
    return Row(what, rate, "", f"{dropped:,} dropped", "no loss", not dropped)


def short_processes(scratch: Path, instrument: str) -> Row:
    loop = ["sh", "-c", f"for i in $(seq {PROCESSES}); do /bin/true; done"]
    trace, ours, alone = scratch / "trace", [], []
    for _ in range(ROUNDS):
        alone.append(timed(loop).cpu_s)
        ours.append(timed([TRACELIGHT, "record", "-o", trace, "-i", instrument, *loop]).cpu_s)
        check_whole(trace, PROCESSES)
    a, b = (median(side) / PROCESSES * 1e3 for side in (ours, alone))
    what = f"All CPU for each `true` of a shell's loop, under `{instrument}`"
    return Row(what, f"{a:.2f} ms", f"{b:.2f} ms alone", f"{a / b:.1f}x", "3x", a <= 3 * b)


def measure(scratch: Path) -> Iterator[Row]:
    flags = pkg_config("--cflags", "--libs")
    run("gcc", "-O2", "-D_GNU_SOURCE", PROGRAMS / "unusual.c", "-o", scratch / "unusual", *flags)
    yield reloading(scratch)
    yield long_messages(scratch)
    yield many_keys(scratch)
    yield short_processes(scratch, "heap")
    yield short_processes(scratch, "locks")
