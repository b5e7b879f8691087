"""The timeline's server, on 100 million generated events and on a live recording."""

import json
import math
import random
import shutil
import statistics
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import big_trace
from harness import Row, timed
from suites.reader import ms
from support.paths import TRACELIGHT
from support.process import run, tracelight, wait_until
from support.web import Json, Server, Trace, entries, merged

PEER_EVENTS = 5_000_000
VIEWS, VIEW_LANES, VIEW_PIXELS = 200, 40, 1400
CHECKED_TIDS = (1001, 1502, 1903)
LIVE_S = 120
MEMORY_MIB = 512

Items = dict[tuple[int, str, int], list[tuple[int, int, str]]]


def serve(scratch: Path, trace: Path) -> Server:
    return Server(scratch / "home", TRACELIGHT, "ui", "--no-open", trace)


def ask_view(trace: Trace, lanes: list[Json], begin: int, end: int) -> tuple[bytes, int]:
    cell = 1 << max(math.ceil(math.log2((end - begin) / VIEW_PIXELS)), 0)
    ids = ",".join(str(lane["id"]) for lane in lanes)
    route = f"{trace.route}/tiles"
    return trace.server.ask_raw("GET", route, lanes=ids, from_=begin, to=end, cell=cell), cell


def draw_first_picture(trace: Trace) -> None:
    wait_until(lambda: trace.status()["read_to"], "something to draw")
    tile, _ = ask_view(trace, trace.lanes()[:VIEW_LANES], 0, trace.status()["end"])
    if not any(row["at"] for lane in json.loads(tile)["lanes"] for row in lane["rows"]):
        raise RuntimeError("the first picture is empty")


def percentile(values: list[float], which: int) -> float:
    return statistics.quantiles(values, n=100, method="inclusive")[which - 1]


def scan(path: Path, status: Json) -> Items:
    """The spans and notes of a few threads, by tid, kind of lane and row, from `print`."""
    threads = " || ".join(f"$ctx.vtid == {tid}" for tid in CHECKED_TIDS)
    text = tracelight("print", "--format=json", "--event=app:*", "--filter", threads, path).stdout
    items: Items = defaultdict(list)
    nests: dict[int, list[tuple[int, str]]] = defaultdict(list)
    for event in map(json.loads, text.splitlines()):
        at, tid = event["time_ns"] - int(status["origin_ns"]), event["context"]["vtid"]
        name, _, edge = event["event"].partition("_")
        if edge == "begin":
            nests[tid].append((at, name))
        elif edge == "end":
            begin, _ = nests[tid].pop()
            items[tid, "spans", len(nests[tid])].append((begin, at - begin, name))
        elif name == "app:note":
            items[tid, "events", 0].append((at, 0, name))
    for tid, nest in nests.items():
        for depth, (begin, name) in enumerate(nest):
            items[tid, "spans", depth].append((begin, status["end"] - 1 - begin, name))
    return items


def check(tile: Json, lane: Json, items: Items, cell: int, begin: int, end: int) -> None:
    for depth, row in enumerate(entries(tile, lane["id"])):
        got = [(e["at"], e.get("length"), e.get("busy"), e["count"], e["name"]) for e in row]
        want = [
            cells if lane["kind"] == "spans" else (cells[0], None, None, *cells[3:])
            for cells in merged(items[lane["tid"], lane["kind"], depth], cell, begin, end)
        ]
        if got != want:
            raise RuntimeError(f"{lane}, row {depth}, differs from a scan in {begin}..{end}")


def time_views(trace: Trace, path: Path) -> list[float]:
    """Each is new: random lanes, place and zoom. Two lanes of each are checked."""
    status, lanes, dice = trace.status(), trace.lanes(), random.Random(1)
    items = scan(path, status)
    times = []
    for _ in range(VIEWS):
        width = int(status["end"] / 2 ** dice.uniform(0, 20))
        begin, tid = dice.randrange(status["end"] - width + 1), dice.choice(CHECKED_TIDS)
        checked = [x for x in lanes if x.get("tid") == tid and x["kind"] != "instrument"]
        first = dice.randrange(len(lanes) - VIEW_LANES)
        shown = [x for x in lanes[first : first + VIEW_LANES - 2] if x not in checked] + checked
        start = time.perf_counter()
        tile, cell = ask_view(trace, shown, begin, begin + width)
        times.append(time.perf_counter() - start)
        parsed = json.loads(tile)
        for lane in checked:
            check(parsed, lane, items, cell, begin, begin + width)
    return times


def time_clicks(trace: Trace) -> list[float]:
    end, lanes, dice = trace.status()["end"], trace.lanes(kind="spans"), random.Random(2)
    times = []
    for _ in range(50):
        at, start = dice.randrange(end // 2), time.perf_counter()
        item = trace.get("item", lane=dice.choice(lanes)["id"], from_=at, to=at + end // 10)["item"]
        times.append(time.perf_counter() - start)
        if not item["events"][0]["name"].startswith(item["label"]["name"]):
            raise RuntimeError(f"the wrong event for {item}")
    return times


def time_range(trace: Trace, measure: str, route: str, **query: str) -> Row:
    middle, start = trace.status()["end"] // 2, time.perf_counter()
    trace.get(route, from_=middle, to=middle + 10**9, **query)
    return Row(measure, ms(time.perf_counter() - start), "", "")


def within(measure: str, seconds: float, limit_s: float) -> Row:
    return Row(measure, ms(seconds), "", "", ms(limit_s), seconds <= limit_s)


def measure_finished(scratch: Path, events: int = big_trace.EVENTS) -> Iterator[Row]:
    small = big_trace.generate(scratch / "small", PEER_EVENTS)
    path = big_trace.generate(scratch / "big", events)
    run("sync", "--file-system", scratch)
    peer = ("babeltrace2", "-o", "dummy", small)
    peer_s = timed(peer).wall_s

    start = time.perf_counter()
    with serve(scratch, path) as server:
        trace = Trace(server, 1)
        draw_first_picture(trace)
        yield within("First picture", time.perf_counter() - start, 2)
        while trace.status()["state"] == "reading":
            time.sleep(0.05)
        our_ns = (time.perf_counter() - start) * 1e9 / events
        if trace.read().status()["events"] != events:
            raise RuntimeError(f"not all was read: {trace.status()}")
        # Before and after, so that a change in the machine's load falls on both.
        peer_ns = (peer_s + timed(peer).wall_s) / 2 * 1e9 / PEER_EVENTS
        ratio = peer_ns / our_ns
        figures = (f"{our_ns:.0f} ns", f"{peer_ns:.0f} ns", f"{ratio:.1f} times faster")
        yield Row("Fully summarised, per event", *figures, "5 times", ratio >= 5)
        views = time_views(trace, path)
        yield within("A new view of 40 lanes, 95th percentile", percentile(views, 95), 0.05)
        yield Row("The slowest of those views", ms(max(views)), "", "")
        yield Row(
            "A click's details, 95th percentile", ms(percentile(time_clicks(trace), 95)), "", ""
        )
        yield time_range(trace, "The flame graph of one second", "flame")
        yield time_range(trace, "The spans' report of one second", "report", kind="spans")
        mib = server.memory_mib()
        yield Row("Peak resident memory", f"{mib:.0f} MiB", "", "", "512 MiB", mib < MEMORY_MIB)

    start = time.perf_counter()
    with serve(scratch, path) as server:
        trace = Trace(server, 1)
        if trace.status()["state"] != "ready":
            raise RuntimeError("the summaries were not cached")
        draw_first_picture(trace)
        yield within("Opening again, to the first picture", time.perf_counter() - start, 1)
    cache_bytes = sum(file.stat().st_size for file in (scratch / "home" / "cache").iterdir())
    yield Row("Cache on disk, per event", f"{cache_bytes / events:.1f} B", "", "")
    shutil.rmtree(path)


def measure_live(scratch: Path, seconds: int = LIVE_S) -> Iterator[Row]:
    """The age of the newest event in a tile of the last second, asked for 20 times a second."""
    ages, memory = [], []
    with Server(scratch / "home", *big_trace.live_command(scratch, seconds)) as server:
        trace, cell = Trace(server, 1), 1 << 20
        wait_until(lambda: trace.lanes(kind="events"), "the first events")
        lane, origin_ns = trace.lane(kind="events"), int(trace.status()["origin_ns"])
        while (now := time.time_ns() - origin_ns) < (seconds - 1) * 10**9:
            (row,) = trace.rows(lane, cell, from_=max(now - 10**9, 0), to=now + cell)
            ages.append((time.time_ns() - origin_ns - (row[-1]["at"] if row else 0)) / 1e9)
            memory.append(server.memory_mib("VmRSS"))
            time.sleep(0.05)
        status = trace.read().status()
        if status["events"] < seconds * 10**6 or status["discarded"]:
            raise RuntimeError(f"events were lost: {status}")
    yield within(
        "Live: age of the newest event served, 99th percentile", percentile(ages, 99), 0.25
    )
    early, late = memory[len(memory) // 10], memory[-1]
    result = f"{late - early:+.1f} MiB since a tenth of the way"
    yield Row("Live: memory at the end", f"{late:.0f} MiB", "", result, "flat", late < early + 4)


def measure(scratch: Path) -> Iterator[Row]:
    yield from measure_finished(scratch)
    yield from measure_live(scratch)
