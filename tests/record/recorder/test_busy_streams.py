"""What changes when events come fast: the way to the disk, the memory used, and the threads."""

import contextlib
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
from support.programs import compile_program
from support.recording import Trace, recording
from support.sessions import PUPPET_SOURCES, Home, Puppet
from support.users import AS_NOBODY, NOBODY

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


def count_so_far(trace):
    return tracelight("print", "--event", "test:number", trace).stdout.count("\n")


def threads_named(pid, name):
    tasks = []
    for task in Path(f"/proc/{pid}/task").iterdir():
        with contextlib.suppress(OSError):  # it has ended
            tasks += [task] * ((task / "comm").read_text() == name + "\n")
    return tasks


@contextlib.contextmanager
def stopped(pid):
    """What is emitted meanwhile is read at once, so its stream is busy on any machine."""
    os.kill(pid, signal.SIGSTOP)
    yield
    os.kill(pid, signal.SIGCONT)


def sleeps(*tasks):
    assert tasks
    statuses = ((task / "status").read_text() for task in tasks)
    return sum(int(re.search(r"\nvoluntary_ctxt_switches:\s+(\d+)", s)[1]) for s in statuses)


@pytest.fixture
def slow_disk(request, tmp_path):
    source = ROOT / "tests/programs/record/slow_disk.c"
    run("gcc", "-D_GNU_SOURCE", "-shared", "-fPIC", source, "-o", tmp_path / "slow_disk.so")
    if not hasattr(request, "param"):
        (tmp_path / "direct.go").touch()
    return {"LD_PRELOAD": str(tmp_path / "slow_disk.so"), "DIRECT_LOG": str(tmp_path / "direct")}


def record_at_once(out, program, count, env=None):
    buffers = ("--subbuf-size=8M", "--num-subbuf=32")
    command = (*ONE_CPU, program("count"), 1, count, "pause")
    with recording(out, "-e", "test:*", *buffers, *command, env=env) as live:
        live.reach("ready")
        with stopped(live.process.pid):
            live.resume()
            live.reach("done")
        live.resume()
        live.wait()


def test_a_busy_stream_stays_out_of_the_file_cache_and_babeltrace_reads_it(program, out):
    record_at_once(out, program, EVENTS)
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


def test_a_small_stream_is_still_written_when_a_busy_one_fills_the_disk(
    root, program, tmp_path, out
):
    first, last = min(os.sched_getaffinity(0)), max(os.sched_getaffinity(0))
    if first == last:
        pytest.skip("there is only one CPU")
    count, disk = program("count"), tmp_path / "disk"
    bursts = f"taskset -c {last} {count} 1 5; taskset -c {first} {count} 1 600000"
    work = f"kill -STOP $PPID; {bursts}; kill -CONT $PPID; sleep 1"
    disk.mkdir()
    script = f'mount -t tmpfs -o size=6M none {disk} && "$@"; cp -r {disk}/t {out}'
    words = (TRACELIGHT, "record", "-o", disk / "t", "-e", "test:*", "sh", "-c", work)
    result = run("unshare", "--mount", "sh", "-c", script, "sh", *words)
    assert "none lost before writing failed" in result.stderr
    on_last = tracelight("print", "--filter", f"$ctx.cpu_id == {last}", out).stdout
    assert on_last.count("test:number") == 5


def test_a_loss_begins_at_the_last_event_before_it(program, out):
    buffers = ("--subbuf-size=128k", "--num-subbuf=64")
    command = (*ONE_CPU, program("count"), 1, 10**12, "pause")
    with recording(out, "-e", "test:*", *buffers, *command) as live:
        live.reach("ready")
        # The program then fills the ring again while the recorder reads it.
        [programs_cpu] = os.sched_getaffinity(live.command_pid())
        others = os.sched_getaffinity(0) - {programs_cpu}
        os.sched_setaffinity(live.process.pid, others or {programs_cpu})
        live.resume()
        for _ in range(8):
            time.sleep(0.02)
            with stopped(live.process.pid):
                time.sleep(0.15)
        os.kill(live.command_pid(), signal.SIGKILL)
        live.wait(128 + signal.SIGKILL)
    warnings = tracelight("print", "--clock-seconds", "--event", "test:text", out).stderr
    spans = re.findall(r"between \[([\d.]+)\] and \[([\d.]+)\]", warnings)
    assert sum(float(end) - float(begin) for begin, end in spans) > 0.9


def test_a_disk_that_falls_behind_is_left_to_the_file_cache(program, out, slow_disk):
    record_at_once(out, program, 3 * EVENTS, slow_disk)
    blocks = stream_of(out).stat().st_size / (2 * MIB)
    assert 2 <= Path(slow_disk["DIRECT_LOG"]).stat().st_size < blocks * 0.75
    assert_counts_up(out, 3 * EVENTS)


def test_a_follower_waits_for_blocks_that_are_still_to_be_written(program, out, slow_disk):
    """The busy stream's blocks are queued while the other stream's last events are in its file."""
    first, last = min(os.sched_getaffinity(0)), max(os.sched_getaffinity(0))
    count = program("count")
    bursts = f"taskset -c {first} {count} 1 600000; taskset -c {last} {count} 1 5"
    script = f"echo ready; read _; {bursts}; echo done; sleep 1"
    with recording(out, *WHOLE, "sh", "-c", script, env=slow_disk) as live:
        live.reach("ready")
        words = [TRACELIGHT, "print", "--follow", "--event", "test:number", out]
        with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as follower:
            with stopped(live.process.pid):
                live.resume()
                live.reach("done")
            numbers = re.findall(r", n = (\d+)", follower.communicate()[0])
        live.wait()
    assert Path(slow_disk["DIRECT_LOG"]).exists()
    assert list(map(int, numbers)) == [*range(600_000), *range(5)]


def test_a_program_touches_little_of_a_ring_that_is_kept_drained(session, puppet, out):
    os.sched_setaffinity(puppet.pid, [min(os.sched_getaffinity(0))])
    session.start("s", out, "test:number")
    for burst in range(20):  # 30 MiB in all
        puppet.tell("numbers", burst * 50_000, 50_000)
        session("stop")
        session("start")
    maps = Path(f"/proc/{puppet.pid}/maps").read_text()
    [channel] = set(re.findall(r"/dev/shm/\S+\.v3\.\S+", maps))
    assert 1 * MIB < Path(channel).stat().st_blocks * 512 < 4 * MIB
    assert_counts_up(out, 1_000_000)


def test_consumers_start_when_several_rings_are_filling(program, out):
    cpus = sorted(os.sched_getaffinity(0))[:2]
    if len(cpus) < 2:
        pytest.skip("there is only one CPU")
    bursts = "; ".join(f"taskset -c {cpu} {program('count')} 1 500000" for cpu in cpus)
    script = f"echo ready; read _; {bursts}; echo done; read _"
    with recording(out, "-e", "test:*", "sh", "-c", script) as live:
        live.reach("ready")
        assert not threads_named(live.process.pid, "consumer")
        with stopped(live.process.pid):
            live.resume()
            live.reach("done")
        wait_until(lambda: threads_named(live.process.pid, "consumer"), "a second consumer")
        live.resume()
        assert live.finish().count == 1_000_000


@pytest.fixture
def users_session(public):
    """Root's daemon also wakes for every new file in /dev/shm, which could be a user's hub."""
    program = public / "prefix/bin/tracelight"
    with Home(public / "home", program, NOBODY if AS_NOBODY else None) as home:
        yield home


def wait_for_doze(daemon):
    def is_dozing():
        before = sleeps(main)
        time.sleep(0.5)
        return sleeps(main) - before <= 1

    main = Path(f"/proc/{daemon}/task/{daemon}")
    wait_until(is_dozing, "the daemon to doze", timeout=10)


def test_an_idle_session_dozes_until_its_next_event(users_session, public):
    session, out = users_session, public / "trace"
    program = compile_program(public / "puppet", *PUPPET_SOURCES)
    puppet = Puppet(session.spawn("env", f"LD_LIBRARY_PATH={public}/prefix/lib", program))
    session.start("s", out, "test:number")
    daemon = session.daemon_pid()
    listeners = threads_named(daemon, "doorbell")
    # The second event would take the fast path.
    for count in (1, 2):
        wait_for_doze(daemon)
        before = sleeps(*listeners)
        puppet.tell("numbers", count, 1)
        wait_until(lambda before=before: sleeps(*listeners) > before, "the doorbell", timeout=10)
        wait_until(lambda count=count: count_so_far(out) == count, "the event")


def test_a_change_wakes_a_dozing_session(users_session, public):
    session, out = users_session, public / "trace"
    session.start("s", out, "test:number")
    main = Path(f"/proc/{session.daemon_pid()}/task/{session.daemon_pid()}")
    wait_for_doze(session.daemon_pid())
    session("enable-event", "-u", "test:text")
    before = sleeps(main)
    time.sleep(0.5)
    assert sleeps(main) - before > 3


def test_a_ring_that_fills_rings_a_daemons_doorbell(session, puppet, out):
    session.start("s", out, "test:number", buffers=("--subbuf-size=4k", "--num-subbuf=4"))
    listeners = threads_named(session.daemon_pid(), "doorbell")
    puppet.tell("numbers", 0, 1)
    wait_until(lambda: count_so_far(out) == 1, "the first event")
    before = sleeps(*listeners)
    puppet.tell("numbers", 1, 10_000)
    wait_until(lambda: sleeps(*listeners) > before, "the doorbell")


def test_a_ring_that_stays_full_does_not_keep_ringing(session, puppet, out):
    buffers = ("--discard", "--subbuf-size=4k", "--num-subbuf=4")
    session.start("s", out, "test:number", "--snapshot", buffers=buffers)
    listeners = threads_named(session.daemon_pid(), "doorbell")
    before = sleeps(*listeners)
    for _ in range(100):
        puppet.tell("numbers", 0, 50_000)
    assert sleeps(*listeners) - before < 20 * os.cpu_count()


def test_a_daemon_outlives_a_hub_that_is_cut_short(session, out):
    session.start("s", out, "test:number")
    maps = Path(f"/proc/{session.daemon_pid()}/maps").read_text()
    [hub] = set(re.findall(r"/dev/shm/\S+\.v3$", maps, re.M))
    os.truncate(hub, 0)
    session("destroy", timeout=20, status=None)
    assert session.json("list")["sessions"] == []


@pytest.fixture
def slow_daemon(session, slow_disk):
    settings = [f"{name}={value}" for name, value in slow_disk.items()]
    daemon = session.spawn("env", *settings, session.program, "session", "daemon")
    wait_until(session.daemon_pid, "the daemon")
    return daemon


def start_with_contexts(session, out):
    """They make the stream busy at a lower rate of events, which a slow build can reach."""
    session("create", "s", "-o", out)
    session("enable-event", "-u", "test:number")
    session("add-context", "-u", "-tvpid", "-tvtid", "-tprocname", "-tpthread_id")
    session("start")


def emit_until_blocks_are_queued(daemon, puppet, slow_disk):
    """Returns how many events that took."""
    log, emitted = Path(slow_disk["DIRECT_LOG"]), 0
    while not log.exists():
        assert emitted < 20 * EVENTS
        with stopped(daemon.pid):
            puppet.tell("numbers", emitted, 700_000)
        emitted += 700_000
        time.sleep(0.1)
    return emitted


@pytest.mark.parametrize("slow_disk", ["stalls"], indirect=True)
def test_a_rotation_waits_for_blocks_that_are_queued(session, slow_daemon, puppet, out, slow_disk):
    start_with_contexts(session, out)
    emitted = emit_until_blocks_are_queued(slow_daemon, puppet, slow_disk)
    with session.spawn(session.program, "session", "rotate") as rotation:
        time.sleep(0.3)
        assert rotation.poll() is None
        Path(slow_disk["DIRECT_LOG"] + ".go").touch()
        assert rotation.wait() == 0
    trace = Trace(out / "archives")
    assert trace.count + trace.discarded == emitted


@pytest.mark.parametrize("slow_disk", ["stalls"], indirect=True)
def test_queued_blocks_are_recovered_from_the_ring(session, slow_daemon, puppet, out, slow_disk):
    start_with_contexts(session, out)
    emitted = emit_until_blocks_are_queued(slow_daemon, puppet, slow_disk)
    puppet.tell("numbers", emitted, EVENTS)  # more than the ring holds
    slow_daemon.kill()
    slow_daemon.wait()
    session("recover")
    trace = Trace(out)
    assert trace.count + trace.discarded == emitted + EVENTS
    sql = 'SELECT count(DISTINCT n) FROM "test:number"'
    assert tracelight("sql", "--csv", out, sql).stdout.split()[-1] == str(trace.count)
