"""Readers of a session whose files move or go while they are being read."""

import os
import re
import subprocess
from contextlib import contextmanager

import pytest

from support.paths import SANITIZED_TRACELIGHT
from support.process import wait_until
from support.recording import Trace

# More than a pipe and the reader's own buffers hold, so that it stalls inside the first file.
MANY = 100_000
ROOMY = ("--subbuf-size=1M", "--num-subbuf=8")


@contextmanager
def reading(out, *options, stdout=subprocess.PIPE):
    words = [SANITIZED_TRACELIGHT, "print", "--event", "test:number", *options, out]
    with subprocess.Popen(words, stdout=stdout, stderr=subprocess.PIPE, bufsize=0) as reader:
        try:
            yield reader
        finally:
            reader.kill()


def numbers_in(text):
    return [int(n) for n in re.findall(rb"\bn = (\d+)", text)]


def finish(reader, begun=b""):
    text, errors = reader.communicate(timeout=60)
    return reader.returncode, numbers_in(begun + (text or b"")), errors.decode()


def record_many(session, puppet, out, *limits):
    session.start("s", out, "test:number", buffers=(*ROOMY, *limits))
    puppet.tell("numbers", 0, MANY)
    session("stop")
    session("start")


@pytest.mark.parametrize("earlier_chunks", [0, 2])
def test_a_follower_keeps_up_across_rotations(session, puppet, out, tmp_path, earlier_chunks):
    session.start("s", out, "test:number")
    for chunk in range(earlier_chunks):
        puppet.tell("numbers", chunk * 100, 100)
        session("rotate")
    printed = tmp_path / "printed"
    with printed.open("wb") as file, reading(out, "--follow", stdout=file) as reader:
        for chunk in range(earlier_chunks, 8):
            puppet.tell("numbers", chunk * 100, 100)
            if chunk == 4:
                wait_until(lambda: printed.read_bytes().count(b"\n") == 500, "the live chunk")
            session("rotate")
        session("destroy")
        assert finish(reader) == (0, [], "")
    assert numbers_in(printed.read_bytes()) == list(range(800))


@pytest.mark.parametrize("options", [(), ("--follow",)])
def test_a_stalled_reader_finds_its_files_in_the_archives(session, puppet, out, options):
    record_many(session, puppet, out)
    with reading(out, *options) as reader:
        begun = reader.stdout.read(1)
        for chunk in range(3):
            session("rotate")
            puppet.tell("numbers", MANY + chunk * 1000, 1000)
        session("destroy")
        assert finish(reader, begun) == (0, list(range(MANY + 3000 * len(options))), "")


def test_a_stalled_follower_says_what_a_clearing_took(session, puppet, out):
    record_many(session, puppet, out)
    with reading(out, "--follow") as reader:
        begun = reader.stdout.read(1)
        session("clear")
        puppet.tell("numbers", MANY, MANY)
        session("destroy")
        status, numbers, errors = finish(reader, begun)
    assert numbers == [*range(len(numbers) - MANY), *range(MANY, 2 * MANY)]
    assert status == 3
    assert "its remaining events are missing" in errors


def test_a_follower_goes_on_when_file_names_are_used_again(session, puppet, out, tmp_path):
    limits = ("--subbuf-size=4k", "--num-subbuf=16", "--tracefile-size=4k", "--tracefile-count=3")
    session.start("s", out, "test:number", buffers=limits)
    printed = tmp_path / "printed"
    with printed.open("wb") as file, reading(out, "--follow", stdout=file) as reader:
        for count in range(100, 1100, 100):
            puppet.tell("numbers", count - 100, 100)
            wait_until(lambda n=count: printed.read_bytes().count(b"\n") >= n, "the events")
        session("destroy")
        assert finish(reader) == (0, [], "")
    assert numbers_in(printed.read_bytes()) == list(range(1000))


def test_a_stalled_follower_says_what_was_overwritten(session, puppet, out):
    os.sched_setaffinity(puppet.pid, {min(os.sched_getaffinity(0))})
    record_many(session, puppet, out, "--tracefile-size=1M", "--tracefile-count=3")
    with reading(out, "--follow") as reader:
        begun = reader.stdout.read(1)
        for turn in range(1, 5):
            puppet.tell("numbers", turn * MANY, MANY)
            session("stop")
            session("start")
        session("destroy")
        status, numbers, errors = finish(reader, begun)
    left = Trace(out).numbers()[0]
    early = numbers[: -len(left)]
    assert numbers == [*range(early[0], early[-1] + 1), *left]
    assert status == 3
    assert "its remaining events are missing" in errors
