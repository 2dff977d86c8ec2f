"""The time saved on a skewed workload ten times the budget, beside what LRU would save."""

import random
from collections import OrderedDict
from dataclasses import dataclass
from functools import partial

from .counters import define
from .measure import Table, milliseconds
from .server import Session, running_server

RESULTS = 1000
REQUESTS = 20_000
QUERY = "SELECT id, digest FROM items WHERE result = $1 AND wanted"
SETTINGS = ["cachemgr.max_disk=0", "cachemgr.background=off", "max_parallel_workers_per_gather=0"]

# The rows that a result has, and those that it reads in vain.
SHAPES = {
    "equal": ("1000", "0"),
    "sizes vary": ("100 * 30 ^ random()", "0"),
    "costs vary too": ("100 * 30 ^ random()", "100 * 100 ^ random()"),
}


@dataclass(frozen=True)
class Result:
    size: int
    milliseconds: float


def load(session: Session, kept: str, skipped: str) -> None:
    session.simple(f"""SELECT setseed(0.5);
        CREATE TABLE shapes AS SELECT result, ({kept})::int AS kept, ({skipped})::int AS skipped
                               FROM generate_series(0, {RESULTS - 1}) result;
        CREATE TABLE items AS SELECT result, id, id <= kept AS wanted, md5(random()::text) AS digest
                              FROM shapes, generate_series(1, kept + skipped) id;
        CREATE INDEX ON items (result); ANALYZE""")
    session.prepare(QUERY)


def statistic(session: Session, column: str) -> int:
    return int(session.row(f"SELECT {column} FROM cachemgr_stats")[0])


def measure_results(shape: tuple[str, str]) -> list[Result]:
    with running_server(extra_settings=SETTINGS) as target, target.connect() as session:
        load(session, *shape)
        times = [min(milliseconds(partial(session.prepared, result)) for _ in range(3))
                 for result in range(RESULTS)]
        define(session, "items", QUERY)
        used = [statistic(session, "memory_bytes")]
        for result in range(RESULTS):
            session.simple(f"SELECT refresh_query('items', '{{{result}}}')")
            used.append(statistic(session, "memory_bytes"))
    return [Result(after - before, time) for before, after, time in zip(used, used[1:], times)]


def hits_of_cache(shape: tuple[str, str], budget: int, requests: list[int]) -> list[int]:
    settings = [*SETTINGS, f"cachemgr.max_memory={budget // 1024}kB"]
    hits: list[int] = []
    with running_server(extra_settings=settings) as target, target.connect() as session:
        load(session, *shape)
        define(session, "items", QUERY)
        for result in requests:
            session.prepared(result)
            if statistic(session, "hits") > len(hits):
                hits.append(result)
    return hits


def hits_of_lru(results: list[Result], budget: int, requests: list[int]) -> list[int]:
    """An ideal one, which loses nothing to fragmentation."""
    kept: OrderedDict[int, int] = OrderedDict()
    hits = []
    for result in requests:
        if result in kept:
            hits.append(result)
        kept[result] = results[result].size
        kept.move_to_end(result)
        while sum(kept.values()) > budget:
            kept.popitem(last=False)
    return hits


def run() -> None:
    table = Table("Eviction: share of the queries' time that hits cover, Zipf requests", "results",
                  ["LRU", "cachemgr", "ratio"])
    requests = random.Random(1).choices(range(RESULTS), k=REQUESTS,
                                        weights=[1 / (rank + 1) for rank in range(RESULTS)])
    for name, shape in SHAPES.items():
        results = measure_results(shape)
        budget = sum(result.size for result in results) // 10
        total, lru, cache = (sum(results[result].milliseconds for result in each) for each in (
            requests, hits_of_lru(results, budget, requests),
            hits_of_cache(shape, budget, requests)))
        table.row(name, lru / total, cache / total, cache / lru)
