"""The reports against babeltrace2 merely decoding: whole processes, files in the page cache."""

import json
import statistics
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness import Row, peak_rss_mib, timed
from suites.reader import MANY_THREADS, ms
from support.paths import TRACELIGHT
from support.process import Word, run, tracelight
from support.programs import compile_program

CALLS = 1_000_000


def against_peer(measure: str, ours: Sequence[Word], trace: Path, times: int = 0) -> Row:
    # In turns, so that a change in the machine's load falls on both.
    our_times, peer_times = [], []
    for _ in range(3):
        peer_times.append(timed(["babeltrace2", "-o", "dummy", trace]).wall_s)
        our_times += [timed([TRACELIGHT, *ours, trace]).wall_s for _ in range(3)]
    our_s, peer_s = statistics.median(our_times), statistics.median(peer_times)
    needed = f"{times} times" if times else ""
    result = f"{peer_s / our_s:.0f} times faster"
    return Row(measure, ms(our_s), ms(peer_s), result, needed, peer_s / our_s >= times)


def expect_count(kind: str, trace: Path, name: str, count: int) -> Path:
    rows = json.loads(tracelight("report", kind, "--json", trace).stdout)
    row = next(row for row in rows if row["name"] == name)
    if not count <= row["count"] < count + 10 or row["across_loss"]:
        raise RuntimeError(f"{trace} should have {count} of {name} and no loss: {row}")
    return trace


def record_calls(trace: Path, count: int) -> Path:
    copy = ["dd", "if=/dev/zero", "of=/dev/null", "bs=1", f"count={count // 2}"]
    tracelight("record", "-o", trace, "--syscalls", *copy)
    return expect_count("syscalls", trace, "write", count // 2)


def measure(scratch: Path) -> Iterator[Row]:
    calls, spans = record_calls(scratch / "calls", CALLS), scratch / "spans"
    program = compile_program(scratch / "nested_spans", "nested_spans.c")
    tracelight("record", "-o", spans, "-e", "app:*", "--blocking", program, 64, 5000)
    expect_count("spans", spans, "app:outer", 64 * 5000)
    run("sync", "--file-system", scratch)

    yield against_peer("`report syscalls`, a million calls", ["report", "syscalls"], calls, 10)
    yield against_peer("`print --durations`, the same", ["print", "--durations"], calls)
    yield against_peer("`print --format lttv`, the same", ["print", "--format=lttv"], calls)
    yield against_peer("`report spans`, 960,000 in 64 threads", ["report", "spans"], spans)
    if MANY_THREADS.is_dir():
        title = "`report {}`, LTTng's `many-threads`".format
        yield against_peer(title("syscalls"), ["report", "syscalls"], MANY_THREADS)
        yield against_peer(title("sched"), ["report", "sched"], MANY_THREADS)

    short_mib = peak_rss_mib(TRACELIGHT, "report", "syscalls", calls)
    longer = record_calls(scratch / "longer", 10 * CALLS)
    long_mib = peak_rss_mib(TRACELIGHT, "report", "syscalls", longer)
    yield Row(
        "Resident memory of `report syscalls`, ten million calls",
        f"{long_mib:.1f} MiB",
        "",
        f"{long_mib / short_mib:.2f} times that of one million",
        "1.5",
        long_mib <= 1.5 * short_mib,
    )
