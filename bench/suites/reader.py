"""`tracelight print` against babeltrace2: whole processes, files in the page cache."""

import json
import random
import shutil
import statistics
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness import Row, peak_rss_mib, timed
from support.generators.synthetic import Packet, short_event, step_fields, write_trace
from support.lttng import RealLttng
from support.lttng_sample import record_sample
from support.paths import ROOT, TRACELIGHT
from support.process import Word, run, tracelight

EVENTS = 2_000_000
MANY_THREADS = ROOT.parent / "shared" / "ctf-corpus" / "traces" / "tracecompass" / "many-threads"
FEW_DESCRIPTORS = ("prlimit", "--nofile=256")


def median_s(*words: Word, runs: int) -> float:
    return statistics.median(timed(words).wall_s for _ in range(runs))


def ours_s(*arguments: Word) -> float:
    return median_s(*FEW_DESCRIPTORS, TRACELIGHT, "print", *arguments, runs=9)


def ms(seconds: float) -> str:
    return f"{seconds * 1000:,.0f} ms"


def against_peer(measure: str, arguments: Sequence[Word], times: int) -> Row:
    ours = median_s(TRACELIGHT, "print", *arguments, runs=9)
    peer = median_s("babeltrace2", *arguments, runs=3)
    result = f"{peer / ours:.0f} times faster"
    return Row(measure, ms(ours), ms(peer), result, f"{times} times", peer / ours >= times)


def expect_events(trace: Path, count: int) -> Path:
    summary = json.loads(tracelight("info", "--json", trace).stdout)
    if (summary["events"], summary["discarded"]) != (count, 0):
        raise RuntimeError(f"{trace} should have {count} events and no loss: {summary}")
    return trace


def interleaved_trace(folder: Path, stream_count: int) -> Path:
    """Each event goes to a stream chosen at random, which is the worst case for the merge."""
    chooser = random.Random(1)
    times: list[list[int]] = [[] for _ in range(stream_count)]
    for number in range(EVENTS):
        chooser.choice(times).append(number * 100)

    def packets(all_times: list[int]) -> Iterator[Packet]:
        for sequence, first in enumerate(range(0, len(all_times), 1000)):
            some = all_times[first : first + 1000]
            body = b"".join(short_event(0, t, step_fields(t, b"/api/v1/users")) for t in some)
            yield Packet(some[0], some[-1], body, sequence)

    return expect_events(write_trace(folder, *map(packets, times)), EVENTS)


def measure(scratch: Path) -> Iterator[Row]:
    with RealLttng(scratch) as lttng:
        trace = expect_events(record_sample(lttng, scratch / "ust", EVENTS // 2), EVENTS)
        longer = expect_events(record_sample(lttng, scratch / "longer", EVENTS * 5), EVENTS * 10)
    run("sync", "--file-system", scratch)

    yield against_peer("Text, 2 million LTTng-UST events", [trace], 50)
    yield against_peer("`-o dummy`, the same trace", ["-o", "dummy", trace], 30)
    text_s = ours_s(trace)
    for name in ("json", "csv"):
        format_s = ours_s("--format", name, trace)
        result = f"{format_s / text_s:.1f} times the {ms(text_s)} of text"
        title = f"`--format {name}`, the same trace"
        yield Row(title, ms(format_s), "", result, "2", format_s <= 2 * text_s)
    if MANY_THREADS.is_dir():
        yield against_peer("Text, the kernel trace `many-threads`", [MANY_THREADS], 12)

    short_s, long_s = ours_s(trace), ours_s(longer)
    growth = f"{long_s / short_s:.1f} times the time"
    yield Row("Text, ten times the events", ms(long_s), "", growth, "11", long_s <= 11 * short_s)
    resident = peak_rss_mib(TRACELIGHT, "print", longer)
    yield Row("Resident memory for that", f"{resident:.1f} MiB", "", "", "128 MiB", resident < 128)
    shutil.rmtree(longer)

    few, many = (interleaved_trace(scratch / f"{count}-streams", count) for count in (2, 1000))
    for name, options in (("Text", ()), ("`-o dummy`", ("-o", "dummy"))):
        few_s, many_s = ours_s(*options, few), ours_s(*options, many)
        result = f"{many_s / few_s:.1f} times the {ms(few_s)} of 2"
        title = f"{name}, 1,000 streams, 256 descriptors"
        yield Row(title, ms(many_s), "", result, "under 3", many_s < 3 * few_s)
