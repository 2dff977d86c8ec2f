-- Definitions that keep to their names.
\i sql/helpers/setup.sql
\pset format unaligned
\pset tuples_only on
CREATE TABLE facts AS SELECT generate_series(1, 5000) AS v;
CREATE TABLE next_facts AS SELECT generate_series(1, 7000) AS v;
ANALYZE;
SELECT cache_table('facts', by_name => true),
       cache_query('SELECT sum(v) FROM facts', 'total', by_name => true),
       cache_query('SELECT min(v) FROM facts', 'follower');
\set states 'SELECT name, state, query FROM cachemgr_entries ORDER BY name'

BEGIN;
ALTER TABLE facts RENAME TO old_facts;
ALTER TABLE next_facts RENAME TO facts;
COMMIT;
SELECT probe(query), probe(query)
FROM unnest(ARRAY['SELECT max(v) FROM facts', 'SELECT sum(v) FROM facts', 'SELECT sum(v) FROM old_facts']) query;
:states;

DROP TABLE facts, old_facts;
SELECT name, state, reason FROM cachemgr_entries ORDER BY name;
CREATE TABLE facts AS SELECT 'x' AS more, generate_series(1, 3000) AS v;
SELECT probe(query), probe(query)
FROM unnest(ARRAY['SELECT max(v) FROM facts', 'SELECT sum(v) FROM facts']) query;
:states;

-- The name may pass to a table that the definition's owner cannot read.
CREATE ROLE regress_owner;
GRANT EXECUTE ON FUNCTION cache_query TO regress_owner;
GRANT SELECT ON facts TO regress_owner;
SET ROLE regress_owner;
SELECT cache_query('SELECT v FROM facts WHERE v > 10', 'theirs', by_name => true);
\set counts 'SELECT rows, (SELECT count(*) FROM cachemgr_columns) FROM cachemgr_entries WHERE name = ''theirs'''
:counts;
RESET ROLE;
DROP TABLE facts;
CREATE TABLE facts AS SELECT generate_series(1, 20) AS v;
SELECT probe(query), probe(query) FROM (VALUES ('SELECT v FROM facts WHERE v > 10')) q(query);
SET ROLE regress_owner;
:counts;
RESET ROLE;

-- Looking at definitions again after DDL leaves a command's progress report alone.
CREATE FUNCTION report() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE NOTICE '%', (SELECT tuples_processed FROM pg_stat_progress_copy);
    RETURN NULL;
END $$;
CREATE TRIGGER report AFTER INSERT ON facts EXECUTE FUNCTION report();
COPY facts FROM stdin;
1
\.
