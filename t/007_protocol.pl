# However a client asks, it gets the bytes that it would get with cachemgr.enabled = off.
use strict;
use warnings;

use FindBin;
use lib $FindBin::RealBin;

use CacheTest;
use Client qw(query_message parse_message bind_message describe_message execute_message
  sync_message);
use Test::More;

my $node = start_node('main', "timezone = 'UTC'\ncachemgr.batch_size = 64");
my $admin = Client->new($node);
my $cached = Client->new($node);
my $plain = Client->new($node);
$plain->query('SET cachemgr.enabled = off');

$admin->query(
	q{CREATE TYPE mood AS ENUM ('sad', 'glad');
	CREATE TYPE pair AS (n int, at timestamptz);
	CREATE TABLE t AS
	SELECT id, nullif(id % 5, 0)::int2 AS small, id / 7::float8 AS ratio, (id / 8.0)::numeric(9, 3) AS price,
		'caf' || chr(233) || id AS label, int4send(id) AS raw, at, at::date AS day,
		id * interval '25 hours' AS span, ARRAY[at, NULL] AS times, jsonb_build_object('id', id) AS doc,
		(enum_range(NULL::mood))[id % 2 + 1] AS mood, (id, at)::pair AS pair
	FROM generate_series(1, 200) id, LATERAL (SELECT timestamptz '2020-01-01' + id * interval '7 hours') s(at);
	CREATE ROLE tenant;
	CREATE TABLE guarded AS SELECT id, CASE WHEN id < 4 THEN 'tenant' END AS owner FROM t;
	ALTER TABLE guarded ENABLE ROW LEVEL SECURITY;
	CREATE POLICY own ON guarded USING (owner = current_user);
	GRANT SELECT ON guarded TO tenant});

my $all = 'SELECT * FROM t ORDER BY id';
my $some = 'SELECT * FROM t WHERE id <= $1 ORDER BY id';

# Leaves this one definition, with no entry and no counts.
sub define
{
	my ($sql) = @_;
	$admin->query("SELECT clear_cache(); SELECT cache_query(\$q\$$sql\$q\$, lazy => true)");
	return;
}

sub counters { return $admin->query("SELECT fills || ' filled, ' || hits || ' hit' FROM cachemgr_entries"); }

# Sends the messages and a Sync on both connections, $times over, and compares the answers.
sub same_bytes
{
	my ($label, $times, @messages) = @_;
	my (@got, @expected);

	local $Test::Builder::Level = $Test::Builder::Level + 1;
	push @messages, sync_message() unless $messages[-1] =~ /^Q/;
	for (1 .. $times)
	{
		push @got, $cached->exchange(@messages);
		push @expected, $plain->exchange(@messages);
	}
	return is_deeply(\@got, \@expected, $label);
}

sub open_portal
{
	my ($sql, %options) = @_;
	return parse_message('', $sql, @{ $options{types} // [] }), bind_message('p', '', %options),
	  describe_message('p');
}

sub run { return open_portal(@_), execute_message('p'); }
sub fetch { return map { execute_message('p', $_) } @_; }

# A statement in the middle of an exchange, which leaves portal "p" open.
sub aside { return parse_message('', shift), bind_message('', ''), execute_message(''); }

sub on_both
{
	my ($sql) = @_;
	$_->query($sql) for $cached, $plain;
	return;
}

# One entry serves every format. Each is asked for often enough to be sent from stored wire bytes,
# which are written directly if they are many and through the server's buffer if they are few.
for my $count (200, 3, 0)
{
	my $literal = $some =~ s/\$1/$count/r;
	my %formats = (text => [0], binary => [1], mixed => [ map { $_ % 2 } 1 .. 13 ]);

	define($some);
	same_bytes("$count rows: fill", 1, run($some, values => [$count]));
	for my $format (sort keys %formats)
	{
		my $memory = $admin->statistic('memory_bytes');
		same_bytes("$count rows: $format", 5,
			run($some, values => [$count], formats => $formats{$format}));
		cmp_ok($admin->statistic('memory_bytes'), '>', $memory, "$count rows: $format is stored")
		  if $count > 0;
	}
	same_bytes("$count rows: simple protocol", 5, query_message($literal));
	same_bytes("$count rows: among other statements",
		5, query_message("SELECT 1; $literal; $literal; SELECT 2"));
	same_bytes("$count rows: executed again when done", 5, run($literal), fetch(0));
	is(counters(), '1 filled, 35 hit', "$count rows: all from one entry");
}

define($some);
my %integers = (21 => 's>', 23 => 'l>', 20 => 'q>');
same_bytes("binary parameter of type $_",
	2, run($some, types => [$_], values => [ pack($integers{$_}, 9) ], value_formats => [1]))
  for sort keys %integers;
is(counters(), '1 filled, 5 hit', "a parameter's type and format do not split entries");
same_bytes('NULL parameter', 4, run($some, values => [undef]));

# PostgreSQL changes to a generic plan after five executions.
define($some);
same_bytes('named statement', 1, parse_message('s', $some));
same_bytes("named statement with $_", 8, bind_message('p', 's', values => [$_]), fetch(0)) for 5, 150;
is(counters(), '2 filled, 14 hit', 'named statement hits');
$admin->query('UPDATE t SET price = 0 WHERE id = 5');
same_bytes('stored bytes go with their entry', 4, bind_message('p', 's', values => [5]), fetch(0));
is(counters(), '3 filled, 17 hit', 'and are made again');

# The entry holds values, so these settings change only the bytes.
define($all);
same_bytes('default settings', 5, run($all));
for my $setting (
	"TimeZone = 'Asia/Tokyo'", "DateStyle = 'German'",
	"IntervalStyle = 'iso_8601'", 'extra_float_digits = -5',
	"bytea_output = 'escape'", "client_encoding = 'LATIN1'")
{
	my ($name) = split / /, $setting;

	same_bytes("$name set between Bind and Execute",
		4, open_portal($all), aside("SET LOCAL $setting"), fetch(0));
	same_bytes("$name set between fetches",
		2, open_portal($all), fetch(70), aside("SET LOCAL $setting"), fetch(70, 0));
	on_both("SET $setting");
	same_bytes("$name, format $_", 4, run($all, formats => [$_])) for 0, 1;
	on_both("RESET $name");
	same_bytes("$name reset", 1, run($all));
}
is(counters(), '1 filled, 94 hit', 'output settings share an entry');

$admin->query("ALTER TYPE mood RENAME VALUE 'sad' TO 'blue'");
same_bytes('a renamed enum label', 4, run($all));
$admin->query('ALTER TYPE pair ADD ATTRIBUTE extra int');
same_bytes('a wider row type', 4, run($all));

define('SELECT id, label FROM t ORDER BY id');
same_bytes($_, 4, run($_))
  for 'SELECT id, label FROM t ORDER BY id', 'SELECT label AS a, id AS b FROM t ORDER BY id';
is(counters(), '1 filled, 7 hit', 'names and order of columns share an entry');

# Around the batch size and the row count.
for my $size (1, 63, 64, 199, 200, 201)
{
	define($all);
	same_bytes("fetch size $size, format $_",
		3, open_portal($all, formats => [$_]), fetch(($size) x (int(200 / $size) + 1)))
	  for 0, 1;
	is(counters(), '1 filled, 5 hit', "fetch size $size fills and hits");
}

define($all);
same_bytes('a fill cut short by a fetch size', 2, open_portal($all), fetch(100));
is(counters(), '0 filled, 0 hit', 'is not published');
is($admin->statistic('memory_bytes'), 0, 'and is freed');
same_bytes('the whole result afterwards', 5, run($all));
same_bytes('a fetch size although bytes are stored', 2, open_portal($all), fetch(10));
same_bytes('the rest after a first fetch', 4, open_portal($all), fetch(10, 0));
same_bytes('bound and never executed', 1, open_portal($all));
same_bytes('two portals in turn',
	2, open_portal($all), bind_message('q', ''), (fetch(90), execute_message('q', 70)) x 3);
is(counters(), '1 filled, 14 hit', 'all of them hit');

# Here the setting is part of the key, and changes after the entry was chosen.
my $local_time = "SELECT id, to_char(at, 'DD HH24') FROM t";
my $tokyo = "SET LOCAL TimeZone = 'Asia/Tokyo'";
for my $fetched (0, 70)
{
	my $when = $fetched ? 'between fetches' : 'between Bind and Execute';
	my @disturbed = (open_portal($local_time), $fetched ? fetch($fetched) : (), aside($tokyo), fetch(0));

	define($local_time);
	same_bytes("a keyed setting changes $when of a fill", 1, @disturbed);
	same_bytes('which spoils no entry of the old value', 4, run($local_time));
	same_bytes('or of the new', 4, aside($tokyo), run($local_time));
	is(counters(), '2 filled, 6 hit', 'each has its own');

	# PostgreSQL may compute rows ahead of a fetch, as under a sort, so a hit under way may go on.
	same_bytes("a keyed setting changes $when of a hit", 2, @disturbed) unless $fetched;
}

my $guarded = 'SELECT id FROM guarded ORDER BY id';
define($guarded);
same_bytes('row security: owner', 4, run($guarded));
same_bytes('row security: tenant', 4, aside('SET LOCAL ROLE tenant'), run($guarded));
is(counters(), '2 filled, 6 hit', 'row security: an entry each');
same_bytes('the role changes between Bind and Execute',
	2, aside('SET LOCAL ROLE tenant'), open_portal($guarded), aside('SET LOCAL ROLE NONE'), fetch(0));

# The portal's snapshot is older than its own transaction's write.
for my $earlier_runs (0, 4)
{
	define($all);
	$cached->query($all) for 1 .. $earlier_runs;
	same_bytes("a write between Bind and Execute, after $earlier_runs runs",
		1, aside('BEGIN'), open_portal($all), aside('DELETE FROM t'), fetch(0), aside('ROLLBACK'));
	like($cached->probe_twice($all), qr/^(hit|miss) hit$/, 'leaves a right entry');
}

# Bind locks before it takes its snapshot. A partition that was locked any later would look empty.
my $parted = 'SELECT sum(v) FROM parted';
$admin->query(
	'CREATE TABLE parted (v int) PARTITION BY LIST (v); CREATE TABLE part PARTITION OF parted DEFAULT');
define($parted);
same_bytes('partitioned table', 1, parse_message('parted', $parted));
same_bytes('partitioned table, bound', 4, bind_message('p', 'parted'), fetch(0));
is(counters(), '1 filled, 3 hit', 'partitioned table hits');
$admin->query('BEGIN; TRUNCATE part; INSERT INTO part VALUES (42)');
$_->put(bind_message('p', 'parted'), fetch(0), sync_message()) for $cached, $plain;
$node->poll_query_until('postgres', 'SELECT count(*) = 2 FROM pg_locks WHERE NOT granted')
  or die 'the readers did not wait';
$admin->query('COMMIT');
is_deeply([ $cached->receive ], [ $plain->receive ], 'a Bind that waited for the reload of a partition');

$admin->query('SELECT clear_cache()');
is($admin->statistic('memory_bytes'), 0, 'no portal has kept an entry');

done_testing();
