# Rows that arrive by replication: a subscriber invalidates, a standby bypasses until promoted.
use strict;
use warnings;

use FindBin;
use lib $FindBin::RealBin;

use CacheTest;
use Client;
use PostgreSQL::Test::Cluster;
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
$subscriber->stop;

$primary->backup('base');
my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($primary, 'base', has_streaming => 1);
$standby->start;
$reader = Client->new($standby);

is($reader->query("SELECT is_cached('total')"), 't', 'standby: has the definition');
unlike($reader->probe_twice($total), qr/WRONG|hit|miss/, 'standby: bypasses');
like(
	$reader->query("SELECT * FROM explain_cache('$total')"),
	qr/^total\|bypass\|.*standby/,
	'standby: explain_cache says why');
like(
	($standby->psql('postgres', "SELECT cache_query('SELECT min(v) FROM t')"))[2],
	qr/ERROR: .*(read-only|recovery)/,
	'standby: cannot define');

$reader->query("PREPARE total AS $total; EXECUTE total");
$writer->query('INSERT INTO t VALUES (2, 10)');
$writer->query("SELECT cache_query('SELECT max(v) FROM t', 'later')");
$writer->query("BEGIN; INSERT INTO t VALUES (3, 100); PREPARE TRANSACTION 'inherited'");
$primary->wait_for_catchup($standby, 'replay', $primary->lsn('flush'));
is($reader->query('EXECUTE total'), '2|11', 'standby: sees replayed rows');
like(
	$reader->query("SELECT * FROM explain_cache('SELECT max(v) FROM t')"),
	qr/^later\|bypass\|.*standby/m,
	'standby: sees a replayed definition');
is($reader->statistic('hits, fills, memory_bytes'), '0|0|0', 'standby: has stored nothing');

# Replayed commits announce nothing, so only its origin tells that this snapshot is behind.
my $old = Client->new($standby);
$old->query('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1');
$writer->query('INSERT INTO t VALUES (4, 1000)');
$primary->wait_for_catchup($standby, 'replay', $primary->lsn('flush'));
$primary->stop;
$standby->promote;

unlike($reader->probe_twice($total), qr/WRONG/, 'promoted: with an inherited prepared writer');
$reader->query("COMMIT PREPARED 'inherited'");
is($old->probe($total), 'bypass', 'promoted: a snapshot from recovery does not fill');
is($reader->probe_twice($total), 'miss hit', 'promoted: fills and hits');
is($old->probe($total), 'bypass', 'promoted: nor does it read');
is($reader->probe_twice('SELECT max(v) FROM t'), 'miss hit', 'promoted: the replayed definition');

my $hits = $reader->statistic('hits');
is($reader->query('EXECUTE total'), '4|1111', 'promoted: a statement prepared in recovery');
is($reader->statistic('hits'), $hits + 1, 'promoted: it hits');
$old->query('COMMIT; DELETE FROM t WHERE id = 1');
is($reader->probe_twice($total), 'miss hit', 'promoted: writes invalidate');

done_testing();
