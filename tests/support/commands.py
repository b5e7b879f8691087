"""The program's tables of commands and options, as `tracelight help --json` gives them."""

import functools
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from support.paths import TRACELIGHT
from support.process import run

Command = dict[str, Any]
Words = tuple[str, ...]


def walk(command: Command, path: Words) -> Iterator[tuple[Words, Command]]:
    yield path, command
    for verb in command["verbs"]:
        yield from walk(verb, (*path, verb["name"]))


@functools.cache
def commands(program: Path = TRACELIGHT) -> dict[Words, Command]:
    """Every command and verb, by the words that name it. The program itself is under ()."""
    return dict(walk(json.loads(run(program, "help", "--json").stdout), ()))


def listed(*path: str, program: Path = TRACELIGHT) -> list[str]:
    """The names of the commands, or of a command's verbs, that help lists."""
    return [verb["name"] for verb in commands(program)[path]["verbs"] if "summary" in verb]


def spellings(*path: str) -> set[str]:
    """Of the options that help shows for a command and its verbs."""
    below = (command for words, command in commands().items() if words[: len(path)] == path)
    options = (option for command in below for option in command["options"])
    return {"-h", "--help", *(name for option in options for name in option["spellings"])}
