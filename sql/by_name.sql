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
