"""record -i locks, and report locks."""

import json
import shutil
import signal
import sys

import pytest

from support.process import run, tracelight
from support.programs import compile_program
from support.recording import record

HOLD_NS = 100_000_000


def report(path, *options):
    return json.loads(tracelight("report", "locks", "--json", *options, path).stdout)


def by_name(rows):
    return {row["name"]: row for row in rows}


def place(user):
    return user["thread"], user["stack"][0]["function"]


@pytest.fixture(scope="module")
def contention(tmp_path_factory):
    folder = tmp_path_factory.mktemp("locks")
    return compile_program(folder / "contention", "contention.c", link=False)


def check_contention(found):
    locks = by_name(found["locks"])
    assert set(locks) == {"journal_lock", "mutex in deposit", "table_lock"}
    for name, holder, waiter, waits in [
        ("journal_lock", "flush_journal", ("appender", "append"), 2),
        ("mutex in deposit", "audit", ("depositor", "deposit"), 1),
        ("table_lock", "scan", ("updater", "update"), 1),
    ]:
        lock = locks[name]
        assert (lock["count"], lock["unfinished"]) == (waits, 0)
        assert place(lock["waiters"][0]) == waiter
        assert place(lock["holders"][0]) == ("contention", holder)
        assert lock["total_ns"] >= lock["holders"][0]["caused_wait_ns"] >= waits * HOLD_NS
    journal = locks["journal_lock"]
    # It was taken while nobody wanted it, and that part of the hold counts too.
    assert journal["holders"][0]["max_ns"] >= HOLD_NS + journal["holders"][0]["caused_wait_ns"] / 2
    (idle,) = found["conditions"]
    assert idle["name"] == "queue+48" and idle["total_ns"] > 4 * HOLD_NS


def test_waiters_holders_and_names(contention, out):
    trace = record(out, "-i", "locks", contention)
    check_contention(report(out))
    assert trace.count < 200, "locks that are free make no events"
    text = tracelight("report", "locks", out).stdout
    assert text.index("journal_lock") < text.index("flush_journal") < text.index("Idle on a cond")
    waiter = by_name(report(out)["locks"])["table_lock"]["waiters"][0]["tid"]
    assert list(by_name(report(out, "--tid", waiter)["locks"])) == ["table_lock"]


def test_without_privileges_and_without_the_binary(contention, public, unprivileged):
    shutil.copy(contention, public)
    run(*unprivileged, "record", "-o", public / "trace", "-i", "locks", public / "contention")
    (public / "contention").unlink()
    check_contention(report(public / "trace"))


def test_a_deadlock_shows_each_holder(contention, out):
    record(out, "-i", "locks", contention, "deadlock", status=128 + signal.SIGALRM)
    locks = by_name(report(out)["locks"])
    assert {name: place(lock["holders"][0]) for name, lock in locks.items()} == {
        "journal_lock": ("contention", "lock_forwards"),
        "quiet_lock": ("backwards", "lock_backwards"),
    }
    assert all(lock["unfinished"] == 1 and lock["total_ns"] > HOLD_NS for lock in locks.values())


def test_cxx_locks_are_named_for_the_programs_own_code(tmp_path, out):
    app = compile_program(tmp_path / "app", "contention_objects.cpp", compiler="g++", link=False)
    assert record(out, "-i", "locks", "-i", "heap", app).stdout == "80\n"
    locks = by_name(report(out)["locks"])
    assert set(locks) == {"bank::ledger_lock", "mutex in bank::Account::deposit()"}
    for lock in locks.values():
        blamed = sum(holder["caused_wait_ns"] for holder in lock["holders"])
        assert 0 < blamed <= lock["total_ns"]


def test_a_program_with_no_waits_says_so(out):
    record(out, "-i", "locks", "ls")
    assert report(out) == {"locks": [], "conditions": []}
    result = tracelight("report", "locks", out)
    assert (result.stdout, result.stderr) == ("No thread had to wait for a lock.\n", "")


def test_the_timeline_shows_a_wait_under_the_hold_that_caused_it(contention, out, server):
    record(out, "-i", "locks", contention)
    trace = server.open(out)
    slices = {}
    for lane in trace.lanes(kind="instrument"):
        for entry in trace.rows(lane, 1 << 22)[0]:
            if entry["length"] >= HOLD_NS:
                slices[lane["name"].split()[0], entry["name"]] = entry
    wait, hold = slices["updater", "Waiting for a lock"], slices["contention", "Holding up others"]
    assert hold["at"] <= wait["at"] + HOLD_NS and wait["at"] < hold["at"] + hold["length"]
    assert ("idler", "Idle on a condition") in slices


# Python 3.13's RLock is still a semaphore, but its Lock is not.
PYTHON_WAITS = """
import os, queue, sys, threading, time
lock = threading.Lock() if sys.version_info < (3, 13) else threading.RLock()
jobs, done = queue.Queue(), threading.Event()
def work():
    jobs.get()
    with lock:
        done.set()
with lock:
    threading.Thread(target=work).start()
    time.sleep(0.2)
    jobs.put(1)
    while not jobs.empty():
        time.sleep(0.01)
    time.sleep(0.3)
done.wait()
os._exit(0)
"""


def test_a_semaphore_is_a_lock_or_a_signal_by_its_use(out):
    record(out, "-i", "locks", sys.executable, "-Sc", PYTHON_WAITS)
    found = report(out)
    (lock,) = (row for row in found["locks"] if row["kind"] == "semaphore")
    assert lock["count"] == 1 and lock["holders"][0]["caused_wait_ns"] > 2 * HOLD_NS
    assert lock["holders"][0]["max_ns"] > 5 * HOLD_NS
    assert max(row["max_ns"] for row in found["conditions"]) > HOLD_NS
