"""Queries over the awkward tables, each with one right answer as far as SQL allows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from random import Random

from .grammar import Grammar

TABLES = ["plain", "parted", "unlogged", "indexed"]

LINKS = ["{0}.id = {1}.id", "{0}.id = {1}.id", "{0}.i2 = {1}.i4", "{0}.di = {1}.i2",
         "{0}.i8 = {1}.i2", "{0}.n = {1}.n", "{0}.n = {1}.price", "{0}.dn = {1}.i2",
         "{0}.f8 = {1}.f8", "{0}.f4 = {1}.f8", "{0}.s = {1}.s", "{0}.v = {1}.s",
         "{0}.c = {1}.padded", "{0}.ci = {1}.ci", "{0}.icu = {1}.icu", "{0}.u = {1}.u",
         "{0}.d = {1}.d", "{0}.d = {1}.ts", "{0}.ts = {1}.tz", "{0}.span = {1}.span",
         "{0}.id / 8 = {1}.id / 8", "{0}.part = {1}.part AND {0}.e = {1}.e",
         "{0}.i2 = {1}.i2 AND {0}.b = {1}.b AND {0}.id <= {1}.id"]
KEYS = ["@part", "@b", "@e", "@i2", "@i4", "@i8", "@n", "@price", "@f4", "@f8", "@s", "@v", "@c",
        "@padded", "@icu", "@u", "@d", "@tz", "@dn", "@span", "(@id % 5)",
        "date_trunc(<UNIT>, @ts)", "date_trunc(<UNIT>, @tz)", "<any>", "<any>", "<any>", "<any>"]
ROLLING = ["count(*)", "count(<any>)", "sum(<int>)", "sum(<num>)", "sum(@n)", "sum(@span)",
           "avg(<int>)", "avg(<num>)", "bool_and(<bool>)", "bool_or(<bool>)", "bit_or(<int>)",
           "bit_and(<int>)", "count(*) FILTER (WHERE <bool>)", "sum(<num>) FILTER (WHERE <bool>)",
           "avg(<int>) FILTER (WHERE <bool>)",
           *(f"{extreme}({argument})" for extreme in ("min", "max") for argument in
             ("<int>", "<num>", "<flt>", "<str>", "<date>", "<tz>", "@icu", "@e", "@padded"))]
SORTING = ["count(DISTINCT <any>)", "count(DISTINCT <any>)", "count(DISTINCT @ci)",
           "sum(DISTINCT <int>)", "array_agg(@i2 ORDER BY <IDS>)", "var_pop(@price)"]
FLOAT_SUMS = ["sum(<flt>)", "avg(<flt>)", "sum(@f4)", "avg(@f8)"]
WINDOWS = ["rank()", "dense_rank()", "count(*)", "sum(<int>)", "sum(<num>)"]
DIRECTIONS = ["", "", " DESC", " DESC", " NULLS FIRST", " DESC NULLS LAST"]


@dataclass(frozen=True)
class Query:
    """In a `loose` column, one of several equal values stands for all: 1.0 or 1.00, 0 or -0."""

    sql: str
    ordered: bool = False
    loose: frozenset[int] = frozenset()
    sums_floats: bool = False


@dataclass(frozen=True)
class Source:
    tables: str
    aliases: str
    filters: Sequence[str] = ()

    def narrowed(self, *filters: str) -> "Source":
        return replace(self, filters=[*self.filters, *filters])

    @property
    def ids(self) -> str:
        """Sorting by these leaves no ties."""
        return ", ".join(f"{alias}.id" for alias in self.aliases)

    def select(self, outputs: Sequence[str], quantifier: str = "") -> str:
        columns = ", ".join(f"{output} AS c{i}" for i, output in enumerate(outputs, 1))
        where = f" WHERE {' AND '.join(self.filters)}" if self.filters else ""
        return f"SELECT {quantifier}{columns} FROM {self.tables}{where}"


class Writer:
    def __init__(self, grammar: Grammar, random: Random, tables: Sequence[str]) -> None:
        self.grammar = grammar
        self.random = random
        self.tables = tables

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def expression(self, template: str, aliases: str, deepest: int = 2) -> str:
        return self.grammar.expand(self.random, template, self.random.randint(0, deepest), aliases)

    def condition(self, aliases: str, deepest: int = 2) -> str:
        """The comments let `tolerant` find it."""
        return f"/*{{*/{self.expression('<bool>', aliases, deepest)}/*}}*/"

    def some(self, templates: Sequence[str], least: int, most: int, source: Source,
             deepest: int = 2) -> list[str]:
        return [self.expression(template.replace("<IDS>", source.ids), source.aliases, deepest)
                for template in self.random.choices(templates, k=self.random.randint(least, most))]

    def link(self, aliases: str, new: str) -> str:
        sides = self.random.sample([self.random.choice(aliases), new], 2)
        link = self.random.choice(LINKS).format(*sides)
        if self.chance(0.2):
            link += " AND " + self.condition(aliases + new, 1)
        return link

    def source(self) -> Source:
        """With no filter, except that of a semi join or an anti join."""
        source = Source(f"{self.random.choice(self.tables)} x", "x")
        for alias in "yz"[:self.random.choices([0, 1, 2], [14, 5, 1])[0]]:
            table = f"{self.random.choice(TABLES[1:] if alias == 'y' else TABLES[2:])} {alias}"
            link = self.link(source.aliases, alias)
            kind = self.random.choice(["INNER", "INNER", "INNER", "LEFT", "LEFT", "RIGHT", "FULL",
                                       "EXISTS", "NOT EXISTS"])
            if "EXISTS" in kind:
                return source.narrowed(f"{kind} (SELECT FROM {table} WHERE {link})")
            source = Source(f"{source.tables} {kind} JOIN {table} ON {link}",
                            source.aliases + alias)
        return source

    def filtered(self, source: Source) -> Source:
        return source.narrowed(*(
            self.expression("(<ROWS>)", source.aliases) if self.chance(0.15)
            else self.condition(source.aliases) for _ in range(self.random.randint(0, 2))))

    def order(self, keys: Sequence[str]) -> str:
        return " ORDER BY " + ", ".join(key + self.random.choice(DIRECTIONS) for key in keys)

    def limit(self) -> str:
        return self.random.choice(["", " LIMIT 1", " LIMIT 3", " LIMIT 10", " LIMIT 40",
                                   " LIMIT 5 OFFSET 7"])

    def rows(self, source: Source) -> Query:
        return Query(source.select(self.some(["<any>"] * 4 + KEYS[:4] + ["@ci"], 1, 4, source, 3)))

    def top(self, source: Source) -> Query:
        keys = self.some(KEYS, 1, 2, source, 1)
        if self.chance(0.3):
            # Rows that tie cannot be told apart.
            return Query(source.select(keys) + self.order(places(keys)) + self.limit(), True,
                         frozenset(range(len(keys))))
        # The comments let `postponed` find them.
        outputs = keys + self.some(["/*[*/<any>/*]*/", "@id", "@s"], 0, 2, source)
        return Query(f"{source.select(outputs)}{self.order(places(keys))}, {source.ids}"
                     f"{self.limit()}", True)

    def distinct(self, source: Source) -> Query:
        keys = self.some(KEYS, 1, 3, source, 1)
        if self.chance(0.3):
            return Query(f"{source.select([*keys, 'x.id'], 'DISTINCT ON (1) ')}"
                         f"{self.order(['1'])}, {source.ids}", True)
        return Query(source.select(keys, "DISTINCT "), loose=frozenset(range(len(keys))))

    def window(self, source: Source) -> Query:
        function, group, key = (self.some(choices, 1, 1, source, 1)[0]
                                for choices in (WINDOWS, KEYS, KEYS))
        return Query(source.select(
            ["x.id", f"{function} OVER (PARTITION BY {group}{self.order([key])})"]))

    def groups(self, source: Source) -> Query:
        # Only a single table's rows come in an order that every plan keeps, unless it sorts.
        sums_floats = (source.tables in ("plain x", "unlogged x") and
                       "EXISTS" not in "".join(source.filters) and self.chance(0.3))
        aggregates = self.some(ROLLING + (FLOAT_SUMS * 3 if sums_floats else SORTING), 1, 4, source)
        keys = self.some(KEYS, 0, 2, source, 1)
        if self.chance(0.05):
            keys.append("x.ci")
        return replace(self.grouped(source, keys, aggregates, may_sort=not sums_floats),
                       sums_floats=sums_floats)

    def grouped(self, source: Source, keys: list[str], aggregates: list[str],
                may_sort: bool = True) -> Query:
        keys = list(dict.fromkeys(keys))
        shown = [f"lower({key} COLLATE english)" if key[1:] == ".ci" else key for key in keys]
        outputs = shown + aggregates
        loose = frozenset(place for place, output in enumerate(outputs)
                          if place < len(keys) or output.startswith(("min(", "max(")))
        sql, has_sets = source.select(outputs), bool(keys) and may_sort and self.chance(0.08)
        if keys:
            sql += (" GROUP BY ROLLUP ({})" if has_sets else " GROUP BY {}").format(", ".join(keys))
        if self.chance(0.15):
            sql += f" HAVING count(*) > {self.random.randint(0, 4)}"
        # PostgreSQL 15 does not sort by a key that WHERE fixes, even if a grouping set nulls it.
        if keys and may_sort and not has_sets and self.chance(0.3):
            first = [str(len(outputs))] * self.chance(0.5)
            return Query(sql + self.order(first + places(keys)) + self.limit(), True, loose)
        return Query(sql, False, loose)

    def set_operation(self, source: Source) -> Query:
        kind = self.random.choice(["<int>", "<num>", "<flt>", "<date>", "<bool>", "@s"])
        arms = [arm.select(self.some([kind], 1, 1, arm, 1)) for arm in
                (source, self.filtered(self.source()))]
        operator = self.random.choice(["UNION", "UNION ALL", "EXCEPT", "INTERSECT ALL"])
        return Query(f" {operator} ".join(arms),
                     loose=frozenset([] if operator == "UNION ALL" else [0]))

    def subquery(self, source: Source) -> Query:
        """An aggregate that runs again for each row."""
        inner = Source("unlogged w", "w", [self.link(source.aliases, "w")])
        aggregate = self.some(ROLLING[:12], 1, 1, inner, 1)
        return Query(source.narrowed("x.id % 4 = 0").select(
            ["x.id", f"({inner.select(aggregate)})"]))

    def over(self, source: Source) -> Query:
        shapes = [self.rows, self.top, self.groups, self.distinct, self.window, self.set_operation,
                  self.subquery]
        return self.random.choices(shapes, [5, 5, 10, 2, 1, 1, 1])[0](source)

    def query(self) -> Query:
        return self.over(self.filtered(self.source()))


def places(keys: Sequence[str]) -> list[str]:
    return [str(place) for place in range(1, len(keys) + 1)]
