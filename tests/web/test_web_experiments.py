"""Running and saving experiments, choosing their targets, and sessions through the server."""

import json
import os
import signal
import subprocess
import zipfile
from pathlib import Path

from support.generators.synthetic import steps, write_trace
from support.paths import ROOT, SANITIZED_TRACELIGHT
from support.process import wait_until
from support.recording import record
from support.web import Server, Trace

WITH_MAIN = (ROOT / "tests" / "fuzz" / "seeds" / "java_class" / "with-main").read_bytes()


def shell(script):
    return {"target": {"kind": "executable", "path": "sh", "arguments": f"-c '{script}'"}}


def finished(server):
    wait_until(lambda: server.get("run")["state"] == "finished", "the run's end")
    return server.get("run")


def printed(server, text):
    wait_until(lambda: text in server.get("run")["output"], repr(text))
    return server.get("run")


def test_run_and_reset(server, tmp_path, program):
    words = f"""-c 'pwd; printf "[%s]" "$@"; {program("count")} 1 25; exit 3' sh "a b" '$HOME' * """
    target = {"kind": "executable", "path": "sh", "arguments": words, "directory": str(tmp_path)}
    started = server.ask("POST", "run", {"name": "../up", "target": target})
    run = finished(server)
    assert run["status"] == 3
    assert f"{tmp_path}\n[a b][$HOME][*]" in run["output"]
    assert server.get("run", output=run["output_end"] - 4)["output"] == run["output"][-4:]
    trace = Trace(server, started["trace"]).read()
    assert len(trace.events(event="test:*")) == 25
    path = Path(trace.status()["path"])
    assert path.parents[1] == tmp_path / "home" / "runs"

    assert server.ask("DELETE", "run")["state"] == "idle"
    assert server.get("traces") == {"traces": []}
    (kept,) = server.get("runs")["runs"]
    assert (kept["path"], kept["status"], kept["experiment"]["target"]) == (str(path), 3, target)

    (path / "ust" / "notes").write_text("mine")
    server.ask("POST", "runs/delete", {"run": ".."}, status=400)
    assert server.ask("POST", "runs/delete", {"run": kept["id"]}) == {"left": str(path)}
    assert [file for file in path.parents[1].rglob("*") if file.is_file()] == [path / "ust/notes"]
    assert server.get("runs") == {"runs": []}


def test_a_run_with_no_note_is_listed(server, tmp_path, program):
    path = tmp_path / "home" / "runs" / "a1B2c3" / "count"
    record(path, "-e", "*", program("count"), 1, 10)
    (run,) = server.get("runs")["runs"]
    assert (run["id"], run["name"], run["state"]) == ("a1B2c3", "count", "complete")
    server.ask("POST", "runs/move", {"run": "a1B2c3", "project": "p", "trace": "old"})
    assert server.open(tmp_path / "home/projects/p/old").status()["events"] == 10
    assert list(path.parents[1].iterdir()) == []


def test_stop_interrupts_and_then_kills(server):
    stubborn = shell('trap "echo caught" INT; echo ready; while :; do sleep 0.1; done')
    server.ask("POST", "run", stubborn)
    printed(server, "ready\n")
    assert "stop it first" in server.ask("POST", "run", stubborn, status=409)["error"]
    running = {"run": server.get("run")["id"]}
    server.ask("POST", "runs/delete", running, status=409)
    server.ask("POST", "run/stop")
    assert printed(server, "caught\n")["state"] == "stopping"
    server.ask("POST", "run/stop")
    run = finished(server)
    assert run["status"] == 128 + signal.SIGKILL
    Trace(server, run["trace"]).read()


def test_only_the_last_of_much_output_is_kept(server):
    server.ask("POST", "run", shell("seq 500000"))
    run = finished(server)
    assert len(run["output"]) == 1 << 20 == run["output_end"] - run["output_skipped"]
    assert "\n499999\n500000\n" in run["output"]


def test_a_running_process_is_left_running(server):
    with subprocess.Popen(["sleep", "100"]) as sleeper:
        try:
            listed = {process["pid"]: process for process in server.get("processes")["processes"]}
            assert listed[sleeper.pid]["command"] == "sleep 100"
            server.ask("POST", "run", {"target": {"kind": "process", "pid": sleeper.pid}})
            printed(server, "recording")
            server.ask("POST", "run/stop")
            assert (finished(server)["status"], sleeper.poll()) == (0, None)
        finally:
            sleeper.kill()


def test_a_target_does_not_outlive_its_server(tmp_path):
    for ending, status in ((signal.SIGTERM, 0), (signal.SIGKILL, -signal.SIGKILL)):
        with Server(tmp_path, SANITIZED_TRACELIGHT, "ui", status=status) as server:
            server.ask("POST", "run", shell("echo pid $$ here; exec sleep 100"))
            pid = printed(server, " here")["output"].split("pid ")[1].split()[0]
            server.process.send_signal(ending)
            server.process.wait()
            wait_until(lambda p=pid: not Path("/proc", p, "cwd").exists(), "the target's end")
            assert ("last experiment's trace is in" in server.said()) == (status == 0)


def test_experiments_that_cannot_run(server, tmp_path):
    for target, status, message in (
        ({"kind": "boat"}, 400, "executable, java or process"),
        ({"kind": "executable", "path": ""}, 400, "choose an executable"),
        ({"kind": "executable", "path": "ls", "arguments": "'a"}, 400, "arguments: a quote (')"),
        ({"kind": "executable", "path": "ls", "directory": "/no/such"}, 422, "/no/such"),
    ):
        assert message in server.ask("POST", "run", {"target": target}, status=status)["error"]
        assert server.get("run")["state"] == "idle"
    server.ask("POST", "run", {"target": {"kind": "executable", "path": "--help"}})
    assert finished(server)["status"] == 127
    server.ask("POST", "run", {"instruments": ["no-such"], **shell("true")})
    assert (finished(server)["status"], "no-such" in finished(server)["output"]) == (125, True)
    assert list((tmp_path / "home" / "runs").iterdir()) == []


def test_saved_experiments(server, tmp_path):
    nightly = {"name": "nightly é", "instruments": ["heap"], **shell("true")}
    server.ask("POST", "experiments", {**nightly, "instruments": []})
    assert server.ask("POST", "experiments", nightly)["experiments"] == [nightly]
    server.ask("POST", "experiments", {**nightly, "instruments": []}, new=1, status=409)
    folder = tmp_path / "home" / "experiments"
    text = (folder / "nightly é.json").read_text()
    assert json.loads(text)["version"] == 1
    (folder / "copy.json").write_bytes(("\ufeff" + text.replace("\n", "\r\n")).encode())
    (folder / "later.json").write_text(text.replace('"version": 1', '"version": 2'))
    listed = server.ask("DELETE", "experiments", name="nightly é")
    assert listed["experiments"] == [{**nightly, "name": "copy"}]
    assert listed["problems"] == [
        f"{folder}/later.json: its version is 2, and this Tracelight reads 1"
    ]
    for name in ("../out", "", "x" * 300):
        server.ask("POST", "experiments", {**nightly, "name": name}, status=400)


def test_a_jar_and_its_main_classes(server, tmp_path):
    jar = tmp_path / "my app.jar"
    with zipfile.ZipFile(jar, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("META-INF/MANIFEST.MF", "Main-Class: shop.Ma\r\n in\r\nX: y\r\n\r\n")
        archive.writestr("shop/Tool.class", WITH_MAIN)
        archive.writestr("shop/Main.class", WITH_MAIN)
        archive.writestr("shop/Plain.class", WITH_MAIN.replace(b"main", b"mane"))
        archive.writestr("shop/Cut.class", WITH_MAIN[:-120])
    wanted = {"main_class": "shop.Main", "classes": ["shop.Main", "shop.Tool"]}
    assert server.get("jar", path=jar) == wanted
    assert server.get("jar", path=jar, host="local") == wanted
    assert (
        "absent" in server.get("jar", path=tmp_path / "absent", host="local", status=422)["error"]
    )
    assert "Not a zip" in server.get("jar", path=__file__, status=422)["error"]

    java = tmp_path / "jdk" / "bin" / "java"
    java.parent.mkdir(parents=True)
    java.write_text('#!/bin/sh\nprintf "[%s]" "$@"\n')
    java.chmod(0o755)
    target = {"kind": "java", "jar": str(jar), "jvm": str(tmp_path / "jdk"), "options": "-Xmx1g"}
    server.ask("POST", "run", {"target": {**target, "main_class": "shop.Tool", "arguments": "1"}})
    assert f"[-Xmx1g][-cp][{jar}][shop.Tool][1]" in finished(server)["output"]
    server.ask("POST", "run", {"target": target})
    assert f"[-Xmx1g][-jar][{jar}]" in finished(server)["output"]


def test_browsing(server, tmp_path):
    folder = tmp_path / "work"
    write_trace(folder / "run1", [steps([1])])
    (folder / "src").mkdir()
    (folder / "App").touch(0o755)
    (folder / "notes").touch()
    listing = server.get("files", path=folder / "notes")
    assert (listing["path"], listing["parent"]) == (str(folder), str(tmp_path))
    kinds = [("run1", "trace"), ("src", "folder"), ("App", "executable"), ("notes", "file")]
    assert [(entry["name"], entry["kind"]) for entry in listing["entries"]] == kinds
    assert "parent" not in server.get("files", path="/")
    assert server.get("files")["path"] == os.getcwd()


def test_the_palette_has_the_users_instruments(server, tmp_path):
    folder = tmp_path / "home" / "instruments"
    folder.mkdir(parents=True)
    (folder / "mine.svg").write_text("<svg/>")
    (folder / "broken.xml").write_text("<dtracelet")
    (folder / "mine.xml").write_text(
        '<dtracelet name="Mine"><icon>mine.svg</icon><script>BEGIN { exit(0); }</script>'
        "<validation>echo needs a licence; exit 1</validation>"
        '<data><profpckt kind="1" name="x"><field name="n" type="INT32"/></profpckt></data>'
        "</dtracelet>"
    )
    palette = {entry["id"]: entry for entry in server.get("instruments")["instruments"]}
    mine = palette["mine"]
    assert (mine["name"], mine["script"]) == ("Mine", "BEGIN { exit(0); }")
    assert mine["icon_data"] == "data:image/svg+xml,%3c%73%76%67%2f%3e"
    assert "needs a licence" in mine["unavailable"]
    assert "line 1" in palette["broken"]["unavailable"]
    assert palette["clock-profiler"]["collector"] == "clock-profiler"


def test_a_session_is_controlled_and_watched(session, server, puppet, out):
    def control(verb, **members):
        return server.ask("POST", "control", {"verb": verb, **members})

    assert control("start", session="web")["error"]["code"] == "no-session"
    assert control("create", name="web", path=str(out))["result"]["session"] == "web"
    control("enable-event", session="web", domain="ust", rule={"pattern": "test:*"})
    control("start", session="web")
    trace = Trace(server, server.ask("POST", "traces", {"path": str(out)})["id"])
    puppet.tell("numbers", 0, 5)
    wait_until(lambda: trace.status()["events"] == 5, "the events")
    assert trace.status()["state"] == "live"
    assert "result" in control("destroy", session="web")
    assert trace.read().status()["events"] == 5
