"""How events pair into spans."""

import collections
import json

import pytest

from support.generators.scripted import EPOCH_NS, Script, by_name, report, thread
from support.paths import SANITIZED_TRACELIGHT, TRACELIGHT
from support.process import run, tracelight
from support.programs import compile_program
from support.recording import record


@pytest.fixture
def script(out):
    return Script(out)


def durations(row):
    return [slow["duration_ns"] for slow in row["slowest"]]


def unmatched(row):
    return row["unmatched_begins"], row["unmatched_ends"], row["reused_ids"]


def test_spans_nest_by_thread(script):
    one, two = thread(1), thread(2, 1)
    for time, event, who in [
        (1, "app:walk_end", one),
        (10, "app:walk_begin", one),
        (11, "app:walk_begin", two),
        (12, "app:walk_begin", one),
        (13, "db:query_entry", one),
        (15, "app:walk_end", one),
        (20, "db:query_exit", one),
        (30, "app:walk_end", one),
        (40, "app:lone_begin", one),
        (50, "app:process_exit", one),
    ]:
        script.user(time, event, who)
    rows = by_name("spans", script.write())
    assert {name: durations(row) for name, row in rows.items()} == {
        "app:walk": [20, 3],
        "db:query": [7],
    }
    assert (rows["app:walk"]["count"], unmatched(rows["app:walk"])) == (2, (1, 1, 0))


def test_recursion_counts_once(script):
    edges = [(10, "a_begin"), (20, "b_begin"), (30, "a_begin"), (32, "a_begin"), (34, "a_end")]
    edges += [(40, "a_end"), (50, "a_begin"), (55, "a_end"), (60, "b_end"), (70, "a_end")]
    # Those inside one that never ends still count.
    edges += [(80, "a_begin"), (81, "a_begin"), (82, "a_begin"), (83, "a_end"), (85, "a_end")]
    for time, event in edges:
        script.user(time, f"app:{event}", thread(1))

    def row(option=None, time=0):
        words = (option, f"{EPOCH_NS // 10**9}.{time:09}") if option else ()
        return by_name("spans", script.write(), *words)["app:a"]

    assert (row()["count"], row()["total_ns"], row()["max_ns"]) == (6, 60 + 4, 60)
    assert row("--end", 31)["total_ns"] == 60
    assert row("--begin", 25)["total_ns"] == 10 + 5 + 4
    assert (row("--begin", 33)["under_way"], row("--begin", 33)["under_way_ns"]) == (3, 70 - 33)


def self_times(*words):
    return {name: row["self_ns"] for name, row in by_name("spans", *words).items()}


def test_self_time_leaves_out_what_is_inside_in_the_same_thread(script):
    edges = [(10, "a_begin"), (20, "b_begin"), (30, "a_begin"), (34, "a_end"), (60, "b_end")]
    edges += [(63, "c_begin"), (65, "c_end"), (70, "a_end")]
    for time, event in edges:
        script.user(time, f"app:{event}", thread(1))
        script.user(time + 1, f"app:{event}", thread(2, 1))
    trace = script.write()
    assert self_times(trace) == {"app:a": 2 * (10 + 4 + 3 + 5), "app:b": 2 * 36, "app:c": 2 * 2}
    assert self_times(trace, "--tid", 2) == {"app:a": 22, "app:b": 36, "app:c": 2}
    # Like its duration, a span's self time is whole if it began in the range.
    assert self_times(trace, "--tid", 1, "--end", f"{EPOCH_NS // 10**9}.{25:09}") == {
        "app:a": 18,
        "app:b": 36,
    }
    assert self_times(trace, "--tid", 1, "--begin", f"{EPOCH_NS // 10**9}.{25:09}")["app:a"] == 4
    lines = tracelight("report", "spans", "--tid", 1, trace).stdout.splitlines()
    assert lines[0].split()[:4] == ["Span", "Count", "Self", "Total"]
    assert lines[1].split()[:6] == ["app:a", "2", "22", "ns", "60", "ns"]


def test_self_time_of_spans_that_overlap_or_never_end(script):
    edges = [(10, "a_begin"), (12, "b_begin"), (15, "c_begin"), (20, "b_end"), (27, "c_end")]
    edges += [(31, "lone_begin"), (40, "b_begin"), (41, "b_end"), (50, "a_end"), (60, "lone_x")]
    for time, event in edges:
        script.user(time, f"app:{event}", thread(1))
    script.user(61, "app:lone_end", thread(2))
    assert self_times(script.write()) == {"app:a": 2 + 4, "app:b": 4, "app:c": 12, "app:lone": 0}


def test_spans_that_are_matched_by_id_have_no_self_time(script):
    script.user(10, "app:a_begin", thread(1))
    script.user(12, "app:job_begin", thread(1), span_id=7)
    script.user(15, "app:job_end", thread(1), span_id=7)
    script.user(20, "app:a_end", thread(1))
    assert self_times(script.write()) == {"app:a": 10, "app:job": None}


def test_a_rule_reaches_across_exec(script):
    script.user(5, "app:job_begin", thread(1))
    script.user(6, "app:launch", thread(1))
    script.kernel(10, "sched_process_exec", thread(1), filename="/bin/x", tid=1, old_tid=1)
    script.user(20, "app:job_end", thread(1))
    script.user(26, "app:ready", thread(1))
    script.kernel(50, "sched_process_exit", thread(1), tid=1)
    rules = ("--span", "p=sched_process_exec..sched_process_exit", "--span", "up=launch..ready")
    rows = by_name("spans", script.write(), *rules)
    assert {name: durations(row) for name, row in rows.items()} == {
        "p": [40],
        "up": [20],
        "app:job": [],
    }


@pytest.mark.parametrize(
    ("rule", "expected"),
    [("s=syscall_entry_a..syscall_entry_b/fd", [30, 10]), ("s=issue..complete/sector", [7])],
)
def test_descriptors_belong_to_a_process_and_the_kernels_ids_to_none(script, rule, expected):
    script.kernel(10, "syscall_entry_a", thread(1), fd=3)
    script.kernel(20, "syscall_entry_a", thread(2), fd=3)
    script.kernel(25, "syscall_entry_b", thread(3), fd=3)
    script.kernel(30, "syscall_entry_b", thread(2), fd=3)
    script.kernel(40, "syscall_entry_b", thread(1), fd=3)
    script.kernel(50, "issue", thread(1), sector=8)
    script.kernel(57, "complete", thread(2), sector=8)
    assert durations(report("spans", script.write(), "--span", rule)[0]) == expected


def test_span_ids_match_across_the_threads_of_one_process(script):
    script.user(10, "app:job_begin", thread(1), span_id=7)
    script.user(11, "app:job_begin", thread(5), span_id=7)
    script.user(12, "app:job_begin", thread(1), span_id=8)
    script.user(13, "app:job_begin", thread(1), span_id=8)
    script.user(14, "app:job_end", thread(9), span_id=7)
    script.user(20, "app:job_end", thread(2, 1), span_id=7)
    script.user(33, "app:job_end", thread(3, 1), span_id=8)
    script.user(41, "app:job_end", thread(6, 5), span_id=7)
    (row,) = report("spans", script.write())
    assert (durations(row), unmatched(row)) == ([30, 20, 10], (0, 1, 1))
    assert [slow["fields"] for slow in row["slowest"]] == [{"span_id": n} for n in (7, 8, 7)]


@pytest.fixture
def requests(script):
    script.user(10, "client:send", thread(1), id="a")
    script.user(12, "client:send", thread(1), id="b")
    script.user(15, "server:receive", thread(2), id="b")
    script.user(16, "server:send", thread(2), id="b")
    script.user(40, "server:receive", thread(2), id="a")
    return script.write()


def test_rules(requests):
    rules = ["--span", "wire=client:send..receive/id", "--span", "period=receive..receive"]
    rows = by_name("spans", requests, *rules)
    assert (durations(rows["wire"]), durations(rows["period"])) == ([30, 3], [25])
    assert list(by_name("spans", requests, *rules, "--span", "period")) == ["period"]


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("x=send..receive", "could be"),
        ("x=client:send..recieve", "no event called 'recieve'; it has server:receive"),
        ("x=client:send..receive/key", "client:send has no number or text called 'key'"),
    ],
)
def test_a_rule_that_does_not_fit_is_refused(requests, rule, message):
    result = run(SANITIZED_TRACELIGHT, "report", "spans", "--span", rule, requests, status=1)
    assert message in result.stderr


@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_stored_rules_as_an_editor_saves_them(requests, line_end):
    (requests / ".tracelight").mkdir()
    lines = ["\ufeffwire = client:send .. receive / id", "", "nonsense", "gone=a..b"]
    (requests / ".tracelight" / "spans").write_bytes(line_end.join(lines).encode())
    assert durations(by_name("spans", requests / "ust")["wire"]) == [30, 3]
    warnings = run(SANITIZED_TRACELIGHT, "report", "spans", requests).stderr
    assert "spans: line 3: span 'nonsense'" in warnings and "span 'gone'" in warnings
    replaced = by_name("spans", requests, "--span", "wire=receive..server:send")
    assert durations(replaced["wire"]) == [1]


def test_a_rule_replaces_the_default_pairing_of_its_events(script):
    script.user(1, "app:job_begin", thread(1), n=1)
    script.user(5, "app:job_end", thread(2, 1), n=1)
    assert list(by_name("spans", script.write(), "--span", "job=job_begin..job_end/n")) == ["job"]
    assert list(by_name("spans", script.write(), "--span", "job")) == ["app:job"]


def test_spans_without_thread_ids_come_with_a_caveat(script):
    script.user(1, "app:job_begin")
    script.user(5, "app:job_end", None, 1)
    result = run(SANITIZED_TRACELIGHT, "report", "spans", script.write())
    assert "no vtid context" in result.stderr and "4 ns" in result.stdout


@pytest.fixture(scope="module")
def nested_spans(tmp_path_factory):
    return compile_program(tmp_path_factory.mktemp("spans") / "nested", "nested_spans.c")


def test_real_spans_of_many_threads(out, nested_spans):
    record(out, "-e", "app:*", "--blocking", nested_spans, 256, 20)
    rows = by_name("spans", out)
    assert {name: (row["count"], unmatched(row)) for name, row in rows.items()} == {
        "app:outer": (256 * 20, (0, 0, 0)),
        "app:inner": (256 * 40, (0, 0, 0)),
    }
    assert rows["app:outer"]["total_ns"] > rows["app:inner"]["total_ns"]


@pytest.mark.usefixtures("root")
@pytest.mark.parametrize(("option", "kind"), [("-e*", "spans"), ("--syscalls=read", "syscalls")])
def test_real_containers_with_the_same_ids_are_told_apart(out, tmp_path, option, kind):
    app = compile_program(tmp_path / "app", "overlapping_containers.c")
    record(out, option, app)
    (row,) = report(kind, out, "--pid", 1)
    assert (row["count"], row["unmatched_begins"], row["unmatched_ends"]) == (2, 0, 0)
    # The first to begin is also the first to end, which it would not be if they were one thread.
    first, second = sorted(
        (s["begin_ns"], s["begin_ns"] + s["duration_ns"]) for s in row["slowest"]
    )
    assert first[0] < second[0] < first[1] < second[1]


def test_spans_across_real_loss_are_marked_and_left_out(out, nested_spans):
    tiny = ["--subbuf-size", "4k", "--num-subbuf", "4"]
    trace = record(out, "-e", "app:*", *tiny, nested_spans, 256, 2000)
    assert trace.discarded

    # An end with another round than its beginning is a pair that only the loss has made.
    lines = tracelight("print", "--format=json", "--durations", "--event=app:outer*", out).stdout
    entered, trusted, marked, false_pairs = collections.defaultdict(list), [], 0, 0
    for event in map(json.loads, lines.splitlines()):
        stack, round_ = entered[event["context"]["vtid"]], event["payload"]["round"]
        if event["event"] == "app:outer_begin":
            stack.append((round_, event["time_ns"]))
        elif stack:
            (first_round, begin_ns), (end,) = stack.pop(), event["ends"]
            false_pairs += first_round != round_
            marked += end["across_loss"]
            if not end["across_loss"]:
                assert first_round == round_
                trusted.append(event["time_ns"] - begin_ns)

    row = by_name("spans", out)["app:outer"]
    assert (row["count"], row["total_ns"]) == (len(trusted), sum(trusted))
    assert row["across_loss"] == marked >= false_pairs and marked and trusted


@pytest.mark.full
def test_ends_that_never_come_do_not_fill_the_memory(out, nested_spans):
    tracelight("record", "-o", out, "-e", "app:*", "--blocking", nested_spans, 1, 3_000_000)
    rule = "--span=leak=inner_begin..outer_end"
    words = ["prlimit", f"--data={200 << 20}", TRACELIGHT, "report", "spans", "--json", rule, out]
    result = run(*words)
    row = next(row for row in json.loads(result.stdout) if row["name"] == "leak")
    assert (row["count"], row["unmatched_begins"]) == (3_000_000, 3_000_000)
    assert "the oldest count as unfinished" in result.stderr
