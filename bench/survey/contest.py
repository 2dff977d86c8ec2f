"""One case: the work with the cache, and its baselines, timed in turns."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from statistics import median

from ..measure import interleave, milliseconds, ratio, typical
from ..server import Session, Target

# There are hundreds of cases, so each turn is short.
TURN_SECONDS = 0.03

Timer = Callable[[], float]


@dataclass(frozen=True)
class Contest:
    """Each timer does the work once, and returns its milliseconds."""

    cached: Timer
    off: Timer | None = None
    view: Timer | None = None
    # Is given the number of times that `cached` ran, and raises NotMeasured.
    check: Callable[[int], None] = lambda runs: None


def timed(session: Session, sql: str, before: str = "", after: str = "") -> Timer:
    """The statements before and after are not timed."""
    def timer() -> float:
        if before:
            session.simple(before)
        elapsed = milliseconds(partial(session.simple, sql))
        if after:
            session.simple(after)
        return elapsed
    return timer


def first_query(target: Target, sql: str) -> Timer:
    def timer() -> float:
        with target.connect() as session:
            return timed(session, sql)()
    return timer


def hold(contest: Contest) -> list[float | str]:
    """The milliseconds with the cache, and each baseline's time over that."""
    runs = 0

    def counted() -> float:
        nonlocal runs
        runs += 1
        return contest.cached()

    timers = [counted, *filter(None, (contest.off, contest.view))]
    cached, *baselines = interleave(*(partial(typical, timer, TURN_SECONDS) for timer in timers))
    contest.check(runs)
    cells: list[float | str] = [median(cached)]
    for timer in (contest.off, contest.view):
        cells.append(ratio(baselines.pop(0), cached) if timer else "")
    return cells
