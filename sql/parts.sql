-- A definition answers a part of a larger query, or gives the rows that a query is computed from.
\i sql/helpers/setup.sql
SET client_min_messages = warning;
SET max_parallel_workers_per_gather = 0;
\pset format unaligned
\pset fieldsep ' | '
\pset tuples_only on

CREATE TABLE shop (shop int PRIMARY KEY, city text);
CREATE TABLE sale (id int PRIMARY KEY, shop int NOT NULL, kind text, day date, qty int, price numeric,
                   weight float8, wait interval) WITH (autovacuum_enabled = off);
INSERT INTO shop SELECT i, 'c' || i % 3 FROM generate_series(0, 11) i;
INSERT INTO sale SELECT i, i % 10, nullif('k' || i % 4, 'k3'), date '2020-01-01' + i % 61, nullif(i % 7, 0),
                        round(i % 13 * 1.25, i % 3), i / 7.0, i % 50 * interval '1 hour'
FROM generate_series(1, 5000) i;
UPDATE sale SET price = 'NaN', weight = 'NaN' WHERE id = 11;
UPDATE sale SET price = 'Infinity', weight = '-Infinity' WHERE id = 12;
ANALYZE shop, sale;

-- Shows only what is unexpected, and how many queries were tried.
CREATE FUNCTION expect(outcome text, VARIADIC queries text[]) RETURNS SETOF text LANGUAGE sql AS $$
    SELECT found || ': ' || query FROM unnest(queries) query, probe(query, query ~ 'ORDER BY [^)]*$') found
    WHERE found <> outcome
    UNION ALL SELECT outcome || ' x ' || cardinality(queries)
$$;

-- As a part of a statement. Here @ stands for the definition's text.
\set totals 'SELECT shop, sum(qty) AS total FROM sale GROUP BY shop'
SELECT cache_query(:'totals', 'totals');
CREATE VIEW totals AS :totals;
CREATE VIEW city_totals AS SELECT city, sum(total) FROM totals JOIN shop USING (shop) GROUP BY city;
SELECT expect('hit', VARIADIC ARRAY(SELECT replace(query, '@', :'totals') FROM unnest(ARRAY[
    'SELECT city, total FROM shop JOIN (@) t USING (shop)',
    'SELECT city, total FROM shop LEFT JOIN totals USING (shop)',
    'SELECT city, t FROM shop FULL JOIN totals t USING (shop)',
    'TABLE city_totals',
    'WITH t AS (@) SELECT city, total FROM shop JOIN t USING (shop)',
    'WITH t AS MATERIALIZED (@) SELECT a.shop, b.shop AS other FROM t a JOIN t b ON a.total < b.total',
    'WITH RECURSIVE r AS (@ UNION ALL SELECT shop - 4, total FROM r WHERE shop > 4) TABLE r',
    '@ UNION ALL SELECT shop, 0 FROM shop',
    'SELECT shop, 1500 FROM shop EXCEPT @',
    '@ INTERSECT @',
    'SELECT (SELECT max(total) FROM (@) t)',
    'SELECT city, (SELECT total FROM totals t WHERE t.shop = shop.shop) FROM shop',
    'SELECT city FROM shop WHERE (shop, 1500) IN (@)',
    'SELECT city FROM shop WHERE shop NOT IN (SELECT shop FROM totals WHERE total > 1500)',
    'SELECT city FROM shop WHERE EXISTS (SELECT FROM totals t WHERE t.shop = shop.shop AND total > 1500)',
    'SELECT ARRAY(SELECT total FROM totals ORDER BY shop)',
    'SELECT city, n FROM shop s, LATERAL (SELECT count(*) AS n FROM totals t WHERE t.shop < s.shop) l',
    'SELECT city FROM shop GROUP BY city HAVING 1500 < (SELECT max((SELECT max(total) FROM (TABLE totals OFFSET 0) t)) FROM shop)',
    'SELECT shop, total - (SELECT avg(total) FROM totals) FROM totals',
    'SELECT id, total FROM sale JOIN totals USING (shop) WHERE id < 9']) query));

-- Each use is a scan of its own, and the statement is one hit.
SELECT cachemgr_reset_stats();
EXPLAIN (COSTS OFF) TABLE totals UNION ALL TABLE totals;
SELECT count(*) FROM (TABLE totals UNION ALL TABLE totals) s;
SELECT hits FROM cachemgr_entries;

-- As the source of other statements.
CREATE TABLE copied AS :totals;
INSERT INTO copied :totals;
INSERT INTO copied SELECT shop + 10, total FROM totals WHERE shop < 2 RETURNING shop > 9;
SELECT * INTO copied_again FROM totals;
CREATE MATERIALIZED VIEW kept AS :totals;
COPY (SELECT * FROM totals ORDER BY shop LIMIT 2) TO STDOUT;
SELECT hits FROM cachemgr_entries;
SELECT count(*), sum(total) FROM copied UNION ALL SELECT count(*), sum(total) FROM copied_again
UNION ALL SELECT count(*), sum(total) FROM kept;

-- Inside functions.
CREATE FUNCTION in_sql(int) RETURNS bigint LANGUAGE sql AS 'SELECT total FROM totals WHERE shop = $1';
CREATE FUNCTION in_body() RETURNS numeric STABLE RETURN (SELECT sum(total) FROM totals);
CREATE FUNCTION in_plpgsql(wanted int) RETURNS SETOF totals LANGUAGE plpgsql STABLE AS
$$ BEGIN RETURN QUERY SELECT * FROM totals WHERE total > wanted; END $$;
CREATE FUNCTION in_loop() RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    one record;
    found_total bigint := 0;
BEGIN
    FOR one IN TABLE totals LOOP
        found_total := found_total + one.total;
    END LOOP;
    RETURN found_total;
END $$;
CREATE FUNCTION inlined() RETURNS SETOF totals LANGUAGE sql STABLE AS 'TABLE totals';
SELECT expect('hit', 'SELECT in_sql(3)', 'SELECT in_body()', 'SELECT * FROM in_plpgsql(1500)',
              'SELECT in_loop()', 'SELECT * FROM inlined()');

-- Work on top.
SELECT expect('hit',
    'SELECT sum(qty) FROM sale GROUP BY shop',
    'SELECT shop * 2, sum(qty) / 3.0, sum(qty) > shop FROM sale GROUP BY shop',
    'SELECT shop, sum(qty) FROM sale GROUP BY shop ORDER BY 2 DESC, 1',
    'SELECT shop FROM sale GROUP BY shop ORDER BY sum(qty), shop LIMIT 3 OFFSET 1',
    'SELECT DISTINCT sum(qty) FROM sale GROUP BY shop',
    'SELECT DISTINCT ON (sum(qty)) shop FROM sale GROUP BY shop ORDER BY sum(qty), shop',
    'SELECT shop FROM sale GROUP BY shop HAVING sum(qty) > 1500',
    'SELECT shop, rank() OVER (ORDER BY sum(qty)) FROM sale GROUP BY shop',
    'SELECT shop, sum(qty) FROM sale WHERE shop IN (1, 2) GROUP BY shop',
    'SELECT shop FROM totals WHERE random() < 2');

-- After a write, the first use of a part fills it again.
UPDATE sale SET qty = 6 WHERE id = 1;
SELECT probe('TABLE city_totals') FROM generate_series(1, 2);

-- Narrower filters.
SELECT clear_cache(), cache_query($$SELECT id, shop, kind, day, qty FROM sale
                                    WHERE qty >= 4 AND shop IN (1, 2, 3) AND kind IS NOT NULL$$, 'few');
SELECT expect('hit', VARIADIC ARRAY(SELECT 'SELECT id FROM sale WHERE ' || unnest(ARRAY[
    $$qty >= 4 AND shop IN (1, 2, 3) AND kind IS NOT NULL AND day < '2020-01-09'$$,
    $$qty > 4 AND shop IN (1, 2, 3) AND kind IS NOT NULL$$,
    $$qty BETWEEN 5 AND 6 AND shop IN (3, 1) AND kind LIKE '%1'$$,
    $$qty > 4 AND shop IN (1, 2, 3) AND kind IS NOT NULL AND id = qty$$,
    $$qty = 5 AND shop = 2 AND kind = 'k2'$$,
    $$NOT qty < 5 AND (shop = 1 OR shop = 3) AND kind > 'k0'$$,
    $$qty = 99 AND shop = 2 AND kind = 'k2'$$])));
SELECT expect('hit', $$SELECT kind, count(*), avg(qty) FROM sale WHERE qty > 4 AND shop = 1 AND kind <> '' GROUP BY 1$$);

-- The first rows of a longer list.
SELECT clear_cache(), cache_query('SELECT id, qty FROM sale ORDER BY price DESC, id LIMIT 20', 'top');
SELECT expect('hit', 'SELECT id FROM sale ORDER BY price DESC, id LIMIT 5',
              'SELECT id, qty FROM sale ORDER BY price DESC, id LIMIT 5 OFFSET 15');

-- Fewer distinct columns, or fewer of their rows.
SELECT clear_cache(), cache_query('SELECT DISTINCT shop, kind FROM sale', 'choices');
SELECT expect('hit', 'SELECT DISTINCT kind FROM sale', 'SELECT DISTINCT kind FROM sale WHERE shop = 1 ORDER BY 1');

-- Roll-ups. The data has NULL keys, mixed scales, NaN and infinities.
SELECT clear_cache(), cache_query('SELECT shop, kind, count(*) a, count(qty) b, sum(qty) c, count(price) d,
    sum(price) e, sum(id) f, min(weight) g, max(weight) h, min(day) i, sum(wait) j, bool_or(qty > 5) k,
    count(*) FILTER (WHERE qty = 1) l FROM sale GROUP BY shop, kind', 'cube');
SELECT expect('hit',
    'SELECT shop, count(*), count(qty) AS n, sum(qty), sum(price) AS p, sum(wait) AS w FROM sale GROUP BY shop',
    'SELECT kind, min(weight), max(weight), min(day) AS first, bool_or(qty > 5) FROM sale GROUP BY kind',
    'SELECT shop, avg(qty), avg(price) AS p, avg(id) AS never_null FROM sale GROUP BY shop',
    'SELECT count(*), sum(qty), avg(qty), max(weight) FROM sale',
    'SELECT count(*) FILTER (WHERE qty = 1) FROM sale',
    'SELECT shop % 2, upper(kind), count(*) FROM sale GROUP BY 1, 2',
    'SELECT kind, count(DISTINCT shop), max(shop) FROM sale GROUP BY kind',
    'SELECT kind, sum(qty) FROM sale WHERE shop > 4 GROUP BY kind HAVING count(*) > 500 ORDER BY 1',
    'SELECT shop, kind, grouping(shop, kind), sum(qty) FROM sale GROUP BY CUBE (shop, kind)',
    'SELECT pg_typeof(count(*)) = pg_typeof(sum(qty)), sum(qty) / count(*) FROM sale',
    'SELECT shop, (SELECT count(*) FROM sale WHERE sale.shop = shop.shop) FROM shop',
    'SELECT count(*), sum(qty), avg(qty), min(day) FROM sale WHERE shop = 99',
    'SELECT kind, count(*) FROM sale WHERE shop = 99 GROUP BY ROLLUP (kind)');
-- Over no rows, a count is 0 and a sum is NULL.
SELECT count(*), sum(qty) IS NULL FROM sale WHERE shop = 99;

-- One definition fills from another, and stays when that one goes.
SELECT cachemgr_reset_stats(), cache_query(:'totals', 'totals');
SELECT name, hits, fills FROM cachemgr_entries ORDER BY name;
SELECT uncache_query('cube');
SELECT expect('hit', :'totals');
SELECT cache_query('TABLE city_totals', 'cities'), cache_query('SELECT count(*) FROM sale', 'unrelated');
SELECT * FROM verify_cache() ORDER BY name;
SELECT uncache_query('totals');
SELECT name, state FROM cachemgr_entries ORDER BY name;
-- It depends on the tables, not on the entry that it came from.
UPDATE sale SET qty = 5 WHERE id = 1;
SELECT probe('TABLE city_totals') FROM generate_series(1, 2);
SELECT cache_query(:'totals', 'totals');
SELECT uncache_query('totals', cascade => true);
SELECT name FROM cachemgr_entries;

-- Definitions that this transaction has removed do not crowd out the one that is left.
BEGIN;
SELECT count(cache_query(:'totals', 'again', replace => true)) FROM generate_series(1, 40);
SELECT expect('hit', 'SELECT sum(qty) FROM sale');
COMMIT;

-- The planner knows what an entry holds. It would guess this filter badly.
CREATE FUNCTION estimate(query text, OUT rows int, OUT width int) LANGUAGE plpgsql AS $$
DECLARE
    plan json;
BEGIN
    EXECUTE 'EXPLAIN (FORMAT JSON) ' || query INTO plan;
    rows := plan -> 0 -> 'Plan' ->> 'Plan Rows';
    width := plan -> 0 -> 'Plan' ->> 'Plan Width';
END $$;
CREATE VIEW odd AS SELECT id, id % 6 AS six, repeat('x', 200 + qty) AS padding FROM sale WHERE id % 4 + 0 = 1;
SELECT rows < 100, width < 50 FROM estimate('SELECT padding FROM odd');
SELECT clear_cache(), cache_query('TABLE odd', 'odd');
SELECT rows, width BETWEEN 150 AND 250 FROM estimate('SELECT padding FROM odd');
SELECT rows FROM estimate('SELECT DISTINCT six FROM odd');

-- The order that the entry has needs no sort. Any other does.
SELECT clear_cache(), cache_query(:'totals' || ' ORDER BY total DESC, shop', 'ranked');
EXPLAIN (COSTS OFF) SELECT shop FROM totals ORDER BY total DESC LIMIT 3;
EXPLAIN (COSTS OFF) SELECT shop FROM totals ORDER BY total LIMIT 3;
SELECT expect('hit', 'SELECT shop FROM totals ORDER BY total DESC, shop LIMIT 3',
              'SELECT shop FROM totals ORDER BY total DESC, shop DESC',
              'SELECT shop FROM totals ORDER BY total, shop', 'SELECT shop FROM totals ORDER BY shop');

-- A key lookup through a cached view stays an index lookup.
CREATE VIEW located AS SELECT id, qty, city FROM sale JOIN shop USING (shop);
SELECT clear_cache(), cache_query('TABLE located', 'located');
EXPLAIN (COSTS OFF) SELECT * FROM located WHERE id = 7;
SELECT * FROM explain_cache('SELECT * FROM located WHERE id = 7');
SELECT expect('hit', 'SELECT city, sum(qty) FROM located GROUP BY city');

-- Longer periods roll up from shorter ones, in a zone whose midnight is sometimes skipped.
SET TimeZone = 'America/Sao_Paulo';
CREATE TABLE ticks AS
SELECT at, at::timestamp AS local, 1 AS n
FROM generate_series(timestamptz '2016-09-01', '2018-03-01', '97 minutes') at;
ANALYZE ticks;
SELECT count(cache_query(format('SELECT date_trunc(%L, %I), sum(n) FROM ticks GROUP BY 1', unit, col)))
FROM (VALUES ('day', 'at'), ('hour', 'local')) AS v (unit, col);
SELECT unit, probe(format('SELECT date_trunc(%L, at), sum(n) FROM ticks GROUP BY 1', unit)) AS from_days,
       probe(format('SELECT date_trunc(%L, local), sum(n) FROM ticks GROUP BY 1', unit)) AS from_hours
FROM unnest(ARRAY['minute', 'hour', 'day', 'week', 'month', 'quarter', 'year']) unit;
SELECT clear_cache(), cache_query($$SELECT date_trunc('week', at), sum(n) FROM ticks GROUP BY 1$$, 'weeks');
SELECT probe($$SELECT date_trunc('month', at), sum(n) FROM ticks GROUP BY 1$$);
