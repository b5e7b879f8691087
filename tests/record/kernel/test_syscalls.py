"""System calls of the traced tree, against strace."""

import collections
import errno
import re
from pathlib import Path

import pytest

from support.paths import SANITIZED_TRACELIGHT, TRACELIGHT
from support.process import run
from support.programs import compile_program
from support.recording import Trace, record, recording

pytestmark = pytest.mark.usefixtures("root")

STRACE_NAMES = {"stat": "newstat", "fstat": "newfstat", "lstat": "newlstat", "uname": "newuname"}


def calls_of(trace):
    """(name, entry, exit or None), in order of entry."""
    calls, open_calls = [], {}
    for event in trace.events("syscall_*"):
        _, side, name = event["event"].split("_", 2)
        if side == "entry":
            open_calls[event["vtid"]] = len(calls)
            calls.append([name, event, None])
        elif event["vtid"] in open_calls:
            calls[open_calls.pop(event["vtid"])][2] = event
    return calls


def strace(machine, tmp_path, *command):
    """The lines of each thread, joined."""
    run(
        *machine,
        "strace",
        "-ff",
        "-qq",
        "-s4096",
        "-esignal=none",
        "-o",
        tmp_path / "strace",
        *command,
    )
    return [line for log in tmp_path.glob("strace.*") for line in log.read_text().splitlines()]


@pytest.fixture
def repository(tmp_path):
    folder = tmp_path / "files"
    folder.mkdir()
    for number in range(30):
        (folder / f"file {number}").write_text("x" * number * 500)
    run("git", "init", "-q", folder)
    run("git", "-C", folder, "add", ".")
    return folder


@pytest.mark.parametrize("name", ["tar", "git"])
def test_agrees_with_strace(name, machine, repository, tmp_path, out):
    command = {
        "tar": ("/usr/bin/tar", "-cf", "/dev/zero", "-C", repository, "."),
        "git": ("/usr/bin/git", "-C", repository, "-c", "grep.threads=1", "grep", "-c", "x"),
    }[name]
    # Without address randomization, the loader makes the same calls each time.
    command = ("/usr/bin/setarch", "-R", *command)
    lines = strace(machine, tmp_path, *command)
    calls = calls_of(record(out, "--syscalls", *command, on=machine))

    names = [line.split("(")[0] for line in lines]
    assert [name for name, _, _ in calls] == [STRACE_NAMES.get(name, name) for name in names]
    for line, (name, entry, leave) in zip(lines, calls, strict=True):
        if name == "openat":
            path, result = re.search(r'"(.*)".* = (-?\d+)', line).groups()
            assert (entry["filename"], max(leave["ret"], -1)) == (path, int(result))
        if name in ("read", "write"):
            numbers = re.search(r"\((\d+), .*, (\d+)\) += (-?\d+)", line).groups()
            assert (entry["fd"], entry["count"], max(leave["ret"], -1)) == tuple(map(int, numbers))


def test_threaded_server_agrees_with_strace(machine, tmp_path, out):
    app = compile_program(tmp_path / "server", "echo_server.c", link=False)
    chosen = ("accept4", "connect", "sendto", "recvfrom", "clone3")
    results = collections.Counter(
        (line.split("(")[0], int(line.rsplit("= ")[-1]) if line.startswith(("send", "recv")) else 0)
        for line in strace(machine, tmp_path, app)
        if line.startswith(chosen)
    )
    trace = record(out, "--syscalls=" + ",".join(chosen), app, on=machine)
    ours = [(n, e["ret"] if n in ("sendto", "recvfrom") else 0) for n, _, e in calls_of(trace)]
    assert collections.Counter(ours) == results and len(ours) > 1000


def test_arguments_that_are_hard_to_get_at(machine, tmp_path, out):
    app = compile_program(tmp_path / "app", "odd_calls.c", link=False)
    (tmp_path / "true").write_text("/bin/true")
    (tmp_path / "name").write_text("fifo")
    fifo = Path("/dev/shm/fifo") if machine else tmp_path / "pipe"  # a shared folder can have none
    run(*machine, "mkfifo", fifo)
    (tmp_path / "fifo").symlink_to(fifo)
    trace = record(
        out,
        "--syscalls",
        app,
        "true",
        "name",
        cwd=tmp_path,
        on=machine,
        program=TRACELIGHT if machine else SANITIZED_TRACELIGHT,
    )

    def payloads(name):
        return [payload for _, payload in trace.payloads(f"syscall_{name}")]

    assert payloads("entry_symlink") == [{"oldname": "/bin/true", "newname": "link"}]
    assert payloads("entry_rmdir") == [{"pathname": ""}]
    assert [call["filename"] for call in payloads("entry_execve")] == [str(app), "/bin/true"]
    blocked = payloads("entry_open")[0]["filename"]
    assert blocked == "fifo" or (blocked == "" and "open could not be read" in trace.stderr)
    assert payloads("exit_pipe2") == [{"ret": 0, "fildes": list(map(int, trace.stdout.split()))}]
    addresses = [
        (c["family"], c["dport"], c["v4addr"], c["v6addr"]) for c in payloads("entry_connect")
    ]
    assert addresses == [(2, 8080, [127, 0, 0, 1], []), (10, 443, [], [0] * 7 + [1])]
    assert len(payloads("exit_rt_sigreturn")) == 1
    assert payloads("exit_unknown") == [{"id": 9999, "ret": -38, "args": [1, 2, 3, 4, 5, 6]}]


def test_calls_stay_whole_when_interrupts_write_among_them(machine, tmp_path, out):
    app = compile_program(tmp_path / "app", "interrupted_calls.c", link=False)
    count = 60_000
    events = ("--syscalls=pread64", "-k", "sched_switch,sched_waking,sched_wakeup")
    trace = record(out, *events, "--subbuf-size=4k", "--num-subbuf=4096", app, count, on=machine)
    assert trace.discarded == 0 and trace.counts["sched_waking"] > 10
    calls = [(entry, end) for _, entry, end in calls_of(trace) if entry["fd"] == 2**32 - 1]
    seen = [(end["buf"], entry["count"], entry["pos"], end["ret"]) for entry, end in calls]
    assert seen == [(n, n + 1, n + 2, -errno.EBADF) for n in range(count)]
    assert all(event["vtid"] == event["vpid"] for call in calls for event in call)


def test_every_call_in_the_system_headers_has_a_name(out):
    header = Path("/usr/include/x86_64-linux-gnu/asm/unistd_64.h").read_text()
    names = set(re.findall(r"__NR_(\w+)", header)) - {"_sysctl"}
    assert len(names) > 350
    record(out, "--syscalls=" + ",".join(names), "true")


def test_only_the_commands_tree_is_traced(program, out):
    with recording(out, "--syscalls", "sh", "-c", f"{program('count')} 1 1 pause; :") as live:
        live.reach("ready")
        run("ls")
        live.stdin.close()
        events = live.finish().events()
    assert {event["procname"] for event in events} == {"tracelight", "sh", "count"}
    assert all("execve" in e["event"] for e in events if e["procname"] == "tracelight")


def test_kernel_loss_is_counted(machine, program, out):
    tiny = ("--subbuf-size=4k", "--num-subbuf=2")
    trace = record(out, "--syscalls=WRITE", *tiny, program("around_write"), 100_000, on=machine)
    assert trace.discarded > 0
    assert trace.count + trace.discarded == 200_000


def test_without_the_privilege(public):
    command = ("setpriv", "--reuid=65534", public / "prefix/bin/tracelight", "record", "-o")
    refusal = run(*command, public / "asked", "--syscalls", "echo", "ran", status=125)
    assert "CAP_BPF and CAP_PERFMON" in refusal.stderr and refusal.stdout == ""
    assert "leaving out the kernel" in run(*command, public / "default", "true").stderr


def test_the_two_capabilities_are_enough(public):
    caps = ("--inh-caps=+bpf,+perfmon", "--ambient-caps=+bpf,+perfmon")
    command = (public / "prefix/bin/tracelight", "record", "-o", public / "t", "--syscalls", "true")
    run("setpriv", "--reuid=65534", *caps, *command)
    assert Trace(public / "t").counts["syscall_entry_exit_group"] == 1
