"""What a definition costs its query when a write comes before every read, so that it never hits.

The other side has the cache off, so the cost includes that of looking for a definition at all.
"""

from functools import partial

from ..counters import NotMeasured, define
from ..measure import ROUNDS, Table, interleave, milliseconds, ratio
from ..server import Session
from .stage import Stage
from .writes import update

TOTALS = "SELECT region, sum(qty), sum(price) FROM sales WHERE id <= {} GROUP BY region".format

# Each query has its reads a round. They go by key, so that their times do not depend on ROWS.
QUERIES = {
    "short": (TOTALS(4000), 200),
    "longer": (TOTALS(150_000), 15),
    "large result": ("SELECT id, region, qty, price FROM sales WHERE id <= 100000", 10),
}

LEARNING_READS = 10  # The first few fill, until the cache finds that it is in vain.


def run(stage: Stage) -> None:
    table = Table("Live, futile: milliseconds of a query that never hits (target: 1.03)", "query",
                  ["rows", "cache off", "defined", "ratio", "early fills", "later fills"], 14)

    def read_after_write(session: Session, query: str) -> float:
        stage.writer.simple(update(1))
        return milliseconds(lambda: session.simple(query))

    for label, (query, reads) in QUERIES.items():
        watch = define(stage.reader, label, query)
        timers = [partial(read_after_write, session, query)
                  for session in (stage.heap, stage.reader)]
        interleave(*timers, rounds=LEARNING_READS)
        early = watch.expect_no_hits()
        off, on = interleave(*timers, rounds=reads * ROUNDS)
        later = watch.expect_no_hits()
        if not later.misses:
            raise NotMeasured(f"the query did not match definition {label}: {later}")
        table.row(label, f"{stage.heap.simple(query).ntuples:,}", off, on, f"{ratio(on, off):.3f}",
                  str(early.fills), str(later.fills))
        stage.reader.row("SELECT uncache_query(%s)", label)
