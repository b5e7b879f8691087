"""
First and later questions about a generated server, at two sizes.

Our times are those of whole processes. DuckDB's are by its own timer, with the rows in its own
tables in memory. Every answer is checked, against DuckDB's or against one made without the store.
"""

import json
import re
import shutil
import statistics
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import big_trace
from harness import Row, timed
from suites.reader import ms
from support import duckdb
from support.paths import TRACELIGHT
from support.process import Word, run
from support.released import released_prefix
from support.web import Server, Trace

SIZES = (20_000_000, 200_000_000)
MOST_MIB = 256
SHORT_NS, SHORT_LIMIT_S = 10_000_000, 0.05
REPORTS = ("spans", "syscalls", "sched", "io", "cpu")

# What DuckDB loads of each table: the columns that the queries use.
COLUMNS = {
    "syscalls": "ts, duration_ns, name, tid",
    "spans": "ts, duration_ns, name, tid",
    "app:reply": "path, status, size",
}
# Each query, and how many times DuckDB's time it may take.
QUERIES = {
    "A group": (
        "SELECT name, count(*), sum(duration_ns), max(duration_ns) FROM syscalls "
        "GROUP BY name ORDER BY name",
        5,
    ),
    "The top 10": (
        "SELECT ts, tid, name, duration_ns FROM spans ORDER BY duration_ns DESC, ts LIMIT 10",
        5,
    ),
    "A percentile": ("SELECT percentile(duration_ns, 99) FROM spans WHERE name = 'app:query'", 5),
    "A range join": (
        "WITH slow AS (SELECT ts, tid, duration_ns FROM spans WHERE name = 'app:request' "
        "ORDER BY duration_ns DESC, ts LIMIT 100) "
        "SELECT c.name, count(*), sum(c.duration_ns) FROM slow AS s JOIN syscalls AS c "
        "ON c.tid = s.tid AND c.ts BETWEEN s.ts AND s.ts + s.duration_ns "
        "GROUP BY c.name ORDER BY c.name",
        5,
    ),
    "A group over an event's own table": (
        'SELECT path, status, count(*), sum(size) FROM "app:reply" '
        "GROUP BY path, status ORDER BY path, status",
        10,
    ),
}


@dataclass(frozen=True)
class Answer:
    text: str
    wall_s: float


class Asker:
    """Runs commands with one home, and remembers the one that took the most memory."""

    def __init__(self, scratch: Path) -> None:
        self.home, self._usage = scratch / "home", scratch / "usage"
        self.most_memory = (0.0, "")

    def once(self, *words: Word, is_stored: bool = True, **options: Any) -> Answer:
        env = {"TRACELIGHT_HOME": str(self.home)} | (
            {} if is_stored else {"TRACELIGHT_CACHE": "off"}
        )
        start = time.perf_counter()
        done = run(
            "/usr/bin/time", "-f%M", "-o", self._usage, TRACELIGHT, *words, env=env, **options
        )
        answer = Answer(done.stdout, time.perf_counter() - start)
        command = " ".join(map(str, words[: 2 if words[0] == "report" else 1]))
        self.most_memory = max(self.most_memory, (int(self._usage.read_text()) / 1024, command))
        return answer

    def median(self, *words: Word, runs: int) -> Answer:
        return middle([self.once(*words) for _ in range(runs)])

    def rows(self, trace: Path, query: str) -> list[list[int]]:
        return [list(r.values()) for r in json.loads(self.once("sql", "--json", trace, query).text)]

    def forget(self) -> None:
        shutil.rmtree(self.home, ignore_errors=True)


def expect_same(*answers: Answer) -> None:
    texts = {answer.text for answer in answers}
    if len(texts) != 1 or not answers[0].text.strip():
        raise RuntimeError(f"the answers differ, or are empty: {[text[:500] for text in texts]}")


def middle(answers: Sequence[Answer]) -> Answer:
    expect_same(*answers)
    return Answer(answers[0].text, statistics.median(answer.wall_s for answer in answers))


def against(measure: str, ours_s: float, peer_s: float, most: float) -> Row:
    def times(ratio: float) -> str:
        return f"{ratio:.3g} times" if ratio > 0.5 else f"1/{1 / ratio:.3g}"

    ratio = ours_s / peer_s
    return Row(measure, ms(ours_s), ms(peer_s), times(ratio), times(most), ratio <= most)


def quick(measure: str, seconds: float) -> Row:
    return Row(measure, f"{seconds * 1000:.1f} ms", "", "", "50 ms", seconds < SHORT_LIMIT_S)


def measure_reports(ask: Asker, trace: Path, runs: int, firsts: dict[str, Answer]) -> Iterator[Row]:
    """The first release had no store, and filling one must not make a first question slower."""
    released = released_prefix() / "bin/tracelight"
    for kind in REPORTS:
        words, released_s, first = ("report", kind, trace), [], []
        plain = ask.once(*words, is_stored=False)
        for _ in range(runs):
            ask.forget()
            released_s.append(timed((released, *words)).wall_s)
            first.append(ask.once(*words))
        firsts[kind], later = middle(first), ask.median(*words, runs=3)
        expect_same(plain, firsts[kind], later)
        first_s = firsts[kind].wall_s
        title = f"The first `report {kind}`, against the first release"
        yield against(title, first_s, statistics.median(released_s), 1)
        yield against(f"A later `report {kind}`, against the first", later.wall_s, first_s, 1 / 5)


def measure_page(ask: Asker, trace: Path, peer_s: float, begin_ns: int) -> Iterator[Row]:
    ask.forget()
    start = time.perf_counter()
    with Server(ask.home, TRACELIGHT, "ui", "--no-open", trace) as server:
        page = Trace(server, 1)
        while page.status()["state"] == "reading":
            time.sleep(0.05)
        opened_s, status = time.perf_counter() - start, page.read().status()
        yield against(
            "The page's first open, against `babeltrace2 -o dummy`", opened_s, peer_s, 0.2
        )

        def flame_s(from_ns: int) -> float:
            start = time.perf_counter()
            if len(page.get("flame", from_=from_ns, to=from_ns + SHORT_NS)["nodes"]) < 2:
                raise RuntimeError(f"the flame graph at {from_ns} is empty")
            return time.perf_counter() - start

        first_ns = begin_ns - int(status["origin_ns"])
        times = (flame_s(first_ns + turn * SHORT_NS) for turn in range(9))
        yield quick("A flame graph of 10 ms", statistics.median(times))
        ask.most_memory = max(ask.most_memory, (server.memory_mib(), "ui"))


def measure_after_page(ask: Asker, trace: Path, firsts: dict[str, Answer]) -> Iterator[Row]:
    """The page's open counts only if it left all the facts."""
    answers = {kind: ask.once("report", kind, trace) for kind in REPORTS}
    for kind in REPORTS:
        expect_same(answers[kind], firsts[kind])
    kind = max(REPORTS, key=lambda kind: answers[kind].wall_s / firsts[kind].wall_s)
    title = f"The slowest report after that open (`{kind}`), against a first one"
    yield against(title, answers[kind].wall_s, firsts[kind].wall_s, 1 / 5)
    size = sum(path.stat().st_size for path in (ask.home / "cache").rglob("*"))
    yield Row("The store and the timeline on disk", f"{size / 2**20:,.0f} MiB", "", "")


def measure_short(ask: Asker, trace: Path, begin_ns: int, is_checked: bool) -> Iterator[Row]:
    """To check an answer takes a whole pass."""

    def row(measure: str, *words: Word) -> tuple[Row, str]:
        answer = ask.median(*words, trace, runs=9)
        if is_checked:
            expect_same(answer, ask.once(*words, trace, is_stored=False))
        return quick(measure, answer.wall_s), answer.text

    begin, end = (f"{ns // 10**9}.{ns % 10**9:09}" for ns in (begin_ns, begin_ns + SHORT_NS))
    for kind in REPORTS:
        title = f"A later `report {kind}` of 10 ms"
        yield row(title, "report", kind, "--begin", begin, "--end", end)[0]

    ((count, shorter),) = ask.rows(
        trace,
        f"SELECT count(duration_ns), sum(duration_ns < {SHORT_NS}) FROM spans "
        "WHERE name = 'app:request'",
    )
    why = ("why", "--json", "--span", "request")
    title = "A later `why` of a request of 10 ms, by"
    by_rank, text = row(f"{title} percentile", *why, "--percentile", f"{100 * shorter / count:.4f}")
    by_id, same_text = row(f"{title} id", *why, "--id", json.loads(text)["id"])
    if text != same_text or abs(json.loads(text)["duration_ns"] / SHORT_NS - 1) > 0.1:
        raise RuntimeError(f"`why` explained another request: {same_text[:200]}")
    yield from (by_rank, by_id)


def ask_duckdb(folder: Path, runs: int) -> dict[str, Answer]:
    script = [
        f"CREATE TABLE \"{table}\" AS FROM read_csv('{folder}/{table}');" for table in COLUMNS
    ]
    script += ["CREATE MACRO percentile(x, p) AS quantile_disc(x, p / 100);"]
    script += [".mode list", ".separator ,", ".headers off", ".nullvalue ''", ".timer on"]
    script += [f"{query};" for query, _ in QUERIES.values() for _ in range(runs)]
    output = run(*duckdb.WORDS, "-batch", input="\n".join(script)).stdout
    found = re.findall(r"(?s)(.*?)Run Time \(s\): real ([\d.]+)[^\n]*\n", output)
    answers = [Answer(text, float(seconds)) for text, seconds in found]
    return {name: middle(answers[n * runs : (n + 1) * runs]) for n, name in enumerate(QUERIES)}


def measure_queries(ask: Asker, trace: Path, folder: Path) -> Iterator[Row]:
    # A Parquet export would write every event too, which takes five times as long.
    folder.mkdir()
    for table, columns in COLUMNS.items():
        with (folder / table).open("w") as file:
            ask.once("sql", "--csv", trace, f'SELECT {columns} FROM "{table}"', stdout=file)
    peers = ask_duckdb(folder, runs=3)
    shutil.rmtree(folder)
    for name, (query, most) in QUERIES.items():
        ours = ask.median("sql", "--csv", trace, query, runs=3)
        expect_same(Answer(ours.text.partition("\n")[2], 0), peers[name])
        yield against(f"{name}, against DuckDB", ours.wall_s, peers[name].wall_s, most)


def measure(scratch: Path, sizes: Sequence[int] = SIZES) -> Iterator[Row]:
    peer_s_per_event = 0.0
    for events in sizes:
        is_smallest, ask = events == sizes[0], Asker(scratch)
        trace = big_trace.generate_server(scratch / "trace", events)
        run("sync", "--file-system", scratch)
        if is_smallest:
            peer_s_per_event = timed(("babeltrace2", "-o", "dummy", trace)).wall_s / events
        ((begin_ns,),) = ask.rows(trace, "SELECT trace_start() / 2 + trace_end() / 2")
        firsts: dict[str, Answer] = {}

        yield Row(f"**{events / 1e6:g} million events**", "", "", "")
        yield from measure_reports(ask, trace, 3 if is_smallest else 1, firsts)
        yield from measure_page(ask, trace, peer_s_per_event * events, begin_ns)
        yield from measure_after_page(ask, trace, firsts)
        yield from measure_short(ask, trace, begin_ns, is_checked=is_smallest)
        yield from measure_queries(ask, trace, scratch / "rows")
        mib, command = ask.most_memory
        title = f"The most memory (`{command}`)"
        yield Row(title, f"{mib:.0f} MiB", "", "", f"{MOST_MIB} MiB", mib < MOST_MIB)
        shutil.rmtree(trace)
