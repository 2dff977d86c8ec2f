-- Parameters, kept plans and nodes that run many times. Nothing may be left from the run before.
\i sql/helpers/awkward.sql

CREATE TABLE probes AS SELECT * FROM t WHERE id % 300 IN (7, 8) AND part < 7 ORDER BY hashint4(id);
ANALYZE probes;
CALL rules('LINK', $$t.i4 < p.i4; t.i2 = p.i2; t.n >= p.n; t.price = p.n; t.f8 > p.f8; t.s = p.s; t.ci = p.ci;
    t.s LIKE left(p.s, 2) || '%'; t.s ILIKE p.v || '%'; starts_with(t.v, p.v); t.e <= p.e; t.tz > p.ts;
    t.ts < p.tz; t.i4 IN (p.i4, p.i2); t.n = ANY (ARRAY[p.n, 1]); t.part = p.part; t.i2 % 5 = p.part;
    upper(t.v) > upper(p.v); p.b; t.id < p.id AND (p.b OR t.b); round(t.n, p.part) = t.n;
    CASE WHEN p.i2 <> 0 THEN t.i4 / p.i2 > 1 END; t.d > p.d - 3; t.ts + p.span > p.ts;
    t.id IN (SELECT id + p.part FROM probes); t.i4 > (SELECT min(i4) FROM t x WHERE x.part = p.part)$$);
CALL rules('VALUE', 'count(*); sum(t.n * p.part); max(t.v || p.v); count(DISTINCT t.i2 + p.part); avg(t.price)');

CREATE PROCEDURE run(rounds int) LANGUAGE sql AS $$
    INSERT INTO outcomes
    SELECT query, compare(query, node)
    FROM generate_series(1, rounds) round,
         (VALUES ('(SELECT <VALUE> FROM t WHERE part < 7 AND <LINK>)', 'VectorAgg'),
                 ('(SELECT t.e, <VALUE> FROM t WHERE part < 7 AND <LINK> GROUP BY 1)', 'VectorAgg'),
                 ('(SELECT t.id FROM t WHERE part < 7 AND <LINK> ORDER BY t.n, t.id LIMIT p.part)', 'VectorTop'),
                 ('(SELECT t.id, t.n + p.n FROM t WHERE part < 7 AND <LINK> LIMIT 3)', 'CacheScan'),
                 ('(SELECT count(*), max(t.s) FROM (SELECT t.s, t.id FROM t WHERE part < 7 AND <LINK>
                                                    GROUP BY 1, 2) t)', 'VectorAgg'),
                 ('(SELECT <VALUE> FROM t JOIN probes o ON o.i2 = t.i2 AND o.part <= p.part
                    WHERE t.part < 7 AND <LINK>)', 'CacheScan')) f (form, node),
         expand('SELECT p.id, x FROM probes p, LATERAL ' || form || ' x', 0 * round) query
$$;
SET enable_nestloop = off;
CALL run(12 * :scale);
SET work_mem = '64kB';
CALL recache('t', 1500, true);
UPDATE t SET id = id WHERE id % 700 = 0;
CALL run(5 * :scale);
RESET work_mem;

-- Workers that are started again for each outer row.
SET max_parallel_workers_per_gather = 1;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
SET enable_material = off;
RESET enable_nestloop;
CALL recache('t', 100, true);
SELECT compare('SELECT * FROM (VALUES (1), (2), (3)) v LEFT JOIN
                (SELECT count(*), sum(price) FROM t WHERE md5(s) > ''5'') g ON true', 'Gather');
SELECT compare('SELECT count(*), sum(n) FROM t WHERE i4 > (SELECT max(part) FROM probes)', 'Gather');
SET max_parallel_workers_per_gather = 0;
TABLE summary;
TABLE mismatches;

-- A generic plan, with other arguments and in another zone.
SET plan_cache_mode = force_generic_plan;
PREPARE report(int[], text, timestamptz, int) AS
SELECT date_trunc('day', tz), count(*), sum(i4 / $4) FROM t
WHERE part = ANY ($1) AND s LIKE $2 AND ts < $3 GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT $4;
CREATE VIEW calls AS
SELECT format('EXECUTE report(%s)', arguments) AS query
FROM unnest(ARRAY[$$'{2,3}', 'k%', '2021-03-15', 3$$, $$'{4}', '%a%', 'infinity', 2$$,
                  $$'{}', '%', 'infinity', 1$$, $$NULL, NULL, NULL, NULL$$,
                  $$'{6,NULL}', 'a', '2021-11-07 05:45Z', 5$$]) arguments;
SELECT probe(query, true) FROM calls;
SET TimeZone = 'America/New_York';
SELECT probe(query, true) FROM calls;
