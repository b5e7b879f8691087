"""The field classes that only CTF 2 has. Those that it shares with 1.8 are in the random traces."""

import json

import pytest

from support.babeltrace import checked_print, print_ctf2_like_babeltrace


def fixed(kind, length=8, **more):
    return {"type": f"fixed-length-{kind}", "length": length, "byte-order": "little-endian", **more}


def structure(**members):
    classes = [{"name": name, "field-class": member} for name, member in members.items()]
    return {"type": "structure", "member-classes": classes}


def metadata(payload):
    fragments = [
        {"type": "preamble", "version": 2},
        {"type": "field-class-alias", "name": "u8", "field-class": fixed("unsigned-integer")},
        {"type": "data-stream-class"},
        {"type": "event-record-class", "name": "e", "payload-field-class": payload},
    ]
    return "".join(f"\x1e{json.dumps(fragment)}\n" for fragment in fragments)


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


@pytest.mark.parametrize("name", CASES)
def test_field_class(name, tmp_path):
    payload, data, text, value = CASES[name]
    (tmp_path / "metadata").write_text(metadata(payload))
    (tmp_path / "stream").write_bytes(data)
    assert print_ctf2_like_babeltrace(tmp_path).stdout == f"e: {{ {text} }}\n"
    assert json.loads(checked_print("--format=json", tmp_path).stdout)["payload"] == value


def test_errors_name_the_place(tmp_path):
    (tmp_path / "metadata").write_text(metadata(structure(a=structure(b={"type": "bogus"}))))
    assert (
        "metadata: line 4: event-record-class: payload-field-class: 'a': 'b': "
        '"bogus" is not a field class'
    ) in checked_print(tmp_path, status=1).stderr
