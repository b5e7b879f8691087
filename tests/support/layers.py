"""Check that each file of src/ includes only what src/CMakeLists.txt lets its component use, and
that only arch/ has code for a particular CPU.

Usage: layers.py BUILD/layers.txt SRC. Each line of the first is a component, and then
what it may include.
"""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path, PurePath

INCLUDE = re.compile(r'^\s*#\s*include\s*(["<])([^">]+)')
CPU_SPECIFIC = re.compile(
    r"""__(x86_64|amd64|i386|aarch64|arm|SSE\w*|AVX\w*)__ | __TARGET_ARCH | __ARM_ | intrin\.h
    | arch/(x86_64|aarch64) | X86_ | AARCH64 | STREQUAL\ "?(x86_64|aarch64)
    | \b(REG|R)_R([A-D]X|[SD]I|[BSI]P|8|9|1[0-5])\b
    | \b[re]([a-d]x|[sd]i|[bsi]p)\b | \b(rdtsc|orig_ax|fsbase|x29|x30)\b
    | (->|\.|REGISTER\()([a-d]x|[sd]i|bp|r[89]|r1[0-5])\b""",
    re.VERBOSE,
)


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
            found = INCLUDE.match(line)
            if not found or (found[1] == "<" and not (src / found[2]).exists()):
                continue
            header = os.path.normpath(found[2])
            if not layers[own] & {header, component_of(header, layers)}:
                yield f"{path}:{number}: {own} may not include {header}"


def table_faults(layers: dict[str, set[str]]) -> Iterator[str]:
    """Recording and analysis meet only in a trace's folder."""
    for component, used in layers.items():
        for ours, theirs in (("record/", "analysis/"), ("analysis/", "record/")):
            if component.startswith(ours) and any(each.startswith(theirs) for each in used):
                yield f"src/CMakeLists.txt: {component} may use nothing of {theirs}"


def cpu_faults(src: Path) -> Iterator[str]:
    for path in sorted([*src.rglob("*.[ch]"), *src.rglob("CMakeLists.txt")]):
        if path.is_relative_to(src / "arch"):
            continue
        for number, line in enumerate(path.read_text().splitlines(), 1):
            if found := CPU_SPECIFIC.search(line):
                yield f"{path}:{number}: {found[0]} is particular to a CPU, and belongs in arch/"


if __name__ == "__main__":
    allowed = read_layers(Path(sys.argv[1]).read_text())
    top = Path(sys.argv[2]).resolve(strict=True)
    sys.exit("\n".join([*table_faults(allowed), *faults(top, allowed), *cpu_faults(top)]) or 0)
