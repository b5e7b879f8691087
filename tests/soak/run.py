"""The soak. `./dev soak` starts it as root, in mount and pid namespaces of its own."""

import argparse
import itertools
import os
import random
import shutil
import sys
import tempfile
import threading
import time
import traceback
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from soak.counts import Reading, Workload
from soak.harness import Stage
from soak.long_run import PAUSE_US, Holdings, reside
from soak.processes import in_the_kernel, see_end_of
from soak.rounds import ROUNDS
from soak.viewer import Viewer
from support.paths import TRACELIGHT
from support.process import run, tracelight, wait_until
from support.programs import compile_program
from support.web import Server

ROUNDS_AT_ONCE = 2
SHARED_MEMORY = Path("/dev/shm")


class Soak:
    def __init__(self, folder: Path, viewer: Viewer) -> None:
        self.folder, self.viewer = folder, viewer
        self.program = compile_program(folder / "churn", "churn.c", "provider.c")
        self.is_over = threading.Event()
        self.tally: Counter[str] = Counter()
        self.faults = 0
        self.bpf_objects: set[tuple[str, str]] = set()
        self._lock = threading.Lock()  # guards the three above

    def fail(self, what: str, *details: str) -> None:
        with self._lock:
            self.faults += 1
            print(f"FAILED: {what}", *details, traceback.format_exc(), sep="\n", flush=True)

    def play(self, name: str, stage: Stage, act: Callable[[Stage], Reading]) -> bool:
        try:
            reading = act(stage)
        except Exception:
            self.fail(f"{name}, kept in {stage.folder}", *stage.story[-20:], stage.said()[-2000:])
            return False
        with self._lock:
            self.bpf_objects |= stage.bpf_objects
            self.tally.update(word.split()[0] for word in stage.story if "Party" in word)
            self.tally.update(
                {name: 1, "read": reading.events.total(), "lost": reading.lost.total()}
            )
        return True

    def play_rounds(self, names: list[str], seeds: "itertools.count[int]") -> None:
        while not self.is_over.is_set():
            seed = next(seeds)
            name = random.Random(f"round {seed}").choice(names)
            (folder := self.folder / f"{name}-{seed}").mkdir()
            stage = Stage(folder, seed, self.program, self.viewer)

            def to_the_end(stage: Stage, name: str = name) -> Reading:
                reading = ROUNDS[name](stage)
                see_end_of(stage.folder)
                return reading

            has_passed = self.play(name, stage, to_the_end)
            stage.clear()
            if has_passed:
                shutil.rmtree(folder)

    def keep_residents(self, seed: int, holdings: Holdings) -> None:
        stage = Stage(self.folder / "residents", seed, self.program, self.viewer)
        stage.workload = Workload(self.program, stage.folder, PAUSE_US)
        self.play("residents", stage, lambda stage: reside(stage, self.is_over, holdings))

    def check_nothing_is_left(self) -> None:
        see_end_of(self.folder)
        wait_until(lambda: not in_the_kernel(self.bpf_objects), "the kernel to let go")
        # What a killed recorder leaves, its user's next one removes.
        home = {"TRACELIGHT_HOME": str(self.folder / "last")}
        tracelight("record", "-o", self.folder / "last/trace", "-e", "test:*", "true", env=home)
        assert not (left := os.listdir(SHARED_MEMORY)), f"in {SHARED_MEMORY}: {left}"


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev soak")
    parser.add_argument("minutes", nargs="?", type=float, default=20)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument("--only", action="append", choices=ROUNDS, help="play only such rounds")
    options = parser.parse_args()
    if os.getppid() != 1:
        parser.error("it signals what it finds in /proc, so start it with ./dev soak")
    run("mount", "-t", "tmpfs", "none", SHARED_MEMORY)
    folder = Path(tempfile.mkdtemp(prefix="tracelight-soak-"))
    (folder / "residents").mkdir()
    print(f"Soaking for {options.minutes:g} minutes, with --seed {options.seed}", flush=True)

    holdings, seeds = Holdings(), itertools.count(options.seed)
    with Server(folder / "residents/home", TRACELIGHT, "ui", "--no-open") as server:
        soak = Soak(folder, Viewer(server))
        threads = [threading.Thread(target=soak.keep_residents, args=(options.seed, holdings))]
        threads += [
            threading.Thread(target=soak.play_rounds, args=(options.only or list(ROUNDS), seeds))
            for _ in range(ROUNDS_AT_ONCE)
        ]
        for thread in threads:
            thread.start()
        time.sleep(60 * options.minutes)
        soak.is_over.set()
        for thread in threads:
            thread.join()

    for check in (holdings.check, soak.check_nothing_is_left):
        try:
            check()
        except AssertionError:
            soak.fail("at the end")
    print(holdings.table())
    print(", ".join(f"{count:,} {what}" for what, count in sorted(soak.tally.items())))
    print(f"{soak.faults} faults; see {folder}" if soak.faults else "No faults")
    if not soak.faults:
        shutil.rmtree(folder)
    return 1 if soak.faults else 0


if __name__ == "__main__":
    sys.exit(main())
