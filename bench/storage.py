"""A table many times the size of cachemgr.max_memory, and what cachemgr.auto costs in vain."""

from functools import partial

from .counters import NotMeasured, define_table
from .measure import ROUNDS, Table, interleave, latency, pgbench, ratio
from .scans.options import ROWS
from .scans.queries import read_queries
from .server import running_server

MEMORY_KB = ROWS * 9 // 10_000  # A tenth of what the table takes.

NEVER_REPEATED = """\\set n random(1, 1000000000)
SELECT sum(price) FROM (TABLE sales LIMIT 200000) s WHERE product_id <> :n"""


def scan_from_disk() -> None:
    settings = [f"cachemgr.max_memory={MEMORY_KB}kB", "max_parallel_workers_per_gather=0"]
    with (running_server(extra_settings=settings) as target, target.connect() as cached,
          target.uncached.connect() as heap):
        target.load("sales", ROWS)
        watch = define_table(cached, "sales")
        on_disk, = cached.row("SELECT disk_bytes / 1024 FROM cachemgr_stats")
        if on_disk < 9 * MEMORY_KB:
            raise NotMeasured(f"only {on_disk} kB are on disk")
        table = Table(f"Storage: milliseconds, {on_disk:,} kB on disk, {MEMORY_KB:,} kB of memory",
                      "query", ["heap", "cached", "heap over cached"])
        for name, query in read_queries("reference").items():
            plain, spilled = interleave(*(partial(latency, partial(session.simple, query))
                                          for session in (heap, cached)))
            watch.expect_only_hits(ROUNDS)
            table.row(name, plain, spilled, ratio(plain, spilled))


def never_repeat() -> None:
    with running_server(extra_settings=["cachemgr.auto=on", "jit=off"]) as target:
        target.load("sales", 200_000)
        target.psql("-c", "ALTER ROLE uncached SET cachemgr.auto = off")
        table = Table("Automatic caching: slow queries a second that never repeat", "protocol",
                      ["cache off", "auto on", "ratio"])
        for protocol in "simple", "prepared":
            off, on = interleave(*(partial(pgbench, side, NEVER_REPEATED, protocol)
                                   for side in (target.uncached, target)))
            table.row(protocol, off, on, f"{ratio(on, off):.3f}")


def run() -> None:
    scan_from_disk()
    never_repeat()
