"""Whether two contestants gave the same answer."""

from collections.abc import Callable
from math import isclose

from psycopg.pq.abc import PGresult

NULL = "(null)"
FLOAT_TYPES = (700, 701)  # The OIDs of real and double precision.
BOOLEANS = {"true": "t", "false": "f"}

Rows = list[list[str]]


def rows_of(result: PGresult) -> Rows:
    def cell(row: int, column: int) -> str:
        value = result.get_value(row, column)
        return NULL if value is None else value.decode()

    return [[cell(row, column) for column in range(result.nfields)]
            for row in range(result.ntuples)]


def difference_from_heap(cached: PGresult, heap: PGresult, parallel: bool) -> str | None:
    """The text must be the same, but for floats that workers add up in no fixed order."""
    return _difference(rows_of(cached), rows_of(heap),
                       lambda column: parallel and heap.ftype(column) in FLOAT_TYPES)


def difference_from_duckdb(cached: PGresult, duckdb: Rows) -> str | None:
    """DuckDB divides and averages in floating point, so numbers need only be close."""
    return _difference(rows_of(cached),
                       [[BOOLEANS.get(cell, cell) for cell in row] for row in duckdb],
                       lambda column: True)


def _difference(ours: Rows, theirs: Rows, is_inexact: Callable[[int], bool]) -> str | None:
    if len(ours) != len(theirs):
        return f"{len(ours)} rows, not {len(theirs)}"
    for number, (our_row, their_row) in enumerate(zip(ours, theirs), start=1):
        for column, (a, b) in enumerate(zip(our_row, their_row, strict=True)):
            if a != b and not (is_inexact(column) and _are_close(a, b)):
                return f"{a}, not {b}, in row {number}, column {column + 1}"
    return None


def _are_close(a: str, b: str) -> bool:
    try:
        return isclose(float(a), float(b), rel_tol=1e-11)
    except ValueError:
        return False
