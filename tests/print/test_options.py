"""babeltrace2's options against babeltrace2, and ours against what they promise."""

import csv
import io
import json
import os
import pty
import random
import struct
import subprocess

import pytest

from support.babeltrace import checked_print, print_like_babeltrace
from support.generators.random_trace import RandomTrace
from support.generators.synthetic import (
    EPOCH_S,
    METADATA,
    Packet,
    event,
    short_event,
    step_fields,
    steps,
    write_trace,
)
from support.paths import PREFIX, TRACELIGHT
from support.process import run, tracelight

S = 10**9
ODD_TEXT = '=1+1 "quoted", <b>\x1b[2J\x9b\n\U0001f600'


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    """From 22:13:21 to 22:13:32 UTC, with lost events and packets, and streams that overlap."""
    first = [steps([i * S, i * S + S // 2], i + i // 5, discarded=i // 3) for i in range(1, 10)]
    second = [steps([i * S, i * S + 7], sequence=i) for i in range(4, 13)]
    metadata = METADATA.replace("env {", 'env { domain = "ust"; procname = "app"; vpid = 7;')
    metadata = metadata.replace('"app:step";', '"app:step"; loglevel = 4; model.emf.uri = "u:1";')
    folder = tmp_path_factory.mktemp("trace")
    write_trace(folder / "ust" / "pid", first, second, metadata=metadata, with_index=True)
    return folder


@pytest.mark.parametrize(
    "options",
    [
        "--clock-cycles",
        "--clock-seconds|--no-delta",
        "--clock-date",
        "--clock-date|--clock-gmt",
        "--clock-offset=-3|--clock-offset-ns=-1500000001",
        f"--clock-offset=-{EPOCH_S + 5}|--clock-seconds",
        "--clock-force-correlate|-i|ctf|-o|text",
        "--names=all",
        "--names=none",
        "-n|scope,ctx|-n|header|--no-delta",
        "--fields=all",
        "-f|all|-n|all",
        "-f|trace,loglevel",
        "-f|trace:domain,trace:vpid,emf",
        "--stream-intersection",
        "--begin=17:13:25",
        "--end=17:13:27.5",
        "--clock-gmt|-b|22:13:24.000000007|-e|22:13:28",
        "--timerange=[17:13:23.6,17:13:29]",
        "--timerange|2023-11-14 17:13:26,2023-11-14 17:14",
        f"--begin={EPOCH_S + 8}.25",
        "--begin=2023-11-14",
        "-o|dummy",
    ],
)
def test_option_as_in_babeltrace(options, trace):
    words = options.split("|")
    if "dummy" in words:
        assert checked_print(*words, trace).stdout == ""
    else:
        assert print_like_babeltrace(*words, trace, env={"TZ": "EST5"}).stdout


@pytest.mark.parametrize("names", ["all", "payload"])
def test_color(names, tmp_path):
    made = RandomTrace(5)
    words = ("--color=always", "-n", names, made.write(tmp_path / "t", made.tsdl()))
    theirs = run("babeltrace2", *words, env={"BABELTRACE_TERM_COLOR": "always", "TERM": "xterm"})
    ours = checked_print(*words).stdout
    assert "\x1b[36m" in ours
    assert ours.split("\n")[:10] == theirs.stdout.split("\n")[:10]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--debug-info-full-path"], "unknown option --debug-info-full-path"),
        (["-c", "sink.text.details"], "unknown option -c"),
        (["-o", "ctf"], "'ctf' is not supported"),
        (["-i", "lttng-live"], "'lttng-live' is not supported"),
        (["query"], "command 'query' is not supported"),
        (["--names=payload,nope"], "'nope' is not supported"),
        (["--begin=25:00"], "'25:00' is not a time"),
        (["--begin=2023-02-30"], "'2023-02-30' is not a time"),
        (["-t", "5,4"], "ends before it begins"),
        (["--filter", "n + 1"], "column 3: filters have no arithmetic"),
    ],
)
def test_refused_by_name(words, message, trace):
    assert message in checked_print(*words, trace, status=2).stderr


def test_link_and_output_file(trace, tmp_path):
    link = PREFIX / "libexec" / "tracelight" / "compat" / "babeltrace2"
    assert run(link, "convert", trace, "-w", tmp_path / "out").stdout == ""
    assert (tmp_path / "out").read_text() == run("babeltrace2", trace).stdout
    assert "No space left" in checked_print("-w", "/dev/full", trace, status=1).stderr
    stream = trace / "ust" / "pid" / "channel0_0"
    assert "in a trace's folder" in checked_print("-w", stream, trace, status=1).stderr
    assert stream.stat().st_size


def numbers(*words):
    lines = checked_print("--format=json", *words).stdout.splitlines()
    return [json.loads(line)["payload"].get("n") for line in lines]


def test_event_and_filter(tmp_path):
    body = b"".join(event(0, n, step_fields(n, b"x%d" % n)) + event(1, n) for n in range(1, 13))
    write_trace(tmp_path, [Packet(1, 12, body)], [steps([20])])
    assert numbers("--event=*:tick", tmp_path) == [None] * 12
    assert len(numbers("--event=app:tick", "--event=app:s*", tmp_path)) == 25
    assert numbers("--filter", 'text == "x1*" && n & 1 == 1', tmp_path) == [1, 11]
    assert numbers("--filter", "$ctx.cpu_id == 1", tmp_path) == [20]
    assert "no event has such a name" in checked_print("--event=x", tmp_path).stderr
    assert "$ctx.NAME" in checked_print("--filter=cpu_id == 1", tmp_path).stderr
    assert "no event matches" in checked_print("--filter=n > 99", tmp_path).stderr


def test_filter_follows_paths(tmp_path):
    fields = "u8 n; struct { u8 b; } a[n]; enum : u8 { x, y } t; variant <t> { u8 x; string y; } v;"
    metadata = METADATA.replace("u32 _n; string _text;", fields)
    body = event(0, 1, b"\1\5\0\7") + event(0, 2, b"\2\5\6\1hi\0")
    write_trace(tmp_path, [Packet(1, 2, body)], metadata=metadata)
    assert numbers("--filter=a[0].b == 5", tmp_path) == [1, 2]
    assert numbers("--filter=a[1].b != 0", tmp_path) == [2]
    assert numbers("--filter=v == 7 && t == 0", tmp_path) == [1]
    assert numbers('--filter=v == "hi"', tmp_path) == [2]
    last = json.loads(checked_print("--format=json", tmp_path).stdout.splitlines()[1])
    assert last == {
        "time_ns": EPOCH_S * S + 2,
        "trace": "box",
        "event": "app:step",
        "context": {"cpu_id": 0},
        "payload": {
            "n": 2,
            "a": [{"b": 5}, {"b": 6}],
            "t": {"value": 1, "labels": ["y"]},
            "v": {"y": "hi"},
        },
    }


def on_terminal(*words, stream="stdout"):
    """What a command shows on a terminal that is one of its two outputs."""
    ours, theirs = pty.openpty()
    outputs = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, stream: theirs}
    process = subprocess.Popen([TRACELIGHT, *words], **outputs)
    os.close(theirs)
    return process, os.fdopen(ours, "rb", buffering=0)


def test_odd_text_stays_text(tmp_path):
    metadata = METADATA.replace("app:step", "=app\\033[2J").replace('"box"', '"b\\033x"')
    body = event(0, 1, step_fields(1, ODD_TEXT.encode() + b"\xff")) + event(1, 2)
    trace = write_trace(tmp_path / "a\x1b[2J", [Packet(1, 2, body)], metadata=metadata)
    print_like_babeltrace(trace)

    as_json = checked_print("--format=json", trace).stdout
    assert json.loads(as_json.split("\n")[0])["payload"]["text"] == ODD_TEXT + "\ufffd"

    as_csv = checked_print("--format=csv", "--event==*", trace).stdout
    (row,) = csv.DictReader(io.StringIO(as_csv))
    assert row["event"] == "'=app\\x1b[2J"
    assert row["payload.text"] == '\'=1+1 "quoted", <b>\\x1b[2J\\xc2\\x9b\n\U0001f600\\xff'

    mixed = list(csv.DictReader(io.StringIO(checked_print("--format=csv", trace).stdout)))
    assert list(mixed[0]) == ["time_ns", "trace", "event", "context.cpu_id", "other"]
    assert json.loads(mixed[0]["other"]) == {"payload.n": 1, "payload.text": ODD_TEXT + "\ufffd"}

    (trace / "stray\x1b[2J").write_text("not a stream")
    info = tracelight("info", "--explain", trace, status=3)
    process, terminal = on_terminal("print", "--color=never", trace)
    with terminal:
        shown = terminal.readline().decode(errors="replace")
    process.wait()
    assert "=app\\x1b[2J" in shown
    assert "\x1b" not in as_json + as_csv + info.stdout + info.stderr + shown


@pytest.fixture(scope="module")
def long_trace(tmp_path_factory):
    body = b"".join(short_event(1, time) for time in range(10_000))
    packets = (Packet(i << 32, (i << 32) + 10_000, body, i) for i in range(100))
    return write_trace(tmp_path_factory.mktemp("long"), packets)


def test_closed_pipe_ends_it_quietly(long_trace):
    result = run(
        "bash", "-o", "pipefail", "-c", '"$0" print "$1" | head -1', TRACELIGHT, long_trace
    )
    assert (result.stdout.count("\n"), result.stderr) == (1, "")


def test_progress_bar_on_a_terminal(long_trace):
    process, terminal = on_terminal("print", long_trace, stream="stderr")
    with terminal, process:
        # Nobody reads its output for a while, which makes the work long.
        with pytest.raises(subprocess.TimeoutExpired):
            process.stdout.read(1)
            process.wait(0.7)
        process.stdout.read()
        assert terminal.read(100).startswith(b"\rReading [")


def test_info(trace):
    assert json.loads(tracelight("info", "--json", trace).stdout) == {
        "events": 36,
        "discarded": 3,
        "discarded_packets": 1,
        "uncounted_losses": 0,
        "damaged": 0,
        "begin_ns": (EPOCH_S + 1) * S,
        "end_ns": (EPOCH_S + 12) * S + 7,
        "traces": 1,
        "streams": 2,
        "hosts": ["box"],
        "warnings": [],
        "coverage": [],
        "event_counts": {"app:step": 36},
    }
    text = " ".join(tracelight("info", "--explain", trace).stdout.split())
    assert "Duration 11.000000007 s" in text
    assert "Discarded 3 events, and 1 whole packet" in text
    assert "(+0.000001667) the gap in seconds since the previous line" in text
    assert "It is not a duration" in text
    assert "cpu_id unsigned 32-bit integer the CPU on which" in text
    assert "app:step n unsigned 32-bit integer text text" in text


def test_empty_and_missing_traces(tmp_path):
    assert "no CTF trace in" in checked_print(tmp_path, status=1).stderr
    assert "No such file" in checked_print(tmp_path / "nope", status=1).stderr
    write_trace(tmp_path)
    assert "is a file" in checked_print(tmp_path / "metadata", status=1).stderr
    assert "the trace is empty" in checked_print(tmp_path).stderr
    assert "the trace is empty" in tracelight("info", tmp_path).stdout


def test_contexts_that_almost_repeat(tmp_path):
    """Their text is kept from one event of a stream to the next."""
    contexts = "event.context := struct { u32 _vtid; string _procname; };\n    event.header :="
    chooser = random.Random(1)

    def packet():
        body, vtid, name = b"", 0, b""
        for time in range(2000):
            if chooser.random() < 0.2:
                vtid = chooser.choice([0, 1, 1 << 31])
            if chooser.random() < 0.3:
                name = (b"a" * 18)[: chooser.choice([0, 1, 14, 15, 16, 17])]
                name += chooser.choice([b"", b"b", b"\x01"])
            class_id = chooser.randrange(2)
            fields = struct.pack("<I", vtid) + name + b"\0"
            body += short_event(class_id, time, fields + (b"" if class_id else step_fields(time)))
        return [Packet(0, 1999, body)]

    metadata = METADATA.replace("event.header :=", contexts)
    trace = write_trace(tmp_path, packet(), packet(), metadata=metadata)
    print_like_babeltrace(trace)
    print_like_babeltrace("--names=all", trace)
