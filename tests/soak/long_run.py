"""What runs from the soak's start to its end. It is stopped but never killed, and must not grow.

One program is recorded over SSH, and watched live by the UI. The daemon on its host traces it too,
in a session that is rotated, and in others that come and go.
"""

import shutil
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from soak.counts import Reading
from soak.harness import Harness
from soak.processes import find_processes, wait_for_end
from soak.rounds import check_viewer_agrees
from support.paths import TRACELIGHT
from support.sessions import Home
from support.sshd import Sshd

PAUSE_US = 200_000
WATCHED = ("program", "recorder", "supervisor", "agent", "client", "daemon", "ui", "follower")

# What may be added between the second quarter of the time and the last, beside a tenth.
ALLOWANCE = {"memory KiB": 2048, "descriptors": 2, "threads": 2, "mappings": 16}
# The program keeps starting threads, and the timeline has lanes for each, up to its limit.
LANE_KIB = 3


class ResourceUse:
    def __init__(self) -> None:
        self._samples: dict[tuple[str, str], list[int]] = defaultdict(list)

    def sample(self, folder: Path, lanes: int) -> None:
        oldest = {process.role: process for process in reversed(find_processes(folder, *WATCHED))}
        for role, process in oldest.items():
            held = process.resource_use()
            if role == "ui":
                held["memory KiB"] -= LANE_KIB * lanes
            for measure, value in held.items():
                self._samples[role, measure].append(value)

    def _trends(self) -> Iterator[tuple[str, str, float, float]]:
        for (role, measure), values in sorted(self._samples.items()):
            quarter = len(values) // 4
            if quarter:
                yield (
                    role,
                    measure,
                    median(values[quarter : 2 * quarter]),
                    median(values[-quarter:]),
                )

    def table(self) -> str:
        rows: dict[str, str] = defaultdict(str)
        for role, measure, early, late in self._trends():
            rows[role] += f"  {measure} {early:.0f} > {late:.0f}".ljust(len(measure) + 18)
        return "\n".join(f"{role:9}{row.rstrip()}" for role, row in rows.items())

    def check(self) -> None:
        for role, measure, early, late in self._trends():
            assert late - early <= 0.1 * abs(early) + ALLOWANCE[measure], (
                f"the {role}'s {measure} grew"
            )


def run_short_session(harness: Harness, home: Home) -> None:
    """A session that comes and goes while the program runs."""
    path = harness.folder / "short"
    mode = harness.random.choice(["--consumers=1", "--consumers=2", "--flight-recorder"])
    home("create", "short", "-o", path, mode)
    home("enable-channel", "-u", "channel0", *harness.buffers())
    home("enable-event", "-u", "test:*", *["--filter=n & 1"] * harness.chance(0.3))
    if harness.chance(0.2):
        home("enable-event", "-k", "--syscall", "getpgrp")
        home("track", "-k", "--vpid", find_processes(harness.folder, "program")[0].pid)
    home("start")
    harness.pause_some(*WATCHED)
    home("list", "-u")
    home("destroy", "short")
    Reading().add(path)
    shutil.rmtree(path)


def run_long(harness: Harness, is_over: threading.Event, resources: ResourceUse) -> Reading:
    rotated, chunks = harness.folder / "rotated", Reading()
    with Sshd(harness.folder / "sshd") as host:
        host.home.start(
            "rotated", rotated, "test:*", buffers=("--subbuf-size=4k", "--num-subbuf=4")
        )
        options = ("-e", "test:*", "-i", "clock-profiler", "-i", "locks", "-o", str(harness.trace))
        words = ("record", "--host", "board", *options, *map(str, harness.workload.command))
        client = harness.start(TRACELIGHT, *words, env=host.environment)
        harness.workload.wait_for_progress()
        follower = harness.start(TRACELIGHT, "print", "--follow", harness.trace)
        with harness.viewer.opened(harness.trace) as viewed:
            while not is_over.wait(1):
                run_short_session(harness, host.home)
                host.home("rotate", "rotated")
                (chunk,) = rotated.glob("archives/*")
                chunks.add(chunk)
                shutil.rmtree(chunk)
                harness.viewer.look(viewed)
                resources.sample(harness.folder, harness.viewer.lane_count(viewed))
                if harness.chance(0.1):
                    host.wire.cut()
                    time.sleep(1)
            harness.workload.stop()
            harness.expect_exit(client, 0)
            harness.expect_exit(follower, 0)
            check_viewer_agrees(harness, viewed, harness.trace)
        host.home("destroy", "rotated")
        wait_for_end(harness.folder, *(role for role in WATCHED if role != "ui"))
    harness.workload.check_counts(chunks.add(rotated))
    streamed = Reading().add(harness.trace)
    harness.workload.check_counts(streamed)
    return streamed
