"""What a tracepoint costs: its program, and the whole machine. The peer is LTTng-UST."""

import os
import re
import shutil
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from harness import MachineCpu, Row, timed
from support.lttng import RealLttng
from support.paths import TRACELIGHT
from support.process import tracelight
from workload import Sample, build_emit, check_whole, sample, take_trace

ROUNDS = 7
EVENTS = 20_000_000
# The peer gets as much as our default. It waits for room, asleep, or it would lose events.
PEER_BUFFERS = ("--subbuf-size=1M", "--num-subbuf=32", "--blocking-timeout=inf")
CONTEXTS = ("-tvpid", "-tvtid", "-tprocname")
SUSTAINED_RATE, SUSTAINED_S = 15_000_000, 10
MIB = 1 << 20


def cpu_s_of(pid: int) -> float:
    ticks = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[11:13]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def under_record(trace: Path, command: list[str | Path], losses: list[int]) -> Sample:
    with MachineCpu() as machine:
        result = sample([TRACELIGHT, "record", "-o", trace, "-e", "bench:*", *command])
    losses.append(EVENTS - take_trace(trace)[0])
    return Sample(result.wall_ns, result.each_ns, machine.cpu_s)


def under_session(trace: Path, command: list[str | Path], losses: list[int]) -> Sample:
    tracelight("session", "create", "bench", "-o", trace)
    tracelight("session", "enable-event", "-u", "bench:*")
    tracelight("session", "add-context", "-u", *CONTEXTS)
    tracelight("session", "start")
    with MachineCpu() as machine:
        result = sample(command)
        tracelight("session", "stop")
    tracelight("session", "destroy")
    losses.append(EVENTS - take_trace(trace)[0])
    return Sample(result.wall_ns, result.each_ns, machine.cpu_s)


def loss_row(what: str, losses: list[int]) -> Row:
    result = f"in {sum(map(bool, losses))} of {len(losses)} runs"
    return Row(what, f"{sum(losses):,}", "", result, "0", not any(losses))


def under_lttng(lttng: RealLttng, command: list[str | Path]) -> Sample:
    trace = lttng.home / "trace"
    lttng.lttng("create", "-o", trace)
    lttng.lttng("enable-channel", "-u", *PEER_BUFFERS, "bench")
    lttng.lttng("add-context", "-u", "-c", "bench", *CONTEXTS)
    lttng.lttng("enable-event", "-u", "-c", "bench", "bench:*")
    lttng.lttng("start")
    with MachineCpu() as machine:
        result = sample(lttng.command("env", "LTTNG_UST_ALLOW_BLOCKING=1", *command))
        lttng.lttng("stop")
    lttng.lttng("destroy")
    check_whole(trace, EVENTS)
    return Sample(result.wall_ns, result.each_ns, machine.cpu_s)


def enabled(scratch: Path, lttng: RealLttng, what: str, kind: str, threads: int) -> Iterator[Row]:
    arguments = [kind, str(threads), str(EVENTS // threads)]
    ours, sessions, theirs, clock = [], [], [], []
    losses: list[int] = []
    session_losses: list[int] = []
    command: list[str | Path] = [scratch / "ours", *arguments]
    for _ in range(ROUNDS):
        clock.append(sample([scratch / "ours", "clock", 1, EVENTS // 4]).wall_ns)
        ours.append(under_record(scratch / "trace", command, losses))
        if threads == 1:
            sessions.append(under_session(scratch / "trace", command, session_losses))
        theirs.append(under_lttng(lttng, [scratch / "theirs", *arguments]))

    a, b = (median(s.cpu_s for s in side) * 1e9 / EVENTS for side in (ours, theirs))
    cells = (f"{a:.1f} ns", f"{b:.0f} ns", f"1/{b / a:.1f}")
    yield Row(f"{what}: all CPU of the machine", *cells, "1/3", b / a >= 3)
    yield loss_row("events lost", losses)
    if sessions:
        a = median(s.cpu_s for s in sessions) * 1e9 / EVENTS
        yield Row("the same, in a session", f"{a:.1f} ns", f"{b:.0f} ns", f"1/{b / a:.1f}")
        yield loss_row("events lost in a session", session_losses)
    # By the wall clock, the peer would be charged for its waits.
    a, b = (median(s.each_ns for s in side) for side in (ours, theirs))
    yield Row(f"{what}: its thread's CPU", f"{a:.1f} ns", f"{b:.0f} ns", f"1/{b / a:.1f}")
    if (kind, threads) == ("integer", 1):
        a, b = median(s.wall_ns for s in ours), median(clock)
        cells = (f"{a:.1f} ns", f"{b:.1f} ns", f"{a / b:.2f} times")
        yield Row("by the wall clock, against `lfence; rdtsc`", *cells, "1.3", a / b <= 1.3)


def disabled(scratch: Path) -> Row:
    commands = [[str(scratch / side), "integer", "1", "1000000000"] for side in ("ours", "theirs")]
    rounds = [[sample(command).each_ns for command in commands] for _ in range(ROUNDS)]
    a, b = (min(side) for side in zip(*rounds, strict=True))
    cells = (f"{a:.2f} ns", f"{b:.2f} ns", f"{a - b:+.2f} ns")
    return Row("Disabled tracepoint", *cells, "+0.5 ns", a - b <= 0.5)


def sustained(scratch: Path) -> Iterator[Row]:
    total = SUSTAINED_RATE * SUSTAINED_S
    words = ["-e", "bench:*", scratch / "ours", "integer", 1, total, SUSTAINED_RATE]
    command = [str(word) for word in (TRACELIGHT, "record", "-o", scratch / "trace", *words)]
    peak_kib, cpu_s = 0, 0.0
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as recorder:
        while recorder.poll() is None:
            status = Path(f"/proc/{recorder.pid}/status").read_text()
            peak_kib = max(
                peak_kib, sum(map(int, re.findall(r"Rss(?:Anon|File):\s+(\d+)", status)))
            )
            cpu_s = cpu_s_of(recorder.pid)
            time.sleep(0.1)
        rate = 1e9 / float(recorder.communicate()[0].split()[0])
    events, lost = take_trace(scratch / "trace")
    what = f"{SUSTAINED_S} s to a file, default buffers"
    met = (events, lost) == (total, 0) and rate > 0.999 * SUSTAINED_RATE
    yield Row(what, f"{rate / 1e6:.2f} million/s", "", f"{lost} lost", "15 million/s, 0 lost", met)
    yield Row("the recorder's CPU time for each event", f"{cpu_s * 1e9 / total:.0f} ns", "", "")
    peak = peak_kib * 1024 / MIB
    yield Row(
        "the recorder's memory beside its rings", f"{peak:.1f} MiB", "", "", "100 MiB", peak < 100
    )


def start_up(scratch: Path) -> Row:
    times_ms = []
    for _ in range(21):
        usage = timed([TRACELIGHT, "record", "-o", scratch / "trace", "-e", "*", "--", "true"])
        times_ms.append(usage.wall_s * 1000)
        shutil.rmtree(scratch / "trace")
    ms = median(times_ms)
    return Row("`record -e '*' -- true`", f"{ms:.1f} ms", "", "", "50 ms", ms < 50)


def measure(scratch: Path) -> Iterator[Row]:
    build_emit(scratch / "ours")
    build_emit(scratch / "theirs", for_lttng=True)
    with RealLttng(scratch) as lttng:
        yield from enabled(scratch, lttng, "One integer", "integer", 1)
        yield from enabled(scratch, lttng, "Four mixed fields", "mixed", 1)
        yield from enabled(scratch, lttng, "One integer, two threads at once", "integer", 2)
    yield disabled(scratch)
    yield from sustained(scratch)
    yield start_up(scratch)
