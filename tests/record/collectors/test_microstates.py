"""record -i microstates, and its part of report sched."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from support.process import run, tracelight, wait_until
from support.programs import compile_program
from support.recording import record

STATES = ("user", "system", "cpu_wait", "page_fault", "io", "lock", "sleep")


@pytest.fixture(scope="module")
def time_spent(tmp_path_factory):
    folder = tmp_path_factory.mktemp("microstates")
    return compile_program(folder / "time_spent", "time_spent.c", link=False)


def microstates(path, name="subject"):
    rows = json.loads(tracelight("report", "sched", "--json", path).stdout)
    (row,) = [row for row in rows if row["name"] == name]
    return {state: row["microstates"][f"{state}_ns"] for state in STATES}, row


def check_phases(found, printed, cpu_time, error_ns, unknown_ns=0):
    """Against the program's own clocks. On a busy machine, any phase includes waits for a CPU."""
    phases = {
        name: (int(wall), int(cpu)) for name, wall, cpu in map(str.split, printed.splitlines())
    }
    assert list(phases) == ["user", "sleep", "lock", "io"]
    whole_ns = sum(wall for wall, _ in phases.values())
    assert sum(found.values()) + unknown_ns == pytest.approx(whole_ns, rel=0.05), found
    user_wall, cpu = phases.pop("user")
    hidden_ns = min(max(cpu - found["user"], 0), unknown_ns)
    assert found["user"] + hidden_ns == cpu_time(cpu), found
    # Whatever the first phase does not account for was spent, not blocked, in the others.
    not_blocked_ns = found["user"] + found["system"] + found["cpu_wait"] + unknown_ns - user_wall
    for name, (wall, _) in phases.items():
        least = wall - max(not_blocked_ns, 0) - unknown_ns
        assert least - error_ns < found[name] < wall + error_ns, (name, found)


def test_where_time_went(root, time_spent, out, cpu_time):
    trace = record(out, "-i", "microstates", time_spent, "user", "sleep", "lock", "io")
    found, row = microstates(out)
    check_phases(found, trace.stdout, cpu_time, error_ns=2e6, unknown_ns=row["unknown_ns"])
    assert row["microstates"]["source"] == "kernel" and "coarse" not in trace.stderr
    assert "Page fault" in tracelight("report", "sched", out).stdout
    samples = trace.events("microstates:sample")
    assert any(sample["period_ns"] for sample in samples)
    for sample in samples:
        assert sum(sample[state] for state in STATES) == pytest.approx(
            100 * bool(sample["period_ns"])
        )


def test_where_time_went_without_privileges(time_spent, public, unprivileged, cpu_time):
    shutil.copy(time_spent, public)
    command = (public / "time_spent", "user", "sleep", "lock", "io")
    # A recorder that waits for a CPU reads /proc late, and misplaces the ends of the phases.
    recorder = ("nice", "-n", -15, *unprivileged)
    result = run(*recorder, "record", "-o", public / "trace", "-i", "microstates", *command)
    found, row = microstates(public / "trace")
    # A phase may gain or lose a reading at each end, and readings are 10 ms or more apart.
    check_phases(found, result.stdout, cpu_time, error_ns=30e6)
    assert row["microstates"]["source"] == "proc"
    assert row["running_ns"] == pytest.approx(found["user"] + found["system"], abs=10)
    assert "microstates are coarse" in result.stderr
    assert "sampled from /proc" in tracelight("report", "sched", public / "trace").stdout


@pytest.mark.parametrize("phase", ["system", "page_fault"])
def test_time_in_the_kernel(machine, time_spent, out, phase):
    record(out, "-i", "microstates", time_spent, phase, on=machine)
    found, _ = microstates(out)
    del found["cpu_wait"]
    assert max(found, key=found.get) == phase


def test_attaching_to_a_process_that_is_already_blocked(out):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as reader:
        call = Path(f"/proc/{reader.pid}/syscall")
        wait_until(lambda: call.read_text().startswith("0 0x0 "), "cat to read")
        record(out, "-i", "microstates", "-p", reader.pid, "--duration", "500ms")
    found, _ = microstates(out, "cat")
    assert found["io"] == sum(found.values()) > 250e6


@pytest.mark.full
def test_the_whole_system(guest, out):
    record(out, "-i", "microstates", "-a", "--duration", "1s", on=guest)
    found, row = microstates(out, "kthreadd")
    assert found["sleep"] > 500e6, row
