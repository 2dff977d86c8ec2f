# Each clause of the rule for serving a page's copy, with the transactions in a fixed order.
use strict;
use warnings;

use FindBin;
use lib $FindBin::RealBin;

use CacheTest;
use Client;
use Test::More;

my $node = start_node('main', "max_parallel_workers_per_gather = 0\ncachemgr.batch_size = 1000");
my ($admin, $writer, $old) = map { Client->new($node) } 1 .. 3;
my $scan = 'SELECT count(*), sum(v) FROM t';

sub heap_rows { return ($_[0]->query("EXPLAIN (ANALYZE) $scan") =~ /Rows From Heap: (\d+)/)[0]; }

# The last page has room, and there are enough pages for changes to be learnt from the log.
$admin->query('CREATE TABLE t AS SELECT generate_series(1, 50000) AS v; CREATE TABLE other ()');
$admin->query($_) for 'VACUUM ANALYZE t', "SELECT cache_table('t')";

for my $write ('INSERT INTO t VALUES (7)', 'DELETE FROM t WHERE v = 5')
{
	$writer->query("BEGIN; $write");
	$admin->query("SELECT cache_table('t', replace => true)");
	$writer->query('COMMIT');
	is($admin->probe($scan), 'hit', "settled: a fill during $write");
}

# A later transaction ends first, so only the snapshot's list of running ones tells of the writer.
$writer->query('BEGIN; DELETE FROM t WHERE v = 6');
$admin->query('INSERT INTO other DEFAULT VALUES');
$old->query('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1');
$writer->query('COMMIT');
$admin->query("SELECT refresh_table('t')");
is(heap_rows($admin), 0, 'seen: the changed page is copied again');
is($old->probe($scan), 'hit', 'seen: a snapshot to which its writer is running');
cmp_ok(heap_rows($old), '>', 0, 'seen: reads it from the heap');
$old->query('COMMIT');

# Unlike INSERT, COPY logs many rows in one record of another kind.
my $size = $admin->query("SELECT pg_relation_size('t')");
$node->safe_psql('postgres', "COPY t FROM stdin;\n1\n2\n\\.\n");
is($admin->query("SELECT pg_relation_size('t')"), $size, 'unchanged: COPY writes to a stored page');
is($admin->probe($scan), 'hit', 'unchanged: its rows are seen');

done_testing();
