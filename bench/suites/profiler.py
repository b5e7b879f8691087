"""What sampling at 1 kHz costs a CPU-bound program, and its trace against `perf record`'s."""

import json
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median

from harness import Row, timed
from support.paths import TRACELIGHT
from support.process import Word, run, tracelight
from workload import PROGRAMS

PAIRS = 100
ROUNDS = 250
LONG_ROUNDS = 2000


def profiled(trace: Path, command: Sequence[Word]) -> list[Word]:
    shutil.rmtree(trace, ignore_errors=True)
    return [TRACELIGHT, "record", "-o", trace, "-i", "clock-profiler", *command]


def check_samples(trace: Path, elapsed_ns: float) -> None:
    info = json.loads(tracelight("info", "--json", trace).stdout)
    if info["discarded"] or info["event_counts"]["clock_profiler:sample"] < elapsed_ns / 2e6:
        raise RuntimeError(f"samples are missing: {info['event_counts']}")


def slowdown(trace: Path, command: Sequence[Word]) -> Row:
    alone: list[int] = []
    ours: list[int] = []
    for pair in range(PAIRS):
        sides = [(alone, command), (ours, profiled(trace, command))]
        for times, words in reversed(sides) if pair % 2 else sides:
            times.append(int(run(*words).stdout))
        check_samples(trace, ours[-1])
    percent = 100 * median(a / b for a, b in zip(ours, alone, strict=True)) - 100
    a, b = (f"{median(side) / 1e6:.1f} ms" for side in (ours, alone))
    what = "A CPU-bound program at 1 kHz, against itself alone"
    return Row(what, a, b, f"{percent:+.1f}%", "under 3%", percent < 3)


def against_perf(trace: Path, command: Sequence[Word]) -> Iterator[Row]:
    data = trace.with_name("perf.data")
    options = ("-q", "--no-buildid", "--no-bpf-event", "-e", "cpu-clock", "-F", 1000, "-o", data)
    run("perf", "record", *options, "--call-graph", "dwarf", *command)
    check_samples(trace, int(run(*profiled(trace, command)).stdout))
    ours = sum(file.stat().st_size for file in trace.rglob("*") if file.is_file())
    theirs = data.stat().st_size
    a, b = (f"{size / 2**20:.2f} MiB" for size in (ours, theirs))
    yield Row("Size of the trace", a, b, f"1/{theirs / ours:.0f}", "1/10", theirs >= 10 * ours)

    ours_s = timed([TRACELIGHT, "report", "cpu", trace]).wall_s
    theirs_s = timed(["perf", "report", "--stdio", "--no-inline", "-i", data]).wall_s
    yield Row("Reporting it", f"{ours_s:.3f} s", f"{theirs_s:.3f} s", f"1/{theirs_s / ours_s:.0f}")


def measure(scratch: Path) -> Iterator[Row]:
    program = scratch / "compute"
    run("gcc", "-O2", "-g", "-fomit-frame-pointer", PROGRAMS / "compute.c", "-o", program)
    yield slowdown(scratch / "trace", [program, ROUNDS])
    yield from against_perf(scratch / "trace", [program, LONG_ROUNDS])
