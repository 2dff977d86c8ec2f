# A restart or a crash loses the entries, keeps the definitions, and may leave prepared writers.
use strict;
use warnings;

use FindBin;
use lib $FindBin::RealBin;

use CacheTest;
use Client;
use Test::More;

my $total = 'SELECT sum(v) FROM t';
my $node = start_node('main');
my $client = Client->new($node);
$client->query(
	'CREATE TABLE t AS SELECT generate_series(1, 10) AS v; CREATE UNLOGGED TABLE u AS TABLE t');
$client->query("SELECT cache_query('$total', 'total'), cache_query('SELECT sum(v) FROM u')");
is($client->probe($total), 'hit', 'hits at first');

sub restart
{
	my ($mode) = @_;

	$node->stop($mode);
	$node->start;
	$client = Client->new($node);
	return;
}

for my $mode (qw(fast immediate))
{
	# No function of the extension runs first: ordinary queries alone must find the definition.
	restart($mode);
	$client->query($total) for 1 .. 2;
	is($client->query("SELECT fills, hits FROM cachemgr_entries WHERE name = 'total'"),
		'1|1', "$mode: refills at the first read");
	is($client->probe($total), 'hit', "$mode: the entry is right");
	is($client->probe_twice('SELECT sum(v) FROM u'), 'miss hit', "$mode: unlogged table");

	# What these announced is lost with shared memory.
	$client->query("BEGIN; INSERT INTO t VALUES (100); PREPARE TRANSACTION '$_'") for qw(a b);
	restart($mode);
	my $before = $client->query($total);
	my $old = Client->new($node);
	$old->query('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1');
	unlike($client->probe_twice($total), qr/WRONG/, "$mode: with two prepared writers");
	$client->query("ROLLBACK PREPARED 'b'");
	unlike($client->probe_twice($total), qr/WRONG/, "$mode: with one");
	$client->query("COMMIT PREPARED 'a'");
	is($client->probe_twice($total), 'miss hit', "$mode: refills after COMMIT PREPARED");
	is($client->query($total), $before + 100, "$mode: with the committed row");
	is($old->probe($total), 'bypass', "$mode: a snapshot from before it does not read that");
}

# The commit is the first thing that the new server is asked for.
$client->query("BEGIN; SELECT cache_query('SELECT max(v) FROM t'); PREPARE TRANSACTION 'a'");
restart('fast');
$client->query("COMMIT PREPARED 'a'");
is($client->probe_twice('SELECT max(v) FROM t'), 'miss hit', 'a definition prepared before');

# Here the definitions have been read already when one more appears.
$client->query("BEGIN; SELECT cache_query('SELECT min(v) FROM t'); PREPARE TRANSACTION 'a'");
restart('fast');
is($client->probe('SELECT min(v) FROM t'), 'plain', 'a prepared definition is not in force');
$client->query("COMMIT PREPARED 'a'");
$client->query('SELECT min(v) FROM t') for 1 .. 2;
is($client->statistic('hits'), 1, 'until it is committed');

done_testing();
