"""The commands that need large libraries are in a second program, which users need not know of."""

import re
from pathlib import Path

from support.generators.synthetic import steps, write_trace
from support.paths import PREFIX, TRACELIGHT
from support.process import run, wait_until
from support.recording import Trace
from support.users import AS_NOBODY
from support.web import Server


def test_the_first_program_loads_no_large_library():
    loaded = run("ldd", TRACELIGHT).stdout
    assert "libbpf" in loaded
    assert not re.search("sqlite|microhttpd|curl|libzip|libedit|libarchive|capstone", loaded)


def test_a_query_loads_none_of_what_the_page_and_clickhouse_need():
    loaded = run("ldd", PREFIX / "libexec/tracelight/tracelight-query").stdout
    assert "libsqlite3" in loaded
    assert not re.search("microhttpd|curl|libzip|libarchive|capstone", loaded)


def test_the_page_runs_under_the_name_that_was_typed(server):
    assert Path(f"/proc/{server.process.pid}/comm").read_text() == "tracelight\n"


def test_the_page_offers_what_the_first_program_may_do_and_holds_no_capability(root, public):
    copy = public / "prefix/bin/capable"
    run("install", "-m", "755", TRACELIGHT, copy)
    run("setcap", "cap_bpf,cap_perfmon=ep", copy)
    with Server(public / "home", *AS_NOBODY, "env", copy, "ui") as server:
        assert "CapPrm:\t" + "0" * 16 in Path(f"/proc/{server.process.pid}/status").read_text()
        offered = {each["id"]: each for each in server.get("instruments")["instruments"]}
        assert "unavailable" not in offered["read-write"]

        target = {"kind": "executable", "path": "grep", "arguments": "Cap /proc/self/status"}
        server.ask("POST", "run", {"target": target, "instruments": ["read-write"]})
        wait_until(lambda: server.get("run")["state"] == "finished", "the run's end")
        held = dict(re.findall(r"Cap(Inh|Prm|Amb):\s+(\w+)", server.get("run")["output"]))
        assert held == dict.fromkeys(("Inh", "Prm", "Amb"), "0" * 16)
        (kept,) = server.get("runs")["runs"]
        assert any("read" in name for name in Trace(kept["path"]).counts)


def test_a_recording_with_a_page_keeps_its_command_line(tmp_path, out):
    words = ["record", "--ui", "--no-open", "-o", str(out), "-e", "*", "--", "env"]
    with Server(tmp_path / "home", TRACELIGHT, *words) as server:
        shown = Path(f"/proc/{server.process.pid}/cmdline").read_text().split("\0")
        assert shown[1:-1] == words
        wait_until(lambda: "the recording is over" in server.said(), "the recording's end")
        assert "PATH=" in server.said() and "TRACELIGHT_SERVING" not in server.said()


def test_a_broken_installation_says_what_it_lacks(public):
    first, second = public / "prefix/bin/tracelight", public / "prefix/libexec/tracelight"
    second /= "tracelight-full"
    second.chmod(0o644)
    assert "  record " in run(first, "--help").stdout
    assert f"{second}: Permission denied" in run(first, "pack", "t", status=1).stderr
    second.write_text("not a program")
    second.chmod(0o755)
    assert "  record " in run(first, "--help").stdout
    second.unlink()
    assert "(null)" not in run(first, "help", "--json").stdout
    asked = run(first, "sql", "--clickhouse", "http://127.0.0.1:1", "SELECT 1", status=1)
    assert "has no ClickHouse" in asked.stderr
    assert "tracelight-full: No such file" in run(first, "pack", "t", status=1).stderr
    assert "tracelight-full" not in run(first, "sql", "t", "SELECT 1", status=1).stderr
    second.with_name("tracelight-query").unlink()
    assert "tracelight-query: No such file" in run(first, "sql", "t", "SELECT 1", status=1).stderr


def test_a_timeline_that_another_second_program_cached_is_built_again(public, out):
    def cached():
        with Server(public / "home", public / "prefix/bin/tracelight", "ui") as server:
            server.open(out)
        (cache,) = (public / "home/cache").glob("*.timeline")
        return cache

    write_trace(out, [steps(range(n * 10**4, (n + 1) * 10**4), n) for n in range(30)])
    first = public / "first"
    first.hardlink_to(cached())
    assert cached().samefile(first)
    (public / "prefix/libexec/tracelight/tracelight-full").touch()
    assert not cached().samefile(first)
