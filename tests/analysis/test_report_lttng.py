"""The reports on LTTng's kernel traces, against figures worked out from babeltrace2's text."""

import collections
import functools
import math
import re
import shutil

import pytest

from support.generators.scripted import by_name, report
from support.process import run, tracelight

LINE = re.compile(r"^\[(\d+)\.(\d{9})\] \S+ (\S+): \{ cpu_id = (\d+) \}, (.*)$", re.M)
WITH_CALLS = ["tracevizlab/wget-1", "tracevizlab/cat-kern-ust", "tracecompass/many-threads"]
WITH_CALLS += [pytest.param("tracevizlab/apt", marks=pytest.mark.full)]


def on(*traces):
    return pytest.mark.parametrize("lttng_trace", traces, indirect=True)


@functools.cache
def events_of(trace):
    text = run("babeltrace2", "--clock-seconds", "--no-delta", trace).stdout
    return [(int(s + ns), name, int(cpu), rest) for s, ns, name, cpu, rest in LINE.findall(text)]


def number(name, fields):
    return int(re.search(rf"\b{name} = (-?\w+)", fields)[1], 0)


def calls_of(events):
    """name: [(duration, result) or None], with threads told apart by sched_switch."""
    calls, running, entered = collections.defaultdict(list), {}, {}
    for time, event, cpu, fields in events:
        event = event.removeprefix("compat_")
        who = running.get(cpu, f"first on {cpu}")
        if event == "sched_switch":
            if cpu not in running and who in entered:
                entered[number("prev_tid", fields)] = entered.pop(who)
            running[cpu] = number("next_tid", fields)
        elif event.startswith("syscall_entry_"):
            name = event.removeprefix("syscall_entry_")
            entered[who] = (name, len(calls[name]), time)
            calls[name].append(None)
        elif event.startswith("syscall_exit_") and who in entered:
            name, index, begin = entered.pop(who)
            if event.removeprefix("syscall_exit_") in (name, "unknown"):
                result = (number("ret", fields) + 2**63) % 2**64 - 2**63
                calls[name][index] = (time - begin, result)
    return calls


def percentile(values, percent):
    return sorted(values)[math.ceil(len(values) * percent / 100) - 1] if values else 0


@on("generated", *WITH_CALLS)
def test_system_calls(lttng_trace):
    rows, calls = by_name("syscalls", lttng_trace), calls_of(events_of(lttng_trace))
    assert calls
    counts = {name: row["count"] for name, row in rows.items() if row["count"]}
    assert counts == {name: len(each) for name, each in calls.items()}
    for name, each in calls.items():
        row, ended = rows[name], [call for call in each if call]
        durations = [duration for duration, _ in ended]
        assert row["errors"] == sum(-4096 < result < 0 for _, result in ended), name
        assert row["unmatched_begins"] == len(each) - len(ended), name
        assert row["total_ns"] == sum(durations), name
        assert [s["duration_ns"] for s in row["slowest"]] == sorted(durations, reverse=True)[:5]
        assert sum(bar["count"] for bar in row["histogram"]) == len(ended)
        for percent in (50, 99):
            error = 0 if len(durations) <= 8192 else 0.004
            assert row[f"p{percent}_ns"] == pytest.approx(percentile(durations, percent), rel=error)


@on("generated", "tracevizlab/wget-1")
def test_names_from_before_lttng_2_6(lttng_trace, tmp_path):
    original, old = lttng_trace, tmp_path / "old"
    shutil.copytree(original, old, ignore=shutil.ignore_patterns("metadata"))
    old.chmod(0o755)
    metadata = tracelight("print", "-o", "ctf-metadata", original).stdout
    metadata = re.sub(r'"(compat_)?syscall_exit_\w+"', '"exit_syscall"', metadata)
    (old / "metadata").write_text(metadata.replace("syscall_entry_", "sys_"))

    def figures(trace):
        keys = ("count", "errors", "total_ns", "p99_ns", "slowest")
        return {r["name"]: [r[k] for k in keys] for r in report("syscalls", trace) if r["count"]}

    entries = collections.Counter(re.findall(r" sys_(\w+): ", run("babeltrace2", old).stdout))
    assert {name: row[0] for name, row in figures(old).items()} == entries
    assert figures(old) == figures(original)


@on("generated", "tracevizlab/wget-1", "tracecompass/flipping-endianness")
def test_running_time(lttng_trace):
    events = events_of(lttng_trace)
    running, on_cpu, first_on = collections.Counter(), {}, set()
    for time, event, cpu, fields in events:
        if event == "sched_switch":
            if cpu in on_cpu:
                running[on_cpu[cpu][0]] += time - on_cpu[cpu][1]
            else:
                first_on.add(number("prev_tid", fields))
            on_cpu[cpu] = (number("next_tid", fields), time)
    for tid, since in on_cpu.values():
        running[tid] += events[-1][0] - since

    rows = {row["tid"]: row for row in report("sched", lttng_trace)}
    assert len(running) > 10
    for tid in running.keys() - first_on - {0}:
        assert rows[tid]["running_ns"] == running[tid], tid
    for row in rows.values():
        total = sum(row[f"{state}_ns"] for state in ("running", "cpu_wait", "blocked", "unknown"))
        assert total <= events[-1][0] - events[0][0]


@on("tracevizlab/cat-kern-ust")
def test_interrupts_and_functions_are_spans(lttng_trace):
    counts = collections.Counter(event for _, event, _, _ in events_of(lttng_trace))
    rows = by_name("spans", lttng_trace)
    for name in ("irq_handler", "irq_softirq", "timer_hrtimer_expire"):
        row = rows.pop(name)
        assert row["count"] + row["unmatched_begins"] == counts[f"{name}_entry"]
        assert row["count"] + row["unmatched_ends"] == counts[f"{name}_exit"]
    assert sum(row["count"] for row in rows.values()) == counts["lttng_ust_cyg_profile:func_exit"]
    assert all(name.startswith("cat+0x") for name in rows)
