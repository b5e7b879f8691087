"""The program's commands, verbs and options, as its own --help describes them."""

import re
import subprocess
from dataclasses import dataclass, field
from enum import Enum, auto

PROGRAM = "tracelight"

# "  -x, --long VALUE  What it does". The text may begin on the next line instead.
ROW = re.compile(r" {2,6}(?P<term>\S+(?: \S+)*)(?: {2,}(?P<text>\S.*))?")
OPTION = re.compile(r"(?P<name>--?\w[\w-]*)(?P<optional>\[=\w+\])?(?: (?P<value>[^\s,]+))?")
WORD = re.compile(r"[a-z][a-z0-9-]*")


class Kind(Enum):
    PROSE = auto()
    HEADING = auto()
    ROW = auto()
    VERBATIM = auto()
    EXAMPLE = auto()


@dataclass
class Block:
    kind: Kind
    text: str
    term: str = ""


@dataclass
class Option:
    name: str
    value: str  # what help calls the next word, if the option takes that
    text: str


@dataclass
class Command:
    path: list[str]
    summary: str
    usages: list[str]
    blocks: list[Block]
    children: list["Command"] = field(default_factory=list)

    def rows(self) -> list[Block]:
        return [block for block in self.blocks if block.kind is Kind.ROW]

    def options(self) -> list[Option]:
        options = []
        for row in self.rows():
            found = list(OPTION.finditer(row.term)) if row.term.startswith("-") else []
            options += [
                Option(m["name"], m["value"] or found[-1]["value"] or "", row.text) for m in found
            ]
        return options

    def words(self) -> dict[str, str]:
        """The rows that are not options: commands, verbs, kinds of report, formats."""
        named = ((row.term.split()[0], row.text) for row in self.rows())
        return {word: text for word, text in named if WORD.fullmatch(word)}

    def walk(self) -> list["Command"]:
        return [self, *(command for child in self.children for command in child.walk())]


def classify(line: str) -> Block:
    if line.startswith(f"  {PROGRAM} "):
        return Block(Kind.EXAMPLE, line[2:])
    if row := ROW.fullmatch(line):
        text = row["text"] or ""
        if re.search(r"(^|  )--?\w", text) or not (text or row["term"].startswith("-")):
            return Block(Kind.VERBATIM, line)
        return Block(Kind.ROW, re.sub(" {2,}", " - ", text), row["term"])  # a third column
    if line.startswith(" "):
        return Block(Kind.VERBATIM, line)
    return Block(Kind.HEADING if re.fullmatch(r"[\w ]{1,24}:", line) else Kind.PROSE, line)


def parse_paragraph(paragraph: str) -> list[Block]:
    blocks: list[Block] = []
    for line in paragraph.splitlines():
        block, last = classify(line), blocks[-1] if blocks else None
        if last and last.kind is Kind.EXAMPLE:
            last.text += "\n" + line[2:]
        elif last and last.kind is Kind.ROW and line.startswith(" " * 7):
            last.text = f"{last.text} {line.strip()}".lstrip()
        elif last and last.kind is block.kind and block.kind in (Kind.PROSE, Kind.VERBATIM):
            last.text += "\n" + line
        else:
            blocks.append(block)
    return blocks


def read_command(program: list[str], path: list[str], summary: str) -> Command:
    """With all the commands or verbs below it. `program` is the words that run it."""
    text = subprocess.check_output([*program, *path, "--help"], text=True)
    usage, *paragraphs = text.split("\n\n")
    usages = [line.strip() for line in usage.removeprefix("Usage:").splitlines()]
    blocks = [block for paragraph in paragraphs for block in parse_paragraph(paragraph)]
    command = Command(path, summary, usages, blocks)
    if not path or "VERB" in usages[0].split():
        words = command.words().items()
        command.children = [read_command(program, [*path, w], t) for w, t in words if w != "help"]
    return command
