"""What every suite shares: timing a process, and a row of the results table."""

import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from support.process import Word, run


@dataclass(frozen=True)
class Row:
    measure: str
    ours: str
    peer: str
    result: str
    needed: str = ""
    met: bool = True


@dataclass(frozen=True)
class Usage:
    wall_s: float
    cpu_s: float


class MachineCpu:
    """The time for which any CPU is busy in a `with` block, until its files are on the disk."""

    cpu_s = 0.0

    @staticmethod
    def _busy_s() -> float:
        # The kernel times idleness, while it only samples who is busy.
        os.sync()
        lines = Path("/proc/stat").read_text().splitlines()
        ticks = [int(word) for word in lines[0].split()[1:]]
        cpus = sum(line.startswith("cpu") for line in lines[1:])
        idle, waiting = ticks[3:5]
        return cpus * time.monotonic() - (idle + waiting) / os.sysconf("SC_CLK_TCK")

    def __enter__(self) -> Self:
        self._before_s = self._busy_s()
        return self

    def __exit__(self, *_: object) -> None:
        self.cpu_s = self._busy_s() - self._before_s


def empty_cache() -> None:
    """run.py gives each suite a home of its own."""
    shutil.rmtree(Path(os.environ["TRACELIGHT_HOME"], "cache"), ignore_errors=True)


def timed(words: Sequence[Word], is_first: bool = True, **options: Any) -> Usage:
    """
    Run a command to a successful end. The figures include the children that it waited for.

    A first question finds nothing in the cache.
    """
    if is_first:
        empty_cache()
    options.setdefault("stdout", subprocess.DEVNULL)
    with tempfile.TemporaryFile() as errors:
        start = time.perf_counter()
        process = subprocess.Popen([str(word) for word in words], stderr=errors, **options)
        _, status, usage = os.wait4(process.pid, 0)
        wall_s = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            errors.seek(0)
            raise RuntimeError(f"{words} exited {process.returncode}: {errors.read().decode()}")
    return Usage(wall_s, usage.ru_utime + usage.ru_stime)


def peak_rss_mib(*words: Word) -> float:
    empty_cache()
    # A child of this process would start out with its resident size.
    report = run("/usr/bin/time", "-f%M", "sh", "-c", 'exec "$@" >/dev/null', "sh", *words)
    return int(report.stderr.split()[-1]) / 1024
