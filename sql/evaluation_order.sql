-- Queries that look like a definition, but depend on what PostgreSQL does first.
\i sql/helpers/setup.sql
SET client_min_messages = warning;
\pset format unaligned
\pset tuples_only on
CREATE TABLE t AS SELECT n AS id, n % 7 AS g, n * 37 % 101 AS v FROM generate_series(1, 4000) n;
CREATE TABLE u AS SELECT n AS k FROM generate_series(0, 59) n;
CREATE TABLE big (id int PRIMARY KEY);
INSERT INTO big SELECT generate_series(1, 20000);
CREATE TABLE parent (id int PRIMARY KEY, name text);
CREATE TABLE child () INHERITS (parent);
INSERT INTO parent SELECT n, 'p' FROM generate_series(1, 3000) n;
INSERT INTO child SELECT n, 'c' FROM generate_series(1, 3000) n;
CREATE TABLE p (k int, v int) PARTITION BY LIST (k);
CREATE TABLE p1 PARTITION OF p FOR VALUES IN (1);
CREATE TABLE p2 PARTITION OF p FOR VALUES IN (2);
INSERT INTO p SELECT n % 2 + 1, n FROM generate_series(1, 100) n;
ANALYZE;
CREATE FUNCTION guarded(a int, b int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT CASE WHEN a < 0 THEN 1 / b ELSE 0 END';
SET app.divisor = 0;

-- What the definition's own text does the second time, and then what the query does.
CREATE FUNCTION against(definition text, query text, ordered boolean = false) RETURNS text
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM clear_cache(), cache_query(definition, lazy => true), probe(definition);
    RETURN probe(definition) || ', ' || probe(query, ordered);
END $$;

-- WHERE protects what follows it.
SELECT against('SELECT g, count(*) FROM t GROUP BY g',
               'SELECT g, count(*) FROM t WHERE g NOT IN (0, 11, 12, 13, 14) GROUP BY g HAVING count(*) / g > 1');
SELECT against('SELECT g, count(*) FROM t GROUP BY g',
               'SELECT * FROM (SELECT g, count(*) c FROM t WHERE g IN (SELECT k FROM u WHERE k > 0) GROUP BY g) z, u WHERE c / g > 1 AND u.k = 1');
SELECT against('SELECT g, count(*) FROM t GROUP BY g',
               'SELECT k, c FROM u, LATERAL (SELECT count(*) c FROM t WHERE g = k GROUP BY g) z')
    IN ('hit, hit', 'hit, bypass');
SELECT against('TABLE t', 'SELECT id FROM (SELECT * FROM t WHERE abs(g) + 1 + 1 > 2 LIMIT ALL) z WHERE v / g > 90');
SELECT against('SELECT t.v, big.id FROM t JOIN big USING (id)',
               'SELECT count(*) FROM t JOIN big USING (id) WHERE t.v / (big.id - 1) > 1 AND abs(abs(big.id)) + 0 > 1');
SELECT against('SELECT t.v, u.k, count(*) FROM t JOIN u ON t.g = u.k % 7 GROUP BY 1, 2',
               'SELECT t.v, u.k FROM t JOIN u ON t.g = u.k % 7 WHERE t.v / u.k > 1 AND abs(abs(u.k)) > 0 GROUP BY 1, 2');
SELECT against('SELECT t.v, u.k FROM t LEFT JOIN u ON t.id = u.k + 1',
               'SELECT count(*) FROM t LEFT JOIN u ON t.id = u.k + 1 WHERE coalesce(u.k, 0) > t.v AND 10 / coalesce(u.k, 0) >= 0');
SELECT against('SELECT g, count(*) FROM t GROUP BY g',
               $$SELECT g, count(*) FROM t WHERE lower(current_setting('app.divisor')) = 'no' AND 10 / g > 1 GROUP BY g$$);
-- A join can undo a subquery's order.
SELECT against('SELECT * FROM (SELECT k FROM u ORDER BY k DESC) z WHERE k IN (SELECT id FROM big)',
               'SELECT k FROM u WHERE k IN (SELECT id FROM big) ORDER BY k DESC', ordered => true);
-- A stored group is not a row.
SELECT against('SELECT g, count(*) FROM t GROUP BY g', 'SELECT count(DISTINCT gen_random_uuid()) FROM t');
SELECT against('SELECT count(*) FROM t WHERE v < 0', 'SELECT max(1), count(DISTINCT 1) FROM t WHERE v < 0');
SELECT against('SELECT id, name, count(*) FROM parent GROUP BY id', 'SELECT name, count(*) FROM parent GROUP BY name');
-- Sets are expanded after DISTINCT ON, and before a window that has one as its key.
SELECT against('SELECT DISTINCT ON (g) g, generate_series(1, 3) FROM t ORDER BY g',
               'SELECT count(*) FROM (SELECT DISTINCT ON (g) g, x FROM (SELECT g, generate_series(1, 3) x FROM t) z ORDER BY g) y');
SELECT against('SELECT g, count(*) OVER () FROM t',
               'SELECT DISTINCT count(*) OVER (), sum(g) OVER (PARTITION BY generate_series(1, 2)) FROM t');
-- A sample of one side of a join is not a sample of the join.
SELECT against('SELECT t.id, u.k FROM t JOIN u ON u.k = t.v',
               'SELECT count(DISTINCT u.k) < 59 FROM t JOIN (SELECT * FROM u WHERE random() < 0.5) u ON u.k = t.v');
-- Each key of a grouping set is nulled by itself.
SELECT against('SELECT t.v, t.g FROM t JOIN u ON t.v = u.k',
               'SELECT coalesce(t.v, -1), coalesce(u.k, -1), count(*) FROM t JOIN u ON t.v = u.k GROUP BY GROUPING SETS (t.v, u.k)');
SELECT against('SELECT g, count(*) FROM t GROUP BY GROUPING SETS (g, g > 3)',
               'SELECT g, g > 3, count(*) FROM t GROUP BY GROUPING SETS (g, g > 3)');
SELECT against('SELECT v % 5, g % 2, count(*) FROM t GROUP BY 1, 2',
               'SELECT v % 5, coalesce(v % 5, -1), count(*) FROM (TABLE t) z GROUP BY ROLLUP (1)');
SELECT against('SELECT t.v, t.g FROM t JOIN u ON t.v = u.k',
               'SELECT coalesce(a, -1), coalesce(b, -1) FROM (SELECT t.v a, u.k b FROM t JOIN u ON t.v = u.k) z GROUP BY GROUPING SETS (a, b)');
SELECT against('SELECT g, count(*) FROM t GROUP BY g',
               'SELECT a, (SELECT a), NOT a, count(*) FROM (SELECT g > 2 AS a FROM t) z GROUP BY ROLLUP (a)');
CREATE TABLE times AS SELECT timestamp '2020-01-01' + n % 90 * interval '13 hours' AS at FROM generate_series(1, 4000) n;
SELECT against($$SELECT date_trunc('day', at), count(*) FROM times GROUP BY GROUPING SETS (at, date_trunc('day', at))$$,
               $$SELECT date_trunc('month', at), count(*) FROM times GROUP BY GROUPING SETS (at, date_trunc('day', at))$$);
SELECT cache_query('SELECT g AS a, g AS b FROM t GROUP BY a, ROLLUP (b)');
-- What is never computed, said twice or said through a third table makes no difference.
SELECT against('SELECT g FROM t WHERE v > 3', 'SELECT k FROM u WHERE EXISTS (SELECT * FROM t WHERE v > 3 AND g = k)');
SELECT against('SELECT g, sum(v) FROM t WHERE v > 10 GROUP BY g', 'SELECT g, sum(v) FROM t WHERE v > 10 AND v > 10 AND v > 5 GROUP BY g');
SELECT against('SELECT g, count(*) FROM t JOIN u ON t.v = u.k JOIN big ON big.id = u.k GROUP BY g',
               'SELECT count(*) FROM big JOIN t ON big.id = t.v JOIN u ON u.k = t.v');
-- A filter that an entry has absorbed prunes no partition.
SELECT against('SELECT g, id FROM t WHERE g = 1 AND id < 50',
               'SELECT count(*) FROM p JOIN (SELECT g, id FROM t WHERE g = 1 AND id < 50) s ON p.k = s.g');
-- An input's value is not folded where the query's own expression would not be.
SELECT against($$SELECT sum(guarded(id, current_setting('app.divisor')::int)) FROM t$$, 'SELECT 1');

-- A function that only claims to be stable spoils nothing for others.
CREATE SEQUENCE s;
CREATE FUNCTION liar() RETURNS int STABLE LANGUAGE plpgsql AS $$ BEGIN RETURN nextval('s'); END $$;
SELECT clear_cache(), cache_query('SELECT count(*) FROM t WHERE id >= $1 AND id <= $2', 'between');
SELECT count(*) FROM t WHERE id >= liar() AND id <= liar();
SELECT entries > 0 FROM cachemgr_entries;
SELECT matches, (SELECT count(*) FROM generate_series(1, 3) a, generate_series(1, 3) b
                 WHERE probe(format('SELECT count(*) FROM t WHERE id >= %s AND id <= %s', a, b)) LIKE 'WRONG%')
FROM verify_cache();

-- A reader does not pay without bound for a column that it never asked for.
CREATE FUNCTION slow(int) RETURNS int IMMUTABLE COST 1 LANGUAGE plpgsql AS $$ BEGIN PERFORM pg_sleep(1); RETURN 1; END $$;
SELECT clear_cache(), cache_query('SELECT g, count(*), max(slow(id)) FROM t GROUP BY g', 'slow', lazy => true);
SELECT probe('SELECT count(*) FROM t GROUP BY g');
SELECT fills, reason FROM cachemgr_entries;

-- A session's temporary child, however far down, is part of its result.
SELECT clear_cache(), cache_query('SELECT count(*) FROM parent WHERE id > $1', 'family');
PREPARE family (int) AS SELECT count(*) FROM parent WHERE id > $1;
SELECT probe('EXECUTE family(0)'), probe('EXECUTE family(0)');
CREATE TEMPORARY TABLE grandchild () INHERITS (child);
INSERT INTO grandchild VALUES (1, 'g');
SELECT probe('EXECUTE family(0)');

-- The subject of a CASE may be an input.
SELECT against($$SELECT g, CASE 1 WHEN 0 THEN 'a' WHEN 1 THEN 'b' END FROM t$$,
               $$SELECT g, CASE current_setting('app.divisor') WHEN '0' THEN g ELSE 2 END FROM t$$);
SELECT against($$SELECT sum(v) FROM t WHERE g = CASE current_setting('app.divisor') WHEN '0' THEN 1 ELSE 2 END$$,
               $$SELECT sum(v) FROM t WHERE g = CASE 2 WHEN g THEN 1 ELSE 2 END$$);
