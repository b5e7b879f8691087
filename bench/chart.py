"""Draw the README's chart from the benchmark's tables.

./dev bench tracepoints kernel server reader | python3 bench/chart.py > docs/speed.svg
"""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from html import escape


@dataclass(frozen=True)
class Comparison:
    measure: str  # as in its row
    title: str
    peer: str


COMPARISONS = (
    Comparison("One integer: its thread's CPU", "A tracepoint, in the program", "LTTng-UST"),
    Comparison(
        "One integer: all CPU of the machine",
        "A tracepoint, on the whole machine, until it is on the disk",
        "LTTng-UST",
    ),
    Comparison("Added to a system call", "Added to a traced system call", "perf record"),
    Comparison(
        "Added to a call of a process that is not traced",
        "Added meanwhile to each call of every other process",
        "perf record",
    ),
    Comparison("Redis: added to that", "Added to all CPU time for a Redis request", "perf record"),
    Comparison(
        "Redis: requests a second", "Redis's requests a second (longer is better)", "perf record"
    ),
    Comparison("Text, 2 million LTTng-UST events", "Printing 2 million events", "babeltrace2"),
)

# Middle tones, since the page behind may be white or nearly black.
TEXT, OURS, THEIRS = "#747b85", "#2f7de1", "#8b929c"
WIDTH, BAR_LEFT, BAR_WIDTH = 640, 100, 460
GROUP_HEIGHT, LINE_HEIGHT, BAR_HEIGHT = 84, 22, 16


def figures_by_measure(tables: str) -> dict[str, list[str]]:
    rows = ([cell.strip() for cell in line.split("|")] for line in tables.splitlines())
    return {cells[1]: cells[2:4] for cells in rows if len(cells) > 4}


def amount(figure: str) -> float:
    """A row's two figures have the same unit."""
    return float(re.sub(r"[^\d.-]", "", figure))


def text(x: float, y: int, words: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y}"{attributes}>{escape(words)}</text>'


def group(top: int, comparison: Comparison, figures: list[str]) -> Iterator[str]:
    yield text(0, top + BAR_HEIGHT, comparison.title, ' font-weight="bold"')
    longest = max(map(amount, figures))
    sides = zip(("Tracelight", comparison.peer), figures, (OURS, THEIRS), strict=True)
    for line, (name, figure, color) in enumerate(sides, 1):
        y, width = top + 4 + line * LINE_HEIGHT, BAR_WIDTH * max(amount(figure), 0) / longest
        baseline = y + BAR_HEIGHT - 3
        yield text(0, baseline, name)
        size = f'width="{width:.1f}" height="{BAR_HEIGHT}"'
        yield f'<rect x="{BAR_LEFT}" y="{y}" {size} rx="2" fill="{color}"/>'
        yield text(BAR_LEFT + width + 8, baseline, figure)


def chart(figures: dict[str, list[str]]) -> Iterator[str]:
    height = GROUP_HEIGHT * len(COMPARISONS) + LINE_HEIGHT
    yield (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}"'
        f' viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" font-size="14" fill="{TEXT}">'
    )
    yield "<title>Tracelight against LTTng-UST, perf and babeltrace2</title>"
    for number, comparison in enumerate(COMPARISONS):
        yield from group(number * GROUP_HEIGHT, comparison, figures[comparison.measure])
    yield text(
        0, height - 8, "Shorter is better, but for one. Each pair is from one run of ./dev bench."
    )
    yield "</svg>"


def main() -> None:
    figures = figures_by_measure(sys.stdin.read())
    for comparison in COMPARISONS:
        if comparison.measure not in figures:
            sys.exit(f"chart: the tables on standard input have no row '{comparison.measure}'")
    print("\n".join(chart(figures)))


if __name__ == "__main__":
    main()
