"""Running commands, with their output in the failure message."""

import os
import subprocess
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from support.paths import TRACELIGHT

Word = str | int | Path

# Words to put before a command.
ONE_CPU = ("taskset", "-c", min(os.sched_getaffinity(0)))
OWN_PIDS = ("unshare", "--pid", "--fork", "--mount-proc")


def run(
    *words: Word,
    status: int | None = 0,
    env: Mapping[str, str] | None = None,
    timeout: float = 300,
    **options: Any,
) -> subprocess.CompletedProcess[str]:
    """Run a command with `env` added to ours, and insist on `status` unless it is None."""
    argv = [str(word) for word in words]
    options.setdefault("stdout", subprocess.PIPE)
    result = subprocess.run(
        argv,
        stderr=subprocess.PIPE,
        env={**os.environ, **(env or {})},
        encoding="utf-8",
        errors="surrogateescape",
        timeout=timeout,
        **options,
    )
    if status is not None and result.returncode != status:
        raise AssertionError(f"{argv} exited {result.returncode}, not {status}:\n{result.stderr}")
    return result


def tracelight(*words: Word, **options: Any) -> subprocess.CompletedProcess[str]:
    return run(TRACELIGHT, *words, **options)


def wait_until(
    condition: Callable[[], object], what: str, timeout: float = 60, pause: float = 0.005
) -> None:
    deadline = time.monotonic() + timeout
    while not condition():
        if time.monotonic() > deadline:
            raise AssertionError(f"timed out waiting for {what}")
        time.sleep(pause)
