# A standby's readers compare the cache with the heap under one snapshot while the primary is written,
# and after the log has gone unread. SEED chooses the run, and LOAD_SECONDS its length.
use strict;
use warnings;

use FindBin;
use lib $FindBin::RealBin;

use CacheTest;
use Client;
use IPC::Run;
use PostgreSQL::Test::Utils;
use Test::More;

my $seed = $ENV{SEED} // 1;
my $seconds = $ENV{LOAD_SECONDS} // 4;
srand $seed;

my $directory = PostgreSQL::Test::Utils::tempdir;
my $total = 'SELECT (count(*), sum(v))::text FROM small';
my $scan = 'SELECT (count(*), sum(v), sum(id))::text FROM large WHERE v >= 0';

# With no launcher, the log is read only when a reader needs it.
my $primary = start_node(
	'primary', q{max_worker_processes = 0
	hot_standby_feedback = on
	max_standby_streaming_delay = -1
	log_statement = none
	min_wal_size = 2MB
	wal_keep_size = 1GB
	cachemgr.batch_size = 200},
	allows_streaming => 1,
	extra => ['--wal-segsize=1']);
my $writer = Client->new($primary);
$writer->query(
	qq{CREATE TABLE small AS SELECT id, 1 AS v FROM generate_series(1, 400) id;
	CREATE TABLE large (id int PRIMARY KEY, v int) WITH (fillfactor = 10);
	CREATE TABLE other (id int);
	INSERT INTO large SELECT id, 1 FROM generate_series(1, 10000) id;
	ANALYZE;
	SELECT cache_query('$total', 'total'), cache_table('large')} . q{;

	-- STABLE, so that both runs have the calling statement's snapshot.
	CREATE FUNCTION compare(query text) RETURNS void STABLE LANGUAGE plpgsql AS $$
	DECLARE
		cached text;
		plain text;
	BEGIN
		EXECUTE query INTO cached;
		PERFORM set_config('cachemgr.enabled', 'off', true);
		EXECUTE query INTO plain;
		PERFORM set_config('cachemgr.enabled', 'on', true);
		ASSERT cached = plain, format('%s: %s instead of %s', query, cached, plain);
	END $$});
my $standby = start_standby('standby', $primary, 'wal_keep_size = 0');
my ($reader, $old, $older) = map { Client->new($standby) } 1 .. 3;

# One snapshot misses a commit that is in its list of running transactions, the other a later one.
is($reader->probe_twice($total), 'miss hit', 'before the gap');
my $open = Client->new($primary);
$older->query('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1');
$open->query('BEGIN; UPDATE small SET v = 5 WHERE id = 1');
$writer->query('INSERT INTO other VALUES (1)');
wait_for_replay($writer, $reader);
$old->query('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1');
my $file = $writer->query('SELECT pg_walfile_name(pg_current_wal_lsn())');
$open->query('COMMIT');
$writer->query('SELECT pg_switch_wal(); CHECKPOINT') for 1 .. 2;
wait_for_replay($writer, $reader);
$reader->query('CHECKPOINT');
ok(!-e $standby->data_dir . "/pg_wal/$file", 'the commit is gone from the log');
is($_->probe($total), 'bypass', 'a snapshot from before the gap does not fill') for $old, $older;
is($reader->probe_twice($total), 'miss hit', 'a new one does');
is($_->probe($total), 'bypass', 'nor does the old one read') for $old, $older;
$_->query('COMMIT') for $old, $older;

$standby->append_conf('postgresql.conf', "max_worker_processes = 4\ncachemgr.background = on");
$standby->restart;
$reader = Client->new($standby);

my $scripts = 0;

sub start_pgbench
{
	my ($node, $output, $options, @texts) = @_;
	my @files = map { "$directory/" . $scripts++ } @texts;

	# A client writes only its own rows, so writers never deadlock.
	append_to_file($files[$_], "\\set id random(0, 99) * 4 + :client_id\n" . $texts[$_] =~ s/; /;\n/gr)
	  for 0 .. $#texts;
	return IPC::Run::start(
		[
			'pgbench', '--no-vacuum', '--random-seed=' . int rand 1e9, "--time=$seconds",
			@$options, (map { ('--file', $_) } @files), $node->connstr('postgres')
		],
		'>&', $output);
}

sub writes_to
{
	my ($table, $id) = @_;
	my $update = "UPDATE $table SET v = v + 1 WHERE id = $id;";
	my $gid = "'c:client_id'";

	return $update,
	  "BEGIN; $update SELECT pg_sleep(0.01); END;",
	  "BEGIN; SAVEPOINT a; $update RELEASE a; SAVEPOINT b; $update ROLLBACK TO b; END;",
	  "BEGIN; $update PREPARE TRANSACTION $gid; SELECT pg_sleep(0.01); COMMIT PREPARED $gid;",
	  "BEGIN; $update ROLLBACK;";
}

my ($written, $read) = ('', '');
my $writers = start_pgbench(
	$primary, \$written, [ '--client=4', '--rate=200' ],
	writes_to('small', ':id'), writes_to('large', ':id * 21'), 'INSERT INTO other VALUES (:id);');
my $readers = start_pgbench(
	$standby, \$read, ['--client=3'],
	map { ($_, $_, $_, "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT pg_sleep(0.005); $_ END;") }
	map { "SELECT compare('$_');" } $total, $scan);
my @chores = map {
	("ANALYZE $_", "VACUUM $_", "VACUUM FULL $_", "ALTER TABLE $_ ALTER v TYPE int USING v + 1")
} qw(small large);
do
{
	$writer->query($chores[ rand @chores ]);
	$writer->query('SELECT pg_sleep(0.3)');
	$_->pump_nb for grep { $_->pumpable } $writers, $readers;
} while $readers->pumpable;

ok($writers->finish, 'no write failed') or diag $written;
ok($readers->finish, 'no wrong answer') or diag $read;
note $reader->query('SELECT name, hits, misses, bypasses, fills FROM cachemgr_entries');
is($reader->query('SELECT count(*) FROM cachemgr_entries WHERE hits > fills AND fills > 1'),
	2, 'both were filled again, and hit');

done_testing();
