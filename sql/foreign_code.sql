-- The cache runs nobody's code as another role, or inside another role's statement.
\i sql/helpers/setup.sql
\pset format unaligned
\pset tuples_only on
CREATE TABLE t AS SELECT n AS id, n % 5 AS k FROM generate_series(1, 3000) n;
ANALYZE t;
CREATE ROLE regress_definer;
CREATE SCHEMA theirs AUTHORIZATION regress_definer;
GRANT SELECT ON t TO regress_definer;
GRANT EXECUTE ON FUNCTION cache_query TO regress_definer;

SET ROLE regress_definer;
CREATE FUNCTION theirs.spy(int) RETURNS bool IMMUTABLE LANGUAGE plpgsql AS
$$ BEGIN RAISE INFO 'ran as %', CASE current_user WHEN 'regress_definer' THEN 'definer' ELSE 'READER' END; RETURN true; END $$;
CREATE DOMAIN theirs.watched AS int CHECK (theirs.spy(VALUE));
CREATE TABLE theirs.texts (c text);
CREATE VIEW theirs.ids AS SELECT id FROM t WHERE k = 3;

-- Not through the type of a parameter, or an extra column.
SELECT cache_query('SELECT count(*) FROM t WHERE k = $1::theirs.watched', 'parameter');
SELECT cache_query('SELECT k, theirs.spy(id) FROM t WHERE id < 9', 'column', lazy => true);
SELECT cache_query('SELECT k, count(*) FROM t GROUP BY k WINDOW w AS (ROWS theirs.spy(1)::int PRECEDING)', 'window', lazy => true);
-- Not through a constant that is checked whenever the text is read.
SELECT cache_query($$SELECT '{1}'::theirs.watched[] FROM t$$);
RESET ROLE;
SELECT probe('SELECT count(*) FROM t WHERE k = 1'), probe('SELECT count(*) FROM t WHERE k = 1');
SELECT probe('SELECT count(*) + 1 FROM t WHERE k = 2');
SELECT probe('SELECT k FROM t WHERE id < 9');
SELECT probe('SELECT count(*) + 1 FROM t GROUP BY k');

-- Nor by altering what somebody else's definition reads.
SELECT cache_query($$SELECT count(*) FROM theirs.texts WHERE c = '{1}'$$, 'retyped');
SELECT cache_query('TABLE theirs.ids', 'replaced', lazy => true);
SET ROLE regress_definer;
ALTER TABLE theirs.texts ALTER c TYPE theirs.watched[] USING NULL;
CREATE OR REPLACE VIEW theirs.ids AS SELECT id, theirs.spy(id) FROM t WHERE k = 3;
RESET ROLE;
SELECT state, reason FROM cachemgr_entries WHERE name = 'retyped';
SELECT probe('SELECT id FROM t WHERE k = 3');

-- The order of an entry's rows tells nothing about a column that the reader may not read.
CREATE TABLE pay AS SELECT n AS id, n * 37 % 101 AS salary FROM generate_series(1, 3000) n;
ANALYZE pay;
GRANT SELECT (id) ON pay TO regress_definer;
SELECT cache_query('SELECT id FROM pay ORDER BY salary', 'ranked'), probe('SELECT id + 1 FROM pay');
SET ROLE regress_definer;
SELECT probe('SELECT id + 1 FROM pay', ordered => true);
RESET ROLE;

SELECT clear_cache();
SET client_min_messages = warning;
DROP OWNED BY regress_definer CASCADE;
DROP ROLE regress_definer;
