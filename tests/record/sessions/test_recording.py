"""Sessions around a running program: their life cycle, outputs and triggers."""

import os
import shutil

import pytest

from support.paths import TRACELIGHT
from support.process import run, tracelight, wait_until
from support.recording import Trace

TINY = ("--subbuf-size=4k", "--num-subbuf=4")
ON_SLOW_REQUEST = (
    "--condition=event-rule-matches",
    "--type=user",
    "--name=app:request",
    "--filter=latency > 50",
)
MS = 1_000_000


def numbers_in(path):
    return Trace(path).numbers().get(0, [])


def test_a_late_start_finds_the_program_and_its_libraries(session, puppet, out):
    puppet.tell("numbers", 0, 5)
    session.start("late", out, "*")
    puppet.tell("numbers", 5, 5)
    session("destroy")
    trace = Trace(out)
    assert trace.numbers() == {0: [5, 6, 7, 8, 9]}
    paths = {os.path.basename(e["path"]) for e in trace.events("lttng_ust_statedump:bin_info")}
    assert {"puppet", "libc.so.6"} <= paths


def test_list_shows_targets_with_their_events(session, puppet, out):
    def events():
        (provider,) = session.json("list", "-u")["providers"]
        (target,) = provider["targets"]
        assert (target["pid"], os.path.basename(target["program"])) == (puppet.pid, "puppet")
        return {event["name"]: event for event in target["events"]}

    assert events()["app:request"] == {
        "name": "app:request",
        "kind": "tracepoint",
        "enabled": False,
        "level": 6,
        "fields": [
            {"name": "n", "type": "int64"},
            {"name": "path", "type": "string"},
            {"name": "latency", "type": "int64"},
        ],
    }
    session.start("s", out, "app:s*")
    assert [name for name, event in events().items() if event["enabled"]] == ["app:slow"]
    assert "field: half (double)" in session("list", "-u", "--fields").stdout
    assert {p["name"] for p in session.json("list")["providers"]} == {"kernel", "ust"}
    puppet.process.kill()
    puppet.process.wait()
    assert "None" in session("list", "-u").stdout


def test_pausing_leaves_a_whole_trace_and_fixes_the_settings(session, puppet, out):
    session.start("s", out, "test:number", "--consumers=2")
    puppet.tell("numbers", 0, 3)
    session("pause")
    puppet.tell("numbers", 3, 3)
    assert session.json("status")["state"] == "paused"
    assert numbers_in(out) == [0, 1, 2]
    assert session("view").stdout == tracelight("print", out).stdout
    assert session("view", "--viewer", "echo seen").stdout == f"seen {out}\n"
    for change in ("configure --consumers=3", "configure --snapshot", "configure --num-subbuf=2"):
        assert "is fixed" in session(*change.split(), status=1).stderr
    assert "is fixed" in session("enable-channel", "-u", "channel0", "--overwrite", status=1).stderr
    session("resume")
    puppet.tell("numbers", 6, 1)
    session("destroy")
    assert numbers_in(out) == [0, 1, 2, 6]


def test_appending_reads_as_one_trace(session, puppet, out):
    for first in (0, 2, 4):
        session.start("s", out, "test:number", "--append")
        puppet.tell("numbers", first, 2)
        session("destroy")
    assert numbers_in(out) == list(range(6))
    assert "--append" in session("create", "-o", out, status=1).stderr


def test_delete_asks_and_removes_only_the_trace(session, puppet, out):
    out.mkdir()
    (out / "notes").write_text("mine")
    session.start("s", out, "test:number")
    puppet.tell("numbers", 0, 2)
    assert "no finished session" in session("delete", "s", "--yes", status=1).stderr
    session("destroy")
    (finished,) = session.json("list", "--finished")["sessions"]
    assert (finished["name"], finished["state"], finished["events"]) == ("s", "finished", 2)
    for answer in ("", "n\n"):
        assert str(out) in session("delete", "s", input=answer, status=1).stderr
    assert numbers_in(out) == [0, 1]
    session("delete", "s", input="Y\r\n")
    assert os.listdir(out) == ["notes"]
    assert session.json("list", "--finished")["sessions"] == []


def test_delete_spares_a_later_recording_in_the_same_folder(session, program, out):
    session.start("s", out, "test:number")
    session("destroy")
    shutil.rmtree(out)
    tracelight("record", "-o", out, "-e", "test:number", program("count"), 1, 2)
    assert "later recording" in session("delete", "s", "--yes", status=1).stderr
    assert Trace(out).count == 2


def test_a_pattern_that_matches_nothing_is_said_with_near_names(session, puppet, out):
    session.start("s", out, "app:reqest")
    puppet.tell("each", 0, 1)
    message = session("destroy").stderr
    assert "app:reqest" in message
    assert "app:request" in message
    assert "no events" in message


def test_overwriting_what_was_not_yet_saved_is_said(session, puppet, out):
    session.start("s", out, "test:number", buffers=(*TINY, "--overwrite"))
    puppet.tell("numbers", 0, 200_000)
    assert "overwrote" in session("destroy").stderr
    printed = tracelight("print", out)
    assert "overwrote" in printed.stderr
    assert "n = 199999 " in printed.stdout


def test_loss_is_counted_and_said(session, puppet, out):
    session.start("s", out, "test:number", buffers=TINY)
    puppet.tell("numbers", 0, 200_000)
    assert "discarded" in session("stop").stderr
    trace, state = Trace(out), session.json("status")
    assert trace.discarded > 0
    assert trace.count + trace.discarded == 200_000
    assert (state["events"], state["discarded"]) == (trace.count, trace.discarded)


def test_a_blocking_channel_loses_nothing(session, puppet, out):
    session.start("s", out, "test:number", buffers=(*TINY, "--blocking-timeout=inf"))
    puppet.tell("numbers", 0, 20_000)
    session("destroy")
    assert numbers_in(out) == list(range(20_000))


def test_trace_files_are_limited_in_size_and_number(session, puppet, out):
    os.sched_setaffinity(puppet.pid, [min(os.sched_getaffinity(0))])
    limits = (
        "--subbuf-size=4k",
        "--num-subbuf=1024",
        "--tracefile-size=16k",
        "--tracefile-count=3",
    )
    session.start("s", out, "test:number", buffers=limits)
    puppet.tell("numbers", 0, 20_000)
    session("destroy")
    sizes = [file.stat().st_size for file in out.rglob("channel0_*") if file.suffix != ".idx"]
    assert len(sizes) == 3
    assert max(sizes) <= 16 << 10
    kept = tracelight("print", out).stdout
    assert "n = 19999 " in kept
    assert "n = 0 " not in kept


@pytest.mark.parametrize("schedule", ["--timer=50ms", "--size=20k"])
def test_scheduled_chunks_stand_alone_and_miss_nothing(session, puppet, out, schedule):
    session.start("s", out, "test:number")
    session("enable-rotation", schedule)
    puppet.tell("busy")
    wait_until(lambda: len(list(out.glob("archives/*"))) >= 3, "three rotations")
    emitted = puppet.tell("rest")
    session("destroy")
    chunks = sorted(out.glob("archives/*"), key=lambda path: int(path.name.rsplit("-")[-1]))
    read = [n for chunk in chunks for n in Trace(chunk).numbers().get(1, [])]
    assert sorted(read) == list(range(emitted))


def test_a_wrapped_ring_still_has_names_and_the_newest_event(session, puppet, out):
    session("create", "s", "--flight-recorder", "-o", out)
    session("enable-channel", "-u", "channel0", *TINY)
    session("add-context", "-u", "-t", "procname")
    session("enable-event", "-u", "-a")
    session("start")
    puppet.tell("name", "wrapper")
    puppet.tell("numbers", 0, 200_000)
    assert not out.exists()
    session("snapshot", "record", "--name=asked")
    puppet.tell("numbers", 200_000, 1)
    session("destroy")
    for name, newest in (("asked-*", 199_999), ("snapshot-1-*", 200_000)):
        (snapshot,) = out.glob(name)
        trace = Trace(snapshot)
        events = trace.events("test:number")
        assert 100 < len(events) < 2000
        assert events[-1]["n"] == newest
        assert {event["procname"] for event in events} == {"wrapper"}
        assert any(e["path"].endswith("/puppet") for e in trace.events("*:bin_info"))


def test_a_snapshot_keeps_to_its_size(session, puppet, out):
    session.start("s", out, "test:number", "--snapshot", buffers=("--subbuf-size=4k",))
    puppet.tell("numbers", 0, 100_000)
    session("snapshot", "record", "--max-size=32k")
    assert numbers_in(out)[-1] == 99_999
    assert sum(file.stat().st_size for file in out.rglob("channel0_*")) < 48 << 10


def test_a_trigger_takes_one_snapshot_of_its_window(session, puppet, out):
    session.start("s", out, "app:request", "--snapshot")
    action = ("--action=snapshot-session", "s", "--before=200ms", "--after=100ms")
    session("add-trigger", *ON_SLOW_REQUEST, *action)
    session.start("witness", out.with_name("witness"), "app:request")
    puppet.tell("ticks", 50, -1)
    assert session.json("list-triggers")["triggers"][0]["hits"] == 0
    assert not out.exists()

    puppet.tell("ticks", 600, 350)
    wait_until(out.exists, "the snapshot")
    session("destroy", "--all")
    (snapshot,) = out.iterdir()
    taken = [event["n"] for event in Trace(snapshot).events("app:request")]
    everything = Trace(out.with_name("witness")).events("app:request")
    (hit_ns,) = [event["time_ns"] for event in everything if event["latency"] > 50]

    def within(before_ms, after_ms):
        return {
            e["n"] for e in everything if -before_ms <= (e["time_ns"] - hit_ns) / MS <= after_ms
        }

    # Each session reads the clock for itself, so the edges may differ by microseconds.
    assert within(199, 99) <= set(taken) <= within(201, 101)
    assert taken == list(range(taken[0], taken[-1] + 1))


def test_destroy_does_not_lose_a_snapshot_that_is_waiting(session, puppet, out):
    session.start("s", out, "app:request", "--snapshot")
    session("add-trigger", *ON_SLOW_REQUEST, "--action=snapshot-session", "s", "--after=1h")
    puppet.tell("ticks", 3, 1)
    assert not out.exists()
    session("destroy")
    assert Trace(out).counts["app:request"] == 3


def test_actions_run_in_order_by_their_rate_policies(session, puppet, out):
    def after_a_hit():
        puppet.tell("ticks", 1, 0)
        return session.json("status")["state"], len(list(out.glob("archives/*")))

    session("create", "s", "-o", out)
    session("enable-event", "-u", "test:number")
    session(
        *("add-trigger", "--name=t", *ON_SLOW_REQUEST),
        *("--action=start-session", "s", "--rate-policy=once-after:2"),
        *("--action=rotate-session", "s", "--rate-policy=every:2"),
        *("--action", "stop-session", "s", "--rate-policy=once-after:4"),
        *("--action=stop-session", "absent"),
    )
    assert [after_a_hit() for _ in range(4)] == [
        ("created", 0),
        ("started", 1),
        ("started", 1),
        ("paused", 2),
    ]
    assert "errors: 4, the last: session 'absent' not found" in session("list-triggers").stdout
    session("remove-trigger", "t")
    assert session.json("list-triggers") == {"triggers": []}


def test_a_removed_folder_is_an_error_and_the_program_runs_on(session, puppet, out):
    session.start("s", out, "test:number")
    puppet.tell("busy")
    wait_until(lambda: session.json("status")["events"], "events")
    run("rm", "-rf", out)
    wait_until(lambda: "failure" in session.json("status"), "the failure")
    assert str(out) in session("status").stdout.split("Error: ")[1]
    assert puppet.tell("rest") > 0
    assert "stopped early" in session("destroy", status=1).stderr
    assert session.json("list")["sessions"] == []


def test_a_full_disk_is_an_error_and_what_was_written_opens(root, session, puppet, out):
    out.mkdir()
    mount = 'mount -t tmpfs -o size=256k none "$0" && exec "$@"'
    session.spawn(
        "unshare", "--mount", "sh", "-c", mount, out, session.program, "session", "daemon"
    )
    wait_until(session.daemon_pid, "the daemon")
    session.start("s", out, "test:number")
    puppet.tell("numbers", 0, 10)
    session("stop")
    session("start")
    puppet.tell("numbers", 10, 100_000)
    wait_until(lambda: "failure" in session.json("status"), "the failure")
    assert "an earlier write" in session("start", status=1).stderr
    assert "No space left" in session("destroy", status=1).stderr
    puppet.tell("numbers", 0, 1)
    shutil.copytree(f"/proc/{session.daemon_pid()}/root{out}", out.with_name("copy"))
    assert "ended early" in tracelight("info", out.with_name("copy")).stderr
    assert numbers_in(out.with_name("copy"))[:10] == list(range(10))


def test_a_kernel_session_keeps_to_its_tracked_process(root, session, puppet, out):
    session("create", "s", "-o", out)
    session("track", "-k", "--pid", puppet.pid)
    session("enable-event", "-k", "--syscall", "openat")
    session("enable-event", "-u", "test:number")
    session("start")
    puppet.tell("numbers", 0, 1)
    puppet.tell("open", "/dev/zero")
    run("cat", "/dev/null")
    puppet.tell("numbers", 1, 1)
    session("destroy")
    events = [
        e
        for e in Trace(out).events()
        if e["event"] == "test:number"
        or e.get("filename") in ("/dev/zero", "/dev/null")
        and "entry" in e["event"]
    ]
    assert [e.get("filename", e.get("n")) for e in events] == [0, "/dev/zero", 1]


@pytest.mark.parametrize("mode", [[], ["--flight-recorder"]], ids=["late-start", "wrapped-ring"])
def test_the_kernels_state_dump_names_threads_and_open_files(root, session, puppet, out, mode):
    puppet.tell("name", "early")
    puppet.tell("open", "/dev/full")
    session("create", "s", "-o", out, *mode)
    session("track", "-k", "--pid", puppet.pid)
    session("enable-channel", "-k", "channel0", *(TINY if mode else ()))
    session("enable-event", "-k", "--syscall", "read,write,openat")
    session("enable-event", "-k", "lttng_statedump_*")
    session("start")
    for _ in range(5000):
        puppet.tell("numbers", 0, 0)
    puppet.tell("open", "/dev/zero")
    session("destroy")
    trace = Trace(out)
    assert (trace.counts["syscall_entry_write"] < 1000) == bool(mode)
    assert trace.events("syscall_entry_openat")[-1]["filename"] == "/dev/zero"
    assert "early" in {e["name"] for e in trace.events("lttng_statedump_process_state")}
    assert "/dev/full" in {e["filename"] for e in trace.events("lttng_statedump_file_descriptor")}


def test_list_shows_the_kernels_events(root, session):
    (target,) = session.json("list", "-k")["providers"][0]["targets"]
    events = {(event["kind"], event["name"]): event for event in target["events"]}
    assert {"name": "prev_comm", "type": "string"} in events["tracepoint", "sched_switch"]["fields"]
    assert not events["syscall", "openat"]["enabled"]
    assert "openat" in session("list", "-k", "--syscall").stdout


WHOLE_SYSTEM = """
set -e
export TRACELIGHT_HOME=/dev/shm/session-home
lttng() { "$0" session "$@"; }
trap 'lttng destroy --all; lttng remove-trigger t' EXIT
lttng create s --snapshot -o "$1"
lttng enable-event -k sched_switch
lttng enable-event -k --syscall chdir
lttng enable-event -k --function vfs_mkdir made
lttng start
lttng add-trigger --name t --condition=event-rule-matches --type=syscall --name=mkdir \\
    --action=snapshot-session s --after=1h
cd /proc
mkdir /dev/shm/session-home/hit
"""


@pytest.mark.full
def test_a_system_call_of_any_process_triggers_a_kernel_snapshot(guest, out):
    run(*guest, "bash", "-c", WHOLE_SYSTEM, TRACELIGHT, out)
    (snapshot,) = out.iterdir()
    trace = Trace(snapshot)
    assert "/proc" in [event["filename"] for event in trace.events("syscall_entry_chdir")]
    assert trace.counts["sched_switch"] > 0
    assert trace.counts["made_entry"] >= 1
