"""psycopg 3, which types an integer by its size and leaves a text-format string untyped."""

import os
from contextlib import ExitStack
from functools import partial

import psycopg
from psycopg.types.numeric import Int4, Int8

# Enough for the driver to prepare a statement, and then for the server to try a generic plan.
ROUNDS = 12

TOTALS = "SELECT count(*), sum(amount) FROM orders WHERE "
QUERIES = {
    "integers": TOTALS + "shop = %s AND product = %s AND customer = %s",
    "strings": TOTALS + "status = %s AND note = %s",
    "list": TOTALS + "product = ANY (%s)",
    "rows": "SELECT * FROM orders WHERE shop = %s ORDER BY id",
}
INPUTS = {
    "integers": [(1, 2, 3), (3, 2, 1), (1, 2, 2**40)],
    "strings": [("paid", "note 1"), ("expédié", "note 2")],
    "list": [([1, 2],), ([3, 4, 5],)],
    "rows": [(1,), (2,)],
}

admin = psycopg.connect(autocommit=True)


def hits(name):
    return admin.execute("SELECT hits(%s)", [name]).fetchone()[0]


def compare(name, inputs, read, cached, plain):
    """read(connection, input, round) gives the rows. The cached connections take turns."""
    for _ in range(2):
        admin.execute("CALL change_orders()")
        for turn in range(ROUNDS):
            for values in inputs:
                before = hits(name)
                expected = read(plain, values, turn)
                assert hits(name) == before, "a hit with the cache off"
                actual = read(cached[turn % len(cached)], values, turn)
                assert expected and actual == expected, f"other rows for {values}, round {turn}"
                assert hits(name) - before == min(turn, 1), f"hits for {values}, round {turn}"


def check(title, name, inputs, read, *, pooled=False, generic=False):
    # pgbouncer does not carry named statements from one transaction to the next.
    options = {"user": "app", "prepare_threshold": None} if pooled else {}
    hosts = [os.environ["POOLER_HOST"]] * 2 if pooled else [os.environ["PGHOST"]]
    try:
        with ExitStack() as stack:
            def connect(**target):
                return stack.enter_context(psycopg.connect(autocommit=True, **options, **target))

            cached = [connect(host=host) for host in hosts]
            if generic:
                cached[0].execute("SET plan_cache_mode = force_generic_plan")
            compare(name, inputs, read, cached, connect(options="-c cachemgr.enabled=off"))
            if generic:
                plans = cached[0].execute("SELECT max(generic_plans) FROM pg_prepared_statements")
                assert plans.fetchone()[0], "no generic plan"
        print(f"ok      psycopg: {title}")
    except (AssertionError, psycopg.Error) as error:
        print(f"FAILED  psycopg: {title}: {error}")


def raw(query, connection, values, _turn, binary=False):
    """The column types and the bytes of each field, as they arrived."""
    result = connection.execute(query, values, binary=binary).pgresult
    return [
        [(result.ftype(column), result.get_value(row, column)) for column in range(result.nfields)]
        for row in range(result.ntuples)
    ]


def integer_types(connection, values, turn):
    cast = (int, Int4, Int8)[turn % 3]
    return raw(QUERIES["integers"], connection, [cast(value) for value in values], turn)


def string_types(connection, values, turn):
    return raw(QUERIES["strings"].replace("%s", ("%t", "%b")[turn % 2]), connection, values, turn)


def both_formats(connection, values, turn):
    return raw(QUERIES["rows"], connection, values, turn, binary=turn // 3 % 2 == 1)


def in_pieces(connection, values, turn):
    # A cursor that could scroll runs the ordinary plan.
    cursor = connection.cursor("pieces", binary=turn % 2 == 1, scrollable=False)
    with connection.transaction(), cursor:
        cursor.itersize = 70
        return list(cursor.execute(QUERIES["rows"], values))


def as_tenant(connection, tenant, turn):
    with connection.transaction():
        connection.execute(f"SET LOCAL app.tenant = {tenant}")
        return raw(QUERIES["rows"], connection, [1], turn)


for name, query in QUERIES.items():
    check(name, name, INPUTS[name], partial(raw, query))
    check(f"{name}, binary", name, INPUTS[name], partial(raw, query, binary=True))
    check(f"{name}, generic plan", name, INPUTS[name], partial(raw, query), generic=True)
check("integer types share an entry", "integers", INPUTS["integers"][:2], integer_types)
check("string types share an entry", "strings", INPUTS["strings"], string_types)
check("text and binary share an entry", "rows", INPUTS["rows"], both_formats)
check("fetch size", "rows", INPUTS["rows"], in_pieces)
check("tenants through pgbouncer", "rows", [0, 1, 2], as_tenant, pooled=True)
