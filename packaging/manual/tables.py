"""The program's tables of commands and options, as `tracelight help --json` gives them."""

import json
import subprocess
from dataclasses import dataclass
from typing import Any, Literal

PROGRAM = "tracelight"


@dataclass
class Block:
    """A piece of a command's description. Only an entry has a term."""

    kind: Literal["entry", "heading", "text"]
    text: str
    term: str = ""


@dataclass
class Option:
    spellings: list[str]
    help: str
    takes_next_word: bool
    choices: dict[str, str]
    completes: str = "none"


@dataclass
class Command:
    """The program itself, one of its commands, or a verb."""

    path: list[str]
    summary: str
    usages: list[str]
    blocks: list[Block]
    options: list[Option]
    keywords: dict[str, str]
    verbs: list["Command"]
    examples: str = ""
    exit_status: str = ""
    completes: str = "none"

    def walk(self) -> list["Command"]:
        return [self, *(command for verb in self.verbs for command in verb.walk())]


def to_command(members: dict[str, Any], path: list[str]) -> Command:
    listed = (verb for verb in members.pop("verbs") if "summary" in verb)
    return Command(
        path,
        verbs=[to_command(verb, [*path, verb.pop("name")]) for verb in listed],
        blocks=[Block(**block) for block in members.pop("blocks")],
        options=[Option(**option) for option in members.pop("options")],
        **members,
    )


def read_tables(program: list[str]) -> tuple[str, Command]:
    """The version and the commands. `program` is the words that run it."""
    members = json.loads(subprocess.check_output([*program, "help", "--json"]))
    return members.pop("version"), to_command(members, [])
