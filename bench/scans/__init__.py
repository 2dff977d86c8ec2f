"""Queries on a cached table, beside the heap and DuckDB, and what the table costs to cache."""

from ..counters import NotMeasured
from . import build, dashboards, options, parity


def run() -> None:
    if not (dashboards.chosen() or parity.chosen() or build.chosen()):
        raise NotMeasured(f"no case matches ONLY={options.ONLY.pattern}")

    failed = dashboards.run()
    if parity.chosen():
        parity.run()
    if build.chosen():
        build.run()
    if failed:
        raise NotMeasured(", ".join(failed))
