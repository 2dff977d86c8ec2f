"""A standby's hits beside the primary's while other tables are written, and its pace of replay."""

import time
from functools import partial
from pathlib import Path

from .counters import NotMeasured, Watch, define, define_table
from .measure import DURATION, ROUNDS, Table, interleave, pgbench, ratio, ratios, running_pgbench
from .server import Session, Target, running_server, running_standby

ROWS = 1_000_000
COMMITS_PER_SECOND = 2000
RESULT = "SELECT region, sum(price) FROM sales GROUP BY 1"
SCAN = "SELECT count(*) FROM sales WHERE price > 5 AND id < 100000"
COMMIT = f"""\\set id random(1, {ROWS})
UPDATE other SET n = n + 1 WHERE id = :id"""
BULK = "UPDATE other SET n = n + 1"


def wait_until(standby: Session, function: str, position: str) -> None:
    while not standby.row(f"SELECT {function}() >= %s::pg_lsn", position)[0]:
        time.sleep(0.004)


def log_end(primary: Session) -> str:
    return str(primary.row("SELECT pg_current_wal_flush_lsn()")[0])


def processor_milliseconds(session: Session, process: str) -> float:
    pid, = session.row("SELECT pid FROM pg_stat_activity WHERE backend_type = %s", process)
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e6


def compare_hits(primary: Target, standby: Target) -> None:
    table = Table(f"Standby: reads while another table has {COMMITS_PER_SECOND:,} commits a second",
                  "query", ["primary, share hit", "standby, share hit", "primary, rate",
                            "standby, rate", "ratio"], 10)
    with primary.connect() as on_primary, standby.connect() as on_standby:
        for name, query in ("total", RESULT), ("sales", SCAN):
            pgbench(standby, query, "prepared", seconds=1)
            watches = [Watch(session, name) for session in (on_primary, on_standby)]
            reads = [0.0, 0.0]

            def rate(side: int) -> float:
                with running_pgbench(primary, COMMIT, "prepared", DURATION + 1,
                                     f"--rate={COMMITS_PER_SECOND}"), \
                     running_pgbench((primary, standby)[side], query, "prepared", DURATION) as end:
                    count = int(end().split("actually processed: ")[1].split()[0])
                reads[side] += count
                return count / DURATION

            here, there = interleave(partial(rate, 0), partial(rate, 1))
            shares = [f"{watch.change().hits / count:.4f}" for watch, count in zip(watches, reads)]
            table.row(name, *shares, here, there, ratio(there, here))


def compare_replay(primary: Target, cached: Target) -> None:
    table = Table("Standby: milliseconds to replay the same log (target: 1.03)", "writes",
                  ["no library", "cached", "ratio", "lowest", "highest", "launcher's share"], 14)
    with (running_standby(primary, preload=False) as plain, primary.connect() as writer,
          plain.connect() as without, cached.connect() as reader):
        def replay(standby: Session, position: str) -> float:
            start = time.perf_counter()
            standby.simple("SELECT pg_wal_replay_resume()")
            wait_until(standby, "pg_last_wal_replay_lsn", position)
            return (time.perf_counter() - start) * 1000

        for name in "small commits", "bulk":
            times: dict[Session, list[float]] = {without: [], reader: []}
            launcher = processor_milliseconds(reader, "cachemgr launcher")
            for number in range(4 * ROUNDS):
                for standby in times:
                    standby.simple("SELECT pg_wal_replay_pause()")
                if name == "bulk":
                    writer.simple(BULK)
                else:
                    pgbench(primary, COMMIT, "prepared", seconds=2 * DURATION)
                position = log_end(writer)
                for standby in times:
                    wait_until(standby, "pg_last_wal_receive_lsn", position)
                for standby in list(times)[::1 if number % 2 else -1]:
                    times[standby].append(replay(standby, position))
                    time.sleep(0.2)
            launcher = processor_milliseconds(reader, "cachemgr launcher") - launcher
            each = ratios(times[reader], times[without])
            table.row(name, *times.values(), f"{ratio(times[reader], times[without]):.3f}",
                      min(each), max(each), launcher / sum(times[reader]))
        if reader.row("SELECT bool_and(state = 'fresh') FROM cachemgr_entries") != (True,):
            raise NotMeasured("the standby lost its entries")


def run() -> None:
    settings = ["wal_keep_size=4GB", "max_parallel_workers_per_gather=0", "checkpoint_timeout=1h",
                "max_standby_streaming_delay=-1"]
    with running_server(extra_settings=settings) as primary, primary.connect() as session:
        primary.load("sales", ROWS)
        session.simple(f"""CREATE TABLE other (id int PRIMARY KEY, n int) WITH (fillfactor = 45);
                           INSERT INTO other SELECT id, 0 FROM generate_series(1, {ROWS}) id""")
        define(session, "total", RESULT)
        define_table(session, "sales")
        with running_standby(primary) as standby:
            compare_hits(primary, standby)
            compare_replay(primary, standby)
