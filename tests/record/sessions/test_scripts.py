"""The scripts of data/sessions under real LTTng and under our `lttng` link."""

import json
import os
from pathlib import Path

import pytest

from support.lttng import RealLttng
from support.paths import PREFIX, ROOT
from support.process import run, tracelight
from support.programs import SOURCES, STRICT, source_file
from support.recording import Trace
from support.sessions import PUPPET_SOURCES, Home

SCRIPTS = ROOT / "tests" / "data" / "sessions"
COMPAT = PREFIX / "libexec" / "tracelight" / "compat"


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    with RealLttng(tmp_path_factory.mktemp("lttng")) as lttng:
        sources = [source_file(name) for name in PUPPET_SOURCES]
        run("gcc", *STRICT, f"-I{SOURCES}", *sources, "-o", lttng.home / "puppet", "-llttng-ust")
        yield lttng


def events_in(trace):
    lines = tracelight("print", "--format=json", "--event=app:*", trace).stdout.splitlines()
    events = map(json.loads, lines)
    return [(e["event"], e["context"].get("procname"), e["payload"]) for e in events]


def run_script(command, script, folder, program, path):
    text = (SCRIPTS / "prelude.bash").read_text() + script.read_text()
    variables = {"PROGRAM": str(program), "OUT": f"{folder}/out", "SCRATCH": f"{folder}/scratch"}
    run(*command("mkdir", "-p", variables["OUT"], variables["SCRATCH"]))
    output = run(*command("bash", "-c", text), env={**variables, "PATH": path}, cwd=folder).stdout
    traces = {trace.name: events_in(trace) for trace in Path(variables["OUT"]).iterdir()}
    return output.replace(str(folder), "").splitlines(), traces


@pytest.mark.parametrize("script", sorted(SCRIPTS.glob("*.sh")), ids=lambda path: path.stem)
def test_a_script_does_the_same_under_both(script, real, puppet_program, tmp_path):
    path = os.environ["PATH"]
    real.lttng("destroy", "--all")
    real.run("rm", "-f", ".lttngrc")
    theirs = run_script(real.command, script, real.home / script.stem, real.home / "puppet", path)
    with Home(tmp_path / "home") as home:
        ours = run_script(home.command, script, tmp_path, puppet_program, f"{COMPAT}:{path}")
    assert ours[0] == theirs[0]
    assert ours[1] == theirs[1]
    assert ours[1] and all(ours[1].values())
    for trace in (tmp_path / "out").iterdir():
        assert Trace(trace).discarded == 0


def test_each_loads_what_the_other_saves(real, session, tmp_path):
    def build(lttng, name):
        lttng("create", name, "-o", "/tmp/never-started")
        lttng("enable-channel", "-u", "c", "--subbuf-size=16k", "--num-subbuf=8", "-C1M", "-W3")
        lttng("enable-channel", "-u", "d", "--subbuf-size=4k", "--num-subbuf=2", "--overwrite")
        lttng("enable-event", "-u", "-cc", "a:*", "-xa:b", "--loglevel=err", '-fs == "<&>"')
        lttng("enable-event", "-u", "-cd", "b", "--loglevel-only=info")
        lttng("disable-event", "-u", "-cd", "b")
        lttng("disable-channel", "-u", "d")
        lttng("add-context", "-u", "-tvtid", "-tpthread_id")
        lttng("track", "-u", "--vuid=root", "--vpid=7")
        lttng("untrack", "-u", "--vgid", "--all")
        lttng("enable-rotation", "--timer=5s", "--size=2M")

    def settings(name):
        description = session.json("list", name)
        description["channels"].sort(key=lambda channel: channel["name"])
        return {**description, "name": None}

    build(session, "ours")
    build(real.lttng, "theirs")
    real.lttng("save", "theirs", "-o", real.home / "saved")
    session("load", "-i", real.home / "saved" / "theirs.lttng")
    assert settings("theirs") == settings("ours")

    # LTTng enables every channel that it loads.
    session("enable-channel", "-u", "-s", "ours", "d")
    session("save", "ours", "-o", real.home / "from-us")
    run("chmod", "-R", "a+rX", real.home / "from-us")
    real.lttng("load", "-i", real.home / "from-us", "ours")
    real.lttng("save", "ours", "-o", real.home / "saved")
    session("load", "-i", real.home / "saved", "ours", "--override-name=returned")
    assert settings("returned") == settings("ours")
