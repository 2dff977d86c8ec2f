"""The cost of matching: by number of definitions, for complex queries, and with parameters."""

from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import count

from .accounts import BRANCHES, create_accounts, define_many, definition
from .counters import Counts, Watch, define
from .measure import CLIENTS, PROTOCOLS, Table, interleave, latency, pgbench, ratio, typical
from .server import Session, Target, running_server

ACCOUNTS = 20_000
DEFINITION_COUNTS = (10, 100, 1000, 10_000)
DEPTH = 20

_serial = count()


def unseen(query: str) -> str:
    """A backend remembers how a text matched, so real matching needs a new text every time."""
    return f"/* {next(_serial)} */ {query}"


def planning_time(session: Session, query: str) -> float:
    """Microseconds in the planner and its hook, which is where matching happens."""
    def sample() -> float:
        plans, = session.row(f"EXPLAIN (SUMMARY, FORMAT JSON) {unseen(query)}")
        return float(plans[0]["Planning Time"]) * 1000
    return typical(sample)


def statement_time(session: Session, query: str) -> float:
    """Microseconds for the round trip, which includes any work put off until execution."""
    return latency(lambda: session.simple(unseen(query))) * 1000


def check_outcome(watch: Watch, query: str, hits: bool) -> None:
    watch.change()
    watch.session.simple(unseen(query))
    watch.expect(Counts(hits=int(hits)))


def database_with_definitions(target: Target, definitions: int) -> Target:
    database = replace(target, database=f"with_{definitions}")
    target.psql("-c", f"CREATE DATABASE {database.database}")
    with database.connect() as session:
        session.simple("CREATE EXTENSION cachemgr")
        create_accounts(session, ACCOUNTS)
        define_many(session, definitions, lazy=True)
        session.simple("VACUUM (ANALYZE)")
        session.simple(definition(0))
    return database


def by_number_of_definitions(target: Target) -> None:
    cases = [
        ("whole hit", definition(0), True),
        ("partial hit", f"SELECT max(total) FROM ({definition(0)}) AS kinds", True),
        ("near miss", definition(-2), False),
        ("unrelated", "SELECT balance FROM accounts WHERE id = 7", False),
    ]
    table = Table("Matching: microseconds, by number of definitions on the table", "query",
                  [*(f"{n:,}" for n in DEFINITION_COUNTS), "most over fewest"])
    with ExitStack() as stack:
        sessions = [stack.enter_context(database_with_definitions(target, n).connect())
                    for n in DEFINITION_COUNTS]
        watches = [Watch(session, "d0") for session in sessions]
        for label, query, hits in cases:
            for watch in watches:
                check_outcome(watch, query, hits)
            for what, timer in ("planning", planning_time), ("statement", statement_time):
                times = interleave(*(partial(timer, session, query) for session in sessions))
                table.row(f"{label}, {what}", *times, ratio(times[-1], times[0]))


def self_join(condition: str) -> str:
    joins = " ".join(f"JOIN accounts a{n} ON {condition.format(this=n, previous=n - 1)}"
                     for n in range(2, DEPTH + 1))
    return f"SELECT a1.kind, sum(a{DEPTH}.balance) FROM accounts a1 {joins} GROUP BY a1.kind"


def stacked_views(session: Session) -> str:
    below = "accounts"
    for n in range(1, DEPTH + 1):
        session.simple(f"CREATE VIEW level{n} AS"
                       f" SELECT id, kind, balance + {n} AS balance FROM {below} WHERE id <> {n}")
        below = f"level{n}"
    return f"SELECT kind, sum(balance) FROM {below} GROUP BY kind"


def complex_queries(target: Target, cached: Session) -> None:
    queries = {
        f"{DEPTH}-way self-join, chain": self_join("a{this}.id = a{previous}.parent"),
        f"{DEPTH}-way self-join, star": self_join("a{this}.id = a1.parent"),
        f"views {DEPTH} deep": stacked_views(cached),
    }
    table = Table("Matching: microseconds of planning, complex queries", "query",
                  ["cache off", "hit", "ratio"])
    with target.uncached.connect() as plain:
        for label, query in queries.items():
            check_outcome(define(cached, label, query), query, hits=True)
            off, hit = interleave(partial(planning_time, plain, query),
                                  partial(planning_time, cached, query))
            table.row(label, off, hit, ratio(hit, off))


def parameters(target: Target, session: Session) -> None:
    # The constant query reads a copy, or it would be one more binding of the other definition.
    session.simple("CREATE TABLE accounts_copy AS TABLE accounts")
    query = "SELECT kind, sum(balance), count(*) FROM {} WHERE branch = {} GROUP BY kind".format
    constant = define(session, "constant", query("accounts_copy", 7))
    bound = define(session, "bound", query("accounts", "$1"))
    for branch in range(1, BRANCHES + 1):
        for _ in range(2):  # A definition that is never hit stops filling.
            session.simple(query("accounts", branch))
    bound.expect(Counts(hits=BRANCHES, misses=BRANCHES, fills=BRANCHES))

    table = Table(f"Matching: hits a second, {CLIENTS} clients", "protocol",
                  ["no parameter", f"{BRANCHES} bindings", "ratio"])
    choose = f"\\set branch random(1, {BRANCHES})\n"
    for protocol in PROTOCOLS:
        fixed, varying = interleave(
            partial(pgbench, target, choose + query("accounts_copy", 7), protocol, constant),
            partial(pgbench, target, choose + query("accounts", ":branch"), protocol, bound))
        table.row(protocol, fixed, varying, ratio(varying, fixed))


def key_lookup(target: Target, session: Session) -> None:
    session.simple("""CREATE VIEW families AS
                      SELECT child.id, child.balance, parent.balance AS parent_balance
                      FROM accounts child JOIN accounts parent ON parent.id = child.parent""")
    watch = define(session, "families", "SELECT * FROM families")
    check_outcome(watch, "SELECT * FROM families", hits=True)

    table = Table(f"Matching: key lookups a second through a cached view, {CLIENTS} clients",
                  "protocol", ["cache off", "cache on", "ratio", "read from"])
    script = f"\\set id random(1, {ACCOUNTS})\nSELECT * FROM families WHERE id = :id"
    for protocol in PROTOCOLS:
        off, on = interleave(partial(pgbench, target.uncached, script, protocol),
                             partial(pgbench, target, script, protocol))
        table.row(protocol, off, on, ratio(on, off), "cache" if watch.change().hits else "index")


def run() -> None:
    with running_server() as target, target.connect() as session:
        by_number_of_definitions(target)
        create_accounts(session, ACCOUNTS)
        for part in complex_queries, parameters, key_lookup:
            part(target, session)
            session.simple("SELECT clear_cache()")
