"""The whole of parcels as a cached table."""

from ..counters import Counts, Watch
from .contest import Contest, timed
from .shapes import Shape
from .stage import NAME, Case, Stage, Subject, read

SUBJECT = Subject("TABLE parcels", "SELECT cache_table('parcels')",
                  "SELECT refresh_table('parcels')", "SELECT uncache_table('parcels')")
SUMS = read("SELECT depot, sum(fee), count(*) FROM parcels GROUP BY depot")


def copy_table(stage: Stage) -> Contest:
    """It has no plan, and so reads the heap. Of a partitioned table, one partition."""
    table, = stage.off.row("SELECT coalesce(min(inhrelid), 'parcels'::regclass)::regclass::text"
                           " FROM pg_inherits")
    watch = Watch(stage.cached, NAME)
    cached, off = (timed(session, f"COPY {table} TO '/dev/null'")
                   for session in (stage.cached, stage.off))
    return Contest(cached, off, check=lambda _: watch.expect(Counts()))


def cases(shape: Shape) -> dict[str, Case]:
    def rows(condition: str, interface: str) -> Case:
        return read(f"SELECT * FROM parcels {condition}", shape.is_inline).through(interface)

    return {
        **({"sums, 64 clients": SUMS.crowd} if shape.has_crowd else {}),
        **SUMS.through_each("sums"),
        "sums, first query": SUMS.first,
        "filtered": rows("WHERE fee < 1", "simple"),
        "one id": rows("WHERE id = 1", "simple"),
        "every row": rows("", "binary"),
        "COPY table": copy_table,
        **SUBJECT.upkeep(),
    }
