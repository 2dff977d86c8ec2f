"""Latency of a hit through each way of running a query, and of the extension's own functions."""

from collections.abc import Callable
from functools import partial

from .counters import Counts
from .measure import ROUNDS, Table, interleave, latency, milliseconds, ratio
from .sales import ROWS, Report, create_report, sales_server
from .server import Session, Target

Action = Callable[[], object]


def prepared(session: Session, query: str) -> Action:
    session.prepare(query)
    return session.prepared


def plpgsql(session: Session, query: str) -> Action:
    function = f"read_{abs(hash(query))}"
    session.simple(f"""CREATE OR REPLACE FUNCTION {function}() RETURNS void LANGUAGE plpgsql AS $$
                       DECLARE item record;
                       BEGIN FOR item IN {query} LOOP END LOOP; END $$""")
    return partial(session.simple, f"SELECT {function}()")


# Each of these sets a query up, and returns the action that runs it.
INTERFACES: dict[str, Callable[[Session, str], Action]] = {
    "simple": lambda session, query: partial(session.simple, query),
    "extended": lambda session, query: partial(session.extended, query),
    "prepared": prepared,
    "binary": lambda session, query: partial(session.extended, query, binary=True),
    "PL/pgSQL": plpgsql,
    # Read a row at a time in Python, COPY TO STDOUT would measure the client.
    "COPY": lambda session, query: partial(session.simple, f"COPY ({query}) TO '/dev/null'"),
}


def hits(target: Target, reports: list[Report]) -> None:
    table = Table(f"Interfaces: milliseconds, one client, {ROWS:,} sales", "rows",
                  ["cache off", "mat. view", "hit", "off over hit", "view over hit"])
    with (target.uncached.connect() as plain, target.uncached.connect() as viewer,
          target.connect() as cached):
        for report in reports:
            for label, set_up in INTERFACES.items():
                actions = (set_up(plain, report.query), set_up(viewer, report.from_view),
                           set_up(cached, report.query))
                off, view, hit = interleave(*(partial(latency, action) for action in actions))
                report.watch.expect_only_hits(ROUNDS)
                table.row(f"{report.rows:,}, {label}", off, view, hit,
                          ratio(off, hit), ratio(view, hit))


def first_query(target: Target, query: str) -> float:
    with target.connect() as session:
        return milliseconds(lambda: session.simple(query))


def function_timers(target: Target, session: Session,
                    report: Report) -> dict[str, Callable[[], float]]:
    def timer(sql: str, *params: str) -> Callable[[], float]:
        return partial(latency, partial(session.row, sql, *params))

    def cache_query() -> float:
        session.row("SELECT uncache_query(%s)", report.name)
        elapsed = milliseconds(
            lambda: session.row("SELECT cache_query(%s, name => %s)", report.query, report.name))
        report.watch.expect_state("fresh")
        return elapsed

    def first_hit() -> float:
        report.watch.change()
        elapsed = first_query(target, report.query)
        report.watch.expect(Counts(hits=1))
        return elapsed

    views = ("cachemgr_entries", "cachemgr_columns", "cachemgr_dependencies", "cachemgr_stats")
    return {
        "cache_query": cache_query,
        "refresh_query": timer("SELECT refresh_query(%s)", report.name),
        "verify_cache": timer("SELECT * FROM verify_cache(%s)", report.name),
        "is_cached": timer("SELECT is_cached(%s)", report.query),
        "explain_cache": timer("SELECT * FROM explain_cache(%s)", report.query),
        **{view: partial(latency, partial(session.simple, f"TABLE {view}")) for view in views},
        "first query, hit": first_hit,
        "first query, mat. view": partial(first_query, target.uncached, report.from_view),
    }


def functions(target: Target, session: Session, reports: list[Report]) -> None:
    table = Table("Interfaces: milliseconds of each call, and of a new connection's first query",
                  "call", [f"{report.rows:,} rows" for report in reports])
    timers = [function_timers(target, session, report) for report in reports]
    for label in timers[0]:
        table.row(label, *interleave(*(of_report[label] for of_report in timers)))


def run() -> None:
    with sales_server() as target, target.connect() as session:
        reports = [create_report(session, name) for name in ("by_region", "by_product")]
        hits(target, reports)
        functions(target, session, reports)
