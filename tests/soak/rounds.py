"""Short recordings in which any process may be stopped or killed, or the disk may fill."""

import json
import shlex
import signal
from collections.abc import Callable
from pathlib import Path

from soak.counts import READ_IN_PART, Reading
from soak.harness import Harness
from soak.processes import PAUSE, find_processes, wait_for_end
from support.paths import TRACELIGHT
from support.process import Word, run, tracelight, wait_until
from support.recording import NO_RSEQ, NO_TSC
from support.sshd import Sshd
from support.web import Server, Trace

KILLED = -signal.SIGKILL
PROGRAM_KILLED = 128 + signal.SIGKILL
RECORD_FAILED = 125
INSTRUMENTS = ("clock-profiler", "heap", "locks")


def record_options(harness: Harness, has_calls: bool) -> list[str]:
    options = ["-e", "test:*", *harness.buffers(), *["--syscalls=getpgrp"] * has_calls]
    options += ["--blocking"] * harness.chance(0.2)
    return options + [f"--instrument={name}" for name in INSTRUMENTS if harness.chance(0.2)]


def platform(harness: Harness) -> dict[str, str]:
    return harness.random.choice([{}, {}, NO_RSEQ, NO_TSC])


def end_program(harness: Harness, may_be_dead: bool = False) -> None:
    """Whatever happened to the others, it must still be making progress."""
    if not may_be_dead:
        harness.workload.wait_for_progress()
    harness.workload.stop()
    wait_for_end(harness.folder, "program")


def check_viewer_agrees(harness: Harness, viewed: Trace, path: Path) -> None:
    wait_until(lambda: harness.viewer.look(viewed) == "ready", "the timeline", pause=PAUSE)
    info = json.loads(tracelight("info", "--json", path).stdout)
    assert harness.viewer.totals(viewed) == (info["events"], info["discarded"])


def recording(harness: Harness) -> Reading:
    """`record`, followed by `print` and by the UI."""
    has_calls = harness.chance(0.4)
    words: list[Word] = [
        "-o",
        harness.trace,
        *record_options(harness, has_calls),
        *harness.workload.command,
    ]
    recorder = harness.start(TRACELIGHT, "record", *words, env=platform(harness))
    harness.workload.wait_for_progress()
    follower = harness.start(TRACELIGHT, "print", "--follow", harness.trace)
    with harness.viewer.opened(harness.trace) as viewed:
        harness.pause_some("recorder", "program", "follower")
        harness.viewer.look(viewed)
        dead = harness.kill_one("recorder", "program", "follower", "nobody")
        end_program(harness, dead == "program")
        harness.expect_exit(
            recorder, 0, {"recorder": KILLED, "program": PROGRAM_KILLED}.get(dead, 0)
        )
        statuses = {"follower": [KILLED], "recorder": [0, READ_IN_PART]}
        harness.expect_exit(follower, *statuses.get(dead, [0]))
        check_viewer_agrees(harness, viewed, harness.trace)
    reading = Reading().add(harness.trace)
    harness.workload.check_counts(reading, has_calls, may_end_early=dead == "recorder")
    return reading


def session(harness: Harness) -> Reading:
    """What a killed daemon had not written, `recover` must find: all of it, and nothing twice."""
    home = harness.home
    consumers = f"--consumers={harness.random.randint(1, 2)}"
    home.start("s", harness.trace, "test:*", consumers, buffers=harness.buffers())
    program = harness.start(*harness.workload.command, env=platform(harness))
    harness.workload.wait_for_progress()
    harness.pause_some("daemon", "program")
    rotating = 'for _ in $(seq "$1"); do "$0" session rotate || break; done'
    client = harness.start("sh", "-c", rotating, TRACELIGHT, harness.random.choice([0, 2, 100]))
    dead = harness.kill_one("daemon", "daemon", "program", "nobody")
    harness.expect_exit(client, 0)
    end_program(harness, dead == "program")
    harness.expect_exit(program, 0, *[KILLED] * (dead == "program"))
    home("recover" if dead == "daemon" else "destroy")
    reading = Reading().add(harness.trace)
    harness.workload.check_counts(reading)
    return reading


def remote(harness: Harness) -> Reading:
    """`record --host` over a link that is cut, with `host resume` if the client does not last."""
    roles = ("client", "ssh", "agent", "supervisor", "recorder", "program")
    with Sshd(harness.folder / "sshd") as host:
        options: list[Word] = [
            *record_options(harness, False),
            "--spool-size=1M",
            "-o",
            harness.trace,
        ]
        words: list[Word] = ["record", "--host", "board", *options, *harness.workload.command]
        client = harness.start(TRACELIGHT, *words, env=host.environment)
        harness.workload.wait_for_progress()
        harness.pause_some(*roles)
        if harness.chance(0.5):
            harness.history.append("cut the link")
            host.wire.cut()
        dead = harness.kill_one(*roles)
        # As it was asked to, it waits for a spool that nobody empties until `host resume`.
        may_wait = "--blocking" in options and dead == "client"
        if may_wait:
            harness.workload.stop()
        else:
            end_program(harness, dead == "program")
        statuses = {"client": KILLED, "supervisor": RECORD_FAILED}
        harness.expect_exit(client, 0, statuses.get(dead, PROGRAM_KILLED * (dead in roles[-2:])))
        if client.returncode in statuses.values():
            # The command's status goes with its supervisor, though the trace does not.
            host("host", "resume", harness.trace, status=1 if dead == "supervisor" else 0)
        wait_until(lambda: not host.spools(), "the spool to go")
        wait_for_end(harness.folder, *roles)
    reading = Reading().add(harness.trace)
    harness.workload.check_counts(reading, may_end_early=dead == "recorder")
    return reading


def full_disk(harness: Harness) -> Reading:
    """Under `record` or a session."""
    with harness.small_disk() as disk:
        trace = disk / "trace"
        if harness.chance(0.5):
            words: list[Word] = [
                "-o",
                trace,
                *record_options(harness, False),
                *harness.workload.command,
            ]
            recorder = harness.start(TRACELIGHT, "record", *words)
            wait_until(lambda: "No space left" in harness.log_text(), "the disk to fill")
            end_program(harness)
            harness.expect_exit(recorder, RECORD_FAILED)
        else:
            harness.home.start("s", trace, "test:*", buffers=harness.buffers())
            program = harness.start(*harness.workload.command)
            wait_until(
                lambda: "No space" in harness.home("status").stdout, "a full disk", pause=PAUSE
            )
            end_program(harness)
            harness.expect_exit(program, 0)
            assert "No space left" in harness.home("destroy", status=1).stderr
        reading = Reading().add(trace)
    assert "recording ended early" in reading.said
    harness.workload.check_counts(reading, may_end_early=True)
    return reading


def full_client(harness: Harness) -> Reading:
    """The disk that a stream goes to fills. Once it has room, nothing is missing."""
    with Sshd(harness.folder / "sshd") as host, harness.small_disk() as disk:
        options: list[Word] = [*record_options(harness, False), "-o", disk / "trace"]
        words: list[Word] = ["record", "--host", "board", *options, *harness.workload.command]
        harness.expect_exit(harness.start(TRACELIGHT, *words, env=host.environment), RECORD_FAILED)
        assert "No space left" in harness.log_text()
        end_program(harness)
        run("mount", "-o", "remount,size=1g", disk)
        host("host", "resume", disk / "trace")
        reading = Reading().add(disk / "trace")
    harness.workload.check_counts(reading)
    return reading


def experiment(harness: Harness) -> Reading:
    """A run that the UI starts. If the UI dies, its recorder must not linger."""
    program, *arguments = map(str, harness.workload.command)
    target = {"kind": "executable", "path": program, "arguments": shlex.join(arguments)}
    with Server(harness.home.path, TRACELIGHT, "ui", "--no-open") as server:
        number = server.ask("POST", "run", {"instruments": ["default"], "target": target})["trace"]
        path = Path(Trace(server, number).status()["path"])
        harness.workload.wait_for_progress()
        harness.pause_some("ui", "recorder", "program")
        dead = harness.kill_one("ui", "recorder", "program", "nobody")
        if dead == "ui":
            server.status = KILLED
        elif dead != "recorder":
            server.ask("POST", "run/stop")
        wait_for_end(harness.folder, "recorder")
        end_program(harness, may_be_dead=True)
        if dead != "ui":
            Trace(server, number).read()
        reading = Reading().add(path)
        assert not find_processes(harness.folder, "recorder")
    # Its kernel events are of every kind, so only the tracepoints can be counted.
    reading.events["kernel"] = reading.lost["kernel"] = 0
    harness.workload.check_counts(reading, may_end_early=dead == "recorder")
    return reading


ROUNDS: dict[str, Callable[[Harness], Reading]] = {
    each.__name__: each for each in (recording, session, remote, full_disk, full_client, experiment)
}
