"""What tracing costs a real server: Redis under load, against `perf record`. Needs root."""

import os
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from harness import Row
from support.paths import TRACELIGHT
from support.process import Word, run, wait_until
from workload import check_perf_whole, check_whole, perf_record

ROUNDS = 7
REQUESTS = 400_000
CLIENTS = 50
# A read and a write, each with its entry and exit.
EVENTS = 4 * REQUESTS
SCHEDULING = "sched:sched_switch,sched:sched_waking"
# Debian's redis-tools has the server under this name, and starts no service.
REDIS = Path("/usr/bin/redis-check-rdb")


@dataclass(frozen=True)
class Served:
    per_second: float
    cpu_ns: float  # the server's, for one request


class Redis:
    def __init__(self, scratch: Path) -> None:
        self._program, self._socket = scratch / "redis-server", scratch / "redis.sock"
        self._program.symlink_to(REDIS)
        cpus = sorted(os.sched_getaffinity(0))
        self._server_cpu, self._client_cpu = cpus[0], cpus[-1]

    def serve(self, tracer: Sequence[Word]) -> Served:
        """Start a server under the tracer, load it, and end both."""
        options = ("--port", 0, "--unixsocket", self._socket, "--unixsocketperm", 700, "--save", "")
        words = [*tracer, "taskset", "-c", self._server_cpu, self._program, *options]
        log = self._socket.with_suffix(".log")
        with log.open("w") as output:
            process = subprocess.Popen(
                list(map(str, words)), cwd=log.parent, stdout=output, stderr=output
            )
        try:
            wait_until(lambda: self._socket.exists() or process.poll() is not None, "Redis")
            served = self._load() if process.returncode is None else None
        finally:
            self._ask("shutdown", "nosave", status=None)
            process.wait(timeout=120)
        if process.returncode or not served:
            raise RuntimeError(f"{words} exited {process.returncode}:\n{log.read_text()}")
        return served

    def _ask(self, *words: str, status: int | None = 0) -> str:
        return run("redis-cli", "-s", self._socket, *words, status=status).stdout

    def _cpu_s(self) -> float:
        figures = dict(line.split(":") for line in self._ask("info", "cpu").split() if ":" in line)
        return float(figures["used_cpu_sys"]) + float(figures["used_cpu_user"])

    def _load(self) -> Served:
        load = ("-c", CLIENTS, "-n", REQUESTS // 2, "-r", 100_000, "-t", "set,get")
        cpu_s, start_s = self._cpu_s(), time.perf_counter()
        run("taskset", "-c", self._client_cpu, "redis-benchmark", "-q", "-s", self._socket, *load)
        wall_s = time.perf_counter() - start_s
        return Served(REQUESTS / wall_s, (self._cpu_s() - cpu_s) * 1e9 / REQUESTS)


def measure(scratch: Path) -> Iterator[Row]:
    redis, trace, data = Redis(scratch), scratch / "trace", scratch / "perf.data"
    alone, ours, theirs = [], [], []
    for _ in range(ROUNDS):
        alone.append(redis.serve([]))
        ours.append(
            redis.serve([TRACELIGHT, "record", "-o", trace, "--syscalls", "-k", SCHEDULING])
        )
        check_whole(trace, EVENTS)
        theirs.append(redis.serve(perf_record(data, f"raw_syscalls:*,{SCHEDULING}")))
        check_perf_whole(data, EVENTS)

    def medians(figure: Callable[[Served], float]) -> Iterator[float]:
        return (median(map(figure, side)) for side in (alone, ours, theirs))

    base, a, b = medians(lambda served: served.cpu_ns)
    yield Row(
        f"The server's CPU time for a request, {base:,.0f} ns untraced",
        f"{a:,.0f} ns",
        f"{b:,.0f} ns",
        "",
    )
    a, b = (100 * (ns / base - 1) for ns in (a, b))
    yield Row("Slowdown of Redis, by that", f"{a:.0f}%", f"{b:.0f}%", f"1/{b / a:.1f}")
    # The client is the slower of the two, and it pays for the tracer's hooks and shares its CPU.
    base, a, b = medians(lambda served: served.per_second)
    yield Row(f"Requests a second, {base:,.0f} untraced", f"{a:,.0f}", f"{b:,.0f}", f"{a / b:.2f}x")
