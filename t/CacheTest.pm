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

use Exporter 'import';
use PostgreSQL::Test::Cluster;

our @EXPORT = qw(start_node start_node_without_preload);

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

1;
