# max_staleness: who may get an old result, and what it must never outlive or show.
use strict;
use warnings;

use FindBin;
use lib $FindBin::RealBin;

use CacheTest;
use Client;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_node('main');
my ($admin, $reader, $second, $member) = map { Client->new($node) } 1 .. 4;
my $file = PostgreSQL::Test::Utils::tempdir . '/numbers';
my ($host, $port, $user) = ($node->host, $node->port, $admin->query('SELECT current_user'));

$admin->query(
	qq{CREATE EXTENSION postgres_fdw;
	CREATE EXTENSION file_fdw;
	CREATE ROLE dashboard;
	CREATE ROLE member IN ROLE dashboard;
	CREATE ROLE auditors;
	CREATE ROLE outsider LOGIN;
	CREATE SERVER here FOREIGN DATA WRAPPER postgres_fdw
		OPTIONS (host '$host', port '$port', dbname 'postgres');
	CREATE USER MAPPING FOR PUBLIC SERVER here OPTIONS (user '$user', password_required 'false');
	CREATE SERVER files FOREIGN DATA WRAPPER file_fdw});
$_->query('SET ROLE dashboard') for $reader, $second;
$member->query('SET ROLE member');

sub write_file
{
	open my $handle, '>', $file or die "could not write $file: $!";
	print $handle map { "$_\n" } @_;
	close $handle or die "could not write $file: $!";
	return;
}

# The rows, or the SQLSTATE.
sub answer
{
	my ($client, $query) = @_;
	return eval { $client->query($query) } // ($@ =~ / C(\w{5}) /)[0];
}

sub plain
{
	my ($client, $query) = @_;

	$client->query('SET cachemgr.enabled = off');
	my $answer = answer($client, $query);
	$client->query('RESET cachemgr.enabled');
	return $answer;
}

sub is_exact
{
	my ($client, $query, $label) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	my $answer = answer($client, $query);
	return is($answer, plain($client, $query), $label);
}

sub define
{
	my ($query, $staleness) = @_;
	return $admin->query("SELECT cache_query(\$q\$$query\$q\$, max_staleness => '@{[ $staleness // '1 hour' ]}', "
		  . "for_role => 'dashboard')");
}

# Makes everything anew, and leaves an entry for the query that $reader has hit.
sub start
{
	my ($query, $setup) = @_;

	write_file(1 .. 3);
	$_->query('ROLLBACK; DISCARD TEMP; RESET ALL') for $reader, $second;
	$admin->query(
		qq{SELECT clear_cache();
		DROP SCHEMA IF EXISTS s CASCADE;
		CREATE SCHEMA s;
		CREATE TABLE s.t AS SELECT v FROM generate_series(1, 10) v;
		CREATE TABLE s.rates AS SELECT 1 AS rate;
		CREATE FUNCTION s.priced(int) RETURNS int STABLE LANGUAGE plpgsql
			AS 'BEGIN RETURN \$1 * (SELECT sum(rate) FROM s.rates); END';
		CREATE FOREIGN TABLE s.remote (v int) SERVER here OPTIONS (schema_name 's', table_name 't');
		CREATE FOREIGN TABLE s.twin (v int) SERVER here OPTIONS (schema_name 's', table_name 't');
		CREATE FOREIGN TABLE s.file (v int) SERVER files OPTIONS (filename '$file');
		CREATE TABLE s.parted (v int) PARTITION BY RANGE (v);
		CREATE TABLE s.high PARTITION OF s.parted FOR VALUES FROM (100) TO (200);
		CREATE FOREIGN TABLE s.low PARTITION OF s.parted FOR VALUES FROM (0) TO (100)
			SERVER files OPTIONS (filename '$file');
		INSERT INTO s.high VALUES (100);
		GRANT USAGE ON SCHEMA s TO dashboard;
		GRANT ALL ON ALL TABLES IN SCHEMA s TO dashboard;} . ($setup // ''));
	return if !defined $query;
	define($query);
	like($reader->probe_twice($query), qr/ hit$/, "hits: $query");
	return;
}

my $local = 'SELECT sum(v) FROM s.t';
my $remote = 'SELECT sum(v) FROM s.remote';
my $from_file = 'SELECT sum(v) FROM s.file';
my $parted = 'SELECT sum(v) FROM s.parted';
my $priced = 'SELECT sum(s.priced(v)) FROM s.t';
my $write = 'UPDATE s.t SET v = v + 1';

note 'who gets an old result, and until when';
for my $case ([ $local, 's.t' ], [ $remote, 's.remote' ], [ $from_file, 's.file' ], [ $parted, 's.low' ],
	[ $parted, 's.parted' ], [ $priced, 's.t' ])
{
	my ($query, $relation) = @$case;

	start($query);
	my $old = $reader->query($query);
	$admin->query($write);
	write_file(1 .. 4);
	is($second->query($query), $old, "$relation: for_role gets the old result");
	is_exact($admin, $query, "$relation: the owner does not");
	is_exact($member, $query, "$relation: nor does a member");
	$admin->query($write);
	write_file(1 .. 5);
	$second->query($query);
	$admin->query("SELECT refresh_table('$relation')");
	is_exact($_, $query, "$relation: refresh_table reaches another connection") for $reader, $second;
}

for my $relation (qw(s.t s.remote s.file s.parted))
{
	my $query = "SELECT count(*), max(v) FROM $relation WHERE v > 1";

	start();
	$admin->query("SELECT cache_table('$relation', max_staleness => '1 hour', for_role => 'dashboard')");
	like($reader->probe_twice($query), qr/ hit$/, "cache_table of $relation hits");
	$admin->query($write);
	write_file(1 .. 4);
	is_exact($member, $query, "cache_table of $relation: another role is exact");
	$admin->query("SELECT refresh_table('$relation')");
	is_exact($reader, $query, "cache_table of $relation: refreshed");
}

start();
define($from_file, '200 ms');
$reader->query($from_file);
write_file(7);
$admin->query('SELECT pg_sleep(0.2)');
is($reader->query($from_file), 7, 'a result expires');

start();
define($local, '170000000 years');
$reader->query($local);
$admin->query($write);
is($reader->query($local), 55, 'the longest interval does not wrap around');

note 'what it never outlives';
my $policy = 'ALTER TABLE s.t ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON s.t USING (v < 5);';
for my $case (
	[ $local, 'ALTER TABLE s.t ALTER v TYPE int USING v * 2' ],
	[ $local, 'REVOKE ALL ON s.t FROM dashboard' ],
	[ $local, $policy ],
	[ $local, 'ALTER POLICY p ON s.t USING (v < 3)', $policy ],
	[ $local, 'ALTER TABLE s.t OWNER TO dashboard', $policy ],
	[ $local, 'ALTER ROLE dashboard BYPASSRLS', $policy, 'ALTER ROLE dashboard NOBYPASSRLS' ],
	[ $local, 'CREATE TABLE s.child () INHERITS (s.t); INSERT INTO s.child VALUES (1)' ],
	[ $parted, 'ALTER TABLE s.parted DETACH PARTITION s.high' ],
	[ $parted, "ALTER FOREIGN TABLE s.low ALTER v OPTIONS (force_null 'on'), OPTIONS (format 'csv', null '1')" ],
	[ $priced, 'REVOKE ALL ON s.rates FROM dashboard' ],
	[
		$priced, 'REVOKE SELECT (rate) ON s.rates FROM dashboard',
		'REVOKE ALL ON s.rates FROM dashboard; GRANT SELECT (rate) ON s.rates TO dashboard'
	],
	[
		$priced, 'ALTER POLICY p ON s.rates USING (false)',
		'ALTER TABLE s.rates ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON s.rates USING (true)'
	],
	[ $priced, 'ALTER POLICY p ON s.t USING (v < 3); ANALYZE s.t', $policy ],
	[ $priced, 'REVOKE ALL ON FUNCTION s.priced FROM PUBLIC' ],
	[ $priced, 'ALTER TABLE s.rates ENABLE ROW LEVEL SECURITY' ],
	[ $priced, 'ALTER TABLE s.rates RENAME TO old; CREATE VIEW s.rates AS SELECT 2 AS rate' ],
	[ $priced, "CREATE OR REPLACE FUNCTION s.priced(int) RETURNS int STABLE LANGUAGE sql AS 'SELECT 0'" ],
	[
		$priced, 'REVOKE auditors FROM dashboard',
		'REVOKE ALL ON s.rates FROM dashboard; GRANT ALL ON s.rates TO auditors; GRANT auditors TO dashboard'
	],
	[ $remote, "ALTER FOREIGN TABLE s.remote OPTIONS (SET table_name 'high')" ],
	[
		$remote, "ALTER SERVER here OPTIONS (SET dbname 'template1')",
		'', "ALTER SERVER here OPTIONS (SET dbname 'postgres')"
	],
	[
		$remote, "ALTER USER MAPPING FOR PUBLIC SERVER here OPTIONS (SET user 'outsider')",
		'', "ALTER USER MAPPING FOR PUBLIC SERVER here OPTIONS (SET user '$user')"
	],
	[
		$remote, "CREATE USER MAPPING FOR dashboard SERVER here OPTIONS (user 'outsider')",
		'', 'DROP USER MAPPING FOR dashboard SERVER here'
	])
{
	my ($query, $change, $setup, $undo) = @$case;

	start($query, $setup);
	my $old = $reader->query($query);
	$admin->query($change);
	my $answer = answer($reader, $query);
	is($answer, plain($reader, $query), $change);
	isnt($answer, $old, 'which changes the answer');
	$admin->query($undo) if $undo;
}

note 'transactions';
for my $case (
	[ $local, $write ],
	[ $priced, 'UPDATE s.rates SET rate = 2' ],
	[ $parted, 'INSERT INTO s.parted VALUES (150)' ],
	[ $remote, 'UPDATE s.remote SET v = v + 1' ],
	[ $remote, 'UPDATE s.twin SET v = v + 1' ])
{
	my ($query, $change) = @$case;

	start($query);
	$reader->query("BEGIN; $change");
	is_exact($reader, $query, "own write is seen: $change");
	$reader->query('ROLLBACK');

	start();
	$admin->query(
		"SELECT cache_query('$query', lazy => true, max_staleness => '1 hour', for_role => 'dashboard')");
	$reader->query("BEGIN; $change; $query");
	is_exact($second, $query, "uncommitted write is not seen: $change");
	$reader->query('ROLLBACK');
	is_exact($second, $query, "nor after its rollback: $change");
}

for my $case ([ $local, $write ], [ $priced, 'UPDATE s.rates SET rate = 2' ], [ $remote, $write ])
{
	my ($query, $change) = @$case;

	start($query);
	$reader->query('BEGIN ISOLATION LEVEL REPEATABLE READ');
	my $old = plain($reader, $query);
	$admin->query($change);
	$admin->query("SELECT refresh_query('$query')");
	$second->query($query);
	is($reader->query($query), $old, "nothing newer than the snapshot: $query");
}

for my $case ([ $local, 's.t' ], [ $remote, 's.remote' ], [ $priced, 's.t' ])
{
	my ($query, $relation) = @$case;

	start($query);
	$reader->query('BEGIN ISOLATION LEVEL REPEATABLE READ');
	plain($reader, $query);
	$admin->query($write);
	$admin->query("SELECT refresh_table('$relation')");
	$reader->query($query) for 1 .. 3;
	is_exact($second, $query, "an old snapshot's miss does not undo a refresh: $query");
}

# The foreign server's snapshot lasts for the transaction, whatever the local isolation level.
start($remote);
$reader->query('BEGIN; TABLE s.twin');
$admin->query($write);
$admin->query("SELECT refresh_table('s.remote')");
is($reader->query($remote), 55, "nothing newer than the foreign server's snapshot");

start($from_file);
$reader->query('BEGIN; SELECT 1');
write_file(9);
$admin->query("SELECT refresh_table('s.file')");
is($reader->query($from_file), 9, 'refresh_table reaches an open transaction');

note 'what a function reads of its session';
for my $case (
	[ "current_setting('app.tenant')", 'SET app.tenant = 1', 'SET app.tenant = 2' ],
	[ "current_setting('application_name')", 'SET application_name = a', 'SET application_name = b' ],
	[ "timestamptz '2020-01-01 00:00+00'::text", "SET TimeZone = 'UTC'", "SET TimeZone = 'Asia/Tokyo'" ],
	[ '(SELECT name FROM tenant)', 'SET search_path = one, public', 'SET search_path = two, public' ],
	[
		'(SELECT name FROM tenant)',
		"CREATE TEMP TABLE tenant AS SELECT 'one' AS name",
		"CREATE TEMP TABLE tenant AS SELECT 'two' AS name"
	])
{
	my ($expression, @sessions) = @$case;
	my $query = 'SELECT max(s.label(v)) FROM s.t';

	start(
		undef, qq{CREATE FUNCTION s.label(int) RETURNS text STABLE LANGUAGE plpgsql
			AS \$\$ BEGIN RETURN \$1 || ' ' || $expression; END \$\$;
		DROP SCHEMA IF EXISTS one, two CASCADE;
		CREATE SCHEMA one AUTHORIZATION dashboard CREATE VIEW tenant AS SELECT 'one' AS name;
		CREATE SCHEMA two AUTHORIZATION dashboard CREATE VIEW tenant AS SELECT 'two' AS name;
		SELECT cache_query('$query', lazy => true, max_staleness => '1 hour', for_role => 'dashboard')});
	$reader->query($sessions[0]);
	$second->query($sessions[1]);
	$reader->query($query) for 1 .. 2;
	is_exact($second, $query, "not another session's: $sessions[1]");
}

start(undef, q{CREATE FUNCTION s.label(int) RETURNS text STABLE LANGUAGE plpgsql
	AS $$ BEGIN RETURN $1 || ' ' || session_user; END $$; GRANT dashboard TO outsider});
define('SELECT max(s.label(v)) FROM s.t');
$reader->query('SELECT max(s.label(v)) FROM s.t');
is( $node->safe_psql(
		'postgres', 'SET ROLE dashboard; SELECT max(s.label(v)) FROM s.t', extra_params => [ '-U', 'outsider' ]),
	'9 outsider', "not another login's");

note 'other definitions';
my $groups = 'SELECT v % 2 AS k, sum(v) AS total FROM s.t GROUP BY 1';
for my $outer ("SELECT max(total) FROM ($groups) g", 'SELECT sum(v) FROM s.t WHERE v <= s.greatest()')
{
	start($groups,
		"CREATE FUNCTION s.greatest() RETURNS int STABLE LANGUAGE plpgsql AS
			'BEGIN RETURN (SELECT max(total) - 25 FROM ($groups) g); END'");
	$admin->query("SELECT cache_query('$outer')");
	$admin->query($write);
	$reader->query($outer) for 1 .. 2;
	is_exact($member, $outer, "an old result does not seep into: $outer");
}

start('SELECT sum(rate) FROM s.rates',
	"CREATE OR REPLACE FUNCTION s.priced(int) RETURNS int STABLE LANGUAGE plpgsql AS
		'DECLARE r int; BEGIN SELECT sum(rate) INTO r FROM s.rates; RETURN \$1 * r; END'");
$admin->query('UPDATE s.rates SET rate = 2');
$admin->query('SELECT pg_sleep(0.1)');
define($priced, '50 ms');
is($reader->query($priced), 110, 'nor, through a function, into one that may be less old');

note 'the clock';
start(undef, "CREATE TABLE s.events AS SELECT now() - i * interval '25 min' AS at FROM generate_series(1, 9) i;
	GRANT SELECT ON s.events TO dashboard");
my $recent = 'SELECT count(*) FROM s.events WHERE at > now() - ';
define("$recent interval '1 hour'");
like($reader->probe_twice("$recent interval '1 hour'"), qr/ hit$/, 'now() hits');
is($reader->query("$recent interval '2 hours'"), 4, 'another interval is another entry');
is($reader->query("$recent interval '-1 hour'"), 0, 'and another sign');
is($reader->query("$recent interval '1 hour'"), 2, 'the first is as it was');
define("$recent \$1::interval");
is(join(' ', map { $reader->query("$recent interval '$_ hours'") } 1, 2, 3, 1, 2, 3),
	'2 4 7 2 4 7', 'also as a parameter');
$reader->query("PREPARE recent (interval) AS $recent \$1; SET plan_cache_mode = force_generic_plan");
is(join(' ', map { $reader->query("EXECUTE recent ('$_ hours')") } 3, 2, 1), '7 4 2', 'and a bound one');

# The function is called once for the statement, and reads more than the time.
my $tenant_of = q{CREATE FUNCTION s.tenant_at(timestamptz) RETURNS int STABLE LANGUAGE plpgsql
	AS $$ BEGIN RETURN current_setting('app.tenant')::int * (SELECT rate FROM s.rates); END $$;};
for my $case ([ "$local WHERE v = s.tenant_at(now())", '' ],
	[ $local, 'ALTER TABLE s.t ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON s.t USING (v = s.tenant_at(now()));' ])
{
	my ($query, $setup) = @$case;
	my $label = 'a function of now() in a ' . ($setup ? 'policy' : 'query');

	start(undef, "$tenant_of $setup
		SELECT cache_query('$query', lazy => true, max_staleness => '1 hour', for_role => 'dashboard')");
	$reader->query('SET app.tenant = 1');
	$second->query('SET app.tenant = 2');
	$reader->query($query);
	is($second->query($query), 2, "$label: not another tenant's");
	$reader->query('BEGIN; UPDATE s.rates SET rate = 3');
	is($reader->query($query), 3, "$label: own write is seen");

	$reader->query('SET app.tenant = 2; SET TimeZone = 1');
	$second->query('SET TimeZone = 1');
	$reader->query($query);
	is($second->query($query), 2, "$label: uncommitted write is not seen");
}

my $clock = 'SELECT now(), count(*) FROM s.t';
start();
define($clock);
my $then = $reader->query($clock);
is($reader->query($clock), $then, 'for_role gets an old now()');
$member->query('BEGIN');
is_exact($member, $clock, 'another role gets its own');
$member->query('COMMIT');

note 'an installation from before these options';
$admin->query("CREATE DATABASE $_") for qw(old restored);
$node->safe_psql(
	'old', q{CREATE EXTENSION cachemgr VERSION '1.0';
	GRANT EXECUTE ON FUNCTION cache_query TO dashboard WITH GRANT OPTION;
	GRANT EXECUTE ON FUNCTION cache_query TO outsider;
	CREATE TABLE t (v int);
	GRANT SELECT ON t TO dashboard;
	SELECT cache_query('SELECT count(*) FROM t', 'exact');
	ALTER EXTENSION cachemgr UPDATE;
	SELECT cache_query('SELECT sum(v) FROM t', 'old', max_staleness => '1 hour', for_role => 'dashboard')});
command_ok([ 'pg_dump', '--file', "$file.sql", $node->connstr('old') ], 'pg_dump');
$node->safe_psql('restored', slurp_file("$file.sql"));
is( $node->safe_psql(
		$_, q{SELECT has_function_privilege('dashboard', f, 'EXECUTE WITH GRANT OPTION'),
			has_function_privilege('outsider', f, 'EXECUTE'), has_function_privilege('auditors', f, 'EXECUTE')
		FROM CAST('cache_query'::regproc AS oid) f;
		SELECT name, max_staleness, for_role FROM cachemgr_definitions ORDER BY 1}),
	"t|t|f\nexact||\nold|01:00:00|dashboard",
	"grants and definitions in the $_ database") for qw(old restored);

done_testing();
