"""Hosts and projects through the web API, from the build with sanitizers."""

from support.paths import SANITIZED_TRACELIGHT
from support.process import wait_until
from support.recording import Trace
from support.web import Server
from support.web import Trace as Timeline

RULE = {"domain": "ust", "rule": {"pattern": "test:*"}}


def serve(host):
    words = (SANITIZED_TRACELIGHT, "ui", "--no-open")
    return Server(host.folder / "client", *words, env=host.environment)


def control(server, verb, **members):
    reply = server.ask("POST", "control", {"verb": verb, **members}, host="board")
    assert "error" not in reply, reply
    return reply["result"]


def test_a_stream_goes_on_after_a_cut_and_under_the_next_server(host, puppet_program):
    puppet = host.home.puppet(puppet_program)
    with serve(host) as server:
        server.ask("POST", "hosts", {"name": "board"})
        server.ask("POST", "control", {"verb": "sessions"}, host="board", status=409)
        server.ask("POST", "hosts/connect", host="board")
        created = control(server, "create", name="s", project="p", current=True)
        folder = created["description"]["destination"]
        control(server, "enable-event", **RULE)
        control(server, "start")
        live = Timeline(server, server.ask("POST", "traces", {"path": folder})["id"])
        host.wire.cut()
        puppet.tell("numbers", 0, 100)
        wait_until(lambda: live.status()["events"] == 100, "the events to show")

    puppet.tell("numbers", 100, 100)
    with serve(host) as server:

        def state():
            return server.get("projects")["projects"][0]["traces"][0]["state"]

        assert state() == "partial"
        server.ask("POST", "hosts/connect", host="board")
        control(server, "sessions")
        assert state() == "live"
        server.ask("POST", "projects/delete", {"project": "p"}, status=422)
        control(server, "destroy")
        wait_until(lambda: state() == "complete", "the receiver to end")
    assert Trace(host.folder / "client/projects/p/s").numbers() == {0: list(range(200))}


def test_deleting_a_session_first_brings_what_it_had_not_delivered(host, puppet_program):
    puppet = host.home.puppet(puppet_program)
    with serve(host) as server:
        server.ask("POST", "hosts/connect", host="board")
        folder = control(server, "create", name="s", project="p", current=True)["description"][
            "destination"
        ]
        control(server, "enable-event", **RULE)
        control(server, "start")
        puppet.tell("numbers", 0, 100)
        control(server, "stop")
        control(server, "start")
    puppet.tell("numbers", 100, 100)
    host.home("destroy")
    assert "has not delivered all of it" in host("info", folder).stderr
    assert "host resume" in host("session", "--host=board", "list", "--finished").stdout
    assert "has yet to come" in host("project", "delete", "p/s", "--yes", status=1).stderr
    host("project", "rename", "p/s", "renamed")
    host("session", "--host=board", "delete", "s", "--yes")
    assert Trace(host.folder / "client/projects/p/renamed").numbers() == {0: list(range(200))}


def test_a_file_is_replaced_whole_or_not_at_all(server, tmp_path):
    def ask(verb, data=b"", **members):
        request = {"verb": verb, "path": str(link), "data": data.hex(), **members}
        reply = server.ask("POST", "agent", request, host="local")
        return reply.get("result") or reply.get("error", {}).get("code")

    file, link = tmp_path / "work" / "file", tmp_path / "work" / "link"
    file.parent.mkdir()
    file.write_text("old")
    file.chmod(0o751)
    link.symlink_to("file")
    digest = ask("read")["digest"]
    assert ask("upload", b"new") == "exists"
    begun = ask("upload", b"ne", replace=True, more=True)
    assert ask("upload", b"w", offset=3, **begun) == "failed"
    begun = ask("upload", b"ne", replace=True, more=True)
    server.ask("POST", "hosts/disconnect", host="local")
    assert ask("upload", b"w", offset=2, **begun) == "failed"
    assert file.read_text() == "old"

    begun = ask("upload", b"ne", replace=True, more=True)
    assert ask("upload", b"w", offset=2, digest=digest, **begun) is None
    assert ask("upload", b"newer", replace=True, digest=digest) == "changed"
    assert (file.read_text(), file.stat().st_mode & 0o777) == ("new", 0o751)
    assert (link.is_symlink(), sorted(file.parent.iterdir())) == (True, [file, link])
    digest = ask("read")["digest"]
    file.unlink()
    assert ask("upload", b"newer", replace=True, digest=digest) == "changed"
    assert ask("upload", b"x", replace=True, path="/dev/null") == "failed"
    assert ask("upload", b"renamed", replace=True, path="/proc/self/comm") is None
    assert ask("read", path="/proc/self/comm")["digest"].startswith("8-")


def test_a_stored_trace_is_downloaded_into_a_project(host, program):
    words = ("--host=board", "--no-stream", "-o", "kept", "-e", "*", program("count"), 1, 10)
    host("record", *words)
    wanted = {"project": "p", "trace": "mine", "path": "kept", "host": "board"}
    with serve(host) as server:
        server.ask("POST", "hosts/connect", host="board")
        server.ask("POST", "projects/import", wanted | {"path": "absent"}, status=422)
        server.ask("POST", "projects/import", wanted | {"trace": "../out"}, status=400)
        server.ask("POST", "projects/import", wanted)
        (trace,) = server.get("projects")["projects"][0]["traces"]
        assert server.open(trace["path"]).status()["events"] == 10


def test_a_host_out_of_reach_is_an_error_and_stays_disconnected(host):
    host.wire.is_down = True
    with serve(host) as server:
        server.ask("POST", "hosts", {"name": "board"})
        refusal = server.ask("POST", "hosts/connect", host="board", status=422)
        assert "cannot be reached" in refusal["error"]
        assert server.get("hosts")["hosts"][0]["state"] == "disconnected"
