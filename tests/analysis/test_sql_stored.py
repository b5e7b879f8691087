"""SQL on stored tables: whatever is summed, skipped or indexed, plain SQLite gives the same."""

import json
import math
import os
import pty
import random
import re
import shutil
import sqlite3
import subprocess
from decimal import Decimal

import pytest

from support.generators.random_queries import HUGE, RandomQueries, Table
from support.generators.scripted import Script, thread
from support.paths import SANITIZED_TRACELIGHT, TRACELIGHT
from support.process import run
from support.sql import objects, rows

TABLES = [
    Table("syscalls", ["ts", "duration_ns", "tid", "ret"], ["name", "error", "outcome", "thread"]),
    Table("spans", ["ts", "duration_ns", "tid", "depth"], ["name", "outcome"]),
    Table("thread_states", ["ts", "duration_ns", "tid", "cpu"], ["state", "syscall", "file"]),
    Table('"app:reply"', ["ts", "tid", "size", "odd"], ["path"]),
]


def write_trace(folder, steps, seed=1):
    dice, script, running = random.Random(seed), Script(folder), 0
    for time in range(10, steps * 20, 20):
        tid = dice.randint(1, 6)
        who = thread(tid)
        if dice.random() < 0.3 and tid != running:
            script.switch(time, running, dice.choice([0, 1]), tid)
            running = tid
        result = dice.choice([0, 3, 4, -2, -9, dice.randrange(5000)])
        name = dice.choice(["read", "poll", "Read", "openat"])
        fields = {"dfd": -100, "filename": f"/f{time % 7}"} if name == "openat" else {"fd": 3}
        if dice.random() < 0.97:
            script.call(time + 1, time + dice.randint(1, 9), name, who, result, **fields)
        else:
            script.kernel(time + 1, f"syscall_{dice.choice(['entry', 'exit'])}_pause", who, ret=0)
        span = dice.choice(["a", "b", "ready"]) + dice.choice(["_begin", "_end", "_end"])
        script.user(time + 10, f"app:{span}", who)
        reply = {"path": dice.choice(["/a", "/A", "", "7", "it's"]), "size": dice.randrange(-5, 99)}
        odd = {"odd": dice.choice([*HUGE, -(2**63), 1, 2])} if dice.random() < 0.5 else {}
        script.user(time + 11, "app:reply", who, **reply, **odd)
    return script.write(packet_events=500)


class Percentile:
    def __init__(self):
        self.values = []

    def step(self, value, percent=50):
        self.percent = Decimal(str(percent))
        self.values += [] if value is None else [value]

    def finalize(self):
        if not self.values:
            return None
        rank = max(math.ceil(len(self.values) * self.percent / 100), 1)
        has_reals = any(isinstance(value, float) for value in self.values)
        return sorted(map(float, self.values) if has_reals else self.values)[rank - 1]


def copy_tables(trace):
    """They come from a pass, with no store."""
    plain, env = sqlite3.connect(":memory:"), {"TRACELIGHT_CACHE": "off"}
    plain.create_aggregate("percentile", 2, Percentile)
    plain.create_aggregate("median", 1, Percentile)
    for name in [table.name for table in TABLES] + ["threads"]:
        columns = [row for row in objects(trace, f".columns {name}") if not row["hidden"]]
        declared = ", ".join(f"{row['name']} {row['type']}" for row in columns)
        plain.execute(f"CREATE TABLE {name} ({declared})")
        insert = f"INSERT INTO {name} VALUES ({','.join('?' * len(columns))})"
        plain.executemany(insert, rows(trace, f"SELECT * FROM {name}", env=env))
    return plain


def sample_values(plain):
    return {
        column: [
            value
            for (value,) in plain.execute(
                f"SELECT {column} FROM {table.name} WHERE {column} NOT NULL AND rowid % 17 = 1"
            )
        ]
        for table in TABLES
        for column in (*table.numbers, *table.texts)
    }


@pytest.fixture
def stored(tmp_path):
    return {"TRACELIGHT_HOME": str(tmp_path / "home"), "TRACELIGHT_CACHE": "always"}


def answers(trace, queries, env):
    text = run(SANITIZED_TRACELIGHT, "sql", "--json", trace, input=";\n".join(queries), env=env)
    found = re.findall(r"^\[\]$|^\[$.*?^\]$", text.stdout, re.M | re.S)
    return [json.loads(answer) for answer in found]


def as_in_json(value):
    if isinstance(value, float) and math.isinf(value):
        return "Infinity" if value > 0 else "-Infinity"
    return value


def compare(trace, plain, queries, env):
    """Returns the queries that have an answer."""
    expected = {}
    for query in queries:
        try:
            expected[query] = [tuple(map(as_in_json, row)) for row in plain.execute(query)]
        except sqlite3.OperationalError as error:
            if "overflow" in str(error):
                refused = run(SANITIZED_TRACELIGHT, "sql", trace, query, env=env, status=None)
                assert "integer overflow" in refused.stderr, query
    for query, ours in zip(expected, answers(trace, expected, env), strict=True):
        # JSON has no exact form for a large real, so it may look like an integer.
        got = [tuple(row.values()) for row in ours]
        for row, wanted in zip(got, expected[query], strict=False):
            same = [
                float(a) if isinstance(b, float) and a else a
                for a, b in zip(row, wanted, strict=True)
            ]
            assert tuple(same) == wanted, query
        assert len(got) == len(expected[query]), query
    return list(expected)


def plans(trace, queries, env):
    explained = answers(trace, [f"EXPLAIN QUERY PLAN {query}" for query in queries], env)
    return [" ".join(row["detail"] for row in plan) for plan in explained]


@pytest.mark.parametrize(
    ("steps", "count", "seed"),
    [
        (400, 1500, 1),
        (36_000, 60, 2),  # enough blocks for two workers
        pytest.param(400, 20_000, 3, marks=pytest.mark.full),
        pytest.param(36_000, 600, 4, marks=pytest.mark.full),
        pytest.param(280_000, 30, 5, marks=pytest.mark.full),  # a whole group of blocks
    ],
)
def test_random_queries(steps, count, seed, stored, tmp_path):
    trace = write_trace(tmp_path / "t", steps, seed)
    plain = copy_tables(trace)
    generator = RandomQueries(seed, TABLES, sample_values(plain))
    answered = compare(trace, plain, [generator.next() for _ in range(count)], stored)
    assert len(answered) > count * 0.8
    summed = ["SCAN summary" in plan for plan in plans(trace, answered[:300], stored)]
    assert sum(summed) > len(summed) / 4


SUMMED = [
    "SELECT name, count(*), sum(duration_ns) / 1e6 AS ms, avg(ret) FROM syscalls GROUP BY name",
    "select Name n, MAX(duration_ns) from SPANS s where s.outcome = 'complete' group by n",
    "SELECT (ts - trace_start()) / 1000 AS second, count(*) FROM spans GROUP BY second",
    "SELECT tid, thread, max(ret) FROM syscalls GROUP BY tid HAVING count(*) > 1 ORDER BY 3, 1",
    "SELECT name, 1.0 * count(*) / sum(count(*)) OVER () FROM spans GROUP BY 1",
    "SELECT median(d) FROM (SELECT duration_ns AS d FROM spans WHERE name LIKE 'app:%')",
    "SELECT count(*) FROM spans WHERE duration_ns > (SELECT median(duration_ns) FROM spans)",
    "SELECT count(*) FROM spans UNION ALL SELECT count(DISTINCT tid) FROM syscalls ORDER BY 1",
    "SELECT executable, count(*) FROM syscalls JOIN threads USING (host, tid) GROUP BY 1",
    'SELECT path, sum(size) FROM "app:reply" GROUP BY path',
    "SELECT DISTINCT state FROM thread_states",
    "SELECT name, count(*) AS n FROM spans GROUP BY 1 UNION SELECT 'x', 7 ORDER BY n, name LIMIT 9",
    "SELECT strftime('%H', ts / 1000000000, 'unixepoch'), count(*) FROM spans GROUP BY 1",
]


def test_usual_queries_are_summed_and_keep_their_names(stored, tmp_path):
    trace = write_trace(tmp_path / "t", 400)
    for query, plan in zip(SUMMED, plans(trace, SUMMED, stored), strict=True):
        assert "SCAN summary" in plan, query
    assert answers(trace, SUMMED, stored) == answers(trace, SUMMED, {"TRACELIGHT_CACHE": "off"})


def test_names_that_mean_something_else(stored, tmp_path):
    trace = write_trace(tmp_path / "t", 400)
    queries = [
        "WITH spans AS (SELECT 1 tid) SELECT count(*), (SELECT max(ts) FROM syscalls) FROM spans",
        "SELECT tid % 2 AS tid, count(*) FROM spans GROUP BY tid",
        "SELECT name, sum(duration_ns) AS duration_ns FROM spans GROUP BY 1 ORDER BY duration_ns",
        "SELECT name, count(*) AS name FROM spans GROUP BY 1 ORDER BY name",
        "SELECT -ts AS ts FROM spans ORDER BY ts LIMIT 2",
        "SELECT *, -ts AS ts FROM spans ORDER BY ts LIMIT 2",
        "SELECT tid, (SELECT count(*) FROM spans WHERE depth < ret) FROM syscalls LIMIT 9",
        "SELECT (SELECT sum(ret)) FROM syscalls ORDER BY ts LIMIT 1",
        "SELECT ts, count(*) OVER () FROM spans ORDER BY ts DESC LIMIT 1",
        "SELECT count(*) FROM spans WHERE +tid = '1' OR tid / 2 IN ('1', 7)",
        "SELECT count(*), ifnull(file, 'none') FROM syscalls WHERE ts < 0",
        "SELECT max(rowid) > 0, count(*) FROM spans",
        "SELECT count(*) FROM spans WHERE depth IS TRUE",
        'SELECT count(*) AS "summary 1 of spans" FROM spans',
        'SELECT count(*) FROM (SELECT tid AS "true" FROM spans) WHERE true = 1',
        "WITH t AS (SELECT ts, tid FROM spans WHERE tid = (SELECT min(tid) FROM syscalls))"
        " SELECT * FROM (WITH syscalls AS (SELECT 3 tid) SELECT tid FROM t WHERE ts > 0)",
    ]
    assert compare(trace, copy_tables(trace), queries, stored) == queries
    script = """SELECT count(*) > 0 FROM syscalls WHERE name LIKE 'POLL';
                PRAGMA case_sensitive_like = 1;
                SELECT count(*) FROM syscalls WHERE name LIKE 'POLL';
                CREATE TEMP VIEW spans AS SELECT 5 AS tid;
                SELECT sum(tid) FROM spans"""
    said = [list(answer[0].values()) for answer in answers(trace, [script], stored)]
    assert said == [[1], [0], [5]]


def test_rewritten_expressions_compare_and_match_as_before(stored, tmp_path):
    trace = write_trace(tmp_path / "t", 400)
    poll = "(SELECT n FROM (SELECT 'POLL' COLLATE NOCASE AS n))"
    queries = [
        f"SELECT count(*) FROM syscalls WHERE ifnull(name, '') IN {poll}",
        f"SELECT count(*) FROM syscalls WHERE +name IN {poll}",
        f"SELECT count(*) FROM (SELECT ifnull(name, '') AS x FROM syscalls) WHERE x IN {poll}",
        "SELECT count(*) FROM (SELECT DISTINCT ifnull(name, '') FROM syscalls"
        " UNION SELECT 'POLL' COLLATE NOCASE)",
        'SELECT name, "max"(DISTINCT ret) FROM syscalls GROUP BY tid',
        "SELECT count(*) FROM spans WHERE tid IN ((SELECT tid FROM threads ORDER BY 1))",
        "SELECT DISTINCT tid, -tid FROM spans UNION SELECT -tid, tid FROM spans ORDER BY -tid",
        "SELECT DISTINCT tid a, -tid FROM spans UNION SELECT -tid, tid FROM spans ORDER BY tid",
        "SELECT DISTINCT tid, -tid FROM spans s UNION SELECT -tid, tid FROM spans s ORDER BY s.tid",
    ]
    assert compare(trace, copy_tables(trace), queries, stored) == queries
    script = ["PRAGMA encoding = 'UTF-16le'; SELECT count(*) FROM spans WHERE name < '\u0100'"]
    assert answers(trace, script, stored) == [[{"count(*)": 0}]]


@pytest.mark.parametrize("now", ["julianday('NOW')", "julianday()", "strftime('%J')"])
def test_the_clock_is_read_once(now, stored, tmp_path):
    trace = write_trace(tmp_path / "t", 400)
    tid = f"1 + CAST({now} * 864e5 AS INTEGER) % 6"
    count = "WITH c(n) AS (VALUES (1) UNION ALL SELECT n + 1 FROM c WHERE n < 9999) SELECT max(n)"
    query = f"SELECT ts FROM spans WHERE tid = {tid} AND ts > ({count} FROM c) ORDER BY ts LIMIT 1"
    assert [len(answer) for answer in answers(trace, [query] * 20, stored)] == [1] * 20


def test_a_view_is_read_once(stored, tmp_path):
    trace = write_trace(tmp_path / "t", 400)
    view = "CREATE VIEW dice AS SELECT 1 + abs(random() % 6)"
    query = "SELECT ts FROM spans WHERE tid = (SELECT * FROM dice) ORDER BY ts LIMIT 1"
    assert [len(answer) for answer in answers(trace, [view, *[query] * 20], stored)] == [1] * 20


def test_a_query_cannot_merge_values_of_its_own(tmp_path):
    query = 'SELECT "\x01percentile"(zeroblob(64), 50, 0)'
    refused = run(SANITIZED_TRACELIGHT, "sql", write_trace(tmp_path, 9), query, status=None)
    assert "no values of a summary" in refused.stderr


def test_the_columns_of_events_are_added_as_they_are_used(stored, tmp_path):
    script = Script(tmp_path / "t")
    for time in range(1, 50):
        script.user(time, "e", thread(1), a=time % 3, b=time, text="x")
    script.user.lose(50, 60)
    script.user(70, "e", thread(1), a=1, b=2, text=3)
    trace = script.write()
    queries = [f"SELECT {column}, count(*) FROM e GROUP BY 1" for column in ("a", "b", "a", "text")]
    queries += ["SELECT count(*) FROM e WHERE ts < trace_start() + 9", "SELECT a FROM e LIMIT 1"]
    for query in queries:
        words = (SANITIZED_TRACELIGHT, "sql", trace, query)
        kept, streamed = run(*words, env=stored), run(*words, env={"TRACELIGHT_CACHE": "off"})
        assert (kept.stdout, kept.stderr) == (streamed.stdout, streamed.stderr), query
    assert len(list((tmp_path / "home").rglob("*.events"))) == 1


def write_events(folder, **fields):
    script = Script(folder)
    for time in range(1, 11):
        script.user(time, "e", thread(1), **fields)
    return script.write()


def test_parts_of_a_query_that_sqlite_drops(stored, tmp_path):
    trace = write_events(tmp_path / "t", a=1, text="x")
    other_column = "(SELECT length(text) FROM e WHERE a > 0)"
    queries = [
        "SELECT sum(a) FROM e",
        f"WITH u AS (SELECT count(*) FROM e WHERE a > {other_column}) SELECT sum(a) FROM e",
        f"SELECT sum(a) FROM e WHERE a OR 0 AND {other_column}",
        "WITH u AS (SELECT count(*) FROM syscalls) SELECT sum(a) FROM e",
    ]
    assert answers(trace, queries, stored) == [[{"sum(a)": 10}]] * len(queries)
    assert not list((tmp_path / "home").rglob("*.call"))


def test_a_prompt_from_before_a_change_does_not_mix_up_stored_columns(stored, tmp_path):
    trace = write_events(tmp_path / "t", x=1, y=100)
    words, pipe = [TRACELIGHT, "sql", "--csv", trace], subprocess.PIPE
    env = os.environ | stored
    with subprocess.Popen(words, stdin=pipe, stdout=pipe, env=env, text=True) as prompt:
        print("SELECT sum(x) AS n FROM e;", file=prompt.stdin, flush=True)
        assert [prompt.stdout.readline() for _ in range(2)] == ["n\n", "10\n"]
        shutil.rmtree(trace)
        write_events(trace, y=100, x=1)
        prompt.communicate("SELECT sum(x) FROM e;\n", timeout=60)
    assert rows(trace, "SELECT sum(y) FROM e", env=stored) == [(1000,)]


@pytest.mark.parametrize(
    "query",
    [
        "SELECT name, median(ret) FROM syscalls GROUP BY name",
        "SELECT ts FROM syscalls ORDER BY ret LIMIT 1",
        "SELECT count(*) FROM syscalls a JOIN syscalls b USING (tid), syscalls c WHERE c.ts > b.ts",
    ],
)
def test_ctrl_c_while_the_store_is_read(query, stored, tmp_path):
    trace = write_trace(tmp_path / "t", 400)
    rows(trace, "SELECT count(*) FROM syscalls", env=stored)
    (table,) = (tmp_path / "home").rglob("*.call")
    strace = ["strace", "-fo/dev/null", "-P", table, "-e", "inject=pread64:signal=INT:when=1"]
    keyboard, terminal = pty.openpty()
    os.write(keyboard, f"{query};\nSELECT 7 * 111 + 0 * count(*) FROM syscalls;\n.quit\n".encode())
    words, env = [*strace, TRACELIGHT, "sql", "--csv", trace], os.environ | stored
    done = subprocess.run(words, stdin=terminal, env=env, capture_output=True, timeout=60)
    os.close(keyboard)
    os.close(terminal)
    assert done.stderr.count(b"the query was stopped") == 1 and b"\n777\n" in done.stdout


def test_an_event_keeps_its_table_from_a_later_built_in_one(tmp_path):
    script = Script(tmp_path)
    for time, name in enumerate(["io", "io_2", "Sleeps", "spans"], 1):
        script.user(time, name, thread(1), n=time)
    tables = "io", "io_2", "sleeps", "spans_2"
    query = "SELECT " + ", ".join(f"(SELECT n FROM {table})" for table in tables)
    assert rows(script.write(), query) == [(1, 2, 3, 4)]
    assert rows(tmp_path, "SELECT count(operation), count(s.stack) FROM io_3, sleeps_2 s") == [
        (0, 0)
    ]
