"""export --to perfetto, chrome and pprof, read back by Google's protobuf and Python's JSON."""

import json
from collections import Counter

import pytest

from support.generators.random_trace import RandomTrace
from support.generators.scripted import EPOCH_NS, Script, by_name, report, thread
from support.paths import SANITIZED_TRACELIGHT
from support.process import run
from support.profiles import Profile
from support.programs import compile_program
from support.recording import record
from support.viewers import perfetto_schema, pprof_times, read_chrome, read_perfetto, read_pprof


def export(to, *words, **options):
    return run(SANITIZED_TRACELIGHT, "export", "--to", to, *words, **options)


@pytest.fixture(params=["perfetto", "chrome"])
def timeline(request, tmp_path):
    def read(*words, **options):
        export(request.param, "-o", tmp_path / "exported", *words, **options)
        data = (tmp_path / "exported").read_bytes()
        is_json = request.param == "chrome"
        return read_chrome(data) if is_json else read_perfetto(data)

    return read


def check_against_reports(shown, trace):
    for category, kind in (("syscall", "syscalls"), ("span", "spans")):
        slices = [s for s in shown.slices if s.category == category]
        totals = Counter()
        for whole in (s for s in slices if "span_outcome" not in s.arguments):
            totals[whole.name] += whole.end - whole.begin
        reported = by_name(kind, trace).values()
        assert +totals == +Counter({row["name"]: row["total_ns"] for row in reported})


def test_a_recording(root, timeline, tmp_path, out):
    shop = compile_program(tmp_path / "shop", "shop.c")
    trace = record(out, "-i", "default", "-i", "heap", shop, "day", tmp_path / "receipts")
    shown = timeline(out)
    check_against_reports(shown, out)
    (sched,) = report("sched", out)
    assert shown.threads[sched["tid"]] == "<b>till</b>"
    assert {tid for tid, _, _ in shown.turns} == {sched["tid"]}

    paired = ("syscall_", "sched_switch", "sched_wak", "shop:order", "shop:pay", "shop:basket")
    instants = Counter(i.name for i in shown.instants if not i.name.startswith(paired))
    assert instants == {name: n for name, n in trace.counts.items() if not name.startswith(paired)}
    assert [i.arguments["n"] for i in shown.instants if i.name == "shop:tick"] == list(range(3000))
    assert [n for name, n in shown.counters if name == "shop:basket"] == [10, 20, 30]
    assert max(n for name, n in shown.counters if name.startswith("Memory in use")) >= 6 << 20
    writes = [s.arguments for s in shown.slices if s.name == "write"]
    assert [(w["ret"], w["fd_file"]) for w in writes] == [
        (size, str(tmp_path / "receipts")) for size in (1001, 1002, 1003)
    ]


@pytest.mark.parametrize("lttng_trace", ["generated", "tracevizlab/cat-kern-ust"], indirect=True)
def test_an_lttng_kernel_trace(timeline, lttng_trace):
    shown = timeline(lttng_trace)
    calls = Counter(s.name for s in shown.slices if s.category == "syscall")
    assert calls == +Counter({row["name"]: row["count"] for row in report("syscalls", lttng_trace)})
    assert shown.turns


def test_slices_scheduling_and_loss(timeline, tmp_path):
    script = Script(tmp_path / "trace")
    script.switch(10, 0, 0, 7)
    script.user(20, "outer_begin", thread(7), n=1)
    script.user(20, "inner_begin", thread(7))
    script.user(30, "inner_end", thread(7))
    script.user(40, "outer_end", thread(7), n=2)
    for time, event, span_id in (
        (41, "begin", 1),
        (42, "begin", 2),
        (43, "end", 1),
        (44, "end", 2),
    ):
        script.user(time, f"job_{event}", thread(7), span_id=span_id)
    script.user(45, "stray_end", thread(7))
    script.user(46, "stray_begin", thread(7))
    script.switch(50, 7, 1, 8)
    script.user(55, "odd\\x01", thread(8, procname="\udcfe"), text='"\\\n\udcff\udcc3')
    script.user.lose(60, 70, 1234)
    script.switch(80, 8, 0, 0)
    trace = script.write()

    shown = timeline(trace)
    slices = [(s.name, s.begin - EPOCH_NS, s.end - EPOCH_NS) for s in shown.slices]
    assert slices[1] in (("outer", 19, 40), ("outer", 20, 40))
    assert slices[:1] + slices[2:] == [
        ("inner", 20, 30),
        ("job", 41, 43),
        ("job", 42, 44),
        ("stray", 46, 80),
    ]
    assert shown.slices[1].arguments == {"n": 1, "end_n": 2}
    assert shown.slices[4].arguments == {"span_outcome": "unfinished"}
    assert [(i.name, i.arguments) for i in shown.instants] == [
        ("stray_end", {}),
        ("odd\x01", {"text": '"\\\n\ufffd\ufffd'}),
        ("Lost: 1,234 events", {}),
    ]
    assert shown.turns == [(7, EPOCH_NS + 10, EPOCH_NS + 50), (8, EPOCH_NS + 50, EPOCH_NS + 80)]

    part = timeline("--tid", 7, "--begin", f"{EPOCH_NS // 10**9}.000000035", trace)
    assert [s.name for s in part.slices] == ["outer", "job", "job", "stray"]
    assert "odd\x01" not in {i.name for i in part.instants}


@pytest.mark.parametrize("seed", range(5))
def test_any_fields_give_a_valid_file(timeline, seed, tmp_path):
    made = RandomTrace(seed, needs_clock=True)
    shown = timeline(made.write(tmp_path / "t", made.ctf2() if seed % 2 else made.tsdl()))
    assert sum(instant.category == "event" for instant in shown.instants) == made.events


def test_a_damaged_trace_gives_a_valid_file(timeline, tmp_path):
    script = Script(tmp_path / "trace")
    for time in (1, 2, 3):
        script.user(time, "step", thread(7), n=time)
    stream = script.write() / "ust" / "channel0_0"
    stream.write_bytes(stream.read_bytes()[:-5])
    names = [instant.name for instant in timeline(tmp_path / "trace", status=3).instants]
    assert sorted(names) == ["Damaged: events are missing", "step", "step"]


def test_an_interrupted_thread_is_no_waker(root, tmp_path, out):
    record(out, compile_program(tmp_path / "wakers", "wakers.c", link=False), 20)
    export("perfetto", "-o", tmp_path / "file", out)
    packets = perfetto_schema().Trace.FromString((tmp_path / "file").read_bytes()).packet
    events = (event for packet in packets for event in packet.ftrace_events.event)
    woken = Counter((event.pid, event.sched_waking.comm) for event in events)
    assert woken[0, "sleeper"] >= 20 and woken[by_name("sched", out)["sleeper"]["tid"], "receiver"]


def test_pprof(tmp_path, out):
    shop = compile_program(tmp_path / "shop", "shop.c")
    record(out, "-i", "clock-profiler", shop, "day", tmp_path / "receipts")
    export("pprof", "-o", tmp_path / "cpu.pb.gz", out)
    profile, ours = read_pprof((tmp_path / "cpu.pb.gz").read_bytes()), Profile(out)
    text = profile.string_table
    assert text[0] == "" and text[profile.sample_type[1].unit] == "nanoseconds"

    stacks = Counter({stack: ns // profile.period for stack, ns in pprof_times(profile).items()})
    assert stacks == ours.stacks and any("add_up" in stack for stack in stacks)
    assert sum(sample.value[0] for sample in profile.sample) == ours.report["samples"]
    assert str(shop) in {text[mapping.filename] for mapping in profile.mapping}


def test_failures(tmp_path):
    script = Script(tmp_path / "trace")
    script.user(1, "step")
    trace, earlier = script.write(), tmp_path / "earlier"
    earlier.write_text("kept")
    export("chrome", "-o", earlier, tmp_path / "nowhere", status=1)
    assert earlier.read_text() == "kept"
    assert "No space left" in export("perfetto", "-o", "/dev/full", trace, status=1).stderr
    assert "-i clock-profiler" in export("pprof", "-o", earlier, trace).stderr
    export("chrome", "--follow", trace, status=2)
    export("clickhouse", trace, status=2)
    refused = export("clickhouse", "--url", "http://me:hidden@127.0.0.1:bad", trace, status=2)
    assert "hidden" not in refused.stderr


def test_deep_slices_keep_their_own_ends(timeline, tmp_path):
    script, who, depth = Script(tmp_path / "trace"), thread(7), 1100
    for level in range(depth):
        script.user(10 + 2 * level, "app:walk_begin", who)
        script.user(11 + 2 * level, "lttng_ust_cyg_profile:func_entry", who, addr=64, call_site=0)
    script.call(5000, 5010, "getpid", who, 7)
    for level in reversed(range(depth)):
        script.user(9998 - 2 * level, "lttng_ust_cyg_profile:func_exit", who, addr=64, call_site=0)
        script.user(9999 - 2 * level, "app:walk_end", who)
    shown = timeline(script.write())
    assert {(s.category, s.tid, s.begin - EPOCH_NS, s.end - EPOCH_NS) for s in shown.slices} == {
        ("syscall", 7, 5000, 5010),
        *(("span", 7, 10 + 2 * level, 9999 - 2 * level) for level in range(depth)),
        *(("function", 7, 11 + 2 * level, 9998 - 2 * level) for level in range(depth)),
    }


def test_spans_that_overlap_keep_their_own_ends(timeline, tmp_path):
    spans = {("a", 10, 40), ("b", 20, 70), ("c", 30, 35), ("d", 50, 90), ("e", 60, 80)}
    edges = [(begin, f"app:{name}_begin") for name, begin, _ in spans]
    edges += [(end, f"app:{name}_end") for name, _, end in spans]
    script = Script(tmp_path / "trace")
    for time, event in sorted(edges):
        script.user(time, event, thread(7))
    shown = timeline(script.write())
    assert {(s.name[-1], s.begin - EPOCH_NS, s.end - EPOCH_NS) for s in shown.slices} == spans


def test_containers_without_the_kernels_ids_stay_apart(out):
    script = Script(out)
    for time, edge, namespace in [
        (1, "begin", 41),
        (2, "begin", 42),
        (3, "end", 41),
        (4, "end", 42),
    ]:
        script.user(time, f"app:job_{edge}", thread(1, pid_ns=namespace))
    events = json.loads(export("chrome", script.write()).stdout)["traceEvents"]
    assert sorted(e["tid"] for e in events if e["name"] == "app:job") == [1, 10_000_001]
