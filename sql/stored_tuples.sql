-- A result that PL/pgSQL or a cursor reads twice is also kept as tuples.
\i sql/helpers/setup.sql
\pset format unaligned
\pset tuples_only on
CREATE TABLE t AS
SELECT n AS id, nullif(n % 3, 0)::smallint AS small, (n / 7.0)::numeric(9, 2) AS price, ARRAY[n] AS list,
       repeat(md5(n::text), CASE WHEN n % 1000 = 0 THEN 10000 ELSE n % 7 END) AS note
FROM generate_series(1, 3000) n;
SELECT cache_query('TABLE t', 't');
SELECT memory_bytes AS alone FROM cachemgr_entries \gset
CREATE FUNCTION copies() RETURNS bigint
    RETURN (SELECT memory_bytes - :alone FROM cachemgr_entries) / 1200000;

-- The second read makes the copy, of several chunks and with rows larger than one.
SELECT probe('TABLE t', true), copies();
SELECT probe('TABLE t', true), copies();
SELECT probe('TABLE t', true), copies();

-- Another order of the columns has its own.
SELECT probe('SELECT note, list, price, small, id FROM t', true), copies() FROM generate_series(1, 3);

-- RETURN QUERY puts them into a tuplestore.
CREATE FUNCTION all_of_t() RETURNS SETOF t LANGUAGE plpgsql AS 'BEGIN RETURN QUERY TABLE t; END';
SELECT probe('SELECT * FROM all_of_t()', true);

-- They go with their entry.
UPDATE t SET price = 0 WHERE id = 1;
SELECT probe('TABLE t', true), copies();

-- A reader that stops early leaves no copy behind.
DO $$ DECLARE one record; BEGIN
    FOR i IN 1..3 LOOP
        FOR one IN EXECUTE 'TABLE t' LOOP EXIT WHEN one.id = 2500; END LOOP;
    END LOOP;
END $$;
SELECT copies();
SELECT probe('TABLE t', true);

-- A cursor goes on after the savepoint in which it was first read, and after its entry is gone.
SELECT clear_cache();
\set q 'SELECT id, sum(price) FROM t WHERE id <= 20 GROUP BY id ORDER BY id'
SELECT cache_query(:'q', 'sums');
SELECT probe(:'q') FROM generate_series(1, 2);
SELECT memory_bytes AS used FROM cachemgr_stats \gset
BEGIN;
DECLARE sums NO SCROLL CURSOR WITH HOLD FOR :q;
SAVEPOINT first;
FETCH 2 sums;
ROLLBACK TO first;
SELECT hits FROM cachemgr_entries;
SELECT uncache_query('sums');
SELECT memory_bytes = :used AS is_pinned FROM cachemgr_stats;
FETCH 2 sums;
COMMIT;
SELECT memory_bytes FROM cachemgr_stats;
MOVE 14 sums;
FETCH ALL sums;
