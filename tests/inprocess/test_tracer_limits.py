"""Shared memory fits a program's limits, and a recorder's."""

import os
import re
import signal
import time
from pathlib import Path

import pytest

from support.paths import TRACELIGHT
from support.process import run
from support.programs import compile_program
from support.recording import NO_RSEQ, Trace, record, record_running, recording

ALL = ("-e", "*")
MIB = 1 << 20
THOUSAND = {0: list(range(1000))}
LOCKABLE = ("prlimit", f"--memlock={8 * MIB}")
WITHOUT_LOCKING_RIGHT = ("setpriv", "--bounding-set=-ipc_lock") if os.geteuid() == 0 else ()


def shared_bytes(pid):
    maps = Path(f"/proc/{pid}/maps").read_text()
    ranges = re.findall(r"^(\w+)-(\w+) .*/dev/shm/tracelight-", maps, re.M)
    return sum(int(end, 16) - int(start, 16) for start, end in ranges)


def test_with_nothing_recording_next_to_nothing_is_mapped(puppet):
    assert 0 < shared_bytes(puppet.pid) <= 128 << 10


@pytest.mark.parametrize(("env", "spare_mib"), [({}, 4), (NO_RSEQ, 34)], ids=["rseq", "locked"])
def test_only_the_rings_of_cpus_and_small_spares_are_mapped(env, spare_mib, program, out):
    with recording(out, *ALL, program("count"), 1, 1, "pause", env=env) as live:
        live.reach("ready")
        beyond = shared_bytes(live.command_pid()) - os.sysconf("SC_NPROCESSORS_CONF") * 32 * MIB
    assert 0 < beyond < spare_mib * MIB


@pytest.mark.parametrize(
    ("build", "env"),
    [((), {}), ((), NO_RSEQ), (("-static",), {})],
    ids=["rseq", "locked", "static"],
)
def test_mlockall(build, env, tmp_path, out):
    app = compile_program(tmp_path / "app", *build, "real_time.c", "provider.c")
    command = (*LOCKABLE, *WITHOUT_LOCKING_RIGHT, app)
    assert run(*command).stdout == "locked\n"
    trace = record(out, *ALL, *command, env=env)
    assert (trace.stdout, trace.numbers()) == ("locked\n", THOUSAND)


def test_mlockall_after_giving_up_root(root, tmp_path, out):
    app = compile_program(tmp_path / "app", "-DCHANGES_USER", "real_time.c", "provider.c")
    assert record(out, *ALL, *LOCKABLE, app).numbers() == THOUSAND


def test_recording_that_starts_after_mlockall(program, tmp_path, out):
    command = (*LOCKABLE, *WITHOUT_LOCKING_RIGHT, program("real_time"), "ready")
    trace = record_running(out, tmp_path, *command)
    assert (trace.stdout, trace.numbers()) == ("locked\n", THOUSAND)


def test_mlockall_leaves_room_in_a_small_shared_memory(root, program, out):
    script = f"""mount -t tmpfs -o size=16M tmpfs /dev/shm
        {TRACELIGHT} record -o {out} -e '*' --subbuf-size=1M --num-subbuf=64 sh -c \
            '{program("real_time")} && df --output=avail /dev/shm'"""
    assert int(run("unshare", "--mount", "sh", "-ec", script).stdout.split()[-1]) > 6 << 10
    assert Trace(out).numbers() == THOUSAND


@pytest.mark.parametrize("limit_mib", [100, 8])
def test_program_with_little_address_space(limit_mib, program, out, platform):
    command = ("prlimit", f"--as={limit_mib * MIB}", program("count"), 1, 1000)
    assert record(out, *ALL, *command, env=platform).numbers() == THOUSAND


def test_loss_in_small_rings_is_counted_and_explained(program, out):
    command = ("prlimit", f"--as={8 * MIB}", program("count"), 1, 100_000, "pause")
    with recording(out, *ALL, *command) as live:
        live.reach("ready")
        live.process.send_signal(signal.SIGSTOP)
        live.resume()
        live.reach("done")
        live.process.send_signal(signal.SIGCONT)
        live.resume()
        trace = live.finish()
    assert trace.discarded > 0 and trace.count + trace.discarded == 100_000
    assert "too little room for buffers, as in count" in trace.stderr


@pytest.mark.parametrize("limit", [f"--as={2000 * MIB}", f"--as={300 * MIB}", f"--fsize={MIB}"])
def test_recorder_with_limits(limit, program, out):
    words = (*ALL, "-i", "locks", "--blocking", program("count"), 1, 1000)
    assert record(out, *words, on=("prlimit", limit)).numbers() == THOUSAND


def test_flight_recorder_fits_a_small_shared_memory(root, program, out):
    script = 'mount -t tmpfs -o size=4M tmpfs /dev/shm && exec "$@"'
    words = (*ALL, "--flight-recorder", program("count"), 1, 1_000_000)
    trace = record(out, *words, on=("unshare", "--mount", "sh", "-c", script, "sh"))
    assert (trace.numbers()[0][-1], trace.discarded) == (999_999, 0)


@pytest.mark.full
@pytest.mark.parametrize("wrapper", [(), ("valgrind", "-q")], ids=["plain", "valgrind"])
def test_catalog_and_filters_outgrow_their_first_mappings(wrapper, tmp_path, out):
    source = tmp_path / "many.c"
    hits = "".join(f'tracelight_event("a:{"long_" * 45}{n}", (n, {n}));\n' for n in range(700))
    source.write_text(f"#include <tracelight/trace.h>\nint main(void) {{\n{hits}}}\n")
    app = compile_program(tmp_path / "many", "-O0", source)
    env = {"TRACELIGHT_HOME": str(tmp_path / "home")}
    trace = record(out, *ALL, "--filter", "n >= 5", *wrapper, app, env=env)
    assert [event["n"] for event in trace.events()] == list(range(5, 700))


def test_stopped_recorder_holds_programs_for_a_second_in_all(tmp_path, out):
    app = compile_program(tmp_path / "allocate", "allocate.c", link=False)
    script = f"echo ready; read _; for i in 1 2 3 4 5 6; do {app} 5000; done; echo done; read _"
    with recording(
        out, "-i", "heap", "--subbuf-size=4k", "--num-subbuf=2", "sh", "-c", script
    ) as live:
        live.reach("ready")
        live.process.send_signal(signal.SIGSTOP)
        start = time.monotonic()
        live.resume()
        live.reach("done")
        # Six programs that each waited would take over four seconds.
        assert time.monotonic() - start < 3
        live.process.send_signal(signal.SIGCONT)
        live.resume()
        trace = live.finish()
    assert trace.discarded > 50_000 and trace.count + trace.discarded > 60_000
    assert "after the recorder had been stopped" in trace.stderr


@pytest.mark.full
def test_stopped_recorder_is_waited_for_if_that_was_asked(tmp_path, out):
    app = compile_program(tmp_path / "allocate", "allocate.c", link=False)
    words = ("-i", "heap", "--blocking", "--subbuf-size=4k", "--num-subbuf=2", "sh", "-c")
    with recording(out, *words, f"echo ready; read _; {app} 5000") as live:
        live.reach("ready")
        live.process.send_signal(signal.SIGSTOP)
        live.resume()
        time.sleep(1.2)
        live.process.send_signal(signal.SIGCONT)
        trace = live.finish()
    assert trace.discarded == 0 and trace.counts["lttng_ust_libc:free"] >= 5000
