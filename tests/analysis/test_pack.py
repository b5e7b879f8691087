"""tracelight pack, unpacked by tar and read by babeltrace2."""

import json
import re
import shutil

import pytest

from support.babeltrace import checked_print, print_like_babeltrace
from support.generators import synthetic
from support.generators.scripted import EPOCH_NS, Script, by_name, thread
from support.lttng import RealLttng
from support.lttng_sample import record_sample
from support.paths import ROOT, SANITIZED_TRACELIGHT
from support.process import run, tracelight, wait_until
from support.programs import compile_program, source_file
from support.recording import Trace, record, recording

SECRET = "swordfish-4f1c9a"
DESCRIBES = ("statedump", "tracelight:frame", "tracelight:stack", "locks:name", "locks:start")


def seconds(time_ns):
    return f"{time_ns // 10**9}.{time_ns % 10**9:09}"


def between(begin_ns, end_ns):
    return "--begin", seconds(begin_ns), "--end", seconds(end_ns)


def pack(trace, folder, *words, name="evidence", status=0):
    """The unpacked trace, and what the command said."""
    archive = folder / f"{name}.tar.zst"
    said = run(SANITIZED_TRACELIGHT, "pack", "-o", archive, *words, trace, status=status)
    run("tar", "xf", archive, "-C", folder)
    assert not list(folder.glob(".pack-*"))
    return folder / name, said.stdout


def lines(trace, *words):
    """Of all but the events that only describe. Those of one moment are in no fixed order."""
    text = checked_print("--no-delta", "--clock-seconds", *words, trace).stdout
    return sorted(line for line in text.splitlines() if not any(w in line for w in DESCRIBES))


def contents(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def report(kind, trace, *words):
    return json.loads(tracelight("report", kind, "--json", *words, trace).stdout)


def build_in_a_tree(tmp_path, source, *flags):
    (tmp_path / "tree/build").mkdir(parents=True)
    shutil.copy2(source, tmp_path / "tree")
    # As out-of-tree builds name their files.
    return compile_program(tmp_path / "tree/app", f"{tmp_path}/tree/build/../{source.name}", *flags)


def test_a_range_keeps_its_events_names_and_state(root, out, tmp_path):
    program = build_in_a_tree(tmp_path, ROOT / "examples/pipeline.c", "-DCHECKSUM_ROUNDS=8")
    log = tmp_path / "service.log"
    words = ("-i", "default", "-i", "locks", program, log, 400)
    trace = record(out, *words, env={"PASSWORD": SECRET})
    begins, ends = trace.events("svc:request_begin"), trace.events("svc:request_end")
    end_ns = max(event["time_ns"] for event in ends if event["span_id"] <= 300)
    cut = between(begins[200]["time_ns"], end_ns)
    packed, _ = pack(out, tmp_path, *cut)
    shutil.rmtree(tmp_path / "tree")

    print_like_babeltrace(packed)
    assert lines(packed) == lines(out, *cut)
    assert lines(packed, *cut) == lines(packed)
    assert report("cpu", packed)["functions"] == report("cpu", out, *cut)["functions"]
    assert {slow["file"] for slow in by_name("syscalls", packed)["fsync"]["slowest"]} == {str(log)}
    assert {row["name"] for row in report("sched", packed)} == {"accept", "parse", "reply"}

    def blocked(path):
        answer = json.loads(tracelight("why", "--json", "--span=request", "--id=300", path).stdout)
        parts = [(p["kind"], p["duration_ns"], p["text"]) for p in answer["parts"]]
        return answer["duration_ns"], [part for part in parts if "fsync" in part[2]]

    assert blocked(packed) == blocked(out)
    assert "part of a longer trace" in tracelight("info", packed).stderr
    for folder in (out, packed):
        assert not [name for name, data in contents(folder).items() if SECRET.encode() in data]


def test_source_is_listed_and_shown_after_the_tree_is_gone(out, tmp_path, server):
    program = build_in_a_tree(tmp_path, source_file("contention.c"))
    record(out, "-i", "locks", program)
    (out / "notes.txt").write_text(SECRET)
    bare, said = pack(out, tmp_path, name="bare")
    assert "no source files" in said
    # A copy must not pass for the session's own trace, so it has no id.
    left_out = ("notes.txt", ".tracelight/id")
    assert contents(bare) == {name: d for name, d in contents(out).items() if name not in left_out}

    packed, said = pack(out, tmp_path, "--with-source")
    listed = {line.strip() for line in said.splitlines() if line.startswith("  ")}
    assert listed == {f"/{name}" for name in contents(packed / ".tracelight/sources")}
    assert f"{tmp_path}/tree/contention.c" in listed
    shutil.rmtree(tmp_path / "tree")
    file = report("locks", packed)["locks"][0]["waiters"][0]["stack"][0]["file"]
    assert (
        server.open(packed).get("source", file=file)["text"]
        == source_file("contention.c").read_text()
    )
    server.open(bare).get("source", file=file, status=404)
    assert "contention.c" in pack(packed, tmp_path, "--with-source", name="again")[1]


def test_no_stack_bytes_or_environment_are_in_a_profile(out, tmp_path):
    source = tmp_path / "secretive.c"
    source.write_text(
        "#include <stdio.h>\n#include <stdlib.h>\n#include <time.h>\n"
        "int main(void) { char kept[64];"
        ' while (clock() < CLOCKS_PER_SEC / 10) snprintf(kept, 64, "%s", getenv("PASSWORD")); }'
    )
    program = compile_program(tmp_path / "secretive", source, link=False)
    trace = record(out, "-i", "default", "-i", "heap", program, env={"PASSWORD": SECRET})
    assert trace.counts["clock_profiler:sample"] > 0
    assert not [name for name, data in contents(out).items() if SECRET.encode() in data]


def test_function_events_keep_their_names(out, tmp_path):
    program = build_in_a_tree(tmp_path, ROOT / "examples/pipeline.c", "-finstrument-functions")
    trace = record(out, "--functions", "-e", "svc:*", program, tmp_path / "log", 40)
    cut = ("--begin", seconds(trace.events("svc:request_begin")[20]["time_ns"]))
    counts = {name: row["count"] for name, row in by_name("spans", out).items()}
    later = by_name("spans", out, *cut)["checksum"]["count"]
    places = lines(out, "--debug-info", *cut)
    whole, _ = pack(out, tmp_path, name="whole")
    part, _ = pack(out, tmp_path, *cut, name="part")
    shutil.rmtree(tmp_path / "tree")

    assert {name: row["count"] for name, row in by_name("spans", whole).items()} == counts
    assert by_name("spans", part)["checksum"]["count"] == later > 0
    assert lines(part, "--debug-info") == places
    print_like_babeltrace(part)
    again, _ = pack(part, tmp_path, *cut, name="again")
    assert lines(again, "--debug-info") == places


def test_loss_stays_where_it_was(out, tmp_path, program):
    trace = record(
        out, "-e", "test:*", "--subbuf-size=4k", "--num-subbuf=2", program("count"), 2, 30_000
    )
    assert trace.discarded > 0
    packed, _ = pack(out, tmp_path, "--begin", "0")
    ours, theirs = checked_print(packed), checked_print(out)
    losses = [
        line.split(" in trace")[0] for line in ours.stderr.splitlines() if "discarded" in line
    ]
    assert losses == [line.split(" in trace")[0] for line in theirs.stderr.splitlines()]
    assert lines(packed) == lines(out)
    assert json.loads(tracelight("info", "--json", packed).stdout)["discarded"] == trace.discarded
    assert run("babeltrace2", "-o", "dummy", packed).returncode == 0


def test_a_trace_so_large_that_a_report_would_read_ahead(out, tmp_path):
    def packet(number):
        times = range(1000 * number + 1, 1000 * number + 1001)
        fields = {time: synthetic.step_fields(time, b"x" * 1000) for time in times}
        body = b"".join(synthetic.short_event(0, *each) for each in fields.items())
        return synthetic.Packet(times[0], times[-1], body, number)

    synthetic.write_trace(out, map(packet, range(32)))
    packed, _ = pack(out, tmp_path, "--begin", "0")
    ours, theirs = (tracelight("print", "-o", "dummy", "--checksum", t) for t in (packed, out))
    assert ours.stdout == theirs.stdout != ""


def test_a_loss_across_the_edge_is_kept_and_one_outside_is_not(out, tmp_path):
    script = Script(out)
    script.user.lose(10, 20, 1)
    script.user.lose(90, 110, 20)
    script.user(120, "app:tick", thread(1))
    script.user.lose(130, 140, 300)
    script.user(150, "app:tick", thread(1))
    script.user.lose(300, 310, 4000)
    packed, _ = pack(script.write(), tmp_path, *between(EPOCH_NS + 100, EPOCH_NS + 200))
    told = print_like_babeltrace("--clock-seconds", packed).stderr
    losses = re.findall(r"discarded (\d+) events between \S+(\d{3})\] and \S+(\d{3})\]", told)
    assert losses == [("20", "100", "110"), ("300", "130", "140")]


def test_lttngs_rotated_trace(tmp_path):
    with RealLttng(tmp_path) as lttng:
        trace = record_sample(lttng, tmp_path / "ust", 3000, chunks=2)
    times = [event["time_ns"] for event in Trace(trace).events()]
    cut = between(times[len(times) // 4], times[-100])
    packed, _ = pack(trace, tmp_path, *cut)
    print_like_babeltrace(packed)
    assert lines(packed) == lines(trace, *cut)


@pytest.mark.parametrize("lttng_trace", ["generated", "tracevizlab/wget-1"], indirect=True)
def test_lttngs_kernel_trace_keeps_its_files_and_threads(tmp_path, lttng_trace):
    slowest = by_name("syscalls", lttng_trace)["write"]["slowest"][0]
    end_ns = slowest["begin_ns"] + slowest["duration_ns"]
    cut = between(slowest["begin_ns"] - 1_000_000, end_ns + 50_000_000)
    packed, _ = pack(lttng_trace, tmp_path, *cut)
    print_like_babeltrace(packed)
    assert lines(packed) == lines(lttng_trace, *cut)
    assert slowest["file"] and by_name("syscalls", packed)["write"]["slowest"][0] == slowest


def test_a_recording_in_progress(out, tmp_path, program):
    with recording(
        out, "-e", "test:*", "sh", "-c", f"{program('count')} 1 100; echo counted; read x"
    ) as live:
        live.reach("counted")
        wait_until(lambda: len(lines(out)) == 100, "the events")
        packed, _ = pack(out, tmp_path)
        live.resume()
        live.finish()
    assert lines(packed) == lines(out) and not (packed / ".tracelight/live").exists()
    assert "had not finished" in tracelight("info", packed).stderr


def test_span_rules_are_stored_and_replace_those_of_their_name(out, tmp_path):
    script = Script(out)
    for time, event in enumerate("abc", 1):
        script.user(time * time, f"app:{event}", thread(1), id=7)
    first, _ = pack(script.write(), tmp_path, "--span=x=a..b", "--span=y=a..c/id")
    second, _ = pack(first, tmp_path, "--span=x=b..c", name="again")
    for folder, totals in ((first, {"x": 3, "y": 8}), (second, {"x": 5, "y": 8})):
        assert {row["name"]: row["total_ns"] for row in report("spans", folder)} == totals


def test_refusals_leave_nothing_behind(out, tmp_path, program):
    record(out, "-e", "test:*", program("count"), 1, 10)
    other = tmp_path / "other"
    aligned = synthetic.METADATA.replace("u32 _n;", "integer { size = 32; align = 32; } _n;")
    tick = synthetic.Packet(5, 5, synthetic.event(1, 5))
    synthetic.write_trace(other, [tick], metadata=aligned)
    target = tmp_path / "packs/a.tar.zst"
    target.parent.mkdir()
    for words, status, message in [
        (("-o", target, "--end", "5", out), 1, "no events in this range"),
        (("-o", target, "--begin", "9", "--end", "5", out), 2, "ends before it begins"),
        (("-o", target, "--begin", "1", other), 1, "cannot be cut"),
        (("-o", target.parent / "no/such.tar.zst", out), 1, "No such file"),
        (("-o", target, tmp_path / "absent"), 1, "No such file"),
        (("-o", target, "--span", "a=no..such", out), 1, "no event called 'no'"),
        (("-o", target.parent / "a.tgz", out), 2, "-o FILE.tar.zst"),
        ((out,), 2, "-o FILE"),
    ]:
        assert message in run(SANITIZED_TRACELIGHT, "pack", *words, status=status).stderr
        assert not list(target.parent.iterdir())
    whole, _ = pack(other, tmp_path)
    assert Trace(whole).count == 1
