"""Who the server answers, and the life of `ui` and `record --ui`."""

import http.client
import os
import re
import signal
import sys
from pathlib import Path

from support.generators.synthetic import steps, write_trace
from support.paths import SANITIZED_TRACELIGHT
from support.process import run, tracelight, wait_until
from support.users import AS_NOBODY
from support.web import Server, Trace


def test_every_request_needs_the_token(server, tmp_path):
    mark = tmp_path / "ran"
    body = f'{{"target": {{"kind": "executable", "path": "touch", "arguments": "{mark}"}}}}'
    wrong = server.token[:-1] + "x"
    for url in ("/", "/app.js", "/api/v1/run", f"/?token={wrong}", f"/?launch={server.token}"):
        for headers in ({}, {"Authorization": f"Bearer {wrong}"}, {"Cookie": server.token}):
            response, answer = server.fetch("POST", url, headers, body.encode())
            assert (response.status, server.token.encode() in answer) == (401, False)
    assert server.fetch("GET", "/", {})[1].startswith(b"Tracelight: the token is missing")
    assert server.get("run")["state"] == "idle"
    assert not mark.exists()


def test_other_hosts_and_origins_are_refused(server):
    own = f"127.0.0.1:{server.port}"
    for headers, status in (
        ({"Host": "localhost:9", "Origin": "http://localhost:9"}, 200),  # as through ssh -L
        ({"Origin": f"http://{own}", "Sec-Fetch-Site": "same-origin"}, 200),
        ({"Host": "example.org"}, 403),
        ({"Host": "localhost.example.org"}, 403),
        ({"Host": "127.0.0.1:1@example.org"}, 403),
        ({"Origin": "http://example.org"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
    ):
        response, _ = server.fetch("GET", f"/api/v1/traces?token={server.token}", headers)
        assert response.status == status, headers
        assert response.getheader("Access-Control-Allow-Origin") is None


def test_the_page_and_its_files(server):
    response, page = server.fetch("GET", f"/?token={server.token}", {})
    policy = response.getheader("Content-Security-Policy")
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy
    links = re.findall(r'(?:src|href)="([^"]+)"', page.decode())
    assert len(links) >= 2
    for link in links:
        assert server.fetch("GET", f"/{link}", {})[0].status == 200
    assert server.fetch("GET", f"/../index.html?token={server.token}", {})[0].status == 404
    assert "4 MiB" in server.ask("POST", "run", bytes(5 << 20), status=413)["error"]


def test_it_listens_on_loopback_alone(server):
    rows = (Path("/proc/net/tcp").read_text() + Path("/proc/net/tcp6").read_text()).splitlines()
    listening = [row.split()[1] for row in rows if row.split()[3] == "0A"]
    port = f":{server.port:04X}"
    assert [address for address in listening if address.endswith(port)] == [f"0100007F{port}"]


def test_the_browser_gets_a_ticket_that_only_its_user_can_use(tmp_path):
    browser, given = tmp_path / "browser", tmp_path / "given"
    browser.write_text(f'#!/bin/sh\necho "$1" > {given}.new && mv {given}.new {given}\n')
    browser.chmod(0o755)
    with Server(tmp_path, SANITIZED_TRACELIGHT, "ui", env={"BROWSER": str(browser)}) as server:
        wait_until(given.exists, "the browser")
        url = "/" + given.read_text().strip().rpartition("/")[2]
        assert server.token not in url
        response, _ = server.fetch("GET", url, {})
        assert (response.status, response.getheader("Location")) == (303, server.url)
        if os.geteuid() == 0:
            ask = (
                f"import http.client as h; c = h.HTTPConnection('127.0.0.1', {server.port});"
                f"c.request('GET', '{url}'); print(c.getresponse().status)"
            )
            said = run(sys.executable, "-c", ask, user=65534, cwd="/").stdout
            assert int(said) == http.client.UNAUTHORIZED


def test_failures_to_start(server, tmp_path):
    assert "absent" in tracelight("ui", tmp_path / "absent", status=1).stderr
    assert "in use" in tracelight("ui", "--port", server.port, status=1).stderr
    assert "65535" in tracelight("ui", "--port", "70000", status=2).stderr
    record = ("record", "--ui", "--no-open", "-o", tmp_path / "trace")
    assert "in use" in tracelight(*record, "--port", server.port, "true", status=125).stderr
    assert "no-such" in tracelight(*record, "no-such-program", status=127).stderr
    assert not (tmp_path / "trace").exists()


def test_a_read_only_trace_with_no_home_to_write_in(root, public):
    write_trace(public / "trace", [steps([1, 2, 3])])
    program = public / "prefix" / "bin" / "tracelight"
    with Server(public / "trace" / "home", *AS_NOBODY, program, "ui", public / "trace") as server:
        assert Trace(server, 1).read().lane()["count"] == 3


def test_record_ui_is_live_and_stays_for_the_end(tmp_path, out, puppet_program):
    gate = tmp_path / "gate"
    os.mkfifo(gate)
    command = ("sh", "-c", f"{puppet_program} < {gate}; exit 7")
    words = (SANITIZED_TRACELIGHT, "record", "--ui", "-o", out, "-e", "*", *command)
    with Server(tmp_path / "home", *words, status=7) as server:
        trace = Trace(server, 1)
        with gate.open("w") as orders:
            for count in (10, 20):
                print("numbers 0 10", file=orders, flush=True)
                wait_until(lambda n=count: trace.status()["events"] == n, "the events")
                assert trace.status()["state"] == "live"
                assert sum(e["count"] for e in trace.rows(trace.lane(), 1 << 30)[0]) == count
                assert len(trace.events()) == count
            seen = trace.status()["read_to"]
            wait_until(lambda: trace.status()["read_to"] > seen, "time to pass with no event")
        assert trace.read().status()["events"] == 20
        wait_until(lambda: "the recording is over" in server.said(), "the end")


def test_what_has_not_ended_shows_in_a_live_trace(root, tmp_path, out):
    words = (SANITIZED_TRACELIGHT, "record", "--ui", "-o", out, "--syscalls", "sleep", "100")
    with Server(tmp_path / "home", *words, status=128 + signal.SIGTERM) as server:
        trace = Trace(server, 1)

        def last_call():
            rows = [trace.rows(lane, 1 << 26)[0] for lane in trace.lanes(kind="calls")]
            return rows[0][-1] if rows and rows[0] else {}

        wait_until(lambda: last_call().get("length", 0) > 3 * 10**8, "the call to grow")
        assert (last_call()["name"], last_call()["doubt"]) == ("clock_nanosleep", "unfinished")


def test_a_signal_ends_the_recording_and_the_server(tmp_path, out):
    words = (SANITIZED_TRACELIGHT, "record", "--ui", "-o", out, "-e", "*", "sleep", "100")
    with Server(tmp_path / "home", *words, status=128 + signal.SIGTERM):
        pass
    assert not (out / ".tracelight" / "live").exists()
