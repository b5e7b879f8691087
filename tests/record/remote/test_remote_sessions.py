"""`session --host`, stored there and streamed here, and the agent's protocol."""

import json
import os
import re
import shutil
import signal
import subprocess

import pytest

from support.leftovers import environment_of, no_process_left, words_of
from support.process import run, tracelight, wait_until
from support.recording import Trace


@pytest.fixture
def there(host):
    return lambda *words, **options: host("session", "--host", "board", *words, **options)


def count(folder):
    return json.loads(tracelight("info", "--json", folder, status=None).stdout or "{}").get(
        "events"
    )


def test_a_session_outlives_the_connection_and_is_fetched(host, there, out, puppet_program):
    puppet = host.home.puppet(puppet_program)
    there("create", "s", "-o", "kept")
    host("session", "enable-event", "-u", "test:*", "--host=board")
    there("start")
    there("start", status=80)
    puppet.tell("numbers", 0, 100)
    assert "no available" in host("session", "list").stdout
    assert "test:number" in there("list", "-u").stdout
    there("save", "-o", "saved", cwd=host.folder)
    assert (host.folder / "saved/s.lttng").exists()
    assert "host fetch" in there("view", status=1).stderr

    there("stop")
    assert "was not finished" in host("host", "fetch", "board", "kept", "-o", out).stderr
    assert count(out) == 100
    there("destroy")
    host("project", "import", "p", "kept", "--host", "board", "--name", "mine")
    assert Trace(host.folder / "client/projects/p/mine").numbers() == {0: list(range(100))}
    there("delete", "s", "--yes")
    assert not (host.directory / "kept").exists()


def test_a_streamed_session(host, there, out, puppet_program):
    puppet = host.home.puppet(puppet_program)
    there("create", "s", "--stream", out, "--project", "p")
    assert f"live  -> {out}" in host("project", "list").stdout
    there("enable-event", "-u", "test:*")
    there("start")
    puppet.tell("numbers", 0, 1000)
    wait_until(lambda: count(out) == 1000, "the receiver in the background")

    host.wire.is_down = True
    host.wire.cut()
    puppet.tell("numbers", 1000, 1000)
    host.wire.is_down = False
    wait_until(lambda: count(out) == 2000, "the receiver to connect again")
    for verb in ("rotate", "clear"):
        assert "streamed session cannot" in there(verb, status=1).stderr

    puppet.tell("numbers", 2000, 50_000)
    there("stop")
    assert count(out) == 52_000
    assert there("view").stdout.count("\n") == 52_000
    there("destroy")
    assert Trace(out).numbers() == {0: list(range(52_000))}
    side_files = sorted(os.listdir(out / ".tracelight"))
    assert side_files == ["clock", "coverage", "id", "version", "warnings"]
    wait_until(lambda: not host.spools(), "the spool to go")


def test_a_stream_follows_its_folder(host, there, out, puppet_program):
    puppet = host.home.puppet(puppet_program)
    there("create", "s", "--stream", out)
    there("enable-event", "-u", "test:*")
    there("start")
    # So many moves that some come in the middle of the receiver's steps.
    moved = out
    for number in range(100_000):
        moved = moved.rename(out.with_name(f"moved{number}"))
    puppet.tell("numbers", 0, 1000)
    wait_until(lambda: count(moved) == 1000, "the receiver to follow")
    assert f"Streamed to: {moved}" in there("list").stdout
    there("destroy")
    assert Trace(moved).numbers() == {0: list(range(1000))}
    there("delete", "s", "--yes")
    assert (count(moved), os.listdir(host.folder / "client/streams")) == (1000, [])


def test_the_rest_of_a_stream_whose_folder_is_gone(host, there, out, puppet_program):
    puppet = host.home.puppet(puppet_program)
    there("create", "s", "--stream", out)
    there("enable-event", "-u", "test:*")
    there("start")
    puppet.tell("numbers", 0, 5000)
    there("stop")
    there("start")
    there("stop")  # which tells the host what it may free
    shutil.rmtree(out)
    assert "is not delivered" in there("start", status=1).stderr
    puppet.tell("numbers", 5000, 5000)
    assert "is not delivered" in there("destroy", status=1).stderr
    assert "is not delivered" in there("list", "--finished").stdout
    refusal = there("delete", "s", "--yes", status=1).stderr
    advice = re.search(r"'tracelight (host redirect board \w+) DIR'", refusal)
    host(*advice[1].split(), out)

    printed = tracelight("print", out)
    assert "the first events are missing" in printed.stderr
    numbers = sorted(map(int, re.findall(r"\bn = (\d+)", printed.stdout)))
    assert numbers[-5000:] == list(range(5000, 10_000))
    assert len(numbers) == len(set(numbers)) == len(run("babeltrace2", out).stdout.splitlines())
    assert "is not delivered" not in there("list", "--finished").stdout
    assert not host.spools()


def test_streamed_snapshots(host, there, out, puppet_program):
    puppet = host.home.puppet(puppet_program)
    there("create", "s", "--snapshot", "--stream", out)
    there("create", "s", "--stream", out / "refused", status=1)
    assert not (out / "refused").exists()
    there("enable-event", "-u", "test:*")
    there("start")
    puppet.tell("numbers", 0, 10)
    written = there("snapshot", "record").stdout.split("written at: ")[1].strip()
    assert written.startswith(str(out))
    assert count(written) == 10
    there("destroy")
    wait_until(lambda: not host.spools(), "the spool to go")


def test_the_agent_speaks_the_daemons_protocol(host):
    requests = [
        '{"protocol":1,"verb":"sessions"}',
        "not JSON",
        '{"protocol":2,"verb":"clock"}',
        '{"protocol":1,"verb":"drop-spool","spool":"../.."}',
        '{"protocol":1,"verb":"pull","spool":"..","have":{}}',
        '{"protocol":1,"verb":"read","path":"/dev/zero"}',
        '{"protocol":1,"verb":"write","path":"new","payload":3}\nabc{"protocol":1,"verb":"list"}',
        '{"protocol":1,"verb":"write","path":"new"}',
    ]
    words = host.home.command(host.program, "agent")
    lines = run(*words, input="\n".join(requests) + "\n", cwd=host.directory).stdout.splitlines()
    greeting, *replies = map(json.loads, lines)
    assert greeting["protocols"] == [1]
    codes = [reply.get("error", {}).get("code") for reply in replies]
    assert codes == [None, "invalid", "protocol", None, "failed", "failed", None, None, "exists"]
    assert replies[0]["result"]["sessions"] == []
    assert [entry["name"] for entry in replies[7]["result"]["entries"]] == ["state", "new"]
    assert (host.directory / "new").read_text() == "abc"
    run(*words, stdin=subprocess.DEVNULL)


@pytest.mark.parametrize("is_destroyed", [True, False])
def test_a_receiver_ends_once_nothing_awaits_it(host, there, out, is_destroyed):
    there("create", "s", "--stream", out)
    (receiver,) = host.receivers()
    os.kill(receiver, signal.SIGSTOP)
    if is_destroyed:
        there("destroy")
    else:
        shutil.rmtree(out)
    host.wire.is_down = True
    host.wire.cut()
    os.kill(receiver, signal.SIGCONT)
    wait_until(lambda: not host.receivers(), "the receiver to end")


def test_the_tests_fail_if_they_leave_a_process():
    with pytest.raises(AssertionError, match="leave_a_process.*: sleep 600"), no_process_left(0.5):
        pid = int(run("sh", "-c", "sleep 600 >/dev/null 2>&1 & echo $!").stdout)
        # During its exec, a process shows neither words nor an environment.
        wait_until(lambda: words_of(pid)[:1] == ["sleep"] and environment_of(pid), "the exec")
