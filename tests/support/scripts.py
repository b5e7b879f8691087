"""Running D scripts. On this machine they see only the command that they start."""

import shlex

from support.guest import Machine
from support.paths import SANITIZED_TRACELIGHT, TRACELIGHT
from support.process import Word


def script_on(machine: Machine, command: list[Word], *options: Word) -> list[Word]:
    """Words that run a script on the command alone. The guest is too slow for sanitizers."""
    program = TRACELIGHT if machine else SANITIZED_TRACELIGHT
    target = ("--target-only", "-c", shlex.join(str(word) for word in command))
    return [*machine, "env", "TZ=UTC", program, "script", *target, *options]
