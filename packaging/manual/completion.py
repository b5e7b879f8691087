"""What may follow each command and option, as a shell function that bash and zsh both read."""

import shlex

from tables import Command, Option


def value_kind(option: Option) -> str:
    return " ".join(["words", *option.choices]) if option.choices else option.completes


def assignment(name: str, rows: dict[str, str]) -> str:
    items = (shlex.quote(f"{key}:{text}") for key, text in rows.items())
    return f"\t\t{name}=({' '.join(items)})\n"


def command_case(command: Command) -> str:
    words = command.keywords | {verb.path[-1]: verb.summary for verb in command.verbs}
    spelled = {name: option for option in command.options for name in option.spellings}
    flags = {name: option.help for name, option in spelled.items()} | {"--help": "Explain this"}
    values = {name: value_kind(o) for name, o in spelled.items() if o.takes_next_word}
    return (
        f"\t{shlex.quote(' '.join(command.path))})\n"
        + assignment("subwords", words)
        + assignment("flags", flags)
        + assignment("values", values)
        + f"\t\toperands={command.completes}\n\t\t;;\n"
    )


def table(root: Command) -> str:
    cases = "".join(map(command_case, root.walk()))
    return f"_tracelight_table() {{\n\tcase $1 in\n{cases}\t*) return 1 ;;\n\tesac\n}}\n"
