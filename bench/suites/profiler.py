"""What sampling at 1 kHz costs a CPU-bound program, and its trace against `perf record`'s."""

import json
import random
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median

from harness import Row, timed
from support.paths import TRACELIGHT
from support.process import Word, run, tracelight
from support.programs import compile_program
from support.users import AS_NOBODY, public_folder
from workload import PROGRAMS

RUNS = 100
ROUNDS = 250
LONG_ROUNDS = 2000


def profiled(trace: Path, command: Sequence[Word], program: Sequence[Word]) -> list[Word]:
    shutil.rmtree(trace, ignore_errors=True)
    return [*program, "record", "-o", trace, "-i", "clock-profiler", *command]


def check_samples(trace: Path, elapsed_ns: float) -> None:
    """The timer takes fewer samples, each of which stands for more time."""
    query = 'SELECT sum(period_ns) AS ns FROM "clock_profiler:sample"'
    (sampled,) = json.loads(tracelight("sql", "--json", trace, query).stdout)
    lost = json.loads(tracelight("info", "--json", trace).stdout)["discarded"]
    if lost or sampled["ns"] < elapsed_ns / 2:
        raise RuntimeError(f"{sampled['ns']} ns of {elapsed_ns} were sampled, and {lost} lost")


def slowdowns(public: Path, command: Sequence[Word]) -> Iterator[Row]:
    user = [*AS_NOBODY, "env", f"TRACELIGHT_HOME={public}/home"]
    copy, trace = public / "prefix/bin/tracelight", public / "trace"
    deny_perf = compile_program(public / "deny_perf", "deny_perf.c", link=False)
    ways: dict[str, Sequence[Word]] = {
        "A CPU-bound program at 1 kHz, against itself alone": [TRACELIGHT],
        "The same without privileges": [*user, copy],
        "The same with perf denied, by the timer": [*user, deny_perf, copy],
    }
    times: dict[str, list[int]] = {what: [] for what in ("alone", *ways)}
    order, dice = list(times), random.Random(1)
    for _ in range(RUNS):
        dice.shuffle(order)
        for what in order:
            words = profiled(trace, command, ways[what]) if what in ways else command
            times[what].append(int(run(*words).stdout))
            if what in ways:
                check_samples(trace, times[what][-1])
    for what in ways:
        pairs = zip(times[what], times["alone"], strict=True)
        percent = 100 * median(a / b for a, b in pairs) - 100
        a, b = (f"{median(times[side]) / 1e6:.1f} ms" for side in (what, "alone"))
        yield Row(what, a, b, f"{percent:+.1f}%", "under 3%", percent < 3)


def against_perf(trace: Path, command: Sequence[Word]) -> Iterator[Row]:
    data = trace.with_name("perf.data")
    options = ("-q", "--no-buildid", "--no-bpf-event", "-e", "cpu-clock", "-F", 1000, "-o", data)
    run("perf", "record", *options, "--call-graph", "dwarf", *command)
    check_samples(trace, int(run(*profiled(trace, command, [TRACELIGHT])).stdout))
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
    with public_folder() as public:
        yield from slowdowns(public, [program, ROUNDS])
    yield from against_perf(scratch / "trace", [program, LONG_ROUNDS])
