-- cache_table and uncache_table, and what the other functions make of a cached table.
\i sql/helpers/compare.sql

CREATE TABLE t AS SELECT i AS id, i % 3 AS "Odd name" FROM generate_series(1, 1000) i;
CREATE SCHEMA other;
CREATE TABLE other.t (id int);
CREATE VIEW v AS SELECT * FROM t;
CREATE TABLE bare ();
INSERT INTO bare SELECT FROM generate_series(1, 3);
VACUUM ANALYZE t, bare;
SET cachemgr.vectorize = force;

SELECT cache_table('t', lazy => true), cache_table('other.t'), cache_table('bare');
SELECT name, query, state, rows FROM cachemgr_entries WHERE name IN ('t', 'other.t', 'bare') ORDER BY 1;
SELECT probe('SELECT sum(id) FROM t'), probe('SELECT sum(id) FROM t'), probe('SELECT count(*) FROM bare');
SELECT is_cached('t'), is_cached('public.t'), is_cached('v'), refresh_query('t'), refresh_table('t');
SELECT * FROM verify_cache('t');
SELECT * FROM explain_cache('SELECT sum(id) FROM t');
SELECT count(*) FROM cachemgr_progress;
SELECT cache_table('t');
SELECT cache_table('t', '{id}');
SELECT cache_table('t', '{"Odd name","Odd name"}', replace => true);
SELECT * FROM explain_cache('SELECT sum(id) FROM t');

BEGIN;
SELECT uncache_table('t');
SELECT nodes('SELECT count(*) FROM t');
ROLLBACK;
SELECT is_cached('t'), nodes('SELECT count(*) FROM t');

SELECT cache_table('v', '{id}'), cache_query('SELECT max(id) FROM t', 'greatest');
SELECT uncache_table('t'), uncache_table('t'), is_cached('v'), is_cached('greatest');
SELECT uncache_table('t', cascade => true), is_cached('v'), is_cached('greatest');

CREATE SEQUENCE counter;
CREATE INDEX t_id ON t (id);
CREATE TYPE pair AS (a int, b int);
CREATE TEMPORARY TABLE fleeting (id int);
CREATE VIEW lucky AS SELECT random();
SELECT call, helper.rows_of('SELECT ' || call)
FROM unnest(ARRAY[
    'cache_table(NULL)', 'cache_table(0)', 'cache_table(''t'', lazy => NULL)',
    'cache_table(''t'', replace => NULL)', 'cache_table(''t'', ''{}'')', 'cache_table(''t'', ''{NULL}'')',
    'cache_table(''t'', ''{missing}'')', 'cache_table(''t'', ''{""}'')', 'cache_table(''t'', ''{ctid}'')',
    'cache_table(''counter'')', 'cache_table(''t_id'')', 'cache_table(''pair'')',
    'cache_table(''fleeting'')', 'cache_table(''lucky'')', 'cache_table(''pg_class'')',
    'uncache_table(NULL)', 'uncache_table(0)',
    'uncache_table(''t'', NULL)', 'uncache_table(''counter'')']) call;
BEGIN READ ONLY;
SELECT cache_table('t');
ROLLBACK;

-- An update from the version before keeps its definitions.
DROP EXTENSION cachemgr CASCADE;
CREATE EXTENSION cachemgr VERSION '1.0';
SELECT cache_query('SELECT sum(id) FROM t', 'old');
SELECT probe('SELECT sum(id) FROM t');
ALTER EXTENSION cachemgr UPDATE;
SELECT probe('SELECT sum(id) FROM t') IN ('hit', 'miss') AS matched, probe('SELECT sum(id) FROM t');
SELECT cache_table('t');
SELECT compare('SELECT avg(id) FROM t');
SELECT name, state FROM cachemgr_entries ORDER BY 1;
