# DDL in one session against a cached query in another. A definition never holds the DDL up.

setup
{
	CREATE EXTENSION cachemgr;
	CREATE TABLE p (k int, v int) PARTITION BY LIST (k);
	CREATE TABLE p1 PARTITION OF p FOR VALUES IN (1);
	CREATE TABLE p2 PARTITION OF p FOR VALUES IN (2);
	CREATE TABLE p3 (k int, v int);
	INSERT INTO p VALUES (1, 1), (2, 10);
	INSERT INTO p3 VALUES (3, 100);
	CREATE FUNCTION factor(v int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN v; END';
	CREATE FUNCTION weigh(v int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN factor(v); END';
	DO $$ BEGIN PERFORM cache_query('SELECT sum(weigh(v)) FROM p', 'total', lazy => true); END $$;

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

teardown
{
	DROP EXTENSION cachemgr;
	DROP FUNCTION probe, weigh, factor;
	DROP TABLE IF EXISTS p, p2, p3, renamed;
}

session ddl
step d_begin	{ BEGIN; }
step d_replace	{ CREATE OR REPLACE FUNCTION factor(v int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT 2 * v'; }
step d_attach	{ ALTER TABLE p ATTACH PARTITION p3 FOR VALUES IN (3); }
step d_write_p3	{ UPDATE p3 SET v = 200; }
step d_detach	{ ALTER TABLE p DETACH PARTITION p2 CONCURRENTLY; }
step d_finalize	{ ALTER TABLE p DETACH PARTITION p2 FINALIZE; }
step d_reload	{ TRUNCATE p2; INSERT INTO p2 VALUES (2, 20); }
step d_retype	{ ALTER TABLE p ALTER v TYPE smallint USING v * 3; }
step d_rename	{ ALTER TABLE p RENAME TO renamed; }
step d_drop		{ DROP TABLE p; }
step d_read		{ SELECT * FROM probe('SELECT sum(weigh(v)) FROM p'); }
step d_commit	{ COMMIT; }
step d_rollback	{ ROLLBACK; }

# A probe takes its snapshot before it waits for a lock, so statements that wait are sent bare.
session reader
setup			{ PREPARE total AS SELECT sum(weigh(v)) FROM p; }
step r_read		{ SELECT * FROM probe('SELECT sum(weigh(v)) FROM p'); }
step r_renamed	{ SELECT * FROM probe('SELECT sum(weigh(v)) FROM renamed'); }
step r_select	{ SELECT sum(weigh(v)) FROM p; }
step r_execute	{ EXECUTE total; }
step r_counters	{ SELECT name, hits, fills FROM cachemgr_entries; }
step r_cancel	{ SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE application_name LIKE '%/concurrent_ddl/ddl'; }
teardown		{ DEALLOCATE total; }

session plain
setup			{ SET cachemgr.enabled = off; PREPARE total AS SELECT sum(weigh(v)) FROM p; }
step p_execute	{ EXECUTE total; }
teardown		{ DEALLOCATE total; }

session old
step o_begin	{ BEGIN ISOLATION LEVEL REPEATABLE READ; DO $$ BEGIN END $$; }
step o_read		{ SELECT * FROM probe('SELECT sum(weigh(v)) FROM p'); }
step o_uncache	{ BEGIN; SELECT uncache_query('total'); }
step o_define	{ BEGIN; SELECT cache_query('SELECT max(v) FROM p3', 'other'); }
step o_commit	{ COMMIT; }

# A function that the query only calls through another is replaced, which takes no table lock.
permutation r_read d_begin d_replace d_read r_read d_commit r_read r_read
permutation d_begin d_replace d_read r_read d_rollback d_read
permutation r_execute r_execute r_counters d_replace r_execute r_execute r_counters

# ATTACH PARTITION does not conflict with readers. Afterwards the new partition is tracked.
permutation r_read d_begin d_attach d_read r_read d_commit r_read r_read d_write_p3 r_read r_read
permutation r_read o_begin o_read d_attach o_read r_read r_read o_read o_commit

# While DETACH CONCURRENTLY waits, only the old snapshot has the partition.
permutation r_read o_begin o_read d_detach r_read o_read r_read o_commit d_read r_read

# The same if it is interrupted, for however long.
permutation r_read o_begin o_read d_detach r_cancel(d_detach) r_read o_read r_read o_commit r_read d_finalize r_read r_read

# A reader that waited for a partition's reload finds the new rows, not the old ones or none.
# Whether it also fills depends on how soon it wakes, so it asks again before the probe.
permutation r_read r_read d_begin d_reload r_select d_commit r_select r_read
permutation r_read d_begin d_reload d_read r_select d_rollback r_read

# EXECUTE takes its snapshot before it waits, and so misses the reloaded rows even without the cache.
permutation r_execute r_execute r_counters d_begin d_reload r_execute p_execute(r_execute) d_commit r_read r_read

# An older snapshot finds the reloaded partition empty, and keeps that to itself.
permutation r_read o_begin d_reload o_read r_read r_read o_read o_commit

# Sessions that have hit hold nothing that DDL has to wait for.
permutation r_read r_execute d_retype r_execute r_read
permutation r_read r_execute d_rename r_renamed r_renamed
permutation r_read r_execute d_begin d_drop r_execute d_commit r_counters

# Nor does a transaction that is removing this definition, or adding one on another table.
permutation r_read o_uncache d_rename o_commit r_counters
permutation r_read o_uncache d_drop o_commit r_counters
permutation r_read o_define d_drop o_commit r_counters
