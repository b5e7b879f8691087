"""What the model adds to print and info: durations, LTTV's dump, and counts of spans."""

import json
import re
import struct

import pytest

from support.generators.scripted import Script, thread
from support.generators.synthetic import METADATA, Packet, short_event, write_trace
from support.paths import PREFIX, SANITIZED_TRACELIGHT
from support.process import run
from support.programs import compile_program
from support.recording import record

LTTV = PREFIX / "libexec" / "tracelight" / "compat" / "lttv"


@pytest.fixture
def script(out):
    return Script(out)


def printed(*words):
    return run(SANITIZED_TRACELIGHT, "print", *words).stdout.splitlines()


def dumped(trace, *options):
    text = run(LTTV, "-m", "textDump", "-t", trace, *options).stdout
    head, tail = "Trace set contains 1 traces\n\n", "End trace set\n\n"
    assert text.startswith(head) and text.endswith(tail)
    return text[len(head) : -len(tail)].replace(str(trace), "DIR").splitlines()


@pytest.fixture
def timed(script):
    script.kernel(5, "syscall_exit_read", thread(2), ret=0)
    script.user(10, "app:job_begin", thread(1))
    script.call(20, 1_500_000_020, "read", thread(1), 0, fd=0)
    script.user(1_500_000_030, "app:job_end", thread(1))
    script.user(1_500_000_040, "app:job_begin", thread(1))
    script.user.lose(1_500_000_041, 1_500_000_042)
    script.user(1_500_000_050, "app:job_end", thread(1))
    return script.write()


def test_durations_extend_the_plain_lines(timed):
    pairs = zip(printed("--durations", timed), printed(timed), strict=True)
    assert [line.removeprefix(plain) for line, plain in pairs] == [
        " <?>",
        "",
        "",
        " <1.500000000>",
        " <1.500000020>",
        "",
        " <0.000000010? across lost events>",
    ]


@pytest.mark.parametrize("form", ["babeltrace", "json"])
def test_a_line_of_any_length_can_be_extended(form, tmp_path):
    """Its end must still be in the buffer, wherever in the line that was last flushed."""
    metadata, body = METADATA, b""
    for count in range(70, 90):
        fields = " ".join(f"u8 f{n};" for n in range(count))
        metadata += f"event {{ name = e; id = {count}; fields := struct {{ {fields} }}; }};\n"
        body += short_event(count, 1, bytes(count)) * 300
    trace = write_trace(tmp_path, [Packet(1, 1, body)], metadata=metadata)
    assert printed("--format", form, "--durations", trace) == printed("--format", form, trace)


def test_durations_count_from_entries_that_are_not_printed(timed):
    for narrowing in (["--event", "*exit_read"], ["--begin", "1700000001"]):
        lines = printed("--durations", "--filter", "ret == 0 && $ctx.vtid == 1", *narrowing, timed)
        assert [line[-13:] for line in lines] == ["<1.500000000>"]


def test_span_rules_on_print_and_info(timed):
    rule = "--span=setup=job_begin..syscall_entry_read"
    assert printed(rule, timed)[2].endswith("{ fd = 0 } <setup 0.000000010>")
    ends = json.loads(printed(rule, "--format=json", timed)[2])["ends"]
    assert ends == [{"name": "setup", "duration_ns": 10, "across_loss": False}]
    summary = json.loads(run(SANITIZED_TRACELIGHT, "info", "--json", rule, timed).stdout)
    assert summary["span_counts"] == {"app:job": 1, "setup": 1}
    refused = run(SANITIZED_TRACELIGHT, "print", rule, "--format=csv", timed, status=2)
    assert "go with the formats" in refused.stderr


@pytest.fixture
def family(script):
    kernel, user = script.kernel, script.user
    script.switch(1, 0, 0, 268)
    kernel(2, "sched_process_fork", parent_tid=268, parent_pid=268, child_tid=327, child_pid=327)
    script.switch(3, 268, 1, 327)
    kernel(4, "sched_process_exec", filename="./sample", tid=327, old_tid=327)
    user(5, "user_generic:string", thread(327), data='say "hi"\x1b')
    user(6, "user_generic:thread_brand", thread(327), name="boss")
    user(7, "user_generic:function_entry", thread(327), this_fn=0xAB, call_site=1)
    user(8, "user_generic:function_entry", thread(327), this_fn=0xCD, call_site=1)
    user(9, "user_generic:function_exit", thread(327), this_fn=0xAB, call_site=1)
    user(10, "user_generic:function_exit", thread(327), this_fn=0xCD, call_site=1)
    kernel(11, "syscall_entry_fork")
    kernel(12, "sched_process_fork", parent_tid=327, parent_pid=327, child_tid=328, child_pid=328)
    kernel(13, "irq_softirq_entry", vec=3)
    kernel(14, "irq_handler_entry", irq=9, name="eth0")
    kernel(15, "irq_handler_exit", irq=9)
    kernel(16, "irq_softirq_exit", vec=3)
    kernel(17, "syscall_exit_fork", ret=328)
    kernel(18, "x86_exceptions_page_fault_user", address=0)
    script.switch(19, 0, 0, 328, cpu=1)
    kernel(20, "sched_process_exec", None, 1, filename="/bin/ls", tid=328, old_tid=328)
    kernel(21, "sched_process_exit", None, 1, tid=328)
    return script.write()


def test_lttv_lines(family):
    lines = dumped(family)
    assert lines[4] == (
        "user_generic.string: 1700000000.000000005 (DIR/cpu_0), 327, 327, ./sample, UNBRANDED, "
        '268, 0x0, USER_MODE { "say "hi"\\x1b" }'
    )
    assert [line.split("), ")[1] for line in lines[9:17]] == [
        "327, 327, ./sample, boss, 268, 0xab, USER_MODE { this_fn = 205, call_site = 1 }",
        "327, 327, ./sample, boss, 268, 0xab, SYSCALL",
        "327, 327, ./sample, boss, 268, 0xab, SYSCALL "
        "{ parent_tid = 327, parent_pid = 327, child_tid = 328, child_pid = 328 }",
        "327, 327, ./sample, boss, 268, 0xab, SOFTIRQ { 3 [NET_RX] }",
        '327, 327, ./sample, boss, 268, 0xab, IRQ { irq = 9, name = "eth0" }',
        "327, 327, ./sample, boss, 268, 0xab, SOFTIRQ { 9 }",
        "327, 327, ./sample, boss, 268, 0xab, SYSCALL { 3 [NET_RX] }",
        "327, 327, ./sample, boss, 268, 0xab, USER_MODE { 328 }",
    ]
    assert ", 0xcd, USER_MODE" in lines[8] and ", TRAP {" in lines[17]
    assert "(DIR/cpu_1), 328, 328, ./sample, boss, 327, 0xab, SYSCALL {" in lines[18]
    assert "328, 328, /bin/ls, UNBRANDED, 327, 0x0, SYSCALL {" in lines[19]
    assert [line.replace(str(family), "DIR") for line in printed("--format=lttv", family)][
        2:-2
    ] == lines


def test_lttv_options(family, tmp_path):
    assert re.findall(r" ([A-Z]+) \{", "\n".join(dumped(family, "--process_state")[-2:])) == [
        "RUN",
        "EXIT",
    ]
    assert run(LTTV, "-m", "textDump", "-t", family, "-o", tmp_path / "dump").stdout == ""
    assert (tmp_path / "dump").read_text() == run(LTTV, "-m", "textDump", "-t", family).stdout


@pytest.mark.parametrize(
    ("expression", "times"),
    [
        ("event.facility=user_generic", [5, 6, 7, 8, 9, 10]),
        ("event.name=string | event.name = kernel.irq_handler_exit", [5, 15]),
        ('state.thread_brand="boss" & !(state.pid=327)', [19]),
        ("state.execution_mode=IRQ ^ event.field.irq>=9", [15]),
        ("state.cpu=1 | state.pid=268 & event.time>1700000000.000000001", [2, 19, 20, 21]),
        ("event.field.filename=/bin/ls && event.field.tid!=0x147", [20]),
    ],
)
def test_lttv_filters(family, expression, times):
    lines = dumped(family, "-e", expression)
    assert [int(re.search(r"\.(\d{9}) ", line)[1]) for line in lines] == times


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["-m", "lttvwindow"], "only textDump"),
        (["-t", "x"], "-m textDump"),
        (["-e", "event.colour=red"], "'event.colour' is none of event.name"),
        (["-e", "state.pid=me"], "state.pid is a number"),
        (["-e", "(state.pid=1"], "column 13: expected ')'"),
        (["-e", "!" * 100], "nested too deeply"),
    ],
)
def test_lttv_wrong_usage(words, message):
    assert message in run(LTTV, *words, status=2).stderr


@pytest.mark.parametrize("name", ["cpu_0", "control/facilities_0", "metadata_0"])
def test_a_trace_from_before_ctf_is_refused_by_name(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_bytes(bytes(40) + struct.pack("<I", 0x00D6B7ED) + bytes(100))
    for words in ([LTTV, "-m", "textDump", "-t"], [SANITIZED_TRACELIGHT, "report", "sched"]):
        assert "LTT format from before CTF" in run(*words, tmp_path, status=1).stderr


@pytest.mark.usefixtures("root")
def test_lttv_on_a_real_recording(out, tmp_path):
    program = compile_program(tmp_path / "sample", "user_generic.c", "-DLTT_TRACE")
    command = f"echo $$; {program}; :"
    trace = record(out, "-e", "user_generic:*", "--syscalls", "sh", "-c", command)
    pid = trace.events("user_generic:string")[0]["vpid"]
    who = f"{pid}, {pid}, {program}, brand, {int(trace.stdout)}"
    assert [
        line.split("), ")[1] for line in dumped(out, "-e", "state.thread_brand=brand")[3:7]
    ] == [
        f'{who}, 0x10, USER_MODE {{ "3 apples" }}',
        f"{who}, 0x0, USER_MODE {{ this_fn = 0x10, call_site = 0x20 }}",
        f'{who}, 0x0, USER_MODE {{ "ready" }}',
        f"{who}, 0x0, SYSCALL {{ 0 }}",
    ]
