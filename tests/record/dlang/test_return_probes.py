"""Return probes fire at a function's real return, with its result, and change nothing."""

import re
import subprocess

import pytest

from support.process import run, wait_until
from support.programs import compile_program, source_file
from support.scripts import script_on

# A load of exits.cpp, the functions whose returns are probed, and each that fires.
CASES = {
    "unwind": (
        "thrower to_thrower catcher jumper",
        "thrower=2 to_thrower=2 catcher=3 jumper=0 catcher=-1 "
        "thrower=4 to_thrower=4 catcher=5 jumper=2 catcher=-1",
    ),
    "stacks": ("yielder resumer", "resumer=1 yielder=5 resumer=2"),
    "branches": (
        "with_table with_cold",
        "with_table=7 with_table=10 with_table=22 with_table=33 with_table=44 with_table=-1 "
        "with_cold=2 with_cold=300",
    ),
    "tails": (
        "outer middle to_library to_indirect if_negative unsized runs_on with_data",
        "middle=30 outer=30 to_library=42 to_indirect=5 if_negative=4 if_negative=-40 "
        "unsized=9 with_data=195 runs_on=195 with_data=195",
    ),
    "mutual": ("is_even is_odd", "is_odd=0 is_even=0 " * 501),
}


def build(folder, name, *options):
    return compile_program(folder / name, "exits.cpp", *options, compiler="g++", link=False)


@pytest.fixture(scope="module")
def exits(tmp_path_factory):
    return build(tmp_path_factory.mktemp("exits"), "exits")


def returns_of(functions):
    probes = ",".join(f"pid$target:a.out:{name}:return" for name in functions.split())
    return probes + '{ printf("%s=%d\\n", probefunc, arg1); }'


def check_case(machine, program, load):
    functions, expected = CASES[load]
    result = run(*script_on(machine, [program, load], "-qn", returns_of(functions)))
    assert result.stdout.split() == expected.split()
    assert result.stderr == run(program, load).stderr


@pytest.mark.parametrize("load", CASES)
def test_each_return_fires_with_its_result(machine, exits, load):
    check_case(machine, exits, load)


@pytest.mark.full
@pytest.mark.parametrize("options", ["-fcf-protection -fno-plt", "-no-pie -fno-pie", "-Os"])
def test_other_builds(root, tmp_path, options):
    program = build(tmp_path, "exits", *options.split())
    for load in CASES:
        check_case((), program, load)


def test_a_stripped_program_has_no_names_for_its_cold_parts(root, exits, tmp_path):
    run("objcopy", "--wildcard", "--strip-symbol=*.cold", exits, tmp_path / "stripped")
    for load in ("unwind", "branches"):
        check_case((), tmp_path / "stripped", load)


def test_a_return_that_is_not_found_is_counted_and_gives_no_result(root, exits):
    text = returns_of("to_no_function inner")
    result = run(*script_on((), [exits, "shared"], "-qn", text))
    assert result.stdout.split() == ["inner=10", "inner=30"]
    assert ":to_no_function:return did not fire for 2 calls that ended in a tail" in result.stderr


def test_a_tail_call_through_a_pointer_is_followed_once_it_is_seen(root, exits, tmp_path):
    log = tmp_path / "log"
    words = script_on((), [exits, "pointers"], "-qn", returns_of("through"), "-o", log)
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(words, **pipes, bufsize=0) as tracer:

        def has_fired():
            tracer.stdin.write(b"call\n")
            return log.exists() and log.read_text()

        wait_until(has_fired, "a return")
        errors = tracer.communicate()[1].decode()
    results = log.read_text().split()
    missed = re.search(r"did not fire for (\d+) call", errors)
    assert set(results) == {"through=60"}
    assert f"result {len(results) + int(missed[1])}\n" in errors


def test_every_function_of_the_c_library(root, exits):
    text = "pid$target:libc::return { @[probefunc] = count(); }"
    result = run(*script_on((), [exits, "unwind"], "-qn", text))
    assert run(exits, "unwind").stderr in result.stderr
    assert re.search(r"^ *_setjmp +5$", result.stdout, re.MULTILINE)


@pytest.mark.full
def test_go_whose_stacks_move(root, tmp_path):
    cache = {"GOCACHE": str(tmp_path / "cache"), "CGO_ENABLED": "0"}
    run("go", "build", "-o", tmp_path / "deep", source_file("deep.go"), env=cache, timeout=600)
    text = """pid$target:a.out:main.descend:entry { @["arguments"] = sum(arg0); }
              pid$target:a.out:main.descend:return { @["results"] = sum(arg1); }"""
    result = run(*script_on((), [tmp_path / "deep"], "-qn", text))
    assert result.stderr == "4000\n"
    assert result.stdout.split() == ["arguments", "2001000", "results", "4002000"]
