"""The clock profiler and the Java ticker, on real programs."""

import functools
import os
import re
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path

import pytest

from support.paths import SANITIZED_TRACELIGHT, TRACELIGHT
from support.process import ONE_CPU, OWN_PIDS, run, tracelight
from support.profiles import Profile, marked_line
from support.programs import compile_program, source_file
from support.recording import Trace, record
from support.users import AS_NOBODY

PROFILER = ("-i", "clock-profiler")
USERS_MAY_SAMPLE = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) <= 2


def build(output, *words, compiler="gcc"):
    return compile_program(output, "-fomit-frame-pointer", *words, compiler=compiler, link=False)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hot")
    return functools.cache(lambda name: build(folder / name, f"{name}.c"))


@pytest.fixture
def hot(built):
    return built("hot_spots")


@pytest.fixture
def perf(request):
    if not USERS_MAY_SAMPLE:
        request.getfixturevalue("root")


@pytest.fixture(params=["perf", "timer"])
def sampler(request, built):
    """Words that run `record` so that it samples in each way."""
    return (
        [built("deny_perf")] if request.param == "timer" else request.getfixturevalue("perf") or []
    )


def profile(out, *words, on=()):
    # The build with sanitizers has no helpers, which the timer needs.
    trace = record(
        out, *PROFILER, *words, on=on, program=TRACELIGHT if on else SANITIZED_TRACELIGHT
    )
    assert trace.discarded == 0
    return Profile(out)


def unwatched(script):
    """With the recorder stopped meanwhile."""
    return f"kill -STOP $PPID; {script}; kill -CONT $PPID"


def three_quarters_percent(found):
    larger, smaller = found.percent("three_quarters"), found.percent("one_quarter")
    return 100 * larger / (larger + smaller)


def test_no_frame_pointers(hot, sampler, out, cpu_time):
    found = profile(out, hot, "sort", 300, on=sampler)
    qsort = next(name for name in ("qsort_r", "qsort") if name in found.functions)
    assert found.reached_through("_start", "main", "a", qsort, "compare") >= 99
    assert found.report["functions"][0]["function"] == "compare"
    assert found.report["total_ns"] == cpu_time(300e6)


@pytest.mark.parametrize(
    "compiler, flags",
    [
        ("gcc", "-O2"),
        ("clang", "-O2"),
        ("gcc", "-static -gdwarf-4"),
        ("gcc", "-no-pie -fno-asynchronous-unwind-tables -Wl,--build-id=none"),
    ],
)
def test_inlined_functions_have_their_files_and_lines(perf, out, compiler, flags):
    program = build(out.with_name("hot"), "hot_spots.c", *flags.split(), compiler=compiler)
    found = profile(out, program, "inlining", 100)
    assert found.reached_through("main", "inlining", "middle", "inner") == 100
    for name in ("inner", "middle", "inlining"):
        assert found.place(name) == marked_line("hot_spots.c", f"in {name}")
        assert found.functions[name]["is_inlined"] == (name != "inlining")


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_cpp_names(perf, out, compiler):
    found = profile(out, build(out.with_name("hot"), "hot_classes.cpp", compiler=compiler))
    grid = "shapes::Grid<unsigned int>"
    inner = f"{grid}::cell(unsigned int) const"
    assert found.reached_through("main", f"{grid}::sum(long) const", inner) == 100
    assert found.percent(inner) > 80


def test_fortran(perf, out):
    source, program = source_file("hot_module.f90"), out.with_name("hot")
    run("gfortran", "-O2", "-g", "-fno-inline", source, "-o", program, cwd=out.parent)
    found = profile(out, program)
    assert found.reached_through("main", "MAIN__", "__solver_MOD_relax") == 100
    assert found.percent("__solver_MOD_relax") > 80
    assert found.place("__solver_MOD_relax") == marked_line(source.name, "in relax")
    assert found.place("MAIN__") == marked_line(source.name, "in simulate")


def test_a_stripped_program_is_summed_by_function(hot, perf, out):
    run("strip", "-o", out.with_name("bare"), hot)
    address = re.search(r"^0*(\w+) t three_quarters$", run("nm", hot).stdout, re.M)[1]
    found = profile(out, out.with_name("bare"), "split", 200)
    assert found.report["functions"][0]["function"] == f"bare+0x{address}"
    assert found.reached_through("__libc_start_main", f"bare+0x{address}") == 100


def test_a_separate_debug_file(hot, perf, out):
    run("objcopy", "--only-keep-debug", hot, "bare.debug", cwd=out.parent)
    run("objcopy", "--strip-all", "--add-gnu-debuglink=bare.debug", hot, "bare", cwd=out.parent)
    found = profile(out, out.with_name("bare"), "inlining", 50)
    assert found.place("inner") == marked_line("hot_spots.c", "in inner")


@pytest.mark.parametrize(
    "mode, path",
    [("handler", ("main", "handler", "on_signal", "split")), ("clock", ("main", "read_clock"))],
)
def test_through_signal_frames_and_the_vdso(hot, sampler, out, mode, path):
    found = profile(out, hot, mode, 150, on=sampler)
    assert found.reached_through(*path) == 100 and found.percent(path[-1]) > 80


def test_threads_forks_and_execs(hot, sampler, out, cpu_time):
    found = profile(out, "sh", "-c", f"{hot} family 300; true", on=sampler)
    assert found.reached_through("in_thread", "a", "compare") == 100
    assert found.reached_through("main", "family", "in_child", "three_quarters") == 100
    for name in ("in_thread", "in_child"):
        assert found.functions[name]["total_ns"] == cpu_time(300e6), name

    threads = Counter(
        (e["procname"], e["vpid"], e["vtid"]) for e in Trace(out).events("clock_profiler:sample")
    )
    (name, child, tid), (other_name, parent, sorter) = sorted(dict(threads.most_common(2)))
    assert (name, other_name) == ("hot_spots", "sorter") and child == tid and parent != sorter
    assert "compare" not in Profile(out, "--pid", child).functions
    assert Profile(out, "--tid", sorter).percent("in_thread") > 95


def test_deep_stacks_are_marked_as_cut(hot, sampler, out):
    found = profile(out, hot, "deep", 100, on=sampler)
    assert found.reached_through("[truncated]", "descend", "split") == 100
    assert all(stack[0] == "[truncated]" for stack in found.stacks if "split" in stack)
    assert found.report["truncated_ns"] / found.report["total_ns"] > 0.8
    share = r"\d+\.\d% of the time \(\d+ of \d+ samples\) has a truncated stack"
    assert re.search(share, tracelight("report", "cpu", out).stdout)
    assert re.search(share, tracelight("export", "--to", "folded", out).stderr)


def test_a_larger_copy_gets_the_whole_stack(hot, sampler, out):
    found = profile(out, "--stack-size", "63k", hot, "shallow", 60, on=sampler)
    assert found.reached_through("main", *["descend"] * 40, "split") == 100
    assert found.percent("descend") <= 100


def test_symbols_later(built, sampler, out):
    def plugin(name):
        return build(
            out.with_name("plugin.so"), "-shared", "-fPIC", f"-DNAME={name}", "hot_plugin.c"
        )

    first = plugin("first").rename(out.with_name("other.so"))
    host = build(out.with_name("host"), "hot_plugin.c")
    script = unwatched(f"{host} {first} {plugin('second')}")
    trace = record(out, *PROFILER, "sh", "-c", script, on=sampler)
    plugin("wrong")
    host.unlink()
    first.unlink()

    found = Profile(out)
    assert "wrong" not in found.functions
    for name, file in (("first", "other.so"), ("second", "plugin.so")):
        assert found.reached_through("main", name) == 100 and found.percent(name) > 20
        assert found.functions[name]["binary"] == str(out.with_name(file))
    stored = {e["function"] for e in trace.events("tracelight:frame")}
    assert stored & {"first", "second", "wrong"} == {"first", "second"}


@pytest.mark.parametrize("replace", ["cp", "mv"])
def test_a_program_replaced_before_the_recorder_sees_it_gets_no_wrong_names(
    hot, perf, out, replace
):
    program = out.with_name("program")
    run("cp", hot, program)
    other = build(out.with_name("other"), "-Dthree_quarters=wrong", "hot_spots.c")
    script = f"{program} split 50; sleep 0.02; {replace} {other} {program}"
    found = profile(out, "sh", "-c", unwatched(script))
    assert "wrong" not in found.functions
    assert found.report["functions"][0]["function"].startswith("program+0x")


@pytest.mark.parametrize("change", ["chmod 700 {0}", "mv {0} {0}.old", "rm {0}"])
def test_a_running_program_keeps_its_names_whatever_befalls_its_file(hot, perf, out, change):
    program = out.with_name("program")
    run("cp", hot, program)
    start = f"{program} split 1000 & until [ /proc/$!/exe -ef {program} ]"
    script = unwatched(f"{start}; do :; done; sleep 0.02; {change.format(program)}")
    found = profile(out, "sh", "-c", f"{script}; wait")
    assert found.report["functions"][0]["function"] == "three_quarters"


def test_a_process_that_exited_before_the_recorder_saw_it(hot, perf, out):
    found = profile(out, "sh", "-c", unwatched(f"{hot} split 50"))
    assert found.reached_through("main", "split", "three_quarters") == 100


def test_samples_that_do_not_fit_are_counted(hot, perf, out, cpu_time):
    script = unwatched(f"{hot} split 400")
    options = ("--sample-rate", 5000, "--stack-size", "63k")
    trace = record(out, *PROFILER, *options, *ONE_CPU, "sh", "-c", script)
    assert trace.discarded > 0 and "lower --sample-rate" in trace.stderr
    samples = trace.counts["clock_profiler:sample"] + trace.discarded
    assert samples * 1e9 / 5000 == cpu_time(400e6)
    assert "Events were lost" in tracelight("report", "cpu", out).stdout


def test_each_stack_is_stored_once_and_none_as_bytes(hot, perf, out):
    trace = record(out, *PROFILER, hot, "split", 200, env={"SECRET": "0pen-sesame"})
    stacks = trace.events("tracelight:stack")
    assert len({e["id"] for e in stacks}) == len(stacks) < trace.counts["clock_profiler:sample"]
    assert {e["stack"] for e in trace.events("clock_profiler:sample")} <= {e["id"] for e in stacks}
    assert not any(b"0pen-sesame" in f.read_bytes() for f in out.rglob("*") if f.is_file())


def test_wrapped_ring(hot, sampler, out):
    buffers = ("--flight-recorder", "--subbuf-size", "4k", "--num-subbuf", 2)
    # Sharing a CPU, the two end together, so that neither overwrites all of the other's samples.
    command, start_ns = (*ONE_CPU, hot, "family", 800), time.time_ns()
    trace = record(out, *PROFILER, *buffers, "--sample-rate", 4000, *command, on=sampler)
    found = Profile(out)
    assert found.reached_through("main", "in_child", "three_quarters") == 100
    samples = [e for e in trace.events("clock_profiler:sample") if e["cpu_id"] == ONE_CPU[-1]]
    assert "sorter" in {e["procname"] for e in samples}
    # Of 1.6 s of samples, each of 32 bytes or more, the ring keeps the latest that fit.
    assert len(samples) <= 2 * 4096 // 32 and found.report["total_ns"] < 1400e6
    assert samples[0]["time_ns"] > start_ns + 200e6


def test_top_functions_agree_with_perf_report(hot, root, out):
    """Each task counts for half, since the two use the same CPU time.

    When one shares a CPU, the kernel's timer can fall into step with its time slices. A tenth of
    its samples then land in the switch, for perf too, which would skew it against the other.
    """
    data = out.with_name("perf.data")
    options = ("-q", "--no-buildid", "--no-bpf-event", "-e", "cpu-clock:u", "-F", 4000, "-o", data)
    run("perf", "record", *options, hot, "family", 250)
    table = run("perf", "report", "-i", data, "--stdio", "--sort", "comm,symbol").stdout
    profile(out, "--sample-rate", 4000, hot, "family", 250)
    tasks = Counter((e["procname"], e["vtid"]) for e in Trace(out).events("clock_profiler:sample"))
    theirs, ours = Counter(), Counter()
    for (task, tid), _ in tasks.most_common(2):
        rows = re.findall(rf"^ +([\d.]+)% +{task} +\[\.\] (\S+)", table, re.M)
        for percent, name in rows:
            theirs[name] += 50 * float(percent) / sum(float(each) for each, _ in rows)
        found = Profile(out, "--tid", tid)
        in_user_space = 100 - found.percent("[kernel]")
        for name in (name for name, row in found.functions.items() if row["file"]):
            ours[name] += 50 * found.percent(name, "self") / in_user_space
    assert {"three_quarters", "compare"} < set(theirs)
    assert dict(ours.most_common(3)) == pytest.approx(dict(theirs.most_common(3)), abs=5)


def test_time_in_the_kernel_goes_to_its_caller(hot, root, out):
    found = profile(out, hot, "kernel", 100)
    assert found.percent("[kernel]") > 80
    assert found.reached_through("main", "syscall", "[kernel]") > 80
    if int(Path("/proc/sys/kernel/kptr_restrict").read_text()) < 2:
        assert found.reached_through("syscall", "[kernel]", "do_syscall_64") > 80
        assert found.report["functions"][0]["binary"] == "[kernel]"


def test_the_kernel_is_named_without_the_right_to_load_bpf(hot, root, out):
    if int(Path("/proc/sys/kernel/kptr_restrict").read_text()) >= 2:
        pytest.skip("the kernel's addresses are hidden")
    found = profile(out, hot, "kernel", 100, on=("setpriv", "--bounding-set=-bpf,-sys_admin"))
    assert found.reached_through("syscall", "[kernel]", "do_syscall_64") > 80


def as_nobody(public, *words, before=(), **options):
    result = run(
        *AS_NOBODY,
        *before,
        public / "prefix/bin/tracelight",
        "record",
        "-o",
        public / "trace",
        *words,
        **options,
    )
    return Trace(public / "trace", result.stdout, result.stderr)


@pytest.mark.parametrize("way", ["perf", "timer"])
def test_locked_down(hot, built, root, public, way):
    run("cp", hot, built("deny_perf"), public)
    before = ["prlimit", "--memlock=65536", *([public / "deny_perf"] if way == "timer" else [])]
    trace = as_nobody(public, *PROFILER, public / hot.name, "split", 4000, before=before)
    # The same user's other recordings can leave perf no memory at all.
    said = "used a timer" if way == "timer" else "shrank its buffers|used a timer"
    assert re.search(said, trace.stderr)
    assert re.search(said, tracelight("report", "cpu", trace.path).stderr)
    found = Profile(trace.path)
    assert three_quarters_percent(found) == pytest.approx(75, abs=5)
    assert found.reached_through("main", "split") == 100


def test_kernel_time_that_a_user_may_not_sample_is_told(hot, root, public):
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) != 2:
        pytest.skip("needs kernel.perf_event_paranoid=2")
    run("cp", hot, public)
    script = f"{public / hot.name} kernel 200; for n in $(seq 20000); do : $((n * n)); done"
    trace = as_nobody(public, *PROFILER, "sh", "-c", script)
    assert re.search(r"no samples for \d+ ms of \d+ ms of CPU time: .* needs root", trace.stderr)
    verdict = tracelight("check", "--max", "cpu=200ms", trace.path, status=5)
    assert "no samples for" in verdict.stdout


def test_the_command_keeps_its_limits(sampler, out):
    limited = ("prlimit", "--nofile=64:1000", *sampler)
    assert record(out, *PROFILER, "sh", "-c", "ulimit -n", on=limited).stdout == "64\n"


def test_the_timer_leaves_the_program_alone(hot, built, out):
    program = build(out.with_name("checked"), "-fsanitize=address", "hot_spots.c")
    record(
        out,
        *PROFILER,
        "sh",
        "-c",
        f"{hot} naps 200 && {program} family 100",
        on=[built("deny_perf")],
    )
    assert {"naps", "in_thread"} <= Profile(out).functions.keys()


def test_the_timer_says_what_it_cannot_do(hot, built, out):
    program = build(out.with_name("static"), "-static", "hot_spots.c")
    denied = (built("deny_perf"), TRACELIGHT, "record", *PROFILER, "-o")
    assert "a static, setuid or musl one cannot" in run(*denied, out, program, "split", 1).stderr
    with subprocess.Popen([hot, "serve", "1"], stdin=subprocess.PIPE) as server:
        refusal = run(*denied, out.with_name("attached"), "-p", server.pid, status=125)
    assert "attaching needs root" in refusal.stderr


@pytest.mark.parametrize("options", [(), ("-i", "default", "-e", "none:*")])
def test_it_is_part_of_the_default(hot, sampler, out, options):
    record(out, *options, hot, "split", 50, on=sampler)
    assert Profile(out).reached_through("main", "three_quarters") == 100


@pytest.mark.parametrize("user", [(), AS_NOBODY], ids=["root", "nobody"])
def test_attach(hot, root, public, user):
    if user and not USERS_MAY_SAMPLE:
        pytest.skip("kernel.perf_event_paranoid lets only root attach")
    run("cp", hot, public)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with subprocess.Popen([*user, public / hot.name, "serve", "100"], **pipes) as server:

        def ask():
            server.stdin.write("\n")
            return server.stdout.readline()

        answers = [ask()]
        (public / hot.name).unlink()  # as by an upgrade
        for trace in (public / "first", public / "second"):
            words = (*user, public / "prefix/bin/tracelight", "record", "-o", trace, *PROFILER)
            with subprocess.Popen(
                [*words, "-p", str(server.pid)], stderr=subprocess.PIPE
            ) as recorder:
                assert b"Ctrl-C" in recorder.stderr.readline()
                answers.append(ask())
                recorder.send_signal(signal.SIGTERM)
                recorder.communicate()
            assert recorder.returncode == 0
            assert Profile(trace).reached_through("main", "serve", "three_quarters") == 100
        answers.append(ask())
    assert answers == ["100\n", "200\n", "300\n", "400\n"]


def test_containers(hot, root, out):
    """Each is pid 1, and has another program at a path that the recorder does not see."""
    other = build(out.with_name("other"), "-Dthree_quarters=elsewhere", "hot_spots.c")
    inside = out.with_name("inside")
    inside.mkdir()
    start = f"mount -t tmpfs none {inside}; cp $0 {inside}/app; exec {inside}/app split 400"
    both = "".join(f"{' '.join(OWN_PIDS)} sh -c '{start}' {each} & " for each in (hot, other))
    trace = record(out, "sh", "-c", both + "wait")
    found = Profile(out)
    assert found.reached_through("main", "three_quarters") == 100
    assert found.reached_through("main", "elsewhere") == 100

    samples = trace.events("clock_profiler:sample")
    (one, _), (two, _) = Counter((e["vpid"], e["pid_ns"]) for e in samples).most_common(2)
    assert one[0] == two[0] == 1 and one[1] != two[1]
    execs = [e for e in trace.events("sched_process_exec") if e["filename"] == f"{inside}/app"]
    names = [Profile(out, "--pid", e["pid"]).functions.keys() for e in execs]
    assert sorted(("elsewhere" in n, "three_quarters" in n) for n in names) == [
        (False, True),
        (True, False),
    ]


@pytest.mark.parametrize("container", [OWN_PIDS, OWN_PIDS[:-1]], ids=["own-proc", "hosts-proc"])
def test_the_recorder_in_a_container(hot, root, sampler, out, container):
    record(out, *PROFILER, hot, "split", 50, on=[*container, *sampler])
    assert Profile(out).reached_through("main", "three_quarters") == 100


@pytest.fixture(scope="module")
def jar(tmp_path_factory):
    folder = tmp_path_factory.mktemp("java")
    run("javac", "-J-XX:TieredStopAtLevel=1", "-d", folder, source_file("Primes.java"))
    run("jar", "-cfe", "primes.jar", "demo.Primes", "demo", cwd=folder)
    return folder / "primes.jar"


def test_java(jar, out, cpu_time):
    trace = record(out, *PROFILER, "-i", "java-ticker", "java", "-jar", jar)
    assert trace.stdout == "done\n" and trace.discarded == 0
    samples = trace.events("java_ticker:sample")
    (worker,) = {e["vtid"] for e in samples if e["procname"] == "worker"}
    assert sum(e["period_ns"] for e in samples if e["vtid"] != worker) < 300e6

    found, search = Profile(out, "--tid", worker), "demo.Primes$Sieve.search"
    assert found.report["total_ns"] == cpu_time(600e6)
    assert found.percent(search, "self") > 90
    assert found.reached_through("java.lang.Thread.run", "demo.Primes.work", search) == 100
    for name, mark in ((search, "in search"), ("demo.Primes.work", "in work")):
        assert found.place(name) == ("demo/Primes.java", marked_line("Primes.java", mark)[1])


def test_java_without_privileges(jar, root, public):
    run("cp", jar, public)
    trace = as_nobody(public, "-i", "java-ticker", "java", "-jar", public / jar.name)
    assert Profile(trace.path).report["functions"][0]["function"] == "demo.Primes$Sieve.search"


def test_the_java_ticker_says_what_it_cannot_do(out):
    words = ("record", "-i", "java-ticker", "-o", out)
    assert "cannot attach" in tracelight(*words, "-p", os.getpid(), status=125).stderr
    assert "no JVM started" in tracelight(*words, "true").stderr


@pytest.mark.full
def test_the_whole_system(hot, guest, out):
    script = f"""
        {hot} split 100000 & "$0" record -a -i clock-profiler --duration 3s -o {out}; kill $!"""
    run(*guest, "sh", "-c", script, TRACELIGHT)
    assert Profile(out).reached_through("main", "split", "three_quarters") == 100
