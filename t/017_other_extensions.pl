# Extensions with the same hooks see a hit, whichever is loaded first.
use strict;
use warnings;

use FindBin;
use lib $FindBin::RealBin;

use CacheTest;
use Client;
use PostgreSQL::Test::Utils;
use Test::More;

my $query = 'SELECT v % 3 AS k, sum(v) FROM t GROUP BY 1';
my $node = start_node('main', 'auto_explain.log_min_duration = 0');

$node->safe_psql('postgres',
	"CREATE EXTENSION pg_stat_statements; CREATE TABLE t AS SELECT generate_series(1, 100) AS v");
for my $order ('cachemgr, pg_stat_statements, auto_explain', 'auto_explain, pg_stat_statements, cachemgr')
{
	$node->append_conf('postgresql.conf', "shared_preload_libraries = '$order'");
	$node->restart;
	my $client = Client->new($node);
	$client->query("SELECT cache_query('$query', replace => true), pg_stat_statements_reset()");

	my $log_size = -s $node->logfile;
	$client->query($query) for 1 .. 4;
	is($client->statistic('hits'), 4, "$order: hits");
	is($client->query("SELECT calls, rows FROM pg_stat_statements WHERE query LIKE 'SELECT v %'"),
		'4|12', "$order: pg_stat_statements counts them");
	is(scalar(() = slurp_file($node->logfile, $log_size) =~ /Custom Scan \(CacheScan\)/g),
		4, "$order: auto_explain logs them");
	is($client->probe($query), 'hit', "$order: the answer is right");
}

done_testing();
