# The background worker: what it refills, as whom, and what it makes way for.
use strict;
use warnings;

use FindBin;
use lib $FindBin::RealBin;

use CacheTest;
use Client;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_node('main',
	"cachemgr.background = on\ncachemgr.batch_size = 1000\nmax_parallel_workers_per_gather = 0");
my $admin = Client->new($node);
my $worker = "pg_stat_activity WHERE backend_type = 'cachemgr worker'";

sub eventually
{
	my ($condition, $label) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return ok($node->poll_query_until('postgres', "SELECT $condition"), $label);
}

sub fills_of { return "(SELECT fills FROM cachemgr_entries WHERE name = '$_[0]')"; }
sub state_of { return "(SELECT state FROM cachemgr_entries WHERE name = '$_[0]')"; }

sub heap_rows
{
	my ($table) = @_;
	return ($admin->query("EXPLAIN (ANALYZE) SELECT max(v) FROM $table") =~ /Rows From Heap: (\d+)/)[0];
}

$admin->query(
	q{CREATE ROLE owner;
	GRANT EXECUTE ON FUNCTION cache_query TO owner;
	CREATE TABLE t AS SELECT i AS id, i AS v FROM generate_series(1, 20000) i;
	CREATE UNLOGGED TABLE unlogged AS TABLE t;
	CREATE TABLE r AS SELECT v FROM generate_series(1, 10) v;
	CREATE TABLE guarded AS TABLE r;
	GRANT SELECT ON r, guarded TO owner;
	ALTER TABLE guarded ENABLE ROW LEVEL SECURITY;
	CREATE POLICY p ON guarded USING (v % 2 = 0);
	CREATE FUNCTION only_owner(v int) RETURNS int IMMUTABLE LANGUAGE plpgsql
		AS $$ BEGIN RETURN v / (current_user = 'owner')::int; END $$});
$admin->query(
	q{SELECT cache_table('t'), cache_table('unlogged');
	SELECT cache_query('SELECT sum(v) FROM r', 'used'), cache_query('SELECT min(v) FROM r', 'unused'),
		   cache_query('SELECT count(*) FROM r WHERE v > $1', 'bound'),
		   cache_query('SELECT sum(100 / (v - 11)) FROM r', 'failing');
	SET ROLE owner;
	SELECT cache_query('SELECT sum(only_owner(v)) FROM guarded', 'owned');
	RESET ROLE});

my $owned = 'SET ROLE owner; SELECT sum(only_owner(v)) FROM guarded; RESET ROLE';
$admin->query($_)
  for ('SELECT sum(v) FROM r', 'SELECT sum(100 / (v - 11)) FROM r', $owned,
	('SELECT count(*) FROM r WHERE v > 5') x 2);
is(heap_rows($_), 0, "$_ is stored whole") for qw(t unlogged);
$admin->query(
	q{UPDATE t SET v = -v WHERE id % 5000 = 0;
	INSERT INTO t VALUES (0, 0);
	UPDATE unlogged SET v = -v WHERE id = 1;
	INSERT INTO r VALUES (11);
	INSERT INTO guarded VALUES (11), (12)});

eventually(state_of($_) . " = 'fresh'", "the result '$_' is refilled") for qw(used bound owned);
is($admin->probe($_), 'hit', "and hits: $_") for 'SELECT sum(v) FROM r', 'SELECT count(*) FROM r WHERE v > 5';
is($admin->query($owned), 42, 'as its owner, under the policies');

# No scan comes in between, since it could do the worker's job.
eventually("NOT EXISTS (SELECT FROM $worker)", 'the worker leaves when all is done');
is(heap_rows($_), 0, "the changed ranges of $_ were stored again") for qw(t unlogged);
is($admin->probe('SELECT * FROM t'), 'hit', 'and are right');
is($admin->query('SELECT ' . fills_of('unused')), 1, 'a result without a hit is not refilled');
isnt($admin->query('SELECT ' . state_of('failing')), 'fresh', 'nor is one that raises an error');

$admin->query(
	"SELECT cache_query('SELECT count(*), now() FROM r', 'timed', max_staleness => '2s', for_role => 'owner')");
$admin->query('SET ROLE owner; SELECT count(*), now() FROM r; RESET ROLE');
eventually(fills_of('timed') . ' > 1', 'a result that may be old is replaced without a reader');

# The worker's refill of this one lasts until it is interrupted.
my $slow = q{CREATE TABLE slow AS SELECT 1 AS v;
	CREATE FUNCTION dawdle(v int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$
	BEGIN
		PERFORM pg_sleep(3600) FROM pg_stat_activity
		WHERE pid = pg_backend_pid() AND backend_type = 'cachemgr worker';
		RETURN v;
	END $$;
	SELECT cache_query('SELECT sum(dawdle(v)) FROM slow', 'slow');};

sub occupy_worker
{
	my ($database) = @_;

	$node->safe_psql($database, "$slow SELECT sum(dawdle(v)) FROM slow; UPDATE slow SET v = 2");
	eventually("EXISTS (SELECT FROM $worker AND datname = '$database' AND wait_event = 'PgSleep')",
		"the worker is busy in $database");
	return;
}

occupy_worker('postgres');
is($node->psql('postgres', "SET lock_timeout = '5s'; ALTER TABLE slow ADD COLUMN more int"),
	0, 'a long refill does not block DDL');
$admin->query("SELECT pg_terminate_backend(pid) FROM $worker");
$admin->query("SELECT uncache_query('slow'); DROP TABLE slow; DROP FUNCTION dawdle");

$admin->query('SELECT sum(v) FROM r');
$admin->query('UPDATE r SET v = v + 20');
eventually(state_of('used') . " = 'fresh'", 'a terminated worker is replaced');

# The worker holds off for some seconds after each of these, which a restart cuts short.
for my $statement (
	'CREATE DATABASE copy TEMPLATE busy',
	'ALTER DATABASE busy RENAME TO renamed',
	'DROP DATABASE busy')
{
	$node->safe_psql('postgres',
		'DROP DATABASE IF EXISTS busy; CREATE DATABASE busy; SELECT clear_cache()');
	$node->restart;
	$node->safe_psql('busy', 'CREATE EXTENSION cachemgr');
	occupy_worker('busy');
	is($node->psql('postgres', $statement), 0, "it leaves for $statement");
	# After the next restart, the worker would dawdle in these.
	$node->safe_psql('postgres', 'DROP DATABASE IF EXISTS copy; DROP DATABASE IF EXISTS renamed');
}

for my $slots (0, 1)
{
	$node->append_conf('postgresql.conf', "max_worker_processes = $slots\nmax_logical_replication_workers = 0");
	$node->restart;
	$admin = Client->new($node);
	$admin->query("SELECT clear_cache(); SELECT cache_table('t'), cache_query('SELECT sum(v) FROM r')");
	$admin->query('SELECT sum(v) FROM r');
	$admin->query('UPDATE t SET v = v + 1 WHERE id % 5000 = 0; UPDATE r SET v = v + 1');
	$admin->query("SELECT pg_sleep(1.2)") if $slots > 0;
	is($admin->probe('SELECT * FROM t'), 'hit', "$slots slots: a changed table hits");
	is($admin->probe_twice('SELECT sum(v) FROM r'), 'miss hit', "$slots slots: a reader refills a result");
	my $scans = 0;
	$scans++ while $scans < 100 && heap_rows('t') > 0;
	is(heap_rows('t'), 0, "$slots slots: readers store the changed ranges again");
}

unlike(slurp_file($node->logfile), qr/terminated by signal|leak|still referenced|WARNING/, 'the log is clean');

done_testing();
