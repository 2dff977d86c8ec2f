"""A cached result: nearly all of parcels."""

from collections.abc import Callable
from functools import partial
from itertools import cycle

from ..counters import Counts, Watch
from ..measure import milliseconds
from ..server import Session
from .contest import Contest, Timer, first_query, timed
from .shapes import DEPOTS, Shape
from .stage import NAME, VIEW, Case, Read, Stage, Subject, expect_true, read

QUERY = "SELECT * FROM parcels WHERE depot > 0"
SUBJECT = Subject(QUERY, f"SELECT cache_query('{QUERY}', '{NAME}')",
                  f"SELECT refresh_query('{NAME}')", f"SELECT uncache_query('{NAME}')")
WHOLE = Read(QUERY, f"TABLE {VIEW}")
UNMATCHED = "SELECT id FROM parcels WHERE id = 1"
FILTERED = read(f"{QUERY} AND fee < 1")
SUMMED = read(f"SELECT depot, sum(fee) FROM ({QUERY}) AS part GROUP BY depot")
WRITE = "UPDATE parcels SET fee = fee WHERE id = 1"
BY_DEPOT = "SELECT count(*), sum(fee) FROM parcels WHERE depot = $1"


def binding(run: Callable[[Session, int], object], stage: Stage) -> Contest:
    """A definition with a parameter, whose values take turns."""
    def timer(session: Session) -> Timer:
        depots = cycle(range(DEPOTS))
        session.prepare(BY_DEPOT)
        return lambda: milliseconds(partial(run, session, next(depots)))

    stage.cached.row("SELECT cache_query(%s, 'by_depot', replace => true)", BY_DEPOT)
    cached = timer(stage.cached)
    for _ in range(DEPOTS):
        cached()
    return Contest(cached, timer(stage.off), check=Watch(stage.cached, "by_depot").expect_only_hits)


def first_unmatched(stage: Stage) -> Contest:
    watch = Watch(stage.cached, NAME)
    return Contest(first_query(stage.target, UNMATCHED),
                   first_query(stage.target.uncached, UNMATCHED),
                   check=lambda _: watch.expect(Counts()))


def bypass(stage: Stage) -> Contest:
    """In a transaction that has written to the table."""
    stage.cached.simple("SELECT cachemgr_reset_stats()")
    cached, off = (timed(session, QUERY, before=f"BEGIN; {WRITE}", after="ROLLBACK")
                   for session in (stage.cached, stage.off))
    return Contest(cached, off, check=lambda runs: expect_true(
        stage.cached, f"bypasses = {runs} FROM cachemgr_stats"))


def miss(stage: Stage) -> Contest:
    """The hit in between keeps the fills from being taken for futile."""
    watch = Watch(stage.cached, NAME)
    hit = f"COPY ({QUERY}) TO '/dev/null' (FORMAT binary)"
    cached, off = (timed(session, QUERY, before=WRITE, after=hit)
                   for session in (stage.cached, stage.off))
    return Contest(cached, off,
                   check=lambda runs: watch.expect(Counts(hits=runs, misses=runs, fills=runs)))


def cases(shape: Shape) -> dict[str, Case]:
    return {
        **({"hit, 64 clients": WHOLE.crowd} if shape.has_crowd else {}),
        **WHOLE.through_each("hit"),
        "hit, first query": WHOLE.first,
        "no match, first query": first_unmatched,
        "hit, new text": WHOLE.unseen,
        "binding, literal": partial(binding, lambda session, depot: session.simple(
            BY_DEPOT.replace("$1", str(depot)))),
        "binding, prepared": partial(binding, Session.prepared),
        "part, filtered": FILTERED.through("simple"),
        "part, prepared": FILTERED.through("prepared"),
        "part, new text": FILTERED.unseen,
        "part, summed": SUMMED.through("simple"),
        "bypass": bypass,
        "miss": miss,
        **SUBJECT.upkeep(),
    }
