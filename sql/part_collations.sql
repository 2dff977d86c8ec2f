-- A batch's bounds are of no use in a collation that only the query gives the column.
\i sql/helpers/compare.sql
CREATE COLLATION english FROM "en-x-icu";

CREATE TABLE t AS SELECT (ARRAY['B', 'a', 'c'])[g % 3 + 1] AS name FROM generate_series(1, 30000) g;
ANALYZE t;
SELECT cache_query('SELECT name, count(*) FROM t GROUP BY name', 'names');
SELECT condition, compare(format('SELECT name, count(*) FROM t WHERE name %s GROUP BY name', condition))
FROM unnest(ARRAY['COLLATE english < ''b''', 'COLLATE english >= ''B''', '< ''b''']) condition;
