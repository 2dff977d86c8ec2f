-- Hashes do not compress, so that the tables and results are several times the cache's budget.
CREATE FUNCTION noise(seed int, length int) RETURNS text IMMUTABLE LANGUAGE sql
    RETURN (SELECT left(string_agg(md5(seed || ' ' || i), ''), length)
            FROM generate_series(0, length / 32) i);

CREATE TABLE customers (id int PRIMARY KEY, region text, credit numeric(12, 2));
INSERT INTO customers SELECT id, 'region ' || id % 12, id * 1.25 FROM generate_series(0, 499) id;

CREATE TABLE orders (id int PRIMARY KEY, customer int, total numeric(12, 2), note text);
INSERT INTO orders SELECT id, id % 500, id % 977 * 0.37, left(md5(id::text), 20)
FROM generate_series(0, 29999) id;

CREATE TABLE events (id int, kind int, total numeric(12, 2), note text) PARTITION BY RANGE (kind);
CREATE TABLE events_low PARTITION OF events FOR VALUES FROM (0) TO (4);
CREATE TABLE events_high PARTITION OF events FOR VALUES FROM (4) TO (8);
INSERT INTO events SELECT id, id % 8, id % 311, md5(id::text) FROM generate_series(0, 19999) id;
CREATE INDEX ON events (id);

CREATE TABLE documents (id int PRIMARY KEY, body text);
INSERT INTO documents SELECT id, noise(id, 1000) FROM generate_series(0, 7999) id;

CREATE UNLOGGED TABLE visits (id int, total int);
INSERT INTO visits SELECT id, id FROM generate_series(0, 4999) id;

VACUUM ANALYZE;
