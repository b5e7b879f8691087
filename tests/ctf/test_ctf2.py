"""The field classes that only CTF 2 has. Those that it shares with 1.8 are in the random traces."""

import json
from random import Random

import pytest

from support.babeltrace import checked_print, print_ctf2_like_babeltrace


def fixed(kind, length=8, **more):
    return {"type": f"fixed-length-{kind}", "length": length, "byte-order": "little-endian", **more}


def structure(**members):
    classes = [{"name": name, "field-class": member} for name, member in members.items()]
    return {"type": "structure", "member-classes": classes}


def fragments(*objects):
    return "".join(f"\x1e{json.dumps(each)}\n" for each in objects)


def metadata(payload, **more):
    return fragments(
        {"type": "preamble", "version": 2},
        {"type": "field-class-alias", "name": "u8", "field-class": fixed("unsigned-integer")},
        {"type": "data-stream-class"},
        {"type": "event-record-class", "name": "e", "payload-field-class": payload, **more},
    )


def write(folder, text, data=b"\0"):
    (folder / "metadata").write_text(text)
    (folder / "stream").write_bytes(data)
    return folder


def location(key, *path):
    return {f"{key}-field-location": {"path": path}}


OPTIONAL = {"type": "optional", "field-class": "u8", **location("selector", "on")}
LENGTH_IN_EITHER_OPTION = {
    "type": "variant",
    **location("selector", "tag"),
    "options": [
        {"name": "a", "selector-field-ranges": [[0, 0]], "field-class": structure(n="u8")},
        {"name": "b", "selector-field-ranges": [[1, 9]], "field-class": structure(x="u8", n="u8")},
    ],
}
LENGTH_FROM_THE_ROOT = {
    "type": "dynamic-length-string",
    "length-field-location": {"origin": "event-record-payload", "path": ["a", "s", None, "n"]},
}

CASES = {
    "optional": (
        structure(on=fixed("boolean"), a=OPTIONAL, s=structure(on=fixed("boolean"), b=OPTIONAL)),
        b"\2\7\0",
        "on = true, a = { 7 }, s = { on = false, b = <none> }",
        {"on": True, "a": 7, "s": {"on": False, "b": None}},
    ),
    "bits": (
        structure(
            map=fixed("bit-map", flags={"Z": [[0, 0]], "A": [[1, 3]], "M": [[7, 7]]}),
            reversed=fixed("bit-array", **{"bit-order": "last-to-first"}),
        ),
        b"\5\3",
        'map = 0x5 { "A", "Z" }, reversed = 0xC0',
        {"map": {"value": 5, "labels": ["A", "Z"]}, "reversed": 192},
    ),
    "several labels": (
        structure(e=fixed("signed-integer", mappings={"A": [[-5, 5]], "B": [[-1, -1]]})),
        b"\xff",
        'e = ( { "A", "B" } : container = -1 )',
        {"e": {"value": -1, "labels": ["A", "B"]}},
    ),
    "LEB128": (
        structure(
            u={"type": "variable-length-unsigned-integer"},
            s={"type": "variable-length-signed-integer"},
        ),
        b"\xe5\x8e\x26\xc0\xbb\x78",
        "u = 624485, s = -123456",
        {"u": 624485, "s": -123456},
    ),
    "wide text": (
        structure(
            a={"type": "null-terminated-string", "encoding": "utf-16be"},
            b={"type": "static-length-string", "length": 12, "encoding": "utf-32le"},
        ),
        "é\U0001f600\0".encode("utf-16-be") + "€\0x".encode("utf-32-le"),
        'a = "é\U0001f600", b = "€"',
        {"a": "é\U0001f600", "b": "€"},
    ),
    "optional chosen by a range": (
        structure(
            on="u8",
            a=OPTIONAL | {"selector-field-ranges": [[3, 4]]},
            b=OPTIONAL | {"selector-field-ranges": [[0, 2]]},
        ),
        b"\4\7",
        "on = 4, a = { 7 }, b = <none>",
        {"on": 4, "a": 7, "b": None},
    ),
    "length in the same element": (
        structure(
            a={
                "type": "static-length-array",
                "length": 2,
                "minimum-alignment": 16,
                "element-field-class": structure(n="u8", s=LENGTH_FROM_THE_ROOT),
            }
        ),
        b"\1x\2yz",
        'a = [ [0] = { n = 1, s = "x" }, [1] = { n = 2, s = "yz" } ]',
        {"a": [{"n": 1, "s": "x"}, {"n": 2, "s": "yz"}]},
    ),
    "empty things": (
        structure(
            s={"type": "structure"},
            b={"type": "static-length-blob", "length": 0},
            n=fixed("unsigned-integer", mappings={}),
        ),
        b"\1",
        "s = { }, b = { }, n = 1",
        {"s": {}, "b": "", "n": 1},
    ),
    "half a surrogate pair": (
        structure(a={"type": "null-terminated-string", "encoding": "utf-16le"}),
        b"\0\xd8x\0\0\0",
        'a = "\ufffdx"',
        {"a": "\ufffdx"},
    ),
    "length through a variant": (
        structure(
            tag="u8",
            v=LENGTH_IN_EITHER_OPTION,
            s=structure(b={"type": "dynamic-length-blob", **location("length", None, "v", "n")}),
        ),
        b"\1\0\2\x0a\xff",
        "tag = 1, v = { { x = 0, n = 2 } }, s = { b = { 0a ff } }",
        {"tag": 1, "v": {"b": {"x": 0, "n": 2}}, "s": {"b": "0aff"}},
    ),
}


# babeltrace2 2.1.1 aborts on these, or refuses them.
BEYOND_BABELTRACE = {"length in the same element", "empty things", "half a surrogate pair"}


@pytest.mark.parametrize("name", CASES)
def test_field_class(name, tmp_path):
    payload, data, text, value = CASES[name]
    write(tmp_path, metadata(payload), data)
    printer = checked_print if name in BEYOND_BABELTRACE else print_ctf2_like_babeltrace
    assert printer(tmp_path).stdout == f"e: {{ {text} }}\n"
    assert json.loads(checked_print("--format=json", tmp_path).stdout)["payload"] == value


def test_errors_name_the_place(tmp_path):
    (tmp_path / "metadata").write_text(metadata(structure(a=structure(b={"type": "bogus"}))))
    assert (
        "metadata: line 4: event-record-class: payload-field-class: 'a': 'b': "
        '"bogus" is not a field class'
    ) in checked_print(tmp_path, status=1).stderr


def leb128(number, is_signed):
    bits = (~number if number < 0 else number).bit_length() + is_signed
    *first, last = (number >> shift & 0x7F for shift in range(0, max(bits, 1), 7))
    return bytes([*(byte | 0x80 for byte in first), last])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16le", "utf-16be", "utf-32le", "utf-32be"])
def test_random_values_of_variable_length(encoding, tmp_path):
    payload = structure(
        u={"type": "variable-length-unsigned-integer"},
        s={"type": "variable-length-signed-integer"},
        ended={"type": "null-terminated-string", "encoding": encoding},
        n={"type": "variable-length-unsigned-integer"},
        counted={"type": "dynamic-length-string", "encoding": encoding, **location("length", "n")},
        on=fixed("boolean", 1),
        blob=OPTIONAL | {"field-class": {"type": "dynamic-length-blob", **location("length", "n")}},
        end=fixed("unsigned-integer", alignment=8),
    )
    random, data, expected = Random(encoding), b"", []
    for bits in [*range(65)] * 3:
        u = random.getrandbits(bits)
        s = u - (1 << bits >> 1)
        text = "".join(random.choices("a\u0100é€\U0001f600", k=random.randrange(50)))
        stored, on = text.encode(encoding), random.random() < 0.5
        blob = random.randbytes(len(stored) * on)
        data += leb128(u, False) + leb128(s, True) + stored + "\0".encode(encoding)
        data += leb128(len(stored), False) + stored + bytes([on]) + blob + b"\7"
        expected.append(
            {"u": u, "s": s, "ended": text, "n": len(stored), "counted": text, "on": on}
            | {"blob": blob.hex() if on else None, "end": 7}
        )
    lines = checked_print("--format=json", write(tmp_path, metadata(payload), data)).stdout
    assert [json.loads(line)["payload"] for line in lines.splitlines()] == expected


def test_a_variable_length_integer_has_at_most_64_bits(tmp_path):
    text = metadata(structure(u={"type": "variable-length-unsigned-integer"}))
    write(tmp_path, text, leb128(2**64 - 1, False) + leb128(2**70, False))
    result = checked_print(tmp_path, status=3)
    assert result.stdout == f"e: {{ u = {2**64 - 1} }}\n" and "more than 64 bits" in result.stderr


@pytest.mark.parametrize("namespace", ["lttng.org,2009", "babeltrace.org,2020"])
def test_log_level_and_model(namespace, tmp_path):
    attributes = {namespace: {"log-level": "debug:line", "emf-uri": "a:b"}}
    write(tmp_path, metadata(structure(n="u8"), attributes=attributes))
    text = checked_print("-f", "loglevel,emf", tmp_path).stdout
    assert "TRACE_DEBUG_LINE (13)" in text and "a:b" in text


@pytest.mark.parametrize(
    ("right", "wrong", "cause"),
    [
        ('"version": 2', '"version": 3', "CTF version 3 is not supported"),
        ('"version": 2', '"version": 2, "extensions": {"a": {}}', "needs extensions"),
        ('"preamble"', '"trace-class"', "one preamble, and it must come first"),
        ('"data-stream-class"', '"river"', '"river" is not a type of fragment'),
        ('"data-stream-class"', '"data-stream-class",,', "bad JSON"),
        ('stream-class"', 'stream-class", "id": 1', "data stream class 0 is not declared"),
        ('stream-class"', 'stream-class", "default-clock-class-id": "c"', '"c" is not declared'),
        ('"name": "u8"', '"name": "byte"', 'alias "u8" is not declared'),
        ('"length": 8', '"length": "8"', "'length' must be of type int"),
        ('"length": 8', '"length": -8', "'length' must not be negative"),
        ('"length": 8', '"length": 0', "'length' must be 1 to"),
        ('"little-endian"', '"middle-endian"', "'byte-order' cannot be"),
        ('"length": 8', '"length": 8, "roles": ["cook"]', 'cannot have the role "cook"'),
        ('"length": 8', '"length": 8, "mappings": {"a": [[2, 1]]}', "the lower first"),
        ('"length": 8', '"length": 8, "preferred-display-base": 3', "must be 2, 8, 10 or 16"),
    ],
)
def test_a_mistake_is_refused(right, wrong, cause, tmp_path):
    write(tmp_path, metadata(structure(n="u8")).replace(right, wrong))
    assert cause in checked_print(tmp_path, status=1).stderr


@pytest.mark.parametrize("order", ["little", "big"])
def test_a_bare_producer_may_write_its_magic_number_in_either_order(order, tmp_path):
    header = structure(magic=fixed("unsigned-integer", 32, roles=["packet-magic-number"]))
    time = structure(t=fixed("unsigned-integer", roles=["default-clock-timestamp"]))
    stream = {"default-clock-class-id": "c", "event-record-header-field-class": time}
    text = fragments(
        {"type": "preamble", "version": 2},
        {"type": "trace-class", "packet-header-field-class": header},
        {"type": "clock-class", "id": "c", "frequency": 10},
        {"type": "data-stream-class", **stream},
        {"type": "event-record-class", "name": "e"},
    )
    write(tmp_path, text, (0xC1FC1FC1).to_bytes(4, order) + bytes([255, 1]))
    printed = checked_print("--clock-seconds", "--no-delta", tmp_path).stdout
    assert printed == "[25.500000000] e: \n[25.700000000] e: \n"
