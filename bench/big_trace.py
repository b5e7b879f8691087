"""The loads for the benchmarks of analysis: two generated traces, and a live one."""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path

from support.paths import ROOT, TRACELIGHT
from support.process import Word, run
from workload import PROGRAMS, build_emit

EVENTS = 100_000_000
FIRST_TID, THREADS = 1000, 1000
SPANS = ["request", "job", "parse", "render", "query", "lookup", "lock", "read", "decode", "copy"]

HEAD = """/* CTF 1.8 */
typealias integer { size = 8; align = 8; } := u8;
typealias integer { size = 16; align = 8; } := u16;
typealias integer { size = 32; align = 8; } := u32;
typealias integer { size = 64; align = 8; } := u64;
typealias integer { size = 32; align = 8; signed = true; } := s32;
typealias integer { size = 64; align = 8; signed = true; } := s64;
typealias integer { size = 64; align = 8; base = 16; } := x64;
typealias integer { size = 8; align = 8; encoding = UTF8; } := letter;
trace { major = 1; minor = 8; byte_order = le; uuid = "%s";
    packet.header := struct { u32 magic; u8 uuid[16]; u32 stream_id; u64 stream_instance_id; }; };
env { hostname = "bench"; domain = "%s";
    tracer_name = "%s"; tracer_major = 2; tracer_minor = 13; };
clock { name = "monotonic"; uuid = "33333333-3333-3333-3333-333333333333";
    freq = 1000000000; offset_s = 1700000000; absolute = TRUE; };
typealias integer { size = 32; align = 8; map = clock.monotonic.value; } := time32;
typealias integer { size = 64; align = 8; map = clock.monotonic.value; } := time64;
"""
STREAM = """stream {
    id = %d;
    packet.context := struct { time64 timestamp_begin; time64 timestamp_end; u64 content_size;
        u64 packet_size; u64 packet_seq_num; u64 events_discarded; u32 cpu_id; };
    event.header := struct {
        enum : u16 { compact = 0 ... 65534, extended = 65535 } id;
        variant <id> {
            struct { time32 timestamp; } compact;
            struct { u32 id; time64 timestamp; } extended;
        } v;
    };
    event.context := %s;
};
"""
USER_HEAD = HEAD % ("11111111-1111-1111-1111-111111111111", "ust", "lttng-ust")
KERNEL_HEAD = HEAD % ("22222222-2222-2222-2222-222222222222", "kernel", "lttng-modules")

# Each list of classes is in the order of the enumeration in its C program.
PROFILER_CLASSES = [
    ("tracelight:frame", "u64 id, string function, string file, u32 line"),
    ("tracelight:stack", "u64 id, u64 caller, u64 frame"),
    ("clock_profiler:sample", "u64 stack, u64 period_ns"),
]
APP_CLASSES = [
    ("app:note", "u32 size"),
    ("app:queue", "u32 counter"),
    *((f"app:{name}_{edge}", "") for name in SPANS for edge in ("begin", "end")),
]
SERVER_CLASSES = [
    ("app:request_begin", "u64 span_id"),
    ("app:request_end", "u64 span_id"),
    ("app:reply", "s64 request_id, string path, s64 status, s64 size"),
    ("app:cache", "s64 key, s64 hit, string shard"),
    *(row for row in APP_CLASSES if not row[0].startswith("app:request")),
]
WAKING = "letter comm[16], s32 tid, s32 prio, s32 target_cpu"
CALLS = {
    "read": ("u32 fd, u64 count", ", x64 buf"),
    "write": ("u32 fd, x64 buf, u64 count", ""),
    "pread64": ("u32 fd, u64 count, s64 pos", ", x64 buf"),
    "fsync": ("u32 fd", ""),
    "openat": ("s32 dfd, string filename, s32 flags, u16 mode", ""),
    "close": ("u32 fd", ""),
    "futex": (
        "x64 uaddr, s32 op, u32 val, x64 utime, x64 uaddr2, u32 val3",
        ", x64 uaddr, x64 uaddr2",
    ),
    "epoll_wait": ("s32 epfd, s32 maxevents, s32 timeout", ", x64 events"),
    "clock_nanosleep": ("s32 which_clock, s32 flags, x64 rqtp", ", x64 rmtp"),
}
KERNEL_CLASSES = [
    (
        "sched_switch",
        "letter prev_comm[16], s32 prev_tid, s32 prev_prio, s64 prev_state, "
        "letter next_comm[16], s32 next_tid, s32 next_prio",
    ),
    ("sched_waking", WAKING),
    ('sched_waking"; model.emf.uri = "tracelight:interrupt', WAKING),
    (
        "lttng_statedump_process_state",
        "s32 tid, s32 pid, s32 ppid, letter name[16], s32 type, s32 mode, s32 submode, "
        "s32 status, u32 cpu, x64 file_table_address",
    ),
    (
        "lttng_statedump_process_pid_ns",
        "s32 tid, s32 vtid, s32 vpid, s32 vppid, s32 ns_level, u32 ns_inum",
    ),
    (
        "lttng_statedump_file_descriptor",
        "x64 file_table_address, s32 fd, u32 flags, u32 fmode, string filename",
    ),
    *(
        edge
        for call, (arguments, results) in CALLS.items()
        for edge in (
            (f"syscall_entry_{call}", arguments),
            (f"syscall_exit_{call}", "s64 ret" + results),
        )
    ),
]
USER_CONTEXT = "s32 vpid, s32 vtid, letter procname[17]"
KERNEL_CONTEXT = "s32 vpid, s32 vtid, letter procname[16], s32 pid, s32 tid, u32 pid_ns"
SERVER_COVERAGE = [
    {"source": "syscalls", "names": ["*"]},
    {"source": "kernel", "names": ["sched_switch", "sched_waking"]},
    {"source": "tracepoints", "names": ["*"]},
    {"source": "clock-profiler", "names": ["*"]},
]


def _struct(fields: str) -> str:
    members = (field.replace(" ", " _") + ";" for field in fields.split(", ") if field)
    return f"struct {{ {' '.join(members)} }}"


def _declare(folder: Path, head: str, context: str, *streams: Sequence[tuple[str, str]]) -> Path:
    lines = [head]
    for stream, classes in enumerate(streams):
        lines.append(STREAM % (stream, _struct(context)))
        for number, (name, fields) in enumerate(classes):
            ids = f"id = {number}; stream_id = {stream};"
            lines.append(f'event {{ name = "{name}"; {ids} fields := {_struct(fields)}; }};\n')
    (folder / "index").mkdir(parents=True)
    (folder / "metadata").write_text("".join(lines))
    return folder


def _write(trace: Path, program: str, *arguments: Word) -> Path:
    stored, writer = trace / ".tracelight" / "instruments", trace / ".tracelight" / program
    stored.mkdir(parents=True)
    shutil.copy(ROOT / "instruments" / "clock-profiler.xml", stored)
    run("gcc", "-O2", "-D_GNU_SOURCE", PROGRAMS / f"{program}.c", "-o", writer)
    run(writer, *arguments, timeout=600)
    writer.unlink()
    return trace


def generate(trace: Path, events: int = EVENTS) -> Path:
    """Write the spans that programs/big_trace.c describes. 10^8 events last a minute."""
    streams = _declare(trace / "ust", USER_HEAD, USER_CONTEXT, PROFILER_CLASSES + APP_CLASSES)
    return _write(trace, "big_trace", streams, events)


def generate_server(trace: Path, events: int, seed: int = 1) -> Path:
    """Write the spans, calls and scheduling of programs/busy_server.c. 10^6 events last 1 s."""
    context = USER_CONTEXT + ", u32 pid_ns"
    user = _declare(
        trace / "ust/uid/0/64-bit", USER_HEAD, context, SERVER_CLASSES, PROFILER_CLASSES
    )
    kernel = _declare(trace / "kernel", KERNEL_HEAD, KERNEL_CONTEXT, KERNEL_CLASSES)
    _write(trace, "busy_server", user, kernel, events, seed)
    coverage = json.dumps({"time_ns": 10**9, "on": SERVER_COVERAGE})
    (trace / ".tracelight" / "coverage").write_text(coverage + "\n")
    (trace / ".tracelight" / "version").write_text("1\n")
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
