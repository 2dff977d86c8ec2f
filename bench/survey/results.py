"""A cached result: nearly all of parcels."""

from ..counters import Counts, Watch
from .contest import Contest, first_query, timed
from .stage import NAME, VIEW, Case, Read, Stage, Subject, read

QUERY = "SELECT * FROM parcels WHERE depot > 0"
SUBJECT = Subject(QUERY, f"SELECT cache_query('{QUERY}', '{NAME}')",
                  f"SELECT refresh_query('{NAME}')", f"SELECT uncache_query('{NAME}')")
WHOLE = Read(QUERY, f"TABLE {VIEW}")
UNMATCHED = "SELECT id FROM parcels WHERE id = 1"


def first_unmatched(stage: Stage) -> Contest:
    watch = Watch(stage.cached, NAME)
    return Contest(first_query(stage.target, UNMATCHED),
                   first_query(stage.target.uncached, UNMATCHED),
                   check=lambda _: watch.expect(Counts()))


def bypass(stage: Stage) -> Contest:
    """In a transaction that has written to the table."""
    watch = Watch(stage.cached, NAME)
    cached, off = (timed(session, QUERY, "BEGIN; UPDATE parcels SET fee = fee WHERE id = 1",
                         "ROLLBACK") for session in (stage.cached, stage.off))
    return Contest(cached, off, check=lambda _: watch.expect(Counts()))


def miss(stage: Stage) -> Contest:
    """The hit in between keeps the fills from being taken for futile."""
    watch = Watch(stage.cached, NAME)
    write = "UPDATE parcels SET fee = fee WHERE id = 1"
    hit = f"COPY ({QUERY}) TO '/dev/null' (FORMAT binary)"
    return Contest(timed(stage.cached, QUERY, before=write, after=hit), timed(stage.off, QUERY),
                   check=lambda runs: watch.expect(Counts(hits=runs, misses=runs, fills=runs)))


CASES: dict[str, Case] = {
    **WHOLE.through_each("hit"),
    "hit, first query": WHOLE.first,
    "no match, first query": first_unmatched,
    "part, filtered": read(f"{QUERY} AND fee < 1", must_hit=False).through("simple"),
    "part, summed": read(f"SELECT depot, sum(fee) FROM ({QUERY}) AS part GROUP BY depot",
                         must_hit=False).through("simple"),
    **SUBJECT.upkeep(),
    "bypass": bypass,
    "miss": miss,
}
CROWD: dict[str, Case] = {"hit, 64 clients": WHOLE.crowd}
