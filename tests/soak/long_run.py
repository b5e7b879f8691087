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
from soak.harness import Stage
from soak.processes import parties, see_end_of
from soak.rounds import see_viewer_agree
from support.paths import TRACELIGHT
from support.sessions import Home
from support.sshd import Sshd

PAUSE_US = 200_000
WATCHED = ("program", "recorder", "supervisor", "agent", "client", "daemon", "ui", "follower")

# What may be added between the second quarter of the time and the last, beside a tenth.
ALLOWANCE = {"memory KiB": 2048, "descriptors": 2, "threads": 2, "mappings": 16}
# The program keeps starting threads, and the timeline has lanes for each, up to its limit.
LANE_KIB = 3


class Holdings:
    def __init__(self) -> None:
        self._samples: dict[tuple[str, str], list[int]] = defaultdict(list)

    def sample(self, folder: Path, lanes: int) -> None:
        oldest = {party.role: party for party in reversed(parties(folder, *WATCHED))}
        for role, party in oldest.items():
            held = party.holdings()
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


def visit(stage: Stage, home: Home) -> None:
    """A session that comes and goes while the program runs."""
    path = stage.folder / "visitor"
    mode = stage.random.choice(["--consumers=1", "--consumers=2", "--flight-recorder"])
    home("create", "visitor", "-o", path, mode)
    home("enable-channel", "-u", "channel0", *stage.buffers())
    home("enable-event", "-u", "test:*", *["--filter=n & 1"] * stage.chance(0.3))
    if stage.chance(0.2):
        home("enable-event", "-k", "--syscall", "getpgrp")
        home("track", "-k", "--vpid", parties(stage.folder, "program")[0].pid)
    home("start")
    stage.pause_some(*WATCHED)
    home("list", "-u")
    home("destroy", "visitor")
    Reading().add(path)
    shutil.rmtree(path)


def reside(stage: Stage, is_over: threading.Event, holdings: Holdings) -> Reading:
    witness, chunks = stage.folder / "witness", Reading()
    with Sshd(stage.folder / "sshd") as host:
        host.home.start(
            "witness", witness, "test:*", buffers=("--subbuf-size=4k", "--num-subbuf=4")
        )
        options = ("-e", "test:*", "-i", "clock-profiler", "-i", "locks", "-o", str(stage.trace))
        words = ("record", "--host", "board", *options, *map(str, stage.workload.command))
        client = stage.start(TRACELIGHT, *words, env=host.environment)
        stage.workload.see_progress()
        follower = stage.start(TRACELIGHT, "print", "--follow", stage.trace)
        with stage.viewer.opened(stage.trace) as viewed:
            while not is_over.wait(1):
                visit(stage, host.home)
                host.home("rotate", "witness")
                (chunk,) = witness.glob("archives/*")
                chunks.add(chunk)
                shutil.rmtree(chunk)
                stage.viewer.look(viewed)
                holdings.sample(stage.folder, stage.viewer.lane_count(viewed))
                if stage.chance(0.1):
                    host.wire.cut()
                    time.sleep(1)
            stage.workload.stop()
            stage.see_exit(client, 0)
            stage.see_exit(follower, 0)
            see_viewer_agree(stage, viewed, stage.trace)
        host.home("destroy", "witness")
        see_end_of(stage.folder, *(role for role in WATCHED if role != "ui"))
    stage.workload.settle(chunks.add(witness))
    streamed = Reading().add(stage.trace)
    stage.workload.settle(streamed)
    return streamed
