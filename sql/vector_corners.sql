-- Plans in which vectorized work has to hold back.
\i sql/helpers/compare.sql

CREATE TABLE a AS SELECT id, id % 100 AS k FROM generate_series(1, 5000) id;
CREATE TABLE b AS SELECT id, id % 50 AS k FROM generate_series(1, 300) id;
CREATE TABLE c AS SELECT id * 2 AS id, nullif(id % 3, 0) AS n FROM generate_series(1, 100) id;
CREATE TABLE late AS SELECT 4990 AS id;
ANALYZE a, b, c, late;
SET cachemgr.batch_size = 1024;
SELECT cache_table('a'), cache_table('b'), cache_table('c');
SET cachemgr.vectorize = force;
SET enable_nestloop = off;

-- A column that is computed from the nullable side of one outer join, and made null by another.
SELECT compare(format('SELECT count(*), sum(x) FROM a LEFT JOIN (%s) s USING (id)', side), 'VectorJoin')
FROM unnest(ARRAY[
    'SELECT b.id, coalesce(c.n, 7) AS x FROM b LEFT JOIN c USING (id)',
    'SELECT b.id, coalesce(y, b.k) AS x
     FROM b LEFT JOIN (SELECT id, coalesce(n, 3) AS y FROM c) c USING (id)',
    'SELECT b.id, (c.id IS NULL)::int AS x FROM b LEFT JOIN c ON c.id = b.id WHERE c.id IS NULL']) side;

-- Groups whose only key can have only one value.
SELECT compare(query) FROM unnest(ARRAY[
    'SELECT k, count(*) FROM a WHERE k = 5 GROUP BY k',
    'SELECT k, count(*) FROM a WHERE k = 500 GROUP BY k',
    'SELECT x, count(*) FROM (SELECT 1 AS x FROM a JOIN b USING (id)) s GROUP BY x',
    'SELECT k, id % 2, count(*) FROM a WHERE k = 5 GROUP BY 1, 2',
    'SELECT DISTINCT k FROM a WHERE k = 5']) query;

-- Volatile calls are all made, and in their order, also in subplans and in branches of a union.
CREATE SEQUENCE calls;
CREATE FUNCTION from_start(query text) RETURNS text[] LANGUAGE sql AS $$
    SELECT setval('calls', 1, false);
    SELECT helper.answer(query);
$$;
CREATE VIEW numbered AS SELECT id, (SELECT nextval('calls') WHERE id > 0) AS n FROM a;
SELECT from_start(query) AS answer, expected FROM (VALUES
    ('SELECT max(n) FROM numbered JOIN late USING (id)', 4990),
    ('SELECT max(n) FILTER (WHERE id = 4990) FROM numbered', 4990),
    ('SELECT n FROM numbered ORDER BY id DESC LIMIT 1', 5000),
    ($$SELECT max(n) FROM (SELECT nextval('calls') AS n, id FROM a UNION ALL SELECT 0::int8, id FROM b) u
       JOIN late USING (id)$$, 4990),
    ($$SELECT max(m - n) FROM (SELECT nextval('calls') AS m, nextval('calls') AS n FROM a
                               UNION ALL SELECT 0::int8, 9::int8 FROM b) u$$, -1),
    ($$SELECT max((SELECT nextval('calls') WHERE id > 0) - (SELECT nextval('calls') WHERE k >= 0))
       FROM a$$, -1),
    ($$SELECT count(*) FROM a JOIN late USING (id)
       WHERE (SELECT nextval('calls') WHERE k >= 0) > 4000$$, 1)) cases (query, expected);

-- A role needs the right to call the equality that it joins or groups by.
CREATE ROLE regress_joiner;
GRANT SELECT ON a, b TO regress_joiner;
SELECT nodes('SELECT count(*) FROM a JOIN b ON a.id::int2 = b.id::int2'),
       nodes('SELECT k::int2 FROM a WHERE id = 1 GROUP BY 1');
BEGIN;
REVOKE EXECUTE ON FUNCTION int2eq FROM PUBLIC;
SET LOCAL ROLE regress_joiner;
SAVEPOINT revoked;
SELECT count(*) FROM a JOIN b ON a.id::int2 = b.id::int2;
ROLLBACK TO revoked;
SELECT k::int2 FROM a WHERE id = 1 GROUP BY 1;
ROLLBACK;
DROP OWNED BY regress_joiner;
DROP ROLE regress_joiner;
