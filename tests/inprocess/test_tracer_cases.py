"""The ways in which tracers have harmed programs or lost events."""

import os
import re
import signal
from pathlib import Path

import pytest

from support.paths import SANITIZED_TRACELIGHT, TRACELIGHT
from support.process import ONE_CPU, run, tracelight, wait_until
from support.programs import compile_program
from support.recording import NO_RSEQ, NO_TSC, Trace, record, recording

ALL = ("-e", "*")
TINY = ("--subbuf-size=4k", "--num-subbuf=2")
MILLION = 1_000_000


def resident_bytes(pid):
    return int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) << 10


def test_idle_side_effects(program, tmp_path, out):
    plain = run(compile_program(tmp_path / "plain", "-DWITHOUT_PROVIDER", "idle.c", link=False))
    assert "threads 1," in plain.stdout
    assert run(program("idle")).stdout == plain.stdout
    assert record(tmp_path / "other", "-e", "other:*", program("idle")).stdout == plain.stdout
    traced = record(out, *ALL, program("idle")).stdout
    assert traced == plain.stdout.replace("evaluations 0", "evaluations 1")


def test_daemons(program, out, platform):
    events = record(out, *ALL, program("daemon"), env=platform).events()
    assert len(events) == 2 + 4 * 2000 + 50
    assert all((e["vpid"], e["vtid"]) == (e["source"], e["n"]) for e in events)
    assert len({e["vpid"] for e in events}) == 52


@pytest.mark.parametrize("how", ["loop", "closefrom", "close_range"])
def test_close_all(how, program, tmp_path, out):
    trace = record(out, *ALL, program("close_all"), how, cwd=tmp_path)
    assert trace.numbers() == {2: list(range(50_000))}
    assert [file.stat().st_size for file in tmp_path.glob("file*")] == [0] * 20


@pytest.mark.parametrize("host", ["only-user", "emitting", "exporting"])
@pytest.mark.parametrize("library", ["shared", "static"])
def test_plugins(host, library, tmp_path, out):
    linking = ["-ltracelight"] if library == "shared" else ["-l:libtracelight.a"]
    words = ("-shared", "-fPIC", "plugin.c", "provider.c", *linking, "-Wl,--as-needed")
    plugin = compile_program(tmp_path / "plugin.so", *words)
    assert ("libtracelight" in run("ldd", plugin).stdout) == (library == "shared")
    provider = [] if host == "only-user" else ["-DWITH_PROVIDER", "provider.c"]
    provider += ["-rdynamic"] if host == "exporting" else []
    app = compile_program(tmp_path / "host", "plugin_host.c", *provider, link=bool(provider))

    trace = record(out, *ALL, app, plugin, 1000)
    new_mappings, emitted = map(int, trace.stdout.split())
    numbers = trace.numbers()
    assert numbers[1] == list(range(1000))
    assert numbers.get(0, []) == list(range(emitted))
    assert new_mappings < 10


@pytest.mark.parametrize("how", ["setuid", "chroot", "seccomp"])
def test_drops_privileges(how, program, tmp_path, out, request):
    if how != "seccomp":
        request.getfixturevalue("root")
    trace = record(out, *ALL, program("drop_privileges"), how, cwd=tmp_path)
    assert trace.numbers() == {2: list(range(50_000))}


def test_child_that_changes_user_and_pid_namespace_before_exec(root, public):
    app = compile_program(public / "count", "-static", "count.c", "provider.c")
    contain = ("unshare", "--pid", "--fork", "--mount-proc", "setpriv", "--reuid=65534")
    trace = record(public / "trace", *ALL, "-t", "vuid,pid_ns", *contain, app, 1, 10)
    assert [(e["vpid"], e["vuid"]) for e in trace.events()] == [(1, 65534)] * 10
    assert trace.events()[0]["pid_ns"] not in (0, os.stat("/proc/self/ns/pid").st_ino)


def test_cause_before_effect_between_threads(program, out, platform):
    rounds = MILLION if not platform else MILLION // 10
    trace = record(out, *ALL, "--blocking", program("hand_off"), rounds, env=platform)
    order = re.findall(r" n = (\d+)", tracelight("print", trace.path).stdout)
    assert list(map(int, order)) == list(range(rounds))


@pytest.mark.parametrize("rounds", [10_000, pytest.param(MILLION, marks=pytest.mark.full)])
def test_cause_before_effect_around_a_write(rounds, root, program, out):
    large = ("--subbuf-size=1M", "--num-subbuf=128")
    trace = record(out, *ALL, "--syscalls=write", *large, program("around_write"), rounds)
    steps = re.findall(
        r"source = \d|entry_write|exit_write", tracelight("print", trace.path).stdout
    )
    assert steps == ["source = 0", "entry_write", "exit_write", "source = 1"] * rounds


def test_signals(program, out, platform):
    trace = record(out, *ALL, "--blocking", program("signals"), env=platform)
    seen = ([], [])
    for event in trace.events():
        n, source = divmod(event["n"], 2)
        length = n % 64 if source else 100_000 if n % 1000 == 999 else n % 300
        assert event["text"] == chr(ord("a") + n % 26) * length
        seen[source].append(n)
    assert seen == tuple(list(range(int(count))) for count in trace.stdout.split())


@pytest.mark.parametrize(
    ("env", "wrapper"),
    [({}, ()), (NO_RSEQ, ()), (NO_TSC, ()), (NO_RSEQ | NO_TSC, ()), ({}, ("valgrind", "-q"))],
    ids=["usual", "no-rseq", "no-tsc", "neither", "valgrind"],
)
def test_poor_platforms(env, wrapper, program, tmp_path, out):
    trace = record(out, *ALL, *wrapper, program("count"), 4, 2000, env=env)
    assert trace.numbers() == {source: list(range(2000)) for source in range(4)}
    assert all(line.startswith("tracelight: ") for line in trace.stderr.splitlines())

    # An event lies between its own reading of the clock and the next one's.
    events = record(tmp_path / "sleep", *ALL, *wrapper, program("timed_sleep"), env=env).events()
    lag = [event["time_ns"] - event["n"] for event in events]
    assert events[4]["time_ns"] - events[3]["time_ns"] >= 100_000_000
    assert abs(min(lag[:4]) - min(lag[4:])) < 1_000_000


def with_small_shm(size, *command):
    script = f'mount -t tmpfs -o size={size} tmpfs /dev/shm && exec "$@"'
    return ("unshare", "--mount", "sh", "-c", script, "sh", *command)


def test_shared_memory_full(root, program, out):
    command = (TRACELIGHT, "record", "-o", out, *ALL, "--subbuf-size=8M", "--num-subbuf=4")
    app = ("sh", "-c", f"{program('count')} 2 1000 && echo finished")
    result = run(*with_small_shm("4M", *command, *app), status=125)
    assert result.stdout == "finished\n"
    assert re.search(r"/dev/shm had no room for buffers of 32(\.0)? MiB", result.stderr)
    trace = Trace(out)
    assert (trace.count, trace.discarded) == (0, 2000)


def test_small_shared_memory_holds_a_long_trace(root, program, out):
    command = (TRACELIGHT, "record", "-o", out, *ALL, "sh", "-c")
    script = f"for i in $(seq 40); do {program('count')} 1 10000; sleep 0.01; done"
    run(*with_small_shm("8M", *command, script))
    trace = Trace(out)
    assert (trace.count, trace.discarded) == (400_000, 0)


@pytest.mark.parametrize(
    "count", [3 * MILLION, pytest.param(100 * MILLION, marks=pytest.mark.full)]
)
def test_nobody_drains(count, program, out):
    with recording(out, *ALL, "--num-subbuf=8", program("count"), 1, count, "pause") as live:
        live.reach("ready")
        live.process.send_signal(signal.SIGSTOP)
        live.resume()
        live.reach("done")
        assert resident_bytes(live.command_pid()) < (8 + 4 * os.cpu_count()) << 20
        live.process.send_signal(signal.SIGCONT)
        live.resume()
        trace = live.finish()
    assert trace.discarded > 0
    assert trace.count + trace.discarded == count
    assert f"{trace.discarded:,} lost" in trace.stderr


def test_blocked_program_goes_on_when_the_recorder_dies(program, out):
    with recording(out, *ALL, *TINY, "--blocking", program("count"), 1, MILLION, "pause") as live:
        live.reach("ready")
        environment = Path(f"/proc/{live.command_pid()}/environ").read_text()
        shared = Path(re.search(r"TRACELIGHT_HUBS=([^:\0]+)", environment)[1]).parent
        live.process.send_signal(signal.SIGSTOP)
        live.resume()
        live.process.kill()
        live.reach("done")
    record(out.with_name("next"), *ALL, "true")
    assert not shared.exists()


def test_overflow(program, out, platform):
    trace = record(out, *ALL, *TINY, program("oversize"), MILLION, env=platform)
    trace.compare_with_babeltrace()
    assert trace.count + trace.discarded == MILLION + 2
    numbers = trace.numbers()[0]
    assert numbers == sorted(set(numbers))


def test_overflow_with_blocking_loses_none_that_fit(program, out, platform):
    trace = record(out, *ALL, *TINY, "--blocking", program("oversize"), MILLION, env=platform)
    assert trace.numbers() == {0: list(range(MILLION))}
    assert trace.discarded == 2


def test_loss_is_placed_between_its_neighbours(program, out):
    trace = record(out, *ALL, *ONE_CPU, program("oversize"), 10)
    warnings = run("babeltrace2", "--clock-seconds", trace.path).stderr
    begin, end = (int(t.replace(".", "")) for t in re.findall(r"\[([\d.]+)\]", warnings)[:2])
    times = [event["time_ns"] for event in trace.events()]
    assert times[5] <= begin <= end <= times[6]


@pytest.mark.parametrize(("death", "status"), [("_exit", 0), ("abort", 134), ("kill", 137)])
def test_last_words(death, status, program, tmp_path, out, platform):
    trace = record(
        out, *ALL, program("last_words"), death, status=status, env=platform, cwd=tmp_path
    )
    assert trace.numbers() == {source: [0] for source in range(8)}


@pytest.mark.parametrize(("fate", "children"), [("die", 100), ("stop", 10)])
def test_killed_mid_event(fate, children, program, out, platform):
    command = ("prlimit", "--core=0", program("mid_event"), fate, children)
    with recording(out, *ALL, *command, env=platform) as live:
        live.reach("done")
        live.process.send_signal(signal.SIGINT)
        trace = live.finish(130)
    expected = {source: list(range(100)) for source in range(1, children + 1)}
    assert trace.numbers() == expected | {0: list(range(100 * children))}
    assert trace.count == 200 * children


def test_stopped_command_does_not_hold_up_an_interrupt(program, out):
    with recording(out, *ALL, program("count"), 1, 10, "pause") as live:
        live.reach("ready")
        live.resume()
        live.reach("done")
        pid = live.command_pid()
        os.kill(pid, signal.SIGSTOP)
        wait_until(lambda: ") T " in Path(f"/proc/{pid}/stat").read_text(), "the stop")
        live.process.send_signal(signal.SIGINT)
        assert live.finish(130).count == 10


def test_many_threads_and_few_descriptors(program, out, platform):
    command = (TRACELIGHT, "record", "-o", out, *ALL, program("count"), 5000, 10)
    run("prlimit", "--nofile=64", *command, env=platform)
    trace = Trace(out)
    assert trace.numbers() == {source: list(range(10)) for source in range(5000)}
    assert len({event["vtid"] for event in trace.events()}) == 5000


def test_memory_follows_the_cpus_in_use(root, program, tmp_path, out):
    (tmp_path / "possible").write_text("0-511,600-767\n")
    cpu = max(os.sched_getaffinity(0))
    app = f"taskset -c {cpu} {program('count')} 2 10000"
    measure = 'hub=${TRACELIGHT_HUBS%%:*}; stat -c "%s %b" $hub.v3.*'
    script = (
        f"mount --bind {tmp_path}/possible /sys/devices/system/cpu/possible && ulimit -n 64 && "
        f"{TRACELIGHT} record -o {out} -e '*' sh -c '{app}; {measure}'"
    )
    size, blocks = map(int, run("unshare", "--mount", "sh", "-c", script).stdout.split())
    assert size > 680 * (32 << 20)
    assert blocks * 512 < 33 << 20
    assert Trace(out).count == 20_000
    assert [path.name for path in out.glob("ust/*/*/*/channel*")] == [f"channel0_{cpu}"]


@pytest.mark.parametrize("seed", range(6))
def test_program_that_scribbles_cannot_harm_the_recorder_or_the_trace(seed, program, out):
    command = ("--subbuf-size=4k", "--num-subbuf=4", program("scribble"), seed)
    result = run(SANITIZED_TRACELIGHT, "record", "-o", out, *ALL, *command, status=None)
    assert "Sanitizer" not in result.stderr and "tracelight: recorded" in result.stderr
    run("babeltrace2", "-o", "dummy", out)
    tracelight("print", out)
