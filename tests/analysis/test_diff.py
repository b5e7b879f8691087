"""`diff`, on seeded traces and on real recordings of two builds."""

import json

import pytest

from support.generators.scripted import EPOCH_NS, Samples, Script, by_name, thread
from support.generators.service import MS, WORK_NS, generate
from support.paths import ROOT, SANITIZED_TRACELIGHT
from support.process import run, tracelight
from support.programs import compile_program


def diff(*words, **options):
    return run(SANITIZED_TRACELIGHT, "diff", *words, **options)


def rows(*words):
    return {row["name"]: row for row in json.loads(diff("--json", *words).stdout)}


def verdicts(*words):
    return {name: row["verdict"] for name, row in rows(*words).items()}


def changed(*words):
    return {name: said for name, said in verdicts(*words).items() if said != "unchanged"}


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    return generate(tmp_path_factory.mktemp("base"), 1).write()


def test_the_one_changed_function_is_first_and_no_share_moves_the_others(base, out):
    generate(out, 2, work_ns=WORK_NS | {"checksum": 2 * MS}).write()
    found = rows("cpu", base, out)
    assert list(found)[0] == "checksum" and set(found) == set(WORK_NS)
    assert changed("cpu", base, out) == {"checksum": "rose"}
    assert list(verdicts("CPU", out, base).items())[-1] == ("checksum", "fell")
    assert changed("cpu", "--by=total", base, out) == dict.fromkeys(
        ("main", "serve", "checksum"), "rose"
    )
    report = json.loads(tracelight("report", "cpu", "--json", out).stdout)
    assert {name: row["new"] for name, row in found.items()} == {
        row["function"]: row["self_ns"] for row in report["functions"] if row["self_ns"]
    }
    lines = diff("cpu", base, out).stdout.splitlines()
    assert "within the noise" in lines[0] and lines[3].split()[-2:] == ["ROSE", "checksum"]
    assert lines[4].split()[-2] == "unchanged" and lines[-1].endswith("(all)")


def test_per_span_compares_runs_of_different_lengths(base, out):
    generate(out, 2, requests=800, writes=3).write()
    assert changed("cpu", base, out)["render"] == "rose"
    assert changed("cpu", "--per", "req", base, out) == {}
    found = rows("syscalls", "--per", "req", base, out)
    assert [found["write"][key] for key in ("base", "new", "verdict")] == [2, 3, "rose"]
    assert (found["read"]["new"], found["futex"]["verdict"]) == (1, "unchanged")


@pytest.mark.parametrize("figure", ["p50", "p99", "total", "count"])
def test_figures_are_those_of_the_report(base, out, figure):
    generate(out, 2, slower=1.3).write()
    row, key = rows("spans", "--by", figure, base, out)["app:req"], f"{figure}_ns"
    assert [row["base"], row["new"]] == [
        by_name("spans", trace)["app:req"][figure if figure == "count" else key]
        for trace in (base, out)
    ]
    if figure != "p99":
        assert row["verdict"] == ("unchanged" if figure == "count" else "rose")


def test_several_runs_show_noise_that_one_does_not(tmp_path):
    slower = {"a": (1, 1.4, 0.8), "b": (1.3, 0.9, 1.2)}
    a, b = (
        [generate(tmp_path / f"{side}{i}", i, 200, slower=by).write() for i, by in enumerate(each)]
        for side, each in slower.items()
    )
    assert verdicts("spans", a[0], b[0]) == {"app:req": "rose"}
    assert verdicts("spans", *(f"--base={path}" for path in a), *b) == {"app:req": "unchanged"}


def test_two_ranges_of_one_trace(out):
    script = Samples(out)
    for i in range(400):
        script.sample(i * MS, ["main", "early" if i < 200 else "late"])
    at = f"{EPOCH_NS // 10**9}.{{:03}}".format
    ranges = (f"--base-range={at(0)},{at(99)}", f"--new-range={at(200)},{at(399)}")
    found = rows("cpu", *ranges, script.write(), out)
    assert [(name, row["base"], row["new"], row["verdict"]) for name, row in found.items()] == [
        ("late", 0, 200 * MS, "rose"),
        ("early", 100 * MS, 0, "fell"),
    ]


def test_addresses_never_match_and_odd_names_stay_text(tmp_path):
    odd = 'a"<b>\x1b[2J=1+1 \U0001f600'
    for side, names in {"a": ["z.so+0x10", "z.so+0x20", odd], "b": [odd, "z.so+0x9f"]}.items():
        script = Samples(tmp_path / side)
        for i, name in enumerate(names):
            script.sample(10 * i, ["main", name])
        script.write()
    pair = (tmp_path / "a", tmp_path / "b")
    found = {name: (row["base"], row["new"]) for name, row in rows("cpu", *pair).items()}
    assert found == {odd: (MS, MS), "z.so (no symbol)": (2 * MS, MS)}
    assert "<b>\\x1b[2J" in diff("cpu", *pair).stdout
    assert "are left out (2)" in diff("cpu", "--by", "total", *pair).stderr


def test_spans_that_are_few_or_on_one_side_only(tmp_path):
    for side, names in {"a": ["both", "old"], "b": ["both", "fresh"]}.items():
        script = Script(tmp_path / side)
        for i, name in enumerate(names):
            script.user(100 * i, f"{name}_begin", thread(7))
            script.user(100 * i + (50 if side == "b" else 5), f"{name}_end", thread(7))
        script.write()
    pair = (tmp_path / "a", tmp_path / "b")
    assert verdicts("spans", *pair) == {"fresh": "added", "both": "unknown", "old": "removed"}
    assert [line.split()[-2:] for line in diff("spans", *pair).stdout.splitlines()[3:]] == [
        ["ADDED", "fresh"],
        ["few", "both"],
        ["REMOVED", "old"],
    ]


def test_heap_and_locks_match_by_name(tmp_path):
    for side, scale in {"a": 1, "b": 3}.items():
        script, who = Samples(tmp_path / side), thread(7 * scale)
        for i in range(200):
            time, place = i * MS, scale << 20
            for at, name, size in ((0, "parse", 100 * scale), (1, "cache", 64)):
                fields = {"size": size, "ptr": place + 2 * i + at}
                stack = script.stack(time, ["_start", f"{name}@{scale + i % 2}", "xmalloc"])
                script.user(time + at, "lttng_ust_libc:malloc", who, **fields, stack=stack)
            script.user(time + 2, "lttng_ust_libc:free", who, ptr=place + 2 * i)
            wait = {"duration_ns": 1000 * scale, "stack": script.stack(time, ["_start", "pay"])}
            script.user(time + 5000, "locks:wait", who, lock=place + i % 4, **wait)
        script.write()
    pair = (tmp_path / "a", tmp_path / "b")

    def figures(*words):
        return [(name, row["base"], row["new"]) for name, row in rows(*words, *pair).items()]

    assert figures("heap") == [("parse", 20000, 60000), ("cache", 12800, 12800)]
    assert changed("heap", *pair) == {"parse": "rose"}
    assert figures("heap", "--by=peak")[0] == ("parse", 100, 300)
    assert figures("heap", "--by=leaked") == [("cache", 12800, 12800)]
    assert changed("heap", "--by=count", *pair) == {}
    assert figures("locks") == [("mutex in pay", 200_000, 600_000)]
    assert changed("locks", *pair) == {"mutex in pay": "rose"}
    assert figures("locks", "--by=count") == [("mutex in pay", 200, 200)]


def test_loss_and_damage_are_said_with_their_trace(base, out):
    script = generate(out, 2, 20)
    script.user.lose(10**10, 10**10 + 5, 42)
    result = diff("cpu", base, script.write())
    assert f"Events were lost in {out}" in result.stdout
    assert f"{out}: events were lost" in diff("cpu", "--json", base, out).stderr
    stream = out / "ust" / "channel0_0"
    stream.write_bytes(stream.read_bytes()[:-10])
    assert "channel0_0" in diff("cpu", base, out, status=3).stderr


@pytest.mark.parametrize(
    "words, status, message",
    [
        (["heap"], 1, "to capture them: tracelight record -i heap"),
        (["cpu", "--per", "rex"], 1, "no span called 'rex'"),
        (["nets"], 2, "cpu, heap, locks, spans, syscalls, io and sched"),
        (["sched"], 1, "no context switches"),
        (["io", "--by", "total"], 2, "there are time, calls, reads"),
        (["cpu", "--by", "p50"], 2, "there are self and total"),
        (["spans", "--by", "p50", "--per", "req"], 2, "cannot be divided"),
        (["cpu", "third"], 2, "name two traces"),
        (["cpu", "--base", "/nowhere"], 1, "/nowhere"),
    ],
)
def test_refusals(base, words, status, message):
    result = diff(*words, base, base, status=status)
    assert message in result.stderr and not result.stdout


def test_the_web_api_gives_the_same(server, base, out):
    old, new = server.open(base), server.open(generate(out, 2, 100, writes=3).write())
    query = {"kind": "syscalls", "per": "req", "base": old.status()["id"]}
    answer = new.get("diff", **query)
    assert answer == {
        "report": list(rows("syscalls", "--per=req", base, out).values()),
        "notes": [],
    }
    (row,) = old.get("diff", kind="spans", by="count", base_to=1)["report"]
    assert (row["base"], row["new"]) == (0, 400)
    new.get("diff", status=404, **query | {"base": 99})
    new.get("diff", status=400, kind="--help")
    new.get("diff", status=422, kind="heap")


def test_two_real_builds_that_differ_in_one_function(tmp_path):
    for name, rounds in (("old", 1), ("new", 12)):
        source, flag = ROOT / "examples/pipeline.c", f"-DCHECKSUM_ROUNDS={rounds}"
        service = compile_program(tmp_path / f"{name}-service", source, flag, "-U_GNU_SOURCE")
        words = ("-e", "svc:*", "-i", "clock-profiler", service, tmp_path / "log", 500)
        tracelight("record", "-o", tmp_path / name, *words)
    found = rows("cpu", "--per", "request", tmp_path / "old", tmp_path / "new")
    assert list(found)[0] == "checksum" and found["checksum"]["verdict"] == "rose"
    assert found["decode"]["base"] > 0 and found["decode"]["new"] > 0
