# pg_upgrade carries definitions of every kind, also those of an extension that is not up to date.
use strict;
use warnings;

use FindBin;
use lib "$FindBin::RealBin/..";

use Client;
use EveryKind;
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

sub new_node
{
	my ($name, @options) = @_;
	my $node = PostgreSQL::Test::Cluster->new($name, @options);

	$node->init(extra => [ '--encoding=UTF8', '--no-locale', '--data-checksums' ]);
	$node->append_conf('postgresql.conf', "shared_preload_libraries = 'cachemgr'");
	return $node;
}

my $old = new_node('old', install_path => $ENV{OLD_INSTALLATION});
my $new = new_node('new');
my (%names, %definitions);

$old->start;
my @versions = split /\n/,
  $old->safe_psql('postgres', "SELECT version FROM pg_available_extension_versions WHERE name = 'cachemgr'");
cmp_ok(scalar @versions, '>=', 3, 'a database for each version of the extension');
create_roles(Client->new($old));
for my $version (@versions)
{
	$old->safe_psql('postgres', qq{CREATE DATABASE "$version"});
	my $client = Client->new($old, $version);

	$client->query("CREATE EXTENSION cachemgr VERSION '$version'");
	create_tables($client);
	$names{$version} = [ define_as_in_1_0($client), $version eq '1.0' ? () : define_the_rest($client) ];
	$client->query('ANALYZE');
	check_hits($client, "$version, before", %READERS{ @{ $names{$version} } });
	$definitions{$version} = stored_definitions($client);
}
like($old->safe_psql('postgres', 'SHOW server_version'), qr/^15\./, 'from 15');
$old->stop;

# It writes its scripts into the current directory.
chdir PostgreSQL::Test::Utils::tempdir or die "chdir: $!";
command_ok(
	[
		'pg_upgrade', '--no-sync', '--socketdir' => $new->host,
		'--old-bindir' => "$ENV{OLD_INSTALLATION}/bin",
		'--old-datadir' => $old->data_dir,
		'--new-datadir' => $new->data_dir,
		'--old-port' => $old->port,
		'--new-port' => $new->port
	],
	'pg_upgrade');
chdir '/' or die "chdir: $!";
$new->start;
like($new->safe_psql('postgres', 'SHOW server_version'), qr/^18\./, 'to 18');

for my $version (@versions)
{
	my $client = Client->new($new, $version);

	is($client->query("SELECT extversion FROM pg_extension WHERE extname = 'cachemgr'"), $version, "still at $version");
	is(stored_definitions($client), $definitions{$version}, "$version: the definitions are whole");
	ok($new->poll_query_until($version, "SELECT state = 'fresh' FROM cachemgr_entries WHERE name = 'total'"),
		"$version: the worker fills them");
	is( $client->query(
			"SELECT has_function_privilege(r, 'cache_query'::regproc, 'EXECUTE') FROM unnest('{definer,analyst}'::name[]) r"),
		"t\nf",
		"$version: who may define is as it was");
	$client->query('ANALYZE');
	check_hits($client, "$version, afterwards", %READERS{ @{ $names{$version} } });

	$client->query('ALTER EXTENSION cachemgr UPDATE');
	define_the_rest($client) if $version eq '1.0';
	check_hits($client, "$version, updated", %READERS);
	$client->query('UPDATE app.orders SET amount = amount + 1; UPDATE app.whole SET v = -v WHERE v < 10');
	check_hits($client, "$version, after writes", %READERS{qw(total joined on_disk whole)});
}

done_testing();
