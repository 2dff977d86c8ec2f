# A miss sees what the ordinary plan would have seen after waiting for a lock.

setup
{
	CREATE EXTENSION cachemgr;
	CREATE TABLE p (k int) PARTITION BY LIST (k);
	CREATE TABLE p1 PARTITION OF p FOR VALUES IN (1);
	CREATE TABLE p2 PARTITION OF p FOR VALUES IN (2);
	INSERT INTO p VALUES (1), (2);
	CREATE TABLE bounds AS SELECT 1 AS low;
	CREATE FUNCTION low() RETURNS int STABLE LANGUAGE plpgsql AS
	$$ BEGIN RETURN (SELECT low FROM bounds); EXCEPTION WHEN OTHERS THEN RETURN 0; END $$;
	DO $$ BEGIN
		PERFORM cache_query('SELECT count(*) FROM p', 'all', lazy => true);
		PERFORM cache_query('SELECT count(*) FROM p2 WHERE k > low() + 1', 'bounded', lazy => true);
	END $$;
}

teardown { DROP EXTENSION cachemgr; DROP TABLE p, bounds; DROP FUNCTION low; }

session loader
step reload		{ BEGIN; TRUNCATE p1; INSERT INTO p1 VALUES (1), (1); }
step lock_bounds	{ BEGIN; LOCK bounds; }
step linger		{ SELECT pg_sleep(0.1); }
step commit		{ COMMIT; }

session reader
step count_all	{ SELECT count(*) FROM p; }
step bounded	{ SELECT count(*) FROM p2 WHERE k > low() + 1; }
step counters	{ SELECT name, hits FROM cachemgr_entries ORDER BY name; }

# A statement that is not planned again must still lock its partitions before its snapshot is taken.
permutation count_all count_all reload count_all commit counters

# The function would take a lock timeout for an answer.
permutation bounded bounded lock_bounds bounded linger commit counters
