"""Wherever a daemon, or `recover` itself, is killed, each event ends up read or counted once."""

import os
import signal

import pytest

from support.process import run, wait_until
from support.programs import compile_program
from support.recording import Trace
from support.sessions import Home

SMALL = ("--subbuf-size=4k", "--num-subbuf=4")


@pytest.fixture(scope="module")
def dying(tmp_path_factory):
    """Words that go before a command, to have it die in its nth write to a stream or an index."""
    library = tmp_path_factory.mktemp("programs") / "die_in_write.so"
    compile_program(library, "die_in_write.c", "-shared", "-fPIC", link=False)
    return lambda n, percent: (
        "env",
        f"LD_PRELOAD={library}",
        f"DIE_IN={n}",
        f"DIE_AFTER={percent}",
    )


@pytest.fixture
def home(tmp_path):
    with Home(tmp_path / "home") as made:
        yield made


def check_accounts(out, emitted):
    trace = Trace(out)
    numbers = trace.numbers()[0]
    assert numbers == sorted(set(numbers))
    assert trace.discarded and trace.count + trace.discarded == emitted


@pytest.mark.parametrize(
    ("write", "percent", "options"),
    [
        pytest.param(1, 50, (), id="a torn first packet"),
        pytest.param(3, 0, (), id="before a packet"),
        pytest.param(3, 50, (), id="a torn packet"),
        pytest.param(3, 100, (), id="after a packet"),
        pytest.param(4, 50, (), id="a torn index"),
        pytest.param(5, 100, ("--tracefile-size=4k",), id="numbered files"),
        pytest.param(9, 100, (), id="after a count of losses"),
        pytest.param(11, 50, (), id="with a count of losses saved"),
    ],
)
def test_the_daemon_dies_in_a_write(home, dying, puppet_program, out, write, percent, options):
    daemon = home.spawn(*dying(write, percent), home.program, "session", "daemon")
    wait_until((home.state / "socket").exists, "the daemon")
    puppet = home.puppet(puppet_program)
    os.sched_setaffinity(puppet.pid, [min(os.sched_getaffinity(0))])
    home.start("s", out, "test:number", buffers=(*SMALL, *options))
    emitted = 0
    while daemon.poll() is None:
        daemon.send_signal(signal.SIGSTOP)
        puppet.tell("numbers", emitted, 2000)
        emitted += 2000
        daemon.send_signal(signal.SIGCONT)
        home("list", status=None)
    assert daemon.returncode == -signal.SIGKILL
    home("recover")
    check_accounts(out, emitted)


@pytest.mark.parametrize("write", [1, 2])
def test_recover_dies_and_is_run_again(home, dying, puppet_program, out, write):
    puppet = home.puppet(puppet_program)
    home.start("s", out, "test:number", buffers=SMALL)
    home.end_daemon(signal.SIGKILL)
    puppet.tell("numbers", 0, 2000)
    words = (*dying(write, 100), home.program, "session", "recover")
    assert run(*home.command(*words), status=None).returncode
    home("recover")
    check_accounts(out, 2000)
    assert Trace(out).numbers()[0][:100] == list(range(100))
