-- When the server counts no tuples, a transaction's locks alone tell of its own writes.
\i sql/helpers/setup.sql

CREATE TABLE t WITH (autovacuum_enabled = off) AS SELECT generate_series(1, 10) AS v;
SELECT cache_query('SELECT sum(v) FROM t', 'total');
SET track_counts = off;
BEGIN;
SELECT probe('SELECT sum(v) FROM t');
INSERT INTO t VALUES (100);
SELECT probe('SELECT sum(v) FROM t');
COMMIT;
SELECT probe('SELECT sum(v) FROM t'), probe('SELECT sum(v) FROM t');
