"""Running a command on a terminal of its own."""

import contextlib
import os
import select
import subprocess
from collections.abc import Iterator, Mapping
from pathlib import Path

from support.process import Word


class Terminal:
    def __init__(self, fd: int) -> None:
        self.fd = fd

    def type(self, keys: str) -> None:
        os.write(self.fd, keys.encode())

    def read(self, until: str | None = None) -> str:
        """What is shown until that text is, or until the command ends."""
        shown = b""
        while not (until and until.encode() in shown):
            if not select.select([self.fd], [], [], 60)[0]:
                raise AssertionError(f"timed out after {shown!r}")
            try:
                shown += os.read(self.fd, 1 << 16)
            except OSError:
                break
        return shown.decode(errors="replace")


@contextlib.contextmanager
def terminal(*words: Word, env: Mapping[str, str], cwd: Path | None = None) -> Iterator[Terminal]:
    ours, theirs = os.openpty()
    argv = ["setsid", "--ctty", *map(str, words)]
    with subprocess.Popen(
        argv, stdin=theirs, stdout=theirs, stderr=theirs, env={**os.environ, **env}, cwd=cwd
    ) as process:
        os.close(theirs)
        try:
            yield Terminal(ours)
        finally:
            process.kill()
            os.close(ours)
