"""Function names and lines in traces that real LTTng recorded, against babeltrace2's."""

import json
import re
import shutil

import pytest

from support.generators.scripted import by_name
from support.lttng import RealLttng
from support.paths import SANITIZED_TRACELIGHT
from support.process import run
from support.programs import source_file

SOURCE = source_file("instrumented.cpp")
FUNCTIONS = {"main", "shop::price(int)", "shop::attempt()", "shop::give_up()", "plugin_work"}
HELPERS = "liblttng-ust-cyg-profile.so liblttng-ust-dl.so"


@pytest.fixture(scope="module")
def lttng(tmp_path_factory):
    with RealLttng(tmp_path_factory.mktemp("lttng")) as peer:
        yield peer


def build(folder, compiler="g++", *flags):
    common = [compiler, "-g", "-O0", "-finstrument-functions", SOURCE, *flags]
    run(*common, "-o", folder / "app")
    run(*common, "-DPLUGIN", "-shared", "-fPIC", "-o", folder / "plugin.so")


def run_traced(lttng, folder):
    lttng.lttng("start")
    lttng.run("env", f"LD_PRELOAD={HELPERS}", folder / "app", folder / "plugin.so")
    lttng.lttng("destroy")


def trace_with(lttng, name, *how):
    folder = lttng.home / name
    lttng.run("mkdir", folder)
    build(folder, *how)
    lttng.lttng("create", name, "-o", folder / "trace")
    lttng.lttng("enable-event", "-u", "-a")
    lttng.lttng("add-context", "-u", "-t", "vpid", "-t", "vtid", "-t", "ip")
    run_traced(lttng, folder)
    return folder


def line_of(text):
    return SOURCE.read_text().partition(text)[0].count("\n") + 1


@pytest.mark.parametrize("how", [["g++"], ["clang++"], ["g++", "-no-pie"]], ids="".join)
def test_functions_get_their_names_and_lines(lttng, how):
    if "-no-pie" in how:
        how = [*how, "-Wl,--build-id=none"]
    trace = trace_with(lttng, "".join(how[:2]), *how) / "trace"
    rows = by_name("spans", trace)
    assert rows.keys() == FUNCTIONS
    assert {name: row["count"] for name, row in rows.items() if row["count"] != 1} == {
        "shop::price(int)": 2,
        "shop::give_up()": 0,
    }
    dump = run(SANITIZED_TRACELIGHT, "print", "--format=lttv", trace).stdout
    callee = rf"\[shop::price\(int\) at instrumented.cpp:{line_of('int price') + 1}\]"
    caller = rf"\[main at instrumented.cpp:{line_of('shop::price(1)')}\]"
    assert len(re.findall(rf"addr = 0x\w+ {callee}, call_site = 0x\w+ {caller}", dump)) == 4


def test_a_trace_of_one_process_needs_no_contexts(lttng):
    folder = lttng.home / "bare"
    lttng.run("mkdir", folder)
    build(folder)
    lttng.lttng("create", "bare", "-o", folder / "trace")
    lttng.lttng("enable-channel", "-u", "--buffers-pid", "own")
    lttng.lttng("enable-event", "-u", "-c", "own", "-a")
    run_traced(lttng, folder)
    assert by_name("spans", folder / "trace").keys() == FUNCTIONS


def test_debug_info_agrees_with_babeltrace2(lttng):
    trace = trace_with(lttng, "peer") / "trace"
    ours = run(SANITIZED_TRACELIGHT, "print", "--debug-info", "--format=json", trace).stdout
    theirs = run("babeltrace2", "--debug-info", trace).stdout
    compared = set()
    for event, line in zip(map(json.loads, ours.splitlines()), theirs.splitlines(), strict=True):
        if "cyg_profile" not in event["event"] and (place := re.search(r'bin = "([^"]+)"', line)):
            assert event["debug_info"]["bin"] == place[1]
            compared.add(place[1])
    assert compared
    loads = [json.loads(line) for line in ours.splitlines() if '"lttng_ust_dl:dlopen"' in line]
    (caller,) = [e["debug_info"] for e in loads if e["payload"]["path"].endswith("plugin.so")]
    assert caller["func"].startswith("main+0x")
    assert caller["src"] == f"instrumented.cpp:{line_of('dlopen(')}"
    text = run(SANITIZED_TRACELIGHT, "print", "--debug-info", trace).stdout
    where = f'func = "plugin_work+0", src = "instrumented.cpp:{line_of("plugin_work") + 1}"'
    assert re.search(r'debug_info = \{ bin = "plugin.so\+0x\w+", ' + re.escape(where), text)


def test_a_stripped_program_is_read_through_its_debug_link(lttng):
    folder = trace_with(lttng, "stripped")
    run("objcopy", "--only-keep-debug", "app", "app.debug", cwd=folder)
    run("objcopy", "--strip-all", "--add-gnu-debuglink=app.debug", "app", cwd=folder)
    assert by_name("spans", folder / "trace").keys() == FUNCTIONS


@pytest.mark.parametrize(
    ("build_id", "cause"), [("sha1", "its build id is not"), ("none", "has changed since")]
)
def test_a_rebuilt_program_gives_no_names_rather_than_wrong_ones(lttng, build_id, cause):
    folder = trace_with(lttng, build_id, "g++", f"-Wl,--build-id={build_id}")
    (folder / "new").mkdir()
    build(folder / "new", "g++", f"-Wl,--build-id={build_id}", "-Dprice=wrong")
    shutil.copy(folder / "new" / "app", folder / "app")
    names = by_name("spans", folder / "trace").keys()
    assert {re.sub(r"0x\w+", "", name) for name in names} == {"app+", "plugin_work"}
    assert cause in run(SANITIZED_TRACELIGHT, "report", "spans", folder / "trace").stderr
