# Many entries, many readers of one entry, and memory that has been through much use.
use strict;
use warnings;

use FindBin;
use lib $FindBin::RealBin;

use CacheTest;
use Client qw(query_message);
use Digest::MD5 qw(md5_hex);
use Test::More;

my $seed = $ENV{SEED} // 1;
note "seed $seed";
srand $seed;

my $node = start_node('main', "max_connections = 50\nlog_statement = none\nmax_parallel_workers_per_gather = 0");
my $admin = Client->new($node);

note '50,000 entries on one table, and one UPDATE';
$admin->query(
	q{CREATE TABLE one AS SELECT 0 AS v;
	SELECT cache_query('SELECT sum(v + $1) FROM one');
	CREATE FUNCTION read_all(times int) RETURNS bigint LANGUAGE plpgsql AS $$
	DECLARE
		answer bigint;
		total bigint := 0;
	BEGIN
		FOR i IN 1..50000 LOOP
			FOR again IN 1..times LOOP
				SELECT sum(v + i) INTO answer FROM one;
			END LOOP;
			total := total + answer - i;
		END LOOP;
		RETURN total;
	END $$;
	SET plan_cache_mode = force_generic_plan});
$admin->query('SELECT read_all(2); SELECT cachemgr_reset_stats()');
is($admin->query('SELECT read_all(1)') . '|' . $admin->statistic('hits'), '0|50000', 'all of them hit');

sub invalidations_by
{
	return scalar grep { /^N.*invalidat/s } $admin->exchange(query_message(shift));
}
$admin->query('SET cachemgr.log_level = info');
is(invalidations_by('UPDATE one SET v = 1'), 0, 'the writer touches none');
is(invalidations_by('SELECT sum(v + 7) FROM one'), 1, 'a reader only its own');
$admin->query('RESET cachemgr.log_level');
is($admin->query('SELECT read_all(1)'), 50000, 'and no old one is served');
$admin->query('SELECT clear_cache()');
is($admin->statistic('memory_bytes'), 0, 'all are freed');

note 'an entry is retired under many readers';
$admin->query('CREATE TABLE t AS SELECT id, 0 AS v, repeat(md5(id::text), 30) AS s FROM generate_series(1, 2000) id');
$admin->query('ANALYZE t');
my $rows = 'SELECT id, v, s FROM t WHERE id % 3 = 0';
for my $storage (qw(memory disk))
{
	for my $define ("cache_query('$rows', storage => '$storage')", "cache_table('t', storage => '$storage')")
	{
		$admin->query("SET cachemgr.batch_size = 100; SELECT $define, cachemgr_reset_stats()");
		my $expected = md5_hex($admin->exchange(query_message($rows)));
		my @readers = map { Client->new($node) } 1 .. 20;

		# None reads what it is sent, which is more than a socket buffers.
		$_->put(query_message($rows)) for @readers;
		$node->poll_query_until('postgres', "SELECT count(*) = 20 FROM pg_stat_activity WHERE wait_event = 'ClientWrite'")
		  or die 'the readers did not stall';
		is($admin->statistic('hits'), 21, "$define: all hit");

		$admin->query('UPDATE t SET v = v + 1');
		$admin->query("SELECT refresh_table('t')");
		is($admin->probe($rows), 'hit', "$define: its successor hits");
		$admin->query('SELECT clear_cache()');

		my $last = pop @readers;
		is(scalar(grep { md5_hex($_->receive) eq $expected } @readers), 19, "$define: readers get their rows");
		cmp_ok($admin->statistic("${storage}_bytes"), '>', 0, "$define: it is kept for the last");
		is(md5_hex($last->receive), $expected, "$define: who gets them too");
		is($admin->statistic('memory_bytes, disk_bytes'), '0|0', "$define: and then it is freed");
	}
}

note 'memory that small and large entries have been through can be used again';
$node->append_conf('postgresql.conf', "cachemgr.max_memory = 4MB\ncachemgr.max_disk = 0\ncachemgr.batch_size = 500");
$node->restart;
$admin = Client->new($node);
$admin->query(
	q{CREATE TABLE hashes AS SELECT id, sha512(int4send(id)) AS hash FROM generate_series(1, 80000) id;
	CREATE INDEX ON hashes (id);
	ANALYZE hashes});

sub slice { return "SELECT hash FROM hashes WHERE id >= $_[0] ORDER BY id LIMIT $_[1]"; }

# The most rows, to within 2,500, that one result can have and still be stored.
sub capacity
{
	for (my $count = 65000; $count > 0; $count -= 2500)
	{
		my $stored = $admin->query(
			"SELECT clear_cache(); SELECT cache_query('" . slice(1, $count) . "'); SELECT entries FROM cachemgr_entries");
		return $count if $stored =~ /\n1$/;
	}
	return 0;
}

my $capacity = capacity();
cmp_ok($capacity * 64, '>', 2 * 1024 * 1024, 'one result can take most of it');
$admin->query("SELECT clear_cache(), cache_query('" . slice('$1', '$2') . "')");
for (1 .. 1500)
{
	my $query = slice(1 + int(rand(70000)), int(exp(rand(8))));

	$admin->query("SELECT count(*) FROM ($query) s") for 1 .. 3;
}
cmp_ok($admin->statistic('evictions'), '>', 500, 'entries of all sizes come and go');

# The allocator keeps a block for each small size that it has seen.
my $afterwards = capacity();
note "$capacity rows before, $afterwards afterwards";
cmp_ok($afterwards, '>=', 0.85 * $capacity, 'nearly as large a result fits afterwards');
is($admin->probe(slice(1, $afterwards)), 'hit', 'and hits');

done_testing();
