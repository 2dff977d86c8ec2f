-- No way of changing rows goes unnoticed.
\i sql/helpers/setup.sql
\pset format unaligned
\pset tuples_only on

-- Probes a query before a change, inside its transaction, and twice after it. Says so if the change
-- left the answer alone, because the case would then prove nothing.
CREATE PROCEDURE try(query text, change text, INOUT outcomes text = NULL) LANGUAGE plpgsql AS $$
DECLARE
    old text[] := helper.rows_of(query);
BEGIN
    outcomes := probe(query);
    EXECUTE change;
    outcomes := outcomes || ' ' || probe(query);
    COMMIT;
    outcomes := outcomes || ' ' || probe(query) || ' ' || probe(query)
        || CASE WHEN helper.rows_of(query) = old THEN ', same answer' ELSE '' END;
END $$;

CREATE TABLE t (id int PRIMARY KEY, v int);
INSERT INTO t SELECT g, g FROM generate_series(1, 20) g;
CREATE VIEW simple AS SELECT * FROM t;
CREATE TABLE triggered (id int);
CREATE FUNCTION bump() RETURNS trigger LANGUAGE plpgsql AS
    $$ BEGIN UPDATE t SET v = v + 1; RETURN NULL; END $$;
CREATE TRIGGER bump AFTER INSERT ON triggered EXECUTE FUNCTION bump();
CREATE VIEW instead AS SELECT 1 AS id;
CREATE TRIGGER bump INSTEAD OF INSERT ON instead FOR EACH ROW EXECUTE FUNCTION bump();
CREATE TABLE ruled (id int);
CREATE RULE also AS ON INSERT TO ruled DO ALSO UPDATE t SET v = v + 1;
CREATE FUNCTION writer() RETURNS int LANGUAGE sql AS 'UPDATE t SET v = v + 1 RETURNING 1';
\set q 'SELECT count(*), sum(v) FROM t'
SELECT cache_query(:'q', 'q');

CALL try(:'q', 'INSERT INTO t VALUES (21, 21)');
CALL try(:'q', 'UPDATE t SET v = v + 1 WHERE id = 1');
CALL try(:'q', 'DELETE FROM t WHERE id = 2');
CALL try(:'q', 'INSERT INTO t VALUES (1, 0) ON CONFLICT (id) DO UPDATE SET v = 100');
CALL try(:'q', 'MERGE INTO t USING (VALUES (3)) s(id) ON t.id = s.id WHEN MATCHED THEN DELETE');
CALL try(:'q', 'WITH d AS (DELETE FROM t WHERE id = 4 RETURNING 1) SELECT 1');
CALL try(:'q', 'EXPLAIN ANALYZE UPDATE t SET v = v + 1');
CALL try(:'q', 'UPDATE simple SET v = v + 1');
CALL try(:'q', 'INSERT INTO triggered VALUES (1)');
CALL try(:'q', 'INSERT INTO instead VALUES (1)');
CALL try(:'q', 'INSERT INTO ruled VALUES (1)');
CALL try(:'q', 'SELECT writer()');
CALL try(:'q', 'DO $$ BEGIN DELETE FROM t WHERE id = 5; EXCEPTION WHEN OTHERS THEN NULL; END $$');
CALL try(:'q', 'SET LOCAL session_replication_role = replica; DELETE FROM t WHERE id = 6');
CALL try(:'q', 'SET LOCAL cachemgr.enabled = off; DELETE FROM t WHERE id = 7; RESET cachemgr.enabled');
CALL try(:'q', 'DROP VIEW simple; DROP TABLE ruled; ALTER TABLE t ALTER v TYPE int USING v * 2');
CALL try(:'q', 'TRUNCATE t');
CALL try(:'q', 'INSERT INTO t SELECT g, g FROM generate_series(1, 20) g');

-- COPY, a prepared write, and a trigger that fires only at commit.
COPY t FROM stdin;
30	30
\.
SELECT probe(:'q'), probe(:'q');
PREPARE write AS UPDATE t SET v = v + 1;
EXECUTE write;
SELECT probe(:'q'), probe(:'q');
CREATE TABLE deferred (id int);
CREATE CONSTRAINT TRIGGER bump AFTER INSERT ON deferred INITIALLY DEFERRED
    FOR EACH ROW EXECUTE FUNCTION bump();
CALL try(:'q', 'INSERT INTO deferred VALUES (1)');
-- A held cursor runs its query at commit too.
CALL try(:'q', 'DECLARE held CURSOR WITH HOLD FOR SELECT writer()');
CLOSE held;

-- Foreign key actions.
CREATE TABLE child (id int REFERENCES t ON DELETE CASCADE ON UPDATE SET NULL);
INSERT INTO child VALUES (1), (2), (3);
\set child 'SELECT count(*), sum(id) FROM child'
SELECT cache_query(:'child', 'child');
CALL try(:'child', 'DELETE FROM t WHERE id = 1');
CALL try(:'child', 'UPDATE t SET id = 200 WHERE id = 2');
SET client_min_messages = warning;
CALL try(:'child', 'TRUNCATE t CASCADE');
RESET client_min_messages;
INSERT INTO t SELECT g, g FROM generate_series(1, 20) g;

-- Partitions: through the parent, past it, and across.
CREATE TABLE p (k int, v int) PARTITION BY RANGE (k);
CREATE TABLE p1 PARTITION OF p FOR VALUES FROM (0) TO (10);
CREATE TABLE p2 PARTITION OF p FOR VALUES FROM (10) TO (20) PARTITION BY RANGE (k);
CREATE TABLE p2a PARTITION OF p2 DEFAULT;
\set p 'SELECT count(*), sum(k + v) FROM p'
\set leaf 'SELECT count(*), sum(k + v) FROM p2a'
SELECT cache_query(:'p', 'p'), cache_query(:'leaf', 'leaf');
CALL try(:'p', 'INSERT INTO p VALUES (1, 1), (2, 2)');
CALL try(:'p', 'INSERT INTO p2a VALUES (11, 1)');
CALL try(:'leaf', 'INSERT INTO p VALUES (12, 1)');
CALL try(:'leaf', 'UPDATE p SET k = 13 WHERE k = 1');
COPY p FROM stdin;
14	1
\.
SELECT probe(:'leaf'), probe(:'leaf');
CALL try(:'p', 'TRUNCATE p2a');

-- Inheritance, unlogged tables and materialized views.
CREATE TABLE parent (v int);
CREATE TABLE heir () INHERITS (parent);
CREATE UNLOGGED TABLE unlogged (v int);
CREATE MATERIALIZED VIEW m AS SELECT * FROM t;
CREATE UNIQUE INDEX ON m (id);
SELECT cache_query('SELECT sum(v) FROM ' || r, r) FROM unnest('{parent,heir,unlogged,m}'::text[]) r;
CALL try('SELECT sum(v) FROM parent', 'INSERT INTO heir VALUES (1)');
CALL try('SELECT sum(v) FROM heir', 'UPDATE parent SET v = 2');
CALL try('SELECT sum(v) FROM unlogged', 'INSERT INTO unlogged VALUES (1)');
CALL try('SELECT sum(v) FROM m', 'DELETE FROM t WHERE id = 1; REFRESH MATERIALIZED VIEW m');
CALL try('SELECT sum(v) FROM m',
         'DELETE FROM t WHERE id = 2; REFRESH MATERIALIZED VIEW CONCURRENTLY m');
CALL try('SELECT sum(v) FROM m', 'REFRESH MATERIALIZED VIEW m WITH NO DATA');

-- A table that the query reads only in some corner.
CREATE TABLE corner (v int);
CREATE FUNCTION in_corner() RETURNS int STABLE LANGUAGE sql AS 'SELECT max(v) FROM corner';
SELECT format('CALL try(%L, %L)', q, 'INSERT INTO corner SELECT count(*) + 3 FROM corner')
FROM unnest(ARRAY[
    'SELECT count(*) FROM t WHERE id IN (SELECT v FROM corner)',
    'SELECT (SELECT max(v) FROM corner), count(*) FROM t',
    'SELECT id FROM t ORDER BY id LIMIT (SELECT count(*) FROM corner)',
    'SELECT id FROM t ORDER BY id = (SELECT max(v) FROM corner) DESC LIMIT 1',
    'WITH c AS MATERIALIZED (SELECT v FROM corner) SELECT id FROM t EXCEPT TABLE c',
    'SELECT * FROM generate_series(1, (SELECT max(v) FROM corner))',
    'VALUES ((SELECT max(v) FROM corner)), (0)',
    'SELECT count(*) FILTER (WHERE id > (SELECT max(v) FROM corner)) FROM t',
    'SELECT sum(v) OVER (ORDER BY id ROWS (SELECT count(*) FROM corner) PRECEDING) FROM t',
    'SELECT count(*) FROM t WHERE id > in_corner()']) q
WHERE cache_query(q) IS NOT NULL \gexec

-- More tables in one transaction than there are fast-path locks.
DO $$ BEGIN FOR i IN 1..20 LOOP EXECUTE format('CREATE TABLE many%s (v int)', i); END LOOP; END $$;
SELECT cache_query('SELECT count(*) FROM many20', 'many');
SELECT string_agg(format('INSERT INTO many%s VALUES (1)', i), ';') AS writes
FROM generate_series(1, 20) i \gset
CALL try('SELECT count(*) FROM many20', :'writes');

-- A transaction sees its own writes, and nobody sees those that were rolled back.
PREPARE q AS :q;
EXECUTE q;
BEGIN;
EXECUTE q;
DELETE FROM t WHERE id > 10;
EXECUTE q;
:q;
SAVEPOINT s;
DELETE FROM t WHERE id > 5;
:q;
ROLLBACK TO s;
EXECUTE q;
ROLLBACK;
EXECUTE q;
BEGIN;
SAVEPOINT s;
DELETE FROM t WHERE id = 20;
RELEASE s;
COMMIT AND CHAIN;
:q;
COMMIT;
SELECT probe(:'q');

-- A cursor keeps the snapshot that it was opened with.
BEGIN;
DECLARE c NO SCROLL CURSOR FOR :q;
DELETE FROM t WHERE id = 19;
FETCH c;
COMMIT;

-- Stored wire bytes go with their entry.
:q; :q; :q; :q; :q;
DELETE FROM t WHERE id = 18;
:q; :q; :q; :q; :q;

-- Two-phase commit.
BEGIN;
DELETE FROM t WHERE id = 17;
PREPARE TRANSACTION 'commits';
:q; :q;
COMMIT PREPARED 'commits';
:q;
BEGIN;
DELETE FROM t WHERE id = 16;
PREPARE TRANSACTION 'aborts';
ROLLBACK PREPARED 'aborts';
:q;

-- Harmless work keeps the entry.
SELECT probe(:'q');
ANALYZE t;
SELECT probe(:'q');
VACUUM (TRUNCATE false) t;
SELECT probe(:'q');
CALL try(:'q', 'INSERT INTO corner VALUES (1)');
CALL try(:'q', 'SELECT * FROM t FOR UPDATE');
BEGIN;
DELETE FROM t;
ROLLBACK;
SELECT probe(:'q');
