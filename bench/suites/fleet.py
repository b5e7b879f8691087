"""Loading a two-shard ClickHouse cluster, whose servers share the cores with the loader."""

import statistics
from collections.abc import Iterator
from pathlib import Path

import big_trace
from harness import Row, timed
from suites.reader import EVENTS, median_s, ms
from suites.sql import memory_row, numbers, record_traces
from support.cluster import NAME, Cluster, running_cluster
from support.lttng import RealLttng
from support.lttng_sample import record_sample
from support.paths import TRACELIGHT
from support.process import Word, wait_until

CHUNKS = 40
SCAN = """SELECT host, visitParamExtractString(fields, 'path') AS path, count(),
          quantile(0.99)(visitParamExtractFloat(fields, 'load')) FROM events GROUP BY host, path"""


def loading(cluster: Cluster, trace: Path) -> list[Word]:
    return ["export", "--to", "clickhouse", "--url", cluster.url, "--cluster", NAME, trace]


def expect_rows(cluster: Cluster, count: int) -> None:
    found = int(cluster.query("SELECT count() FROM tracelight.events"))
    if found != count:
        raise RuntimeError(f"the cluster has {found} events, not {count}")


def summed(cluster: Cluster, query: str) -> int:
    return sum(int(server.query(query)) for server in cluster.servers)


def servers_cpu_s(cluster: Cluster) -> float:
    """Once they are at rest."""
    wait_until(lambda: not summed(cluster, "SELECT count() FROM system.merges"), "the merges")
    return sum(server.cpu_s() for server in cluster.servers)


def load_anew(cluster: Cluster, trace: Path, count: int = EVENTS) -> tuple[float, float]:
    cluster.clear()
    usage = timed([TRACELIGHT, *loading(cluster, trace)])
    expect_rows(cluster, count)
    return usage.wall_s, usage.cpu_s


def small_chunks(cluster: Cluster, scratch: Path) -> Row:
    """What a load costs however little it holds."""
    with RealLttng(scratch) as lttng:
        session = record_sample(lttng, scratch / "rotated", 50, chunks=CHUNKS)
    before = servers_cpu_s(cluster)
    wall_s = timed([TRACELIGHT, *loading(cluster, session)]).wall_s
    spent = f"{ms((servers_cpu_s(cluster) - before) / CHUNKS)} of the servers' CPU"
    return Row(f"Each of {CHUNKS} chunks of 100 events", ms(wall_s / CHUNKS), "", spent)


def with_facts(cluster: Cluster, scratch: Path) -> Iterator[Row]:
    """A server's events make over half as many rows again, of calls, spans, states and I/O."""
    small, large = (big_trace.generate_server(scratch / f"server-{n}", n * EVENTS) for n in (1, 10))
    (count,) = numbers(small, "SELECT count(*) FROM events")
    wall_s = statistics.median(load_anew(cluster, small, count)[0] for _ in range(3))
    rate = f"{count / wall_s / 1e6:.2f} million events/s"
    title = "Load a server's 2 million events, with their facts"
    yield Row(title, ms(wall_s), "", rate, "1 million", wall_s < count / 1e6)
    cluster.clear()
    yield memory_row("Load with facts", *loading(cluster, large))


def measure(scratch: Path) -> Iterator[Row]:
    trace, longer = record_traces(scratch)
    with running_cluster(scratch / "cluster") as cluster:
        runs = [load_anew(cluster, trace) for _ in range(3)]
        wall_s, cpu_s = (statistics.median(run[column] for run in runs) for column in (0, 1))
        rate = f"{EVENTS / wall_s / 1e6:.2f} million events/s"
        yield Row("Load 2 million events", ms(wall_s), "", rate, "1 million", wall_s < EVENTS / 1e6)
        yield Row("The loader's CPU time", ms(cpu_s), "", f"{cpu_s / EVENTS * 1e9:.0f} ns an event")

        cluster.clear()
        many, before = 10 * EVENTS, servers_cpu_s(cluster)
        yield memory_row("Load", *loading(cluster, longer))
        expect_rows(cluster, many)
        spent = servers_cpu_s(cluster) - before
        each = f"{spent / many * 1e9:,.0f} ns an event"
        yield Row("The servers' CPU time for that, with merges", ms(spent), "", each)
        stored = summed(cluster, "SELECT sum(bytes) FROM system.parts WHERE active")
        yield Row(
            "On their disks", f"{stored >> 20} MiB", "", f"{stored / many:.0f} bytes an event"
        )

        before = servers_cpu_s(cluster)
        scan_s = median_s(TRACELIGHT, "sql", "--clickhouse", cluster.url, SCAN, runs=3)
        each = f"{(servers_cpu_s(cluster) - before) / 3 / many * 1e9:.0f} ns of CPU an event"
        yield Row("A percentile of one field by another, over those", ms(scan_s), "", each)
        yield small_chunks(cluster, scratch)
        yield from with_facts(cluster, scratch)
