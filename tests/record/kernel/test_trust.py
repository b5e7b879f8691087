"""What the kernel's side must not show, must not hide, and must not assume."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from support import sql
from support.paths import TRACELIGHT
from support.process import run, tracelight, wait_until
from support.programs import compile_program
from support.recording import record, recording
from support.scripts import script_on

NO_IO_URING = 77
# Names our files by their paths and from inside their folder, and leaves one open for a state dump.
PRY = """
hub=${TRACELIGHT_HUBS%%:*}
printenv TRACELIGHT_HUBS
cd "${hub%/*}"
stat -- * >/dev/null
exec 9<"$(echo "$hub".v?)"
head -c 1 <&9 >/dev/null
cd /
"$@"
"""


def secret_in(output):
    return re.search(r"[0-9a-f]{32}", output)[0]


def assert_clean(folder, secret):
    for path in folder.rglob("*"):
        content = path.read_bytes() if path.is_file() else b""
        assert secret[:12].encode() not in content and b"/dev/shm/tracelight-" not in content, path


def test_no_trace_holds_a_secret(root, program, out, tmp_path):
    """Nor that of a second recorder, which the first one traces."""
    inner = tmp_path / "inner"
    second = (TRACELIGHT, "record", "-o", inner, "sh", "-c", PRY, "sh", program("count"), 1, 1)
    instruments = ("-i", "default", "-i", "heap", "-i", "read-write")
    words = ("record", "-o", out, *instruments, "--", "sh", "-c", PRY, "sh", *second)
    secrets = set(re.findall(r"[0-9a-f]{32}", tracelight(*words).stdout))
    assert len(secrets) == 2
    for secret in secrets:
        assert_clean(out, secret)
        assert_clean(inner, secret)
    for event in ("syscall_entry_openat", "read_write:io"):
        assert '"[tracelight]"' in tracelight("print", "--event", event, out).stdout
    dump = tracelight("print", "--event", "lttng_statedump_file_descriptor", inner).stdout
    assert re.search(r'fd = 9, .*"\[tracelight\]"', dump)


def test_no_script_prints_a_secret(root, out):
    text = """syscall::openat:return { printf("%s\\n", copyinstr(uregs[R_RSI])); }
              syscall::read:entry { @[fds[arg0].fi_name] = count(); }"""
    command = [TRACELIGHT, "record", "-o", out, "-e", "none", "sh", "-c", PRY, "sh", "true"]
    log = out.with_name("log")
    secret = secret_in(run(*script_on((), command, "-qn", text, "-o", log)).stdout)
    assert secret not in log.read_text()
    assert re.search(r"^ +\[tracelight\] +1$", log.read_text(), re.MULTILINE)


def test_a_process_that_uses_io_uring_is_named(machine, out, tmp_path):
    app = compile_program(tmp_path / "ringer", "use_io_uring.c", link=False)
    if run(*machine, app, status=None).returncode == NO_IO_URING:
        pytest.skip("this kernel has no io_uring")
    script = f"{app}; echo $$; exec {app} hello"
    trace = record(out, "--syscalls", "-i", "read-write", "sh", "-c", script, on=machine)
    pid, text = trace.stdout.split()
    missed = sql.rows(out, "SELECT source, pid, program FROM coverage WHERE state = 'missed'")
    assert text == "hello"
    assert sorted(missed) == [
        ("read-write", int(pid), "ringer"),
        ("syscalls", int(pid), "ringer"),
    ]
    assert "io_uring" in tracelight("report", "io", out).stderr


def test_a_process_that_uses_aio_is_named(root, out):
    call = "import ctypes; ctypes.CDLL(None).syscall(209, 0, 0, 0)"
    record(out, "--syscalls=write", "-i", "read-write", sys.executable, "-Sc", call)
    missed = sql.rows(out, "SELECT source FROM coverage WHERE reason LIKE '%io_submit%'")
    assert sorted(missed) == [("read-write",), ("syscalls",)]


def test_the_sampler_names_a_setuid_program(root, public):
    sleep = shutil.copy("/bin/sleep", public / "raised")
    os.chown(sleep, 65534, 65534)
    sleep.chmod(0o4755)
    trace = record(public / "t", "-i", "clock-profiler", "sh", "-c", f"sleep 0; {sleep} 0.5")
    missed = sql.rows(trace.path, "SELECT program FROM coverage WHERE reason LIKE '%setuid%'")
    assert missed == [("raised",)]


def test_a_sleep_that_outlasts_the_recording_has_its_stack(root, out):
    """The sleep begins once the recording has, and goes on after it."""
    script = "read -r line; exec cat"
    with (
        subprocess.Popen(["sh", "-c", script], stdin=subprocess.PIPE, bufsize=0) as app,
        recording(out, "-i", "off-cpu", "-p", app.pid) as live,
    ):
        wait_until(lambda: "recording" in live.log.read_text(), "the start")
        app.stdin.write(b"go\n")
        facts = [Path(f"/proc/{app.pid}/{name}") for name in ("comm", "syscall")]
        wait_until(lambda: "".join(map(Path.read_text, facts)).startswith("cat\n0 0x0"), "cat")
        time.sleep(0.2)
        live.process.send_signal(signal.SIGINT)
        live.wait()
    (thread,) = json.loads(tracelight("report", "sched", "--json", out).stdout)

    def call_of(stack):
        # From glibc 2.41, a call that can be cancelled goes through functions that all share.
        return next(each["function"] for each in stack if "syscall_cancel" not in each["function"])

    (sleep,) = (each for each in thread["off_cpu"] if "read" in call_of(each["stack"]))
    assert sleep["total_ns"] >= 200_000_000


def test_the_newest_system_call_has_a_name(root, out):
    call = "import ctypes; ctypes.CDLL(None).syscall(472, -1, 0)"
    trace = record(out, "--syscalls=fchroot", sys.executable, "-Sc", call)
    assert trace.payloads("syscall_entry_*") == [("syscall_entry_fchroot", {"fd": -1, "flags": 0})]


def test_the_sampler_has_buffers_only_for_cpus_that_are_there(root, out, tmp_path):
    """A virtual machine may have hundreds that could be added."""
    (tmp_path / "possible").write_text("0-255\n")
    count = "grep -c perf_event /proc/$PPID/maps"
    recorder = shlex.join([str(TRACELIGHT), "record", "-i", "clock-profiler", "-o", str(out)])
    script = f"""mount --bind {tmp_path}/possible /sys/devices/system/cpu/possible
                 getconf _NPROCESSORS_ONLN
                 {recorder} sh -c '{count}'"""
    result = run("unshare", "--mount", "sh", "-ec", script)
    online, buffers = map(int, result.stdout.split())
    assert buffers == 2 * online and "ulimit" not in result.stderr


def test_a_script_hides_no_tracepoint_from_perf(root, tmp_path):
    perf = f"perf stat -x, -o {tmp_path}/counts -e signal:signal_generate sh -c 'kill -CONT $$'"
    mounted = f"mount -t tracefs none /sys/kernel/tracing && {perf}"
    command = ["unshare", "--mount", "sh", "-c", mounted]
    run(*script_on((), command, "-qn", "sdt:signal::signal_generate { }"))
    assert re.search(r"^1,,signal:", (tmp_path / "counts").read_text(), re.MULTILINE)
