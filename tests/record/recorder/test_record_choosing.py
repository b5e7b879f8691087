"""Choosing what `record` keeps of tracepoints: filters, a running process, the latest events."""

import contextlib
import operator
import os
import signal
import subprocess
from pathlib import Path

import pytest

from support.process import ONE_CPU, run, tracelight, wait_until
from support.programs import compile_program
from support.recording import Trace, record, recording

NUMBERS = ("-e", "test:*")


@pytest.fixture(scope="module")
def every_field(tmp_path_factory):
    path = tmp_path_factory.mktemp("every") / "every_field"
    return compile_program(path, "every_field.c", "every_field_provider.c")


@pytest.mark.parametrize(
    ("expression", "kept"),
    [
        ("plain > 15", [21, 300]),
        ("plain <= -2", [-2, -(2**31)]),
        ("narrowed != 0 && hex < 4", [3, -2]),
        ("made_unsigned == 65534", [-2]),
        ("hidden == 4", [4]),
        ("hidden_real > 6.9 && single < 7.1", [21]),
        ('hidden_text == "(nu*"', [0]),
        ("network == 0x04030201 && colour == 3", [3]),
        ('$ctx.procname == "every*" && $ctx.vpid > 0 && $ctx.cpu_id >= 0 && plain == 3', [3]),
        (f"$ctx.vuid == {os.getuid()} && $ctx.ip != 0 && truth && plain > 10", [15]),
        ("missing == 0 || plain == 3", []),
    ],
)
def test_filter_on_scalars(expression, kept, every_field, out):
    trace = record(out, "-e", "every:scalars", "--filter", expression, every_field)
    assert [event["plain"] for event in trace.events()] == kept
    assert trace.discarded == 0


COMPARISONS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


@pytest.mark.parametrize("field", ["plain", "widened", "narrowed", "made_unsigned", "network_hex"])
def test_one_comparison_on_each_kind_of_integer(field, every_field, tmp_path):
    def recorded(folder, *options):
        trace = record(tmp_path / folder, "-e", "every:scalars", *options, every_field)
        return [event[field] for event in trace.events()]

    values = recorded("all")
    assert values
    for constant in {min(values), max(values), 2**40}:
        for word, holds in COMPARISONS.items():
            kept = recorded(f"{holds.__name__}{constant}", f"--filter={field} {word} {constant}")
            assert kept == [value for value in values if holds(value, constant)], (word, constant)


@pytest.mark.parametrize(
    ("expression", "lengths"),
    [
        ("longs[1] == -2 && hidden1[0] == 1 && _chars_length > 0", [7, 10]),
        ("chars[8] == 0x65", [10]),
        ('some_text == "cut"', [10]),
        ("longs[3] == 0 || last == 7", []),
    ],
)
def test_filter_on_arrays(expression, lengths, every_field, out):
    trace = record(out, "-e", "every:arrays", "--filter", expression, every_field)
    assert [event["_chars_length"] for event in trace.events()] == lengths


@pytest.mark.parametrize("instrument", ["heap", "clock-profiler", "microstates"])
def test_a_filter_that_applies_to_nothing_is_refused(instrument, out):
    words = ("record", "-o", out, "-i", instrument, "--filter", "size < 1000")
    assert "--filter would apply to nothing" in tracelight(*words, "true", status=125).stderr
    assert not out.exists()
    tracelight(*words, "-e", "app:*", "true")


def test_flight_recorder_keeps_the_latest_events(program, out, platform):
    small = ("--flight-recorder", "--subbuf-size=4k", "--num-subbuf=4")
    trace = record(out, *NUMBERS, *small, *ONE_CPU, program("count"), 1, 100_000, env=platform)
    assert 300 < trace.count < 600
    assert trace.numbers() == {0: list(range(100_000 - trace.count, 100_000))}
    assert "earlier ones were not kept" in tracelight("print", out).stderr


def test_flight_recorder_that_never_wraps_is_whole(program, out):
    trace = record(out, *NUMBERS, "--flight-recorder", program("count"), 2, 100)
    assert trace.count == 200
    assert tracelight("print", out).stderr == ""


def test_libraries_are_listed_with_their_build_ids(program, out):
    events = record(out, "-e", "lttng_ust_statedump:*", program("count"), 1, 1).events()
    paths = {e["baddr"]: e["path"] for e in events if e["event"].endswith("bin_info")}
    ids = {paths[e["baddr"]]: bytes(e["build_id"]).hex() for e in events if "build_id" in e}
    assert (
        f"Build ID: {ids[str(program('count'))]}" in run("readelf", "-n", program("count")).stdout
    )
    assert any("libc.so" in path for path in ids)


@contextlib.contextmanager
def running(env, *words):
    with subprocess.Popen(
        list(map(str, words)),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | env,
    ) as process:
        try:
            assert process.stdout.readline() == "ready\n"
            yield process
        finally:
            process.kill()


def test_running_process(program, tmp_path, out, platform):
    env = platform | {"TRACELIGHT_HOME": str(tmp_path / "home")}
    command = (program("count"), 2, 1000, "pause")
    with (
        running(env, *command) as target,
        running(env, *command) as bystander,
        recording(out, "-e", "*", "-p", target.pid, env=platform) as live,
    ):
        hub = next(
            Path(word)
            for word in Path(f"/proc/{target.pid}/maps").read_text().split()
            if word.endswith(".v3")
        )
        wait_until(lambda: "Ctrl-C" in live.log.read_text(), "the recording to start")
        for process in (bystander, target):
            process.communicate("\n")
        trace = live.finish()
    events = trace.events()
    assert {event["vpid"] for event in events} == {target.pid}
    assert trace.numbers() == {0: list(range(1000)), 1: list(range(1000))}
    assert str(program("count")) in [event.get("path") for event in events]
    assert not list(hub.parent.glob(f"{hub.name}*"))


def test_running_process_with_its_descendants_is_left_running(program, tmp_path, out):
    env = {"TRACELIGHT_HOME": str(tmp_path / "home")}
    script = f"echo ready; read go; {program('count')} 1 10; echo done; read stop"
    with (
        running(env, "sh", "-c", script) as shell,
        recording(out, *NUMBERS, "-p", shell.pid, env=env) as live,
    ):
        wait_until(lambda: "Ctrl-C" in live.log.read_text(), "the recording to start")
        run(program("count"), 1, 5, env=env)
        print(file=shell.stdin, flush=True)
        assert shell.stdout.readline() == "done\n"
        live.process.send_signal(signal.SIGINT)
        live.wait()
        assert shell.poll() is None
    assert Trace(out).count == 10
