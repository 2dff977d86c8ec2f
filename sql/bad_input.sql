-- Bad input and queries that cannot be kept exact get a specific error, and leave nothing behind.
\i sql/helpers/setup.sql
\pset format unaligned
\pset tuples_only on

CREATE FUNCTION error_of(call text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE 'SELECT ' || call;
    RETURN 'accepted';
EXCEPTION WHEN OTHERS THEN
    RETURN SQLSTATE || ' ' || SQLERRM;
END $$;
CREATE FUNCTION refusal(query text) RETURNS text
    RETURN error_of(format('cache_query(%L)', query));

CREATE TABLE t (id int, s text, r regclass);
INSERT INTO t VALUES (1, 'now', 't');
CREATE TEMP TABLE temporary (id int);
CREATE SEQUENCE sequence;
CREATE FOREIGN DATA WRAPPER wrapper;
CREATE SERVER server FOREIGN DATA WRAPPER wrapper;
CREATE FOREIGN TABLE remote (id int) SERVER server;
CREATE TABLE parted (id int) PARTITION BY LIST (id);
CREATE FOREIGN TABLE remote_part PARTITION OF parted DEFAULT SERVER server;
CREATE TABLE parent (id int);
CREATE TEMP TABLE heir () INHERITS (parent);
CREATE FUNCTION stable(int) RETURNS int STABLE LANGUAGE plpgsql AS 'BEGIN RETURN $1; END';
CREATE FUNCTION volatile(int, int) RETURNS int LANGUAGE plpgsql AS 'BEGIN RETURN $1; END';
CREATE OPERATOR ### (function = volatile, leftarg = int, rightarg = int);
CREATE AGGREGATE fickle(int) (sfunc = volatile, stype = int, initcond = 0);
CREATE DOMAIN lucky AS int CHECK (random() < 2);
CREATE DOMAIN past AS int CHECK (VALUE < extract(year FROM now()));
CREATE VIEW hides AS SELECT random() FROM t;

CREATE TABLE bad (query text);
COPY bad FROM stdin;

-- only a comment
;
SELEC 1
SELECT 'unfinished
SELECT 1; SELECT 2
SELECT 1; DROP TABLE t
INSERT INTO t VALUES (2)
DELETE FROM t RETURNING *
DROP TABLE t
EXPLAIN SELECT 1
SELECT * INTO copy FROM t
SELECT * FROM missing
SELECT missing FROM t
SELECT missing(id) FROM t
SELECT id FROM t WHERE id = 'x'
SELECT id FROM t WHERE id = $2
SELECT id FROM t WHERE id = $0
SELECT id FROM t WHERE id = $70000
SELECT id FROM t WHERE $1 IS NULL
SELECT id / 0 FROM t
SELECT random()
SELECT id FROM t ORDER BY random()
SELECT nextval('sequence')
SELECT * FROM hides
SELECT id ### 1 FROM t
SELECT fickle(id) FROM t
SELECT stable(id) FROM t
SELECT id::lucky FROM t
SELECT id::past FROM t
SELECT id, now() FROM t
SELECT id, current_timestamp FROM t
SELECT id, clock_timestamp() FROM t
SELECT s::date FROM t
SELECT current_setting(s) FROM t
SELECT table_to_xml(r, true, true, '') FROM t
SELECT id FROM t FOR UPDATE
SELECT * FROM (SELECT id FROM t FOR KEY SHARE) s
WITH d AS (DELETE FROM t RETURNING id) SELECT * FROM d
WITH d AS (DELETE FROM t) SELECT 1
SELECT ctid FROM t
SELECT id FROM t WHERE xmin::text <> ''
SELECT id FROM t TABLESAMPLE SYSTEM (50)
SELECT r FROM t
SELECT r::text FROM t
SELECT t FROM t
SELECT ROW(id, s) FROM t
SELECT relname FROM pg_class
SELECT name FROM cachemgr_entries
SELECT last_value FROM sequence
SELECT * FROM temporary
SELECT * FROM remote
SELECT * FROM parted
SELECT * FROM parent
\.
SELECT query || E'\n    ' || refusal(query) FROM bad;
SELECT count(*) FROM cachemgr_entries;

-- Limits: just within each, then past it.
CREATE FUNCTION nested(before text, core text, after text, n int) RETURNS text
    RETURN repeat(before, n) || core || repeat(after, n);
SELECT refusal(nested('SELECT * FROM (', 'SELECT id FROM t', ' LIMIT 1) s', n))
FROM unnest('{99, 101}'::int[]) n;
SELECT refusal('SELECT ' || nested('abs(', 'id', ')', n) || ' FROM t')
FROM unnest('{990, 1001}'::int[]) n;
SELECT refusal('SELECT ARRAY[id' || repeat(', id', n) || '] FROM t')
FROM unnest('{1000, 100001}'::int[]) n;
SELECT count(*) FROM cachemgr_entries;
SELECT clear_cache();

-- Past a limit, an ordinary query still runs.
SELECT cache_query('SELECT id FROM t', 'q');
SELECT probe(nested('SELECT * FROM (', 'SELECT id FROM t', ' LIMIT 1) s', 101)) ~ 'WRONG|error',
       probe('SELECT ' || nested('abs(', 'id', ')', 1001) || ' FROM t') ~ 'WRONG|error';

-- Arguments.
SELECT cache_query('SELECT s FROM t WHERE id = $1', 'p');
CREATE TABLE calls (call text);
COPY calls FROM stdin;
cache_query(NULL)
cache_query('SELECT 1', '')
cache_query('SELECT 1', repeat('n', 64))
cache_query('SELECT 1', 'q')
cache_query('SELECT 1', lazy => NULL)
cache_query('SELECT 1', replace => NULL)
cache_query('SELECT 1', generalize => NULL)
cache_query('SELECT random()', 'q', replace => true)
cache_query('SELECT id / 0 FROM t', 'q', replace => true)
uncache_query(NULL)
uncache_query('q', NULL)
uncache_query('SELECT FROM WHERE')
is_cached(NULL)
is_cached('SELECT * FROM missing')
refresh_query(NULL)
refresh_query('missing')
refresh_query('SELECT s FROM t')
refresh_query('q', '{1}')
refresh_query('p', '{}')
refresh_query('p', '{1,2}')
refresh_query('p', '{x}')
refresh_table(NULL)
refresh_table('missing')
refresh_table(0)
explain_cache(NULL)
explain_cache('DELETE FROM t')
explain_cache('SELECT s FROM t WHERE id = $1', '{1,2}')
verify_cache('missing')
set_config('cachemgr.batch_size', '0', true)
set_config('cachemgr.metadata_cache_size', '-1', true)
set_config('cachemgr.max_memory', '1MB', true)
set_config('cachemgr.misspelt', 'on', true)
\.
SELECT call || E'\n    ' || error_of(call) FROM calls;
SELECT is_cached('missing'), is_cached(''), is_cached(repeat('n', 100)), uncache_query('no such');

BEGIN READ ONLY;
SELECT error_of(call)
FROM unnest(ARRAY['cache_query(''SELECT 1'')', 'uncache_query(''q'')', 'clear_cache()']) call;
COMMIT;

-- An error points into the text that it is about.
SELECT cache_query('SELECT id, missing FROM t');

-- Nothing was added, removed or run.
SELECT name, query FROM cachemgr_entries ORDER BY 1;
SELECT uncache_query('q'), uncache_query('p');
SELECT memory_bytes FROM cachemgr_stats;
SELECT count(*), to_regclass('copy') IS NULL, (SELECT is_called FROM sequence) FROM t;
