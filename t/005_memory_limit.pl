# cachemgr.max_memory is a hard cap, and reaching it fails no query.
use strict;
use warnings;

use FindBin;
use lib $FindBin::RealBin;

use CacheTest;
use Client;
use List::Util qw(max);
use Test::More;

my $node = start_node('main', "cachemgr.max_memory = 0\ncachemgr.max_disk = 0\nlog_statement = none");
my $client = Client->new($node);

# Hashes do not compress: a group takes at least 50 kB, and the table 40 MB.
my $group_bytes = 50 * 1024;
$client->query(
	q{CREATE TABLE t (grp int, id int, payload bytea);
	INSERT INTO t SELECT id / 50, id, (SELECT string_agg(sha512(int4send(id * 16 + i)), '')
									   FROM generate_series(0, 15) i)
	FROM generate_series(0, 820 * 50 - 1) id;
	CREATE INDEX ON t (grp);
	CREATE INDEX ON t (id);
	ANALYZE t});

sub group { return 'SELECT payload FROM t WHERE grp = ' . shift() . ' ORDER BY id'; }

sub define_groups
{
	$client->query(q{SELECT cache_query('SELECT payload FROM t WHERE grp = $1 ORDER BY id', 'groups')});
	return;
}

define_groups();
$client->query("SELECT cache_query('SELECT count(*) FROM t', 'count')");
unlike($client->probe_twice($_), qr/WRONG|hit/, "0: $_") for group(1), 'SELECT count(*) FROM t';
is($client->statistic('fills, memory_bytes, max_memory_bytes'), '0|0|0', '0: nothing is stored');
like($client->query("SELECT reason FROM explain_cache('SELECT count(*) FROM t') WHERE name = 'count'"),
	qr/max_memory/, '0: explain_cache names the setting');
$client->query('SELECT clear_cache()');

for my $megabytes (1, 4)
{
	my $limit = $megabytes * 1024 * 1024;
	my $groups = int(10 * $limit / $group_bytes);
	my $label = "${megabytes}MB";
	my ($peak, %outcomes) = (0);

	$node->append_conf('postgresql.conf', "cachemgr.max_memory = '$label'");
	$node->restart;
	$client = Client->new($node);
	is($client->statistic('max_memory_bytes'), $limit, "$label: the limit is reported");

	define_groups();
	for my $group (1 .. $groups)
	{
		# Only a result that is asked for again may evict one that has been hit.
		$client->query(group($group)) for 1 .. 2;
		$outcomes{ $client->probe(group($group)) }++;
		$peak = max($peak, $client->statistic('memory_bytes'));
	}
	note explain \%outcomes;
	is($outcomes{WRONG}, undef, "$label: ten times the budget, and every answer is right");
	cmp_ok($outcomes{hit}, '>', 0.9 * $groups, "$label: new entries keep finding room");
	cmp_ok($peak, '<=', $limit, "$label: never above the limit");
	cmp_ok($peak, '>', $limit / 2, "$label: most of it is used");
	cmp_ok($client->statistic('evictions'), '>', $groups / 2, "$label: by evicting");

	my $huge = 'SELECT id, payload FROM t WHERE id < ' . 2 * 1024 * $megabytes . ' ORDER BY id';
	$client->query("SELECT cache_query('$huge', 'huge')");
	is($client->probe_twice($huge), 'miss miss', "$label: a result past the limit is just run");
	like($client->query("SELECT entries, reason FROM cachemgr_entries WHERE name = 'huge'"),
		qr/^0\|.*max_memory/, "$label: and the view says why");

	$client->query('SELECT clear_cache()');
	is($client->statistic('memory_bytes'), 0, "$label: clear_cache returns all of it");

	# Values that never come again, several times the budget of them, beside entries in use.
	define_groups();
	$client->query(
		q{SELECT cache_query('SELECT id, payload FROM t WHERE id >= $1 ORDER BY id LIMIT 50', 'once')});
	$client->query(group($_)) for (1 .. 4) x 2;

	my $next = 0;
	my $fills_after = sub {
		$client->query('SELECT id, payload FROM t WHERE id >= ' . $next++ . ' ORDER BY id LIMIT 50')
		  for 1 .. shift;
		return $client->query("SELECT fills FROM cachemgr_entries WHERE name = 'once'");
	};
	my $fills = $fills_after->(300);
	cmp_ok($fills, '>', 0, "$label: a definition that is never reused fills at first");
	is($fills_after->(100), $fills, "$label: and then stops");
	is($client->probe(group($_)), 'hit', "$label: reused entry $_ is still there") for 1 .. 4;

	my $repeated = 'SELECT id, payload FROM t WHERE id >= 5000 ORDER BY id LIMIT 50';
	$client->query($repeated);
	is($client->probe_twice($repeated), 'miss hit', "$label: a value that does repeat is stored");

	$client->query('SELECT clear_cache()');
	is($client->statistic('memory_bytes'), 0, "$label: empty again");
}

done_testing();
