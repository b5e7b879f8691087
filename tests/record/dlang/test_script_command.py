"""`tracelight script`: dtrace's options and layout, order, drops, and how a run ends."""

import re
import signal
import subprocess

import pytest

from support.paths import PREFIX, SANITIZED_TRACELIGHT, SHARED, TRACELIGHT
from support.process import run, tracelight, wait_until
from support.scripts import script_on

DTRACE = PREFIX / "libexec/tracelight/compat/dtrace"
TUTORIAL = SHARED / "sources/dlight-tutorial.txt"


def script(command, *options, **settings):
    return run(*script_on((), command, *options), **settings)


def dropped(errors, kind):
    return sum(int(count) for count in re.findall(rf"(\d+) {kind}drops? on CPU \d+", errors))


def test_the_default_layout(root, known_load):
    text = "syscall::tuxcall:entry { trace(arg0); trace(execname); trace((int)-1); } END"
    result = run(DTRACE, "-n", text, "--target-only", "-c", f"{known_load} calls")
    assert re.sub(r"(?m)^ +\d+ ", "  0 ", result.stdout).splitlines() == [
        "CPU     ID                    FUNCTION:NAME",
        f"  0    468 {'tuxcall:entry':>32} {60:17}  {'known_load':33}{-1:9}",
        f"  0      2 {':END':>32} ",
        "",
    ]
    assert re.fullmatch(
        "dtrace: description 'syscall::tuxcall:entry ' matched 2 probes\n"
        r"dtrace: pid \d+ has exited\n",
        result.stderr,
    )


def test_flow(root, known_load):
    result = script([known_load, "calls"], "-Fn", "pid$target::calls:, pid$target::add_eight:")
    lines = [line[4:].rstrip() for line in result.stdout.splitlines()[1:-1]]
    assert lines == [" -> calls", "   -> add_eight", "   <- add_eight", " <- calls"]


def test_listing_needs_no_privilege(unprivileged):
    rows = run(*unprivileged, "script", "-ln", "syscall::getp*id:entry").stdout.splitlines()
    assert rows[0].split() == ["ID", "PROVIDER", "MODULE", "FUNCTION", "NAME"]
    assert {row.split()[2] for row in rows[1:]} == {"getpid", "getppid", "getpgid"}
    assert "CAP_BPF" in run(*unprivileged, "script", "-n", "BEGIN", status=1).stderr


def test_listing_everything_and_a_commands_probes(root, known_load):
    providers = {row.split()[1] for row in tracelight("script", "-l").stdout.splitlines()[1:]}
    assert providers == {"dtrace", "syscall", "profile", "proc", "sched", "sdt"}
    listing = script([known_load, "forever"], "-lP", "shop$target").stdout
    assert listing.split()[-3:] == ["known_load", "_ZN4shop5priceEl", "sale-made"]


def test_an_executable_script_with_arguments(root, tmp_path):
    path = tmp_path / "greet.d"
    path.write_text(
        f"#!{DTRACE} -q -x defaultargs -Cs\n#define TWICE(x) (2 * (x))\n"
        'BEGIN { printf("%s %d %s %d", $$1, TWICE($2), $$2, $3); exit($2); }\n'
    )
    path.chmod(0o755)
    assert run(path, "a b", "3", status=3).stdout == "a b 6 3 0\n"


def test_errors_keep_their_lines_through_cpp(tmp_path):
    (tmp_path / "a.h").write_text("#define ONE 1\n\n\n")
    (tmp_path / "a.d").write_text('#include "a.h"\n\nBEGIN { trace(ONE + TWO + three); }\n')
    result = tracelight("script", "-eC", "-DTWO=2", "-s", tmp_path / "a.d", status=1)
    assert re.search(r"a\.d:3:\d+: three is never declared", result.stderr)


def test_cpp_gets_the_descriptors_that_we_inherited(tmp_path):
    (tmp_path / "a.h").write_text("#define ONE 1\n")
    (tmp_path / "a.d").write_text('#include "/dev/fd/5"\nBEGIN { trace(ONE); }\n')
    run("sh", "-c", '"$0" script -eC -s a.d 5<a.h', TRACELIGHT, cwd=tmp_path)


def test_a_file_saved_on_windows_and_an_output_file(root, tmp_path):
    (tmp_path / "a.d").write_text(
        "\ufeff#pragma D option quiet\r\nBEGIN\r\n{ trace(1); exit(0) }\r\n"
    )
    for _ in range(2):
        assert tracelight("script", "-s", tmp_path / "a.d", "-o", tmp_path / "log").stdout == ""
    assert (tmp_path / "log").read_text() == "1\n1\n"


def test_a_lone_carriage_return_ends_a_comment(root, tmp_path):
    (tmp_path / "a.d").write_text("BEGIN { exit(0) } // and then\rEND { trace(2) }\r")
    assert tracelight("script", "-q", "-s", tmp_path / "a.d").stdout.strip() == "2"


@pytest.mark.parametrize(
    "words, status, message",
    [
        ([], 2, "there is no script"),
        (["-n", "BEGIN", "--target-only"], 2, "needs -c or -p"),
        (["-n", "BEGIN", "-x", "strsize=1g"], 2, "strsize is from"),
        (["-n", "BEGIN", "-c", "/no/such/program"], 1, "No such file"),
        (["-n", "BEGIN", "-p", "4194305"], 1, "No such process"),
        (["-en", "BEGIN { trace(" + "(" * 5000 + "); }"], 1, "nested over 400 deep"),
        (["-en", "BEGIN {}" * 513], 1, "at most 512 clauses"),
        (["-s", "/dev/zero"], 1, "NUL bytes"),
    ],
)
def test_refusals(words, status, message):
    assert message in run(SANITIZED_TRACELIGHT, "script", *words, status=status).stderr


def test_attaching_to_a_process_and_ending_with_sigint(root, known_load, tmp_path):
    text = 'BEGIN { printf("on\\n"); } pid$target::*price*l:return { @ = sum(arg1); trace(arg1); }'
    log, pipes = tmp_path / "log", {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([known_load, "lines"], **pipes, bufsize=0) as load:
        assert load.stdout.readline() == b"ready\n"
        words = [SANITIZED_TRACELIGHT, "script", "-qn", text, "-o", log, "--target-only"]
        with subprocess.Popen([*words, "-p", str(load.pid)]) as tracer:
            try:
                wait_until(lambda: log.exists() and log.read_text(), "BEGIN")
                load.stdin.write(b"1\n2\n")
                wait_until(lambda: log.read_text().endswith("1020"), "the output")
            finally:
                tracer.send_signal(signal.SIGINT)
        assert tracer.returncode == 0 and load.poll() is None
    assert log.read_text().split() == ["on", "1020", "30"] and load.returncode == 0


def test_target_is_0_without_a_process(root):
    assert tracelight("script", "-qn", "BEGIN { trace($target); exit(0); }").stdout.strip() == "0"


def test_a_stripped_program_needs_its_debug_file(root, known_load, tmp_path):
    program, debug = tmp_path / "stripped", tmp_path / "stripped.debug"
    run("objcopy", "--only-keep-debug", known_load, debug)
    run("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", known_load, program)
    text = "pid$target:a.out:add_*:return { trace(arg1); }"
    assert script([program, "calls"], "-qn", text).stdout.strip() == "3660"
    debug.unlink()
    assert "is stripped" in script([program, "calls"], "-qn", text, status=1).stderr


def test_a_probe_on_an_avx_instruction_changes_no_result(machine, known_load):
    text = 'pid$target::bits_of:entry { printf("fired\\n"); }'
    result = run(*script_on(machine, [known_load, "vectors"], "-qn", text))
    assert "40e00000" in result.stdout
    assert ("fired" in result.stdout) != ("will not fire" in result.stderr)


def test_target_only_leaves_others_out(root, known_load):
    with subprocess.Popen([known_load, "threads", "2000000000"]) as other:
        try:
            text = "syscall::tuxcall:entry { @ = count(); }"
            result = script(["sh", "-c", f"sleep 0.1; {known_load} threads 5"], "-qn", text)
        finally:
            other.kill()
    assert result.stdout.split() == ["20"]


def test_output_is_in_time_order_across_cpus(root, known_load):
    text = 'syscall::tuxcall:entry { printf("%d %d %d\\n", timestamp, arg0, arg1); }'
    result = script([known_load, "threads", 10000], "-qn", text)
    rows = [[int(word) for word in line.split()] for line in result.stdout.strip().splitlines()]
    assert rows == sorted(rows, key=lambda row: row[0])
    for thread in range(4):
        assert [row[2] for row in rows if row[1] == thread] == list(range(10000))


def test_printing_and_clearing_while_counting_misses_nothing(root, known_load):
    text = 'syscall::tuxcall:entry { @ = count(); } tick-1ms, END { printa("%@d ", @); clear(@); }'
    counts = script([known_load, "threads", 200000], "-qn", text).stdout.split()
    assert len(counts) > 2 and sum(map(int, counts)) == 800000


def test_what_is_dropped_is_counted(root, known_load):
    text = """syscall::tuxcall:entry { printf("line %s\\n", execname); }
              syscall::tuxcall:entry { @[arg0, arg1] = count(); seen[arg0, arg1] = 1; }
              syscall::tuxcall:entry { kept += seen[arg0, arg1]; }
              END { printa("row %@d\\n", @); } END { printf("%d\\n", kept); }"""
    sizes = ("-b", "1k", "-x", "aggsize=4k", "-x", "dynvarsize=4k")
    unread = f"kill -STOP $PPID; {known_load} threads 20000; kill -CONT $PPID"
    result = script(["sh", "-c", unread], "-qn", text, *sizes)
    kept = {
        "": result.stdout.count("line known_load\n"),
        "aggregation ": result.stdout.count("row 1\n"),
        "dynamic variable ": int(result.stdout.split()[-1]),
    }
    for kind, count in kept.items():
        assert count < 80000 and count + dropped(result.stderr, kind) == 80000, kind


def test_the_tutorials_read_write_monitor(root, known_load, tmp_path):
    if not TUTORIAL.exists():
        pytest.skip("needs ../shared")
    text = re.findall(r"<script>\s*<!\[CDATA\[(.*?)\]\]>", TUTORIAL.read_text(), re.DOTALL)[-1]
    text = re.sub(r"(?s)<--.*?-->", "", text).replace("/data", "syscall::write:entry")
    (tmp_path / "monitor.d").write_text(text.replace("$1", "$target"))
    rows = script([known_load, "files"], "-s", tmp_path / "monitor.d").stdout.strip().splitlines()
    operations = [row.split()[4:7] for row in rows]
    assert operations[-12:-1] == [
        *(["1", '"/dev/null"', str(size)] for size in range(1, 11)),
        ["0", '"/dev/zero"', "64"],
    ]


def test_each_sleep_has_a_wakeup_or_is_said_to_lack_one(machine, known_load):
    text = """sched:::sleep { @sleeps = count(); }
              sched:::wakeup { @wakeups = count(); }
              END { printa("%@d ", @sleeps); printa("%@d", @wakeups); }"""
    result = run(*script_on(machine, [known_load, "naps", 2000], "-qn", text))
    sleeps, wakeups = map(int, result.stdout.split())
    missed = sum(map(int, re.findall(r"left out at least (\d+) wake-up", result.stderr)))
    assert 1000 < sleeps <= wakeups + missed and missed < 100
    # The guest's kernel leaves out nothing.
    assert not (machine and missed)


@pytest.mark.full
def test_the_whole_system(guest, known_load):
    text = """syscall::tuxcall:entry { @calls[execname] = count(); }
              profile-997 /arg0/ { @kernel[mod(arg0)] = count(); }
              sched:::off-cpu /pid == 0/ { @idle[stack(1)] = count(); }
              BEGIN { system("%s threads 25 &", $$1); }
              proc:::exit /execname == "known_load"/ { exit(0); }"""
    output = run(*guest, TRACELIGHT, "script", "-wqn", text, known_load).stdout
    assert re.search(r"known_load +100\n", output) and re.search(r"vmlinux +\d+\n", output)
    assert re.search(r"\n +\w+`\w+\+0x\w+\n +\d+\n", output)
