"""Whether two answers agree, and the count of the verdicts."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import product

from .text import literal
from .wire import Answer, Wire, values

CACHE_ON = "cachemgr.enabled = on"
INTERNAL_ERROR = "XX000"
CACHE_OFF = "cachemgr.enabled = off"

SAME = "the same"
WRONG = "WRONG"
OTHER_PLAN = "the same as under another ordinary plan"

MAX_SHOWN_FAILURES = 20
MAX_SHOWN_ROWS = 4


def is_cacheable(server: Wire, sql: str, schema: str = "public") -> bool:
    """With the cache on, a cached table that the query could read would hide the refusal."""
    answer = server.try_out(f"SELECT outcome FROM {schema}.explain_cache({literal(sql)})",
                            CACHE_OFF)
    if answer.sqlstate == INTERNAL_ERROR != server.try_out(sql, CACHE_OFF).sqlstate:
        raise RuntimeError(f"explain_cache failed with {answer.message}: {sql}")
    return not answer.sqlstate and ["refused"] not in answer.table()


def agree(plain: Answer, cached: Answer, ordered: bool) -> bool:
    return ((plain.columns, plain.tag, plain.sqlstate, plain.message) ==
            (cached.columns, cached.tag, cached.sqlstate, cached.message) and
            (plain.rows == cached.rows or
             not ordered and sorted(plain.rows) == sorted(cached.rows)))


def under_other_plans(server: Wire, sql: str) -> Iterator[Answer]:
    """The ordinary answers without indexes, with each way to join and each way to group."""
    joins = ["hashjoin", "mergejoin", "nestloop"]
    for join, grouping in product([None, *joins], ["sort", "hashagg"]):
        disabled = ["indexscan", "indexonlyscan", "bitmapscan", grouping,
                    *(other for other in joins if join not in (None, other))]
        yield server.try_out(sql, CACHE_OFF, "statement_timeout = '2s'",
                             "max_parallel_workers_per_gather = 0",
                             *(f"enable_{name} = {'off' if name in disabled else 'on'}"
                               for name in {*disabled, *joins, "sort", "hashagg", "seqscan"}))


def any_other_plan(server: Wire, sql: str, agrees: Callable[[Answer], bool]) -> bool:
    return any(map(agrees, under_other_plans(server, sql)))


def worst(answers: Iterable[Answer], judge: Callable[[Answer], str]) -> tuple[str, Answer]:
    """Of several runs of a query, the one that counts; among equals, one that hit."""
    return max(((judge(answer), answer) for answer in answers),
               key=lambda run: (run[0] == WRONG, run[0] != SAME, bool(run[1].hits)))


def describe(answer: Answer, other: Answer) -> str:
    """What sets an answer apart from another."""
    if answer.sqlstate:
        return f"error {answer.sqlstate}: {answer.message}"
    if answer.columns != other.columns and not other.sqlstate:
        return f"columns {answer.columns!r}"
    rows = (list((Counter(answer.rows) - Counter(other.rows)).elements()) or
            [row for row, rival in zip(answer.rows, other.rows) if row != rival])
    shown = "".join(f"\n      {values(row)}"[:300] for row in rows[:MAX_SHOWN_ROWS])
    return f"{len(answer.rows)} rows{shown}"


class Tally:
    """Counts each query once, and prints those that are wrong."""

    def __init__(self) -> None:
        self.verdicts: Counter[str] = Counter()
        self.hits = 0
        self.errors = 0

    def add(self, verdict: str, where: str, sql: str, plain: Answer, cached: Answer) -> None:
        self.verdicts[verdict] += 1
        self.hits += bool(cached.hits)
        self.errors += verdict == SAME and bool(plain.sqlstate)
        if verdict == WRONG and self.verdicts[WRONG] <= MAX_SHOWN_FAILURES:
            print(f"WRONG in {where}: {sql.strip()}\n"
                  f"    cache off: {describe(plain, cached)}\n"
                  f"    cache on, reading {cached.hits}: {describe(cached, plain)}".encode(
                      errors="replace").decode())

    def report(self, name: str, must_hit: bool = True) -> bool:
        passed = (self.hits > 0 or not must_hit) and self.verdicts[WRONG] == 0
        print(f"{'ok    ' if passed else 'FAILED'}  {name}: {self.verdicts.total():,} compared, "
              f"of which {self.hits:,} read the cache and {self.errors:,} raised the same error")
        for verdict, count in self.verdicts.most_common():
            print(f"{count:15,} {verdict}")
        return passed
