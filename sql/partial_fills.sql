-- A fill that was cut short never counts as a whole entry.
\i sql/helpers/setup.sql
\pset format unaligned
\pset tuples_only on
SET cachemgr.batch_size = 100;

CREATE TABLE t AS SELECT g AS id FROM generate_series(1, 1000) g;
ANALYZE t;
-- Grouped, because a cursor that could serve WHERE CURRENT OF does not use the cache.
\set q 'SELECT id FROM t WHERE id % 2 = 0 GROUP BY id ORDER BY id'
SELECT cache_query(:'q', 'q');

-- Starts a statement with no fresh entry, then probes the whole query twice. A first hit means that
-- the statement filled the entry, which a larger query does before it reads any of it.
CREATE PROCEDURE after(statement text, INOUT outcomes text = NULL) LANGUAGE plpgsql AS $$
DECLARE
    query text := (SELECT query FROM cachemgr_entries);
    step text;
BEGIN
    UPDATE t SET id = id WHERE id = 1;
    COMMIT;
    BEGIN
        -- DECLARE and MOVE in one EXECUTE fail an assertion of PostgreSQL's own.
        FOREACH step IN ARRAY string_to_array(statement, CASE WHEN statement ~ '^DECLARE' THEN ';' ELSE '' END) LOOP
            EXECUTE replace(step, ':q', query);
        END LOOP;
    EXCEPTION WHEN OTHERS OR query_canceled THEN
        outcomes := SQLERRM;
    END;
    outcomes := concat_ws(', ', outcomes, probe(query), probe(query));
END $$;
CREATE FUNCTION first_row() RETURNS int LANGUAGE sql AS :'q';
CALL after(':q');
CALL after(':q LIMIT 150');
CALL after('SELECT * FROM (:q OFFSET 0) s LIMIT 150');
CALL after('WITH c AS MATERIALIZED (:q) SELECT * FROM c LIMIT 150');
CALL after('SELECT EXISTS (:q)');
CALL after('SELECT 4 IN (:q)');
CALL after('SELECT (:q)');
CALL after('SELECT 1 / (id - 500) FROM (:q) s');
CALL after('SELECT first_row()');
CALL after('EXPLAIN :q');
CALL after('CREATE TEMP TABLE empty AS :q WITH NO DATA');
CALL after('DO $$ DECLARE i int; BEGIN :q INTO i; END $$');
CALL after('DO $$ DECLARE i int; BEGIN :q INTO STRICT i; END $$');
CALL after('DO $$ DECLARE i int; BEGIN FOR i IN :q LOOP EXIT WHEN i > 300; END LOOP; END $$');
CALL after('DO $$ DECLARE i int; BEGIN FOR i IN :q LOOP i := 1 / (i - 300); END LOOP; END $$');
CALL after('DECLARE c NO SCROLL CURSOR FOR :q; MOVE 150 c; CLOSE c');
CALL after('DECLARE c NO SCROLL CURSOR FOR :q; CLOSE c');
CALL after('DECLARE c NO SCROLL CURSOR FOR :q; MOVE 499 c; CLOSE c');

-- Rows that are skipped rather than sent belong in the entry all the same.
CALL after('DECLARE c NO SCROLL CURSOR FOR :q; MOVE 150 c; FETCH ALL c; CLOSE c');
CALL after('DECLARE c NO SCROLL CURSOR FOR :q; FETCH ABSOLUTE 150 c; MOVE ALL c; CLOSE c');
CALL after('DECLARE c SCROLL CURSOR FOR :q; MOVE 150 c; MOVE BACKWARD 20 c; MOVE ALL c; CLOSE c');
CALL after('EXPLAIN ANALYZE :q');

-- The transaction writes while its own fill is under way.
CALL after('DECLARE c NO SCROLL CURSOR FOR :q; MOVE 150 c; DELETE FROM t WHERE id = 1000;
            MOVE ALL c; CLOSE c');
SELECT probe(:'q'), probe(:'q');

-- A setting that the rows depend on changes between two fetches, and changes back.
BEGIN;
\set printed 'SELECT (id / 3::float8)::text FROM t GROUP BY id ORDER BY id'
SELECT cache_query(:'printed', 'printed', lazy => true);
DECLARE c NO SCROLL CURSOR FOR :printed;
MOVE 150 c;
SET LOCAL extra_float_digits = -10;
MOVE 150 c;
RESET extra_float_digits;
MOVE ALL c;
SELECT probe(:'printed'), probe(:'printed');
ROLLBACK;

-- Two fills of one entry take turns.
CALL after('DECLARE a NO SCROLL CURSOR FOR :q; DECLARE b NO SCROLL CURSOR FOR :q;
            MOVE 150 a; MOVE 250 b; MOVE ALL a; CLOSE a; CLOSE b');

-- A held cursor finishes at commit, and a loop that commits becomes one.
UPDATE t SET id = id WHERE id = 1;
BEGIN;
DECLARE held NO SCROLL CURSOR WITH HOLD FOR :q;
FETCH 2 held;
COMMIT;
FETCH 2 held;
MOVE ALL held;
\echo :ROW_COUNT
CLOSE held;
SELECT probe(:'q') ~ 'WRONG', probe(:'q');
CREATE PROCEDURE count_with_commits(query text, INOUT n int = 0) LANGUAGE plpgsql AS $$
DECLARE
    i int;
BEGIN
    FOR i IN EXECUTE query LOOP
        n := n + 1;
        IF n = 75 THEN COMMIT; END IF;
    END LOOP;
END $$;
CALL count_with_commits(:'q');
UPDATE t SET id = id WHERE id = 1;
CALL count_with_commits(:'q');
SELECT probe(:'q') ~ 'WRONG', probe(:'q');

-- A reader that has started keeps its rows when the entry goes.
BEGIN;
DECLARE c NO SCROLL CURSOR FOR :q;
FETCH 2 c;
SELECT refresh_query('q'), uncache_query('q');
MOVE 400 c;
FETCH 2 c;
ROLLBACK;

-- A fetch size.
UPDATE t SET id = id WHERE id = 1;
\set FETCH_COUNT 30
:q \g /dev/null
\echo :ROW_COUNT
:q \g /dev/null
\echo :ROW_COUNT
\unset FETCH_COUNT
SELECT probe(:'q');

-- An error in the query itself, or in the fill that defines it.
SELECT clear_cache();
\set fails 'SELECT 1000 / (id - 900) FROM t'
SELECT cache_query(:'fails', 'fails');
SELECT count(*) FROM cachemgr_entries;
SELECT cache_query(:'fails', 'fails', lazy => true);
SELECT probe(:'fails'), probe(:'fails');
SELECT refresh_query('fails');
SELECT state, entries, fills FROM cachemgr_entries;
-- A query that stops before the bad row must not be made to reach it.
SELECT probe(:'fails' || ' LIMIT 5') ~ 'WRONG|error';

-- A cancel. The function is slow only while there is a timeout.
SELECT clear_cache();
CREATE FUNCTION slow(id int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$
BEGIN
    IF id = 900 AND current_setting('statement_timeout') <> '0' THEN PERFORM pg_sleep(60); END IF;
    RETURN id;
END $$;
SELECT cache_query('SELECT slow(id) FROM t', 'slow', lazy => true);
\set VERBOSITY terse
BEGIN;
SET LOCAL statement_timeout = '300ms';
SELECT slow(id) FROM t;
ROLLBACK;
SELECT state, entries FROM cachemgr_entries;
SELECT probe('SELECT slow(id) FROM t'), probe('SELECT slow(id) FROM t');

-- No abandoned fill keeps memory.
SELECT clear_cache();
SELECT memory_bytes FROM cachemgr_stats;
