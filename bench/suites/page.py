"""The browser's page in Chromium with no GPU, on the loads of the suite `timeline`."""

import json
import shutil
import statistics
from collections.abc import Iterator
from pathlib import Path

import big_trace
from harness import Row
from suites.timeline import LIVE_S, percentile, serve, within
from support.paths import ROOT
from support.process import Word, run
from support.web import Server, Trace
from workload import PROGRAMS

MEMORY_MIB = 200
LEAST_FRAMES = 500


def drive(*words: Word) -> dict[str, list[float]]:
    script = ROOT / "build" / "page-bench.js"
    bundling = ["--bundle", "--platform=node", "--format=esm", "--packages=external"]
    run("npx", "esbuild", PROGRAMS / "page.ts", *bundling, f"--outfile={script}", cwd=ROOT)
    figures: dict[str, list[float]] = json.loads(run("node", script, *words, cwd=ROOT).stdout)
    return figures


def peak_memory(measure: str, samples: list[float]) -> Row:
    mib = max(samples)
    return Row(measure, f"{mib:.0f} MiB", "", "", f"{MEMORY_MIB} MiB", mib < MEMORY_MIB)


def measure_finished(scratch: Path, path: Path) -> Iterator[Row]:
    with serve(scratch, path) as server:
        Trace(server, 1).read()
        figures = drive("roam", server.url)
    frames_s = [ms / 1000 for ms in figures["framesMs"]]
    if len(frames_s) < LEAST_FRAMES:
        raise RuntimeError(f"the view hardly moved: {len(frames_s)} frames were drawn")
    yield within("A frame while zooming and panning, median", statistics.median(frames_s), 0.016)
    yield within("The same, 95th percentile", percentile(frames_s, 95), 0.016)
    yield peak_memory("Peak memory of the page", figures["memoryMib"])


def measure_live(scratch: Path, seconds: int = LIVE_S) -> Iterator[Row]:
    # The load outlasts the measurement, however long the browser takes to start.
    with Server(scratch / "home", *big_trace.live_command(scratch, seconds + 10)) as server:
        figures = drive("follow", server.url, seconds)
        if (status := Trace(server, 1).read().status())["discarded"]:
            raise RuntimeError(f"events were lost: {status}")
    age_s, memory = percentile(figures["agesMs"], 99) / 1000, figures["memoryMib"]
    yield within("Live: age of the newest event on screen, 99th percentile", age_s, 0.25)
    yield peak_memory("Live: peak memory of the page", memory)
    growth = figures["keptMib"][1] - figures["keptMib"][0]
    measure = "Live: its growth in the last three quarters, without garbage"
    yield Row(measure, f"{growth:+.1f} MiB", "", "", "flat", growth < 10)


def measure(scratch: Path) -> Iterator[Row]:
    path = big_trace.generate(scratch / "big")
    yield from measure_finished(scratch, path)
    shutil.rmtree(path)
    yield from measure_live(scratch)
