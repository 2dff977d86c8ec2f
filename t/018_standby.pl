# A hot standby serves results and tables from the primary's definitions, through replay and promotion.
use strict;
use warnings;

use FindBin;
use lib $FindBin::RealBin;

use CacheTest;
use Client;
use Test::More;

my $total = 'SELECT count(*), sum(v) FROM t';
my $scan = 'SELECT count(*), sum(v), max(id) FROM big WHERE v >= 0';
my $primary = start_node('primary', '', allows_streaming => 1);
my $writer = Client->new($primary);
$writer->query(
	qq{CREATE TABLE t (id int, v int);
	CREATE TABLE big (id int, v int);
	CREATE TABLE other (id int);
	CREATE UNLOGGED TABLE unlogged AS SELECT 1 AS id;
	CREATE ROLE tenant;
	GRANT SELECT ON t TO tenant;
	INSERT INTO t SELECT id, 1 FROM generate_series(1, 10) id;
	INSERT INTO big SELECT id, id % 7 FROM generate_series(1, 50000) id;
	ANALYZE;
	SELECT cache_query('$total', 'total'), cache_table('big'), cache_table('unlogged')});

# These write before the standby's first record, and end after it.
my ($early, $early_aborted) = map { Client->new($primary) } 1 .. 2;
$early->query('BEGIN; INSERT INTO t VALUES (11, 100); UPDATE big SET v = 100 WHERE id = 5');
$early_aborted->query('BEGIN; DELETE FROM t WHERE id = 1');
$writer->query("BEGIN; INSERT INTO t VALUES (12, 1000); PREPARE TRANSACTION 'early'");

my $standby = start_standby('standby', $primary, "max_standby_streaming_delay = -1");
my $reader = Client->new($standby);

sub change
{
	my ($sql, $client) = @_;

	($client // $writer)->query($sql);
	# A commit flushes what open transactions have written too.
	$writer->query('INSERT INTO other VALUES (0)');
	wait_for_replay($writer, $reader);
	return;
}

sub heap_rows
{
	my $plan = $reader->query("EXPLAIN (ANALYZE) $scan");
	return $plan =~ /Rows From Heap: (\d+)/ ? $1 : die "no cached scan in $plan";
}

change('SELECT 1');
is($reader->probe_twice($total), 'miss hit', 'a result, with transactions open since before the start');
is($reader->probe_twice($scan), 'miss hit', 'a table');
for my $sql ('TABLE unlogged', "SELECT refresh_table('unlogged')")
{
	like(eval { $reader->query($sql) } // $@, qr/unlogged relations during recovery/, $sql);
}
change("SELECT uncache_table('unlogged')");
is($reader->query('SELECT name FROM verify_cache() WHERE matches'), "big\ntotal", 'verify_cache');
like(
	($standby->psql('postgres', "SELECT cache_query('SELECT min(v) FROM t')"))[2],
	qr/ERROR: .*(read-only|recovery)/,
	'a standby cannot define');

change('ROLLBACK', $early_aborted);
is($reader->probe($total), 'hit', 'an early transaction aborts');
change('COMMIT', $early);
is($reader->probe_twice($total), 'miss hit', 'an early transaction commits');
is($reader->probe($scan), 'hit', 'the table stays');
change("COMMIT PREPARED 'early'");
is($reader->probe_twice($total), 'miss hit', 'an early prepared transaction commits');
is($reader->query($total), '12|1110', 'both are counted');

for my $sql (
	'INSERT INTO t VALUES (13, 5)',
	'UPDATE t SET v = v + 1',
	'DELETE FROM t WHERE id = 2',
	"COPY t FROM PROGRAM 'echo 14,3' (FORMAT csv)",
	'BEGIN; SAVEPOINT s; INSERT INTO t VALUES (15, 1); RELEASE s; COMMIT',
	'VACUUM FULL t',
	'INSERT INTO t VALUES (16, 9)',
	'ALTER TABLE t ALTER v TYPE int USING v * 2',
	'DELETE FROM t WHERE id = 3',
	'TRUNCATE t; INSERT INTO t SELECT id, 1 FROM generate_series(1, 10) id',
	'ALTER TABLE t DROP v, ADD v int DEFAULT 7',
	# More subtransactions than the standby keeps track of.
	q{DO $$ BEGIN
		INSERT INTO t VALUES (17, 1);
		FOR i IN 1..9000 LOOP
			BEGIN INSERT INTO other VALUES (i); EXCEPTION WHEN others THEN END;
		END LOOP;
	END $$})
{
	change($sql);
	is($reader->probe_twice($total), 'miss hit', $sql =~ s/\n.*//sr);
}

for my $sql (
	'INSERT INTO other VALUES (1)',
	'CREATE TABLE unrelated (id int)',
	'ANALYZE',
	'VACUUM t',
	'SELECT pg_switch_wal()',
	'BEGIN; SELECT FROM t FOR UPDATE; COMMIT',
	'BEGIN; DELETE FROM t; ROLLBACK',
	'BEGIN; INSERT INTO other VALUES (2); SAVEPOINT s; DELETE FROM t; ROLLBACK TO s; COMMIT',
	"BEGIN; DELETE FROM t; PREPARE TRANSACTION 'undone'",
	"ROLLBACK PREPARED 'undone'",
	"BEGIN; DELETE FROM t WHERE id = 4; PREPARE TRANSACTION 'done'")
{
	change($sql);
	is($reader->probe($total) . ' ' . $reader->probe($scan), 'hit hit', "harmless: $sql");
}
change("COMMIT PREPARED 'done'");
is($reader->probe_twice($total), 'miss hit', 'COMMIT PREPARED');

my $old = Client->new($standby);
$old->query('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1');
change('INSERT INTO t VALUES (20, 20); UPDATE big SET v = v + 1 WHERE id = 30000');
is($old->probe($total), 'bypass', 'an old snapshot does not fill');
is($reader->probe_twice($total), 'miss hit', 'a new one does');
is($old->probe($total), 'bypass', 'an old snapshot does not read');
$reader->query("SELECT refresh_table('big')");
is($old->probe($scan), 'hit', 'but takes the pages that it agrees on');
$old->query('COMMIT');

my $looping = Client->new($primary);
change('BEGIN; ' . 'SAVEPOINT s; INSERT INTO other VALUES (1); RELEASE s; ' x 20, $looping);
for my $rewrite ('SELECT 1', 'VACUUM FULL big')
{
	change($rewrite);
	$reader->query("SELECT refresh_table('big')");
	is(heap_rows(), 0, "after $rewrite, no rows come from the heap");
	change('UPDATE big SET v = v + 1 WHERE id = 20000');
	is($reader->probe($scan), 'hit', 'a write to a cached table');
	my $rows = heap_rows();
	ok($rows > 0 && $rows < 1000, 'only its pages come from the heap');
}

change('COMMIT', $looping);
is($reader->probe($total), 'hit', 'before replay is paused');
$reader->query('SELECT pg_wal_replay_pause()');
$standby->poll_query_until('postgres', "SELECT pg_get_wal_replay_pause_state() = 'paused'") or die;
my $paused = $reader->query($total);
$writer->query('INSERT INTO t VALUES (21, 21); DELETE FROM big WHERE id < 10');
$primary->wait_for_catchup($standby, 'flush', $primary->lsn('flush'));
is($reader->probe($total) . ' ' . $reader->probe($scan), 'hit hit', 'paused: hits');
is($reader->query($total), $paused, 'paused: what has only been received does not show');
$reader->query('SELECT pg_wal_replay_resume()');
wait_for_replay($writer, $reader);
is($reader->probe_twice($total) . ' ' . $reader->probe($scan), 'miss hit hit', 'resumed');

my $tenant = Client->new($standby);
$tenant->query("SET ROLE tenant; PREPARE total AS $total; EXECUTE total");
change('ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY few ON t USING (id < 3)');
is($tenant->query('EXECUTE total'), '2|14', 'a replayed policy');
change('REVOKE SELECT ON t FROM tenant');
like(eval { $tenant->query('EXECUTE total') } // $@, qr/permission denied/, 'a replayed REVOKE');

$reader->query('PREPARE most AS SELECT max(v) FROM t; EXECUTE most');
change("SELECT cache_query('SELECT max(v) FROM t', 'most')");
is($reader->probe_twice('EXECUTE most'), 'miss hit', 'a replayed definition reaches a saved plan');
change("SELECT uncache_query('most')");
is($reader->probe('EXECUTE most'), 'plain', 'and so does its removal');

# The same OIDs, for the database and for all in it, with other rows.
$writer->query('CREATE DATABASE model');
$primary->safe_psql('model',
	"CREATE EXTENSION cachemgr; CREATE TABLE t (v int); SELECT cache_query('$total')");
for my $value (1, 2)
{
	my $before = $reader->statistic('memory_bytes');
	$primary->safe_psql('model', "INSERT INTO t VALUES ($value)");
	change('CREATE DATABASE clone TEMPLATE model OID 90000');
	my $clone = Client->new($standby, 'clone');
	is($clone->probe_twice($total), 'miss hit', "clone $value");
	undef $clone;
	change('DROP DATABASE clone');
	ok($standby->poll_query_until('postgres', "SELECT memory_bytes = $before FROM cachemgr_stats"),
		'a replayed DROP DATABASE frees its entries');
}

# With a worker, which fills what is eager.
$standby->append_conf('postgresql.conf', 'cachemgr.background = on');
$standby->restart;
$standby->poll_query_until('postgres', "SELECT bool_and(state = 'fresh') FROM cachemgr_entries")
  or die 'the standby was not warmed';
$standby->append_conf('postgresql.conf', 'cachemgr.background = off');
$standby->reload;
$reader = Client->new($standby);
is($reader->probe($total) . ' ' . $reader->probe($scan), 'hit hit', 'warm after a restart');

my $cascaded = start_standby('cascaded', $standby);
my $far = Client->new($cascaded);
$reader->query("PREPARE total AS $total; EXECUTE total");
change("BEGIN; INSERT INTO t VALUES (30, 100); PREPARE TRANSACTION 'inherited'");
$old = Client->new($standby);
$old->query('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1');
change('INSERT INTO t VALUES (31, 1000); DELETE FROM big WHERE id = 77');
wait_for_replay($writer, $far);
is($far->probe_twice($total) . ' ' . $far->probe_twice($scan), 'miss hit miss hit', 'a cascaded standby');
$primary->stop;
$standby->promote;

unlike($reader->probe_twice($total), qr/WRONG/, 'promoted: with an inherited prepared writer');
$reader->query("COMMIT PREPARED 'inherited'");
is($old->probe($total), 'bypass', 'promoted: a snapshot from recovery does not fill');
unlike($old->probe_twice($scan), qr/WRONG/, 'promoted: it scans a table');
is($reader->probe_twice($total), 'miss hit', 'promoted: fills and hits');
is($old->probe($total), 'bypass', 'promoted: nor does that snapshot read');
is($reader->probe('EXECUTE total'), 'hit', 'promoted: a statement prepared in recovery');
$old->query('COMMIT');

$writer = $reader;
for my $id (1, 5)
{
	$writer->query("DELETE FROM t WHERE id = $id; DELETE FROM big WHERE id = 1000 * $id");
	is($reader->probe_twice($total), 'miss hit', 'promoted: writes invalidate');
	like($reader->probe_twice($scan), qr/^(miss|hit) hit$/, 'promoted: the table');
	wait_for_replay($writer, $far);
	is($far->probe_twice($total), 'miss hit', 'on the new timeline: a result');
	like($far->probe_twice($scan), qr/^(miss|hit) hit$/, 'on the new timeline: a table');
}

done_testing();
