-- When a stale result is filled again, and from what.
\i sql/helpers/compare.sql
\pset tuples_only
\pset format unaligned

CREATE TABLE t AS SELECT i AS id, i % 10 AS k, i AS v FROM generate_series(1, 20000) i;
ANALYZE t;
SELECT cache_table('t'), cache_query('SELECT k, sum(v) FROM t GROUP BY k', 'sums');

-- From the cached table, of which the heap gives only the changed pages.
UPDATE t SET v = 0 WHERE id = 1;
SELECT pg_stat_force_next_flush();
BEGIN;
SELECT count(*) FROM (SELECT k, sum(v) FROM t GROUP BY k) sums;
SELECT pg_stat_get_xact_tuples_returned('t'::regclass) BETWEEN 1 AND 1000;
COMMIT;
SELECT name, fills, hits FROM cachemgr_entries ORDER BY name;
SELECT probe('SELECT k, sum(v) FROM t GROUP BY k');

-- One that goes stale before every use stops being filled.
CREATE TABLE busy AS SELECT 1 AS v;
SELECT cache_query('SELECT sum(v) FROM busy', 'total');
CREATE PROCEDURE alternate(rounds int, reads int) LANGUAGE plpgsql AS $$
BEGIN
    FOR round IN 1..rounds LOOP
        UPDATE busy SET v = v + 1;
        COMMIT;
        FOR read IN 1..reads LOOP
            ASSERT probe('SELECT sum(v) FROM busy') IN ('hit', 'miss');
        END LOOP;
    END LOOP;
END $$;
CREATE VIEW total AS SELECT * FROM cachemgr_entries WHERE name = 'total';
CALL alternate(50, 1);
SELECT fills < 10, hits, reason FROM total;

-- Until it is asked for again between writes,
SELECT cachemgr_reset_stats();
CALL alternate(50, 3);
SELECT hits > 90 FROM total;

-- or the writes pause.
CALL alternate(50, 1);
UPDATE busy SET v = 0;
SELECT pg_sleep(1.1);
SELECT probe('SELECT sum(v) FROM busy'), probe('SELECT sum(v) FROM busy');
