"""tracelight why: on traces whose every time is chosen, and on the example service."""

import json
import random
import tempfile

import pytest

from support.generators.scripted import EPOCH_NS, Script, thread
from support.paths import ROOT, SANITIZED_TRACELIGHT
from support.process import run
from support.programs import compile_program
from support.recording import record

ASLEEP, PREEMPTED, DEAD = 1, 0, 64
LOCK = 0x1000
KINDS = ("queued", "running", "cpu_wait", "blocked", "unknown")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("TRACELIGHT_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


def ask(trace, *words, **options):
    return run(SANITIZED_TRACELIGHT, "why", *words, trace, **options)


def descendants(part):
    for child in part["parts"]:
        yield child
        yield from descendants(child)


def why(trace, *words, span="request"):
    """Every answer must add up, at every level."""
    answer = json.loads(ask(trace, "--json", "--span", span, *words).stdout)
    assert sum(answer[f"{kind}_ns"] for kind in KINDS) == answer["duration_ns"]
    for part in (answer, *descendants(answer)):
        if part["parts"]:
            assert sum(child["duration_ns"] for child in part["parts"]) == part["duration_ns"]
    return answer


def brief(parent, *keys):
    return [(part["kind"], part["duration_ns"], *map(part.get, keys)) for part in parent["parts"]]


def missing(answer):
    return {gap["name"] for gap in answer["missing"]}


class Service(Script):
    """Threads of process 1, each on the CPU of its own number."""

    def say(self, time, tid, event, **fields):
        self.user(time, event, thread(tid, 1), tid, **fields)

    def enter(self, time, tid, call, **fields):
        self.kernel(time, f"syscall_entry_{call}", thread(tid, 1), tid, **fields)

    def leave(self, time, tid, call, ret=0):
        self.kernel(time, f"syscall_exit_{call}", thread(tid, 1), tid, ret=ret)

    def on(self, time, tid):
        self.switch(time, 0, PREEMPTED, tid, tid)

    def off(self, time, tid, state=ASLEEP):
        self.switch(time, tid, state, 0, tid)

    def wake(self, time, waker, tid):
        self.kernel(time, "sched_waking", thread(waker, 1), waker, comm=f"t{tid}", tid=tid)

    def unlock(self, time, tid, since, waiter):
        self.say(time, tid, "locks:hold", lock=LOCK, duration_ns=time - since)
        self.enter(time, tid, "futex")
        self.wake(time + 1, tid, waiter)
        self.leave(time + 2, tid, "futex")

    def wait_for_lock(self, begin, end, tid):
        self.say(begin, tid, "locks:block", lock=LOCK, kind=0, holder=1, name_id=7)
        self.enter(begin, tid, "futex")
        self.off(begin, tid)
        self.on(end, tid)
        self.leave(end, tid, "futex")
        self.say(end, tid, "locks:wait", lock=LOCK, duration_ns=end - begin)


@pytest.fixture
def service(out):
    return Service(out)


@pytest.fixture
def convoy(service):
    """Thread 1 syncs under the lock. Thread 3 is woken by 2, which was only the waiter before."""
    for tid in (1, 2, 3):
        service.on(1, tid)
    service.say(2, 1, "locks:start")
    service.say(3, 1, "locks:name", name_id=7, name="log_lock")
    service.enter(4, 1, "openat", dfd=-100, filename="app.log", flags=0)
    service.leave(5, 1, "openat", 3)
    for tid in (1, 2, 3):
        service.say(100, tid, "svc:request_begin", span_id=10 * tid)
    service.enter(150, 1, "fsync", fd=3)
    service.off(150, 1)
    service.on(1000, 1)
    service.leave(1000, 1, "fsync")
    service.unlock(1000, 1, 110, 2)
    service.wait_for_lock(200, 1010, 2)
    service.unlock(1100, 2, 1010, 3)
    service.wait_for_lock(300, 1110, 3)
    for tid in (1, 2, 3):
        service.say(1200, tid, "svc:request_end", span_id=10 * tid)
    return service


def test_a_wait_is_put_down_to_the_holders_and_not_to_the_last_waker(convoy):
    trace = convoy.write()
    answer = why(trace, "--id", 30)
    assert brief(answer, "lock") == [
        ("blocked", 801, "log_lock"),
        ("running", 290, None),
        ("cpu_wait", 9, None),
    ]
    wait = answer["parts"][0]
    assert brief(wait, "tid", "span_id") == [
        ("held", 700, 1, "10"),
        ("held", 90, 2, "20"),
        ("no_cause", 11, None, None),
    ]
    assert brief(wait["parts"][0], "call", "file") == [("blocked", 700, "fsync", "app.log")]
    assert wait["parts"][0]["stretches"] == [{"offset_ns": 200, "duration_ns": 700}]
    text = ask(trace, "--span", "request", "--id", 30).stdout
    assert "held by t1 1, for svc:request 10\n" in text and "blocked in fsync on app.log\n" in text


def test_without_locks_no_waker_is_blamed_and_the_command_is_given(convoy, out):
    convoy.kernel.write(out)
    plain = Service(out)
    plain.say(100, 3, "svc:request_begin", span_id=30)
    plain.say(1200, 3, "svc:request_end", span_id=30)
    answer = why(plain.write(), "--id", 30)
    assert brief(answer, "call", "parts")[0] == ("blocked", 801, "futex", [])
    assert "locks" in missing(answer)
    text = ask(out, "--span", "request", "--id", 30).stdout
    assert "tracelight record -i default -i locks" in text and "woken" not in text


def test_without_the_kernel_holders_are_still_named(convoy, out):
    convoy.user.write(out)
    answer = why(out, "--id", 30)
    assert brief(answer, "lock") == [("blocked", 810, "log_lock"), ("unknown", 290, None)]
    assert brief(answer["parts"][0], "span_id")[0] == ("held", 700, "10")
    assert answer["record"].startswith("sudo tracelight record")


def test_a_request_is_followed_through_a_queue(service):
    service.on(1, 1)
    service.on(1, 2)
    service.say(10, 1, "svc:request_begin", span_id=1)
    service.say(11, 1, "svc:put", request_id=1)
    service.say(12, 2, "svc:take", request_id=1)
    service.say(100, 1, "svc:request_begin", span_id=2)
    service.say(120, 1, "svc:put", request_id=2)
    service.say(130, 1, "svc:unrelated", user_id=2)
    service.enter(200, 2, "read", fd=9)
    service.off(200, 2)
    service.on(400, 2)
    service.leave(400, 2, "read")
    service.say(450, 2, "svc:request_end", span_id=1)
    service.say(500, 2, "svc:take", request_id=2)
    service.off(520, 2, PREEMPTED)
    service.on(560, 2)
    service.say(600, 2, "svc:request_end", span_id=2)

    answer = why(service.write(), "--id", 2)
    segments = [(each["tid"], each["offset_ns"], each["duration_ns"]) for each in answer["threads"]]
    assert segments == [(1, 0, 20), (2, 400, 100)]
    assert [answer[f"{kind}_ns"] for kind in KINDS] == [380, 80, 40, 0, 0]
    assert brief(answer["parts"][0], "call", "span_id")[0] == ("blocked", 200, "read", "1")


def test_a_wait_for_a_reply_is_not_taken_for_the_hand_off(service):
    """Thread 2 is busy, so nothing wakes it, and thread 1 names the request only once."""
    service.on(1, 1)
    service.on(1, 2)
    service.say(100, 1, "svc:request_begin", span_id=1)
    for begin, end in ((200, 700), (800, 2000)):
        service.enter(begin, 1, "read", fd=5)
        service.off(begin, 1)
        service.on(end, 1)
        service.leave(end, 1, "read")
        service.enter(end + 10, 1, "write", fd=6)
        service.leave(end + 20, 1, "write")
    service.say(900, 2, "svc:request_end", span_id=1)
    answer = why(service.write(), "--id", 1)
    assert [answer[f"{kind}_ns"] for kind in KINDS] == [100, 200, 0, 500, 0]


def test_a_wait_for_a_cpu_is_divided_among_its_users(service):
    service.on(1, 1)
    service.say(100, 1, "svc:request_begin")
    service.switch(200, 1, PREEMPTED, 9, 1)
    service.switch(690, 9, PREEMPTED, 8, 1)
    service.switch(700, 8, ASLEEP, 1, 1)
    service.off(750, 1, PREEMPTED)
    service.on(780, 1)
    service.say(800, 1, "svc:request_end")
    wait = why(service.write(), "--id", 1)["parts"][0]
    assert brief(wait, "tid") == [("behind", 490, 9), ("no_cause", 30, None), ("behind", 10, 8)]


@pytest.mark.parametrize(("preempter", "blamed"), [("hog", 9), ("migration/1", 7)])
def test_a_thread_that_moves_waited_for_the_cpu_where_it_was_queued(service, preempter, blamed):
    service.on(1, 1)
    service.switch(1, 0, PREEMPTED, 7, 2)
    service.say(100, 1, "svc:request_begin")
    names = {"prev_comm": "t1", "next_comm": preempter}
    service.kernel(200, "sched_switch", None, 1, prev_tid=1, prev_state=0, next_tid=9, **names)
    service.switch(700, 7, ASLEEP, 1, 2)
    service.say(800, 1, "svc:request_end")
    assert brief(why(service.write())["parts"][0], "tid") == [("behind", 500, blamed)]


def test_untraced_threads_are_not_blamed_for_one_another(service):
    service.on(1, 1)
    service.say(100, 1, "svc:request_begin")
    service.switch(200, 1, PREEMPTED, 9, 1)
    service.switch(700, 8, ASLEEP, 1, 1)
    service.switch(710, 1, PREEMPTED, 7, 1)
    service.switch(750, 7, ASLEEP, 1, 1)
    service.say(800, 1, "svc:request_end")
    assert brief(why(service.write())["parts"][0], "text") == [
        ("behind", 500, "used by threads that the trace does not show"),
        ("behind", 40, "used by t7 7 or other untraced threads"),
    ]


def test_a_missing_switch_is_told(service):
    service.on(1, 1)
    service.say(100, 1, "svc:request_begin")
    service.off(200, 1)
    service.off(500, 1)
    service.on(600, 1)
    service.say(800, 1, "svc:request_end")
    assert why(service.write())["notes"] == ["Context switches are missing for 300 ns of it."]


@pytest.mark.parametrize(
    ("call", "result", "first", "last", "followed_ns"),
    [
        ("pselect6", 0, {"n": 4}, {"n": 4}, 3 * 90 + 50),
        ("epoll_wait", -4, {"epfd": 4}, {"epfd": 4}, 3 * 90 + 50),
        ("futex", -110, {"uaddr": 64}, {"uaddr": 64}, 3 * 90 + 50),
        ("futex", -110, {"uaddr": 32}, {"uaddr": 64}, 50),  # a wait for something else
        ("poll", 0, {"nfds": 0}, {"nfds": 1}, 50),  # only a way to sleep
        ("poll", 1, {"nfds": 1}, {"nfds": 1}, 50),  # each was ended by a device
    ],
)
def test_a_wait_is_followed_through_its_timeouts(service, call, result, first, last, followed_ns):
    service.on(1, 1)
    service.on(1, 2)
    service.say(2, 1, "locks:start")
    service.say(100, 1, "svc:request_begin")
    for time in (100, 200, 300):
        service.enter(time, 1, call, **first)
        service.off(time, 1)
        service.wake(time + 90, 0, 1)
        service.on(time + 90, 1)
        service.leave(time + 91, 1, call, result)
    service.enter(400, 1, call, **last)
    service.off(400, 1)
    service.enter(449, 2, "write")
    service.wake(450, 2, 1)
    service.leave(451, 2, "write")
    service.on(455, 1)
    service.leave(460, 1, call, 1)
    service.say(470, 1, "svc:request_end")
    assert ("woken", followed_ns, 2) in brief(why(service.write())["parts"][0], "tid")


def test_a_timer_that_lands_in_a_write_wakes_for_nobody(service):
    service.on(1, 1)
    service.on(1, 2)
    service.say(100, 1, "svc:request_begin")
    service.enter(100, 1, "poll", nfds=1)
    service.off(100, 1)
    service.enter(190, 2, "write")
    service.wake(200, 2, 1)
    service.on(201, 1)
    service.leave(202, 1, "poll", 0)
    service.say(203, 1, "svc:request_end")
    assert why(service.write())["parts"][0]["parts"] == []


def holders(answer):
    return [segment["tid"] for segment in answer["threads"]]


def test_a_descriptor_means_nothing_in_another_process(service):
    service.call(100, 101, "fadvise64", thread(1), 0, fd=3)
    service.call(200, 201, "read", thread(2), 0, fd=3)
    service.call(210, 211, "close", thread(2), 0, fd=3)
    service.call(400, 401, "close", thread(1), 0, fd=3)
    answer = why(service.write(), span="use=syscall_entry_fadvise64..syscall_entry_close/fd")
    assert (answer["duration_ns"], holders(answer)) == (300, [1])


def test_a_rule_crosses_only_to_processes_without_ids_of_their_own(service):
    client, other_client, server = thread(1), thread(2), thread(3)
    service.user(10, "rpc:send", other_client, id=6)
    service.user(20, "rpc:reply", other_client, id=6)
    service.user(100, "rpc:send", client, id=7)
    service.user(150, "rpc:prepare", other_client, id=7)
    service.kernel(160, "timer_start", thread(4), id=7)
    service.user(200, "rpc:serve", server, id=7)
    service.user(400, "rpc:reply", client, id=7)
    assert holders(why(service.write(), span="call=send..reply/id")) == [1, 3, 1]


def test_the_holder_of_a_lock_in_shared_memory_is_named(service):
    service.user(100, "svc:request_begin", thread(1))
    service.user(110, "locks:block", thread(1), lock=LOCK, kind=0, holder=2)
    service.user(400, "locks:hold", thread(2), lock=LOCK, duration_ns=350)
    service.user(400, "locks:wait", thread(1), lock=LOCK, duration_ns=290)
    service.user(410, "svc:request_end", thread(1))
    assert brief(why(service.write())["parts"][0], "tid") == [("held", 290, 2)]


def test_a_span_with_no_end_lasts_no_longer_than_its_thread(service):
    service.on(1, 1)
    service.say(100, 1, "svc:request_begin")
    service.off(300, 1, DEAD)
    service.say(9000, 2, "svc:request_end")
    assert why(service.write(), "--id", 1)["duration_ns"] == 200


def test_a_pack_that_begins_inside_a_call_keeps_its_name_and_file(convoy, tmp_path):
    begin = f"{EPOCH_NS // 10**9}.{170:09}"
    convoy.say(180, 4, "svc:request_begin", span_id=40)
    convoy.say(190, 4, "locks:block", lock=LOCK, kind=0, holder=1, name_id=7)
    convoy.say(900, 4, "svc:request_end", span_id=40)
    run(SANITIZED_TRACELIGHT, "pack", "-b", begin, "-o", tmp_path / "a.tar.zst", convoy.write())
    run("tar", "xf", "a.tar.zst", cwd=tmp_path)
    (holding,) = why(tmp_path / "a", "--id", 40)["parts"][0]["parts"]
    assert brief(holding, "call", "file") == [("blocked", 710, "fsync", "app.log")]


def test_running_time_is_shared_among_the_sampled_functions(service):
    service.on(1, 1)
    for number, name in enumerate(("parse", "render"), 1):
        service.say(2, 1, "tracelight:frame", id=number, function=name, file="/a.c", line=number)
        service.say(2, 1, "tracelight:stack", id=number, caller=0, frame=number)
    service.say(100, 1, "svc:request_begin")
    for time, stack in ((200, 2), (300, 1), (400, 2), (450, 2)):
        service.say(time, 1, "clock_profiler:sample", stack=stack, period_ns=90)
    service.say(500, 1, "svc:request_end")
    (running,) = why(service.write(), "--id", 1)["parts"]
    assert brief(running, "function") == [("function", 300, "render"), ("function", 100, "parse")]


def test_a_deadlock_ends_the_chain(service):
    service.say(1, 1, "locks:start")
    service.say(5, 1, "svc:request_end", span_id=9)
    service.say(10, 1, "svc:request_begin", span_id=1)
    service.say(20, 1, "locks:block", lock=1, kind=0, holder=2)
    service.say(20, 2, "locks:block", lock=2, kind=0, holder=1)
    service.say(500, 3, "locks:name", name_id=1, name="late")
    answer = why(service.write(), "--id", 1)
    assert [part["tid"] for part in descendants(answer) if part["kind"] == "held"] == [2, 1]
    assert answer["outcome"] == "unfinished" and "no end" in answer["notes"][0]


def test_choosing_a_span(service):
    for number in range(1, 1001):
        service.say(10_000 * number, 1, "http:accept", token=f"r{number}")
        service.say(10_000 * number + number * 7 % 1000 + 1, 2, "http:reply", token=f"r{number}")
    service.user.lose(20_000_000, 20_000_100, 5, 1)
    trace, rule = service.write(), "request=accept..reply/token"
    for percentile, duration in (("0", 1), ("50", 500), ("p99.9", 999), ("100%", 1000)):
        assert why(trace, "--percentile", percentile, span=rule)["duration_ns"] == duration
    assert why(trace, span=rule)["duration_ns"] == 1000
    answer = why(trace, "--id", "r3", span=rule)
    assert (answer["duration_ns"], answer["faster_count"], answer["count"]) == (22, 21, 1000)
    assert "discarded events: 5" in answer["notes"][-1]

    for words, status, message in [
        (("--span", rule, "--id", "r0"), 1, "no request has the id 'r0'"),
        (("--span", "request", "--id", 1), 1, "has no spans; to capture them"),
        (("--span", rule, "--span", "requets", "--id", 1), 1, "it has request"),
        (("--span", rule, "--percentile", 101), 2, "from 0 to 100"),
        (("--span", rule, "--id", 1, "--percentile", 5), 2, "either --id or --percentile"),
    ]:
        assert message in ask(trace, *words, status=status).stderr


@pytest.mark.parametrize("seed", range(3))
def test_parts_add_up_whatever_happens(service, seed):
    chance = random.Random(seed)
    service.say(1, 1, "locks:start")
    for time in range(10, 6000, 10):
        tid, other, number = chance.randint(1, 4), chance.randint(1, 4), chance.randint(1, 3)
        lock = {"lock": chance.randint(1, 2), "duration_ns": chance.randrange(300)}
        action, words, fields = chance.choice(
            [
                (service.on, (), {}),
                (service.off, (chance.randrange(2),), {}),
                (service.wake, (other,), {}),
                (service.enter, (chance.choice(("futex", "write")),), {}),
                (service.leave, (chance.choice(("futex", "write")),), {}),
                (
                    service.say,
                    (f"svc:request_{chance.choice(('begin', 'end'))}",),
                    {"span_id": number},
                ),
                (service.say, ("svc:take",), {"span_id": number}),
                (service.say, ("locks:block",), {"lock": lock["lock"], "holder": other}),
                (service.say, (chance.choice(("locks:wait", "locks:hold")),), lock),
                (service.say, ("clock_profiler:sample",), {"stack": number, "period_ns": 50}),
            ]
        )
        action(time, tid, *words, **fields)
    trace = service.write()
    for number in (1, 2, 3):
        assert why(trace, "--id", number)["duration_ns"] > 0


def test_a_large_trace_is_read_once_until_it_changes(out, home, tmp_path):
    program = compile_program(tmp_path / "nested_spans", "nested_spans.c")
    record(out, "-e", "app:*", "--blocking", program, 2, 10_000)
    first = why(out, "--percentile", 99, span="outer")
    (cache,) = (home / "cache").glob("*.span")
    made = cache.stat().st_ino
    assert why(out, "--percentile", 99, span="outer") == first and cache.stat().st_ino == made
    cache.write_bytes(cache.read_bytes()[:-100])
    assert why(out, "--percentile", 99, span="outer") == first
    (out / ".tracelight/warnings").write_text("it has changed\n")
    assert "it has changed" in ask(out, "--span", "outer", "--id", 1).stderr


def stuck_behind_a_sync(trace):
    """From the raw events: the request that waited longest through a sync, and the syncer's."""
    taken, syncs, found = {}, [], []
    for event in trace.events():
        name, tid, time = event["event"], event.get("vtid"), event["time_ns"]
        if name == "svc:take":
            taken[tid] = event["span_id"]
        elif name == "syscall_entry_fsync":
            began = time
        elif name == "syscall_exit_fsync":
            syncs.append((began, time, taken[tid]))
        elif name == "locks:wait" and syncs and tid in taken:
            begin, end, syncer = syncs[-1]
            found.append((end - max(begin, time - event["duration_ns"]), taken[tid], syncer))
    return max(found)


def test_the_example_names_the_mutex_the_holder_the_call_and_the_file(root, out, tmp_path):
    slow = ("slow_sync.c", "-Wl,--wrap=fsync")
    program = compile_program(tmp_path / "pipeline", ROOT / "examples/pipeline.c", *slow)
    # On a disk, where a sync takes time.
    with tempfile.NamedTemporaryFile(dir=ROOT / "build") as log:
        trace = record(out, "-i", "default", "-i", "locks", program, log.name, 1000)
    overlap_ns, victim, syncer = stuck_behind_a_sync(trace)
    assert overlap_ns > 0

    answer = why(out, "--id", victim)
    assert [segment["thread"] for segment in answer["threads"]] == ["accept", "parse", "reply"]
    assert missing(answer) <= {"off-cpu"}
    (holding,) = (
        part
        for wait in answer["parts"]
        if wait["lock"] == "log_lock" and wait["stack"][0]["function"] == "append_log"
        for part in wait["parts"]
        if part["span_id"] == str(syncer)
        and any(each["call"] == "fsync" for each in descendants(part))
    )
    assert holding["kind"] == "held" and holding["stack"][0]["function"] == "append_log"
    assert {part["file"] for part in descendants(holding) if part["call"] == "fsync"} == {log.name}


@pytest.mark.parametrize(
    ("instruments", "call"),
    [(("default", "read-write"), "fsync"), (("read-write", "off-cpu"), "sync")],
)
def test_instruments_give_the_stack_of_a_call(root, out, tmp_path, instruments, call):
    program = compile_program(tmp_path / "pipeline", ROOT / "examples/pipeline.c")
    with tempfile.NamedTemporaryFile(dir=ROOT / "build") as log:
        record(out, "-e", "svc:*", *(f"-i{name}" for name in instruments), program, log.name, 50)
    parts = [part for part in descendants(why(out, "--id", 50)) if part["call"] == call]
    assert {part["file"] for part in parts} == {log.name}
    assert "append_log" in {frame["function"] for part in parts for frame in part["stack"]}
