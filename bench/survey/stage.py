"""A database of its own for each group and size, and the cases that results and tables share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import count

from ..counters import Counts, NotMeasured, Watch
from ..interfaces import INTERFACES
from ..measure import milliseconds, running_pgbench, transaction_rate
from ..server import Session, Target
from .contest import Contest, Timer, first_query, timed

NAME = "parcels"
VIEW = "kept"
MANY_CLIENTS = 64


@dataclass(frozen=True)
class Stage:
    target: Target
    size: int
    cached: Session
    off: Session
    viewer: Session  # This one has the cache off too.
    apart: Session  # In a database without the extension.


Case = Callable[[Stage], Contest]


@contextmanager
def database(server: Target, name: str) -> Iterator[Target]:
    server.psql("-c", f"CREATE DATABASE {name}")
    try:
        yield replace(server, database=name)
    finally:
        server.psql("-c", f"DROP DATABASE {name} WITH (FORCE)")


@contextmanager
def running_stage(server: Target, size: int) -> Iterator[Stage]:
    with (database(server, "survey") as target, database(server, "apart") as other,
          target.connect() as cached, target.uncached.connect() as off,
          target.uncached.connect() as viewer, other.uncached.connect() as apart):
        cached.simple("CREATE EXTENSION cachemgr")
        yield Stage(target, size, cached, off, viewer, apart)


def expect_true(session: Session, condition: str) -> None:
    if not session.row(f"SELECT {condition}")[0]:
        raise NotMeasured(f"it is not true that {condition}")


@dataclass(frozen=True)
class Subject:
    """What is cached as NAME, and kept in the materialized view VIEW."""

    contents: str
    define: str
    refresh: str
    uncache: str

    def set_up(self, stage: Stage) -> None:
        stage.off.simple(f"CREATE MATERIALIZED VIEW {VIEW} AS {self.contents}")
        stage.off.simple("VACUUM (ANALYZE)")
        stage.cached.simple(self.define)

    def defining(self, stage: Stage) -> Contest:
        def define() -> float:
            elapsed = timed(stage.cached, self.define, before=self.uncache)()
            Watch(stage.cached, NAME).expect_state("fresh")
            return elapsed

        return Contest(define, view=timed(
            stage.viewer, f"CREATE MATERIALIZED VIEW other AS {self.contents}",
            after="DROP MATERIALIZED VIEW other"))

    def refreshing(self, stage: Stage) -> Contest:
        watch = Watch(stage.cached, NAME)
        entries, = stage.cached.row("SELECT entries FROM cachemgr_entries WHERE name = %s", NAME)
        return Contest(timed(stage.cached, self.refresh),
                       view=timed(stage.viewer, f"REFRESH MATERIALIZED VIEW {VIEW}"),
                       check=lambda runs: watch.expect(Counts(fills=runs * entries)))

    def uncaching(self, stage: Stage) -> Contest:
        # The division fails unless there was something to remove.
        return Contest(timed(stage.cached, f"SELECT 1 / ({self.uncache})::int", after=self.define),
                       view=timed(stage.viewer, "DROP MATERIALIZED VIEW other",
                                  before=f"CREATE MATERIALIZED VIEW other AS {self.contents}"))

    def upkeep(self) -> dict[str, Case]:
        return {"define": self.defining, "refresh": self.refreshing, "uncache": self.uncaching}


@dataclass(frozen=True)
class Read:
    """A query, and the same of the materialized view."""

    query: str
    from_view: str
    hits: bool = True

    def contest(self, stage: Stage, timer: Callable[[Session, Target, str], Timer]) -> Contest:
        # The second hit in one form makes a copy in that form.
        cached = timer(stage.cached, stage.target, self.query)
        for _ in range(2):
            cached()
        watch = Watch(stage.cached, NAME)
        return Contest(cached, timer(stage.off, stage.target.uncached, self.query),
                       timer(stage.viewer, stage.target.uncached, self.from_view),
                       watch.expect_only_hits if self.hits else lambda _: watch.expect(Counts()))

    def through(self, interface: str) -> Case:
        return partial(self.contest, timer=lambda session, _, sql: partial(
            milliseconds, INTERFACES[interface](session, sql)))

    def through_each(self, label: str) -> dict[str, Case]:
        return {f"{label}, {interface}": self.through(interface) for interface in INTERFACES}

    def unseen(self, stage: Stage) -> Contest:
        """A comment makes each text new to the connection."""
        numbers = count()
        return self.contest(stage, lambda session, _, sql: lambda: timed(
            session, f"{sql} /* {next(numbers)} */")())

    def first(self, stage: Stage) -> Contest:
        return self.contest(stage, lambda _, target, sql: first_query(target, sql))

    def crowd(self, stage: Stage) -> Contest:
        """Milliseconds of the whole server for each statement."""
        def run(target: Target, sql: str) -> float:
            with running_pgbench(target, sql, "prepared", 1, f"--client={MANY_CLIENTS}") as finish:
                return 1000 / transaction_rate(finish())

        return self.contest(stage, lambda _, target, sql: partial(run, target, sql))


def read(query: str, hits: bool = True) -> Read:
    return Read(query, query.replace(NAME, VIEW), hits)
