"""Cached tables and results while the table is being written."""

from ..counters import NotMeasured
from ..scans.options import ONLY
from . import first, futile, stampede, steady, writers
from .stage import running_stage

# They share one table, so those that change it most come last.
CASES = {
    "first": first.run,
    "stampede": stampede.run,
    "futile": futile.run,
    "steady": steady.run,
    "writers": writers.run,
}


def run() -> None:
    chosen = [name for name in CASES if ONLY.search(name)]
    if not chosen:
        raise NotMeasured(f"no case matches ONLY={ONLY.pattern}")

    failed = []
    with running_stage() as stage:
        for name in chosen:
            try:
                CASES[name](stage)
            except NotMeasured as error:
                print(f"FAILED: {error}")
                failed.append(name)
            stage.reset()
    if failed:
        raise NotMeasured(", ".join(failed))
