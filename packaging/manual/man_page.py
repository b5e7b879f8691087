"""A command's help as a manual page. Its verbs are sections of that page."""

import re

from help_text import PROGRAM, Block, Command, Kind

EXIT_STATUS = "Exit status: "


def escaped(text: str) -> str:
    """So that it prints as it is typed, and no line is taken for a request."""
    names = {"\\": "\\e", "-": "\\-", "'": "\\(aq", "`": "\\(ga", "~": "\\(ti", "^": "\\(ha"}
    return re.sub(
        r"^\.", r"\\&.", "".join(names.get(letter, letter) for letter in text), flags=re.M
    )


def styled(form: str) -> str:
    """Bold for what is typed as it stands, and italics for what is replaced."""
    parts = re.split(r"((?<![\w-])[A-Z]+\b|[a-z-][\w-]*)", form)
    for i in range(1, len(parts), 2):
        font = "I" if parts[i][0].isupper() else "B"
        parts[i] = f"\\f{font}{escaped(parts[i])}\\fR"
    return "\\&" + "".join(parts)


def render(block: Block) -> str:
    text = escaped(block.text)
    match block.kind:
        case Kind.ROW:
            return f".TP\n{styled(block.term)}\n{text}".rstrip()
        case Kind.HEADING:
            return f".PP\n\\fB{text}\\fR"
        case Kind.PROSE:
            return f".PP\n{text}"
        case _:
            return f".PP\n.EX\n{text}\n.EE"


def section(heading: str, blocks: list[Block]) -> list[str]:
    body = "\n".join(map(render, blocks)).removeprefix(".PP\n")
    return [heading, body] if blocks else []


def split_sections(command: Command) -> tuple[list[Block], list[Block], list[Block]]:
    """Its description, exit status and examples."""
    description, status, examples = [], [], []
    for block in command.blocks:
        text, _, statuses = block.text.partition(EXIT_STATUS)
        if block.kind is Kind.EXAMPLE:
            examples.append(block)
        elif statuses:
            description += [Block(Kind.PROSE, text.strip())] if text else []
            status.append(Block(Kind.PROSE, statuses))
        elif "--help' lists" not in text:
            description.append(block)
    return description, status, examples


def page_name(command: Command) -> str:
    return "-".join([PROGRAM, *command.path])


def man_page(command: Command, version: str, date: str, ending: str) -> str:
    name, summary = page_name(command), command.summary
    description, status, examples = split_sections(command)
    lines = [
        f'.TH {name.upper()} 1 {date} "Tracelight {version}" "Tracelight Manual"',
        ".nh\n.ad l",
        f".SH NAME\n{name} \\- {escaped(summary[0].lower() + summary[1:])}",
        ".SH SYNOPSIS",
        "\n.br\n".join(map(styled, command.usages)),
        *section(".SH DESCRIPTION", description),
    ]
    if command.path and command.children:
        lines.append(".SH VERBS")
        for verb in command.children:
            usage = verb.usages[0].removeprefix(f"{PROGRAM} {command.path[0]} ")
            lines += section(f".SS {escaped(usage)}", verb.blocks)
    others = [PROGRAM] if command.path else [page_name(child) for child in command.children]
    lines += [
        *section(".SH EXIT STATUS", status),
        *section(".SH EXAMPLES", examples),
        *ending.splitlines(),
        ".SH SEE ALSO",
        ",\n".join(f".BR {other} (1)" for other in others),
    ]
    return "\n".join(lines) + "\n"
