"""Each cacheable SELECT of the regression suite, with the cache and without.

The suite runs with the cache off. Just before each SELECT, the comparison borrows its session, and
so has its data, transaction, role and settings.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from t.compare.text import code_of, is_ordered, literal
from t.compare.verdict import (CACHE_OFF, CACHE_ON, OTHER_PLAN, SAME, WRONG, Tally, agree,
                               any_other_plan, is_cacheable, worst)
from t.compare.wire import REPORT_HITS, Answer, Wire

from .relay import relay
from .suite import AUTOMATIC, REGRESS, RESULTS, suite_server

TIES = "rows that tie under ORDER BY come in another order"

Attempts = Callable[[Wire, str], Iterator[Answer]]


def is_select(sql: str) -> bool:
    return re.match(r"[\s(]*(select|with|values|table)\b", code_of(sql)) is not None


def plan_of(server: Wire, sql: str) -> str:
    plan = server.try_out(f"EXPLAIN (VERBOSE, FORMAT json) {sql}")
    return "[]" if plan.sqlstate else str(plan.table()[0][0])


def repeatedly(server: Wire, sql: str) -> Iterator[Answer]:
    """The fill and a hit, and then the hits that make and send a copy in the wire format."""
    yield server.try_out(sql, CACHE_ON)
    for _ in range(3):
        yield (answer := server.try_out(sql, CACHE_ON))
        if not answer.hits:
            return


def over_cached_tables(server: Wire, sql: str) -> Iterator[Answer]:
    """Outside a transaction the tables stay cached, so that later queries read them after the
    suite's writes and DDL. The suite's own transactions must not commit or prepare definitions."""
    if server.in_transaction:
        server.run("SAVEPOINT definitions")
    server.run(f"SELECT cache.cache_tables({literal(plan_of(server, sql))})")
    for vectorize in "force", "on", "off":
        yield server.try_out(sql, CACHE_ON, f"cachemgr.vectorize = {vectorize}")
    if server.in_transaction:
        server.run("ROLLBACK TO definitions; RELEASE definitions")


def differs_in_ties(server: Wire, sql: str, plain: Answer, cached: Answer) -> bool:
    """Breaks the ties both ways. Rows that tie end where both orders have had the same rows."""
    columns = range(1, int.from_bytes(plain.columns[:2]) + 1)
    up, down = (server.try_out(sql.rstrip("; \n") + "".join(f", {n} {way}" for n in columns),
                               CACHE_OFF).rows for way in ("ASC", "DESC"))
    return (agree(plain, cached, ordered=False) and len(up) == len(plain.rows) and
            all(Counter(cached.rows[:end]) == Counter(up[:end])
                for end in range(len(up)) if Counter(up[:end]) == Counter(down[:end])))


def judge(server: Wire, sql: str, plain: Answer, cached: Answer) -> str:
    ordered = is_ordered(sql)
    if agree(plain, cached, ordered):
        return SAME
    if differs_in_ties(server, sql, plain, cached):
        return TIES
    if any_other_plan(server, sql, lambda other: agree(other, cached, ordered)):
        return OTHER_PLAN
    return WRONG


def compare_selects(run: str, settings: list[str], attempts: Attempts) -> bool:
    with_tables, without = Tally(), Tally()

    def compare(server: Wire, test: str, sql: str) -> None:
        if not is_select(sql) or not is_cacheable(server, sql, "cache"):
            return
        plain = server.try_out(sql, CACHE_OFF)
        verdict, cached = worst(attempts(server, sql), lambda one: judge(server, sql, plain, one))
        tally = with_tables if '"Relation Name"' in plan_of(server, sql) else without
        tally.add(verdict, test, sql, plain, cached)

    with suite_server(run, ["cachemgr.enabled=off", REPORT_HITS, *settings]) as server:
        server.psql("-c", "ALTER DATABASE template0 ALLOW_CONNECTIONS true")
        replace(server, database="template0").psql(f"--file={Path(__file__).with_suffix('.sql')}")
        server.psql("-c", "ALTER DATABASE template0 ALLOW_CONNECTIONS false")
        with relay(server.socket_directory, compare) as socket_directory:
            outcomes = REGRESS.run(run, socket_directory)

    disturbed = [test for test, passed in outcomes.items() if not passed]
    if disturbed:
        print(f"FAILED  {run}: the comparison changed the output of {', '.join(disturbed)}; "
              f"see {RESULTS / run}/regression.diffs")
    return all([with_tables.report(f"{run}, SELECTs that scan a table"),
                without.report(f"{run}, other SELECTs", must_hit=False), not disturbed])


def repeated() -> bool:
    return compare_selects("repeated", AUTOMATIC, repeatedly)


def tables() -> bool:
    return compare_selects("tables", [], over_cached_tables)
