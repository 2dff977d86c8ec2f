# A definition follows a rename while another transaction has its tables locked.
use strict;
use warnings;

use FindBin;
use lib $FindBin::RealBin;

use CacheTest;
use Client qw(query_message);
use EveryKind;
use Test::More;

my $node = start_node('main');
my ($renamer, $locker) = map { Client->new($node) } 1 .. 2;
my $pid = $renamer->query('SELECT pg_backend_pid()');

sub start_with
{
	my (%queries) = @_;

	$renamer->query(
		q{SELECT clear_cache();
		DROP SCHEMA IF EXISTS s, other CASCADE;
		CREATE SCHEMA s;
		CREATE SCHEMA other;
		SET search_path = s, public;
		CREATE TABLE a AS SELECT 0 AS gone, id, id * 2 AS price FROM generate_series(1, 1000) id;
		ALTER TABLE a DROP gone;
		CREATE TABLE b AS SELECT id, id % 7 AS k FROM generate_series(1, 1000) id;
		CREATE TABLE child () INHERITS (a);
		CREATE VIEW seen AS SELECT id, price FROM a;
		ANALYZE a, b});
	$renamer->query("SELECT cache_query(\$q\$$queries{$_}\$q\$, '$_')") for sort keys %queries;
	return;
}

# The definitions of which the statement says that they were left behind.
sub rename_while_locked
{
	my ($statement) = @_;

	$locker->query('BEGIN; LOCK s.b');
	my @left = map { /^N.*"(\w+)" cannot follow/s } $renamer->exchange(query_message($statement));
	$locker->query('COMMIT');
	return "@left";
}

# Here <a> is the table, and <price> its column.
my %templates = (
	bare => 'SELECT sum(<price>) FROM <a> JOIN b USING (id)',
	last => 'SELECT min(<price>) FROM b, <a>',
	qualified => 'SELECT max(x.<price>) FROM b,<a>/* c */AS"x"WHERE x.id = b.k',
	twice => 'SELECT avg(x.<price>) FROM ONLY <a> x, b WHERE x.id = b.id AND k IN (SELECT <price> FROM <a>)',
	short_list => 'SELECT count(<price>) FROM <a> x (n) JOIN b ON n = k',
	long_list => 'SELECT stddev(p) FROM <a> AS x(n, p) JOIN b ON n = k',
	in_cte => 'WITH w AS (SELECT id, <price> AS p FROM <a>) SELECT bit_or(p) FROM w NATURAL JOIN b',
	of_child => 'SELECT count(*) FROM b LEFT JOIN s.child ON <price> = k',
	through_view => 'SELECT bit_and(price) FROM seen JOIN b USING (id)');

sub queries
{
	my ($table, $column) = @_;
	return map { $_ => $templates{$_} =~ s/<a>/$table/gr =~ s/<price>/$column/gr } keys %templates;
}

for my $spelling ('a', 's . "a"')
{
	start_with(queries($spelling, 'price'));
	for my $step (
		[ 'ALTER TABLE a RENAME price TO "Net"', 'a', '"Net"' ],
		[ 'ALTER TABLE a RENAME TO "select"', '"select"', '"Net"' ],
		[ 'ALTER TABLE "select" SET SCHEMA other', 'other."select"', '"Net"' ])
	{
		my ($statement, @names) = @$step;

		is(rename_while_locked($statement), '', "$statement: none is left behind");
		check_hits($renamer, $statement, queries(@names));
	}
}

start_with(
	shadowed => 'WITH a AS (SELECT 1 AS id) SELECT max(price) FROM a, b, s.a x',
	no_alias => 'SELECT count(*) FROM (TABLE a) t, b',
	schema_in_column => 'SELECT sum(s.a.price) FROM s.a, b',
	type => q{SELECT count(*) FROM b WHERE ROW(id, k)::a IS NULL});
my $texts = stored_definitions($renamer);
is(rename_while_locked('ALTER TABLE a RENAME TO c'), 'no_alias schema_in_column shadowed type', 'when in doubt, it says so');
is(stored_definitions($renamer), $texts, 'and changes nothing');

my $colliding = 'SELECT count(*) FROM b WHERE EXISTS (SELECT FROM a WHERE a.id = %s)';
start_with(colliding => sprintf($colliding, 'k'));
is(rename_while_locked('ALTER TABLE a RENAME price TO k'), '', 'a new name that the text has');
check_hits($renamer, 'it keeps its meaning', colliding => sprintf($colliding, 'b.k'));

my $typed = 'SELECT count(*) FROM b WHERE ROW(id, k)::%s IS NULL';
start_with(typed => sprintf($typed, 'a'));
$renamer->query('ALTER TABLE a RENAME TO c');
check_hits($renamer, 'a table that is used as a type', typed => sprintf($typed, 'c'));

note 'the renamed table itself is locked, by a transaction that adds a definition';
start_with(early => 'SELECT sum(price) FROM a');
$locker->query("BEGIN; LOCK s.a; SELECT cache_query('SELECT max(price) FROM s.a', 'late'), cache_table('s.a')");
$renamer->put(query_message('ALTER TABLE a RENAME TO c'));
$node->poll_query_until('postgres', "SELECT now() - waitstart > '50 ms' FROM pg_locks WHERE pid = $pid AND NOT granted")
  or die 'the rename did not wait';
$locker->query('COMMIT');
is(join('', map { substr $_, 0, 1 } $renamer->receive), 'CZ', 'the rename goes through');
check_hits(
	$renamer, 'after the wait',
	early => 'SELECT sum(price) FROM c',
	late => 'SELECT max(price) FROM c',
	a => 'SELECT min(id) FROM c');

$renamer->query('CREATE ROLE outsider; GRANT USAGE ON SCHEMA s TO outsider');
$locker->query('BEGIN; LOCK s.c IN ACCESS SHARE MODE');
like(
	($node->psql('postgres', "SET ROLE outsider; SET lock_timeout = '10s'; ALTER TABLE s.c RENAME TO d"))[2],
	qr/must be owner/,
	'who may not rename a table cannot queue for its lock');

done_testing();
