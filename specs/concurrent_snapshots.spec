# An entry serves only snapshots that agree with its filler's about every writer.

setup
{
	CREATE EXTENSION cachemgr;
	CREATE TABLE t AS SELECT id, 1 AS v FROM generate_series(1, 3) id;
	DO $$ BEGIN PERFORM cache_query('SELECT sum(v) FROM t', 'total', lazy => true); END $$;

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

teardown { DROP EXTENSION cachemgr; DROP FUNCTION probe; DROP TABLE t; }

session old
step o_begin		{ BEGIN ISOLATION LEVEL REPEATABLE READ; DO $$ BEGIN END $$; }
step o_serializable	{ BEGIN ISOLATION LEVEL SERIALIZABLE; }
step o_read			{ SELECT * FROM probe('SELECT sum(v) FROM t'); }
step o_declare		{ BEGIN; DECLARE c NO SCROLL CURSOR FOR SELECT sum(v) FROM t; }
step o_fetch		{ FETCH ALL c; }
step o_write		{ INSERT INTO t VALUES (5, 1000); }
step o_commit		{ COMMIT; }

session writer
step w_begin		{ BEGIN; }
step w_serializable	{ BEGIN ISOLATION LEVEL SERIALIZABLE; }
step w_savepoint	{ SAVEPOINT s; }
step w_insert		{ INSERT INTO t VALUES (4, 10); }
step w_read			{ SELECT * FROM probe('SELECT sum(v) FROM t'); }
step w_release		{ RELEASE s; }
step w_undo			{ ROLLBACK TO s; }
step w_commit		{ COMMIT; }
step w_rollback		{ ROLLBACK; }
step w_prepare		{ PREPARE TRANSACTION 'w'; }

session reader
step r_read			{ SELECT * FROM probe('SELECT sum(v) FROM t'); }
step r_insert		{ INSERT INTO t VALUES (6, 100); }
step r_commit_w		{ COMMIT PREPARED 'w'; }
step r_rollback_w	{ ROLLBACK PREPARED 'w'; }

# An old snapshot hits until a commit, and then does not read the newer entry.
permutation r_read o_begin o_read w_insert o_read r_read r_read o_read o_commit o_read

# Nor does it publish its own result.
permutation o_begin w_insert o_read o_read r_read r_read o_commit

# The writer was already running when the snapshot was taken, and a later one takes its place.
permutation w_begin w_insert o_begin w_commit r_insert r_read r_read o_read o_commit

# A cursor keeps the snapshot of its DECLARE, whether it fills or hits.
permutation o_declare w_insert o_fetch o_commit r_read r_read
permutation r_read o_declare w_insert r_read r_read o_fetch o_commit r_read

# Uncommitted rows reach no entry, and cost the others no hit.
permutation w_begin w_insert w_read r_read r_read w_read w_rollback w_read r_read

# An entry filled while the writer was running ends with its commit.
permutation w_begin w_insert r_read r_read w_commit r_read w_read

# Subtransactions.
permutation r_read w_begin w_savepoint w_insert w_read w_undo w_read w_commit r_read r_read
permutation r_read w_begin w_savepoint w_insert w_release w_read r_read w_commit r_read r_read

# Two-phase commit: nothing of the cache runs when the writer becomes visible.
permutation r_read r_read w_begin w_insert w_prepare r_read w_read r_commit_w r_read r_read
permutation r_read r_read w_begin w_insert w_prepare r_read r_rollback_w r_read r_read
permutation w_begin w_insert w_prepare r_insert r_read o_begin r_commit_w o_read r_read r_read o_read o_commit

# A hit would take no predicate lock, and this write skew would commit.
permutation r_read r_read o_serializable w_serializable o_read w_read o_write w_insert o_commit w_commit
