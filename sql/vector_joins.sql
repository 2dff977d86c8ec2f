-- Random joins under aggregates and limits, in memory, spilled and in parallel.
\i sql/helpers/awkward.sql

CREATE TABLE plain AS SELECT * FROM t WHERE id % 53 = 0 OR id > 1800 AND id % 19 = 0;
CREATE TABLE cached AS SELECT * FROM t WHERE id % 47 = 1;
CREATE TABLE nothing (LIKE t);
CREATE TABLE wide AS SELECT id, s, n, repeat(md5(id::text), 4) AS filler FROM t WHERE id % 5 > 0;
VACUUM ANALYZE plain, cached, nothing, wide;
SELECT cache_table('cached');

CALL rules('INNER', 'plain; cached');
CALL rules('ON', $$t.i4 = o.i4; t.i2 = o.i8; t.i8 = o.i4; t.id = o.id; t.n = o.n; t.price = o.n; t.n = o.i4;
    t.f8 = o.f8; t.f4 = o.f4; t.s = o.s; t.v = o.s; t.c = o.padded; t.padded = o.padded; t.ci = o.ci;
    t.icu = o.icu; t.u = o.u; t.e = o.e; t.d = o.d; t.tz = o.tz; t.span = o.span; t.di = o.i4; t.dn = o.dn;
    t.id % 100 = o.id; lower(t.s) = lower(o.v); t.id = o.id + 1$$);
CALL rules('KEYS', '<ON>; <ON>; <ON> AND <ON>; <ON> AND t.b = o.b');
CALL rules('SUM', $$count(*); count(o.s); sum(o.n); sum(t.price * o.i2); max(o.s); sum(t.id::int8 * o.id);
                    count(DISTINCT o.i4); min(coalesce(o.d, t.d)); avg(o.i8)$$);
CALL rules('BY', 't.part; o.e; o.v; o.price; t.b, o.b; o.id; o.s IS NULL; coalesce(o.i4, t.i4)');
CALL rules('ALSO', 'true; true; t.id % 3 = 0; (t.id > o.id) IS NOT FALSE; (o.b OR t.b)');

CREATE PROCEDURE run(rounds int) LANGUAGE sql AS $$
    INSERT INTO outcomes
    SELECT query, compare(query, 'VectorJoin')
    FROM generate_series(1, rounds) round,
         unnest(ARRAY[
             'SELECT <SUM>, <SUM> FROM t JOIN <INNER> o ON <KEYS> WHERE <ALSO>',
             'SELECT <BY>, <SUM> FROM t LEFT JOIN <INNER> o ON <KEYS> WHERE <ALSO> GROUP BY ',
             'SELECT count(*), sum(id) FROM t WHERE EXISTS (SELECT FROM <INNER> o WHERE <KEYS>)',
             'SELECT e, sum(n) FROM t WHERE NOT EXISTS (SELECT FROM <INNER> o WHERE <KEYS>) GROUP BY 1',
             'SELECT t.id, o.id, o.n, o.s FROM t LEFT JOIN <INNER> o ON <KEYS> ORDER BY o.i4, 1, 2 LIMIT 30',
             'SELECT <SUM>, sum(p.n) FROM t JOIN <INNER> o ON <KEYS> LEFT JOIN plain p ON p.id = o.i4']) form,
         expand(form, 0 * round) expanded,
         regexp_replace(expanded, '^SELECT (.*), \w+\(.* GROUP BY $', '\&\1') query
$$;
SET enable_nestloop = off;
SET enable_mergejoin = off;
CALL run(25 * :scale);
CALL recache('t', 1500, false);
CALL run(8 * :scale);

INSERT INTO outcomes
SELECT query, compare(query, 'VectorJoin')
FROM unnest(ARRAY['SELECT count(*), sum(o.n) FROM t LEFT JOIN nothing o USING (s)',
                  'SELECT count(*) FROM t WHERE NOT EXISTS (SELECT FROM nothing o WHERE o.n = t.n)']) query;
SELECT count(*) FROM t JOIN nothing USING (id);

SET work_mem = '64kB';
SET hash_mem_multiplier = 1;
CREATE VIEW large_joins AS
SELECT format(form, key) AS query
FROM unnest(ARRAY['t.id = o.id', 't.id = o.id AND t.s = o.s', 't.n = o.n AND t.id % 99 = o.id % 99']) key,
     unnest(ARRAY['SELECT t.e, max(o.filler), sum(t.n), count(*) FROM t JOIN wide o ON %s GROUP BY 1',
                  'SELECT max(o.filler), min(t.s), sum(o.n), count(*) FROM t LEFT JOIN wide o ON %s',
                  'SELECT sum(id) FROM t WHERE NOT EXISTS (SELECT FROM wide o WHERE %s)']) form;
SELECT counter(min(query), 'Temp Written Blocks') > 0 AS spills FROM large_joins;
INSERT INTO outcomes SELECT query, compare(query, 'VectorJoin') FROM large_joins;

SET max_parallel_workers_per_gather = 1;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
CALL recache('t', 100, true);
SELECT nodes('SELECT o.e, sum(t.n) FROM t JOIN plain o USING (i4) GROUP BY 1');
INSERT INTO outcomes SELECT query, compare(query) FROM large_joins;

TABLE summary;
TABLE mismatches;
