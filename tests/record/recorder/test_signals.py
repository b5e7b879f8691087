"""Signals reach a recorded command as they would untraced, and none costs a recording."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from support.paths import TRACELIGHT
from support.process import run, wait_until
from support.recording import Trace, record, recording
from support.terminal import terminal

ALL = ("-e", "*")
CATCHABLE = sorted({32, *signal.valid_signals()} - {signal.SIGKILL, signal.SIGSTOP, signal.SIGCHLD})
ENDINGS = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT}
STOPS = {signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU}
STRAY = [number for number in CATCHABLE if number not in ENDINGS | STOPS] + [33]
SHELL = ("env", "--default-signal", "PS1=prompt> ", "bash", "--norc", "--noediting", "+H", "-i")


def state(pid):
    return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[0]


def expect_no_more(live):
    """Signals are passed on in order, so one more that is sent to `record` flushes out the rest."""
    live.process.send_signal(signal.SIGRTMAX)
    live.reach(str(signal.SIGRTMAX.value))


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("way", ["plain", "own-group", "ui"])
def test_each_signal_arrives_once(send, way, program, tmp_path, out):
    # To `record` alone, a SIGTERM after a SIGINT would be a second request to end.
    numbers = [n for n in CATCHABLE[:-1] if n != signal.SIGINT or send is os.killpg]
    if way == "ui":
        numbers = [signal.SIGUSR1, signal.SIGALRM, signal.SIGTERM, signal.SIGRTMIN]
    options = ("--ui", "--no-open") if way == "ui" else ()
    command = (program("signal_echo"), *(["own-group"] if way == "own-group" else []))
    home = {"TRACELIGHT_HOME": str(tmp_path / "home")}
    with recording(out, *ALL, *options, *command, env=home) as live:
        live.reach("ready")
        for number in numbers:
            send(live.process.pid, number)
            live.reach(str(int(number)))
            expect_no_more(live)
        live.stdin.close()
        assert live.finish().numbers()[0][::2] == numbers


def test_real_time_signals_keep_their_count_and_values(program, out):
    with recording(out, *ALL, program("signal_echo")) as live:
        live.reach("ready")
        for send in (os.killpg, os.kill) * 10:
            send(live.process.pid, signal.SIGRTMIN)
        for _ in range(20):
            live.reach(str(signal.SIGRTMIN.value))
        run("/bin/kill", "-s", "USR1", "--queue", 42, live.process.pid)
        live.reach("10=42")
        expect_no_more(live)


def test_group_signals_and_reloads_never_end_the_recording(program, out):
    signals = [(os.killpg, signal.SIGTERM), (os.kill, signal.SIGHUP), (os.kill, signal.SIGQUIT)] * 3
    with recording(out, *ALL, program("signal_echo")) as live:
        live.reach("ready")
        for send, number in signals:
            send(live.process.pid, number)
            live.reach(str(number.value))
        live.stdin.close()
        assert live.finish().count == len(signals)


def test_the_recorder_is_the_only_process_of_its_name(program, out):
    with recording(out, *ALL, program("signal_echo")) as live:
        live.reach("ready")
        group, recorder = live.process.pid, [str(live.process.pid)]
        members = set(run("pgrep", "-g", group).stdout.split())
        wait_until(
            lambda: run("pgrep", "-g", group, "-f", "tracelight record").stdout.split() == recorder,
            "pgrep to find one",
        )
        assert run("pgrep", "-g", group, "tracelight").stdout.split() == recorder
        assert members & set(run("pidof", "tracelight").stdout.split()) == set(recorder)
        live.stdin.close()
        live.wait()
        assert run("pgrep", "-g", group, status=1).stdout == ""


def test_a_signal_for_its_parent_does_not_come_back(out):
    script = "trap 'exit 0' USR2; kill -USR1 $PPID; echo ready; read line"
    with recording(out, *ALL, "sh", "-c", script) as live:
        live.reach("ready")
        live.process.send_signal(signal.SIGUSR2)
        live.wait(0)


@pytest.mark.parametrize("command", ["true", "--duration 100ms sleep 600"])
def test_children_that_the_recorder_inherits_are_left_alone(command, tmp_path, out):
    log = tmp_path / "log"
    reader = f"cat > {log}; echo reached the end >> {log}"
    run("bash", "-c", f"exec {TRACELIGHT} record -o {out} -e '*' {command} 2> >({reader})")
    wait_until(lambda: "reached the end" in log.read_text(), "the reader to end")
    assert "recorded no events" in log.read_text()


def test_a_pipe_ends_when_the_command_closes_it(out):
    with recording(out, *ALL, "sh", "-c", "exec >&-; read -r line") as live:
        assert live.stdout.read() == ""
        live.resume()
        live.wait()


def test_a_flight_recorder_keeps_sigusr2_and_outlives_its_command(program, out):
    with recording(out, *ALL, "--flight-recorder", program("signal_echo")) as live:
        live.reach("ready")
        for number in (signal.SIGUSR2, signal.SIGUSR1):
            live.process.send_signal(number)
        live.reach("10")
        expect_no_more(live)
        live.stdin.close()
        assert live.finish().numbers() == {0: [signal.SIGUSR1, signal.SIGRTMAX]}

    out = out.with_name("killed")
    with recording(out, *ALL, "--flight-recorder", program("count"), 1, 7, "pause") as live:
        live.reach("ready")
        live.resume()
        live.reach("done")
        os.killpg(live.process.pid, signal.SIGALRM)
        assert live.finish(128 + signal.SIGALRM).counts["test:number"] == 7


@pytest.mark.parametrize("number", [32, 33])
def test_the_signals_that_glibc_reserves_lose_no_recording(number, program, out):
    with recording(out, *ALL, "--flight-recorder", program("count"), 1, 7, "pause") as live:
        live.reach("ready")
        live.resume()
        live.reach("done")
        os.killpg(live.process.pid, number)
        os.killpg(live.process.pid, signal.SIGRTMAX)  # in case the command ignores the first
        assert live.process.wait(timeout=60) in (128 + number, 128 + signal.SIGRTMAX)
        assert Trace(out).counts["test:number"] == 7


def test_signals_are_ignored_when_attached(program, tmp_path, out):
    home = {"TRACELIGHT_HOME": str(tmp_path / "home")}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([program("signal_echo")], env={**os.environ, **home}, **pipes) as app:
        assert app.stdout.readline() == "ready\n"
        with recording(out, *ALL, "--flight-recorder", "-p", app.pid, env=home) as live:
            wait_until(lambda: "recording;" in live.log.read_text(), "the start")
            for number in STRAY:
                live.process.send_signal(number)
            app.send_signal(signal.SIGUSR1)
            assert app.communicate()[0] == "10\n"
            assert live.finish().numbers() == {0: [signal.SIGUSR1]}


def test_ignored_and_blocked_signals_are_inherited_and_stay_harmless(out):
    odd = ("env", "--ignore-signal=INT,HUP,PIPE,CHLD,USR1", "--block-signal=TERM,USR2,ALRM")
    show = ("grep", "-E", "^Sig(Ign|Blk|Pnd)", "/proc/self/status")
    assert record(out, *ALL, *show, on=odd).stdout == run(*odd, *show).stdout

    script = "kill -INT 0; kill -HUP 0; sleep 0.2; echo alive"
    trace = record(out.with_name("2"), *ALL, "sh", "-c", script, on=("setsid", "-w", *odd))
    assert trace.stdout == "alive\n"


def test_a_file_size_limit_and_a_closed_stderr_leave_the_command_alone(program, out):
    gone, writer = os.pipe()
    os.close(gone)
    command = [TRACELIGHT, "record", "-o", out, *ALL, program("count"), "1", "5"]
    assert subprocess.run(command, stderr=writer).returncode == 0
    os.close(writer)
    assert Trace(out).count == 5

    script = f"prlimit --fsize=4096 --pid $PPID; {program('count')} 1 9999; sleep 0.3; echo alive"
    words = ("record", "-o", out.with_name("2"), *ALL, "sh", "-c", script)
    result = run(TRACELIGHT, *words, status=125)
    assert result.stdout == "alive\n" and "File too large" in result.stderr


def test_ctrl_c_at_a_prompt_never_ends_the_recording(out):
    python = (sys.executable, "-q", "-S", "-i")
    with terminal(*SHELL, env={"PYTHON_BASIC_REPL": "1", "HOME": str(out.parent)}) as screen:
        screen.type(f"{TRACELIGHT} record -o {out} -e '*' {' '.join(python)}\n")
        screen.read(">>> ")
        for _ in range(3):
            # In one long sleep, Python would miss a signal that came just before it.
            screen.type("from time import sleep; sleep(0.12); print(6 * 7, flush=True)")
            screen.type("; [sleep(0.01) for _ in range(9999)]\n")
            screen.read("42")
            screen.type("\x03")
            screen.read("KeyboardInterrupt")
        screen.type("raise SystemExit(5)\n")
        assert "untraced" not in screen.read("prompt> ")
        screen.type("echo status $?\n")
        screen.read("status 5")


def test_ctrl_c_ends_a_shells_loop(out):
    loop = f"for n in 1 2; do {TRACELIGHT} record -o {out}$n -e x sh -c 'echo up; exec cat'; done"
    with terminal("env", "--default-signal", "bash", "-c", loop, env={}) as screen:
        screen.read("up")
        screen.type("\x03")
        assert "up\r\n" not in screen.read().replace(str(out), "")
    assert [path.name for path in out.parent.iterdir()] == ["trace1"]
    assert not list(out.parent.glob("*/.tracelight/live"))


@pytest.mark.parametrize(
    ("script", "keys"),
    [
        pytest.param("echo u$0; read a", "\x1a", id="ctrl-z"),
        pytest.param("kill -TSTP $$; read a", "", id="stops-itself"),
        pytest.param("kill -STOP $$; read a", "", id="suspends"),
    ],
)
def test_job_control(script, keys, tmp_path, out):
    (tmp_path / "job").write_text(f"{script}; echo got $a\n")
    with terminal(*SHELL, env={"HOME": str(tmp_path)}, cwd=tmp_path) as screen:
        screen.type(f"{TRACELIGHT} record -o {out} -e '*' sh job\n")
        if keys:
            screen.read("ujob")
            screen.type(keys)
        screen.read("Stopped")
        screen.type("fg; echo status $?\nword\n")
        assert "got word" in screen.read("status 0")


def test_a_command_that_ignores_ctrl_z_is_not_stopped(tmp_path, out):
    (tmp_path / "job").write_text("trap '' TSTP; echo u$0; read a; sleep 0.1; echo got $a\n")
    with terminal(*SHELL, env={"HOME": str(tmp_path)}, cwd=tmp_path) as screen:
        screen.type(f"{TRACELIGHT} record -o {out} -e '*' sh job; echo status $?\n")
        screen.read("ujob")
        screen.type("\x1aword\n")
        shown = screen.read("status 0")
        assert "got word" in shown and "Stopped" not in shown


@pytest.fixture
def prompt(tmp_path):
    """An interactive shell. `sh job` answers two lines, and `$record` records what follows."""
    script = "echo $$ >pid; echo u$0; read a; echo got $a; read a; echo got $a; exec cat\n"
    (tmp_path / "job").write_text(script)
    env = {"HOME": str(tmp_path), "record": f"{TRACELIGHT} record -e x"}
    with terminal(*SHELL, env=env, cwd=tmp_path) as screen:
        yield screen


def answer(screen, word):
    screen.type(f"{word}\n")
    assert f"got {word}" in screen.read(f"got {word}")


@pytest.mark.parametrize(
    "line",
    [
        "timeout 99 sh job",
        "$record timeout 99 sh job",
        "stty tostop; $record timeout 99 sh job",
        "$record timeout 99 sh job | sh -c 'cat; exec sleep 99'",
        "$record perl -e 'setpgrp; exec qw(sh job)'",
        "$record --ui --no-open timeout 99 sh job",
    ],
)
def test_a_command_that_makes_its_own_group_keeps_the_terminal(line, prompt, tmp_path):
    prompt.type(f"{line}\n")
    prompt.read("ujob")
    answer(prompt, "one")
    prompt.type("\x1a")
    prompt.read("Stopped")
    # The shell sees only its own child stop. Until the reader has too, it may take our keys.
    wait_until(lambda: state(int((tmp_path / "pid").read_text())) == "T", "the reader to stop")
    prompt.type("fg\n")
    answer(prompt, "two")
    prompt.type("\x03")
    if "--ui" in line:
        prompt.read("Ctrl-C ends the timeline")
        prompt.type("\x03")
    prompt.read("prompt> ")
    prompt.type("echo status $?\n")
    prompt.read("status 130")


@pytest.mark.parametrize("options", ["", "--ui --no-open"])
def test_a_command_with_its_own_group_can_suspend_itself(options, prompt):
    script = "read a; kill -STOP 0; read b; echo got $b"
    prompt.type(f"$record {options} timeout 99 sh -c '{script}'\none\n")
    prompt.read("Stopped")
    prompt.type("fg; echo status $?\ntwo\n")
    assert "got two" in prompt.read("Ctrl-C ends the timeline" if options else "status 0")
    if options:
        prompt.type("\x03")
        prompt.read("status 0")


def test_ctrl_c_at_a_command_with_its_own_group_ends_a_loop(prompt, tmp_path):
    prompt.type("for n in 1 2; do $record -o trace$n timeout 99 sh job; done\n")
    prompt.read("ujob")
    answer(prompt, "one")
    prompt.type("\x03")
    prompt.read("prompt> ")
    assert [path.name for path in tmp_path.glob("trace*")] == ["trace1"]


def test_a_pager_shares_the_terminal_with_a_command_that_has_its_own_group(prompt, tmp_path):
    os.mkfifo(tmp_path / "turn")
    ask = "read a </dev/tty; echo got $a >&2"
    command = f"echo u$0 >&2; {ask}; echo; read a <turn; {ask}"
    pager = f"read a; {ask}; echo >turn"
    prompt.type(f"$record timeout 99 sh -c '{command}' job | sh -c '{pager}'; echo status $?\n")
    prompt.read("ujob")
    answer(prompt, "one")
    answer(prompt, "two")
    prompt.type("three\n")
    assert "got three" in prompt.read("status 0")


def test_ctrl_z_stops_no_command_that_stands_for_a_session_leader(out):
    command = ("timeout", 99, "sh", "-c", "while read a; do echo got $a; done")
    words = ("env", "--default-signal", TRACELIGHT, "record", "-o", out, *ALL, *command)
    with terminal(*words, env={}) as screen:
        answer(screen, "one")
        screen.type("\x1a")
        answer(screen, "two")
        screen.type("\x04")
        assert "recorded no events" in screen.read()


@pytest.mark.parametrize("recorder", ["", "$record"])
def test_a_scripts_command_leaves_the_terminal_with_its_group(recorder, prompt, program, tmp_path):
    os.mkfifo(tmp_path / "in")
    (tmp_path / "job").write_text(f"echo $$ $PPID >ids; exec {program('signal_echo')} own-group\n")
    prompt.type(f"sh -c 'trap : INT; {recorder} sh job <in; echo status $?'\n")
    with (tmp_path / "in").open("w"):
        prompt.read("ready")
        pid, parent = map(int, (tmp_path / "ids").read_text().split())
        prompt.type("\x03")
        prompt.read("^C")
        os.kill(parent if recorder else pid, signal.SIGRTMAX)
        assert prompt.read("64\r\n").split() == ["64"]
        assert os.tcgetpgrp(prompt.fd) != pid
    prompt.read("status 0")


def test_the_recorder_goes_on_when_only_its_command_is_continued(program, out):
    command = [TRACELIGHT, "record", "-o", out, *ALL, "sh", "-c", "echo $$; kill -TSTP $$; exit 3"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, process_group=0) as recorder:
        pid = int(recorder.stdout.readline())
        wait_until(lambda: state(recorder.pid) == "T", "the recorder to stop with its command")
        os.kill(pid, signal.SIGCONT)
        assert recorder.wait(timeout=60) == 3


def test_a_stopped_command_that_is_ended_and_continued_is_waited_for(out):
    script = "trap 'exit 3' TERM; kill -TSTP $$; while :; do sleep 0.01; done"
    command = [TRACELIGHT, "record", "-o", out, *ALL, "sh", "-c", script]
    with subprocess.Popen(command, process_group=0) as recorder:
        wait_until(lambda: state(recorder.pid) == "T", "the recorder to stop with its command")
        recorder.send_signal(signal.SIGTERM)  # as a service manager does
        recorder.send_signal(signal.SIGCONT)
        assert recorder.wait(timeout=60) == 3


def test_a_script_passes_signals_on_and_still_ends(root, program):
    text = 'syscall::write:entry /pid == $target/ { @ = count(); } END { printf("the end"); }'
    command = [TRACELIGHT, "script", "-q", "-n", text, "-c", program("signal_echo")]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, start_new_session=True, **pipes) as script:
        assert script.stdout.readline() == "ready\n"
        for send, number in ((os.killpg, 10), (os.kill, 12), (os.kill, 14), (os.kill, 40)):
            send(script.pid, number)
            assert script.stdout.readline() == f"{number}\n"
        script.send_signal(signal.SIGQUIT)
        assert re.fullmatch(r"the end\s+5\s+", script.stdout.read())
        assert script.wait() == 0


def test_the_daemon_outlives_stray_signals(session, puppet, out):
    session.start("kept", out, "test:*", "--snapshot")
    daemon = int((session.state / "lock").read_text())
    for number in STRAY:
        os.kill(daemon, number)
    assert "kept" in session("list").stdout
    assert int((session.state / "lock").read_text()) == daemon and state(daemon) != "Z"


def test_a_flight_recording_is_written_before_the_cpu_limit_kills(program, out):
    script = f"{program('count')} 1 5; prlimit --cpu=0:100 --pid $PPID; read line; echo alive"
    with recording(out, *ALL, "--flight-recorder", "sh", "-c", script) as live:
        wait_until(lambda: "used up its CPU time" in live.log.read_text(), "the recording to end")
        live.resume()
        live.reach("alive")
        assert live.finish(125).counts["test:number"] == 5


@pytest.mark.full
def test_a_streams_receiver_outlives_stray_signals(host, program, out):
    for words in (("create", "s", "--stream", out), ("enable-event", "-u", "test:*"), ("start",)):
        host("session", "--host", "board", *words)
    wait_until(lambda: list(host.receivers()), "the receiver")
    for pid in host.receivers():
        for number in STRAY:
            os.kill(pid, number)
    run(*host.home.command(program("count"), 1, 5))
    wait_until(lambda: run(TRACELIGHT, "print", out, status=None).stdout.count("test:") == 5, "it")
    host("session", "--host", "board", "destroy")
