# Changes that are easy to miss: a parallel worker's leader's, and those that no counter shows.
use strict;
use warnings;

use FindBin;
use lib $FindBin::RealBin;

use CacheTest;
use Client;
use Test::More;

my $node = start_node('main', 'cachemgr.vectorize = force');
my $client = Client->new($node);
my $in_worker =
  $client->query(q{SELECT name FROM pg_settings WHERE name IN ('force_parallel_mode', 'debug_parallel_query')});

# The whole plan runs in a worker, which opens the cached table itself.
$client->query(
	qq{CREATE TABLE t AS SELECT generate_series(1, 20000) AS id; ANALYZE t;
	SELECT cache_table('t', lazy => true);
	SET $in_worker = on});
like($client->query('EXPLAIN SELECT max(id) FROM t'), qr/Single Copy.*CacheScan/s, 'a worker scans it');
for my $column ('int DEFAULT 1', 'int DEFAULT 2', "text DEFAULT 'x'")
{
	$client->query("BEGIN; ALTER TABLE t ADD c $column");
	unlike($client->probe_twice('SELECT max(c) FROM t'), qr/WRONG/, "an uncommitted $column");
	$client->query('ROLLBACK');
}
is($client->statistic('fills'), 0, 'nothing was stored');
$client->query('BEGIN; CREATE TABLE unrelated (); SELECT max(id) FROM t');
is($client->statistic('fills'), 1, "other changes do not keep a worker from the cache");
$client->query("COMMIT; RESET $in_worker");
is($client->probe('SELECT max(id) FROM t'), 'hit', 'its entry serves');

$client->query(
	q{CREATE TABLE pair (a int); CREATE TABLE u AS SELECT ROW(1)::pair AS x});
$client->query(q{SELECT cache_query('SELECT to_json(x) FROM u')});
is($client->probe('SELECT to_json(x) FROM u'), 'hit', 'a row type');
$client->query('BEGIN; ANALYZE t; SET LOCAL track_counts = off; ALTER TABLE pair RENAME a TO b; COMMIT');
is($client->probe_twice('SELECT to_json(x) FROM u'), 'miss hit', 'DDL that is not counted, after ANALYZE');

done_testing();
