"""The scripts of tests/data/dlang. Each says in comments what it runs on and what it prints."""

import re

import pytest

from support.paths import ROOT, SANITIZED_TRACELIGHT
from support.process import run
from support.scripts import script_on

CASES = ROOT / "tests" / "data" / "dlang"


def each_case(folder):
    paths = sorted((CASES / folder).glob("*.d"))
    return pytest.mark.parametrize("case", paths, ids=[path.stem for path in paths])


def remark(case, name, otherwise=""):
    found = re.search(rf"/\* {name}:[ \n](.*?)\s\*/", case.read_text(), re.DOTALL)
    return found[1] if found else otherwise


def tidied(output):
    """Without blank lines at either end, blanks at the end of a line, and offsets in code."""
    output = re.sub(r"\+0x[0-9a-f]+", "+0x...", output)
    return re.sub(r" +$", "", output, flags=re.MULTILINE).strip("\n")


@each_case("good")
def test_output(machine, known_load, case):
    load = [known_load, *remark(case, "load", "nothing").split()]
    words, status = script_on(machine, load, "-qs", case), int(remark(case, "status", 0))
    # A run in which the kernel left something out says so, and cannot give the exact counts.
    for _ in range(3):
        result = run(*words, status=status)
        if "the kernel left out" not in result.stderr:
            break
    assert tidied(result.stderr) == remark(case, "stderr")
    assert tidied(result.stdout) == remark(case, "stdout")


@each_case("bad")
def test_error(case):
    result = run(SANITIZED_TRACELIGHT, "script", "-es", case, status=1)
    message, line, caret = result.stderr.splitlines()
    place = remark(case, "error")
    assert place and f"{case}:{place}" in message
    assert message.endswith(f"[{case.name.split('.')[0]}]")
    assert line == "  " + case.read_text().splitlines()[0]
    assert caret == "^".rjust(2 + int(place.split(":")[1]))
