# Rows that arrive by logical replication invalidate.
use strict;
use warnings;

use FindBin;
use lib $FindBin::RealBin;

use CacheTest;
use Client;
use Test::More;

my $total = 'SELECT count(*), sum(v) FROM t';
my $primary = start_node('primary', '', allows_streaming => 'logical');
my $writer = Client->new($primary);
$writer->query(
	q{CREATE TABLE t (id int PRIMARY KEY, v int);
	INSERT INTO t SELECT id, 1 FROM generate_series(1, 10) id;
	CREATE PUBLICATION changes FOR TABLE t});
$writer->query("SELECT cache_query('$total', 'total')");

# The subscriber's table is partitioned, so that the apply worker routes rows as well.
my $subscriber = start_node('subscriber', "wal_retrieve_retry_interval = '100ms'");
my $reader = Client->new($subscriber);
$reader->query(
	q{CREATE TABLE t (id int PRIMARY KEY, v int) PARTITION BY RANGE (id);
	CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (100);
	CREATE TABLE high PARTITION OF t DEFAULT});
$reader->query("SELECT cache_query('$total')");
is($reader->probe($total), 'hit', 'subscriber: hits while empty');

my $connection = $primary->connstr('postgres') =~ s/'/''/gr;
$reader->query("CREATE SUBSCRIPTION sub CONNECTION '$connection' PUBLICATION changes "
	  . 'WITH (two_phase = on)');
$subscriber->wait_for_subscription_sync($primary, 'sub');
$subscriber->poll_query_until('postgres', "SELECT subtwophasestate = 'e' FROM pg_subscription")
  or die 'two-phase replication did not start';
is($reader->probe_twice($total), 'miss hit', 'subscriber: the initial copy');

for my $change (
	'INSERT INTO t VALUES (11, 5)',
	'UPDATE t SET v = 2 WHERE id = 1',
	'UPDATE t SET id = 200, v = 7 WHERE id = 2',
	'DELETE FROM t WHERE id = 200',
	'TRUNCATE t')
{
	$writer->query($change);
	$primary->wait_for_catchup('sub');
	is($reader->probe_twice($total), 'miss hit', "subscriber: $change");
	is($reader->query($total), $writer->query($total), 'subscriber: same as the publisher');
}

$writer->query("BEGIN; INSERT INTO t VALUES (1, 1); PREPARE TRANSACTION 'replicated'");
$subscriber->poll_query_until('postgres', 'SELECT count(*) = 1 FROM pg_prepared_xacts')
  or die 'the prepared transaction did not arrive';
unlike($reader->probe_twice($total), qr/WRONG/, 'subscriber: a prepared transaction');
$writer->query("COMMIT PREPARED 'replicated'");
$primary->wait_for_catchup('sub');
is($reader->probe_twice($total), 'miss hit', 'subscriber: its commit');
is($reader->query($total), '1|1', 'subscriber: its row');
$reader->query('DROP SUBSCRIPTION sub');

done_testing();
