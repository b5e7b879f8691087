"""The instruments that work from the kernel, on a command in pid, time and mount namespaces."""

import json

import pytest

from support import sql
from support.paths import TRACELIGHT
from support.process import run, tracelight
from support.programs import compile_program

CONTAINER = ("unshare", "--pid", "--fork", "--mount-proc", "--time", "--monotonic=100000")
# The program and its file exist only inside.
INSIDE = 'mount -t tmpfs none "$1"; cp "$0" "$1/app"; exec "$1/app" "$1/data"'
INSTRUMENTS = ("-i", "clock-profiler", "-i", "off-cpu", "-i", "microstates", "-i", "read-write")
MS = 1_000_000


@pytest.fixture(scope="module")
def contained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("contained")
    return compile_program(folder / "contained", "contained.c", link=False)


def report(kind, trace):
    return json.loads(tracelight("report", kind, "--json", trace).stdout)


def calls(stack, function):
    return function in [frame["function"] for frame in stack]


@pytest.mark.parametrize("is_recorder_inside", [False, True])
def test_each_report(root, contained, out, tmp_path, is_recorder_inside):
    box = tmp_path / "box"
    box.mkdir()
    recorder = (TRACELIGHT, "record", "-o", out, *INSTRUMENTS, "--")
    words = (*CONTAINER, *recorder) if is_recorder_inside else (*recorder, *CONTAINER)
    run(*words, "sh", "-ec", INSIDE, contained, box)

    threads = report("sched", out)
    names = sorted(thread["name"] for thread in threads if thread["name"] != "unshare")
    assert names == ["app", "cp", "mount", "worker"]
    (worker,) = (thread for thread in threads if thread["name"] == "worker")
    assert worker["vtid"] < 100 and worker["vtid"] != worker["tid"]
    # Some kernels leave out a context switch now and then, which the trace must say.
    naps = [sleep["total_ns"] for sleep in worker["off_cpu"] if calls(sleep["stack"], "nap")]
    missed = sql.rows(out, "SELECT reason FROM coverage WHERE source = 'off-cpu'")
    assert naps or "left out" in str(missed)
    states, unknown_ns = worker["microstates"], worker["unknown_ns"]
    off_ns = worker["cpu_wait_ns"] + worker["blocked_ns"] + unknown_ns
    assert all(150 * MS <= nap_ns <= off_ns + MS for nap_ns in naps)
    assert states["source"] == "kernel" or unknown_ns
    assert states["sleep_ns"] + unknown_ns >= 149 * MS or states["source"] == "proc"
    assert worker["running_ns"] + unknown_ns >= 99 * MS

    samples = sql.value(out, f"SELECT count(*) FROM samples WHERE tid = {worker['vtid']}")
    (spin,) = (row for row in report("cpu", out)["functions"] if row["function"] == "spin")
    assert 50 <= spin["total_samples"] <= samples
    text = tracelight("report", "io", "--tid", worker["vtid"], out).stdout
    assert f"in 1 write, 1.2 KiB, on {box}/data" in text and "save  contained.c" in text


def test_the_samples_of_short_processes_are_their_own(root, out):
    # Each must outlast one period of sampling, which `ls /` does not on a fast machine.
    script = "for i in $(seq 50); do ls -l /usr/bin >/dev/null; done"
    tracelight("record", "-o", out, "--", *CONTAINER, "sh", "-c", script)
    assert sql.value(out, "SELECT max(pid) FROM samples WHERE thread = 'ls'") < 60
    assert len([thread for thread in report("sched", out) if thread["name"] == "ls"]) == 50


def test_a_return_probe_in_a_file_that_only_the_container_has(root, contained, tmp_path):
    text = "pid$target:a.out:save:return { trace(arg1); }"
    command = f"unshare --mount sh -ec '{INSIDE}' {contained} {tmp_path}"
    result = tracelight("script", "--target-only", "-Zqn", text, "-c", command)
    assert result.stdout.split() == ["1"]
