"""The cached table's size and build time, and how they and its scans grow with the rows."""

from dataclasses import replace
from functools import partial

from ..counters import Watch, define_table
from ..measure import ROUNDS, Table, interleave, latency, milliseconds, ratio
from ..server import Session, running_server
from .options import ROWS, SERVER_SETTINGS, is_chosen
from .queries import read_queries

MEBIBYTE = 2 ** 20


def chosen() -> bool:
    return is_chosen("build", "sales")


def cache_table(session: Session) -> float:
    elapsed = milliseconds(lambda: session.simple("SELECT cache_table('sales')"))
    Watch(session, "sales").expect_state("fresh")
    session.simple("SELECT uncache_table('sales')")
    return elapsed


def materialized_view(session: Session) -> float:
    elapsed = milliseconds(lambda: session.simple("CREATE MATERIALIZED VIEW copy AS TABLE sales"))
    session.simple("DROP MATERIALIZED VIEW copy")
    return elapsed


def compare(tenth: Session, whole: Session) -> None:
    table = Table("Scans, build: milliseconds or MiB, by the rows in sales; scans on 1 core", "",
                  [f"{ROWS // 10:,}", f"{ROWS:,}", "growth"], 28)
    sessions = tenth, whole

    small_view, view, small_cache, cache = interleave(
        *(partial(build, session) for build in (materialized_view, cache_table)
          for session in sessions))
    table.row("CREATE MATERIALIZED VIEW", small_view, view, ratio(view, small_view))
    table.row("cache_table", small_cache, cache, ratio(cache, small_cache))
    table.row("view over cache_table", ratio(small_view, small_cache), ratio(view, cache))

    watches = [define_table(session, "sales") for session in sessions]
    for label, sql in (
            ("heap size", "SELECT pg_table_size('sales')"),
            ("cached size", "SELECT memory_bytes FROM cachemgr_entries WHERE name = 'sales'")):
        small, large = (session.row(sql)[0] / MEBIBYTE for session in sessions)
        table.row(label, small, large, large / small)

    for session in sessions:
        session.simple("SET max_parallel_workers_per_gather = 0")
    for name, query in read_queries("reference").items():
        timers = [partial(latency, partial(session.simple, query)) for session in sessions]
        interleave(*timers, rounds=1)  # To warm up.
        small_scan, scan = interleave(*timers)
        for watch in watches:
            watch.expect_only_hits(ROUNDS)
        table.row(name, small_scan, scan, ratio(scan, small_scan))


def run() -> None:
    with running_server(extra_settings=SERVER_SETTINGS) as whole:
        whole.psql("-c", "CREATE DATABASE tenth")
        tenth = replace(whole, database="tenth")
        tenth.psql("-c", "CREATE EXTENSION cachemgr")
        tenth.load("sales", ROWS // 10)
        whole.load("sales", ROWS)
        with tenth.connect() as small, whole.connect() as large:
            compare(small, large)
