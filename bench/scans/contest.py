"""One query on the heap, the cached table and DuckDB, with the answers checked."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from ..counters import NotMeasured, Watch, define_table
from ..measure import ROUNDS, Samples, interleave, latency, ratio
from ..server import Session, running_server
from .answers import difference_from_duckdb, difference_from_heap
from .duckdb import DuckDB, running_duckdb
from .options import HEAP, ROWS, SERVER_SETTINGS

# The first table is the large one: it is cached, and names the data set.
DataSet = tuple[str, ...]


@dataclass(frozen=True)
class Times:
    cached: Samples
    duckdb: Samples
    heap: Samples | None = None

    @property
    def over_duckdb(self) -> float:
        return ratio(self.duckdb, self.cached)

    @property
    def over_heap(self) -> float | None:
        return ratio(self.heap, self.cached) if self.heap else None


@dataclass(frozen=True)
class Contest:
    cached: Session
    duckdb: DuckDB
    heap: Session
    watch: Watch

    def time(self, query: str) -> Times:
        engines: list[Session | DuckDB] = [self.cached, self.duckdb]
        if HEAP:
            engines.append(self.heap)
        return Times(*interleave(*(partial(latency, partial(engine.simple, query))
                                   for engine in engines)))

    def measure(self, query: str, cores: int, work_mem: str) -> Times:
        """Raises NotMeasured if the cached table is not read, or gives another answer."""
        self.duckdb.simple(f"SET threads = {cores}")
        for session in self.cached, self.heap:
            session.simple(f"""SET max_parallel_workers_per_gather = {cores - 1};
                               SET work_mem = '{work_mem}'""")
        self._check_answers(query, cores > 1 or self._sorts_groups(query))  # Also the warm-up.
        self.watch.change()
        times = self.time(query)
        self.watch.expect_only_hits(ROUNDS)
        return times

    def _sorts_groups(self, query: str) -> bool:
        """That shuffles each group's rows, and so changes a float sum as parallel workers do."""
        plan = self.heap.simple(f"EXPLAIN {query}")
        return any(b"GroupAggregate" in (plan.get_value(row, 0) or b"")
                   for row in range(plan.ntuples))

    def _check_answers(self, query: str, shuffled: bool) -> None:
        answer = self.cached.simple(query)
        if HEAP and (difference := difference_from_heap(answer, self.heap.simple(query), shuffled)):
            raise NotMeasured(f"the answer is not the heap's: {difference}")
        if difference := difference_from_duckdb(answer, self.duckdb.rows(query)):
            raise NotMeasured(f"the answer is not DuckDB's: {difference}")


@contextmanager
def running_contest(tables: DataSet) -> Iterator[Contest]:
    with (running_duckdb() as duckdb, running_server(extra_settings=SERVER_SETTINGS) as target,
          target.connect() as cached, target.uncached.connect() as heap):
        target.load(tables[0], ROWS)
        for table in tables:
            duckdb.copy_table(heap, table)
        yield Contest(cached, duckdb, heap, define_table(cached, tables[0]))
