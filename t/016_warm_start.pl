# After a restart or a crash, eager definitions are filled again with no reader's help.
use strict;
use warnings;

use FindBin;
use lib $FindBin::RealBin;

use CacheTest;
use Client;
use Test::More;

my $node = start_node('main', 'cachemgr.background = on');
my $states = 'SELECT string_agg(name || $$ $$ || state, $$, $$ ORDER BY name) FROM cachemgr_entries';

$node->safe_psql('postgres', "CREATE DATABASE $_") for qw(without other);
$node->safe_psql('other', 'CREATE EXTENSION cachemgr');
$node->safe_psql(
	$_, q{CREATE TABLE t AS SELECT generate_series(1, 5000) AS v;
	SELECT cache_table('t'), cache_query('SELECT sum(v) FROM t', 'eager'),
		cache_query('SELECT max(v) FROM t', 'lazy', lazy => true),
		cache_query('SELECT min(1 / v) FROM t', 'failing');
	INSERT INTO t VALUES (0)}) for qw(postgres other);

for my $mode (qw(fast immediate))
{
	$node->stop($mode);
	$node->start;
	ok($node->poll_query_until($_, $states, 'eager fresh, failing empty, lazy empty, t fresh'),
		"$mode: $_ is warm")
	  for qw(postgres other);
	is(Client->new($node)->probe('SELECT sum(v) FROM t'), 'hit', "$mode: the first read hits");
}

$node->safe_psql(
	'other', q{CREATE FUNCTION dawdle(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS
		$$ BEGIN PERFORM pg_sleep(600) WHERE $1 < 0; RETURN $1; END $$;
	SELECT cache_query('SELECT sum(dawdle(v)) FROM t');
	INSERT INTO t VALUES (-1)});
$node->restart;
ok($node->poll_query_until('postgres', "SELECT true FROM pg_stat_activity WHERE wait_event = 'PgSleep'"),
	'a slow fill is under way while the server is open');
is($node->psql('postgres', 'DROP DATABASE other'), 0, 'and does not block DROP DATABASE');

done_testing();
