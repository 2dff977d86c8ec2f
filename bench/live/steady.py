"""Scans back to back under steady small commits, over the same scans of the quiet table.

A pause would let the cache catch up, so the quiet times are taken only before and after.
"""

import os
import time
from functools import partial
from math import ceil
from statistics import median

from ..counters import NotMeasured, Watch, define_table
from ..measure import Samples, Table, milliseconds, running_pgbench, transaction_rate
from ..scans.answers import difference_from_heap
from ..scans.build import MEBIBYTE
from ..scans.options import ROWS
from .stage import SCANS, Stage
from .writes import SMALL_COMMITS

SECONDS = int(os.environ.get("STEADY", "300"))
QUIET_SECONDS = min(SECONDS / 5, 5)
RATE = 500
PERIODS = 5


def scan_until(stage: Stage, watch: Watch, deadline: float) -> list[Samples]:
    """Returns the times of each scan, of which there is one at least."""
    times: list[Samples] = [[] for _ in SCANS]
    watch.change()
    while not times[0] or time.monotonic() < deadline:
        for samples, query in zip(times, SCANS.values()):
            samples.append(milliseconds(partial(stage.reader.simple, query)))
    watch.expect_hits(sum(map(len, times)))
    return times


def scan_quietly(stage: Stage, watch: Watch) -> list[Samples]:
    stage.settle()
    return scan_until(stage, watch, time.monotonic() + QUIET_SECONDS)


def percentile_95(samples: Samples) -> float:
    return sorted(samples)[ceil(0.95 * len(samples)) - 1]


def check_answers(stage: Stage, watch: Watch) -> None:
    answers = {name: stage.reader.simple(query) for name, query in SCANS.items()}
    watch.expect_hits(len(answers))
    for name, answer in answers.items():
        if difference := difference_from_heap(answer, stage.heap.simple(SCANS[name]), False):
            raise NotMeasured(f"the answer to {name} is not the heap's: {difference}")


def run(stage: Stage) -> None:
    columns = [f"{name.partition('_')[0]} {figure}"
               for name in SCANS for figure in ("ms", "median", "95th")]
    table = Table(f"Live, steady: scans over their quiet median, {SECONDS} s of {RATE} commits a"
                  f" second, {ROWS:,} rows, 1 core (target: 2)", "period",
                  ["scans", *columns, "MiB"], 14)
    watch = define_table(stage.reader, "sales")
    quiet = scan_quietly(stage, watch)
    quiet_medians = [median(samples) for samples in quiet]

    def report(label: str, times: list[Samples]) -> None:
        memory, = stage.reader.row("SELECT memory_bytes FROM cachemgr_stats")
        cells = [cell for samples, base in zip(times, quiet_medians) for cell in
                 (median(samples), median(samples) / base, percentile_95(samples) / base)]
        table.row(label, f"{sum(map(len, times)):,}", *cells, memory / MEBIBYTE)

    report("quiet before", quiet)
    with running_pgbench(stage.target, SMALL_COMMITS, "prepared", SECONDS,
                         f"--rate={RATE}") as finish:
        start = time.monotonic()
        for period in range(1, PERIODS + 1):
            report(f"{period} of {PERIODS}",
                   scan_until(stage, watch, start + SECONDS * period / PERIODS))
        rate = transaction_rate(finish())
    check_answers(stage, watch)  # At once, while some pages still come from the heap.
    report("quiet after", scan_quietly(stage, watch))

    print(f"\nThere were {rate:.0f} commits a second, and the last answers were the heap's.")
    if rate < 0.9 * RATE:
        raise NotMeasured(f"the writers did not keep up {RATE} commits a second")
