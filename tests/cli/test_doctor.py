"""What `doctor` says is so, and what it advises works."""

import re

from support.paths import TRACELIGHT
from support.process import run, tracelight
from support.recording import Trace
from support.users import AS_NOBODY

TWO_CAPABILITIES = ("--inh-caps=+bpf,+perfmon", "--ambient-caps=+bpf,+perfmon")


def advice(output):
    return [line.replace("sudo ", "") for line in re.findall(r"^ +(sudo .*)", output, re.M)]


def test_as_root(root):
    output = tracelight("doctor").stdout
    assert "yes  system calls" in output and "yes  other kernel" in output and not advice(output)


def test_the_advice_grants_what_is_missing(root, public):
    program = public / "prefix/bin/tracelight"
    output = run(*AS_NOBODY, program, "doctor").stdout
    assert "yes  tracepoints" in output and "no   system calls and scheduling: needs CAP_" in output
    shell, install = advice(output)[-2:]

    run("sh", "-c", shell, input=f"{program} record -o {public}/a true")
    assert "sched_process_exec" in Trace(public / "a").counts

    run("sh", "-c", install)
    copy = program.with_name("tracelight-65534")
    assert copy.stat().st_mode & 0o077 == 0
    assert "yes  system calls" in run(*AS_NOBODY, "env", copy, "doctor").stdout


def test_in_a_user_namespace(root):
    output = run("unshare", "--map-root-user", TRACELIGHT, "doctor").stdout
    assert "user namespace do not count" in output


def test_a_wildcard_without_tracefs_says_what_it_left_out(root, public):
    hide = ("unshare", "--mount", "sh", "-c", 'mount -t tmpfs x /sys/kernel/tracing; "$@"', "sh")
    command = (*hide, *AS_NOBODY, *TWO_CAPABILITIES, public / "prefix/bin/tracelight", "record")
    result = run(*command, "-o", public / "a", "-k", "sched_*", "true")
    assert "took only the main scheduler" in result.stderr
    assert Trace(public / "a").counts["sched_process_exit"] == 1
    result = run(*command, "-o", public / "b", "-k", "signal_deliver", "true", status=125)
    assert "tracelight doctor" in result.stderr
