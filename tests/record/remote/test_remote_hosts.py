"""Saved hosts, and getting in: keys, passwords, host keys, sudo, and what is said when it fails."""

import http.client
import json
import os
import pty
import shutil
import signal
import subprocess

import pytest

from support.paths import SANITIZED_TRACELIGHT
from support.process import run, wait_until
from support.sshd import PASSWORD, Sshd
from support.web import Server


def converse(host, words, *dialogue):
    """Run on a terminal, answering each question. Returns the status and all that was shown."""
    ours, theirs = pty.openpty()
    process = subprocess.Popen(
        ["timeout", "--foreground", "60", "setsid", "--ctty", host.program, *words],
        env={**os.environ, **host.environment},
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
    )
    os.close(theirs)
    shown, seen, left = "", 0, list(dialogue)
    with open(ours, "r+b", buffering=0) as terminal:
        while True:
            try:
                shown += terminal.read(4096).decode()
            except OSError:
                assert not left, shown
                return process.wait(), shown
            if left and left[0][0] in shown[seen:]:
                seen = len(shown)
                terminal.write(f"{left.pop(0)[1]}\n".encode())


def test_hosts_are_saved_listed_and_removed(host):
    host("host", "add", "my 'board'", "board", "-d", "<b>é", "--subsystems", "Files, tracing")
    assert "already" in host("host", "add", "my 'board'", "board", status=1).stderr
    assert json.loads(host("host", "list", "--json").stdout)["hosts"] == [
        {
            "name": "my 'board'",
            "address": "board",
            "description": "<b>é",
            "subsystems": ["tracing", "files"],
            "sudo": False,
            "verify_key": True,
        }
    ]
    assert json.loads(host("host", "check", "my 'board'", "--json").stdout)["round_trip_ns"]

    saved = host.folder / "client/hosts/my 'board'.json"
    saved.write_bytes(b"\xef\xbb\xbf" + saved.read_bytes().replace(b"\n", b"\r\n"))
    assert "board" in host("host").stdout
    saved.write_text('{"version": 1, "port": "x"}')
    assert f"{saved}: 'port' must be" in host("host", "check", "my 'board'", status=1).stderr
    host("host", "remove", "my 'board'")
    assert "no saved host" in host("host", "remove", "my 'board'", status=1).stderr


@pytest.mark.parametrize(
    "words",
    [["a/b", "x"], ["local"], ["x", "--port=70000"], ["x", "--subsystems=fax"], ["x", "a b"]],
)
def test_a_host_that_makes_no_sense_is_refused(tmp_path, words):
    run(SANITIZED_TRACELIGHT, "host", "add", *words, env={"TRACELIGHT_HOME": tmp_path}, status=2)
    assert not list(tmp_path.rglob("*.json"))


def test_names_and_arguments_stay_data(host, out):
    mark = host.folder / "mark"
    for name in (f"-oProxyCommand=touch {mark}", f"board;touch {mark}", f"$(touch {mark})"):
        assert "cannot be a host's address" in host("doctor", f"--host={name}", status=2).stderr
    odd = [
        "a b",
        "'",
        '"$HOME"',
        "-x",
        "",
        "*",
        f"`touch {mark}`",
        "two\nlines",
        "\udcff",
        "--host",
    ]
    result = host("record", "--host", "board", "-o", out, "-e", "*", "printf", "[%s]", *odd)
    assert result.stdout == "".join(f"[{word}]" for word in odd)

    program = host.directory / "it's $here" / "tracelight"
    program.parent.mkdir()
    program.symlink_to(host.program)
    host("host", "add", "odd", "board", "--program", program)
    host("host", "check", "odd")
    assert not mark.exists()


def test_password_and_new_host_key_at_a_terminal(root, host):
    questions = [("(yes/no", "yes"), ("password: ", "wrong"), ("password: ", PASSWORD)]
    status, shown = converse(host, ["host", "check", "stranger"], *questions)
    assert status == 0
    assert "as root" in shown
    assert PASSWORD not in shown
    assert "stranger" in (host.folder / "known_hosts").read_text()


def test_wrong_password(root, host):
    status, shown = converse(host, ["doctor", "--host", "by-password"], *[("password: ", "no")] * 3)
    assert status == 1
    assert "connecting to by-password: the login was refused" in shown


def test_sudo(root, public):
    with Sshd(public / "sshd", public / "prefix/bin/tracelight") as host:
        host.directory.chmod(0o777)
        host.home.path.mkdir()
        host.home.path.chmod(0o777)
        host("host", "add", "plain", "board", "--user", "guest")
        host("host", "add", "raised", "board", "--user", "guest", "--sudo")
        assert "as guest" in host("host", "check", "plain").stdout
        assert "sudo wants a password" in host("host", "check", "raised", status=1).stderr
        questions = [("sudo on raised: ", "wrong"), ("sudo on raised: ", PASSWORD)]
        status, shown = converse(host, ["host", "check", "raised"], *questions)
        assert (status, "as root" in shown, PASSWORD in shown) == (0, True, False)


def test_host_keys_are_verified_unless_turned_off(host):
    assert "host key is not known" in host("host", "check", "stranger", status=1).stderr
    known = host.folder / "known_hosts"
    known.write_text(f"board {(host.folder / 'user_key.pub').read_text()}")
    assert "host key has changed" in host("host", "check", "board", status=1).stderr
    host("host", "add", "trusting", "board", "--no-verify-key")
    host("host", "check", "trusting")


def test_unreachable_host_and_missing_agent(host, out):
    host("host", "add", "bare", "board", "--program", "/no/such/tracelight")
    assert "Install Tracelight 0." in host("doctor", "--host", "bare", status=1).stderr
    host.wire.is_down = True
    result = host("record", "--host", "local", "--host", "board", "-o", out, "true", status=125)
    assert "connecting to board: it cannot be reached" in result.stderr
    assert not out.exists()


def test_an_interrupt_ends_the_wait_for_a_silent_host(host):
    host.wire.delay_s = 60
    with host.spawn("host", "check", "board") as client:
        wait_until(lambda: host.wire.connections, "the connection")
        client.send_signal(signal.SIGINT)
        assert client.wait(timeout=30) == 1
    assert "interrupted" in host.said()


def test_doctor_and_instruments_answer_for_the_host(host):
    assert "yes  tracepoints in programs" in host("doctor", "--host", "board").stdout
    made = host("instruments", "--host", "board", "new", "mine").stdout.strip()
    assert made.startswith(str(host.home.path))
    assert "mine" in host("instruments", "--host=board").stdout
    assert "mine" not in host("instruments").stdout

    here = shutil.move(made, host.folder / "sent.xml")
    assert "is valid" in host("instruments", "check", here, "--host", "board").stdout
    assert not host.spools()


def test_ssh_agent_and_a_jump_host(host, tmp_path):
    with Sshd(tmp_path / "inner") as inner:
        (config := tmp_path / "ssh_config").write_text(f"""
            Host inner
                HostName 127.0.0.1
                Port {inner.wire.port}
                ProxyJump board
                IdentityAgent SSH_AUTH_SOCK
                UserKnownHostsFile {inner.folder}/known_hosts
            Host *
                Include {host.folder}/ssh_config
        """)
        env = {**host.environment, "TRACELIGHT_SSH": f"ssh -F '{config}'"}
        script = 'ssh-add -q "$1" && "$0" instruments --host inner new mine'
        words = ("ssh-agent", "sh", "-c", script, host.program, inner.folder / "user_key")
        assert run(*words, env=env, input="").stdout.startswith(str(inner.home.path))
        assert host.wire.connections == 1


BANNER = """Unauthorized staff is not allowed to use this system, nor to edit sudoers.
Three incorrect password attempts lock the account; please try again later.
IDENTIFICATION HAS CHANGED? command not found? Host key verification failed? Ask us.
root@board: Permission denied (publickey).
"""


@pytest.mark.parametrize("log_level", ["", "-o LogLevel=INFO"])
def test_a_banner_does_not_stop_reconnecting(tmp_path, out, log_level):
    # While the file is there, a login is cut off after the banner and a talkative login script.
    cut = tmp_path / "cut"
    (script := tmp_path / "login").write_text(f"""
        cat {tmp_path}/sshd/banner >&2; echo '{{"payload": 4096}}'
        if rm {cut} 2>/dev/null; then kill -KILL $PPID; exit; fi
        exec sh -c "$SSH_ORIGINAL_COMMAND"
    """)
    with Sshd(
        tmp_path / "sshd", banner=BANNER * 50, settings=f"ForceCommand exec sh {script}"
    ) as host:
        host.ssh_options = log_level.split()
        words = ("record", "--host=board", "-o", out, "-e", "*", "sh", "-c", "echo up; read line")
        with host.spawn(*words) as client:
            assert client.stdout.readline() == "up\n"
            cut.touch()
            host.wire.cut()
            client.communicate("go on\n", timeout=60)
            assert (client.returncode, cut.exists()) == (0, False), host.said()


def test_a_banner_does_not_hide_why_a_login_failed(tmp_path):
    with Sshd(tmp_path / "sshd", banner=BANNER) as host:
        host.ssh_options = ["-o", "LogLevel=INFO"]
        host("host", "add", "bare", "board", "--program", "/no/such/tracelight")
        assert "cannot be run there" in host("host", "check", "bare", status=1).stderr
        host.ssh_options += ["-o", "BatchMode=yes"]
        assert "login was refused" in host("host", "check", "by-password", status=1).stderr


def test_a_notice_from_ssh_is_no_question(tmp_path):
    # ssh gives one only for a security key, so this stands in for it.
    (ssh := tmp_path / "ssh").write_text(f"""
        SSH_ASKPASS_PROMPT=none "$SSH_ASKPASS" "Confirm user presence for key" & notice=$!
        until [ -e {tmp_path}/touched ]; do sleep 0.01; done
        kill $notice; exec {SANITIZED_TRACELIGHT} agent
    """)
    env = {"TRACELIGHT_SSH": f"sh {ssh}", "TRACELIGHT_HOME": str(tmp_path / "home")}
    run(SANITIZED_TRACELIGHT, "host", "add", "keyed", env=env)
    with Server(tmp_path / "home", SANITIZED_TRACELIGHT, "ui", "--no-open", env=env) as server:
        connecting = http.client.HTTPConnection("127.0.0.1", server.port, timeout=60)
        token = {"Authorization": f"Bearer {server.token}"}
        connecting.request("POST", "/api/v1/hosts/connect?host=keyed", headers=token)
        try:
            wait_until(lambda: server.get("questions")["notices"], "the notice")
            assert server.get("questions") == {
                "questions": [],
                "notices": [{"id": 1, "text": "Confirm user presence for key"}],
            }
        finally:
            (tmp_path / "touched").touch()
        assert connecting.getresponse().status == 200
        connecting.close()
        wait_until(lambda: not server.get("questions")["notices"], "the notice to go")
