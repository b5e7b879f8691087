"""`tracelight record`: its options, its messages, and how it ends."""

import os
import re
import shutil
import signal
import struct
from pathlib import Path

import pytest

from support.paths import SANITIZED_TRACELIGHT, TRACELIGHT
from support.process import run, tracelight, wait_until
from support.recording import Trace, record, recording

ALL = ("-e", "*")


def test_summary_and_layout(program, tmp_path):
    out = tmp_path / "new" / "it's here"
    trace = record(out, *ALL, program("count"), 2, 5000, program=SANITIZED_TRACELIGHT)
    assert re.search(r"recorded 10,000 events \(.*\) in .*, none lost", trace.stderr)
    next_command = trace.stderr.split("next: tracelight")[1]
    assert run("sh", "-c", f"{TRACELIGHT} {next_command}").stdout.count("\n") == 10_000
    assert not (out / ".tracelight" / "live").exists()

    folder = out / "ust" / "uid" / str(os.getuid()) / "64-bit"
    metadata = (folder / "metadata").read_text()
    for line in ('domain = "ust"', 'tracer_name = "lttng-ust"', "tracer_minor = 13", "} _vtid;"):
        assert line in metadata
    assert 'name = "test:bytes"' in metadata, "declared, though it never happened"
    streams = list(folder.glob("channel0_*"))
    assert sum(stream.stat().st_size for stream in streams) > 10_000
    for stream in streams:
        index = (folder / "index" / f"{stream.name}.idx").read_bytes()
        assert struct.unpack(">4I", index[:16]) == (0xC1F1DCC1, 1, 1, 72)
        offset = 0
        for number, entry in enumerate(struct.iter_unpack(">9Q", index[16:])):
            assert (entry[0], entry[8]) == (offset, number)
            offset += entry[1] // 8
        assert offset == stream.stat().st_size


def test_exit_status_is_the_commands(out):
    assert record(out, *ALL, "sh", "-c", "echo out; exit 7", status=7).stdout == "out\n"


@pytest.mark.parametrize(("command", "status"), [("/no/such/program", 127), ("/etc/passwd", 126)])
def test_command_that_cannot_run_leaves_no_trace(command, status, out):
    assert command in tracelight("record", "-o", out, *ALL, command, status=status).stderr
    assert not out.exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--frobnicate", "true"], "unknown option --frobnicate"),
        (["-e", "*"], "no command"),
        (["-e", " , ", "true"], "-e names nothing"),
        (["-e", "*", "-t", "colour", "true"], "no context is named 'colour'; there are: vpid"),
        (["--syscalls", "-t", "ip", "true"], "'ip' belongs to tracepoints"),
        (["--syscalls=opnat", "true"], "near names: openat"),
        (["--duration", "soon", "true"], "--duration: "),
        (["--num-subbuf", "0", "true"], "--num-subbuf cannot be 0"),
        (["--subbuf-size", "4G", "true"], "a sub-buffer can be at most 1"),
        (["--subbuf-size", "1G", "--num-subbuf", "99999", "true"], "can be at most 64"),
    ],
)
def test_wrong_usage(words, message, out):
    assert message in tracelight("record", "-o", out, *words, status=125).stderr
    assert not out.exists()


def test_nothing_is_overwritten(program, out):
    record(out, *ALL, program("count"), 1, 3)
    refusal = tracelight("record", "-o", out, *ALL, "echo", "ran", status=125)
    assert f"{out} is not empty" in refusal.stderr and refusal.stdout == ""
    assert Trace(out).count == 3


def test_default_output_and_events(program, tmp_path):
    for _ in range(2):
        tracelight("record", program("count"), 1, 3, cwd=tmp_path)
    assert [Trace(path).counts["test:number"] for path in tmp_path.glob("trace-count-*")] == [3, 3]


def test_patterns_choose_events_once(program, out):
    trace = record(out, "-e", "test:num*, *:number", "-e", "test:number", program("oversize"), 3)
    assert (trace.counts, trace.discarded) == ({"test:number": 3}, 0)


def test_contexts(program, out):
    names = "pthread_id,VUID,veuid,vsuid,vgid,vegid,vsgid,vpid"
    spaces = ["cgroup", "ipc", "mnt", "net", "pid", "time", "user", "uts"]
    options = [f"-t{space}_ns" for space in spaces]
    (event,) = record(out, *ALL, "-t", names, *options, program("count"), 1, 1).events()
    assert (event["procname"], event["vuid"], event["vegid"]) == ("count", os.getuid(), os.getgid())
    assert event["pthread_id"] and event["vtid"] != event["vpid"]
    for space in spaces:
        assert event[f"{space}_ns"] == os.stat(f"/proc/self/ns/{space}").st_ino


def test_empty_result(program, tmp_path, out):
    trace = record(out, "-e", "test:nubmer", program("count"), 1, 3)
    assert "no tracepoint matched 'test:nubmer'; near names: test:number" in trace.stderr
    assert "recorded no events" in trace.stderr
    for command in ("print", "info"):
        result = tracelight(command, out)
        assert "no tracepoint matched" in result.stdout + result.stderr
    assert "no program offered tracepoints" in record(tmp_path / "plain", *ALL, "true").stderr


def test_output_vanishes_on_a_full_disk(root, program, tmp_path, out):
    (tmp_path / "small").mkdir()
    app = f"sh -c '{program('count')} 2 1000000 && echo finished'"
    script = (
        f"mount -t tmpfs -o size=2M tmpfs small; {TRACELIGHT} record -o small/t -e '*' --blocking "
        f"{app}; status=$?; cp -r small/t {out}; exit $status"
    )
    result = run("unshare", "--mount", "sh", "-c", script, cwd=tmp_path, status=125)
    assert result.stdout == "finished\n"
    assert re.search(r"writing small/t/ust/\S+: No space left on device", result.stderr)
    trace = Trace(out)
    assert f"recorded {trace.count:,} events" in result.stderr and trace.count > 0
    assert "recording ended early" in tracelight("print", out).stderr


def test_output_vanishes_when_the_folder_is_removed(program, out):
    with recording(out, *ALL, "--blocking", program("count"), 1, 5_000_000, "pause") as live:
        live.reach("ready")
        wait_until(lambda: "test:number" in next(out.glob("ust/*/*/*/metadata")).read_text(), "it")
        shutil.rmtree(out)
        live.resume()
        live.reach("done")
        live.resume()
        assert "was removed while recording" in live.wait(125)


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("interrupt", [signal.SIGINT, signal.SIGTERM])
def test_interrupt_leaves_a_whole_trace(send, interrupt, program, out):
    with recording(out, *ALL, program("count"), 2, 1000, "pause") as live:
        live.reach("ready")
        live.resume()
        live.reach("done")
        send(live.process.pid, interrupt)
        assert live.finish(128 + interrupt).count == 2000


def test_shutdown_is_recorded_and_a_second_interrupt_ends_it(program, out):
    script = f"trap '{program('count')} 1 5; echo trapped' INT; echo ready; read a; read b"
    with recording(out, *ALL, "sh", "-c", script) as live:
        live.reach("ready")
        live.process.send_signal(signal.SIGINT)
        live.reach("trapped")
        wait_until(lambda: "Ctrl-C again" in live.log.read_text(), "the explanation")
        live.process.send_signal(signal.SIGINT)
        assert live.finish(130).count == 5


def test_duration_ends_the_whole_tree(program, out):
    script = f"{program('count')} 1 5; sleep 1000 & echo $!; sleep 1000"
    trace = record(out, *ALL, "--duration=1s", "sh", "-c", script)
    assert trace.count == 5
    assert not Path(f"/proc/{int(trace.stdout)}").exists()


def test_two_recordings_do_not_meet(program, tmp_path, out):
    with recording(out, *ALL, program("count"), 1, 10, "pause") as live:
        live.reach("ready")
        assert record(tmp_path / "other", *ALL, program("count"), 1, 20).count == 20
        live.stdin.close()
        assert live.finish().count == 10


def test_nested_recordings_both_see_the_inner_tree(program, tmp_path, out):
    inner = (TRACELIGHT, "record", "-o", tmp_path / "inner", "-e", "test:number", "-t", "ip")
    outer = record(out, *ALL, "--subbuf-size=2M", *inner, program("oversize"), 100)
    assert outer.counts == {"test:number": 100, "test:bytes": 1}
    counts = Trace(tmp_path / "inner").counts
    assert counts["test:number"] == 100 and "test:bytes" not in counts


def test_events_can_be_read_while_recording_and_after_the_recorder_is_killed(program, out):
    with recording(out, *ALL, program("count"), 1, 100, "pause") as live:
        live.reach("ready")
        live.resume()
        wait_until(lambda: tracelight("print", out).stdout.count("\n") == 100, "the flush")
        live.process.kill()
        live.process.wait()
    assert Trace(out).count == 100
    record(out.with_name("sweeps"), *ALL, "true")


def test_long_silence_and_empty_strings_read_the_same_in_babeltrace(program, tmp_path, out):
    script = f"{program('timed_sleep')}; sleep 4.5; {program('signals')}"
    events = record(out, *ALL, "sh", "-c", script)
    events.compare_with_babeltrace()
    assert "" in [event["text"] for event in events.events("test:text")[1:]]
