"""report syscalls and report sched, on traces whose every time is chosen."""

import json
import re
import shutil
import sys
import termios

import pytest

from support.generators.scripted import EPOCH_NS, Script, by_name, report, thread
from support.paths import SANITIZED_TRACELIGHT, TRACELIGHT
from support.process import run, tracelight
from support.recording import record

ASLEEP, PREEMPTED, DEAD = 1, 0, 64
O_CLOEXEC = 0o2000000


@pytest.fixture
def script(out):
    return Script(out)


def pick(row, *keys):
    return tuple(row[key] for key in keys)


def states(row):
    return pick(row, "running_ns", "cpu_wait_ns", "blocked_ns", "unknown_ns")


def seconds(time):
    return f"{(EPOCH_NS + time) // 10**9}.{time:09}"


def test_calls_of_interleaved_threads(script):
    script.kernel(5, "syscall_exit_read", thread(3), ret=1)
    script.kernel(10, "syscall_entry_read", thread(1), fd=3, count=10)
    script.kernel(20, "syscall_entry_read", thread(2, 1), fd=4, count=20)
    script.kernel(50, "syscall_exit_read", thread(2, 1), 1, ret=-11)
    script.kernel(110, "syscall_exit_read", thread(1), ret=10)
    script.kernel(120, "syscall_entry_read", thread(3), fd=5, count=30)
    trace = script.write()

    (row,) = report("syscalls", trace)
    assert pick(row, "count", "errors", "total_ns", "p50_ns", "p99_ns") == (3, 1, 130, 30, 100)
    assert pick(row, "unmatched_begins", "unmatched_ends") == (1, 1)
    assert row["histogram"] == [{"from_ns": 16, "count": 1}, {"from_ns": 64, "count": 1}]
    assert [pick(slow, "tid", "fields", "ret") for slow in row["slowest"]] == [
        (1, {"fd": 3, "count": 10}, 10),
        (2, {"fd": 4, "count": 20}, -11),
    ]
    text = run(SANITIZED_TRACELIGHT, "report", "syscalls", trace).stdout
    assert "t2 2  read(fd = 4, count = 20) = -11 EAGAIN\n" in text
    assert "1 with no end: read 1" in text and "1 with no beginning: read 1" in text

    def total(*options):
        return sum(row["total_ns"] for row in report("syscalls", trace, *options))

    assert (total("--pid", 1), total("--tid", 2), total("--tid", "1,2")) == (130, 30, 130)
    assert (total("--end", seconds(15)), total("--begin", seconds(15))) == (100, 30)


def test_calls_are_not_timed_when_threads_cannot_be_told_apart(script):
    script.call(10, 20, "read", None, 0)
    result = run(SANITIZED_TRACELIGHT, "report", "syscalls", script.write())
    assert "neither a tid context nor sched_switch" in result.stderr
    assert pick(report("syscalls", script.write())[0], "count", "total_ns") == (1, 0)


def test_loss_spoils_only_what_it_overlaps(script):
    script.call(10, 20, "read", thread(1), 0)
    script.kernel(30, "syscall_entry_read", thread(1))
    script.kernel.lose(40, 50, count=7, cpu=1)
    script.kernel(60, "syscall_exit_read", thread(1), ret=0)
    script.call(70, 75, "read", thread(1), 0)
    script.user.lose(71, 72)
    trace = script.write()
    assert pick(report("syscalls", trace)[0], "count", "total_ns", "across_loss") == (3, 15, 1)
    text = run(SANITIZED_TRACELIGHT, "report", "syscalls", trace).stdout
    assert "1 across lost events" in text and "discarded events: 8" in text
    assert "events: 8" in run(SANITIZED_TRACELIGHT, "report", "syscalls", "--json", trace).stderr


def test_damage_is_a_gap(script):
    script.kernel(10, "syscall_entry_read", thread(1))
    script.kernel(20, "syscall_exit_read", thread(1), ret=0x5151515151515151)
    script.kernel(30, "syscall_entry_read", thread(1))
    script.kernel(40, "syscall_exit_read", thread(1), ret=0)
    script.call(50, 55, "read", thread(1), 0)
    stream = script.write() / "kernel" / "channel0_0"
    packets = stream.read_bytes().split(b"\xc1\x1f\xfc\xc1")
    stream.write_bytes(
        b"\xc1\x1f\xfc\xc1".join([packets[0], b"????".join(packets[1:4]), *packets[4:]])
    )
    result = run(SANITIZED_TRACELIGHT, "report", "syscalls", stream.parent, status=3)
    assert "1 across lost events" in result.stdout and "damaged places" in result.stdout
    assert " 5 ns " in result.stdout and "30 ns" not in result.stdout


def test_descriptors_are_followed_through_dup_fork_and_exec(script):
    parent, child = thread(1), thread(2)
    script.kernel(1, "lttng_statedump_process_state", tid=1, pid=1, file_table_address=99)
    script.kernel(2, "lttng_statedump_file_descriptor", file_table_address=99, fd=7, filename="/d")
    script.call(10, 11, "openat", parent, 3, dfd=7, filename="log", flags=O_CLOEXEC)
    script.call(12, 13, "dup2", parent, 4, oldfd=3, newfd=4)
    script.kernel(14, "syscall_entry_clone", parent, flags=17)
    script.kernel(15, "syscall_exit_clone", child, ret=0)
    script.kernel(16, "syscall_exit_clone", parent, ret=2)
    script.call(17, 18, "close", parent, 0, fd=4)
    script.call(20, 25, "write", child, 0, fd=3)
    script.call(26, 27, "execve", child, 0, filename="/bin/x")
    script.call(30, 34, "write", child, 0, fd=3)
    script.call(40, 43, "write", child, 0, fd=4)
    script.call(50, 52, "write", parent, 0, fd=4)
    script.call(60, 61, "write", thread(5, 1), 0, fd=3)
    rows = by_name("syscalls", script.write())
    files = [slow["file"] for slow in rows["write"]["slowest"]]
    assert files == ["/d/log", None, "/d/log", None, "/d/log"]
    assert pick(rows["clone"], "count", "unmatched_ends") == (1, 0)


def written_files(trace):
    return {row["name"]: row["writes"] for row in report("io", trace)["files"]}


def test_a_loss_may_have_given_a_descriptor_to_another_file(script):
    script.call(10, 11, "openat", thread(1), 3, filename="A")
    script.call(12, 13, "write", thread(1), 1, fd=3)
    script.kernel(20, "syscall_entry_openat", thread(1), filename="B")
    script.kernel.lose(30, 40, cpu=1)
    script.kernel(45, "syscall_exit_openat", thread(1), ret=4)
    script.call(46, 47, "dup", thread(1), 5, fildes=3)
    script.call(48, 49, "openat", thread(1), 6, filename="C")
    for fd in (3, 4, 5, 6):
        script.call(50 + 2 * fd, 51 + 2 * fd, "write", thread(1), 1, fd=fd)
    assert written_files(script.write()) == {"A": 1, None: 3, "C": 1}


@pytest.mark.usefixtures("root")
@pytest.mark.parametrize(("calls", "name"), [("*", "B"), ("openat,close,write", "A (guessed)")])
def test_a_name_is_a_guess_when_calls_that_change_descriptors_are_left_out(out, calls, name):
    replace = "import os; a, b = (os.open(n, 65) for n in 'AB'); os.dup2(b, a); os.write(a, b'x')"
    record(out, f"--syscalls={calls}", "env", "-C", out.parent, sys.executable, "-SBc", replace)
    assert {file for file, writes in written_files(out).items() if writes} == {name}


def test_a_pause_may_have_given_a_descriptor_to_another_file(script):
    script.call(10, 11, "openat", thread(1), 3, filename="A")
    script.call(12, 13, "write", thread(1), 1, fd=3)
    script.call(40, 41, "write", thread(1), 1, fd=3)
    trace = script.write()
    (trace / ".tracelight").mkdir()
    calls = [{"source": "syscalls", "names": ["*"]}]
    periods = [{"time_ns": time, "on": on} for time, on in [(1, calls), (20, []), (30, calls)]]
    (trace / ".tracelight" / "coverage").write_text("".join(f"{json.dumps(p)}\n" for p in periods))
    assert written_files(trace) == {"A": 1, None: 1}


def test_ioctl_marks_a_descriptor_to_be_closed_by_exec(script):
    script.call(10, 11, "openat", thread(1), 3, filename="A")
    script.call(12, 13, "ioctl", thread(1), 0, fd=3, cmd=termios.FIOCLEX)
    script.call(14, 15, "execve", thread(1), 0, filename="/bin/x")
    script.call(16, 17, "write", thread(1), 1, fd=3)
    assert written_files(script.write()) == {None: 1}


def test_children_do_not_each_keep_a_copy_of_the_descriptors(script):
    parent = thread(1)
    script.call(1, 2, "openat", parent, 100_000, filename="A")
    for child in range(2, 300):
        script.call(10 * child, 10 * child + 1, "fork", parent, child)
        script.call(10 * child + 2, 10 * child + 3, "write", thread(child), 1, fd=100_000)
        script.call(10 * child + 4, 10 * child + 5, "close", thread(child), 0, fd=100_000)
    trace = script.write()
    assert written_files(trace) == {"A": 298}
    run("prlimit", f"--data={50 << 20}", TRACELIGHT, "report", "syscalls", trace)


def test_a_range_inside_a_call(script):
    script.call(1, 2, "openat", thread(1), 3, filename="A")
    script.kernel(5, "syscall_entry_pause", thread(2))
    script.call(10, 110, "read", thread(1), 7, fd=3)
    trace, inside = script.write(), ("-b", seconds(40), "-e", seconds(70))
    rows = report("syscalls", trace, *inside)
    assert [pick(row, "name", "count", "under_way", "under_way_ns") for row in rows] == [
        ("pause", 0, 1, 30),
        ("read", 0, 1, 30),
    ]
    text = run(SANITIZED_TRACELIGHT, "report", "syscalls", trace, *inside).stdout
    assert re.search(r"^Under way when.*\npause +1 +30 ns\nread +1 +30 ns", text)
    (file,) = report("io", trace, *inside)["files"]
    assert pick(file, "name", "reads", "total_ns") == ("A", 1, 30)


def test_a_range_inside_a_wait_for_a_lock(script):
    script.user(10, "locks:block", thread(2, 1), lock=64, kind=0, holder=1)
    script.user(100, "locks:hold", thread(1), lock=64, duration_ns=95)
    script.user(110, "locks:wait", thread(2, 1), lock=64, duration_ns=100)
    trace = script.write()
    (lock,) = report("locks", trace, "-b", seconds(40), "-e", seconds(70))["locks"]
    assert pick(lock, "count", "total_ns") == (1, 30)
    assert pick(lock["holders"][0], "tid", "total_ns", "caused_wait_ns") == (1, 95, 30)
    assert report("locks", trace, "-b", seconds(110))["locks"] == []


def test_a_killed_process_has_no_part_in_a_later_peak(script):
    for start, pid in ((10, 2), (20, 4)):
        for tid in (pid, pid + 1):
            script.user(start, "lttng_ust_libc:malloc", thread(tid, pid), size=100, ptr=tid)
        script.kernel(start + 1, "sched_process_exit", thread(pid + 1, pid), tid=pid + 1)
        script.user(start + 2, "lttng_ust_libc:malloc", thread(pid), size=100, ptr=99)
        script.kernel(start + 3, "sched_process_exit", thread(pid), tid=pid)
    heap = report("heap", script.write())
    assert pick(heap, "peak_bytes", "leaked_bytes") == (300, 600)


def test_exec_by_a_second_thread(script):
    script.kernel(10, "syscall_entry_futex", thread(1))
    script.kernel(20, "syscall_entry_execve", thread(2, 1), filename="/bin/x")
    script.kernel(50, "syscall_exit_execve", thread(1), ret=0)
    rows = by_name("syscalls", script.write())
    assert (rows["execve"]["total_ns"], rows["futex"]["unmatched_begins"]) == (30, 1)


def test_states_latency_and_wakers(script):
    script.switch(100, 0, PREEMPTED, 1)
    script.switch(100, 0, PREEMPTED, 2, cpu=1)
    script.call(101, 102, "openat", None, 3, filename="/db")
    script.kernel(110, "syscall_entry_fsync", fd=3)
    script.switch(120, 1, ASLEEP, 0)
    script.kernel(150, "sched_waking", None, 1, comm="t1", tid=1)
    script.kernel(153, "sched_wakeup", comm="t1", tid=1)
    script.switch(157, 0, PREEMPTED, 1)
    script.kernel(160, "syscall_exit_fsync", ret=0)
    script.switch(170, 1, 256, 3)
    script.switch(180, 3, DEAD, 1)
    script.switch(190, 1, ASLEEP, 0)
    script.kernel(200, "irq_handler_entry", None, 1, irq=9, name="disk")
    script.kernel(201, "sched_waking", None, 1, comm="t1", tid=1)
    script.kernel(202, "irq_handler_exit", None, 1, irq=9)
    script.switch(203, 0, PREEMPTED, 1)
    script.switch(210, 1, DEAD, 0)
    trace = script.write()

    rows = by_name("sched", trace)
    assert {name: states(row) for name, row in rows.items()} == {
        "t1": (20 + 13 + 10 + 7, 7 + 10 + 2, 30 + 11, 0),
        "t2": (110, 0, 0, 0),
        "t3": (10, 0, 0, 0),
    }
    assert pick(rows["t1"]["wakeup_latency"], "count", "p50_ns", "max_ns") == (2, 2, 7)
    wakers = [pick(waker, "name", "tid", "count") for waker in rows["t1"]["woken_by"]]
    assert wakers == [("irq 9 disk", None, 1), ("t2", 2, 1)]
    sleeps = [pick(sleep, "call", "file", "total_ns") for sleep in rows["t1"]["blocked_in"]]
    assert sleeps == [("fsync", "/db", 30), (None, None, 11)]
    assert "fsync on /db" in run(SANITIZED_TRACELIGHT, "report", "sched", trace).stdout

    (row,) = report("sched", trace, "--tid", 1, "-b", seconds(115), "-e", seconds(155))
    assert states(row) == (5, 5, 30, 0)


def test_a_waking_that_precedes_the_sleep_still_names_the_waker(script):
    script.switch(10, 0, PREEMPTED, 1)
    script.switch(10, 0, PREEMPTED, 2, cpu=1)
    script.kernel(20, "sched_waking", None, 1, comm="t1", tid=1)
    script.switch(21, 1, ASLEEP, 0)
    script.kernel(22, "sched_wakeup", comm="t1", tid=1)
    script.switch(25, 0, PREEMPTED, 1)
    row = by_name("sched", script.write())["t1"]
    assert (row["woken_by"][0]["tid"], states(row)) == (2, (11, 3, 1, 0))


def test_time_across_a_loss_is_unknown(script):
    script.switch(10, 0, PREEMPTED, 1)
    script.switch(20, 1, ASLEEP, 0)
    script.kernel.lose(30, 40)
    script.switch(50, 0, PREEMPTED, 1)
    script.switch(55, 1, DEAD, 0)
    assert states(by_name("sched", script.write())["t1"]) == (15, 0, 0, 30)


def test_switches_that_later_ones_show_to_be_missing_are_counted(script):
    script.kernel(1, "syscall_entry_pause", thread(1))
    script.switch(10, 1, ASLEEP, 0)
    script.switch(20, 1, ASLEEP, 0)  # it was not seen to come
    script.switch(30, 0, PREEMPTED, 1)
    script.switch(40, 0, PREEMPTED, 1)  # nor to go
    script.switch(50, 7, ASLEEP, 8)  # nor to go, so it has not run since
    script.switch(60, 8, ASLEEP, 1)
    script.kernel.lose(62, 64)
    script.switch(70, 0, PREEMPTED, 1)  # this one is counted already
    script.switch(75, 1, DEAD, 0)
    row = by_name("sched", script.write())["t1"]
    assert pick(row, "missed_switches", "running_ns", "unknown_ns") == (3, 9 + 5, 50)
    text = run(SANITIZED_TRACELIGHT, "report", "sched", script.write()).stdout
    assert "lacks at least 3 context switches" in text


@pytest.mark.parametrize("how", [PREEMPTED, ASLEEP])
def test_a_call_shows_that_a_thread_runs_though_its_switch_is_missing(script, how):
    script.kernel(1, "syscall_entry_read", thread(1))
    script.switch(10, 1, how, 7)
    script.kernel(14, "syscall_exit_read", thread(1), ret=0)
    script.switch(100, 1, DEAD, 0)
    row = by_name("sched", script.write())["t1"]
    assert pick(row, "missed_switches", "running_ns", "unknown_ns") == (1, 9 + 86, 4)


def test_a_reused_id_is_another_thread(script):
    for start in range(10, 30_000, 10):
        script.switch(start, 0, PREEMPTED, 1 + start % 20_000)
        script.switch(start + 3, 1 + start % 20_000, DEAD, 0)
    assert [states(row) for row in report("sched", script.write())] == [(3, 0, 0, 0)] * 2999


def test_bystanders_of_a_scoped_recording_are_left_out(script):
    script.kernel(1, "lttng_statedump_process_state", tid=1, pid=1, name="t1", status=5)
    script.switch(10, 7, PREEMPTED, 1)
    script.switch(20, 1, PREEMPTED, 8)
    script.switch(50, 9, ASLEEP, 1)
    assert list(by_name("sched", script.write())) == ["t1"]
    assert "Left out: 3" in run(SANITIZED_TRACELIGHT, "report", "sched", script.write()).stdout


def test_a_child_known_only_by_its_switches_is_no_bystander(script):
    dump = {"tid": 1, "pid": 1, "status": 5}
    script.kernel(1, "lttng_statedump_process_state", {"tid": 1}, name="t1", **dump)
    script.switch(10, 7, PREEMPTED, 1)
    script.switch(20, 1, ASLEEP, 2)
    script.switch(50, 2, DEAD, 0)
    rows = by_name("sched", script.write())
    assert {name: states(row) for name, row in rows.items()} == {
        "t1": (10, 0, 9 + 30, 0),
        "t2": (30, 0, 0, 0),
    }


def test_two_containers_each_with_a_pid_1(script):
    for cpu, (tid, namespace) in enumerate([(500, 41), (600, 42)]):
        own = thread(1, pid_ns=namespace)
        script.switch(5, 0, PREEMPTED, tid, cpu)
        script.kernel(10, "syscall_entry_read", {**own, "tid": tid, "pid": tid}, cpu)
        script.kernel(20 + cpu, "syscall_exit_read", {**own, "tid": tid, "pid": tid}, cpu, ret=0)
        script.user(30 + cpu, "app:job_begin", own, 2)
    script.user(40, "app:job_end", thread(1, pid_ns=41), 2)
    script.user(71, "app:job_end", thread(1, pid_ns=42), 2)
    trace = script.write()
    ids = sorted(pick(row, "pid", "vpid", "pid_ns") for row in report("sched", trace))
    assert ids == [(500, 1, 41), (600, 1, 42)]
    assert [report("spans", trace, "--pid", pid)[0]["total_ns"] for pid in (500, 600)] == [10, 40]
    assert report("syscalls", trace, "--pid", 1)[0]["total_ns"] == 21


@pytest.mark.parametrize(
    ("kind", "advice"), [("syscalls", "--syscalls"), ("sched", "-i default"), ("spans", "-e")]
)
def test_a_report_without_its_data_says_how_to_record_it(script, kind, advice):
    script.user(1, "app:tick", thread(1))
    trace = script.write()
    (trace / ".tracelight").mkdir()
    (trace / ".tracelight" / "warnings").write_text("the clock was poor\n")
    result = run(SANITIZED_TRACELIGHT, "report", kind, "--json", trace)
    assert result.stdout == "[]\n"
    assert f"tracelight record {advice}" in result.stderr and "clock was poor" in result.stderr


def test_odd_text_stays_text(script):
    odd = '\x1b[2J"<b>\udcff🙂'
    script.switch(1, 0, PREEMPTED, 1)
    script.call(2, 3, "openat", {**thread(1), "procname": odd}, 3, filename=odd)
    script.kernel(4, "syscall_entry_read", fd=3)
    script.kernel(5, "sched_switch", prev_comm=odd, prev_tid=1, prev_state=1, next_tid=0)
    script.kernel(9, "syscall_entry_getpid")
    trace = script.write()
    for kind in ("syscalls", "sched"):
        text = run(SANITIZED_TRACELIGHT, "report", kind, trace).stdout
        assert text.count('\\x1b[2J"<b>\\xff🙂') >= 2 and "\x1b" not in text
    assert report("sched", trace)[0]["name"] == odd.replace("\udcff", "\ufffd")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "name a report; there are cpu, heap, locks"),
        (["calls", "x"], "no report 'calls'"),
        (["spans"], "name a trace"),
        (["sched", "--pid", "me", "x"], "--pid takes ids"),
        (["spans", "--span", "a=b", "x"], "no '..'"),
        (["sched", "--span", "a", "x"], "goes with 'report spans'"),
    ],
)
def test_wrong_usage(words, message):
    assert message in run(SANITIZED_TRACELIGHT, "report", *words, status=2).stderr


@pytest.mark.usefixtures("root")
def test_a_real_pipeline(out):
    trace = record(out, "--syscalls", "sh", "-c", "(sleep 0.2; echo x) | cat; cat /none || :")
    rows = by_name("syscalls", out)
    entries = {n[14:]: c for n, c in trace.counts.items() if n.startswith("syscall_entry_")}
    assert {name: row["count"] for name, row in rows.items()} == entries
    failures = sum(event["ret"] < 0 for event in trace.events("syscall_exit_openat"))
    assert rows["openat"]["errors"] == failures > 0
    assert [name for name, row in rows.items() if row["unmatched_begins"]] == ["exit_group"]
    assert not any(row["unmatched_ends"] for row in rows.values())
    assert rows["clock_nanosleep"]["total_ns"] >= 200e6
    assert ("cat", "pipe") in [pick(slow, "thread", "file") for slow in rows["read"]["slowest"]]


def record_scheduling(out, script):
    """The kernel skips a probe that interrupts any tracer's. That must be told, and be rare."""
    for _ in range(6):
        if not record(out, "--syscalls", "-k", "sched_*", "sh", "-c", script).discarded:
            return
        assert "the kernel skipped probes" in tracelight("report", "sched", out).stderr
        shutil.rmtree(out)
    pytest.fail("each recording of sched_* lost events")


@pytest.mark.usefixtures("root")
def test_real_sleeps_and_wakers(out):
    record_scheduling(out, "(sleep 0.3; echo x) | cat")
    rows = report("sched", out)
    assert sorted(row["name"] for row in rows) == ["cat", "sh", "sh", "sleep"]
    cat, sleep = (next(row for row in rows if row["name"] == name) for name in ("cat", "sleep"))
    assert ("read", "pipe") in [pick(cause, "call", "file") for cause in cat["blocked_in"]]
    assert "sh" in [waker["name"] for waker in cat["woken_by"]]
    assert sleep["blocked_ns"] + sleep["unknown_ns"] > 250e6


@pytest.mark.usefixtures("root")
def test_real_containers(out):
    contained = "unshare --pid --fork sleep 0.2"
    record_scheduling(out, f"{contained} & {contained}; wait")
    first, second = (row for row in report("sched", out) if row["name"] == "sleep")
    assert first["vpid"] == second["vpid"] == 1 and first["pid_ns"] != second["pid_ns"]
    for row in (first, second):
        call = by_name("syscalls", out, "--pid", row["pid"])["clock_nanosleep"]
        assert call["count"] == 1 and call["total_ns"] >= 200e6
