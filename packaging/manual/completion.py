"""What may follow each command and option, as a shell function that bash and zsh both read."""

import re
import shlex

from help_text import PROGRAM, WORD, Command, Option

# By the name that help gives a value. Those that have no row here are not completed.
VALUE_KINDS = {
    "DIR": "folders",
    "TRACE": "folders",
    "NEW": "folders",
    "FILE": "files",
    "PATH": "files",
    "PID": "pids",
    "HOST": "hosts",
    "COMMAND": "commands",
}
OPTION_KINDS = {"--instrument": "instruments"}


def listed_choices(text: str) -> list[str]:
    """Of a description that is only a list: "auto (the default), never or always"."""
    bare = re.sub(r" \(.*?\)", "", text)
    return re.split(r", | or ", bare) if re.fullmatch(r"(\w+, )+\w+ or \w+", bare) else []


def value_kind(command: Command, option: Option) -> str:
    spellings = [other.name for other in command.options() if other.text == option.text]
    if choices := listed_choices(option.text):
        return " ".join(["words", *choices])
    by_name = (OPTION_KINDS[name] for name in spellings if name in OPTION_KINDS)
    return next(by_name, VALUE_KINDS.get(option.value, "none"))


def usage_words(command: Command) -> dict[str, str]:
    """The keywords of a line such as "snapshot [OPTIONS] record [DIR] | list-output"."""
    words = re.split(r"[][ |]+", " ".join(command.usages))
    return {
        word: "" for word in words if WORD.fullmatch(word) and word not in (PROGRAM, *command.path)
    }


def operand_kind(command: Command) -> str:
    operands = re.findall(r"[A-Z]{2,}", re.sub(r"-[\w-]+ [A-Z]+", "", command.usages[0]))
    return next((VALUE_KINDS[operand] for operand in operands if operand in VALUE_KINDS), "none")


def assignment(name: str, rows: dict[str, str]) -> str:
    items = (shlex.quote(f"{key}:{text}") for key, text in rows.items())
    return f"\t\t{name}=({' '.join(items)})\n"


def command_case(command: Command) -> str:
    words = usage_words(command) | command.words()
    flags = {option.name: option.text for option in command.options()} | {"--help": "Explain this"}
    values = {o.name: value_kind(command, o) for o in command.options() if o.value}
    # In "export --to FORMAT", the rows that are not options are that option's values.
    selector = re.match(r"\w+ \w+ (--\w+) ([A-Z]+)", command.usages[0])
    if selector and words:
        flags[selector[1]] = f"which {selector[2].lower()}"
        values[selector[1]], words = " ".join(["words", *words]), {}
    return (
        f"\t{shlex.quote(' '.join(command.path))})\n"
        + assignment("subwords", words)
        + assignment("flags", flags)
        + assignment("values", values)
        + f"\t\toperands={operand_kind(command) if command.path else 'none'}\n\t\t;;\n"
    )


def table(root: Command) -> str:
    cases = "".join(map(command_case, root.walk()))
    return f"_tracelight_table() {{\n\tcase $1 in\n{cases}\t*) return 1 ;;\n\tesac\n}}\n"
