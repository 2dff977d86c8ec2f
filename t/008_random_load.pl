# Readers compare the cache with the tables under one snapshot, while writers do their worst.
use strict;
use warnings;

use FindBin;
use lib $FindBin::RealBin;

use CacheTest;
use Client;
use IPC::Run;
use List::Util qw(shuffle);
use PostgreSQL::Test::Utils;
use Test::More;

my $seed = $ENV{SEED} // 1;
note "seed $seed";
srand $seed;

my $node = start_node('main', "max_prepared_transactions = 40\nlog_statement = none");
my $admin = Client->new($node);
my $directory = PostgreSQL::Test::Utils::tempdir;

# Each returns one number, which any committed write to its rows changes.
my @queries = (
	'SELECT sum(v) AS answer FROM t',
	'SELECT sum(v) AS answer FROM p',
	'SELECT sum(v) AS answer FROM p WHERE k = $1',
	'SELECT sum(t.v + p.v) AS answer FROM t JOIN p USING (id)');

$admin->query(
	q{CREATE TABLE t (id int, v bigint);
	CREATE TABLE p (id int, k int, v bigint) PARTITION BY LIST (k);
	CREATE TABLE p0 PARTITION OF p FOR VALUES IN (0);
	CREATE TABLE p1 PARTITION OF p FOR VALUES IN (1);
	INSERT INTO t SELECT id, 0 FROM generate_series(0, 99) id;
	INSERT INTO p SELECT id, id % 2, 0 FROM t;
	CREATE TABLE wrong (query text, cached numeric, plain numeric);

	-- STABLE, so that both runs have the calling statement's snapshot.
	CREATE FUNCTION both_ways(query text, OUT cached numeric, OUT plain numeric)
	STABLE LANGUAGE plpgsql AS $$
	BEGIN
		EXECUTE query INTO cached;
		PERFORM set_config('cachemgr.enabled', 'off', true);
		EXECUTE query INTO plain;
	END $$});
$admin->query("SELECT cache_query('$_')") for @queries;

# Returns pgbench's arguments for a script.
my $scripts = 0;

sub script
{
	my ($weight, $text) = @_;
	my $file = "$directory/" . $scripts++;

	append_to_file($file, "$text\n");
	return ('--file', "$file\@$weight");
}

sub readers
{
	my ($query) = @_;
	my $bound = $query =~ s/\$1/:k/r;
	my $literal = $query =~ s/\$1/1/r;

	# The pause lets commits pass, so that some snapshots are old when they are used.
	return script(
		160, qq{
		\\set k random(0, 1)
		BEGIN ISOLATION LEVEL REPEATABLE READ;
		\\if random(1, 10) = 1
			SELECT pg_sleep(0.005);
		\\endif
		$bound \\gset cached_
		SET LOCAL cachemgr.enabled = off;
		$bound \\gset plain_
		\\if :cached_answer != :plain_answer
			INSERT INTO wrong VALUES ('$literal', :cached_answer, :plain_answer);
		\\endif
		COMMIT;}),
	  script(
		80, qq{
		SELECT * FROM both_ways('$literal') \\gset
		\\if :cached != :plain
			INSERT INTO wrong VALUES ('$literal', :cached, :plain);
		\\endif});
}

# A client writes only its own rows, so writers never deadlock.
sub writers
{
	my ($table) = @_;
	my $update = "UPDATE $table SET v = v + 1 WHERE id = :client_id;";

	return script(4, $update),
	  script(2, "BEGIN; SAVEPOINT s; $update RELEASE s;\nSELECT pg_sleep(0.002);\nCOMMIT;"),
	  script(2, "BEGIN;\n$update\nSELECT sum(v) FROM $table;\nROLLBACK;"),
	  script(2, "BEGIN;\n$update\nPREPARE TRANSACTION 'c:client_id';\nCOMMIT PREPARED 'c:client_id';"),
	  script(1, "BEGIN;\n$update\nPREPARE TRANSACTION 'c:client_id';\nROLLBACK PREPARED 'c:client_id';"),
	  script(1, "VACUUM (SKIP_LOCKED, TRUNCATE false) $table;");
}

my @readers = map { readers($_) } @queries;
my @writers = map { writers($_) } qw(t p);

# Runs pgbench, and $meanwhile over and over until it ends. Returns the share of reads that hit.
sub run_phase
{
	my ($label, $meanwhile, @arguments) = @_;
	my $output = '';

	$admin->query('SELECT cachemgr_reset_stats(); TRUNCATE wrong');
	my $pgbench = IPC::Run::start(
		[ 'pgbench', '--no-vacuum', "--random-seed=$seed", @arguments, $node->connstr('postgres') ],
		'>&', \$output);
	do { $meanwhile->(); $pgbench->pump_nb } while $pgbench->pumpable;
	ok($pgbench->finish, "$label: no statement failed") or diag $output;

	my ($hits, $reads) = split /\|/, $admin->statistic('hits, hits + misses + bypasses');
	note sprintf '%s: %d reads, %.1f%% hits, %d wrong', $label, $reads, 100 * $hits / $reads,
	  $admin->query('SELECT count(*) FROM wrong');
	is($admin->query('SELECT * FROM wrong LIMIT 5'), '', "$label: no wrong answer");
	return $hits / $reads;
}

# A VACUUM that truncates has an xid which snapshots leave out. Rolled-back rows give it pages to cut.
sub truncating_vacuum
{
	$admin->query('BEGIN; INSERT INTO t SELECT -1, 1 FROM generate_series(1, 1000); ROLLBACK');
	$admin->query('VACUUM t');
	$admin->query('SELECT pg_sleep(0.1)');
	return;
}

# Readers and writers are drawn by weight, so their ratio does not depend on the machine's speed.
my $share = run_phase('mixed', \&truncating_vacuum, '--client=6', '--time=8', @readers, @writers);
cmp_ok($share, '>', 0.5, 'mixed: most reads hit');

# A slot holds 11 writers; the rest go to a set that all slots share. Whichever of them finish
# first, those that remain must still keep readers from filling.
my ($rounds, %outcomes) = (0);
my @snapshots = map { Client->new($node) } 1 .. 2;

sub crowd
{
	my @prepared = (map({ [ t => $_ ] } 10 .. 23 + int rand 4), map { [ p => $_ ] } 10 .. 22);

	$admin->query("BEGIN; UPDATE $_->[0] SET v = v + 1 WHERE id = $_->[1]; PREPARE TRANSACTION '@$_'")
	  for @prepared;

	# In order, the last writers to remain are those that overflowed.
	for my $writer ($rounds++ % 2 ? shuffle @prepared : @prepared)
	{
		my $table = $writer->[0];

		$snapshots[ rand @snapshots ]->query('ROLLBACK; BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1');
		$admin->query((rand(4) < 1 ? 'ROLLBACK' : 'COMMIT') . " PREPARED '@$writer'");
		$admin->query("UPDATE $table SET v = v + 1 WHERE id = 99") if rand(3) < 1;
		$outcomes{ $_->probe("SELECT sum(v) AS answer FROM $table") }++ for $admin, @snapshots;
	}
	$admin->query('SELECT pg_sleep(0.1)');
	return;
}

crowd() for 1 .. 2;
run_phase('crowded', \&crowd, '--client=3', '--time=4', '--protocol=prepared', @readers);
is($outcomes{WRONG}, undef, "crowded: right after each writer's end, in $rounds rounds");

$_->query('ROLLBACK') for @snapshots;

# Results that kept going stale are filled again after a second of calm.
$admin->query('SELECT pg_sleep(1)');
like($admin->probe_twice(s/\$1/1/r), qr/^(hit|miss) hit$/, "hits afterwards: $_") for @queries;
is($admin->query('SELECT bool_and(matches) FROM verify_cache()'), 't', 'verify_cache agrees');
$admin->query('SELECT clear_cache()');
$node->poll_query_until('postgres', 'SELECT memory_bytes = 0 FROM cachemgr_stats');
is($admin->statistic('memory_bytes'), 0, 'no memory was lost');

done_testing();
