"""Recording a command, and reading back what was recorded."""

import contextlib
import json
import os
import re
import signal
import subprocess
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from support.babeltrace import is_babeltrace_2_1, with_ties_sorted
from support.guest import Machine
from support.paths import ROOT, TRACELIGHT
from support.process import Word, run, tracelight, wait_until
from support.programs import compile_program

# Larger traces take babeltrace2 too long for the quick tests.
COMPARED_EVENTS_LIMIT = 60_000

NO_RSEQ = {"GLIBC_TUNABLES": "glibc.pthread.rseq=0"}
NO_TSC = {"TRACELIGHT_CLOCK": "monotonic"}

Event = dict[str, Any]


class Trace:
    """Opening one checks that babeltrace2 reads it, with the same text and losses."""

    def __init__(self, path: Path, stdout: str = "", stderr: str = "") -> None:
        self.path, self.stdout, self.stderr = path, stdout, stderr
        info = json.loads(tracelight("info", "--json", path).stdout)
        self.count: int = info["events"]
        self.discarded: int = info["discarded"]
        self.counts: dict[str, int] = info["event_counts"]
        if self.count <= COMPARED_EVENTS_LIMIT:
            self.compare_with_babeltrace()

    def compare_with_babeltrace(self) -> None:
        theirs = run("babeltrace2", self.path)
        texts = theirs.stdout, tracelight("print", self.path).stdout
        # 2.1 orders the events that two domains have at one time otherwise than 2.0 and we do.
        if len(set(map(with_ties_sorted, texts) if is_babeltrace_2_1() else texts)) > 1:
            raise AssertionError(f"babeltrace2 prints other text for {self.path}")
        losses = re.findall(r"^WARNING: Tracer discarded (\d+) events? ", theirs.stderr, re.M)
        if len(losses) != theirs.stderr.count("\n") or sum(map(int, losses)) != self.discarded:
            raise AssertionError(f"babeltrace2 complains:\n{theirs.stderr[:2000]}")

    def events(self, pattern: str = "*") -> list[Event]:
        """Each has its name, time_ns, contexts and payload in one dictionary."""
        lines = tracelight("print", "--format", "json", "--event", pattern, self.path).stdout
        return [
            {"event": e["event"], "time_ns": e["time_ns"], **e["context"], **e["payload"]}
            for e in map(json.loads, lines.split("\n")[:-1])
        ]

    def payloads(self, pattern: str = "*") -> list[tuple[str, dict[str, Any]]]:
        lines = tracelight("print", "--format", "json", "--event", pattern, self.path).stdout
        return [(e["event"], e["payload"]) for e in map(json.loads, lines.split("\n")[:-1])]

    def numbers(self) -> dict[int, list[int]]:
        """The n of each test:number, by source."""
        by_source: dict[int, list[int]] = {}
        text = tracelight("print", "--event", "test:number", self.path).stdout
        for source, n in re.findall(r"source = (\d+), n = (\d+)", text):
            by_source.setdefault(int(source), []).append(int(n))
        return by_source


def record(
    path: Path, *words: Word, program: Path = TRACELIGHT, on: Machine = (), **options: Any
) -> Trace:
    result = run(*on, program, "record", "-o", path, *words, **options)
    return Trace(path, result.stdout, result.stderr)


def record_services(folder: Path) -> Path:
    """Three programs at once, with every kind of fact, in small packets. It needs root."""
    for source in (ROOT / "examples/orders.c", ROOT / "examples/pipeline.c", Path("shop.c")):
        compile_program(folder / source.stem, source)
    work = "./orders 260 & ./shop day receipts & ./pipeline log 110; wait"
    instruments = ("-i", "default,heap,locks,off-cpu,microstates,read-write")
    buffers = ("--subbuf-size", "16k", "--num-subbuf", 1024)
    tracelight("record", "-o", "trace", *instruments, *buffers, "sh", "-c", work, cwd=folder)
    return folder / "trace"


@dataclass
class LiveRecording:
    path: Path
    process: subprocess.Popen[str]
    stdin: IO[str]
    stdout: IO[str]
    log: Path

    def reach(self, point: str) -> None:
        """Wait for the program's pause_at()."""
        line = self.stdout.readline()
        if line != point + "\n":
            raise AssertionError(f"wanted {point!r}, got {line!r}:\n{self.log.read_text()}")

    def resume(self) -> None:
        self.stdin.write("\n")
        self.stdin.flush()

    def command_pid(self) -> int:
        pid = self.process.pid
        return int(Path(f"/proc/{pid}/task/{pid}/children").read_text().split()[0])

    def wait(self, status: int = 0) -> str:
        """Return what was written to stderr."""
        if self.process.wait(timeout=120) != status:
            raise AssertionError(f"exited {self.process.returncode}:\n{self.log.read_text()}")
        return self.log.read_text()

    def finish(self, status: int = 0) -> Trace:
        return Trace(self.path, stderr=self.wait(status))


@contextlib.contextmanager
def recording(
    path: Path, *words: Word, env: Mapping[str, str] | None = None
) -> Iterator[LiveRecording]:
    """Start `record` in a process group of its own, and kill what is left of that afterwards."""
    log = path.with_suffix(".log")
    with (
        log.open("w") as errors,
        subprocess.Popen(
            [str(word) for word in (TRACELIGHT, "record", "-o", path, *words)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            text=True,
            env={**os.environ, **(env or {})},
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as process,
    ):
        assert process.stdin and process.stdout
        try:
            yield LiveRecording(path, process, process.stdin, process.stdout, log)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def record_running(path: Path, folder: Path, *command: Word, takes_child: bool = False) -> Trace:
    """Record a command or its child by -p, from its first pause_at(). Its home is in `folder`."""
    with subprocess.Popen(
        [str(word) for word in command],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env={**os.environ, "TRACELIGHT_HOME": str(folder / "home")},
    ) as target:
        assert target.stdout and target.stdout.readline()
        children = Path(f"/proc/{target.pid}/task/{target.pid}/children")
        pid = int(children.read_text()) if takes_child else target.pid
        with recording(path, "-e", "test:*", "-p", pid) as live:
            wait_until(lambda: "Ctrl-C" in live.log.read_text(), "the recording to start")
            return Trace(path, target.communicate("\n")[0], live.wait())
