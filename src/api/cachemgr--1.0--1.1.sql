\echo Use "ALTER EXTENSION cachemgr UPDATE" to load this file. \quit

ALTER TABLE cachemgr_definitions
    ADD COLUMN kind text NOT NULL DEFAULT 'query'
        CHECK (kind IN ('query', 'view', 'table', 'columns')),
    ADD COLUMN max_staleness interval,
    ADD COLUMN for_role text;

-- cache_query gets more options, and whoever could call it still can.
ALTER FUNCTION cache_query RENAME TO cache_query_1_0;
CREATE FUNCTION cache_query(query text, name text = NULL, lazy boolean = false,
                            replace boolean = false, generalize boolean = false,
                            max_staleness interval = NULL, for_role regrole = NULL)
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
                            for_role regrole = NULL)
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
