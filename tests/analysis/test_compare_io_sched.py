"""`diff` and `check` on I/O and scheduling, with regressions planted in a real program."""

import json

import pytest

from support.generators.every_fact import write_every_fact
from support.generators.scripted import Script, by_name, report, thread
from support.process import tracelight
from support.programs import compile_program

MS = 10**6


def rows(*words):
    return {row["name"]: row for row in json.loads(tracelight("diff", "--json", *words).stdout)}


def result(rule, *words):
    (finding,) = json.loads(
        tracelight("check", "--json", "--max", rule, *words, status=None).stdout
    )
    return finding["result"]


@pytest.fixture(scope="module")
def journal(tmp_path_factory):
    return compile_program(tmp_path_factory.mktemp("journal") / "journal", "journal.c")


@pytest.fixture
def record(root, journal, tmp_path):
    def record_one(name, *options, count=150, writes=2, spin_us=0, sleep_us=200):
        command = f"echo serve {count} {writes} {spin_us} {sleep_us} | {journal} {tmp_path}/a.log"
        tracelight("record", "-o", tmp_path / name, "-e", "app:*", *options, "sh", "-c", command)
        return tmp_path / name

    return record_one


@pytest.mark.parametrize("source", [["--syscalls"], ["-i", "read-write"]])
def test_one_more_write_for_each_request(record, tmp_path, source):
    base, same = record("base", *source), record("same", *source, count=200)
    worse, log = record("worse", *source, writes=3), f"{tmp_path}/a.log"

    def figures(by, new):
        found = rows("io", "--by", by, "--per", "req", base, new)
        return {name: (row["base"], row["new"], row["verdict"]) for name, row in found.items()}

    assert figures("writes", worse)[log] == (2, 3, "rose")
    assert figures("writes", worse)["pipe"][2] == "unchanged"
    assert figures("written_bytes", worse)[log] == (200, 300, "rose")
    assert figures("written_bytes", same)[log] == (200, 200, "unchanged")
    assert log not in figures("reads", worse)
    assert result(f"io:{log}.writes/req=2", same) == "pass"
    assert result(f"io:{log}.writes/req=2", worse) == "fail"
    assert result("io.written_bytes/req=+20%", "--base", base, worse) == "fail"
    assert result("io.syncs=0", worse) == "pass"
    assert result(f"io:{log}x.writes=5", worse) == "unknown"


def test_calls_that_were_not_recorded_are_not_zero(record, tmp_path):
    base, new = record("base", "--syscalls=read"), record("new", "--syscalls")
    row = rows("io", "--by", "writes", base, new)[f"{tmp_path}/a.log"]
    assert (row["base"], row["new"], row["verdict"]) == (None, 300, "not_recorded")
    assert "only these system calls" in tracelight("diff", "io", base, new).stdout
    assert result("io.syncs=0", base) == "unknown"
    assert result("sched.running=1h", base) == "unknown"


def test_a_thread_that_computes_or_sleeps_longer(record):
    base = record("base", "-i", "default", count=60, spin_us=500)
    busier = record("busier", "-i", "default", count=60, spin_us=5000)
    sleepier = record("sleepier", "-i", "default", count=60, spin_us=500, sleep_us=10000)
    found = rows("sched", "--per", "req", base, busier)
    assert list(found)[0] == "writer" and found["writer"]["verdict"] == "rose"
    assert rows("sched", "--by", "blocked", base, sleepier)["writer"]["verdict"] == "rose"
    assert result("sched:writer.running/req=+100%", "--base", base, busier) == "fail"
    assert result("sched:writer.blocked/req=8ms", sleepier) == "fail"
    assert result("sched:writer.running=1h", base) == "pass"


def test_figures_are_those_of_the_reports(tmp_path):
    trace = write_every_fact(tmp_path)
    for by in ("running", "cpu_wait", "blocked", "runs"):
        sums = {}
        for row in report("sched", trace):
            sums[row["name"]] = sums.get(row["name"], 0) + row[by if by == "runs" else f"{by}_ns"]
        found = rows("sched", "--by", by, trace, trace)
        assert {name: row["new"] for name, row in found.items()} == sums
        assert {row["verdict"] for row in found.values()} == {"unchanged"}
    files = json.loads(tracelight("report", "io", "--json", trace).stdout)["files"]
    for by in ("time", "reads", "writes", "syncs", "read_bytes", "written_bytes"):
        key = "total_ns" if by == "time" else by
        found = {name: row["new"] for name, row in rows("io", "--by", by, trace, trace).items()}
        assert found == {row["name"] or "[unknown]": row[key] for row in files if row[key]}


def test_files_match_without_the_numbers_of_one_run(tmp_path):
    for side, n in {"a": 7, "b": 81}.items():
        script = Script(tmp_path / side)
        files = (f"pipe:[{n}]", f"/proc/{n}/stat", f"/proc/{n}/task/{n + 1}/comm", "/srv/7:[7]")
        for i, file in enumerate(files):
            script.user(i + 1, "read_write:io", thread(n), operation=0, filename=file, size=1)
        script.write()
    found = rows("io", "--by", "calls", tmp_path / "a", tmp_path / "b")
    assert {name: (row["base"], row["new"]) for name, row in found.items()} == dict.fromkeys(
        ("pipe", "/proc/PID/stat", "/proc/PID/task/TID/comm", "/srv/7:[7]"), (1, 1)
    )


def test_bytes_that_the_calls_do_not_tell_never_pass(out):
    script = Script(out)
    script.call(1, 2, "sendmmsg", thread(7), 3, fd=4)
    trace = script.write()
    assert (result("io.written_bytes=1k", trace), result("io.writes=1", trace)) == (
        "unknown",
        "pass",
    )
    assert "sendmmsg" in tracelight("diff", "io", "--by=written_bytes", trace, trace).stdout


def test_time_of_unknown_state_decides_nothing(tmp_path):
    script = Script(tmp_path / "base")
    script.switch(0, 0, 0, 7)
    script.switch(MS, 7, 1, 0)
    script.switch(50 * MS, 7, 1, 0)
    script.switch(51 * MS, 0, 0, 7)
    script.switch(52 * MS, 7, 1, 0)
    trace = script.write()
    assert by_name("sched", trace)["t7"]["unknown_ns"] == 49 * MS
    assert result("sched:t7.running=10ms", trace) == "unknown"
    assert result("sched:t7.running=60ms", trace) == "pass"
    script = Script(tmp_path / "new")
    script.switch(0, 0, 0, 7)
    script.switch(40 * MS, 7, 1, 0)
    assert result("sched:t7.running=+0%", "--base", trace, script.write()) == "unknown"


def test_a_path_needs_a_figure(out):
    refusal = tracelight("check", "--max", "io:/srv/data=1ms", out, status=2)
    assert "a file needs a figure" in refusal.stderr


def stall(folder, length_ns):
    """One thread sleeps once, and another waits as long in one of its two syncs."""
    script = Script(folder)
    script.switch(0, 0, 0, 7)
    script.switch(MS, 7, 1, 0)
    script.call(2 * MS, 3 * MS, "fsync", thread(8), 0, fd=4)
    script.call(4 * MS, length_ns, "fsync", thread(8), 0, fd=4)
    script.kernel(MS + length_ns, "sched_waking", None, 0, comm="t7", tid=7)
    script.switch(MS + length_ns + 1000, 0, 0, 7)
    script.switch(2 * MS + length_ns, 7, 1, 0)
    return script.write()


@pytest.mark.parametrize("kind, by", [("sched", "blocked"), ("io", "time")])
def test_one_long_stall_is_never_called_unchanged(tmp_path, kind, by):
    base, same, worse = (
        [stall(tmp_path / f"{ms}-{i}", (ms + i) * MS) for i in range(5)] for ms in (200, 201, 3000)
    )
    bases = [f"--base={path}" for path in base]

    def first(*words):
        return next(iter(rows(kind, "--by", by, *words).values()))

    assert first(*bases, *worse)["verdict"] == "rose"
    assert first(*bases[:3], *worse[:3])["verdict"] == "rose"
    assert first(*bases, *same)["verdict"] == "unchanged"
    assert result(f"{kind}.{by}=+10%", *bases, *worse) == "fail"
    assert result(f"{kind}.{by}=+10%", *bases, *same) == "pass"
    lone = first(base[0], worse[0])
    assert (lone["verdict"], lone["noise"]) == ("unknown", None)
    text = tracelight("diff", kind, "--by", by, base[0], worse[0])
    assert "too few" in text.stdout.splitlines()[3] and "three or more runs" in text.stderr


def test_a_name_that_matches_no_row_never_passes(tmp_path):
    for side, files in {"base": ["/srv/old", "/srv/db/log"], "new": ["db/log"]}.items():
        script = Script(tmp_path / side)
        for i, file in enumerate(files):
            script.user(i + 1, "read_write:io", thread(7), operation=0, filename=file, size=1)
        script.write()
    base, new = tmp_path / "base", tmp_path / "new"
    said = tracelight("check", "--max", "io:/srv/db/log.calls=0", new, status=5).stdout
    assert "it has db/log" in said
    assert result("io:/srv/db/log.calls=0", "--base", base, new) == "unknown"
    assert result("io:/srv/old.calls=0", new) == "unknown"
    assert result("io:/srv/old.calls=0", "--base", base, new) == "pass"
    assert result("io:db/log.syncs=0", new) == "pass"
    trace = write_every_fact(tmp_path / "all")
    for rule in ("sched:nosuch.cpu_wait", "cpu:nosuch", "locks:nosuch", "heap:nosuch"):
        assert "called 'nosuch'" in tracelight("check", f"--max={rule}=0", trace, status=5).stdout
