"""Seeded runs of an imaginary service, so that statistics are tested without a machine's noise."""

import json
import math
import random
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path

from support.generators.scripted import Samples, thread
from support.paths import ROOT

US, MS = 1_000, 1_000_000
WORK_NS = {"decode": 600 * US, "checksum": 400 * US, "render": 1500 * US, "log": 50 * US}
SAMPLE_PERIOD_NS = MS


def generate(
    folder: Path,
    seed: int,
    requests: int = 400,
    work_ns: Mapping[str, int] = WORK_NS,
    writes: int = 2,
    slower: float = 1,
    speed_spread: float = 0.01,
) -> Samples:
    """
    Each `app:req` does its work, a read, its writes, and by chance a futex. The machine's speed
    differs from run to run by `speed_spread`, and wanders within one. Call write() on the result.
    """
    chance, script, who = random.Random(seed), Samples(folder), thread(7)
    slowness, wander = slower * chance.lognormvariate(0, speed_spread), 0.0
    now, until_sample_ns = 1000, chance.randrange(SAMPLE_PERIOD_NS)

    def call(name: str) -> None:
        nonlocal now
        begin, now = now + 1, now + chance.randrange(2 * US, 4 * US)
        script.call(begin, now - 1, name, who, 0)

    for _ in range(20):
        call("mmap")
    for _ in range(requests):
        wander = 0.9 * wander + chance.gauss(0, 0.01)
        script.user(now, "app:req_begin", who)
        call("read")
        for function, usual_ns in work_ns.items():
            length_ns = int(usual_ns * slowness * math.exp(wander + chance.gauss(0, 0.15)))
            while until_sample_ns < length_ns:
                script.sample(now + until_sample_ns, ["main", "serve", function])
                until_sample_ns += SAMPLE_PERIOD_NS
            now, until_sample_ns = now + length_ns, until_sample_ns - length_ns
        for name in ["write"] * writes + ["futex"] * (chance.random() < 0.3):
            call(name)
        script.user(now, "app:req_end", who)
        now += int(chance.expovariate(1 / MS)) + 1
    return script


if __name__ == "__main__":  # FOLDER SEED WORK-AS-JSON, for the page's tests
    trace = generate(Path(sys.argv[1]), int(sys.argv[2]), work_ns=json.loads(sys.argv[3])).write()
    (trace / ".tracelight/instruments").mkdir(parents=True)
    shutil.copy(ROOT / "instruments/clock-profiler.xml", trace / ".tracelight/instruments")
