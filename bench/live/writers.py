"""The rate of small commits, with no scans, when the table is cached and when it is not."""

from functools import partial

from ..counters import define_table
from ..measure import CLIENTS, ROUNDS, Table, interleave, pgbench, ratio, ratios
from ..scans.options import ROWS
from .stage import Stage
from .writes import SMALL_COMMITS

SLICE_SECONDS = 1


def run(stage: Stage) -> None:
    table = Table(f"Live, writers: commits a second, {CLIENTS} clients, {ROWS:,} rows"
                  " (target: 0.97)", "protocol",
                  ["not cached", "cached", "cached over not", "lowest", "highest"], 14)
    is_cached = False

    # A second, uncached table would save the builds, but the background worker would catch up on
    # the first during its slices.
    def commit_rate(cached: bool) -> float:
        nonlocal is_cached
        if cached and not is_cached:
            define_table(stage.reader, "sales").expect_state("fresh")
        elif is_cached and not cached:
            stage.reader.simple("SELECT uncache_table('sales')")
        is_cached = cached
        return pgbench(stage.target, SMALL_COMMITS, "prepared", seconds=SLICE_SECONDS)

    commit_rate(False)  # To warm up.
    off, on = interleave(partial(commit_rate, False), partial(commit_rate, True),
                         rounds=2 * ROUNDS)
    table.row("prepared", off, on, ratio(on, off), min(ratios(on, off)), max(ratios(on, off)))
