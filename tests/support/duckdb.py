"""Running DuckDB, the independent reader of our Parquet files."""

import json
from pathlib import Path
from typing import Any

from support.paths import DUCKDB
from support.process import run

# It must use only what is built in, and nothing of the user's.
WORDS = (DUCKDB, "-no-init", "-bail", "-cmd", "SET autoinstall_known_extensions = false")


def literal(text: str | Path) -> str:
    return "'" + str(text).replace("'", "''") + "'"


def objects(query: str, **options: Any) -> list[dict[str, Any]]:
    """The rows of the last statement. Integers too wide for a signed one come as their digits."""
    last = ("\n" + run(*WORDS, "-json", input=query, **options).stdout).rpartition("\n[")[2]
    # DuckDB 1.5 writes "[{]" for no rows.
    answer: list[dict[str, Any]] = [] if last.strip() in ("", "{]") else json.loads("[" + last)
    return answer


def rows(query: str, **options: Any) -> list[tuple[Any, ...]]:
    return [tuple(row.values()) for row in objects(query, **options)]
