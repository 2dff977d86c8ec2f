-- A scan that has moved on from a changed page does not keep it pinned.
\i sql/helpers/compare.sql
CREATE EXTENSION pg_buffercache;

CREATE TABLE t (id int, v int) WITH (fillfactor = 50, autovacuum_enabled = off);
INSERT INTO t SELECT id, 0 FROM generate_series(1, 2000) id;
SELECT cache_table('t');
UPDATE t SET v = 1 WHERE id = 1;
CREATE VIEW pins AS
SELECT relblocknumber FROM pg_buffercache
WHERE relfilenode = pg_relation_filenode('t') AND pinning_backends > 0;

CREATE FUNCTION pinned() RETURNS bigint[] LANGUAGE sql
    RETURN ARRAY(TABLE pins);
SELECT counter('SELECT id FROM t', 'Rows From Heap') BETWEEN 1 AND 200 AS reads_one_page;
SELECT id, pinned() FROM t WHERE id IN (5, 1500);
