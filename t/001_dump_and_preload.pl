# Definitions survive a dump and a restore, also into a server that does not preload the library.
use strict;
use warnings;

use FindBin;
use lib $FindBin::RealBin;

use CacheTest;
use Client;
use PostgreSQL::Test::Utils;
use Test::More;

my $total = 'SELECT sum(v) FROM app.t';
my $list = 'SELECT name, query, owner FROM cachemgr_entries ORDER BY name';
my $directory = PostgreSQL::Test::Utils::tempdir;

my $source = start_node('source');
my $client = Client->new($source);
$client->query(
	q{CREATE ROLE definer;
	CREATE SCHEMA app AUTHORIZATION definer;
	CREATE TABLE app.t AS SELECT id, id * 2 AS v FROM generate_series(1, 100) id;
	CREATE VIEW app.large AS SELECT * FROM app.t WHERE v > 190;
	GRANT SELECT ON app.large TO definer;
	GRANT EXECUTE ON FUNCTION cache_query TO definer});
$client->query(
	qq{SELECT cache_query('$total', 'total');
	SELECT cache_query('SELECT v FROM app.t WHERE id = \$1', 'by_id');
	SET LOCAL ROLE definer;
	SET LOCAL search_path = app;
	SELECT public.cache_query('SELECT count(*) FROM large', 'on_view')});
my $definitions = $client->query($list);

$source->command_ok([ 'pg_dump', '--no-sync', '-f', "$directory/plain", 'postgres' ], 'plain dump');
$source->command_ok([ 'pg_dump', '--no-sync', '-Fc', '-f', "$directory/custom", 'postgres' ],
	'custom dump');
is($client->probe($total), 'hit', 'a dump costs no entry');

sub check_restored
{
	my ($node, $database, $label) = @_;
	my $restored = Client->new($node, $database);

	is($restored->query($list), $definitions, "$label: same definitions");
	is($restored->probe_twice($_), 'miss hit', "$label: $_")
	  for $total, 'SELECT v FROM app.t WHERE id = 7', 'SELECT count(*) FROM app.large';
	is($restored->query($total), 10100, "$label: all rows are counted");
	return;
}

my %restores = (
	script => [ 'psql', '-Xq', '-v', 'ON_ERROR_STOP=1', '-f', "$directory/plain" ],
	atomic => [ 'pg_restore', '--single-transaction', "$directory/custom" ],
	concurrent => [ 'pg_restore', '--exit-on-error', '--jobs=2', "$directory/custom" ]);
for my $database (sort keys %restores)
{
	$client->query("CREATE DATABASE $database");
	$source->command_ok([ @{ $restores{$database} }, '-d', $database ], "$database restore");
	check_restored($source, $database, "$database restore");
}
$source->command_ok(
	[ 'pg_restore', '--exit-on-error', '--clean', '-d', 'atomic', "$directory/custom" ],
	'restore over a database that has entries');
check_restored($source, 'atomic', 'second restore');

# The table has other roles' text, so owning the database is not enough to read it.
$client->query($_) for 'CREATE ROLE keeper LOGIN', 'CREATE DATABASE kept OWNER keeper';
$source->safe_psql(
	'kept', q{CREATE EXTENSION cachemgr;
	CREATE TABLE t (v int);
	ALTER TABLE t OWNER TO keeper;
	SELECT cache_query('SELECT sum(v) FROM t')});
my @dump = ('pg_dump', '--username=keeper', $source->connstr('kept'));
command_fails_like(\@dump, qr/permission denied for table cachemgr_definitions/, "a dump by the database's owner");
command_like(
	[ @dump, '--exclude-table-data=cachemgr_definitions' ],
	qr/\A(?!.*sum\(v\)).*COPY public\.t /s,
	'works without the definitions');
$source->safe_psql('kept', 'GRANT SELECT ON cachemgr_definitions TO pg_database_owner');
command_like(\@dump, qr/SELECT sum\(v\) FROM t/, 'and with them after a grant');

my $target = start_node_without_preload('target');
$target->safe_psql('postgres', 'CREATE ROLE definer; CREATE DATABASE scratch');
is($target->psql('scratch', 'CREATE EXTENSION cachemgr; DROP EXTENSION cachemgr'),
	0, 'no preload: CREATE and DROP EXTENSION');
$target->command_ok([ 'pg_restore', '--exit-on-error', '-d', 'postgres', "$directory/custom" ],
	'no preload: restore');
is($target->safe_psql('postgres', $total), 10100, 'no preload: queries run');

# From the catalog, so that a new function or view cannot be forgotten.
my @calls = split /\n/, $target->safe_psql(
	'postgres', q{
	SELECT format('%s(%s)', proname, array_to_string(array_fill('''app.t'''::text,
		ARRAY[pronargs - pronargdefaults]), ', '))
	FROM pg_proc WHERE probin LIKE '%cachemgr' AND prorettype <> 'trigger'::regtype
		AND proname !~ '^cachemgr_role_'
	UNION ALL
	SELECT viewname FROM pg_views WHERE viewname LIKE 'cachemgr%'});
cmp_ok(scalar @calls, '>=', 13, 'found the functions and views');
for my $call (@calls)
{
	my (undef, undef, $error) = $target->psql('postgres', "SELECT * FROM $call");
	like($error, qr/ERROR: .*\nHINT: .*shared_preload_libraries/, "no preload: $call");
}

$target->append_conf('postgresql.conf', "shared_preload_libraries = 'cachemgr'\ncachemgr.background = off");
$target->restart;
check_restored($target, 'postgres', 'preloaded later');

done_testing();
