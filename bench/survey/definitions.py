"""Many definitions over one table, beside as many ordinary views in another database."""

from collections.abc import Callable

from ..counters import Counts, Watch
from ..server import Session, Target
from .contest import Contest, Timer, first_query, timed
from .shapes import many_rows
from .stage import Case, Stage, expect_true

SIZES = (100, 10_000)
QUERY = "SELECT carrier, sum(fee) FROM parcels WHERE id > -{} GROUP BY carrier"
HIT = QUERY.format(1)
UNRELATED = "SELECT * FROM depots WHERE id = 1"
OF_VIEWS = "FROM pg_class WHERE relkind = 'v' AND relnamespace = 'public'::regnamespace"


def define_all(stage: Stage) -> str:
    return (f"SELECT count(cache_query(format('{QUERY.format('%s')}', n), 'd' || n))"
            f" FROM generate_series(1, {stage.size}) AS n")


def for_each_view(stage: Stage, command: str) -> str:
    return (f"DO $$ BEGIN FOR n IN 1..{stage.size} LOOP"
            f" EXECUTE format('{command}', n); END LOOP; END $$")


def create_views(stage: Stage) -> str:
    return for_each_view(stage, f"CREATE VIEW d%1$s AS {QUERY.format('%1$s')}")


def drop_views(stage: Stage) -> str:
    return for_each_view(stage, "DROP VIEW d%s")


def expect_all(stage: Stage, condition: str = "state = 'fresh'") -> None:
    expect_true(stage.cached, f"count(*) = {stage.size} FROM cachemgr_entries WHERE {condition}")


def set_up(stage: Stage) -> None:
    for session in (stage.off, stage.apart):
        session.simple(f"{many_rows(100)}; CREATE TABLE depots AS SELECT 1 AS id")
    stage.apart.simple(create_views(stage))
    stage.cached.simple(define_all(stage))
    for session in (stage.off, stage.apart):
        session.simple("VACUUM (ANALYZE)")
    expect_all(stage)


def reading(timer: Callable[[Session, Target], Timer], hits: bool) -> Case:
    def contest(stage: Stage) -> Contest:
        watch = Watch(stage.cached, "d1")
        return Contest(timer(stage.cached, stage.target), timer(stage.off, stage.target.uncached),
                       check=lambda runs: watch.expect(Counts(hits=runs if hits else 0)))
    return contest


def listing(source: str, rows_each: int, baseline: str) -> Case:
    """The source has this many rows for each definition, if it has any for them."""
    return lambda stage: Contest(
        timed(stage.cached, f"SELECT * FROM {source}"), view=timed(stage.apart, baseline),
        check=lambda _: expect_true(
            stage.cached, f"count(*) / {stage.size} = {rows_each} FROM {source}"))


def in_turn(session: Session, statements: list[str]) -> Timer:
    steps = [timed(session, statement) for statement in statements]
    return lambda: sum(step() for step in steps)


def change(*statements: str) -> Case:
    """With a query after each, which may be the one to bring the definitions up to date."""
    steps = [sql for statement in statements for sql in (statement, UNRELATED)]
    return lambda stage: Contest(in_turn(stage.cached, steps), view=in_turn(stage.apart, steps),
                                 check=lambda _: expect_all(stage, "state <> 'broken'"))


def is_cached(stage: Stage) -> Contest:
    """The division fails unless it is true."""
    return Contest(timed(stage.cached, f"SELECT 1 / is_cached('{HIT}')::int"),
                   timed(stage.off, f"EXPLAIN {HIT}"))


def one_more(stage: Stage) -> Contest:
    query = QUERY.format(0)
    return Contest(in_turn(stage.cached, [f"SELECT cache_query('{query}', 'more')",
                                          "SELECT 1 / uncache_query('more')::int"]),
                   view=in_turn(stage.apart, [f"CREATE MATERIALIZED VIEW more AS {query}",
                                              "DROP MATERIALIZED VIEW more"]))


def defining_all(stage: Stage) -> Contest:
    def define() -> float:
        elapsed = timed(stage.cached, define_all(stage), before="SELECT clear_cache()")()
        expect_all(stage)
        return elapsed

    return Contest(define, view=timed(stage.apart, create_views(stage), before=drop_views(stage)))


def clearing(stage: Stage) -> Contest:
    def clear() -> float:
        elapsed = timed(stage.cached, "SELECT clear_cache()")()
        expect_true(stage.cached, "count(*) = 0 FROM cachemgr_entries")
        stage.cached.simple(define_all(stage))
        return elapsed

    return Contest(clear, view=timed(stage.apart, drop_views(stage), after=create_views(stage)))


CASES: dict[str, Case] = {
    "hit": reading(lambda session, _: timed(session, HIT), hits=True),
    "hit, first query": reading(lambda _, target: first_query(target, HIT), hits=True),
    "unrelated": reading(lambda session, _: timed(session, UNRELATED), hits=False),
    "unrelated, first query": reading(lambda _, target: first_query(target, UNRELATED), hits=False),
    "cachemgr_entries": listing("cachemgr_entries", 1, f"SELECT * {OF_VIEWS}"),
    "cachemgr_columns": listing("cachemgr_columns", 2, "SELECT attrelid::regclass, attname FROM"
                                f" pg_attribute WHERE attrelid IN (SELECT oid {OF_VIEWS})"),
    "cachemgr_dependencies": listing("cachemgr_dependencies", 1,
                                     "SELECT DISTINCT objid, refobjid::regclass FROM pg_depend"
                                     " WHERE refobjid = 'parcels'::regclass"),
    "cachemgr_stats": listing("cachemgr_stats", 0, "TABLE pg_stat_database"),
    "cachemgr_progress": listing("cachemgr_progress", 0, "TABLE pg_stat_progress_copy"),
    "explain_cache": listing(f"explain_cache('{HIT}')", 1,
                             f"SELECT relname, pg_get_viewdef(oid) {OF_VIEWS}"),
    "is_cached": is_cached,
    "one more, and uncache": one_more,
    "DDL elsewhere": change("CREATE TABLE other (id int)", "DROP TABLE other"),
    "define all": defining_all,
    "clear_cache": clearing,
    "ANALYZE": change("ANALYZE parcels"),
    "index": change("CREATE INDEX by_id ON parcels (id)", "DROP INDEX by_id"),
    "rename": change("ALTER TABLE parcels RENAME fee TO toll",
                     "ALTER TABLE parcels RENAME toll TO fee"),
}
