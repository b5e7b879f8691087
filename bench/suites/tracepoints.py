"""What a tracepoint costs, against LTTng-UST with the same buffers and contexts."""

import os
import re
import shutil
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from harness import Row, timed
from support.lttng import RealLttng
from support.paths import TRACELIGHT
from workload import Sample, build_emit, check_whole, recorded, sample, take_trace

ROUNDS = 9
EVENTS = 2_000_000
# Enough that neither loses an event while both cores are busy emitting.
BUFFERS = ("--subbuf-size=1M", "--num-subbuf=128")
SUSTAINED_RATE, SUSTAINED_S = 5_000_000, 20
MIB = 1 << 20


def cpu_s_of(*pids: int) -> float:
    stats = (Path(f"/proc/{pid}/stat").read_text() for pid in pids)
    ticks = sum(int(word) for stat in stats for word in stat.rsplit(")", 1)[1].split()[11:13])
    return ticks / os.sysconf("SC_CLK_TCK")


def under_lttng(lttng: RealLttng, command: list[str | Path], expected: int) -> Sample:
    trace = lttng.home / "trace"
    before_s = cpu_s_of(*lttng.daemon_pids())
    lttng.lttng("create", "-o", trace)
    lttng.lttng("enable-channel", "-u", *BUFFERS, "bench")
    lttng.lttng("add-context", "-u", "-c", "bench", "-tvpid", "-tvtid", "-tprocname")
    lttng.lttng("enable-event", "-u", "-c", "bench", "bench:*")
    lttng.lttng("start")

    result = sample(lttng.command(*command))
    lttng.lttng("stop")
    cpu_s = result.cpu_s + cpu_s_of(*lttng.daemon_pids()) - before_s
    lttng.lttng("destroy")
    check_whole(trace, expected)
    return Sample(result.wall_ns, result.each_ns, cpu_s)


def clock_alone(scratch: Path, peer_ns: float) -> Row:
    ns = median(sample([scratch / "ours", "clock", 1, EVENTS]).each_ns for _ in range(ROUNDS))
    what = "its floor: `lfence; rdtsc` in a loop, with no tracer"
    return Row(what, f"{ns:.1f} ns", "", f"1/{peer_ns / ns:.1f}")


def enabled(scratch: Path, lttng: RealLttng, what: str, kind: str, threads: int) -> Iterator[Row]:
    arguments, total = [kind, str(threads), str(EVENTS)], threads * EVENTS
    ours, theirs = [], []
    for _ in range(ROUNDS):
        words = ["-e", "bench:*", *BUFFERS, str(scratch / "ours"), *arguments]
        ours.append(recorded(scratch / "trace", words, total))
        theirs.append(under_lttng(lttng, [scratch / "theirs", *arguments], total))
    a, b = (median(s.each_ns for s in side) for side in (ours, theirs))
    yield Row(what, f"{a:.1f} ns", f"{b:.0f} ns", f"1/{b / a:.1f}", "1/8", b / a >= 8)
    if (kind, threads) == ("integer", 1):
        yield clock_alone(scratch, b)
    a, b = (median(s.wall_ns for s in side) for side in (ours, theirs))
    yield Row("the same, by the wall clock", f"{a:.1f} ns", f"{b:.0f} ns", f"1/{b / a:.1f}")
    a, b = (median(s.cpu_s for s in side) * 1e9 / total for side in (ours, theirs))
    yield Row(
        "the same, CPU time with the recorder", f"{a:.0f} ns", f"{b:.0f} ns", f"1/{b / a:.1f}"
    )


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
    yield Row(what, f"{rate / 1e6:.2f} million/s", "", f"{lost} lost", "5 million/s, 0 lost", met)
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
        yield from enabled(scratch, lttng, "Event with one integer", "integer", 1)
        yield from enabled(scratch, lttng, "Event with four mixed fields", "mixed", 1)
        yield from enabled(scratch, lttng, "One integer, two threads at once", "integer", 2)
    yield disabled(scratch)
    yield from sustained(scratch)
    yield start_up(scratch)
