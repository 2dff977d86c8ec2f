"""Many readers that miss together on a slow query, beside one that misses alone."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial

from ..counters import NotMeasured, define
from ..measure import Table, interleave, milliseconds, ratio
from ..server import Session
from .stage import Stage
from .writes import update

READERS = 12
QUERY = "SELECT region, sum(qty), max(md5(id::text)) FROM sales WHERE id <= 500000 GROUP BY region"


def run(stage: Stage) -> None:
    table = Table("Live, stampede: milliseconds until all have the answer (target: 1 fill)",
                  "readers", ["elapsed", "over one", "fewest fills", "most fills"], 14)
    watch = define(stage.reader, "slow", QUERY)
    fills: dict[int, list[int]] = {1: [], READERS: []}

    with ExitStack() as stack, ThreadPoolExecutor(READERS) as threads:
        sessions = [stack.enter_context(stage.target.connect()) for _ in range(READERS)]

        def read(readers: int) -> None:
            list(threads.map(partial(Session.simple, sql=QUERY), sessions[:readers]))

        def miss_together(readers: int) -> float:
            read(READERS)  # A definition that is never hit stops filling.
            watch.change()
            stage.writer.simple(update(1))
            elapsed = milliseconds(lambda: read(readers))
            change = watch.change()
            if not change.misses:
                raise NotMeasured(f"no reader missed after a write: {change}")
            fills[readers].append(change.fills)
            return elapsed

        times = interleave(*(partial(miss_together, readers) for readers in fills))

    for (readers, counts), elapsed in zip(fills.items(), times):
        table.row(str(readers), elapsed, ratio(elapsed, times[0]), str(min(counts)),
                  str(max(counts)))
