"""Instructions that the library adds to statements it does not cache, counted by callgrind.

One backend runs a statement a few times and then many times. The difference leaves out start-up,
warm-up and the cost of taking the counts.
"""

import re
from collections.abc import Callable
from itertools import count

from .accounts import create_accounts, define_many
from .counters import Counts, Watch
from .measure import PROTOCOLS, Table
from .server import SANDBOX, Session, running_server

DEFINITIONS = 1000
WARM_UP, SHORT_RUN, LONG_RUN = 50, 100, 600
ACCOUNTS = 1000  # Enough for every execution to have an id, and so a text, of its own.

READ = "SELECT balance FROM accounts WHERE id = $1"
UPDATE = "UPDATE accounts SET balance = balance + 1 WHERE id = $1"

# A label, the statement, the state that it leaves entries in, and cachemgr.auto.
CASES = [("point read", READ, "fresh", "off"), ("read, auto on", READ, "fresh", "on"),
         ("update", UPDATE, "stale", "off")]

# Each call of pg_sleep() writes out the count since the previous one, to PREFIX.PID.NUMBER.
DUMP_PREFIX = SANDBOX / "tmp" / "callgrind"
CALLGRIND = ["valgrind", "--tool=callgrind", "--quiet", "--dump-before=pg_sleep",
             f"--callgrind-out-file={DUMP_PREFIX}.%p"]


def instructions_since_last_call(session: Session) -> int:
    session.simple("SELECT pg_sleep(0)")
    dump, = DUMP_PREFIX.parent.glob(f"{DUMP_PREFIX.name}.{session.libpq.backend_pid}.*")
    total = re.findall(r"^totals: (\d+)", dump.read_text(), re.MULTILINE)[0]
    dump.unlink()
    return int(total)


def executor(session: Session, sql: str, protocol: str) -> Callable[[int], object]:
    if protocol == "simple":
        return lambda account: session.simple(sql.replace("$1", str(account)))
    session.prepare(sql)
    return session.prepared


def instructions_each(session: Session, sql: str, protocol: str) -> float:
    execute = executor(session, sql, protocol)
    accounts = count(1)

    def instructions(executions: int) -> int:
        for _ in range(executions):
            execute(next(accounts))
        return instructions_since_last_call(session)

    _, short, long = map(instructions, (WARM_UP, SHORT_RUN, LONG_RUN))
    return (long - short) / (LONG_RUN - SHORT_RUN)


def run() -> None:
    table = Table(f"Overhead: instructions a statement, {DEFINITIONS:,} definitions on the table",
                  "statement", ["no library", "cachemgr", "added"])
    with (running_server(preload=False, wrapper=CALLGRIND) as plain_server,
          running_server(wrapper=CALLGRIND) as cached_server,
          plain_server.connect() as plain, cached_server.connect() as cached):
        create_accounts(plain, ACCOUNTS)
        create_accounts(cached, ACCOUNTS)
        define_many(cached, DEFINITIONS, lazy=False)
        watches = [Watch(cached, name) for name in ("d0", "d1")]

        cached.simple("SET cachemgr.auto_min_duration = '1h'")  # Under callgrind, all is slow.
        for label, sql, state, automatic in CASES:
            cached.simple(f"SET cachemgr.auto = {automatic}")
            for protocol in PROTOCOLS:
                without, with_library = (instructions_each(session, sql, protocol)
                                         for session in (plain, cached))
                for watch in watches:
                    watch.expect(Counts())
                    watch.expect_state(state)
                table.row(f"{label}, {protocol}", without, with_library,
                          f"{with_library / without - 1:+.2%}")
