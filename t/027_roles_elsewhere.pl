# Roles belong to the whole server, and so do their renames.
use strict;
use warnings;

use FindBin;
use lib $FindBin::RealBin;

use CacheTest;
use Client;
use EveryKind;
use PostgreSQL::Test::Utils;
use Test::More;

my $directory = PostgreSQL::Test::Utils::tempdir;
my $node = start_node('main');
my $elsewhere = Client->new($node);
my %theirs = %READERS{qw(stale theirs)};
my $roles = "SELECT owner, for_role FROM cachemgr_definitions WHERE name IN ('stale', 'theirs') ORDER BY name";
my $readable = "SELECT count(*) FROM cachemgr_entries WHERE query LIKE 'SELECT%'";

create_roles($elsewhere);
$elsewhere->query("CREATE DATABASE $_") for qw(updated restored);
my $client = Client->new($node, 'updated');
$client->query("CREATE EXTENSION cachemgr VERSION '1.0'");
create_tables($client);
define_as_in_1_0($client);
$client->query('ALTER ROLE definer RENAME TO early');
is($client->query("SELECT owner FROM cachemgr_entries WHERE name = 'theirs'"), 'early', 'at 1.0, in its database');
$client->query('ALTER ROLE early RENAME TO definer; ALTER EXTENSION cachemgr UPDATE TO "1.1"');
define_the_rest($client);
my $stored = stored_definitions($client);
check_hits($client, 'at 1.1', %theirs);
$client->query('ALTER EXTENSION cachemgr UPDATE');
is(stored_definitions($client), $stored, 'the update keeps every definition');
check_hits($client, 'before', %theirs);

$elsewhere->query('ALTER ROLE definer RENAME TO author; ALTER ROLE analyst RENAME TO "View er"');
is($client->query($roles), "author|View er\nauthor|", 'a rename from another database');
check_hits($client, 'renamed', %theirs);
is($client->query("SET LOCAL ROLE author; $readable"), 2, 'they are still its own');

$elsewhere->query('CREATE ROLE definer');
is($client->query("SET LOCAL ROLE definer; $readable"),
	0, 'and not those of a new role with the old name');
is($client->query("SELECT count(*) FROM cachemgr_definitions WHERE owner = 'author'"), 2, 'a role compares as text');

is($client->query("BEGIN; UPDATE cachemgr_definitions SET owner = current_user WHERE name = 'theirs' RETURNING owner; ROLLBACK"),
	$client->query('SELECT current_user'), 'and can be assigned');

$node->command_ok([ 'pg_dump', '--no-sync', '--file', "$directory/dump", 'updated' ], 'pg_dump');
$node->safe_psql('restored', slurp_file("$directory/dump"));
is($node->safe_psql('restored', $roles), "author|View er\nauthor|", 'a dump has the new names');

my $definitions = stored_definitions($client);
$client->query(
	"COPY cachemgr_definitions TO '$directory/binary' (FORMAT binary);
	TRUNCATE cachemgr_definitions;
	COPY cachemgr_definitions FROM '$directory/binary' (FORMAT binary)");
is(stored_definitions($client), $definitions, 'and so has a binary copy');

done_testing();
