"""Reading exports as their viewers do, with Google's protobuf and Python's JSON."""

import functools
import gzip
import json
import runpy
import tempfile
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

from support.paths import ROOT
from support.process import run

PPROF_SCHEMA = Path("/usr/share/gocode/src/github.com/google/pprof/proto/profile.proto")

PERFETTO_DEPTH = 512  # it drops slices beyond this


class Item(NamedTuple):
    name: str
    category: str
    tid: int | None
    begin: int
    end: int
    arguments: dict[str, Any]


@dataclass
class Timeline:
    """What a viewer would show, with times as in the trace."""

    slices: list[Item] = field(default_factory=list)
    instants: list[Item] = field(default_factory=list)
    counters: list[tuple[str, float]] = field(default_factory=list)
    turns: list[tuple[int, int, int]] = field(default_factory=list)
    threads: dict[int | None, str] = field(default_factory=dict)


@functools.cache
def _compile(schema: Path) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        run("protoc", f"-I{schema.parent}", f"--python_out={folder}", schema)
        return SimpleNamespace(**runpy.run_path(f"{folder}/{schema.stem}_pb2.py"))


def perfetto_schema() -> Any:
    return _compile(ROOT / "tests" / "data" / "perfetto.proto")


def _refuse(constant: str) -> None:
    raise AssertionError(f"{constant} is not JSON")


def _read_ftrace(packets: Any, shown: Timeline) -> None:
    running: dict[int, tuple[int, int]] = {}
    for bundle in (p.ftrace_events for p in packets if p.HasField("ftrace_events")):
        (event,) = bundle.event
        if event.HasField("sched_switch"):
            tid, since = running.get(bundle.cpu, (0, 0))
            assert event.sched_switch.prev_pid == tid
            if tid:
                shown.turns.append((tid, since, event.timestamp))
            running[bundle.cpu] = (event.sched_switch.next_pid, event.timestamp)


def read_perfetto(data: bytes) -> Timeline:
    trace, shown, names = perfetto_schema().Trace.FromString(data), Timeline(), {}
    tids: dict[int, int] = {}
    trace.DiscardUnknownFields()
    assert trace.ByteSize() > 0.9 * len(data)  # but for the zeros that proto3 leaves out
    for packet in trace.packet:
        track = packet.track_descriptor
        if packet.HasField("track_descriptor"):
            tids[track.uuid] = tids[track.parent_uuid] if track.parent_uuid else track.thread.tid
            names[track.uuid] = track.name
            if track.thread.thread_name:
                shown.threads[track.thread.tid] = track.thread.thread_name
        assert not packet.HasField("track_event") or packet.track_event.track_uuid in tids

    # As Perfetto does: by time, keeping the file's order, and an end closes the latest slice.
    stacks = defaultdict(list)
    for packet in sorted(trace.packet, key=lambda packet: int(packet.timestamp)):
        event, time = packet.track_event, packet.timestamp
        arguments = {a.name: getattr(a, a.WhichOneof("value")) for a in event.debug_annotations}
        item = Item(
            event.name, "".join(event.categories), tids.get(event.track_uuid), time, time, arguments
        )
        if event.type == event.SLICE_BEGIN:
            stacks[event.track_uuid].append(item)
            assert len(stacks[event.track_uuid]) <= PERFETTO_DEPTH
        elif event.type == event.SLICE_END:
            shown.slices.append(stacks[event.track_uuid].pop()._replace(end=time))
        elif event.type == event.INSTANT:
            shown.instants.append(item)
            assert len(stacks[event.track_uuid]) < PERFETTO_DEPTH
        elif event.type == event.COUNTER:
            shown.counters.append((names[event.track_uuid], event.double_counter_value))
    assert not any(stacks.values())
    _read_ftrace(trace.packet, shown)
    return shown


def read_chrome(data: bytes) -> Timeline:
    trace = json.loads(data.decode(), parse_float=Decimal, parse_constant=_refuse)
    shown, begun = Timeline(), {}
    for event in trace["traceEvents"]:
        begin = int(trace["otherData"]["start_ns"]) + int(event["ts"] * 1000)
        end, arguments = begin + int(event.get("dur", 0) * 1000), event.get("args")
        item = Item(event["name"], event.get("cat"), event["tid"], begin, end, arguments)
        match event["ph"]:
            case "X" if item.category == "sched":
                shown.turns.append((arguments["tid"], begin, end))
            case "X":
                shown.slices.append(item)
            case "b":
                begun[event["id"]] = item
            case "e":
                shown.slices.append(begun.pop(event["id"])._replace(end=end))
            case "i":
                shown.instants.append(item)
            case "C":
                shown.counters.append((item.name, arguments["value"]))
            case "M" if item.name == "thread_name":
                shown.threads[item.tid] = arguments["name"]
    assert not begun
    return shown


def read_pprof(data: bytes) -> Any:
    return _compile(PPROF_SCHEMA).Profile.FromString(gzip.decompress(data))


def pprof_times(profile: Any) -> Counter[tuple[str, ...]]:
    """The CPU time of each stack, whose functions are given outermost first."""
    functions = {function.id: profile.string_table[function.name] for function in profile.function}
    lines = {place.id: [functions[n.function_id] for n in place.line] for place in profile.location}
    times: Counter[tuple[str, ...]] = Counter()
    for sample in profile.sample:
        names = [name for place in sample.location_id for name in lines[place]]
        times[tuple(reversed(names))] += sample.value[1]
    return times
