"""Replies that only later ClickHouse releases or a failing server give, from a stand-in."""

import http.server
import threading
import urllib.parse

import pytest

from support.generators import synthetic
from support.paths import SANITIZED_TRACELIGHT
from support.process import run

LOG = "Code: 210. DB::NetException: Connection refused (db2:9000). (NETWORK_ERROR)\n"
TODAY = (
    f"Code: 279. DB::NetException: All connection tries failed. Log: \n\n{LOG}{LOG}\n"
    ": While executing Remote. (ALL_CONNECTION_TRIES_FAILED) (version 24.8.4.13)\n"
)
OLD = (
    "Code: 279, e.displayText() = DB::NetException: All connection tries failed. Log: \n\n"
    "Code: 210, e.displayText() = DB::NetException: Connection refused (db2:9000),"
    " e.what() = DB::NetException\n\n, e.what() = DB::NetException\n"
)
TAGGED = f"\r\n__exception__\r\ndngjzjnxkvlwkeua\r\n{TODAY}9 dngjzjnxkvlwkeua\r\n__exception__\r\n"


class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode(errors="replace")
        settings = dict(urllib.parse.parse_qsl(urllib.parse.urlsplit(self.path).query))
        sql = settings.get("query", body)
        status, reply = 200, ""
        if sql.startswith("INSERT"):
            self.server.inserts.append(settings)
            reply = self.server.after_insert
        elif ".layout" in sql:
            reply = "version\tcluster\nUInt8\tString\n1\t\n"
        elif "system.tables" in sql:
            reply = "name\nString\nthere\n"
        elif ".load" in sql:
            count = 4 if "loaded_tables" in sql else 2 if "trace_id =" in sql else 6
            reply = "".join("\t".join([word] * count) + "\n" for word in ("n", "UInt64"))
        else:
            status, reply = self.server.answer
        self.send_response(status)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply.encode())

    def log_message(self, *words):
        pass


@pytest.fixture
def fleet():
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.inserts, server.after_insert = [], ""
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def ask(fleet, status, reply, exit_status=1):
    fleet.answer = status, reply
    words = ("sql", "--csv", "--clickhouse", fleet.url, "SELECT n FROM events")
    return run(SANITIZED_TRACELIGHT, *words, status=exit_status)


@pytest.mark.parametrize(
    ("status", "before", "error", "shown"),
    [
        (500, "", TODAY, ""),
        (500, "", OLD, ""),
        (200, "", TODAY, ""),
        (200, "n\nUInt64\n7\n", OLD, "n\n7\n"),
        (200, "n\nUInt64\n7\n1", TODAY, "n\n7\n"),
        (200, "n\nFloat64\n", TODAY, "n\n"),
        (200, "n\nString\nseven\n", TODAY, "n\nseven\n"),
        (200, "n\nString\nseven\n", TAGGED, "n\nseven\n"),
        (200, "n\tm\nInt8\tString\n7\tx\n", TODAY.rstrip(), "n,m\n7,x\n"),
    ],
    ids=range(9),
)
def test_an_error_is_no_row_and_is_told_whole(fleet, status, before, error, shown):
    result = ask(fleet, status, before + error)
    assert result.stdout == shown
    assert "All connection tries failed" in result.stderr
    assert result.stderr.count("Connection refused (db2:9000)") == 1
    assert not any(noise in result.stderr for noise in ("e.what", "__exception__", "dngjz"))


def test_a_cell_that_is_not_of_its_type_is_no_zero(fleet):
    result = ask(fleet, 200, "n\nUInt64\n<html>\n")
    assert (result.stdout, "does not answer as ClickHouse" in result.stderr) == ("n\n", True)


def test_an_error_that_is_a_rows_value_is_data(fleet):
    reply = f"text\tn\nString\tUInt64\n{LOG.strip()}\t18446744073709551615\n"
    assert ask(fleet, 200, reply, 0).stdout == f'text,n\n"{LOG.strip()}",18446744073709551615\n'


def test_an_insert_counts_only_once_it_is_stored(fleet, tmp_path):
    trace = synthetic.write_trace(tmp_path, [synthetic.steps([1, 2, 3])])
    load = (SANITIZED_TRACELIGHT, "export", "--to=clickhouse", "--url", fleet.url, trace)
    run(*load)
    assert {settings["wait_for_async_insert"] for settings in fleet.inserts} == {"1"}
    fleet.after_insert = TODAY
    assert "Connection refused" in run(*load, status=1).stderr


@pytest.mark.parametrize("rotates", [False, True])
def test_no_run_is_left_out_beside_archives(fleet, session, puppet, out, rotates):
    if rotates:
        session.start("monday", out, "test:number")
        puppet.tell("numbers", 0, 1)
        session("rotate")
        session("destroy")
    for name in ("archives", "kernel"):
        (out / name).mkdir(parents=True, exist_ok=True)
        (out / name / "notes").write_text("mine")
    session.start("tuesday", out, "test:number", "--append")
    puppet.tell("numbers", 0, 1)
    session("destroy")
    result = run(SANITIZED_TRACELIGHT, "export", "--to=clickhouse", "--url", fleet.url, out)
    assert "run-2" in result.stdout + result.stderr
    assert "may still grow" not in result.stderr
