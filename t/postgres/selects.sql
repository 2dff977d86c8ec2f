-- Loaded into template0, from which pg_regress makes its database.
CREATE SCHEMA cache;
GRANT USAGE ON SCHEMA cache TO PUBLIC;
CREATE EXTENSION cachemgr SCHEMA cache;

-- The suite's roles may not define anything, and it checks that no function is SECURITY DEFINER.
-- A transaction that is read-only makes do with the tables that earlier queries left cached.
CREATE FUNCTION cache.cache_tables(plan jsonb) RETURNS void
LANGUAGE sql SET session_authorization = postgres SET role = none SET search_path = pg_catalog
SET cachemgr.enabled = on AS $$
    SELECT count(cache.cache_table(relation))
    FROM (SELECT DISTINCT format('%I.%I', node ->> 'Schema', node ->> 'Relation Name')::regclass
          FROM jsonb_path_query(plan, 'strict $.** ? (exists (@."Relation Name"))') node) r (relation)
    WHERE NOT current_setting('transaction_read_only')::boolean
$$;
