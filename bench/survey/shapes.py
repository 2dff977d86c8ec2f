"""The table parcels, grown in one direction at a time. It always has id, depot and fee."""

from collections.abc import Callable
from dataclasses import dataclass

DEPOTS = 20
COMMON = f"n::bigint AS id, n % {DEPOTS} AS depot, (n * 37 % 9000 / 100.0)::numeric(8, 2) AS fee"


def many_rows(rows: int) -> str:
    return f"""
        CREATE TABLE parcels AS
        SELECT {COMMON}, md5(n::text)::uuid AS tracking,
               (ARRAY['post', 'courier', 'freight'])[n % 3 + 1] AS carrier,
               'Flat ' || n % 977 || ', ' || left(md5(n::text), 9) || ' Street' AS address,
               nullif(n * 13 % 400, 0) / 8.0::float8 AS weight, n % 11 = 0 AS fragile,
               timestamptz '2024-01-01 UTC' + n * interval '47 seconds' AS sent,
               ARRAY[n % 7, n % 31] AS route, jsonb_build_object('floor', n % 9) AS notes
        FROM generate_series(1, {rows}) AS n"""


def many_columns(columns: int) -> str:
    readings = ", ".join(f"(n * {i} % 1000)::{('int', 'smallint', 'real')[i % 3]} AS reading{i}"
                         for i in range(3, columns))
    return f"CREATE TABLE parcels AS SELECT {COMMON}, {readings} FROM generate_series(1, 200) AS n"


def many_partitions(partitions: int) -> str:
    rows = 100
    return f"""
        CREATE TABLE parcels (id bigint, depot int, fee numeric(8, 2)) PARTITION BY RANGE (id);
        {"".join(f'''CREATE TABLE parcels_{i} PARTITION OF parcels
                     FOR VALUES FROM ({i * rows}) TO ({(i + 1) * rows});'''
                 for i in range(partitions))}
        INSERT INTO parcels SELECT {COMMON} FROM generate_series(0, {partitions * rows - 1}) AS n"""


def large_values(kilobytes: int) -> str:
    """Half of the values compress well, and half hardly."""
    return f"""
        CREATE TABLE parcels AS
        SELECT {COMMON}, (SELECT string_agg(md5((n + i % (1 + n % 2 * 1000000))::text), '')
                          FROM generate_series(1, {kilobytes} * 32) AS i) AS manifest
        FROM generate_series(1, 2) AS n"""


@dataclass(frozen=True)
class Shape:
    unit: str
    sizes: tuple[int, int]
    create: Callable[[int], str]
    has_crowd: bool = False  # It is also read by many clients at once.
    is_inline: bool = True  # Otherwise the heap hands on its rows, and not the cached table.


SHAPES = {
    "rows": Shape("rows", (100, 100_000), many_rows, has_crowd=True),
    "columns": Shape("columns", (10, 1000), many_columns),
    "partitions": Shape("partitions", (10, 1000), many_partitions),
    "values": Shape("kB a value", (10, 10_240), large_values, is_inline=False),
}
