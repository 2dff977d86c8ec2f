"""Every feature through every interface, at a small and a large size."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from ..counters import NotMeasured
from ..measure import Table
from ..scans.options import ONLY, is_chosen
from ..server import Target, running_server
from . import definitions, results, tables
from .contest import hold
from .shapes import SHAPES, Shape
from .stage import Case, Stage, Subject, running_stage

# One transaction creates 10,000 views. The worker would take the fills that a case counts.
SETTINGS = ["cachemgr.max_memory=1GB", "cachemgr.background=off", "max_locks_per_transaction=512"]


@dataclass(frozen=True)
class Group:
    name: str
    unit: str
    sizes: tuple[int, int]
    set_up: Callable[[Stage], None]
    cases: dict[str, Case]


def set_up(shape: Shape, subject: Subject, stage: Stage) -> None:
    stage.off.simple(shape.create(stage.size))
    subject.set_up(stage)


def groups() -> Iterator[Group]:
    for kind, subject, cases in (("result", results.SUBJECT, results.cases),
                                 ("table", tables.SUBJECT, tables.cases)):
        for name, shape in SHAPES.items():
            yield Group(f"{kind}/{name}", shape.unit, shape.sizes, partial(set_up, shape, subject),
                        cases(shape))
    yield Group("definitions", "definitions", definitions.SIZES, definitions.set_up,
                definitions.CASES)


def survey(server: Target, group: Group, chosen: list[str]) -> list[str]:
    """Returns what failed."""
    cells: dict[str, list[float | str]] = {name: [] for name in chosen}
    failures = []
    for size in group.sizes:
        with running_stage(server, size) as stage:
            group.set_up(stage)
            for name in chosen:
                try:
                    cells[name] += hold(group.cases[name](stage))
                except NotMeasured as error:
                    cells[name] += ["FAILED", "", ""]
                    failures.append(f"{group.name}/{name} at {size}: {error}")

    table = Table(f"Survey, {group.name}: milliseconds, and each baseline's time over that",
                  group.unit, [column for size in group.sizes
                               for column in (f"{size:,}", "off", "view")])
    for name in chosen:
        table.row(name, *cells[name])
    return failures


def run() -> None:
    work = [(group, chosen) for group in groups()
            if (chosen := [name for name in group.cases if is_chosen(group.name, name)])]
    if not work:
        raise NotMeasured(f"no case matches ONLY={ONLY.pattern}")

    with running_server(extra_settings=SETTINGS) as server:
        failures = [failure for group, chosen in work for failure in survey(server, group, chosen)]
    if failures:
        raise NotMeasured("\n".join(failures))
