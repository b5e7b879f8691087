"""Streaming and control through a real sshd on loopback."""

import os
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from harness import Row, timed
from support.process import run, wait_until
from support.sshd import Sshd
from support.web import Json, Server
from workload import build_emit, take_trace

ROUNDS = 3
PER_SECOND = 2_000_000
SECONDS = 8
FLAT_OUT_EVENTS = 20_000_000
CUT_S = 2
ONE_WAY_S = 0.05
KINDS = {"integer": "one integer", "mixed": "four mixed fields"}

# With the rings, this holds under a second of events, so a link that falls behind loses some.
SPOOL = "--spool-size=32M"


def record(host: Sshd, trace: Path, *words: str | int | Path) -> float:
    """Returns the seconds from starting the client until the whole trace is here."""
    command = (host.program, "record", "--host=board", SPOOL, "-e", "bench:*", "-o", trace)
    settings = (f"{name}={value}" for name, value in host.environment.items())
    return timed(["env", *settings, *command, *words], stdin=subprocess.DEVNULL).wall_s


def streaming(host: Sshd, emit: Path, trace: Path, kind: str, per_second: int) -> Iterator[Row]:
    count = per_second * SECONDS
    before = host.wire.bytes_down
    lag_s = record(host, trace, emit, kind, 1, count, per_second) - SECONDS
    sent = host.wire.bytes_down - before
    files = [file for file in trace.rglob("*") if file.is_file()]
    stored = sum(file.stat().st_size for file in files)
    cached = sum(map(int, run("fincore", "-nbo", "RES", *files).stdout.split()))
    events, lost = take_trace(trace)
    cells = (f"{lost:,} lost", "", f"whole {lag_s:.2f} s later", "no loss")
    is_whole = (events, lost) == (count, 0)
    what = f"{per_second / 1e6:.0f} million events/s for {SECONDS} s, {KINDS[kind]}"
    yield Row(what, *cells, is_whole and lag_s < 2)
    sizes = (f"{sent / count:.1f} bytes", f"{stored / count:.1f} as CTF", f"{sent / stored:.2f}")
    yield Row("the same, on the wire for each event", *sizes, "0.5", sent <= stored / 2)
    sizes = (f"{cached >> 20} MiB", f"{stored >> 20} MiB as CTF", f"{cached / stored:.2f}")
    yield Row("the same, left in the file cache here", *sizes, "0.25", cached <= stored / 4)


def flat_out(host: Sshd, emit: Path, trace: Path) -> Row:
    def rate() -> float:
        wall_s = record(host, trace, "--blocking", emit, "mixed", 1, FLAT_OUT_EVENTS)
        if take_trace(trace) != (FLAT_OUT_EVENTS, 0):
            raise RuntimeError("a blocking recording lost events")
        return FLAT_OUT_EVENTS / wall_s

    rate_text = f"{median(rate() for _ in range(ROUNDS)) / 1e6:.1f} million/s"
    return Row("Flat out with `--blocking`, four mixed fields", rate_text, "", "")


def cut_off(host: Sshd, emit: Path, trace: Path) -> Row:
    """The command reads the ticks of its parent, the recorder, once spool and rings are full."""
    os.mkfifo(gate := host.directory / "gate")
    ticks = "awk '{ print $14 + $15 }' /proc/$PPID/stat"
    script = f"echo ready; cat gate; {emit} mixed 1 5000000 >/dev/null; {ticks}; sleep {CUT_S}"
    words = ("record", "--host=board", SPOOL, "-e", "bench:*", "-o", trace, "sh", "-c")
    with host.spawn(*words, f"{script}; {ticks}; touch done") as client:
        assert client.stdout
        client.stdout.readline()
        host.wire.is_down = True
        host.wire.cut()
        gate.write_text("")
        wait_until((host.directory / "done").exists, "the command to finish")
        host.wire.is_down = False
        before, after = map(int, client.stdout.read().split())
        client.wait()
    if not take_trace(trace)[1]:
        raise RuntimeError("the spool was never full")
    share = (after - before) / os.sysconf("SC_CLK_TCK") / CUT_S
    what = "The recorder's share of a CPU, with the link cut and the spool full"
    return Row(what, f"{share:.0%}", "", "", "5%", share <= 0.05)


def control(host: Sshd, scratch: Path) -> Iterator[Row]:
    """On the connection that `tracelight ui` keeps, over a link that is made slow."""
    words = (host.program, "ui", "--no-open")
    with Server(host.folder / "client", *words, env=host.environment) as server:

        def took_s(request: Json) -> float:
            start = time.perf_counter()
            reply = server.ask("POST", "control", request, host="board")
            if "error" in reply:
                raise RuntimeError(reply["error"])
            return time.perf_counter() - start

        server.ask("POST", "hosts/connect", host="board")
        took_s({"verb": "create", "name": "bench", "current": True, "path": str(scratch / "kept")})
        rounds: list[list[Json]] = [
            [
                {"verb": "enable-event", "domain": "ust", "rule": {"pattern": f"bench:{number}"}},
                {"verb": "start"},
                {"verb": "stop"},
            ]
            for number in range(ROUNDS)
        ]
        host.wire.delay_s = ONE_WAY_S
        times = [[took_s(request) for request in requests] for requests in rounds]
        host.wire.delay_s = 0
        took_s({"verb": "destroy"})
    for request, samples in zip(rounds[0], zip(*times, strict=True), strict=True):
        trips = median(samples) / (2 * ONE_WAY_S)
        cells = (f"{median(samples) * 1000:.0f} ms", f"{2000 * ONE_WAY_S:.0f} ms round trip")
        yield Row(f"`{request['verb']}`", *cells, f"{trips:.2f}", "one round trip", trips < 1.5)


def measure(scratch: Path) -> Iterator[Row]:
    emit, trace = build_emit(scratch / "emit"), scratch / "trace"
    with Sshd(scratch / "sshd") as host:
        yield from streaming(host, emit, trace, "integer", PER_SECOND)
        yield from streaming(host, emit, trace, "mixed", PER_SECOND)
        yield from streaming(host, emit, trace, "mixed", 2 * PER_SECOND)
        yield flat_out(host, emit, trace)
        yield cut_off(host, emit, trace)
        yield from control(host, scratch)
