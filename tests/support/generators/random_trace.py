"""A whole random trace from a seed: the same streams under TSDL and under CTF 2 metadata."""

import json
import struct
import uuid
from pathlib import Path
from random import Random

from support.generators.random_fields import Integer, Json, Struct, TypeMaker, Writer
from support.generators.random_layout import NS, UUID, Clock, LayoutMaker, put


def packetized(text: str, is_big: bool = False, size: int = 97) -> bytes:
    """TSDL cut into packets of `size` bytes of text each, with padding."""
    data = text.encode()
    header = struct.Struct((">" if is_big else "<") + "I16sIII5B")
    packets = b""
    for start in range(0, len(data), size):
        part = data[start : start + size]
        bits = (header.size + len(part)) * 8
        packets += header.pack(0x75D11D57, bytes(range(16)), 0, bits, bits + 24, 0, 0, 0, 1, 8)
        packets += part + bytes(3)
    return packets


def tsdl_scopes(scopes: dict[str, Struct | None]) -> str:
    return "".join(f"{key} := {scope.tsdl('')};\n" for key, scope in scopes.items() if scope)


def ctf2_scopes(scopes: dict[str, Struct | None]) -> Json:
    return {f"{key}-field-class": scope.ctf2() for key, scope in scopes.items() if scope}


class StreamClass:
    def __init__(self, number: int, clock: Clock | None, layout: LayoutMaker, types: TypeMaker):
        random = layout.random
        self.id, self.clock = number, clock
        self.header = layout.event_header(bool(clock))
        self.packet_context = layout.packet_context(
            bool(clock), needs_time=bool(clock) and not self.header.time_bits
        )
        self.packet_fields = self.packet_context.members if self.packet_context else {}
        # babeltrace2 aborts on a sequence or a variant in a context.
        self.context = random.choice([None, types.struct(1, has_dependents=False)])

        self.events: dict[int, tuple[Struct | None, Struct]] = {}
        for _ in range(random.randint(1, 4)):
            highest = min(random.choice([3, 40, 2**40]), self.header.highest_id)
            payload = types.struct(3)
            # An event must take some room, and a packet with one size must end on a whole byte.
            if not (self.header.scope and self.has_both_sizes()):
                payload.members[types.name()] = Integer(8, 8, layout.is_big)
            context = random.choice([None, types.struct(1, has_dependents=False)])
            self.events[random.randint(0, highest) if self.events else 0] = context, payload

    def has_both_sizes(self) -> bool:
        return {"content_size", "packet_size"} <= self.packet_fields.keys()

    def packet_time_bits(self, name: str) -> int:
        field = self.packet_fields.get(f"timestamp_{name}")
        return field.size if isinstance(field, Integer) else 0

    def tsdl(self, says_id: bool) -> str:
        scopes = {
            "packet.context": self.packet_context,
            "event.header": self.header.scope,
            "event.context": self.context,
        }
        own_id, stream_id = (f"{key} = {self.id}; " * says_id for key in ("id", "stream_id"))
        return f"stream {{ {own_id}{tsdl_scopes(scopes)}}};\n" + "".join(
            f'event {{ name = "e{i}"; id = {i}; {stream_id}loglevel = {i % 15};\n'
            f"{tsdl_scopes({'context': context, 'fields': payload})}}};\n"
            for i, (context, payload) in self.events.items()
        )

    def ctf2(self) -> list[Json]:
        scopes = {
            "packet-context": self.packet_context,
            "event-record-header": self.header.scope,
            "event-record-common-context": self.context,
        }
        clock = {"default-clock-class-id": self.clock.name} if self.clock else {}
        return [{"type": "data-stream-class", "id": self.id, **clock, **ctf2_scopes(scopes)}] + [
            {"type": "event-record-class", "id": i, "name": f"e{i}"}
            | {"data-stream-class-id": self.id}
            | ctf2_scopes({"specific-context": context, "payload": payload})
            for i, (context, payload) in self.events.items()
        ]


class RandomTrace:
    """`events` and `checksum` are what `print -o dummy --checksum` should find in it."""

    def __init__(self, seed: int, needs_clock: bool = False) -> None:
        self.random = random = Random(seed)
        self.is_big = random.random() < 0.3
        self.events = self.checksum = 0

        # With none declared, TSDL's timestamps count nanoseconds from the epoch.
        self.clocks = [self._clock(f"c{i}") for i in range(random.choice([0, 1, 1, 2]))]
        has_clock = needs_clock or bool(self.clocks) or random.random() < 0.5
        is_mapped = len(self.clocks) > 1 or (bool(self.clocks) and random.random() < 0.7)
        implied = Clock("implied") if has_clock else None

        layout, types = LayoutMaker(random, self.is_big), TypeMaker(random, self.is_big)
        numbers = random.choice([[0], [0], [0, 1], [0, 3, 200]])
        self.packet_header = layout.packet_header(has_many_classes=len(numbers) > 1)
        self.classes = []
        for number in numbers:
            clock = random.choice(self.clocks) if self.clocks else implied
            layout.mapped_clock = clock.name if clock and is_mapped else None
            self.classes.append(StreamClass(number, clock, layout, types))
        self.streams = [
            self._stream(random.choice(self.classes), number)
            for number in range(random.randint(1, 4))
        ]

    def _clock(self, name: str) -> Clock:
        frequency = self.random.choice([NS, NS, 32_768, 1_000_000, 2_400_000_123])
        offset_s = 1_700_000_000 + self.random.randrange(3)
        return Clock(name, frequency, offset_s, self.random.randrange(frequency))

    def _stream(self, kind: StreamClass, number: int) -> bytes:
        random, data = self.random, b""
        begin_bits, end_bits = kind.packet_time_bits("begin"), kind.packet_time_bits("end")
        # babeltrace2 sorts packets by their stored times, so those must not wrap. Events' do.
        step_bits = min(kind.header.time_bits, 26 if 32 in (begin_bits, end_bits) else 34)
        cycles = random.getrandbits(36) if begin_bits == 64 else 0
        values = {"magic": 0xC1FC1FC1, "uuid": int.from_bytes(UUID), "cpu_id": number}
        values |= {"stream_id": kind.id, "stream_instance_id": number}
        values |= {"packet_seq_num": random.choice([0, 9]), "events_discarded": 0}
        values |= {"timestamp_end": 0, "content_size": 0, "packet_size": 0}

        has_size = kind.packet_fields.keys() & {"content_size", "packet_size"}
        for _ in range(random.randint(1, 4) if has_size else 1):
            cycles += random.getrandbits(20) if begin_bits else 0
            values["timestamp_begin"] = cycles
            out = self._packet_head(kind, values)
            for _ in range(random.randrange(12)):
                # The short times in LTTng's headers wrap at 27 and at 32 bits.
                step = random.getrandbits(min(random.choice([0, 1, 27, 27, 32, 34]), step_bits))
                cycles += step
                class_id = random.choice(list(kind.events))
                kind.header.put(out, class_id, cycles, step)
                for scope in filter(None, (kind.context, *kind.events[class_id])):
                    scope.write(out, {})
                self.events += 1
                out.checksum += kind.clock.time_ns(cycles) if kind.clock else 0
                out.checksum += number * ("cpu_id" in kind.packet_fields)

            values |= {"timestamp_end": cycles, "content_size": out.bits}
            out.align(random.choice([8, 512]) if kind.has_both_sizes() else 8)
            head = self._packet_head(kind, values | {"packet_size": out.bits}).data
            data += head + out.data[len(head) :]
            self.checksum = (self.checksum + out.checksum) % 2**64
            values["packet_seq_num"] += random.choice([1, 1, 1, 3])
            values["events_discarded"] += random.choice([0, 0, 1, 70])
        return data

    def _packet_head(self, kind: StreamClass, values: dict[str, int]) -> Writer:
        out = Writer(self.random)
        put(self.packet_header, out, values)
        put(kind.packet_context, out, values)
        return out

    def tsdl(self) -> str:
        says_id = bool(self.packet_header and "stream_id" in self.packet_header.members)
        return f"""/* CTF 1.8 */
trace {{ major = 1; minor = 8; byte_order = {"be" if self.is_big else "le"};
uuid = "{uuid.UUID(bytes=UUID)}";
{tsdl_scopes({"packet.header": self.packet_header})}}};
env {{ hostname = "box"; vpid = 7; }};
{"".join(clock.tsdl() for clock in self.clocks)}
{"".join(kind.tsdl(says_id) for kind in self.classes)}"""

    def ctf2(self) -> str:
        clocks = {kind.clock.name: kind.clock.ctf2() for kind in self.classes if kind.clock}
        fragments: list[Json] = [
            {"type": "preamble", "version": 2, "uuid": list(UUID)},
            {"type": "trace-class", "environment": {"hostname": "box", "vpid": 7}}
            | ctf2_scopes({"packet-header": self.packet_header}),
            *clocks.values(),
            *(fragment for kind in self.classes for fragment in kind.ctf2()),
        ]
        return "".join(f"\x1e{json.dumps(fragment)}\n" for fragment in fragments)

    def write(self, folder: Path, metadata: str | bytes) -> Path:
        folder.mkdir(parents=True)
        (folder / "metadata").write_bytes(
            metadata.encode() if isinstance(metadata, str) else metadata
        )
        for number, data in enumerate(self.streams):
            (folder / f"stream{number}").write_bytes(data)
        return folder
