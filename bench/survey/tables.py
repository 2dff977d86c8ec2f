"""The whole of parcels as a cached table."""

from ..counters import Counts, Watch
from .contest import Contest, timed
from .stage import NAME, Case, Stage, Subject, read

SUBJECT = Subject("TABLE parcels", "SELECT cache_table('parcels')",
                  "SELECT refresh_table('parcels')", "SELECT uncache_table('parcels')")
SUMS = "SELECT depot, sum(fee), count(*) FROM parcels GROUP BY depot"


def copy_table(stage: Stage) -> Contest:
    """It has no plan, and so reads the heap. A partitioned table takes a query."""
    table, = stage.off.row("SELECT coalesce(min(inhrelid), 'parcels'::regclass)::regclass::text"
                           " FROM pg_inherits")
    watch = Watch(stage.cached, NAME)
    cached, off = (timed(session, f"COPY {table} TO '/dev/null'")
                   for session in (stage.cached, stage.off))
    return Contest(cached, off, check=lambda _: watch.expect(Counts()))


CASES: dict[str, Case] = {
    **read(SUMS, must_hit=False).through_each("sums"),
    "sums, first query": read(SUMS, must_hit=False).first,
    "filtered": read("SELECT * FROM parcels WHERE fee < 1", must_hit=False).through("simple"),
    "one id": read("SELECT * FROM parcels WHERE id = 1", must_hit=False).through("simple"),
    "every row": read("SELECT * FROM parcels", must_hit=False).through("binary"),
    "COPY table": copy_table,
    **SUBJECT.upkeep(),
}
CROWD: dict[str, Case] = {"sums, 64 clients": read(SUMS, must_hit=False).crowd}
