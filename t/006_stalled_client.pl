# A client that stops reading a large hit holds up nobody, and still gets its own rows.
use strict;
use warnings;

use FindBin;
use lib $FindBin::RealBin;

use CacheTest;
use Client qw(query_message);
use Digest::MD5 qw(md5_hex);
use Test::More;

my $rows = 'SELECT id, v, padding FROM t ORDER BY id';
my $node = start_node('main');
my $other = Client->new($node);

# 8 MB on the wire, far more than a socket buffers.
$other->query(
	q{CREATE TABLE t AS
	SELECT id, 0 AS v, repeat(md5(id::text), 50) AS padding FROM generate_series(1, 5000) id});

sub wait_until
{
	my ($condition) = @_;
	$node->poll_query_until('postgres', "SELECT $condition") or die "timed out: $condition";
	return;
}

# Returns a client whose backend is stuck in sending a hit, and that backend's pid.
sub stall
{
	my ($earlier_hits, $label) = @_;
	my $client = Client->new($node);
	my $pid = $client->query('SELECT pg_backend_pid()');

	$other->query("SELECT cache_query('$rows', 'rows')");
	$client->exchange(query_message($rows)) for 1 .. $earlier_hits;
	$client->put(query_message($rows));
	wait_until("wait_event = 'ClientWrite' FROM pg_stat_activity WHERE pid = $pid");
	is($other->query('SELECT hits FROM cachemgr_entries'), $earlier_hits + 1, "$label: a hit");
	return ($client, $pid);
}

# The first hit decodes batches, the second also stores the wire bytes, and later ones send those.
for my $earlier_hits (0 .. 2)
{
	my $label = 'hit ' . ($earlier_hits + 1);
	my $expected = md5_hex($other->exchange(query_message($rows)));
	my ($client, $pid) = stall($earlier_hits, $label);

	$other->query('UPDATE t SET v = v + 1 WHERE id IN (1, 5000)');
	is($other->probe_twice($rows), 'miss hit', "$label: others write, refill and hit");
	$other->query("SELECT refresh_query('rows'), clear_cache()");
	cmp_ok($other->statistic('memory_bytes'), '>', 0, "$label: the entry being sent is kept");
	is(md5_hex($client->receive), $expected, "$label: the client gets the rows of its snapshot");
	is($other->statistic('memory_bytes'), 0, "$label: and then the entry is freed");

	($client, $pid) = stall($earlier_hits, $label);
	$other->query("SELECT clear_cache(), pg_terminate_backend($pid)");
	wait_until("count(*) = 0 FROM pg_stat_activity WHERE pid = $pid");
	is($other->statistic('memory_bytes'), 0, "$label: freed when the backend is terminated");

	($client, $pid) = stall($earlier_hits, $label);
	$other->query('SELECT clear_cache()');
	undef $client;
	wait_until("count(*) = 0 FROM pg_stat_activity WHERE pid = $pid");
	is($other->statistic('memory_bytes'), 0, "$label: freed when the client goes away");

	($client, $pid) = stall($earlier_hits, $label);
	$other->query("SELECT pg_cancel_backend($pid)");
	like(join('', map { substr $_, 0, 1 } $client->receive),
		qr/^TD+EZ$/, "$label: a cancel arrives between whole rows");
	is($client->probe($rows), 'hit', "$label: and the connection goes on");
	$other->query('SELECT clear_cache()');
	is($other->statistic('memory_bytes'), 0, "$label: freed after a cancel");
}

done_testing();
