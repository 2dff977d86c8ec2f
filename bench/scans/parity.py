"""Statements that columns cannot help, which should be no slower than on the heap."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from ..counters import define_table
from ..interfaces import INTERFACES
from ..measure import CLIENTS, ROUNDS, Table, interleave, latency, pgbench, ratio
from ..server import Session, Target, running_server
from .options import ROWS, SERVER_SETTINGS, is_chosen

SMALL_ROWS = 100
PGBENCH_PROTOCOLS = ("simple", "extended", "prepared")

# Sets a case up on one side, and returns what takes a sample in milliseconds.
Timer = Callable[[Target, Session], Callable[[], float]]


@dataclass(frozen=True)
class Case:
    table: str
    timer: Timer
    rounds: int = 3 * ROUNDS  # The differences that matter here are small.


def through(interface: str, query: str) -> Timer:
    return lambda _, session: partial(latency, INTERFACES[interface](session, query))


def key_lookups(protocol: str) -> Timer:
    script = f"\\set id random(1, {ROWS})\nSELECT * FROM sales WHERE id = :id"
    return lambda target, _: lambda: 1000 * CLIENTS / pgbench(target, script, protocol)


KEY_LOOP = f"""DO $$ DECLARE sale sales; BEGIN FOR n IN 1..1000 LOOP
                   SELECT * INTO sale FROM sales WHERE id = n * 7919 % {ROWS} + 1;
               END LOOP; END $$"""

SMALL_QUERIES = {
    "small_all": "SELECT * FROM small",
    "small_filter": "SELECT * FROM small WHERE id = 42",
    "small_groups": "SELECT region, sum(price) FROM small GROUP BY region",
}

CASES = {
    **{f"all_rows, {interface}": Case("sales", through(interface, "SELECT * FROM sales"), ROUNDS)
       for interface in ("COPY", "simple", "binary", "PL/pgSQL")},
    **{f"limit_1, {interface}": Case("sales", through(interface, "SELECT * FROM sales LIMIT 1"))
       for interface in ("simple", "prepared")},
    **{f"key, pgbench {protocol}": Case("sales", key_lookups(protocol), ROUNDS)
       for protocol in PGBENCH_PROTOCOLS},
    "key, 1,000 in PL/pgSQL": Case("sales", through("simple", KEY_LOOP)),
    "key_range, simple": Case("sales", through(
        "simple", "SELECT * FROM sales WHERE id BETWEEN 5000 AND 5099")),
    **{f"{name}, {interface}": Case("small", through(interface, query))
       for name, query in SMALL_QUERIES.items() for interface in ("simple", "prepared")},
}


def chosen() -> dict[str, Case]:
    return {name: case for name, case in CASES.items() if is_chosen("parity", name)}


def run() -> None:
    table = Table(f"Scans, parity: milliseconds, {ROWS:,} sales with a primary key, or"
                  f" {SMALL_ROWS} without", "statement",
                  ["heap", "cached", "cached over heap", "read from"], 28)
    with (running_server(extra_settings=SERVER_SETTINGS) as target,
          target.uncached.connect() as plain, target.connect() as cached):
        target.load("sales", ROWS)
        plain.simple(f"""ALTER TABLE sales ADD PRIMARY KEY (id);
                         CREATE TABLE small AS SELECT * FROM sales WHERE id <= {SMALL_ROWS}""")
        plain.simple("VACUUM (ANALYZE) small")
        watches = {name: define_table(cached, name) for name in ("sales", "small")}

        for name, case in chosen().items():
            timers = case.timer(target.uncached, plain), case.timer(target, cached)
            interleave(*timers, rounds=1)  # To warm up.
            off, on = interleave(*timers, rounds=case.rounds)
            # The planner is free to prefer the heap or the index, as long as the cache was there.
            watch = watches[case.table]
            watch.expect_state("fresh")
            table.row(name, off, on, ratio(on, off), "cache" if watch.change().hits else "heap")
