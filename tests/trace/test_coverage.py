"""What was not recorded is never shown as zero, in any view."""

import json
import sys

import pytest

from support import sql
from support.generators.service import generate
from support.paths import SANITIZED_TRACELIGHT
from support.process import run, tracelight

PASS, FAIL, UNKNOWN = 0, 4, 5
SPAN = "--span=work=app:slow..app:failed"
CALLS = """
import ctypes, os
file = os.open("/dev/null", os.O_WRONLY)
libc, status = ctypes.CDLL(None), ctypes.create_string_buffer(256)
for _ in range(100):
    os.write(file, b"x")
    libc.fsync(file)
    libc.syscall(5, file, status)
"""
ALL_ON = [
    {"source": source, "names": ["*"]} for source in ("syscalls", "tracepoints", "clock-profiler")
]


def sanitized(*words, status=0):
    return run(SANITIZED_TRACELIGHT, *words, status=status)


def check(rule, *words, status):
    (found,) = json.loads(sanitized("check", "--json", "--max", rule, *words, status=status).stdout)
    return found


def record_calls(path, *words):
    tracelight("record", "-o", path, *words, "--", sys.executable, "-Sc", CALLS)
    return path


def covered(path, *lines):
    """A scripted trace of a service, with these lines as its coverage."""
    side_files = generate(path, 1, 50).write() / ".tracelight"
    side_files.mkdir()
    text = "".join(f"{line if isinstance(line, str) else json.dumps(line)}\n" for line in lines)
    (side_files / "coverage").write_text(text)
    return path


def miss(source, pid, program="helper", reason="it is linked statically"):
    return {"missed_by": source, "pid": pid, "program": program, "reason": reason}


def test_a_gate_knows_which_calls_were_recorded(root, out):
    record_calls(out, "--syscalls=write,fstat,mkdir")
    found = check("syscalls:fsync=0", out, status=UNKNOWN)
    assert found["new"] is None and "no events of fsync were recorded" in found["reason"]
    assert "only these system calls" in check("syscalls=5000", out, status=UNKNOWN)["reason"]
    assert "fsync" in check("syscalls:fsnyc=0", out, status=UNKNOWN)["reason"]
    check("syscalls:mk*=0", out, status=UNKNOWN)
    check("syscalls:mkdir=0", out, status=PASS)
    assert check("syscalls:write=100", out, status=PASS)["new"] == 100
    # Those that were recorded are too many already.
    check("syscalls=150", out, status=FAIL)
    for name in ("fstat", "FSTAT", "newfstat"):
        assert check(f"syscalls:{name}=0", out, status=FAIL)["new"] >= 100


def test_calls_that_were_recorded_and_never_made_are_zero(root, out):
    record_calls(out, "--syscalls=mkdir")
    assert check("syscalls:mkdir=0", out, status=PASS)["new"] == 0
    assert "though they were being recorded" in sanitized("report", "syscalls", out).stderr
    assert "no allocations were recorded" in sanitized("report", "heap", out).stderr


def test_a_filter_makes_a_sum_unknown(root, out):
    record_calls(out, "--syscalls=write", "--filter", "fd == 1")
    assert "fd == 1" in check("syscalls:write=0", out, status=UNKNOWN)["reason"]


def test_every_view_says_that_only_some_calls_were_recorded(root, tmp_path, server):
    some = record_calls(tmp_path / "some", "--syscalls=write")
    whole = record_calls(tmp_path / "whole", "--syscalls")
    said = "only these system calls were recorded: write"
    assert said in sanitized("report", "syscalls", some).stdout
    assert said in sanitized("report", "syscalls", "--json", some).stderr
    assert said in sanitized("report", "io", some).stdout
    assert said in sanitized("sql", some, "SELECT count(*) FROM syscalls").stderr
    assert "Recorded  syscalls: write\n" in sanitized("info", some).stdout
    assert server.open(some).read().status()["warnings"] == [said]
    assert sql.rows(some, "SELECT state, source, name FROM coverage") == [
        ("on", "syscalls", "write")
    ]
    assert sanitized("report", "syscalls", whole).stderr == ""

    rows = json.loads(sanitized("diff", "syscalls", "--json", whole, some).stdout)
    figures = {row["name"]: (row["base"], row["new"], row["verdict"]) for row in rows}
    assert figures["fsync"] == (100, None, "not_recorded")
    assert figures["write"] == (100, 100, "unchanged")
    text = sanitized("diff", "syscalls", whole, some).stdout
    assert "FELL" not in text and said in text


def test_an_empty_table_says_that_it_was_not_recorded(out):
    tracelight("record", "-o", out, "-e", "app:*", "true")
    answer = sanitized("sql", out, "SELECT count(*) FROM allocations")
    assert "no allocations were recorded" in answer.stderr


def test_what_was_left_out_for_lack_of_privilege_is_kept(public, unprivileged):
    run(*unprivileged, "record", "-o", public / "trace", "true")
    (coverage,) = json.loads(sanitized("info", "--json", public / "trace").stdout)["coverage"]
    reasons = {entry["source"]: entry["reason"] for entry in coverage["left_out"]}
    assert reasons["syscalls"] in sanitized("report", "syscalls", public / "trace").stderr
    assert "syscalls" not in {rule["source"] for rule in coverage["on"]}


def test_every_view_names_a_missed_process(out, tmp_path, server):
    covered(out, {"time_ns": 0, "on": ALL_ON}, miss("tracepoints", 71, "a\x1b[2Jb"))
    said = "a [2Jb (pid 71) is not fully covered by tracepoints: it is linked statically"
    assert said in sanitized("info", out).stdout
    assert said in sanitized("report", "spans", out).stdout
    assert said in sanitized("why", "--span", "req", out).stdout
    assert said in sanitized("diff", "spans", out, out).stdout
    assert said in check("req.p50=1s", out, status=UNKNOWN)["reason"]
    assert said in sanitized("sql", out, "SELECT count(*) FROM spans").stderr
    assert said in sanitized("sql", out, "SELECT count(*) FROM events").stderr
    assert said in sanitized("print", out).stderr
    assert said in sanitized("export", "--to", "perfetto", "-o", tmp_path / "to", out).stderr
    assert server.open(out).read().status()["warnings"] == [said]
    assert sql.rows(out, "SELECT source, pid FROM coverage WHERE state = 'missed'") == [
        ("tracepoints", 71)
    ]

    # It is no concern of other sources, or of other processes.
    check("syscalls/req=99", out, status=UNKNOWN)
    check("syscalls=9999", out, status=PASS)
    assert sanitized("report", "cpu", out).stderr == ""
    assert "pid 71" not in sanitized("report", "spans", "--pid", "7", out).stdout


def test_many_missed_processes_make_one_sentence(out):
    covered(out, {"time_ns": 0, "on": ALL_ON}, *(miss("clock-profiler", n) for n in range(1, 901)))
    (warning,) = sanitized("report", "cpu", "--json", out).stderr.splitlines()
    assert "helper (pid 4) and 896 more are not fully covered" in warning


@pytest.mark.parametrize("line", ['{"time_ns": 5, "on": [{"source"', '{"on": 3}', '{"new": 1}'])
def test_a_damaged_coverage_never_passes(out, line):
    covered(out, {"time_ns": 0, "on": ALL_ON}, line)
    reason = check("syscalls:fsync=0", out, status=UNKNOWN)["reason"]
    assert f"{out}/.tracelight/coverage: line 2: " in reason


def test_a_span_whose_tracepoints_were_off_is_not_absent(out):
    covered(out, {"time_ns": 0, "on": [{"source": "tracepoints", "names": ["app:*"]}]})
    check("app:retry.count=0", out, status=PASS)
    check("db:retry.count=0", out, status=UNKNOWN)
    check("retry.count=0", out, status=UNKNOWN)
    check("req.count=50", out, status=PASS)


def test_a_span_whose_tracepoints_were_excluded_is_not_absent(out):
    excluded = ["db:*", "app:retry_begin", "app:retry_end"]
    on = [{"source": "tracepoints", "names": ["*"], "except": excluded}]
    covered(out, {"time_ns": 0, "on": on})
    for span in ("app:retry", "retry", "db:query", "query"):
        assert "were recorded" in check(f"{span}.count=0", out, status=UNKNOWN)["reason"]
    check("app:query.count=0", out, status=PASS)
    check("req.count=50", out, status=PASS)


def test_a_sum_over_tracked_processes_is_unknown(session, puppet, out):
    session.start("tracked", out, "app:*")
    session("track", "-u", "--vpid", puppet.pid)
    for verb in ("begin", "end") * 20:
        puppet.tell(verb)
    session("destroy")
    said = "only the processes that the session tracked were recorded"
    assert said in check("work.count=20", SPAN, out, status=UNKNOWN)["reason"]
    check("work.p50=100s", SPAN, out, status=PASS)
    assert said in sanitized("report", "spans", SPAN, out).stdout
    assert "app:*, in tracked processes" in sanitized("info", out).stdout


def test_a_pack_keeps_the_coverage(out, tmp_path):
    covered(out, {"time_ns": 0, "on": ALL_ON}, miss("tracepoints", 71))
    tracelight("pack", "-o", tmp_path / "pack.tar.zst", out)
    (tmp_path / "opened").mkdir()
    run("tar", "-C", tmp_path / "opened", "-xf", tmp_path / "pack.tar.zst")
    assert "pid 71" in sanitized("info", tmp_path / "opened").stdout


def test_no_span_is_made_across_a_pause(session, puppet, out):
    session.start("paused", out, "app:*")
    for verb in ("begin", "end", "begin"):
        puppet.tell(verb)
    session("stop")
    for verb in ("end", "begin"):
        puppet.tell(verb)
    session("start")
    puppet.tell("end")
    session("destroy")
    report = sanitized("report", "spans", "--json", SPAN, out)
    (row,) = json.loads(report.stdout)
    assert (row["count"], row["across_loss"]) == (1, 1)
    assert "recording was stopped for" in report.stderr
    outcomes = sql.rows(SPAN, out, "SELECT outcome FROM spans ORDER BY ts")
    assert outcomes == [("complete",), ("across_loss",)]


def test_each_chunk_of_a_session_says_what_was_on(session, puppet, out):
    session.start("rotated", out, "app:*")
    puppet.tell("each", 0, 1)
    session("rotate")
    puppet.tell("each", 1, 1)
    session("enable-event", "-u", "test:*")
    session("destroy")
    first, second = sorted((out / "archives").iterdir(), key=lambda path: path.name[-1])
    query = "SELECT DISTINCT name FROM coverage ORDER BY name"
    assert sql.rows(first, query) == [("app:*",)]
    assert sql.rows(second, query) == [("app:*",), ("test:*",)]
    begun, earliest = sql.rows(
        second,
        "SELECT min(ts), ts_of_event FROM coverage, (SELECT min(ts) AS ts_of_event FROM events)",
    )[0]
    assert 0 < earliest - begun < 600e9
