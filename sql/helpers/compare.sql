-- For tests of cached tables: comparing many answers with the heap's, and reading plans.
\i sql/helpers/setup.sql
\set ECHO none
SET jit = off;
SET max_parallel_workers_per_gather = 0;

CREATE FUNCTION helper.answer(query text) RETURNS text[] LANGUAGE plpgsql AS $$
DECLARE
    found_rows text[];
BEGIN
    EXECUTE format('SELECT ARRAY(SELECT answer::text FROM (SELECT * FROM (%s) q OFFSET 0) answer)',
                   query) INTO found_rows;
    RETURN found_rows;
EXCEPTION WHEN OTHERS THEN
    RETURN ARRAY['error ' || SQLSTATE || ': ' || SQLERRM];
END $$;

CREATE FUNCTION helper.plan(query text, options text = 'COSTS off') RETURNS jsonb
LANGUAGE plpgsql AS $$
DECLARE
    plan jsonb;
BEGIN
    EXECUTE format('EXPLAIN (FORMAT json, %s) %s', options, query) INTO plan;
    RETURN plan;
END $$;

-- A plan's nodes, from the top.
CREATE FUNCTION nodes(query text) RETURNS text LANGUAGE sql AS $$
    SELECT string_agg(coalesce(node ->> 'Custom Plan Provider', node ->> 'Node Type'), ', ')
    FROM jsonb_path_query(helper.plan(query), 'strict $.** ? (exists (@."Node Type"))') node
$$;

-- The total of one of EXPLAIN ANALYZE's counters.
CREATE FUNCTION counter(query text, name text) RETURNS bigint LANGUAGE sql AS $$
    SELECT coalesce(sum(found::numeric), 0)
    FROM jsonb_path_query(helper.plan(query, 'ANALYZE, BUFFERS'), format('strict $.**."%s"', name)::jsonpath,
                          silent => true) found
$$;

-- Like probe, but quick on many rows, and it demands a plan node. Says 'same', 'same error',
-- 'no <node>', 'no hit' or 'WRONG' with the rows that differ. A query that has several data
-- exceptions to choose from may raise any of them.
CREATE FUNCTION compare(query text, node text = 'CacheScan', ordered boolean = false,
                        several_errors boolean = false) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    hits bigint := (SELECT s.hits FROM public.cachemgr_stats s);
    cached text[] := helper.answer(query);
    plain text[];
BEGIN
    hits := (SELECT s.hits FROM public.cachemgr_stats s) - hits;
    PERFORM set_config('cachemgr.enabled', 'off', true);
    plain := helper.answer(query);
    PERFORM set_config('cachemgr.enabled', 'on', true);

    IF cached <> plain AND NOT ordered THEN
        cached := ARRAY(SELECT r FROM unnest(cached) r ORDER BY r COLLATE "C");
        plain := ARRAY(SELECT r FROM unnest(plain) r ORDER BY r COLLATE "C");
    END IF;
    IF cached <> plain AND
       (several_errors AND cached[1] LIKE 'error 22%' AND plain[1] LIKE 'error 22%') IS NOT TRUE
    THEN
        RETURN format('WRONG: %s instead of %s',
            left(ARRAY(SELECT unnest(cached) EXCEPT ALL SELECT unnest(plain) ORDER BY 1)::text, 150),
            left(ARRAY(SELECT unnest(plain) EXCEPT ALL SELECT unnest(cached) ORDER BY 1)::text, 150));
    END IF;
    RETURN CASE WHEN plain[1] LIKE 'error 42%' AND plain[1] NOT LIKE 'error 42501%' THEN plain[1]
                WHEN strpos(helper.plan(query)::text, '"' || node || '"') = 0 THEN 'no ' || node
                WHEN hits = 0 THEN 'no hit'
                WHEN plain[1] LIKE 'error %' THEN 'same error'
                ELSE 'same' END;
END $$;

-- Tests collect outcomes here, and print only `summary` and `mismatches`.
CREATE TABLE outcomes (query text, outcome text, zone text DEFAULT current_setting('TimeZone'));
CREATE VIEW summary AS
SELECT count(*) AS compared, count(*) FILTER (WHERE outcome = 'same') > count(*) / 2 AS most_have_rows
FROM outcomes;
CREATE VIEW mismatches AS SELECT * FROM outcomes WHERE outcome NOT IN ('same', 'same error');

-- Fills a table's entry again with other batches.
CREATE PROCEDURE recache(relation regclass, batch_size int, compression boolean)
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM set_config('cachemgr.batch_size', batch_size::text, true),
            set_config('cachemgr.compression', compression::text, true);
    PERFORM refresh_table(relation);
END $$;
\set ECHO all
