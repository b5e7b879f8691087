"""What a round of the soak is given: a folder, a home, a seed, and ways to inject faults."""

import contextlib
import os
import random
import signal
import subprocess
import time
from collections.abc import Iterator, Mapping
from pathlib import Path

from soak.counts import Workload
from soak.processes import Process, find_processes
from soak.viewer import Viewer
from support.process import Word, run
from support.sessions import Home


class Harness:
    def __init__(self, folder: Path, seed: int, program: Path, viewer: Viewer) -> None:
        self.folder, self.trace, self.viewer = folder, folder / "trace", viewer
        self.random = random.Random(seed)
        self.home = Home(folder / "home")
        pause_us = self.random.choice([2000, 10_000, 50_000])
        self.workload = Workload(program, folder, pause_us, kills=self.chance(0.5))
        self.history: list[str] = []
        self.bpf_objects: set[tuple[str, str]] = set()
        self._children: list[subprocess.Popen[bytes]] = []

    def chance(self, share: float) -> bool:
        return self.random.random() < share

    def buffers(self) -> list[str]:
        """Mostly small enough to overflow."""
        size, count = self.random.choice([("4k", 2), ("16k", 4), ("512k", 8)])
        return [f"--subbuf-size={size}", f"--num-subbuf={count}"]

    def start(self, *words: Word, env: Mapping[str, str] | None = None) -> subprocess.Popen[bytes]:
        self.history.append(" ".join(map(str, words)) + (f" with {env}" if env else ""))
        with (self.folder / "log").open("a") as log:
            child = subprocess.Popen(
                [str(word) for word in words],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=log,
                env={**os.environ, "TRACELIGHT_HOME": str(self.home.path), **(env or {})},
                start_new_session=True,
            )
        self._children.append(child)
        return child

    def log_text(self) -> str:
        log = self.folder / "log"
        return log.read_text() if log.exists() else ""

    def expect_exit(self, child: subprocess.Popen[bytes], *statuses: int) -> None:
        status = child.wait(120)
        assert status in statuses, f"{child.args!r} exited {status}, not {statuses}"

    def _pick(self, *roles: str) -> Process | None:
        time.sleep(self.random.uniform(0, 0.4))
        found = find_processes(self.folder)
        for process in found:
            self.bpf_objects |= process.bpf_objects()
        role = self.random.choice(roles)
        found = [process for process in found if process.role == role]
        return self.random.choice(found) if found else None

    def pause_some(self, *roles: str) -> None:
        for _ in range(self.random.randint(1, 3)):
            if process := self._pick(*roles):
                self.history.append(f"stop {process}")
                process.pause(self.random.uniform(0.01, 0.5))

    def kill_one(self, *roles: str) -> str:
        """Return its role. The role "nobody" makes it a matter of chance."""
        if process := self._pick(*roles):
            self.history.append(f"kill {process}")
            process.signal(signal.SIGKILL)
        return process.role if process else "nobody"

    @contextlib.contextmanager
    def small_disk(self) -> Iterator[Path]:
        (disk := self.folder / "disk").mkdir()
        run("mount", "-t", "tmpfs", "-o", f"size={self.random.randint(64, 1024)}k", "none", disk)
        try:
            yield disk
        finally:
            run("cp", "-r", disk, self.folder / "disk-as-it-was", status=None)
            run("umount", "--lazy", disk)

    def clear(self) -> None:
        for process in find_processes(self.folder):
            process.signal(signal.SIGKILL)
        for child in self._children:
            child.kill()
            child.wait()
