"""record --functions"""

import json
import os
import signal
import time

import pytest

from support.process import tracelight
from support.programs import compile_program
from support.recording import record, recording

INSTRUMENTED = ("-O0", "-finstrument-functions")
TINY_BUFFERS = ("--subbuf-size=4k", "--num-subbuf=2")
WAITED = "for room in the buffers"


@pytest.fixture(scope="module")
def many_calls(tmp_path_factory):
    app = tmp_path_factory.mktemp("functions") / "many_calls"
    return compile_program(app, "many_calls.c", *INSTRUMENTED, "-pthread")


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


def test_nothing_is_lost_from_full_buffers_even_in_signal_handlers(many_calls, out):
    trace = record(out, "--functions", "-e", "test:*", *TINY_BUFFERS, many_calls, 3, 20_000)
    assert (trace.discarded, trace.counts["test:round"]) == (0, 60_000)
    handled = int(trace.stdout)
    assert handled > 0 and calls(trace) == {
        "main": 1,
        "work": 3,
        "branch": 60_000,
        "leaf": 120_000 + handled,
        "on_alarm": handled,
    }


def test_self_times_add_up_to_the_threads_times(many_calls, out):
    record(out, "--functions", many_calls, 2, 1000)
    first, stored = (tracelight("report", "spans", "--json", out).stdout for _ in range(2))
    assert first == stored
    rows = {row["name"]: row for row in json.loads(first)}
    query = "SELECT sum(duration_ns) AS ns FROM spans WHERE depth = 0"
    outermost_ns = int(tracelight("sql", "--csv", out, query).stdout.split()[1])
    assert sum(row["self_ns"] for row in rows.values()) == outermost_ns
    assert 0 < rows["branch"]["self_ns"] < rows["branch"]["total_ns"]


def record_with_a_stop(out, many_calls, *words, stop_s=None):
    """Stop the recorder for so long, or else until the program has ended."""
    script = f"echo ready; read _; {many_calls} 1 2000 >/dev/null; echo done"
    words = ("--functions", "-e", "test:*", *TINY_BUFFERS, *words)
    with recording(out, *words, "sh", "-c", script) as live:
        live.reach("ready")
        live.process.send_signal(signal.SIGSTOP)
        live.resume()
        if stop_s:
            time.sleep(stop_s)
        else:
            live.reach("done")
        live.process.send_signal(signal.SIGCONT)
        return live.finish()


def test_every_reader_is_told_that_the_program_waited(many_calls, out):
    trace = record_with_a_stop(out, many_calls, stop_s=0.3)
    assert trace.discarded == 0 and WAITED in trace.stderr
    assert WAITED in tracelight("report", "spans", out).stderr


def test_a_stopped_recorder_does_not_hang_the_program(many_calls, out):
    trace = record_with_a_stop(out, many_calls)
    assert trace.discarded > 10_000 and "after the recorder had been stopped" in trace.stderr


def test_a_flight_recorder_never_makes_the_program_wait(many_calls, out):
    trace = record_with_a_stop(out, many_calls, "--flight-recorder")
    assert trace.counts["lttng_ust_cyg_profile:func_exit"] > 0 and WAITED not in trace.stderr


@pytest.mark.parametrize("contexts", [(), ("-t", "pthread_id"), ("-t", "ip")])
def test_narrow_fields_hold_whole_values(tmp_path, out, contexts):
    app = tmp_path / "a_name_of_over_15_bytes"
    compile_program(app, "own_addresses.c", *INSTRUMENTED, link=False)
    trace = record(out, "--functions", "-e", "test:*", *contexts, app)
    pid, function, call_site = map(int, trace.stdout.split())
    entries = trace.events("lttng_ust_cyg_profile:func_entry")
    keys = ("vpid", "vtid", "procname", "addr", "call_site")
    assert [entries[-1][key] for key in keys] == [pid, pid, app.name[:15], function, call_site]
    assert entries[-1]["pid_ns"] == os.stat("/proc/self/ns/pid").st_ino
