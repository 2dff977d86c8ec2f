# What happens while a fill is half way through its rows.

setup
{
	CREATE EXTENSION cachemgr;
	CREATE TABLE t AS SELECT id, 1 AS v FROM generate_series(1, 4) id;

	-- Stops the session named "filler" at the third row, for as long as the gate is shut.
	CREATE FUNCTION gate(id int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$
	BEGIN
		IF id = 3 AND current_setting('application_name') LIKE '%/filler' THEN
			PERFORM pg_advisory_xact_lock_shared(1);
		END IF;
		RETURN id;
	END $$;
	DO $$ BEGIN PERFORM cache_query('SELECT gate(id), v FROM t', 'gated', lazy => true); END $$;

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

teardown { DROP EXTENSION cachemgr; DROP FUNCTION probe, gate; DROP TABLE t; }

# With a row to a batch, part of the result is in shared memory when it stops.
session filler
setup			{ SET cachemgr.batch_size = 1; }
step f_fill		{ SELECT gate(id), v FROM t; }
step f_refresh	{ SELECT refresh_query('gated'); }
step f_read		{ SELECT * FROM probe('SELECT gate(id), v FROM t'); }

session other
step shut		{ DO $$ BEGIN PERFORM pg_advisory_lock(1); END $$; }
step open		{ DO $$ BEGIN PERFORM pg_advisory_unlock(1); END $$; }
step update		{ UPDATE t SET v = 2; }
step read		{ SELECT * FROM probe('SELECT gate(id), v FROM t'); }
step uncache	{ SELECT uncache_query('gated'); }
step cancel		{ SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE application_name LIKE '%/concurrent_fill/filler'; }
step entries	{ SELECT state, entries, rows, fills FROM cachemgr_entries; }
step memory		{ SELECT memory_bytes > 0 AS uses_memory FROM cachemgr_stats; }

# Left alone, the fill is published.
permutation shut f_fill entries open read

# A commit lands during the fill: the filler keeps its rows to itself.
permutation shut f_fill update open read read

# The late filler does not displace the newer entry.
permutation shut f_fill update read read open f_read

# A slow fill holds up no other reader, and the two leave one entry.
permutation shut f_fill read read open f_read entries

# Nor does a refresh, and a commit during it counts as well.
permutation read shut f_refresh read update open read read

# A cancelled fill leaves nothing behind.
permutation shut f_fill memory cancel(f_fill) open entries memory f_read read

# A cancelled refresh leaves the entry that there was.
permutation read shut f_refresh cancel(f_refresh) open f_read

# The definition goes during the fill.
permutation shut f_fill uncache entries open f_read memory
