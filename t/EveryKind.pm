# A database with a definition of every kind and with every option, for tests that move or rename it.
package EveryKind;

use strict;
use warnings;

use Exporter 'import';
use Test::More;

our @EXPORT = qw(create_roles create_tables define_as_in_1_0 define_the_rest stored_definitions
  check_hits %READERS);

# For each definition, a query that no other one answers.
our %READERS = (
	total => 'SELECT sum(amount) FROM app.orders',
	by_id => 'SELECT amount FROM app.orders WHERE id % 100 = 7 ORDER BY id',
	general => 'SELECT max(id) FROM app.orders WHERE amount < 50',
	idle => 'SELECT min(placed) FROM app.orders',
	coded => "SELECT sum(app.twice(amount)) FROM app.orders WHERE status = 'paid'",
	joined => 'SELECT max(label) FROM app.orders o JOIN app.labels l ON l.id = o.amount',
	theirs => "SELECT count(*) FROM app.large WHERE placed > '2020-02-01 00:00+09'",
	in_memory => 'SELECT avg(id) FROM app.orders',
	on_disk => 'SELECT stddev(id) FROM app.orders',
	named => 'SELECT sum(v) FROM public.staged',
	stale => 'SELECT count(DISTINCT amount) FROM app.orders',
	whole => 'SELECT sum(v) FROM app.whole',
	narrow => 'SELECT sum(v) FROM app.narrow',
	parted => 'SELECT sum(v) FROM app.parted',
	snapshot => 'SELECT sum(v) FROM app.snapshot',
	summary => 'SELECT * FROM app.summary ORDER BY 1',
	remote => 'SELECT * FROM app.remote');

sub create_roles
{
	my ($client) = @_;
	return $client->query('CREATE ROLE analyst; CREATE ROLE definer IN ROLE analyst');
}

sub create_tables
{
	my ($client) = @_;
	return $client->query(
		q{CREATE SCHEMA app;
		CREATE TYPE app.status AS ENUM ('open', 'paid');
		CREATE FUNCTION app.twice(int) RETURNS int IMMUTABLE RETURN 2 * $1;
		CREATE TABLE app.orders AS
			SELECT id, id % 97 AS amount, (enum_range(NULL::app.status))[1 + id % 2] AS status,
				timestamptz '2020-01-01 00:00+00' + id * interval '1 hour' AS placed
			FROM generate_series(1, 2000) id;
		CREATE TABLE app.labels AS SELECT id, md5(id::text) AS label FROM generate_series(1, 50) id;
		CREATE VIEW app.large AS SELECT * FROM app.orders WHERE amount > 90;
		CREATE VIEW app.summary AS SELECT left(label, 1), count(*) FROM app.labels GROUP BY 1;
		CREATE TABLE app.whole AS SELECT generate_series(1, 5000) AS v;
		CREATE TABLE app.narrow AS SELECT md5(v::text) AS unread, v FROM app.whole;
		CREATE TABLE app.parted (v int) PARTITION BY RANGE (v);
		CREATE TABLE app.low PARTITION OF app.parted FOR VALUES FROM (0) TO (2500);
		CREATE TABLE app.high PARTITION OF app.parted DEFAULT;
		INSERT INTO app.parted TABLE app.whole;
		CREATE MATERIALIZED VIEW app.snapshot AS SELECT -v AS v FROM app.whole;
		CREATE TABLE staged AS SELECT generate_series(1, 10) AS v;
		CREATE EXTENSION file_fdw;
		CREATE SERVER files FOREIGN DATA WRAPPER file_fdw;
		CREATE FOREIGN TABLE app.remote (v int) SERVER files OPTIONS (filename 'PG_VERSION');
		GRANT USAGE ON SCHEMA app TO analyst;
		GRANT SELECT ON app.large, app.orders TO analyst;
		GRANT EXECUTE ON FUNCTION cache_query TO definer});
}

# What version 1.0 of the extension can define. Returns the names.
sub define_as_in_1_0
{
	my ($client) = @_;
	return split /\n/, $client->query(
		qq{SELECT cache_query('$READERS{total}', 'total');
		SELECT cache_query('SELECT amount FROM app.orders WHERE id % 100 = \$1 ORDER BY id', 'by_id');
		SELECT cache_query('SELECT max(id) FROM app.orders WHERE amount < 9', 'general', generalize => true);
		SELECT cache_query('$READERS{idle}', 'idle', lazy => true);
		SELECT cache_query(\$\$$READERS{coded}\$\$, 'coded');
		SELECT cache_query('$READERS{joined}', 'joined');
		SET LOCAL ROLE definer;
		SET LOCAL search_path = app;
		SET LOCAL TimeZone = 'Asia/Tokyo';
		SET LOCAL DateStyle = 'ISO, DMY';
		SELECT public.cache_query(\$\$SELECT count(*) FROM large WHERE placed > '01/02/2020'\$\$, 'theirs')});
}

sub define_the_rest
{
	my ($client) = @_;
	return split /\n/, $client->query(
		qq{SELECT cache_query('$READERS{in_memory}', 'in_memory', storage => 'memory');
		SELECT cache_query('$READERS{on_disk}', 'on_disk', storage => 'disk');
		SELECT cache_query('$READERS{named}', 'named', by_name => true);
		SELECT cache_table('app.whole');
		SELECT cache_table('app.narrow', '{v}', storage => 'disk');
		SELECT cache_table('app.parted', lazy => true);
		SELECT cache_table('app.snapshot');
		SELECT cache_table('app.summary');
		SELECT cache_table('app.remote', max_staleness => '1 day');
		SET LOCAL ROLE definer;
		SELECT cache_query('$READERS{stale}', 'stale', max_staleness => '1 hour', for_role => 'analyst')});
}

sub stored_definitions
{
	my ($client) = @_;
	return $client->query('SELECT * FROM cachemgr_definitions ORDER BY name');
}

# Takes definitions' names, each with its query. That very definition must give the right answer.
sub check_hits
{
	my ($client, $label, %readers) = @_;
	my %outcomes;

	for my $name (sort keys %readers)
	{
		my $hits = "SELECT hits FROM cachemgr_entries WHERE name = '$name'";

		# A table is filled once reading around it has cost as much as that would.
		$client->query($readers{$name}) for 1 .. 3;
		my $before = $client->query($hits) || 0;
		my $outcome = $client->probe($readers{$name});
		$outcomes{$name} = $outcome eq 'hit' && $client->query($hits) == $before ? "another's hit" : $outcome;
	}
	return is_deeply(\%outcomes, { map { $_ => 'hit' } keys %readers }, "$label: each one hits");
}

1;
