"""Read + lost = emitted: what tests/programs/soak/churn.c says that it did, against a trace."""

import re
import struct
import subprocess
import tempfile
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from support.paths import TRACELIGHT
from support.process import Word, wait_until

SLOTS = 4
LEDGER = struct.Struct(f"q{2 * SLOTS}q")
NUMBER = re.compile(rb"source = (\d+), n = (\d+)")
LOSS = re.compile(r'Tracer discarded (\d+) events? .* within stream "[^"]*/(ust|kernel)/([^"]*)"')
ADMISSION = re.compile("the last events may be missing|recording ended early")
# SIGKILL can cut a write short.
CUT_SHORT = re.compile(r".*the recorder did not finish.*\n(.* claims \d+ bytes, \d+ remain\n)+")
READ_IN_PART = 3


@dataclass
class Reading:
    """Of one trace, or of its chunks in turn."""

    events: Counter[str] = field(default_factory=Counter)
    lost: Counter[str] = field(default_factory=Counter)
    latest: list[int] = field(default_factory=lambda: [-1] * SLOTS)
    said: str = ""

    def add(self, path: Path) -> "Reading":
        """Insists on no damage but at its end, and on each slot's events once and in order."""
        words: list[Word] = [TRACELIGHT, "print", "--event=test:*", "--event=*_getpgrp", path]
        with tempfile.TemporaryFile("w+") as errors:
            with subprocess.Popen(
                [*map(str, words)], stdout=subprocess.PIPE, stderr=errors
            ) as reader:
                assert reader.stdout
                for line in reader.stdout:
                    self._take(line)
            errors.seek(0)
            said = errors.read()
        self.said = "".join(line for line in said.splitlines(True) if not LOSS.search(line))
        status = READ_IN_PART if CUT_SHORT.search(self.said) else 0
        assert reader.returncode == status, f"print {path} exited {reader.returncode}:\n{self.said}"
        for count, domain, stream in LOSS.findall(said):
            if "channel0" in stream:
                self.lost[domain] += int(count)
        return self

    def _take(self, line: bytes) -> None:
        found = NUMBER.search(line)
        self.events["ust" if found else "kernel"] += 1
        if found:
            slot, n = int(found[1]), int(found[2])
            assert n > self.latest[slot], f"slot {slot} has {n} after {self.latest[slot]}"
            self.latest[slot] = n


class Workload:
    """Each of its four slots emits about 200 events, and then pauses for about `pause_us`."""

    def __init__(self, program: Path, folder: Path, pause_us: int, kills: bool = False) -> None:
        self._ledger = folder / "ledger"
        self._ledger.write_bytes(bytes(LEDGER.size))
        self.command: list[Word] = [program, self._ledger, pause_us, *["kills"] * kills]

    def steps(self) -> tuple[int, int]:
        """How many were done, and how many begun. Only a kill leaves them apart."""
        counts = LEDGER.unpack(self._ledger.read_bytes())[1:]
        return sum(counts[1::2]), sum(counts[::2])

    def wait_for_progress(self) -> None:
        before = self.steps()
        wait_until(lambda: self.steps() != before, "the program to go on")

    def stop(self) -> None:
        with self._ledger.open("r+b") as ledger:
            ledger.write(b"\1")

    def check_counts(
        self, reading: Reading, has_calls: bool = False, may_end_early: bool = False
    ) -> None:
        """A trace that ends early must say so."""
        done, begun = self.steps()
        if may_end_early and ADMISSION.search(reading.said):
            done = 0
        for domain, each in {"ust": 1, "kernel": 2 * has_calls}.items():
            read, lost = reading.events[domain], reading.lost[domain]
            assert done * each <= read + lost <= begun * each, (
                f"{domain}: {read} read + {lost} lost = {read + lost}, "
                f"but {done * each} to {begun * each} were emitted\n{reading.said}"
            )
