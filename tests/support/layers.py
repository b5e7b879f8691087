"""Check that each file of src/ includes only what src/CMakeLists.txt lets its component use.

Usage: layers.py BUILD/layers.txt. Each line there is a component, and then what it may include.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path, PurePath

INCLUDE = re.compile(r'^\s*#\s*include "([^"]+)"')


def read_layers(text: str) -> dict[str, set[str]]:
    """All that each component may include. Each follows those it uses, so none is a cycle."""
    layers: dict[str, set[str]] = {}
    for component, *uses in map(str.split, text.splitlines()):
        headers = {used for used in uses if used.endswith(".h")}
        layers[component] = {component}.union(headers, *(layers[c] for c in set(uses) - headers))
    return layers


def component_of(path: str, layers: dict[str, set[str]]) -> str | None:
    return next((str(above) for above in PurePath(path).parents if str(above) in layers), None)


def faults(src: Path, layers: dict[str, set[str]]) -> Iterator[str]:
    for path in sorted(src.rglob("*.[ch]")):
        own = component_of(str(path.relative_to(src)), layers)
        if not own:
            yield f"{path}: is in no component"
            continue
        for number, line in enumerate(path.read_text().splitlines(), 1):
            included = INCLUDE.match(line)
            if included and not layers[own] & {included[1], component_of(included[1], layers)}:
                yield f"{path}:{number}: {own} may not include {included[1]}"


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path("src"), read_layers(Path(sys.argv[1]).read_text()))) or 0)
