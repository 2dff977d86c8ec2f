# Entries in files: budgets, damage, crashes and backups; and what eviction keeps.
use strict;
use warnings;

use FindBin;
use lib $FindBin::RealBin;

use CacheTest;
use Client qw(parse_message bind_message execute_message sync_message);
use List::Util qw(sum0);
use Test::More;

my $node = start_node(
	'main',
	"cachemgr.max_memory = 2MB\ncachemgr.batch_size = 1000\nmax_parallel_workers_per_gather = 0\n"
	  . "restart_after_crash = on\nremove_temp_files_after_crash = off",
	allows_streaming => 1);
my $client = Client->new($node);
my $directory = $node->data_dir . '/base/pgsql_tmp/pgsql_tmp_cachemgr';
my $rows = 'SELECT id, hash FROM t WHERE id % 2 = 0';
my $scan = 'SELECT id % 3, count(*), max(hash) FROM t GROUP BY 1 ORDER BY 1';

sub files { my @files = glob("$directory/*"); return @files; }
sub file_bytes { return sum0(map { -s } files()); }
sub entry { return $client->query("SELECT $_[1] FROM cachemgr_entries WHERE name = '$_[0]'"); }
sub heap_rows { return ($client->query("EXPLAIN (ANALYZE) $scan") =~ /Rows From Heap: (\d+)/)[0]; }

sub overwrite
{
	my ($file, $offset) = @_;

	open(my $handle, '+<', $file) or die "$file: $!";
	seek($handle, $offset, 0);
	print $handle 'damaged';
	return close($handle);
}

sub set_max_disk
{
	my ($size) = @_;

	$client->query($_) for "ALTER SYSTEM SET cachemgr.max_disk = '$size'", 'SELECT pg_reload_conf()';
	$node->poll_query_until('postgres', 'SHOW cachemgr.max_disk', $size) or die 'no reload';
	return $client = Client->new($node);
}

$client->query(
	q{CREATE TABLE t AS SELECT id, encode(sha256(int4send(id)), 'base64') AS hash
	FROM generate_series(1, 100000) id; ANALYZE t});

like(($node->psql('postgres', "SELECT cache_table('t', storage => 'tape')"))[2],
	qr/unknown storage "tape"/, 'an unknown level is refused');

$client->query("SELECT cache_query('$rows', 'rows', storage => 'memory')");
is($client->probe_twice($rows), 'miss miss', 'memory: too large to keep');
is(file_bytes(), 0, 'memory: no files');

$client->query("SELECT cache_query('$rows', 'rows', replace => true)");
is($client->probe_twice($rows), 'hit hit', 'by default it spills');
is($client->probe("SELECT count(*), max(hash) FROM ($rows) r WHERE id > 70000"), 'hit', 'as a part');
is(entry('rows', 'storage, disk_bytes'), 'memory_and_disk|' . file_bytes(), 'its bytes are counted');
is($client->query("SELECT matches FROM verify_cache('rows')"), 't', 'verify_cache reads it');
is($client->query("SELECT count(*) FROM cachemgr_columns WHERE bytes > 0"), 2, 'so does the view');
is((stat((files())[0]))[2] & oct(777), oct(600), 'the file is private');

$node->backup('copy');
ok(!-e $node->backup_dir . '/copy/base/pgsql_tmp', 'a base backup leaves it out');

for my $case (
	[ 'a changed header', sub { overwrite($_[0], 0) } ],
	[ 'a changed last batch', sub { overwrite($_[0], (-s $_[0]) - 20) } ],
	[ 'a short file', sub { truncate($_[0], 100000) } ],
	[ 'a missing file', sub { unlink($_[0]) } ])
{
	$case->[1]->(files());
	is($client->probe_twice($rows), 'miss hit', "$case->[0] is a miss");
}
for my $case (
	[ '64MB', 'overwritten', sub { overwrite($_[0], (-s $_[0]) - 20) } ],
	[ '64kB', 'removed', sub { unlink($_[0]) } ])
{
	my $hits = $client->statistic('hits');
	my @answers;

	$client->query("SET work_mem = '$case->[0]'");
	for my $enabled (qw(on off))
	{
		$client->query("SET cachemgr.enabled = $enabled; BEGIN");
		$client->exchange(parse_message('', $rows), bind_message('p', ''), execute_message('p', 10), sync_message());
		$case->[2]->(files()) if $enabled eq 'on';
		push @answers, join '', $client->exchange(execute_message('p'), sync_message());
		$client->query('COMMIT; RESET cachemgr.enabled');
	}
	ok($answers[0] eq $answers[1] && $client->statistic('hits') == $hits + 1,
		"a hit goes on after its file is $case->[1]");
	is($client->probe_twice($rows), 'miss hit', 'and the next is a miss');
}
$client->query('RESET work_mem; SELECT clear_cache()');
is($client->statistic('memory_bytes, disk_bytes') . files(), '0|00', 'all is given back');

note 'more results than fit in memory';
my $group = 'SELECT hash FROM t WHERE id % 50 = $1';
$client->query("SELECT cache_query('$group', 'groups')");
$client->query("SELECT refresh_query('groups', '{$_}')") for 0 .. 49;
is(entry('groups', 'entries, evictions > 20, disk_bytes'), '50|t|' . file_bytes(), 'the evicted are on disk');
is(scalar(grep { $client->probe($group =~ s/\$1/$_/r) eq 'hit' } 0 .. 49), 50, 'and all hit');
$client->query('SELECT clear_cache()');
is($client->statistic('memory_bytes, disk_bytes') . files(), '0|00', 'they are given back too');

note 'a table larger than memory, beside results in use';
$client->query(q{SELECT cache_query('SELECT count(*) FROM t WHERE id % 50 = $1', 'hot')});
$client->query("SELECT count(*) FROM t WHERE id % 50 = $_") for (1 .. 5) x 3;
$client->query("SELECT cache_table('t')");
is($client->probe($scan), 'hit', 'it hits');
is(heap_rows(), 0, 'with nothing from the heap');
is(entry('t', 'memory_bytes > 500000, disk_bytes > 2000000'), 't|t', 'from memory and disk');
is(entry('hot', 'entries, evictions'), '5|0', 'the results stay');

overwrite($_, 100) for (files())[ 0 .. 2 ];
$client->query('UPDATE t SET hash = NULL WHERE id % 30000 = 0');
is($client->probe_twice($scan), 'hit hit', 'damaged and changed ranges come from the heap');

set_max_disk('1MB');
ok($node->poll_query_until('postgres', 'SELECT disk_bytes <= 1048576 FROM cachemgr_stats'),
	'a lower max_disk takes effect');
is($client->probe_twice($scan), 'hit hit', 'the rest comes from the heap');
cmp_ok(file_bytes(), '<=', 1048576, 'and the files stay within it');
set_max_disk('4GB');

note 'files that cannot be written';
$client->query('SELECT clear_cache()');
chmod(0500, $directory);
$client->query("SELECT cache_query('SELECT max(id) FROM t', 'max', storage => 'disk')");
is($client->probe_twice('SELECT max(id) FROM t'), 'miss miss', 'are a miss');
is($client->statistic('disk_bytes'), 0, 'and are not counted');
chmod(0700, $directory);
$client->query('SELECT max(id) FROM t') for 1 .. 16;
is($client->probe('SELECT max(id) FROM t') . files(), 'hit1', 'disk: even a small result');

note 'a crash in the middle of a spill';
$client->query("SELECT cache_query('$rows', 'rows', lazy => true, storage => 'disk')");
my $victim = Client->new($node);
my $pid = $victim->query('SELECT pg_backend_pid()');
$victim->query("BEGIN; DECLARE c NO SCROLL CURSOR FOR SELECT * FROM ($rows) r ORDER BY id; MOVE 1 c");
is(scalar(files()), 2, 'there are files');
kill('KILL', $pid);
$node->wait_for_log(qr/reinitializing.*ready to accept connections/s);
$client = Client->new($node);
is(scalar(files()), 0, 'they are gone afterwards');
is($client->probe_twice($rows), 'miss hit', 'and it fills again');

note 'eviction keeps what saves more';
$client->query('CREATE INDEX ON t (id)');
$client->query(
	q{SELECT clear_cache();
	SELECT cache_query('SELECT count(DISTINCT hash) FROM t', 'dear', storage => 'memory');
	SELECT cache_query('SELECT hash FROM t WHERE id >= $1 ORDER BY id LIMIT 1000', 'cheap', storage => 'memory')});
$client->query("SELECT hash FROM t WHERE id >= $_ ORDER BY id LIMIT 1000") for map { ($_) x 3 } 1 .. 200;
cmp_ok(entry('cheap', 'evictions'), '>', 100, 'cheap results churn');
is($client->probe('SELECT count(DISTINCT hash) FROM t'), 'hit', 'an older, dearer one stays');

done_testing();
