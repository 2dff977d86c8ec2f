# Definitions of every kind survive a parallel dump and restore, and follow renames.
use strict;
use warnings;

use FindBin;
use lib $FindBin::RealBin;

use CacheTest;
use Client;
use EveryKind;
use PostgreSQL::Test::Utils;
use Test::More;

my $dump = PostgreSQL::Test::Utils::tempdir . '/dump';
my $broken = "SELECT string_agg(name, ' ' ORDER BY name) FROM cachemgr_entries WHERE state = 'broken'";

my $source = start_node('source');
my $client = Client->new($source);
create_roles($client);
create_tables($client);
my @names = (define_as_in_1_0($client), define_the_rest($client));
is_deeply([ sort @names ], [ sort keys %READERS ], 'every definition has a reader');
$client->query('ANALYZE');
check_hits($client, 'defined', %READERS);

my $definitions = stored_definitions($client);
$source->command_ok([ 'pg_dump', '--no-sync', '--format=directory', '--jobs=3', "--file=$dump", 'postgres' ],
	'parallel dump');

# The worker is on, as it would be, while tables and definitions arrive in any order.
my $target = start_node_without_preload('target', "shared_preload_libraries = 'cachemgr'");
$target->command_ok([ 'pg_restore', '--exit-on-error', '--jobs=4', '--no-acl', '--dbname=postgres', $dump ],
	'parallel restore, into a server without the roles');
my $restored = Client->new($target);
$restored->query('ANALYZE');
is(stored_definitions($restored), $definitions, 'every option is as it was');
is($restored->query($broken), 'stale theirs', 'those without an owner are broken');
is($restored->probe_twice($READERS{theirs}), 'plain plain', 'and are not used');

$restored->query('CREATE ROLE definer; GRANT USAGE ON SCHEMA app TO definer');
is($restored->query($broken), 'stale', 'one still lacks its for_role');
$restored->query(
	q{CREATE ROLE analyst ROLE definer;
	GRANT USAGE ON SCHEMA app TO analyst;
	GRANT SELECT ON app.large, app.orders TO analyst});
is($restored->query($broken), '', 'the roles mend them');
check_hits($restored, 'restored', %READERS);
is($restored->query("SELECT name FROM cachemgr_entries WHERE disk_bytes > 0 ORDER BY 1"),
	"narrow\non_disk", 'storage is kept to');

sub serves_old_result
{
	my ($session, $role) = @_;
	my $read = "SET LOCAL ROLE $role; $READERS{stale}";

	$session->query($read) for 1 .. 2;
	my $before = $session->query($read);
	$session->query('INSERT INTO app.orders (amount) SELECT min(amount) - 1 FROM app.orders');
	return $session->query($read) == $before && $session->query($READERS{stale}) > $before;
}
ok(serves_old_result($restored, 'analyst'), 'max_staleness is for the same role, and no other');

$client->query('ALTER ROLE analyst RENAME TO viewer; ALTER ROLE definer RENAME TO author');
is($client->query("SELECT DISTINCT owner FROM cachemgr_entries WHERE name IN ('stale', 'theirs')"),
	'author', 'the owner is renamed');
ok(serves_old_result($client, 'viewer'), 'and so is for_role');

# Each statement, and what it changes in the readers' text.
my %readers = %READERS;
for my $rename (
	[ 'ALTER TABLE app.orders RENAME amount TO "Net Price"', amount => '"Net Price"' ],
	[ 'ALTER TABLE app.orders RENAME TO "order"', 'orders' => '"order"' ],
	[ 'ALTER FUNCTION app.twice RENAME TO doubled', twice => 'doubled' ],
	[ "ALTER TYPE app.status RENAME VALUE 'paid' TO 'settled'", paid => 'settled' ],
	[
		'ALTER VIEW app.large RENAME TO large_2; ALTER VIEW app.summary RENAME TO summary_2;
		ALTER TABLE app.whole RENAME TO whole_2; ALTER TABLE app.narrow RENAME TO narrow_2;
		ALTER TABLE app.parted RENAME TO parted_2; ALTER MATERIALIZED VIEW app.snapshot RENAME TO snapshot_2;
		ALTER FOREIGN TABLE app.remote RENAME TO remote_2; ALTER TABLE app.low RENAME TO lowest',
		'(?:large|summary|whole|narrow|parted|snapshot|remote)\K' => '_2'
	],
	[
		'ALTER TABLE app.whole_2 RENAME v TO w; ALTER TABLE app.narrow_2 RENAME v TO w;
		ALTER TABLE app.parted_2 RENAME v TO w; ALTER MATERIALIZED VIEW app.snapshot_2 RENAME v TO w',
		'v(?=\) FROM app)' => 'w'
	],
	[ 'ALTER SCHEMA app RENAME TO shop', app => 'shop' ],
	[
		'ALTER TABLE shop.labels SET SCHEMA public; ALTER TABLE shop.whole_2 SET SCHEMA public;
		ALTER VIEW shop.large_2 SET SCHEMA public; ALTER FUNCTION shop.doubled SET SCHEMA public',
		'shop(?=\.(labels|whole|large|doubled))' => 'public'
	])
{
	my ($statement, $old, $new) = @$rename;

	$client->query($statement);
	s/\b$old\b/$new/g for values %readers;
	check_hits($client, $statement =~ s/;.*//sr, %readers);
}

done_testing();
