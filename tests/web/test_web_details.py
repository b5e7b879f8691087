"""The event table and its search, stacks, source, and reports of a range."""

import collections
import random

import pytest

from support.generators.scripted import Script, report, thread
from support.generators.synthetic import steps, write_trace
from support.paths import ROOT

PROFILER = ROOT / "instruments" / "clock-profiler.xml"


def values(events, name="n"):
    return [int(f["text"]) for event in events for f in event["fields"] if f["name"] == name]


def test_pages_give_each_event_once_in_both_directions(server, out):
    dice, script, time, times = random.Random(3), Script(out), 0, []
    for n in range(600):
        times.append(time)
        script.user(time, "app:even" if n % 2 == 0 else "app:odd", thread(5 + n % 3, 5), n=n)
        time += dice.choice([0, 0, 0, 1, 1000, 10**9 if n % 50 == 0 else 5])
    trace = server.open(script.write())
    for query, wanted in (
        ({}, range(600)),
        (
            {"from": times[100], "to": times[500]},
            [n for n, t in enumerate(times) if times[100] <= t < times[500]],
        ),
        ({"event": "*:odd", "filter": "n > 450"}, range(451, 600, 2)),
        ({"tid": 6, "pid": 5}, range(1, 600, 3)),
        ({"text": "EVEN"}, range(0, 600, 2)),
        ({"text": "59"}, [n for n in range(600) if "59" in str(n)]),
        ({"pid": 6}, []),
    ):
        assert values(trace.events(limit=37, **query)) == list(wanted)
        assert values(trace.events(limit=37, backward=1, **query)) == list(reversed(wanted))


def test_going_backward_over_a_pause_into_a_burst(server, out):
    burst = [steps(range(n * 10**4, (n + 1) * 10**4), n) for n in range(15)]
    trace = server.open(write_trace(out, [*burst, steps([4 * 10**9], 15)]))
    found = trace.events(backward=1, filter="n == 5 || n >= 149998")
    assert values(found) == [4 * 10**9, 149999, 149998, 5]


def test_any_bytes_come_as_valid_text(server, out):
    script, name = Script(out), '<img src=x>"\\\x01\udcff'
    script.user(
        0, "app:note", {"vpid": 5, "vtid": 5, "procname": name}, text=name, long="x" * 10**5
    )
    trace = server.open(script.write())
    shown = name.replace("\udcff", "\ufffd")
    assert trace.lane()["name"] == f"{shown} 5"
    (event,) = trace.events(text="IMG SRC")
    assert event["thread"] == event["fields"][0]["text"] == shown
    assert event["fields"][1]["text"].endswith("xx…")


def profiled(out, files):
    """main calls each of the files' functions; the samples come before their stacks."""
    script = Script(out)
    for n in range(len(files)):
        for time in range(n + 1):
            script.user(
                n * 100 + time, "clock_profiler:sample", thread(5), stack=20 + n, period_ns=1
            )
    script.user(900, "tracelight:frame", id=1, function="main", file="", line=0)
    script.user(900, "tracelight:stack", id=10, caller=0, frame=1)
    for n, file in enumerate(files):
        script.user(900, "tracelight:frame", id=2 + n, function=f"f{n}", file=str(file), line=7)
        script.user(900, "tracelight:stack", id=20 + n, caller=10, frame=2 + n)
    (out / ".tracelight" / "instruments").mkdir(parents=True)
    (out / ".tracelight" / "instruments" / PROFILER.name).write_bytes(PROFILER.read_bytes())
    return script.write()


def test_stacks_in_tiles_details_and_flame_graphs(server, out):
    trace = server.open(profiled(out, ["/src/a.c", "/src/b.c"]))
    assert trace.status()["warnings"] == []
    lane = trace.lane()
    assert (lane["display"], lane["name"], trace.status()["reports"]) == ("stacks", "t5 5", ["cpu"])
    assert [e["frames"] for e in trace.rows(lane, 64)[0]] == [["main", "f0"], ["main", "f1"]]
    item = trace.get("item", lane=lane["id"], from_=100, to=101)["item"]
    frames = [{"function": "f1", "file": "/src/b.c", "line": 7}, {"function": "main"}]
    assert item["stack"] == {"cut": False, "frames": frames}
    assert trace.get("item", stack=item["events"][0]["stack"])["stack"] == item["stack"]

    assert [event["name"] for event in trace.events()] == ["clock_profiler:sample"] * 3
    assert len(trace.events(event="tracelight:stack")) == 3

    def flame(**query):
        nodes = trace.get("flame", **query)["nodes"]
        return {node["name"]: (node["total"], node["self"]) for node in nodes}

    assert flame() == {"all": (3, 0), "main": (3, 0), "f0": (1, 1), "f1": (2, 2)}
    assert flame(from_=1, to=101) == {"all": (1, 0), "main": (1, 0), "f1": (1, 1)}


def test_only_source_files_that_stacks_name_are_served(server, out, tmp_path):
    named = [tmp_path / name for name in ("app.c", "notes.txt", "link.c", "binary.c", "gone.c")]
    for file in (*named[:2], tmp_path / "unnamed.c"):
        file.write_text("int x;\n")
    named[2].symlink_to(named[1])
    named[3].write_bytes(b"\x7fELF\0")
    trace = server.open(profiled(out, named))
    assert trace.get("source", file=named[0]) == {"file": str(named[0]), "text": "int x;\n"}
    for file in (*named[1:4], tmp_path / "unnamed.c", f"{tmp_path}/./app.c"):
        assert "int x" not in str(trace.get("source", file=file, status=403))
    assert "No such file" in trace.get("source", file=named[4], status=404)["error"]


def test_a_report_covers_its_range(server, out):
    script = Script(out)
    for n in range(10):
        script.call(1000 + n * 100, 1010 + n * 101, "read", thread(5 + n % 2), 0, fd=0)
    trace = server.open(script.write())
    (row,) = trace.get("report", kind="syscalls", from_=200, to=500)["report"]
    assert (row["name"], row["count"], row["total_ns"]) == ("read", 3, 12 + 13 + 14)
    assert trace.get("report", kind="syscalls", tid=6)["report"][0]["count"] == 5
    empty = trace.get("report", kind="spans")
    assert empty["report"] == []
    assert empty["notes"][0].startswith("the trace has no spans")


@pytest.mark.parametrize("lttng_trace", ["generated", "tracevizlab/wget-1"], indirect=True)
def test_an_lttng_kernel_trace_agrees_with_its_reports(server, lttng_trace):
    trace = server.open(lttng_trace)
    running, reported = collections.Counter(), collections.Counter()
    for lane in trace.lanes(kind="states"):
        running[lane["tid"]] += sum(entry["busy"] for entry in trace.rows(lane, 1 << 26)[3])
    for row in report("sched", lttng_trace):
        reported[row["vtid"] or row["tid"]] += row["running_ns"]
    assert len(reported) > 50
    assert running == reported

    wget = next(lane for lane in trace.lanes(kind="calls") if lane["name"].startswith("wget"))
    item = trace.get("item", lane=wget["id"])["item"]
    call = item["label"]["name"]
    assert [(event["name"], event["tid"]) for event in item["events"]] == [
        (f"syscall_{edge}_{call}", wget["tid"]) for edge in ("entry", "exit")
    ]
