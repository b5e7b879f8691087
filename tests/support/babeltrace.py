"""babeltrace2 as the reference for our text."""

import functools
import itertools
import re
import subprocess
from pathlib import Path
from typing import Any

from support.paths import SANITIZED_TRACELIGHT
from support.process import Word, run

QUOTED = re.compile(r'("(?:[^"\\]|\\.)*")')

# babeltrace2 2.1.1 fails these assertions of its own on some valid traces that 2.0 reads, such as
# one with a clock whose packets have no times. There is then nothing to compare with.
KNOWN_ABORTS = re.compile(r"snapshot:without-default-clock-snapshot|Assertion `has_value\(\)'")


@functools.cache
def is_babeltrace_2_1() -> bool:
    """Debian 12 has 2.0, our reference for CTF 1.8. Debian 13 has 2.1, which also reads CTF 2."""
    return not run("babeltrace2", "--version").stdout.startswith("Babeltrace 2.0.")


def same_line(ours: str, theirs: str) -> bool:
    """Equal, but for a fault of babeltrace2 2.0.4 that we do not copy.

    It reuses its event objects and does not terminate a string that it clears, so for an empty
    string it prints whatever that field held in some earlier event.
    """
    if ours == theirs:
        return True
    our_parts, their_parts = QUOTED.split(ours), QUOTED.split(theirs)
    return len(our_parts) == len(their_parts) and all(
        a in (b, '""') for a, b in zip(our_parts, their_parts, strict=True)
    )


def assert_same_text(ours: str, theirs: str) -> None:
    our_lines, their_lines = ours.split("\n"), theirs.split("\n")
    for number, (a, b) in enumerate(zip(our_lines, their_lines, strict=False), 1):
        if not same_line(a, b):
            raise AssertionError(f"line {number}:\n tracelight: {a!r}\nbabeltrace2: {b!r}")
    if len(our_lines) != len(their_lines):
        raise AssertionError(f"{len(our_lines) - 1} lines, against {len(their_lines) - 1}")


def with_ties_sorted(text: str) -> str:
    """The lines without their deltas, and with those of one time in the order of their text."""
    lines = re.sub(r"(?m)^(\S+) \(\+\S+\)", r"\1", text).splitlines()
    ties = itertools.groupby(lines, key=lambda line: line.partition(" ")[0])
    return "".join(f"{line}\n" for _, tie in ties for line in sorted(tie))


def loss_warnings(stderr: str) -> list[str]:
    """Where LTTng's counter steps back, babeltrace2 gives about 2^64 and we give no count."""
    lines = re.sub(r"discarded 1844674\d{13} events", "may have discarded events", stderr)
    return sorted(line for line in lines.splitlines() if line.startswith("WARNING: Tracer"))


def assert_same_losses(ours: str, theirs: str) -> None:
    our_lines, their_lines = loss_warnings(ours), loss_warnings(theirs)
    if is_babeltrace_2_1():
        # It calls every UUID a UID, and is silent where a counter starts above 0 or steps back.
        our_lines = loss_warnings(ours.replace("UUID", "UID"))
        our_lines = [line for line in our_lines if line in their_lines or "may have" not in line]
    if our_lines != their_lines:
        raise AssertionError(f"tracelight:\n{ours}\nbabeltrace2:\n{theirs}")


def checked_print(*words: Word, **options: Any) -> subprocess.CompletedProcess[str]:
    """`tracelight print`, from the build with sanitizers."""
    return run(SANITIZED_TRACELIGHT, "print", *words, **options)


def babeltrace_aborts(trace: Path) -> bool:
    return bool(KNOWN_ABORTS.search(run("babeltrace2", trace, status=None).stderr))


def print_like_babeltrace(*words: Word, **options: Any) -> subprocess.CompletedProcess[str]:
    """Run both, insist on the same text and the same losses, and return our result."""
    ours = checked_print(*words, **options)
    theirs = run("babeltrace2", *words, **options, status=None)
    if theirs.returncode:
        raise AssertionError(f"babeltrace2 exited {theirs.returncode}:\n{theirs.stderr}")

    if is_babeltrace_2_1() and len(list(Path(str(words[-1])).rglob("metadata"))) > 1:
        # It orders the events that two traces have at one time otherwise than 2.0 and we do.
        assert_same_text(with_ties_sorted(ours.stdout), with_ties_sorted(theirs.stdout))
    else:
        assert_same_text(ours.stdout, theirs.stdout)
    assert_same_losses(ours.stderr, theirs.stderr)
    return ours


def print_ctf2_like_babeltrace(*words: Word) -> subprocess.CompletedProcess[str]:
    """The same for CTF 2, where this system's babeltrace2 reads it. Elsewhere, only ours is run."""
    return print_like_babeltrace(*words) if is_babeltrace_2_1() else checked_print(*words)
