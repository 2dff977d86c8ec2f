"""Connections that each repeat random actions, and the actions."""

import random
import re
import time
from collections import Counter
from collections.abc import Callable, Sequence

import psycopg
from psycopg import pq
from psycopg.pq.abc import PGresult

from bench.server import Target

from . import workload
from .workload import Query

Rows = list[list[bytes | None]]
Weights = dict[Callable[["Actor"], None], float]

# What connections may do to each other. Any other error is a failure.
MISHAPS = {"57014": "cancels", "57P01": "terminations", "55P03": "lock timeouts",
           "40P01": "deadlocks", "40001": "serialization failures"}


class StatementError(Exception):
    pass


class Actor:
    """A mortal one may be terminated, and then connects again. The others are only cancelled."""

    def __init__(self, target: Target, name: str, seed: int, actions: Weights,
                 is_mortal: bool = False) -> None:
        self.target, self.name, self.actions, self.is_mortal = target, name, actions, is_mortal
        self.random = random.Random(f"{seed} {name}")
        self.seen: Counter[str] = Counter()
        self.failures: list[str] = []
        self.connect()

    def connect(self) -> None:
        self.session = self.target.connect()
        self.libpq = self.session.libpq
        prepare = [f"PREPARE {query.name} (int) AS {query.text}" for query in workload.QUERIES]
        # Nobody cancels a connection until it has its name.
        self.session.simple("; ".join(["SET lock_timeout = '300ms'", *prepare]))
        self.libpq.exec_(f"SET application_name = '{self.name}'".encode())

    def rows(self, result: PGresult, sql: str) -> Rows:
        if result.status in (pq.ExecStatus.COMMAND_OK, pq.ExecStatus.TUPLES_OK):
            return [[result.get_value(row, column) for column in range(result.nfields)]
                    for row in range(result.ntuples)]
        state = (result.error_field(pq.DiagnosticField.SQLSTATE) or b"").decode()
        if self.libpq.status == pq.ConnStatus.BAD and self.is_mortal:
            state = "57P01"
        if state in MISHAPS:
            self.seen[MISHAPS[state]] += 1
        else:
            self.failures.append(f"{self.name}: {sql}: {result.error_message.decode().strip()}")
        raise StatementError

    def run(self, sql: str) -> Rows:
        return self.rows(self.libpq.exec_(sql.encode()), sql)

    def roll_back(self) -> None:
        """A cancel can hit the ROLLBACK too."""
        while self.libpq.transaction_status != pq.TransactionStatus.IDLE:
            if self.libpq.status == pq.ConnStatus.BAD:
                assert self.is_mortal, f"{self.name} lost its connection: {self.failures[-1:]}"
                self.connect()
            else:
                self.libpq.exec_(b"ROLLBACK")

    def act_until(self, deadline: float) -> None:
        while time.monotonic() < deadline:
            action, = self.random.choices(list(self.actions), list(self.actions.values()))
            try:
                action(self)
                self.seen[action.__name__] += 1
            except (StatementError, psycopg.OperationalError):
                self.roll_back()

    def choose(self, queries: Sequence[Query]) -> tuple[Query, int]:
        """Small values come often and the others seldom, so that there are hits and evictions."""
        query = self.random.choice(queries)
        return query, int(query.values * self.random.random() ** 4)

    def begin(self) -> None:
        workers = self.random.choice([0, 0, 0, 0, 0, 2])
        self.run(f"""BEGIN ISOLATION LEVEL REPEATABLE READ;
                     SET LOCAL max_parallel_workers_per_gather = {workers};
                     SET LOCAL cachemgr.auto = {self.random.random() < 0.3};
                     SET LOCAL work_mem = '{self.random.choice(["64kB", "4MB", "4MB"])}'""")

    def check(self, query: Query, value: int, cached: Rows, binary: int = 0,
              limit: int | None = None) -> None:
        """Compares with the ordinary plan, in the transaction that is open."""
        sql = query.with_literal(value)
        self.run("SET LOCAL cachemgr.enabled = off; SET LOCAL max_parallel_workers_per_gather = 0;"
                 "SET LOCAL work_mem = '16MB'")
        plain = self.rows(self.libpq.exec_params(sql.encode(), [], result_format=binary), sql)
        self.seen["comparisons"] += 1
        if cached != plain[:limit]:
            self.failures.append(f"{self.name}: {sql}: {cached!r:.200} instead of {plain!r:.200}")

    def ask(self, query: Query, value: int, binary: int = 0) -> Rows:
        """Sends the value as a literal, a parameter, or a prepared statement's parameter."""
        values = [str(value).encode()]
        sql = query.with_literal(value)
        match self.random.randrange(3):
            case 0:
                result = self.libpq.exec_params(sql.encode(), [], result_format=binary)
            case 1:
                result = self.libpq.exec_params(query.text.encode(), values, result_format=binary)
            case _:
                result = self.libpq.exec_prepared(query.name.encode(), values, result_format=binary)
        return self.rows(result, sql)

    def write(self) -> None:
        self.run(self.random.choice(workload.WRITES).format(self.random.randrange(10**9)))


def compare(actor: Actor) -> None:
    query, value = actor.choose(workload.QUERIES)
    binary = actor.random.randrange(2)
    actor.begin()
    if actor.random.random() < 0.05:
        actor.write()
    actor.check(query, value, actor.ask(query, value, binary), binary)
    actor.run("COMMIT")


def repeat(actor: Actor) -> None:
    """Hits are cheap, so many can be had for the price of one comparison."""
    query, value = actor.choose([*workload.RESULTS[:4], workload.UNDEFINED])
    actor.begin()
    answers = [actor.ask(query, value) for _ in range(10)]
    actor.check(query, value, actor.random.choice(answers))
    actor.run("COMMIT")


def time_out(actor: Actor) -> None:
    actor.begin()
    actor.run(f"SET LOCAL statement_timeout = {actor.random.randint(1, 6)}")
    actor.ask(*actor.choose(workload.QUERIES))
    actor.run("COMMIT")


def leave_cursor(actor: Actor) -> None:
    """Reads a little, lets others evict and write, reads some more, and ends in some way."""
    query, value = actor.choose([*workload.RESULTS[3:], workload.STREAM])
    hold = actor.random.choice(["WITH HOLD", "", "", ""])
    actor.run("CLOSE ALL")
    actor.begin()
    actor.run(f"SAVEPOINT s; DECLARE c NO SCROLL CURSOR {hold} FOR {query.with_literal(value)}")
    cached = actor.run("FETCH 10 c")
    time.sleep(actor.random.random() * 0.2)
    cached += actor.run("FETCH 20 c")
    actor.check(query, value, cached, limit=30)
    actor.run(actor.random.choice(["COMMIT", "ROLLBACK", "CLOSE c; END", "ROLLBACK TO s; END"]))


def look_at_plan(actor: Actor) -> None:
    query, value = actor.choose(workload.SCANS)
    actor.begin()
    plan = str(actor.run(f"EXPLAIN (ANALYZE) {query.with_literal(value)}"))
    actor.run("COMMIT")
    if re.search("Batches Read: [1-9]", plan):
        is_parallel = re.search("Workers Launched: [1-9]", plan)
        actor.seen["parallel cached scans" if is_parallel else "serial cached scans"] += 1
        actor.seen["spilled aggregates"] += bool(re.search("Rows Spilled: [1-9]", plan))


def hang_up(actor: Actor) -> None:
    """Leaves in the middle of a result."""
    query, value = actor.choose(workload.RESULTS[3:])
    actor.libpq.send_query(query.with_literal(value).encode())
    time.sleep(0.02)
    actor.session.connection.close()
    actor.connect()


def rest(actor: Actor) -> None:
    time.sleep(0.05)


def write(actor: Actor) -> None:
    actor.run("BEGIN")
    actor.write()
    actor.run(actor.random.choice(["COMMIT", "COMMIT", "ROLLBACK"]))


def write_in_two_phases(actor: Actor) -> None:
    name = f"'{actor.random.random()}'"
    actor.run("BEGIN")
    actor.ask(*actor.choose(workload.QUERIES))
    actor.write()
    actor.run(f"PREPARE TRANSACTION {name}")
    time.sleep(0.02)
    actor.run(f"{actor.random.choice(['COMMIT', 'COMMIT', 'ROLLBACK'])} PREPARED {name}")


def change_schema(actor: Actor) -> None:
    actor.run(actor.random.choice(workload.SCHEMA_CHANGES).format(digit=actor.random.randrange(10)))


def make_table(actor: Actor) -> None:
    actor.run(actor.random.choice(workload.NEW_TABLES).format(digit=actor.random.randrange(10)))


def manage(actor: Actor) -> None:
    """Each is one transaction, after which all definitions exist."""
    query, value = actor.choose(workload.RESULTS)
    table = actor.random.choice(list(workload.TABLES))
    options = actor.random.choice(["", ", lazy => true"])
    passing = f"SELECT count(*) + {actor.random.randrange(10**9)} FROM customers"
    actor.run(actor.random.choice([
        query.define(options),
        workload.define_table(table, options),
        f"SELECT uncache_query('{query.name}'); {query.define(options)}",
        f"SELECT uncache_table('{table}'); {workload.define_table(table, options)}",
        f"BEGIN; {query.define()}; {workload.define_table(table)}; ROLLBACK",
        f"SELECT cache_query('{passing}'); {passing}; SELECT uncache_query('{passing}')",
        f"SELECT refresh_query('{query.name}', ARRAY['{value}'])",
        f"SELECT refresh_table('{actor.random.choice(['customers', 'events', 'visits'])}')",
        f"SELECT * FROM explain_cache($${query.with_literal(value)}$$)",
        "SELECT count(*) FROM cachemgr_columns; SELECT count(*) FROM cachemgr_dependencies",
    ]))


def interrupt(actor: Actor) -> None:
    """Signals one of this server's backends, if it is at work."""
    function, victims = actor.random.choice([
        ("pg_cancel_backend", "application_name ~ '^(reader|writer|manager|mortal)'"),
        ("pg_terminate_backend", "application_name ~ '^mortal'"),
        ("pg_terminate_backend", "backend_type IN ('parallel worker', 'cachemgr worker')"),
    ])
    actor.run(f"""SELECT {function}(pid) FROM (
                      SELECT pid FROM pg_stat_activity WHERE state <> 'idle' AND {victims}
                      ORDER BY hashint4(pid + {actor.random.randrange(10**6)}) LIMIT 1) victim""")


def watch(actor: Actor) -> None:
    kinds = actor.run("""
        SELECT CASE WHEN name LIKE 'auto\\_%' THEN 'automatic entries'
                    WHEN disk_bytes > 0 THEN 'entries on disk' ELSE 'entries in memory' END
               || ' with hits'
        FROM cachemgr_entries WHERE hits > 0 AND entries > 0
        UNION SELECT 'background workers' FROM pg_stat_activity
              WHERE backend_type = 'cachemgr worker'""")
    actor.seen.update(kind.decode() for kind, in kinds if kind)


def cast(target: Target, seed: int) -> list[Actor]:
    reading: Weights = {compare: 20, repeat: 8, time_out: 2, leave_cursor: 1, look_at_plan: 1}
    writing: Weights = {write: 1, write_in_two_phases: 0.3, rest: 4}
    # The writer reads enough for its caches to be full early in the run.
    return [
        Actor(target, "reader 1", seed, reading),
        Actor(target, "reader 2", seed, reading),
        Actor(target, "writer", seed, {**writing, compare: 5, repeat: 3}),
        Actor(target, "manager", seed, {manage: 1, change_schema: 0.3, rest: 6}),
        Actor(target, "mortal 1", seed, {**reading, leave_cursor: 6, hang_up: 2}, is_mortal=True),
        Actor(target, "mortal 2", seed, {**reading, **writing, manage: 0.5, make_table: 0.3},
              is_mortal=True),
        Actor(target, "watcher", seed, {interrupt: 1, watch: 0.3, rest: 2}),
    ]
