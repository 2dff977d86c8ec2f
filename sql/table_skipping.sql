-- Batches that cannot have a matching row are not read.
\i sql/helpers/compare.sql

CREATE TYPE mood AS ENUM ('sad', 'calm', 'glad');
CREATE TABLE t AS
SELECT id, id * 0.5 AS n, id::float8 AS f, to_char(id, 'FM0000') AS s,
       to_char(id, 'FM0000')::varchar(9) AS v, to_char(id, 'FM0000')::char(6) AS c,
       to_char(id, 'FM0000') COLLATE "en-x-icu" AS icu, lpad(id::text, 32, '0')::uuid AS u,
       (enum_range(NULL::mood))[1 + id / 700] AS e, id < 500 AS b,
       CASE WHEN id >= 1500 THEN id END AS late, date '2020-01-01' + id AS d,
       timestamp '2020-01-01' + id * interval '1 day' AS ts
FROM generate_series(0, 1999) id;
-- Later versions add empty pages ahead of need.
VACUUM FULL ANALYZE t;
SET cachemgr.batch_size = 200;
SELECT cache_table('t');
SET cachemgr.vectorize = force;

CREATE FUNCTION batches(query text, OUT read bigint, OUT skipped bigint) LANGUAGE sql
AS $$ SELECT counter(query, 'Batches Read'), counter(query, 'Batches Skipped') $$;

SELECT btrim(condition, E' \n') AS condition, b.*, compare(query)
FROM string_to_table($$true; id = 1000; id < 100; 100 > id; id >= 1900; id <> 5; id BETWEEN 900 AND 1100;
    id > 5000; id < 4000000000; id IN (1, 1999); id IN (1, NULL); n <= 10; f > 1990; f < 'NaN'; s = '1000';
    s > '1900'; v = '1000'; c = '1000 '; icu < '0100'; icu = '0100'; u = lpad('7', 32, '0')::uuid;
    e = 'glad'; e <> 'sad'; e > 'calm'; b; NOT b; late IS NULL; late IS NOT NULL; late > 0; s LIKE '01%';
    v LIKE '19_9'; starts_with(s, '10'); s LIKE '%1'; d < '2020-02-01'; d < timestamp '2020-02-01';
    ts < timestamptz '2020-02-01'; ts < date '2020-02-01'; id < 1000 AND s > '0900'; id < 10 OR n > 990;
    id < 10 OR id % 2 = 0; id < 10 OR (late > 0 AND NOT b AND id < 1600); id = (SELECT 7);
    id < length(current_user)$$, ';') condition,
     concat('SELECT id FROM t WHERE ', condition) query, batches(query) b;

SET plan_cache_mode = force_generic_plan;
PREPARE find(int, int[], text) AS SELECT count(*) FROM t WHERE id < $1 OR id = ANY ($2) OR s LIKE $3;
SELECT arguments, b.*, probe(query)
FROM unnest(ARRAY[$$10, '{}', 'x'$$, $$NULL, '{1000,1999}', NULL$$, $$0, NULL, '15%'$$,
                  'NULL, NULL, NULL']) arguments,
     format('EXECUTE find(%s)', arguments) query, batches(query) b;

-- The best rows so far rule out batches too.
SELECT * FROM batches('SELECT id FROM t ORDER BY id LIMIT 5');

-- A changed page is read although its batch is skipped.
UPDATE t SET id = -1 WHERE id = 1000;
SELECT id, s FROM t WHERE id < 0;
SELECT compare('SELECT count(*) FROM t WHERE id >= 0');
