"""Loading and querying a real two-shard ClickHouse cluster."""

import contextlib
import http.client
import http.server
import json
import re
import shutil
import subprocess
import threading

import pytest

from support import cluster as clusters
from support.generators import synthetic
from support.generators.every_fact import write_every_fact
from support.generators.scripted import Script, thread
from support.lttng import RealLttng
from support.lttng_sample import record_sample
from support.paths import SANITIZED_TRACELIGHT, TRACELIGHT
from support.process import run, tracelight, wait_until
from support.programs import compile_program
from support.released import released_prefix
from support.sessions import Puppet
from support.sql import objects, rows, value

pytestmark = pytest.mark.full

MANY = 1_500_000
EXACTNESS = (
    "SELECT count(), uniqExact(seq), sum(visitParamExtractInt(fields, 'n')) FROM tracelight.events"
)
EXACT = f"{MANY}\t{MANY}\t{sum(range(MANY))}"


@pytest.fixture(scope="module")
def running(clickhouse, tmp_path_factory):
    with clusters.running_cluster(tmp_path_factory.mktemp("cluster")) as started:
        yield started


@pytest.fixture
def cluster(running):
    running.clear()
    return running


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    # Over two days, so that a batch is more than one part.
    def packet(first):
        time = first * 10**8
        events = (
            synthetic.short_event(0, time, synthetic.step_fields(n))
            for n in range(first, first + 1000)
        )
        return synthetic.Packet(time, time, b"".join(events), first // 1000)

    return synthetic.write_trace(
        tmp_path_factory.mktemp("large"), map(packet, range(0, MANY, 1000))
    )


def loading(cluster, *words, program=SANITIZED_TRACELIGHT):
    options = ("--url", cluster.url, "--cluster", clusters.NAME)
    return [str(word) for word in (program, "export", "--to", "clickhouse", *options, *words)]


@contextlib.contextmanager
def started(words):
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def count(cluster, table="events"):
    exists = cluster.query("SELECT count() FROM system.tables WHERE name = 'layout'") == "1"
    return int(cluster.query(f"SELECT count() FROM tracelight.{table}")) if exists else 0


def as_host(trace, name):
    for metadata in trace.rglob("metadata"):
        text = metadata.read_text()
        start = text.index('hostname = "')
        metadata.write_text(f'{text[:start]}hostname = "{name}"{text[text.index(";", start) :]}')


def small_trace(folder):
    script = Script(folder)
    script.user(1, "app:step", thread(7), n=1)
    return script.write()


def test_reports_equal_the_local_ones_combined(root, cluster, tmp_path):
    shop = compile_program(tmp_path / "shop", "shop.c")
    for host, calls in (("north", 6000), ("south", 4000)):
        work = f"{shop} day /dev/null; dd if=/dev/zero of=/dev/null bs=1 count={calls}"
        tracelight("record", "-o", tmp_path / "all" / host, "sh", "-c", work)
        as_host(tmp_path / "all" / host, host)
    run(*loading(cluster, tmp_path / "all" / "north"))
    shutil.copytree(tmp_path / "all" / "south", tmp_path / "copies" / "kernel")
    again = run(*loading(cluster, tmp_path / "all", tmp_path / "copies")).stderr
    assert "north is loaded already" in again and "kernel is loaded already" in again
    parts = (tmp_path / "all" / "north" / part for part in ("kernel", "ust/uid"))
    assert run(*loading(cluster, *parts)).stderr == "tracelight: north is loaded already\n" * 2

    fleet = ("--clickhouse", cluster.servers[1].url)
    for host in ("north", "south"):
        for table in ("events", "syscalls", "samples"):
            query = f"SELECT count(*), sum(ts % 1000), max(tid) FROM {table} WHERE host = '{host}'"
            assert rows(*fleet, query) == rows(tmp_path / "all" / host, query)

    pid, middle = rows(*fleet, "SELECT pid, ts FROM syscalls WHERE name = 'write' LIMIT 1")[0]
    for scope in ((), ("--pid", pid), ("--end", f"{middle // 10**9}.{middle % 10**9:09}")):
        for kind in ("syscalls", "cpu"):
            words = (SANITIZED_TRACELIGHT, "report", kind, "--json", *scope)
            there, here = (
                json.loads(run(*words, *end).stdout) for end in (fleet, [tmp_path / "all"])
            )
            for row in there if kind == "syscalls" else ():
                assert {slow.pop("host") for slow in row["slowest"]} <= {"north", "south"}
            assert there == here and (here if kind == "syscalls" else here["functions"])
    assert " on north " in run(SANITIZED_TRACELIGHT, "report", "syscalls", *fleet).stdout


@pytest.mark.parametrize("victim", [0, 1, "loader"])
def test_a_load_that_is_cut_off_is_completed_exactly(cluster, large, victim):
    words = loading(cluster, large, program=TRACELIGHT)
    with started(words) as load:
        wait_until(lambda: count(cluster) or load.poll() is not None, "the first batch")
        if victim == "loader":
            load.kill()
        else:
            cluster.servers[victim].stop()
            said = load.communicate(timeout=120)[1]
            cluster.servers[victim].start()
            assert load.returncode == 1 and cluster.servers[victim].host in said
            assert "The same command will complete the load" in said
    warning = tracelight("sql", "--clickhouse", cluster.url, "SELECT 1").stderr
    assert "loaded only in part" in warning
    assert "an earlier run had sent" in run(*words).stderr
    assert cluster.query(EXACTNESS) == EXACT
    assert tracelight("sql", "--clickhouse", cluster.url, "SELECT 1").stderr == ""
    for server in cluster.servers:
        assert int(server.query("SELECT count() FROM tracelight.events_local")) > MANY / 3


def test_two_loads_at_once(cluster, large, tmp_path):
    run(*loading(cluster, small_trace(tmp_path)))
    words = loading(cluster, large, program=TRACELIGHT)
    with started(words) as first, started(words) as second:
        assert (first.wait(120), second.wait(120)) == (0, 0)
    assert cluster.query(EXACTNESS + " WHERE name = 'app:step' AND tid IS NULL") == EXACT


def test_following_a_rotating_session(cluster, session, puppet, out):
    numbers = """SELECT count(), sum(visitParamExtractInt(fields, 'n'))
                 FROM events WHERE name = 'test:number'"""
    with started(loading(cluster, "--follow", "--span", "no=such..events", out)) as follower:
        session.start("s", out, "test:number")
        for chunk in range(2):
            puppet.tell("numbers", 100 * chunk, 100)
            session("rotate")
            wait_until(lambda n=chunk: count(cluster, "loads WHERE is_whole") == n + 1, "the chunk")
        puppet.tell("numbers", 200, 100)
        assert "may still grow" in run(*loading(cluster, out)).stderr
        session("destroy")
        assert follower.wait(60) == 0
        assert "is loaded without span 'no'" in follower.stderr.read()
    assert run(*loading(cluster, out)).stderr.count("is loaded already") == 3
    assert rows("--clickhouse", cluster.url, numbers) == [(300, sum(range(300)))]


def test_a_stream_that_was_left_off_waits_until_it_is_whole(cluster, host, out, puppet_program):
    with host.spawn("record", "--host=board", "-e", "test:*", "-o", out, puppet_program) as client:
        Puppet(client).tell("numbers", 0, 1000)
        wait_until(lambda: list(out.glob("ust/**/channel0_*[0-9]")), "the first events")
    assert "may still grow" in run(*loading(cluster, out), status=1).stderr
    host("host", "resume", out)
    run(*loading(cluster, out))
    assert count(cluster) == 1000


def test_a_traces_warnings_reach_those_who_query(cluster, tmp_path):
    trace = small_trace(tmp_path)
    (trace / ".tracelight").mkdir(exist_ok=True)
    (trace / ".tracelight" / "warnings").write_text("it's cut short\n")
    run(*loading(cluster, trace))
    fleet = ("--clickhouse", cluster.url)
    said = tracelight("report", "cpu", *fleet).stderr
    assert "loaded with warnings: 1;" in said
    assert rows(*fleet, said.splitlines()[1])[0][2] == "it's cut short"


def test_the_chunks_of_a_real_lttng_session(cluster, public, out):
    with RealLttng(public) as lttng:
        record_sample(lttng, out, 500, chunks=3)
    run(*loading(cluster, next(out.glob("archives/*/ust/uid/*/64-bit"))))
    run(*loading(cluster, out))
    text = run("babeltrace2", out).stdout
    numbers = [int(n) for n in re.findall(r"number = (\d+)", text)]
    query = """SELECT uniqExact(trace), count(), sum(visitParamExtractInt(fields, 'number'))
               FROM events"""
    assert rows("--clickhouse", cluster.url, query) == [(3, 3000, sum(numbers))]


def test_awkward_names_loss_and_a_trace_that_changed(cluster, tmp_path):
    script = Script(tmp_path / "it's \\ `here`")
    name, text = "x'); DROP TABLE events; --\\\\", "\t\n\\N'\udcff"
    script.user(1, name, thread(7), **{"select": text})
    for time in range(10, 90000, 10):
        script.call(time, time + time % 70, name, thread(7), 0)
    script.user.lose(2, 3, 12)
    trace = script.write()
    run(*loading(cluster, trace))
    fleet = ("--clickhouse", cluster.url)
    query = f"SELECT name, fields, trace, NULL, 0.5, [1], {2**64 - 1} FROM events"
    query += " ORDER BY ts LIMIT 1;"
    assert rows(*fleet, query) == [
        (
            *rows(trace, "SELECT name, fields FROM events LIMIT 1")[0],
            trace.name,
            None,
            0.5,
            "[1]",
            str(2**64 - 1),
        )
    ]
    reported = run(SANITIZED_TRACELIGHT, "report", "syscalls", "--json", *fleet)
    assert [(row["name"], row["count"]) for row in json.loads(reported.stdout)] == [
        (name[:-1], 8999)
    ]
    assert "discarded events: 12" in reported.stderr
    assert (
        "Unknown identifier" in tracelight("sql", *fleet, "SELECT x FROM events", status=1).stderr
    )

    script.user(10**6, "later")
    assert "would count twice" in run(*loading(cluster, script.write()), status=1).stderr


def test_https_and_accounts(cluster, tmp_path):
    trace, netrc = small_trace(tmp_path / "trace"), tmp_path / "netrc"
    words = (SANITIZED_TRACELIGHT, "export", "--to", "clickhouse", "--url", cluster.secure_url)
    account = {"CLICKHOUSE_USER": clusters.USER, "CLICKHOUSE_PASSWORD": clusters.PASSWORD}
    trust = {"SSL_CERT_FILE": str(cluster.certificate)}
    assert "certificate" in run(*words, trace, env=account, status=1).stderr
    wrong = run(*words, trace, env=trust | account | {"CLICKHOUSE_PASSWORD": "guess"}, status=1)
    assert "CLICKHOUSE_PASSWORD" in wrong.stderr and "guess" not in wrong.stderr
    run(*words, "--cluster", clusters.NAME, trace, env=trust | account)

    netrc.write_text(f'machine 127.0.0.1 login {clusters.USER} password "{clusters.PASSWORD}"\n')
    query = ("--clickhouse", cluster.secure_url, "SELECT any(user) FROM system.processes")
    assert value(*query, env=trust | {"NETRC": str(netrc)}) == clusters.USER
    in_url = cluster.url.replace("//", "//default:@")
    assert "not in the URL" in tracelight("sql", "--clickhouse", in_url, status=2).stderr


def test_one_server_several_urls_and_mistakes(cluster, tmp_path):
    trace = small_trace(tmp_path)
    alone = (SANITIZED_TRACELIGHT, "export", "--to", "clickhouse", "--url", cluster.url)
    assert (
        "has no traces" in tracelight("report", "cpu", "--clickhouse", cluster.url, status=1).stderr
    )
    assert "it has fleet" in run(*alone, "--cluster", "it's", trace, status=1).stderr
    run(*alone, trace)
    assert count(cluster) == 1
    assert "that server alone" in run(*loading(cluster, trace), status=1).stderr

    cluster.clear()
    run(*loading(cluster, "--url", cluster.servers[1].url, trace))
    assert value("--clickhouse", cluster.servers[1].url, "SELECT count() FROM events") == 1
    cluster.query("DROP TABLE tracelight.layout")
    cluster.query("CREATE VIEW tracelight.layout AS SELECT 2 AS version, '' AS cluster")
    assert "layout 2" in run(*alone, trace, status=1).stderr


def built_in_tables(tmp_path):
    return [name for (name,) in rows(small_trace(tmp_path / "bare"), ".tables") if ":" not in name]


def table_of(cluster, table):
    query = f"SELECT * FROM {table} ORDER BY seq"
    return objects("--clickhouse", cluster.url, query)


def assert_has_all_rows(cluster, trace, tables, *rules, in_order=True):
    """The fleet has this trace alone, with SQL's rows."""

    def comparable(row, columns):
        return [row[name] or None if name in empties else row[name] for name in columns]

    for table in tables:
        there = table_of(cluster, table)
        here = objects(*rules, trace, f"SELECT *{', thread' * (table == 'events')} FROM {table}")
        assert len(there) == len(here) == len({row["seq"] for row in there}), table
        columns = [name for name in (here[0] if here else ()) if name != "trace"]
        empties = {"ts", *(name for name in columns if isinstance(there[0][name], str))}
        got, expected = ([comparable(row, columns) for row in side] for side in (there, here))
        if in_order:
            assert [row["seq"] for row in there] == list(range(len(here))), table
        else:
            got, expected = sorted(got, key=repr), sorted(expected, key=repr)
        assert got == expected, table


@pytest.mark.parametrize("is_lossy", [False, True])
def test_every_table_has_the_rows_of_sql(cluster, tmp_path, is_lossy):
    trace = write_every_fact(tmp_path / "t", is_lossy=is_lossy)
    tables = built_in_tables(tmp_path)
    tracelight("pack", "-o", tmp_path / "t.tar.zst", trace)
    assert "loaded t: " in run(*loading(cluster, tmp_path / "t.tar.zst")).stderr
    assert_has_all_rows(cluster, trace, tables)
    assert {"spans", "io", "sleeps", "lock_waits", "lock_holds", "allocations"} < set(tables)
    assert all(count(cluster, table) for table in tables if table != "unmatched_exits")
    assert "t is loaded already" in run(*loading(cluster, trace)).stderr


def test_a_load_leaves_nothing_in_the_cache(cluster, tmp_path):
    """A session's chunks would otherwise push out all that is worth keeping."""
    env = {"TRACELIGHT_HOME": str(tmp_path / "home"), "TRACELIGHT_CACHE": "always"}
    run(*loading(cluster, write_every_fact(tmp_path / "trace")), env=env)
    assert count(cluster, "lock_waits") and not list(tmp_path.glob("home/cache/*"))


def test_span_rules(cluster, tmp_path):
    script = Script(tmp_path / "t")
    for n in range(5):
        script.user(10 * n + 1, "app:open", thread(7), key=n)
        script.user(10 * n + 5, "app:close", thread(8), key=n)
    trace, rule = script.write(), ("--span", "it's=app:open..app:close/key")
    typo = run(*loading(cluster, "--span", "x=app:opne..app:close", trace), status=1)
    assert "app:opne" in typo.stderr and count(cluster, "loads") == 0

    run(*loading(cluster, trace))
    assert "its rows of spans too" in run(*loading(cluster, *rule, trace)).stderr
    for again in (rule, ()):
        assert "is loaded already" in run(*loading(cluster, *again, trace)).stderr
    other = run(*loading(cluster, "--span", "x=app:open..app:close/key", trace), status=1)
    assert "would count twice" in other.stderr and rule[1] in other.stderr
    assert count(cluster, "spans") == 5
    assert_has_all_rows(cluster, trace, built_in_tables(tmp_path), *rule)


@pytest.fixture(scope="module")
def release():
    return released_prefix() / "bin/tracelight"


RELEASED_TABLES = ("events", "syscalls", "unmatched_exits", "samples", "stacks")


@pytest.mark.parametrize("is_single", [True, False])
def test_tables_of_the_first_release_gain_the_new_ones(cluster, release, tmp_path, is_single):
    def load(trace, program=SANITIZED_TRACELIGHT):
        where = () if is_single or program != release else ("--cluster", clusters.NAME)
        return run(program, "export", "--to", "clickhouse", "--url", cluster.url, *where, trace)

    def ask(table, status=0):
        query = f"SELECT count() FROM tracelight.{table}"
        return tracelight("sql", "--clickhouse", cluster.url, query, status=status).stderr

    first, second, third = (write_every_fact(tmp_path / name, steps=1500) for name in "abc")
    for trace in (first, second, third):
        as_host(trace, f"host-{trace.name}")
    load(first, release)
    assert "load them again to add it" in ask("spans", status=1)
    load(second)
    load(third, release)
    hosts = "SELECT uniqExact(host) FROM events"
    assert run(release, "sql", "--csv", "--clickhouse", cluster.url, hosts).stdout.split()[1] == "3"

    warning, listing = ask("spans").splitlines()[-2:]
    assert "without the table spans" in warning and "too low: 2 (" in warning
    assert "a of host-a" in warning and "c of host-c" in warning
    assert sorted(rows("--clickhouse", cluster.url, listing)) == [("host-a", "a"), ("host-c", "c")]
    assert "without the table" not in ask("syscalls")

    before = [table_of(cluster, f"{table} WHERE trace = 'a'") for table in RELEASED_TABLES]
    for trace in (first, third):
        assert "was loaded before, and now has its rows of threads, spans" in load(trace).stderr
        assert "is loaded already" in load(trace).stderr
    assert before == [table_of(cluster, f"{table} WHERE trace = 'a'") for table in RELEASED_TABLES]
    for table in set(built_in_tables(tmp_path)) - set(RELEASED_TABLES):
        assert count(cluster, table) == 3 * value(first, f"SELECT count(*) FROM {table}")
        assert "without the table" not in ask(table)


class Cutter(http.server.ThreadingHTTPServer):
    """Passes requests on to a server, until it has passed so many that change something."""

    def __init__(self, server, changes):
        self.changes = changes

        class Handler(http.server.BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"

            def do_POST(handler):  # noqa: N805
                body = handler.rfile.read(int(handler.headers["Content-Length"]))
                self.changes -= body.startswith(b"CREATE") or "INSERT" in handler.path
                status, answer = 503, b"cut off"
                if self.changes >= 0:
                    onward = http.client.HTTPConnection(server.host, server.port)
                    with contextlib.closing(onward):
                        onward.request("POST", handler.path, body)
                        response = onward.getresponse()
                        status, answer = response.status, response.read()
                handler.send_response(status)
                handler.send_header("Content-Length", len(answer))
                handler.end_headers()
                handler.wfile.write(answer)

            def log_message(*_):
                pass

        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,)).start()

    def __exit__(self, *failure):
        self.shutdown()
        super().__exit__(*failure)


def cut_load(cluster, trace, changes, program=SANITIZED_TRACELIGHT, victim=0):
    """Whether the load was cut off, at one of the servers."""
    with Cutter(cluster.servers[victim], changes) as cutter:
        urls = [server.url for server in cluster.servers]
        urls[victim] = cutter.url
        where = ("--url", urls[0], "--url", urls[1], "--cluster", clusters.NAME)
        ended = run(program, "export", "--to", "clickhouse", *where, trace, status=None)
    assert ended.returncode == ("cut off" in ended.stderr), ended.stderr
    return ended.returncode


@pytest.mark.parametrize(
    ("victim", "changes"), [(0, 9), (1, 9), (0, 22), (1, 22), (1, 33), (0, 36), (0, 41), (0, 44)]
)
def test_an_upgrade_that_is_cut_off_is_completed(cluster, release, tmp_path, victim, changes):
    trace = write_every_fact(tmp_path / "t", steps=1500)
    run(*loading(cluster, trace, program=release))
    assert cut_load(cluster, trace, changes, victim=victim)
    for server in cluster.servers:
        query = ("--clickhouse", server.url, "SELECT count() FROM spans")
        said = tracelight("sql", *query, status=None).stderr
        assert "without the table spans" in said or "load them again" in said
    run(*loading(cluster, trace))
    tables = set(built_in_tables(tmp_path)) - set(RELEASED_TABLES)
    assert_has_all_rows(cluster, trace, tables)
    assert "spans" not in tracelight("sql", *query).stderr


def test_a_load_of_many_calls_that_the_first_release_left_goes_on(cluster, release, tmp_path):
    script = Script(tmp_path / "t")
    for n in range(70_000):
        script.call(10 * n + 1, 10 * n + 5, "read", thread(7), n, path="x" * 400)
    trace = script.write(packet_events=500)
    # It creates 14 tables, notes the load, and gets two batches through.
    assert cut_load(cluster, trace, 17, program=release)
    assert 0 < count(cluster, "syscalls") < 70_000
    assert "an earlier run had sent" in run(*loading(cluster, trace)).stderr
    query = "SELECT count(), countIf(ret = seq), uniqExact(seq) FROM syscalls"
    assert rows("--clickhouse", cluster.url, query) == [(70_000,) * 3]
    assert count(cluster) == 140_000


@pytest.mark.parametrize("is_lossy", [False, True])
def test_a_load_that_the_first_release_began_is_completed(cluster, release, tmp_path, is_lossy):
    """Its rows are thinned out, as if only parts of its batches had been stored."""
    trace = write_every_fact(tmp_path / "t", is_lossy=is_lossy)
    run(*loading(cluster, trace, program=release))
    for server in cluster.servers:
        for table in (*RELEASED_TABLES, "loads"):
            name = f"tracelight.{table}_local"
            kept = "SELECT * FROM {} WHERE seq % 7 < 3"
            if table == "loads":
                kept = "SELECT trace_id, 0, trace, host, begin_ts, end_ts, 0,0,0,0,0, '' FROM {}"
            server.query(f"CREATE TABLE {name}_kept AS {name}")
            server.query(f"INSERT INTO {name}_kept {kept.format(name)}")
            server.query(f"DROP TABLE {name}")
            server.query(f"RENAME TABLE {name}_kept TO {name}")
    assert cut_load(cluster, trace, 46)
    assert "an earlier run had sent" in run(*loading(cluster, trace)).stderr
    tables = built_in_tables(tmp_path)
    assert_has_all_rows(cluster, trace, ["events", *(set(tables) - set(RELEASED_TABLES))])
    keys = {"stacks": "stack", "samples": "ts, tid, stack"}
    for table in RELEASED_TABLES[1:]:
        query = f"SELECT {keys.get(table, 'ts, name, tid')} FROM {table}"
        assert sorted(rows("--clickhouse", cluster.url, query + " FINAL")) == sorted(
            rows(trace, query)
        )
