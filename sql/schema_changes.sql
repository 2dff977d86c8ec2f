-- No change to what a query means goes unnoticed.
\i sql/helpers/setup.sql
\pset format unaligned
\pset tuples_only on

-- Defines a query, then probes it before a change, inside its transaction, and twice after it.
-- Says so if the change left the answer alone, because the case might then prove nothing.
CREATE PROCEDURE try(query text, change text, INOUT outcomes text = NULL) LANGUAGE plpgsql AS $$
DECLARE
    old text[] := helper.rows_of(query);
BEGIN
    PERFORM clear_cache(), cache_query(query, 'q');
    COMMIT;
    outcomes := probe(query, true);
    EXECUTE change;
    outcomes := outcomes || ', ' || probe(query, true);
    COMMIT;
    outcomes := outcomes || ', ' || probe(query, true) || ', ' || probe(query, true)
        || CASE WHEN helper.rows_of(query) = old THEN '; same answer' ELSE '' END;
END $$;

-- Columns.
CREATE TABLE t (id int, v int DEFAULT 1, s text);
INSERT INTO t VALUES (1, 10, 'a'), (2, 20, 'B'), (3, 30, 'c');
CALL try('SELECT sum(v) FROM t', 'ALTER TABLE t DROP v, ADD v int DEFAULT 7');
CALL try('SELECT sum(v) FROM t', 'ALTER TABLE t ALTER v TYPE numeric(5, 1)');
CALL try('SELECT * FROM t', 'ALTER TABLE t ADD extra int DEFAULT 5');
CALL try('SELECT t FROM t', 'ALTER TABLE t RENAME extra TO more');
CALL try('SELECT to_jsonb(t) FROM t', 'ALTER TABLE t RENAME more TO extra');
CALL try('SELECT to_jsonb(x) FROM (SELECT * FROM t) x', 'ALTER TABLE t RENAME extra TO more');
CALL try('SELECT t::text FROM t', 'ALTER TABLE t DROP more');
CALL try('SELECT sum(v) FROM t',
         'ALTER TABLE t RENAME v TO x; ALTER TABLE t RENAME id TO v; ALTER TABLE t RENAME x TO id');
CALL try('SELECT sum(id) FROM t', 'ALTER TABLE t DROP id');
CREATE TABLE u (v int, w int);
INSERT INTO u VALUES (1, 0), (2, 0);
CALL try('SELECT count(*) FROM t NATURAL JOIN u', 'ALTER TABLE t ADD w int DEFAULT 1');
CALL try('SELECT s FROM t WHERE EXISTS (SELECT FROM u WHERE s = ''a'')',
         'ALTER TABLE u ADD s text');

-- Tables that take another's place.
CREATE TABLE live AS SELECT 1 AS v;
CREATE TABLE staged AS SELECT 2 AS v;
CALL try('TABLE live', 'ALTER TABLE live RENAME TO x; ALTER TABLE staged RENAME TO live');
CALL try('TABLE live', 'DROP TABLE live; CREATE TABLE live AS SELECT 3 AS v');
CREATE SCHEMA front;
SET search_path = front, public;
CALL try('TABLE live', 'CREATE TABLE front.live AS SELECT 4 AS v');
CALL try('TABLE live', 'ALTER TABLE front.live SET SCHEMA helper');
RESET search_path;

-- Views.
CREATE VIEW low AS SELECT v FROM t WHERE v > 1;
CREATE VIEW high AS SELECT v FROM low;
CALL try('SELECT (SELECT sum(v) FROM high)', 'CREATE OR REPLACE VIEW low AS SELECT v FROM t');
CALL try('SELECT sum(v) FROM high', 'CREATE OR REPLACE VIEW low AS SELECT v FROM u');
CALL try('SELECT to_json(low) FROM low', 'CREATE OR REPLACE VIEW low AS SELECT v, w FROM u');
CALL try('SELECT to_json(low) FROM low', 'ALTER VIEW low RENAME w TO z');

-- Partitions and inheritance.
CREATE TABLE p (k int) PARTITION BY LIST (k);
CREATE TABLE p1 PARTITION OF p FOR VALUES IN (1);
CREATE TABLE p2 PARTITION OF p FOR VALUES IN (2, 3) PARTITION BY LIST (k);
CREATE TABLE p2a PARTITION OF p2 FOR VALUES IN (2);
INSERT INTO p VALUES (1), (2);
CREATE TABLE loose AS SELECT 3 AS k;
\set p 'SELECT sum(k) FROM p'
CALL try(:'p', 'ALTER TABLE p2 ATTACH PARTITION loose FOR VALUES IN (3)');
CALL try(:'p', 'ALTER TABLE p2 DETACH PARTITION loose');
CALL try(:'p', 'DROP TABLE p2a');
CALL try(:'p', 'CREATE TABLE p4 PARTITION OF p FOR VALUES IN (4); INSERT INTO p4 VALUES (4)');
ALTER TABLE p DETACH PARTITION p4 CONCURRENTLY;
SELECT probe(:'p'), probe(:'p');
CREATE TABLE parent AS SELECT 1 AS k;
\set parent 'SELECT sum(k) FROM parent'
CALL try(:'parent', 'ALTER TABLE loose INHERIT parent');
CALL try(:'parent', 'ALTER TABLE p4 INHERIT loose');
CALL try(:'parent', 'ALTER TABLE p4 NO INHERIT loose');
CALL try(:'parent', 'DROP TABLE loose');
CALL try(:'parent', 'CREATE TEMP TABLE mine () INHERITS (parent); INSERT INTO mine VALUES (5)');
DROP TABLE mine;

-- Functions, operators, aggregates and casts.
CREATE FUNCTION inner_f(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN $1; END';
CREATE FUNCTION f(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN inner_f($1); END';
CREATE FUNCTION add(int, int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT $1 + $2';
CREATE OPERATOR ### (function = add, leftarg = int, rightarg = int);
CREATE AGGREGATE total(int) (sfunc = add, stype = int, initcond = 0);
CALL try('SELECT f(v) FROM t', $$CREATE OR REPLACE FUNCTION inner_f(int) RETURNS int IMMUTABLE
    LANGUAGE plpgsql AS 'BEGIN RETURN -$1; END'$$);
CALL try('SELECT v + f(1) FROM t', $$CREATE OR REPLACE FUNCTION inner_f(int) RETURNS int IMMUTABLE
    LANGUAGE plpgsql AS 'BEGIN RETURN $1; END'$$);
CALL try('SELECT f(v) FROM t', 'ALTER FUNCTION inner_f RENAME TO gone');
CALL try('SELECT v ### 2 FROM t', $$CREATE OR REPLACE FUNCTION add(int, int) RETURNS int IMMUTABLE
    LANGUAGE sql AS 'SELECT $1 * $2 + 1'$$);
CALL try('SELECT total(v) FROM t',
         'CREATE OR REPLACE AGGREGATE total(int) (sfunc = add, stype = int, initcond = 9)');
CALL try('SELECT add(v, v) FROM t', 'ALTER FUNCTION add VOLATILE');
CREATE FUNCTION scaled(v int, factor int = 2) RETURNS int IMMUTABLE RETURN v * factor;
CALL try('SELECT scaled(v) FROM t', $$CREATE OR REPLACE FUNCTION scaled(v int, factor int = 3)
    RETURNS int IMMUTABLE RETURN v * factor$$);
CALL try('SELECT sqrt(v) FROM t', 'CREATE FUNCTION sqrt(int) RETURNS int IMMUTABLE RETURN 0');
CREATE AGGREGATE plain_total(int) (sfunc = int4pl, stype = int, initcond = 0);
CALL try('SELECT plain_total(v) FROM t',
         'CREATE OR REPLACE AGGREGATE plain_total(int) (sfunc = int4pl, stype = int, initcond = 9)');

-- Types.
CREATE TYPE mood AS ENUM ('sad', 'glad');
CREATE TYPE pair AS (a int, b text);
CREATE DOMAIN small AS int;
CREATE DOMAIN smaller AS small;
CREATE TABLE typed (m mood, ms mood[], p pair, ps pair[], j jsonb);
INSERT INTO typed VALUES ('sad', '{sad}', (1, 'x'), ARRAY[(2, 'y')::pair], '{"a": 1, "c": 3}');
CALL try('SELECT m::text FROM typed', $$ALTER TYPE mood RENAME VALUE 'sad' TO 'blue'$$);
CALL try('SELECT to_json(ms) FROM typed', $$ALTER TYPE mood RENAME VALUE 'blue' TO 'low'$$);
CALL try('SELECT typed::text FROM typed', $$ALTER TYPE mood RENAME VALUE 'low' TO 'sad'$$);
CALL try($$SELECT count(*) FROM typed WHERE m = 'sad'$$,
         $$ALTER TYPE mood RENAME VALUE 'sad' TO 'x'; ALTER TYPE mood RENAME VALUE 'glad' TO 'sad'$$);
CALL try('SELECT enum_range(m) FROM typed', $$ALTER TYPE mood ADD VALUE 'new'$$);
CALL try('SELECT ps::text FROM typed', 'ALTER TYPE pair ADD ATTRIBUTE z int');
CALL try('SELECT to_json(p) FROM typed', 'ALTER TYPE pair RENAME ATTRIBUTE z TO c');
CALL try('SELECT jsonb_populate_record(NULL::pair, j) FROM typed',
         'ALTER TYPE pair DROP ATTRIBUTE c');
CALL try('SELECT v::smaller FROM t', 'ALTER DOMAIN small ADD CONSTRAINT c CHECK (VALUE < 2)');
ALTER DOMAIN small DROP CONSTRAINT c;
CALL try('SELECT nullif(v, 1)::small FROM t', 'ALTER DOMAIN small SET NOT NULL');
CALL try('SELECT ARRAY[v]::smaller[] FROM t', 'ALTER DOMAIN smaller ADD CHECK (VALUE < 2)');
CREATE DOMAIN hidden AS int;
CREATE FUNCTION checked(int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT $1::hidden::int';
CALL try('SELECT checked(v) FROM t', 'ALTER DOMAIN hidden ADD CHECK (VALUE < 2)');
CREATE FUNCTION mood_json(mood) RETURNS json IMMUTABLE RETURN '0'::json;
CALL try('SELECT to_json(m) FROM typed', 'CREATE CAST (mood AS json) WITH FUNCTION mood_json');

-- Text search.
CREATE TEXT SEARCH DICTIONARY words (template = simple);
CREATE TEXT SEARCH CONFIGURATION config (copy = simple);
CALL try($$SELECT to_tsvector('config', s) FROM t$$,
         'ALTER TEXT SEARCH CONFIGURATION config DROP MAPPING FOR asciiword');
CALL try($$SELECT ts_lexize('words', s) FROM t$$,
         'ALTER TEXT SEARCH DICTIONARY words (stopwords = english)');

-- A constraint that made the query legal.
CREATE TABLE keyed (id int PRIMARY KEY, v int);
INSERT INTO keyed VALUES (1, 1);
CALL try('SELECT v FROM keyed GROUP BY id', 'ALTER TABLE keyed DROP CONSTRAINT keyed_pkey');

-- Rewrites that change only the order of rows, and unrelated changes.
CREATE INDEX t_v ON t (v DESC);
CALL try('SELECT v FROM t', 'CLUSTER t USING t_v');
CALL try('SELECT sum(v) FROM t', 'CREATE TABLE unrelated (v int)');
CALL try('SELECT sum(v) FROM t', 'CREATE TEMP TABLE scratch (v int); DROP TABLE scratch');

-- Nothing of a change that was rolled back remains.
BEGIN;
ALTER TABLE t DROP v CASCADE, ADD v int DEFAULT 100;
SELECT sum(v) FROM t;
SELECT sum(v) FROM t;
ROLLBACK;
SELECT sum(v) FROM t;

-- A prepared statement follows, as it does without the cache.
PREPARE high AS SELECT sum(v) FROM high;
SELECT cache_query('SELECT sum(v) FROM high', 'high');
EXECUTE high;
CREATE OR REPLACE VIEW high AS SELECT v * 100 AS v FROM low;
EXECUTE high;
EXECUTE high;
PREPARE star AS SELECT * FROM keyed;
SELECT cache_query('SELECT * FROM keyed', 'star');
EXECUTE star;
ALTER TABLE keyed ADD w int;
EXECUTE star;

-- So do stored wire bytes, which are sent from the third hit on.
\set q 'SELECT m, ms, p, ps FROM typed'
\set five ':q; :q; :q; :q; :q;'
SELECT cache_query(:'q', 'typed');
:five
ALTER TYPE mood RENAME VALUE 'x' TO 'renamed';
:five
ALTER TYPE pair ADD ATTRIBUTE c int;
:five
ALTER TYPE pair DROP ATTRIBUTE a;
:five
BEGIN;
ALTER TYPE mood RENAME VALUE 'renamed' TO 'never';
:five
ROLLBACK;
:q;
SELECT hits > 10 FROM cachemgr_entries WHERE name = 'typed';
