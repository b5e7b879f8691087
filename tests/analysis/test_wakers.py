"""Who woke whom, when an interrupt lands on a thread that has no part in it."""

import json

import pytest

from support.generators.scripted import by_name
from support.process import run, tracelight
from support.programs import compile_program
from support.recording import record
from support.sql import rows

ROUNDS = 40


@pytest.fixture(scope="module")
def wakers(tmp_path_factory):
    return compile_program(tmp_path_factory.mktemp("wakers") / "wakers", "wakers.c", link=False)


def wakers_in(trace, thread, call):
    query = f"""SELECT DISTINCT waker FROM thread_states
        WHERE thread = '{thread}' AND syscall = '{call}' AND waker IS NOT NULL"""
    return {waker for (waker,) in rows(trace, query)}


def test_a_timer_is_no_thread_and_a_loopback_packet_is_its_senders(machine, wakers, out, tmp_path):
    trace = record(out, wakers, ROUNDS, on=machine)
    sleeper = by_name("sched", out)["sleeper"]
    under = [e["procname"] for e in trace.events("sched_waking") if e["comm"] == "sleeper"]
    assert "hog" in under
    assert sleeper["woken_by"][0]["name"] == "interrupt"

    opened = tmp_path / "opened"
    opened.mkdir()
    tracelight("pack", "-o", tmp_path / "pack.tar.zst", out)
    run("tar", "-C", opened, "-xf", tmp_path / "pack.tar.zst")
    for path in (out, opened):
        assert wakers_in(path, "sleeper", "clock_nanosleep") == {"interrupt"}
        # Before Linux 6.5, softirqs are left to ksoftirqd whenever that is awake.
        senders = wakers_in(path, "receiver", "read")
        assert {name for name in senders if not name.startswith("ksoftirqd/")} == {"sleeper"}


def test_why_follows_the_packet_and_stops_at_the_timer(root, wakers, out):
    record(out, wakers, ROUNDS)

    def woken_by(call):
        rule = f"wait=syscall_entry_{call}..syscall_exit_{call}"
        answer = tracelight("why", "--json", "--span", rule, "--percentile", 50, out)
        causes = (cause for part in json.loads(answer.stdout)["parts"] for cause in part["parts"])
        return {cause["thread"] for cause in causes if cause["kind"] == "woken"}

    assert woken_by("read") == {"sleeper"}
    assert woken_by("clock_nanosleep") == set()


def test_marked_wake_ups_are_chosen_and_filtered_as_any_other(root, wakers, out):
    trace = record(out, "-k", "sched_waking", "--filter", 'comm == "receiver"', wakers, ROUNDS)
    assert {name for name in trace.counts if "statedump" not in name} == {"sched_waking"}
    assert {e["comm"] for e in trace.events("sched_waking")} == {"receiver"}


def test_the_mark_is_in_the_metadata_alone(machine, wakers, out):
    # Some kernels run no BPF program over tasks of their own, so no timer may land on one.
    if run(*machine, "chrt", "--fifo", 1, "true", status=None).returncode:
        pytest.skip("needs real-time scheduling")
    trace = record(out, "-k", "sched_waking", wakers, ROUNDS, "alone", on=machine)
    assert {tuple(fields) for _, fields in trace.payloads("sched_waking")} == {
        ("comm", "tid", "prio", "target_cpu")
    }
    lines = run("babeltrace2", "--fields=emf", out).stdout.splitlines()
    marks = ["tracelight:interrupt" in line for line in lines if ' comm = "sleeper"' in line]
    # Only the two threads that it joins wake the sleeper without a timer.
    assert marks in ([True] * ROUNDS + [False] * joins for joins in range(3))
    assert rows(out, "SELECT count(*) FROM sched_waking") == [(trace.counts["sched_waking"],)]
