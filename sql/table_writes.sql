-- A cached table under writes and changes of its schema.
\i sql/helpers/compare.sql

CREATE TABLE t (id int PRIMARY KEY, k int, s text) WITH (autovacuum_enabled = off, fillfactor = 90);
INSERT INTO t SELECT i, i % 10, i FROM generate_series(1, 3000) i;
VACUUM ANALYZE t;
SET cachemgr.batch_size = 500;
SELECT cache_table('t');
SET cachemgr.vectorize = force;

CREATE VIEW checked AS
SELECT probe('SELECT * FROM t', true) AS rows, probe('SELECT k, count(*), sum(id) FROM t GROUP BY 1') AS groups,
       CASE width_bucket(counter('SELECT * FROM t', 'Rows From Heap'), '{1,1000}'::int8[])
           WHEN 0 THEN 'none' WHEN 1 THEN 'few' ELSE 'most' END AS from_heap;
TABLE checked;
UPDATE t SET k = 77 WHERE id = 5;
TABLE checked;
DELETE FROM t WHERE id = 1500;
INSERT INTO t VALUES (3001, 1, repeat('toast', 9000));
TABLE checked;

BEGIN;
UPDATE t SET k = -1 WHERE id = 2000;
TABLE checked;
SAVEPOINT before;
DELETE FROM t WHERE k = 2;
TABLE checked;
ROLLBACK TO before;
SELECT count(*), min(k) FROM t;
ROLLBACK;
SELECT count(*), min(k) FROM t;

-- Room that VACUUM frees is used again, and pages that it cuts off come back.
DELETE FROM t WHERE id > 2000 OR id % 2 = 0;
VACUUM t;
SELECT probe('SELECT * FROM t', true) !~ 'WRONG' AS same;
INSERT INTO t SELECT i, 3, 'again' FROM generate_series(4001, 6000) i;
SELECT probe('SELECT * FROM t', true) !~ 'WRONG' AS same;
SELECT refresh_table('t');
TABLE checked;

-- A statement does not see its own writes, nor a cursor later ones.
INSERT INTO t SELECT id + 10000, k, s FROM t;
WITH gone AS (DELETE FROM t WHERE id > 10000 RETURNING id)
SELECT (SELECT count(*) FROM gone) AS gone, count(*) FROM t;
UPDATE t SET k = (SELECT count(*) FROM t x WHERE x.k = t.k) WHERE id IN (1, 11) RETURNING k;
BEGIN;
DECLARE early CURSOR FOR SELECT count(*) FROM t;
DELETE FROM t WHERE id < 100;
SELECT refresh_table('t');
FETCH early;
SELECT count(*) FROM t;
ROLLBACK;
SELECT count(*) FROM t;

BEGIN;
TRUNCATE t;
SELECT count(*) FROM t;
COPY t FROM stdin (FREEZE);
1	1	frozen
\.
SELECT count(*), max(s) FROM t;
ROLLBACK;
SELECT count(*) FROM t;

-- Each change is followed by a read that may fill, and one that must hit.
CREATE FUNCTION after(change text, query text = 'SELECT * FROM t') RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE change;
    RETURN (probe(query) !~ 'WRONG')::text;
END $$;
SELECT after('ALTER TABLE t ADD extra int DEFAULT 7');
SELECT probe('SELECT sum(extra) FROM t') !~ 'WRONG' AS same, compare('SELECT sum(extra) FROM t');
SELECT after('ALTER TABLE t DROP extra, ADD extra text DEFAULT ''x''');
SELECT probe('SELECT max(extra) FROM t') !~ 'WRONG' AS same, compare('SELECT max(extra) FROM t');
SELECT after('ALTER TABLE t ALTER k TYPE numeric USING k / 2.0');
SELECT probe('SELECT sum(k) FROM t') !~ 'WRONG' AS same, compare('SELECT sum(k) FROM t');
SELECT after('ALTER TABLE t ALTER s TYPE text COLLATE "en-x-icu"', 'SELECT id FROM t WHERE s > ''B''');
SELECT after('CLUSTER t USING t_pkey');
SELECT probe('SELECT * FROM t', true) !~ 'WRONG' AS same, compare('SELECT * FROM t', ordered => true);

SELECT cache_table('t', '{id,k}', replace => true);
ALTER TABLE t RENAME k TO kind;
ALTER TABLE t RENAME TO renamed;
SELECT name, query, is_cached('renamed') FROM cachemgr_entries;
SELECT probe('SELECT sum(kind) FROM renamed') !~ 'WRONG' AS same, compare('SELECT sum(kind) FROM renamed');
ALTER TABLE renamed DROP kind;
SELECT name, state, reason FROM cachemgr_entries;
SELECT count(id) FROM renamed;
SELECT cache_table('renamed', replace => true);
TRUNCATE renamed;
SELECT count(*) FROM renamed;
DROP TABLE renamed;
SELECT count(*) FROM cachemgr_entries;
