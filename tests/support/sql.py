"""Running `tracelight sql`, from the build with sanitizers."""

import json
from typing import Any

from support.paths import SANITIZED_TRACELIGHT
from support.process import Word, run


def objects(*words: Word, **options: Any) -> list[dict[str, Any]]:
    answer: list[dict[str, Any]]
    answer = json.loads(run(SANITIZED_TRACELIGHT, "sql", "--json", *words, **options).stdout)
    return answer


def rows(*words: Word, **options: Any) -> list[tuple[Any, ...]]:
    return [tuple(row.values()) for row in objects(*words, **options)]


def value(*words: Word, **options: Any) -> Any:
    ((only,),) = rows(*words, **options)
    return only
