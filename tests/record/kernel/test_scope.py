"""Who is traced, what is said about them, and what is left behind."""

import json
import re
import signal
from pathlib import Path

from support.paths import SANITIZED_TRACELIGHT, TRACELIGHT
from support.process import OWN_PIDS, run, tracelight, wait_until
from support.programs import compile_program
from support.recording import Trace, record, recording
from support.sql import rows

MEETING = "/dev/shm/meet-$$"


def marks(trace):
    return [event for event in trace.events("syscall_entry_close") if event["fd"] >= 1000]


def test_contexts_follow_the_thread(machine, tmp_path, out):
    app = compile_program(tmp_path / "app", "change_identity.c", link=False)
    names = "pid,ppid,vppid,prio,nice,uts_ns,net_ns,hostname,uid,euid,suid,gid,egid,sgid,veuid"
    script = f"echo $$; stat -Lc %i /proc/self/ns/net; {app}; :"
    trace = record(out, "--syscalls=close", "-t", names, "sh", "-c", script, on=machine)
    shell, net_ns = map(int, trace.stdout.split())
    first, nicer, renamed, dropped = marks(trace)
    assert (first["vppid"], first["net_ns"], first["uid"]) == (shell, net_ns, 0)
    assert first["prio"] == first["nice"] + 20 and (nicer["prio"], nicer["nice"]) == (39, 19)
    assert renamed["uts_ns"] != first["uts_ns"] and renamed["hostname"] == "inner"
    assert [dropped[name] for name in names.split(",")[-7:]] == [1, 2, 3, 4, 5, 6, 2]


def test_ids_inside_a_user_namespace(machine, out):
    command = ("unshare", "--map-user=77", "--map-group=88", "true")
    last = record(out, "--syscalls", "-t", "uid,vuid,vgid", *command, on=machine).events()[-1]
    assert (last["uid"], last["vuid"], last["vgid"]) == (0, 77, 88)


def test_counters(machine, program, out):
    counters = ("-t", "perf:cpu:context-switches,perf:cpu:cpu-clock")
    command = ("taskset", "1", program("writes_and_sleeps"))
    trace = record(out, "--syscalls=clock_nanosleep,openat", *counters, *command, on=machine)
    events = trace.events("*nanosleep")
    assert len(events) == 20
    for entry, leave in zip(events[::2], events[1::2], strict=True):
        assert leave["perf_cpu_context_switches"] > entry["perf_cpu_context_switches"]
        assert leave["perf_cpu_cpu_clock"] - entry["perf_cpu_cpu_clock"] > 15_000_000
    assert trace.events("*entry_openat")[-1]["filename"] == "/dev/null"


def test_a_hardware_counter_works_or_is_refused_by_name(machine, out):
    context = "perf:cpu:instructions"
    result = run(*machine, TRACELIGHT, "record", "-o", out, "-t", context, "true", status=None)
    if run(*machine, "test", "-e", "/sys/bus/event_source/devices/cpu", status=None).returncode:
        assert result.returncode == 125 and f"'{context}': this machine has no" in result.stderr
    elif result.returncode == 0:
        assert Trace(out).events("syscall_*")[-1]["perf_cpu_instructions"] > 0
    else:
        assert context in result.stderr


def writes_of(pid, trace):
    report = json.loads(tracelight("report", "syscalls", "--json", "--pid", pid, trace).stdout)
    return {call["name"]: call["count"] for call in report}["write"]


def test_two_containers(machine, program, out):
    inside = " ".join((*OWN_PIDS, f"sh -c 'exec $1 $2 9%s$0' {MEETING} {program('around_write')}"))
    # Each waits for the other, as a namespace that has ended gives its number to the next.
    meet = f"mkfifo {MEETING}; {inside % '>'} 3 & {inside % '<'} 5; wait; rm {MEETING}"
    trace = record(out, "sh", "-c", meet, on=machine)
    writes, numbers = trace.events("syscall_entry_write"), trace.events("test:number")
    writes = [event for event in writes if event["procname"] == "around_write"]
    assert {event["vpid"] for event in writes + numbers} == {1}
    owners = {event["pid_ns"]: event["pid"] for event in writes}
    assert len(set(owners.values())) == 2

    counts = []
    for namespace, pid in owners.items():
        counts.append(sum(event["pid"] == pid for event in writes))
        assert sum(event["pid_ns"] == namespace for event in numbers) == 2 * counts[-1]
        assert writes_of(pid, out) == counts[-1]
    assert sorted(counts) == [3, 5]


def test_containers_that_take_one_number_in_turn_stay_apart(machine, program, out):
    inside = " ".join((*OWN_PIDS, str(program("around_write"))))
    record(out, "sh", "-c", f"for rounds in $(seq 8); do {inside} $rounds; done", on=machine)
    pids = rows(out, "SELECT kernel_pid FROM threads WHERE name = 'around_write' ORDER BY last_ts")
    assert [writes_of(pid, out) for (pid,) in pids] == list(range(1, 9))


def test_a_thread_dies_once(root, tmp_path, out):
    app = compile_program(tmp_path / "app", "watched_exits.c", link=False)
    record(out, "-k", "sched_switch", app, 10_000)
    deaths = "SELECT count(*) FROM sched_switch WHERE prev_state = 64 GROUP BY prev_tid"
    assert set(rows(out, deaths)) == {(1,)}


def test_the_recorder_in_a_container(machine, program, out):
    trace = record(out, program("around_write"), 4, on=(*machine, *OWN_PIDS))
    writes, numbers = trace.events("syscall_entry_write"), trace.events("test:number")
    assert (len(writes), len(numbers)) == (4, 8)
    assert {event["vpid"] for event in writes + numbers} == {writes[0]["vpid"]}
    assert writes[0]["vpid"] < 10 < writes[0]["pid"]


ATTACH = """
mkfifo /dev/shm/go-$$
sh -c 'exec 7<"$0"; sleep 60 & read -r _ </dev/shm/go-$1; cat /dev/null; kill $!; wait' "$1" $$ &
target=$!
echo $target
until grep -qs sleep /proc/[0-9]*/comm; do :; done
"$2" record -o "$3" -p $target --syscalls -k sched_switch &
until grep -qs statedump_end "$3/kernel/metadata"; do kill -0 $! || exit; done
ls >/dev/null
echo >/dev/shm/go-$$
rm /dev/shm/go-$$
wait $!
"""


def test_a_running_process_with_its_descendants(machine, tmp_path, out):
    held = tmp_path / "held open"
    held.touch()
    recorder = TRACELIGHT if machine else SANITIZED_TRACELIGHT
    target = int(run(*machine, *OWN_PIDS, "sh", "-c", ATTACH, "sh", held, recorder, out).stdout)
    trace = Trace(out)
    threads = [payload for _, payload in trace.payloads("lttng_statedump_process_state")]
    assert [thread["name"] for thread in threads] == ["sh", "sleep"]
    assert threads[1]["ppid"] == threads[0]["pid"]
    assert trace.payloads("*_pid_ns")[0][1]["vpid"] == target
    files = {
        (file["file_table_address"], file["fd"]): file["filename"]
        for _, file in trace.payloads("*_file_descriptor")
    }
    assert files[threads[0]["file_table_address"], 7] == str(held)
    assert {e["procname"] for e in trace.events("syscall_*")} == {"sh", "sleep", "cat"}


def test_a_command_starts_with_its_inherited_files(machine, tmp_path, out):
    script = f'exec "$0" record -o {out} -k sched_process_exec true 7>{tmp_path}/log'
    run(*machine, "sh", "-c", script, TRACELIGHT)
    trace = Trace(out)
    (thread,) = trace.events("*_process_state")
    assert thread["tid"] == trace.events("sched_process_exec")[0]["tid"]
    files = {file["fd"]: file["filename"] for file in trace.events("*_file_descriptor")}
    assert sorted(files) == [0, 1, 2, 7] and files[7] == f"{tmp_path}/log"


def bpf_objects(pid):
    # The recorder opens and closes other files meanwhile.
    text = run("cat", *Path(f"/proc/{pid}/fdinfo").iterdir(), status=None).stdout
    return set(re.findall(r"^(prog|link|map)_id:\s+(\d+)", text, re.M))


def test_nothing_stays_attached_after_sigkill(root, program, out):
    options = ("--syscalls", "-k", "sched_switch,signal_generate", "-t", "perf:cpu:cs")
    with recording(out, *options, program("count"), 1, 1, "pause") as live:
        live.reach("ready")
        ours = bpf_objects(live.process.pid)

        def remaining():
            return [
                (kind, id)
                for kind in ("prog", "link", "map")
                for id in re.findall(r"^(\d+):", run("bpftool", kind, status=None).stdout, re.M)
                if (kind, id) in ours
            ]

        assert len(ours) > 20 and set(remaining()) == ours
        live.process.send_signal(signal.SIGKILL)
        wait_until(lambda: not remaining(), "the kernel to let go")
        live.resume()
        live.reach("done")


def test_flight_recorder_keeps_the_latest(machine, program, out):
    tiny = ("--flight-recorder", "--subbuf-size=4k", "--num-subbuf=4")
    trace = record(out, "--syscalls", *tiny, program("around_write"), 5000, on=machine)
    assert 100 < trace.count < 2000 and trace.discarded == 0
    assert trace.events("syscall_*")[-1]["event"] == "syscall_entry_exit_group"


def test_flight_recorder_has_strings_that_were_read_late(machine, tmp_path, out):
    app = compile_program(tmp_path / "app", "untouched_paths.c", link=False)
    options = ("--flight-recorder", "--subbuf-size=4k", "--num-subbuf=2", "--syscalls=rmdir")
    (tmp_path / "path").write_text("/absent/folder")
    calls = 200 if machine else 5000  # more than the map holds, where that is quick
    trace = record(out, *options, "taskset", "1", app, tmp_path / "path", calls, on=machine)
    assert {event["pathname"] for event in trace.events("*entry_rmdir")} == {"/absent/folder"}


def test_spans_are_kept_with_the_trace(program, out):
    rule = "round=test:number..test:text"
    record(out, "-e", "test:*", "--span", rule, "--span", "b=x..y/id", program("count"), 1, 1)
    assert (out / ".tracelight" / "spans").read_text() == f"{rule}\nb=x..y/id\n"
    assert "no '='" in tracelight("record", "--span", "nonsense", "true", status=125).stderr


def test_stored_spans_of_kernel_events_are_reported(root, program, out):
    rule = "nap=syscall_entry_clock_nanosleep..syscall_exit_clock_nanosleep"
    record(out, "--syscalls", "--span", rule, program("writes_and_sleeps"))
    report = json.loads(tracelight("report", "spans", "--json", out).stdout)
    assert [(span["name"], span["count"]) for span in report] == [("nap", 10)]
