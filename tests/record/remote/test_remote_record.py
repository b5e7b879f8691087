"""`record --host`: streaming, bad links, full disks, and several hosts."""

import json
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from support.paths import TRACELIGHT
from support.process import run, tracelight, wait_until
from support.programs import compile_program
from support.recording import Trace
from support.sessions import Puppet
from support.sshd import Sshd

RECORD = ("record", "--host", "board", "-e", "test:*")
SMALL = ("--spool-size=64k", "--subbuf-size=16k", "--num-subbuf=4")


def stream_bytes(folder):
    return sum(file.stat().st_size for file in folder.glob("ust/**/channel0_*[0-9]"))


def spooled_bytes(host):
    return sum(f.stat().st_blocks * 512 for f in host.spools()[0].rglob("channel0_*[0-9]"))


def check_accounts(out, emitted):
    """Each event is there once and in order, or counted."""
    trace = Trace(out)
    numbers = trace.numbers()
    assert all(ns == sorted(set(ns)) for ns in numbers.values())
    assert trace.count + trace.discarded == emitted
    side_files = sorted(os.listdir(out / ".tracelight"))
    assert side_files == ["clock", "coverage", "id", "version", "warnings"]
    return trace


def test_it_is_as_if_the_command_ran_here(host, out, program):
    script = f"pwd; cat; echo oops >&2; {program('count')} 2 1000; exit 7"
    text = "line\n" * 200_000
    result = host(*RECORD, "-o", out, "-C", "/usr", "sh", "-c", script, input=text, status=7)
    assert result.stdout == "/usr\n" + text
    assert result.stderr.startswith("oops\ntracelight: recorded 2,000 events")
    assert Trace(out).numbers() == {0: list(range(1000)), 1: list(range(1000))}
    assert not host.spools()

    assert "is not empty" in host(*RECORD, "-o", out, "true", status=125).stderr
    host(*RECORD, "-o", out / "not", "no-such-command", status=127)
    assert not (out / "not").exists()
    assert not host.spools()


def test_symbols_come_from_the_host(host, out):
    busy = host.directory / "busy.c"
    busy.write_text("int main(void) { for (volatile long i = 0; i < 200000000; i++); }")
    run("gcc", "-g", busy, "-o", host.directory / "busy")
    host("record", "--host", "board", "-o", out, "-i", "clock-profiler", "./busy")
    (host.directory / "busy").unlink()
    assert re.search(r"\bmain\b", tracelight("report", "cpu", out).stdout)


def test_stored_on_the_host_and_fetched(host, out, program):
    result = host(*RECORD, "--no-stream", "-o", "kept", program("count"), 1, 1000)
    assert "tracelight host fetch board kept" in result.stderr
    (host.directory / "kept/link").symlink_to("/etc/passwd")
    host("host", "fetch", "board", "kept", "-o", out)
    (host.directory / "kept/link").unlink()
    run("diff", "-r", host.directory / "kept", out)
    (host.directory / "empty").mkdir()
    for path, fault in (("absent", "No such file"), ("empty", "no CTF trace")):
        assert fault in host("host", "fetch", "board", path, "-o", out / "x", status=1).stderr
        assert not (out / "x").exists()


def test_a_flight_recorder_is_streamed_at_its_end(host, out, program):
    host(*RECORD, "--flight-recorder", "-o", out, program("count"), 1, 1000)
    assert Trace(out).numbers() == {0: list(range(1000))}


def test_it_is_read_live_and_an_interrupt_is_passed_on(host, out, puppet_program):
    with host.spawn(*RECORD, "-o", out, puppet_program) as client:
        puppet = Puppet(client)
        follow = [TRACELIGHT, "print", "--follow", out]
        with subprocess.Popen(follow, stdout=subprocess.PIPE, text=True) as reader:
            puppet.tell("numbers", 41, 1)
            assert "n = 41" in reader.stdout.readline()
            os.killpg(client.pid, signal.SIGINT)
            assert client.wait(timeout=60) == 128 + signal.SIGINT
            assert reader.wait(timeout=60) == 0
    assert "connecting again" not in host.said()
    check_accounts(out, 1)


@pytest.mark.parametrize("cuts", [10, pytest.param(100, marks=pytest.mark.full)])
def test_bad_link(host, out, puppet_program, cuts):
    with host.spawn(*RECORD, *SMALL, "-o", out, puppet_program) as client:
        puppet = Puppet(client)
        puppet.tell("numbers", 0, 5)
        puppet.tell("busy")
        descriptors = []
        for cut in range(1, cuts + 1):
            host.wire.cut()
            wait_until(lambda: host.said().count("connected again") >= cut, "a new connection")  # noqa: B023
            size = stream_bytes(out)
            wait_until(lambda: stream_bytes(out) > size, "more of the trace")  # noqa: B023
            descriptors.append(len(os.listdir(f"/proc/{client.pid}/fd")))
        emitted = 5 + puppet.tell("rest")
        client.stdin.close()
        assert client.wait(timeout=60) == 0
    assert min(descriptors[-5:]) <= min(descriptors[:5])
    assert check_accounts(out, emitted).numbers()[0] == list(range(5))


def test_the_spool_is_bounded_and_the_program_never_waits(host, out, program):
    os.mkfifo(gate := host.directory / "gate")
    script = f"echo ready; cat gate; {program('count')} 1 3000000; seq 2000000; touch done"
    with host.spawn(*RECORD, *SMALL, "-o", out, "sh", "-c", script) as client:
        assert client.stdout.readline() == "ready\n"
        host.wire.is_down = True
        host.wire.cut()
        gate.write_text("")
        wait_until((host.directory / "done").exists, "the program to finish")
        assert spooled_bytes(host) < (256 << 10) * (1 + os.cpu_count())
        host.wire.is_down = False
        assert client.stdout.read().endswith("\n2000000\n")
        assert client.wait(timeout=60) == 0
    assert check_accounts(out, 3_000_000).discarded
    assert "the spool was full" in tracelight("info", out).stderr
    assert "of the command's stdout went by unread" in host.said()


def test_the_heap_helper_does_not_wait_for_a_cut_link(host, out):
    os.mkfifo(gate := host.directory / "gate")
    allocate = "perl -e 'for (1..1000000) { my $x = q(a) x 5000; undef $x }'"
    script = f"echo ready; cat gate; {allocate}; touch done"
    with host.spawn(*RECORD, *SMALL, "-i", "heap", "-o", out, "sh", "-c", script) as client:
        assert client.stdout.readline() == "ready\n"
        host.wire.is_down = True
        host.wire.cut()
        gate.write_text("")
        wait_until((host.directory / "done").exists, "the program to finish")
        host.wire.is_down = False
        assert client.wait(timeout=60) == 0
    report = tracelight("report", "heap", out)
    assert "were lost" in report.stderr


def test_blocking_loses_nothing_through_a_small_spool(host, out, program):
    host(*RECORD, *SMALL, "--blocking", "-o", out, program("count"), 1, 20_000)
    assert not check_accounts(out, 20_000).discarded


def test_a_recording_outlives_its_client(host, out, puppet_program):
    with host.spawn(*RECORD, "-o", out, puppet_program) as client:
        Puppet(client).tell("numbers", 0, 1000)
        wait_until(lambda: stream_bytes(out), "the first events")
        assert "another process" in host("host", "resume", out, status=1).stderr
    assert "has not delivered all" in tracelight("info", out).stderr
    assert "a live trace has" in host("host", "check", "board").stdout
    assert "recorded 1,000 events" in host("host", "resume", out).stderr
    check_accounts(out, 1000)
    assert "awaits nothing" in host("host", "resume", out, status=1).stderr


def test_full_disk_here(root, host, tmp_path, program):
    (disk := tmp_path / "disk").mkdir()
    script = f"""
        mount -t tmpfs -o size=1m none disk
        "$0" record --host board -e '*' --blocking -o disk/t {program("count")} 1 100000
        echo "status $?"; "$0" info --json disk/t || echo unreadable
        mount -o remount,size=50m disk
        "$0" host resume disk/t && cp -r disk/t whole
    """
    words = ("unshare", "--mount", "sh", "-c", script, host.program)
    result = run(*words, env=host.environment, cwd=disk.parent, stdin=subprocess.DEVNULL)
    assert "status 125" in result.stdout
    assert "unreadable" not in result.stdout
    assert re.search(r"No space left on device\n.*tracelight host resume", result.stderr)
    assert not check_accounts(tmp_path / "whole", 100_000).discarded


def test_full_disk_there(root, tmp_path, out, program):
    setup = 'mkdir "$0/target/state"; mount -t tmpfs -o size=1m none "$0/target/state"'
    with Sshd(tmp_path / "sshd", setup=setup) as host:
        script = f"{program('count')} 1 2000000; echo unharmed"
        result = host(*RECORD, "-o", out, "sh", "-c", script, status=125)
    assert result.stdout == "unharmed\n"
    assert "No space left on device" in result.stderr
    info = tracelight("info", "--json", out)
    assert json.loads(info.stdout)["events"]
    assert "recording ended early" in info.stderr


def nanoseconds(text):
    number, unit = text.split()
    return float(number) * {"ns": 1, "us": 1e3, "ms": 1e6, "s": 1e9}[unit]


def test_clock_skew(tmp_path, out, program):
    library = compile_program(
        tmp_path / "skew.so", "skewed_clock.c", "-shared", "-fPIC", link=False
    )
    for name in "ab":
        os.mkfifo(tmp_path / name)
    (skewed := tmp_path / "skewed").write_text(
        f'#!/bin/sh\nLD_PRELOAD={library} exec {TRACELIGHT} "$@"'
    )
    skewed.chmod(0o755)
    with Sshd(tmp_path / "sshd") as host:
        host("host", "add", "a", "board")
        host("host", "add", "b", "board", "--program", skewed)
        hosts = ("--host", "a", "--host", "b")
        host("record", *hosts, "-e", "test:*", "-o", out, program("correspond"), tmp_path, 200)

    def times(path: Path) -> tuple[dict[tuple[int, int], int], str]:
        result = tracelight("print", "--format", "json", path)
        events = map(json.loads, result.stdout.splitlines())
        by_step = {(e["payload"]["source"], e["payload"]["n"]): e["time_ns"] for e in events}
        return by_step, result.stderr

    own = times(out / "a")[0] | times(out / "b")[0]
    assert own[1, 0] - own[0, 0] > 5e9
    aligned, said = times(out)
    bounds = [nanoseconds(text) for text in re.findall(r"to within ([\d.]+ \w+)", said)]
    assert len(bounds) == 2
    assert sum(bounds) < 50e6
    assert all(aligned[0, n] <= aligned[1, n] + sum(bounds) for n in range(400))
