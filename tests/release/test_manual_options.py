"""What the README and the manual name is there: commands and their options."""

import re
import shlex

import pytest

from support import manual
from support.commands import commands, spellings
from support.paths import ROOT
from support.process import run, tracelight

every_page = pytest.mark.parametrize("page", manual.PAGES, ids=lambda page: page.name)


# With no PATH, a shell runs nothing but these, which write what the real ones would be given.
LISTENERS = r"""
    tracelight() { printf '%s\0' "$@" $'\n' >&3; }
    lttng() { tracelight session "$@"; }
    lttv() { tracelight lttv "$@"; }
    sudo() { [[ $1 != *tracelight ]] || tracelight "${@:2}"; }
    command_not_found_handle() { :; }
    exec 3>&1 >/dev/null
    readonly PATH=/nowhere
"""


def invocations(page, folder):
    (folder / "queries.sql").touch()
    texts = [each.text for each in manual.commands(page) if not manual.is_synopsis(each.text)]
    script = "\n".join([LISTENERS, *texts])
    heard = run("bash", "-c", script, cwd=folder, env={"HOME": str(folder)}, status=None).stdout
    return [line.split("\0")[:-1] for line in heard.split("\n\0")[:-1]]


@every_page
def test_commands_pass_their_option_parsers(page, tmp_path):
    """A parser reads all the rest before it meets the last option, and then runs nothing."""
    env = {"TRACELIGHT_HOME": str(tmp_path), "TRACELIGHT_SSH": "false"}
    for words in invocations(page, tmp_path):
        ours = words[: words.index("--")] if "--" in words else words
        if ours[:2] == ["session", "--host"]:  # which connects before it reads the verb's options
            ours[2] = "local"
        said = tracelight(*ours, "--no-such-option", status=None, env=env, cwd=tmp_path).stderr
        assert "unknown option --no-such-option" in said, shlex.join(words)


def long_options(text):
    return set(re.findall(r"(?<![\w-])--[a-z][a-z_-]*[a-z]", text))


def commands_in_text(page):
    synopses = [each.text for each in manual.commands(page) if manual.is_synopsis(each.text)]
    return manual.code_spans(page) + synopses


@every_page
def test_options_in_the_text_are_in_the_help(page):
    names = {path[0] for path in commands() if path}
    unknown = set()
    for text in commands_in_text(page):
        first, *rest = text.removeprefix("tracelight ").split()
        if first in names - {"help"}:
            unknown |= long_options(" ".join(rest)) - spellings(first)
        elif text.startswith("tracelight ") and first.isalpha() and first.islower():
            unknown |= {first} - names
        elif first.startswith("-") and page.name != "from-lttng.md":  # which lists what is refused
            unknown |= long_options(text) - spellings()
    assert unknown == set()


def test_dev_has_the_commands_that_are_named():
    dispatched = re.search(r"^case \$\{1-\} in\n(.*)^esac", (ROOT / "dev").read_text(), re.M | re.S)
    text = "".join(page.read_text() for page in manual.PAGES)
    named = re.findall(r"\./dev ([a-z]+)", text)
    listed = re.findall(r"^  ([a-z]+) ", run(ROOT / "dev", "help").stdout, re.M)
    assert named and {*named, *listed} <= set(re.findall(r"([a-z]+)(?: \||\))", dispatched[1]))
