"""What changes when events come fast: the way to the disk, the memory used, and the threads."""

import os
import re
import signal
import struct
import subprocess
import time
from pathlib import Path

import pytest

from support.paths import ROOT, TRACELIGHT
from support.process import ONE_CPU, run, tracelight, wait_until
from support.recording import Trace, record, recording

MIB = 1 << 20
WHOLE = ("-e", "test:*", "--blocking")
EVENTS = 2_000_000


def stream_of(trace):
    return max(trace.glob("ust/*/*/*/channel0_*"), key=lambda path: path.stat().st_size)


def cached_bytes(path):
    if run("stat", "-f", "-c%T", path).stdout.strip() in ("tmpfs", "ramfs"):
        pytest.skip("the temporary folder is not on a disk")
    return int(run("fincore", "--bytes", "--noheadings", "-oRES", path).stdout)


def packets_of(stream):
    """The sizes of each packet and of its content, by the index."""
    index = (stream.parent / "index" / f"{stream.name}.idx").read_bytes()[16:]
    entries = list(struct.iter_unpack(">9Q", index))
    ends = [offset + bits // 8 for offset, bits, *_ in entries]
    assert [entry[0] for entry in entries] == [0, *ends[:-1]]
    assert ends[-1] == stream.stat().st_size
    return [(bits // 8, content_bits // 8) for _, bits, content_bits, *_ in entries]


def assert_counts_up(trace, count):
    places = 'SELECT n, row_number() OVER () - 1 AS place FROM "test:number"'
    sql = f"SELECT count(*), sum(n), sum(n != place) FROM ({places})"
    row = tracelight("sql", "--csv", trace, sql).stdout.splitlines()[-1]
    assert row == f"{count},{count * (count - 1) // 2},0"


def threads_named(pid, name):
    tasks = Path(f"/proc/{pid}/task").iterdir()
    return [task for task in tasks if (task / "comm").read_text() == name + "\n"]


def sleeps(*tasks):
    statuses = ((task / "status").read_text() for task in tasks)
    return sum(int(re.search(r"\nvoluntary_ctxt_switches:\s+(\d+)", s)[1]) for s in statuses)


@pytest.fixture
def slow_disk(tmp_path):
    source = ROOT / "tests/programs/record/slow_disk.c"
    run("gcc", "-shared", "-fPIC", source, "-o", tmp_path / "slow_disk.so")
    return {"LD_PRELOAD": str(tmp_path / "slow_disk.so"), "DIRECT_LOG": str(tmp_path / "direct")}


def test_a_busy_stream_stays_out_of_the_file_cache_and_babeltrace_reads_it(program, out):
    tracelight("record", "-o", out, *WHOLE, *ONE_CPU, program("count"), 1, EVENTS)
    stream = stream_of(out)
    wait_until(lambda: cached_bytes(stream) < stream.stat().st_size / 2, "the cache to be spared")
    packets = packets_of(stream)
    assert any(size > content for size, content in packets)
    assert max(content for _, content in packets) <= 256 << 10
    counted = run("babeltrace2", out, "-c", "sink.utils.counter", "-p", "step=+0")
    assert f" {EVENTS} Event messages" in counted.stdout and not counted.stderr
    assert_counts_up(out, EVENTS)


def test_a_small_trace_is_neither_padded_nor_dropped_from_the_cache(program, out):
    tracelight("record", "-o", out, *WHOLE, *ONE_CPU, program("count"), 1, 50_000)
    stream = stream_of(out)
    assert cached_bytes(stream) >= stream.stat().st_size
    assert all(size == content for size, content in packets_of(stream))


def test_a_sessions_stream_is_dropped_from_the_cache_behind_its_end(session, program, out):
    session.start("s", out, "test:number", buffers=("--blocking-timeout=inf",))
    run(*session.command(*ONE_CPU, program("count"), 1, EVENTS))
    session("stop")
    stream = stream_of(out)
    wait_until(lambda: cached_bytes(stream) <= stream.stat().st_size - 8 * MIB, "a trim")
    assert_counts_up(out, EVENTS)


def record_on(mount, program, tmp_path, out):
    """Returns what `record` did, with a copy of its trace in `out`."""
    disk = tmp_path / "disk"
    disk.mkdir()
    script = f'mount {mount} none {disk} && "$@"; status=$?; cp -r {disk}/t {out}; exit $status'
    words = (TRACELIGHT, "record", "-o", disk / "t", *WHOLE, *ONE_CPU, program("count"), 1, EVENTS)
    return run("unshare", "--mount", "sh", "-c", script, "sh", *words, status=None)


def test_a_file_system_without_direct_io_gets_every_event(root, program, tmp_path, out):
    assert record_on("-t ramfs", program, tmp_path, out).returncode == 0
    assert_counts_up(out, EVENTS)


def test_a_disk_that_fills_under_a_busy_stream_keeps_whole_packets(root, program, tmp_path, out):
    result = record_on("-t tmpfs -o size=41M", program, tmp_path, out)
    assert result.returncode != 0 and "No space left on device" in result.stderr
    assert sum(size for size, _ in packets_of(stream_of(out))) > 24 * MIB
    assert_counts_up(out, Trace(out).count)


def test_a_disk_that_falls_behind_is_left_to_the_file_cache(program, out, slow_disk):
    command = (*ONE_CPU, program("count"), 1, 3 * EVENTS)
    trace = record(out, *WHOLE, *command, env=slow_disk)
    assert (trace.count, trace.discarded) == (3 * EVENTS, 0)
    blocks = stream_of(out).stat().st_size / (2 * MIB)
    assert 2 <= Path(slow_disk["DIRECT_LOG"]).stat().st_size < blocks * 0.75
    assert_counts_up(out, 3 * EVENTS)


def test_a_follower_waits_for_blocks_that_are_still_to_be_written(program, out, slow_disk):
    """The busy stream's blocks are queued while the other stream's last events are in its file."""
    first, last = min(os.sched_getaffinity(0)), max(os.sched_getaffinity(0))
    count = program("count")
    bursts = f"taskset -c {first} {count} 1 600000; taskset -c {last} {count} 1 5"
    script = f"echo ready; read _; {bursts}; sleep 1"
    with recording(out, *WHOLE, "sh", "-c", script, env=slow_disk) as live:
        live.reach("ready")
        words = [TRACELIGHT, "print", "--follow", "--event", "test:number", out]
        with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as follower:
            live.resume()
            numbers = re.findall(r", n = (\d+)", follower.communicate()[0])
        live.wait()
    assert list(map(int, numbers)) == [*range(600_000), *range(5)]


def test_a_slow_program_touches_little_of_its_ring(program, out):
    burst = f"{' '.join(map(str, ONE_CPU))} {program('count')} 1 10000"
    script = f"""for _ in $(seq 100); do {burst}; sleep 0.01; done
        stat -c %b ${{TRACELIGHT_HUBS%%:*}}.v3.*"""
    trace = record(out, "-e", "test:*", "sh", "-c", script)
    assert trace.count == 1_000_000  # which is 30 MiB in the ring
    assert int(trace.stdout) * 512 < 16 * MIB


def test_consumers_start_when_several_rings_are_filling(program, out):
    cpus = sorted(os.sched_getaffinity(0))[:2]
    if len(cpus) < 2:
        pytest.skip("there is only one CPU")
    bursts = "; ".join(f"taskset -c {cpu} {program('count')} 1 500000" for cpu in cpus)
    script = f"echo ready; read _; {bursts}; echo done; read _"
    with recording(out, "-e", "test:*", "sh", "-c", script) as live:
        live.reach("ready")
        assert not threads_named(live.process.pid, "consumer")
        live.process.send_signal(signal.SIGSTOP)
        live.resume()
        live.reach("done")
        live.process.send_signal(signal.SIGCONT)
        wait_until(lambda: threads_named(live.process.pid, "consumer"), "a second consumer")
        live.resume()
        assert live.finish().count == 1_000_000


def test_an_idle_session_dozes_until_its_next_event(session, puppet, out):
    session.start("s", out, "test:number")
    daemon = session.daemon_pid()
    main, listeners = Path(f"/proc/{daemon}/task/{daemon}"), threads_named(daemon, "doorbell")

    def is_dozing():
        before = sleeps(main)
        time.sleep(0.5)
        return sleeps(main) - before <= 1

    # The second event would take the fast path.
    for count in (1, 2):
        wait_until(is_dozing, "the daemon to doze", timeout=10)
        before = sleeps(*listeners)
        puppet.tell("numbers", count, 1)
        wait_until(lambda before=before: sleeps(*listeners) > before, "the doorbell", timeout=10)
        wait_until(lambda count=count: Trace(out).count == count, "the event")


def test_a_ring_that_fills_rings_a_daemons_doorbell(session, puppet, out):
    session.start("s", out, "test:number", buffers=("--subbuf-size=4k", "--num-subbuf=4"))
    listeners = threads_named(session.daemon_pid(), "doorbell")
    puppet.tell("numbers", 0, 1)
    wait_until(lambda: Trace(out).count == 1, "the first event")
    before = sleeps(*listeners)
    puppet.tell("numbers", 1, 10_000)
    wait_until(lambda: sleeps(*listeners) > before, "the doorbell")


@pytest.mark.parametrize("blocks", [1, 3])
def test_a_busy_session_is_recovered_whole_when_killed_with_blocks_queued(
    session, puppet, out, slow_disk, blocks
):
    settings = [f"{name}={value}" for name, value in slow_disk.items()]
    daemon = session.spawn("env", *settings, session.program, "session", "daemon")
    wait_until(session.daemon_pid, "the daemon")
    session.start("s", out, "test:number")
    log, emitted = Path(slow_disk["DIRECT_LOG"]), 0
    # Each burst is read at once, which makes the stream busy on a machine of any speed.
    while not log.exists() or log.stat().st_size < blocks:
        assert emitted < 20 * EVENTS
        daemon.send_signal(signal.SIGSTOP)
        puppet.tell("numbers", emitted, 700_000)
        emitted += 700_000
        daemon.send_signal(signal.SIGCONT)
        time.sleep(0.04)
    daemon.kill()
    daemon.wait()
    session("recover")
    trace = Trace(out)
    assert trace.count + trace.discarded == emitted
    sql = 'SELECT count(DISTINCT n) FROM "test:number"'
    assert tracelight("sql", "--csv", out, sql).stdout.split()[-1] == str(trace.count)
