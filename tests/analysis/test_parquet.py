"""`export --to parquet`, read by DuckDB and compared with `tracelight sql`."""

import random
import resource
import shutil
import struct
import subprocess
from urllib.parse import unquote

import pytest

from support import duckdb as duck
from support import manual
from support.generators import synthetic
from support.generators.every_fact import write_every_fact
from support.generators.random_trace import RandomTrace
from support.generators.scripted import EPOCH_NS, Script, thread
from support.paths import ROOT, SANITIZED_TRACELIGHT
from support.process import run
from support.recording import record_services
from support.sql import objects, rows

pytestmark = pytest.mark.usefixtures("duckdb")

HEAD = synthetic.METADATA[: synthetic.METADATA.index("event { name")]


def export(folder, *words, **options):
    return run(SANITIZED_TRACELIGHT, "export", "--to", "parquet", "-o", folder, *words, **options)


def files_in(folder):
    return {unquote(path.stem): path for path in folder.iterdir()}


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def types_of(path):
    return {row[0]: row[1] for row in duck.rows(f"FROM (DESCRIBE FROM {duck.literal(path)})")}


def assert_same_rows(path, table, *words, where="1"):
    """Numbers are compared as their digits, and blobs in hexadecimal, since JSON has no room."""
    theirs, ours, types = [], [], types_of(path)
    for number, (column, kind) in enumerate(types.items()):
        name, alias = quoted(column), f" AS c{number}"
        if kind == "DOUBLE":
            theirs.append(f"if(isfinite({name}), {name}, NULL){alias}")
            ours.append(f"iif(abs({name}) < 9e999, {name}, NULL){alias}")
        elif kind == "BLOB":
            theirs.append(f"hex({name}){alias}")
            ours.append(f"iif({name} IS NULL, NULL, hex({name})){alias}")
        else:
            theirs.append(f"{name}::VARCHAR{alias}")
            ours.append(f"CAST({name} AS TEXT){alias}")
    expected = rows(*words, f"SELECT {', '.join(ours)} FROM {quoted(table)} WHERE {where}")
    assert duck.rows(f"SELECT {', '.join(theirs)} FROM {duck.literal(path)}") == expected, table
    return len(expected)


def assert_same_tables(folder, *words):
    files = files_in(folder)
    counts = {table: assert_same_rows(path, table, *words) for table, path in files.items()}
    for (table,) in rows(*words, ".tables"):
        if table in files:
            listed = [row[0] for row in rows(*words, f'.columns "{table}"')]
            assert list(types_of(files[table])) == listed
        else:
            assert rows(*words, f"SELECT count(*) FROM {quoted(table)}") == [(0,)]
    return counts


@pytest.fixture(scope="module")
def every_fact(tmp_path_factory):
    return write_every_fact(tmp_path_factory.mktemp("facts"), is_lossy=True)


def test_every_table_has_the_rows_of_sql(every_fact, tmp_path):
    assert "events were lost" in export(tmp_path, every_fact, umask=0).stderr
    counts = assert_same_tables(tmp_path, every_fact)
    assert all(counts.values()) and {"spans", "lock_waits", "coverage"} < counts.keys()
    assert {path.stat().st_mode & 0o777 for path in tmp_path.iterdir()} == {0o600}


@pytest.mark.full
def test_a_real_recording(root, tmp_path):
    trace = record_services(tmp_path)
    export(tmp_path / "tables", trace)
    assert assert_same_tables(tmp_path / "tables", trace)["allocations"]


@pytest.mark.parametrize("lttng_trace", ["generated"], indirect=True)
def test_events_with_no_contexts_get_their_threads(lttng_trace, tmp_path):
    export(tmp_path, lttng_trace)
    for table in ("events", "sched_switch", "syscalls"):
        assert assert_same_rows(tmp_path / f"{table}.parquet", table, lttng_trace)


@pytest.mark.parametrize("seed", range(6))
def test_every_kind_of_field(seed, tmp_path):
    made = RandomTrace(seed)
    trace = made.write(tmp_path / "t", made.ctf2() if seed % 2 else made.tsdl())
    export(tmp_path / "tables", trace)
    assert assert_same_tables(tmp_path / "tables", trace)["events"] == made.events


def write_classes(folder, classes, events):
    """`classes` are names and fields in TSDL, and `events` their numbers and payloads."""
    declared = "".join(
        f'event {{ name = "{name}"; id = {n}; stream_id = 0; fields := struct {{ {fields} }}; }};\n'
        for n, (name, fields) in enumerate(classes)
    )
    body = [synthetic.event(n, time, payload) for time, (n, payload) in enumerate(events, 1)]
    packet = synthetic.Packet(1, len(body), b"".join(body))
    return synthetic.write_trace(folder, [packet], metadata=HEAD + declared)


DECLARED = {
    "Q": "u64",
    "I": "u32",
    "q": "integer { size = 64; signed = true; }",
    "b": "integer { size = 8; signed = true; }",
    "d": "floating_point { exp_dig = 11; mant_dig = 53; }",
    "s": "string",
}


def payload_of(code, value):
    return value + b"\0" if code == "s" else struct.pack("<" + code, value)


@pytest.mark.parametrize(
    ("values", "kind", "expected"),
    [
        ([("Q", 2**64 - 1), ("Q", 2**63), ("I", 1)], "UBIGINT", [2**64 - 1, 2**63, 1]),
        ([("q", -(2**63)), ("q", 2**63 - 1), ("I", 7)], "BIGINT", [-(2**63), 2**63 - 1, 7]),
        ([("Q", 2**64 - 1), ("b", -1)], "VARCHAR", [2**64 - 1, -1]),
        ([("d", 0.5), ("b", -3), ("d", float("nan"))], "DOUBLE", [0.5, -3.0, "nan"]),
        ([("d", 0.1), ("q", 2**53 + 1), ("d", float("inf"))], "VARCHAR", [0.1, 2**53 + 1, "inf"]),
        ([("s", b"a\xff\xc3"), ("s", b""), ("I", 5)], "VARCHAR", ["a\ufffd\ufffd", "", 5]),
    ],
)
def test_a_column_has_a_type_for_all_its_classes(tmp_path, values, kind, expected):
    classes = [("e", f"{DECLARED[code]} x;") for code, _ in values] + [("e", "u8 other;")]
    events = [(n, payload_of(*value)) for n, value in enumerate(values)] + [(len(values), b"\1")]
    export(tmp_path / "tables", write_classes(tmp_path / "t", classes, events))
    path = tmp_path / "tables/e.parquet"
    assert types_of(path)["x"] == kind
    got = duck.rows(f"SELECT x::VARCHAR FROM '{path}'")
    assert got == [(str(value),) for value in expected] + [(None,)]


def assert_true_statistics(path, name, kind, chunks, are_exact):
    """A bound that is not exact must still be on the right side."""
    first, column = 0, quoted(name)
    below, above = ("=", "=") if are_exact else ("<=", ">")
    for chunk in chunks:
        least, most = (duck.literal(chunk[f"stats_{end}_value"]) for end in ("min", "max"))
        assert duck.rows(
            f"""PRAGMA disable_optimizer;
            SELECT {least}::{kind} {below} min({column}) AS least,
                   {most}::{kind} {above} max({column}) AS most, count(*) - count({column})
            FROM (FROM '{path}' LIMIT {chunk["num_values"]} OFFSET {first})"""
        ) == [("true", "true", chunk["stats_null_count"])], name
        first += chunk["num_values"]


def test_many_row_groups_of_every_encoding_with_true_bounds(tmp_path):
    chance, count = random.Random(1), 130_000
    columns = {
        "widths": ("q", lambda n: chance.getrandbits(n // 700 % 65) - 2**63),
        "huge": ("Q", lambda n: 2**63 - 125_000 + n),
        "few": ("q", lambda n: -(n % 3)),
        "hundreds": ("Q", lambda n: chance.randrange(700) << 54),
        "real": ("d", lambda n: -chance.random() if n % 9 else 0.0),
        "word": ("s", lambda n: b"w%d" % (n % 1000)),
        "long": ("s", lambda n: ("x" * 61 + "é" * (n % 4) + str(n)).encode()),
    }
    fields = " ".join(f"{DECLARED[code]} _{name};" for name, (code, _) in columns.items())
    events = (
        (0, b"".join(payload_of(code, make(n)) for code, make in columns.values()))
        if n % 1000 < 990
        else (1, b"")
        for n in range(count)
    )
    trace = write_classes(tmp_path / "t", [("e", fields), ("e", "")], events)
    export(tmp_path / "tables", trace)
    path = tmp_path / "tables/e.parquet"
    assert assert_same_rows(path, "e", trace) == count

    chunks = duck.objects(f"FROM parquet_metadata('{path}') ORDER BY row_group_id")
    assert {chunk["compression"] for chunk in chunks} == {"ZSTD"}
    for name, kind in types_of(path).items():
        own = [chunk for chunk in chunks if chunk["path_in_schema"] == name]
        assert len(own) > 1
        if name in columns:
            assert ("DICTIONARY" in own[0]["encodings"]) == (name in ("few", "hundreds", "word"))
            assert_true_statistics(path, name, kind, own, are_exact=name != "long")


def test_a_thousand_names_with_few_descriptors(tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128))

    classes = [(f"app:e{n}", "u32 n;") for n in range(1000)]
    events = [(n % 1000, struct.pack("<I", n)) for n in range(20_000)]
    export(tmp_path / "out", write_classes(tmp_path / "t", classes, events), preexec_fn=limit)
    query = f"""SELECT list(n ORDER BY ts) FROM '{tmp_path}/out/app:*.parquet'
                GROUP BY filename ORDER BY min(n)"""
    assert duck.rows(query) == [(list(range(n, 20_000, 1000)),) for n in range(1000)]


def test_hostile_names_stay_in_the_folder_and_apart(tmp_path):
    long = "n" * 300
    names = ["../up", "/abs", ".hid", "-o", "a*", "a b", "a%2A", "É", "é", "Case", "case", "events"]
    names += ["app:reply", long + "1", long + "2"]
    classes = [(name, "u32 n;") for name in names]
    events = [(n, struct.pack("<I", n)) for n in range(len(names))]
    export(tmp_path / "in/out", write_classes(tmp_path / "t", classes, events))
    assert [path.name for path in (tmp_path / "in").iterdir()] == ["out"]
    files = {
        duck.rows(f"SELECT n FROM {duck.literal(path)}")[0][0]: path.stem
        for path in (tmp_path / "in/out").iterdir()
        if "n" in types_of(path)
    }
    assert [files[n] for n in range(len(names) - 2)] == [
        *("%2E.%2Fup", "%2Fabs", "%2Ehid", "%2Do", "a%2A", "a%20b", "a%252A", "%C3%89", "%C3%A9"),
        *("Case", "case_2", "events_2", "app:reply"),
    ]
    assert len(files) == len(names) and files[len(names) - 1].startswith("n" * 200 + "~")


def test_a_range_and_threads(every_fact, tmp_path):
    def seconds(ns):
        return f"{ns // 10**9}.{ns % 10**9:09}"

    waits = objects(every_fact, "SELECT * FROM lock_waits WHERE duration_ns > 1")
    begin, end = waits[2]["ts"] + 1, waits[-3]["ts"]
    export(tmp_path / "range", "--begin", seconds(begin), "--end", seconds(end), every_fact)
    export(tmp_path / "thread", "--tid", waits[0]["tid"], every_fact)
    export(tmp_path / "process", "--pid", waits[0]["pid"], every_fact)
    instant, lasting = (
        f"ts BETWEEN {begin} AND {end}",
        f"ts <= {end} AND ts + duration_ns >= {begin}",
    )
    conditions = {
        "range": dict.fromkeys(("events", "samples", "sched_switch"), instant)
        | dict.fromkeys(("lock_waits", "lock_holds", "io", "thread_states"), lasting)
        | dict.fromkeys(("stacks", "threads", "coverage"), "1"),
    }
    for folder, column in (("thread", "tid"), ("process", "pid")):
        tables = ("events", "spans", "syscalls", "lock_waits", "threads")
        conditions[folder] = dict.fromkeys(tables, f"{column} = {waits[0][column]}")
    for folder, tables in conditions.items():
        for table, where in tables.items():
            path = tmp_path / folder / f"{table}.parquet"
            assert assert_same_rows(path, table, every_fact, where=where), (folder, table)


def small_trace(folder, *names):
    script = Script(folder)
    for time, name in enumerate(names, 1):
        script.user(time, name, thread(7), n=time)
    return script.write()


def test_span_rules_and_a_pack(tmp_path):
    trace = small_trace(tmp_path / "t", "app:open", "app:close")
    run(SANITIZED_TRACELIGHT, "pack", "-o", tmp_path / "t.tar.zst", trace)
    home = {"TRACELIGHT_HOME": str(tmp_path / "home")}
    export(tmp_path / "out", "--span", "use=app:open..app:close", tmp_path / "t.tar.zst", env=home)
    spans = duck.rows(f"SELECT ts, duration_ns, name FROM '{tmp_path}/out/spans.parquet'")
    assert spans == [(EPOCH_NS + 1, 1, "use")]
    assert "app:no" in export(tmp_path / "no", "--span", "x=app:no..b", trace, status=None).stderr
    assert not (tmp_path / "no").exists()


def test_tables_that_were_not_recorded_are_named(tmp_path):
    trace = small_trace(tmp_path / "t", "app:step")
    (trace / ".tracelight").mkdir()
    on = '{"time_ns": 0, "on": [{"source": "tracepoints", "names": ["*"]}]}\n'
    (trace / ".tracelight/coverage").write_text(on)
    said = export(tmp_path / "out", trace).stderr
    assert "were not recorded: syscalls, " in said and "lock_waits" in said and "spans" not in said
    assert duck.rows(f"SELECT count(*), max(ret) FROM '{tmp_path}/out/syscalls.parquet'") == [
        (0, None)
    ]


def test_only_its_own_files_are_replaced_and_none_is_deleted(tmp_path):
    def contents():
        return {path.name: path.read_bytes() for path in out.iterdir()}

    out = tmp_path / "out"
    export(out, small_trace(tmp_path / "first", "old", "kept"))
    (out / "notes").write_text("mine")
    duck.rows(f"COPY (SELECT 'tracelight version 1' AS s) TO '{out}/customers.parquet'")
    (out / "link.parquet").symlink_to(out / "old.parquet")
    before = contents()
    for name in ("customers", "link"):
        said = export(out, small_trace(tmp_path / name, "new", name), status=1).stderr
        assert f"{name}.parquet is not from an earlier export" in said and contents() == before

    said = export(out, small_trace(tmp_path / "second", "kept", "new")).stderr
    assert "which are not of this one: old.parquet\n" in said
    changed = {name for name, data in contents().items() if before.get(name) != data}
    assert {"events.parquet", "kept.parquet", "new.parquet"} <= changed
    assert contents().keys() == {*before, "new.parquet"} and "old.parquet" not in changed


def test_a_failed_or_killed_export_leaves_no_part_of_a_file(every_fact, tmp_path):
    export(tmp_path / "out", small_trace(tmp_path / "small", "app:step"))
    shutil.copytree(tmp_path / "out", tmp_path / "before")
    words = (SANITIZED_TRACELIGHT, "export", "--to", "parquet", "-o", tmp_path / "out", every_fact)

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    for ignores_signal in (True, False):
        ended = subprocess.run(
            words, preexec_fn=limit, restore_signals=not ignores_signal, stderr=subprocess.PIPE
        )
        assert ended.returncode and (b"File too large" in ended.stderr or not ignores_signal)
        run("diff", "-r", tmp_path / "out", tmp_path / "before")


def test_mistakes(tmp_path):
    trace = small_trace(tmp_path / "t", "app:step")
    bare = run(SANITIZED_TRACELIGHT, "export", "--to", "parquet", trace, status=2)
    assert "name a folder with -o" in bare.stderr
    assert "name a folder with -o" in export("-", trace, status=2).stderr
    assert "is a trace's folder" in export(trace / "ust", trace, status=1).stderr
    assert "is not a folder" in export(trace / "ust/metadata", trace, status=1).stderr


def test_the_manuals_recipe(every_fact, tmp_path):
    export(tmp_path / "tables", every_fact)
    (recipe,) = (text for kind, text in manual.blocks(ROOT / "docs/exports.md") if kind == "duckdb")
    expected = rows(
        every_fact,
        """WITH limits AS (SELECT name, percentile(duration_ns, 99) AS least FROM spans GROUP BY 1)
        SELECT s.name, c.name, count(*), sum(c.duration_ns)
        FROM spans s JOIN limits USING (name) JOIN syscalls c
          ON c.tid = s.tid AND c.ts BETWEEN s.ts AND s.ts + s.duration_ns
        WHERE s.duration_ns >= least GROUP BY 1, 2""",
    )
    got = [(*row[:3], row[3] and int(row[3])) for row in duck.rows(recipe, cwd=tmp_path)]
    assert expected and set(got) == set(expected)
