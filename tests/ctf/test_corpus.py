"""Public traces of many producers, each with the result that its manifest gives."""

import csv
import hashlib

import pytest

from support.babeltrace import (
    assert_same_losses,
    assert_same_text,
    checked_print,
    is_babeltrace_2_1,
)
from support.paths import SHARED
from support.process import run

CORPUS = SHARED / "ctf-corpus"
UTC = {"TZ": "UTC"}

# Their hashes are of text in which babeltrace2 shows stale values for empty strings: see same_line.
HASHED_WITH_STALE_STRINGS = {
    "perfview/kernel-clr",
    "thapi/opencl-session",
    "tracecompass/many-threads",
    "tracevizlab/apt",
    "tracevizlab/wget-1",
}
# Where a narrow loss counter wraps, babeltrace2 2.0 reports some 2^64 losses, and 2.1 none.
WITH_A_WRAPPED_COUNTER = {"yactfr-ctf1/pkt-seq-num", "yactfr-ctf2/pkt-seq-num"}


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

    is_hashed_wrongly = row["path"] in HASHED_WITH_STALE_STRINGS
    is_reference_here = is_babeltrace_2_1() == (row["ctf_version"] == "2")
    if not is_hashed_wrongly:
        assert sha256(ours.stdout) == value
    if is_reference_here or is_hashed_wrongly:
        theirs = run("babeltrace2", trace, env=UTC)
        assert sha256(theirs.stdout) == value or not is_reference_here
        assert_same_text(ours.stdout, theirs.stdout)
        if row["path"] not in WITH_A_WRAPPED_COUNTER:
            assert_same_losses(ours.stderr, theirs.stderr)
