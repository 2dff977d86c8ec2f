"""Throughput of whole-result hits, beside a materialized view and Pgpool-II's cache."""

from . import pgpool
from .measure import CLIENTS, PROTOCOLS, Table, interleave, pgbench, ratio
from .sales import QUERIES, ROWS, create_report, sales_server


def run() -> None:
    table = Table(f"Hits: transactions a second, {CLIENTS} clients, {ROWS:,} sales", "rows",
                  ["mat. view", "Pgpool-II", "cachemgr", "over the better peer"])
    with (sales_server() as target, target.connect() as session,
          pgpool.running_pgpool(target.uncached) as pool):
        for report in [create_report(session, name) for name in QUERIES]:
            for protocol in PROTOCOLS:
                pgpool.warm_up(pool, report.query, protocol)
                view, pooled, cached = interleave(
                    lambda: pgbench(target.uncached, report.from_view, protocol),
                    lambda: pgpool.pgbench_on_hits(pool, report.query, protocol),
                    lambda: pgbench(target, report.query, protocol, must_hit=report.watch))
                better_peer = [max(pair) for pair in zip(view, pooled)]
                table.row(f"{report.rows:,}, {protocol}", view, pooled, cached,
                          ratio(cached, better_peer))
