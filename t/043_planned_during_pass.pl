# A prepared statement still gets to hit if the index of definitions changed while it was planned.
use strict;
use warnings;

use FindBin;
use lib $FindBin::RealBin;

use CacheTest;
use Client qw(query_message);
use Test::More;

my $node = start_node('main');
my ($admin, $reader, $blocker) = map { Client->new($node) } 1 .. 3;

$admin->query(
	q{CREATE TABLE p (v int) PARTITION BY LIST (v);
	CREATE TABLE p1 PARTITION OF p DEFAULT;
	INSERT INTO p VALUES (1), (2);
	CREATE TABLE other (v int);
	SELECT cache_query('SELECT sum(v) FROM p', 'total', lazy => true);
	SELECT cache_query('SELECT sum(v) FROM other')});
$reader->query('SELECT count(*) FROM cachemgr_entries; PREPARE total AS SELECT sum(v) FROM p');

$blocker->query('BEGIN; LOCK p1');
$reader->put(query_message('EXECUTE total'));
$node->poll_query_until('postgres', "SELECT count(*) = 1 FROM pg_locks WHERE NOT granted")
  or die 'the planner did not wait';
$admin->query($_) for 'ALTER TABLE other ADD w int', 'SELECT sum(v) FROM other';
$blocker->query('ROLLBACK');
$reader->receive;

is($reader->probe_twice('EXECUTE total'), 'hit hit', 'the saved plan uses the cache');

done_testing();
