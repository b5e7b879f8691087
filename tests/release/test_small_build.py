"""The build for small targets, as the far end of a full one."""

import re

import pytest

from support import commands
from support.paths import ROOT, TRACELIGHT
from support.process import run
from support.recording import Trace
from support.sshd import Sshd

LEFT_OUT = re.compile("sqlite|microhttpd|curl|libzip|libedit|^NODE:|^NPM:", re.I | re.M)


@pytest.mark.full
def test_a_small_build_is_traced_from_a_full_one(tmp_path, out, program):
    run(ROOT / "dev", "install", "--small", tmp_path / "prefix", timeout=900)
    small = tmp_path / "prefix/bin/tracelight"
    assert not LEFT_OUT.search((ROOT / "build/small/CMakeCache.txt").read_text())
    assert not LEFT_OUT.search(run("ldd", small).stdout)

    listed = set(commands.listed(program=small))
    assert {"record", "session", "script", "agent"} <= listed
    for command in ("ui", "sql", "export", "pack"):
        assert command not in listed
        assert "small build has no" in run(small, command, out, status=1).stderr
    assert "has no UI" in run(small, "record", "--ui", "-o", out, "true", status=125).stderr

    with Sshd(tmp_path / "sshd", small) as host:
        words = ("--host", "board", "-e", "test:*", "-i", "heap", "-o", out)
        run(TRACELIGHT, "record", *words, program("count"), 1, 1000, env=host.environment, input="")
    assert Trace(out).numbers() == {0: list(range(1000))}
    assert "count" in run(small, "report", "heap", out).stdout
    run(TRACELIGHT, "pack", "-o", tmp_path / "run.tar.zst", out)
    said = run(small, "info", tmp_path / "run.tar.zst", status=1).stderr
    assert "run.tar.zst is a pack" in said and "small build has no way to open a pack" in said
