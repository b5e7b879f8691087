"""A Tracelight home of its own, with the daemon and the programs that live in it."""

import contextlib
import json
import os
import signal
import socket
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Self

from support.paths import TRACELIGHT
from support.process import Word, run, wait_until

PUPPET_SOURCES = ("puppet.c", "puppet_provider.c", "provider.c")


def has_ended(pid: int) -> bool:
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[0] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True


class Puppet:
    """A running tests/programs/puppet.c."""

    def __init__(self, process: subprocess.Popen[str]) -> None:
        self.process, self.pid = process, process.pid
        assert process.stdout and process.stdout.readline() == "ready\n"

    def tell(self, *words: Word) -> int:
        assert self.process.stdin and self.process.stdout
        print(*words, file=self.process.stdin, flush=True)
        return int(self.process.stdout.readline())


class Home:
    """Call it with a verb. Leaving the `with` block ends its programs, sessions and daemon."""

    def __init__(self, path: Path, program: Path = TRACELIGHT, uid: int | None = None) -> None:
        self.path, self.program = path, program
        self.state = path / f"sessions-{os.geteuid() if uid is None else uid}"
        ids = [] if uid is None else [f"--reuid={uid}", f"--regid={uid}", "--clear-groups"]
        self._prefix = ["setpriv", *ids, "env", f"TRACELIGHT_HOME={path}", f"LTTNG_HOME={path}"]
        self._children: list[subprocess.Popen[str]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        for child in self._children:
            with child:
                child.kill()
        self.end_daemon(signal.SIGTERM)
        self("recover", "-o", self.state / "recovered", status=None)
        log = self.state / "log"
        if log.exists() and ("Sanitizer" in log.read_text() or "runtime error" in log.read_text()):
            raise AssertionError(log.read_text())

    def command(self, *words: Word) -> list[str]:
        """The argv that runs a program in this home, as its user."""
        return [*self._prefix, *map(str, words)]

    def __call__(self, *words: Word, **options: Any) -> subprocess.CompletedProcess[str]:
        return run(*self.command(self.program, "session", *words), **options)

    def json(self, *words: Word) -> Any:
        return json.loads(self(*words, "--json").stdout)

    def start(
        self, name: str, path: Path, pattern: str, *create: Word, buffers: Sequence[str] = ()
    ) -> None:
        self("create", name, "-o", path, *create)
        if buffers:
            self("enable-channel", "-u", "channel0", *buffers)
        self("enable-event", "-u", pattern)
        self("start")

    def spawn(self, *words: Word) -> subprocess.Popen[str]:
        pipe = subprocess.PIPE
        self._children.append(
            subprocess.Popen(self.command(*words), stdin=pipe, stdout=pipe, text=True)
        )
        return self._children[-1]

    def puppet(self, program: Path) -> Puppet:
        return Puppet(self.spawn(program))

    def daemon_pid(self) -> int | None:
        """Of the process that holds the lock, whatever the file says."""
        with contextlib.suppress(OSError, ValueError):
            pid = int((self.state / "lock").read_text())
            files = Path(f"/proc/{pid}/fd").iterdir()
            if any(
                os.path.realpath(file) == os.path.realpath(self.state / "lock") for file in files
            ):
                return pid
        return None

    def end_daemon(self, how: signal.Signals) -> None:
        pid = self.daemon_pid() or 0
        if pid:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, how)
            wait_until(lambda: has_ended(pid), "the daemon to end")

    @contextlib.contextmanager
    def connection(self) -> Iterator[socket.socket]:
        folder = os.open(self.state, os.O_PATH)
        try:
            with socket.socket(socket.AF_UNIX) as connection:
                connection.settimeout(60)
                connection.connect(f"/proc/self/fd/{folder}/socket")
                yield connection
        finally:
            os.close(folder)
