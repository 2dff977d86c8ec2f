-- Rows never cross from one role to another, and the cache grants nothing.
\i sql/helpers/setup.sql
\pset format unaligned
\pset tuples_only on
CREATE ROLE regress_ann;
CREATE ROLE regress_bob;
CREATE ROLE regress_staff;
CREATE ROLE regress_monitor IN ROLE pg_monitor;

-- Two probes as each role.
CREATE FUNCTION each_role(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    outcomes text[];
    who text;
BEGIN
    FOREACH who IN ARRAY '{ann,bob}'::text[] LOOP
        EXECUTE 'SET ROLE regress_' || who;
        outcomes := outcomes || format('%s: %s, %s', who, probe(query), probe(query));
    END LOOP;
    RESET ROLE;
    RETURN array_to_string(outcomes, '; ');
END $$;

CREATE TABLE t (id int, who text, tenant int, secret int);
INSERT INTO t VALUES (1, 'regress_ann', 1, 10), (2, 'regress_bob', 1, 20), (4, 'regress_bob', 2, 40);
\set q 'SELECT sum(id) FROM t'
\set secret 'SELECT sum(secret) FROM t'
SELECT cache_query(:'q', 'q'), cache_query(:'secret', 'secret');

-- Table and column privileges.
SELECT each_role(:'q');
GRANT SELECT ON t TO regress_ann;
GRANT SELECT (id) ON t TO regress_bob;
SELECT each_role(:'q');
SELECT each_role(:'secret');

-- A part of a query needs only the privileges on what it reads, and no fewer.
SELECT cache_query('SELECT id, secret FROM t WHERE id > 1', 'wide');
SELECT each_role('SELECT secret FROM t WHERE id > 2');
SELECT each_role('SELECT id FROM t WHERE id > 2');
SELECT each_role('SELECT id FROM (SELECT id, secret FROM t WHERE id > 1) s');
SELECT uncache_query('wide');

-- REVOKE after PREPARE, also once wire bytes are stored, and when only a membership goes.
GRANT SELECT ON t TO regress_staff;
GRANT regress_staff TO regress_bob;
SET ROLE regress_bob;
PREPARE secret AS :secret;
EXECUTE secret; EXECUTE secret;
:secret; :secret; :secret; :secret;
RESET ROLE;
REVOKE regress_staff FROM regress_bob;
SET ROLE regress_bob;
EXECUTE secret;
:secret;
SET ROLE regress_ann;
EXECUTE secret;
RESET ROLE;
REVOKE SELECT ON t FROM regress_ann;
SET ROLE regress_ann;
EXECUTE secret;
RESET ROLE;

-- A view reads with its owner's rights, unless it says otherwise.
CREATE VIEW v AS SELECT secret FROM t;
GRANT SELECT ON v TO regress_ann;
SELECT each_role('SELECT sum(secret) FROM v');
ALTER VIEW v SET (security_invoker);
SELECT each_role('SELECT sum(secret) FROM v');
ALTER VIEW v RESET (security_invoker);
ALTER VIEW v OWNER TO regress_bob;
SELECT each_role('SELECT sum(secret) FROM v');
GRANT SELECT ON t TO PUBLIC;

-- EXECUTE, on functions of a row, of no row, behind an operator, and built in.
CREATE FUNCTION f(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN $1; END';
CREATE OPERATOR !! (function = f, rightarg = int);
SELECT q, each_role(q)
FROM unnest(ARRAY['SELECT f(id) FROM t', 'SELECT id + f(1) FROM t', 'SELECT !! id FROM t',
                  'SELECT md5(who) FROM t', 'SELECT bit_or(id) FROM t',
                  'SELECT ntile(2) OVER (ORDER BY id) FROM t']) q
WHERE cache_query(q, 'execute: ' || q) IS NOT NULL;
REVOKE EXECUTE ON FUNCTION f, md5(text), bit_or(int), ntile FROM PUBLIC;
GRANT EXECUTE ON FUNCTION f, md5(text), bit_or(int), ntile TO regress_ann;
SELECT query, each_role(query) FROM cachemgr_entries WHERE name LIKE 'execute%' ORDER BY 1;

-- The role as a value, even where a function is wrongly labelled.
CREATE FUNCTION me(int) RETURNS text IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN current_user; END';
SELECT q, each_role(q)
FROM unnest(ARRAY['SELECT id FROM t WHERE who = current_user', 'SELECT me(id) FROM t',
                  'SELECT id, has_table_privilege(''v'', ''delete'') FROM t']) q
WHERE cache_query(q) IS NOT NULL;

-- Policies: the reader's, never the definer's.
CREATE POLICY own ON t USING (who = current_user);
ALTER TABLE t ENABLE ROW LEVEL SECURITY;
SELECT probe(:'q'), each_role(:'q'), probe(:'q');
PREPARE q AS :q;
EXECUTE q;
SET ROLE regress_ann;
EXECUTE q;
:q; :q; :q; :q;
SET ROLE regress_bob;
EXECUTE q;
:q;
SET row_security = off;
EXECUTE q;
RESET row_security;
RESET ROLE;
CREATE POLICY staff ON t TO regress_staff USING (true);
SELECT each_role(:'q');
GRANT regress_staff TO regress_ann;
SELECT each_role(:'q');
CREATE POLICY small ON t AS RESTRICTIVE USING (id < 4);
SELECT each_role(:'q');
ALTER ROLE regress_bob BYPASSRLS;
SELECT each_role(:'q');
ALTER ROLE regress_bob NOBYPASSRLS;
ALTER TABLE t OWNER TO regress_bob;
SELECT each_role(:'q');
ALTER TABLE t FORCE ROW LEVEL SECURITY;
SELECT each_role(:'q');
DROP POLICY staff ON t;
DROP POLICY small ON t;

-- An unfiltered entry must not answer a narrower query of a filtered reader.
SELECT cache_query('SELECT id, tenant FROM t', 'rows');
SELECT each_role('SELECT id FROM t WHERE tenant = 1') ~ 'WRONG',
       each_role('SELECT tenant, count(*) FROM t GROUP BY 1') ~ 'WRONG',
       each_role('SELECT id FROM t WHERE 1 / (id - 1) >= 0') ~ 'WRONG';
SELECT uncache_query('rows');

-- A policy that reads another table depends on it.
CREATE TABLE members AS VALUES ('regress_ann', 1), ('regress_bob', 2);
GRANT SELECT ON members TO PUBLIC;
ALTER POLICY own ON t USING (tenant IN (SELECT column2 FROM members WHERE column1 = current_user));
SELECT each_role(:'q');
UPDATE members SET column2 = 3 - column2;
SELECT each_role(:'q');
REVOKE SELECT ON members FROM PUBLIC;
SELECT each_role(:'q');

-- One role and a tenant for each transaction, as behind a pooler.
ALTER POLICY own ON t USING (tenant = current_setting('app.tenant')::int);
SET ROLE regress_ann;
EXECUTE q;
BEGIN; SET LOCAL app.tenant = 1; EXECUTE q; SELECT probe(:'q'); COMMIT;
BEGIN; SET LOCAL app.tenant = 2; EXECUTE q; SELECT probe(:'q'); COMMIT;
EXECUTE q;
-- The statement itself sets the tenant, before it reads.
BEGIN;
SET LOCAL app.tenant = 1;
WITH s AS MATERIALIZED (SELECT set_config('app.tenant', '2', true)) SELECT (:q) FROM s;
COMMIT;
-- A cursor reads the setting when it fetches.
BEGIN;
SET LOCAL app.tenant = 1;
DECLARE c NO SCROLL CURSOR FOR :q;
SET LOCAL app.tenant = 2;
FETCH c;
SET LOCAL app.tenant = 1;
:q;
COMMIT;
RESET ROLE;
ALTER TABLE t DISABLE ROW LEVEL SECURITY;

-- Managing the cache takes a grant.
SELECT clear_cache();
SELECT cache_query(:'q', 'theirs');
SET ROLE regress_ann;
SELECT cache_query(:'secret');
SELECT uncache_query('theirs');
SELECT refresh_query('theirs');
SELECT refresh_table('t');
SELECT clear_cache();
SELECT cachemgr_reset_stats();
TABLE cachemgr_definitions;
RESET ROLE;

-- With it, a role caches what it can read, and manages what it owns.
GRANT EXECUTE ON FUNCTION cache_query, uncache_query, refresh_query, refresh_table, clear_cache
    TO regress_ann;
SELECT cache_query('TABLE members', 'members');
SET ROLE regress_ann;
SELECT cache_query('SELECT count(*) FROM members', lazy => true);
SELECT * FROM explain_cache('TABLE members');
SELECT cache_query(:'secret', 'mine');
SELECT uncache_query('theirs');
SELECT refresh_query('theirs');
SELECT cache_query(:'q', replace => true);
SELECT cache_query('SELECT 1 FROM t', 'theirs', replace => true);
SELECT refresh_table('t');
SELECT * FROM verify_cache();

-- Other roles' text and sizes are hidden, except from pg_monitor.
\set entries 'SELECT name, query, rows FROM cachemgr_entries ORDER BY 1;'
:entries
SELECT DISTINCT name FROM cachemgr_columns;
SET ROLE regress_monitor;
:entries
SET ROLE regress_ann;
SELECT clear_cache();
SELECT name FROM cachemgr_entries ORDER BY 1;

-- A refresh reads the definer's tables, whatever the caller's search path.
SELECT cache_query(:'secret', 'mine');
RESET ROLE;
CREATE SCHEMA other;
CREATE TABLE other.t AS SELECT -1 AS secret;
SET search_path = other, public;
SELECT refresh_query('mine');
:secret;
RESET search_path;
:secret;

-- A definition follows its owner's name, and is broken while the owner is missing.
ALTER ROLE regress_ann RENAME TO regress_anne;
\set state 'SELECT owner, state = ''broken'', probe(query) FROM cachemgr_entries WHERE name = ''mine'';'
:state
DROP OWNED BY regress_anne;
DROP ROLE regress_anne;
:state
SELECT reason FROM cachemgr_entries WHERE name = 'mine';
CREATE ROLE regress_anne;
:state

SELECT clear_cache();
DROP OWNED BY regress_bob, regress_staff;
DROP ROLE regress_anne, regress_bob, regress_staff, regress_monitor;

-- A grant on all tables is no way to define something as another role.
CREATE ROLE regress_writer;
GRANT ALL ON ALL TABLES IN SCHEMA public TO regress_writer;
SET ROLE regress_writer;
UPDATE cachemgr_definitions SET query = 'SELECT 1';
RESET ROLE;
DROP OWNED BY regress_writer;
DROP ROLE regress_writer;

-- Defining a query does not reveal how many rows it has for another tenant.
CREATE ROLE regress_curious;
CREATE ROLE regress_tenant;
CREATE TABLE owned AS SELECT n AS id, 'regress_tenant' AS owner FROM generate_series(1, 777) n;
ALTER TABLE owned ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON owned USING (owner = current_user);
GRANT SELECT ON owned TO PUBLIC;
GRANT EXECUTE ON FUNCTION cache_query TO regress_curious;
SET ROLE regress_curious;
SELECT cache_query('SELECT id FROM owned', 'owned', lazy => true);
SET ROLE regress_tenant;
SELECT probe('SELECT id FROM owned'), probe('SELECT id FROM owned');
SET ROLE regress_curious;
SELECT entries, rows FROM cachemgr_entries WHERE name = 'owned';
DO $$ DECLARE plan json; BEGIN
    EXECUTE 'EXPLAIN (FORMAT JSON) SELECT id FROM owned' INTO plan;
    RAISE NOTICE '%, true count shown: %', plan #>> '{0,Plan,Cache}', plan #>> '{0,Plan,Plan Rows}' = '777';
END $$;
RESET ROLE;
SELECT rows FROM cachemgr_entries WHERE name = 'owned';
DROP OWNED BY regress_curious;
DROP ROLE regress_curious, regress_tenant;
