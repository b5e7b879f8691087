"""Short recordings in which any party may be stopped or killed, or the disk may fill."""

import json
import shlex
import signal
from collections.abc import Callable
from pathlib import Path

from soak.counts import READ_IN_PART, Reading
from soak.harness import Stage
from soak.processes import PAUSE, parties, see_end_of
from support.paths import TRACELIGHT
from support.process import Word, run, tracelight, wait_until
from support.recording import NO_RSEQ, NO_TSC
from support.sshd import Sshd
from support.web import Server, Trace

KILLED = -signal.SIGKILL
PROGRAM_KILLED = 128 + signal.SIGKILL
RECORD_FAILED = 125
INSTRUMENTS = ("clock-profiler", "heap", "locks")


def record_options(stage: Stage, has_calls: bool) -> list[str]:
    options = ["-e", "test:*", *stage.buffers(), *["--syscalls=getpgrp"] * has_calls]
    options += ["--blocking"] * stage.chance(0.2)
    return options + [f"--instrument={name}" for name in INSTRUMENTS if stage.chance(0.2)]


def platform(stage: Stage) -> dict[str, str]:
    return stage.random.choice([{}, {}, NO_RSEQ, NO_TSC])


def end_program(stage: Stage, may_be_dead: bool = False) -> None:
    """Whatever befell the others, it must still be making progress."""
    if not may_be_dead:
        stage.workload.see_progress()
    stage.workload.stop()
    see_end_of(stage.folder, "program")


def see_viewer_agree(stage: Stage, viewed: Trace, path: Path) -> None:
    wait_until(lambda: stage.viewer.look(viewed) == "ready", "the timeline", pause=PAUSE)
    info = json.loads(tracelight("info", "--json", path).stdout)
    assert stage.viewer.totals(viewed) == (info["events"], info["discarded"])


def recording(stage: Stage) -> Reading:
    """`record`, followed by `print` and by the UI."""
    has_calls = stage.chance(0.4)
    words: list[Word] = [
        "-o",
        stage.trace,
        *record_options(stage, has_calls),
        *stage.workload.command,
    ]
    recorder = stage.start(TRACELIGHT, "record", *words, env=platform(stage))
    stage.workload.see_progress()
    follower = stage.start(TRACELIGHT, "print", "--follow", stage.trace)
    with stage.viewer.opened(stage.trace) as viewed:
        stage.pause_some("recorder", "program", "follower")
        stage.viewer.look(viewed)
        dead = stage.kill_one("recorder", "program", "follower", "nobody")
        end_program(stage, dead == "program")
        stage.see_exit(recorder, 0, {"recorder": KILLED, "program": PROGRAM_KILLED}.get(dead, 0))
        statuses = {"follower": [KILLED], "recorder": [0, READ_IN_PART]}
        stage.see_exit(follower, *statuses.get(dead, [0]))
        see_viewer_agree(stage, viewed, stage.trace)
    reading = Reading().add(stage.trace)
    stage.workload.settle(reading, has_calls, may_end_early=dead == "recorder")
    return reading


def session(stage: Stage) -> Reading:
    """What a killed daemon had not written, `recover` must find: all of it, and nothing twice."""
    home = stage.home
    consumers = f"--consumers={stage.random.randint(1, 2)}"
    home.start("s", stage.trace, "test:*", consumers, buffers=stage.buffers())
    program = stage.start(*stage.workload.command, env=platform(stage))
    stage.workload.see_progress()
    stage.pause_some("daemon", "program")
    rotating = 'for _ in $(seq "$1"); do "$0" session rotate || break; done'
    client = stage.start("sh", "-c", rotating, TRACELIGHT, stage.random.choice([0, 2, 100]))
    dead = stage.kill_one("daemon", "daemon", "program", "nobody")
    stage.see_exit(client, 0)
    end_program(stage, dead == "program")
    stage.see_exit(program, 0, *[KILLED] * (dead == "program"))
    home("recover" if dead == "daemon" else "destroy")
    reading = Reading().add(stage.trace)
    stage.workload.settle(reading)
    return reading


def remote(stage: Stage) -> Reading:
    """`record --host` over a link that is cut, with `host resume` if the client does not last."""
    roles = ("client", "ssh", "agent", "supervisor", "recorder", "program")
    with Sshd(stage.folder / "sshd") as host:
        options: list[Word] = [*record_options(stage, False), "--spool-size=1M", "-o", stage.trace]
        words: list[Word] = ["record", "--host", "board", *options, *stage.workload.command]
        client = stage.start(TRACELIGHT, *words, env=host.environment)
        stage.workload.see_progress()
        stage.pause_some(*roles)
        if stage.chance(0.5):
            stage.story.append("cut the link")
            host.wire.cut()
        dead = stage.kill_one(*roles)
        # As it was asked to, it waits for a spool that nobody empties until `host resume`.
        may_wait = "--blocking" in options and dead == "client"
        if may_wait:
            stage.workload.stop()
        else:
            end_program(stage, dead == "program")
        statuses = {"client": KILLED, "supervisor": RECORD_FAILED}
        stage.see_exit(client, 0, statuses.get(dead, PROGRAM_KILLED * (dead in roles[-2:])))
        if client.returncode in statuses.values():
            # The command's status goes with its supervisor, though the trace does not.
            host("host", "resume", stage.trace, status=1 if dead == "supervisor" else 0)
        wait_until(lambda: not host.spools(), "the spool to go")
        see_end_of(stage.folder, *roles)
    reading = Reading().add(stage.trace)
    stage.workload.settle(reading, may_end_early=dead == "recorder")
    return reading


def full_disk(stage: Stage) -> Reading:
    """Under `record` or a session."""
    with stage.small_disk() as disk:
        trace = disk / "trace"
        if stage.chance(0.5):
            words: list[Word] = [
                "-o",
                trace,
                *record_options(stage, False),
                *stage.workload.command,
            ]
            recorder = stage.start(TRACELIGHT, "record", *words)
            wait_until(lambda: "No space left" in stage.said(), "the disk to fill")
            end_program(stage)
            stage.see_exit(recorder, RECORD_FAILED)
        else:
            stage.home.start("s", trace, "test:*", buffers=stage.buffers())
            program = stage.start(*stage.workload.command)
            wait_until(
                lambda: "No space" in stage.home("status").stdout, "a full disk", pause=PAUSE
            )
            end_program(stage)
            stage.see_exit(program, 0)
            assert "No space left" in stage.home("destroy", status=1).stderr
        reading = Reading().add(trace)
    assert "recording ended early" in reading.said
    stage.workload.settle(reading, may_end_early=True)
    return reading


def full_client(stage: Stage) -> Reading:
    """The disk that a stream goes to fills. Once it has room, nothing is missing."""
    with Sshd(stage.folder / "sshd") as host, stage.small_disk() as disk:
        options: list[Word] = [*record_options(stage, False), "-o", disk / "trace"]
        words: list[Word] = ["record", "--host", "board", *options, *stage.workload.command]
        stage.see_exit(stage.start(TRACELIGHT, *words, env=host.environment), RECORD_FAILED)
        assert "No space left" in stage.said()
        end_program(stage)
        run("mount", "-o", "remount,size=1g", disk)
        host("host", "resume", disk / "trace")
        reading = Reading().add(disk / "trace")
    stage.workload.settle(reading)
    return reading


def experiment(stage: Stage) -> Reading:
    """A run that the UI starts. If the UI dies, its recorder must not linger."""
    program, *arguments = map(str, stage.workload.command)
    target = {"kind": "executable", "path": program, "arguments": shlex.join(arguments)}
    with Server(stage.home.path, TRACELIGHT, "ui", "--no-open") as server:
        number = server.ask("POST", "run", {"instruments": ["default"], "target": target})["trace"]
        path = Path(Trace(server, number).status()["path"])
        stage.workload.see_progress()
        stage.pause_some("ui", "recorder", "program")
        dead = stage.kill_one("ui", "recorder", "program", "nobody")
        if dead == "ui":
            server.status = KILLED
        elif dead != "recorder":
            server.ask("POST", "run/stop")
        see_end_of(stage.folder, "recorder")
        end_program(stage, may_be_dead=True)
        if dead != "ui":
            Trace(server, number).read()
        reading = Reading().add(path)
        assert not parties(stage.folder, "recorder")
    # Its kernel events are of every kind, so only the tracepoints can be counted.
    reading.events["kernel"] = reading.lost["kernel"] = 0
    stage.workload.settle(reading, may_end_early=dead == "recorder")
    return reading


ROUNDS: dict[str, Callable[[Stage], Reading]] = {
    each.__name__: each for each in (recording, session, remote, full_disk, full_client, experiment)
}
