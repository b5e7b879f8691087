"""What is made from the option tables: --help, the manual pages and completion."""

import os
import re

import pytest

from support.commands import commands, listed
from support.paths import PREFIX, TRACELIGHT
from support.process import run, tracelight
from support.recording import record
from support.terminal import terminal

PAGES = PREFIX / "share/man/man1"


def help_of(*path):
    return tracelight(*path, "--help").stdout


def with_pages():
    return [name for name in listed() if name != "help"]


def words_of(command):
    texts = [*command["usages"], command.get("examples", ""), command.get("exit_status", "")]
    texts += [f"{block.get('term', '')} {block['text']}" for block in command["blocks"]]
    return set(" ".join(texts).split())


def test_every_command_has_help_with_an_example():
    assert {("record",), ("sql",), ("session", "create"), ("host", "add")} <= commands().keys()
    for name in with_pages():
        text = help_of(name)
        assert text.startswith(f"Usage: tracelight {name}")
        assert text == tracelight("help", name).stdout
        assert name == "agent" or f"\n  tracelight {name} " in text, f"{name} has no example"


def test_help_has_every_word_of_the_tables_within_100_columns():
    for path, command in commands().items():
        if path != ("help",):  # whose own help is the list of commands
            text = help_of(*path)
            assert words_of(command) - set(text.split()) == set(), path
            assert max(map(len, text.partition("\n")[2].splitlines())) <= 100, path


def test_without_a_command_they_are_listed_as_wrong_usage():
    assert tracelight(status=2).stderr == help_of()


def test_help_that_cannot_be_written_is_a_failure():
    assert (
        "writing the output"
        in run("sh", "-c", '"$0" info -h >/dev/full', TRACELIGHT, status=1).stderr
    )


def test_every_option_in_help_is_one_that_the_command_takes(tmp_path):
    for path, command in commands().items():
        if path == ("session", "add-trigger"):
            continue  # its options mean something only after a --condition or --action
        for option in command["options"]:
            for name in option["spellings"]:
                # Both forms are wrong, so nothing is run.
                words = (name,) if option["takes_next_word"] else (name, "--no-such-option")
                said = tracelight(
                    *path, *words, status=None, env={"TRACELIGHT_HOME": str(tmp_path)}
                )
                wanted = f"{name} needs a value|unknown option --no-such-option"
                if path[-1] in ("track", "untrack"):  # whose lists may be left out
                    wanted += "|say which domain"
                assert re.search(wanted, said.stderr), (path, name)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("print --col=pink", "--color 'pink' is not supported; it takes auto, never, always"),
        ("print --clock", "option --clock is ambiguous: it may be --clock-seconds, "),
        ("print --follow=1", "option --follow takes no value"),
        ("print trace -Zb", "unknown option -Z"),
        ("report cpu --sp", "option --sp needs a value"),
        ("doctor --ho board", "unknown option --ho"),
        ("script -x", "option -x needs a value"),
    ],
)
def test_wrong_options_are_named(words, message):
    assert message in tracelight(*words.split(), status=2).stderr


def test_manual_pages_are_well_formed():
    wanted = {"tracelight", *(f"tracelight-{name}" for name in with_pages())}
    assert {page.stem for page in PAGES.iterdir()} == wanted
    assert run("mandoc", "-T", "lint", "-W", "warning", *PAGES.iterdir()).stdout == ""


def test_manual_pages_have_every_word_of_the_tables():
    for name in with_pages():
        page = PAGES / f"tracelight-{name}.1"
        shown = re.sub(".\b", "", run("mandoc", "-T", "ascii", "-O", "width=500", page).stdout)
        for path in [(name,), *((name, verb) for verb in listed(name))]:
            assert words_of(commands()[path]) - set(shown.split()) == set(), path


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
    ("print --format js", "json"),
    ("session add-trigger --exclude-", "--exclude-name"),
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


def test_help_for_a_verb():
    asked = tracelight("help", "session", "create").stdout
    assert asked == tracelight("session", "create", "--help").stdout
    assert asked != tracelight("help", "session").stdout
