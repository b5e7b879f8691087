"""The source APIs: LTTng-UST's against the real one, our own, and that of LTTng 0.x."""

import re
import shutil
import sys
from pathlib import Path

import pytest

from support.lttng import RealLttng
from support.paths import PREFIX
from support.process import run, tracelight
from support.programs import SOURCES, compile_program, pkg_config, source_file
from support.recording import record

EXAMPLES = Path("/usr/share/doc/liblttng-ust-dev/examples")
EVERY_FIELD = ("every_field.c", "every_field_provider.c")
TOOLCHAINS = {
    "gcc": ("gcc", "-std=gnu11"),
    "clang": ("clang", "-std=gnu11"),
    "gcc-c99": ("gcc", "-std=c99", "-pedantic", "-O0", "-Wshadow", "-Wconversion"),
    "g++": ("g++", "-xc++", "-std=c++11"),
    "clang++": ("clang++", "-xc++", "-std=c++20"),
}


def comparable(trace):
    """Name, level, URI and payload of each event."""
    text = run("babeltrace2", "--no-delta", "-f", "loglevel,emf", trace).stdout
    text = re.sub(r"\{ cpu_id = \d+ \}, (\{ vpid = .*? \}, )?", "", text)
    return [line.split("] ", 1)[1] for line in text.split("\n")[:-1] if "statedump" not in line]


def under_lttng(lttng, *command):
    trace = lttng.home / f"trace{len(list(lttng.home.glob('trace*')))}"
    lttng.lttng("create", "-o", trace)
    lttng.lttng("enable-channel", "-u", "--subbuf-size=8M", "--num-subbuf=16", "large")
    lttng.lttng("enable-event", "-u", "-c", "large", "*", "-x", "lttng_ust_lib*")
    lttng.lttng("start")
    lttng.run(*command)
    lttng.lttng("destroy")
    return trace


@pytest.fixture(scope="module")
def lttng(tmp_path_factory):
    with RealLttng(tmp_path_factory.mktemp("lttng")) as peer:
        yield peer


@pytest.fixture(scope="module")
def every_field_under_lttng(lttng):
    sources = [source_file(name) for name in EVERY_FIELD]
    run("gcc", f"-I{SOURCES}", *sources, "-llttng-ust", "-o", lttng.home / "every_field")
    events = comparable(under_lttng(lttng, lttng.home / "every_field"))
    assert len(events) == 31
    return events


@pytest.mark.parametrize("toolchain", TOOLCHAINS)
def test_every_field_is_as_under_lttng(toolchain, every_field_under_lttng, tmp_path, out):
    compiler, *flags = TOOLCHAINS[toolchain]
    app = compile_program(tmp_path / "app", *flags, *EVERY_FIELD, compiler=compiler)
    assert comparable(record(out, "-e", "*", app).path) == every_field_under_lttng


@pytest.mark.parametrize("toolchain", ["gcc", "clang++"])
def test_static_program_with_provider_in_an_archive(
    toolchain, every_field_under_lttng, tmp_path, out
):
    compiler, *flags = TOOLCHAINS[toolchain]
    sections = ("-ffunction-sections", "-fdata-sections")
    probes = compile_program(
        tmp_path / "probes.o", "-c", *sections, "every_field_provider.c", link=False
    )
    run("ar", "rc", tmp_path / "libprobes.a", probes)
    words = (*flags, *sections, "every_field.c", f"-L{tmp_path}", "-lprobes")
    app = compile_program(
        tmp_path / "app", *words, "-static", "-Wl,--gc-sections", compiler=compiler
    )
    assert comparable(record(out, "-e", "*", app).path) == every_field_under_lttng


def build_example(name, folder, ours):
    shutil.copytree(EXAMPLES / name, folder)
    if (folder / "Makefile").exists():
        flags = {
            "CPPFLAGS": " ".join(pkg_config("--cflags")),
            "LDFLAGS": " ".join(pkg_config("--libs-only-L", "--libs-only-other")),
        }
        tools = (f"PYTHON={sys.executable}", "LTTNG_GEN_TP_PATH=/usr/bin/")
        run("make", "-C", folder, *tools, env=flags if ours else {})
    else:
        paths = (
            f"-DCMAKE_INCLUDE_PATH={PREFIX}/include/tracelight/compat",
            f"-DCMAKE_LIBRARY_PATH={PREFIX}/lib/tracelight/compat",
        )
        run("cmake", "-GNinja", *(paths if ours else ()), ".", cwd=folder)
        run("ninja", cwd=folder)


@pytest.mark.parametrize(
    ("name", "commands"),
    [
        ("demo", ["demo-trace"]),
        ("easy-ust", ["sample"]),
        ("gen-tp", ["sample"]),
        ("demo-tracef", ["demo-tracef", "demo-vtracef"]),
        ("demo-tracelog", ["demo-tracelog", "demo-vtracelog"]),
        ("cmake-multiple-shared-libraries", ["tester"]),
        pytest.param("hello-static-lib", ["hello"], marks=pytest.mark.full),
    ],
)
def test_debian_example_builds_unchanged(name, commands, lttng, tmp_path):
    ours, theirs = tmp_path / name, lttng.home / name
    build_example(name, ours, ours=True)
    build_example(name, theirs, ours=False)
    for path in ours.iterdir():
        if path.is_file() and path.read_bytes().startswith(b"\x7fELF"):
            assert "liblttng" not in run("ldd", path, status=None).stdout
            assert "lttng_ust" not in run("nm", "--undefined-only", path).stdout
    for command in commands:
        for folder in (ours, theirs):
            (folder / command).chmod(0o755)  # Debian ships its scripts as documents
        trace = record(tmp_path / f"{command}.trace", "-e", "*", "--blocking", ours / command)
        assert trace.count > 0
        assert comparable(trace.path) == comparable(under_lttng(lttng, theirs / command))


def test_no_header_of_lttng_is_taken():
    for source in EVERY_FIELD:
        used = run("gcc", "-M", f"-I{SOURCES}", *pkg_config("--cflags"), source_file(source)).stdout
        headers = [word for word in used.split() if "/lttng/" in word]
        assert headers and all(Path(word).resolve().is_relative_to(PREFIX) for word in headers)


def test_absent_provider_and_duplicate_providers(tmp_path):
    app = compile_program(tmp_path / "app", "absent_provider.c")
    first = compile_program(tmp_path / "a.so", "-shared", "-fPIC", "-DPROBES_ONLY", "provider.c")
    second = shutil.copy(first, tmp_path / "b.so")
    assert record(tmp_path / "absent", "-e", "*", app).count == 0
    assert record(tmp_path / "loaded", "-e", "*", app, first, second).numbers() == {0: [1, 2, 3]}
    preload = f"LD_PRELOAD={first} {second}"
    assert record(tmp_path / "preloaded", "-e", "*", "env", preload, app).numbers() == {0: [0]}
    churned = record(tmp_path / "churned", "-e", "*", "--blocking", "env", "CHURN=1", app, first)
    assert churned.numbers() == {0: list(range(200))}


def test_program_with_absent_provider_runs_without_the_library(tmp_path):
    app = compile_program(tmp_path / "app", "absent_provider.c", link=False)
    assert "libtracelight" not in run("ldd", app).stdout
    run(app)


OWN_API_EVENTS = [
    ("own:early", {}),
    (
        "own:types",
        {"small": -1, "big": 2**64 - 1, "truth": 1, "mood": -1, "few": 5, "many": 2**39}
        | {"real": 0.5, "literal": "text", "array": "array", "nothing": "(null)", "empty": ""}
        | {"pointer": 16, "once": 1},
    ),
    ('odd "name"\\', {"same": 1, "same_1": 2}),
    ("own:outer_begin", {}),
    ("own:inner_begin", {}),
    ("own:inner_end", {}),
    ("own:outer_end", {}),
    ("own:request_begin", {"span_id": 7}),
    ("own:request_end", {"span_id": 7}),
    ("own:depth", {"counter": -3}),
    ("user_generic:string", {"data": "a string"}),
    ("user_generic:slow_printf", {"string": "2 formatted"}),
    ("user_generic:thread_brand", {"name": "brand"}),
    ("own:late", {}),
]


@pytest.mark.parametrize(
    "linking", [(), ("-static", "-Wl,--gc-sections")], ids=["shared", "static"]
)
@pytest.mark.parametrize("toolchain", TOOLCHAINS)
def test_own_api(toolchain, linking, tmp_path, out):
    compiler, *flags = TOOLCHAINS[toolchain]
    app = compile_program(tmp_path / "app", *flags, "own_api.c", *linking, compiler=compiler)
    assert record(out, "-e", "*", app).payloads() == OWN_API_EVENTS
    run(app, "exit with the number of evaluations", status=0)


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_own_api_with_classes(compiler, tmp_path, out):
    app = compile_program(tmp_path / "app", "own_api_classes.cpp", compiler=compiler)
    assert record(out, "-e", "*", app).payloads() == [
        ("cpp:box", {"value": 2}),
        ("cpp:box", {"value": 1.5}),
        ("cpp:box", {"value": "boxed"}),
        ("cpp:inline", {}),
        ("cpp:inline", {}),
        ("cpp:temporaries", {"first": "a" * 40, "second": "b" * 40}),
        ("cpp:lambda", {"counter": 3}),
        ("cpp:throwing_begin", {}),
        ("cpp:throwing_end", {}),
    ]


def test_user_generic_calls(tmp_path, out):
    app = compile_program(tmp_path / "app", "-DLTT_TRACE", "user_generic.c")
    assert record(out, "-e", "*", app).payloads() == [
        ("user_generic:thread_brand", {"name": "brand"}),
        ("user_generic:function_entry", {"this_fn": 0x10, "call_site": 0x20}),
        ("user_generic:string_pointer", {"string": "at", "pointer": 0x30}),
        ("user_generic:slow_printf", {"string": "3 apples"}),
        ("user_generic:function_exit", {"this_fn": 0x10, "call_site": 0x20}),
        ("user_generic:string", {"data": "ready"}),
    ]


def test_user_generic_calls_are_empty_without_ltt_trace(tmp_path):
    app = compile_program(tmp_path / "app", "-O0", "user_generic.c", link=False)
    assert "user_generic:" not in run("strings", app).stdout
    run(app)


def test_ltt_blocking_waits_for_room(tmp_path, out):
    app = compile_program(tmp_path / "app", "-DLTT_TRACE", "-DLTT_BLOCKING=1", "user_generic.c")
    trace = record(out, "-e", "*", "--subbuf-size=4k", "--num-subbuf=2", app, 50_000)
    assert (trace.count, trace.discarded) == (50_000, 0)


def test_ip_context_is_the_call_site(tmp_path):
    for source, more in (("own_api.c", []), ("every_field.c", ["every_field_provider.c"])):
        app = compile_program(tmp_path / "app", "-no-pie", source, *more)
        trace = record(tmp_path / source, "-e", "*", "-t", "ip", app)
        hits = [event for event in trace.events() if event["ip"]]  # the state dump has no site
        addresses = [hex(event["ip"] - 1) for event in hits]
        places = run("addr2line", "-ifpse", app, *addresses).stdout
        outermost = re.findall(r"(\w+) at (\S+):\d+.*\n(?! \(inlined)", places)
        assert len(outermost) == len(hits) > 0
        assert {file for _, file in outermost} == {source}
        assert "ip = 0x" in tracelight("print", trace.path).stdout


def test_a_level_that_has_no_name_is_left_out(tmp_path, out):
    header = source_file("puppet.h").read_text().replace("TRACE_INFO", "99")
    (tmp_path / "puppet.h").write_text(header)
    (tmp_path / "odd.c").write_text(
        "#define TRACEPOINT_CREATE_PROBES\n#define TRACEPOINT_DEFINE\n"
        '#include "puppet.h"\n'
        'int main(void) { tracepoint(app, request, 1, "/", 2); tracepoint(app, slow, 3); }\n'
    )
    app = compile_program(tmp_path / "app", "-iquote", tmp_path, tmp_path / "odd.c")
    trace = record(out, "-e", "app:*", app)
    request, slow = comparable(trace.path)
    assert request.startswith("app:request") and slow.startswith("TRACE_WARNING (4) app:slow")
