-- cachemgr.auto.
\i sql/helpers/setup.sql
\pset format unaligned
\pset tuples_only on
CREATE TABLE t AS SELECT v, v % 2 AS tenant FROM generate_series(1, 10) v;
CREATE FUNCTION slow(int) RETURNS int IMMUTABLE LANGUAGE plpgsql
    AS 'BEGIN PERFORM pg_sleep(0.011); RETURN $1; END';
SET cachemgr.auto = on;
SET cachemgr.auto_min_duration = '100ms';

-- Slow once, filled the second time; a saved plan is made again.
SELECT sum(slow(v)) FROM t \gset
SELECT sum(slow(v)) FROM t \gset
SELECT sum(slow(v)) FROM t;
PREPARE saved AS SELECT max(slow(v)) FROM t;
EXECUTE saved \gset
EXECUTE saved \gset
EXECUTE saved \gset
EXECUTE saved;
SELECT name ~ '^auto_', replace(query, 'PREPARE saved AS ', ''), state, storage, fills, hits FROM cachemgr_entries ORDER BY 2;
SET cachemgr.auto_min_duration = '1h';
SELECT probe(query), probe(query), probe(query) FROM (VALUES ('SELECT count(*) FROM t')) q(query);

SET cachemgr.auto_min_duration = 0;
CREATE PROCEDURE twice(query text, INOUT outcomes text = NULL) LANGUAGE plpgsql
    AS $$ BEGIN outcomes := probe(query); outcomes := outcomes || ' ' || probe(query); END $$;
CALL twice('SELECT sum(v) FROM t');
UPDATE t SET v = v + 1;
CALL twice('SELECT sum(v) FROM t');
CALL twice('SELECT sum(v + 0 * random()) FROM t');
CALL twice('SELECT count(*) FROM t WHERE now() > ''2000-01-01''::timestamptz + v * interval ''1 day''');
CALL twice('SELECT count(*) FROM pg_class');

-- Policies and privileges are the reader's, and so is the right to see the text.
CREATE ROLE regress_tenant;
ALTER TABLE t ENABLE ROW LEVEL SECURITY;
CREATE POLICY p ON t USING (tenant = current_setting('app.tenant')::int);
CALL twice('SELECT sum(v) FROM t');
SET app.tenant = 0;
SET ROLE regress_tenant;
SELECT sum(v) FROM t;
SELECT DISTINCT query FROM cachemgr_entries WHERE owner <> current_user;
RESET ROLE;
GRANT SELECT ON t TO regress_tenant;
SET ROLE regress_tenant;
CALL twice('SELECT sum(v) FROM t');
SET app.tenant = 1;
CALL twice('SELECT sum(v) FROM t');
RESET ROLE;

SET cachemgr.auto = off;
CALL twice('SELECT sum(v) FROM t');
SELECT clear_cache();
SELECT (SELECT count(*) FROM cachemgr_entries), memory_bytes FROM cachemgr_stats;
