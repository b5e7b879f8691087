"""
The released JSON keys and SQL columns are still there. Others may be added.

tests/data/released-names.json lists them. A full test checks that list against the release itself.
"""

import json

import pytest

from support.generators.every_fact import write_every_fact
from support.paths import ROOT, TRACELIGHT
from support.process import run
from support.released import released_prefix

PINNED = json.loads((ROOT / "tests/data/released-names.json").read_text())


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    return write_every_fact(tmp_path_factory.mktemp("names"))


def add_keys(keys, value, path=""):
    """Gather the keys of the objects at each path. The parts of a part of `why` count as parts."""
    if isinstance(value, list):
        for item in value:
            add_keys(keys, item, path)
    elif isinstance(value, dict):
        # A key must be in every object that had it, so only those that all have are counted.
        keys[path] = keys.get(path, set(value)) & set(value)
        for key, member in value.items():
            add_keys(keys, member, f"{path}.{key}".replace(".parts.parts", ".parts"))
    return keys


def json_keys(program, command, trace):
    words = (
        {"TRACE": trace, "KERNEL": trace / "kernel"}.get(word, word) for word in command.split()
    )
    return add_keys({}, json.loads(run(program, *words).stdout))


def sql_columns(program, table, trace):
    rows = json.loads(run(program, "sql", "--json", trace, f".columns {table}").stdout)
    return [f"{row['name']} {row['type']}{' hidden' * row['hidden']}" for row in rows]


@pytest.mark.parametrize("command", PINNED["json"])
def test_json_keys(command, trace):
    keys = json_keys(TRACELIGHT, command, trace)
    for path, released in PINNED["json"][command].items():
        assert set(released.split()) <= keys[path], path


@pytest.mark.parametrize("table", PINNED["sql"])
def test_sql_columns(table, trace):
    """New ones come after those that `SELECT *` gave."""
    columns, released = sql_columns(TRACELIGHT, table, trace), PINNED["sql"][table].split(", ")
    shown, was_shown = ([c for c in each if "hidden" not in c] for each in (columns, released))
    assert shown[: len(was_shown)] == was_shown
    assert set(released) <= set(columns)


def describe(program, trace):
    return {
        "json": {
            command: {
                path: " ".join(sorted(keys))
                for path, keys in sorted(json_keys(program, command, trace).items())
            }
            for command in PINNED["json"]
        },
        "sql": {table: ", ".join(sql_columns(program, table, trace)) for table in PINNED["sql"]},
    }


@pytest.mark.full
def test_the_list_is_that_of_the_release(trace):
    assert describe(released_prefix() / "bin/tracelight", trace) == PINNED
