"""Public traces of many producers, each with the result that its manifest gives."""

import csv
import hashlib

import pytest

from support.babeltrace import assert_same_text, checked_print, loss_warnings, reads_ctf2
from support.paths import ROOT
from support.process import run

CORPUS = ROOT.parent / "shared" / "ctf-corpus"
UTC = {"TZ": "UTC"}

# Their hashes are of text in which babeltrace2 shows stale values for empty strings: see same_line.
HASHED_WITH_STALE_STRINGS = {
    "perfview/kernel-clr",
    "thapi/opencl-session",
    "tracecompass/many-threads",
    "tracevizlab/apt",
    "tracevizlab/wget-1",
}


def manifest():
    if not CORPUS.is_dir():
        return [pytest.param(None, marks=pytest.mark.skip(reason=f"{CORPUS} is missing"))]
    with (CORPUS / "manifest.tsv").open() as file:
        return [pytest.param(row, id=row["path"]) for row in csv.DictReader(file, delimiter="\t")]


def sha256(text):
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()


@pytest.mark.parametrize("row", manifest())
def test_trace_gives_its_expected_result(row):
    trace = (CORPUS / "traces" / row["path"]).resolve()
    kind, _, value = row["expect"].partition("=")
    ours = checked_print("--color=never", trace, env=UTC)
    if kind != "sha256":
        lines = ours.stdout.count("\n")
        assert lines == int(value) if kind == "events" else lines > 0
        return

    if row["path"] not in HASHED_WITH_STALE_STRINGS:
        assert sha256(ours.stdout) == value
    if row["ctf_version"] != "2" or reads_ctf2():
        theirs = run("babeltrace2", trace, env=UTC)
        assert sha256(theirs.stdout) == value
        assert_same_text(ours.stdout, theirs.stdout)
        # When a narrow counter wraps, babeltrace2 reports some 2^64 losses.
        if "discarded 1844674407" not in theirs.stderr:
            assert loss_warnings(ours.stderr) == loss_warnings(theirs.stderr)
