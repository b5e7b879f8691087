"""The kernel's tracepoints and probes, on this kernel and on the guest's."""

import collections
import re

import pytest

from support.paths import SANITIZED_TRACELIGHT, TRACELIGHT
from support.process import run, tracelight
from support.programs import compile_program
from support.recording import record

MOUNT_TRACEFS = 'mount -t tracefs tracefs /sys/kernel/tracing && exec "$@"'
WITH_TRACEFS = ("unshare", "--mount", "sh", "-c", MOUNT_TRACEFS, "sh")

LTTNG_FIELDS = {
    "sched_switch": "prev_comm prev_tid prev_prio prev_state next_comm next_tid next_prio",
    "sched_waking": "comm tid prio target_cpu",
    "sched_migrate_task": "comm tid prio orig_cpu dest_cpu",
    "sched_process_fork": "parent_comm parent_tid parent_pid parent_ns_inum child_comm child_tid"
    " _vtids_length vtids child_pid child_ns_inum",
    "sched_process_exec": "filename tid old_tid",
    "sched_process_free": "comm tid prio",
    "sched_pi_setprio": "comm tid oldprio newprio",
    "irq_handler_entry": "irq name",
    "irq_softirq_raise": "vec",
    "timer_hrtimer_init": "hrtimer clockid mode",
    "timer_hrtimer_expire_entry": "hrtimer now function",
    "block_rq_issue": "dev sector nr_sector bytes tid rwbs comm",
    "block_rq_complete": "dev sector nr_sector error rwbs",
    "block_bio_backmerge": "dev sector nr_sector rwbs tid comm",
    "kmem_mm_page_alloc": "page pfn order gfp_flags migratetype",
    "signal_generate": "sig errno code comm pid group result",
}


def test_no_module(machine, program, out):
    trace = record(out, program("writes_and_sleeps"), on=machine)
    steps = {
        "test:number": "t",
        "syscall_entry_write": "w",
        "syscall_exit_write": "W",
        "syscall_entry_clock_nanosleep": "s",
        "sched_waking": "!",
        "syscall_exit_clock_nanosleep": "S",
    }
    events = trace.events()
    tid, story = trace.events("sched_process_exec")[0]["tid"], ""
    for event in events:
        if event["event"] == "sched_switch":
            assert tid in (event["prev_tid"], event["next_tid"])
            story += ">" if event["next_tid"] == tid else "<" if event["prev_state"] else "p"
        story += steps.get(event["event"], "")
    # It may be preempted anywhere, and wait for its pages while it starts and ends.
    story = story.replace("p>", "")
    assert re.search(r"((twW){10}ts<!>S){10}", story), story
    assert trace.discarded == 0


def test_listing_has_lttngs_names_and_fields(machine):
    listing = run(*machine, TRACELIGHT, "record", "--list").stdout
    fields = dict(re.findall(r"^(\w+)\((.*)\)$", listing, re.M))
    for name, wanted in LTTNG_FIELDS.items():
        assert fields[name].split(", ") == wanted.split()
    known = run(*machine, *WITH_TRACEFS, "cat", "/sys/kernel/tracing/available_events").stdout
    tracepoints = [line for line in listing.splitlines() if not line.startswith("software_")]
    assert len(tracepoints) == sum(not name.startswith("syscalls:") for name in known.split())


def test_every_format_is_understood_safely(root):
    listing = run(SANITIZED_TRACELIGHT, "record", "--list", "-k", "sched:*,*").stdout
    assert "sched_process_wait(comm, tid, prio)" in listing


def test_lives_of_threads(machine, out):
    script = "nice -n 19 sleep 0.05; (kill -STOP $$; sleep 0.1; kill -CONT $$) & wait; wait"
    events = record(out, "-k", "sched_process_*,sched_switch", "sh", "-c", script, on=machine)
    by_name = collections.defaultdict(list)
    for name, payload in events.payloads():
        by_name[name].append(payload)

    execs = by_name["sched_process_exec"]
    assert [e["filename"].split("/")[-1] for e in execs] == ["sh", "nice", "sleep", "sleep"]
    shell, napper = execs[0]["tid"], execs[1]["tid"]
    fork = by_name["sched_process_fork"][0]
    assert (fork["parent_tid"], fork["child_tid"], fork["child_pid"]) == (shell, napper, napper)
    assert fork["vtids"][0] == napper
    exits = {e["tid"]: e for e in by_name["sched_process_exit"]}
    assert set(exits) == {shell} | {e["child_tid"] for e in by_name["sched_process_fork"]}
    assert exits[napper] == {"comm": "sleep", "tid": napper, "prio": 39}

    def states(tid):
        return [e["prev_state"] for e in by_name["sched_switch"] if e["prev_tid"] == tid]

    assert 1 in states(napper) and states(napper)[-1] == 64 and 4 in states(shell)


def test_other_tracepoints_agree_with_perf(root, tmp_path, out):
    command = ("sh", "-c", "trap : USR1; for n in 1 2 3; do kill -USR1 $$; /bin/true; done")
    names = ("signal:signal_deliver", "task:task_newtask")
    trace = record(
        out, "-k", ",".join(names), "-k", "task_rename", *command, program=SANITIZED_TRACELIGHT
    )
    counts = tmp_path / "counts"
    run(*WITH_TRACEFS, "perf", "stat", "-x,", "-o", counts, "-e", ",".join(names), *command)
    theirs = re.findall(r"^(\d+),,\w+:(\w+)", counts.read_text(), re.M)
    assert len(theirs) == 2 and all(trace.counts[name] == int(count) for count, name in theirs)
    assert [e["sig"] for e in trace.events("signal_deliver")].count(10) == 3
    assert {(e["oldcomm"], e["newcomm"]) for e in trace.events("task_rename")} == {("sh", "true")}


def test_arrays(machine, out):
    trace = record(out, "-k", "sys_enter", "sleep", "0", on=machine)
    assert trace.events("sys_enter")[-1]["id"] == 231  # exit_group
    assert len(trace.events("sys_enter")[-1]["args"]) == 6


def test_runs_that_this_kernel_skips_are_counted(root, program, out):
    """Timer ticks land inside the program of a busy tracepoint, and their own is skipped."""
    options = ("-k", "sys_enter,local_timer_entry", "--filter", "vector")
    trace = record(out, *options, program("around_write"), 2_000_000)
    assert trace.discarded > 0 and "the kernel skipped probes" in trace.stderr


def test_uprobes_and_static_probes(machine, tmp_path, out):
    app = compile_program(tmp_path / "app", "probed.c", "-O0", link=False)
    trace = record(out, "-k", f"uprobe:{app}:add,usdt:{app}:sample:sum", app, on=machine)
    assert [e["args"][:2] for e in trace.events("add")] == [[0, 1], [1, 2], [3, 3], [6, 4], [10, 5]]
    assert [e["args"][0] for e in trace.events("sum")] == [1, 3, 6, 10, 15]
    assert trace.events("sum")[-1]["args"][1] == 2**64 - 10


@pytest.mark.parametrize(
    ("pattern", "complaint"),
    [
        ("sched_swich", "near names: sched_switch"),
        ("syscall_entry_read", "system calls have an option"),
        ("uprobe:/bin/sh:absent", "found no function 'absent' in /bin/sh"),
        ("uprobe:/absent:main", "/absent: No such file"),
        ("usdt:/bin/sh:name", "is not PATH:FUNCTION or sdt:PATH:PROVIDER:NAME"),
        ("kprobe:absent", "absent"),
    ],
)
def test_what_is_not_there_is_refused_by_name(pattern, complaint, root, out):
    refusal = tracelight("record", "-o", out, "-k", pattern, "echo", "ran", status=125)
    assert complaint in refusal.stderr and refusal.stdout == "" and not out.exists()


@pytest.mark.parametrize(
    ("expression", "wanted"),
    [
        ('filename == "/absent/b*"', ["/absent/bb"]),
        ('$ctx.procname == "cat" && dfd == -100 && filename == "/absent/*"', ["/absent/a"]),
        ('$ctx.nice == 19 && $ctx.uid == 0 && filename == "/absent/*"', ["/absent/bb"]),
        ('$ctx.cpu_id >= 0 && filename == "/absent/*"', ["/absent/a", "/absent/bb"]),
    ],
)
def test_filters(expression, wanted, root, out):
    script = "cat /absent/a; nice -n 19 head /absent/bb; :"
    trace = record(out, "--syscalls", "--filter", expression, "sh", "-c", script)
    assert [event["filename"] for event in trace.events()] == wanted


def test_filter_on_an_element_and_on_a_missing_field(root, out, tmp_path):
    expression = "id == 231 && args[0] == 7"
    trace = record(out, "-k", "sys_enter", "--filter", expression, "sh", "-c", "exit 7", status=7)
    assert trace.counts["sys_enter"] == 1
    trace = record(tmp_path / "none", "-k", "sched_switch", "--filter", "colour == 1", "true")
    assert "sched_switch" not in trace.counts and "lets none through" in trace.stderr
