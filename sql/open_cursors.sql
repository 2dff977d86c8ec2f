-- A session can change between the start of a statement and its rows.
\i sql/helpers/setup.sql
\pset format unaligned
\pset tuples_only on
SET TimeZone = 'UTC';
CREATE TABLE t AS SELECT n AS id, timestamptz '2020-01-01 00:00+00' AS at FROM generate_series(1, 100) n;

-- An assignment passes no hook. The rows computed after it must not be shared.
SELECT cache_query('SELECT id, at::text FROM t', 'texts', lazy => true);
DO $$ DECLARE one record; unused text; BEGIN
    FOR one IN SELECT id, at::text FROM t LOOP
        unused := set_config('TimeZone', 'Asia/Tokyo', true);
    END LOOP;
END $$;
SELECT probe('SELECT id, at::text FROM t'), probe('SELECT id, at::text FROM t');

-- A cursor that has to start over does so with the rights of whoever opened it.
CREATE FUNCTION next_id(int) RETURNS int IMMUTABLE RETURN $1 + 1;
CREATE FUNCTION open_total() RETURNS refcursor SECURITY DEFINER LANGUAGE plpgsql AS
$$ DECLARE c refcursor := 'total'; BEGIN OPEN c FOR SELECT sum(next_id(id)) FROM t; RETURN c; END $$;
SELECT cache_query('SELECT sum(next_id(id)) FROM t', 'total');
CREATE ROLE regress_fetcher;
SET ROLE regress_fetcher;
BEGIN;
SELECT open_total();
FETCH ALL total;
COMMIT;
RESET ROLE;
DROP ROLE regress_fetcher;
SELECT bypasses, reason FROM cachemgr_entries WHERE name = 'total';

-- The settings under which an input is tried out do not show in its value.
SELECT cache_query($$SELECT count(*), current_setting('lock_timeout'), current_setting('client_min_messages') FROM t$$, 'settings');
SELECT probe($$SELECT count(*), current_setting('lock_timeout'), current_setting('client_min_messages') FROM t$$);

-- Nor must a sample of an index, nor is a hit served once the tenant has changed.
CREATE TABLE tagged AS SELECT ARRAY[1] AS tags FROM generate_series(1, 5000);
CREATE INDEX ON tagged USING gin (tags);
SELECT cache_query($$SELECT count(*) FROM tagged WHERE tags @> '{1}'$$, 'tagged', lazy => true);
BEGIN;
SET LOCAL enable_seqscan = off;
DECLARE sampled CURSOR FOR SELECT count(*) FROM tagged WHERE tags @> '{1}';
SET LOCAL gin_fuzzy_search_limit = 10;
MOVE sampled;
COMMIT;
SELECT probe($$SELECT count(*) FROM tagged WHERE tags @> '{1}'$$);
SET app.last = 10;
SELECT cache_query($$SELECT count(*) FROM t WHERE id <= current_setting('app.last')::int$$, 'upto');
DO $$ DECLARE c refcursor; unused text; n int; BEGIN
    OPEN c FOR SELECT count(*) FROM t WHERE id <= current_setting('app.last')::int;
    unused := set_config('app.last', '20', true);
    FETCH c INTO n;
    RAISE NOTICE 'counted %', n;
END $$;

-- An input is evaluated ahead of the CASE that ends a recursion, and must not recurse in its turn.
CREATE TABLE one AS SELECT 1 AS level;
CREATE FUNCTION fib(n int) RETURNS numeric STABLE LANGUAGE plpgsql AS
$$ BEGIN RETURN (SELECT sum(CASE WHEN level < n THEN fib(n - 1) + fib(n - 2) ELSE 1 END) FROM one); END $$;
SELECT cache_query('SELECT sum(CASE WHEN level < $1::int THEN fib($1 - 1) + fib($1 - 2) ELSE 1 END) FROM one', 'fib');
SELECT fib(5), fib(5);
SELECT hits FROM cachemgr_entries WHERE name = 'fib';

-- A function that looks at the timeout under which it is tried out is not taken at its word.
CREATE FUNCTION timeout() RETURNS text STABLE LANGUAGE plpgsql AS
$$ BEGIN RETURN current_setting('lock_timeout'); END $$;
SELECT cache_query('SELECT count(*), timeout() FROM t', 'timeout');
SELECT probe('SELECT count(*), timeout() FROM t'), current_setting('lock_timeout');
