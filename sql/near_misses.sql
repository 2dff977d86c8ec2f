-- Queries that look like a definition and mean something else. None may be given its rows, and
-- explain_cache must say what stands in the way.
\i sql/helpers/setup.sql
SET client_min_messages = warning;
-- Dear pages make the planner take any match that it finds, so cost cannot hide a false one.
SET seq_page_cost = 1000;
SET random_page_cost = 1000;
SET max_parallel_workers_per_gather = 0;
SET jit = off;

CREATE TABLE t (id int, k int, g int, n numeric, f float8, s text, span interval);
INSERT INTO t SELECT i, nullif(i % 17, 0), nullif(i % 4, 3), ('{1.0,1.00,2,NULL,NaN}'::numeric[])[1 + i % 5],
                     1.0 / i, ('{a,B,b}'::text[])[1 + i % 3], ('{1 day,24 hours}'::interval[])[1 + i % 2]
FROM generate_series(1, 300) i;
CREATE TABLE u AS SELECT nullif(i, 9) AS k, i % 3 AS v FROM generate_series(5, 20) i;
CREATE TABLE twin AS SELECT k, v + 1 AS v FROM u;
CREATE TABLE heir () INHERITS (twin);
INSERT INTO heir VALUES (1, 1);
ANALYZE t, u, twin, heir;

CREATE FUNCTION attempt(definition text, query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    why text;
BEGIN
    PERFORM clear_cache(), cache_query(definition);
    why := (SELECT string_agg(reason, '; ') FROM explain_cache(query));
    RETURN probe(query, query ~ 'ORDER BY [^)]*$') || ': ' || why;
END $$;

CREATE TABLE pairs (place serial, what text, definition text, query text, forward text, backward text);
INSERT INTO pairs (what, definition, query) VALUES
    ('another table', 'TABLE u', 'TABLE twin'),
    ('ONLY', 'SELECT k FROM twin', 'SELECT k FROM ONLY twin'),
    ('another column', 'SELECT id, k FROM t', 'SELECT id, g FROM t'),
    ('another aggregated column', 'SELECT min(k) FROM t', 'SELECT min(g) FROM t'),
    ('another constant', 'SELECT id FROM t WHERE k = 1', 'SELECT id FROM t WHERE k = 2'),
    ('constants swapped', 'SELECT id FROM t WHERE k = 1 AND g = 2', 'SELECT id FROM t WHERE k = 2 AND g = 1'),
    ('wider range', 'SELECT id, k FROM t WHERE k > 5', 'SELECT id, k FROM t WHERE k >= 5'),
    ('longer list', 'SELECT id, k FROM t WHERE k IN (1, 2)', 'SELECT id, k FROM t WHERE k IN (1, 2, 3)'),
    ('OR for AND', 'SELECT * FROM t WHERE k = 1 AND g = 1', 'SELECT * FROM t WHERE k = 1 OR g = 1'),
    ('filter on a column not stored', 'SELECT id FROM t WHERE k > 5', 'SELECT id FROM t WHERE k > 6'),
    ('operands of -', 'SELECT k - g FROM t', 'SELECT g - k FROM t'),
    ('operands of ||', $$SELECT s || 'x' FROM t$$, $$SELECT 'x' || s FROM t$$),
    ('collation', $$SELECT id FROM t WHERE s < 'a'$$, $$SELECT id FROM t WHERE s < 'a' COLLATE "und-x-icu"$$),

    ('LEFT for INNER', 'SELECT id, v FROM t JOIN u USING (k)', 'SELECT id, v FROM t LEFT JOIN u USING (k)'),
    ('INNER for LEFT', 'SELECT id, v FROM t LEFT JOIN u USING (k)', 'SELECT id, v FROM t JOIN u USING (k)'),
    ('RIGHT for LEFT', 'SELECT id, v FROM t LEFT JOIN u USING (k)', 'SELECT id, v FROM t RIGHT JOIN u USING (k)'),
    ('FULL for LEFT', 'SELECT id, v FROM t LEFT JOIN u USING (k)', 'SELECT id, v FROM t FULL JOIN u USING (k)'),
    ('WHERE for ON', 'SELECT id, v FROM t LEFT JOIN u ON t.k = u.k AND v = 1',
     'SELECT id, v FROM t LEFT JOIN u ON t.k = u.k WHERE v = 1'),
    ('ON for WHERE', 'SELECT id, v FROM t LEFT JOIN u ON t.k = u.k WHERE g = 1',
     'SELECT id, v FROM t LEFT JOIN u ON t.k = u.k AND g = 1'),
    ('other side of an outer join', 'SELECT t.k FROM t LEFT JOIN u ON t.k = u.k',
     'SELECT u.k FROM t LEFT JOIN u ON t.k = u.k'),
    ('expression above an outer join', 'SELECT id, c FROM t LEFT JOIN (SELECT k, coalesce(v, 7) c FROM u) s USING (k)',
     'SELECT id, coalesce(v, 7) FROM t LEFT JOIN u USING (k)'),
    ('other side of a self-join', 'SELECT a.k FROM u a JOIN u b ON a.v < b.v', 'SELECT b.k FROM u a JOIN u b ON a.v < b.v'),
    ('join for EXISTS', 'SELECT id FROM t WHERE EXISTS (SELECT FROM u WHERE v = g)', 'SELECT id FROM t JOIN u ON v = g'),
    ('inner for outer column', 'SELECT id FROM t WHERE EXISTS (SELECT FROM t z WHERE z.id = t.k AND t.g = 1)',
     'SELECT id FROM t WHERE EXISTS (SELECT FROM t z WHERE z.id = t.k AND z.g = 1)'),

    ('filter under LIMIT', 'SELECT id, g FROM t ORDER BY id LIMIT 9', 'SELECT id, g FROM t WHERE g = 1 ORDER BY id LIMIT 9'),
    ('filter over LIMIT', 'SELECT id, g FROM t WHERE g = 1 ORDER BY id LIMIT 9',
     'SELECT * FROM (SELECT id, g FROM t ORDER BY id LIMIT 9) s WHERE g = 1'),
    ('higher LIMIT', 'SELECT id FROM t ORDER BY id LIMIT 9', 'SELECT id FROM t ORDER BY id LIMIT 10'),
    ('OFFSET past the end', 'SELECT id FROM t ORDER BY id LIMIT 9', 'SELECT id FROM t ORDER BY id LIMIT 5 OFFSET 5'),
    ('LIMIT of another order', 'SELECT id FROM t ORDER BY id LIMIT 9', 'SELECT id FROM t ORDER BY id DESC LIMIT 9'),
    ('LIMIT with no order', 'SELECT id FROM t ORDER BY f', 'SELECT id FROM t LIMIT 3'),
    ('row_number with no order', 'SELECT id FROM t ORDER BY f', 'SELECT id, row_number() OVER () FROM t'),
    ('NULLS FIRST', 'SELECT k FROM t ORDER BY k LIMIT 9', 'SELECT k FROM t ORDER BY k NULLS FIRST LIMIT 9'),
    ('WITH TIES', 'SELECT k FROM t ORDER BY k LIMIT 9', 'SELECT k FROM t ORDER BY k FETCH FIRST 9 ROWS WITH TIES'),
    ('filter under a window', 'SELECT g, rank() OVER (ORDER BY k) FROM t', 'SELECT g, rank() OVER (ORDER BY k) FROM t WHERE g = 1'),
    ('filter over a window', 'SELECT g, rank() OVER (ORDER BY k) FROM t WHERE g = 1',
     'SELECT * FROM (SELECT g, rank() OVER (ORDER BY k) FROM t) s WHERE g = 1'),
    ('window frame', 'SELECT count(*) OVER (ORDER BY k) FROM t', 'SELECT count(*) OVER (ORDER BY k ROWS UNBOUNDED PRECEDING) FROM t'),
    ('no DISTINCT', 'SELECT DISTINCT g FROM t', 'SELECT g FROM t'),
    ('count of DISTINCT rows', 'SELECT DISTINCT g FROM t', 'SELECT g, count(*) FROM t GROUP BY g'),
    ('filter under DISTINCT ON', 'SELECT DISTINCT ON (g) g, id FROM t ORDER BY g, id',
     'SELECT DISTINCT ON (g) g, id FROM t WHERE id > 9 ORDER BY g, id'),
    ('no set-returning function', 'SELECT id, generate_series(1, g) FROM t', 'SELECT id FROM t'),
    ('UNION ALL for UNION', 'SELECT k FROM t UNION SELECT k FROM u', 'SELECT k FROM t UNION ALL SELECT k FROM u'),
    ('arms of EXCEPT', 'SELECT k FROM t EXCEPT SELECT k FROM u', 'SELECT k FROM u EXCEPT SELECT k FROM t'),

    ('numeric scale', 'SELECT k * 1.0 FROM t', 'SELECT k * 1.00 FROM t'),
    ('equal numerics', 'SELECT a.n FROM t a JOIN t b ON a.n = b.n AND b.id = 1', 'SELECT b.n FROM t a JOIN t b ON a.n = b.n AND b.id = 1'),
    ('scale of a grouped numeric', 'SELECT n, count(*) FROM t GROUP BY n', 'SELECT n::text, count(*) FROM t GROUP BY n::text'),
    ('spelling of a grouped interval', 'SELECT span, count(*) FROM t GROUP BY span',
     $$SELECT count(*) FROM t WHERE extract(day FROM span) = 1$$),
    ('float sum in another order', 'SELECT f FROM t ORDER BY f', 'SELECT sum(f) FROM t'),
    ('floats regrouped', 'SELECT (f + 0.1) + 0.2 FROM t', 'SELECT f + (0.1::float8 + 0.2) FROM t'),
    ('integers regrouped', 'SELECT k + (id - id) + 2147483600 FROM t', 'SELECT (k + 2147483600 + id) - id FROM t'),
    ('integer width in arithmetic', 'SELECT id * 100000000::bigint FROM t', 'SELECT id * 100000000 FROM t'),
    ('integer division', 'SELECT k / 2 FROM t', 'SELECT k / 2.0 FROM t'),

    ('NULL in NOT IN', 'SELECT id FROM t WHERE k NOT IN (1, 2)', 'SELECT id FROM t WHERE k NOT IN (1, 2, NULL)'),
    ('no NULL in NOT IN', 'SELECT id, k FROM t WHERE k NOT IN (1, NULL)', 'SELECT id, k FROM t WHERE k NOT IN (1, 2)'),
    ('NOT EXISTS for NOT IN', 'SELECT id FROM t WHERE k NOT IN (SELECT k FROM u)',
     'SELECT id FROM t WHERE NOT EXISTS (SELECT FROM u WHERE u.k = t.k)'),
    ('IS DISTINCT FROM', 'SELECT id, k FROM t WHERE k <> 1', 'SELECT id, k FROM t WHERE k IS DISTINCT FROM 1'),
    ('IS NOT TRUE', 'SELECT id, k FROM t WHERE NOT k > 1', 'SELECT id, k FROM t WHERE k > 1 IS NOT TRUE'),
    ('half-NULL row', 'SELECT id FROM t WHERE t IS NOT NULL', 'SELECT id FROM t WHERE NOT t IS NULL'),

    ('count(DISTINCT) rolled up', 'SELECT g, s, count(DISTINCT k) FROM t GROUP BY g, s', 'SELECT g, count(DISTINCT k) FROM t GROUP BY g'),
    ('avg of avgs', 'SELECT g, s, avg(k) FROM t GROUP BY g, s', 'SELECT g, avg(k) FROM t GROUP BY g'),
    ('avg with a count of NULLs too', 'SELECT g, sum(k), count(*) FROM t GROUP BY g', 'SELECT avg(k) FROM t'),
    ('float sum rolled up', 'SELECT g, sum(f) FROM t GROUP BY g', 'SELECT sum(f) FROM t'),
    ('sum of a key', 'SELECT g, max(k) FROM t GROUP BY g', 'SELECT sum(g) FROM t'),
    ('FILTER', 'SELECT g, count(*) FILTER (WHERE k > 3) FROM t GROUP BY g', 'SELECT count(*) FROM t'),
    ('roll-up after HAVING', 'SELECT k, count(*) FROM t GROUP BY k HAVING count(*) > 17', 'SELECT count(*) FROM t'),
    ('roll-up of ROLLUP', 'SELECT g, count(*) FROM t GROUP BY ROLLUP (g)', 'SELECT count(*) FROM t'),
    ('filter under ROLLUP', 'SELECT g, count(*) FROM t GROUP BY ROLLUP (g)', 'SELECT g, count(*) FROM t WHERE g > 0 GROUP BY ROLLUP (g)'),
    ('order of ROLLUP', 'SELECT g, s, count(*) FROM t GROUP BY ROLLUP (g, s)', 'SELECT g, s, count(*) FROM t GROUP BY ROLLUP (s, g)'),
    ('groups from a total of nothing', 'SELECT count(*) FROM t WHERE g = 7', 'SELECT 1, count(*) FROM t WHERE g = 7 GROUP BY 1'),
    ('DISTINCT from a total of nothing', 'SELECT count(*) FROM t WHERE g = 7', 'SELECT DISTINCT 1 FROM t WHERE g = 7'),
    ('finer groups', 'SELECT g, count(*) FROM t GROUP BY g', 'SELECT g, s, count(*) FROM t GROUP BY g, s'),
    ('rows from groups', 'SELECT g FROM t GROUP BY g', 'SELECT g FROM t'),
    ('order in an aggregate', 'SELECT array_agg(id ORDER BY id) FROM t', 'SELECT array_agg(id ORDER BY id DESC) FROM t'),

    ('names in row_to_json', 'SELECT row_to_json(s) FROM (SELECT k AS a FROM u) s', 'SELECT row_to_json(s) FROM (SELECT k AS b FROM u) s'),
    ('names in json_agg', 'SELECT json_agg(s) FROM (SELECT k, v FROM u) s', 'SELECT json_agg(s) FROM (SELECT k, v FROM u) s (v, k)'),
    ('order of fields', 'SELECT to_json(s) FROM (SELECT k, v FROM u) s', 'SELECT to_json(s) FROM (SELECT v, k FROM u) s'),
    ('names in ROW', 'SELECT to_json(ROW(k, v)) FROM u', 'SELECT to_json(u) FROM u'),

    ('volatile function', 'SELECT count(*) FROM t', 'SELECT count(*) FROM t WHERE random() < 2'),
    ('row locks', 'SELECT id FROM t', 'SELECT id FROM t FOR SHARE'),
    ('system column', 'SELECT id FROM t', 'SELECT id, tableoid = 0 FROM t'),
    ('sample', 'SELECT id FROM t', 'SELECT id FROM t TABLESAMPLE BERNOULLI (50) REPEATABLE (1)');

-- A query that raises or is refused cannot be a definition, so it is tried one way only.
DO $$
DECLARE
    pair pairs;
BEGIN
    FOR pair IN TABLE pairs LOOP
        pair.forward := attempt(pair.definition, pair.query);
        IF pair.forward NOT LIKE '%(error)%' AND NOT EXISTS (SELECT FROM explain_cache(pair.query) WHERE outcome = 'refused') THEN
            pair.backward := attempt(pair.query, pair.definition);
        END IF;
        UPDATE pairs SET forward = pair.forward, backward = pair.backward WHERE place = pair.place;
        COMMIT;
    END LOOP;
END $$;

\pset format unaligned
\pset fieldsep ' | '
-- Which side of a self-join is compared first, and so the reason, depends on OIDs.
SELECT what, CASE what WHEN 'equal numerics' THEN left(forward, 5) ELSE forward END AS forward
FROM pairs ORDER BY place;

-- The other way round, some can be computed from the entry. They must still be right.
SELECT what, split_part(backward, ':', 1) AS backward FROM pairs WHERE backward NOT LIKE 'plain%' ORDER BY place;

-- The same text can name another table.
SELECT attempt('SELECT sum(v) FROM u', 'SELECT sum(v) FROM u');
CREATE TEMPORARY TABLE u AS SELECT 1 AS v;
SELECT probe('SELECT sum(v) FROM u'), * FROM explain_cache('SELECT sum(v) FROM u');
