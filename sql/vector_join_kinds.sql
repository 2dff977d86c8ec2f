-- Outer, semi and anti joins, with either side hashed and with conditions besides the keys.
\i sql/helpers/compare.sql
SELECT setseed(0.25);

-- `l` is probed, since only it is cached. `k` has repeats and NULLs, and `sparse` few matches.
CREATE TABLE l AS
SELECT id, nullif((random() * 2500)::int, 7) AS k, (id * 7919::int8 % 50000) << 20 AS sparse,
       nullif(id % 5, 0) AS v, CASE WHEN id % 9 > 0 THEN 'text ' || id % 1500 END AS s,
       (id % 40 / 4.0)::numeric(6, 2) AS n
FROM generate_series(1, 9000) id;
CREATE TABLE r AS
SELECT id * 3 AS id, CASE WHEN id % 11 > 0 THEN (random() * 3500)::int END AS k,
       (id % 2000 * 9::int8) << 20 AS sparse, nullif(id % 4, 0) AS v,
       CASE WHEN id % 7 > 0 THEN 'text ' || id % 2000 END AS s,
       CASE WHEN id < 2000 THEN round(id % 9, 1) WHEN id % 50 > 0 THEN id % 10 END AS n
FROM generate_series(1, 4000) id;
CREATE TABLE few AS SELECT * FROM r WHERE id % 100 = 0;
CREATE TABLE nothing (LIKE r);
VACUUM ANALYZE l, r, few, nothing;
SELECT cache_table('l');

CREATE TABLE forms (kind text, form text);
INSERT INTO forms VALUES
    ('Inner', 'SELECT %s, %s FROM l JOIN %s r ON %s'),
    ('Left', 'SELECT %s, %s FROM l LEFT JOIN %s r ON %s'),
    ('Semi', 'SELECT %1$s FROM l WHERE EXISTS (SELECT FROM %3$s r WHERE %4$s)'),
    ('Anti', 'SELECT %1$s FROM l WHERE NOT EXISTS (SELECT FROM %3$s r WHERE %4$s)'),
    ('Right', 'SELECT %s, %s FROM %s r LEFT JOIN l ON %s'),
    ('Right Semi', 'SELECT %2$s FROM %3$s r WHERE EXISTS (SELECT FROM l WHERE %4$s)'),
    ('Right Anti', 'SELECT %2$s FROM %3$s r WHERE NOT EXISTS (SELECT FROM l WHERE %4$s)');
CREATE FUNCTION joins(hashed text, keys text[]) RETURNS TABLE (kind text, query text)
LANGUAGE sql AS $$
    SELECT kind, format(form, 'count(*), sum(l.id), max(l.s)',
                        'sum(r.id), sum(r.n), count(r.s), sum(hashtext(r.s))', hashed, key || also)
    FROM forms, unnest(keys) key, unnest(ARRAY['', ' AND l.v <> r.v AND l.n > r.n']) also
$$;
CREATE FUNCTION check_join(query text, kind text) RETURNS text LANGUAGE sql AS $$
    SELECT CASE WHEN nodes(query) ~ 'VectorJoin' THEN compare(query, kind) ELSE 'no VectorJoin' END
$$;
\set keys '''{l.id = r.id, l.k = r.k, l.sparse = r.sparse, l.s = r.s AND l.k % 2 = r.k % 2}'''
SET enable_nestloop = off;
SET enable_mergejoin = off;

INSERT INTO outcomes SELECT query, check_join(query, kind) FROM joins('r', :keys);
-- Chains of more than a window.
INSERT INTO outcomes SELECT query, check_join(query, kind) FROM joins('r', '{l.id % 3000 = r.id % 2}');
INSERT INTO outcomes SELECT query, check_join(query, kind) FROM joins('few', '{l.k % 3 = r.k % 4}');
SELECT kind, check_join(query, kind) FROM joins('nothing', '{l.k = r.k}') GROUP BY 1, 2 ORDER BY 1, 2;
INSERT INTO outcomes SELECT query, check_join(query, kind) FROM joins('r', '{l.k = r.k AND l.id < l.v}');

-- Rescans, with the parameter in a condition and on each side.
INSERT INTO outcomes
SELECT query, check_join(format('SELECT * FROM generate_series(1, 3) p, LATERAL (%s) q (a, b, c)', query), kind)
FROM joins('r', '{l.k = r.k AND l.v < p AND r.v <> p AND (l.v > r.v OR r.k > p)}');

-- A semi join stops at the first match, so what may raise an error is left to PostgreSQL.
SELECT kind, strpos(nodes(query), 'VectorJoin') > 0 AS is_vectorized,
       compare(query) AS outcome
FROM joins('r', '{l.k = r.k AND 1 / (l.v - r.v) > 0}') GROUP BY 1, 2, 3 ORDER BY 1, 2, 3;

SET work_mem = '64kB';
SET hash_mem_multiplier = 1;
SELECT bool_and(counter(query, 'Temp Written Blocks') > 0) AS all_spill FROM joins('r', '{l.k = r.k}');
INSERT INTO outcomes SELECT query, check_join(query, kind) FROM joins('r', :keys);
INSERT INTO outcomes SELECT query, check_join(query, kind) FROM joins('r', '{l.s = r.s}');

-- Both cached, so that what is kept of the hashed side comes coded.
SELECT cache_table('r');
CALL recache('r', 700, true);
INSERT INTO outcomes SELECT query, compare(query, 'VectorJoin') FROM joins('r', '{l.k = r.k}');
RESET work_mem;
UPDATE r SET s = 'changed' WHERE id BETWEEN 3000 AND 3003;
INSERT INTO outcomes SELECT query, compare(query, 'VectorJoin') FROM joins('r', '{l.k = r.k}');

-- Each process has its own marks, so a reversed join reads all of the other side.
SET max_parallel_workers_per_gather = 1;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
SELECT kind, nodes(query), check_join(query, kind) FROM joins('few', '{l.k = r.k}')
WHERE query LIKE '%l.v <> r.v%' ORDER BY 1;

TABLE summary;
TABLE mismatches;
