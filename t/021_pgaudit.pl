# pgaudit records the same with the cache as without, whichever is loaded first.
use strict;
use warnings;

use FindBin;
use lib $FindBin::RealBin;

use CacheTest;
use Client;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_node('main', 'log_statement = none');
plan skip_all => 'this server has no pgaudit'
  unless $node->safe_psql('postgres', "SELECT true FROM pg_available_extensions WHERE name = 'pgaudit'");

$node->safe_psql(
	'postgres', q{CREATE ROLE auditor;
	CREATE TABLE t AS SELECT id, id % 3 AS k, id * 2 AS secret FROM generate_series(1, 5000) id;
	CREATE TABLE u AS SELECT generate_series(0, 2) AS k;
	CREATE TABLE stored AS TABLE t;
	CREATE TABLE sink (k int, total bigint);
	CREATE VIEW v AS SELECT k, max(t.id) FROM t JOIN u USING (k) GROUP BY k;
	CREATE TABLE p (k int, v int) PARTITION BY LIST (k);
	CREATE TABLE p0 PARTITION OF p FOR VALUES IN (0);
	CREATE TABLE p1 PARTITION OF p DEFAULT;
	INSERT INTO p SELECT k, id FROM t;
	CREATE FUNCTION total() RETURNS bigint LANGUAGE plpgsql AS 'BEGIN RETURN (SELECT sum(v) FROM p); END';
	GRANT SELECT ON u, v, p, p1 TO auditor;
	GRANT SELECT (secret) ON t, stored TO auditor;
	GRANT INSERT ON sink TO auditor;
	ANALYZE});

my $sums = 'SELECT k, sum(secret) AS total, count(*) FROM t GROUP BY k';
my %statements = (
	'a whole hit' => $sums,
	'through a view' => 'TABLE v',
	'on partitions' => 'SELECT sum(v) FROM p',
	'with a parameter' => 'SELECT min(secret) FROM t WHERE id % 7 = 2',
	'prepared' => 'EXECUTE sums',
	'in a function' => 'SELECT total()',
	'a roll-up' => 'SELECT sum(secret) FROM t',
	'a roll-up without the audited column' => 'SELECT count(*) FROM t',
	'a part' => "SELECT max(total) FROM ($sums) s JOIN u USING (k)",
	'a part of a write' => "INSERT INTO sink SELECT k, total FROM ($sums) s",
	'COPY' => "COPY ($sums) TO stdout",
	'a cached table' => 'SELECT sum(secret) FROM stored',
	'a cached table without the audited column' => 'SELECT max(id) FROM stored',
	'a cached table in a join' => 'SELECT sum(secret) FROM stored JOIN u USING (k)');

my $client;

# Without the statement's number, and sorted: the order of one statement's relations is the plan's.
sub records
{
	my ($statement, $enabled) = @_;

	$client->query("SET cachemgr.enabled = $enabled");
	my $log_size = -s $node->logfile;
	$client->query($statement);
	return [ sort map { s/,\d+//r } slurp_file($node->logfile, $log_size) =~ /AUDIT: (.*)/g ];
}

for my $order ('cachemgr, pgaudit', 'pgaudit, cachemgr')
{
	$node->append_conf('postgresql.conf', "shared_preload_libraries = '$order'");
	$node->restart;
	$client = Client->new($node);
	$client->query(
		qq{SELECT clear_cache(), cache_query('$sums'), cache_query('TABLE v'), cache_table('stored'),
			cache_query('SELECT sum(v) FROM p'), cache_query('SELECT min(secret) FROM t WHERE id % 7 = \$1');
		SELECT min(secret) FROM t WHERE id % 7 = 2;
		PREPARE sums AS $sums;
		SET pgaudit.log = 'read, write';
		SET pgaudit.log_relation = on;
		SET pgaudit.role = auditor});

	my %kinds;
	for my $label (sort keys %statements)
	{
		my $hits = $client->statistic('hits');
		my $plain = records($statements{$label}, 'off');

		# The third hit sends stored bytes.
		is_deeply(records($statements{$label}, 'on'), $plain, "$order: $label") for 1 .. 3;
		is($client->statistic('hits') - $hits, 3, "$order: $label hits");
		$kinds{s/,.*//r}++ for @$plain;
	}
	cmp_ok($kinds{$_}, '>=', scalar keys %statements, "$order: there are $_ records") for qw(SESSION OBJECT);

	$client->query('UPDATE t SET k = k WHERE id = 1');
	my $misses = $client->statistic('misses');
	is_deeply(records($sums, 'on'), records($sums, 'off'), "$order: a miss");
	is($client->statistic('misses') - $misses, 1, "$order: it was one");
}

done_testing();
