"""What is cached and what is asked. Every query has one right answer, in one order."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Query:
    """$1 is an integer below `values`. With `storage`, the query has a definition of its own."""

    name: str
    text: str
    values: int
    storage: str | None = None

    def with_literal(self, value: object) -> str:
        return self.text.replace("$1", str(value))

    def define(self, options: str = "") -> str:
        return (f"SELECT cache_query($${self.text}$$, '{self.name}', replace => true,"
                f" storage => '{self.storage}'{options})")


def documents(count: int) -> str:
    return f"SELECT id, body FROM documents WHERE id >= $1 * 20 ORDER BY id LIMIT {count}"


RESULTS = [
    Query("spent", "SELECT count(*), sum(total) FROM orders WHERE customer = $1", 500, "memory"),
    Query("credit", "SELECT id, credit FROM customers WHERE id % 10 = $1 ORDER BY id", 10,
          "memory"),
    Query("of_kind", "SELECT count(*), max(note) FROM events WHERE kind = $1", 8, "disk"),
    Query("page", documents(60), 300, "memory"),
    Query("chapter", documents(700), 20, "memory_and_disk"),
    Query("filed", documents(250), 60, "disk"),
]
PARTS = [
    Query("in_page", f"SELECT count(*), max(body) FROM ({documents(60)}) d WHERE id % 3 = 0", 300),
    Query("in_filed", f"SELECT id FROM ({documents(250)}) d ORDER BY body LIMIT 5", 60),
]
SCANS = [
    Query("grouped", "SELECT customer % 7, count(*), sum(total), min(note) FROM orders"
          " WHERE id > $1 GROUP BY 1 ORDER BY 1", 30000),
    Query("joined", "SELECT region, sum(total) FROM orders o JOIN customers c ON c.id = customer"
          " WHERE total > $1 GROUP BY 1 ORDER BY 1", 300),
    Query("top", "SELECT id, total FROM events WHERE total > $1 ORDER BY total, id LIMIT 20", 300),
    Query("spilled", "SELECT count(*), sum(n) FROM (SELECT note, sum(total) n FROM events"
          " WHERE total > $1 GROUP BY 1) g", 100),
    Query("visited", "SELECT count(*), sum(total) FROM visits WHERE id % 9 <> $1", 9),
]
UNDEFINED = Query("undefined", "SELECT count(*), max(body) FROM documents WHERE id / 100 = $1", 4)
QUERIES = [*RESULTS, *PARTS, *SCANS, UNDEFINED]

# Without an order, so that a cursor stops in the middle of the scan.
STREAM = Query("stream", "SELECT id, total FROM orders WHERE total > $1 LIMIT 2000", 300)

TABLES = {"orders": "memory_and_disk", "customers": "memory", "events": "disk", "visits": "memory"}


def define_table(table: str, options: str = "") -> str:
    return f"SELECT cache_table('{table}', replace => true, storage => '{TABLES[table]}'{options})"


DEFINITIONS = [*(query.define() for query in RESULTS), *map(define_table, TABLES)]

# {0} is a random number. No table grows or shrinks for good.
WRITES = [
    "UPDATE orders SET total = (total + 7) % 400 WHERE id = {0} % 30000",
    "UPDATE orders SET note = left(md5(note), 20)"
    " WHERE id BETWEEN {0} % 30000 AND {0} % 30000 + 50",
    "WITH gone AS (DELETE FROM orders WHERE id = {0} % 30000 RETURNING *)"
    " INSERT INTO orders SELECT id, (customer + 1) % 500, total, note FROM gone",
    "UPDATE events SET kind = (kind + 3) % 8, total = {0} % 311 WHERE id = {0} % 20000",
    "UPDATE customers SET credit = {0} % 1000 WHERE id = {0} % 500",
    "UPDATE visits SET total = {0} % 1000 WHERE id = {0} % 5000",
]
SCHEMA_CHANGES = [
    "ALTER TABLE orders SET (fillfactor = 9{digit})",
    "ALTER TABLE customers RENAME TO clients; ALTER TABLE clients RENAME TO customers",
    "CREATE INDEX passing ON events (kind); DROP INDEX passing",
    "ALTER TABLE events DETACH PARTITION events_high;"
    " ALTER TABLE events ATTACH PARTITION events_high FOR VALUES FROM (4) TO (8)",
    "TRUNCATE visits; INSERT INTO visits SELECT id, id + {digit} FROM generate_series(0, 4999) id",
    "UPDATE documents SET body = noise(id + {digit}, 1000) WHERE id % 1000 = {digit}",
    "GRANT SELECT ON orders TO PUBLIC",
    "VACUUM ANALYZE orders",
]
# After each of these PostgreSQL itself keeps up to a kilobyte, so long-lived backends run none.
NEW_TABLES = [
    "ALTER TABLE customers ALTER region TYPE varchar(2{digit});"
    " ALTER TABLE customers ALTER region TYPE text",
    "CREATE TABLE brief AS SELECT * FROM customers; SELECT cache_table('brief');"
    " SELECT cache_query('SELECT count(*) FROM brief'); DROP TABLE brief",
    "VACUUM FULL customers",
]
