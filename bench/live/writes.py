"""The statements that change sales. Each of them changes the answers that are timed."""

from random import Random

from ..scans.options import ROWS
from ..server import Session

INSERTED, UPDATED = 100, 5

_random = Random(1)


def insert(rows: int) -> str:
    return f"""INSERT INTO sales
               SELECT id, '2023-12-31', id % 200 + 1, id % 50000 + 1, 'north', 'new', id % 47 + 1,
                      id % 99901 * 0.01 + 1, id % 11 * 0.01, id % 100
               FROM (SELECT nextval('sale_ids') AS id FROM generate_series(1, {rows})) AS ids"""


def update(sale: int | str) -> str:
    return f"UPDATE sales SET qty = qty % 50 + 1 WHERE id = {sale}"


def small_write(session: Session) -> None:
    """One insert at the end, and a few updates anywhere, each in a transaction of its own."""
    session.simple(insert(INSERTED))
    for _ in range(UPDATED):
        session.simple(update(_random.randint(1, ROWS)))


# For pgbench: half the transactions insert a row, and half update one anywhere.
SMALL_COMMITS = f"""\\set id random(1, {ROWS})
                    \\if random(0, 1)
                    {insert(1)};
                    \\else
                    {update(":id")};
                    \\endif
                    """
