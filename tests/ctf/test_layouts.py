"""Reading CTF in all its forms: random traces, real LTTng, and what babeltrace2 gives up on."""

import json
import struct

import pytest

from support import synthetic
from support.babeltrace import (
    checked_print,
    loss_warnings,
    print_ctf2_like_babeltrace,
    print_like_babeltrace,
)
from support.lttng import RealLttng
from support.lttng_sample import record_sample
from support.process import run, tracelight
from support.random_trace import RandomTrace, packetized
from support.synthetic import METADATA, steps, write_trace

SEEDS = [*range(40), *(pytest.param(seed, marks=pytest.mark.full) for seed in range(40, 400))]


@pytest.mark.parametrize("seed", SEEDS)
def test_random_trace(seed, tmp_path):
    made = RandomTrace(seed)
    ctf1, ctf2 = made.write(tmp_path / "1", made.tsdl()), made.write(tmp_path / "2", made.ctf2())
    text = print_like_babeltrace(ctf1).stdout
    assert text.count("\n") == made.events
    assert print_ctf2_like_babeltrace(ctf2).stdout == text

    decoded = checked_print("-o", "dummy", "--checksum", ctf1).stdout
    assert decoded == f"{made.events} events, checksum {made.checksum:016x}\n"
    # These two step over events without decoding them.
    assert json.loads(tracelight("info", "--json", ctf1).stdout)["events"] == made.events
    lines = tracelight("print", "--format=json", "--event=e0", ctf1).stdout.split("\n")[:-1]
    assert [json.loads(line)["event"] for line in lines] == ["e0"] * text.count(" box:(7) e0: ")


@pytest.mark.parametrize(
    "save",
    [
        pytest.param(packetized, id="packets"),
        pytest.param(lambda text: packetized(text, is_big=True), id="big-endian packets"),
        pytest.param(lambda text: text.removeprefix("/* CTF 1.8 */\n"), id="no first comment"),
        pytest.param(lambda text: "\ufeff" + text.replace("\n", "\r\n"), id="BOM and CRLF"),
        pytest.param(lambda text: text + "\0\0\0", id="padded"),
    ],
)
def test_metadata_however_it_is_stored(save, tmp_path):
    made = RandomTrace(3)
    plain = checked_print(made.write(tmp_path / "plain", made.tsdl())).stdout
    assert plain
    assert checked_print(made.write(tmp_path / "other", save(made.tsdl()))).stdout == plain


def test_real_lttng(tmp_path):
    with RealLttng(tmp_path) as lttng:
        rotated = record_sample(lttng, tmp_path / "rotated", 3000, "kinds", chunks=3)
        tiny = ("--subbuf-size=4096", "--num-subbuf=2")
        lossy = record_sample(lttng, tmp_path / "lossy", 200_000, channel=tiny)

    assert print_like_babeltrace("-f", "loglevel", rotated).stdout.count("\n") == 3 * 2 * 2 * 3000
    assert loss_warnings(print_like_babeltrace(lossy).stderr)
    summary = json.loads(tracelight("info", "--json", lossy).stdout)
    missing = 400_000 - summary["events"] - summary["discarded"]
    # LTTng gives no count for what it loses before a stream's first packet is closed.
    assert missing > 0 if summary["uncounted_losses"] else missing == 0

    folder = next(lossy.rglob("metadata")).parent
    theirs = run("babeltrace2", "-o", "ctf-metadata", folder).stdout
    assert checked_print("-o", "ctf-metadata", folder).stdout == theirs


def test_overlapping_snapshots_are_read_once(tmp_path):
    packets = [steps([10 * i + 1, 10 * i + 2], sequence=i) for i in range(8)]
    write_trace(tmp_path / "a", packets[3:7])
    write_trace(tmp_path / "b", packets[:5])
    write_trace(tmp_path / "c", packets[2:3] + packets[7:])
    assert print_like_babeltrace(tmp_path).stdout.count("\n") == 16


def print_tsdl(folder, declarations, data):
    (folder / "metadata").write_text(
        "typealias integer { size = 8; } := u8; trace { byte_order = le; };\n" + declarations
    )
    (folder / "stream").write_bytes(data)
    return checked_print("--clock-seconds", "--no-delta", folder).stdout


def payload(members):
    return f"event {{ name = e; fields := struct {{ {members} }}; }};"


TIMED = "stream { event.header := struct { u8 timestamp; }; }; event { name = e; };"


@pytest.mark.parametrize(
    ("declarations", "data", "expected"),
    [
        pytest.param("clock { name = c; };" + TIMED, b"\5", "[0.000000005] e: ", id="no freq"),
        pytest.param(
            "clock { name = c; offset_s = 2; offset = -10; };" + TIMED,
            b"\5",
            "[1.999999995] e: ",
            id="negative offset",
        ),
        pytest.param(
            "clock { name = c; offset_s = 1351530929945824323; };" + TIMED,
            b"\5",
            "[0.000000005] e: ",
            id="offset out of range",
        ),
        pytest.param(
            "stream { event.context := struct { u8 n; u8 a[n]; }; };" + payload("u8 b[n];"),
            b"\1\2\3",
            "e: { n = 1, a = [ [0] = 2 ] }, { b = [ [0] = 3 ] }",
            id="sequence in the stream's context",
        ),
        pytest.param(
            payload("enum : u8 { a } t; variant <t> { u8 unused; u8 a; } v;"),
            b"\0\7",
            'e: { t = ( "a" : container = 0 ), v = { 7 } }',
            id="option with no label",
        ),
        pytest.param(payload("u8 _x; u8 x;"), b"\1\2", "e: { x = 1, x = 2 }", id="equal names"),
        pytest.param(
            payload("integer { size = 8; signed = true; } n; u8 a[n];"),
            b"\1\2",
            "e: { n = 1, a = [ [0] = 2 ] }",
            id="signed length",
        ),
        pytest.param(
            "env { two = 2; };" + payload("u8 a[env.two];"),
            b"\1\2",
            "e: { a = [ [0] = 1, [1] = 2 ] }",
            id="length in the environment",
        ),
        pytest.param(
            payload(
                "integer { size = 128; signed = 1; } a;"
                "integer { size = 72; base = x; byte_order = be; } b;"
            ),
            (-(10**30)).to_bytes(16, "little", signed=True) + bytes(range(1, 10)),
            f"e: {{ a = {-(10**30)}, b = 0x10203040506070809 }}",
            id="over 64 bits",
        ),
        pytest.param(
            payload(
                "floating_point { exp_dig = 5; mant_dig = 11; } half;"
                "floating_point { exp_dig = 15; mant_dig = 113; } quad;"
            ),
            struct.pack("<e", -1.5) + (0x4000_4000 << 96).to_bytes(16, "little"),
            "e: { half = -1.5, quad = 2.5 }",
            id="other floats",
        ),
        pytest.param(
            "typealias u8 := unsigned char *; typedef struct { u8 x, y; } pairs[1];"
            + payload("unsigned char *p; const pairs q;"),
            b"\1\2\3",
            "e: { p = 1, q = [ [0] = { x = 2, y = 3 } ] }",
            id="C declarators",
        ),
    ],
)
def test_valid_but_unusual(declarations, data, expected, tmp_path):
    assert print_tsdl(tmp_path, declarations, data) == expected + "\n"


def test_empty_string_is_empty_after_a_full_one(tmp_path):
    text = print_tsdl(tmp_path, payload("string s;"), b"full\0" * 50 + b"\0" * 50)
    assert text == 'e: { s = "full" }\n' * 50 + 'e: { s = "" }\n' * 50


def test_event_larger_than_any_window(tmp_path):
    size = 3 << 20
    text = print_tsdl(tmp_path, payload("string s;"), b"a\0" + b"b" * size + b"\0c\0")
    assert text.split('"')[1::2] == ["a", "b" * size, "c"]


def test_payload_may_depend_on_lttng_header(tmp_path):
    metadata = METADATA.replace("string _text;", "string _text; u8 none[stream.event.header.id];")
    write_trace(tmp_path, [steps([1, 2, 3])], metadata=metadata)
    assert checked_print(tmp_path).stdout.count("none = [ ] }\n") == 3


@pytest.mark.parametrize(
    ("written", "meant"),
    [(r"\x41z", "Az"), (r"\x041", "A"), (r"\x0231", "#1"), (r"\x414", "A4"), (r"\1011", "A1")],
)
def test_an_escape_in_metadata_takes_the_digits_that_fit_in_a_byte(tmp_path, written, meant):
    metadata = synthetic.METADATA.replace("app:step", f"app:{written}")
    trace = synthetic.write_trace(tmp_path, [synthetic.steps([1])], metadata=metadata)
    assert f" app:{meant}: " in tracelight("print", trace).stdout
