"""Running Tracelight as an ordinary user."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from support.paths import PREFIX

NOBODY = 65534

# Words that run a command with no privileges.
AS_NOBODY: tuple[str, ...] = ()
if os.geteuid() == 0:
    AS_NOBODY = ("setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups")


@contextlib.contextmanager
def public_folder(parent: str | None = None) -> Iterator[Path]:
    """A folder that any user can reach and write, with a copy of the installation in `prefix`."""
    with tempfile.TemporaryDirectory(prefix="tracelight-test-", dir=parent) as folder:
        Path(folder).chmod(0o777)
        shutil.copytree(PREFIX, Path(folder) / "prefix", symlinks=True)
        yield Path(folder)
