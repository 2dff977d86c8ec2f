"""Many definitions over one table. The baseline is as many ordinary views over its twin."""

from collections.abc import Callable

from ..counters import Counts, NotMeasured, Watch
from ..server import Session
from .contest import Contest, Timer, first_query, timed
from .shapes import many_rows
from .stage import Case, Stage

SIZES = (100, 10_000)
QUERY = "SELECT carrier, sum(fee) FROM {table} WHERE id > {number} GROUP BY carrier"
HIT = QUERY.format(table="parcels", number=-1)
UNRELATED = "SELECT * FROM depots WHERE id = 1"


def define_all(stage: Stage) -> str:
    return (f"SELECT count(cache_query(format('{QUERY.format(table='parcels', number='-%s')}', n),"
            f" 'd' || n)) FROM generate_series(1, {stage.size}) AS n")


def for_each_view(stage: Stage, command: str) -> str:
    return (f"DO $$ BEGIN FOR n IN 1..{stage.size} LOOP"
            f" EXECUTE format('{command}', n); END LOOP; END $$")


def create_views(stage: Stage) -> str:
    return for_each_view(stage, "CREATE VIEW d%1$s AS "
                         + QUERY.format(table="twin", number="-%1$s"))


def drop_views(stage: Stage) -> str:
    return for_each_view(stage, "DROP VIEW d%s")


def expect_count(stage: Stage, expected: int, condition: str) -> None:
    count, = stage.cached.row(f"SELECT count(*) FROM cachemgr_entries WHERE {condition}")
    if count != expected:
        raise NotMeasured(f"{count} definitions have {condition}, not {expected}")


def expect_fresh(stage: Stage) -> None:
    expect_count(stage, stage.size, "state = 'fresh'")


def set_up(stage: Stage) -> None:
    stage.off.simple(f"""{many_rows(100)}; CREATE TABLE twin AS TABLE parcels;
                         CREATE TABLE depots AS SELECT 1 AS id; {create_views(stage)}""")
    stage.cached.simple(define_all(stage))
    stage.off.simple("VACUUM (ANALYZE)")
    expect_fresh(stage)


def listing(view: str, baseline: str) -> Case:
    return lambda stage: Contest(timed(stage.cached, f"TABLE {view}"),
                                 view=timed(stage.viewer, baseline),
                                 check=lambda _: expect_fresh(stage))


def of_both(stage: Stage, timer: Callable[[Session], Timer], hits: int) -> Contest:
    watch = Watch(stage.cached, "d1")
    return Contest(timer(stage.cached), timer(stage.off),
                   check=lambda runs: watch.expect(Counts(hits=hits * runs)))


def query(sql: str, hits: int) -> Case:
    return lambda stage: of_both(stage, lambda session: timed(session, sql), hits)


def first(sql: str, hits: int) -> Case:
    return lambda stage: of_both(stage, lambda session: first_query(
        stage.target if session is stage.cached else stage.target.uncached, sql), hits)


def change(*statements: str) -> Case:
    """With the query after each, which may be the one to bring the definitions up to date."""
    def timer(session: Session, table: str) -> Timer:
        steps = [timed(session, sql) for statement in statements
                 for sql in (statement.format(table=table), UNRELATED)]
        return lambda: sum(step() for step in steps)

    return lambda stage: Contest(timer(stage.cached, "parcels"), timer(stage.off, "twin"))


def one_more(stage: Stage) -> Contest:
    cached, view = (QUERY.format(table=table, number=0) for table in ("parcels", "twin"))
    steps = [timed(stage.cached, f"SELECT cache_query('{cached}', 'more')"),
             timed(stage.cached, "SELECT 1 / uncache_query('more')::int")]
    baseline = [timed(stage.viewer, f"CREATE MATERIALIZED VIEW more AS {view}"),
                timed(stage.viewer, "DROP MATERIALIZED VIEW more")]
    return Contest(lambda: sum(step() for step in steps),
                   view=lambda: sum(step() for step in baseline))


def defining_all(stage: Stage) -> Contest:
    def define() -> float:
        elapsed = timed(stage.cached, define_all(stage), before="SELECT clear_cache()")()
        expect_fresh(stage)
        return elapsed

    return Contest(define, view=timed(stage.viewer, create_views(stage), before=drop_views(stage)))


def clearing(stage: Stage) -> Contest:
    def clear() -> float:
        elapsed = timed(stage.cached, "SELECT clear_cache()")()
        expect_count(stage, 0, "true")
        stage.cached.simple(define_all(stage))
        return elapsed

    return Contest(clear, view=timed(stage.viewer, drop_views(stage), after=create_views(stage)))


def calling(call: str) -> Case:
    """The baseline only plans the query."""
    return lambda stage: Contest(timed(stage.cached, f"SELECT * FROM {call}"),
                                 timed(stage.off, f"EXPLAIN {HIT}"))


OF_VIEWS = "FROM pg_class WHERE relkind = 'v' AND relnamespace = 'public'::regnamespace"

CASES: dict[str, Case] = {
    "hit": query(HIT, 1),
    "hit, first query": first(HIT, 1),
    "unrelated": query(UNRELATED, 0),
    "unrelated, first query": first(UNRELATED, 0),
    "cachemgr_entries": listing("cachemgr_entries", f"SELECT * {OF_VIEWS}"),
    "cachemgr_columns": listing("cachemgr_columns", "SELECT attrelid::regclass, attname FROM"
                                f" pg_attribute WHERE attrelid IN (SELECT oid {OF_VIEWS})"),
    "cachemgr_dependencies": listing("cachemgr_dependencies", "SELECT objid, refobjid::regclass"
                                     " FROM pg_depend WHERE refobjid = 'twin'::regclass"),
    "cachemgr_stats": listing("cachemgr_stats", "TABLE pg_stat_database"),
    "cachemgr_progress": listing("cachemgr_progress", "TABLE pg_stat_progress_copy"),
    "is_cached": calling(f"is_cached('{HIT}')"),
    "explain_cache": calling(f"explain_cache('{HIT}')"),
    "one more, and uncache": one_more,
    "DDL elsewhere": change("CREATE TABLE {table}_new (id int)", "DROP TABLE {table}_new"),
    "define all": defining_all,
    "clear_cache": clearing,
    # These leave the definitions stale.
    "ANALYZE": change("ANALYZE {table}"),
    "index": change("CREATE INDEX {table}_id ON {table} (id)", "DROP INDEX {table}_id"),
    "rename": change("ALTER TABLE {table} RENAME fee TO toll",
                     "ALTER TABLE {table} RENAME toll TO fee"),
}
