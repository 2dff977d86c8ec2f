# Of the readers that miss together one fills, and the others wait for no longer than is useful.
use strict;
use warnings;

use FindBin;
use lib $FindBin::RealBin;

use CacheTest;
use Client qw(query_message parse_message bind_message execute_message sync_message);
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_node('main', 'max_connections = 30');
my $admin = Client->new($node);

# A fill stays at the gate while $admin has lock 1. It polls, and so does not look blocked.
$admin->query(
	q{CREATE TABLE t AS SELECT v FROM generate_series(1, 100) v;
	CREATE FUNCTION gate(v int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$
	BEGIN
		WHILE current_setting('application_name') <> 'free' AND NOT pg_try_advisory_xact_lock_shared(1) LOOP
			PERFORM pg_sleep(0.01);
		END LOOP;
		RETURN v;
	END $$;
	CREATE FUNCTION locked(v int) RETURNS int IMMUTABLE LANGUAGE plpgsql
		AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(2); RETURN v; END'});

my $query = 'SELECT sum(gate(v)) FROM t';

sub start
{
	my ($defined) = @_;

	$admin->query(
		"SELECT pg_advisory_unlock_all(), clear_cache(); SELECT cache_query('$defined', lazy => true)");
	$admin->query('SELECT cachemgr_reset_stats(), pg_advisory_lock(1)');
	return;
}

sub open_gate { return $admin->query('SELECT pg_advisory_unlock(1)'); }

sub connect_with
{
	my $client = Client->new($node);

	$client->{pid} = $client->query('SELECT pg_backend_pid()');
	$client->query($_) for @_;
	return $client;
}

# Sends a query, and returns once the client waits as expected.
sub begin_query
{
	my ($client, $sql, $wait) = @_;

	$client->put(query_message($sql));
	for (1 .. 100 * $PostgreSQL::Test::Utils::timeout_default)
	{
		return $client
		  if $admin->query(
			"SELECT wait_event_type FROM pg_stat_activity, pg_sleep(0.01) WHERE pid = $client->{pid}") eq $wait;
	}
	die "no wait of type $wait";
}

sub filler { return begin_query(connect_with(@_), $query, 'Timeout'); }
sub waiter { return begin_query(connect_with(@_), $query, 'Extension'); }

# The rows, or the SQLSTATE.
sub answer
{
	my ($client) = @_;
	return join ' ', map { /^D/ ? Client::row_text($_) : /^E.*\0C(\w{5})\0/s ? $1 : () } $client->receive;
}

start($query);
for my $case ([ 'an empty entry', 5050 ], [ 'a stale entry', 5150 ])
{
	my ($label, $sum) = @$case;
	my @readers = (filler(), map { waiter() } 1 .. 11);

	open_gate();
	is(join(' ', map { answer($_) } @readers), join(' ', ($sum) x 12), "$label: twelve readers are answered");
	is($admin->statistic('fills, hits'), '1|11', "$label: by one fill");
	$admin->query('UPDATE t SET v = v + 1; SELECT cachemgr_reset_stats(), pg_advisory_lock(1)');
}
$admin->query('UPDATE t SET v = v - 2');

# The gate stays shut, and only the waiters may pass it.
for my $signal (qw(cancel terminate))
{
	start($query);
	my $filler = filler();
	my @waiters = map { waiter("SET application_name = 'free'") } 1 .. 3;

	$admin->query("SELECT pg_${signal}_backend($filler->{pid})");
	is(join(' ', map { answer($_) } @waiters), '5050 5050 5050', "$signal the filler: the others are answered");
	is($admin->statistic('fills, hits'), '1|2', "$signal the filler: one of them fills");
}

start($query);
{
	my ($filler, $cancelled, $terminated, $patient) = (filler(), map { waiter() } 1 .. 3);

	$admin->query("SELECT pg_cancel_backend($cancelled->{pid}), pg_terminate_backend($terminated->{pid})");
	is(answer($cancelled), '57014', 'a wait can be cancelled');

	my $hurried = connect_with("SET application_name = 'free'", "SET statement_timeout = '1500ms'");
	is($hurried->query($query), 5050, 'a wait ends in time for the statement to finish');

	my $writer = connect_with("SET application_name = 'free'", 'BEGIN', 'INSERT INTO t VALUES (1)');
	is($writer->query($query), 5051, 'a reader with writes of its own sees them');
	$writer->query('ROLLBACK');
	open_gate();
	is(answer($_), 5050, 'the others go on') for $filler, $patient;
}

start($query);
{
	my $filler = filler();

	$admin->query('INSERT INTO t VALUES (1)');
	is(connect_with("SET application_name = 'free'")->query($query),
		5051, 'a reader that comes after a commit sees it');
	open_gate();
	is(answer($filler), 5050, 'and the filler does not');
	is($admin->probe($query), 'hit', 'whose result does not replace the newer one');
	$admin->query('DELETE FROM t WHERE ctid = (SELECT max(ctid) FROM t WHERE v = 1)');
}

my $many = 'SELECT v, i, md5((v * i)::text) FROM t, generate_series(1, 200) i';
for my $case (
	[ 'an open cursor', query_message("BEGIN; DECLARE c NO SCROLL CURSOR FOR $many; FETCH 1 FROM c") ],
	[
		'a suspended portal', query_message('BEGIN'), parse_message('', $many), bind_message('p', ''),
		execute_message('p', 1), sync_message()
	],
	[ 'unread rows', query_message($many) ])
{
	my ($label, @messages) = @$case;
	my $idle = connect_with();

	start($many);
	$idle->put(@messages);
	$node->poll_query_until('postgres',
		"SELECT wait_event_type = 'Client' AND query ~ 'md5' FROM pg_stat_activity WHERE pid = $idle->{pid}");
	like($admin->probe_twice($many), qr/^(miss|hit) hit$/, "a filler with $label is taken over");
	$admin->query("SELECT pg_terminate_backend($idle->{pid})");
}

my $locked = 'SELECT sum(locked(v)) FROM t';
start($locked);
{
	my $holder = connect_with('SELECT pg_advisory_lock(2)');
	my $filler = begin_query(connect_with(), $locked, 'Lock');

	is($holder->probe_twice($locked), 'miss hit', "a filler that waits for the reader's lock is taken over");
	$holder->query('SELECT pg_advisory_unlock(2)');
	is(answer($filler), 5050, 'and finishes afterwards');
}

# Each fills one part, and needs the other's.
start($query);
$admin->query("SELECT cache_query('SELECT max(gate(v)) FROM t', lazy => true)");
{
	my @parts = ("($query)", '(SELECT max(gate(v)) FROM t)');
	my $first = begin_query(connect_with(), "SELECT $parts[0], $parts[1]", 'Timeout');
	my $second = connect_with();

	$second->put(query_message("SELECT $parts[1], $parts[0]"));
	$admin->query('SELECT pg_sleep(0.05)');
	open_gate();
	is(answer($first) . ' ' . answer($second), '5050|100 100|5050', 'fills in opposite orders both end');
}

$admin->query('SELECT clear_cache()');
ok($node->poll_query_until('postgres', 'SELECT memory_bytes = 0 FROM cachemgr_stats'), 'no memory was lost');

done_testing();
