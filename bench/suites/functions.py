"""Programs built with -finstrument-functions, under `record --functions` and under uftrace."""

import json
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median

from harness import Row, timed
from support.paths import TRACELIGHT
from support.process import Word, run, tracelight
from workload import PROGRAMS

ROUNDS = 5
GOAL = 1.5
# We record no calls into libraries, so neither need it.
UFTRACE = ("uftrace", "record", "--no-libcall")
UFTRACE_RECORD_BYTES = 16
DUKTAPE = Path("/usr/share/duktape")
WITH_STB = ("-DSTB_IMAGE_IMPLEMENTATION", "-DSTB_IMAGE_WRITE_IMPLEMENTATION", "-DSTBI_ONLY_PNG")
SCRIPT = """
var rows = [];
for (var i = 0; i < 2500; i++) rows.push({ id: i * 7919 % 10007, name: 'row ' + i });
rows = JSON.parse(JSON.stringify(rows)).sort(function (a, b) { return a.id - b.id; });
rows.map(function (row) { return row.name.replace(/[0-9]+/, row.id); }).join();
"""


def count_events(trace: Path) -> int:
    info = json.loads(tracelight("info", "--json", trace).stdout)
    entries, exits = (
        info["event_counts"][f"lttng_ust_cyg_profile:func_{edge}"] for edge in ("entry", "exit")
    )
    if info["discarded"] or entries != exits:
        raise RuntimeError(f"{entries} entries, {exits} exits and {info['discarded']} lost")
    return int(entries + exits)


def check_uftrace_whole(data: Path, log: Path, events: int) -> None:
    """Duktape seeds its hashes with an address, so its calls vary by a few percent."""
    size = sum(file.stat().st_size for file in data.glob("[0-9]*.dat"))
    if "LOST" in log.read_text() or size < 0.95 * events * UFTRACE_RECORD_BYTES:
        raise RuntimeError(f"uftrace wrote {size} bytes for {events} events:\n{log.read_text()}")


def compare(scratch: Path, what: str, command: Sequence[Word], has_goal: bool = True) -> Row:
    trace, data, ours, theirs = scratch / "trace", scratch / "uftrace.data", [], []
    log = scratch / "uftrace.log"
    for _ in range(ROUNDS):
        ours.append(timed([TRACELIGHT, "record", "-o", trace, "--functions", *command]).wall_s)
        events = count_events(trace)
        shutil.rmtree(trace)
        theirs.append(timed([*UFTRACE, "--logfile", log, "-d", data, *command]).wall_s)
        check_uftrace_whole(data, log, events)
        shutil.rmtree(data)
    a, b = median(ours), median(theirs)
    what = f"{what}: {events:,} events, {timed(command).wall_s:.3f} s alone"
    cells = (what, f"{a:.3f} s", f"{b:.3f} s", f"{b / a:.2f}x as fast")
    return Row(*cells, f"{GOAL}x", b >= GOAL * a) if has_goal else Row(*cells)


def build(scratch: Path, name: str, *more: Word) -> Path:
    options = ("-O1", "-finstrument-functions", "-pthread", "-o", scratch / name)
    run("gcc", *options, PROGRAMS / f"{name}.c", *more, "-lm", timeout=300)
    return scratch / name


def measure(scratch: Path) -> Iterator[Row]:
    fibonacci, images = build(scratch, "fibonacci"), build(scratch, "images", *WITH_STB)
    javascript = build(scratch, "javascript", f"-I{DUKTAPE}", DUKTAPE / "duktape.c")
    yield compare(scratch, "A recursive function", [fibonacci, 1, 33])
    yield compare(scratch, "The same in 4 threads", [fibonacci, 4, 30])
    yield compare(scratch, "Duktape running a script", [javascript, SCRIPT])
    yield compare(scratch, "stb coding PNG in 4 threads", [images, 4, 500])
    yield compare(scratch, "A short run, mostly start-up", [fibonacci, 1, 20], has_goal=False)
