"""`check`: its statistics on seeded traces, and all that must never pass."""

import json

import pytest

from support.generators.scripted import Script, thread
from support.generators.service import generate
from support.paths import ROOT, SANITIZED_TRACELIGHT
from support.process import run, tracelight
from support.programs import compile_program

PASS, FAIL, UNKNOWN = 0, 4, 5


def check(rules, *traces, base=(), status=PASS):
    words = [*(f"--max={rule}" for rule in rules.split()), *(f"--base={path}" for path in base)]
    text = run(SANITIZED_TRACELIGHT, "check", "--json", *words, *traces, status=status).stdout
    verdicts = json.loads(text)
    assert len(verdicts) == len(rules.split())
    return verdicts


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """Of one build."""
    return [generate(tmp_path_factory.mktemp("run"), seed).write() for seed in range(21)]


def test_twenty_comparisons_of_a_build_with_itself(runs):
    roomy = "req.p50=+10% req.mean=+10% cpu/req=+15% syscalls/req=+5% syscalls:write/req=+0"
    tight = [f"--max={what}=+0%" for what in ("req.p50", "req.p99", "cpu/req", "cpu:log")]
    for base, new in zip(runs, runs[1:], strict=False):
        check(roomy, new, base=[base])
        assert tracelight("check", "--base", base, *tight, new, status=None).returncode in (0, 5)
        for kind in ("cpu", "spans", "syscalls"):
            rows = json.loads(tracelight("diff", kind, "--json", base, new).stdout)
            assert {row["verdict"] for row in rows} == {"unchanged"}


def test_one_more_write_for_each_request(runs, out):
    generate(out, 50, writes=3).write()
    rules = "syscalls/req=4 syscalls/req=+10% syscalls:write/req=2 syscalls:write/req=+0.5"
    check(rules, runs[1], base=runs[:1])
    found = check(f"{rules} syscalls:read/req=1", out, base=runs[:1], status=FAIL)
    assert [row["result"] for row in found] == ["fail"] * 4 + ["pass"]
    assert [found[3][key] for key in ("base", "new", "limit", "unit")] == [2, 3, 2.5, "count"]


@pytest.mark.parametrize("count", [1, 5], ids=["one run", "five runs"])
@pytest.mark.parametrize("slower, status", [(0.7, PASS), (1.1, UNKNOWN), (1.3, FAIL)])
def test_a_slowdown_against_its_limit(runs, tmp_path, count, slower, status):
    new = [generate(tmp_path / str(i), 60 + i, slower=slower).write() for i in range(count)]
    (found,) = check("req.p50=+10%", *new, base=runs[:count], status=status)
    assert found["low"] < found["new"] < found["high"]
    assert found["limit"] == pytest.approx(1.1 * found["base"])


def test_a_noisy_machine_cannot_tell(tmp_path):
    noisy = [generate(tmp_path / str(i), i, 100, speed_spread=0.3).write() for i in range(8)]
    for base, new in ((noisy[:4], noisy[4:]), (noisy[4:], noisy[:4]), (noisy[:7], noisy[7:])):
        (found,) = check("req.p50=+5%", *new, base=base, status=UNKNOWN)
        assert "within the noise" in found["reason"]


def test_absolute_limits_and_the_worst_result_wins(runs):
    check("req.p99=20ms app:req.max=1s req.count=400 cpu:serve.total/req=3ms", runs[0])
    check("syscalls:read.p99.9=5us", *runs[:3])
    (found,) = check("syscalls:fsync=0", runs[0], status=UNKNOWN)
    assert "does not say which system calls were recorded" in found["reason"]
    check("syscalls:futex=0", runs[0], status=FAIL)
    found = check("req.p50=1s heap.peak=64M req.p99=2ms", runs[0], status=FAIL)
    assert [row["result"] for row in found] == ["pass", "unknown", "fail"]
    text = tracelight("check", "--max", "req.p99=2ms", "--max", "locks=0", runs[0], status=FAIL)
    assert text.stdout.splitlines()[1].split()[:2] == ["FAIL", "req.p99=2ms"]
    assert "tracelight record -i locks" in text.stdout


@pytest.mark.parametrize(
    "rule", ["req.p99=1h", "req.count=0", "syscalls/req=99", "syscalls=9", "heap.peak=1G", "cpu=1h"]
)
def test_an_empty_trace_never_passes(runs, out, rule):
    tracelight("record", "-o", out, "-e", "app:*", "true")
    check(rule, out, status=UNKNOWN)
    check(rule, runs[0], out, status=UNKNOWN)
    check(rule.split("=")[0] + "=+1000%", runs[0], base=[out], status=UNKNOWN)


def test_a_misspelt_name_never_passes(runs):
    found = check("rex.p99=1h syscalls/rex=99 syscalls:wirte=1000000", runs[0], status=UNKNOWN)
    assert all("has no" in row["reason"] and row["new"] is None for row in found)


def test_loss_on_either_side_never_passes(runs, out):
    script = generate(out, 70)
    script.kernel.lose(10**10, 10**10 + 5)
    (found,) = check("syscalls/req=99", script.write(), status=UNKNOWN)
    assert found["reason"] == f"{out}: events were lost"
    check("req.p50=+50%", runs[0], base=[out], status=UNKNOWN)


@pytest.mark.parametrize(
    "file, text, status",
    [
        ("live", "\1" * 8, UNKNOWN),  # its recorder was killed
        ("warnings", "a kernel buffer could not be read; its last events are missing\n", UNKNOWN),
        ("warnings", "clock-profiler used a timer in each thread, which is coarser\n", PASS),
    ],
)
def test_loss_that_could_not_be_counted_never_passes(out, file, text, status):
    side_files = generate(out, 70, 50).write() / ".tracelight"
    side_files.mkdir()
    (side_files / "version").write_text("1\n")
    (side_files / file).write_text(text)
    check("req.p50=1s", out, status=status)


def test_requests_that_hang_or_are_too_few_never_pass(tmp_path):
    for name, begun, ended in (("hung", 100, 60), ("few", 2, 2)):
        script = Script(tmp_path / name)
        for i in range(begun):
            script.user(100 * i, "app:accept", thread(7), id=i)
            if i < ended:
                script.user(100 * i + 9, "app:reply", thread(7), id=i)
        script.write()
    span = "--span=req=accept..reply/id"
    (found,) = check("req.p50=1s", span, tmp_path / "hung", status=UNKNOWN)
    assert "40% of these spans have no end" in found["reason"]
    (found,) = check("req.p50=1s", span, tmp_path / "few", status=UNKNOWN)
    assert "too few" in found["reason"]
    check("req.max=9ns", span, tmp_path / "few")


@pytest.mark.parametrize(
    "words, message",
    [
        ([], "give a rule"),
        (["--max", "req.p50=+10%"], "needs --base"),
        (["--max", "req.p50=20"], "rule 'req.p50=20': a time needs its unit"),
    ],
)
def test_wrong_usage(runs, words, message):
    assert message in tracelight("check", *words, runs[0], status=2).stderr


def test_one_more_write_in_a_real_build(root, tmp_path):
    for name, writes in (("old", 1), ("new", 2)):
        source, flag = ROOT / "examples/pipeline.c", f"-DLOG_WRITES={writes}"
        service = compile_program(tmp_path / f"{name}-service", source, flag, "-U_GNU_SOURCE")
        words = ("-e", "svc:*", "--syscalls", "-i", "heap", service, tmp_path / "log", 200)
        tracelight("record", "-o", tmp_path / name, *words)
    rules = "syscalls:write/request=2 heap.peak=64M heap.peak=16k"
    for name, wanted in (("old", "pass"), ("new", "fail")):
        found = check(rules, tmp_path / name, status=FAIL)
        assert [row["result"] for row in found] == [wanted, "pass", "fail"]


def test_one_request_or_call_that_hangs_never_passes(out):
    script, second = Script(out), 10**9
    for i in range(50):
        script.user(100 * i, "app:req_begin", thread(7))
        script.call(100 * i + 1, 100 * i + 5, "read", thread(7), 0)
        script.user(100 * i + 9, "app:req_end", thread(7))
    script.user(5000, "app:req_begin", thread(7))
    script.kernel(5001, "syscall_entry_read", thread(7))
    script.user(5000 + second, "app:tick", thread(8))
    script.write()
    hung = "req.max=100ms req.total=100ms req.mean=10ms req.p99=100ms syscalls:read.max=100ms"
    for found in check(f"{hung} syscalls.total=100ms", out, status=UNKNOWN):
        assert "no end" in found["reason"], found
    check("req.p50=1ms req.max=2s syscalls:read=51", out)
    said = tracelight("why", "--span", "req", out).stdout
    assert "One that has no end had lasted longer, 1.00 s. To explain it: --id 51" in said
