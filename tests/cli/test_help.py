"""--help, and the manual pages and completion that are made from it."""

import os
import re

import pytest

from support.paths import PREFIX, TRACELIGHT
from support.process import run, tracelight
from support.recording import record
from support.terminal import terminal

PAGES = PREFIX / "share/man/man1"


def help_of(*path):
    return tracelight(*path, "--help").stdout


def listed(text):
    return [
        name
        for name in re.findall(r"^  ([a-z][a-z-]*) ", text, re.M)
        if name not in ("help", "tracelight")
    ]


@pytest.fixture(scope="module")
def helps():
    """The help of each command and verb, by the words that name it."""
    texts = {(name,): help_of(name) for name in listed(help_of())}
    for (name,), text in list(texts.items()):
        if " VERB " in text.splitlines()[0]:
            texts |= {(name, verb): help_of(name, verb) for verb in listed(text)}
    assert {("record",), ("session", "create"), ("host", "add")} <= texts.keys()
    return texts


def test_every_command_has_help_with_an_example(helps):
    for name in listed(help_of()):
        text = helps[name,]
        assert (
            text.startswith(f"Usage: tracelight {name}") and text == tracelight("help", name).stdout
        )
        assert name == "agent" or f"\n  tracelight {name} " in text, f"{name} has no example"


def test_every_option_in_help_is_one_that_the_command_takes(helps, tmp_path):
    for path, text in helps.items():
        if path == ("session", "add-trigger"):
            continue  # its options mean something only after a --condition or --action
        for option, value in re.findall(r"^ {2,6}(?:-\w, )?(--[\w-]+)( \S)?", text, re.M):
            # Both forms are wrong, so nothing is run.
            words = (option,) if value else (option, "--no-such-option")
            said = tracelight(
                *path, *words, status=None, env={"TRACELIGHT_HOME": str(tmp_path)}
            ).stderr
            assert (
                re.search(f"{option} needs a value|unknown option --no-such-option", said)
                or value
                and "unknown" not in said
            ), (path, option)


def test_manual_pages_are_well_formed():
    assert {page.stem for page in PAGES.iterdir()} == {"tracelight"} | {
        f"tracelight-{name}" for name in listed(help_of())
    }
    assert run("mandoc", "-T", "lint", "-W", "warning", *PAGES.iterdir()).stdout == ""


def test_manual_pages_have_every_word_of_the_help(helps):
    for path, text in helps.items():
        shown = run(
            "mandoc", "-T", "ascii", "-O", "width=500", PAGES / f"tracelight-{path[0]}.1"
        ).stdout
        page = set(re.sub(".\b", "", shown).split())
        wanted = re.sub(r"Usage:|Exit status:|.*--help' lists.*", "", text).split()
        assert [word for word in wanted if word not in page] == [], path


COMPLETIONS = [
    ("reco", "record"),
    ("help doc", "doctor"),
    ("record --flig", "--flight-recorder"),
    ("record -e x --blocking --num", "--num-subbuf"),
    ("record -i micro", "microstates"),
    ("record --instrument=micro", "--instrument=microstates"),
    ("record -o a", "a trace"),
    ("record --host saved-", "saved-board"),
    ("record -e a:b --syscalls=read -- tracelight doc", "doctor"),
    ("record tracelight doc", "doctor"),
    ("report sysc", "syscalls"),
    ("report syscalls a", "a trace"),
    ("why --perc", "--percentile"),
    ("diff sysc", "syscalls"),
    ("diff cpu a", "a trace"),
    ("check --base a", "a trace"),
    ("pack --with", "--with-source"),
    ("export --to perf", "perfetto"),
    ("print --color al", "always"),
    ("print -w a-", "a-file"),
    ("session --host saved-board enable-e", "enable-event"),
    ("session enable-event -u --loglevel-", "--loglevel-only"),
    ("session snapshot list-", "list-output"),
    ("session create --flig", "--flight-recorder"),
    ("info --flig", "--flig"),
]
SHELLS = {
    "bash": (("bash", "--norc"), ". /usr/share/bash-completion/bash_completion"),
    "zsh": (
        ("zsh", "-f"),
        "bindkey -e; fpath+=$XDG_DATA_DIRS/zsh/site-functions; autoload compinit; compinit -Du",
    ),
}


@pytest.mark.parametrize("name", SHELLS)
def test_tab_completes(name, tmp_path):
    env = {
        "PATH": f"{PREFIX}/bin:{os.environ['PATH']}",
        "HOME": str(tmp_path),
        "TRACELIGHT_HOME": str(tmp_path / "home"),
        "XDG_DATA_DIRS": f"{PREFIX}/share",
        "TERM": "vt100",
    }
    (tmp_path / "a trace").mkdir()
    (tmp_path / "a-file").touch()
    tracelight("host", "add", "saved-board", "127.0.0.1", env=env)
    words, setup = SHELLS[name]
    with terminal(*words, env=env, cwd=tmp_path) as shell:
        shell.type(f"{setup}; PS1='ready''> '; last() {{ echo \"<<${{@: -1}}>>\"; }}\n")
        shell.read(until="ready> ")
        for typed, wanted in COMPLETIONS:
            shell.type(f"tracelight {typed}\t\x01last \n")
            shown = shell.read(until=">>")
            assert re.search("<<(.*?)/?>>", shown)[1] == wanted, shown


@pytest.mark.parametrize(
    ("no_color", "options", "is_colored"),
    [("", (), True), ("1", (), False), ("1", ("--color=always",), True)],
)
def test_no_color(no_color, options, is_colored, program, out):
    record(out, "-e", "*", program("count"), 1, 1)
    with terminal(
        TRACELIGHT, "print", *options, out, env={"NO_COLOR": no_color, "TERM": "xterm"}
    ) as screen:
        shown = screen.read()
    assert "test:number" in shown and ("\x1b[" in shown) == is_colored
