"""What sessions cost a program and the machine, with the same commands under LTTng."""

import json
import re
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from harness import Row, timed
from support.lttng import RealLttng
from support.process import Word, run, tracelight
from support.programs import pkg_config
from support.sessions import Home
from workload import PROGRAMS, build_emit, sample, take_trace

ROUNDS = 5
EVENTS = 5_000_000
STARTS = 200
IDLE_S = 5
BUFFERS = ("--subbuf-size=512k", "--num-subbuf=4")
STAMPED = 'echo "$EPOCHREALTIME"; exec "$@"'
EMPTY_PROGRAM = "int main(void) { return 0; }\n"
PROVIDER = '#define TRACEPOINT_CREATE_PROBES\n#define TRACEPOINT_DEFINE\n#include "probes.h"\n'


@dataclass(frozen=True)
class Tracer:
    tool: tuple[Word, ...]
    command: Callable[..., list[str]]
    daemon_pids: Callable[[], list[int]]
    emit: Path
    linked: Path
    trace: Path

    def control(self, *words: Word) -> None:
        run(*self.command(*self.tool, *words))


def build_empty(output: Path, *flags: str) -> Path:
    source = (PROVIDER if flags else "") + EMPTY_PROGRAM
    run("gcc", "-O2", f"-I{PROGRAMS}", "-xc", "-", "-o", output, *flags, input=source)
    return output


def event_ns(tracer: Tracer, kind: str, expression: str | None) -> float:
    """In overwrite mode. With a filter, one that rejects every event."""
    tracer.control("create", "bench", "--snapshot", "-o", tracer.trace)
    tracer.control("enable-channel", "-u", "--overwrite", *BUFFERS, "channel0")
    tracer.control("add-context", "-u", "-tvpid", "-tvtid", "-tprocname")
    tracer.control(
        "enable-event", "-u", "-cchannel0", "bench:*", *(["-f", expression] if expression else [])
    )
    tracer.control("start")
    cost = sample(tracer.command(tracer.emit, kind, 1, EVENTS))
    if expression:
        tracer.control("enable-event", "-u", "-cchannel0", "bench:integer")
        sample(tracer.command(tracer.emit, "integer", 1, 1))
    tracer.control("snapshot", "record")
    tracer.control("destroy")
    events, _ = take_trace(tracer.trace)
    if (events != 1) if expression else (events < 10_000):
        raise RuntimeError(f"the snapshot has {events} events")
    return cost.each_ns


def per_event(sides: list[Tracer], what: str, kind: str, expression: str | None) -> Row:
    rounds = [[event_ns(side, kind, expression) for side in sides] for _ in range(ROUNDS)]
    ours, theirs = (median(side) for side in zip(*rounds, strict=True))
    cells = (f"{ours:.1f} ns", f"{theirs:.0f} ns", f"1/{theirs / ours:.1f}", "1/3")
    return Row(what, *cells, theirs / ours >= 3)


def enabling_ms(tracer: Tracer) -> float:
    """From launching `enable-event` until a program that emits every millisecond is traced."""
    tracer.control("create", "bench", "-o", tracer.trace)
    tracer.control("enable-channel", "-u", "channel0")
    tracer.control("start")
    with subprocess.Popen(tracer.command(tracer.emit, "integer", 1, 10**9, 10**6)) as program:
        try:
            time.sleep(0.2)
            enable = (*tracer.tool, "enable-event", "-u", "-cchannel0", "bench:*")
            asked = run(*tracer.command("bash", "-c", STAMPED, "bash", *enable)).stdout.split()[0]
            time.sleep(0.02)
        finally:
            program.kill()
    tracer.control("destroy")
    first = tracelight("print", "--format=json", tracer.trace).stdout.split("\n", 1)[0]
    shutil.rmtree(tracer.trace)
    return (int(json.loads(first)["time_ns"]) - int(re.sub(r"\D", "", asked)) * 1000) / 1e6


def enabling(sides: list[Tracer]) -> Row:
    ours, theirs = (median(enabling_ms(side) for _ in range(ROUNDS)) for side in sides)
    cells = (f"{ours:.1f} ms", f"{theirs:.1f} ms", "", "10 ms")
    return Row("From `enable-event` to the first event", *cells, ours < 10)


def cpu_ns(tracer: Tracer) -> int:
    files = (
        f for pid in tracer.daemon_pids() for f in Path(f"/proc/{pid}/task").glob("*/schedstat")
    )
    return sum(int(file.read_text().split()[0]) for file in files)


def resident_mib(tracer: Tracer) -> float:
    statuses = "".join(Path(f"/proc/{pid}/status").read_text() for pid in tracer.daemon_pids())
    return sum(map(int, re.findall(r"VmRSS:\s+(\d+)", statuses))) / 1024


def idle(sides: list[Tracer], what: str, cpu_limit: float | None) -> Iterator[Row]:
    time.sleep(2)
    before = [cpu_ns(side) for side in sides]
    time.sleep(IDLE_S)
    ours, theirs = ((cpu_ns(s) - ns) / IDLE_S / 1e7 for s, ns in zip(sides, before, strict=True))
    needed = "" if cpu_limit is None else f"{cpu_limit}%"
    cells = (f"{ours:.3f}%", f"{theirs:.3f}%", "", needed)
    yield Row(f"{what}: share of a CPU", *cells, cpu_limit is None or ours < cpu_limit)
    ours, theirs = map(resident_mib, sides)
    yield Row(
        "the same, resident memory", f"{ours:.1f} MiB", f"{theirs:.1f} MiB", "", "10 MiB", ours < 10
    )


def start_up(sides: list[Tracer], plain: Path, what: str) -> Row:
    def each_ms(tracer: Tracer, program: Path) -> float:
        loop = tracer.command("bash", "-c", f'for _ in {{1..{STARTS}}}; do "$0"; done', program)
        return min(timed(loop).wall_s for _ in range(3)) * 1000 / STARTS

    ours, theirs = (each_ms(side, side.linked) - each_ms(side, plain) for side in sides)
    return Row(what, f"{ours:+.2f} ms", f"{theirs:+.2f} ms", "", "+1 ms", ours < 1)


def measure(scratch: Path) -> Iterator[Row]:
    plain = build_empty(scratch / "plain")
    with Home(scratch / "home") as home, RealLttng(scratch) as lttng:
        sides = [
            Tracer(
                (home.program, "session"),
                home.command,
                lambda: [int((home.state / "lock").read_text())],
                build_emit(scratch / "ours"),
                build_empty(scratch / "ours-empty", *pkg_config("--cflags", "--libs")),
                scratch / "trace",
            ),
            Tracer(
                ("lttng", "--no-sessiond"),
                lttng.command,
                lttng.daemon_pids,
                build_emit(scratch / "theirs", for_lttng=True),
                build_empty(scratch / "theirs-empty", "-llttng-ust"),
                lttng.home / "trace",
            ),
        ]
        yield start_up(sides, plain, "Starting a linked program, with no session")
        for side in sides:
            side.control("create", "waiting", "-o", side.trace.with_name("waiting"))
            side.control("enable-event", "-u", "bench:*")
        yield from idle(sides, "The daemon with a session not started", 0.01)
        for side in sides:
            side.control("start")
        yield from idle(sides, "With it started, and no events", 0.03)
        yield start_up(sides, plain, "Starting a linked program, with that session")
        for side in sides:
            side.control("destroy")
        yield per_event(sides, "Overwrite mode, one integer", "integer", None)
        yield per_event(sides, "Overwrite mode, four mixed fields", "mixed", None)
        yield per_event(sides, "Rejected by the filter `n < 0`", "integer", "n < 0")
        yield per_event(sides, 'Rejected by `text == "x*"`', "mixed", 'text == "x*"')
        yield enabling(sides)
