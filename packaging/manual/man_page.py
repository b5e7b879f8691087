"""A command's help as a manual page. Its verbs are sections of that page."""

import re

from tables import PROGRAM, Block, Command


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
    if block.kind == "entry":
        return f".TP\n{styled(block.term)}\n{text}"
    return f".PP\n\\fB{text}\\fR" if block.kind == "heading" else f".PP\n{text}"


def description(command: Command) -> str:
    return "\n".join(map(render, command.blocks)).removeprefix(".PP\n")


def verbatim(text: str) -> str:
    return f".EX\n{escaped(text)}\n.EE"


def page_name(command: Command) -> str:
    return "-".join([PROGRAM, *command.path])


def with_pages(root: Command) -> list[Command]:
    return [command for command in root.verbs if command.path != ["help"]]


def man_page(command: Command, version: str, date: str, ending: str) -> str:
    name, summary = page_name(command), command.summary
    lines = [
        f'.TH {name.upper()} 1 {date} "Tracelight {version}" "Tracelight Manual"',
        ".nh\n.ad l",
        f".SH NAME\n{name} \\- {escaped(summary[0].lower() + summary[1:])}",
        ".SH SYNOPSIS",
        "\n.br\n".join(map(styled, command.usages)),
        ".SH DESCRIPTION",
        description(command),
    ]
    if command.path and command.verbs:
        lines.append(".SH VERBS")
        for verb in command.verbs:
            usage = verb.usages[0].removeprefix(f"{PROGRAM} {command.path[0]} ")
            lines += [f".SS {escaped(usage)}", description(verb)]
            lines += [".PP", verbatim(verb.examples)] if verb.examples else []
    lines += [".SH EXIT STATUS", escaped(command.exit_status)] if command.exit_status else []
    lines += [".SH EXAMPLES", verbatim(command.examples)] if command.examples else []
    others = [PROGRAM] if command.path else [page_name(child) for child in with_pages(command)]
    lines += [
        *ending.splitlines(),
        ".SH SEE ALSO",
        ",\n".join(f".BR {other} (1)" for other in others),
    ]
    return "\n".join(lines) + "\n"
