-- Privileges and policies apply to a cached table as they do to the heap.
\i sql/helpers/compare.sql

CREATE ROLE regress_table_reader;
CREATE TABLE t AS
SELECT id, CASE WHEN id < 1000 THEN 'mine' ELSE 'theirs' END AS tenant, id % 1000 + 1 - id / 1000 AS divisor,
       CASE WHEN id < 1000 THEN (id % 5)::text ELSE 'secret' END AS s, id * 10 AS salary
FROM generate_series(0, 1999) id;
GRANT SELECT (id, tenant, divisor, s) ON t TO regress_table_reader;
VACUUM ANALYZE t;
SET cachemgr.batch_size = 300;
SELECT cache_table('t');
SET cachemgr.vectorize = force;

SET ROLE regress_table_reader;
SELECT compare('SELECT sum(id) FROM t'), compare('SELECT count(*) FROM t');
SELECT sum(salary) FROM t;
SELECT count(*) FROM t WHERE salary > 0;
SELECT cache_table('t');
SELECT uncache_table('t');
RESET ROLE;

GRANT EXECUTE ON FUNCTION cache_table, uncache_table TO regress_table_reader;
SET ROLE regress_table_reader;
SELECT cache_table('t', replace => true);
SELECT uncache_table('t');
RESET ROLE;

-- The hidden rows share a batch and a dictionary with visible ones, and would raise errors.
CREATE FUNCTION tell(s text) RETURNS boolean LANGUAGE plpgsql IMMUTABLE COST 0.001 AS $$
BEGIN
    IF s = 'secret' THEN
        RAISE NOTICE 'saw %', s;
    END IF;
    RETURN true;
END $$;
CREATE VIEW barrier WITH (security_barrier) AS SELECT id, divisor, s FROM t WHERE tenant || '' = 'mine';
GRANT SELECT ON barrier TO regress_table_reader;
ALTER TABLE t ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON t USING (tenant || '' = current_setting('test.tenant'));
SELECT refresh_table('t');
SET test.tenant = 'mine';
SET ROLE regress_table_reader;
SELECT query, compare(query)
FROM unnest(ARRAY['t', 'barrier']) relation,
     unnest(ARRAY['SELECT count(*) FROM @ WHERE s::int > 2', 'SELECT id FROM @ WHERE 1 / divisor = 1',
                  'SELECT count(*) FROM @ WHERE tell(s)', 'SELECT s::int, sum(7 / divisor) FROM @ GROUP BY 1',
                  'SELECT id FROM @ ORDER BY s::int DESC, id LIMIT 3',
                  'SELECT count(*) FROM @ a JOIN @ b ON a.s::int = b.id']) form,
     replace(form, '@', relation) query;

-- A condition that might leak skips no batch, whether or not a hidden row meets it.
SELECT condition, counter('SELECT id FROM t WHERE ' || condition, 'Batches Skipped')
FROM unnest(ARRAY['s LIKE ''sec%''', 's LIKE ''xyz%''']) condition;

SET test.tenant = 'theirs';
SELECT min(id), max(s) FROM t;
SET row_security = off;
SELECT count(*) FROM t;
RESET row_security;
RESET ROLE;
SELECT count(*) FROM t;

-- A definer who sees few rows does not decide what others see.
SELECT uncache_table('t');
SET ROLE regress_table_reader;
SELECT cache_table('t', '{id,tenant}');
SELECT compare('SELECT count(*) FROM t');
RESET ROLE;
SELECT count(*) FROM t;

-- An aggregate needs its privilege too.
CREATE AGGREGATE total(int) (sfunc = int4pl, stype = int);
REVOKE ALL ON FUNCTION total FROM PUBLIC;
SET ROLE regress_table_reader;
SELECT total(id) FROM t;
RESET ROLE;

SELECT clear_cache();
DROP OWNED BY regress_table_reader;
DROP ROLE regress_table_reader;
