# An ordinary statement waits for the locks that it needs, and for no others.
#
# The cache may try a lock for a moment before it gives up, which the tester could catch. Such steps
# are marked (*) to keep the output stable. What counts is that they end before the lock is released.

setup
{
	CREATE EXTENSION cachemgr;
	CREATE TABLE a AS SELECT generate_series(1, 3) AS v;
	CREATE TABLE b AS SELECT generate_series(2, 4) AS v;
	CREATE TABLE p (k int, v int) PARTITION BY LIST (k);
	CREATE TABLE p1 PARTITION OF p FOR VALUES IN (1);
	CREATE TABLE p2 PARTITION OF p FOR VALUES IN (2);
	INSERT INTO p VALUES (1, 1), (2, 10);
	DO $$ BEGIN
		PERFORM cache_query('SELECT sum(v) FROM a', lazy => true);
		PERFORM cache_query('SELECT sum(v) FROM b', lazy => true);
		PERFORM cache_query('SELECT a.v FROM a JOIN b USING (v)', 'joined', lazy => true);
		PERFORM cache_query('SELECT sum(v) FROM p WHERE k = 1', lazy => true);
		PERFORM cache_query('SELECT max(v) FROM p WHERE k = $1', lazy => true);
		PERFORM cache_query('SELECT k, count(*) FROM p GROUP BY k', lazy => true);
	END $$;

	-- Runs a query with the cache and without, and says what the cache did.
	CREATE FUNCTION probe(query text, OUT outcome text, OUT cached text, OUT plain text)
	LANGUAGE plpgsql AS $$
	DECLARE
		before cachemgr_stats := s FROM cachemgr_stats s;
		one record;
	BEGIN
		FOR one IN EXECUTE query LOOP cached := concat(cached, one); END LOOP;
		outcome := CASE WHEN hits > before.hits THEN 'hit' WHEN misses > before.misses THEN 'miss'
			WHEN bypasses > before.bypasses THEN 'bypass' ELSE 'plain' END FROM cachemgr_stats;
		SET LOCAL cachemgr.enabled = off;
		FOR one IN EXECUTE query LOOP plain := concat(plain, one); END LOOP;
		SET LOCAL cachemgr.enabled = on;
	END $$;
}

teardown { DROP EXTENSION cachemgr; DROP FUNCTION probe; DROP TABLE a, b, p; }

session locker
step lock_a		{ BEGIN; LOCK a; }
step lock_b		{ BEGIN; LOCK b; }
step lock_p2	{ BEGIN; LOCK p2; }
step lock_own	{ BEGIN; LOCK cachemgr_definitions; }
step alter_b	{ ALTER TABLE b ADD extra int; }
step rename_b	{ BEGIN; ALTER TABLE b RENAME v TO y; }
step write_p1	{ UPDATE p1 SET v = 2; }
step unlock		{ COMMIT; }

session reader
setup			{ SET statement_timeout = '20s'; }
step sum_a		{ SELECT * FROM probe('SELECT sum(v) FROM a'); }
step rows_a		{ SELECT v FROM a; }
step bare_sum_a	{ SELECT sum(v) FROM a; }
step sum_b		{ SELECT * FROM probe('SELECT sum(v) FROM b'); }
step literal	{ SELECT * FROM probe('SELECT sum(v) FROM p WHERE k = 1'); }
step parameter	{ SELECT * FROM probe('SELECT max(v) FROM p WHERE k = 1'); }
step groups		{ SELECT * FROM probe('SELECT k, count(*) FROM p GROUP BY k ORDER BY k'); }
step one_group	{ SELECT k, count(*) FROM p WHERE k = 1 GROUP BY k; }
step rename_a	{ ALTER TABLE a RENAME v TO x; }
step done		{ }

# A hit needs the lock that the query would have needed.
permutation sum_a sum_a lock_a bare_sum_a unlock

# Another definition's table is locked.
permutation lock_b sum_a(*) sum_a(*) rows_a(*) done unlock

# The same, when those definitions are due to be analysed again. They come back afterwards.
permutation sum_a alter_b lock_b rows_a(*) sum_a(*) done unlock sum_b sum_b

# The definitions' own table is locked.
permutation lock_own bare_sum_a(*) rows_a(*) done unlock sum_a sum_a

# A pruned partition is locked: on a fill, on a hit and on a refill.
permutation lock_p2 literal(*) literal(*) done unlock
permutation lock_p2 parameter(*) parameter(*) done unlock
permutation literal parameter write_p1 lock_p2 literal(*) parameter(*) done unlock

# A definition that has the answer reads a partition which the query does not.
permutation lock_p2 one_group(*) done unlock
permutation groups groups lock_p2 one_group(*) done unlock

# A RENAME does not wait for a definition's other table, nor for another that is rewriting it.
permutation lock_b rename_a(*) done unlock
permutation rename_b rename_a(*) done unlock
