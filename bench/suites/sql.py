"""`tracelight sql` against babeltrace2's bare decoding, and the exports to files."""

from collections.abc import Iterator
from pathlib import Path

from harness import Row, peak_rss_mib
from suites.reader import EVENTS, expect_events, median_s, ms
from support.lttng import RealLttng
from support.lttng_sample import record_sample
from support.paths import TRACELIGHT
from support.process import Word, run, tracelight

MOST_MIB = 256
REQUESTS = '"sample:request"'
QUERIES = {
    "Count": "SELECT count(*) FROM events",
    "Filter": f"SELECT ts, number FROM {REQUESTS} WHERE path LIKE '/api/%' AND number % 1000 = 1",
    "Group by": f"SELECT path, tid, count(*), avg(load) FROM {REQUESTS} GROUP BY path, tid",
    "Top 10": f'SELECT ts, tid, path FROM {REQUESTS} ORDER BY "offset" % 100003 DESC LIMIT 10',
    "Percentile": f"SELECT percentile(load, 99) FROM {REQUESTS}",
}


def record_traces(scratch: Path) -> tuple[Path, Path]:
    """The reader's two: of EVENTS, and of ten times as many."""
    with RealLttng(scratch) as lttng:
        trace = expect_events(record_sample(lttng, scratch / "ust", EVENTS // 2), EVENTS)
        longer = expect_events(record_sample(lttng, scratch / "longer", EVENTS * 5), EVENTS * 10)
    run("sync", "--file-system", scratch)
    return trace, longer


def memory_row(measure: str, *words: Word) -> Row:
    mib = peak_rss_mib(TRACELIGHT, *words)
    title = f"{measure}, resident at ten times the events"
    return Row(title, f"{mib:.0f} MiB", "", "", f"{MOST_MIB} MiB", mib < MOST_MIB)


def numbers(trace: Path, query: str) -> list[int]:
    return [int(n) for n in tracelight("sql", "--csv", trace, query).stdout.split()[-1].split(",")]


def narrow_range(measure: str, trace: Path) -> Row:
    first, last, count = numbers(trace, "SELECT min(ts), max(ts), count(*) FROM events")
    begin, length = (first + last) // 2, (last - first) // 100
    where = f"WHERE ts BETWEEN {begin} AND {begin + length}"
    (inside,) = numbers(trace, f"SELECT count(*) FROM events {where}")
    query = QUERIES["Group by"]
    whole_s = median_s(TRACELIGHT, "sql", trace, query, runs=3)
    part_s = median_s(TRACELIGHT, "sql", trace, query.replace("GROUP", f"{where} GROUP"), runs=9)
    title = f"{measure} ({inside / count:.1%} of the events)"
    result = f"{part_s / whole_s:.1%} of {ms(whole_s)}"
    return Row(title, f"{part_s * 1000:.1f} ms", "", result, "under 5%", part_s < whole_s / 20)


def measure(scratch: Path) -> Iterator[Row]:
    trace, longer = record_traces(scratch)
    peer = median_s("babeltrace2", "-o", "dummy", trace, runs=3)
    for name, query in QUERIES.items():
        ours = median_s(TRACELIGHT, "sql", trace, query, runs=5)
        result = f"{peer / ours:.1f} times faster"
        yield Row(name, ms(ours), ms(peer), result, "2 times", peer / ours >= 2)
    yield narrow_range("Group by, on 1% of the time", trace)
    for name, query in QUERIES.items():
        yield memory_row(name, "sql", longer, query)
    for to in ("perfetto", "chrome"):
        ours = median_s(TRACELIGHT, "export", "--to", to, trace, runs=3)
        yield Row(f"Export to {to}", ms(ours), "", f"{EVENTS / ours / 1e6:.1f} million events/s")
        yield memory_row(f"Export to {to}", "export", "--to", to, longer)
