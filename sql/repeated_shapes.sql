-- A backend skips matching for statements that differ only in their literals.
\i sql/helpers/setup.sql
CREATE TABLE t AS SELECT n AS id, n % 7 AS g, 'v' || n % 3 AS s, n / 4.0 AS x FROM generate_series(1, 20000) n;
ALTER TABLE t ADD PRIMARY KEY (id);
ANALYZE t;

-- Each literal keeps its own entry, and one that the definition fixes still has to be equal.
SELECT cache_query('SELECT sum(x) + 1 FROM t WHERE g = $1 AND s IN ($2, $3) AND x > $4', 'sums');
SELECT round, array_agg(probe(format(
           'SELECT sum(x) + %s FROM t WHERE g = %s AND s IN (%L, %L) AND x > %s', plus, g, a, b, x)))
FROM generate_series(1, 2) round,
     (VALUES (1, 1, 'v0', 'v1', 1.0), (1, 2, 'v0', 'v1', 1.0), (1, 3, 'v0', 'v2', 1.0),
             (1, 3, 'v1', 'v2', 1.0), (1, 3, 'v1', 'v2', 1.00), (2, 3, 'v1', 'v2', 9.5),
             (1, 4, NULL, 'v2', 9.5)) AS v (plus, g, a, b, x)
GROUP BY round ORDER BY round;

-- The ordinary plan gets this statement's literals, not those of the one that was matched.
BEGIN ISOLATION LEVEL SERIALIZABLE;
SELECT probe('SELECT sum(x) + 1 FROM t WHERE g = 5 AND s IN (''v0'', ''v1'') AND x > 2.5');
COMMIT;

-- Key lookups through a cached view stay on the index and are not matched again. The first wide
-- range of the same shape runs plainly, and undoes that.
CREATE VIEW pairs AS SELECT a.id, a.g, b.s FROM t a JOIN t b ON b.id = a.g + 1;
SELECT cache_query('TABLE pairs', 'pairs');
SELECT array_agg(probe(format('SELECT * FROM pairs WHERE id <= %s', last)))
FROM unnest(ARRAY[1, 2, 3, 19000, 19001, 19002]) last;
