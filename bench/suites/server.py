"""What a default `record` costs real servers, against `perf record` of the same. Needs root."""

import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from harness import MachineCpu, Row
from servers import ON_SERVER_CPU, Nginx, Postgres, Redis, Server
from support.paths import TRACELIGHT
from support.process import Word, wait_until
from workload import check_perf_whole, check_whole, perf_record_as_default

ROUNDS = 7
# A read and a write, each with its entry and exit.
LEAST_EVENTS_PER_REQUEST = 4


@dataclass(frozen=True)
class Served:
    requests: int
    per_second: float
    cpu_ns: float  # of the whole machine for one request, until the tracer has ended
    server_ns: float  # the server's own share of that


def tree_cpu_s(pid: int) -> float:
    """Of a process and its children, living or waited for."""
    listing = Path(f"/proc/{pid}/task/{pid}/children")
    while True:
        # A child that is waited for meanwhile would be missed, or counted twice.
        children = listing.read_text().split()
        with suppress(FileNotFoundError, ProcessLookupError):
            stats = [Path(f"/proc/{each}/stat").read_text() for each in (pid, *children)]
            if listing.read_text().split() == children:
                ticks = (word for stat in stats for word in stat.rpartition(")")[2].split()[11:15])
                return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


@contextmanager
def started(server: Server, tracer: Sequence[Word]) -> Iterator[int]:
    """Gives the server's process id. On leaving, both it and its tracer have ended."""
    words = [str(word) for word in (*tracer, *ON_SERVER_CPU, *server.command)]
    log = server.pid_file.with_name("log")
    with log.open("w") as output:
        process = subprocess.Popen(words, cwd=log.parent, stdout=output, stderr=output)
    try:
        wait_until(lambda: process.poll() is not None or server.is_ready(), server.name)
        if process.returncode is None:
            yield server.pid()
    finally:
        is_running = process.poll() is None
        if is_running:
            os.kill(server.pid(), signal.SIGTERM)
        process.wait(timeout=120)
    if process.returncode or not is_running:
        raise RuntimeError(f"{words} exited {process.returncode}:\n{log.read_text()}")


def serve(server: Server, tracer: Sequence[Word]) -> Served:
    with ExitStack() as until_ended, started(server, tracer) as pid:
        machine = until_ended.enter_context(MachineCpu())
        server_s, start_s = tree_cpu_s(pid), time.perf_counter()
        requests = server.load()
        wall_s = time.perf_counter() - start_s
        server_s = tree_cpu_s(pid) - server_s
    each_ns = 1e9 / requests
    return Served(requests, requests / wall_s, machine.cpu_s * each_ns, server_s * each_ns)


def compare(server: Server, scratch: Path) -> Iterator[Row]:
    trace, data = scratch / "trace", scratch / "perf.data"
    alone, ours, theirs = [], [], []
    for _ in range(ROUNDS):
        alone.append(serve(server, []))
        ours.append(serve(server, [TRACELIGHT, "record", "-o", trace, "--"]))
        check_whole(trace, LEAST_EVENTS_PER_REQUEST * ours[-1].requests)
        theirs.append(serve(server, perf_record_as_default(data)))
        check_perf_whole(data, LEAST_EVENTS_PER_REQUEST * theirs[-1].requests)

    base, a, b = (median(each.per_second for each in side) for side in (alone, ours, theirs))
    what = f"{server.name}: requests a second"
    yield Row(f"{what}, untraced", f"{base:,.0f}", "", "")
    # A machine's speed drifts, so each run is compared with its neighbour.
    ratio = median(x.per_second / y.per_second for x, y in zip(ours, theirs, strict=True))
    yield Row(what, f"{a:,.0f}", f"{b:,.0f}", f"{ratio:.2f}x", "above 1x", ratio > 1)
    base, a, b = (median(each.cpu_ns for each in side) for side in (alone, ours, theirs))
    what = f"{server.name}: all CPU time for a request"
    yield Row(f"{what}, untraced", f"{base:,.0f} ns", "", "")
    yield Row(what, f"{a:,.0f} ns", f"{b:,.0f} ns", f"{a / b:.2f}x")
    a, b = (100 * (ns / base - 1) for ns in (a, b))
    yield Row(f"{server.name}: added to that", f"{a:.0f}%", f"{b:.0f}%", "")
    # Where the client is the slower of the two, only this shows what the server could serve.
    base, a, b = (median(each.server_ns for each in side) for side in (alone, ours, theirs))
    what = f"{server.name}: its own CPU time for a request, {base:,.0f} ns untraced"
    yield Row(what, f"{a:,.0f} ns", f"{b:,.0f} ns", f"{a / b:.2f}x")


def measure(scratch: Path) -> Iterator[Row]:
    kinds: list[Callable[[Path], Server]] = [Redis, Nginx, Postgres]
    for number, kind in enumerate(kinds):
        folder = scratch / f"server{number}"
        folder.mkdir()
        yield from compare(kind(folder), scratch)
