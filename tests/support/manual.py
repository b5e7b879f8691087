"""The README and the pages of docs/: their code, commands, links and anchors."""

import re
import textwrap
from dataclasses import dataclass
from pathlib import Path

from support.paths import ROOT
from support.process import run

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

BLOCK = re.compile(
    r"^```(?P<language>\w*)\n(?P<fenced>(?s:.*?))^```$|(?<=\n\n)(?P<indented>(?: {4}.*\n)+)",
    re.M,
)
# A block that has one of these at the start of a line is all commands.
COMMAND = re.compile(
    r"^ *(sudo |\./dev |(tracelight|lttng|lttv|babeltrace2|dtrace|cc|cmake) )", re.M
)


@dataclass
class Command:
    text: str
    shown_output: str = ""


def blocks(page: Path) -> list[tuple[str, str]]:
    """The language and text of each. An indented block has no language."""
    return [
        (found["language"] or "", found["fenced"] or textwrap.dedent(found["indented"]))
        for found in BLOCK.finditer(page.read_text())
    ]


def is_whole(text: str) -> bool:
    return not text.endswith("\\\n") and not run("bash", "-nc", text, status=None).returncode


def take_command(lines: list[str]) -> str:
    text = lines.pop(0)
    while not is_whole(text):
        if not lines:
            raise AssertionError(f"not a whole command: {text}")
        text += lines.pop(0)
    return text.strip()


def commands(page: Path) -> list[Command]:
    found: list[Command] = []
    for language, text in blocks(page):
        has_prompts = text.startswith("$ ")
        if not has_prompts and not (language in ("", "sh") and COMMAND.search(text)):
            continue
        lines = text.splitlines(keepends=True)
        while lines:
            if has_prompts and not lines[0].startswith("$ "):
                found[-1].shown_output += lines.pop(0)
                continue
            lines[0] = lines[0].removeprefix("$ ")
            command = take_command(lines)
            found += [Command(command)] if command and not command.startswith("#") else []
    return found


def prose(page: Path) -> str:
    return BLOCK.sub("", page.read_text())


def code_spans(page: Path) -> list[str]:
    return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", prose(page))]


def links(page: Path) -> list[str]:
    return re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`]+`", "code", prose(page)))


def anchors(page: Path) -> set[str]:
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def is_synopsis(command: str) -> bool:
    return bool(re.search(r" \[--?\w", command))
