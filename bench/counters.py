"""Proof, from cachemgr_entries, that a benchmark measured what it says."""

from dataclasses import dataclass

from .server import Session


class NotMeasured(Exception):
    """The cache did not do what the figure would be taken to show."""


@dataclass(frozen=True)
class Counts:
    hits: int = 0
    misses: int = 0
    fills: int = 0


class Watch:
    """Follows one definition's counters. Each check covers the time since the one before."""

    def __init__(self, session: Session, name: str) -> None:
        self.session = session
        self.name = name
        self.last = self._read()

    def _read(self) -> Counts:
        return Counts(*self.session.row(
            "SELECT hits, misses, fills FROM cachemgr_entries WHERE name = %s", self.name))

    def change(self) -> Counts:
        before, now = self.last, self._read()
        self.last = now
        return Counts(now.hits - before.hits, now.misses - before.misses, now.fills - before.fills)

    def expect(self, expected: Counts) -> None:
        change = self.change()
        if change != expected:
            self._fail(f"expected {expected}, got {change}")

    def expect_only_hits(self, at_least: int) -> None:
        change = self.change()
        if change.hits < at_least or change.misses or change.fills:
            self._fail(f"expected nothing but hits, at least {at_least}, got {change}")

    def expect_hits(self, at_least: int) -> None:
        change = self.change()
        if change.hits < at_least:
            self._fail(f"expected at least {at_least} hits, got {change}")

    def expect_no_hits(self) -> Counts:
        change = self.change()
        if change.hits:
            self._fail(f"expected no hits, got {change}")
        return change

    def expect_state(self, expected: str) -> None:
        state, = self.session.row("SELECT state FROM cachemgr_entries WHERE name = %s", self.name)
        if state != expected:
            self._fail(f"expected it to be {expected}, but it is {state}")

    def _fail(self, problem: str) -> None:
        reason, = self.session.row("SELECT reason FROM cachemgr_entries WHERE name = %s", self.name)
        raise NotMeasured(f"definition {self.name}: {problem} (reason: {reason})")


def define(session: Session, name: str, query: str) -> Watch:
    """Caches a query, and watches it from then on."""
    session.row("SELECT cache_query(%s, name => %s)", query, name)
    return Watch(session, name)


def define_table(session: Session, table: str) -> Watch:
    """The same for a table."""
    name, = session.row("SELECT cache_table(%s)", table)
    return Watch(session, name)
