"""A definition, and queries that it can often answer and sometimes only seems to."""

import re
from collections.abc import Callable

from t.compare.text import outermost

from .grammar import columns_in
from .queries import KEYS, ROLLING, Query, Source, Writer

MEMBERS = 12

# Whether one of these implies another of its kind depends on the operators and the constants.
RANGES = ["(x.i4 <CMP> <INT>)", "(x.i8 <CMP> <INT>)", "(x.n <CMP> <NUM>)", "(x.f8 <CMP> <FLT>)",
          "(x.f4 <CMP> <FLT>)", "(x.s <CMP> <STR>)", "(x.padded <CMP> <STR>)",
          "(x.icu <CMP> <STR>)", "(x.ci <CMP> <STR>)", "(x.d <CMP> <WHEN>)", "(x.tz <CMP> <WHEN>)",
          "(x.ts <CMP> <WHEN>)", "(x.i2 IN (<INT>, <INT>, <INT>) OR x.i2 <CMP> <INT>)",
          "(x.di NOT IN (<INT>, <INT>))", "(x.part <CMP> <INT>)"]

# {q} is the definition, and {c} one of its columns.
OUTER_QUERIES = [
    "SELECT {c} FROM ({q}) q WHERE {c} IS NOT NULL",
    "SELECT count(*), count({c}), count(DISTINCT {c}) FROM ({q}) q",
    "SELECT {c}::text, count(*) FROM ({q}) q GROUP BY 1",
    "SELECT {c}::text, rank() OVER (ORDER BY {c}) FROM ({q}) q",
    "SELECT o.id, {c}, {c} IS NULL FROM indexed o LEFT JOIN ({q}) q ON {c}::text = o.part::text",
    "SELECT o.id FROM indexed o WHERE o.i2::text NOT IN (SELECT {c}::text FROM ({q}) q)",
    "SELECT (SELECT count(*) FROM ({q}) q WHERE length({c}::text) = o.part) FROM indexed o "
    "WHERE o.id % 8 = 0",
    "WITH q AS ({q}) SELECT {c}::text FROM q EXCEPT ALL SELECT {c}::text FROM q WHERE {c} IS NULL",
    "SELECT {c} FROM ({q}) q UNION ALL SELECT {c} FROM ({q}) q WHERE {c}::text > '1'",
]

Family = tuple[str, list[Query]]


def filters(writer: Writer) -> tuple[Source, Callable[[], Source]]:
    """The definition's source, and a maker of sources with filters that may be narrower."""
    source = writer.source()
    if writer.chance(0.3):
        return source, lambda: source
    if writer.chance(0.5):
        source = writer.filtered(source)
        return source, lambda: source
    template = writer.random.choice(RANGES)
    wide = source.narrowed(writer.expression(template, "x"))
    return wide, lambda: (wide if writer.chance(0.4) else
                          source.narrowed(*writer.some([template], 1, 2, source)))


def contained(writer: Writer) -> Family:
    wide, narrower = filters(writer)
    columns = [f"{alias}.{name}" for alias in wide.aliases for name in writer.grammar.columns
               if name == "id" or writer.chance(0.97)]
    return wide.select(columns), [writer.over(writer.filtered(narrower())) for _ in range(MEMBERS)]


def rolled_up(writer: Writer) -> Family:
    wide, narrower = filters(writer)
    random = writer.random
    keys = writer.some(KEYS, 1, 3, wide, 1)
    conditions = [writer.condition(wide.aliases, 1) for _ in range(2)]
    aggregates = writer.some(ROLLING, 3, 6, wide, 1)
    queries = []
    for _ in range(MEMBERS):
        coarser = [re.sub(r"(?<=^date_trunc\()'\w+'", writer.expression("<UNIT>", "x"), key)
                   if writer.chance(0.5) else key
                   for key in random.sample(keys, random.randint(0, len(keys)))]
        source = narrower().narrowed(*random.sample(conditions, random.choice([0, 0, 1, 2])))
        queries.append(writer.grouped(source, coarser, random.sample(aggregates, 2)))

    keys += columns_in(*conditions, *(one for one in wide.filters if "EXISTS" not in one))
    stored = [aggregate.replace("avg(", name, 1) for aggregate in ["count(*)", *aggregates]
              for name in ("sum(", "count(")]
    return (f"{wide.select(list(dict.fromkeys(keys + stored)))} GROUP BY {', '.join(keys)}",
            queries)


def pages(writer: Writer) -> Family:
    source = writer.filtered(writer.source())
    outputs = writer.some(KEYS, 2, 4, source, 1)
    ranking = f"{source.select(outputs)}{writer.order(['1', '2'])}, {source.ids}"
    return f"{ranking} LIMIT 30 OFFSET {writer.random.choice([0, 0, 3])}", [
        Query(f"{ranking} LIMIT {writer.random.randint(1, 25)} "
              f"OFFSET {writer.random.randint(0, 15)}", True) for _ in range(MEMBERS // 3)]


def exact_columns(query: Query) -> list[str]:
    """PostgreSQL pushes a filter on the key below DISTINCT ON, even if it tells 1.0 from 1.00."""
    loose = {0} if "DISTINCT ON" in query.sql else query.loose
    return [number for number in re.findall(r" as c(\d)", outermost(query.sql))
            if int(number) - 1 not in loose]


def nested(writer: Writer) -> Family:
    inner = writer.query()
    while inner.sums_floats or not (exact := exact_columns(inner)):
        inner = writer.query()
    # The comments are for `tolerant` to open.
    fenced = f"/*<SELECT * FROM (>*/{inner.sql}/*<) d OFFSET 0>*/"
    return inner.sql, [Query(outer.format(q=fenced, c=f"q.c{writer.random.choice(exact)}"))
                       for outer in writer.random.sample(OUTER_QUERIES, MEMBERS // 2)]


def family(writer: Writer) -> Family:
    return writer.random.choices([contained, rolled_up, nested, pages], [4, 5, 3, 1])[0](writer)
