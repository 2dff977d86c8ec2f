-- A subquery in an expression runs once for each value of its parameter, where that is the same.
\i sql/helpers/compare.sql

CREATE TABLE t AS
SELECT id, nullif(id % 20, 3) AS k, 'name ' || id % 7 AS s, round(id % 3, id % 2) AS n,
       CASE WHEN id > 3000 THEN 1e30 ELSE 1 END AS vast
FROM generate_series(1, 5000) id;
CREATE TABLE other AS SELECT id, nullif(id % 30, 4) AS k FROM generate_series(1, 90) id;
VACUUM ANALYZE t, other;
SELECT cache_table('t');

CREATE FUNCTION runs(query text) RETURNS int LANGUAGE sql AS $$
    SELECT max(loops::int)
    FROM jsonb_path_query(helper.plan(query, 'ANALYZE'), 'strict $.**."Actual Loops"', silent => true) loops
$$;
SELECT condition, compare(query, 'VectorAgg'), runs(query) < 100 AS runs_few_times
FROM unnest(ARRAY[
    'id > (SELECT avg(o.id) * 50 FROM other o WHERE o.k = t.k)',
    's = (SELECT ''name '' || count(*) FROM other o WHERE o.k::text = right(t.s, 1))',
    'id < (SELECT length(t.n::text) * 1000 FROM other LIMIT 1)',
    'k = 19 OR id > (SELECT 1000 / (19 - t.k) FROM other LIMIT 1)',
    'k NOT IN (SELECT k FROM other WHERE k > 9)',
    '(k IN (SELECT k FROM other WHERE id < 9)) IS NULL',
    'k < (SELECT count(*) FROM other o WHERE o.k = t.k AND o.id < t.id)',
    'k < (SELECT count(*) FROM other o WHERE o.k = t.k AND random() < 2)']) condition,
    format('SELECT count(*), sum(id) FROM t WHERE %s', condition) query;
SELECT compare('SELECT count(*) FROM t WHERE k > (SELECT o.id FROM other o WHERE o.k = t.k)', 'VectorAgg');

-- Volatile calls are all made, however deep they lie.
CREATE SEQUENCE calls;
SELECT count(DISTINCT (SELECT (SELECT nextval('calls') + t.k OFFSET 0) - t.k FROM other LIMIT 1)) FROM t;
SELECT currval('calls');

-- Nothing is left from a run with other parameters, of results or of a hashed subquery.
SELECT compare(format('SELECT * FROM generate_series(1, 4) p, LATERAL (%s OFFSET 0) q', query))
FROM unnest(ARRAY[
    'SELECT sum((SELECT count(*) FROM other o WHERE o.k = t.k AND o.id < p * 20)) FROM t',
    'SELECT sum(id) FROM t WHERE k NOT IN (SELECT k FROM other WHERE k < p * 4)',
    'SELECT id FROM t WHERE vast * vast > 0
                        AND (id + k + k + k + k) % 20 NOT IN (SELECT k FROM other WHERE k < p * 4)']) query;

-- In a join's filter, with a parameter from the hashed side.
SELECT compare(query, 'VectorJoin'), runs(query) < 100 AS runs_few_times
FROM format('SELECT sum(t.id) FROM t JOIN other USING (k)
             WHERE t.id > (SELECT sum(o.id) FROM other o WHERE o.id < other.id)') query;
