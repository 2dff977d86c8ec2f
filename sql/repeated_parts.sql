-- A statement whose parts keep being served is no longer planned over its tables first.
\i sql/helpers/setup.sql
\pset format unaligned
\pset tuples_only on
CREATE TABLE p (id int, k int, v int) PARTITION BY LIST (k);
CREATE TABLE p0 PARTITION OF p FOR VALUES IN (0);
CREATE TABLE p1 PARTITION OF p FOR VALUES IN (1);
INSERT INTO p SELECT i, i % 2, i % 50 FROM generate_series(1, 5000) i;
CREATE INDEX by_id ON p0 (id);
ANALYZE p;
SELECT cache_query('SELECT k, v, count(*) FROM p GROUP BY k, v', 'fine');
\set q 'SELECT k, count(*) FROM p GROUP BY k ORDER BY k'

-- Only the planner locks the index. The partitions are locked either way.
CREATE FUNCTION locks_of(query text) RETURNS text LANGUAGE plpgsql AS $$ BEGIN
    EXECUTE query;
    RETURN (SELECT string_agg(relname, ' ' ORDER BY relname) FROM pg_locks JOIN pg_class ON oid = relation
            WHERE pid = pg_backend_pid() AND relname ~ '^(p\d?|by_id)$');
END $$;
SELECT locks_of(:'q');
SELECT locks_of(:'q');
SELECT locks_of(:'q');
SELECT probe(:'q', true);

-- It still gives way to the ordinary plan, also as a saved plan.
CREATE FUNCTION counts() RETURNS text LANGUAGE plpgsql AS $$ DECLARE one record; found text; BEGIN
    FOR one IN SELECT k, count(*) FROM p GROUP BY k ORDER BY k LOOP found := concat(found, one); END LOOP;
    RETURN found;
END $$;
SELECT counts() FROM generate_series(1, 2);
DISCARD PLANS;
SELECT counts();
DISCARD PLANS;
SELECT locks_of('SELECT counts()');
SELECT counts();
SELECT counts();
SELECT counts();
BEGIN;
INSERT INTO p VALUES (0, 0, 0);
SELECT counts();
SELECT counts();
SELECT probe(:'q', true);
ROLLBACK;
SELECT counts();
SELECT hits, bypasses FROM cachemgr_entries;

-- A write, and a new partition.
SELECT probe(:'q', true) FROM generate_series(1, 3);
INSERT INTO p VALUES (0, 1, 0);
SELECT probe(:'q', true) FROM generate_series(1, 3);
CREATE TABLE p2 PARTITION OF p FOR VALUES IN (2);
INSERT INTO p VALUES (0, 2, 0);
SELECT probe(:'q', true) FROM generate_series(1, 4);
SELECT locks_of(:'q');
SELECT counts();

-- Privileges on the replaced table are checked each time.
CREATE ROLE regress_counter;
CREATE ROLE regress_counters ROLE regress_counter;
GRANT SELECT ON p TO regress_counters;
SET ROLE regress_counter;
SELECT probe(:'q', true) FROM generate_series(1, 3);
SELECT locks_of(:'q');
RESET ROLE;
REVOKE regress_counters FROM regress_counter;
SET ROLE regress_counter;
SELECT probe(:'q', true);
RESET ROLE;
DROP OWNED BY regress_counters;
DROP ROLE regress_counter, regress_counters;

-- A plan that names a sequence has relations that no stub would.
CREATE SEQUENCE numbers;
CREATE TABLE counted AS SELECT n % 2 AS k, n % 50 AS v FROM generate_series(1, 20000) n;
ANALYZE counted;
SELECT cache_query('SELECT k, v, count(*) FROM counted GROUP BY k, v', 'counted');
SELECT DISTINCT probe($$SELECT nextval('numbers') > 0, c FROM (SELECT k, count(*) c FROM counted GROUP BY k) s$$)
FROM generate_series(1, 6);
