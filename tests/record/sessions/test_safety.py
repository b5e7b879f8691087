"""Sessions when things go wrong, or when other users are about."""

import json
import os
import random
import signal
import sys
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from support.process import run, wait_until
from support.programs import compile_program
from support.recording import Trace
from support.sessions import PUPPET_SOURCES, Home

ALICE, BOB = 61001, 61002
GREET = """
import socket, sys
connection = socket.socket(socket.AF_UNIX)
connection.connect(sys.argv[1])
print(connection.recv(99))
"""


def test_a_killed_daemon_leaves_programs_running_and_events_to_recover(session, puppet, out):
    flight = out.with_name("flight")
    session.start("steady", out, "test:number")
    session.start("flight", flight, "test:number", "--snapshot")
    puppet.tell("numbers", 0, 100)
    wait_until(
        lambda: "n = 99 " in session("view", "steady").stdout, "the first events to be written"
    )
    session.end_daemon(signal.SIGKILL)
    puppet.tell("numbers", 100, 100)

    assert Trace(out).numbers() == {0: list(range(100))}
    assert sorted(session.json("list")["abandoned"]) == ["flight", "steady"]
    assert "recover" in session("stop", "steady", status=1).stderr
    assert "Recovered 100 events" in session("recover", "steady").stdout
    assert "Recovered 200 events" in session("recover").stdout
    assert Trace(out).numbers() == Trace(flight).numbers() == {0: list(range(200))}
    assert "Nothing to recover" in session("recover").stdout

    session.start("steady", out.with_name("again"), "test:number")
    puppet.tell("numbers", 200, 1)
    session("destroy")
    assert Trace(out.with_name("again")).numbers() == {0: [200]}


def test_a_daemon_that_is_asked_to_end_finishes_its_sessions(session, puppet, out):
    session.start("s", out, "test:number", "--flight-recorder")
    puppet.tell("numbers", 0, 3)
    session.end_daemon(signal.SIGTERM)
    assert Trace(out).numbers() == {0: [0, 1, 2]}
    assert session.json("list")["abandoned"] == []


def test_record_and_a_session_in_one_home_each_get_their_own(session, puppet, program, out):
    session.start("s", out, "test:number")
    recorded = out.with_name("recorded")
    recorder = session.spawn(
        session.program, "record", "-o", recorded, "-e", "test:*", program("count"), 1, 3, "pause"
    )
    assert recorder.stdout.readline() == "ready\n"
    puppet.tell("numbers", 50, 2)
    recorder.communicate(timeout=60)
    session("destroy")
    assert Trace(recorded).numbers() == {0: [0, 1, 2]}
    assert Trace(out).numbers() == {0: [50, 51, 0, 1, 2]}


@pytest.mark.parametrize(
    "seed", [1, 2, *(pytest.param(n, marks=pytest.mark.full) for n in range(3, 12))]
)
def test_a_program_that_scribbles_cannot_crash_the_daemon(session, program, out, seed):
    session.start("s", out, "test:*")
    session.start("flight", out.with_name("flight"), "test:*", "--flight-recorder")
    pid = session.daemon_pid()
    scribbler = session.spawn(program("scribble"), "pause", seed)
    assert scribbler.stdout.readline() == "emitted\n"
    # What is still in the buffers when they are written over may be lost.
    session("stop", "s")
    session("start", "s")
    scribbler.communicate(timeout=300)
    session("list", "-u", status=None)
    session("create", "keeps-the-daemon")
    for name in ("s", "flight"):
        session("destroy", name)
    assert session.daemon_pid() == pid
    assert Trace(out).count >= 100
    Trace(out.with_name("flight"))


@pytest.fixture
def users(root, public):
    """Two unprivileged users and root, who share one home, and a program that any can run."""
    prefix, home = public / "prefix", public / "home"
    home.mkdir()
    home.chmod(0o1777)
    compile_program(public / "puppet", *PUPPET_SOURCES, f"-Wl,-rpath,{prefix}/lib")
    program = prefix / "bin" / "tracelight"
    with (
        Home(home, program, ALICE) as alice,
        Home(home, program, BOB) as bob,
        Home(home, program) as admin,
    ):
        yield alice, bob, admin


def test_users_trace_only_their_own_programs_and_root_traces_all(users, public):
    alice, bob, admin = users
    hers, his = alice.puppet(public / "puppet"), bob.puppet(public / "puppet")
    for name, user in zip(("alice", "bob", "admin"), users, strict=True):
        user.start(name, public / name, "test:number")
        assert [s["name"] for s in user.json("list")["sessions"]] == [name]
    hers.tell("numbers", 10, 2)
    his.tell("numbers", 20, 2)

    def targets(user):
        return [target["pid"] for target in user.json("list", "-u")["providers"][0]["targets"]]

    assert (targets(alice), targets(bob)) == ([hers.pid], [his.pid])
    assert sorted(targets(admin)) == sorted([hers.pid, his.pid])
    assert "not found" in bob("destroy", "alice", status=23).stderr

    maps = Path(f"/proc/{hers.pid}/maps").read_text().split()
    shared = {word for word in maps if word.startswith("/dev/shm/")}
    assert shared
    for path in (*shared, alice.state / "lock", public / "alice"):
        assert os.path.exists(path)
        run(*bob.command("test", "-r", path, "-o", "-w", path), status=1)
    for user in users:
        user("destroy")
    assert Trace(public / "alice").numbers() == {0: [10, 11]}
    assert Trace(public / "bob").numbers() == {0: [20, 21]}
    assert Trace(public / "admin").numbers() == {0: [10, 11, 20, 21]}


def test_the_daemon_checks_its_peer_even_if_the_socket_is_open_to_all(users):
    alice, bob, _ = users
    alice("create", "s", "--no-output")
    alice.state.chmod(0o755)
    (alice.state / "socket").chmod(0o777)
    words = (sys.executable, "-c", GREET, alice.state / "socket")
    assert "protocols" in run(*alice.command(*words)).stdout
    assert run(*bob.command(*words)).stdout == "b''\n"


def test_a_user_who_may_not_trace_the_kernel_is_told_at_once_and_goes_on(users, public):
    alice = users[0]
    alice("create", "s", "-o", public / "trace")
    assert "CAP_BPF" in alice("enable-event", "-k", "sched_switch", status=1).stderr
    assert "CAP_BPF" in alice("list", "-k", status=1).stderr
    assert "CAP_BPF" in alice.json("list")["providers"][1]["unavailable"]
    alice("enable-event", "-u", "-a")
    alice("start")


def test_a_state_folder_made_by_another_user_is_refused(users):
    alice, bob, _ = users
    run(*bob.command("mkdir", alice.state))
    assert "belongs to another user" in alice("create", status=1).stderr


@dataclass
class Model:
    """What a session of the walk should hold of the bursts between commands."""

    path: Path
    takes_snapshots: bool
    is_started: bool = False
    has_started: bool = False
    channel_is_on: bool = True
    tracks_us: bool = True
    rules: set[str] = field(default_factory=set)
    expected: list[int] = field(default_factory=list)

    def note(self, numbers):
        if self.is_started and self.channel_is_on and self.tracks_us:
            self.expected += [n for n in numbers if any(RULES[rule][1](n) for rule in self.rules)]


RULES = {
    "test:number": ((), lambda n: True),
    "test:*": (("--filter=n & 1",), lambda n: n % 2),
    "*": (("--exclude=test:n*",), lambda n: False),
}


class Walk:
    def __init__(self, session, folder, seed):
        self.session, self.folder, self.random = session, folder, random.Random(seed)
        self.models, self.created = {}, 0

    def step(self):
        name = self.random.choice("abc")
        if name in self.models:
            moves = [self.switch, self.rule] * 3 + [
                self.channel,
                self.track,
                self.output,
                self.clear,
                self.look,
                self.destroy,
            ]
            self.random.choice(moves)(name, self.models[name])
            return
        self.created += 1
        model = self.models[name] = Model(
            self.folder / f"walk-{self.created}", self.random.random() < 0.3
        )
        mode = ["--flight-recorder"] if model.takes_snapshots else []
        self.session(
            "create", name, "-o", model.path, f"--consumers={self.random.randint(1, 2)}", *mode
        )
        self.session("enable-event", "-u", "test:number")
        model.rules.add("test:number")
        self.switch(name, model)

    def switch(self, name, model):
        self.session("stop" if model.is_started else "start", name)
        model.is_started = not model.is_started

    def rule(self, name, model):
        rule = self.random.choice(list(RULES))
        words = ["disable-event"] if rule in model.rules else ["enable-event", *RULES[rule][0]]
        self.session(*words, "-u", "-s", name, rule)
        model.rules ^= {rule}

    def channel(self, name, model):
        self.session(
            "disable-channel" if model.channel_is_on else "enable-channel",
            "-u",
            "-s",
            name,
            "channel0",
        )
        model.channel_is_on = not model.channel_is_on

    def track(self, name, model):
        self.session("untrack" if model.tracks_us else "track", "-u", "-s", name, "--vpid", "--all")
        model.tracks_us = not model.tracks_us

    def output(self, name, model):
        if model.takes_snapshots:
            self.session("snapshot", "record", "-s", name, self.folder / "snapshots")
        elif model.is_started:
            self.session("rotate", name)
        self.session("rotate", "witness")

    def clear(self, name, model):
        if not list(model.path.glob("archives")):
            self.session("clear", name)
            model.expected.clear()

    def look(self, name, model):
        assert (self.session.json("list", name)["state"] == "started") == model.is_started
        self.session("list", "-u")

    def destroy(self, name, model):
        self.session("destroy", name)
        del self.models[name]
        trace = Trace(model.path)
        read = trace.numbers()
        assert (read.get(0, []), trace.discarded) == (model.expected, 0)
        assert read.get(1, []) == sorted(set(read.get(1, [])))


@pytest.mark.parametrize(
    ("seed", "steps"), [(1, 60), *(pytest.param(n, 400, marks=pytest.mark.full) for n in (2, 3))]
)
def test_a_random_walk_of_commands_against_a_busy_program(session, puppet, tmp_path, seed, steps):
    def holdings():
        return [len(os.listdir(f"/proc/{daemon}/{part}")) for part in ("fd", "task")]

    witness = tmp_path / "witness"
    session.start("witness", witness, "test:number", buffers=("--subbuf-size=4k", "--num-subbuf=2"))
    daemon, walk = session.daemon_pid(), Walk(session, tmp_path, seed)
    puppet.tell("busy")
    for step in range(steps):
        walk.step()
        puppet.tell("numbers", step * 4, 4)
        for model in walk.models.values():
            model.note(range(step * 4, step * 4 + 4))
    emitted = puppet.tell("rest") + steps * 4
    for name, model in list(walk.models.items()):
        walk.destroy(name, model)

    session("create", "last", "--no-output")
    session("destroy", "witness")
    info = json.loads(run(session.program, "info", "--json", witness).stdout)
    assert info["discarded"] > 0
    assert info["events"] + info["discarded"] == emitted
    # Three standard streams, the state folder, lock, socket, signals and doorbell.
    # Leaked memory shows when the fixture ends the daemon.
    threads = 3 if "TSAN_OPTIONS" in os.environ else 1  # it has threads of its own
    wait_until(
        lambda: holdings() in ([8, n + 1] for n in range(threads)),
        "the daemon to let go of everything",
        timeout=10,
    )
