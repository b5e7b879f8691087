"""TSDL as people and other tracers write it: the forms that the random traces do not use."""

import struct

import pytest

from support.babeltrace import checked_print, is_babeltrace_2_1, print_like_babeltrace
from support.generators import synthetic
from support.process import tracelight

START = """/* CTF 1.8 */ typealias integer { size = 8; } := u8; \
trace { major = 1; minor = 8; byte_order = le; };
"""


def write(folder, declarations, data=b"\0"):
    (folder / "metadata").write_text(START + declarations)
    (folder / "stream").write_bytes(data)
    return folder


def print_tsdl(folder, declarations, data, reader=checked_print):
    return reader("--clock-seconds", "--no-delta", write(folder, declarations, data)).stdout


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
def test_valid_though_babeltrace_refuses_it(declarations, data, expected, tmp_path):
    assert print_tsdl(tmp_path, declarations, data) == expected + "\n"


# Each has its declarations, its stream's bytes, and the text that they stand for.
FORMS = {
    "comments and C literals": (
        "// one\n"
        + payload("integer { size = 0x10U; /* two */ align = 010; signed = +1; } a[1UL];"),
        b"\xfe\xff",
        "e: { a = [ [0] = -2 ] }",
    ),
    "bases by name": (
        payload(
            "".join(f"integer {{ size = 8; base = {b}; }} _{b};" for b in ("p", "oct", "b", "u"))
        ),
        b"\x09" * 4,
        "e: { p = 0x9, oct = 011, b = 0b00001001, u = 9 }",
    ),
    "byte orders by name": (
        payload(
            "".join(
                f"integer {{ size = 16; byte_order = {o}; }} {o};" for o in ("network", "native")
            )
        ),
        b"\1\0\1\0",
        "e: { network = 256, native = 1 }",
    ),
    "alignment left unsaid": (
        payload("integer { size = 3; } a; integer { size = 4; } b; u8 c;"),
        bytes([0b1_1001_101, 7]),
        "e: { a = 5, b = 9, c = 7 }",
    ),
    "encodings": (
        payload(
            "string { encoding = ASCII; } s; integer { size = 8; encoding = none; } n[1];"
            "integer { size = 8; encoding = ASCII; } rows[2][2];"
        ),
        b"hi\0Aabc\0",
        'e: { s = "hi", n = [ [0] = 65 ], rows = [ [0] = "ab", [1] = "c" ] }',
    ),
    "unknown attributes and call sites": (
        'callsite { name = "e"; func = "f"; file = "f.c"; line = 1; ip = 0x10; };'
        "event { name = e; hue = 1; fields := struct { integer { size = 8; hue = 1; } a; }; };",
        b"\1",
        "e: { a = 1 }",
    ),
    "inner names hide outer ones": (
        "typealias u8 := t; event { name = e; typealias integer { size = 16; } := t;"
        "fields := struct { t a; struct { typealias string := t; t b; } inner; t c; }; };"
        "stream { event.context := struct { t d; }; };",
        b"\4\1\1x\0\2\2",
        'e: { d = 4 }, { a = 257, inner = { b = "x" }, c = 514 }',
    ),
    "named structures, enumerations and variants": (
        "enum kind : u8 { one, two }; struct pair { u8 x, y; } align(16);"
        "variant either { u8 one; struct pair two; };"
        + payload("enum kind k; variant either <k> v;"),
        b"\1\xff\2\3",
        'e: { k = ( "two" : container = 1 ), v = { { x = 2, y = 3 } } }',
    ),
    "an enumeration held in int": (
        "typealias integer { size = 16; signed = true; } := int;"
        + payload("enum { low = -2, next, } a;"),
        b"\xff\xff",
        'e: { a = ( "next" : container = -1 ) }',
    ),
    "labels that repeat and overlap": (
        payload('enum : u8 { B = 1, A = 2 ... 4, B = 3, "q\\"\\t" = 9 } a[3];'),
        b"\3\x09\7",
        'e: { a = [ [0] = ( "B", "A" : container = 3 ), [1] = ( "q\\"\\t" : container = 9 ), '
        "[2] = ( <unknown> : container = 7 ) ] }",
    ),
    "options with underscores": (
        payload("enum : u8 { _a, b } _t; variant <_t> { u8 _a; string b; } __v;"),
        b"\0\7",
        'e: { t = ( "_a" : container = 0 ), _v = { 7 } }',
    ),
    "a length outside the array": (
        payload("u8 n; struct { u8 m; u8 a[n][m]; } s[2];"),
        b"\1\2\5\6\0",
        "e: { n = 1, s = [ [0] = { m = 2, a = [ [0] = [ [0] = 5, [1] = 6 ] ] }, "
        "[1] = { m = 0, a = [ [0] = [ ] ] } ] }",
    ),
    "lengths by absolute path": (
        "stream { packet.context := struct { u8 p; }; event.context := struct { u8 c; }; };"
        "event { name = e; context := struct { u8 o; }; fields := struct { struct { u8 n; } s;"
        "u8 w[stream.packet.context.p], x[stream.event.context.c], y[event.context.o],"
        "z[event.fields.s.n]; }; };",
        b"\1\0\1\0\5\6",
        "e: { p = 1 }, { c = 0 }, { o = 1 }, "
        "{ s = { n = 0 }, w = [ [0] = 5 ], x = [ ], y = [ [0] = 6 ], z = [ ] }",
    ),
    "a path through the open option": (
        payload(
            "enum : u8 { a } t; variant <t> { struct { u8 n; u8 b[event.fields.v.a.n]; } a; } v;"
        ),
        b"\0\1\5",
        'e: { t = ( "a" : container = 0 ), v = { { n = 1, b = [ [0] = 5 ] } } }',
    ),
    "a payload's timestamp is a number": (
        TIMED.replace("event { name = e; };", payload("u8 timestamp;")),
        b"\5\7",
        "[0.000000005] e: { timestamp = 7 }",
    ),
    "a payload's clock value is hidden, and moves the clock": (
        "clock { name = c; freq = 1000; };"
        "typealias integer { size = 16; map = clock.c.value; } := t;"
        + TIMED.replace("event { name = e; };", payload("t when; u8 n;")),
        b"\5\0\2\1\6\6\2\2",
        "[0.005000000] e: { n = 1 }\n[0.518000000] e: { n = 2 }",
    ),
}


# babeltrace2 2.1 puts the first's labels in braces, where we follow 2.0, and aborts on the others.
UNLIKE_2_1 = (
    "labels that repeat and overlap",
    "a payload's timestamp is a number",
    "a payload's clock value is hidden, and moves the clock",
)


@pytest.mark.parametrize("name", FORMS)
def test_form(name, tmp_path):
    declarations, data, expected = FORMS[name]
    differs = is_babeltrace_2_1() and name in UNLIKE_2_1
    printer = checked_print if differs else print_like_babeltrace
    assert print_tsdl(tmp_path, declarations, data, printer) == expected + "\n"


@pytest.mark.parametrize(
    ("declarations", "cause"),
    [
        ("packet { };", "expected a CTF declaration, found 'packet'"),
        ("trace { byte_order = be; };", "the trace is declared twice"),
        ("clock { freq = 1; };", "it has no name"),
        ("clock { name = c; freq = 0; };", "a frequency of 0"),
        ("clock { name = c; freq = -1; };", "'freq' must be a number that is not negative"),
        ("clock { name = c; }; clock { name = c; };", "clock 'c' is declared twice"),
        ("clock { name = a; }; clock { name = b; };" + TIMED, "which of the clocks"),
        ("stream { id = 1; }; stream { id = 1; };", "stream class 1 is declared twice"),
        ("event { stream_id = 4; };", "stream 4 is not declared"),
        ("event { id = 2; }; event { id = 2; };", "event id 2 is declared twice"),
        ("event { fields := u8; };", "must be a structure"),
        ("typealias u8 = x;", "expected ':='"),
        (payload("integer { size = 8; align = 3; } a;"), "alignment 3 is not a power of two"),
        (payload("integer { size = 8; base = 7; } a;"), "'base' must be"),
        (payload("integer { size = 8; signed = maybe; } a;"), "must be true or false"),
        (payload("integer { size = 8; byte_order = pdp; } a;"), "'byte_order' must be"),
        (payload("integer { size = 8; map = c; } a;"), "'map' must be clock.NAME.value"),
        (payload("integer { size = 8; map = clock.c.value; } a;"), "clock 'c' is not declared"),
        (payload("floating_point { exp_dig = 8; } a;"), "a float needs"),
        (payload("enum : struct { u8 n; } { a } e;"), "must be held in an integer"),
        (payload("enum : u8 { a = 2 ... 1 } e;"), "ends before it begins"),
        (payload("u8 t; variant <t> { u8 a; } v;"), "its tag is not an enumeration"),
        (payload("u8 a[n]; u8 n;"), "'n', which is not an earlier integer"),
        (payload("string n; u8 a[n];"), "'n', which is not an earlier integer"),
        (payload("struct { u8 n; } s[1]; u8 a[s.n];"), "'n', which is not an earlier integer"),
        (payload("u8 a[env.n];"), "env.n is not a length"),
    ],
)
def test_a_mistake_is_refused_with_its_line(declarations, cause, tmp_path):
    said = checked_print(write(tmp_path, declarations + "\nenv { };\n"), status=1).stderr
    assert "metadata: line 2: " in said and cause in said


def test_a_tag_that_picks_no_option_ends_the_packet(tmp_path):
    declarations = payload("enum : u8 { a, b } t; variant <t> { u8 a; } v;")
    result = checked_print(write(tmp_path, declarations, b"\0\7\1\7"), status=3)
    assert result.stdout.count("\n") == 1 and "picks no option" in result.stderr


def test_empty_string_is_empty_after_a_full_one(tmp_path):
    text = print_tsdl(tmp_path, payload("string s;"), b"full\0" * 50 + b"\0" * 50)
    assert text == 'e: { s = "full" }\n' * 50 + 'e: { s = "" }\n' * 50


def test_event_larger_than_any_window(tmp_path):
    size = 3 << 20
    text = print_tsdl(tmp_path, payload("string s;"), b"a\0" + b"b" * size + b"\0c\0")
    assert text.split('"')[1::2] == ["a", "b" * size, "c"]


@pytest.mark.parametrize(
    ("written", "meant"),
    [(r"\x41z", "Az"), (r"\x041", "A"), (r"\x0231", "#1"), (r"\x414", "A4"), (r"\1011", "A1")],
)
def test_an_escape_in_metadata_takes_the_digits_that_fit_in_a_byte(tmp_path, written, meant):
    metadata = synthetic.METADATA.replace("app:step", f"app:{written}")
    trace = synthetic.write_trace(tmp_path, [synthetic.steps([1])], metadata=metadata)
    assert f" app:{meant}: " in tracelight("print", trace).stdout
