# Tables that take long to store, or do not fit.
use strict;
use warnings;

use FindBin;
use lib $FindBin::RealBin;

use CacheTest;
use Client qw(query_message);
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_node('main',
	"cachemgr.max_memory = '4MB'\ncachemgr.max_disk = 0\n"
	  . "cachemgr.batch_size = 1000\nmax_parallel_workers_per_gather = 0");
my ($admin, $filler, $blocker) = map { Client->new($node) } 1 .. 3;
my $pid = $filler->query('SELECT pg_backend_pid()');

# The last row's value is out of line, so a fill stops there while the TOAST index is locked.
$admin->query(
	q{CREATE TABLE t (id int, s text);
	ALTER TABLE t ALTER s SET STORAGE external;
	INSERT INTO t SELECT i, md5(i::text) FROM generate_series(1, 20000) i;
	INSERT INTO t VALUES (0, repeat('x', 5000))});
my $index = $admin->query(
	"SELECT indexrelid::regclass FROM pg_index, pg_class c WHERE c.oid = 't'::regclass AND indrelid = reltoastrelid");

sub hold_up
{
	my ($call) = @_;

	$blocker->query("BEGIN; REINDEX INDEX $index");
	$filler->put(query_message("SELECT $call"));
	$node->poll_query_until('postgres', "SELECT wait_event_type = 'Lock' FROM pg_stat_activity WHERE pid = $pid")
	  or die 'the fill did not stop';
	return;
}

sub interrupt
{
	my ($signal, $label) = @_;

	$admin->query("SELECT pg_${signal}_backend($pid)");
	like(join('', $filler->receive), qr/C57014/, "$label is cancelled") if $signal eq 'cancel';
	$blocker->query('ROLLBACK');
	ok($node->poll_query_until('postgres', 'SELECT count(*) = 0 FROM cachemgr_progress'),
		"$label leaves cachemgr_progress");
	return;
}

hold_up("cache_table('t')");
is( $admin->query(
		"SELECT pid, name, relation, tables_total, pages_done BETWEEN 1 AND pages_total - 1, rows > 0
		FROM cachemgr_progress"),
	"$pid|t|t|1|t|t",
	'a fill shows its progress');
cmp_ok($admin->statistic('memory_bytes'), '>', 0, 'and has memory');
interrupt('cancel', 'cache_table');
is($admin->query("SELECT is_cached('t'), memory_bytes FROM cachemgr_stats"), 'f|0', 'and leaves nothing');

hold_up("cache_table('t')");
is($admin->query("SELECT string_agg(DISTINCT mode, ', ') FROM pg_locks WHERE pid = $pid AND relation = 't'::regclass"),
	'AccessShareLock', 'a fill takes no lock that a writer would wait for');
$blocker->query("UPDATE t SET id = -id WHERE id % 1000 = 1; DELETE FROM t WHERE id = 7; COMMIT");
$filler->receive;
is($admin->probe('SELECT * FROM t'), 'hit', 'writes during the fill are seen');

hold_up("refresh_table('t')");
is($admin->probe('SELECT sum(id) FROM t'), 'hit', 'readers go on during a refresh');
interrupt('cancel', 'refresh_table');
is($admin->probe('SELECT * FROM t'), 'hit', 'and after it');

$admin->query('SELECT clear_cache()');
hold_up("cache_table('t')");
interrupt('terminate', 'a terminated cache_table');
is($admin->statistic('memory_bytes'), 0, 'and leaves no memory');

$admin->query(
	q{CREATE TABLE big AS SELECT i AS id, md5(i::text) || md5((-i)::text) AS s FROM generate_series(1, 200000) i});
$admin->query('VACUUM big');
$admin->query("SELECT cache_table('big')");
my $scan = 'SELECT count(*), sum(id), sum(hashtext(s)) FROM big';

for my $background (qw(off on))
{
	$admin->query("ALTER SYSTEM SET cachemgr.background = $background");
	$admin->query('SELECT pg_reload_conf()');
	$admin->query("UPDATE big SET id = -id WHERE id % 50000 = 1");
	is($admin->probe_twice($scan), 'hit hit', "worker $background: a table that does not fit is right");

	$admin->query('SELECT cachemgr_reset_stats()');
	my @batches = map { $admin->query("EXPLAIN (ANALYZE) $scan") =~ /Batches Read: (\d+)/ } 1 .. 20;
	is(scalar(grep { $_ > 10 && $_ < 200 } @batches), 20, "worker $background: every scan reads the part that fits");
	cmp_ok($admin->statistic('evictions'), '<', 200, "worker $background: twenty scans evict less than the table");
	is($admin->statistic('memory_bytes <= max_memory_bytes'), 't', "worker $background: within the limit");
}

$admin->query('SELECT clear_cache(); CREATE UNLOGGED TABLE unlogged AS TABLE big');
$admin->query($_) for "SELECT cache_table('unlogged')", 'DELETE FROM unlogged WHERE id = 2';
like($admin->probe_twice('SELECT sum(hashtext(s)) FROM unlogged'),
	qr/^(miss|hit) hit$/, 'outdated ranges are replaced in a full cache');

$admin->query('SELECT clear_cache()');
ok($node->poll_query_until('postgres', 'SELECT memory_bytes = 0 FROM cachemgr_stats'), 'no memory was lost');

done_testing();
