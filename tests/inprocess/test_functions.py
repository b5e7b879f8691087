"""record --functions"""

import json

from support.process import tracelight
from support.programs import compile_program
from support.recording import record

INSTRUMENTED = ("-O0", "-finstrument-functions")


def calls(trace):
    report = json.loads(tracelight("report", "spans", "--json", trace.path).stdout)
    return {span["name"]: span["count"] for span in report}


def test_calls_are_recorded_and_named(tmp_path, out):
    app = compile_program(tmp_path / "app", "probed.c", *INSTRUMENTED, link=False)
    trace = record(out, "--functions", app)
    assert trace.counts["lttng_ust_cyg_profile:func_exit"] == 6
    assert calls(trace) == {"main": 1, "add": 5}


def test_libraries_that_take_one_anothers_place(tmp_path, out):
    words = []
    for name in ("first", "second"):
        options = (*INSTRUMENTED, "-shared", "-fPIC", f"-Dadd={name}")
        words += [compile_program(tmp_path / f"{name}.so", "probed.c", *options, link=False), name]
    app = compile_program(tmp_path / "app", "call_plugins.c", link=False)
    assert calls(record(out, "--functions", app, *words, *words)) == {"first": 2, "second": 2}


def test_two_containers_have_their_own_symbols(root, tmp_path, out):
    script = ""
    for name in ("left", "right"):
        options = (*INSTRUMENTED, "-no-pie", f"-Dadd={name}")
        app = compile_program(tmp_path / name, "probed.c", *options, link=False)
        script += f"unshare --pid --fork --mount-proc {app} & "
    trace = record(out, "--functions", "sh", "-c", script + "wait")
    assert calls(trace) == {"main": 2, "left": 5, "right": 5}


def test_a_library_that_binds_to_the_c_library_first(tmp_path, out):
    options = ("deep_bound.c", "-DPLUGIN", *INSTRUMENTED, "-shared", "-fPIC")
    plugin = compile_program(tmp_path / "plugin.so", *options, link=False)
    app = compile_program(tmp_path / "app", "deep_bound.c", link=False)
    found = calls(record(out, "--functions", app, plugin))
    assert found == {"load": 1, "plugin_drop": 1, "plugin_leak": 1}


def test_a_program_without_the_helper_is_named(tmp_path, out):
    app = compile_program(tmp_path / "app", "probed.c", *INSTRUMENTED, link=False)
    said = record(out, "--functions", "sh", "-c", f"{app}; env -i {app}").stderr
    assert said.count("cannot see its calls, as it was started without LD_PRELOAD") == 1
