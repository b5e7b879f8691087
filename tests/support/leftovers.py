"""Finds the processes that tests started and did not end, by what they inherited."""

import contextlib
import os
import signal
from collections.abc import Iterator
from pathlib import Path

from support.process import wait_until

# Set for a whole run of the tests. pytest adds the name of the test that is running.
RUN_MARK = "TEST_RUN_MARK"
TEST_MARK = "PYTEST_CURRENT_TEST"

# A daemon ends a second after its last session, and a receiver may pause for five.
GRACE_S = 20


def environment_of(pid: int) -> dict[str, str]:
    """Empty for a process that has ended, or is another user's."""
    with contextlib.suppress(OSError):
        settings = os.fsdecode(Path(f"/proc/{pid}/environ").read_bytes()).split("\0")
        return dict(setting.split("=", 1) for setting in settings if "=" in setting)
    return {}


def words_of(pid: int) -> list[str]:
    with contextlib.suppress(OSError):
        return os.fsdecode(Path(f"/proc/{pid}/cmdline").read_bytes()).split("\0")
    return []


def processes_with(name: str, value: str) -> list[int]:
    pids = (int(entry) for entry in os.listdir("/proc") if entry.isdigit())
    return [pid for pid in pids if environment_of(pid).get(name) == value]


def kill(pid: int) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.kill(pid, signal.SIGKILL)


@contextlib.contextmanager
def no_process_left(grace_s: float = GRACE_S) -> Iterator[None]:
    """Fails, and ends them, if processes that were started in the block outlive it."""
    mark, outer_mark = os.urandom(8).hex(), os.environ.get(RUN_MARK, "")
    os.environ[RUN_MARK] = mark
    try:
        yield
    finally:
        os.environ[RUN_MARK] = outer_mark
    with contextlib.suppress(AssertionError):
        wait_until(lambda: not processes_with(RUN_MARK, mark), "the processes", grace_s, 0.05)
    left = {
        pid: f"{environment_of(pid).get(TEST_MARK)}: {' '.join(words_of(pid))}"
        for pid in processes_with(RUN_MARK, mark)
    }
    for pid in left:
        kill(pid)
    assert not left, "processes were left running by\n" + "\n".join(left.values())
