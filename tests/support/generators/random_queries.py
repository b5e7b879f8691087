"""Random SELECTs of the shapes that `sql` rewrites or indexes, and of shapes that are close."""

import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

HUGE = (2**53, 2**53 + 1, 2**62, 2**63 - 1, -(2**63) + 1)


@dataclass(frozen=True)
class Table:
    name: str  # as it stands in a FROM
    numbers: Sequence[str]
    texts: Sequence[str]


class RandomQueries:
    """`values` has some that each column takes. Each query has one right answer, in one order."""

    def __init__(
        self, seed: int, tables: Sequence[Table], values: Mapping[str, Sequence[int | str]]
    ) -> None:
        self._dice, self._tables, self._values = random.Random(seed), tables, values
        self._table, self._prefix = tables[0], ""

    def _pick(self, *choices: str | Callable[[], str]) -> str:
        chosen = self._dice.choice(choices)
        return chosen if isinstance(chosen, str) else chosen()

    def _maybe(self, make: Callable[[], str], chance: float) -> str:
        return make() if self._dice.random() < chance else ""

    def _some(self, make: Callable[[], str], least: int, most: int) -> list[str]:
        return [make() for _ in range(self._dice.randint(least, most))]

    def _spell(self, column: str) -> str:
        return self._pick("", self._prefix) + self._pick(column, column.upper(), f'"{column}"')

    def _literal(self, column: str) -> str:
        if self._dice.random() < 0.1:
            huge = str(self._dice.choice(HUGE))
            return self._pick("NULL", "0", "-1", "2.5", "1e300", "'7'", "'x'", "''", "x'41'", huge)
        value = self._dice.choice(self._values.get(column) or [1])
        if isinstance(value, str):
            return "'" + self._pick(value, value, value.upper()).replace("'", "''") + "'"
        return self._pick(*[str(value)] * 5, f"{value}.0", f"{value}.5", f"'{value}'", f"({value})")

    def number(self, depth: int = 2) -> str:
        if not depth or self._dice.random() < 0.6:
            return self._spell(self._dice.choice(self._table.numbers))

        def inner() -> str:
            return self.number(depth - 1)

        def constant() -> str:
            return self._pick("2", "7", "-3", "1000", "1000", "0", "1e3", "0.5", "(1 << 40)")

        def sign() -> str:
            return self._pick(*"+-*//%&")

        return self._pick(
            lambda: f"{inner()} {sign()} {constant()}",
            lambda: f"{inner()} {sign()} {constant()} {sign()} {inner()}",
            lambda: f"({inner()} {sign()} {inner()})",
            lambda: f"{self._pick('- ', '+', '~')}{inner()}",
            lambda: f"CAST({inner()} / 1e1 AS {self._pick('INTEGER', 'real', 'NUMERIC')})",
            lambda: f"{self._pick('ifnull', 'min', 'MAX', 'nullif')}({inner()}, {constant()})",
            lambda: f"CASE WHEN {self.condition(0)} THEN {inner()} {self._pick('', 'ELSE 0')} END",
            lambda: f"CASE {inner()} WHEN 1 THEN 5 WHEN {constant()} THEN {inner()} END",
            lambda: f"iif({self.condition(0)}, {inner()}, {constant()})",
            lambda: f"({self.condition(0)})",
        )

    def text(self) -> str:
        column = self._spell(self._dice.choice(self._table.texts))
        return self._pick(
            *[column] * 8,
            f"upper({column})",
            f"substr({column}, 1, 2)",
            f"coalesce({column}, 'none')",
            lambda: f"CASE WHEN {self.condition(0)} THEN 'yes' ELSE {column} END",
        )

    def condition(self, depth: int = 2) -> str:
        if depth and self._dice.random() < 0.3:
            left, right = self.condition(depth - 1), self.condition(depth - 1)
            return self._pick(f"({left} OR {right})", f"{left} OR {right}", f"NOT {left}")
        name = self._dice.choice([*self._table.numbers, *self._table.texts])
        column, no = self._spell(name), self._pick("", "", "NOT ")
        sign = self._pick("=", "=", "==", "!=", "<>", "<", "<=", ">", ">=", "IS", "IS NOT")
        a, b = self._literal(name), self._literal(name)
        pattern = self._pick("'r%'", "'%A%'", "'_'", "'*a*'", "'[a-r]*'")
        return self._pick(
            *[f"{column} {sign} {a}"] * 4,
            f"{a} {sign} {column}",
            f"{column} {no}BETWEEN {a} AND {b}",
            f"{column} {no}IN ({a}, {b})",
            f"{column} {self._pick('IS NULL', 'IS NOT NULL', 'NOTNULL', 'ISNULL', 'NOT NULL')}",
            f"{column} {no}{self._pick('LIKE', 'GLOB')} {pattern}",
            f"{column} {sign} {a}{self._pick('', '', '', ' COLLATE NOCASE')}",
            f"{column} {sign} (SELECT {self._pick('min', 'max')}({name}) FROM {self._table.name})",
            lambda: f"{self.number(depth)} {sign} {self.number(depth)}",
            lambda: f"{self.number(depth)} {sign} {self._pick('5', '2.5', a)}",
        )

    def _aggregate(self) -> str:
        value, percent = self.number(), self._pick("0", "50", "99.9", "100", "30 + 7")
        call = self._pick(
            *["count(*)", "COUNT()", f"count({value})", f"sum({value})", f"Sum({value})"],
            *[f"avg({value})", f"min({value})", f"max({value})", f"total({value})"],
            *[f"median({value})", f"percentile({value}, {percent})", f"count(DISTINCT {value})"],
            lambda: f"{self._pick('count', 'min', 'max')}({self.text()})",
            lambda: f"group_concat({self._pick('DISTINCT ', '')}{self.text()})",
        ) + self._maybe(lambda: f" FILTER (WHERE {self.condition(0)})", 0.1)
        return self._pick(*[call] * 4, f"{call} / 1e6", f"typeof({call})", f"{call} * 2 + count(*)")

    def _source(self) -> tuple[str, str]:
        """Choose the table. Gives a WITH that may be empty, and what follows FROM."""
        table = self._table = self._dice.choice(self._tables)
        self._prefix = ""
        if self._dice.random() < 0.7:
            alias = self._pick("", "t", "AS t")
            self._prefix = "t." if alias else f"{table.name}."
            return "", f"{table.name} {alias}"
        inner = f"SELECT *, {self.number()} AS d FROM {table.name}{self._where(0.5)}"
        self._table, self._prefix = Table(table.name, [*table.numbers, "d"], table.texts), "t."
        return self._dice.choice([("", f"({inner}) t"), (f"WITH t AS ({inner}) ", "t")])

    def _where(self, chance: float) -> str:
        return self._maybe(
            lambda: " WHERE " + " AND ".join(self._some(self.condition, 1, 2)), chance
        )

    def _limit(self) -> str:
        count = self._pick("1", "3", "10", "0", "-1", "2 * 20")
        return self._pick(
            *[f" LIMIT {count}"] * 2, f" LIMIT {count} OFFSET 4", f" LIMIT 2, {count}"
        )

    def _direction(self) -> str:
        return self._pick("", " ASC", " DESC", " desc", " DESC NULLS FIRST", " NULLS LAST")

    def grouped(self) -> str:
        head, source = self._source()
        keys = self._some(lambda: self._pick(self.number, self.text), 0, 2)
        aggregates = self._some(self._aggregate, 1, 3)
        results = [f"{key} AS k{n}" for n, key in enumerate(keys)]
        results += [f"{aggregates[0]} a", *aggregates[1:]]
        results += self._some(self.text, 1, 1) if self._dice.random() < 0.15 else []
        terms = [self._pick(key, f"k{n}", str(n + 1)) for n, key in enumerate(keys)]
        query = f"SELECT {', '.join(results)} FROM {source}{self._where(0.6)}"
        if terms:
            query += " GROUP BY " + ", ".join(terms)
            query += self._maybe(lambda: f" HAVING {self._pick(self._aggregate, 'a')} > 2", 0.2)
            first = self._pick("a", self._aggregate, terms[0])
            query += f" ORDER BY {', '.join([first + self._direction(), *terms])}"
            query += self._maybe(self._limit, 0.3)
        return head + self._pick(*[query] * 5, f"SELECT count(*), max(a) FROM ({query})")

    def top(self) -> str:
        head, source = self._source()
        key = self._pick(self.number, self.number, self.number, self.text)
        order = self._pick(key, "x", "2") + self._direction() + self._pick("", ", ts DESC")
        rest = f"FROM {source}{self._where(0.5)}"
        return head + self._pick(
            *[f"SELECT ts, {key} AS x, tid {rest} ORDER BY {order}{self._limit()}"] * 4,
            f"SELECT ts, tid, {self._pick('min', 'max')}({key}) {rest}",
            f"SELECT DISTINCT {key} {rest} LIMIT 50",
            f"SELECT ts, {key} {rest} LIMIT 50",
        )

    def joined(self) -> str:
        outer, inner = self._dice.choice(self._tables), self._dice.choice(self._tables)
        self._table, self._prefix = outer, ""
        length = "duration_ns" if "duration_ns" in outer.numbers else "90"
        end = "c.ts + c.duration_ns" if "duration_ns" in inner.numbers else "c.ts + 9"
        head = (
            f"WITH s AS (SELECT ts AS at, tid AS who, {length} AS length, {self.text()} AS label "
            f"FROM {outer.name}{self._where(0.4)} ORDER BY {self.number()} DESC, ts LIMIT 40) "
        )
        self._table, self._prefix = inner, "c."
        on = self._pick(
            *["c.tid = who AND "] * 3,
            *["", "c.tid IS who AND ", "c.tid = who || '' AND ", "c.tid = who * 1.0 AND "],
            f"c.{inner.texts[0]} = label AND ",
        ) + self._pick(
            "c.ts BETWEEN at AND at + length",
            "c.ts > at - 50.5 AND c.ts < at + 200",
            f"c.ts >= at AND {end} <= at + length",
            f"c.ts < at + length AND {end} > at",
            f"at <= {end} AND c.ts <= at",
        )
        on += self._maybe(lambda: f" AND ({self.condition(0)})", 0.3)
        join = f"s {self._pick('', 'LEFT', 'CROSS')} JOIN {inner.name} c ON {on}"
        return head + self._pick(
            f"SELECT at, c.ts, c.tid FROM {join} ORDER BY 1, 2, 3",
            f"SELECT c.{inner.texts[0]}, count(*), max(c.ts) FROM {join} GROUP BY 1 ORDER BY 1",
            f"SELECT at, (SELECT count(*) FROM {inner.name} c WHERE {on}) FROM s ORDER BY 1, 2",
        )

    def with_threads(self) -> str:
        table = self._table = self._dice.choice(self._tables)
        join = self._pick("JOIN", "LEFT JOIN", "CROSS JOIN")
        on = self._pick("USING (tid)", "USING (host, tid)", "ON h.tid = t.tid", "ON h.tid >= t.tid")
        number = "t." + self._dice.choice(table.numbers)
        aggregate = self._pick(*[f"{name}({number})" for name in ("sum", "max", "median", "count")])
        key = self._pick("h.name", "h.pid", f"t.{table.texts[0]}")
        source = self._pick(f"{table.name} t {join} threads h", f"threads h {join} {table.name} t")
        where = self._pick("", f"WHERE {number} > 3", "WHERE h.name != 't2'")
        return (
            f"SELECT {key}, count(*), count(h.name), {aggregate} FROM {source} {on} {where} "
            "GROUP BY 1 ORDER BY 1"
        )

    def next(self) -> str:
        return self._pick(*[self.grouped] * 5, *[self.top] * 2, self.joined, self.with_threads)
