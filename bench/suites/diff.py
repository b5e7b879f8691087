"""`diff` against the two reports that it compares: whole processes, files in the page cache."""

import json
import statistics
from collections.abc import Iterator
from pathlib import Path

import big_trace
from harness import Row, peak_rss_mib, timed
from suites.reader import ms
from suites.reports import record_calls
from support.paths import TRACELIGHT
from support.process import run, tracelight

EVENTS = 10_000_000
MEMORY_MIB = 256
ROUNDS = 5


def against_reports(title: str, kind: str, base: Path, new: Path, *options: str) -> Iterator[Row]:
    words = ["diff", kind, *options]
    if not json.loads(tracelight(*words, "--json", base, new).stdout):
        raise RuntimeError(f"{words} has no rows")
    # In turns, so that a change in the machine's load falls on both.
    ours, reports = [], []
    for _ in range(ROUNDS):
        ours.append(timed([TRACELIGHT, *words, base, new]))
        reports.append([timed([TRACELIGHT, "report", kind, trace]) for trace in (base, new)])
    our_s = statistics.median(usage.wall_s for usage in ours)
    peer_s = statistics.median(a.wall_s + b.wall_s for a, b in reports)
    cpu_ratio = sum(usage.cpu_s for usage in ours) / sum(a.cpu_s + b.cpu_s for a, b in reports)
    result = f"{our_s / peer_s:.2f} of the time, {cpu_ratio:.2f} of the CPU"
    # With --per it reads the spans too, which neither of the two reports does.
    needed, is_met = ("", True) if options else ("1", our_s <= peer_s)
    yield Row(f"`{' '.join(words)}`, {title}", ms(our_s), ms(peer_s), result, needed, is_met)
    mib = peak_rss_mib(TRACELIGHT, *words, base, new)
    yield Row("Its memory", f"{mib:.1f} MiB", "", "", f"{MEMORY_MIB} MiB", mib < MEMORY_MIB)


def measure(scratch: Path) -> Iterator[Row]:
    servers = [big_trace.generate(scratch / f"server{i}", EVENTS + i) for i in range(2)]
    copies = [record_calls(scratch / f"copy{i}", EVENTS // 2) for i in range(2)]
    run("sync", "--file-system", scratch)
    yield from against_reports("20,000 stacks", "cpu", servers[0], servers[1])
    yield from against_reports("the same", "cpu", servers[0], servers[1], "--per", "request")
    yield from against_reports("1,000 threads", "spans", servers[0], servers[1])
    yield from against_reports("5 million calls", "syscalls", copies[0], copies[1])
