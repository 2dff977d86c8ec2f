"""The reference scans and two dashboards, on one core and on two."""

from pathlib import Path
from statistics import geometric_mean

from ..counters import NotMeasured
from ..measure import Table
from .chart import bar_chart
from .contest import Contest, DataSet, Times, running_contest
from .options import CHART, ROWS, is_chosen
from .queries import read_queries

GROUPS: dict[DataSet, tuple[str, ...]] = {
    ("sales", "stores"): ("reference", "sales"),
    ("events", "sites", "campaigns"): ("events",),
}
SUMMARIES = {"reference": ("reference",), "sales": ("sales",), "events": ("events",),
             "both dashboards": ("sales", "events")}
CORES = {1: "1 core", 2: "2 cores"}
WORK_MEM = "256MB"  # DuckDB has no limit.
DEFAULT_WORK_MEM = "4MB"

# By group and cores, and then by the query's name.
Results = dict[tuple[str, int], dict[str, Times]]


def chosen_queries(group: str) -> dict[str, str]:
    return {name: query for name, query in read_queries(group).items() if is_chosen(group, name)}


def chosen() -> bool:
    return any(chosen_queries(group) for groups in GROUPS.values() for group in groups)


def measure_group(contest: Contest, group: str, cores: int, failed: list[str]) -> dict[str, Times]:
    table = Table(f"Scans, {group}: milliseconds, {CORES[cores]}, {ROWS:,} rows", "query",
                  ["heap", "DuckDB", "cached", "heap over cached", "DuckDB over cached"], 28)

    def measure(label: str, query: str, work_mem: str) -> Times | None:
        try:
            times = contest.measure(query, cores, work_mem)
        except NotMeasured as error:
            failed.append(f"{group}/{label} on {CORES[cores]}")
            table.row(label, f"FAILED: {error}")
            return None
        table.row(label, times.heap or "-", times.duckdb, times.cached, times.over_heap or "-",
                  times.over_duckdb)
        return times

    queries = chosen_queries(group)
    results = {name: times for name, query in queries.items()
               if (times := measure(name, query, WORK_MEM))}

    # These two are for comparison, and count towards no mean.
    if "many_groups" in queries:
        measure(f"(many_groups, {DEFAULT_WORK_MEM} work_mem)", queries["many_groups"],
                DEFAULT_WORK_MEM)
    floor = contest.time("SELECT 1")
    table.row("(SELECT 1)", floor.heap or "-", floor.duckdb, floor.cached)
    return results


def summarize(results: Results) -> None:
    table = Table("Scans: the peer's time over the cached table's, geometric mean and lowest",
                  "queries", ["count", "heap", "lowest", "DuckDB", "lowest"], 28)
    for label, groups in SUMMARIES.items():
        if not all(chosen_queries(group) for group in groups):
            continue
        for cores in CORES:
            measured = [times for group in groups for times in results[group, cores].values()]
            table.row(f"{label}, {CORES[cores]}", str(len(measured)),
                      *mean_and_lowest([times.over_heap for times in measured if times.over_heap]),
                      *mean_and_lowest([times.over_duckdb for times in measured]))


def mean_and_lowest(ratios: list[float]) -> tuple[float, float] | tuple[str, str]:
    return (geometric_mean(ratios), min(ratios)) if ratios else ("-", "-")


def write_chart(results: Results, path: Path) -> None:
    ratios: dict[str, dict[str, float]] = {}
    for (group, cores), measured in results.items():
        for name, times in measured.items():
            ratios.setdefault(f"{group}/{name}", {})[CORES[cores]] = times.over_duckdb
    path.write_text(bar_chart(f"DuckDB's time over the cached table's, {ROWS:,} rows",
                              list(CORES.values()), ratios))


def run() -> list[str]:
    """Returns the queries that failed, so that one failure does not lose the others' figures."""
    results: Results = {}
    failed: list[str] = []
    for tables, groups in GROUPS.items():
        if wanted := [group for group in groups if chosen_queries(group)]:
            with running_contest(tables) as contest:
                for group in wanted:
                    for cores in CORES:
                        results[group, cores] = measure_group(contest, group, cores, failed)
    if results:
        summarize(results)
        if CHART and not failed:
            write_chart(results, Path(CHART))
    return failed
