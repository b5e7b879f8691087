"""Traces in LTTng's layout, written byte by byte, so that a test decides every packet."""

import struct
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

EPOCH_S = 1_700_000_000
HEAD_BYTES = 84

METADATA = f"""/* CTF 1.8 */
typealias integer {{ size = 8; }} := u8;
typealias integer {{ size = 16; }} := u16;
typealias integer {{ size = 32; }} := u32;
typealias integer {{ size = 64; }} := u64;
trace {{
    major = 1; minor = 8; byte_order = le; uuid = "00010203-0405-0607-0809-0a0b0c0d0e0f";
    packet.header := struct {{ u32 magic; u8 uuid[16]; u32 stream_id; u64 stream_instance_id; }};
}};
env {{ hostname = "box"; tracer_name = "lttng-ust"; tracer_major = 2; tracer_minor = 13; }};
clock {{ name = "monotonic"; freq = 1000000000; offset_s = {EPOCH_S}; }};
typealias integer {{ size = 32; map = clock.monotonic.value; }} := time32;
typealias integer {{ size = 64; map = clock.monotonic.value; }} := time64;
stream {{
    id = 0;
    packet.context := struct {{
        time64 timestamp_begin; time64 timestamp_end; u64 content_size; u64 packet_size;
        u64 packet_seq_num; u64 events_discarded; u32 cpu_id;
    }};
    event.header := struct {{
        enum : u16 {{ compact = 0 ... 65534, extended = 65535 }} id;
        variant <id> {{
            struct {{ time32 timestamp; }} compact;
            struct {{ u32 id; time64 timestamp; }} extended;
        }} v;
    }};
}};
event {{ name = "app:step"; id = 0; stream_id = 0; fields := struct {{ u32 _n; string _text; }}; }};
event {{ name = "app:tick"; id = 1; stream_id = 0; }};
"""


def event(class_id: int, time: int, payload: bytes = b"") -> bytes:
    return struct.pack("<HIQ", 65535, class_id, time) + payload


def short_event(class_id: int, time: int, payload: bytes = b"") -> bytes:
    """With only the low 32 bits of its time."""
    return struct.pack("<HI", class_id, time & 0xFFFFFFFF) + payload


def step_fields(n: int, text: bytes = b"x") -> bytes:
    return struct.pack("<I", n) + text + b"\0"


@dataclass
class Packet:
    begin: int
    end: int
    body: bytes
    sequence: int = 0
    discarded: int = 0
    padding: int = 0

    def to_bytes(self, cpu: int = 0) -> bytes:
        content_bits = (HEAD_BYTES + len(self.body)) * 8
        sizes = (content_bits, content_bits + self.padding * 8)
        header = struct.pack("<I16sIQ", 0xC1FC1FC1, bytes(range(16)), 0, cpu)
        context = (self.begin, self.end, *sizes, self.sequence, self.discarded, cpu)
        return header + struct.pack("<6QI", *context) + self.body + bytes(self.padding)


def steps(times: Sequence[int], sequence: int = 0, discarded: int = 0, padding: int = 0) -> Packet:
    """A packet of app:step events, each with its time in `n`."""
    body = b"".join(short_event(0, time, step_fields(time & 0xFFFFFFFF)) for time in times)
    return Packet(times[0], times[-1], body, sequence, discarded, padding)


def write_stream(path: Path, packets: Iterable[Packet], cpu: int, with_index: bool) -> None:
    index = bytearray(struct.pack(">4I", 0xC1F1DCC1, 1, 1, 72))
    with path.open("wb") as file:
        for packet in packets:
            data = packet.to_bytes(cpu)
            place = (file.tell(), len(data) * 8, (len(data) - packet.padding) * 8)
            rest = (packet.begin, packet.end, packet.discarded, 0, cpu, packet.sequence)
            index += struct.pack(">9Q", *place, *rest)
            file.write(data)
    if with_index:
        (path.parent / "index").mkdir(exist_ok=True)
        (path.parent / "index" / f"{path.name}.idx").write_bytes(index)


def write_trace(
    folder: Path, *streams: Iterable[Packet], metadata: str = METADATA, with_index: bool = False
) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "metadata").write_text(metadata)
    for cpu, packets in enumerate(streams):
        write_stream(folder / f"channel0_{cpu}", packets, cpu, with_index)
    return folder
