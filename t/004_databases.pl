# Databases share the memory and nothing else, and give it back when they or the extension go.
use strict;
use warnings;

use FindBin;
use lib $FindBin::RealBin;

use CacheTest;
use Client;
use Test::More;

my $total = 'SELECT sum(v) FROM t';
my $node = start_node('main');
my $admin = Client->new($node);

$admin->query('CREATE DATABASE original');
$node->safe_psql(
	'original', qq{
	CREATE EXTENSION cachemgr;
	CREATE TABLE t AS SELECT generate_series(1, 10) AS v;
	SELECT cache_query('$total', 'total')});
my $one_entry = $admin->statistic('memory_bytes');
cmp_ok($one_entry, '>', 0, 'the entry takes memory');

# A clone repeats the OIDs of relations and the ids of definitions.
$admin->query('CREATE DATABASE clone TEMPLATE original OID 50000');
my $clone = Client->new($node, 'clone');
my $original = Client->new($node, 'original');
$clone->query('INSERT INTO t VALUES (100)');
is($clone->probe_twice($total), 'miss hit', 'the clone fills its own entry');
is($original->probe($total), 'hit', 'the original keeps its own');
$original->query('INSERT INTO t VALUES (1000)');
is($clone->probe($total), 'hit', "the original's writes do not touch the clone");
is($original->probe_twice($total), 'miss hit', 'but do touch the original');

$admin->query('SELECT clear_cache()');
is($clone->probe($total), 'hit', 'clear_cache keeps to its database');

undef $clone;
undef $original;
$admin->query('DROP DATABASE clone');
is($admin->statistic('memory_bytes'), $one_entry, 'DROP DATABASE frees its entries');

# Same database OID, same relation, same definition, other rows, and no write to tell them apart.
$admin->query('CREATE DATABASE clone TEMPLATE original OID 50000');
$clone = Client->new($node, 'clone');
is($clone->probe_twice($total), 'miss hit', "a reused OID inherits no entry");
$admin->query('DROP DATABASE clone WITH (FORCE)');
is($admin->statistic('memory_bytes'), $one_entry, 'DROP DATABASE WITH (FORCE) frees them too');

$original = Client->new($node, 'original');
my $reader = Client->new($node, 'original');
$reader->query("PREPARE total AS $total; EXECUTE total");
$original->query('BEGIN; DROP EXTENSION cachemgr; ROLLBACK');
like($reader->probe_twice($total), qr/^(hit|miss) hit$/, 'a rolled-back DROP EXTENSION');

# Measured from another database, with nothing more run in this one.
$reader->query('EXECUTE total');
my $hits = $admin->statistic('hits');
$original->query('DROP EXTENSION cachemgr');
is($admin->statistic('memory_bytes'), 0, 'DROP EXTENSION frees its entries');
is($reader->query('EXECUTE total'), 1055, 'a prepared statement outlives the extension');
is($admin->statistic('hits, memory_bytes'), "$hits|0", 'and neither hits nor fills');

$original->query('UPDATE t SET v = 1; CREATE EXTENSION cachemgr');
is($reader->probe($total), 'plain', 'a new extension has no definitions');
$original->query("SELECT cache_query('$total', 'total')");
is($reader->probe($total), 'hit', 'and can be given some');

done_testing();
