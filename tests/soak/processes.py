"""The processes of one Tracelight home: finding, stopping, killing and measuring them.

The soak has a pid namespace of its own, so /proc shows only what it started.
"""

import contextlib
import os
import re
import signal
import time
from dataclasses import dataclass
from pathlib import Path

from support.process import run, wait_until

# Between looks at a condition that is costly to check.
PAUSE = 0.1

# The first that matches a command line is its role.
ROLES = {
    "program": r"\S*/churn ",
    "ssh": r"ssh ",
    "client": r"\S*tracelight (record --host|host resume) ",
    "recorder": r"\S*tracelight record ",
    "daemon": r"\S*tracelight session daemon",
    "supervisor": r"\S*tracelight agent --keep-job",
    "agent": r"\S*tracelight agent",
    "ui": r"\S*tracelight ui ",
    "follower": r"\S*tracelight print --follow ",
}


@dataclass(frozen=True)
class Process:
    pid: int
    role: str

    def signal(self, number: signal.Signals) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.kill(self.pid, number)

    def pause(self, seconds: float) -> None:
        self.signal(signal.SIGSTOP)
        time.sleep(seconds)
        self.signal(signal.SIGCONT)

    def resource_use(self) -> dict[str, int]:
        folder = Path(f"/proc/{self.pid}")
        status = dict(line.split(":") for line in (folder / "status").read_text().splitlines())
        return {
            "memory KiB": int(status["RssAnon"].split()[0]),
            "descriptors": len(os.listdir(folder / "fd")),
            "threads": int(status["Threads"]),
            "mappings": (folder / "maps").read_text().count("\n"),
        }

    def bpf_objects(self) -> set[tuple[str, str]]:
        found = set()
        with contextlib.suppress(OSError):
            for path in Path(f"/proc/{self.pid}/fdinfo").iterdir():
                found |= set(re.findall(r"^(prog|link|map)_id:\s+(\d+)", path.read_text(), re.M))
        return found


def find_processes(folder: Path, *roles: str) -> list[Process]:
    """Those whose home is below `folder`, the oldest first."""
    found = []
    for pid in sorted(int(name) for name in os.listdir("/proc") if name.isdigit()):
        with contextlib.suppress(OSError):
            if f"TRACELIGHT_HOME={folder}/".encode() in Path(f"/proc/{pid}/environ").read_bytes():
                line = Path(f"/proc/{pid}/cmdline").read_text().replace("\0", " ")
                role = next((role for role, start in ROLES.items() if re.match(start, line)), line)
                found.append(Process(pid, role))
    return [process for process in found if process.role in roles or not roles]


def wait_for_end(folder: Path, *roles: str) -> None:
    try:
        wait_until(lambda: not find_processes(folder, *roles), "", pause=PAUSE)
    except AssertionError:
        raise AssertionError(f"still running: {find_processes(folder, *roles)}") from None


def in_the_kernel(objects: set[tuple[str, str]]) -> set[tuple[str, str]]:
    return objects & {
        (kind, number)
        for kind in {kind for kind, _ in objects}
        for number in re.findall(r"^(\d+):", run("bpftool", kind, status=None).stdout, re.M)
    }
