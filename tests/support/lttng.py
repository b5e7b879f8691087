"""A private instance of real LTTng, as the peer that tests and benchmarks compare with."""

import os
import pwd
import shutil
import subprocess
import tempfile
from pathlib import Path
from types import TracebackType
from typing import Any, Self

from support.process import Word, run, wait_until


class RealLttng:
    """A user-space session daemon with its own LTTNG_HOME, alive inside a `with` block.

    Root's daemon ignores LTTNG_HOME, so under root everything runs as nobody, who must be able to
    reach the programs to trace. `home` is a folder that this user can reach and write, and is
    removed at the end. The daemon's log goes to `scratch`, which may be any folder of ours.
    """

    def __init__(self, scratch: Path) -> None:
        self._log = scratch / "lttng-sessiond.log"

    def __enter__(self) -> Self:
        # Not below `scratch`: pytest's folders are private, and too long for a socket's path.
        self.home = Path(tempfile.mkdtemp(prefix="tracelight-lttng-"))
        self.home.chmod(0o755)
        self._prefix = ["env", f"LTTNG_HOME={self.home}", f"HOME={self.home}"]
        if os.geteuid() == 0:
            user = pwd.getpwnam("nobody")
            os.chown(self.home, user.pw_uid, user.pw_gid)
            ids = [f"--reuid={user.pw_uid}", f"--regid={user.pw_gid}", "--clear-groups"]
            self._prefix = ["setpriv", *ids, *self._prefix]
        with self._log.open("w") as log:
            self._daemon = subprocess.Popen(
                self.command("lttng-sessiond", "--no-kernel"),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=self.home,
            )
        try:
            wait_until(self._is_ready, "lttng-sessiond to start")
        except BaseException:
            self._stop()
            raise
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self._stop()

    def command(self, *words: Word) -> list[str]:
        """The argv that runs a program as LTTng's user, where it finds this daemon."""
        return [*self._prefix, *map(str, words)]

    def run(self, *words: Word, **options: Any) -> subprocess.CompletedProcess[str]:
        options.setdefault("cwd", self.home)
        return run(*self.command(*words), **options)

    def lttng(self, *words: Word, **options: Any) -> subprocess.CompletedProcess[str]:
        return self.run("lttng", "--no-sessiond", *words, **options)

    def daemon_pids(self) -> list[int]:
        """The session daemon, then its consumer daemons and other descendants."""
        pids = [self._daemon.pid]
        for pid in pids:
            for children in Path(f"/proc/{pid}/task").glob("*/children"):
                pids.extend(map(int, children.read_text().split()))
        return pids

    def _is_ready(self) -> bool:
        if self._daemon.poll() is not None:
            raise AssertionError(f"lttng-sessiond exited:\n{self._log.read_text()}")
        return self.lttng("list", status=None).returncode == 0

    def _stop(self) -> None:
        self._daemon.terminate()
        try:
            self._daemon.wait(timeout=30)
        except subprocess.TimeoutExpired:
            self._daemon.kill()
            self._daemon.wait()
        shutil.rmtree(self.home)
