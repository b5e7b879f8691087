"""tracelight sql: its tables, what it pushes down, and its forms of output."""

import csv
import io
import json
import math
import os
import pty
import random
import re
import select
import signal
import sqlite3
import struct
from collections import Counter

import pytest

from support.generators import synthetic
from support.generators.random_trace import RandomTrace
from support.generators.scripted import EPOCH_NS, Script, by_name, report, thread
from support.lttng import RealLttng
from support.lttng_sample import record_sample
from support.paths import SANITIZED_TRACELIGHT, TRACELIGHT
from support.process import run, tracelight
from support.programs import compile_program
from support.recording import record
from support.sql import objects, rows, value
from support.web import Server

LINE = re.compile(r"^\[(\d+)\.(\d{9})\] \S+ (\S+): (.*)$", re.M)


def sql(*words, **options):
    return run(SANITIZED_TRACELIGHT, "sql", *words, **options)


def from_babeltrace(trace):
    """Each event's time and name, with its numbers and strings by name."""
    text = run("babeltrace2", "--clock-seconds", "--no-delta", trace).stdout
    pairs = re.compile(r'(\w+) = (?:"([^"]*)"|(-?\d+)[, ])')
    return [
        {"ts": int(s + ns), "event": name}
        | {key: int(number) if number else text for key, text, number in pairs.findall(rest)}
        for s, ns, name, rest in LINE.findall(text)
    ]


def nearest_rank(values, percent):
    return sorted(values)[max(math.ceil(len(values) * percent / 100), 1) - 1]


@pytest.mark.parametrize("tracer", ["lttng", "tracelight"])
def test_figures_equal_those_from_babeltrace(tracer, public, out):
    if tracer == "lttng":
        with RealLttng(public) as lttng:
            record_sample(lttng, out, 2000, "kinds")
    else:
        record(out, "-e", "sample:*", compile_program(public / "app", "reader_sample.c"), 2000, "k")
    events = from_babeltrace(out)
    requests = [event for event in events if event["event"] == "sample:request"]
    assert len(requests) == 4000

    assert rows(out, "SELECT ts, name, cpu, pid, tid, thread FROM events") == [
        (e["ts"], e["event"], e["cpu_id"], e["vpid"], e["vtid"], e["procname"]) for e in events
    ]
    offsets = {e["path"]: [] for e in requests}
    for request in requests:
        offsets[request["path"]].append(request["offset"])
    query = 'SELECT path, sum("offset"), percentile("offset", 95) FROM "sample:request" GROUP BY 1'
    assert rows(out, query) == [
        (path, sum(some), nearest_rank(some, 95)) for path, some in sorted(offsets.items())
    ]
    begin, end = events[1000]["ts"], events[1500]["ts"]
    query = f"SELECT sum(fields ->> 'number') FROM events WHERE ts > {begin} AND ts <= {end}"
    assert value(out, query) == sum(e["number"] for e in requests if begin < e["ts"] <= end)
    query = 'SELECT state, state_label, shorts, head, typeof(third) FROM "sample:kinds"'
    assert set(rows(out, query + " WHERE negated = -2")) == {
        (2, "BUSY", "[-1,0,32767]", "/sta", "real")
    }


@pytest.mark.parametrize("lttng_trace", ["generated", "tracevizlab/wget-1"], indirect=True)
def test_a_kernel_trace_without_contexts(lttng_trace):
    events = from_babeltrace(lttng_trace)
    counts = rows(lttng_trace, "SELECT name, count(*) FROM events GROUP BY name")
    assert dict(counts) == Counter(event["event"] for event in events)

    running, reads = {}, []
    for event in events:
        if event["event"] == "sched_switch":
            running[event["cpu_id"]] = event["next_tid"]
        elif event["event"] == "syscall_entry_read" and event["cpu_id"] in running:
            reads.append((event["ts"], running[event["cpu_id"]], event["fd"]))
    later = reads[len(reads) // 2 :]
    query = f"SELECT ts, tid, fd FROM syscall_entry_read WHERE ts >= {later[0][0]} AND tid > 0"
    assert rows(lttng_trace, query) == later

    query = "SELECT name, count(*), ifnull(sum(duration_ns), 0) FROM syscalls GROUP BY name"
    calls = by_name("syscalls", lttng_trace).values()
    assert rows(lttng_trace, query) == sorted(
        (row["name"], row["count"], row["total_ns"]) for row in calls if row["count"]
    )
    query = "SELECT tid, sum(duration_ns) FROM thread_states WHERE state = 'running' GROUP BY tid"
    assert dict(rows(lttng_trace, query)) == {
        row["tid"]: row["running_ns"]
        for row in report("sched", lttng_trace)
        if row["tid"] and row["running_ns"]
    }


def test_the_models_tables(tmp_path):
    script = Script(tmp_path)
    script.switch(10, 0, 0, 7)
    script.user(20, "app:job_begin", thread(7), n=1)
    script.call(30, 45, "openat", thread(7), 3, dfd=-100, filename="/a")
    script.call(50, 51, "read", thread(7), -9, fd=3)
    script.user(60, "app:job_end", thread(7))
    script.kernel(65, "syscall_exit_poll", thread(8), 1, ret=0)
    script.kernel(70, "syscall_entry_pause", thread(7))
    script.switch(80, 7, 1, 0)
    script.user(90, "app:last", thread(8), 1)
    trace = script.write()
    when = f"ts - {EPOCH_NS}, duration_ns"
    assert rows(trace, f"SELECT {when}, name, tid, ret, error, file, outcome FROM syscalls") == [
        (30, 15, "openat", 7, 3, None, None, "complete"),
        (50, 1, "read", 7, -9, "EBADF", "/a", "complete"),
        (70, None, "pause", 7, None, None, None, "unfinished"),
    ]
    assert rows(trace, "SELECT name, tid FROM unmatched_exits") == [("poll", 8)]
    assert rows(trace, f"SELECT {when}, name, host, thread, fields FROM spans") == [
        (20, 40, "app:job", "box", "t7", '{"n":1}')
    ]
    assert rows(trace, f"SELECT {when}, state, cpu, syscall FROM thread_states WHERE tid = 7") == [
        (10, 70, "running", 0, "pause"),
        (80, 10, "blocked", None, "pause"),
    ]
    assert rows(trace, "SELECT tid, name FROM threads ORDER BY 1") == [(7, "t7"), (8, "t8")]
    rule = ("--span", "work=app:job_begin..app:job_end")
    assert ("work", 40) in rows(*rule, trace, "SELECT name, duration_ns FROM spans")
    refused = sql("--span=x=app:nothing..app:last", trace, "SELECT 1", status=None)
    assert refused.returncode and "app:nothing" in refused.stderr


COLUMNS = {
    "events": "ts, name, tid, fields",
    "a": "ts, tid, n, word",
    "b": "ts, tid, n, word",
    "syscalls": "ts, duration_ns, name, tid, ret",
    "threads": "tid, name",
}


def random_queries(chooser, times):
    def condition(table):
        time = chooser.choice(times)
        options = [f"ts {op} {time}" for op in ("<", "<=", "=", ">=", ">", "IS", "!=")]
        options += [f"ts > {time}.5", f"ts <= '{time}'", "ts < 'x'", "ts = NULL", "tid IN (1, 3)"]
        options += [f"ts IN ({time}, {times[3]})", f"tid = {chooser.randrange(4)}"]
        if "name" in COLUMNS[table]:
            options += ["name = 'a'", "name IN ('a', 'read', NULL)", "name LIKE 'SYS%'"] * 2
            options += ["name GLOB '[br]*'", "name = 'A' COLLATE NOCASE", "name > 'b'", "name = 1"]
        return chooser.choice(options)

    for _ in range(150):
        table = chooser.choice(["events", "events", "a", "syscalls"])
        where = chooser.choice([" AND ", " OR "]).join(condition(table) for _ in range(2))
        keys = ", ".join(chooser.sample(COLUMNS[table].split(", "), chooser.randint(1, 2)))
        yield f"SELECT {COLUMNS[table]} FROM {table} WHERE {where}"
        order = chooser.choice(["", f"ORDER BY {keys}", f"ORDER BY {keys} DESC"])
        yield f"SELECT {keys}, count(*), min(ts) FROM {table} WHERE {where} GROUP BY {keys} {order}"
    for join in ("JOIN", "LEFT JOIN", "CROSS JOIN", "RIGHT JOIN", "FULL JOIN"):
        yield f"SELECT a.ts, b.ts FROM a {join} b ON a.n = b.n AND a.word = b.word"
        yield f"SELECT a.ts, b.ts FROM a {join} b ON a.n = b.n OR a.ts = b.ts"
        yield f"SELECT b.word, count(a.ts) FROM a {join} b ON a.n > b.n GROUP BY b.word"
        yield f"SELECT t.name, count(ret) FROM syscalls {join} threads t USING (tid) GROUP BY 1"
        yield f"SELECT a.n, e.name FROM a {join} events e ON e.ts BETWEEN a.ts AND a.ts + 9"
    yield "SELECT n, (SELECT ts FROM events e WHERE e.ts > a.ts ORDER BY ts LIMIT 1) FROM a"
    yield "SELECT (SELECT count(*) FROM events WHERE name IN (a.word, 'b') AND tid = a.tid) FROM a"
    yield "SELECT DISTINCT word FROM a"


def test_answers_equal_those_of_plain_tables(tmp_path):
    """Whatever is pushed down, grouped or copied, SQLite gives the same over plain tables."""
    chooser, script = random.Random(1), Script(tmp_path)
    for time in range(10, 1500, 10):
        who = thread(chooser.randint(1, 3))
        n = chooser.choice([chooser.randrange(-3, 9), 2**62 + chooser.randrange(3)])
        word = chooser.choice(["a", "", "a long word, one", "a long word, two"])
        for _ in range(chooser.randint(1, 2)):
            script.user(time, chooser.choice("ab"), who, time % 3, n=n, word=word)
        if chooser.random() < 0.4:
            script.call(time, time + chooser.randrange(5), chooser.choice(["read", "poll"]), who, 1)
    trace = script.write()

    plain = sqlite3.connect(":memory:")
    for table, columns in COLUMNS.items():
        types = {row["name"]: row["type"] for row in objects(trace, f".columns {table}")}
        names = columns.split(", ")
        plain.execute(f"CREATE TABLE {table} ({', '.join(f'{n} {types[n]}' for n in names)})")
        insert = f"INSERT INTO {table} VALUES ({','.join('?' * len(names))})"
        plain.executemany(insert, rows(trace, f"SELECT {columns} FROM {table}"))

    queries = list(random_queries(chooser, [row[0] for row in plain.execute("SELECT ts FROM a")]))
    text = sql("--json", trace, input=";\n".join(queries)).stdout
    answers = re.findall(r"^\[\]$|^\[$.*?^\]$", text, re.M | re.S)
    for query, answer in zip(queries, answers, strict=True):
        ours = [tuple(row.values()) for row in json.loads(answer)]
        theirs = plain.execute(query).fetchall()
        assert Counter(ours) == Counter(theirs), query
        assert ours == theirs or not re.search(r"GROUP BY .* ORDER BY", query), query


def test_conditions_on_time_leave_other_packets_unread(tmp_path):
    packets = [synthetic.steps(range(100 * n, 100 * n + 50), n) for n in range(1, 6)]
    packets[3].body = b"\x07\x00" + packets[3].body[2:]  # an undeclared class
    trace = synthetic.write_trace(tmp_path, packets)
    whole = sql("--csv", trace, "SELECT count(*) FROM events", status=3)
    assert whole.stdout == "count(*)\n200\n" and "damaged places: 1" in whole.stderr
    early = sql("--csv", trace, 'SELECT count(*) n FROM "app:step" WHERE ts < trace_start() + 120')
    assert (early.stdout, early.stderr) == ("n\n70\n", "")


def test_more_groups_and_values_than_memory_holds(tmp_path):
    count = 1_200_000
    body = b"".join(
        synthetic.short_event(0, 1, synthetic.step_fields(n * 7919 % count)) for n in range(count)
    )
    trace = synthetic.write_trace(tmp_path / "t", [synthetic.Packet(1, 1, body)])
    query = """SELECT count(*), sum(rows = 1), sum(n = place - 1), percentile(n, 99.9),
               percentile(n + (n = 5) / 2.0, 0.0005)
               FROM (SELECT n, count(*) AS rows, row_number() OVER () AS place
                     FROM "app:step" GROUP BY n)"""
    lines = tracelight("sql", "--csv", trace, query).stdout.splitlines()
    assert lines[1] == f"{count},{count},{count},1198799,5.5"
    refused = tracelight("sql", trace, query, env={"TMPDIR": "/nonexistent"}, status=1)
    assert "temporary file in /nonexistent" in refused.stderr


def test_percentiles(tmp_path):
    trace = synthetic.write_trace(tmp_path, [synthetic.steps([1])])
    chooser = random.Random(2)
    for size in (1, 2, 10, 1000):
        for values in (
            [chooser.randint(-(2**63) + 1, 2**63 - 1) for _ in range(size)],
            [chooser.choice([chooser.randint(-9, 9), chooser.gauss(0, 9)]) for _ in range(size)],
        ):
            table = f"(SELECT value AS x FROM json_each('{values}') UNION ALL SELECT NULL)"
            asked = "percentile(x, 0), median(x), percentile(x, 90), percentile(x, 100)"
            wanted = tuple(nearest_rank(values, percent) for percent in (0, 50, 90, 100))
            assert rows(trace, f"SELECT {asked} FROM {table}") == [pytest.approx(wanted, rel=1e-15)]
    assert value(trace, "SELECT median(ts) FROM events WHERE ts < 0") is None
    for call, message in (("ts, 101", "from 0 to 100"), ("name, 5", "not of 'app:step'")):
        assert message in sql(trace, f"SELECT percentile({call}) FROM events", status=1).stderr


def test_awkward_names_and_values(tmp_path):
    script = Script(tmp_path)
    names = ['a\\"); DROP TABLE x; --', "it's", "select", "Events", "Case", "case"]
    for time, name in enumerate(names, 1):
        fields = {"from": time, "ts": -1, "TID": 5, "tid": 6, "text": '=1+\x1b\udcff,\n"'}
        script.user(time, name, thread(9), **fields)
    trace = script.write()
    tables = ['a"); DROP TABLE x; --', "it's", "select", "Events_2", "Case", "case_2"]
    assert [name for (name,) in rows(trace, ".tables")][-6:] == tables
    for time, table in enumerate(tables, 1):
        quoted = table.replace('"', '""')
        assert objects(trace, f'SELECT * FROM "{quoted}"') == [
            {"event_ts": EPOCH_NS + time, "host": "box", "cpu": 0, "pid": 9, "event_tid": 9}
            | {"from": time, "ts": -1, "TID": 5, "tid_2": 6, "text": '=1+\x1b\ufffd,\n"'}
        ]
    query = "SELECT text, NULL AS n, '' AS n, x'00ff', 1.5, 'a b' FROM \"select\""
    assert list(csv.reader(io.StringIO(sql("--csv", trace, query).stdout))) == [
        ["text", "n", "n", "x'00ff'", "1.5", "'a b'"],
        ["'=1+\\x1b\\xff,\n\"", "", "", "00ff", "1.5", "a b"],
    ]
    assert "\x1b" not in sql(trace, query).stdout


def test_unsigned_numbers_keep_their_value(tmp_path):
    fields = "u64 count; integer { size = 64; base = 16; } address;"
    metadata = synthetic.METADATA.replace("u32 _n; string _text;", fields)
    body = synthetic.event(0, 1, struct.pack("<QQ", 2**64 - 1, 0xFFFFFFFF81000000))
    trace = synthetic.write_trace(tmp_path, [synthetic.Packet(1, 1, body)], metadata=metadata)
    query = """SELECT count, printf('%x', address) FROM "app:step"
               WHERE count > 1e18 AND address = 0xffffffff81000000"""
    assert rows(trace, query) == [(str(2**64 - 1), "ffffffff81000000")]


@pytest.mark.parametrize("seed", range(6))
def test_every_kind_of_field(seed, tmp_path):
    made = RandomTrace(seed)
    trace = made.write(tmp_path / "t", made.ctf2() if seed % 2 else made.tsdl())
    query = "SELECT count(*), sum(json_valid(fields) AND json_valid(context)) FROM events"
    assert rows(trace, query) == [(made.events, made.events)]
    names = rows(trace, "SELECT DISTINCT name FROM events")
    assert sum(len(rows(trace, f'SELECT * FROM "{name}"')) for (name,) in names) == made.events


def test_loss_and_mistakes_are_told(tmp_path):
    script = Script(tmp_path)
    script.user(1, "app:step", n=1)
    script.user.lose(2, 3, 12)
    trace = script.write()
    assert "discarded events: 12" in sql(trace, "SELECT count(*) FROM events").stderr
    for query, message in (
        ("SELECT * FROM app:step", "in double quotes"),
        ('SELECT * FROM "app:stop"', "similar ones are app:step"),
        ('SELECT "m" FROM "app:step"', "no such column"),
        ('SELECT "m" FROM "app:step"', 'at: "m" FROM'),
        ('SELECT * FROM events WHERE name = "x"', "single ones for text"),
        ("DELETE FROM events", "may not be modified"),
        ("SELECT time_ns('noon')", "noon"),
    ):
        failed = sql("--json", trace, query, status=1)
        assert message in failed.stderr and not failed.stdout
    sql("SELECT * FROM events", status=2)
    assert "nowhere" in sql("nowhere", "SELECT 1", status=1).stderr


def test_a_saved_script(tmp_path):
    trace = synthetic.write_trace(tmp_path / "t", [synthetic.steps([1, 2, 3])])
    script = (
        "\ufeff-- keep the steps\r\n.mode CSV\r\n"
        f"ATTACH '{tmp_path}/kept.db' AS kept;\r\n"
        'CREATE TABLE kept.steps AS\r\n  SELECT n FROM "app:step";\r\n'
        "SELECT time_ns(time_text(ts)) = ts AS same, ';' AS text FROM events LIMIT 1\r\n"
    )
    assert sql(trace, input=script).stdout == 'same,text\n1,";"\n'
    kept = sqlite3.connect(tmp_path / "kept.db")
    assert kept.execute("SELECT sum(n) FROM steps").fetchall() == [(6,)]
    assert sql(trace, "--csv", "-- a comment\nSELECT 7 AS n").stdout == "n\n7\n"
    assert sql(trace, input="SELECT x;\nSELECT 1;\n", status=1).stdout == ""


def test_the_prompt(tmp_path):
    trace = synthetic.write_trace(tmp_path, [synthetic.steps([1, 2, 3])])
    pid, terminal = pty.fork()
    if not pid:
        os.execve(TRACELIGHT, [TRACELIGHT, "sql", trace], {"TERM": "dumb"})

    def answer(keys, wanted):
        os.write(terminal, keys)
        seen = b""
        while not re.search(wanted, seen, re.S):
            assert select.select([terminal], [], [], 60)[0], seen
            seen += os.read(terminal, 4096)

    try:
        answer(b"", b"sql> ")
        answer(b"SELECT sum(n) * 111\n", rb"\.\.\.> ")
        answer(b'FROM "app:step";\n', b"666.*sql> ")
        answer(b"SELECT nonsense;\n", b"no such column.*sql> ")
        answer(b".mode csv\n", b"sql> ")
        endless = b"WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n;\n"
        answer(endless, b"\n1234\r")
        answer(b"\x03", b"stopped.*sql> ")
        answer(b"SELECT 7 * 111;\n", b"777.*sql> ")
        answer(b"\x10\n", b"777.*sql> ")  # the line before
        os.write(terminal, b".quit\n")
        assert os.waitpid(pid, 0)[1] == 0
    except BaseException:
        os.kill(pid, signal.SIGKILL)
        raise
    finally:
        os.close(terminal)


def test_a_query_from_the_page_touches_no_file(server, tmp_path):
    secret = sqlite3.connect(tmp_path / "secret.db")
    secret.execute("CREATE TABLE t (x)")
    secret.close()
    route = server.open(synthetic.write_trace(tmp_path / "t", [synthetic.steps([1, 2])])).route

    def ask(query, status=200):
        return server.ask("POST", f"{route}/query", {"query": query}, status=status)

    assert ask("SELECT ts, n, text FROM \"app:step\" JOIN json_each('[2]') ON n = value") == {
        "columns": ["ts", "n", "text"],
        "rows": [[{"integer": str(EPOCH_NS + 2)}, 2, "x"]],
        "cut": False,
        "notes": [],
    }
    assert ["app:step"] in ask(".tables")["rows"]
    assert ["ts", "INTEGER", 0] in ask(".columns spans")["rows"]
    for query in (
        f"ATTACH '{tmp_path}/secret.db' AS s",
        f"SELECT 1; VACUUM INTO '{tmp_path}/new.db'",
        f"PRAGMA temp_store_directory = '{tmp_path}'",
        f"SELECT load_extension('{tmp_path}/secret.db')",
        f"SELECT readfile('{tmp_path}/secret.db')",
        "SELECT * FROM pragma_database_list",
        "CREATE TABLE t (x)",
        "UPDATE sqlite_master SET sql = ''",
        "SELECT zeroblob(1e9)",
    ):
        ask(query, status=422)
    assert not (tmp_path / "new.db").exists()
    ask(" -- nothing", status=400)


def test_the_page_has_the_spans_of_its_rules(tmp_path):
    script = Script(tmp_path / "t")
    script.user(20, "app:asked", thread(7))
    script.user(60, "app:answered", thread(7))
    words = ("ui", "--no-open", "--span=work=app:asked..app:answered", script.write())
    with Server(tmp_path / "home", TRACELIGHT, *words) as server:
        answer = server.ask("POST", "traces/1/query", {"query": "SELECT duration_ns FROM spans"})
    assert answer["rows"] == [[40]]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_any_line_end_ends_a_comment_and_a_command(tmp_path, line_end, mark):
    trace = synthetic.write_trace(tmp_path, [synthetic.steps([1, 2, 3])])
    lines = ["-- it's a count", "SELECT count(*) AS n, -- not ;", "hex('--\r;') AS h /* ';", "*/"]
    query = line_end.join([*lines, "FROM events;", ""])
    typed = f"{mark}.mode csv{line_end}{query}"
    for words, given in (((), typed), (("--csv", query), "")):
        result = run(SANITIZED_TRACELIGHT, "sql", trace, *words, input=given)
        assert result.stdout == "n,h\n3,2D2D0D3B\n"


def test_text_in_utf16_is_refused(tmp_path):
    trace = synthetic.write_trace(tmp_path, [synthetic.steps([1])])
    typed = "SELECT 1;".encode("utf-16").decode(errors="surrogateescape")
    assert "save it as UTF-8" in tracelight("sql", trace, input=typed, status=1).stderr


def test_a_statement_of_many_lines_is_read_once(tmp_path):
    trace = synthetic.write_trace(tmp_path, [synthetic.steps([1])])
    lines = "a;\n" * 1_000_000
    typed = f"/*{lines}*/ SELECT length('{lines}') AS n;"
    assert tracelight("sql", "--csv", trace, input=typed, timeout=60).stdout == "n\n3000000\n"
