"""What a producer puts around its payloads, chosen at random: clocks, packets and event headers.

CTF leaves every part of this optional. The choices range from LTTng's full headers, through
barectf's, whose fields can each be left out or narrowed, to Zephyr's bare run of events.
"""

from dataclasses import dataclass, replace
from random import Random

from support.generators.random_fields import Integer, Json, Struct, Type, Variant, Writer

NS = 10**9
UUID = bytes(range(0xA0, 0xB0))

# CTF 1.8 knows these fields by their names, and CTF 2 by their roles.
ROLES = {
    "magic": "packet-magic-number",
    "stream_id": "data-stream-class-id",
    "stream_instance_id": "data-stream-id",
    "timestamp_begin": "default-clock-timestamp",
    "timestamp_end": "packet-end-default-clock-timestamp",
    "content_size": "packet-content-length",
    "packet_size": "packet-total-length",
    "packet_seq_num": "packet-sequence-number",
    "events_discarded": "discarded-event-record-counter-snapshot",
    "id": "event-record-class-id",
    "timestamp": "default-clock-timestamp",
}


@dataclass
class Clock:
    name: str
    frequency: int = NS
    offset_s: int = 0
    offset: int = 0

    def time_ns(self, cycles: int) -> int:
        def to_ns(count: int) -> int:
            return count if self.frequency == NS else int(1e9 * count / self.frequency)

        return self.offset_s * NS + to_ns(self.offset) + to_ns(cycles)

    def tsdl(self) -> str:
        return (
            f"clock {{ name = {self.name}; freq = {self.frequency}; absolute = true; "
            f"offset_s = {self.offset_s}; offset = {self.offset}; }};\n"
        )

    def ctf2(self) -> Json:
        return {
            "type": "clock-class",
            "id": self.name,
            "frequency": self.frequency,
            "origin": "unix-epoch",
            "offset-from-origin": {"seconds": self.offset_s, "cycles": self.offset},
        }


class Uuid(Integer):
    def __init__(self) -> None:
        super().__init__(128, 8, is_big=True)

    def tsdl(self, name: str) -> str:
        return f"integer {{ size = 8; }} {name}[16]"

    def ctf2(self) -> Json:
        return {"type": "static-length-blob", "length": 16, "roles": ["metadata-stream-uuid"]}


def put(scope: Type | None, out: Writer, values: dict[str, int]) -> None:
    """Write those of the values that the structure has members for."""
    if isinstance(scope, Struct):
        out.align(scope.alignment)
        for name, member in scope.members.items():
            assert isinstance(member, Integer)
            member.put(out, values[name])


@dataclass
class PlainHeader:
    """An id and the clock's low bits, in either order. It may lack either, or be absent."""

    scope: Struct | None
    highest_id: int
    time_bits: int

    def put(self, out: Writer, class_id: int, cycles: int, step: int) -> None:
        put(self.scope, out, {"id": class_id, "timestamp": cycles})


class LttngHeader:
    """A short id and time. The id's highest value says that full ones follow instead."""

    highest_id, time_bits = 2**32 - 1, 64

    def __init__(self, maker: "LayoutMaker", id_bits: int, time_bits: int, alignment: int) -> None:
        self.escape, self.longest_step = 2**id_bits - 1, 2**time_bits - 1
        ranges = {"compact": (0, self.escape - 1), "extended": (self.escape, self.escape)}
        self.id = replace(maker.special("id", id_bits, alignment), labels=ranges)
        self.compact = Struct({"timestamp": maker.special("timestamp", time_bits, alignment)})
        self.extended = Struct(
            {"id": maker.special("id", 32), "timestamp": maker.special("timestamp", 64)}
        )
        options: dict[str, Type] = {"compact": self.compact, "extended": self.extended}
        self.scope = Struct({"id": self.id, "v": Variant("id", options, ranges)}, 8)

    def put(self, out: Writer, class_id: int, cycles: int, step: int) -> None:
        fits = class_id < self.escape and step <= self.longest_step
        out.align(self.scope.alignment)
        self.id.put(out, class_id if fits else self.escape)
        put(self.compact if fits else self.extended, out, {"id": class_id, "timestamp": cycles})


@dataclass
class LayoutMaker:
    random: Random
    is_big: bool
    mapped_clock: str | None = None

    def __post_init__(self) -> None:
        self.is_packed = self.random.random() < 0.6

    def special(self, name: str, size: int, alignment: int = 8) -> Integer:
        if not self.is_packed and size % 8 == 0 and size != 48:
            alignment = size
        clock = self.mapped_clock if name.startswith("timestamp") else None
        return Integer(size, alignment, self.is_big, role=ROLES.get(name), clock=clock)

    def some(self, sizes: dict[str, list[int]], needed: set[str]) -> dict[str, Type]:
        """All the fields, only the needed ones, or something between."""
        share = self.random.choice([0, 0.6, 0.6, 1])
        return {
            name: self.special(name, self.random.choice(choices))
            for name, choices in sizes.items()
            if name in needed or self.random.random() < share
        }

    def packet_header(self, has_many_classes: bool) -> Struct | None:
        sizes = {"magic": [32], "uuid": [8], "stream_id": [8, 32], "stream_instance_id": [16, 64]}
        members = self.some(sizes, {"stream_id"} if has_many_classes else set())
        if "uuid" in members:
            members["uuid"] = Uuid()
        return Struct(members) if members else None

    def packet_context(self, has_clock: bool, needs_time: bool) -> Struct | None:
        time_bits = self.random.choice([32, 64, 64])
        sizes = {name: [time_bits] for name in ("timestamp_begin", "timestamp_end") if has_clock}
        sizes |= {"content_size": [32, 64], "packet_size": [32, 64], "packet_seq_num": [8, 64]}
        sizes |= {"events_discarded": [16, 64], "cpu_id": [8, 32]}
        members = list(self.some(sizes, {"timestamp_begin"} if needs_time else set()).items())
        self.random.shuffle(members)
        return Struct(dict(members)) if members else None

    def event_header(self, has_clock: bool) -> PlainHeader | LttngHeader:
        choice = self.random.choice
        if has_clock and self.random.random() < 0.4:
            return LttngHeader(self, *choice([(5, 27, 1), (16, 32, 8)]))
        id_bits = choice([0, 5, 8, 16, 64])
        time_bits = choice([0, 16, 27, 32, 48, 64]) if has_clock else 0
        fields = [("id", id_bits), ("timestamp", time_bits)][:: choice([1, -1])]
        members: dict[str, Type] = {n: self.special(n, size, 1) for n, size in fields if size}
        scope = Struct(members, choice([1, 8])) if members else None
        return PlainHeader(scope, 2 ** min(id_bits, 40) - 1, time_bits)
