"""`tracelight sql` against babeltrace2's bare decoding, and the exports to files."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import big_trace
from harness import Row, peak_rss_mib
from suites.reader import EVENTS, expect_events, median_s, ms
from support import duckdb
from support.generators import synthetic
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


def many_names(folder: Path, events: int, names: int = 1000) -> Path:
    """Each name's table fills as fast as the others."""
    head = synthetic.METADATA[: synthetic.METADATA.index("event { name")]
    fields = "stream_id = 0; fields := struct { u32 n; string text; };"
    classes = "".join(f'event {{ name = "e{n}"; id = {n}; {fields} }};\n' for n in range(names))
    body = b"".join(
        synthetic.short_event(n % names, 1, synthetic.step_fields(n, b"text %d" % n))
        for n in range(50 * names)
    )
    packets = (synthetic.Packet(1, 1, body, n) for n in range(events // (50 * names)))
    return synthetic.write_trace(folder, packets, metadata=head + classes)


def parquet_rows(what: str, trace: Path, longer: Path, tables: Path) -> Iterator[Row]:
    words = ("export", "--to", "parquet", "-o", tables)
    title = f"Export {what} to parquet"
    ours = median_s(TRACELIGHT, *words, trace, runs=3)
    (count,) = numbers(trace, "SELECT count(*) FROM events")
    if duckdb.rows(f"SELECT count(*) FROM '{tables}/events.parquet'") != [(count,)]:
        raise RuntimeError(f"{tables} lacks some of the {count} events")
    yield Row(title, ms(ours), "", f"{count / ours / 1e6:.1f} million events/s")
    size = sum(path.stat().st_size for path in tables.iterdir())
    yield Row("All its tables", f"{size >> 20} MiB", "", f"{size / count:.0f} bytes an event")
    yield memory_row(title, *words, longer)
    shutil.rmtree(tables)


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
    yield from parquet_rows("one name", trace, longer, scratch / "tables")
    for what, generate in (("a server", big_trace.generate_server), ("1,000 names", many_names)):
        small, large = (generate(scratch / f"generated-{n}", n * EVENTS) for n in (1, 10))
        yield from parquet_rows(what, small, large, scratch / "tables")
        shutil.rmtree(small)
        shutil.rmtree(large)
