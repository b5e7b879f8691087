"""record -i heap, and report heap."""

import json
import shutil
import signal

import pytest

from support.heaptrack import heaptrack
from support.lttng import RealLttng
from support.process import run, tracelight
from support.programs import compile_program, source_file
from support.recording import record, recording

MIB = 2**20
LEAKED_BY_CALLS = sum(range(1000, 9000, 1000))


def report(path, *options):
    return json.loads(tracelight("report", "heap", "--json", *options, path).stdout)


def functions(row):
    return [frame["function"] for frame in row["stack"]]


def total(heap, name, key):
    return sum(row[key] for row in heap["stacks"] if row["name"].startswith(name))


@pytest.fixture(scope="module")
def calls(tmp_path_factory):
    return compile_program(tmp_path_factory.mktemp("heap") / "calls", "heap_calls.c", link=False)


def check_calls(heap):
    assert (heap["leaked_bytes"], heap["leaked_blocks"]) == (LEAKED_BY_CALLS, 8)
    assert heap["peak_bytes"] == 8 * MIB + LEAKED_BY_CALLS
    assert total(heap, "reach_peak", "peak_bytes") == 8 * MIB
    assert total(heap, "leak_with_each", "leaked_bytes") == LEAKED_BY_CALLS
    assert total(heap, "stay_below_peak", "allocations") == 100
    assert total(heap, "stay_below_peak", "peak_bytes") == 0
    assert (heap["mapped_peak_bytes"], heap["mapped_leaked_bytes"]) == (16 * MIB, 4 * MIB)
    for row in heap["stacks"]:
        assert "main" in functions(row) and functions(row)[-1] == "_start"


def test_every_way_to_allocate(calls, out, platform):
    trace = record(out, "-i", "heap", calls, env=platform)
    check_calls(report(out))
    assert {name for name in trace.counts if name.startswith("lttng_ust_libc:")} == {
        f"lttng_ust_libc:{name}"
        for name in ("malloc", "calloc", "realloc", "free", "memalign", "posix_memalign")
    }
    curve = [event["in_use_bytes"] for event in trace.events("heap:usage")]
    assert max(curve) == pytest.approx(8 * MIB + LEAKED_BY_CALLS, rel=0.01)
    assert curve[-1] == pytest.approx(LEAKED_BY_CALLS, rel=0.01)
    text = tracelight("report", "heap", out).stdout
    assert "Peak       8.0 MiB in 16 blocks" in text and "heap_calls.c:" in text


@pytest.mark.parametrize("placing", ["-pie", "-no-pie"])
def test_a_program_with_gaps_between_its_segments(tmp_path, out, placing):
    gaps = "-Wl,-z,max-page-size=0x200000"
    app = compile_program(tmp_path / "app", "heap_calls.c", placing, gaps, link=False)
    record(out, "-i", "heap", app)
    check_calls(report(out))


def test_without_privileges_and_without_the_binary(calls, public, unprivileged):
    shutil.copy(calls, public)
    run(*unprivileged, "record", "-o", public / "trace", "-i", "heap", public / "calls")
    (public / "calls").unlink()
    check_calls(report(public / "trace"))


@pytest.mark.parametrize("options", [("-i", "default", "-i", "locks"), ("--flight-recorder",)])
def test_beside_other_options(calls, out, options):
    trace = record(out, "-i", "heap", *options, calls)
    check_calls(report(out))
    assert trace.counts["heap:start"] == 1 and "heap:handover" not in trace.counts


def test_a_range_counts_what_was_allocated_in_it(calls, out):
    trace = record(out, "-i", "heap", calls)
    times = [e["time_ns"] for e in trace.events("lttng_ust_libc:malloc") if e["size"] == MIB]
    begin, end = (f"{time // 10**9}.{time % 10**9:09}" for time in (times[2], times[5]))
    heap = report(out, "--begin", begin, "--end", end)
    assert heap["peak_bytes"] == heap["leaked_bytes"] == 4 * MIB


def build(language, folder):
    if language == "fortran":
        run("gfortran", "-g", "-O2", "-fno-inline", source_file("heap_arrays.f90"), cwd=folder)
        return folder / "a.out"
    source, compiler = {"c": ("heap_calls.c", "gcc"), "c++": ("heap_objects.cpp", "g++")}[language]
    return compile_program(folder / "app", source, compiler=compiler, link=False)


@pytest.mark.parametrize(
    "language, leaker, leaked",
    [
        ("c", "leak_with_each", LEAKED_BY_CALLS),
        ("c++", "shop::lose_things", 308096),
        ("fortran", "__grids_MOD_forget", 200000),
    ],
)
def test_peak_and_leaks_agree_with_heaptrack(tmp_path, out, language, leaker, leaked):
    app = build(language, tmp_path)
    record(out, "-i", "heap", "-i", "locks", app)
    ours, theirs = report(out), heaptrack(tmp_path, app)
    assert total(ours, leaker, "leaked_bytes") == pytest.approx(leaked, abs=64)
    # heaptrack loads libstdc++, whose reserve it counts, and has the C library free its own.
    reserve = 0 if language == "c++" else 72704
    # It sees neither the 5,000 bytes from memalign, nor that realloc to no size frees 100.
    missed = 4900 if language == "c" else 0
    assert ours["peak_bytes"] == pytest.approx(theirs.peak_bytes - reserve + missed, abs=1024)
    # It also counts a few small blocks that libgfortran frees at exit.
    slack = 8192 if language == "fortran" else 1024
    assert ours["leaked_bytes"] == pytest.approx(theirs.leaked_bytes + missed, abs=slack)


def test_a_small_steady_leak_outranks_a_large_cache_after_sigkill(tmp_path, out):
    app = compile_program(tmp_path / "app", "heap_growth.c", link=False)
    record(out, "-i", "heap", app, status=128 + signal.SIGKILL)
    assert report(out)["stacks"][0]["name"] == "fill_cache"
    first, *others = report(out, "--growth")["stacks"]
    assert (first["name"], first["leaked_bytes"]) == ("remember_session", 300 * 48)
    assert first["steadiness"] > 0.9
    assert {row["name"] for row in others} == {"fill_cache", "churn"}
    assert max(row["steadiness"] for row in others) < 0.5
    text = tracelight("report", "heap", "--growth", out).stdout
    assert "remember_session" in text.split("Growing\n")[1].split("\n")[1]


def test_hard_places_and_tiny_buffers_lose_nothing(tmp_path, out):
    app = compile_program(tmp_path / "app", "heap_rough.c", "-fno-ipa-icf", link=False)
    tiny = ("--subbuf-size", "16k", "--num-subbuf", "4")
    assert record(out, "-i", "heap,locks", *tiny, app, tmp_path / "file").discarded == 0
    heap = report(out)
    assert total(heap, "churn", "allocations") >= 60000
    assert total(heap, "churn", "leaked_bytes") == 0
    assert total(heap, "from_child", "leaked_bytes") == 10000
    assert [process["ended_by"] for process in heap["processes"]] == ["exit"] * 11

    def stacks(name):
        return [functions(row) for row in heap["stacks"] if row["name"] == name]

    for name in ("from_handler", "from_aligned_frame", "from_child"):
        (stack,) = stacks(name)
        assert "main" in stack and stack[-1] == "_start"
    whole, cut = sorted(stacks("from_depth"), key=len)
    assert whole.count("from_depth") == 201 and whole[-1] == "_start"
    assert cut[-1] == "[truncated]"
    assert total(heap, "from_coroutine", "leaked_bytes") == 1000


def test_libraries_that_take_one_anothers_place(tmp_path, out):
    words = []
    for name, room in (("first", 8), ("second", 72)):
        source = tmp_path / f"{name}.c"
        source.write_text(
            f"void *malloc(unsigned long); int {name}(void)"
            f"{{ void *volatile kept[{room}]; kept[0] = malloc({room}); return !kept[0]; }}"
        )
        compile_program(tmp_path / f"{name}.so", source, "-shared", "-fPIC", link=False)
        words += [f"./{name}.so", name]
    app = compile_program(tmp_path / "app", "call_plugins.c", link=False)
    record(out, "-i", "heap", app, *words, *words, cwd=tmp_path)
    rows = [row for row in report(out)["stacks"] if row["name"] in words]
    assert {row["name"]: (row["leaked_bytes"], functions(row)[1]) for row in rows} == {
        "first": (16, "main"),
        "second": (144, "main"),
    }


def test_the_distributions_programs_fork_exec_and_run_threads(tmp_path, out):
    threads = (
        "import threading; kept = [];"
        "ts = [threading.Thread(target=lambda: kept.append(b'x' * 10**7)) for _ in range(3)];"
        "[t.start() for t in ts]; [t.join() for t in ts]; print(len(kept))"
    )
    script = f'seq 200000 | sort -S 20M --parallel=2 | cksum; exec /usr/bin/python3 -c "{threads}"'
    alone = run("bash", "-c", script).stdout
    trace = record(out, "-i", "heap", "-i", "locks", "bash", "-c", script)
    assert trace.stdout == alone and "not fully covered" not in trace.stderr
    heap = report(out)
    by_name = {process["program"].split("/")[-1][:6]: process for process in heap["processes"]}
    assert (by_name["sort"]["ended_by"], by_name["bash"]["ended_by"]) == ("exit", "exec")
    assert 3e7 < by_name["python"]["peak_bytes"] == heap["peak_bytes"] < 3.5e7
    assert report(out, "--pid", by_name["sort"]["pid"])["peak_bytes"] < 22 * MIB
    assert not [row for row in heap["stacks"] if "[unknown]" in functions(row)]


def test_children_that_are_killed_in_turn_do_not_add_up_to_a_peak(tmp_path, out):
    record(out, "-i", "heap", compile_program(tmp_path / "app", "killed_children.c", link=False))
    heap = report(out)
    assert (heap["peak_bytes"], heap["leaked_bytes"]) == (MIB, 6 * MIB)


def test_a_static_program_is_said_to_be_unseen(tmp_path, out):
    app = compile_program(tmp_path / "app", "heap_calls.c", "-static", link=False)
    assert "heap saw nothing" in record(out, "-i", "heap", app).stderr
    result = tracelight("report", "heap", out)
    assert "it is linked statically" in result.stdout and "Peak" not in result.stdout


def test_other_allocators_are_wrapped_or_said_to_be_unseen(calls, tmp_path, out):
    source = tmp_path / "allocator.c"
    source.write_text(
        "void *__libc_malloc(unsigned long);"
        "void *malloc(unsigned long size) { return __libc_malloc(size); }"
        "void *_Znwm(unsigned long size) { return __libc_malloc(size); }"
    )
    library = compile_program(tmp_path / "allocator.so", source, "-shared", "-fPIC", link=False)
    trace = record(out, "-i", "heap", calls, env={"LD_PRELOAD": str(library)})
    check_calls(report(out))
    assert "serves `new` without malloc" in trace.stderr
    app = compile_program(tmp_path / "app", "heap_calls.c", source, link=False)
    assert "a malloc of its own" in record(tmp_path / "second", "-i", "heap", app).stderr


def test_the_program_outlives_a_recorder_that_it_waits_for(out):
    script = (
        "print('ready', flush=True); input(); [bytes(999) for _ in range(10**5)]; print('done')"
    )
    tiny = ("--subbuf-size", "16k", "--num-subbuf", "2")
    with recording(out, "-i", "heap", *tiny, "/usr/bin/python3", "-c", script) as live:
        live.reach("ready")
        live.process.send_signal(signal.SIGSTOP)
        live.resume()
        live.process.kill()
        live.reach("done")


def test_two_containers_each_with_a_pid_1(root, calls, out):
    contained = f"unshare --pid --fork --mount-proc {calls} & "
    record(out, "-i", "heap", "sh", "-c", 2 * contained + "wait")
    inside = [process for process in report(out)["processes"] if process["program"] == str(calls)]
    assert [(p["vpid"], p["leaked_bytes"]) for p in inside] == [(1, LEAKED_BY_CALLS)] * 2


def test_the_timeline_has_both_curves(calls, out, server):
    record(out, "-i", "heap", calls)
    in_use, segment = server.open(out).lane(kind="instrument", display="plot")["scales"]
    assert (in_use["name"], segment["name"]) == ("Memory in use", "Data segment size")
    assert in_use["high"] >= 8 * MIB and segment["high"] > 0


def test_a_trace_of_lttngs_own_wrapper(calls, tmp_path, out):
    with RealLttng(tmp_path) as lttng:
        app = shutil.copy(calls, lttng.home)
        lttng.lttng("create", "heap", f"--output={lttng.home}/output")
        lttng.lttng("enable-event", "-u", "lttng_ust_libc:*")
        lttng.lttng("start")
        lttng.run("env", "LD_PRELOAD=liblttng-ust-libc-wrapper.so", app)
        lttng.lttng("destroy")
        shutil.move(lttng.home / "output", out)
    assert report(out)["peak_bytes"] == pytest.approx(8 * MIB, rel=0.02)
    assert "At the peak" in tracelight("report", "heap", out).stdout


def test_record_points_to_the_report_of_each_instrument(out):
    said = tracelight("record", "-o", out, "-i", "Heap", "-i", "locks", "ls").stderr
    hints = [line.split("next: tracelight ")[1] for line in said.splitlines() if "next:" in line]
    assert hints == [f"report heap {out}", f"report locks {out}"]
    said = tracelight("record", "-o", "plain", "ls", cwd=out.parent).stderr
    assert "next: tracelight report cpu plain\n" in said and "next: tracelight ui plain\n" in said
