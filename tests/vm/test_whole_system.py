"""What may only be tried in the guest: tracing everything, kprobes, and changing its settings."""

import re

import pytest

from support.guest import KERNEL
from support.paths import TRACELIGHT
from support.process import run
from support.recording import Trace, record
from support.scripts import script_on

pytestmark = pytest.mark.full

WHILE_RECORDING = """
out=$1 script=$2
shift 2
"$0" record -a -o "$out" "$@" &
until grep -qs statedump_end "$out/kernel/metadata"; do kill -0 $! || exit; sleep 0.2; done
echo $!
sh -c "$script"
kill $!
wait $!
"""


def record_all(guest, out, script, *options):
    """Return the trace of all that happens while the script runs, and the recorder's pid."""
    result = run(*guest, "sh", "-c", WHILE_RECORDING, TRACELIGHT, out, script, *options)
    return Trace(out, stderr=result.stderr), int(result.stdout.split()[0])


def test_the_guest_has_debians_kernel(guest):
    (image,) = KERNEL.glob("boot/vmlinuz-*")
    assert run(*guest, "uname", "-r").stdout == image.name.removeprefix("vmlinuz-") + "\n"


def test_everything_but_the_recorder(guest, out):
    options = ("--syscalls", "-k", "sched_switch,irq_softirq_*,local_timer_entry")
    trace, recorder = record_all(guest, out, "ls / >/dev/null; sleep 1", *options)
    calls = trace.events("syscall_*")
    assert "ls" in {e["procname"] for e in calls} and recorder not in {e["vpid"] for e in calls}

    threads = {thread["name"]: thread for _, thread in trace.payloads("*_process_state")}
    assert (threads["kthreadd"]["tid"], threads["kthreadd"]["type"]) == (2, 1)
    assert recorder not in {thread["pid"] for thread in threads.values()}

    # Each switch starts from the thread that the one before it ended with.
    text = run(TRACELIGHT, "print", "--event", "sched_switch", out).stdout
    running = {}
    for cpu, before, after in re.findall(
        r"cpu_id = (\d).*prev_tid = (\d+).*next_tid = (\d+)", text
    ):
        assert running.get(cpu, before) == before
        running[cpu] = after
    assert len(running) == 2
    assert recorder in {e["pid"] for e in trace.events("x86_irq_vectors_local_timer_entry")}


def test_disks_interrupts_and_pages(guest, out):
    script = "dd if=/dev/zero of=/dev/vda bs=8k seek=3 count=1 oflag=direct conv=fsync"
    trace, _ = record_all(guest, out, script, "-k", "block_rq_*,irq_handler_*,mm_page_alloc")
    disks = {disk["diskname"]: disk["dev"] for disk in trace.events("*_block_device")}
    write, flush = trace.events("block_rq_issue")
    assert (write["dev"], write["sector"], write["nr_sector"]) == (disks["vda"], 48, 16)
    assert (write["bytes"], write["rwbs"], flush["rwbs"]) == (8192, 1 | 32, 256 | 1024)
    assert trace.events("block_rq_complete")[0]["sector"] == 48
    assert any(event["name"].startswith("virtio") for event in trace.events("irq_handler_entry"))
    starts = {event["page"] - 64 * event["pfn"] for event in trace.events("kmem_mm_page_alloc")}
    assert len(starts) == 1 and starts.pop() > 2**63


def test_kprobes(guest, out):
    probes = "function:do_sys_openat2,kprobe:do_exit+0"
    trace = record(out, "--syscalls=openat", "-k", probes, "cat", "/absent", on=guest, status=1)
    results = [event["ret"] for event in trace.events("syscall_exit_openat")]
    assert [event["ret"] for event in trace.events("do_sys_openat2_return")] == results
    address = run(*guest, "grep", " do_sys_openat2$", "/proc/kallsyms").stdout.split()[0]
    assert {event["ip"] for event in trace.events("do_sys_openat2_*")} == {int(address, 16)}
    assert [event["args"][0] for event in trace.events("do_exit+0")] == [1 << 8]


def test_runs_that_the_kernel_skips_are_counted(guest, program, out):
    """Timer ticks land inside the program of a busy tracepoint, and their own is skipped."""
    count_ticks = "grep LOC: /proc/interrupts"
    script = f'{count_ticks}; "$0" "$@"; {count_ticks}'
    options = ("-o", out, "-k", "sys_enter,local_timer_entry")
    command = (TRACELIGHT, "record", *options, program("around_write"), 100_000)
    lines = run(*guest, "sh", "-c", script, *command).stdout.splitlines()
    before, after = (sum(map(int, line.split()[1:3])) for line in lines)
    trace = Trace(out)
    assert trace.counts["sys_enter"] > 100_000
    assert 0 < trace.discarded <= after - before - trace.counts["x86_irq_vectors_local_timer_entry"]


def test_doctors_advice_for_tracefs_and_perf(guest):
    nobody = "setpriv --reuid=65534 --regid=65534 --clear-groups"
    nobody += " --inh-caps=+bpf,+perfmon --ambient-caps=+bpf,+perfmon /dev/shm/tracelight"
    script = f"""
        cp {TRACELIGHT} /dev/shm
        for round in 1 2; do {nobody} doctor | sed -n 's/^ *sudo //p' | sh; done
        {nobody} doctor
        {nobody} record -o /dev/shm/by-nobody -k signal_deliver true"""
    output = run(*guest, "unshare", "--mount", "sh", "-ec", script).stdout
    assert "yes  other kernel tracepoints" in output and "yes  kprobes" in output


def test_a_session_follows_its_tracker(guest, out):
    script = """
        export TRACELIGHT_HOME=/dev/shm/tracked
        session() { "$0" session "$@" >&2; }
        mkfifo /dev/shm/go
        (read -r _ </dev/shm/go && exec cat /absent/tracked) &
        session create -o "$1"
        session enable-event -k --syscall openat --filter 'filename == "/absent/*"'
        session enable-event -k sched_process_exit
        session track -k --pid $!
        session start
        cat /absent/other || echo >/dev/shm/go
        wait
        session untrack -k --all --pid
        session track -k --all --pid
        cat /absent/anyone || session destroy"""
    run(*guest, "sh", "-ec", script, TRACELIGHT, out)
    trace = Trace(out)
    paths = [event["filename"] for event in trace.events("syscall_*")]
    assert paths == ["/absent/tracked", "/absent/anyone"]
    assert trace.events("sched_process_exit")[0]["comm"] == "cat"


def test_runs_that_the_kernel_skips_are_a_scripts_drops(guest, program):
    text = "sdt:::sys_enter, sdt:::local_timer_entry { @[probename] = count(); }"
    result = run(*script_on(guest, [program("around_write"), 100_000], "-qn", text))
    assert int(result.stdout.split()[-1]) > 100_000
    assert re.search(r"\d+ drops? on CPU", result.stderr)


def test_no_secret_of_another_recorder(guest, out):
    script = f"{TRACELIGHT} record -o /dev/shm/other printenv TRACELIGHT_HUBS >{out}.hub"
    trace, _ = record_all(guest, out, script, "--syscalls=openat,unlinkat,mkdir")
    names = [e.get("filename", e.get("pathname")) for e in trace.events("syscall_entry_*")]
    secret = out.with_suffix(".hub").read_text().strip()[-32:]
    assert "[tracelight]" in names and not any(secret in name for name in names)
