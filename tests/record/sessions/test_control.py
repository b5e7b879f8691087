"""The verbs and the daemon, as far as they go without a program to trace."""

import json
import os
import signal

import pytest

from support.paths import ROOT, SANITIZED_TRACELIGHT
from support.process import wait_until
from support.sessions import Home, has_ended

SAVED = ROOT / "tests" / "fuzz" / "seeds" / "saved_session" / "everything.lttng"
TRIGGER = "add-trigger --condition=event-rule-matches --type=user"


def channel_of(session):
    return session.json("status")["channels"][0]


def test_the_daemon_starts_when_needed_and_ends_when_idle(session):
    assert "no available recording session" in session("list").stdout
    assert "none is to be started" in session("--no-sessiond", "create", status=1).stderr
    assert session.daemon_pid() is None
    session("create", "s")
    pid = session.daemon_pid()
    assert [s["name"] for s in session.json("list")["sessions"]] == ["s"]
    session("destroy")
    wait_until(lambda: has_ended(pid), "the idle daemon to end")
    assert not (session.state / "socket").exists()
    assert [s["name"] for s in session.json("list", "--finished")["sessions"]] == ["s"]


def test_commands_that_race_share_one_daemon(session):
    creators = [session.spawn(session.program, "session", "create") for _ in range(8)]
    assert [creator.wait(timeout=60) for creator in creators] == [0] * 8
    assert len({s["path"] for s in session.json("list")["sessions"]}) == 8


def test_a_dead_daemons_socket_and_pid_are_no_obstacle(session):
    session("create", "first")
    session.end_daemon(signal.SIGKILL)
    assert (session.state / "socket").is_socket()
    (session.state / "lock").write_text(f"{os.getpid()}\n")
    assert session.json("list")["sessions"] == []
    session("create", "second")
    assert session.daemon_pid() not in (None, os.getpid())
    assert "already running" in session("daemon", status=1).stderr


def test_a_home_may_be_longer_than_a_socket_address_and_two_never_meet(session, tmp_path):
    with Home(tmp_path.joinpath(*["a long name" * 15] * 4), SANITIZED_TRACELIGHT) as other:
        other("create", "theirs")
        session("create", "ours")
        assert [s["name"] for s in other.json("list")["sessions"]] == ["theirs"]
        assert "not found" in session("destroy", "theirs", status=23).stderr


def test_a_state_folder_that_others_can_write_is_refused(session):
    session.state.mkdir(parents=True)
    session.state.chmod(0o777)
    assert "others can write" in session("create", status=1).stderr


def test_the_protocol_answers_bad_requests_and_goes_on(session):
    session("create", "s")
    cases = [
        ("[", "invalid", "bad JSON"),
        ("[]", "invalid", "not an object"),
        ('{"a":' * 1000, "invalid", "too deep"),
        ('{"verb":"sessions"}', "protocol", "speaks 1"),
        ('{"protocol":2,"verb":"sessions"}', "protocol", "protocol 2"),
        ('{"protocol":1,"verb":"dance"}', "unknown-verb", "dance"),
        ('{"protocol":1,"verb":"start","sesion":"s"}', "invalid", "sesion"),
        ('{"protocol":1,"verb":"start","session":7}', "invalid", "must be text"),
        ('{"protocol":1,"verb":"start","session":"s\\u0000x"}', "invalid", "must be text"),
        ('{"protocol":1,"verb":"create","path":"relative"}', "invalid", "absolute"),
        ('{"protocol":1,"verb":"delete","id":"../lock"}', "no-session", "../lock"),
        ('{"protocol":1,"verb":"enable-event","domain":"ust"}', "invalid", "'rule' is missing"),
        ("x" * (5 << 20), "invalid", "at most 4 MiB"),
    ]
    with session.connection() as connection, connection.makefile("r") as replies:
        assert 1 in json.loads(replies.readline())["protocols"]
        connection.sendall("".join(f"{case[0]}\n" for case in cases[:-1]).encode())
        with pytest.raises(ConnectionError):
            connection.sendall(cases[-1][0].encode())
        for _, code, words in cases:
            error = json.loads(replies.readline())["error"]
            assert (error["code"], words in error["message"]) == (code, True), error
    assert session.json("status")["name"] == "s"


def test_a_client_that_stalls_holds_up_nobody(session):
    session("create", "s")
    with session.connection() as mute, session.connection() as deaf:
        mute.sendall(b'{"protocol":')
        deaf.sendall(b'{"protocol":1,"verb":"describe"}\n' * 3000)
        assert session.json("status")["name"] == "s"


@pytest.mark.parametrize(
    ("command", "named"),
    [
        ("create --live", "--live"),
        ("create --shm-path=/tmp/x", "--shm-path"),
        ("create --set-url=net://localhost", "net://"),
        ("--mi xml list", "--mi"),
        ("--group tracing list", "--group"),
        ("regenerate statedump", "regenerate"),
        ("list --jul", "--jul"),
        ("enable-event --python -a", "--python"),
        ("enable-channel -u c --buffers-pid", "--buffers-pid"),
        (f"{TRIGGER} --action=notify", "notify"),
        (f"{TRIGGER} --capture=n --action=stop-session s", "--capture"),
        (f"{TRIGGER} --type=syscall:entry --action=stop-session s", "syscall:entry"),
    ],
)
def test_what_is_missing_is_refused_by_name(session, command, named):
    message = session(*command.split(), status=1).stderr
    assert named in message
    assert "not supported" in message


def test_settings_read_back_and_change_until_the_first_start(session, tmp_path):
    session("create", "s", "--consumers=3")
    result = session(
        "enable-channel",
        "-u",
        "c",
        "--subbuf-size=5000",
        "--num-subbuf=4",
        "-C1M",
        "-W2",
        "--switch-timer=2000",
        "--blocking-timeout=inf",
    )
    assert "rounded up to 8" in result.stderr
    expected = {
        "subbuf_size": 8192,
        "subbuf_count": 4,
        "flush_interval_ns": 2_000_000,
        "blocking_timeout_ns": -1,
        "file_size": 1 << 20,
        "file_count": 2,
        "overwrite": False,
    }
    assert expected.items() <= channel_of(session).items()
    assert "Blocking timeout: infinite" in session("list", "s").stdout

    session(
        "configure",
        "--snapshot",
        "-o",
        "moved",
        "--consumers=2",
        "-cc",
        "--num-subbuf=8",
        "--blocking-timeout=0",
        "--overwrite",
        cwd=tmp_path,
    )
    state = session.json("status")
    assert (state["state"], state["mode"], state["consumers"]) == ("created", "snapshot", 2)
    assert state["snapshot_output"]["path"] == str(tmp_path / "moved")
    assert (channel_of(session)["subbuf_count"], channel_of(session)["overwrite"]) == (8, True)


def test_a_request_that_fails_changes_nothing(session):
    session("create", "s")
    session("track", "-u", "--pid", "1,2")
    before = session.json("status")
    session("enable-event", "-u", "-c", "new", "a", "--filter=n +", status=106)
    session("enable-channel", "-u", "c", "--subbuf-size=1000G", status=1)
    session("untrack", "-u", "--pid=1,nonsense", status=1)
    session("configure", "--snapshot", "--consumers=2", "-c", "absent", "--discard", status=1)
    assert session.json("status") == before


def test_odd_text_stays_text(session, tmp_path):
    session("create", "<b>&'\"😀", "-o", tmp_path / "a\x1b[2J\udcff")
    session("enable-event", "-u", "a\x1b]0;x\x07\x9b")
    assert "a\\x1b]0;x\\x07\\xc2\\x9b" in session("status").stdout
    assert channel_of(session)["rules"][0]["pattern"] == "a\x1b]0;x\x07\x9b"
    assert session.json("status")["path"].endswith("a\x1b[2J\ufffd")
    assert "cannot be put in XML" in session("save", status=1).stderr
    session("create", "../escape", status=1)


def test_a_saved_session_loads_as_it_was(session):
    session("load", "-i", SAVED)
    session("configure", "--consumers=4", "--append")
    session("create", "flight", "--flight-recorder")
    session("enable-event", "-u", "-a")
    before = session.json("list")["sessions"]
    assert [rule.get("location") for rule in before[0]["channels"][0]["rules"]] == [
        None,
        None,
        "vfs_read+0x10",
        "vfs_write",
        "elf:/bin/server:main",
        "sdt:/bin/server:db:query",
    ]
    session("save")
    session("destroy", "--all")
    session("load")
    assert session.json("list")["sessions"] == before


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("UTF-8", "UTF-16").encode("utf-16"),
        lambda text: text.replace("true", "True").replace("TRACEPOINT", "tracepoint").encode(),
        lambda text: text.replace("<name>", "<!-- a note --><name>\n  ").encode(),
    ],
    ids=["windows", "utf-16", "letter-case", "reformatted"],
)
def test_a_file_loads_however_an_editor_saved_it(session, tmp_path, resave):
    (tmp_path / "Edited.LTTNG").write_bytes(resave(SAVED.read_text()))
    session("load", "-i", SAVED)
    clean = session.json("status")
    session("load", "-i", tmp_path, "--force")
    assert session.json("status") == clean


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("PER_UID", "PER_PID", "<buffer_type> is 'PER_PID', which is not supported"),
        ("<subbuffer_count>4", "<subbuffer_count>four", "not a whole number"),
        ("<started>", "<shared_memory_path/><started>", "<shared_memory_path> is not supported"),
        ("<started>", "<name>again</name><started>", "twice"),
        ('"version":1', '"version":2', "only version 1"),
        ("</started>", "</stated>", "mismatched tag"),
        ("<started>", "<a>" * 50, "nested more than 32"),
        ("<sessions>", '<!DOCTYPE sessions [<!ENTITY a "b">]><sessions>', "DOCTYPE"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(session, tmp_path, old, new, cause):
    text, path = SAVED.read_text(), tmp_path / "bad.lttng"
    path.write_text(text.replace(old, new, 1))
    line = text[: text.index(old)].count("\n") + 1
    message = session("load", "-i", path, status=1).stderr
    assert f"{path}: line {line}: " in message
    assert cause in message
    assert session.daemon_pid() is None
