"""Following a trace that grows, with the test in the recorder's part."""

import fcntl
import re
import struct
import subprocess

import pytest

from support.babeltrace import checked_print
from support.generators.random_trace import packetized
from support.generators.synthetic import METADATA, Packet, event, step_fields, steps, write_trace
from support.paths import SANITIZED_TRACELIGHT, TRACELIGHT
from support.process import tracelight, wait_until
from support.programs import compile_program

LATE_CLASS = 'event { name = "app:late"; id = 2; fields := struct { u32 n; string text; }; };\n'


class Follower:
    def __init__(self, folder, output):
        self.output = output
        self.process = subprocess.Popen(
            [SANITIZED_TRACELIGHT, "print", "--follow", "-w", output, folder],
            stderr=subprocess.PIPE,
            text=True,
        )
        wait_until(output.exists, "the reader to start")

    def numbers(self):
        return [int(n) for n in re.findall(r"\{ n = (\d+),", self.output.read_text())]

    def expect(self, *numbers):
        wait_until(lambda: len(self.numbers()) >= len(numbers), f"events {numbers}")
        assert self.numbers() == list(numbers)

    def finish(self):
        _, errors = self.process.communicate(timeout=60)
        return self.process.returncode, errors


@pytest.fixture
def follow(tmp_path):
    started = []

    def start(folder):
        started.append(Follower(folder, tmp_path / "output"))
        return started[-1]

    yield start
    for follower in started:
        follower.process.kill()
        follower.process.communicate()


@pytest.fixture
def live(tmp_path):
    (tmp_path / "t" / ".tracelight").mkdir(parents=True)
    with (tmp_path / "t" / ".tracelight" / "live").open("wb", buffering=0) as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        mark_complete(file, 0)
        yield file


def mark_complete(live, time):
    live.seek(0)
    live.write(struct.pack("<Q", time))


def append(path, data):
    with path.open("ab") as file:
        file.write(data)


def test_follows_a_recording_to_its_end(tmp_path, live, follow):
    root = tmp_path / "t"
    follower = follow(root)
    trace = write_trace(root / "ust" / "uid" / "0" / "64-bit", [steps([10, 20, 30])])
    mark_complete(live, 15)
    follower.expect(10)

    # A CPU that was idle has an earlier event than those held back; its packet comes in two parts.
    late = Packet(17, 25, event(0, 17, step_fields(17)) + event(2, 25, step_fields(25))).to_bytes(1)
    append(trace / "metadata", LATE_CLASS[:30].encode())
    append(trace / "channel0_1", late[:90])
    assert checked_print(root).stderr == ""
    append(trace / "metadata", LATE_CLASS[30:].encode())
    append(trace / "channel0_1", late[90:])
    mark_complete(live, 26)
    follower.expect(10, 17, 20, 25)

    append(trace / "channel0_0", steps([40], sequence=1, discarded=5).to_bytes())
    (root / ".tracelight" / "warnings").write_text("some loss could not be counted\n")
    (root / ".tracelight" / "live").unlink()
    status, errors = follower.finish()
    assert (status, follower.numbers()) == (0, [10, 17, 20, 25, 30, 40])
    assert errors.count("Tracer discarded 5 events") == 1
    assert errors.count("some loss could not be counted") == 1
    assert "could not be counted" in tracelight("info", trace).stderr


def test_says_when_the_recorder_died(tmp_path, live, follow):
    write_trace(tmp_path / "t" / "kernel", [steps([1, 2])])
    append(tmp_path / "t" / "kernel" / "channel0_0", steps([3, 4], sequence=1).to_bytes()[:-5])
    mark_complete(live, 1)
    follower = follow(tmp_path / "t")
    follower.expect(1)
    fcntl.flock(live, fcntl.LOCK_UN)
    status, errors = follower.finish()
    assert (status, follower.numbers()) == (3, [1, 2, 3])
    assert "the recorder did not finish" in errors


def test_follows_another_tracers_files(tmp_path, follow):
    trace = write_trace(tmp_path / "t", [steps([1])])
    follower = follow(trace)
    follower.expect(1)
    # LTTng may write an event before the metadata that declares it.
    append(trace / "channel0_0", Packet(2, 2, event(2, 2, step_fields(2)), 1).to_bytes())
    append(trace / "channel0_1", steps([3]).to_bytes(1))
    follower.expect(1, 3)
    (trace / "metadata").write_text(METADATA + LATE_CLASS)
    follower.expect(1, 3, 2)


def test_follows_metadata_that_grows_by_packets(tmp_path, follow):
    trace = write_trace(tmp_path / "t", [steps([1])])
    (trace / "metadata").write_bytes(packetized(METADATA, size=20))
    follower = follow(trace)
    follower.expect(1)
    append(trace / "metadata", packetized(LATE_CLASS))
    append(trace / "channel0_0", Packet(2, 2, event(2, 2, step_fields(2)), 1).to_bytes())
    follower.expect(1, 2)


def test_follows_a_stream_with_no_packets(tmp_path, follow):
    trace = tmp_path / "t"
    trace.mkdir()
    (trace / "metadata").write_text(
        "trace { byte_order = le; };"
        "event { fields := struct { integer { size = 32; } n; string text; }; };"
    )
    data = b"".join(step_fields(n) for n in range(1, 5))
    append(trace / "stream", data[:8])
    follower = follow(trace)
    follower.expect(1)
    append(trace / "stream", data[8:18])
    follower.expect(1, 2, 3)
    append(trace / "stream", data[18:])
    follower.expect(1, 2, 3, 4)


def test_follows_the_real_recorder(tmp_path, follow):
    program = compile_program(tmp_path / "count", "count.c", "provider.c")
    script = '"$0" 2 20000; read -r _; "$0" 2 20000'
    trace = tmp_path / "t"
    with subprocess.Popen(
        [TRACELIGHT, "record", "-o", trace, "-e", "*", "--", "sh", "-c", script, program],
        stdin=subprocess.PIPE,
    ) as recorder:
        wait_until((trace / ".tracelight" / "live").exists, "the recording to start")
        follower = follow(trace)
        wait_until(lambda: follower.output.read_text().count("\n") == 40_000, "the first run")
        recorder.communicate(b"\n")
    assert follower.finish() == (0, "")
    assert follower.output.read_text() == checked_print(trace).stdout
