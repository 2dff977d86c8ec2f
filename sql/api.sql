-- The functions, views and settings.
\i sql/helpers/setup.sql
CREATE TABLE t AS SELECT g AS id, g % 3 AS k FROM generate_series(1, 1000) g;
CREATE TABLE u AS SELECT 1 AS k, 'one' AS label;
CREATE VIEW v AS SELECT id, label FROM t JOIN u USING (k);
ANALYZE t, u;
\set q 'SELECT sum(id) FROM t'
\set entries 'SELECT name, state, entries, rows, hits, misses, bypasses, fills, invalidations FROM cachemgr_entries ORDER BY 1;'

-- A definition's life.
SELECT is_cached(:'q'), cache_query(:'q', 'total'), is_cached(:'q'), is_cached('total');
:entries
:q;
INSERT INTO t VALUES (1001, 0);
:entries
:q;
BEGIN ISOLATION LEVEL SERIALIZABLE;
:q;
COMMIT;
BEGIN READ ONLY;
:q;
COMMIT;
:entries
SELECT query, owner = current_user AS mine, storage, memory_bytes > 0 AS in_memory, disk_bytes,
       last_hit >= last_fill AS hit_since, time_saved >= '0' AS saved
FROM cachemgr_entries;
SELECT hits, misses, bypasses, fills, invalidations, evictions,
       memory_bytes BETWEEN 1 AND max_memory_bytes AS within
FROM cachemgr_stats;
SELECT now() AS before \gset
SELECT cachemgr_reset_stats();
SELECT hits, misses, bypasses, fills, stats_reset >= :'before' AS reset FROM cachemgr_stats;
:entries

\pset format unaligned
\pset tuples_only on
SELECT uncache_query('select SUM(t.id) from public.t'), uncache_query('total'), is_cached(:'q');
SELECT probe(:'q'), memory_bytes FROM cachemgr_stats;

-- Names, duplicates and replacement.
SELECT cache_query(:'q') ~ '^q_[0-9a-f]{8}$';
SELECT cache_query(:'q', 'a', replace => true);
SELECT cache_query('select sum(x.id) from t x', 'b');
SELECT cache_query('SELECT max(id) FROM t', 'a', replace => true);
SELECT cache_query('SELECT max(id) FROM t', replace => true);
SELECT cache_query('SELECT min(id) FROM t;', 'two words, "é"');
SELECT name, query, is_cached(name), probe(query) FROM cachemgr_entries ORDER BY 1;
SELECT clear_cache();

-- Lazy definitions and those with parameters fill at first use.
SELECT cache_query(:'q', 'total', lazy => true);
SELECT cache_query('SELECT count(*) FROM t WHERE k = $1', 'by_k');
:entries
PREPARE by_k(smallint) AS SELECT count(*) FROM t WHERE k = $1;
:q;
EXECUTE by_k(1);
EXECUTE by_k(2);
SELECT count(*) FROM t WHERE k = 1;
SELECT count(*) FROM t WHERE k = 2::bigint;
:entries
SELECT cache_query('SELECT id FROM t WHERE k IN (1, 2) AND id > 5 ORDER BY 1 LIMIT 3', 'sample',
                   generalize => true);
SELECT probe(q, true), probe(q, true)
FROM unnest(ARRAY['SELECT id FROM t WHERE k IN (1, 2) AND id > 5 ORDER BY 1 LIMIT 3',
                  'SELECT id FROM t WHERE k IN (0, 1, 2) AND id > 50 ORDER BY 1 LIMIT 7',
                  'SELECT id FROM t WHERE k IN (0) AND id > 50 ORDER BY 1 LIMIT 7']) q;
SELECT uncache_query('sample');

-- Off, a connection neither reads nor fills, even with a statement already prepared.
SELECT cachemgr_reset_stats();
SET cachemgr.enabled = off;
EXECUTE by_k(1);
EXECUTE by_k(0);
RESET cachemgr.enabled;
:entries

-- Refreshing and verifying.
SELECT cache_query('SELECT count(*) FROM v', 'joined');
SELECT * FROM cachemgr_dependencies ORDER BY name, relation::text;
DELETE FROM t WHERE id = 1001;
SELECT refresh_query('total'), refresh_query('by_k', '{0}'), refresh_query('SELECT count(*) FROM v');
SELECT probe(:'q'), probe('SELECT count(*) FROM t WHERE k = 0'), probe('SELECT count(*) FROM v');
DELETE FROM t WHERE id = 1000;
SELECT refresh_table('t'), refresh_table('u'), refresh_table('v'), refresh_table('pg_class');
SELECT probe(:'q'), probe('SELECT count(*) FROM v');
SELECT * FROM verify_cache() ORDER BY 1;
SELECT * FROM verify_cache('total');
-- A function that is not as immutable as it claims is the one way to a wrong entry.
CREATE FUNCTION liar(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS
    $$ BEGIN RETURN current_setting('app.lie'); END $$;
SET app.lie = 1;
SELECT cache_query('SELECT liar(k) FROM u', 'liar');
SET app.lie = 2;
SELECT * FROM verify_cache('liar');
SELECT refresh_query('liar');
SELECT * FROM verify_cache('liar');
SELECT uncache_query('liar');

-- Explaining neither fills nor counts.
SELECT cachemgr_reset_stats();
SELECT * FROM explain_cache(:'q') ORDER BY 1;
SELECT * FROM explain_cache('SELECT count(*) FROM t WHERE k = $1', '{7}') WHERE name = 'by_k';
SELECT * FROM explain_cache('SELECT random() FROM u') WHERE name IS NULL;
SELECT * FROM explain_cache('SELECT 1');
EXPLAIN (COSTS OFF) :q;
SELECT hits, misses, fills FROM cachemgr_stats;
\set analyze 'ANALYZE, TIMING OFF, SUMMARY OFF'
SELECT explain(:'analyze', :'q');
SELECT explain(:'analyze', 'EXECUTE by_k(7)');
SELECT explain(:'analyze', 'EXECUTE by_k(7)');
SELECT explain('FORMAT JSON', :'q');
DELETE FROM t WHERE id = 999;
SELECT * FROM explain_cache(:'q') WHERE name = 'total';
BEGIN;
DELETE FROM t WHERE id = 998;
SELECT * FROM explain_cache(:'q') WHERE name = 'total';
ROLLBACK;

-- Logging.
SET cachemgr.log_level = notice;
:q;
:q;
DELETE FROM t WHERE id = 998;
:q;
RESET cachemgr.log_level;

-- Analysed definitions are only a cache.
SET cachemgr.metadata_cache_size = 0;
SELECT probe(:'q'), probe('SELECT count(*) FROM v'), probe('SELECT count(*) FROM v');
EXECUTE by_k(1);
EXECUTE by_k(1);
SET cachemgr.metadata_cache_size = 1;
SELECT probe(:'q'), probe('SELECT count(*) FROM v'), probe(:'q');
RESET cachemgr.metadata_cache_size;

-- Cascade also removes what contains the query.
SELECT clear_cache();
\set inner 'SELECT k, count(*) FROM t GROUP BY k'
SELECT cache_query(:'inner', 'inner'), cache_query(:'q', 'total'),
       cache_query(format('SELECT max(count) FROM (%s) s', :'inner'), 'outer');
BEGIN;
SELECT uncache_query('inner', cascade => true);
SELECT name FROM cachemgr_entries;
ROLLBACK;
SELECT uncache_query('inner');
SELECT name FROM cachemgr_entries ORDER BY 1;
SELECT clear_cache();

-- Definitions are transactional.
BEGIN;
SELECT cache_query(:'q', 'total'), probe(:'q');
ROLLBACK;
SELECT is_cached('total'), probe(:'q');
BEGIN;
SELECT cache_query(:'q', 'total');
SAVEPOINT s;
SELECT uncache_query('total'), probe(:'q'), cache_query('TABLE u', 'undone');
ROLLBACK TO s;
SELECT is_cached('total'), is_cached('undone'), probe('TABLE u');
COMMIT;
BEGIN;
SELECT clear_cache(), probe(:'q');
ROLLBACK;
SELECT is_cached('total'), probe(:'q') IN ('hit', 'miss'), probe(:'q');
-- One that is made after a write cannot be filled yet.
BEGIN;
INSERT INTO u VALUES (2, 'two');
SELECT cache_query('TABLE u', 'u');
SELECT state FROM cachemgr_entries WHERE name = 'u';
COMMIT;
SELECT probe('TABLE u'), probe('TABLE u');

-- A definition follows renames.
\set total 'SELECT query, probe(query) IN (''hit'', ''miss''), probe(query) FROM cachemgr_entries WHERE name = ''total'';'
ALTER TABLE t RENAME TO renamed;
:total
ALTER TABLE renamed RENAME id TO "Id";
:total
CREATE SCHEMA s;
ALTER TABLE renamed SET SCHEMA s;
ALTER SCHEMA s RENAME TO moved;
:total
BEGIN;
ALTER TABLE moved.renamed RENAME TO never;
ROLLBACK;
:total
TRUNCATE moved.renamed;
:total

-- It is broken while it does not analyse, and goes with a relation that it names.
SELECT cache_query('SELECT count(*) FROM v', 'joined');
CREATE TABLE w (a int);
SELECT cache_query('SELECT a FROM w', 'w');
\set w 'SELECT state, reason, probe(query) FROM cachemgr_entries WHERE name = ''w'';'
ALTER TABLE w DROP a;
:w
SELECT is_cached('w'), is_cached('SELECT a FROM w');
SELECT refresh_query('w');
ALTER TABLE w ADD a text;
SELECT probe('SELECT a FROM w');
:w
ALTER TABLE w DROP a;
DROP TABLE w;
BEGIN;
DROP VIEW v;
ROLLBACK;
SELECT name FROM cachemgr_entries ORDER BY 1;
DROP VIEW v;
DROP SCHEMA moved CASCADE;
SELECT name FROM cachemgr_entries ORDER BY 1;

-- Nothing outlives the extension.
DROP EXTENSION cachemgr;
TABLE u;
CREATE EXTENSION cachemgr SCHEMA helper;
SELECT count(*) FROM helper.cachemgr_entries;
SELECT helper.cache_query('TABLE u', 'u');
TABLE u;
SELECT name, hits FROM helper.cachemgr_entries;
