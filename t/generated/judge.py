"""The differences that SQL allows between two answers to a generated query."""

import re
import struct
from collections.abc import Callable, Iterator
from dataclasses import replace

from t.compare.text import literal, outermost
from t.compare.verdict import CACHE_OFF, OTHER_PLAN, SAME, WRONG, agree, any_other_plan
from t.compare.wire import Answer, Wire, values

from .grammar import columns_in
from .queries import Query

EQUAL_VALUE = "a group or an extreme shows another of its equal values"
OTHER_ERROR = "another error in the data came first"
ERROR_PAST_LIMIT = "the cache raised an error that the ordinary plan raises without the LIMIT"
UNSHOWN_ERROR = "the cache skipped an error in a column of a row past the LIMIT"
IDLE_ERROR = "the cache skipped an error in a condition whose value could not change the answer"
FOLDED_ERROR = "an error comes or goes as it does with a stable function's value written out"
DECLARED_MODIFIER = "an expression lacks the type modifier that the planner would have given it"

CONDITION = re.compile(r"/\*\{\*/(.*?)/\*\}\*/")
FENCE = re.compile(r"/\*<(.*?)>\*/")
UNSORTED_OUTPUT = re.compile(r"/\*\[\*/(.*?)/\*\]\*/")
LIMIT = re.compile(r" LIMIT \d+( OFFSET \d+)?")

# Places in a column's description, after its name.
TYPE, MODIFIER, END = 6, 12, 18
NO_MODIFIER = b"\xff" * 4

# By type: the one spelling of a value. The intervals are the equal ones in the data.
SPELLINGS: dict[int, Callable[[str], str]] = {
    700: lambda float4: "0" if float4 == "-0" else float4,
    701: lambda float8: "0" if float8 == "-0" else float8,
    1042: lambda bpchar: bpchar.rstrip(" "),
    1186: lambda interval: {"24:00:00": "1 day", "30 days": "1 mon", "720:00:00": "1 mon",
                            "-8640:00:00": "-1 years"}.get(interval, interval),
    1700: lambda numeric: numeric.rstrip("0").rstrip(".") if "." in numeric else numeric,
}


def column_places(description: bytes) -> Iterator[int]:
    place = 2
    while place < len(description):
        place = description.index(0, place) + 1
        yield place
        place += END


def respelled(answer: Answer, loose: frozenset[int]) -> Answer:
    types = [struct.unpack_from("!I", answer.columns, place + TYPE)[0]
             for place in column_places(answer.columns)]
    spellings = {number: SPELLINGS[oid] for number, oid in enumerate(types)
                 if number in loose and oid in SPELLINGS}
    return replace(answer, rows=[
        repr([spellings[number](value) if value and number in spellings else value
              for number, value in enumerate(values(row))]).encode() for row in answer.rows])


def without_modifiers(answer: Answer, like: Answer) -> Answer:
    """The planner can give an expression the modifier of a column to which it reduces it."""
    columns = bytearray(answer.columns)
    for place in column_places(answer.columns):
        modifier = slice(place + MODIFIER, place + MODIFIER + 4)
        is_expression = not any(columns[place:place + TYPE])
        if is_expression and like.columns[modifier] == NO_MODIFIER:
            columns[modifier] = NO_MODIFIER
    return replace(answer, columns=bytes(columns))


def is_data_error(answer: Answer) -> bool:
    return answer.sqlstate.startswith("22") or answer.message.startswith("cannot convert")


def conjuncts(condition: str) -> list[str]:
    condition = condition.strip()
    if condition.startswith("(") and not outermost(condition).strip():
        return conjuncts(condition[1:-1])
    code = outermost(condition)
    if " or " in code or (place := code.find(" and ")) < 0:
        return [condition]
    return conjuncts(condition[:place]) + conjuncts(condition[place + len(" and "):])


def tolerant(sql: str, instead: bool) -> str:
    """The query in which each term of a condition gives this value where it would raise, and no
    outer condition is pushed into a subquery."""
    def call(term: str) -> str:
        aliases = sorted({column[0] for column in columns_in(term)})
        rows = ", ".join(f"{alias}::text" for alias in aliases)
        return f"tolerant({literal(term)}, {instead}, '{{{','.join(aliases)}}}', ARRAY[{rows}])"

    return CONDITION.sub(lambda found: " AND ".join(map(call, conjuncts(found[1]))),
                         FENCE.sub(r"\1", sql))


def with_constants(server: Wire, sql: str) -> str:
    """The cache plans a query with its inputs' values, so more of it is folded away."""
    def value(call: re.Match[str]) -> str:
        answer = server.ask(f"SELECT format('(%L::%s)', {call[0]}, pg_typeof({call[0]}))")
        return call[0] if answer.sqlstate else str(answer.table()[0][0])

    return re.sub(r"pg_catalog\.\w+\(\)", value, sql)


def postponed(sql: str) -> str:
    """PostgreSQL computes a volatile column after the sort, and so only for the rows it needs."""
    return UNSORTED_OUTPUT.sub(r"CASE WHEN random() < 2 THEN \1 END", sql)


def judge(server: Wire, query: Query, plain: Answer, cached: Answer) -> str:
    def ordinary(sql: str) -> Answer:
        return server.try_out(sql, CACHE_OFF)

    def agrees(other: Answer) -> bool:
        return (is_data_error(other) and is_data_error(cached) or
                agree(respelled(other, query.loose), respelled(cached, query.loose), query.ordered))

    if agree(plain, cached, query.ordered):
        return SAME
    if agrees(plain):
        return OTHER_ERROR if plain.sqlstate else EQUAL_VALUE
    if agrees(without_modifiers(plain, cached)):
        return DECLARED_MODIFIER
    if is_data_error(cached) and is_data_error(ordinary(LIMIT.sub("", query.sql))):
        return ERROR_PAST_LIMIT
    if is_data_error(plain) and all(agrees(ordinary(tolerant(query.sql, instead)))
                                    for instead in (False, True)):
        return IDLE_ERROR
    if is_data_error(plain) and agrees(replace(ordinary(postponed(query.sql)),
                                               columns=cached.columns)):
        return UNSHOWN_ERROR
    if (plain.sqlstate or cached.sqlstate) and agrees(ordinary(with_constants(server, query.sql))):
        return FOLDED_ERROR
    if any_other_plan(server, query.sql, agrees):
        return OTHER_PLAN
    return WRONG
