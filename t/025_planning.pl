# What must not mislead the planner or lose an entry: stacked views, half a fill, and ANALYZE.
use strict;
use warnings;

use FindBin;
use lib $FindBin::RealBin;

use CacheTest;
use Client;
use Test::More;

my $node = start_node('main', 'cachemgr.batch_size = 100');
my $client = Client->new($node);

$client->query(
	q{CREATE TABLE t AS SELECT id, id % 10 AS k, int4send(id * 400000) AS b, ARRAY[id] AS a
	FROM generate_series(1, 5000) id;
	CREATE VIEW v0 AS SELECT k, count(*) AS n FROM t GROUP BY k;
	ANALYZE t});

note 'views stacked twenty deep, and every one cached';
for my $level (1 .. 20)
{
	my $below = 'v' . ($level - 1);

	$client->query("CREATE VIEW v$level AS SELECT k, max(n) + 1 AS n FROM $below GROUP BY k");
	$client->query("SELECT cache_table('v$level')");
}
my $top = 'SELECT k, n FROM v20 ORDER BY k';
is($client->probe($_), 'hit', $_) for $top, 'SELECT sum(n) FROM v10', 'SELECT count(*) FROM v20 JOIN v5 USING (k)';
$client->query('DELETE FROM t WHERE id = 1');
is($client->query("SELECT count(*) FROM cachemgr_entries WHERE state = 'fresh'"), 0, 'a write reaches them all');
is($client->query("SELECT refresh_table('t')"), 20, 'so does a refresh');
is($client->probe($top), 'hit', 'after which the top one hits');
$client->query('CREATE OR REPLACE VIEW v0 AS SELECT k, sum(id) AS n FROM t GROUP BY k');
like($client->probe_twice('TABLE v20 ORDER BY k') . ' ' . $client->probe($top),
	qr/^miss \w+ hit$/, 'and it notices a new view at the bottom');
$client->query('SELECT clear_cache()');

note 'an unfinished fill tells the planner nothing';
my $odd = 'SELECT id FROM t WHERE id % 2 + 0 = 1 GROUP BY id ORDER BY id';
sub estimate { return ($client->query("EXPLAIN SELECT id + 1 FROM ($odd) s") =~ /rows=(\d+)/)[0]; }

$client->query("SELECT cache_query('$odd', lazy => true)");
my $guess = estimate();
$client->query("BEGIN; DECLARE c NO SCROLL CURSOR FOR $odd; MOVE 1000 c");
is($client->statistic('misses > 0, memory_bytes > 0'), 't|t', 'it is under way');
is(estimate(), $guess, 'while it runs');
$client->query('COMMIT');
is(estimate(), $guess, 'or once it is abandoned');
is($client->probe_twice($odd), 'miss hit', 'a whole one');
is(estimate(), 2499, 'gives the number of rows');

note 'a cached table';
$client->query("SELECT clear_cache(), cache_table('t')");
for my $condition ("b > '\\x70'", "b < '\\x0001'", "b = '\\x000c3500'", "a > '{4900}'", "a < '{10}'", "a @> '{7}'")
{
	is($client->probe("SELECT count(*), min(id) FROM t WHERE $condition"), 'hit', "skips no row of $condition");
}
my $fills = $client->statistic('fills');
$client->query('ANALYZE t');
is($client->probe('SELECT sum(id) FROM t'), 'hit', 'hits after ANALYZE');
is($client->statistic('fills'), $fills, 'without a new fill');

done_testing();
