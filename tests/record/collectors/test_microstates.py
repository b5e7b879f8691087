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


def check_phases(found, printed):
    """Against the program's own clocks. On a busy machine, any phase includes waits for a CPU."""
    phases = {
        name: (int(wall), int(cpu)) for name, wall, cpu in map(str.split, printed.splitlines())
    }
    assert sum(found.values()) == pytest.approx(sum(w for w, _ in phases.values()), rel=0.05)
    for name, (wall, cpu) in phases.items():
        if name in ("user", "system"):
            assert found[name] == pytest.approx(cpu, rel=0.1), (name, found)
        else:
            assert 0.9 * (wall - found["cpu_wait"]) < found[name] < 1.1 * wall, (name, found)


def test_where_time_went(root, time_spent, out):
    trace = record(out, "-i", "microstates", time_spent, "user", "sleep", "lock", "io")
    found, row = microstates(out)
    check_phases(found, trace.stdout)
    assert row["microstates"]["source"] == "kernel" and "coarse" not in trace.stderr
    assert "Page fault" in tracelight("report", "sched", out).stdout
    for sample in trace.events("microstates:sample"):
        assert sum(sample[state] for state in STATES) == pytest.approx(
            100 * bool(sample["period_ns"])
        )


def test_where_time_went_without_privileges(time_spent, public, unprivileged):
    shutil.copy(time_spent, public)
    command = (public / "time_spent", "user", "sleep", "lock", "io")
    result = run(*unprivileged, "record", "-o", public / "trace", "-i", "microstates", *command)
    found, row = microstates(public / "trace")
    check_phases(found, result.stdout)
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
