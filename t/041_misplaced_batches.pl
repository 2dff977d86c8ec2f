# A batch that is intact, but in another entry's file or another place, is damage too.
use strict;
use warnings;

use FindBin;
use lib $FindBin::RealBin;

use CacheTest;
use Client;
use File::Copy qw(copy);
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_node('main', "cachemgr.batch_size = 10\ncachemgr.compression = off");
my $client = Client->new($node);

sub files { my @files = glob($node->data_dir . '/base/pgsql_tmp/pgsql_tmp_cachemgr/*'); return @files; }
sub twenty_after { return 'SELECT v FROM t WHERE v > ' . shift() . ' ORDER BY v LIMIT 20'; }

$client->query('CREATE TABLE t AS SELECT generate_series(1, 100) AS v');
$client->query("SELECT cache_query('" . twenty_after('$1') . "', storage => 'disk')");

is($client->probe_twice(twenty_after(10)), 'miss hit', 'an entry is stored');
my ($first) = files();
is($client->probe_twice(twenty_after(50)), 'miss hit', 'and another');
my ($second) = grep { $_ ne $first } files();
is(-s $second, -s $first, 'their files are of one size');

copy($first, $second) or die "$second: $!";
is($client->probe_twice(twenty_after(50)), 'miss hit', "another entry's file is a miss");

my $bytes = slurp_file($first);
my $half = length($bytes) / 2;
truncate($first, 0) or die "$first: $!";
append_to_file($first, substr($bytes, $half) . substr($bytes, 0, $half));
is($client->probe_twice(twenty_after(10)), 'miss hit', 'so are two batches that changed places');

done_testing();
