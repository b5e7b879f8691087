"""Loading and querying a real two-shard ClickHouse cluster."""

import contextlib
import json
import re
import shutil
import subprocess

import pytest

from support import cluster as clusters
from support.generators import synthetic
from support.generators.scripted import Script, thread
from support.lttng import RealLttng
from support.lttng_sample import record_sample
from support.paths import SANITIZED_TRACELIGHT, TRACELIGHT
from support.process import run, tracelight, wait_until
from support.programs import compile_program
from support.sessions import Puppet
from support.sql import rows, value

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
    with started(loading(cluster, "--follow", out)) as follower:
        session.start("s", out, "test:number")
        for chunk in range(2):
            puppet.tell("numbers", 100 * chunk, 100)
            session("rotate")
            wait_until(lambda n=chunk: count(cluster, "loads WHERE is_whole") == n + 1, "the chunk")
        puppet.tell("numbers", 200, 100)
        assert "may still grow" in run(*loading(cluster, out)).stderr
        session("destroy")
        assert follower.wait(60) == 0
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
