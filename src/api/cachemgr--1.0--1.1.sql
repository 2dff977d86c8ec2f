\echo Use "ALTER EXTENSION cachemgr UPDATE" to load this file. \quit

ALTER TABLE cachemgr_definitions
    ADD COLUMN kind text NOT NULL DEFAULT 'query'
        CHECK (kind IN ('query', 'view', 'table', 'columns')),
    ADD COLUMN max_staleness interval,
    ADD COLUMN for_role text,
    ADD COLUMN storage text NOT NULL DEFAULT 'memory_and_disk'
        CHECK (storage IN ('memory', 'memory_and_disk', 'disk')),
    ADD COLUMN by_name boolean NOT NULL DEFAULT false,
    ADD COLUMN lazy boolean NOT NULL DEFAULT false;

-- cache_query gets more options, and whoever could call it still can.
ALTER FUNCTION cache_query RENAME TO cache_query_1_0;
CREATE FUNCTION cache_query(query text, name text = NULL, lazy boolean = false,
                            replace boolean = false, generalize boolean = false,
                            max_staleness interval = NULL, for_role regrole = NULL,
                            storage text = 'memory_and_disk', by_name boolean = false)
    RETURNS text LANGUAGE c AS 'MODULE_PATHNAME', 'cachemgr_cache_query';
REVOKE ALL ON FUNCTION cache_query FROM PUBLIC;
DO $$
DECLARE
    new_function oid := 'cache_query'::regproc;
    initial aclitem[] := (SELECT initprivs FROM pg_init_privs
                          WHERE classoid = 'pg_proc'::regclass AND objoid = new_function);
    granted record;
BEGIN
    FOR granted IN SELECT grantee, is_grantable FROM pg_proc, aclexplode(proacl)
                   WHERE oid = 'cache_query_1_0'::regproc AND grantee <> proowner LOOP
        EXECUTE format('GRANT EXECUTE ON FUNCTION cache_query TO %s %s',
                       CASE granted.grantee WHEN 0 THEN 'PUBLIC'
                                            ELSE granted.grantee::regrole::text END,
                       CASE WHEN granted.is_grantable THEN 'WITH GRANT OPTION' END);
    END LOOP;
    -- Otherwise pg_dump would take those grants for the extension's own, and leave them out.
    UPDATE pg_init_privs SET initprivs = initial
    WHERE classoid = 'pg_proc'::regclass AND objoid = new_function;
END $$;
DROP FUNCTION cache_query_1_0;

CREATE FUNCTION cache_table(relation regclass, columns text[] = NULL, lazy boolean = false,
                            replace boolean = false, max_staleness interval = NULL,
                            for_role regrole = NULL,
                            storage text = 'memory_and_disk', by_name boolean = false)
    RETURNS text LANGUAGE c AS 'MODULE_PATHNAME', 'cachemgr_cache_table';
CREATE FUNCTION uncache_table(relation regclass, cascade boolean = false)
    RETURNS boolean LANGUAGE c AS 'MODULE_PATHNAME', 'cachemgr_uncache_table';
REVOKE ALL ON FUNCTION cache_table, uncache_table FROM PUBLIC;

CREATE FUNCTION cachemgr_list_progress()
    RETURNS TABLE (pid integer, name text, relation regclass, tables_done bigint,
                   tables_total bigint, pages_done bigint, pages_total bigint, rows bigint)
    LANGUAGE c AS 'MODULE_PATHNAME';
CREATE VIEW cachemgr_progress AS SELECT * FROM cachemgr_list_progress();
GRANT SELECT ON cachemgr_progress TO PUBLIC;

-- The views keep their columns, so whatever depends on them stays.
ALTER FUNCTION cachemgr_list_entries RENAME TO cachemgr_list_entries_1_0;
ALTER FUNCTION cachemgr_list_stats RENAME TO cachemgr_list_stats_1_0;
CREATE FUNCTION cachemgr_list_entries()
    RETURNS TABLE (name text, query text, owner text, state text, reason text, entries bigint,
                   rows bigint, memory_bytes bigint, hits bigint, misses bigint, bypasses bigint,
                   fills bigint, invalidations bigint, evictions bigint, last_hit timestamptz,
                   last_fill timestamptz, time_saved interval, storage text, disk_bytes bigint)
    LANGUAGE c AS 'MODULE_PATHNAME';
CREATE FUNCTION cachemgr_list_stats()
    RETURNS TABLE (hits bigint, misses bigint, bypasses bigint, fills bigint, invalidations bigint,
                   evictions bigint, memory_bytes bigint, max_memory_bytes bigint,
                   stats_reset timestamptz, disk_bytes bigint)
    LANGUAGE c ROWS 1 AS 'MODULE_PATHNAME';
CREATE OR REPLACE VIEW cachemgr_entries AS
    SELECT name, query, owner, state, reason, storage, entries, rows, memory_bytes, disk_bytes,
           hits, misses, bypasses, fills, invalidations, evictions, last_hit, last_fill, time_saved
    FROM cachemgr_list_entries();
CREATE OR REPLACE VIEW cachemgr_stats AS
    SELECT hits, misses, bypasses, fills, invalidations, evictions, memory_bytes, max_memory_bytes,
           disk_bytes, stats_reset
    FROM cachemgr_list_stats();
DROP FUNCTION cachemgr_list_entries_1_0, cachemgr_list_stats_1_0;

COMMENT ON TABLE cachemgr_definitions IS 'The queries and tables that are to be cached';
COMMENT ON FUNCTION cachemgr_definitions_changed IS 'Tells other connections of changed definitions';
COMMENT ON FUNCTION cache_query IS 'Caches a query, and returns the name of its definition';
COMMENT ON FUNCTION cache_table IS 'Caches a relation, and returns the name of its definition';
COMMENT ON FUNCTION uncache_query IS 'Removes a cached query';
COMMENT ON FUNCTION uncache_table IS 'Removes a cached relation';
COMMENT ON FUNCTION refresh_query IS 'Computes a cached query again, and returns its row count';
COMMENT ON FUNCTION refresh_table IS 'Computes again whatever reads a relation';
COMMENT ON FUNCTION clear_cache IS 'Removes your definitions in this database';
COMMENT ON FUNCTION is_cached IS 'Whether a query or a relation has a definition';
COMMENT ON FUNCTION explain_cache IS 'Which definitions a query would use, or why not';
COMMENT ON FUNCTION verify_cache IS 'Compares entries with a fresh computation';
COMMENT ON FUNCTION cachemgr_reset_stats IS 'Zeroes the counters of the whole server';
COMMENT ON FUNCTION cachemgr_list_entries IS 'The rows of cachemgr_entries';
COMMENT ON FUNCTION cachemgr_list_columns IS 'The rows of cachemgr_columns';
COMMENT ON FUNCTION cachemgr_list_dependencies IS 'The rows of cachemgr_dependencies';
COMMENT ON FUNCTION cachemgr_list_stats IS 'The row of cachemgr_stats';
COMMENT ON FUNCTION cachemgr_list_progress IS 'The rows of cachemgr_progress';
COMMENT ON VIEW cachemgr_entries IS 'The state, size and counters of each definition';
COMMENT ON VIEW cachemgr_columns IS 'The encodings and size of each stored column';
COMMENT ON VIEW cachemgr_dependencies IS 'The relations that each definition reads';
COMMENT ON VIEW cachemgr_stats IS 'The counters and budgets of the whole server';
COMMENT ON VIEW cachemgr_progress IS 'Tables that are being filled';
