# A backend that is killed in a fill or a hit costs the entries and nothing else.
use strict;
use warnings;

use FindBin;
use lib $FindBin::RealBin;

use CacheTest;
use Client qw(query_message);
use Test::More;

my $node = start_node('main',
		"restart_after_crash = on\nremove_temp_files_after_crash = off\n"
	  . "cachemgr.batch_size = 100\nmax_parallel_workers_per_gather = 0");
my $admin = Client->new($node);
my $rows = 'SELECT id, s FROM t ORDER BY id';
my $scan = 'SELECT id, s FROM t WHERE id % 4 = 0';

# Either query sends far more than a socket buffers. The last row's value is out of line.
$admin->query(
	q{CREATE TABLE t (id int, s text);
	ALTER TABLE t ALTER s SET STORAGE external;
	INSERT INTO t SELECT i, repeat(md5(i::text), 40) FROM generate_series(1, 4000) i;
	INSERT INTO t VALUES (0, repeat('x', 5000));
	ANALYZE t});
my $toast_index = $admin->query(
	"SELECT indexrelid::regclass FROM pg_index, pg_class c WHERE c.oid = 't'::regclass AND indrelid = reltoastrelid");

sub files { my @files = glob($node->data_dir . '/base/pgsql_tmp/*/*'); return scalar @files; }

# Kills a backend once the query has got stuck, and has counted as the outcome.
sub crash
{
	my ($label, $query, $wait_event, $sign) = @_;
	my $victim = Client->new($node);
	my $pid = $victim->query('SELECT pg_backend_pid()');
	my $log_size = -s $node->logfile;

	$admin->query('SELECT cachemgr_reset_stats()');
	$victim->put(query_message($query));
	$node->poll_query_until('postgres', "SELECT wait_event = '$wait_event' FROM pg_stat_activity WHERE pid = $pid")
	  or die "$label: it did not stop";
	is($admin->statistic($sign), 't', "$label: it is under way");
	kill('KILL', $pid);
	$node->wait_for_log(qr/reinitializing.*ready to accept connections/s, $log_size);

	$admin = Client->new($node);
	is($admin->statistic('memory_bytes, disk_bytes') . '|' . files(), '0|0|0', "$label: nothing is left");
	is($admin->query('SELECT count(*) FROM cachemgr_progress'), 0, "$label: no fill is reported");
	$admin->query("UPDATE t SET s = md5(s) WHERE id = 4");
	return;
}

for my $storage (qw(memory disk))
{
	my $stored = $storage . '_bytes > 0';

	$admin->query("SELECT clear_cache(), cache_query('$rows', lazy => true, storage => '$storage')");
	crash("$storage, filling a result", $rows, 'ClientWrite', "misses = 1 AND fills = 0 AND $stored");
	is($admin->probe_twice($rows), 'miss hit', "$storage: it fills again");
	crash("$storage, sending a result", $rows, 'ClientWrite', "hits = 1 AND $stored");
	is($admin->probe_twice($rows), 'miss hit', "$storage: and again");

	$admin->query("SELECT clear_cache(), cache_table('t', lazy => true, storage => '$storage')");
	my $blocker = Client->new($node);
	$blocker->query("BEGIN; REINDEX INDEX $toast_index");
	crash("$storage, filling a table", "SELECT refresh_table('t')", 'relation', $stored);
	like($admin->probe_twice($scan), qr/^(hit|miss) hit$/, "$storage: it fills again");
	crash("$storage, scanning a table", $scan, 'ClientWrite', "hits = 1 AND $stored");
	like($admin->probe_twice($scan), qr/^(hit|miss) hit$/, "$storage: and again");
}

done_testing();
