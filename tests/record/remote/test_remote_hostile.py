"""An agent that lies can make a command fail, and nothing worse."""

import copy
import json
import random
import sys

import pytest

from support.paths import ROOT, SANITIZED_TRACELIGHT
from support.process import run


@pytest.fixture
def against(tmp_path):
    (tmp_path / "work").mkdir()

    def run_client(script, *words):
        (tmp_path / "script").write_text(json.dumps(script))
        ssh = f"{sys.executable} -S {ROOT}/tests/support/false_agent.py {tmp_path}/script"
        env = {"TRACELIGHT_SSH": ssh, "TRACELIGHT_HOME": tmp_path / "home"}
        result = run(
            SANITIZED_TRACELIGHT, *words, env=env, cwd=tmp_path / "work", input="", status=None
        )
        assert result.returncode >= 0, result.stderr
        assert "Sanitizer" not in result.stderr
        assert "runtime error" not in result.stderr
        assert "\x1b" not in result.stdout + result.stderr
        return result

    return run_client


def piece(name, **more):
    return {"pieces": [{"name": name, "offset": 0, "size": 4, **more}], "_content": "evil"}


@pytest.mark.parametrize(
    ("pull", "fault"),
    [
        (piece("../escaped"), "no place in a trace"),
        (piece("a/../../escaped"), "no place in a trace"),
        (piece("OUTSIDE/escaped"), "no place in a trace"),
        (piece(".tracelight/source"), "no place in a trace"),
        (piece("a/" * 100 + "b"), "no place in a trace"),
        (piece("\x1b[2J"), "no place in a trace"),
        (piece("far", offset=1 << 50), "does not continue"),
        (piece("bomb", size=1 << 40), "over 16 MiB"),
        (piece("short", size=3), "not what it announced"),
        ({"_raw": '{"tag":TAG,"payload":99999999999}\n'}, "broke the protocol"),
        ({"_raw": '{"tag":TAG,"payload":-1}\n'}, "broke the protocol"),
        ({"_raw": '{"tag":0}\n'}, "answered no request"),
        ({"_raw": "x" * 1000, "_times": 10_000}, "over 8 MiB"),
        ({"_raw": "[" * 1000 + "\n"}, "broke the protocol"),
        ({"_raw": '{"tag":TAG,"payload":9}\ncut'}, "connection was lost"),
    ],
)
def test_bad_batches(against, tmp_path, pull, fault):
    pull = json.loads(json.dumps(pull).replace("OUTSIDE", str(tmp_path)))
    result = against({"pull": pull}, "record", "--host", "liar", "-o", "t", "true")
    assert result.returncode == 125
    assert fault in result.stderr
    assert not list(tmp_path.rglob("escaped"))
    assert sum(file.stat().st_size for file in (tmp_path / "work").rglob("*")) < 1 << 20


@pytest.mark.parametrize("name", ["link", "link/escaped"])
def test_no_link_is_followed(against, tmp_path, name):
    against({"pull": piece("..")}, "record", "--host", "liar", "-o", "t", "true")
    (tmp_path / "outside").mkdir()
    (tmp_path / "work/t/link").symlink_to(tmp_path / "outside" / ("" if "/" in name else "file"))
    result = against({"pull": piece(name)}, "host", "resume", "t")
    assert "writing" in result.stderr
    assert not list((tmp_path / "outside").iterdir())


def test_greetings(against):
    newer = {"_greeting": '{"protocols":[7],"tracelight":"9.0"}\n'}
    assert "install Tracelight 0." in against(newer, "host", "check", "liar").stderr
    chatty = {"_greeting": 'Welcome!\n{"not":"it"}\nno line end{"protocols":[1]}\n'}
    assert against(chatty, "host", "check", "liar").returncode == 0
    flood = {"_greeting": "y\n" * 5000}
    assert "not Tracelight's agent" in against(flood, "host", "check", "liar").stderr


def test_a_session_name_makes_no_file_elsewhere(against, tmp_path):
    script = {"sessions": {"sessions": [{"name": "../escaped"}]}}
    assert against(script, "session", "--host", "liar", "save", "-o", "saved").returncode == 1
    assert not list(tmp_path.rglob("escaped*"))


def spoil(value, generator):
    """A copy, in which some members and items are missing or of another kind."""
    if generator.random() < 0.08:
        return copy.copy(generator.choice([None, -1, 1 << 63, "\x1b", [], {}, [None], 0.5]))
    if isinstance(value, dict):
        return {
            k: v if k == "name" and "mode" in value else spoil(v, generator)
            for k, v in value.items()
        }
    return [spoil(item, generator) for item in value] if isinstance(value, list) else value


def test_spoiled_replies(against, session, out):
    session("create", "s", "--snapshot", "-o", out)
    session("enable-event", "-u", "a:*", "-x", "a:b", "--loglevel=INFO", "--filter=n > 1")
    session("add-context", "-u", "-t", "vpid")
    session("track", "-u", "--vpid=1")
    condition = ("--condition", "event-rule-matches", "-t", "user")
    session("add-trigger", *condition, "--action", "stop-session", "s")
    description, overview = session.json("list", "s"), session.json("list")
    honest = {
        **dict.fromkeys(("describe", "destroy"), {"description": description}),
        **dict.fromkeys(("sessions", "providers", "finished"), overview),
        "triggers": session.json("list-triggers"),
    }
    commands = ["list", "list s", "list -k", "list --finished", "list-triggers", "destroy"]
    generator = random.Random(1)
    for command in [*commands, "snapshot list-output", *["save -f -o saved"] * 6]:
        script = {verb: spoil(result, generator) for verb, result in honest.items()}
        against(script, "session", "--host", "liar", *command.split())
