"""A whole random trace from a seed: the same streams under TSDL and under CTF 2 metadata."""

import json
import struct
from pathlib import Path
from random import Random

from support.random_fields import Integer, Json, Struct, TypeMaker, Writer

NS = 10**9

PACKET_HEADER = {
    "magic": "packet-magic-number",
    "stream_id": "data-stream-class-id",
    "stream_instance_id": "data-stream-id",
}
PACKET_CONTEXT = {
    "timestamp_begin": "default-clock-timestamp",
    "timestamp_end": "packet-end-default-clock-timestamp",
    "content_size": "packet-content-length",
    "packet_size": "packet-total-length",
    "packet_seq_num": "packet-sequence-number",
    "events_discarded": "discarded-event-record-counter-snapshot",
}
EVENT_HEADER = {"id": "event-record-class-id", "timestamp": "default-clock-timestamp"}


def with_roles(scope: Struct, roles: dict[str, str]) -> Json:
    declared = scope.ctf2()
    for member in declared["member-classes"]:
        member["field-class"]["roles"] = [roles[member["name"]]]
    return declared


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


class RandomTrace:
    def __init__(self, seed: int) -> None:
        self.random = random = Random(seed)
        self.is_big = random.random() < 0.3
        self.frequency = random.choice([NS, NS, 1_000_000, 2_400_000_123])
        self.offset_s, self.offset = random.randrange(2 * NS), random.randrange(self.frequency)
        self.events = self.checksum = 0

        maker = TypeMaker(random, self.is_big)
        self.word = Integer(64, 8, self.is_big)
        self.magic = Integer(32, 8, self.is_big)
        self.id = Integer(random.choice([5, 16]), 8, self.is_big)
        self.time = Integer(random.choice([27, 32, 64]), 1, self.is_big)
        self.packet_header = Struct({k: self.word for k in PACKET_HEADER} | {"magic": self.magic})
        self.packet_context = Struct({key: self.word for key in PACKET_CONTEXT})
        self.event_header = Struct({"id": self.id, "timestamp": self.time})
        # babeltrace2 aborts on a sequence or a variant in a context.
        self.context = maker.struct(1, has_dependents=False)
        self.classes = [
            (maker.struct(1, has_dependents=False), maker.struct(3))
            for _ in range(random.randint(1, 4))
        ]
        self.streams = [self._stream(number) for number in range(random.randint(1, 4))]

    def _time_ns(self, cycles: int) -> int:
        def to_ns(count: int) -> int:
            return count if self.frequency == NS else int(1e9 * count / self.frequency)

        return self.offset_s * NS + to_ns(self.offset) + to_ns(cycles)

    def _stream(self, number: int) -> bytes:
        random, data, cycles, sequence, discarded = self.random, b"", 0, 0, 0
        for _ in range(random.randint(1, 4)):
            out, begin = Writer(random), cycles
            out.put(0, 32 + 64 * 8)
            for _ in range(random.randrange(12)):
                cycles += random.choice([0, 1, random.getrandbits(26)])
                class_id = random.randrange(len(self.classes))
                self.id.put(out, class_id)
                self.time.put(out, cycles)
                for scope in (self.context, *self.classes[class_id]):
                    scope.write(out, {})
                self.events += 1
                self.checksum += self._time_ns(cycles)

            content_bits = out.bits
            out.align(random.choice([8, 512]))
            head = Writer(random)
            self.magic.put(head, 0xC1FC1FC1)
            for value in (0, number, begin, cycles, content_bits, out.bits, sequence, discarded):
                self.word.put(head, value)
            data += head.data + out.data[len(head.data) :]
            self.checksum = (self.checksum + out.checksum) % 2**64
            sequence += random.choice([1, 1, 1, 3])
            discarded += random.choice([0, 0, 1, 70])
        return data

    def tsdl(self) -> str:
        events = "".join(
            f'event {{ name = "e{i}"; id = {i}; stream_id = 0; loglevel = {i};\n'
            f"context := {context.tsdl('')};\nfields := {payload.tsdl('')}; }};\n"
            for i, (context, payload) in enumerate(self.classes)
        )
        return f"""/* CTF 1.8 */
trace {{ major = 1; minor = 8; byte_order = {"be" if self.is_big else "le"};
packet.header := {self.packet_header.tsdl("")}; }};
env {{ hostname = "box"; vpid = 7; }};
clock {{ name = c; freq = {self.frequency}; offset_s = {self.offset_s}; offset = {self.offset}; }};
stream {{ id = 0;
packet.context := {self.packet_context.tsdl("")};
event.header := {self.event_header.tsdl("")};
event.context := {self.context.tsdl("")}; }};
{events}"""

    def ctf2(self) -> str:
        fragments: list[Json] = [
            {"type": "preamble", "version": 2},
            {
                "type": "trace-class",
                "environment": {"hostname": "box", "vpid": 7},
                "packet-header-field-class": with_roles(self.packet_header, PACKET_HEADER),
            },
            {
                "type": "clock-class",
                "id": "c",
                "frequency": self.frequency,
                "offset-from-origin": {"seconds": self.offset_s, "cycles": self.offset},
            },
            {
                "type": "data-stream-class",
                "default-clock-class-id": "c",
                "packet-context-field-class": with_roles(self.packet_context, PACKET_CONTEXT),
                "event-record-header-field-class": with_roles(self.event_header, EVENT_HEADER),
                "event-record-common-context-field-class": self.context.ctf2(),
            },
        ]
        for i, (context, payload) in enumerate(self.classes):
            fragments.append(
                {
                    "type": "event-record-class",
                    "id": i,
                    "name": f"e{i}",
                    "specific-context-field-class": context.ctf2(),
                    "payload-field-class": payload.ctf2(),
                }
            )
        return "".join(f"\x1e{json.dumps(fragment)}\n" for fragment in fragments)

    def write(self, folder: Path, metadata: str | bytes) -> Path:
        folder.mkdir(parents=True)
        (folder / "metadata").write_bytes(
            metadata.encode() if isinstance(metadata, str) else metadata
        )
        for number, data in enumerate(self.streams):
            (folder / f"stream{number}").write_bytes(data)
        return folder
