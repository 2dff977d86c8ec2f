# Dropping the extension or the database gives back all memory and files, also under load.
use strict;
use warnings;

use FindBin;
use lib $FindBin::RealBin;

use CacheTest;
use Client;
use EveryKind;
use IPC::Run;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_node('main', 'log_statement = none');
my $admin = Client->new($node);
my $directory = PostgreSQL::Test::Utils::tempdir;

create_roles($admin);
$admin->query('CREATE DATABASE original');
my $client = Client->new($node, 'original');
$client->query('CREATE EXTENSION cachemgr');
create_tables($client);
define_as_in_1_0($client);
define_the_rest($client);
$client->query('ANALYZE');
undef $client;

# The writer keeps entries being filled. It changes no answer, so each must stay what it is now.
my @scripts;
for my $name (qw(total general on_disk whole narrow parted))
{
	my $answer = $node->safe_psql('original', "SET cachemgr.enabled = off; SELECT round(($READERS{$name}))");

	append_to_file("$directory/$name",
		"SELECT round(($READERS{$name})) AS answer \\gset\n\\if :answer != $answer\nSELECT wrong_answer;\n\\endif\n");
	push @scripts, "--file=$directory/$name\@10";
}
append_to_file("$directory/writer",
	"UPDATE app.orders SET id = id WHERE id = :client_id;\nUPDATE app.narrow SET v = v WHERE v = :client_id;\n");
push @scripts, "--file=$directory/writer\@1";

sub wait_until
{
	my ($condition) = @_;
	return $node->poll_query_until('postgres', "SELECT $condition");
}

# Runs $drop while pgbench is hitting. It has to end pgbench's connections.
sub under_load
{
	my ($label, $drop) = @_;
	my ($output, $errors);

	$admin->query($_) for 'CREATE DATABASE busy TEMPLATE original', 'SELECT cachemgr_reset_stats()';
	my $pgbench = IPC::Run::start(
		[
			'pgbench', '--no-vacuum', '--client=4', '--protocol=prepared', '--random-seed=1',
			"--time=$PostgreSQL::Test::Utils::timeout_default", @scripts, $node->connstr('busy')
		],
		\undef, \$output, \$errors);
	ok(wait_until('hits > 500 AND fills > 20 AND memory_bytes > 0 AND disk_bytes > 0 FROM cachemgr_stats'),
		"$label: readers hit and fill");
	$drop->();
	$pgbench->finish;
	unlike($errors, qr/ERROR/, "$label: no statement fails, and no answer is wrong");
	return;
}

sub check_freed
{
	my ($label) = @_;

	ok(wait_until('memory_bytes = 0 AND disk_bytes = 0 FROM cachemgr_stats'), "$label: all is given back");
	is_deeply([ glob($node->data_dir . '/base/pgsql_tmp/*/*') ], [], "$label: no file is left");
	return;
}

# Leaves no entry of the template's.
$node->restart;
$admin = Client->new($node);

under_load(
	'DROP DATABASE',
	sub {
		$admin->query('DROP DATABASE busy WITH (FORCE)');
		check_freed('DROP DATABASE');
	});
under_load(
	'DROP EXTENSION',
	sub {
		$node->safe_psql('busy', 'DROP EXTENSION cachemgr');
		check_freed('DROP EXTENSION');
		$admin->query("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = 'busy'");
	});

done_testing();
