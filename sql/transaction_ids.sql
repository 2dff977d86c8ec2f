-- txid_current() is labelled STABLE, but it assigns an id, which its kin then show. Evaluated ahead
-- of the query as inputs, they would give other values, and assign ids that the query would not.
\i sql/helpers/setup.sql
CREATE TABLE t AS SELECT generate_series(1, 3) AS id;
SET cachemgr.auto = on;
SET cachemgr.auto_min_duration = 0;

SELECT bool_and(id > 0 AND pg_current_xact_id() = CASE WHEN id > 0 THEN pg_current_xact_id_if_assigned() END)
FROM t;
SELECT txid_current() > 0 AS assigned, txid_current_if_assigned() > 0 AS shown FROM t;
SELECT txid_current_if_assigned() > 0 AS shown, txid_current() > 0 AS assigned FROM t;

BEGIN;
SELECT CASE WHEN id > 3 THEN txid_current() END FROM t;
SELECT txid_current_if_assigned();
COMMIT;

SELECT cache_query('SELECT pg_current_xact_id() FROM t');
SELECT cache_query('SELECT id FROM t WHERE id < txid_current_if_assigned()');

-- Other inputs are cached all the same.
SELECT probe(query), probe(query) FROM (VALUES ('SELECT current_schema(), id FROM t')) q (query);
