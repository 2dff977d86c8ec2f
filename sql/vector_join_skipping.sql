-- A join's inner keys let the scan below it skip batches, where their rows could not matter.
\i sql/helpers/compare.sql

CREATE TABLE facts AS
SELECT id, CASE WHEN id <= 9000 THEN id / 100 - 50 END::int2 AS day, id % 10 AS shop, id / 100.0 AS n
FROM generate_series(1, 10000) id;
CREATE TABLE days AS SELECT day::int8, day / 10 AS period FROM generate_series(-60, 60) day;
INSERT INTO days VALUES (NULL, -3);
CREATE TABLE shops AS SELECT shop FROM generate_series(1, 20) shop;
VACUUM ANALYZE facts, days, shops;
SET cachemgr.batch_size = 1000;
SELECT cache_table('facts');
UPDATE facts SET day = -35 WHERE id = 8000;
SET join_collapse_limit = 1;
SET enable_nestloop = off;
CREATE VIEW few_days AS SELECT * FROM days WHERE period = -3;

CREATE TABLE queries AS
SELECT tail, 'SELECT count(*), sum(id) FROM ' || tail AS query FROM unnest(ARRAY[
    'facts JOIN few_days USING (day)',
    'facts WHERE day IN (SELECT day FROM few_days)',
    'few_days LEFT JOIN facts USING (day)',
    'facts JOIN shops USING (shop) JOIN few_days USING (day)',
    'facts LEFT JOIN shops USING (shop) JOIN few_days USING (day)',
    'facts LEFT JOIN few_days USING (day)',
    'facts WHERE NOT EXISTS (SELECT FROM few_days d WHERE d.day = facts.day)',
    'facts JOIN few_days d ON d.day = facts.day + 1',
    'facts JOIN few_days d ON -d.day::numeric = n',
    'facts JOIN few_days USING (day) WHERE random() * id >= 0']) tail;
SELECT tail, compare(query, 'VectorJoin'), counter(query, 'Batches Skipped') > 5 AS skips FROM queries;

-- Each run has bounds of its own.
SELECT compare('SELECT p, (SELECT sum(id) FROM facts JOIN days USING (day) WHERE period = p)
                FROM generate_series(-7, 7) p', 'VectorJoin');

-- They cover the keys that are set aside for later passes.
CREATE TABLE many AS SELECT id FROM generate_series(2000, 8000) id;
ANALYZE many;
SET work_mem = '64kB';
SET hash_mem_multiplier = 1;
SELECT compare(query, 'VectorJoin'), counter(query, 'Temp Written Blocks') > 0 AS spills,
       counter(query, 'Batches Skipped') > 0 AS skips
FROM format('SELECT count(*), sum(n) FROM facts JOIN many USING (id)') query;

SET max_parallel_workers_per_gather = 1;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
SELECT nodes(query), compare(query, 'VectorJoin') FROM queries WHERE tail = 'facts JOIN few_days USING (day)';
