"""Building and running a workload: alone, under `record`, or under `perf record`."""

import json
import re
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from harness import timed
from support.paths import ROOT, TRACELIGHT
from support.process import Word, run, tracelight
from support.programs import pkg_config

PROGRAMS = ROOT / "bench" / "programs"


@dataclass(frozen=True)
class Sample:
    wall_ns: float  # for one operation, as the program timed itself
    each_ns: float  # the same, in the CPU time of its thread
    cpu_s: float  # of the program and the tracer together


def build_emit(output: Path, for_lttng: bool = False) -> Path:
    flags = ["-llttng-ust"] if for_lttng else pkg_config("--cflags", "--libs")
    run("gcc", "-O2", "-pthread", f"-I{PROGRAMS}", PROGRAMS / "emit.c", "-o", output, *flags)
    return output


def with_tracefs(*command: Word) -> list[Word]:
    script = 'mount -t tracefs tracefs /sys/kernel/tracing; exec "$@"'
    return ["unshare", "--mount", "sh", "-c", script, "sh", *command]


def sample(command: Sequence[Word]) -> Sample:
    with tempfile.TemporaryFile() as output:
        usage = timed(command, stdout=output)
        output.seek(0)
        wall_ns, each_ns = map(float, output.read().split())
        return Sample(wall_ns, each_ns, usage.cpu_s)


def take_trace(trace: Path) -> tuple[int, int]:
    """Return how many events a trace has and lost, and remove it."""
    info = json.loads(tracelight("info", "--json", trace).stdout)
    shutil.rmtree(trace)
    return info["events"], info["discarded"]


def check_whole(trace: Path, expected: int) -> None:
    events, lost = take_trace(trace)
    if lost or events < expected:
        raise RuntimeError(f"{trace} has {events} events, not {expected}, and lost {lost}")


def recorded(trace: Path, words: Sequence[Word], expected: int) -> Sample:
    result = sample([TRACELIGHT, "record", "-o", trace, *words])
    check_whole(trace, expected)
    return result


def perf_record(data: Path, events: str) -> list[Word]:
    """The words that go before a command. The buffers are as large as our default ones."""
    options = ("-q", "-m", "32M", "--no-buildid", "--no-bpf-event", "-e", events, "-o", data)
    return with_tracefs("perf", "record", *options, "--")


def perf_record_as_default(data: Path) -> list[Word]:
    """
    What `record` takes with nothing named: calls, scheduling, and samples with their stacks.

    perf gets a little less: no paths, and no switch to a thread from one that is not traced.
    """
    scheduling = ("switch", "waking", "wakeup_new", "process_fork", "process_exec", "process_exit")
    events = ["raw_syscalls:*", *(f"sched:sched_{name}" for name in scheduling)]
    samples = "cpu-clock/period=1000000,call-graph=dwarf,stack-size=16384/"
    return perf_record(data, ",".join([*events, samples]))


def check_perf_whole(data: Path, expected: int) -> None:
    stats = run("perf", "report", "--stats", "-i", data).stdout
    data.unlink()
    samples = re.search(r"SAMPLE events: +(\d+)", stats)
    if re.search(r"LOST\w* events: +[1-9]", stats) or not samples or int(samples[1]) < expected:
        raise RuntimeError(f"perf should have {expected} events and no loss:\n{stats}")
