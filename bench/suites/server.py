"""What a default `record` costs real servers, against `perf record` of the same. Needs root."""

import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from harness import Row
from servers import ON_SERVER_CPU, Nginx, Postgres, Redis, Server
from support.paths import TRACELIGHT
from support.process import Word, wait_until
from workload import check_perf_whole, check_whole, perf_record_as_default

ROUNDS = 5
# A read and a write, each with its entry and exit.
LEAST_EVENTS_PER_REQUEST = 4


@dataclass(frozen=True)
class Served:
    requests: int
    per_second: float
    cpu_ns: float  # of the whole machine for one request, until the tracer has ended


def machine_busy_s() -> float:
    """A clock that runs for each CPU that is busy. Only idle time is counted finer than ticks."""
    lines = [line.split() for line in Path("/proc/stat").read_text().splitlines()]
    cpu_count = sum(line[0].startswith("cpu") for line in lines) - 1
    idle, waiting, stolen = (int(lines[0][column]) for column in (4, 5, 8))
    return cpu_count * time.monotonic() - (idle + waiting + stolen) / os.sysconf("SC_CLK_TCK")


def serve(server: Server, tracer: Sequence[Word]) -> Served:
    """Start the server under the tracer, load it, and end both."""
    words = [str(word) for word in (*tracer, *ON_SERVER_CPU, *server.command)]
    log = server.pid_file.with_name("log")
    with log.open("w") as output:
        process = subprocess.Popen(words, cwd=log.parent, stdout=output, stderr=output)
    try:
        wait_until(lambda: process.poll() is not None or server.is_ready(), server.name)
        if process.returncode is None:
            busy_s, start_s = machine_busy_s(), time.perf_counter()
            requests = server.load()
            wall_s = time.perf_counter() - start_s
    finally:
        is_running = process.poll() is None
        if is_running:
            os.kill(int(server.pid_file.read_text().split()[0]), signal.SIGTERM)
        process.wait(timeout=120)
    if process.returncode or not is_running:
        raise RuntimeError(f"{words} exited {process.returncode}:\n{log.read_text()}")
    return Served(requests, requests / wall_s, (machine_busy_s() - busy_s) * 1e9 / requests)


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
    yield Row(what, f"{a:,.0f}", f"{b:,.0f}", f"{a / b:.2f}x", "above 1x", a > b)
    base, a, b = (median(each.cpu_ns for each in side) for side in (alone, ours, theirs))
    what = f"{server.name}: all CPU time for a request"
    yield Row(f"{what}, untraced", f"{base:,.0f} ns", "", "")
    yield Row(what, f"{a:,.0f} ns", f"{b:,.0f} ns", f"{a / b:.2f}x")
    a, b = (100 * (ns / base - 1) for ns in (a, b))
    yield Row(f"{server.name}: added to that", f"{a:.0f}%", f"{b:.0f}%", "")


def measure(scratch: Path) -> Iterator[Row]:
    kinds: list[Callable[[Path], Server]] = [Redis, Nginx, Postgres]
    for number, kind in enumerate(kinds):
        folder = scratch / f"server{number}"
        folder.mkdir()
        yield from compare(kind(folder), scratch)
