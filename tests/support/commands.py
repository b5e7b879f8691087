"""The program's tables of commands and options, as `tracelight help --json` gives them."""

import functools
import json

from support.paths import TRACELIGHT
from support.process import run


def walk(command, path):
    yield path, command
    for verb in command["verbs"]:
        yield from walk(verb, (*path, verb["name"]))


@functools.cache
def commands(program=TRACELIGHT):
    """Every command and verb, by the words that name it. The program itself is under ()."""
    return dict(walk(json.loads(run(program, "help", "--json").stdout), ()))


def listed(*path, program=TRACELIGHT):
    """The names of the commands, or of a command's verbs, that help lists."""
    return [verb["name"] for verb in commands(program)[path]["verbs"] if "summary" in verb]


def spellings(*path):
    """Of the options that help shows for a command and its verbs."""
    below = (command for words, command in commands().items() if words[: len(path)] == path)
    options = (option for command in below for option in command["options"])
    return {"-h", "--help", *(name for option in options for name in option["spellings"])}
