"""`why` and `pack` on 10 million events: whole processes, with the files in the page cache."""

import json
import statistics
from collections.abc import Iterator
from pathlib import Path

import big_trace
from harness import Row, peak_rss_mib, timed
from suites.reader import ms
from support.paths import ROOT, TRACELIGHT
from support.process import run, tracelight
from support.programs import compile_program

EVENTS = 10_000_000
MEMORY_MIB = 256


def record_service(scratch: Path) -> Path:
    """With 100 writes in each reply, a request makes about 230 events."""
    trace, log = scratch / "service", scratch / "service.log"
    source = ROOT / "examples" / "pipeline.c"
    program = compile_program(scratch / "pipeline", source, "-DLOG_WRITES=100")
    tracelight("record", "-o", trace, "-i", "default", "-i", "locks", program, log, 44_000)
    log.unlink()
    info = json.loads(tracelight("info", "--json", trace).stdout)
    if info["events"] < EVENTS or info["discarded"]:
        raise RuntimeError(f"{trace} has {info['events']} events, and lost {info['discarded']}")
    return trace


def measure_why(title: str, trace: Path) -> Iterator[Row]:
    words = (TRACELIGHT, "why", "--span", "request", "--percentile", "99", trace)
    first, again = [], []
    for _ in range(3):
        first.append(timed(words).wall_s)
        again += [timed(words, is_first=False).wall_s for _ in range(3)]
    first_s, again_s, mib = statistics.median(first), statistics.median(again), peak_rss_mib(*words)
    yield Row(f"`why`, {title}", ms(first_s), "", "", "2 s", first_s < 2)
    yield Row("The same, asked again", ms(again_s), "", "", "200 ms", again_s < 0.2)
    yield Row("Its memory", f"{mib:.1f} MiB", "", "", f"{MEMORY_MIB} MiB", mib < MEMORY_MIB)


def measure(scratch: Path) -> Iterator[Row]:
    service = record_service(scratch)
    generated = big_trace.generate(scratch / "generated", EVENTS)
    run("sync", "--file-system", scratch)
    yield from measure_why("the example service", service)
    yield from measure_why("4 million spans in 1,000 threads", generated)

    archive = scratch / "service.tar.zst"
    wall_s = timed([TRACELIGHT, "pack", "--with-source", "-o", archive, service]).wall_s
    size = sum(path.stat().st_size for path in service.rglob("*"))
    yield Row(
        "`pack`, the example service",
        ms(wall_s),
        "",
        f"1/{size / archive.stat().st_size:.0f} of the size",
    )
