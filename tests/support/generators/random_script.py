"""Well-typed D programs from a seed. Their arithmetic is also C, which says what it must print."""

import random
from dataclasses import dataclass

TYPES = [
    f"{sign} {size}" for sign in ("signed", "unsigned") for size in ("char", "short", "int", "long")
]
EDGES = [0, 1, 2, 7, 127, 128, 255, 256, 32767, 65535, 2**31 - 1, 2**31, 2**32 - 1, 2**63 - 1]
WRAPPING = ["+", "-", "*", "&", "|", "^"]
TESTS = ["<", "<=", ">", ">=", "==", "!=", "&&", "||"]

PROBES = [
    *("END", "ERROR", "tick-1h", "profile-97", "syscall::read:entry", "syscall::read:return"),
    *("proc:::create", "proc:::exec", "proc:::exit", "proc:::signal-send", "sched:::on-cpu"),
    *("sched:::off-cpu", "sched:::wakeup", "sdt:sched::sched_process_fork"),
    *("pid$target:a.out:main:entry", "pid$target:a.out:main:return"),
]
# In these, {n} stands for a number and {s} for a string.
NUMBERS = [
    *("arg0", "arg7", "pid", "ppid", "uid", "cpu", "errno", "timestamp", "vtimestamp"),
    *("walltimestamp", "curlwpsinfo->pr_pri", "uregs[R_PC]", "fds[{n}].fi_offset", "strlen({s})"),
    *("index({s}, {s})", "({s} < {s})", "*(short *)copyin({n}, 2)", "progenyof({n})", "ntohl({n})"),
    *("by_name[{s}, {n}]", "({n} + {n})", "({n} / ({n} | 1))", "({n} ? {n} : {n})", "({n} && {n})"),
]
STRINGS = [
    *('"text"', '""', "execname", "probefunc", "cwd", "curpsinfo->pr_psargs", "word", "self->word"),
    *("this->word", "curpsinfo->pr_fname", "curlwpsinfo->pr_clname", "fds[{n}].fi_pathname"),
    *("fds[{n}].fi_dirname", "fds[{n}].fi_fs", "copyinstr({n})", "copyinstr({n}, {n})"),
    *("stringof(copyin({n}, {n}))", "strjoin({s}, {s})", "basename({s})", "dirname({s})"),
    *("substr({s}, {n}, {n})", "toupper({s})", "strtok({s}, {s})", "strstr({s}, {s})"),
    *("strrchr({s}, {n})", "lltostr({n})", "({n} ? {s} : {s})", "names[{n}]"),
]
ACTIONS = [
    *("word = {s}", "self->word = {s}", "this->word = {s}", "names[{n}] = {s}"),
    *("by_name[{s}, {n}] += {n}", 'printf("%s %*d", {s}, {n}, {n})', "trace({n})", "stack()"),
    *("ustack()", "@counts[{s}, {n}] = count()", "@least[{s}] = min({n})", "@mean = avg({n})"),
    *("@powers[{n}] = quantize({n})", "@steps = lquantize({n}, 0, 9)", "@by[ustack()] = sum({n})"),
    *("@all = count(); printa(@all); trunc(@all, {n})", "*(char *)alloca(4) = {n}", "exit({n})"),
]
DECLARATIONS = "string word, names[long]; self string word; this string word;"
DECLARATIONS += " long by_name[string, long];"


@dataclass(frozen=True)
class Program:
    d: str
    c_block: str


class Arithmetic:
    """Nothing here is undefined in C with -fwrapv."""

    def __init__(self, chance: random.Random) -> None:
        self.chance = chance
        self.variables: list[str] = []
        self.d_declarations = self.c_declarations = ""
        for i, kind in enumerate(TYPES * 2):
            scope = chance.choice(["", "self", "this"])
            is_array = scope != "this" and chance.random() < 0.3
            self.d_declarations += f"{scope} {kind} v{i}{'[int]' * is_array};\n"
            self.c_declarations += f"{kind} v{i}{'[2]' * is_array};\n"
            self.variables.append(f"{scope}{'->' * bool(scope)}v{i}{'[1]' * is_array}")

    def literal(self) -> str:
        number = self.chance.choice([*EDGES, self.chance.getrandbits(self.chance.randint(1, 63))])
        digits = self.chance.choice(["{}", "0x{:x}", "0{:o}"]).format(number)
        return digits + self.chance.choice(["", "", "u", "L", "UL"])

    def right_side(self, operator: str, depth: int) -> str:
        value = self.expression(depth)
        if operator in ("/", "%"):
            return f"(({value} | 2) & ~1)"
        return f"({value} & 31)" if operator in ("<<", ">>") else value

    def expression(self, depth: int) -> str:
        pick = self.chance.choice
        if depth == 0:
            return pick([self.literal(), pick(self.variables), pick(self.variables)])
        first = self.expression(self.chance.randrange(depth))
        shape = self.chance.randrange(10)
        if shape == 0:
            return f"({pick(['-', '~', '!', '+', 'sizeof'])} {first})"
        if shape == 1:
            return f"(({pick(TYPES)}){first})"
        if shape == 2:
            return f"({first} ? {self.expression(depth - 1)} : {self.expression(depth - 1)})"
        if shape == 3:  # for precedence
            rest = (f"{pick(WRAPPING + TESTS)} {self.expression(0)}" for _ in range(3))
            return f"({first} {' '.join(rest)})"
        operator = pick(TESTS if shape == 4 else [*WRAPPING, "/", "%", "<<", ">>"])
        return f"({first} {operator} {self.right_side(operator, depth - 1)})"

    def statement(self) -> str:
        pick = self.chance.choice
        variable, operator = pick(self.variables), pick(["", "", *WRAPPING, "/", "%", "<<", ">>"])
        changes = [
            f"{variable} {operator}= {self.right_side(operator, 3)}",
            pick(["{}++", "{}--", "++{}", "--{}"]).format(variable),
            self.expression(4),
        ]
        return f'printf("%ld\\n", (long)({self.chance.choices(changes, [3, 1, 4])[0]}));\n'


def fill(chance: random.Random, template: str, depth: int) -> str:
    def value(kind: str) -> str:
        choices = NUMBERS if kind == "n" else STRINGS
        return fill(chance, chance.choice([c for c in choices if depth or "{" not in c]), depth - 1)

    first, *rest = template.split("{")
    return first + "".join(value(part[0]) + part[2:] for part in rest)


def any_clause(chance: random.Random) -> str:
    probes = ", ".join(chance.sample(PROBES, 2))
    actions = "".join(f"\t{fill(chance, action, 2)};\n" for action in chance.sample(ACTIONS, 5))
    return f"{probes} /!is_over && {fill(chance, '{n}', 2)}/ {{\n{actions}}}\n"


def random_program(seed: int) -> Program:
    """It exits in BEGIN, so its other clauses are for the verifier alone."""
    chance = random.Random(seed)
    arithmetic = Arithmetic(chance)
    body = "".join(f"{name} = {arithmetic.literal()};\n" for name in arithmetic.variables)
    body += "".join(arithmetic.statement() for _ in range(60))
    d = f"#pragma D option strsize={chance.choice([64, 256, 1000])}\n"
    d += f"{DECLARATIONS}\n{arithmetic.d_declarations}"
    d += f"BEGIN {{\n{body}is_over = 1; exit(0);\n}}\n"
    d += "".join(any_clause(chance) for _ in range(3))
    plain_body = body.replace("self->", "").replace("this->", "")
    return Program(d, f"{{\n{arithmetic.c_declarations}{plain_body}}}\n")
