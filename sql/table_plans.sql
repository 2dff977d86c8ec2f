-- Which statements read a cached table, and that the others still work.
\i sql/helpers/compare.sql

CREATE TABLE t (id int PRIMARY KEY, k int, s text);
INSERT INTO t SELECT i, i % 10, CASE i WHEN 1 THEN repeat('x', 9000) ELSE i::text END
FROM generate_series(1, 20000) i;
VACUUM ANALYZE t;
SELECT cache_table('t');

SELECT query, nodes(query), probe(query)
FROM unnest(ARRAY[
    'SELECT * FROM t WHERE id = 7',
    'SELECT max(id) FROM t',
    'SELECT * FROM t ORDER BY id DESC LIMIT 3',
    'SELECT k, count(*) FROM t GROUP BY 1',
    'SELECT id FROM t ORDER BY k, id DESC LIMIT 3',
    'SELECT id FROM t WHERE s = ''7'' FOR UPDATE',
    'SELECT ctid, tableoid::regclass, xmax FROM t WHERE s = ''8''',
    'SELECT t FROM t WHERE s = ''7''',
    'SELECT max(pg_column_size(s)), max(pg_column_compression(s)) FROM t',
    'SELECT pg_column_size(m) FROM (SELECT s AS m FROM t WHERE k = 1 OFFSET 0) q LIMIT 1',
    'WITH q AS MATERIALIZED (SELECT s FROM t) SELECT max(pg_column_size(s)) FROM q',
    'SELECT count(*) FROM t TABLESAMPLE SYSTEM (50) REPEATABLE (1)',
    'SELECT k, count(*) FROM t GROUP BY ROLLUP (1)']) query;

CREATE FUNCTION size_of(s text) RETURNS int LANGUAGE sql STABLE RETURN pg_column_size(s);
SELECT max(size_of(s)) < 9000 AS is_compressed FROM t;
ALTER FUNCTION size_of SET search_path = '';
SELECT nodes('SELECT max(size_of(s)) FROM t');

-- An aggregate in C may ask anything of the node that calls it.
CREATE AGGREGATE average(numeric) (sfunc = numeric_avg_accum, stype = internal, finalfunc = numeric_avg);
SELECT nodes('SELECT average(k) FROM t'), compare('SELECT average(k) FROM t');

SET cachemgr.vectorize = off;
SELECT nodes('SELECT k, count(*) FROM t GROUP BY 1'), compare('SELECT k, count(*) FROM t GROUP BY 1');
SET cachemgr.vectorize = force;

-- Rows that nobody asks for raise no errors and call no functions.
CREATE SEQUENCE calls;
SELECT query, compare(query)
FROM unnest(ARRAY[
    'SELECT 1 / (id - 9) FROM t LIMIT 8',
    'SELECT 1 / (id - 9) FROM t LIMIT 9',
    'SELECT id FROM t WHERE 100 / (9 - id) > 0 LIMIT 8',
    'SELECT s::int FROM t WHERE k <> 1 LIMIT 5',
    'SELECT id * 300000000 FROM t LIMIT 7',
    'SELECT EXISTS (SELECT FROM t WHERE 1 / (9 - id) = 1)',
    'SELECT CASE WHEN id > 9 THEN 1 / (SELECT 0) END FROM t LIMIT 9',
    'SELECT count(*) FROM (SELECT 1 / (id - 9) AS x FROM t LIMIT 8) q WHERE x = 0',
    'SELECT sum(1 / k) FILTER (WHERE k > 0) FROM t',
    'SELECT k, 1 / sum(k) FROM t GROUP BY 1 HAVING sum(k) > 0',
    'SELECT k, 1 / (k - 9) FROM t WHERE k < 9 GROUP BY 1',
    'SELECT count(*) FROM t WHERE k > 10 AND 1 / (SELECT 0) < k']) query;
SELECT nextval('calls') FROM t WHERE k = 3 LIMIT 2;
SELECT id, nextval('calls') FROM t ORDER BY k, id LIMIT 2;
SELECT count(*) FROM t WHERE k = 3 AND nextval('calls') > 0;
SELECT currval('calls');

BEGIN;
DECLARE scrolling SCROLL CURSOR FOR SELECT id FROM t WHERE k = 3;
FETCH LAST FROM scrolling;
FETCH BACKWARD 2 FROM scrolling;
DECLARE grouped SCROLL CURSOR FOR SELECT sum(id) FROM t WHERE k = 3;
FETCH ALL FROM grouped;
FETCH BACKWARD ALL FROM grouped;
DECLARE held CURSOR WITH HOLD FOR SELECT k, count(*) FROM t GROUP BY 1 ORDER BY 1;
FETCH 1 FROM held;
DECLARE updating CURSOR FOR SELECT id FROM t WHERE k = 4;
FETCH 2 FROM updating;
UPDATE t SET s = 'current' WHERE CURRENT OF updating RETURNING id;
COMMIT;
FETCH 1 FROM held;
CLOSE held;

-- Only some columns.
SELECT cache_table('t', '{k,id}', replace => true);
SELECT attname FROM cachemgr_columns ORDER BY 1;
SELECT query, compare(query)
FROM unnest(ARRAY['SELECT k, sum(id) FROM t GROUP BY 1', 'SELECT count(*) FROM t',
                  'SELECT count(s) FROM t', 'SELECT k FROM t WHERE s = ''7''']) query;

-- Partitions have their own column order, and are pruned when planning and when running.
CREATE TABLE p (k int, v int, w text) PARTITION BY LIST (k);
CREATE TABLE p0 PARTITION OF p FOR VALUES IN (0);
CREATE TABLE p1 (w text, gone int, v int, k int);
ALTER TABLE p1 DROP gone;
ALTER TABLE p ATTACH PARTITION p1 FOR VALUES IN (1);
CREATE TABLE p2 PARTITION OF p DEFAULT PARTITION BY HASH (v);
CREATE TABLE p20 PARTITION OF p2 FOR VALUES WITH (MODULUS 1, REMAINDER 0);
INSERT INTO p SELECT i % 3, i, i % 4 FROM generate_series(1, 900) i;
VACUUM ANALYZE p;
SELECT cache_table('p', '{k,v}');
SELECT entries, rows FROM cachemgr_entries WHERE name = 'p';
SELECT query, nodes(query), compare(query), counter(query, 'Batches Read')
FROM unnest(ARRAY['SELECT k, sum(v) FROM p GROUP BY 1', 'SELECT sum(v) FROM p WHERE k = 1',
                  'SELECT sum(v) FROM p WHERE k = (SELECT 2)', 'SELECT sum(v) FROM p1',
                  'SELECT v FROM p ORDER BY v DESC LIMIT 2']) query;
CREATE TABLE p3 PARTITION OF p FOR VALUES IN (3);
INSERT INTO p VALUES (3, 1);
ALTER TABLE p DETACH PARTITION p0;
SELECT k, sum(v) FROM p GROUP BY 1 ORDER BY 1;
SELECT nodes('SELECT sum(v) FROM p0');
SET enable_partitionwise_aggregate = on;
SET enable_partitionwise_join = on;
SELECT compare('SELECT k, sum(v) FROM p GROUP BY 1'),
       compare('SELECT a.k, sum(b.v) FROM p a JOIN p b USING (k, v) GROUP BY 1');

CREATE TABLE parent AS SELECT id, k FROM t WHERE id <= 100;
CREATE TABLE child (extra text) INHERITS (parent);
INSERT INTO child SELECT id, k, s FROM t WHERE id <= 50;
CREATE MATERIALIZED VIEW kept AS SELECT k, id FROM parent;
CREATE VIEW totals AS SELECT k, sum(id) FROM kept GROUP BY 1;
SELECT cache_table('parent'), cache_table('kept'), cache_table('totals');
SELECT query, compare(query)
FROM unnest(ARRAY['SELECT sum(id) FROM parent', 'SELECT sum(id) FROM ONLY parent',
                  'SELECT sum(id) FROM kept', 'SELECT * FROM totals WHERE k > 5',
                  'SELECT sum(k) FROM (SELECT k FROM kept UNION ALL SELECT k + 1 FROM parent) q']) query;
DELETE FROM child;
REFRESH MATERIALIZED VIEW kept;
SELECT sum(id) FROM parent UNION ALL SELECT sum(id) FROM kept UNION ALL SELECT sum(sum) FROM totals;
REFRESH MATERIALIZED VIEW kept WITH NO DATA;
SELECT count(*) FROM kept;

-- Values that are stored out of line are handed on more cheaply by the heap.
RESET ALL;
CREATE TABLE documents (id int, kind text, body text);
ALTER TABLE documents ALTER body SET STORAGE EXTERNAL;
INSERT INTO documents SELECT i, 'kind ' || i % 3, repeat(md5(i::text), 100) FROM generate_series(1, 3000) i;
ANALYZE documents;
SELECT cache_table('documents');
SELECT query, probe(query)
FROM unnest(ARRAY['SELECT kind, count(*) FROM documents GROUP BY 1',
                  'SELECT body FROM documents ORDER BY id DESC LIMIT 2']) query;

-- So are values that are compressed in line.
CREATE TABLE notes AS SELECT i AS id, md5(i::text) AS title, repeat(md5(i::text), 200) AS body
FROM generate_series(1, 1000) i;
ANALYZE notes;
SELECT cache_table('notes');
SELECT query, probe(query)
FROM unnest(ARRAY['SELECT max(title) FROM notes', 'SELECT count(*) FROM notes WHERE body LIKE ''a%''',
                  'SELECT title, body FROM notes ORDER BY id DESC LIMIT 2']) query;
