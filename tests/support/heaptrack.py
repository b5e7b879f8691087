"""What heaptrack finds in a program."""

from dataclasses import dataclass
from pathlib import Path

from support.process import Word, run


@dataclass(frozen=True)
class Findings:
    peak_bytes: int
    leaked_bytes: int
    allocations: int


def heaptrack(folder: Path, *command: Word) -> Findings:
    run("heaptrack", "-o", folder / "heaptrack", *command)
    (data,) = folder.glob("heaptrack.*")

    def total(cost: str) -> int:
        """Its summary is rounded, and its flame graphs are exact."""
        stacks = folder / "stacks.txt"
        run("heaptrack_print", "--flamegraph-cost-type", cost, "-F", stacks, data)
        return sum(int(line.split()[-1]) for line in stacks.read_text().splitlines())

    return Findings(total("peak"), total("leaked"), total("allocations"))
