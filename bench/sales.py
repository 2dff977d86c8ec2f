"""The sales data set, and three reports whose results have 8, 1,000 and about 100,000 rows."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from .counters import Watch, define
from .server import Session, Target, running_server

ROWS = int(os.environ.get("ROWS", "1000000"))

QUERIES = {
    "by_region": "SELECT region, sum(price) AS revenue, count(*) AS sold"
                 " FROM sales JOIN stores USING (store_id) WHERE active GROUP BY region",
    "by_shelf": "SELECT product_id % 1000 AS shelf, sum(price) AS revenue, count(*) AS sold"
                " FROM sales GROUP BY shelf",
    "by_product": "SELECT product_id, status, sum(price) AS revenue, count(*) AS sold"
                  " FROM sales WHERE status IN ('paid', 'shipped') GROUP BY product_id, status",
}


@dataclass(frozen=True)
class Report:
    """A query that is both cached and kept in a materialized view, under the same name."""

    name: str
    query: str
    rows: int
    watch: Watch

    @property
    def from_view(self) -> str:
        return f"SELECT * FROM {self.name}"


@contextmanager
def sales_server() -> Iterator[Target]:
    with running_server() as target:
        target.load("sales", ROWS)
        yield target


def create_report(session: Session, name: str) -> Report:
    query = QUERIES[name]
    rows = session.simple(f"CREATE MATERIALIZED VIEW {name} AS {query}").command_tuples
    session.simple(f"VACUUM (ANALYZE) {name}")
    return Report(name, query, rows or 0, define(session, name, query))
