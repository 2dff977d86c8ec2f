\echo Use "ALTER EXTENSION cachemgr UPDATE" to load this file. \quit

ALTER TABLE cachemgr_definitions ADD COLUMN kind text NOT NULL DEFAULT 'query'
    CHECK (kind IN ('query', 'view', 'table', 'columns'));

CREATE FUNCTION cache_table(relation regclass, columns text[] = NULL, lazy boolean = false,
                            replace boolean = false)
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
