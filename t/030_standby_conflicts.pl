# The cache's own work makes a recovery conflict neither likelier nor worse.
use strict;
use warnings;

use FindBin;
use lib $FindBin::RealBin;

use CacheTest;
use Client qw(query_message);
use PostgreSQL::Test::Utils;
use Test::More;

my $primary = start_node('primary', '', allows_streaming => 1);
my $writer = Client->new($primary);
my $groups = 'SELECT v, sum(stall(id)) AS total FROM t GROUP BY v';
$writer->query(
	q{CREATE TABLE t AS SELECT id, id % 7 AS v FROM generate_series(1, 100) id;
	CREATE TABLE quiet AS SELECT 1 AS id;
	CREATE FUNCTION stall(int) RETURNS int IMMUTABLE COST 100000 LANGUAGE plpgsql
		AS 'BEGIN PERFORM pg_sleep(1000); RETURN $1; END';
	CREATE FUNCTION parallel_sum() RETURNS bigint STABLE LANGUAGE plpgsql
		SET parallel_setup_cost = 0 SET parallel_tuple_cost = 0 SET min_parallel_table_scan_size = 0
		AS 'BEGIN RETURN (SELECT sum(id) FROM t); EXCEPTION WHEN others THEN RETURN -1; END';
	ANALYZE;} . qq{
	SELECT cache_query('$groups', lazy => true),
		cache_query('SELECT v FROM t WHERE id > 5 AND id = stall(length(current_user))', lazy => true),
		cache_query('SELECT id + parallel_sum() FROM quiet', lazy => true)});

# Pruning, which this snapshot prevents, would cancel readers with or without the cache.
my $keeper = Client->new($primary);
$keeper->query('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1');
my $standby = start_standby('standby', $primary, 'max_standby_streaming_delay = 0');
my $reader = Client->new($standby);

for my $case (
	[ 'filling a part', "SELECT max(total) FROM ($groups) g" ],
	[ 'evaluating an input', 'SELECT v FROM t WHERE id > 5 AND id = stall(length(current_user))' ])
{
	my $victim = Client->new($standby);

	$victim->put(query_message($case->[1]));
	$standby->poll_query_until('postgres',
		"SELECT count(*) = 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'")
	  or die 'it did not start';
	$writer->query('BEGIN; LOCK t; CREATE TEMP TABLE flushes () ON COMMIT DROP; COMMIT; SELECT pg_switch_wal()');
	like(join('', $victim->receive), qr/SERROR\0.*conflict with recovery/s, "$case->[0]: an error");
	is($victim->query('SELECT 1'), 1, "$case->[0]: the connection lives");
}
is($reader->probe('SELECT id + parallel_sum() FROM quiet'), 'bypass', 'an input with a parallel plan');

$writer->query("SELECT uncache_query('$groups')");
$standby->append_conf('postgresql.conf', 'cachemgr.background = on');
$standby->reload;
$standby->poll_query_until('postgres', 'SHOW cachemgr.background', 'on') or die 'no reload';

# The cache's views and functions would look at the new definition themselves.
$reader = Client->new($standby);
$writer->query("SELECT cache_query('SELECT max(id) FROM t')");
wait_for_replay($writer, $reader);
my $deadline = time + $PostgreSQL::Test::Utils::timeout_default;
$reader->query('SELECT pg_sleep(0.02)')
  until $reader->query('EXPLAIN SELECT max(id) FROM t') =~ /CacheScan/ || time > $deadline;
like($reader->probe_twice('SELECT max(id) FROM t'), qr/^(miss|hit) hit$/, 'the worker takes it up');

for (1 .. 50)
{
	$writer->query('ALTER TABLE t ALTER v SET DEFAULT 1');
	$reader->query('TABLE quiet') for 1 .. 10;
}
is($reader->query('TABLE quiet'), 1, 'DDL on a table with definitions cancels no reader of another');

$writer->query("DELETE FROM t WHERE id = 1; SELECT clear_cache()");
$writer->query(
	q{SELECT cache_query('SELECT sum(stall(id)) FROM t', lazy => true);
	UPDATE cachemgr_definitions SET lazy = false});
wait_for_replay($writer, $reader);
$standby->append_conf('postgresql.conf', 'max_standby_streaming_delay = -1');
$standby->append_conf('postgresql.conf', 'hot_standby_feedback = on');
$standby->restart;
$keeper->query('COMMIT');
$reader = Client->new($standby);
for my $obstacle ('VACUUM (FREEZE) t', 'ALTER TABLE t ALTER v SET DEFAULT 2')
{
	$standby->poll_query_until('postgres',
		"SELECT count(*) = 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'")
	  or die 'the worker did not start';
	$writer->query($_) for $obstacle, 'INSERT INTO quiet VALUES (2)';
	wait_for_replay($writer, $reader);
	is($reader->query('SELECT count(*) FROM quiet'), $writer->query('SELECT count(*) FROM quiet'),
		"the worker makes way for $obstacle");
}

done_testing();
