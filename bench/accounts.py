"""A small table, and any number of definitions over it."""

from .server import Session

BRANCHES = 100


def create_accounts(session: Session, rows: int) -> None:
    session.simple(f"""
        CREATE TABLE accounts (id int PRIMARY KEY, parent int, branch int, kind int, balance int)
            WITH (fillfactor = 80);
        INSERT INTO accounts
        SELECT n, (n + 1) / 2, n % {BRANCHES} + 1, n / {BRANCHES} % 8, n * 7919::bigint % 100000
        FROM generate_series(1, {rows}) AS n""")
    session.simple("VACUUM (ANALYZE) accounts")


def definition(number: int) -> str:
    """Even numbers give an aggregate, odd ones a plain filter."""
    if number % 2 == 0:
        return ("SELECT kind, sum(balance) AS total, count(*) AS n FROM accounts"
                f" WHERE balance > {number} GROUP BY kind")
    return f"SELECT id, kind, balance FROM accounts WHERE branch = {number}"


def define_many(session: Session, count: int, lazy: bool) -> None:
    """Caches definitions 0 to count - 1, under the names d0, d1 and so on."""
    for first in range(0, count, 500):
        queries = [definition(number) for number in range(first, min(first + 500, count))]
        session.row("SELECT count(cache_query(query, name => 'd' || %s + n - 1, lazy => %s))"
                    " FROM unnest(%s::text[]) WITH ORDINALITY AS list (query, n)",
                    first, lazy, queries)
