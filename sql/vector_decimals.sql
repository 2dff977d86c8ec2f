-- Numerics of every size and scale, around the points where they stop fitting in an integer.
\i sql/helpers/compare.sql
SET cachemgr.vectorize = force;
SET enable_sort = off;

-- The running total overflows between rows with different places.
CREATE TABLE few AS SELECT unnest('{5000000000.000000001, 5000000000.000000001, 0.5}'::numeric[]) AS n;
VACUUM few;
SELECT cache_table('few');
SELECT sum(n), avg(n) FROM few;

-- The rows of a part have up to so many digits and places. Every third part has one scale.
CREATE TABLE t AS
SELECT id, part, id % 5 AS k,
       (hashint8extended(id, 1) % 10::numeric ^ digits)::int8 * ('1e-' || scale)::numeric AS n,
       (hashint4(id) % 200) * ('5e-' || id % 3)::numeric AS small, hashint8extended(id, 2) >> part % 3 AS i
FROM generate_series(0, 5999) id,
     LATERAL (SELECT id / 200 AS part) p,
     LATERAL (SELECT ('{3,9,15,16,17,18,19}'::int[])[1 + part % 7] AS digits,
                     ('{0,2,9,17,18}'::int[])[1 + part % 5] AS places) d,
     LATERAL (SELECT greatest(places - part % 3 * (id % 2), 0) AS scale) s;
VACUUM ANALYZE t;
SET cachemgr.batch_size = 100;
SELECT cache_table('t');

CREATE VIEW queries AS
SELECT format(form, value) AS query
FROM unnest(ARRAY['n', 'abs(n)', 'small', 'i', 'abs(i)', 'n + small', 'n * small', 'n - i',
                  'CASE WHEN k < 2 THEN n ELSE small END']) value,
     unnest(ARRAY['SELECT sum(%1$s), avg(%1$s) FROM t', 'SELECT part, sum(%s) FROM t GROUP BY 1',
                  'SELECT part / 4, k, avg(%s) FROM t GROUP BY 1, 2',
                  'SELECT part / 2, k, min(%1$s), max(%1$s) FROM t GROUP BY 1, 2',
                  'SELECT min(id), count(*) FROM t GROUP BY %s']) form
UNION ALL
SELECT format('SELECT part, array_agg(%s) FROM t GROUP BY 1', format(form, value))
FROM unnest(ARRAY['n', 'small']) value,
     unnest(ARRAY['round(%s)', 'round(%s, 1)', 'trunc(%s, 17)', 'floor(%s / 3)', 'ceil(%s / 0.07)',
                  'round(%s / 2)', 'round(%s / 3.0)', 'trunc(%s / 1000000007)', '%s::float8',
                  '%s::numeric(38, 9)', '%s > 0.000000001', '%s IN (0, 0.50, 1e17)', '%s < i']) form;
INSERT INTO outcomes SELECT query, compare(query, 'VectorAgg') FROM queries;
CALL recache('t', 3000, false);
INSERT INTO outcomes SELECT query, compare(query, 'VectorAgg') FROM queries;
TABLE summary;
TABLE mismatches;
