"""`print` on every core against `print` on one. tests/ctf/test_parallel.c cuts far finer."""

import os
import random
import subprocess

import pytest

from support.generators.synthetic import (
    EPOCH_S,
    Packet,
    event,
    short_event,
    step_fields,
    write_trace,
)
from support.paths import TRACELIGHT

CPUS = sorted(os.sched_getaffinity(0))
EVENTS = 120_000
TEXTS = [b"", b"/api/v1/users", b'say "hi"\\', b"=1+1", "é\x1b".encode(), b"long " * 30]

pytestmark = pytest.mark.skipif(len(CPUS) < 2, reason="needs two CPUs")


def packets(chooser, count, per_packet, has_faults):
    time = discarded = 0
    for sequence in range(max(count // per_packet, 1)):
        begin, body = time, bytearray()
        for n in range(per_packet):
            time += chooser.randrange(3_000_000 if chooser.random() < 0.001 else 300)
            fields = step_fields(n, chooser.choice(TEXTS))
            if has_faults and chooser.random() < 0.00003:
                body += chooser.choice([event(0, time // 2, fields), short_event(77, time)])
            else:
                body += short_event(0, time, fields) if n % 9 else short_event(1, time)
        discarded += chooser.random() < 0.2
        yield Packet(begin, time, bytes(body), sequence, discarded)


@pytest.fixture(
    scope="module",
    params=[(1, 60_000, False), (2, 5_000, False), (5, 700, True), (60, 500, True)],
    ids=["one stream", "large packets", "faults", "many streams"],
)
def trace(request, tmp_path_factory):
    streams, per_packet, has_faults = request.param
    chooser = random.Random(streams)
    made = [packets(chooser, EVENTS // streams, per_packet, has_faults) for _ in range(streams)]
    # Only a large trace gets threads, and padding is quicker to make than events.
    ballast = [Packet(0, 0, b"", padding=24 << 20)]
    return write_trace(tmp_path_factory.mktemp("threads"), *made, ballast, with_index=True)


def printed(*arguments, cpus=CPUS, before=()):
    """The status, and the lines and warnings in the order in which they were written."""
    allowed = ",".join(map(str, cpus))
    words = [*before, "taskset", "-c", allowed, TRACELIGHT, "print", *arguments]
    done = subprocess.run(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False)
    return done.returncode, done.stdout.split(b"\n")


@pytest.mark.parametrize(
    "options",
    [
        "",
        "--format=json",
        "--format=csv",
        "-o dummy --checksum",
        "--span s=app:step..app:tick",
        "--clock-cycles --filter n==2",
        "--format=csv --event app:step --filter n==149",
        f"--begin {EPOCH_S}.0001 --end {EPOCH_S}.03",
        f"--clock-offset=-{EPOCH_S + 1} --event app:tick",
    ],
)
def test_the_output_is_that_of_one_cpu(trace, options):
    alone = printed(*options.split(), trace, cpus=CPUS[:1])
    assert alone[0] in (0, 3) and len(alone[1]) > 1
    assert printed(*options.split(), trace) == alone


def threads_started(tmp_path, *arguments, **options):
    log = tmp_path / "calls"
    printed(*arguments, before=["strace", "-o", log, "-e", "clone,clone3"], **options)
    return log.read_text().count("CLONE_THREAD")


def test_threads_start_only_where_they_pay(trace, tmp_path):
    small = write_trace(tmp_path / "small", packets(random.Random(0), 5000, 500, False))
    # A sanitizer may start some of its own.
    usual = threads_started(tmp_path, small, cpus=CPUS[:1])
    assert threads_started(tmp_path, small) == usual
    assert threads_started(tmp_path, trace, cpus=CPUS[:1]) == usual
    assert threads_started(tmp_path, f"--end={EPOCH_S}.000001", trace) == usual
    assert threads_started(tmp_path, trace) > usual


def test_a_closed_pipe_ends_all_threads(trace):
    with subprocess.Popen(
        [TRACELIGHT, "print", trace], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as process:
        assert len(process.stdout.read(3 << 20)) == 3 << 20
        process.stdout.close()
        assert process.wait(timeout=60) in (0, 3)


def test_a_full_disk_is_reported(trace):
    with open("/dev/full", "wb") as full:
        done = subprocess.run(
            [TRACELIGHT, "print", trace], stdout=full, stderr=subprocess.PIPE, check=False
        )
    assert done.returncode == 1
    assert done.stderr.endswith(b"writing standard output: No space left on device\n")
