"""The server's reports, comparisons, `why` and SQL, against the commands' answers."""

import contextlib
import json
import socket
import time
from pathlib import Path

import pytest

from support.generators.every_fact import write_every_fact
from support.generators.scripted import Script, thread
from support.paths import TRACELIGHT
from support.process import tracelight, wait_until
from support.programs import compile_program
from support.recording import recording
from support.sessions import Puppet
from support.web import Server, Trace

KINDS = ["cpu", "heap", "locks", "spans", "syscalls", "io", "sched"]
VALUE_TYPES = {
    **dict.fromkeys(("text", "source", "binary"), str),
    **dict.fromkeys(("number", "id", "time"), int),
    **dict.fromkeys(("stack", "histogram", "table"), list),
    **dict.fromkeys(("fields", "object"), dict),
    "flag": bool,
}


def command_answer(*words):
    result = tracelight(*words, "--json")
    notes = f"\n{result.stderr}".rstrip("\n").split("\ntracelight: ")[1:]
    return {"report": json.loads(result.stdout), "notes": notes}


def report_of(trace, kind, **query):
    answer = trace.get("report", kind=kind, **query)
    assert_described(answer["report"], answer.pop("columns"))
    return answer


def assert_described(value, columns):
    by_key = {column["key"]: column for column in columns}
    for row in value if isinstance(value, list) else [value]:
        for key, cell in row.items():
            column = by_key[key]
            assert cell is None or isinstance(cell, VALUE_TYPES[column["type"]]), column
            assert (column.get("unit") == "bytes") == key.endswith("_bytes"), column
            if cell and "columns" in column:
                assert_described(cell, column["columns"])


@pytest.mark.parametrize("is_lossy", [False, True])
def test_every_report_and_comparison_is_the_commands(server, tmp_path, is_lossy):
    paths = [write_every_fact(tmp_path / f"run{seed}", seed, is_lossy=is_lossy) for seed in (1, 2)]
    base, new = map(server.open, paths)
    kinds = server.get("reports")["reports"]
    assert [kind["name"] for kind in kinds] == new.status()["reports"] == KINDS
    for kind in kinds:
        name = kind["name"]
        assert report_of(new, name) == command_answer("report", name, paths[1])
        assert report_of(new, name, pid="1,2") == command_answer(
            "report", name, "--pid=1,2", paths[1]
        )
        for figure in kind["figures"]:
            answer = new.get("diff", kind=name, by=figure["name"], base=base.status()["id"])
            assert answer == command_answer("diff", name, "--by", figure["name"], *paths)
            assert {row["unit"] for row in answer["report"]} == {figure["unit"]}
    assert "not 'x'" in new.get("report", kind="io", tid="x", status=400)["error"]


@pytest.mark.parametrize("cache", ["off", "always"])
def test_the_reports_that_are_offered_do_not_depend_on_the_cache(tmp_path, cache):
    script = Script(tmp_path / "trace")
    script.call(1, 2, "fsync", thread(7), 0, fd=3)
    script.call(3, 4, "readlink", thread(7), 0)
    path, home, env = script.write(), tmp_path / "home", {"TRACELIGHT_CACHE": cache}
    tracelight("report", "io", path, env=env | {"TRACELIGHT_HOME": str(home)})
    for _ in range(2):
        with Server(home, TRACELIGHT, "ui", "--no-open", env=env) as server:
            assert server.open(path).status()["reports"] == ["syscalls", "io"]


@pytest.fixture(scope="module")
def journal(tmp_path_factory):
    return compile_program(tmp_path_factory.mktemp("journal") / "journal", "journal.c")


QUERIES = [
    "SELECT ts, duration_ns, name, thread, outcome FROM spans ORDER BY ts",
    "SELECT name, count(*) FROM events GROUP BY name ORDER BY name",
]


def query(trace, text):
    answer = trace.server.ask("POST", f"{trace.route}/query", {"query": text})
    cells = (
        [int(cell["integer"]) if isinstance(cell, dict) else cell for cell in row]
        for row in answer["rows"]
    )
    return [dict(zip(answer["columns"], row, strict=True)) for row in cells]


def assert_same_as_commands(trace, path, requests, kinds, queries=QUERIES):
    """Once the program is at rest, and the trace and the server have caught up with it."""

    def has_caught_up():
        events = json.loads(tracelight("info", "--json", path).stdout)["events"]
        spans = {row["name"]: row for row in command_answer("report", "spans", path)["report"]}
        time.sleep(0.3)  # for the recorder to write what it still has
        return (
            spans.get("app:req", {}).get("count") == requests
            and trace.status()["events"] == events
            and json.loads(tracelight("info", "--json", path).stdout)["events"] == events
        )

    wait_until(has_caught_up, "the trace to settle")
    for kind in kinds:
        assert report_of(trace, kind) == command_answer("report", kind, path), kind
    assert trace.get("diff", kind="spans") == command_answer("diff", "spans", path, path)
    assert trace.get("spans", name="app:req")["count"] == requests
    for number in (1, requests):
        wanted = command_answer("why", "--span=app:req", f"--id={number}", path)["report"]
        assert trace.get("why", name="app:req", id=number)["why"] == wanted
    for text in queries:
        assert query(trace, text) == command_answer("sql", path, text)["report"], text


def follow(server, path):
    return Trace(server, server.ask("POST", "traces", {"path": str(path)})["id"])


def test_a_recording_that_grows(root, server, journal, out, tmp_path):
    queries = [
        *QUERIES,
        "SELECT ts, duration_ns, name, file, outcome FROM syscalls"
        " WHERE ts % 3 = 0 OR outcome != 'complete' ORDER BY ts, tid",
        "SELECT ts, duration_ns, tid, state FROM thread_states ORDER BY ts, tid, state",
        "SELECT tid, name FROM threads ORDER BY tid, name",
        "SELECT function, count(*) FROM samples JOIN stacks USING (stack) GROUP BY 1 ORDER BY 1",
    ]
    words = ("-e", "app:*", "-i", "default,heap,locks,off-cpu", journal, tmp_path / "log")
    with recording(out, *words) as live:
        program = Puppet(live.process)
        program.tell("serve", 20, 2, 500, 100)
        trace = follow(server, out)
        assert_same_as_commands(trace, out, 20, KINDS, queries)
        program.tell("begin")
        # These fill several blocks of the store, after the first questions borrowed a part of one.
        program.tell("serve", 60, 100, 500, 100)
        assert_same_as_commands(trace, out, 80, KINDS, queries)
        assert trace.status()["state"] == "live"
        assert trace.status()["reports"][-4:] == KINDS[-4:]
        program.tell("end")
        live.stdin.close()
        live.wait()
    assert_same_as_commands(trace.read(), out, 80, KINDS, queries)


def test_questions_while_a_recording_is_busy(root, server, journal, out, tmp_path):
    with recording(out, "-e", "app:*", "-i", "default", journal, tmp_path / "log") as live:
        program = Puppet(live.process)
        program.tell("serve", 1, 2, 0, 100)
        trace = follow(server, out)
        wait_until(lambda: "spans" in trace.status()["reports"], "the first span")
        print("serve", 1500, 5, 100, 500, file=live.stdin, flush=True)
        counts = [0]
        while counts[-1] < 1501:
            (row,) = report_of(trace, "spans")["report"]
            assert row["count"] >= counts[-1] and row["unmatched_begins"] <= 1
            counts.append(row["count"])
            why = trace.get("why", name="app:req", id=row["count"])["why"]
            assert sum(part["duration_ns"] for part in why["parts"]) == why["duration_ns"]
            assert "unknown" not in [part["kind"] for part in why["parts"]], why
            (calls,) = query(trace, "SELECT count(*) AS n FROM io WHERE file LIKE '%/log'")
            assert calls["n"] >= 2 + 5 * (row["count"] - 1)
        assert len(set(counts)) > 2
        assert_same_as_commands(trace, out, 1501, ["spans", "io", "syscalls"])


def test_a_session_that_is_stopped_and_started(session, server, journal, out, tmp_path):
    program = Puppet(session.spawn(journal, tmp_path / "log"))
    session.start("s", out, "app:*")
    program.tell("serve", 10, 1, 0, 100)
    trace = follow(server, out)
    assert_same_as_commands(trace, out, 10, ["spans", "syscalls"])
    program.tell("begin")
    session("stop")
    program.tell("serve", 5, 1, 0, 100)
    assert_same_as_commands(trace, out, 10, ["spans"])
    assert report_of(trace, "spans")["report"][1]["unmatched_begins"] == 1
    session("start")
    program.tell("end")
    program.tell("serve", 7, 1, 0, 100)
    assert_same_as_commands(trace, out, 17, ["spans"])
    assert trace.status()["state"] == "live"
    assert "recording was stopped" in report_of(trace, "spans")["notes"][-1]
    session("destroy")
    assert_same_as_commands(trace.read(), out, 17, ["spans"])


def test_a_span_that_hangs_is_enough_for_a_report(session, server, journal, out, tmp_path):
    program = Puppet(session.spawn(journal, tmp_path / "log"))
    session.start("s", out, "app:*")
    program.tell("begin")
    trace = follow(server, out)
    wait_until(lambda: trace.status()["reports"] == ["spans"], "the report to be offered", 20)
    (row,) = report_of(trace, "spans")["report"]
    assert (row["name"], row["unmatched_begins"]) == ("app:flush", 1)


def test_a_span_whose_end_is_switched_on_later(session, server, journal, out, tmp_path):
    program = Puppet(session.spawn(journal, tmp_path / "log"))
    session.start("s", out, "app:req_*,app:flush_begin")
    program.tell("serve", 1, 1, 0, 100)
    program.tell("begin")
    trace = follow(server, out)
    assert_same_as_commands(trace, out, 1, ["spans"])
    session("enable-event", "-u", "app:flush_end")
    for _ in range(3):
        program.tell("begin")
        program.tell("end")

    def counts():
        return {row["name"]: row["count"] for row in report_of(trace, "spans")["report"]}

    wait_until(lambda: counts() == {"app:req": 1, "app:flush": 3}, "the spans", 20)


@pytest.fixture(scope="module")
def long_trace(tmp_path_factory):
    folder = tmp_path_factory.mktemp("long")
    program = compile_program(folder / "nested", "nested_spans.c")
    tracelight("record", "-o", folder / "trace", "--blocking", "-e", "app:*", program, 1, 400_000)
    return folder / "trace"


@contextlib.contextmanager
def asking(server, route):
    """Send a request, and hang up on leaving the block."""
    with socket.create_connection(("127.0.0.1", server.port)) as connection:
        head = f"Host: 127.0.0.1:{server.port}\r\nAuthorization: Bearer {server.token}\r\n"
        connection.sendall(f"GET /api/v1/{route} HTTP/1.1\r\n{head}\r\n".encode())
        yield


def test_progress_and_cancelling(long_trace, tmp_path):
    off = {"TRACELIGHT_CACHE": "off"}
    with Server(tmp_path, TRACELIGHT, "ui", "--no-open", env=off) as server:
        trace = server.open(long_trace)
        seen = []

        def progress():
            seen.append(server.get("progress", ticket=7)["progress"])
            return seen[-1]

        def bytes_read():
            return int(Path(f"/proc/{server.process.pid}/io").read_text().split()[1])

        before = bytes_read()
        trace.get("diff", kind="spans")
        whole = bytes_read() - before
        assert progress() is None
        with asking(server, f"{trace.route}/diff?kind=spans&ticket=7"):
            wait_until(progress, "some progress", pause=0)
        wait_until(lambda: progress() is None, "the request to end")
        known = [each for each in seen if each is not None]
        assert known == sorted(known) and 0 < known[-1] < 1
        assert bytes_read() - before - whole < 0.9 * whole
        assert not Path(
            f"/proc/{server.process.pid}/task/{server.process.pid}/children"
        ).read_text()


def test_a_question_waits_for_the_timelines_own_pass(long_trace, tmp_path):
    with Server(tmp_path, TRACELIGHT, "ui", "--no-open") as server:
        answer = report_of(follow(server, long_trace), "spans")
    assert answer == command_answer("report", "spans", long_trace)


def test_a_large_report_leaves_no_memory_behind(out, tmp_path):
    script = Script(out)
    for i in range(40_000):
        script.user(i + 1, "read_write:io", thread(7), operation=0, filename=f"/{i:0400}", size=1)
    with Server(tmp_path / "home", TRACELIGHT, "ui", "--no-open") as server:
        trace = server.open(script.write(packet_events=1000))
        trace.get("report", kind="io", to=2)
        before_mib = server.memory_mib("RssAnon")
        for _ in range(3):
            assert len(trace.get("report", kind="io")["report"]["files"]) == 40_000
        assert server.memory_mib() > before_mib + 40
        wait_until(lambda: server.memory_mib("RssAnon") < before_mib + 8, "memory to fall", 10)
