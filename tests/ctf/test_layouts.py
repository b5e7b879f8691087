"""Reading what any producer writes: random layouts, real LTTng, and the faults of old tracers."""

import itertools
import json
import re
import struct

import pytest

from support.babeltrace import (
    babeltrace_aborts,
    checked_print,
    is_babeltrace_2_1,
    loss_warnings,
    print_ctf2_like_babeltrace,
    print_like_babeltrace,
)
from support.generators.random_trace import RandomTrace, packetized
from support.generators.synthetic import (
    EPOCH_S,
    METADATA,
    Packet,
    event,
    step_fields,
    steps,
    write_trace,
)
from support.lttng import RealLttng
from support.lttng_sample import record_sample
from support.process import run, tracelight

SEEDS = [*range(80), *(pytest.param(seed, marks=pytest.mark.full) for seed in range(80, 400))]


def printed(trace, compare):
    """Our text, compared with babeltrace2's unless that has none to give."""
    is_alone = is_babeltrace_2_1() and babeltrace_aborts(trace)
    return (checked_print if is_alone else compare)(trace).stdout


def test_babeltrace2_reads_enough_random_traces_to_be_a_reference(tmp_path):
    made = [RandomTrace(seed) for seed in range(20)]
    for form in ("tsdl", "ctf2") if is_babeltrace_2_1() else ("tsdl",):
        paths = [t.write(tmp_path / f"{form}{n}", getattr(t, form)()) for n, t in enumerate(made)]
        assert sum(not babeltrace_aborts(path) for path in paths) >= 8, form


@pytest.mark.parametrize("seed", SEEDS)
def test_random_trace(seed, tmp_path):
    made = RandomTrace(seed)
    ctf1, ctf2 = made.write(tmp_path / "1", made.tsdl()), made.write(tmp_path / "2", made.ctf2())
    text = printed(ctf1, print_like_babeltrace)
    assert text.count("\n") == made.events
    assert printed(ctf2, print_ctf2_like_babeltrace) == text

    decoded = checked_print("-o", "dummy", "--checksum", ctf1).stdout
    assert decoded == f"{made.events} events, checksum {made.checksum:016x}\n"
    # These two step over events without decoding them.
    assert json.loads(tracelight("info", "--json", ctf1).stdout)["events"] == made.events
    lines = tracelight("print", "--format=json", "--event=e0", ctf1).stdout.split("\n")[:-1]
    # Without a clock, a line begins with the host.
    count = len(re.findall(r"(^| )box:\(7\) e0: ", text, re.M))
    assert [json.loads(line)["event"] for line in lines] == ["e0"] * count


@pytest.mark.parametrize(
    "save",
    [
        pytest.param(packetized, id="packets"),
        pytest.param(lambda text: packetized(text, is_big=True), id="big-endian packets"),
        pytest.param(lambda text: packetized(text) + bytes(4096), id="packets, then padding"),
        pytest.param(lambda text: packetized(text) + b"\n", id="packets, then a byte"),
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
    warnings = "\n".join(loss_warnings(print_like_babeltrace(lossy).stderr))
    summary = json.loads(tracelight("info", "--json", lossy).stdout)
    assert summary["discarded"] == sum(map(int, re.findall(r"discarded (\d+) event", warnings))) > 0
    assert summary["uncounted_losses"] == warnings.count("may have discarded")
    if not summary["uncounted_losses"]:
        assert summary["events"] + summary["discarded"] == 400_000

    folder = next(lossy.rglob("metadata")).parent
    theirs = run("babeltrace2", "-o", "ctf-metadata", folder).stdout
    assert checked_print("-o", "ctf-metadata", folder).stdout == theirs


def test_short_times_wrap_after_steps_of_every_size(tmp_path):
    times = list(itertools.accumulate(2**bits - 1 for bits in [*range(33), 32, 32]))
    text = print_like_babeltrace("--clock-cycles", write_trace(tmp_path, [steps(times)])).stdout
    assert [int(cycles) for cycles in re.findall(r"^\[(\d+)\]", text, re.M)] == times


def test_overlapping_snapshots_are_read_once(tmp_path):
    packets = [steps([10 * i + 1, 10 * i + 2], sequence=i) for i in range(8)]
    write_trace(tmp_path / "a", packets[3:7])
    write_trace(tmp_path / "b", packets[:5])
    write_trace(tmp_path / "c", packets[2:3] + packets[7:])
    assert print_like_babeltrace(tmp_path).stdout.count("\n") == 16


def test_payload_may_depend_on_lttng_header(tmp_path):
    metadata = METADATA.replace("string _text;", "string _text; u8 none[stream.event.header.id];")
    write_trace(tmp_path, [steps([1, 2, 3])], metadata=metadata)
    assert checked_print(tmp_path).stdout.count("none = [ ] }\n") == 3


def produced_by(tracer, version):
    major, minor, patch = version
    ours = '"lttng-ust"; tracer_major = 2; tracer_minor = 13;'
    theirs = f'"{tracer}"; tracer_major = {major}; tracer_minor = {minor}; tracer_patch = {patch};'
    return METADATA.replace(ours, theirs)


def packet_of(begin, end, *times, sequence=0):
    body = b"".join(event(0, time, step_fields(time)) for time in times)
    return Packet(begin, end, body, sequence)


ENDS_EARLY = [packet_of(10, 20, 11, 25), packet_of(30, 40, 31, 39, sequence=1)]
BEGINS_LATE = [packet_of(10, 20, 11, 19), packet_of(30, 40, 25, 39, sequence=1)]
NEVER_CLOSED = [packet_of(10, 20, 11, 19), packet_of(22, 0, 25, 39, sequence=1)]


@pytest.mark.parametrize("with_index", [False, True])
@pytest.mark.parametrize(
    ("tracer", "version", "packets"),
    [
        ("lttng-ust", (2, 10, 9), ENDS_EARLY),
        ("lttng-modules", (2, 9, 12), ENDS_EARLY),
        ("lttng-modules", (2, 10, 9), ENDS_EARLY),
        ("barectf", (2, 3, 0), BEGINS_LATE),
        ("lttng-ust", (2, 13, 0), NEVER_CLOSED),
    ],
)
def test_known_faults_of_producers_cost_no_event(tracer, version, packets, with_index, tmp_path):
    """Each has an event at 25 ns, which lies outside the times that its packet states."""
    write_trace(tmp_path, packets, metadata=produced_by(tracer, version), with_index=with_index)
    whole = print_like_babeltrace(tmp_path)
    assert (whole.stdout.count("\n"), whole.stderr) == (4, "")
    moment = f"{EPOCH_S}.000000025"
    found = checked_print("--begin", moment, "--end", moment, tmp_path).stdout
    assert re.findall(r"\{ n = (\d+)", found) == ["25"]


@pytest.mark.parametrize("version", [(2, 9, 13), (2, 10, 10)])
def test_a_mended_producer_is_held_to_its_packets_times(version, tmp_path):
    write_trace(tmp_path, ENDS_EARLY, metadata=produced_by("lttng-modules", version))
    assert "later than the end of its packet" in checked_print(tmp_path).stderr


@pytest.mark.parametrize(
    "header", [b"", b"CTFIDX\0\0" + bytes(8), struct.pack(">4I", 0xC1F1DCC1, 1, 0, 8)]
)
def test_an_index_of_another_format_is_ignored(header, tmp_path):
    write_trace(tmp_path, [steps([10 * i + 1], sequence=i) for i in range(4)], with_index=True)
    (tmp_path / "index/channel0_0.idx").write_bytes(header + b"\xff" * 300 * bool(header))
    found = checked_print("--begin", f"{EPOCH_S}.000000020", tmp_path)
    assert (re.findall(r"\{ n = (\d+)", found.stdout), found.stderr) == (["21", "31"], "")


def test_a_narrow_counter_of_losses_wraps(tmp_path):
    narrow = METADATA.replace("u64 events_discarded;", "u8 events_discarded; u8 unused[7];")
    packets = [steps([i + 1], sequence=i, discarded=n) for i, n in enumerate([0, 200, 300 % 256])]
    warnings = checked_print(write_trace(tmp_path, packets, metadata=narrow)).stderr
    assert re.findall(r"discarded (\d+) events", warnings) == ["200", "100"]


def test_a_time_range_keeps_the_count_only_of_losses_inside_it(tmp_path):
    packets = [steps([10 * i + 1, 10 * i + 9], sequence=i, discarded=i * i) for i in range(5)]
    bounds = ("--begin", f"{EPOCH_S}.000000025", "--end", f"{EPOCH_S}.000000039")
    warnings = checked_print(*bounds, write_trace(tmp_path, packets)).stderr
    assert re.findall(r"Tracer (.*) events", warnings)[:2] == ["may have discarded", "discarded 5"]
