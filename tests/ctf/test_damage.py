"""Damage costs only the part affected, and absurd input is refused."""

import json
import re
import struct

import pytest

from support.babeltrace import checked_print
from support.generators.synthetic import (
    EPOCH_S,
    HEAD_BYTES,
    METADATA,
    Packet,
    event,
    short_event,
    step_fields,
    steps,
    write_trace,
)
from support.paths import TRACELIGHT
from support.process import run, tracelight

EVENT_BYTES = 12
PACKETS = [steps([10 * i + 1, 10 * i + 2, 10 * i + 3], sequence=i, padding=8) for i in range(3)]
PACKET_BYTES = len(PACKETS[0].to_bytes())
ALL = [1, 2, 3, 11, 12, 13, 21, 22, 23]


def numbers(result):
    return [int(n) for n in re.findall(r"\{ n = (\d+)", result.stdout)]


def only_warning(result):
    (line,) = result.stderr.splitlines()
    return line


def limited(*words, **options):
    """In 256 MiB of address space and with 256 descriptors."""
    return run("prlimit", f"--as={256 << 20}", "--nofile=256", TRACELIGHT, *words, **options)


@pytest.mark.parametrize("with_index", [False, True])
def test_cut_at_every_byte(with_index, tmp_path):
    write_trace(tmp_path, PACKETS, [steps([100])], with_index=with_index)
    stream = tmp_path / "channel0_0"
    whole = stream.read_bytes()
    for size in range(len(whole)):
        stream.write_bytes(whole[:size])
        packets, rest = divmod(size, PACKET_BYTES)
        kept = 3 * packets + min(max(rest - HEAD_BYTES, 0) // EVENT_BYTES, 3)
        # Between two packets, only an index can tell that more should follow.
        can_tell = rest > 0 or with_index
        result = tracelight("print", tmp_path, status=3 if can_tell else 0)
        assert numbers(result) == [*ALL[:kept], 100], size
        if can_tell:
            assert re.search(rf"{stream}: .*byte {packets * PACKET_BYTES}\b", only_warning(result))


@pytest.mark.parametrize("spoiled", [0, 1, 2])
@pytest.mark.parametrize(
    ("offset", "junk"),
    [
        pytest.param(0, b"\xde\xad", id="magic"),
        pytest.param(0, bytes(PACKET_BYTES), id="all zeroed"),
        pytest.param(20, b"\x07", id="stream class"),
        pytest.param(48, b"\xff" * 8, id="content size"),
        pytest.param(56, struct.pack("<Q", 1 << 40), id="packet size, far too large"),
        pytest.param(56, struct.pack("<Q", PACKET_BYTES * 8 + 80), id="packet size, a little"),
        pytest.param(HEAD_BYTES + EVENT_BYTES, b"\x63\x00", id="event id"),
        pytest.param(HEAD_BYTES, b"\xff" * 36, id="all events"),
        pytest.param(HEAD_BYTES + EVENT_BYTES, bytes(24), id="events zeroed"),
    ],
)
def test_spoiled_packet(spoiled, offset, junk, tmp_path):
    write_trace(tmp_path, PACKETS, [steps([100])])
    with (tmp_path / "channel0_0").open("r+b") as stream:
        stream.seek(spoiled * PACKET_BYTES + offset)
        stream.write(junk)
    result = checked_print(tmp_path, status=3)
    assert [n for n in numbers(result) if n // 10 != spoiled] == [
        n for n in [*ALL, 100] if n // 10 != spoiled
    ]
    assert set(numbers(result)) <= {*ALL, 100}
    assert re.search(r"channel0_0: .* at byte \d+", only_warning(result))


def test_side_files_of_a_later_version_draw_a_warning(tmp_path):
    write_trace(tmp_path, PACKETS)
    (tmp_path / ".tracelight").mkdir()
    (tmp_path / ".tracelight/version").write_text("2\n")
    result = checked_print(tmp_path)
    assert numbers(result) == ALL
    assert "version is 2, and this Tracelight knows only 1" in only_warning(result)


def test_padding_and_stray_files(tmp_path):
    write_trace(tmp_path, PACKETS)
    with (tmp_path / "channel0_0").open("ab") as stream:
        stream.write(bytes(5000))
    (tmp_path / "README").write_text("How this trace was made.\n" * 10)
    (tmp_path / ".hidden").write_text("ignored")
    result = checked_print(tmp_path, status=3)
    assert numbers(result) == ALL
    stray, padded = result.stderr.splitlines()
    assert "README: packet at byte 0: bad magic" in stray
    assert f"channel0_0: packet at byte {3 * PACKET_BYTES}" in padded
    assert json.loads(tracelight("info", "--json", tmp_path, status=3).stdout)["damaged"] == 2


def test_time_stepping_back_loses_nothing(tmp_path):
    times = [[50, 60], [20, 30], [10, 70]]
    write_trace(tmp_path, [steps(some, sequence=i) for i, some in enumerate(times)], [steps([65])])
    result = checked_print(tmp_path)
    assert numbers(result) == [50, 60, 20, 30, 10, 65, 70]
    assert "(-0.000000040)" in result.stdout
    assert re.search(r"channel0_0: event at byte \d+: time steps back", only_warning(result))


def test_event_after_its_packets_end_is_kept(tmp_path):
    body = b"".join(event(0, time, step_fields(time)) for time in (1, 9, 10))
    result = checked_print(write_trace(tmp_path, [Packet(1, 5, body), steps([20], sequence=1)]))
    assert numbers(result) == [1, 9, 10, 20]
    assert "later than the end of its packet" in only_warning(result)


def test_cut_stream_with_no_packet_sizes(tmp_path):
    (tmp_path / "metadata").write_text(
        "trace { byte_order = le; }; event { fields := struct { integer { size = 16; } n; }; };"
    )
    (tmp_path / "a").write_bytes(b"\1\0\2\0\3")
    (tmp_path / "b").write_bytes(b"\4\0")
    result = checked_print(tmp_path, status=3)
    assert numbers(result) == [1, 2, 4]
    assert "a: event at byte 4" in only_warning(result)


def test_broken_metadata_costs_only_its_trace_or_declaration(tmp_path):
    write_trace(tmp_path / "cut", PACKETS, metadata=METADATA[:-20])
    write_trace(tmp_path / "wrong", PACKETS, metadata=METADATA.replace("u32 magic", "u33 magic"))
    result = checked_print(tmp_path, status=3)
    assert numbers(result) == ALL
    assert "wrong/metadata: line 8: type 'u33' is not declared" in result.stderr
    assert "cut/metadata: line 29: the text ends inside" in result.stderr
    assert "line 8" in checked_print(tmp_path / "wrong", status=1).stderr


def test_unrelated_clocks_are_merged_with_a_warning(tmp_path):
    write_trace(tmp_path / "a", PACKETS)
    other = METADATA.replace("lttng-ust", "other").replace("00010203", "ffffffff")
    write_trace(tmp_path / "b", [steps([5])], metadata=other)
    assert "unrelated clocks" in only_warning(checked_print(tmp_path))
    forced = checked_print("--clock-force-correlate", tmp_path)
    assert (numbers(forced), forced.stderr) == (sorted([*ALL, 5]), "")


U8 = "typealias integer { size = 8; } := t0; trace { byte_order = le; };"
DOUBLING = "".join(f"typedef struct {{ t{i} a, b; }} t{i + 1};" for i in range(60))
CHAIN = "".join(f"typedef t{i} t{i + 1}[1];" for i in range(5000))
PREAMBLE = '\x1e{"type": "preamble", "version": 2}\x1e'


def with_payload(members, declarations=""):
    return f"{U8}{declarations} event {{ fields := struct {{ {members} }}; }};"


@pytest.mark.parametrize(
    ("metadata", "status", "cause"),
    [
        pytest.param(with_payload("struct {" * 100_000), 1, "nested deeper", id="nesting"),
        pytest.param(with_payload("t0 a" + "[1]" * 100_000), 1, "nested deeper", id="dimensions"),
        pytest.param(with_payload("t5000 a;", CHAIN), 1, "nested deeper", id="chain of names"),
        pytest.param(with_payload("t60 a;", DOUBLING), 1, "limit of 128 MiB", id="doubling"),
        pytest.param(with_payload("integer { size = 99999; } a;"), 1, "size of 1 to", id="width"),
        pytest.param(with_payload("t0 a[0xffffffffffffffff];"), 3, "past the end", id="array"),
        pytest.param(
            with_payload("integer { size = 64; } n; string a[n];"), 3, "past the end", id="sequence"
        ),
        pytest.param(
            with_payload("t0 x; struct {} a[4000][4000][4000];"), 3, "limit", id="empty elements"
        ),
        pytest.param(with_payload(""), 3, "takes no room", id="empty event"),
        pytest.param(PREAMBLE + "[" * 100_000, 1, "nested deeper", id="JSON nesting"),
        pytest.param(PREAMBLE + "[" + "{}," * 10**6, 1, "over the limit", id="JSON objects"),
        pytest.param(PREAMBLE + "[" + "[]," * 10**6, 1, "over the limit", id="JSON arrays"),
    ],
)
def test_absurd_input_is_refused(metadata, status, cause, tmp_path):
    (tmp_path / "metadata").write_text(metadata)
    (tmp_path / "stream").write_bytes(b"\xff" * 64)
    assert cause in limited("print", tmp_path, status=status, timeout=30).stderr


def test_thousand_streams_with_few_descriptors(tmp_path):
    write_trace(tmp_path, *([steps([cpu, 2000 - cpu, 3000 + cpu])] for cpu in range(1000)))
    found = numbers(limited("print", tmp_path))
    assert (len(found), found) == (3000, sorted(found))


def bytes_read(*words):
    """The kernel adds a child's reads to its parent's count."""
    script = '"$@" >/dev/null; grep rchar /proc/$$/io'
    return int(run("sh", "-c", script, "sh", TRACELIGHT, *words).stdout.split()[1])


@pytest.mark.parametrize("with_index", [True, False])
@pytest.mark.parametrize("packets", [200, pytest.param(5000, marks=pytest.mark.full)])
def test_huge_trace(packets, with_index, tmp_path):
    body = b"".join(short_event(1, time) for time in range(20_000))
    all_packets = (Packet(i << 32, (i << 32) + 20_000, body, i) for i in range(packets))
    write_trace(tmp_path, all_packets, with_index=with_index)
    try:
        assert json.loads(limited("info", "--json", tmp_path).stdout)["events"] == packets * 20_000
        decoded = limited("print", "-o", "dummy", "--checksum", tmp_path).stdout
        assert decoded.startswith(f"{packets * 20_000} events")

        first = EPOCH_S * 10**9 + (packets * 3 // 4 << 32) + 100
        bounds = ",".join(f"{ns // 10**9}.{ns % 10**9:09}" for ns in (first, first + 9))
        assert limited("print", "-t", bounds, tmp_path).stdout.count("\n") == 10
        headers = 0 if with_index else 128 * packets
        assert bytes_read("print", "-t", bounds, tmp_path) < 2 * len(body) + headers
    finally:
        (tmp_path / "channel0_0").unlink()


def test_one_fault_does_not_hide_the_next(tmp_path):
    spoiled = Packet(1, 2, event(0, 1, step_fields(1)) + event(99, 2))
    write_trace(tmp_path, [spoiled, steps([11, 12], sequence=3)])
    stream = tmp_path / "channel0_0"
    stream.write_bytes(stream.read_bytes()[:-1])
    result = checked_print(tmp_path, status=3)
    assert numbers(result) == [1, 11]
    for told in ("its id, 99, is not", "discarded 2 packets", "claims 108 bytes, 107 remain"):
        assert told in result.stderr
