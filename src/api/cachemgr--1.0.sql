\echo Use "CREATE EXTENSION cachemgr" to load this file. \quit

-- Everything is text, so that rows survive a dump, a restore and pg_upgrade.
CREATE TABLE cachemgr_definitions (
    id bigint CONSTRAINT cachemgr_definitions_pkey PRIMARY KEY,
    name text COLLATE "C" NOT NULL CONSTRAINT cachemgr_definitions_name_key UNIQUE,
    query text NOT NULL,
    owner text NOT NULL,
    settings text[] NOT NULL,
    generalize boolean NOT NULL
);
SELECT pg_catalog.pg_extension_config_dump('cachemgr_definitions', '');

CREATE FUNCTION cachemgr_definitions_changed() RETURNS trigger
    LANGUAGE c AS 'MODULE_PATHNAME';
CREATE TRIGGER changed BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON cachemgr_definitions
    FOR EACH STATEMENT EXECUTE FUNCTION cachemgr_definitions_changed();
ALTER TABLE cachemgr_definitions ENABLE ALWAYS TRIGGER changed;

CREATE FUNCTION cache_query(query text, name text = NULL, lazy boolean = false,
                            replace boolean = false, generalize boolean = false)
    RETURNS text LANGUAGE c AS 'MODULE_PATHNAME', 'cachemgr_cache_query';
CREATE FUNCTION uncache_query(query_or_name text, cascade boolean = false)
    RETURNS boolean LANGUAGE c AS 'MODULE_PATHNAME', 'cachemgr_uncache_query';
CREATE FUNCTION refresh_query(query_or_name text, params text[] = NULL)
    RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME', 'cachemgr_refresh_query';
CREATE FUNCTION refresh_table(relation regclass)
    RETURNS integer LANGUAGE c AS 'MODULE_PATHNAME', 'cachemgr_refresh_table';
CREATE FUNCTION clear_cache()
    RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'cachemgr_clear_cache';
CREATE FUNCTION cachemgr_reset_stats()
    RETURNS void LANGUAGE c AS 'MODULE_PATHNAME';
REVOKE ALL ON FUNCTION cachemgr_definitions_changed, cache_query, uncache_query, refresh_query,
    refresh_table, clear_cache, cachemgr_reset_stats FROM PUBLIC;

CREATE FUNCTION is_cached(query_or_name text)
    RETURNS boolean LANGUAGE c AS 'MODULE_PATHNAME', 'cachemgr_is_cached';
CREATE FUNCTION explain_cache(query text, params text[] = NULL)
    RETURNS TABLE (name text, outcome text, reason text)
    LANGUAGE c AS 'MODULE_PATHNAME', 'cachemgr_explain_cache';
CREATE FUNCTION verify_cache(INOUT name text = NULL, OUT matches boolean)
    RETURNS SETOF record LANGUAGE c AS 'MODULE_PATHNAME', 'cachemgr_verify_cache';

CREATE FUNCTION cachemgr_list_entries()
    RETURNS TABLE (name text, query text, owner text, state text, reason text, entries bigint,
                   rows bigint, memory_bytes bigint, hits bigint, misses bigint, bypasses bigint,
                   fills bigint, invalidations bigint, evictions bigint, last_hit timestamptz,
                   last_fill timestamptz, time_saved interval)
    LANGUAGE c AS 'MODULE_PATHNAME';
CREATE FUNCTION cachemgr_list_columns()
    RETURNS TABLE (name text, attname text, encodings text, bytes bigint, raw_bytes bigint)
    LANGUAGE c AS 'MODULE_PATHNAME';
CREATE FUNCTION cachemgr_list_dependencies()
    RETURNS TABLE (name text, relation regclass)
    LANGUAGE c AS 'MODULE_PATHNAME';
CREATE FUNCTION cachemgr_list_stats()
    RETURNS TABLE (hits bigint, misses bigint, bypasses bigint, fills bigint, invalidations bigint,
                   evictions bigint, memory_bytes bigint, max_memory_bytes bigint,
                   stats_reset timestamptz)
    LANGUAGE c ROWS 1 AS 'MODULE_PATHNAME';

-- Entries are kept in memory only.
CREATE VIEW cachemgr_entries AS
    SELECT name, query, owner, state, reason, 'memory'::text AS storage, entries, rows,
           memory_bytes, 0::bigint AS disk_bytes, hits, misses, bypasses, fills, invalidations,
           evictions, last_hit, last_fill, time_saved
    FROM cachemgr_list_entries();
CREATE VIEW cachemgr_columns AS SELECT * FROM cachemgr_list_columns();
CREATE VIEW cachemgr_dependencies AS SELECT * FROM cachemgr_list_dependencies();
CREATE VIEW cachemgr_stats AS
    SELECT hits, misses, bypasses, fills, invalidations, evictions, memory_bytes, max_memory_bytes,
           0::bigint AS disk_bytes, stats_reset
    FROM cachemgr_list_stats();
GRANT SELECT ON cachemgr_entries, cachemgr_columns, cachemgr_dependencies, cachemgr_stats TO PUBLIC;
