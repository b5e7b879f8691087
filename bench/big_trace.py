"""The loads for the timeline's benchmarks: a generated trace, and a live one."""

from pathlib import Path

from support.paths import TRACELIGHT
from support.process import Word, run
from workload import PROGRAMS, build_emit

EVENTS = 100_000_000
FIRST_TID, THREADS = 1000, 1000
SPANS = ["request", "job", "parse", "render", "query", "lookup", "lock", "read", "decode", "copy"]

HEAD = """/* CTF 1.8 */
typealias integer { size = 16; align = 8; } := u16;
typealias integer { size = 32; align = 8; } := u32;
typealias integer { size = 64; align = 8; } := u64;
typealias integer { size = 8; align = 8; encoding = UTF8; } := letter;
trace { major = 1; minor = 8; byte_order = le;
    packet.header := struct { u32 magic; u64 stream_instance_id; }; };
env { hostname = "bench"; domain = "ust";
    tracer_name = "lttng-ust"; tracer_major = 2; tracer_minor = 13; };
clock { name = "monotonic"; freq = 1000000000; offset_s = 1700000000; };
typealias integer { size = 32; align = 8; map = clock.monotonic.value; } := time32;
typealias integer { size = 64; align = 8; map = clock.monotonic.value; } := time64;
stream {
    packet.context := struct { time64 timestamp_begin; time64 timestamp_end; u64 content_size;
        u64 packet_size; u64 packet_seq_num; u32 cpu_id; };
    event.header := struct {
        enum : u16 { compact = 0 ... 65534, extended = 65535 } id;
        variant <id> {
            struct { time32 timestamp; } compact;
            struct { u32 id; time64 timestamp; } extended;
        } v;
    };
    event.context := struct { u32 _vpid; u32 _vtid; letter _procname[17]; };
};
"""
CLASSES = [
    ("tracelight:frame", "u64 _id; string _function; string _file; u32 _line;"),
    ("tracelight:stack", "u64 _id; u64 _caller; u64 _frame;"),
    ("clock_profiler:sample", "u64 _stack; u64 _period_ns;"),
    ("app:note", "u32 _size;"),
    ("app:queue", "u32 _counter;"),
    *((f"app:{name}_{edge}", "") for name in SPANS for edge in ("begin", "end")),
]
PROFILER = """<dtracelet name="Clock Profiler"><collector name="clock-profiler"/>
<data><profpckt kind="1" name="sample"><field name="stack" type="STACK"/></profpckt></data>
<vis type="Timeline"><graph key="vtid"><color value="stack"/></graph></vis></dtracelet>
"""


def generate(trace: Path, events: int = EVENTS) -> Path:
    """Write what programs/big_trace.c describes, laid out as `record` does. 10^8 last a minute."""
    streams, stored = trace / "ust", trace / ".tracelight" / "instruments"
    (streams / "index").mkdir(parents=True)
    stored.mkdir(parents=True)
    (stored / "clock-profiler.xml").write_text(PROFILER)
    classes = (
        f'event {{ name = "{name}"; id = {number}; fields := struct {{ {fields} }}; }};\n'
        for number, (name, fields) in enumerate(CLASSES)
    )
    (streams / "metadata").write_text(HEAD + "".join(classes))
    writer = trace.parent / "big_trace"
    run("gcc", "-O2", "-D_GNU_SOURCE", PROGRAMS / "big_trace.c", "-o", writer)
    run(writer, streams, events)
    return trace


def live_command(scratch: Path, seconds: int, per_second: int = 1_000_000) -> list[Word]:
    """A `record --ui` into scratch/live, for support.web.Server."""
    emit: list[Word] = [
        build_emit(scratch / "emit"),
        "integer",
        1,
        seconds * per_second,
        per_second,
    ]
    options = ("--ui", "--no-open", "-o", scratch / "live", "-e", "bench:*")
    return [TRACELIGHT, "record", *options, "--", *emit]
