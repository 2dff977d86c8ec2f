# Starts servers for the TAP tests.
#
#   use FindBin;
#   use lib $FindBin::RealBin;
#   use CacheTest;
#
#   my $node = start_node('main', "cachemgr.max_memory = '1MB'", allows_streaming => 1);
#
# Under "make test" every node runs from a staged copy of the installation that has the extension.
# Under "make installcheck" it finds the installed one.
package CacheTest;

use strict;
use warnings;

use Carp;
use Exporter 'import';
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils ();
use Time::HiRes ();

our @EXPORT = qw(start_node start_node_without_preload start_standby wait_for_replay);

# Returns a running node that preloads cachemgr and has the extension in database "postgres".
# Its background worker is off, so that a miss can be expected.
# $settings, if given, are lines for postgresql.conf; %init goes to the node's init method.
sub start_node
{
	my ($name, $settings, %init) = @_;

	my $node = start_node_without_preload($name,
		"shared_preload_libraries = 'cachemgr'\ncachemgr.background = off\n" . ($settings // ''),
		%init);
	$node->safe_psql('postgres', 'CREATE EXTENSION cachemgr');
	return $node;
}

# The same, but neither preloads the library nor creates the extension.
sub start_node_without_preload
{
	my ($name, $settings, %init) = @_;

	my $node = PostgreSQL::Test::Cluster->new($name);
	$node->init(%init, extra => [ '--encoding=UTF8', '--no-locale', @{ $init{extra} // [] } ]);

	# Autovacuum would come at times of its own, and tests count hits exactly.
	$node->append_conf('postgresql.conf',
		"autovacuum = off\nmax_prepared_transactions = 20\n" . ($settings // ''));
	$node->start;
	return $node;
}

# Returns a running streaming standby of a node, from a new base backup.
sub start_standby
{
	my ($name, $upstream, $settings) = @_;

	my $standby = PostgreSQL::Test::Cluster->new($name);
	$upstream->backup($name);
	$standby->init_from_backup($upstream, $name, has_streaming => 1);
	$standby->append_conf('postgresql.conf', $settings // '');
	$standby->start;
	return $standby;
}

# Takes a Client of each server, and waits until the standby has replayed all that is flushed.
sub wait_for_replay
{
	my ($primary, $standby) = @_;

	my $position = $primary->query('SELECT pg_current_wal_flush_lsn()');
	my $deadline = time + $PostgreSQL::Test::Utils::timeout_default;
	until ($standby->query("SELECT pg_last_wal_replay_lsn() >= '$position'") eq 't')
	{
		croak "replay did not reach $position" if time > $deadline;
		Time::HiRes::sleep(0.002);
	}
	return;
}

1;
