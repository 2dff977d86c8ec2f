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
