"""Run the suites named on the command line, or all, and print one Markdown table for each.

A suite is a module in suites/ with `def measure(scratch: Path) -> Iterator[Row]`.
"""

import importlib
import os
import sys
import tempfile
from pathlib import Path

SUITES = sorted(path.stem for path in (Path(__file__).parent / "suites").glob("*.py"))


def run_suite(name: str) -> int:
    """Return how many figures fell short."""
    print(
        f"\n## {name}\n\n| Measure | Tracelight | Peer | Result | Needed |\n|---|--:|--:|--:|---|"
    )
    missed = 0
    with tempfile.TemporaryDirectory(prefix="tracelight-bench-") as scratch:
        Path(scratch).chmod(0o755)  # LTTng runs as another user
        os.environ["TRACELIGHT_HOME"] = f"{scratch}/tracelight-home"
        os.environ.pop("TRACELIGHT_CACHE", None)
        for row in importlib.import_module(f"suites.{name}").measure(Path(scratch)):
            needed = row.needed if row.met else f"{row.needed}: **missed**"
            cells = (row.measure, row.ours, row.peer, row.result, needed)
            print("| " + " | ".join(cells) + " |", flush=True)
            missed += not row.met
    return missed


def main(names: list[str]) -> int:
    for name in names:
        if name not in SUITES:
            print(f"no suite '{name}'; there are: {', '.join(SUITES)}", file=sys.stderr)
            return 2
    return 1 if sum(run_suite(name) for name in names or SUITES) else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
