# Sizes past what palloc gives and what 31 bits hold, for results and tables, in memory and on disk.
use strict;
use warnings;

use FindBin;
use lib "$FindBin::RealBin/..";

use CacheTest;
use Client qw(query_message);
use Digest::MD5;
use List::Util qw(sum0);
use Test::More;

my $GB = 2**30;
my $node = start_node('main', "cachemgr.max_memory = 4GB\ncachemgr.max_disk = 4GB\nmax_parallel_workers_per_gather = 0");
my $client = Client->new($node);

# Slices of a pool of hashes are quick to make, and too far apart to compress.
$client->query(
	q{CREATE TABLE t AS
	WITH pool AS MATERIALIZED (SELECT string_agg(sha512(int4send(i)), '') AS bytes FROM generate_series(1, 200000) i)
	SELECT id, encode(substring(bytes FROM (id * 7919::int8 % 12000000)::int + 1 FOR 1140), 'base64') AS s
	FROM pool, generate_series(1, 1500000) id;
	CREATE TABLE few AS SELECT generate_series(1, 1100) AS id;
	ANALYZE});

# Returns the number of rows and a digest of their bytes, which are too many to keep.
sub digest
{
	my ($query) = @_;
	my ($md5, $rows) = (Digest::MD5->new, 0);

	$client->put(query_message($query));
	for (my $type = ''; $type ne 'Z';)
	{
		($type, my $length) = unpack('a N', $client->take(5));
		my $body = $client->take($length - 4);
		die $body =~ tr/\0/ /r if $type eq 'E';
		$rows += $type eq 'D';
		$md5->add($body);
	}
	return "$rows " . $md5->hexdigest;
}

my %expected;

sub check_hit
{
	my ($query, $label) = @_;

	if (!$expected{$query})
	{
		$client->query('SET cachemgr.enabled = off');
		$expected{$query} = digest($query);
		$client->query('RESET cachemgr.enabled');
	}
	my $hits = $client->statistic('hits');
	is(digest($query), $expected{$query}, "$label: right");
	is($client->statistic('hits'), $hits + 1, "$label: a hit");
	return;
}

sub file_bytes { return sum0(map { -s } glob($node->data_dir . '/base/pgsql_tmp/*/*')); }

sub check_size_and_clear
{
	my ($storage, $label) = @_;

	cmp_ok($client->statistic("${storage}_bytes"), '>', 2 * $GB, "$label: past 2 GB");
	is($client->statistic('disk_bytes'), file_bytes(), "$label: files are counted");
	note $client->statistic('memory_bytes, disk_bytes');
	$client->query('SELECT clear_cache()');
	is($client->statistic('memory_bytes, disk_bytes') . '|' . file_bytes(), '0|0|0', "$label: all is freed");
	return;
}

sub half { return 'SELECT id, s FROM t WHERE id % 2 = ' . shift; }

# So that the heap's rows always come in one order.
$client->query('SET synchronize_seqscans = off');

for my $storage (qw(memory disk))
{
	my $label = "results, $storage";

	$client->query("SELECT cache_query('" . half('$1') . "', 'half', storage => '$storage')");
	is($client->query("SELECT refresh_query('half', '{0}')"), 750000, "$label: filled by a refresh");
	cmp_ok($client->statistic("${storage}_bytes"), '>', $GB, "$label: one is past 1 GB");
	my $filling = digest(half(1));
	check_hit(half(1), "$label: filled by a reader");
	is($filling, $expected{ half(1) }, "$label: who got the same rows");

	# The second hit stores the bytes that it sends, if there is room, and the third sends those.
	check_hit(half(0), "$label: hit $_") for 1 .. 3;
	check_hit('SELECT count(*), sum(hashtext(s)) FROM (' . half(0) . ') h', "$label: as a part");
	check_size_and_clear($storage, $label);

	$label = "a table, $storage";
	my $scan = 'SELECT id % 7, count(*), sum(hashtext(s)) FROM t GROUP BY 1 ORDER BY 1';
	$client->query("SELECT cache_table('t', storage => '$storage')");
	check_hit($scan, $label);
	like($client->query("EXPLAIN (ANALYZE) $scan"), qr/Rows From Heap: 0$/m, "$label: all of it is stored");
	$client->query('UPDATE t SET s = reverse(s) WHERE id IN (1, 750000, 1500000)');
	%expected = ();
	check_hit($scan, "$label, after a write");
	check_size_and_clear($storage, $label);

	# By their number, these rows would be one batch.
	my $wide = 'SELECT id, repeat(md5(id::text), 32768) FROM few';
	$client->query("SELECT cache_query('$wide', storage => '$storage')");
	check_hit($wide, "values of 1 MB, $storage");
	$client->query('SELECT clear_cache()');
}

done_testing();
