-- All of SELECT can be cached, however it is spelled and wherever it is run.
\i sql/helpers/setup.sql
\pset format unaligned
\pset tuples_only on

CREATE TABLE t AS
    SELECT g AS id, nullif(g % 4, 3) AS k, 'n' || g % 7 AS s, date '2020-01-01' + g AS d,
           ARRAY[g, g + 1] AS a, jsonb_build_object('x', g) AS j
    FROM generate_series(1, 40) g;
ALTER TABLE t ADD PRIMARY KEY (id);
CREATE TABLE u (k, label) AS VALUES (0, 'zero'), (1, 'one'), (5, 'five'), (NULL, 'none');
ANALYZE t, u;
CREATE VIEW v AS SELECT id, k FROM t;
CREATE VIEW barrier WITH (security_barrier) AS SELECT id, k FROM t WHERE k > 0;
CREATE FUNCTION plus(a int, b int = 1) RETURNS int IMMUTABLE RETURN a + b;

-- Each form hits among all the others; defined lazily, it misses and then hits.
-- Only exceptions are listed.
CREATE TABLE forms (query text, outcomes text);
COPY forms (query) FROM stdin;
SELECT FROM t
SELECT NULL, 'unknown' FROM t
SELECT id, id, k AS id FROM t
SELECT * FROM t WHERE false
TABLE t
SELECT t FROM t
SELECT (t).s, (ROW(id, k)).f2 FROM t
VALUES (1, 'a'), (2, NULL)
SELECT * FROM ONLY t, u
SELECT * FROM t JOIN u USING (k)
SELECT x.* FROM t JOIN u USING (k) AS x
SELECT * FROM t NATURAL LEFT JOIN u
SELECT * FROM t RIGHT JOIN u ON t.k = u.k AND id < 9
SELECT * FROM t FULL JOIN u USING (k) FULL JOIN u w USING (k)
SELECT u FROM t LEFT JOIN u USING (k)
SELECT to_json(s) FROM u LEFT JOIN (SELECT k, 1 AS one FROM t) s USING (k)
SELECT * FROM u LEFT JOIN (SELECT k, coalesce(s, '') FROM t) s USING (k)
SELECT * FROM u, LATERAL (SELECT id FROM t WHERE t.k = u.k ORDER BY id LIMIT 2) s
SELECT * FROM u LEFT JOIN LATERAL (SELECT u.label, id FROM t WHERE t.k = u.k) s ON true
SELECT k, count(*), sum(id), avg(id), stddev(id), min(s), max(d) FROM t GROUP BY k HAVING count(*) > 1
SELECT count(DISTINCT s), string_agg(s, ',' ORDER BY id DESC) FILTER (WHERE k = 1) FROM t
SELECT mode() WITHIN GROUP (ORDER BY s), rank(5) WITHIN GROUP (ORDER BY id) FROM t
SELECT json_agg(t ORDER BY id), jsonb_object_agg(id, d) FROM t
SELECT s FROM t GROUP BY id
SELECT k, s, grouping(k, s), count(*) FROM t GROUP BY GROUPING SETS (CUBE (k, s), ())
SELECT count(*) FROM t GROUP BY ()
SELECT (SELECT max(t.id) FROM u LIMIT 1) FROM t
SELECT DISTINCT k, s FROM t
SELECT DISTINCT ON (k) k, id FROM t ORDER BY k NULLS FIRST, id DESC
SELECT id, rank() OVER w, lag(s, 2) OVER (w ROWS 1 PRECEDING) FROM t WINDOW w AS (PARTITION BY k ORDER BY id)
SELECT count(*) OVER (ORDER BY d RANGE BETWEEN '2 days' PRECEDING AND CURRENT ROW EXCLUDE TIES) FROM t
SELECT sum(sum(id)) OVER (ORDER BY k) FROM t GROUP BY k
SELECT s FROM t ORDER BY id % 5 USING >, id LIMIT 7 OFFSET 3
SELECT k FROM t ORDER BY k FETCH FIRST 2 ROWS WITH TIES
SELECT id FROM t LIMIT 0
SELECT id FROM t ORDER BY s COLLATE "POSIX", id LIMIT ALL
SELECT k FROM t UNION SELECT k FROM u UNION ALL SELECT 1.5 ORDER BY 1
SELECT k FROM t INTERSECT ALL SELECT k FROM u
(SELECT k FROM t ORDER BY id LIMIT 9) EXCEPT ALL SELECT k FROM u
WITH c AS (SELECT k FROM t) SELECT count(*) FROM c a JOIN c b USING (k)
WITH c AS MATERIALIZED (TABLE u), unused AS (TABLE t) SELECT (WITH d AS (TABLE c) SELECT max(k) FROM d)
WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT id + 1 FROM r JOIN t ON id = n) TABLE r
WITH RECURSIVE r(n) AS (SELECT 1 UNION SELECT k FROM r JOIN t ON id = n) SEARCH DEPTH FIRST BY n SET o CYCLE n SET c USING p SELECT n, c FROM r ORDER BY o
SELECT * FROM u WHERE EXISTS (SELECT FROM t WHERE t.k = u.k) OR k NOT IN (SELECT id FROM t)
SELECT id FROM t WHERE (k, 'one') = ANY (TABLE u) AND id > ALL (SELECT k FROM u WHERE k < 5)
SELECT id FROM t WHERE (id, k) > (SELECT 3, 1)
SELECT ARRAY(SELECT id FROM t WHERE t.k = u.k ORDER BY id) FROM u
SELECT id, unnest(a), generate_series(1, k) FROM t
SELECT id, e.* FROM t, unnest(a) WITH ORDINALITY e
SELECT r.* FROM t, ROWS FROM (jsonb_each_text(j), generate_series(1, 2)) r
SELECT r.* FROM t, jsonb_to_record(j) r(x int, y text)
SELECT x.* FROM t, xmltable('/e' PASSING xmlelement(NAME e, id) COLUMNS n FOR ORDINALITY, i int PATH '.') x
SELECT a[1], a[1:1], j['x'], j @? '$.x', ARRAY[a, a], a::numeric[] FROM t
SELECT CASE k WHEN 1 THEN 'a' ELSE s END, coalesce(k, 0), nullif(k, 1), least(id, k) FROM t
SELECT k IS NULL, k IS DISTINCT FROM 1, (k > 1) IS UNKNOWN, id BETWEEN SYMMETRIC 9 AND k FROM t
SELECT s LIKE 'n_', s SIMILAR TO 'n[12]', s ~* 'N', k IN (1, 2), k IN (id, 2), 3 = ANY (a) FROM t
SELECT to_char(d, 'Mon'), concat(s, k), format('%s', d), s || id, date_trunc('month', d) FROM t
SELECT plus(id), plus(b => k, a => id) FROM t
SELECT id, current_user, current_date > d, current_schema FROM t
SELECT * FROM v JOIN barrier USING (id) WHERE barrier.k = 1
\.
SELECT count(cache_query(query)) FROM forms;
UPDATE forms SET outcomes = probe(query, query ~ 'ORDER BY [^)]*$');
SELECT bool_and(matches), count(*) FROM verify_cache();
-- One at a time, because a query may be computed from another's entry.
CREATE PROCEDURE each_alone() LANGUAGE plpgsql AS $$
DECLARE
    q text;
BEGIN
    FOR q IN SELECT query FROM forms LOOP
        PERFORM clear_cache(), cache_query(q, lazy => true);
        UPDATE forms SET outcomes = concat_ws(' ', outcomes, probe(q), probe(q)) WHERE query = q;
    END LOOP;
END $$;
CALL each_alone();
SELECT outcomes, query FROM forms WHERE outcomes <> 'hit miss hit' ORDER BY query;

-- Spellings of one query.
SELECT clear_cache();
\set q 'SELECT k, sum(id) FROM t WHERE id > 30 GROUP BY k ORDER BY k'
SELECT cache_query(:'q', 'q');
CREATE VIEW wrapper AS :q;
CREATE VIEW wrapper_of_wrapper (p, q) AS TABLE wrapper;
CREATE TABLE spellings (query text);
COPY spellings FROM stdin;
select K,SUM( ID )from T where(id>30)group by k order by k;
SELECT /* a comment */ "k",\n\tsum(id) FROM "t" -- another\nWHERE id > 30 GROUP BY 1 ORDER BY 1 ASC NULLS LAST
SELECT x.k AS key, sum(x.id) AS total FROM t AS x WHERE x.id > 30 GROUP BY key ORDER BY key
SELECT y, sum(x) FROM t r(x, y) WHERE x > 30 GROUP BY y ORDER BY y
SELECT public.t.k, pg_catalog.sum(id) FROM public.t WHERE id OPERATOR(pg_catalog.>) 30 GROUP BY k ORDER BY k
SELECT ALL k, sum(ALL id) FROM t WHERE id > '30' GROUP BY k ORDER BY k
SELECT k, sum(id) FROM v WHERE id > 30 GROUP BY k ORDER BY k
SELECT k, sum(id) FROM (TABLE t) s WHERE id > 30 GROUP BY k ORDER BY k
TABLE wrapper
SELECT p, q FROM wrapper_of_wrapper
\.
SELECT probe(query, true), is_cached(query) FROM spellings;

-- The reader's names head the columns.
SELECT cachemgr_reset_stats();
\pset tuples_only off
SELECT x.k AS key, sum(x.id) AS total FROM t x WHERE id > 30 GROUP BY 1 ORDER BY 1;
TABLE wrapper_of_wrapper;
\pset tuples_only on

-- Places where a query can run.
\set hits 'SELECT hits FROM cachemgr_entries;'
PREPARE q AS :q;
EXECUTE q;
:hits
COPY (:q) TO STDOUT;
:hits
CREATE TABLE made AS :q;
CREATE TABLE executed AS EXECUTE q;
CREATE MATERIALIZED VIEW materialized AS :q;
REFRESH MATERIALIZED VIEW materialized;
INSERT INTO made :q;
SELECT count(*), sum(sum) FROM (TABLE made UNION ALL TABLE executed UNION ALL TABLE materialized) s;
SELECT cachemgr_reset_stats();
CREATE FUNCTION in_sql() RETURNS TABLE (k int, sum bigint) LANGUAGE sql AS :'q';
CREATE FUNCTION in_plpgsql() RETURNS SETOF made LANGUAGE plpgsql STABLE AS
    $$ BEGIN RETURN QUERY SELECT k, sum(id) FROM t WHERE id > 30 GROUP BY k ORDER BY k; END $$;
SELECT count(*) FROM in_sql() UNION ALL SELECT count(*) FROM in_plpgsql();
:hits
BEGIN;
DECLARE forward NO SCROLL CURSOR FOR :q;
FETCH 2 forward;
MOVE 1 forward;
FETCH ALL forward;
DECLARE scrolls SCROLL CURSOR FOR :q;
FETCH LAST scrolls;
FETCH PRIOR scrolls;
-- Without either word, a cursor scrolls if its plan can.
DECLARE unsaid CURSOR FOR :q;
FETCH 2 unsaid;
FETCH PRIOR unsaid;
COMMIT;
SELECT name AS forced FROM pg_settings WHERE name IN ('force_parallel_mode', 'debug_parallel_query') \gset
SET :forced = on;
:q;
RESET :forced;

-- A cursor can still be the target of an update.
SELECT cache_query('SELECT label FROM u', 'labels');
BEGIN;
DECLARE target NO SCROLL CURSOR FOR SELECT label FROM u;
FETCH target;
DELETE FROM u WHERE CURRENT OF target RETURNING label;
ROLLBACK;
