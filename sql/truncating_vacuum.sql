-- A VACUUM that cuts pages off has an xid and an exclusive lock, and still outdates nothing.
\i sql/helpers/setup.sql

CREATE TABLE t WITH (autovacuum_enabled = off) AS SELECT generate_series(1, 10) AS v;
BEGIN;
INSERT INTO t SELECT generate_series(1, 5000);
ROLLBACK;
SELECT cache_query('SELECT sum(v) FROM t', 'total'), pg_relation_size('t') AS size \gset
VACUUM t;
SELECT pg_relation_size('t') < :size AS is_shorter, probe('SELECT sum(v) FROM t');
