# A definition takes effect for its own transaction at once, and for the others at commit.
#
# Statements are sent bare: switching cachemgr.enabled to compare would discard the prepared plans.

setup
{
	CREATE EXTENSION cachemgr;
	CREATE TABLE t AS SELECT generate_series(1, 3) AS v;
}

teardown { DROP EXTENSION cachemgr; DROP TABLE t; }

session a
step a_begin	{ BEGIN; }
step a_define	{ SELECT cache_query('SELECT sum(v) FROM t', 'total'); }
step a_unnamed	{ SELECT cache_query('SELECT sum(v) FROM t') IS NOT NULL AS defined; }
step a_uncache	{ SELECT uncache_query('total'); }
step a_select	{ SELECT sum(v) FROM t; }
step a_hits		{ SELECT name, hits FROM cachemgr_entries ORDER BY name; }
step a_commit	{ COMMIT; }
step a_rollback	{ ROLLBACK; }
step a_prepare	{ PREPARE TRANSACTION 'a'; }

# Generated names are hashes, which do not belong in the expected output.
session b
setup			{ PREPARE total AS SELECT sum(v) FROM t; SET client_min_messages = warning; }
step b_begin	{ BEGIN; }
step b_old		{ BEGIN ISOLATION LEVEL REPEATABLE READ; DO $$ BEGIN END $$; }
step b_execute	{ EXECUTE total; }
step b_select	{ SELECT sum(v) FROM t; }
step b_define	{ SELECT cache_query('SELECT sum(v) FROM t', 'total'); }
step b_unnamed	{ SELECT cache_query('select SUM(x.v) from public.t x') IS NOT NULL AS defined; }
step b_namesake	{ SELECT cache_query('SELECT max(v) FROM t', 'total'); }
step b_uncache	{ SELECT uncache_query('total'); }
step b_commit_a	{ COMMIT PREPARED 'a'; }
step b_commit	{ COMMIT; }
teardown		{ DEALLOCATE total; }

session plain
setup			{ SET cachemgr.enabled = off; DO $$ BEGIN PERFORM cachemgr_reset_stats(); END $$; }
step select		{ SELECT sum(v) FROM t; }
step insert		{ INSERT INTO t VALUES (10); }
step status		{ SELECT (SELECT count(*) FROM cachemgr_entries) AS definitions, hits FROM cachemgr_stats; }
step memory		{ SELECT memory_bytes FROM cachemgr_stats; }

# A plan made before the commit picks the definition up.
permutation select b_execute a_begin a_define a_select a_hits b_execute b_select status a_commit b_execute b_select status

# A transaction that has read the table does not hold the definition up.
permutation b_begin b_execute a_define b_commit b_execute status

# A rolled-back definition serves nobody, and frees its entry.
permutation a_begin a_define a_select a_rollback a_select b_execute status memory

# A commit before the definition's own invalidates its entry like any other.
permutation a_begin a_define insert a_commit b_execute b_execute select status

# A definition in a prepared transaction.
permutation b_execute a_begin a_define a_prepare a_select b_execute status b_commit_a b_execute a_select status

# Removal is transactional too.
permutation a_define b_execute a_begin a_uncache a_select status b_execute b_execute status a_commit b_execute status memory
permutation a_define a_begin a_uncache a_rollback b_execute b_execute status

# Two transactions define the same query: one definition results, and no error.
permutation a_begin a_define b_define a_commit b_execute status
permutation a_begin a_define b_define a_rollback b_execute status
permutation a_begin a_unnamed b_unnamed a_commit b_execute status
permutation b_old a_define b_define b_commit b_execute status

# They give one name to two queries, or remove the same definition.
permutation a_begin a_define b_namesake a_commit status
permutation a_define a_begin a_uncache b_uncache a_commit status
