"""Under each way of recording, a program prints, signals and ends as it does untraced."""

import json
import os
import re
import signal
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest

from support.process import run, tracelight
from support.programs import compile_program
from support.sessions import Home
from support.users import AS_NOBODY, NOBODY, public_folder


@dataclass(frozen=True)
class Case:
    """`before` are words to put before the whole command line, and `within` before the program."""

    build: str = "plain"
    argument: str = ""
    before: tuple[str, ...] = ()
    within: tuple[str, ...] = ()
    status: int = 0


ODD_START = ("env", "--ignore-signal=HUP,PIPE,CHLD", "--block-signal=TERM,USR1", "nice")
CASES = {
    "exceptions": Case("exceptions", status=128 + signal.SIGABRT),
    "jumps": Case(),
    "switches_stacks": Case(),
    "small_stacks": Case(),
    "marked_stack": Case(status=2),
    "least_thread_stack": Case(),
    "sandboxed": Case(),
    "robust_mutex": Case(),
    "checked_mutexes": Case(),
    "cancels": Case(),
    "locks_memory": Case(before=("prlimit", "--memlock=8388608")),
    "makes_children": Case(),
    "closes_descriptors": Case(),
    "handles_signals": Case(),
    "waits_for_signals": Case(),
    "profiles_itself": Case(),
    "faults": Case(status=128 + signal.SIGSEGV),
    "aborts": Case(status=128 + signal.SIGABRT),
    "looks_at_itself": Case(before=(*ODD_START, "prlimit", "--nofile=256:")),
    "runs_out": Case(),
    "no_stdin": Case(argument="closes_descriptors", before=("sh", "-c", '"$@" <&-', "sh")),
    "low_address_space": Case(argument="uses_memory", before=("prlimit", "--as=2048000000")),
    "own_low_limits": Case(argument="uses_memory", within=("prlimit", "--as=400000000", "-n8")),
    "asan": Case("asan", "makes_children"),
    "asan_options": Case("asan", "jumps", within=("env", "ASAN_OPTIONS=detect_leaks=1")),
}

BUILDS = {
    "plain": ("awkward.c",),
    "asan": ("awkward.c", "-fsanitize=address"),
    "exceptions": ("awkward_exceptions.cpp", "-lstdc++"),
}

TRACEPOINTS = ("-e", "test:*")
RECORD_WAYS = {
    "default": (),
    "no-perf": (),
    "tracepoints": TRACEPOINTS,
    "flight": ("--flight-recorder", *TRACEPOINTS),
    "functions": ("--functions", *TRACEPOINTS),
    "heap": ("-i", "heap", *TRACEPOINTS),
    "locks": ("-i", "locks", *TRACEPOINTS),
    "instruments": ("-i", "default,heap,locks,off-cpu,microstates,read-write"),
    "uprobe": ("--syscalls", "-k", "uprobe:{program}:work", *TRACEPOINTS),
    "user": ("--user", "nobody", "-i", "default,heap,locks"),
}
PROBES = "pid$target:a.out::entry, pid$target:a.out::return { @ = count(); }"
NEED_ROOT = {"instruments", "uprobe", "user", "script"}

QUICK = {
    ("exceptions", "script", "root"),
    ("switches_stacks", "script", "root"),
    ("small_stacks", "heap", "root"),
    ("small_stacks", "no-perf", "user"),
    ("marked_stack", "heap", "user"),
    ("sandboxed", "no-perf", "user"),
    ("robust_mutex", "locks", "user"),
    ("locks_memory", "tracepoints", "user"),
    ("looks_at_itself", "default", "root"),
    ("low_address_space", "tracepoints", "user"),
    ("asan_options", "locks", "root"),
    ("faults", "flight", "user"),
}


def rows():
    for name, case in CASES.items():
        for way in (*RECORD_WAYS, "session", "script"):
            for who in ("root",) if way in NEED_ROOT else ("root", "user"):
                # A script's probes are in the very program that it starts.
                if way != "script" or not case.within:
                    marks = () if (name, way, who) in QUICK else pytest.mark.full
                    yield pytest.param(name, way, who, marks=marks)


@pytest.fixture(scope="module")
def shared():
    with public_folder() as folder:
        yield folder


def built(shared, build, *flags):
    path = shared / "".join((build, *flags))
    if path.exists():
        return path
    # Binding a function at its first call takes more stack than the program itself needs.
    return compile_program(path, *BUILDS[build], "provider.c", "-Wl,-z,now", *flags)


def outcome(words, folder, env):
    """The status as a shell gives it, stdout and stderr; and apart, what Tracelight said."""
    with subprocess.Popen(
        ["prlimit", "--core=0", *map(str, words)],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        cwd=folder,
        env={**os.environ, **env},
        umask=0o027,
        start_new_session=True,
    ) as process:
        try:
            stdout, stderr = process.communicate(timeout=60)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            raise
    ours = re.compile(r"^tracelight: .*\n", re.M)
    status = process.returncode if process.returncode >= 0 else 128 - process.returncode
    return (status, stdout, ours.sub("", stderr)), "".join(ours.findall(stderr))


def status_told_by_script(said):
    ending = re.search(r"has exited|exited with status (\d+)|terminated by (SIG\w+)", said)
    assert ending, said
    return 128 + signal.Signals[ending[2]] if ending[2] else int(ending[1] or 0)


@pytest.mark.parametrize(("name", "way", "who"), rows())
def test_program_behaves_as_untraced(name, way, who, shared, request):
    if who == "root":
        request.getfixturevalue("root")
    case, ours = CASES[name], shared / "prefix/bin/tracelight"
    program = built(shared, case.build, *["-finstrument-functions"] * (way == "functions"))
    command = (*case.within, program, case.argument or name)
    start = (*case.before, *(AS_NOBODY if who == "user" else ()))
    if way == "no-perf":
        denier = shared / "deny_perf"
        start += (
            denier if denier.exists() else compile_program(denier, "deny_perf.c", link=False),
        )

    folder = Path(tempfile.mkdtemp(dir=shared))
    folder.chmod(0o777)
    trace = folder / "trace"
    env = {"TRACELIGHT_HOME": f"{folder}/home", "LD_LIBRARY_PATH": f"{shared}/prefix/lib"}
    untraced, _ = outcome((*start, *(AS_NOBODY if way == "user" else ()), *command), folder, env)
    assert untraced[0] == case.status, untraced

    if way == "script":
        line = " ".join(map(str, command))
        words = (ours, "script", "--target-only", "-o", "counted", "-n", PROBES, "-c", line)
        traced, said = outcome((*start, *words), folder, env)
        assert (status_told_by_script(said), *traced[1:]) == untraced, said
        assert int((folder / "counted").read_text()) > 0
        return
    if way == "session":
        with Home(folder / "home", ours, NOBODY if who == "user" and AS_NOBODY else None) as home:
            home.start("awkward", trace, "test:*")
            traced, said = outcome((*start, *command), folder, env)
    else:
        options = [word.format(program=program) for word in RECORD_WAYS[way]]
        words = (ours, "record", "-o", trace, *options, "--", *command)
        traced, said = outcome((*start, *words), folder, env)
    assert traced == untraced, said
    assert json.loads(tracelight("info", "--json", trace).stdout)["event_counts"].get("test:number")
    run("rm", "-r", folder)
