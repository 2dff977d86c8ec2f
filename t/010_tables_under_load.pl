# Readers compare cached tables with the heap under one snapshot, while the tables are written,
# vacuumed and rewritten. SEED chooses the run, and LOAD_SECONDS the length of each phase.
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
my $seconds = $ENV{LOAD_SECONDS} // 4;
note "seed $seed";
srand $seed;

my $directory = PostgreSQL::Test::Utils::tempdir;
my ($clients, $rows) = (4, 4400);

# With a row on each page, "large" has enough pages for its changes to be learnt from the log.
my @tables = qw(small large unlogged parted);
my $parallel = 'SET LOCAL max_parallel_workers_per_gather = 2';
my ($node, $admin, @snapshots, %seen);

sub new_rows
{
	my ($table, $from, $to) = @_;
	my $padding = $table eq 'large' ? 420 : 20;

	return "INSERT INTO $table (id, k, v, s, padding) SELECT i, i % 7, i, i % 50, repeat('x', $padding) "
	  . "FROM generate_series($from, $to) i";
}

sub set_up
{
	my ($name, $settings, @options) = @_;

	$node = start_node(
		$name, qq{$settings
		log_statement = none
		log_min_messages = error
		jit = off
		max_wal_size = 8MB
		min_wal_size = 2MB
		log_checkpoints = off
		checkpoint_warning = 0
		max_parallel_workers_per_gather = 0
		parallel_setup_cost = 0
		parallel_tuple_cost = 0
		min_parallel_table_scan_size = 0
		cachemgr.batch_size = 200}, extra => [ '--wal-segsize=1', @options ]);
	($admin, @snapshots) = map { Client->new($node) } 1 .. 3;
	$admin->query(
		q{CREATE TABLE small (id int, k int, v bigint, s text, padding text) WITH (fillfactor = 90);
		CREATE TABLE large (LIKE small) WITH (fillfactor = 10);
		CREATE UNLOGGED TABLE unlogged (LIKE small);
		CREATE TABLE parted (LIKE small) PARTITION BY RANGE (k);
		CREATE TABLE parted_low PARTITION OF parted FOR VALUES FROM (0) TO (3);
		CREATE TABLE parted_high PARTITION OF parted DEFAULT;

		CREATE FUNCTION reading(relation text, form int) RETURNS text IMMUTABLE LANGUAGE sql AS $$
			SELECT format((ARRAY[
				'SELECT (count(*), sum(hash_record(r)))::text FROM (SELECT * FROM %I OFFSET 0) r',
				'SELECT array_agg(g ORDER BY k)::text
				 FROM (SELECT k, count(*), sum(v), sum(id), max(s) FROM %I GROUP BY k) g',
				'SELECT (count(*), sum(v))::text FROM %I WHERE v > 4000',
				'SELECT (count(*), sum(v), sum(id))::text FROM %I WHERE k < 3'])[form], relation) $$;

		-- STABLE, so that both runs have the calling statement's snapshot.
		CREATE FUNCTION difference(query text) RETURNS text STABLE LANGUAGE plpgsql AS $$
		DECLARE
			cached text;
			plain text;
		BEGIN
			EXECUTE query INTO cached;
			PERFORM set_config('cachemgr.enabled', 'off', true),
					set_config('max_parallel_workers_per_gather', '0', true);
			EXECUTE query INTO plain;
			PERFORM set_config('cachemgr.enabled', 'on', true);
			RETURN CASE WHEN cached IS DISTINCT FROM plain
						THEN format('%s: %s instead of %s', query, cached, plain) END;
		END $$;

		-- A sequence counts also what a transaction found before it rolled back.
		CREATE SEQUENCE differences MINVALUE 0;
		SELECT nextval('differences');
		CREATE FUNCTION compare(relation text, form int) RETURNS void LANGUAGE plpgsql AS $$
		DECLARE
			found text := difference(reading(relation, form));
		BEGIN
			IF found IS NOT NULL THEN
				RAISE LOG 'difference %: %', nextval('differences'), found;
			END IF;
		END $$});
	for my $table (@tables)
	{
		$admin->query(new_rows($table, 1, $rows) . "; CREATE INDEX ${table}_id ON $table (id)");
		$admin->query("ANALYZE $table; SELECT cache_table('$table')");
		$admin->query("SELECT cache_query(reading('$table', 4))");
	}
	return;
}

# Returns pgbench's arguments for a script.
my $scripts = 0;

sub script
{
	my ($weight, $text) = @_;
	my $file = "$directory/" . $scripts++;

	# A client writes only its own rows, so writers never deadlock.
	append_to_file(
		$file, qq{\\set id random(0, @{[ $rows / $clients + 20 ]}) * $clients + :client_id
		\\set form random(1, 4)
		@{[ $text =~ s/; /;\n/gr ]}\n});
	return ('--file', "$file\@$weight");
}

sub scripts_for
{
	my ($table) = @_;
	my $compare = "SELECT compare('$table', :form);";
	my $update = "UPDATE $table SET v = v + 1000 WHERE id = :id;";
	my $move = "UPDATE $table SET k = (k + 3) % 7, s = v WHERE id = :id;";
	my $delete = "DELETE FROM $table WHERE id = :id;";
	my $insert = new_rows($table, ':id', ':id') . ';';
	my $prepare = "PREPARE TRANSACTION 'c:client_id';";

	return script(12, $compare),
	  script(1, "BEGIN; $parallel; $compare COMMIT;"),
	  script(3, "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT pg_sleep(0.01); $compare $update $compare END;"),
	  script(1, "BEGIN; $delete $insert $parallel; $compare COMMIT;"),
	  script(8, $update), script(3, $move), script(4, $delete), script(4, $insert),
	  script(6, "BEGIN; SET LOCAL synchronous_commit = off; $update COMMIT; $compare"),
	  script(2, "BEGIN; $insert $move $compare ROLLBACK;"),
	  script(2, "BEGIN; SAVEPOINT a; $update RELEASE a; SAVEPOINT b; $delete ROLLBACK TO b; $compare END;"),
	  script(1, "BEGIN; SELECT FROM $table WHERE id = :id FOR SHARE; SAVEPOINT a; $update $compare END;"),
	  script(2, "BEGIN; $update $insert $prepare SELECT pg_sleep(0.01); COMMIT PREPARED 'c:client_id';"),
	  script(1, "BEGIN; $delete $prepare SELECT pg_sleep(0.01); ROLLBACK PREPARED 'c:client_id';");
}

sub size_of { return $admin->query("SELECT pg_relation_size('$_[0]')"); }

my $columns = 0;
my @chores = (
	sub { $admin->query("VACUUM (TRUNCATE false) $_[0]") },
	sub { $admin->query("VACUUM (FREEZE, TRUNCATE false) $_[0]") },
	sub { $admin->query("CLUSTER $_[0] USING $_[0]_id") },
	sub { $admin->query("TRUNCATE $_[0]; " . new_rows($_[0], 1, $rows)) },
	sub {
		$admin->query("ALTER TABLE $_[0] DROP COLUMN IF EXISTS added, ADD COLUMN added int DEFAULT "
			  . ++$columns);
	},
	sub { $admin->query("UPDATE $_[0] SET v = v + 1 WHERE id = -1; SELECT refresh_table('$_[0]')") },
	sub { $admin->query('SELECT pg_switch_wal(); CHECKPOINT; SELECT pg_switch_wal(); CHECKPOINT') },
	sub {
		my ($table) = @_;

		# Pages that are stored with rows are cut off, and come back with other rows.
		$_->query('ROLLBACK') for @snapshots;
		$admin->query(new_rows($table, -600, -1));
		$admin->query("SELECT refresh_table('$table')");
		$admin->query("DELETE FROM $table WHERE id < 0");
		my $before = size_of($table);
		$admin->query("SELECT compare('$table', 1); SELECT pg_sleep(0.03)");
		$admin->query("VACUUM $table");
		$seen{truncations}++ if size_of($table) < $before;
		$admin->query(new_rows($table, -900, -601));
		$admin->query("SELECT compare('$table', 1)");
		$admin->query("DELETE FROM $table WHERE id < 0");
	});
my @pending;

sub look_at_plan
{
	my ($client, $table, $kind, $setting) = @_;
	my $query = $client->query("SELECT reading('$table', 2)");
	my $plan = $client->query(
		"SAVEPOINT s; $setting; EXPLAIN (ANALYZE) $query; $setting; SELECT compare('$table', 2); ROLLBACK TO s");

	return if $plan !~ /Batches Read: [1-9]/;
	$seen{"batches of $table"}++;
	$seen{"batches under $kind"}++ if $setting ne $parallel;
	$seen{'batches in parallel'}++ if $plan =~ /Workers Launched: [1-9]/;
	$seen{'batches beside heap rows'}++ if $plan =~ /Rows From Heap: [1-9]/;
	return;
}

# The snapshots keep no lock, so that they live through the chore.
sub round
{
	my ($old, $imported) = @snapshots;
	my $table = $tables[ rand @tables ];

	@pending = shuffle @chores if !@pending;
	$_->query('ROLLBACK; BEGIN ISOLATION LEVEL REPEATABLE READ') for @snapshots;
	my $exported = $old->query('SELECT pg_export_snapshot()');
	$admin->query('SELECT pg_sleep(0.05)');
	$imported->query("SET TRANSACTION SNAPSHOT '$exported'");
	for my $each (@tables)
	{
		look_at_plan($old, $each, 'an old snapshot', 'SELECT');
		look_at_plan($imported, $each, 'an imported snapshot', $each eq $table ? $parallel : 'SELECT');
	}
	(shift @pending)->($table);
	$_->query("BEGIN; SAVEPOINT s; SELECT compare('$table', 1); ROLLBACK TO s") for @snapshots;
	return;
}

sub run_phase
{
	my ($label, $background) = @_;
	my $output = '';

	%seen = ();
	$admin->query("ALTER SYSTEM SET cachemgr.background = $background");
	$admin->query('SELECT pg_reload_conf(), cachemgr_reset_stats()');
	my $pgbench = IPC::Run::start(
		[
			'pgbench', '--no-vacuum', '--random-seed=' . int rand 1e9,
			"--client=$clients", "--time=$seconds",
			(map { scripts_for($_) } @tables), $node->connstr('postgres')
		],
		'>&', \$output);
	do { round(); $pgbench->pump_nb } while $pgbench->pumpable;
	ok($pgbench->finish, "$label: no statement failed") or diag $output;

	# However slow the machine, every chore has its turn.
	round() while @pending;
	$_->query('ROLLBACK') for @snapshots;
	note "$label: ", $output =~ /(transactions actually processed: \d+)/, map { ", $_: $seen{$_}" } sort keys %seen;
	is($admin->query('SELECT last_value FROM differences'), 0, "$label: no wrong answer")
	  or diag slurp_file($node->logfile) =~ /(LOG:  difference .*\n.*)/;
	is( join(', ',
			grep { !$seen{"batches $_"} } (map { "of $_" } @tables),
			'under an old snapshot', 'under an imported snapshot', 'in parallel', 'beside heap rows'),
		'', "$label: batches were read");

	# Without a log, any write spoils the whole table.
	is( $admin->query(
			q{SELECT string_agg(name, ', ' ORDER BY name) FROM cachemgr_entries
			WHERE name IN ('small', 'large', 'parted') AND hits > misses + bypasses}),
		'large, parted, small', "$label: most scans of each logged table hit");
	return;
}

sub tear_down
{
	my ($label) = @_;

	# Under load, VACUUM may not get its lock.
	%seen = ();
	$admin->query("CLUSTER $_ USING ${_}_id"), $chores[-1]->($_) for qw(small large unlogged);
	ok($seen{truncations}, "$label: VACUUM cut pages off");
	is($admin->query('SELECT last_value FROM differences'), 0, "$label: no wrong answer after regrowth");
	is($admin->query('SELECT bool_and(matches) FROM verify_cache()'), 't', "$label: verify_cache agrees");
	$admin->query('SELECT clear_cache()');
	ok($node->poll_query_until('postgres', 'SELECT memory_bytes = 0 FROM cachemgr_stats'),
		"$label: no memory was lost");
	$node->stop;
	return;
}

set_up('replica', 'wal_level = replica');
run_phase('without the worker', 'off');
run_phase('with the worker', 'on');
tear_down('wal_level = replica');

set_up('minimal', "wal_level = minimal\nmax_wal_senders = 0\nwal_skip_threshold = 100kB\n"
	  . "synchronous_commit = off\nwal_writer_delay = 10s", '--data-checksums');
run_phase('minimal log, checksums and asynchronous commits', $seed % 2 ? 'on' : 'off');
tear_down('wal_level = minimal');

done_testing();
