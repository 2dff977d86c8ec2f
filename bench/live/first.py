"""The first read after a small write, over the same scan of the quiet table."""

from collections.abc import Callable
from functools import partial

from ..counters import Counts, define, define_table
from ..measure import ROUNDS, Samples, Table, latency, milliseconds, ratio, ratios
from ..scans.options import ROWS
from .stage import SCANS, Stage
from .writes import INSERTED, UPDATED, small_write


def scan(stage: Stage, query: str, vacuum: bool = False) -> float:
    small_write(stage.writer)
    if vacuum:
        stage.writer.simple("VACUUM sales")
    return milliseconds(lambda: stage.reader.simple(query))


def cached_result(stage: Stage, query: str) -> float:
    """The definition lasts only this long, or it would answer the other reads too."""
    watch = define(stage.reader, "result", query)
    stage.reader.simple(query)
    elapsed = scan(stage, query)
    watch.expect(Counts(hits=1, misses=1, fills=1))
    stage.reader.simple("SELECT uncache_query('result')")
    return elapsed


READS: dict[str, Callable[[Stage, str], float]] = {
    "scan": scan,
    "after VACUUM": partial(scan, vacuum=True),
    "cached result": cached_result,
}


def run(stage: Stage) -> None:
    table = Table(f"Live, first: milliseconds after inserting {INSERTED} and updating {UPDATED} of"
                  f" {ROWS:,} rows, 1 core (target: 1.5)", "read",
                  ["quiet", "first", "first over quiet", "highest"], 32)
    watch = define_table(stage.reader, "sales")
    quiet: dict[str, Samples] = {name: [] for name in SCANS}
    first: dict[tuple[str, str], Samples] = {(name, read): [] for name in SCANS for read in READS}

    # Settling is slow, so a round does it once, and the reads take turns to come right after it.
    order = list(first)
    for _ in range(2 * ROUNDS):
        stage.settle()
        for name, query in SCANS.items():
            quiet[name].append(latency(partial(stage.reader.simple, query)))
        for name, read in order:
            watch.change()
            first[name, read].append(READS[read](stage, SCANS[name]))
            watch.expect_hits(1)
        order.append(order.pop(0))

    for (name, read), times in first.items():
        table.row(f"{name}, {read}", quiet[name], times, ratio(times, quiet[name]),
                  max(ratios(times, quiet[name])))
