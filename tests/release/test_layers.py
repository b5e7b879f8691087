"""The lint that keeps components apart refuses what it should."""

import sys

import pytest

from support.paths import ROOT
from support.process import run

TABLE = "base\nrecord/a base\nanalysis/b base\n"


def check(folder, line, table=TABLE, status=1):
    for name in ("base/x.h", "record/a/x.h", "analysis/b/x.c"):
        (folder / "src" / name).parent.mkdir(parents=True)
        (folder / "src" / name).write_text(line + "\n" if name.endswith(".c") else "")
    (folder / "table").write_text(table)
    script = ROOT / "tests/support/layers.py"
    return run(sys.executable, "-I", script, folder / "table", folder / "src", status=status).stderr


@pytest.mark.parametrize("header", ['"base/x.h"', "<stdio.h>"])
def test_what_a_component_uses_is_allowed(tmp_path, header):
    assert check(tmp_path, f"#include {header}", status=0) == ""


@pytest.mark.parametrize("header", ['"record/a/x.h"', "<record/a/x.h>", '"base/../record/a/x.h"'])
def test_any_spelling_of_another_component_is_refused(tmp_path, header):
    assert "x.c:1: analysis/b may not include record/a/x.h" in check(tmp_path, f"#include {header}")


def test_analysis_cannot_be_allowed_to_use_recording(tmp_path):
    said = check(tmp_path, "", "base\nrecord/a base\nanalysis/b record/a\n")
    assert "analysis/b may use nothing of record/" in said


def test_code_for_one_cpu_is_refused(tmp_path):
    assert "__x86_64__ is particular to a CPU" in check(tmp_path, "#ifdef __x86_64__")
