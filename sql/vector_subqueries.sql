-- Windows pass from a subquery in FROM to the level above, if that only chooses among its columns.
\i sql/helpers/compare.sql

CREATE TABLE t AS
SELECT id, nullif(id % 1500, 3) AS k, 'name ' || id % 7 AS s, (id % 90 / 4.0)::numeric(6, 2) AS n
FROM generate_series(1, 6000) id;
CREATE TABLE other AS SELECT id, id % 4 AS v FROM generate_series(1, 50) id;
VACUUM ANALYZE t, other;
SELECT cache_table('t');
CREATE VIEW grouped AS SELECT k, max(s) AS s, count(*) AS rows, sum(n) * 2 AS n FROM t GROUP BY 1;
CREATE VIEW guarded WITH (security_barrier) AS SELECT n, s, id, k FROM t WHERE id <> 7;

CREATE TABLE queries AS SELECT unnest(ARRAY[
    'SELECT n, count(*), min(k), max(s) FROM grouped GROUP BY 1',
    'SELECT count(*) FROM grouped',
    'SELECT sum(n) FROM grouped WHERE k < 0',
    'SELECT v, sum(n), max(s) FROM grouped JOIN other ON id = k GROUP BY 1',
    'SELECT id, n FROM guarded ORDER BY id DESC LIMIT 3',
    'SELECT sum(100 / (id - 7)) FROM guarded',
    'SELECT sum(n) FROM guarded WHERE 100 / (id - 7) > 0',
    'SELECT sum(n) FROM (SELECT n, rows FROM grouped UNION ALL SELECT n, k FROM guarded) u',
    'SELECT max(g::text) FROM grouped g',
    'SELECT * FROM generate_series(1, 3) p,
         LATERAL (SELECT max(c), sum(k) FROM (SELECT k, 1, count(*) c FROM t WHERE id > p GROUP BY 1) g) q'
    ]) AS query;
SELECT nodes(query), compare(query) FROM queries;

-- EXPLAIN still counts rows, not windows.
SELECT jsonb_path_query(helper.plan(min(query), 'ANALYZE'),
                        'strict $.** ? (@."Node Type" == "Subquery Scan")."Actual Rows"')::int AS rows
FROM queries WHERE query LIKE 'SELECT n, %';

-- A volatile column is computed for every row, though the level above wants none of them.
CREATE SEQUENCE calls;
SELECT sum(c) FILTER (WHERE id < 0) FROM (SELECT nextval('calls') AS c, k, id FROM t) q;
SELECT currval('calls');

SET work_mem = '64kB';
SET max_parallel_workers_per_gather = 1;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
SELECT compare(query), count(*) FROM queries GROUP BY 1;
