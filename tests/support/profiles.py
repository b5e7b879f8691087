"""Reading the CPU samples of a trace."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

from support.process import Word, tracelight
from support.programs import source_file


class Profile:
    def __init__(self, trace: Path, *options: Word) -> None:
        self.report = json.loads(tracelight("report", "cpu", "--json", *options, trace).stdout)
        self.functions: dict[str, dict[str, Any]] = {
            row["function"]: row for row in reversed(self.report["functions"])
        }
        self.stacks: Counter[tuple[str, ...]] = Counter()
        for line in tracelight("export", "--to", "folded", *options, trace).stdout.splitlines():
            names, count = line.rsplit(" ", 1)
            self.stacks[tuple(names.split(";"))] += int(count)

    def percent(self, function: str, kind: str = "total") -> float:
        time_ns: int = self.functions.get(function, {}).get(f"{kind}_ns", 0)
        total_ns: int = self.report["total_ns"]
        return 100 * time_ns / total_ns

    def reached_through(self, *callers_first: str) -> float:
        """Of the samples in the last function, the percentage that has all, in this order."""
        inside = {s: n for s, n in self.stacks.items() if callers_first[-1] in s}
        whole = sum(n for s, n in inside.items() if is_subsequence(callers_first, s))
        return 100 * whole / sum(inside.values())

    def place(self, function: str) -> tuple[str, int]:
        row = self.functions[function]
        return row["file"], row["line"]


def is_subsequence(wanted: tuple[str, ...], stack: tuple[str, ...]) -> bool:
    rest = iter(stack)
    return all(name in rest for name in wanted)


def marked_line(source: str, mark: str) -> tuple[str, int]:
    """The path of a file in tests/programs, and its one line that ends with the mark."""
    lines = source_file(source).read_text().splitlines()
    (number,) = (n for n, line in enumerate(lines, 1) if line.endswith(mark))
    return str(source_file(source)), number
