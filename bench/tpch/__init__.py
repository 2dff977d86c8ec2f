"""The queries of TPC-H with every table cached, beside the heap with its indexes.

The schema and the queries come from the Transaction Processing Performance Council's benchmark.
The data and the method are not its own, so these are not TPC-H results, nor comparable to any.
"""

import os
import re
from functools import partial
from pathlib import Path
from statistics import geometric_mean

from ..counters import NotMeasured, Watch, define_table
from ..measure import ROUNDS, Samples, Table, interleave, latency, ratio
from ..scans.answers import difference_from_heap
from ..scans.options import ONLY
from ..server import Session, running_server

SCALE = float(os.environ.get("SCALE", "0.5"))
TABLES = ("region", "nation", "supplier", "part", "partsupp", "customer", "orders", "lineitem")
HERE = Path(__file__).parent

# Both sides have all of their data in memory. Compiling would cost the heap more than it saves.
SERVER_SETTINGS = [f"shared_buffers={256 + round(1800 * SCALE)}MB",
                   f"cachemgr.max_memory={256 + round(800 * SCALE)}MB", "jit=off"]


def read_queries() -> dict[str, str]:
    text = (HERE / "queries.sql").read_text().replace(":scale", str(SCALE))
    return dict(re.findall(r"/\* (\w+) \*/\n(.+?);", text, re.DOTALL))


def measure(query: str, heap: Session, cached: Session, watches: list[Watch]) -> list[Samples]:
    """Raises NotMeasured if no cached table is read, or the answers differ or are empty."""
    answer = cached.simple(query)  # Also the warm-up.
    if difference := difference_from_heap(answer, heap.simple(query), parallel=False):
        raise NotMeasured(f"the answer is not the heap's: {difference}")
    if answer.ntuples == 0:
        raise NotMeasured("the answer is empty")
    for watch in watches:
        watch.change()
    times = interleave(*(partial(latency, partial(side.simple, query)) for side in (heap, cached)))
    changes = [watch.change() for watch in watches]
    if sum(change.hits for change in changes) < ROUNDS or any(change.misses for change in changes):
        raise NotMeasured(f"expected nothing but hits, got {dict(zip(TABLES, changes))}")
    return times


def run() -> None:
    queries = {name: query for name, query in read_queries().items() if ONLY.search(name)}
    if not queries:
        raise NotMeasured(f"no query matches ONLY={ONLY.pattern}")

    failed = []
    with (running_server(extra_settings=SERVER_SETTINGS) as target,
          target.uncached.connect() as heap, target.connect() as cached):
        target.psql(f"--set=scale={SCALE}", f"--file={HERE / 'data.sql'}")
        watches = [define_table(cached, name) for name in TABLES]
        for processes in 1, 2:
            for session in heap, cached:
                session.simple(f"SET max_parallel_workers_per_gather = {processes - 1}")
            table = Table(f"Queries after TPC-H: milliseconds, scale {SCALE:g}, processes:"
                          f" {processes}", "query", ["heap", "cached", "speed-up"])
            speedups = []
            for name, query in queries.items():
                try:
                    off, on = measure(query, heap, cached, watches)
                except NotMeasured as error:
                    failed.append(f"{name} ({error})")
                    continue
                speedups.append(ratio(off, on))
                table.row(name, off, on, speedups[-1])
            if len(speedups) == len(queries):
                table.row("geometric mean", "", "", geometric_mean(speedups))
                table.row("least", "", "", min(speedups))
    if failed:
        raise NotMeasured(", ".join(failed))
