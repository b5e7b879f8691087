"""Definitions of instruments: `tracelight instruments`, and what `record -i` does with one."""

import json
import os
import re
from pathlib import Path

import pytest

from support.paths import ROOT, SANITIZED_TRACELIGHT, SHARED, TRACELIGHT
from support.process import run
from support.recording import record

SAMPLE = (ROOT / "tests/fuzz/seeds/dtracelet/everything.xml").read_text()
EVENTS = ["  cafe:order(TSTAMP, THRID, DRINK, GUEST, SIZE)", "  till:total(TSTAMP, PRICE, WHERE)"]
TUTORIAL = SHARED / "sources" / "dlight-tutorial.txt"


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("TRACELIGHT_HOME", str(tmp_path / "home"))
    (tmp_path / "home" / "instruments").mkdir(parents=True)
    return tmp_path / "home" / "instruments"


def instruments(*words, **options):
    return run(SANITIZED_TRACELIGHT, "instruments", *words, **options)


def listed():
    """By the installed copy, which has the helpers."""
    return {row["name"]: row for row in json.loads(run(TRACELIGHT, "instruments", "--json").stdout)}


def copy_of(name, validation=""):
    """A built-in instrument, with a validation script."""
    text = (ROOT / "instruments" / f"{name}.xml").read_text()
    return text.replace("<collector", f"<validation>{validation}</validation><collector")


def shouting(text):
    """Its tags, attributes and keywords in another letter case."""
    text = re.sub(
        r"(?<=<)/?[a-z]+|(?<= )(u?name|value|type|kind|key)(?=\=)", lambda m: m[0].upper(), text
    )
    return re.sub(r'"(U?INT\d+|STRING|STACKED|Timeline|pid|auto)"', lambda m: m[0].swapcase(), text)


BARE = SAMPLE.split("\n", 1)[1]
SAVED = {
    "clean": SAMPLE.encode(),
    "crlf": SAMPLE.replace("\n", "\r\n").encode(),
    "byte-order mark": SAMPLE.encode("utf-8-sig"),
    "utf-16 with a stale declaration": SAMPLE.replace("\n", "\r\n").encode("utf-16"),
    "utf-16, big-endian": ("\ufeff" + BARE).encode("utf-16-be"),
    "latin-1": SAMPLE.replace("UTF-8", "ISO-8859-1").encode("latin-1"),
    "letter case": shouting(SAMPLE).encode(),
    "icon by name": re.sub("<icon.*</icon>", '<icon name="cup.png"/>', SAMPLE).encode(),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_loads_however_it_was_saved(home, form):
    (home / "cafe.xml").write_bytes(SAVED[form])
    first, *events = instruments("check", "cafe", env={"CLOSED": "shut"}).stdout.splitlines()
    assert first.endswith("is valid, and is not available here: the café is shut")
    assert events == EVENTS


@pytest.mark.parametrize(
    "old, new, message",
    [
        ("<data>", "<data> <-- note -->", "line 23: not well-formed (invalid token); a comment"),
        ("</data>", "", "line 57: mismatched tag; <data> of line 23 is still open"),
        ("&amp;", "&", "line 5: not well-formed"),
        ('"STRING"', '"TEXT"', 'line 31: <field> has type="TEXT", which can only be INT32, '),
        ('name="GUEST"', 'name="size"', "line 32: <field> SIZE is in this packet twice"),
        ('name="GUEST"', 'name="a guest"', 'line 31: <field> has name="a guest", but a name is'),
        ('kind="8"', 'kind="7"', "line 34: <profpckt> has the same kind as order"),
        ('kind="8"', 'kind="-8"', 'has kind="-8", which is no UINT32'),
        ('"0x10"', '"-1"', 'line 29: <state> has the same value as "Tea"'),
        ('"0x10"', '"3000000000"', "which is no INT32"),
        ('noshow="1"', 'noshw="1"', "line 25: <field> takes no attribute noshw"),
        ('height value="SIZE"', 'height value="SIZES"', "no <profpckt> has; near names: SIZE"),
        ('height value="SIZE"', 'height value="GUEST"', "needs a number, and GUEST is not one"),
        ('height value="SIZE"', 'height value="PRICE"', "that no one <profpckt> has together"),
        ('scale="1000"', 'scale="0"', "can only be auto or a number above 0"),
        ('"red"', '"url(x)"', "which is neither a name nor #RRGGBB"),
        (
            'version="1">',
            'version="2">',
            'line 2: <dtracelet> has version="2", which can only be 1',
        ),
        ("<data>", '<collector name="heap"/><data>', "takes the place of <script>"),
        ("<dtracelet ", '<!DOCTYPE d [<!ENTITY e "e">]><dtracelet ', "a DOCTYPE with declarations"),
        ("<data>", "<data>" + "<a>" * 40, "elements are nested more than 32 deep"),
        pytest.param("<data>", "<data>" + " " * 2**20, "it is larger than 1 MiB", id="large"),
    ],
)
def test_a_fault_is_told_with_its_place(tmp_path, old, new, message):
    path = tmp_path / "cafe.xml"
    path.write_text(SAMPLE.replace(old, new))
    said = instruments("check", path, status=1).stderr
    assert f"{path}: " in said and message in said


def test_the_tutorials_file_as_printed(tmp_path):
    if not TUTORIAL.exists():
        pytest.skip("needs ../shared")
    text = TUTORIAL.read_text()
    text = text[text.index('<dtracelet name="Read/Write Monitor"') :]
    path = tmp_path / "monitor.xml"
    path.write_text(text)
    line = text[: text.index("<-- Copy this section")].count("\n") + 1
    said = instruments("check", path, status=1).stderr
    assert f"line {line}: not well-formed" in said and "a comment begins with <!--" in said


def test_the_list_has_built_in_and_user_instruments_and_says_why_not(home):
    (home / "mine.XML").write_text(copy_of("heap"))
    (home / "shy.xml").write_text(copy_of("heap", "echo not today; exit 3"))
    (home / "mute.xml").write_text(copy_of("heap", "exit 3"))
    (home / "broken.xml").write_text("<dtracelet>")
    (home / "notes.txt").write_text("")
    rows = listed()
    for name in ("heap", "locks", "microstates"):
        assert rows[name]["built_in"] and rows[name]["available"]
    assert rows.pop("broken")["reason"].startswith(f"{home}/broken.xml: line 1: no element found")
    assert {name: row["reason"] for name, row in rows.items() if not row["built_in"]} == {
        "mine": None,
        "shy": "not today",
        "mute": "its validation script failed with status 3",
    }
    assert "shy is not available: not today" in instruments().stdout


def test_validate_dtrace_follows_linux_privileges(root, public, unprivileged):
    path = public / "needy.xml"
    path.write_text(copy_of("microstates", ". ./common_validation.sh; validate_dtrace dtrace_proc"))
    assert "is valid, and available" in instruments("check", path).stdout
    said = run(*unprivileged, "instruments", "check", path).stdout
    assert "is not available here" in said and "CAP_BPF" in said


def test_new_writes_a_valid_instrument_once(home):
    path = Path(instruments("new", "my-probe").stdout.strip())
    assert path == home / "my-probe.xml"
    assert "my_probe:write(" in instruments("check", "My-Probe").stdout
    for taken in ("my-probe", "HEAP"):
        assert "there is an instrument of that name" in instruments("new", taken, status=1).stderr
    assert "cannot be an instrument's name" in instruments("new", "../up", status=2).stderr


def test_record_refuses_what_it_cannot_use(home, out):
    (home / "shy.xml").write_text(copy_of("heap", "echo not today; exit 1"))
    (home / "odd.xml").write_text(copy_of("heap").replace('name="heap"', 'name="pile"'))
    for words, message in [
        (("-i", "hep", "true"), "no instrument is named 'hep'; near names: heap"),
        (("-i", "shy", "true"), "shy is not available: not today"),
        (("-i", "odd", "true"), "no collector is named 'pile'"),
        (("-i", "absent.xml", "true"), "opening absent.xml: No such file"),
        (("-i", "heap", "-p", os.getpid()), "heap cannot attach to a running process"),
        (("-i", "locks", "-p", os.getpid()), "locks cannot attach to a running process"),
    ]:
        assert message in run(TRACELIGHT, "record", "-o", out, *words, status=125).stderr
        assert not out.exists()


def test_the_definition_is_stored_and_never_run_from_the_trace(home, out, tmp_path):
    witness = tmp_path / "ran"
    saved = copy_of("heap", f"touch {witness}").encode("utf-16")
    (home / "mine.xml").write_bytes(saved)
    record(out, "-i", "MINE", "ls")
    assert (out / ".tracelight/instruments/mine.xml").read_bytes() == saved
    witness.unlink()
    (home / "mine.xml").unlink()
    for command in (["print"], ["info"], ["report", "heap"]):
        run(TRACELIGHT, *command, out)
    assert not witness.exists()
