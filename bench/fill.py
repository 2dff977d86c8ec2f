"""What filling an entry adds to the query that misses."""

from .counters import Counts, define
from .measure import ROUNDS, Table, interleave, milliseconds, ratio
from .sales import QUERIES, ROWS, sales_server


def run() -> None:
    table = Table(f"Fill: milliseconds, {ROWS:,} sales", "rows",
                  ["cache off", "miss and fill", "ratio"])
    with sales_server() as target, target.connect() as cached, target.uncached.connect() as plain:
        for name, query in QUERIES.items():
            watch = define(cached, name, query)
            rows = plain.simple(query).ntuples

            def miss_and_fill() -> float:
                cached.simple(query)  # A definition that is never hit stops filling.
                plain.simple("INSERT INTO sales SELECT * FROM sales LIMIT 1")
                elapsed = milliseconds(lambda: cached.simple(query))
                watch.expect(Counts(hits=1, misses=1, fills=1))
                return elapsed

            # A round is a single execution, so more of them are needed than elsewhere.
            off, filling = interleave(lambda: milliseconds(lambda: plain.simple(query)),
                                      miss_and_fill, rounds=3 * ROUNDS)
            table.row(f"{rows:,}", off, filling, ratio(filling, off))
            cached.simple("SELECT clear_cache()")
