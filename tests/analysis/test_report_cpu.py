"""`report cpu` and `export --to folded`, on traces in which the test decides every sample."""

import pytest

from support.generators.scripted import EPOCH_NS, Samples, thread
from support.paths import SANITIZED_TRACELIGHT
from support.process import run
from support.profiles import Profile

MS = 1_000_000


@pytest.fixture
def script(out):
    return Samples(out)


def tracelight(*words, **options):
    return run(SANITIZED_TRACELIGHT, *words, **options)


def test_self_total_and_hottest_line(script):
    script.sample(10, ["main", "walk@3", "walk@3", "walk@5"])
    script.sample(20, ["main", "walk@3", "visit"], period_ns=3 * MS)
    script.sample(30, ["main", "walk@4", "visit"])
    found = Profile(script.write())
    assert [
        (row["function"], row["self_samples"], row["self_ns"], row["total_ns"], row["line"])
        for row in found.report["functions"]
    ] == [("visit", 2, 4 * MS, 4 * MS, 1), ("walk", 1, MS, 5 * MS, 3), ("main", 0, 0, 5 * MS, 1)]
    assert (found.report["samples"], found.report["truncated_samples"]) == (3, 0)
    folded = tracelight("export", "--to", "FOLDED", script.write()).stdout
    assert folded == "main;walk;visit 4\nmain;walk;walk;walk 1\n"
    assert (
        "80.0%  4.00 ms   80.0%  4.00 ms  app.c:1"
        in tracelight("report", "cpu", script.write()).stdout
    )


@pytest.mark.parametrize(
    "options, names",
    [
        (("--pid", 7), {"a", "b"}),
        (("--tid", "8,9"), {"b", "c"}),
        (("--begin", f"{EPOCH_NS // 10**9}.000000020"), {"b", "c"}),
        (("--end", f"{EPOCH_NS // 10**9}.000000020"), {"a", "b"}),
    ],
)
def test_scope(script, options, names):
    script.sample(10, ["a"], thread(7))
    script.sample(20, ["b"], thread(8, 7))
    script.sample(30, ["c"], thread(9))
    found = Profile(script.write(), *options)
    assert found.functions.keys() == names == {stack[0] for stack in found.stacks}


def test_java_samples_stand_in_for_native_ones_of_their_thread(script):
    script.sample(10, ["App.run"], thread(8, 7), 10 * MS, "java_ticker:sample")
    script.sample(20, ["[generated code]"], thread(8, 7))
    script.sample(30, ["collect"], thread(9, 7))
    assert Profile(script.write()).stacks == {("App.run",): 10, ("collect",): 1}


def test_stacks_that_loop_or_are_missing(script):
    script.define(1, 100, 101, "a")
    script.define(2, 101, 100, "b")
    script.define(3, 102, 102, "c")
    for stack in (101, 102, 103, 0):
        script.user(10, "clock_profiler:sample", thread(7), stack=stack, period_ns=MS)
    folded = tracelight("export", "--to", "folded", script.write()).stdout
    assert folded == "[truncated];a;b 1\n[truncated];c 1\n[unknown] 1\n"


def test_a_stack_of_any_depth_is_cut(script):
    script.sample(10, ["f"] * 4200 + ["leaf"])
    (stack,) = Profile(script.write()).stacks
    assert (stack[0], stack[-1]) == ("[truncated]", "leaf")


def test_odd_text_stays_text(script):
    name = 'a;b\n\x1b[31m"<b>é'
    script.sample(10, ["main", name])
    found = Profile(script.write())
    assert name in found.functions and found.stacks == {("main", 'a:b\\x0a\\x1b[31m"<b>é'): 1}
    assert "\x1b" not in tracelight("report", "cpu", script.write()).stdout


def test_loss_is_told(script):
    script.sample(10, ["main"])
    script.user.lose(20, 30, 5)
    assert "discarded events: 5" in tracelight("export", "--to", "folded", script.write()).stderr


@pytest.mark.parametrize("command", [("report", "cpu"), ("export", "--to", "folded")])
def test_without_samples_it_says_how_to_record_them(script, command):
    script.user(1, "app:step", thread(7))
    result = tracelight(*command, script.write())
    assert not result.stdout and "tracelight record -i clock-profiler -- COMMAND" in result.stderr


def test_export_to_a_file(script, tmp_path):
    script.sample(10, ["main"])
    words = ("export", "--to", "folded", "-o", tmp_path / "out.txt")
    assert not tracelight(*words, script.write()).stdout
    tracelight(*words, tmp_path / "absent", status=1)
    assert (tmp_path / "out.txt").read_text() == "main 1\n"
    assert "/dev/full" in tracelight(*words[:-1], "/dev/full", script.write(), status=1).stderr


@pytest.mark.parametrize(
    "words, status, message",
    [
        (("export", "t"), 2, "name a format with --to"),
        (("export", "--to", "svg", "t"), 2, "there is no format 'svg'"),
        (("export", "--to", "folded"), 2, "name a trace"),
        (("record", "--sample-rate", "0", "true"), 125, "cannot be 0"),
        (("record", "--sample-rate", "1000000", "true"), 125, "goes up to 20000"),
        (("record", "--stack-size", "1M", "true"), 125, "goes up to 63k"),
    ],
)
def test_wrong_usage(words, status, message):
    assert message in tracelight(*words, status=status).stderr
