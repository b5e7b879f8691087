"""`script --host`. Each script fires only in its own command."""

import signal

COUNTING = """#!/usr/bin/env dtrace
#include "greeting.h"
syscall::write:entry { @ = count(); }
END { printf("%s %s %s", GREETING, $$0, $$1); printa(" %@d", @); exit(STATUS); }
"""


def test_a_script_from_here_runs_on_a_command_there(root, host):
    (host.folder / "count.d").write_text(COUNTING)
    (host.folder / "greeting.h").write_text('#define GREETING "hello"')
    command = "dd if=/dev/zero of=written bs=1 count=5 status=none"
    words = ("-C", "-DSTATUS=7", "-s", "count.d", "--target-only", "-c", command, "--", "-a 'b'")
    result = host("script", "--host", "board", *words, cwd=host.folder, status=7)
    assert result.stdout.strip().endswith(":END hello count.d -a 'b' 5")
    assert "script 'count.d' matched 2 probes" in result.stderr
    assert (host.directory / "written").stat().st_size == 5
    assert not host.spools()


def test_a_fault_names_the_file_as_it_is_called_here(host):
    (script := host.folder / "bad.d").write_text("BEGIN {\n  trace(nothing);\n}")
    assert f"{script}:2:" in host("script", "--host=board", "-es", script, status=1).stderr
    assert "absent.d" in host("script", "--host=board", "-s", "absent.d", status=1).stderr
    assert not host.spools()


def test_it_survives_a_cut_and_an_interrupt_runs_its_end(root, host):
    program = 'BEGIN { printf("ready\\n"); } END { printf("over\\n"); }'
    words = ("-qn", program, "--target-only", "-c", "sleep 600")
    with host.spawn("script", "--host", "board", *words) as client:
        assert client.stdout.readline() == "ready\n"
        host.wire.cut()
        client.send_signal(signal.SIGINT)
        assert client.stdout.read().strip() == "over"
        assert client.wait(timeout=60) == 0
