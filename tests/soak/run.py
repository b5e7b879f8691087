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
from soak.harness import Harness
from soak.long_run import PAUSE_US, ResourceUse, run_long
from soak.processes import in_the_kernel, wait_for_end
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
        self.totals: Counter[str] = Counter()
        self.faults = 0
        self.bpf_objects: set[tuple[str, str]] = set()
        self._lock = threading.Lock()  # guards the three above

    def fail(self, what: str, *details: str) -> None:
        with self._lock:
            self.faults += 1
            print(f"FAILED: {what}", *details, traceback.format_exc(), sep="\n", flush=True)

    def run_checked(self, name: str, harness: Harness, act: Callable[[Harness], Reading]) -> bool:
        try:
            reading = act(harness)
        except Exception:
            self.fail(
                f"{name}, kept in {harness.folder}",
                *harness.history[-20:],
                harness.log_text()[-2000:],
            )
            return False
        with self._lock:
            self.bpf_objects |= harness.bpf_objects
            self.totals.update(word.split()[0] for word in harness.history if "Process" in word)
            self.totals.update(
                {name: 1, "read": reading.events.total(), "lost": reading.lost.total()}
            )
        return True

    def run_rounds(self, names: list[str], seeds: "itertools.count[int]") -> None:
        while not self.is_over.is_set():
            seed = next(seeds)
            name = random.Random(f"round {seed}").choice(names)
            (folder := self.folder / f"{name}-{seed}").mkdir()
            harness = Harness(folder, seed, self.program, self.viewer)

            def to_the_end(harness: Harness, name: str = name) -> Reading:
                reading = ROUNDS[name](harness)
                wait_for_end(harness.folder)
                return reading

            has_passed = self.run_checked(name, harness, to_the_end)
            harness.clear()
            if has_passed:
                shutil.rmtree(folder)

    def keep_long_run(self, seed: int, resources: ResourceUse) -> None:
        harness = Harness(self.folder / "long-run", seed, self.program, self.viewer)
        harness.workload = Workload(self.program, harness.folder, PAUSE_US)
        self.run_checked(
            "long-run", harness, lambda harness: run_long(harness, self.is_over, resources)
        )

    def check_nothing_is_left(self) -> None:
        wait_for_end(self.folder)
        wait_until(lambda: not in_the_kernel(self.bpf_objects), "the kernel to let go")
        # What a killed recorder leaves, its user's next one removes.
        home = {"TRACELIGHT_HOME": str(self.folder / "last")}
        tracelight("record", "-o", self.folder / "last/trace", "-e", "test:*", "true", env=home)
        assert not (left := os.listdir(SHARED_MEMORY)), f"in {SHARED_MEMORY}: {left}"


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev soak")
    parser.add_argument("minutes", nargs="?", type=float, default=20)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument("--only", action="append", choices=ROUNDS, help="run only such rounds")
    options = parser.parse_args()
    if os.getppid() != 1:
        parser.error("it signals what it finds in /proc, so start it with ./dev soak")
    run("mount", "-t", "tmpfs", "none", SHARED_MEMORY)
    folder = Path(tempfile.mkdtemp(prefix="tracelight-soak-"))
    (folder / "long-run").mkdir()
    print(f"Soaking for {options.minutes:g} minutes, with --seed {options.seed}", flush=True)

    resources, seeds = ResourceUse(), itertools.count(options.seed)
    with Server(folder / "long-run/home", TRACELIGHT, "ui", "--no-open") as server:
        soak = Soak(folder, Viewer(server))
        threads = [threading.Thread(target=soak.keep_long_run, args=(options.seed, resources))]
        threads += [
            threading.Thread(target=soak.run_rounds, args=(options.only or list(ROUNDS), seeds))
            for _ in range(ROUNDS_AT_ONCE)
        ]
        for thread in threads:
            thread.start()
        time.sleep(60 * options.minutes)
        soak.is_over.set()
        for thread in threads:
            thread.join()

    for check in (resources.check, soak.check_nothing_is_left):
        try:
            check()
        except AssertionError:
            soak.fail("at the end")
    print(resources.table())
    print(", ".join(f"{count:,} {what}" for what, count in sorted(soak.totals.items())))
    print(f"{soak.faults} faults; see {folder}" if soak.faults else "No faults")
    if not soak.faults:
        shutil.rmtree(folder)
    return 1 if soak.faults else 0


if __name__ == "__main__":
    sys.exit(main())
