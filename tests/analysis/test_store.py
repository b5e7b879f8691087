"""
The store never changes an answer.

The streaming path is the oracle. Each question is asked with TRACELIGHT_CACHE=off, and must get the
same output, messages and exit status from a store, whatever state that is in.
"""

import fcntl
import functools
import json
import os
import re
import shutil
import signal
import struct
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from random import Random

import pytest

from support.generators.every_fact import write_every_fact
from support.generators.scripted import Script, thread
from support.paths import SANITIZED_TRACELIGHT, TRACELIGHT
from support.process import run, wait_until
from support.programs import compile_program
from support.recording import record, record_services, recording
from support.web import Server, Trace

REPORTS = ("syscalls", "spans", "sched", "cpu", "heap", "locks", "io")
TIMED_TABLES = ("syscalls", "spans", "thread_states", "lock_waits", "lock_holds", "io", "sleeps")
TABLES = (*TIMED_TABLES, "unmatched_exits", "allocations", "samples")
FIGURES = {
    "cpu": ("self", "total"),
    "spans": ("p50", "p99", "count", "total", "mean", "max"),
    "syscalls": ("count", "total", "p90"),
    "heap": ("allocated", "count", "peak", "leaked"),
    "locks": ("total", "count"),
    "io": ("time", "calls", "written_bytes"),
    "sched": ("running", "cpu_wait", "blocked", "runs"),
}
RULE = "served=app:accept..app:reply/id"
RULES = (
    "reading=syscall_entry_read..syscall_exit_read",
    "turn=sched_switch..sched_switch",
    "waiting=locks:block..locks:wait/lock",
)
# A pass that such a query cuts short cannot warn of later loss or damage, so only its rows count.
EARLY_END = "LIMIT 7"
WRITES = "write,writev,pwrite64,pwritev,ftruncate,rename,renameat,renameat2,link,linkat"


def usual_questions(trace):
    """Between them they use every kind of fact, and none needs the trace's events again."""
    return [
        *(("report", kind, "--json", trace) for kind in REPORTS),
        ("why", "--span", "app:request", "--percentile", 90, trace),
        ("diff", "syscalls", "--per", "app:request", trace, trace),
        ("export", "--to", "folded", trace),
        *(("sql", trace, f"SELECT ts, tid, thread FROM {table}") for table in TABLES),
    ]


class Home:
    """Call it to ask a question. `before` is a command that runs the program."""

    def __init__(self, path, mode="always", program=TRACELIGHT):
        self.path, self.program = path, program
        self.env = {"TRACELIGHT_HOME": str(path), "TRACELIGHT_CACHE": mode}

    def __call__(self, question, before=(), program=None):
        done = run(*before, program or self.program, *question, env=self.env, status=None)
        if str(question[-1]).endswith(EARLY_END) and done.returncode in (0, 3):
            return 0, "", done.stdout.split("\n")
        return done.returncode, done.stderr, done.stdout.split("\n")

    def files(self):
        return sorted(path for path in (self.path / "cache").rglob("*") if path.is_file())

    def versions(self):
        return {path: (path.stat().st_ino, path.read_bytes()) for path in self.files()}

    def strace(self, *options):
        # LeakSanitizer cannot run under strace.
        log = ("-o", self.path.with_suffix(".strace"), "-E", "ASAN_OPTIONS=detect_leaks=0")
        return ("strace", "-f", "-qq", "-y", "-s0", *log, *options)

    def calls(self, question, names):
        """The answer, and the lines that strace gives for those system calls."""
        answer = self(question, self.strace("-e", f"trace={names}", "-z"))
        return answer, self.path.with_suffix(".strace").read_text().splitlines()

    def share_read(self, question, trace):
        """The answer, and how much of the trace's streams was read for it."""
        answer, lines = self.calls(question, "read,readv,pread64,preadv")
        streams = {str(path): path.stat().st_size for path in trace.rglob("channel0_?")}
        found = (re.search(r"\(\d+<(.*?)>.* = (\d+)$", line) for line in lines)
        read = sum(int(each[2]) for each in found if each and each[1] in streams)
        return answer, read / sum(streams.values())


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path / "home")


@pytest.fixture(scope="module")
def streamed(tmp_path_factory):
    return Home(tmp_path_factory.mktemp("oracle") / "home", "off")


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    """It has more calls, spans and states than fit in a block of the store."""
    return write_every_fact(tmp_path_factory.mktemp("trace"), steps=100_000)


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    return write_every_fact(tmp_path_factory.mktemp("small"), seed=2, is_lossy=True)


@pytest.fixture(scope="module")
def expected(streamed):
    """The oracle's answer, for the traces that no test changes."""

    @functools.cache
    def answer(question):
        result = streamed(question)
        assert result[0] == 0 and len(result[2]) > 1, result
        return result

    return answer


def check(home, expected, questions, **options):
    for question in questions:
        assert home(question, **options) == expected(question), question


class Questions:
    """Random questions about a trace, with times and ids that are in it."""

    def __init__(self, trace, streamed, seed):
        def rows(query):
            _, _, lines = streamed(("sql", "--json", trace, query))
            return [tuple(row.values()) for row in json.loads("".join(lines))]

        self.trace, self.dice = trace, Random(seed)
        self.spans = rows("SELECT ts, ts + duration_ns, name FROM spans WHERE outcome = 'complete'")
        self.threads = rows("SELECT pid, tid, kernel_pid, kernel_tid FROM threads WHERE pid")
        self.counts = Counter(name for _, _, name in self.spans)
        self.rules = RULES + (RULE,) * ("app:request" in self.counts)

    def pick(self, *choices):
        return self.dice.choice(choices)

    def maybe(self, *words, chance=0.4):
        return words if self.dice.random() < chance else ()

    def times(self):
        """A range that ends on the edges of spans or just beside them. It is often short."""
        first = self.dice.choice(self.spans)
        last = self.pick(first, self.dice.choice(self.spans))
        edges = (self.dice.choice(span[:2]) + self.pick(-1, 0, 0, 1) for span in (first, last))
        return sorted(edges)

    def range(self):
        return [f"{ns // 10**9}.{ns % 10**9:09}" for ns in self.times()]

    def scope(self):
        (begin, end), ids = self.range(), self.dice.choice(self.threads)
        return (
            *self.maybe("--begin", begin, chance=0.6),
            *self.maybe("--end", end, chance=0.6),
            *self.maybe("--pid", self.pick(*ids[::2]) or ids[0], chance=0.2),
            *self.maybe("--tid", self.pick(*ids[1::2]) or ids[1], chance=0.2),
        )

    def rule(self):
        return self.maybe("--span", self.pick(*self.rules), chance=0.25)

    def report(self):
        kind = self.pick(*REPORTS)
        own = self.rule() if kind == "spans" else self.maybe("--growth") if kind == "heap" else ()
        return ("report", kind, *own, *self.maybe("--json"), *self.scope(), self.trace)

    def why(self):
        name = self.pick(*self.counts)
        choice = self.pick(
            (),
            ("--id", self.dice.randint(1, self.counts[name])),
            ("--percentile", self.dice.randint(1, 1000) / 10),
        )
        span = self.rule() or ("--span", name)
        return ("why", *span, *choice, *self.maybe("--json"), self.trace)

    def diff(self):
        kind = self.pick(*FIGURES)
        figure = self.pick(("--by", self.pick(*FIGURES[kind])), ("--per", self.pick(*self.counts)))
        ranges = (self.maybe(f"--{side}-range", ",".join(self.range())) for side in ("base", "new"))
        options = (*figure, *sum(ranges, ()), *self.rule(), *self.maybe("--json"))
        return ("diff", kind, *options, self.trace, self.trace)

    def check(self):
        name = self.pick(*self.counts)
        limits = (f"{name}.p99=1ms", f"syscalls/{name}=9", "heap.leaked=1M", "locks.total=20ms")
        limits += (f"io.syncs/{name}=1", "sched.cpu_wait=50ms")
        return ("check", "--max", self.pick(*limits), *self.maybe("--json"), self.trace)

    def export(self):
        return ("export", "--to", self.pick("folded", "pprof"), *self.scope(), self.trace)

    def sql(self):
        (begin, end), (_, tid, _, _) = self.times(), self.dice.choice(self.threads)
        table, timed = self.pick(*TABLES), self.pick(*TIMED_TABLES)
        conditions = (
            *self.maybe(f"ts {self.pick('>', '>=')} {begin}", chance=0.7),
            *self.maybe(f"ts {self.pick('<', '<=')} {end}", chance=0.7),
            *self.maybe(self.pick(f"tid = {tid}", "thread = 'renamed'", "thread LIKE 'w%'")),
        )
        where = " AND ".join(conditions) or "1"
        key = self.pick("tid", "thread", "pid, thread")
        query = self.pick(
            f"SELECT * FROM {table} WHERE {where}",
            f"SELECT * FROM {table} WHERE {where} {EARLY_END}",
            f"SELECT * FROM {self.pick('threads', 'stacks', 'coverage')}",
            f"SELECT {key}, count(*), min(ts), max(ts) FROM {table} WHERE {where} GROUP BY {key}",
            f"SELECT {key}, sum(duration_ns), avg(duration_ns), count(duration_ns), "
            f"percentile(duration_ns, 99) FROM {timed} WHERE {where} GROUP BY {key}",
            f"SELECT * FROM {timed} WHERE {where} ORDER BY duration_ns DESC, ts, tid LIMIT 10",
            f"SELECT median(duration_ns), count(*) FROM {timed} WHERE {where}",
            f"SELECT name, file, error, count(*) FROM syscalls WHERE {where} GROUP BY 1, 2, 3",
            f"SELECT ts, path FROM samples JOIN stacks USING (stack) WHERE {where} ORDER BY 1, 2",
            f"SELECT next_comm, count(*) FROM sched_switch WHERE {where} GROUP BY next_comm",
            "SELECT s.ts, count(*), sum(t.duration_ns) FROM "
            f"(SELECT * FROM spans WHERE {where} LIMIT 40) s JOIN {timed} t ON t.tid = s.tid "
            "AND t.ts BETWEEN s.ts AND s.ts + s.duration_ns GROUP BY s.ts",
        )
        return ("sql", *self.rule(), self.pick("--json", "--csv"), self.trace, query)

    def next(self):
        kinds = (self.report, self.sql, self.why, self.diff, self.check, self.export)
        return self.dice.choices(kinds, (6, 6, 3, 2, 1, 1))[0]()


def damaged(folder):
    stream = write_every_fact(folder, seed=4) / "kernel" / "channel0_1"
    data = stream.read_bytes()
    stream.write_bytes(data[: len(data) // 2] + bytes(3000) + data[len(data) // 2 + 3000 :])
    return folder


def two_hosts(folder):
    """Their threads have the same ids."""
    write_every_fact(folder / "north", seed=6)
    for metadata in write_every_fact(folder / "south", seed=7).rglob("metadata"):
        metadata.write_text(
            metadata.read_text().replace('"box"', '"crate"').replace("0203-", "0204-")
        )
    return folder


@pytest.fixture(params=["large", "lossy", "no-dump", "damaged", "two-hosts", "pack", "recorded"])
def any_trace(request, tmp_path):
    folder = tmp_path / "trace"
    match request.param:
        case "large":
            return request.getfixturevalue("trace")
        case "lossy":
            return request.getfixturevalue("small")
        case "no-dump":
            return write_every_fact(folder, seed=3, has_dump=False, has_io_instrument=False)
        case "damaged":
            return damaged(folder)
        case "two-hosts":
            return two_hosts(folder)
        case "pack":
            words = ("--begin", "1700000000.004", "--end", "1700000000.02")
            pack = tmp_path / "part.tar.zst"
            run(TRACELIGHT, "pack", *words, "-o", pack, request.getfixturevalue("small"))
            return pack
    request.getfixturevalue("root")
    return record_services(tmp_path)


@pytest.mark.parametrize(
    ("program", "count"),
    [(TRACELIGHT, 50), pytest.param(SANITIZED_TRACELIGHT, 150, marks=pytest.mark.full)],
    ids=["quick", "sanitized"],
)
def test_random_questions(any_trace, program, count, streamed, tmp_path):
    home, answered = Home(tmp_path / "home", program=program), 0
    questions = Questions(any_trace, streamed, seed=count)
    for question in (questions.next() for _ in range(count)):
        answer = streamed(question)
        answered += answer[0] not in (1, 2)
        assert home(question) == answer, ("as it may fill the store", question)
        assert home(question) == answer, ("from the store", question)
    assert answered > count * 0.8 and home.files()


def test_later_questions_do_not_read_the_trace(trace, home, streamed, expected):
    for question in usual_questions(trace):
        assert streamed.share_read(question, trace)[1] >= 1, question
        assert home(question) == expected(question), question
        answer, share = home.share_read(question, trace)
        assert answer == expected(question) and share < 0.25, (question, share)


def test_it_is_neither_written_nor_read_when_off(small, home, expected):
    question = ("report", "syscalls", small)
    check(Home(home.path, "off"), expected, [question])
    assert not home.files()
    check(home, expected, [question])
    answer, lines = Home(home.path, "off").calls(question, "%file")
    assert answer == expected(question) and home.files()
    assert not [line for line in lines if f"{home.path}/cache" in line]


def test_only_a_large_trace_is_stored_unless_asked(small, home, expected, tmp_path, out):
    del home.env["TRACELIGHT_CACHE"]
    check(home, expected, [("report", "spans", small)] * 2)
    assert not home.files()
    program = compile_program(tmp_path / "nested_spans", "nested_spans.c")
    record(out, "-e", "app:*", "--blocking", program, 2, 60_000)
    check(home, expected, [("report", "spans", out)] * 2)
    assert home.files() and all(path.stat().st_mode & 0o077 == 0 for path in home.files())


@pytest.mark.parametrize("seed", range(6))
def test_any_question_can_come_first(seed, small, home, expected, streamed):
    """A narrow first question must not leave a store that lacks what a later one needs."""
    questions, narrow = usual_questions(small), Questions(small, streamed, seed).next()
    Random(seed).shuffle(questions)
    assert home(narrow) == streamed(narrow)
    check(home, expected, questions)


def test_the_page_leaves_what_commands_need(trace, home, streamed, expected):
    with Server(home.path, TRACELIGHT, "ui", "--no-open") as server:
        server.open(trace)
    for question in usual_questions(trace):
        answer, share = home.share_read(question, trace)
        assert answer == expected(question), question
        assert share < 0.25 or "allocations" in str(question), (question, share)
    questions = Questions(trace, streamed, seed=7)
    check(home, streamed, (questions.next() for _ in range(20)))


def rewrite(trace):
    shutil.rmtree(trace)
    write_every_fact(trace, seed=5)


def cut_a_stream(trace):
    stream = trace / "kernel" / "channel0_0"
    os.truncate(stream, stream.stat().st_size // 2)


def remove_a_stream(trace):
    (trace / "ust" / "channel0_2").unlink()


def edit_in_place(path, old, new):
    """Neither its size nor its time of modification shows it."""
    before, data = path.stat(), path.read_bytes()
    path.write_bytes(data.replace(old, new))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


CHANGES = {
    "rewritten": rewrite,
    "cut": cut_a_stream,
    "stream-removed": remove_a_stream,
    "stream-edited": lambda trace: edit_in_place(trace / "kernel/channel0_0", b"/srv/", b"/var/"),
    "metadata": lambda trace: edit_in_place(trace / "ust/metadata", b"app:parse", b"app:other"),
    "stored-rule": lambda trace: (trace / ".tracelight/spans").write_text(RULE + "\n"),
    "warning": lambda trace: (trace / ".tracelight/warnings").write_text("It rained.\n"),
    "coverage": lambda trace: (trace / ".tracelight/coverage").write_text(
        "".join(
            json.dumps({"time_ns": ns, "on": [{"source": "syscalls", "names": [names]}]}) + "\n"
            for ns, names in ((0, "*"), (5_000_000, "read"), (9_000_000, "*"))
        )
    ),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_trace(change, small, home, streamed, out):
    shutil.copytree(small, out)
    questions = [("report", kind, "--json", out) for kind in ("syscalls", "spans", "io")]
    questions.append(("why", "--span", "app:request", out))
    before = [home(question) for question in questions]
    CHANGES[change](out)
    after = [streamed(question) for question in questions]
    assert after != before
    assert [home(question) for question in questions * 2] == after * 2


def test_a_changed_binary(home, streamed, tmp_path, out):
    """The names of functions come from outside the trace."""
    shop = compile_program(tmp_path / "shop", "shop.c", "-finstrument-functions")
    run(TRACELIGHT, "record", "-o", out, "--functions", shop, "flood")
    question, moved, answers = ("report", "spans", "--json", out), tmp_path / "moved", []
    for old, new in ((shop, shop), (shop, moved), (moved, shop)):
        old.rename(new)
        answers.append(streamed(question))
        assert [home(question), home(question)] == answers[-1:] * 2
    assert answers[0] != answers[1]
    # As when a user may not read it, and then asks again with sudo.
    shutil.rmtree(home.path)
    forbidden = home.strace("-P", shop, "-e", "inject=/^open|access:error=EACCES")
    assert home(question, forbidden) != answers[0]
    assert home(question) == answers[0]


@pytest.mark.parametrize(
    ("file", "fault"),
    [
        ("kernel/channel0_1", "pread64:error=EIO:when=2+"),
        ("kernel/channel0_1", "openat:error=EACCES"),
        ("kernel/metadata", "openat:error=EMFILE"),
        ("kernel", "openat:error=EACCES"),
    ],
)
def test_what_could_not_be_read_once_is_read_again(file, fault, small, home, expected):
    questions = [
        ("report", "syscalls", small),
        ("sql", small, "SELECT count(*) FROM syscalls"),
        ("sql", small, "SELECT name, count(*) FROM events GROUP BY name"),
    ]
    failing = home.strace("-P", small / file, "-e", f"inject={fault}")
    for question in questions:
        assert home(question, failing) != expected(question)
    check(home, expected, questions)
    assert home.files()


def test_a_side_file_that_only_root_may_read(small, home, streamed, out):
    shutil.copytree(small, out)
    CHANGES["stored-rule"](out)
    forbidden = home.strace(
        "-P", out / ".tracelight/spans", "-e", "inject=/^open|access:error=EACCES"
    )
    question = ("report", "spans", out)
    assert home(question, forbidden) != streamed(question)
    assert home(question) == streamed(question)


def test_the_page_leaves_nothing_of_a_trace_that_it_could_not_read(small, home, out):
    shutil.copytree(small, out)
    (out / "kernel" / "channel0_3").symlink_to("unmounted")
    with Server(home.path, TRACELIGHT, "ui", "--no-open", env=home.env) as server:
        server.open(out)
    assert not home.files()


def test_a_page_that_runs_out_of_room_leaves_no_part_as_the_whole(trace, home, expected):
    """The timeline's file reaches the limit in mid-trace, and the smaller tables do not."""
    limited = ("prlimit", "--fsize=200000", TRACELIGHT)
    with Server(home.path, *limited, "ui", "--no-open", env=home.env) as server:
        page = Trace(server, server.ask("POST", "traces", {"path": str(trace)})["id"])
        wait_until(lambda: page.status()["state"] == "failed", "the failure")
    check(home, expected, usual_questions(trace))


def test_the_page_lends_no_part_of_a_recording_that_has_ended(trace, home, streamed, out):
    """Its pass is still at the recording's beginning."""
    shutil.copytree(trace, out)
    mark = out / ".tracelight" / "live"
    whole = json.loads("".join(streamed(("report", "syscalls", "--json", out))[2]))
    with Server(home.path, TRACELIGHT, "ui", "--no-open") as server, mark.open("wb", 0) as live:
        fcntl.flock(live, fcntl.LOCK_EX)
        live.write(struct.pack("<Q", 1_000_000))
        page = Trace(server, server.ask("POST", "traces", {"path": str(out)})["id"])
        wait_until(lambda: page.status()["state"] == "live", "the first events")
        mark.unlink()
        assert page.get("report", kind="syscalls")["report"] == whole


def test_threads_are_numbered_alike_with_and_without_spans(home, streamed, out):
    """A span that never ends keeps its dead thread in memory, which must change nothing else."""
    script = Script(out)
    script.user(10, "app:request_begin", thread(8, 7), span_id=1)
    script.user(15, "app:tick", thread(6), n=1)
    script.kernel(20, "syscall_entry_exit", thread(8, 7), code=0)
    script.kernel(30, "syscall_entry_exit", thread(7), code=0)
    for tid in range(100, 5000):
        script.kernel(tid, "syscall_entry_exit", thread(tid), code=0)
    script.kernel(6000, "sched_waking", thread(4999), tid=7, comm="t7")
    script.user(7000, "app:request_begin", thread(9), span_id=2)
    script.call(7100, 7900, "fsync", thread(9), 0, fd=3)
    script.user(8000, "app:request_end", thread(9), span_id=2)
    trace = script.write(packet_events=100)
    why = ("why", "--span", "app:request", "--id", 2, trace)
    assert "fsync" in str(streamed(why))
    check(home, streamed, [("report", "syscalls", trace), why])


def test_a_live_trace(home, streamed, tmp_path, out):
    shop = compile_program(tmp_path / "shop", "shop.c")
    script = f"for day in 1 2; do {shop} day /dev/null; echo done; read line; done"
    count = ("sql", "--csv", out, "SELECT count(*) FROM events WHERE name = 'shop:tick'")
    questions = [("report", "spans", "--json", out), ("sql", out, "SELECT * FROM spans")]
    with recording(out, "-e", "shop:*", "sh", "-c", script) as live:
        for ticks in ("3000", "6000"):
            live.reach("done")
            wait_until(lambda ticks=ticks: ticks in streamed(count)[2], "the events")
            check(home, streamed, questions * 2)
            live.resume()
        live.wait()
    check(home, streamed, questions * 2)


def test_a_new_span_rule_leaves_the_other_tables_alone(trace, home, expected):
    check(home, expected, usual_questions(trace))
    before = home.versions()
    check(home, expected, [("report", "spans", "--span", RULE, trace)])
    assert before.items() <= home.versions().items()
    for question in (
        ("report", "spans", "--span", RULE, trace),
        ("report", "spans", trace),
        ("sql", "--span", RULE, trace, "SELECT count(*) FROM syscalls"),
        ("sql", "--span", RULES[0], trace, "SELECT count(*) FROM thread_states"),
    ):
        answer, share = home.share_read(question, trace)
        assert answer == expected(question) and share < 0.25, (question, share)


def moments_of_writing(question, folder):
    """Options for strace that choose the first, middle and last use of each call on the store."""
    home = Home(folder / "dry")
    _, lines = home.calls(question, WRITES)
    counts, uses = Counter(), {}
    for line in lines:
        if found := re.match(r"(\d+) +(\w+)\(", line):
            counts[found[1], found[2]] += 1
            if f"{home.path}/cache" in line:
                uses.setdefault(found[2], []).append(counts[found[1], found[2]])
    moments = {(call, n[i]) for call, n in uses.items() for i in (0, len(n) // 2, -1)}
    assert moments
    return [f"inject={call}:when={when}" for call, when in sorted(moments)], len(home.files())


@pytest.mark.parametrize("first", [0, 7], ids=["report", "why"])
def test_killed_while_writing(first, small, expected, tmp_path):
    questions = usual_questions(small)
    moments, file_count = moments_of_writing(questions[first], tmp_path)
    for number, moment in enumerate(moments):
        home = Home(tmp_path / f"home{number}")
        status, _, _ = home(questions[first], home.strace("-e", f"{moment}:signal=KILL"))
        assert status == -signal.SIGKILL, moment
        check(home, expected, [questions[first]] * 2)
        assert len(home.files()) == file_count, moment
        check(home, expected, questions[:8])


@pytest.mark.parametrize("error", ["ENOSPC", "EIO"])
def test_a_write_that_fails(error, small, expected, tmp_path):
    question = ("why", "--span", "app:request", small)
    for number, moment in enumerate(moments_of_writing(question, tmp_path)[0]):
        home = Home(tmp_path / f"home{number}")
        check(home, expected, [question], before=home.strace("-e", f"{moment}:error={error}"))
        check(home, expected, [question])


def test_a_stopped_writer_holds_up_no_other(small, expected, tmp_path):
    question = ("report", "syscalls", "--json", small)
    for number, moment in enumerate(moments_of_writing(question, tmp_path)[0]):
        home = Home(tmp_path / f"home{number}")
        log = home.path.with_suffix(".strace")
        log.touch()
        words = (*home.strace("-e", f"{moment}:signal=STOP"), TRACELIGHT, *question)
        with subprocess.Popen(
            [str(word) for word in words],
            env=os.environ | home.env,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        ) as stopped:
            try:
                wait_until(lambda log=log: "stopped by SIGSTOP" in log.read_text(), "it to stop")
                check(home, expected, [question] * 2)
            finally:
                os.killpg(stopped.pid, signal.SIGCONT)
            output, messages = stopped.communicate(timeout=60)
        assert (stopped.returncode, messages, output.split("\n")) == expected(question)
        check(home, expected, [question])


def test_many_commands_at_once(trace, home, expected):
    questions = [question for question in usual_questions(trace) for _ in range(2)]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(home, questions)) == list(map(expected, questions))
    check(home, expected, usual_questions(trace))


def mounted(mount, *words):
    """Words that run a command after a mount which only it sees."""
    return ("unshare", "--mount", "sh", "-c", f'{mount} && exec "$@"', "sh", *words)


@pytest.mark.parametrize("filled", [0, 3], ids=["empty", "partly-filled"])
def test_a_read_only_home(filled, root, small, home, expected):
    questions = usual_questions(small)
    home.path.mkdir()
    check(home, expected, questions[:filled])
    before = home.versions()
    check(home, expected, questions, before=mounted(f"mount --bind -r {home.path} {home.path}"))
    assert home.versions() == before


def test_a_home_that_cannot_be_made(small, home, expected):
    home.path.touch()
    check(home, expected, usual_questions(small))


@pytest.mark.parametrize("size", ["4k", "64k", "300k"])
def test_a_full_home(size, root, trace, home, expected):
    home.path.mkdir()
    # Each question is asked twice, so that the second finds what the first could leave.
    twice = ("sh", "-c", '"$@" >/dev/null 2>&1; exec "$@"', "sh")
    for before in ((), twice):
        full = mounted(f"mount -t tmpfs -o size={size} tmpfs {home.path}", *before)
        check(
            home, expected, usual_questions(trace)[:9:2] + usual_questions(trace)[7:8], before=full
        )


def test_tables_that_only_save_time_do_not_fill_the_disk(root, trace, home, expected):
    """A recording may be writing to it."""
    home.path.mkdir()
    home.env["TMPDIR"] = str(home.path)
    small_disk = mounted(f"mount -t tmpfs -o size=300k tmpfs {home.path}")
    for question in (
        ("why", "--span", "app:request", trace),
        ("sql", trace, "SELECT name, count(*) FROM syscalls GROUP BY name"),
        ("sql", trace, "SELECT name, count(*) FROM events GROUP BY name"),
    ):
        assert home(question, home.strace("-e", f"trace={WRITES},sendfile") + small_disk) == (
            expected(question)
        )
        assert "ENOSPC" not in home.path.with_suffix(".strace").read_text(), question


def cut_short(data, dice):
    return data[: dice.choice((0, 1, len(data) - 1, dice.randrange(len(data))))]


def overwrite(data, dice):
    at = dice.choice(
        (dice.randrange(len(data)), len(data) - 1 - dice.randrange(min(len(data), 99)))
    )
    new = bytes(byte ^ dice.randrange(1, 256) for byte in data[at : at + dice.choice((1, 8, 300))])
    return data[:at] + new + data[at + len(new) :]


@pytest.mark.parametrize("harm", [cut_short, overwrite])
def test_a_damaged_store(harm, small, expected, tmp_path):
    home, dice = Home(tmp_path / "home", program=SANITIZED_TRACELIGHT), Random(1)
    questions = usual_questions(small)
    check(home, expected, questions)
    whole = {path: path.read_bytes() for path in home.files()}
    for question in questions * 2:
        for path, data in whole.items():
            path.write_bytes(harm(data, dice) if data and dice.random() < 0.7 else data)
        check(home, expected, [question] * 2)


def test_damage_deep_in_a_large_table(trace, home, expected):
    """It is found only after earlier blocks have been used."""
    questions = [("report", "syscalls", trace), ("sql", trace, "SELECT ts, name FROM syscalls")]
    for question in questions:
        check(home, expected, [question])
        for path in home.files():
            data = bytearray(path.read_bytes())
            data[len(data) * 2 // 3] ^= 0x10
            path.write_bytes(data)
        check(home, expected, [question] * 2)
