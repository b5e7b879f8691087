"""Kernel and user traces in which a test decides every event, time and loss."""

import json
import struct
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from support.generators import synthetic
from support.paths import SANITIZED_TRACELIGHT
from support.process import Word, run

EPOCH_NS = synthetic.EPOCH_S * 10**9

Value = int | str | list[int]
Fields = Mapping[str, Value]


def report(kind: str, *words: Word) -> list[dict[str, Any]]:
    rows: list[dict[str, Any]]
    rows = json.loads(run(SANITIZED_TRACELIGHT, "report", kind, "--json", *words).stdout)
    return rows


def by_name(kind: str, *words: Word) -> dict[str, dict[str, Any]]:
    return {row["name"]: row for row in report(kind, *words)}


def _declare(fields: Fields) -> str:
    def member(name: str, value: Value) -> str:
        if isinstance(value, str):
            return f"string _{name};"
        length = f"[{len(value)}]" if isinstance(value, list) else ""
        return f"integer {{ size = 64; signed = true; }} _{name}{length};"

    return "struct { " + " ".join(member(*item) for item in fields.items()) + " }"


def _encode(fields: Fields) -> bytes:
    def one(value: Value) -> bytes:
        if isinstance(value, str):
            return value.encode(errors="surrogateescape") + b"\0"
        return b"".join(map(one, value)) if isinstance(value, list) else struct.pack("<q", value)

    return b"".join(map(one, fields.values()))


def _join(packets: Sequence[synthetic.Packet], count: int) -> list[synthetic.Packet]:
    """The empty packets that mark a loss stay apart."""
    groups: list[list[synthetic.Packet]] = []
    for packet in packets:
        if not (groups and len(groups[-1]) < count and packet.body and groups[-1][0].body):
            groups.append([])
        groups[-1].append(packet)
    return [
        synthetic.Packet(
            group[0].begin, group[-1].end, b"".join(p.body for p in group), n, group[0].discarded
        )
        for n, group in enumerate(groups)
    ]


class Domain:
    """Events are added in time order for each CPU, and each gets a packet of its own."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._classes: dict[tuple[str, str], int] = {}
        self._streams: dict[int, list[synthetic.Packet]] = defaultdict(list)
        self._discarded: dict[int, int] = defaultdict(int)

    def __call__(
        self, time: int, event: str, who: Fields | None = None, cpu: int = 0, /, **fields: Value
    ) -> None:
        """`who` has the contexts."""
        layout = f"fields := {_declare(fields)};" + (f" context := {_declare(who)};" if who else "")
        class_id = self._classes.setdefault((event, layout), len(self._classes))
        self._add(cpu, time, synthetic.event(class_id, time, _encode(who or {}) + _encode(fields)))

    def lose(self, begin: int, end: int, count: int = 1, cpu: int = 0) -> None:
        self._add(cpu, begin, b"")
        self._discarded[cpu] += count
        self._add(cpu, end, b"")

    def _add(self, cpu: int, time: int, body: bytes) -> None:
        packets = self._streams[cpu]
        packets.append(synthetic.Packet(time, time, body, len(packets), self._discarded[cpu]))

    def write(self, folder: Path, packet_events: int = 1) -> None:
        if not self._streams:
            return
        head = synthetic.METADATA[: synthetic.METADATA.index("event { name")]
        head = head.replace("env {", f'env {{ domain = "{self._name}";')
        if self._name == "kernel":
            head = head.replace('uuid = "00', 'uuid = "ff')
        events = "".join(
            f'event {{ name = "{name}"; id = {class_id}; stream_id = 0; {layout} }};\n'
            for (name, layout), class_id in self._classes.items()
        )
        cpus = range(max(self._streams) + 1)
        streams = [_join(self._streams[cpu], packet_events) for cpu in cpus]
        options: dict[str, Any] = {"metadata": head + events, "with_index": packet_events > 1}
        synthetic.write_trace(folder / self._name, *streams, **options)


class Script:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.kernel, self.user = Domain("kernel"), Domain("ust")

    def switch(self, time: int, prev: int, state: int, to: int, cpu: int = 0) -> None:
        """Threads are named after their ids."""
        fields: Fields = {
            "prev_comm": f"t{prev}",
            "prev_tid": prev,
            "prev_state": state,
            "next_comm": f"t{to}",
            "next_tid": to,
        }
        self.kernel(time, "sched_switch", None, cpu, **fields)

    def call(
        self, begin: int, end: int, name: str, who: Fields | None, ret: int, /, **fields: Value
    ) -> None:
        self.kernel(begin, f"syscall_entry_{name}", who, **fields)
        self.kernel(end, f"syscall_exit_{name}", who, ret=ret)

    def write(self, packet_events: int = 1) -> Path:
        """With more than one event in a packet, the streams get index files too."""
        self.kernel.write(self._folder, packet_events)
        self.user.write(self._folder, packet_events)
        return self._folder


class Samples(Script):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.ids: dict[tuple[int, str], int] = {}

    def define(self, time: int, number: int, caller: int, name: str) -> None:
        function, _, line = name.partition("@")
        place: Fields = {"file": "src/app.c", "line": int(line or 1), "binary": "/bin/app"}
        self.user(time, "tracelight:frame", None, 1, id=number, function=function, **place)
        self.user(time, "tracelight:stack", None, 1, id=number, caller=caller, frame=number)

    def stack(self, time: int, names: Sequence[str]) -> int:
        """Names are NAME or NAME@LINE, outermost first. A stack is defined after its first use."""
        stack = 0
        for name in names:
            caller = stack
            if (caller, name) not in self.ids:
                self.ids[caller, name] = len(self.ids) + 1
                self.define(time + 1, len(self.ids), caller, name)
            stack = self.ids[caller, name]
        return stack

    def sample(
        self,
        time: int,
        names: Sequence[str],
        who: Fields | None = None,
        period_ns: int = 1_000_000,
        event: str = "clock_profiler:sample",
    ) -> None:
        self.user(time, event, who or thread(7), stack=self.stack(time, names), period_ns=period_ns)


def thread(vtid: int, vpid: int | None = None, **more: Value) -> Fields:
    return {"vpid": vpid or vtid, "vtid": vtid, "procname": f"t{vtid}", **more}
