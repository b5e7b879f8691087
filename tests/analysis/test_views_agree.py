"""
Every view gives the same figures for every kind of fact.

SQL's rows are the reference. Each test sums them by the rules that the manual gives, and compares
the result with the reports, `diff`, `why`, the page, the exports and the fleet.
"""

import functools
import json
import math
import re
import shutil
import struct
from collections import Counter, defaultdict
from types import SimpleNamespace

import pytest

from support import cluster as clusters
from support.duckdb import objects
from support.generators.every_fact import write_every_fact
from support.paths import TRACELIGHT
from support.process import tracelight
from support.recording import record_services
from support.released import assert_has_all_of
from support.viewers import pprof_times, read_chrome, read_perfetto, read_pprof
from support.web import Server

STATES = {"running": "running", "runnable": "cpu_wait", "blocked": "blocked", "unknown": "unknown"}
TABLES = ("syscalls", "unmatched_exits", "spans", "thread_states", "samples", "allocations")
TABLES += ("lock_waits", "lock_holds", "io", "sleeps")
FOR_EVER = 2**62


def ask(*words):
    return json.loads(tracelight(words[0], "--json", *words[1:]).stdout)


def seconds(ns):
    return f"{ns // 10**9}.{ns % 10**9:09}"


def total(pairs):
    """The sums of the amounts by their keys, but for those that are 0."""
    sums = Counter()
    for key, amount in pairs:
        sums[key] += amount
    return dict(+sums)


def grouped(rows, key):
    groups = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return groups


def column(rows, key, name="name"):
    """One figure of a report, by the name of its row."""
    return total((row[name], row[key] or 0) for row in rows)


def nearest_rank(values, percent):
    return sorted(values)[math.ceil(len(values) * percent / 100) - 1] if values else None


def end_of(row):
    return FOR_EVER if row.duration_ns is None else row.ts + row.duration_ns


class Subject:
    """A trace, and its tables."""

    def __init__(self, path, is_lossy=False, is_recorded=False):
        self.path, self.is_lossy, self.is_recorded = path, is_lossy, is_recorded
        ((self.first_ns, self.last_ns),) = (
            row.values() for row in ask("sql", path, "SELECT trace_start(), trace_end()")
        )
        self.stacks = {row.stack: row for row in self.rows("stacks")}
        threads = [row for row in self.rows("threads") if not row.is_bystander]
        self.kernel_tids = {row.tid: row.kernel_tid or row.tid for row in threads}

    @functools.cache  # noqa: B019
    def rows(self, table):
        return [SimpleNamespace(**row) for row in ask("sql", self.path, f'SELECT * FROM "{table}"')]

    @functools.cached_property
    def calls(self):
        """By thread. One with no end lasts until the next, and one across a loss is left out."""
        rows = sorted(self.rows("syscalls") + self.rows("unmatched_exits"), key=lambda row: row.ts)
        calls = defaultdict(list)
        for tid, own in grouped(rows, lambda row: row.tid).items():
            for row, until in zip(own, [row.ts for row in own[1:]] + [FOR_EVER], strict=True):
                if row.outcome in ("complete", "unfinished"):
                    duration_ns = min(end_of(row), until) - row.ts
                    calls[tid].append(SimpleNamespace(**vars(row) | {"duration_ns": duration_ns}))
        return calls

    def frames(self, stack):
        return tuple(self.stacks[stack].path.split(";"))

    def functions(self, stack):
        row = self.stacks[stack]
        return {(row.function, row.binary)} | (self.functions(row.caller) if row.caller else set())


class Scope:
    """A part of a trace, as each view is asked for it."""

    def __init__(self, subject, name):
        self.subject, self.path = subject, subject.path
        self.may_be_empty = subject.is_recorded and name != "whole"
        self.begin, self.end, self.tid, self.range, self.options = 0, FOR_EVER, None, None, []
        if name != "whole":
            # The ends are those of facts, so that a view which is off by one is caught.
            times = sorted(row.ts for row in subject.rows("syscalls"))
            self.begin, self.end = times[len(times) // 5], times[len(times) * 4 // 5]
            self.range = f"{seconds(self.begin)},{seconds(self.end)}"
            self.options = ["--begin", seconds(self.begin), "--end", seconds(self.end)]
        if name == "thread":
            spans = [row for row in self.begun("spans") if row.outcome == "complete"]
            waits = Counter(row.tid for row in self.begun("lock_waits"))
            self.tid = max({row.tid for row in spans}, key=lambda tid: (waits[tid], tid))
            self.options += ["--tid", self.tid]

    def own(self, table):
        return [row for row in self.subject.rows(table) if self.tid in (None, row.tid)]

    def begun(self, table):
        return [row for row in self.own(table) if self.begin <= row.ts <= self.end]

    def touching(self, table):
        """The rows that begin in the range or reach into it."""
        return [
            row
            for row in self.own(table)
            if row.ts <= self.end and (row.ts >= self.begin or end_of(row) > self.begin)
        ]

    def inside(self, row):
        return max(min(end_of(row), self.end) - max(row.ts, self.begin), 0)

    def report(self, kind):
        return ask("report", kind, *self.options, self.path)

    def check_diff(self, kind, figure, expected):
        """`diff` cannot choose a thread."""
        if self.tid is None:
            ranges = ("--base-range", self.range, "--new-range", self.range) if self.range else ()
            rows = ask("diff", kind, "--by", figure, *ranges, self.path, self.path)
            rows = [row for row in rows if row["name"] != "(all)"]
            merged = ((re.sub(r"\+0x\w+$", " (no symbol)", k), v) for k, v in expected.items())
            assert column(rows, "base") == column(rows, "new") == total(merged), figure

    def export(self, to):
        file = self.path.with_suffix(f".{to}")
        tracelight("export", "--to", to, "-o", file, *self.options, self.path)
        return file.read_bytes()

    @functools.cached_property
    def viewers(self):
        return read_chrome(self.export("chrome")), read_perfetto(self.export("perfetto"))


def lose_a_packet(folder):
    """From the middle of the longest stream."""
    stream = max(folder.glob("channel0_*"), key=lambda path: path.stat().st_size)
    index = folder / "index" / f"{stream.name}.idx"
    offsets = [entry[0] for entry in struct.iter_unpack(">9Q", index.read_bytes()[16:])]
    assert len(offsets) >= 3
    data, middle = stream.read_bytes(), len(offsets) // 2
    stream.write_bytes(data[: offsets[middle]] + data[offsets[middle + 1] :])
    index.unlink()


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    return functools.cache(lambda: record_services(tmp_path_factory.mktemp("recorded")))


@pytest.fixture(
    scope="module", params=["generated", "generated-lossy", "recorded", "recorded-lossy"]
)
def subject(request, recorded, tmp_path_factory):
    path, is_lossy = tmp_path_factory.mktemp("agree") / "trace", "lossy" in request.param
    if "generated" in request.param:
        write_every_fact(path, is_lossy=is_lossy, has_io_instrument=not is_lossy)
    else:
        shutil.copytree(recorded(), path)
        for metadata in path.rglob("metadata") if is_lossy else ():
            lose_a_packet(metadata.parent)
    summary = ask("info", path)
    has_loss = bool(summary["discarded"] or summary["discarded_packets"])
    assert has_loss or not is_lossy
    return Subject(path, has_loss, "recorded" in request.param)


@pytest.fixture(scope="module", params=["whole", "range", "thread"])
def scope(request, subject):
    return Scope(subject, request.param)


class Page:
    def __init__(self, trace):
        self.trace, self.origin = trace, int(trace.status()["origin_ns"])

    def ask(self, route, scope, is_inclusive=True, **query):
        if scope.range:
            query |= {"from_": scope.begin - self.origin}
            query |= {"to": scope.end + is_inclusive - self.origin}
        return self.trace.get(route, **query)

    def flame(self, scope, is_wanted, is_timed=True):
        """The total of each path in the flame graph of the lanes that are wanted."""
        tid = scope.subject.kernel_tids.get(scope.tid)
        lanes = [lane for lane in self.trace.lanes() if is_wanted(lane)]
        ids = ",".join(str(x["id"]) for x in lanes if not tid or x["tid"] in (tid, scope.tid))
        paths, nodes = (
            [()],
            self.ask("flame", scope, not is_timed, lanes=ids)["nodes"] if ids else [],
        )
        for node in nodes[1:]:
            paths.append((*paths[node["parent"]], node["name"]))
        return list(zip(paths[1:], nodes[1:], strict=True))


@pytest.fixture(scope="module")
def page(subject):
    with Server(subject.path.parent / "home", TRACELIGHT, "ui", "--no-open") as server:
        yield Page(server.open(subject.path))


def check_durations(scope, table, category):
    """What calls and spans have in common. Returns the report."""
    rows, report = scope.begun(table), scope.report(table)
    complete = [row for row in rows if row.outcome == "complete"]
    assert complete
    counts = total((row.name, 1) for row in (rows if table == "syscalls" else complete))
    assert column(report, "count") == counts
    scope.check_diff(table, "count", counts)
    for outcome, key in (
        ("across_loss", "across_loss"),
        ("unfinished", "unmatched_begins"),
        ("id_reused", "reused_ids"),
    ):
        expected = total((row.name, row.outcome == outcome) for row in rows)
        assert total((row["name"], row.get(key, 0)) for row in report) == expected, key

    groups = grouped(complete, lambda row: row.name)
    for figure, percent in (("p50", 50), ("p99", 99), ("max", 100)):
        expected = total(
            (name, nearest_rank([row.duration_ns for row in group], percent))
            for name, group in groups.items()
        )
        assert column(report, f"{figure}_ns") == expected, figure
        scope.check_diff(table, figure, expected)
    for row in report:
        known = {(r.ts, r.duration_ns, r.tid, r.thread) for r in groups[row["name"]]}
        slowest = {
            (s["begin_ns"], s["duration_ns"], s["vtid"], s["thread"]) for s in row["slowest"]
        }
        assert slowest <= known and len(slowest) == min(5, len(known))

    expected = Counter((row.name, row.ts, end_of(row)) for row in complete)
    for shown in scope.viewers:
        slices = (s for s in shown.slices if s.category == category and s.begin >= scope.begin)
        timed = (s for s in slices if "span_outcome" not in s.arguments)
        assert Counter((s.name, s.begin, s.end) for s in timed) == expected
    return report


def test_calls(scope, page):
    rows, report = scope.begun("syscalls"), check_durations(scope, "syscalls", "syscall")
    times = total((row.name, row.duration_ns or 0) for row in rows)
    assert column(report, "total_ns") == times
    scope.check_diff("syscalls", "total", times)
    exits = scope.begun("unmatched_exits")
    assert column(report, "unmatched_ends") == total((row.name, 1) for row in exits)
    assert column(report, "errors") == total((row.name, bool(row.error)) for row in rows + exits)

    tids = scope.subject.kernel_tids
    files = Counter((tids[row.tid], row.ts, row.file) for row in rows if row.file)
    for shown in scope.viewers:
        slices = (s for s in shown.slices if "fd_file" in s.arguments and s.begin >= scope.begin)
        assert Counter((s.tid, s.begin, s.arguments["fd_file"]) for s in slices) == files


def is_nested(span):
    return "span_id" not in span.fields and span.name != "mysql:statement"


def test_spans(scope, page):
    report = check_durations(scope, "spans", "span")
    complete = [row for row in scope.begun("spans") if row.outcome == "complete"]

    def is_repeated(span):
        return is_nested(span) and any(
            (outer.name, outer.tid) == (span.name, span.tid)
            and outer.ts < span.ts
            and end_of(span) < end_of(outer)
            for outer in complete
        )

    times = total((row.name, row.duration_ns) for row in complete if not is_repeated(row))
    assert column(report, "total_ns") == times
    scope.check_diff("spans", "total", times)
    assert all((row.self_ns is not None) == is_nested(row) for row in complete)
    assert column(report, "self_ns") == total((r.name, r.self_ns) for r in complete if is_nested(r))

    drawn = [r for r in scope.touching("spans") if r.outcome == "complete" and is_nested(r)]
    flame = page.flame(scope, lambda lane: lane["kind"] == "spans")
    times = total((row.name, scope.inside(row)) for row in drawn)
    assert total((path[-1], node["total"]) for path, node in flame) == times

    for name, group in grouped(complete, lambda row: row.name).items() if not scope.tid else ():
        listed = page.ask("spans", scope, name=name)
        longest = sorted((row.duration_ns for row in group), reverse=True)[:200]
        assert (listed["count"], [s["length"] for s in listed["spans"]]) == (len(group), longest)


def test_thread_states(scope):
    rows, report = scope.own("thread_states"), scope.report("sched")
    for state, key in STATES.items():
        times = total((row.tid, scope.inside(row)) for row in rows if row.state == state)
        assert column(report, f"{key}_ns", "vtid") == times, state
        if state != "unknown":
            scope.check_diff("sched", key, column(report, f"{key}_ns"))
    scope.check_diff("sched", "runs", column(report, "runs"))

    blocked = [row for row in rows if row.state == "blocked"]
    assert total(
        ((row["vtid"], cause["call"], cause["file"]), cause["total_ns"])
        for row in report
        for cause in row["blocked_in"]
    ) == total(((row.tid, row.syscall, row.file), scope.inside(row)) for row in blocked)

    woken = [row for row in scope.begun("thread_states") if row.waker is not None]
    assert woken or scope.may_be_empty
    assert total(
        ((row["vtid"], waker["vtid"]), waker["count"])
        for row in report
        for waker in row["woken_by"]
    ) == total(((row.tid, row.waker_tid), 1) for row in woken)

    # A viewer draws each turn from the switch that begins it, and cannot show that one is in doubt.
    running = {
        (scope.subject.kernel_tids[row.tid], row.ts, min(end_of(row), scope.end))
        for row in scope.begun("thread_states")
        if row.state == "running" and row.cpu is not None
    }
    switches = {(row.next_tid, row.ts) for row in scope.subject.rows("sched_switch")}
    for shown in scope.viewers:
        assert {turn for turn in running if turn[:2] in switches} <= set(shown.turns)
        assert {turn[0] for turn in shown.turns} <= {row["tid"] for row in report}


def test_thread_states_with_no_state_dump(tmp_path):
    """Only later events show which threads are bystanders, and what their own ids are."""
    subject = Subject(write_every_fact(tmp_path, has_dump=False))
    listed = {row["vtid"] for row in ask("report", "sched", subject.path)}
    assert {row.tid for row in subject.rows("thread_states")} == listed


def test_samples(scope, page):
    rows, report = scope.begun("samples"), scope.report("cpu")
    times = total((scope.subject.frames(row.stack), row.period_ns) for row in rows)
    assert (report["samples"], report["total_ns"]) == (len(rows), sum(times.values()))
    own = total((frames[-1], ns) for frames, ns in times.items())
    within = total((name, ns) for frames, ns in times.items() for name in set(frames))
    assert column(report["functions"], "self_ns", "function") == own
    functions = [(scope.subject.functions(row.stack), row.period_ns) for row in rows]
    assert total(
        ((row["function"], row["binary"]), row["total_ns"]) for row in report["functions"]
    ) == total((function, ns) for stack, ns in functions for function in stack)
    assert pprof_times(read_pprof(scope.export("pprof"))) == times
    scope.check_diff("cpu", "self", own)
    scope.check_diff("cpu", "total", {name: ns for name, ns in within.items() if "+0x" not in name})

    counts = total((scope.subject.frames(row.stack), 1) for row in rows)
    lines = (line.rsplit(" ", 1) for line in scope.export("folded").decode().splitlines())
    assert total((tuple(names.split(";")), int(count)) for names, count in lines) == counts
    flame = page.flame(scope, lambda lane: lane["display"] == "stacks", is_timed=False)
    assert total((path, node["self"]) for path, node in flame) == counts


def test_allocations(scope):
    report = scope.report("heap")
    rows = [row for row in scope.begun("allocations") if row.kind == "heap"]
    sizes = total((row.pid, row.size) for row in rows)
    assert column(report["processes"], "allocated_bytes", "vpid") == sizes
    assert (report["allocations"], report["allocated_bytes"]) == (len(rows), sum(sizes.values()))

    def leaked(row):
        is_alive = row.lifetime_ns is not None and row.ts + row.lifetime_ns > scope.end
        return row.size if is_alive else row.leaked_bytes or 0

    stacks = [row for row in report["stacks"] if row["kind"] == "heap"]
    for key, figure, amount in (
        ("allocations", "count", lambda row: 1),
        ("allocated_bytes", "allocated", lambda row: row.size),
        ("leaked_bytes", "leaked", leaked),
    ):
        expected = total((scope.subject.frames(row.stack), amount(row)) for row in rows)
        assert total((functions_of(row["stack"]), row[key]) for row in stacks) == expected, key
        scope.check_diff("heap", figure, column(stacks, key))
    mapped = [row for row in scope.begun("allocations") if row.kind == "mapped"]
    assert report["mapped_leaked_bytes"] == sum(map(leaked, mapped))


def functions_of(stack):
    """Of a stack in a report, outermost first."""
    return tuple(frame["function"] for frame in reversed(stack))


def check_uses(uses, rows, scope, time=None):
    """`uses` are a report's rows by stack, each with a count, a total and a longest time."""
    time, stacks = time or scope.inside, grouped(uses, lambda use: functions_of(use["stack"]))
    expected = grouped(rows, lambda row: scope.subject.frames(row.stack) if row.stack else ())
    assert {
        stack: (
            sum(u["count"] for u in same),
            sum(u["total_ns"] for u in same),
            max(u["max_ns"] for u in same),
        )
        for stack, same in stacks.items()
    } == {
        stack: (len(same), sum(map(time, same)), max(map(time, same)))
        for stack, same in expected.items()
    }


def test_lock_waits(scope):
    report, rows = scope.report("locks"), scope.touching("lock_waits")
    waits = grouped(rows, lambda row: (row.pid, row.address, row.kind))
    assert rows or scope.may_be_empty
    for lock in report["locks"] + report["conditions"]:
        own = waits.pop((lock["vpid"], int(lock["address"], 16), lock["kind"]), [])
        check_uses(lock["waiters"], own, scope)
        times = [scope.inside(row) for row in own]
        assert (lock["count"], lock["total_ns"]) == (len(own), sum(times))
        assert lock["p50_ns"] == nearest_rank(times, 50)
        assert lock["unfinished"] == sum(row.outcome == "unfinished" for row in own)
        assert {row.name for row in own} <= {lock["name"], None}
    assert not waits
    scope.check_diff("locks", "total", column(report["locks"], "total_ns"))
    scope.check_diff("locks", "count", column(report["locks"], "count"))


def test_lock_holds(subject):
    """A holder with no stack is one that only a wait names."""
    scope = Scope(subject, "whole")
    rows = [row for row in subject.rows("lock_holds") if row.kind != "condition"]
    holds = grouped(rows, lambda row: (row.pid, row.address))
    assert holds
    for lock in scope.report("locks")["locks"]:
        key = (lock["vpid"], int(lock["address"], 16))
        waits = [row for row in subject.rows("lock_waits") if (row.pid, row.address) == key]
        own = holds.pop(key, [])
        stacks = {subject.frames(row.stack) for row in own}
        holders = [use for use in lock["holders"] if functions_of(use["stack"]) in stacks]
        check_uses(holders, own, scope)
        assert not [use for use in lock["holders"] if use not in holders and use["stack"]] or any(
            row.outcome == "unfinished" for row in waits
        )
    assert not holds


def compared_name(file):
    """`diff` leaves out of a file's name what differs from run to run."""
    return re.sub(
        r"^(pipe|socket):.*", r"\1", re.sub(r"^/proc/\d+", "/proc/PID", file or "[unknown]")
    )


def test_io(scope):
    report, rows = scope.report("io"), scope.touching("io")
    assert rows or scope.may_be_empty
    figures = {
        "total_ns": scope.inside,
        "reads": lambda row: row.operation == "read",
        "writes": lambda row: row.operation == "write",
        "syncs": lambda row: row.operation == "sync",
        "read_bytes": lambda row: row.bytes * (row.operation == "read"),
        "written_bytes": lambda row: row.bytes * (row.operation == "write"),
        "errors": lambda row: row.has_failed,
    }
    for key, amount in figures.items():
        assert column(report["files"], key) == total((row.file, amount(row)) for row in rows), key
        assert total((functions_of(row["stack"]), row[key]) for row in report["stacks"]) == total(
            (scope.subject.frames(row.stack), amount(row)) for row in rows if row.stack
        ), key
        if key != "errors":
            expected = total((compared_name(row.file), amount(row)) for row in rows)
            scope.check_diff("io", "time" if key == "total_ns" else key, expected)
    scope.check_diff("io", "calls", total((compared_name(row.file), 1) for row in rows))


def test_io_is_counted_once(subject):
    """The instrument and the system calls both show it."""
    names = {"read": "read", "pread64": "read", "write": "write", "fsync": "sync"}
    calls = [r for r in subject.rows("syscalls") if r.name in names and r.outcome == "complete"]
    from_calls = Counter((row.tid, names[row.name], max(row.ret, 0)) for row in calls)
    listed = Counter((row.tid, row.operation, row.bytes) for row in subject.rows("io"))
    if any(row.stack for row in subject.rows("io")):
        events = subject.rows("read_write:io")
        assert sum(listed.values()) == len(events)
    if not subject.is_lossy or not any(row.stack for row in subject.rows("io")):
        assert listed == from_calls


def test_sleeps(scope, page):
    rows = scope.touching("sleeps")
    assert rows or scope.may_be_empty
    sleeps = grouped(rows, lambda row: row.tid)
    for thread in scope.report("sched"):
        check_uses(thread["off_cpu"], sleeps.pop(thread["vtid"], []), scope)
    assert not sleeps
    flame = page.flame(scope, lambda lane: lane["display"] == "slices" and "has_stacks" in lane)
    times = total((scope.subject.frames(row.stack), scope.inside(row)) for row in rows)
    assert total((path, node["self"]) for path, node in flame) == times


def covers(rows, begin, end):
    for row in sorted(rows, key=lambda row: row.ts):
        if row.ts <= begin < end_of(row):
            begin = end_of(row)
    return begin >= end


def check_part(subject, part, origin, seen):
    """Each stretch of a part lies in the facts that the part names."""

    def own(table, **wanted):
        wanted["tid"] = part["vtid"]
        return [row for row in subject.rows(table) if wanted.items() <= vars(row).items()]

    calls, facts = subject.calls[part["vtid"]], {}
    if part["kind"] in ("running", "cpu_wait", "blocked") and not part["lock"]:
        state = next(state for state, kind in STATES.items() if kind == part["kind"])
        facts[state] = own("thread_states", state=state)
        facts[state] += own("sleeps") if state == "blocked" else []
    if part["call"]:
        # Where the kernel's events are missing, `why` has the instrument's record of a call.
        facts["call"] = [row for row in calls if row.name == part["call"]]
        facts["call"] += own("io", operation=part["call"])
    if part["lock"]:
        waits = own("lock_waits", kind=part["lock_kind"])
        facts["wait"] = [row for row in waits if part["lock"] == (row.name or hex(row.address))]
    if part["kind"] == "held" and part["stack"]:
        holds, stack = own("lock_holds"), functions_of(part["stack"])
        facts["hold"] = [row for row in holds if subject.frames(row.stack) == stack]
    if part["kind"] == "blocked" and part["stack"] and not part["lock"]:
        stacks = {subject.frames(row.stack) for row in own("sleeps") + own("io") if row.stack}
        assert functions_of(part["stack"]) in stacks
        seen.add("sleep")
    stretches = [
        (origin + s["offset_ns"], origin + s["offset_ns"] + s["duration_ns"])
        for s in part["stretches"]
    ]
    for name, rows in facts.items():
        assert all(covers(rows, *stretch) for stretch in stretches), (name, part["text"])
    seen.update(facts)

    if part["kind"] == "running" and len(stretches) < 200:
        samples = [r for r in own("samples") if any(b < r.ts <= e for b, e in stretches)]

        def functions_outside(rows):
            outside = (row for row in samples if not covers(rows, row.ts - 1, row.ts))
            return Counter(subject.stacks[row.stack].function for row in outside)

        # After a loss, SQL does not show whether a call with no end was still under way.
        sure = [row for row in calls if row.outcome == "complete" or not subject.is_lossy]
        possible = calls + own("io") * subject.is_lossy
        counts = Counter(column(part["parts"], "samples", "function"))
        assert functions_outside(possible) <= counts <= functions_outside(sure)
        seen.update(["sample"] * len(counts))
    for inner in part["parts"]:
        check_part(subject, inner, origin, seen)


def test_why(subject):
    complete = [row for row in subject.rows("spans") if row.outcome == "complete"]
    seen = set()
    for name, group in grouped(complete, lambda row: row.name).items():
        durations = [row.duration_ns for row in group]
        for percent in (50, 95, 100):
            why = ask("why", "--span", name, "--percentile", percent, subject.path)
            assert (why["begin_ns"], why["duration_ns"]) in {(r.ts, r.duration_ns) for r in group}
            assert why["duration_ns"] == nearest_rank(durations, percent)
            assert (why["count"], why["p50_ns"]) == (len(group), nearest_rank(durations, 50))
            assert why["faster_count"] == sum(ns < why["duration_ns"] for ns in durations)
            assert sum(part["duration_ns"] for part in why["parts"]) == why["duration_ns"]
            for part in why["parts"]:
                check_part(subject, part, why["begin_ns"], seen)
    assert seen >= {"running", "blocked", "call"}
    # What the spans of a recording wait for is a matter of chance.
    assert subject.is_recorded or seen >= {"runnable", "sample", "wait", "hold", "sleep"}


def test_parquet(duckdb, scope):
    folder = scope.path.with_name("tables")
    tracelight("export", "--to", "parquet", "-o", folder, *scope.options, scope.path)
    for table in TABLES:

        def is_sure(row):
            """Of the facts that begin before the range, not all show where they end."""
            return (
                row["ts"] >= scope.begin or row["ts"] + (row.get("duration_ns") or 0) > scope.begin
            )

        exported = objects(f"FROM '{folder}/{table}.parquet'")
        rows = [vars(row) for row in scope.own(table) if row.ts <= scope.end]
        assert list(filter(is_sure, exported)) == list(filter(is_sure, rows)), table
        timed = (row for row in exported if row.get("duration_ns") is not None)
        assert all(row["ts"] + row["duration_ns"] >= scope.begin for row in timed), table


def test_the_pages_reports(scope, page):
    thread = {"tid": scope.tid} if scope.tid else {}
    for kind in ("syscalls", "spans", "sched", "cpu", "heap", "locks", "io"):
        assert page.ask("report", scope, kind=kind, **thread)["report"] == scope.report(kind), kind


def test_the_pages_other_answers(subject, page):
    for name in {row.name for row in subject.rows("spans") if row.outcome == "complete"}:
        slowest = page.trace.get("spans", name=name)["spans"][0]
        why = page.trace.get("why", name=name, id=slowest["id"], at=slowest["at"])["why"]
        assert why == ask("why", "--span", name, "--percentile", 100, subject.path), name
    for kind in ("cpu", "spans", "syscalls", "heap", "locks", "io", "sched"):
        report = page.trace.get("diff", kind=kind)["report"]
        assert report == ask("diff", kind, subject.path, subject.path), kind
    for table in TABLES:
        query = f"SELECT ts % 1000000000, tid, thread FROM {table}"
        rows = page.trace.server.ask("POST", f"{page.trace.route}/query", {"query": query})["rows"]
        assert rows == [[row.ts % 10**9, row.tid, row.thread] for row in subject.rows(table)], table


@pytest.fixture(scope="module")
def cluster(clickhouse, tmp_path_factory):
    with clusters.running_cluster(tmp_path_factory.mktemp("cluster")) as running:
        yield running


@pytest.fixture(scope="module")
def fleet(cluster, subject):
    """The options that ask a fleet which has only this trace."""
    cluster.clear()
    where = ("--url", cluster.url, "--cluster", clusters.NAME)
    tracelight("export", "--to", "clickhouse", *where, subject.path)
    return ("--clickhouse", cluster.url)


@pytest.mark.full
@pytest.mark.parametrize("table", sorted({*TABLES, "unmatched_exits", "stacks", "threads"}))
def test_the_fleets_tables(table, subject, fleet):
    """Text that is not known is empty there."""

    def cells(row, names):
        return tuple(None if row[name] == "" else row[name] for name in names)

    names = [row["name"] for row in ask("sql", subject.path, f".columns {table}")]
    names = [name for name in names if (table, name) != ("spans", "self_ns")]
    loaded = ask("sql", *fleet, f"SELECT * FROM {table} ORDER BY seq")
    local = [cells(vars(row), names) for row in subject.rows(table)]
    assert [cells(row, names) for row in loaded] == local


@pytest.mark.full
def test_the_fleets_reports(scope, fleet):
    """The fleet lacks the kernel's ids, and the times of calls that have no end."""
    assert_has_all_of(ask("report", "cpu", *scope.options, *fleet), scope.report("cpu"))

    earlier = [r for r in scope.touching("syscalls") if r.ts < scope.begin and r.duration_ns]
    report = ask("report", "syscalls", *scope.options, *fleet)
    assert column(report, "under_way") == total((row.name, 1) for row in earlier)
    assert column(report, "under_way_ns") == total((r.name, scope.inside(r)) for r in earlier)
    local = [row for row in scope.report("syscalls") if row["count"] or row["unmatched_ends"]]
    for row in local:
        del row["under_way"], row["under_way_ns"]
        for call in row["slowest"]:
            call |= {"pid": call["vpid"], "tid": call["vtid"]}
    assert_has_all_of([row for row in report if row["count"] or row["unmatched_ends"]], local)


@pytest.mark.full
def test_the_fleet_takes_a_process_and_another_thread(subject, fleet):
    rows = subject.rows("syscalls")
    words = ("--pid", rows[0].pid, "--tid", next(r.tid for r in rows if r.pid != rows[0].pid))
    reports = (ask("report", "syscalls", *words, *where) for where in (fleet, [subject.path]))
    assert column(next(reports), "count") == column(next(reports), "count") != {}
