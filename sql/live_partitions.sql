-- A write to one partition costs that partition only.
\i sql/helpers/compare.sql

CREATE TABLE p (id int, k int, v int) PARTITION BY LIST (k);
CREATE TABLE p0 PARTITION OF p FOR VALUES IN (0);
CREATE TABLE p1 PARTITION OF p FOR VALUES IN (1);
CREATE TABLE rest PARTITION OF p DEFAULT PARTITION BY RANGE (id);
CREATE TABLE rest_all PARTITION OF rest DEFAULT;
INSERT INTO p SELECT i, i % 3, i FROM generate_series(1, 3000) i;
CREATE UNIQUE INDEX ON p (id, k);
ANALYZE p;
SELECT cache_query('SELECT sum(v) FROM p WHERE k = $1', 'by_key');

-- Two probes, so that every entry has had a hit before the next write.
CREATE VIEW checked AS
SELECT string_agg(probe(query), ' ' ORDER BY k) AS keys_0_1_2, bool_and(probe(query) = 'hit') AS then_hits
FROM generate_series(0, 2) k, format('SELECT sum(v) FROM p WHERE k = %s', k) query;
\pset tuples_only
\pset format unaligned
TABLE checked;
INSERT INTO p VALUES (3001, 0, 1);
TABLE checked;
UPDATE p1 SET v = 0 WHERE id = 1;
TABLE checked;
COPY p FROM stdin;
3002	2	5
\.
TABLE checked;

-- These cannot prune.
UPDATE p SET v = 0 WHERE id = 4;
TABLE checked;
DELETE FROM p WHERE id = 3;
TABLE checked;
UPDATE p SET k = 2 WHERE id = 6;
TABLE checked;
UPDATE p SET v = 0 WHERE id < 0;
TABLE checked;
INSERT INTO p VALUES (7, 1, 0) ON CONFLICT (id, k) DO UPDATE SET v = -1;
TABLE checked;
MERGE INTO p USING (VALUES (9)) s (id) ON p.id = s.id WHEN MATCHED THEN DELETE;
TABLE checked;
BEGIN;
SAVEPOINT kept;
UPDATE p SET v = 0 WHERE id = 10;
SAVEPOINT undone;
UPDATE p SET v = 0 WHERE id = 13;
ROLLBACK TO undone;
COMMIT;
TABLE checked;

-- Without the server's counts, every partition that was locked may have been written.
SET track_counts = off;
UPDATE p SET v = 0 WHERE id = 12;
RESET track_counts;
TABLE checked;
BEGIN;
SET LOCAL track_counts = off;
COPY p FROM stdin;
3003	0	5
3004	1	5
3005	2	5
\.
SET LOCAL track_counts = on;
COMMIT;
TABLE checked;
BEGIN;
UPDATE p SET v = 0 WHERE id = 15;
SELECT pg_stat_reset() IS NULL;
COMMIT;
TABLE checked;
TRUNCATE p1;
SELECT probe('SELECT sum(v) FROM p WHERE k = 1'), probe('SELECT sum(v) FROM p WHERE k = 0');

-- A key that had no partition gets one.
SELECT probe('SELECT sum(v) FROM p WHERE k = 5'), probe('SELECT sum(v) FROM p WHERE k = 5');
CREATE TABLE p5 AS SELECT 1 AS id, 5 AS k, 1 AS v;
ALTER TABLE p ATTACH PARTITION p5 FOR VALUES IN (5);
SELECT probe('SELECT sum(v) FROM p WHERE k = 5');

-- A cached table reads only the written partition's changed pages from the heap.
SELECT clear_cache();
SELECT cache_table('p');
UPDATE p SET v = 0 WHERE id = 18;
SELECT counter('SELECT sum(v) FROM p WHERE k = 0', 'Rows From Heap') BETWEEN 1 AND 500,
       counter('SELECT sum(v) FROM p WHERE k <> 0', 'Rows From Heap') = 0,
       compare('SELECT * FROM p');
