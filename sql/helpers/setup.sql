-- Included by every test, which then starts with the extension and these helpers.
\set ECHO none
CREATE EXTENSION cachemgr;
CREATE SCHEMA helper;
GRANT USAGE ON SCHEMA helper TO PUBLIC;

-- Without ICU, tests still get collations other than the default, though these sort by code point.
SELECT EXISTS (SELECT FROM pg_collation WHERE collname = 'en-x-icu') AS has_icu \gset
\if :has_icu
\else
CREATE COLLATION pg_catalog."en-x-icu" (locale = 'C.utf8');
CREATE COLLATION pg_catalog."tr-x-icu" (locale = 'C.utf8');
CREATE COLLATION pg_catalog."und-x-icu" (locale = 'C.utf8');
\endif

-- A query's rows as text, in the order in which they came, or its error.
CREATE FUNCTION helper.rows_of(query text) RETURNS text[] LANGUAGE plpgsql AS $$
DECLARE
    found_rows text[] := '{}';
    one record;
BEGIN
    FOR one IN EXECUTE query LOOP
        found_rows := found_rows || (one::text || ' ' || row_to_json(one));
    END LOOP;
    RETURN found_rows;
EXCEPTION WHEN OTHERS THEN
    RETURN ARRAY['error ' || SQLSTATE || ': ' || SQLERRM];
END $$;

-- Runs a query with the cache and without. Says 'hit', 'miss', 'bypass' or 'plain' (it matched
-- nothing), with ' (error)' if both runs raised the same one, or 'WRONG' and both answers.
CREATE FUNCTION public.probe(query text, ordered boolean = false) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    before record;
    after record;
    cached text[];
    plain text[];
BEGIN
    SELECT * INTO before FROM public.cachemgr_stats;
    cached := helper.rows_of(query);
    SELECT * INTO after FROM public.cachemgr_stats;
    PERFORM set_config('cachemgr.enabled', 'off', true);
    plain := helper.rows_of(query);
    PERFORM set_config('cachemgr.enabled', 'on', true);

    IF NOT ordered THEN
        cached := ARRAY(SELECT r FROM unnest(cached) r ORDER BY r COLLATE "C");
        plain := ARRAY(SELECT r FROM unnest(plain) r ORDER BY r COLLATE "C");
    END IF;
    IF cached IS DISTINCT FROM plain THEN
        RETURN format('WRONG: %s instead of %s', left(cached::text, 300), left(plain::text, 300));
    END IF;
    RETURN CASE WHEN after.hits > before.hits THEN 'hit'
                WHEN after.misses > before.misses THEN 'miss'
                WHEN after.bypasses > before.bypasses THEN 'bypass'
                ELSE 'plain' END
        || CASE WHEN plain[1] LIKE 'error %' THEN ' (error)' ELSE '' END;
END $$;

-- EXPLAIN, without what differs between versions.
CREATE FUNCTION public.explain(options text, query text) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
    line text;
BEGIN
    FOR line IN EXECUTE format('EXPLAIN (COSTS OFF, BUFFERS OFF, %s) %s', options, query) LOOP
        RETURN NEXT regexp_replace(line, '\.00(?= loops)|\n *"Disabled": false,', '', 'g');
    END LOOP;
END $$;
\set ECHO all
