# What PostgreSQL has added since 15.
use strict;
use warnings;

use FindBin;
use lib $FindBin::RealBin;

use CacheTest;
use Client;
use Test::More;

my $node = start_node('main', 'max_parallel_workers_per_gather = 0');
my $client = Client->new($node);
my $version = int($client->query('SHOW server_version_num') / 10000);

$client->query(
	q{CREATE TABLE t AS SELECT g AS id, g % 3 AS k, g % 5 AS j FROM generate_series(1, 30000) g;
	CREATE TABLE docs (id int, x xml, s text, j jsonb, at timestamptz);
	INSERT INTO docs VALUES
		(1, '<a><b>1</b></a>', '{"a": 1, "a": 2}', '{"a": [1], "s": "x", "t": "2020-01-01 10:00 IST"}', '2020-01-01'),
		(2, NULL, '[1]', '{"a": [2, 3], "t": "2020-01-02 10:00 IST"}', NULL);
	ANALYZE});

sub since
{
	my ($first, $name, $test) = @_;

	subtest $name => sub {
		plan skip_all => "it needs PostgreSQL $first" if $version < $first;
		eval { $test->(); 1 } or fail($@);
	};
	$client->query('RESET ALL; DELETE FROM cachemgr_definitions');
	return;
}

sub define
{
	my ($query) = @_;
	return $client->query("SELECT cache_query(\$q\$$query\$q\$)");
}

sub vectorize
{
	my ($table) = @_;
	return $client->query("SELECT cache_table('$table'); SET cachemgr.vectorize = force");
}

sub error_of
{
	my ($statement) = @_;
	return eval { $client->query($statement); 'no error' } // $@;
}

sub comes_out
{
	my ($outcome, $query) = @_;
	return is(eval { $client->probe($query) } // $@, $outcome, "$outcome: $query");
}

# Each query can be cached, and does not get the entry of one before it.
sub are_told_apart
{
	my ($pattern, @variants) = @_;

	for my $query (map { sprintf($pattern, $_) } @variants)
	{
		comes_out('plain', $query);
		is(error_of("SELECT cache_query(\$q\$$query\$q\$)"), 'no error', 'it is defined');
		comes_out('hit', $query);
	}
	$client->query('DELETE FROM cachemgr_definitions');
	return;
}

sub follows
{
	my ($change, $query) = @_;

	$client->query('RESET ALL');
	define($query);
	comes_out('hit', $query);
	my $before = $client->query($query);
	$client->query($change);
	is($client->probe_twice($query), 'miss hit', $change);
	isnt($client->query($query), $before, 'which changes the result');
	return;
}

sub is_refused
{
	my ($query, $reason) = @_;
	return like(error_of("SELECT cache_query(\$q\$$query\$q\$)"), $reason, "refused: $query");
}

since 15, 'a long refusal is not cut' => sub {
	my $name = 'é' x 30;
	my $types = join ', ', ($name) x 12;
	my $arguments = join ', ', ('id') x 12;

	$client->query(
		"CREATE DOMAIN $name AS int;
		CREATE FUNCTION long($types) RETURNS int LANGUAGE plpgsql AS 'BEGIN RETURN 1; END'");
	is_refused("SELECT long($arguments) FROM t", qr/$name"\) is volatile/);
};

since 16, 'for_role needs the right to SET ROLE' => sub {
	my $define = q{SELECT cache_query('SELECT count(*) FROM t', max_staleness => '1s', for_role => 'boss')};

	$client->query(
		'CREATE ROLE boss; CREATE ROLE clerk; GRANT boss TO clerk WITH SET FALSE;
		GRANT SELECT ON t TO boss, clerk; GRANT EXECUTE ON FUNCTION cache_query TO clerk');
	like(error_of("SET LOCAL ROLE clerk; $define"), qr/must be able to SET ROLE/, 'without it');
	$client->query('GRANT boss TO clerk WITH SET TRUE');
	is(error_of("SET LOCAL ROLE clerk; $define"), 'no error', 'with it');
};

since 16, 'XMLSERIALIZE' => sub {
	are_told_apart('SELECT xmlserialize(document x AS text %s) FROM docs', '', 'INDENT');
};

since 16, 'JSON constructors and IS JSON' => sub {
	are_told_apart(
		'SELECT %s FROM docs',
		'JSON_ARRAY(s, at)', 'JSON_ARRAY(s, at NULL ON NULL)',
		'JSON_ARRAY(s FORMAT JSON, at)', 'JSON_ARRAY(s, at RETURNING jsonb)',
		'JSON_ARRAY(s, at RETURNING bytea)', 'JSON_ARRAY(s, at RETURNING varchar(99))',
		'JSON_OBJECT(s: at)', 'JSON_OBJECT(s: at ABSENT ON NULL)', 'JSON_OBJECT(s: at WITH UNIQUE)',
		'JSON_ARRAYAGG(at)', 'JSON_ARRAYAGG(at NULL ON NULL)', 'JSON_ARRAYAGG(id ORDER BY id DESC)',
		'JSON_ARRAYAGG(id) OVER (ORDER BY id)', 'JSON_OBJECTAGG(id: at RETURNING text)',
		's IS JSON', 's IS JSON ARRAY', 's IS JSON WITH UNIQUE');
	follows("SET TimeZone = 'Asia/Tokyo'", 'SELECT JSON_ARRAY(at) FROM docs');
	follows("SET TimeZone = 'Asia/Tokyo'", "SELECT id, JSON_ARRAY(timestamptz '2020-01-01 UTC') FROM docs");
	is_refused('SELECT JSON_ARRAY(id::regclass) FROM docs', qr/type regclass is not immutable/);
};

since 16, 'JSON constructors over a part' => sub {
	define('SELECT k, j, count(*), json_agg_strict(k), JSON_ARRAYAGG(j) FROM t GROUP BY k, j');
	comes_out('hit', q{SELECT JSON_OBJECT('k': k, 'n': count(*) RETURNING text) FROM t GROUP BY k ORDER BY k});
	comes_out('hit', 'SELECT count(*) FROM t WHERE k::text IS JSON SCALAR');
	comes_out('hit', 'SELECT JSON_ARRAYAGG(j) FROM t WHERE k = 1 AND j = 1 GROUP BY k, j');
	is(error_of('EXPLAIN VERBOSE SELECT JSON_ARRAYAGG(k) FROM t WHERE k = 1 GROUP BY k, j'),
		'no error', 'an aggregate that is stored in another spelling');
};

since 17, 'JSON queries' => sub {
	are_told_apart(
		'SELECT %s FROM docs',
		'JSON(s)', 'JSON_SCALAR(s)', 'JSON_SERIALIZE(s)', 'JSON_SERIALIZE(s RETURNING bytea)',
		q{JSON_EXISTS(j, 'strict $.s')}, q{JSON_EXISTS(j, 'strict $.s' TRUE ON ERROR)},
		q{JSON_VALUE(j, '$.s')}, q{JSON_VALUE(j, '$.t')}, q{JSON_VALUE(j, '$.s' RETURNING int)},
		q{JSON_VALUE(j, '$.t' RETURNING char(2))}, q{JSON_VALUE(j, '$.t' RETURNING char(30))},
		q{JSON_VALUE(j, '$.s' DEFAULT 'a' ON EMPTY)}, q{JSON_VALUE(j, '$.s' DEFAULT 'b' ON EMPTY)},
		q{JSON_VALUE(j, '$.s' DEFAULT 'a' ON ERROR)},
		q{JSON_VALUE(j, '$x' PASSING 1 AS x, 2 AS y)}, q{JSON_VALUE(j, '$x' PASSING 1 AS y, 2 AS x)},
		q{JSON_QUERY(j, '$.s')}, q{JSON_QUERY(j, '$.s' WITH WRAPPER)}, q{JSON_QUERY(j, '$.s' OMIT QUOTES)},
		q{JSON_QUERY(j, '$.s' EMPTY ARRAY ON EMPTY)});
	are_told_apart(
		'SELECT f.* FROM docs, JSON_TABLE(%s) f',
		q{j, '$.a[*]' COLUMNS (v text PATH '$')}, q{j, '$.a' COLUMNS (v text PATH '$')},
		q{j, '$.a' COLUMNS (v text PATH '$[0]')}, q{j, '$.a' COLUMNS (v FOR ORDINALITY)},
		q{j, '$' COLUMNS (NESTED '$.a[*]' COLUMNS (v text PATH '$'))},
		q{j, '$' COLUMNS (NESTED '$.s' COLUMNS (v text PATH '$'))},
		q{j, '$.a[$n]' PASSING 0 AS n COLUMNS (v text PATH '$')},
		q{j, '$.a[$n]' PASSING 1 AS n COLUMNS (v text PATH '$')},
		q{jsonb '[1]', '$[*]' COLUMNS (v text PATH '$')});

	is_refused(q{SELECT JSON_VALUE(j, '$.s' RETURNING date) FROM docs}, qr/can depend on the clock/);
	is_refused("SELECT $_", qr/JSON path/)
	  for q{JSON_VALUE(j, '$.s.time_tz()') FROM docs}, 'JSON_VALUE(j, s::jsonpath) FROM docs',
	  q{v FROM docs, JSON_TABLE(j, '$' COLUMNS (NESTED '$.s.time_tz()' COLUMNS (v text PATH '$')))};
};

since 17, 'JSON queries over a part' => sub {
	define('SELECT k, count(*) FROM t GROUP BY k');
	for my $key (1, 2)
	{
		$client->query("SET my.doc = '[$key]'");
		comes_out('hit', q{SELECT count(*), min(k) FROM t
			WHERE k = JSON_VALUE(current_setting('my.doc')::jsonb, '$[0]' RETURNING int)});
	}
	comes_out('hit', q{SELECT count(*) FROM t WHERE JSON_EXISTS(to_jsonb(k), '$ ? (@ > 1)' FALSE ON ERROR)});
};

since 17, 'SQL/JSON over a cached table' => sub {
	vectorize('t');
	comes_out('hit', "SELECT $_ FROM t WHERE id < 99 AND j::text IS JSON GROUP BY k ORDER BY k")
	  for 'JSON_ARRAYAGG(k RETURNING text)', q{max(JSON_OBJECT('j': j RETURNING text))},
	  q{sum(JSON_VALUE(to_jsonb(j), '$ ? (@ > $k)' PASSING k AS k RETURNING int DEFAULT -1 ON EMPTY))},
	  q{count(CASE j WHEN 1 THEN JSON_ARRAY(k RETURNING text) END)};
};

since 17, 'MERGE through a view' => sub {
	$client->query('CREATE TABLE stock AS SELECT 1 AS id, 1 AS n; CREATE VIEW shelf AS TABLE stock');
	follows('MERGE INTO shelf USING (SELECT 2) s(id) ON shelf.id = s.id
		WHEN NOT MATCHED BY SOURCE THEN UPDATE SET n = 0 RETURNING merge_action()', 'SELECT n FROM stock');
};

since 17, 'a JSON path reads time zone abbreviations' => sub {
	follows("SET timezone_abbreviations = 'India'",
		q{SELECT jsonb_path_query_first(j, '$.t.datetime("YYYY-MM-DD HH24:MI TZ")') FROM docs});
};

since 17, 'infinite intervals' => sub {
	$client->query(
		q{CREATE TABLE spans AS SELECT g % 3 AS k, a::timestamp, a::timestamptz AS z, b::timestamp, i::interval
			FROM generate_series(1, 3000) g, (VALUES ('infinity', '2020-01-01', 'infinity'),
				('2020-01-01', '-infinity', '1 day'), ('2020-01-02', '2020-01-01', '2 days')) v(a, b, i);
		ANALYZE spans});
	vectorize('spans');
	comes_out('hit', "SELECT min($_), max($_) FROM spans")
	  for 'a - b', 'extract(epoch FROM a - b)', 'extract(epoch FROM i)', "a + interval 'infinity'",
	  "z - interval '-infinity'", 'b - i';
	comes_out('hit', "SELECT sum(i), avg(i), count(*) FROM spans WHERE $_") for "i > '1 day'", 'isfinite(i)';
	like(error_of("SELECT max(date_bin('infinity', a, b)) FROM spans WHERE isfinite(b)"),
		qr/infinite intervals/, 'date_bin');
};

since 17, 'the built-in collation provider' => sub {
	$client->query(
		q{CREATE TABLE words AS SELECT w COLLATE pg_c_utf8 FROM generate_series(1, 500),
			unnest(ARRAY['a', 'B', 'é', 'É', 'ß', 'K', U&'\212A', 'İx']) w});
	vectorize('words');
	comes_out('hit', "SELECT count(*), min(w), max(upper(w)) FROM words WHERE $_")
	  for "w > 'Z'", "w ILIKE 'é'", "w ILIKE 'k%'", "w ILIKE 'i_'", "lower(w) = 'é'";
};

since 15, 'a nondeterministic collation' => sub {
	plan skip_all => 'it needs ICU' if !$client->query("SELECT 1 FROM pg_collation WHERE collname = 'en-x-icu'");
	$client->query(
		q{CREATE COLLATION caseless (provider = icu, locale = 'en-u-ks-level2', deterministic = false);
		CREATE TABLE names AS SELECT w COLLATE caseless FROM generate_series(1, 500), unnest('{Ab,AB,Ac}'::text[]) w;
		ANALYZE names; SET seq_page_cost = 1000});
	define('SELECT w, count(*) FROM names GROUP BY w');
	comes_out('hit', 'SELECT count(*) FROM names');
	comes_out('plain', q{SELECT count(*) FROM names WHERE w = 'AB' COLLATE "C"});

	return if $version < 18;
	vectorize('names');
	comes_out('hit', "SELECT count(*) FROM names WHERE $_")
	  for "w LIKE 'ab%'", "w LIKE 'ab'", "strpos(w, 'b') = 2", "replace(w, 'a', '') = 'b'";
};

since 18, 'NOT NULL that is NOT VALID' => sub {
	$client->query(
		'CREATE TABLE gaps AS SELECT k, CASE WHEN j < 2 THEN 10 END AS v FROM t;
		ALTER TABLE gaps ADD CONSTRAINT filled NOT NULL v NOT VALID; ANALYZE gaps');
	define('SELECT k, sum(v), count(*) FROM gaps GROUP BY k');
	comes_out('plain', "SELECT $_(v) FROM gaps") for qw(avg count);
	$client->query('DELETE FROM gaps WHERE v IS NULL; ALTER TABLE gaps VALIDATE CONSTRAINT filled');
	is($client->probe_twice('SELECT avg(v) FROM gaps'), 'miss hit', 'once it is valid');
};

since 18, 'relations that a plan drops' => sub {
	$client->query(
		'CREATE TABLE keyed (id int PRIMARY KEY, n int); INSERT INTO keyed VALUES (1, 1), (2, 2);
		CREATE TABLE split (k int, n int) PARTITION BY LIST (k);
		CREATE TABLE one PARTITION OF split FOR VALUES IN (1);
		CREATE TABLE two PARTITION OF split FOR VALUES IN (2);
		INSERT INTO split TABLE keyed');
	follows('UPDATE keyed SET n = n + 1', 'SELECT sum(a.n * b.n) FROM keyed a JOIN keyed b USING (id)');

	define('SELECT sum(n) FROM split WHERE k = $1');
	$client->query(
		'SET plan_cache_mode = force_generic_plan; PREPARE total AS SELECT sum(n) FROM split WHERE k = $1');
	for my $change ('UPDATE two SET n = 5', 'TRUNCATE two')
	{
		$client->query("EXECUTE total($_)") for 1, 2, 1;
		my $hits = $client->statistic('hits');
		my $before = $client->query('EXECUTE total(2)');
		$client->query('EXECUTE total(2)');
		cmp_ok($client->statistic('hits'), '>', $hits, 'a generic plan that prunes hits');
		$client->query($change);
		isnt($client->query('EXECUTE total(2)'), $before, $change);
	}
};

since 18, 'virtual columns' => sub {
	$client->query(
		q{CREATE TEXT SEARCH CONFIGURATION mine (COPY = english);
		CREATE TABLE virtual (a int, s text, twice int GENERATED ALWAYS AS (a * 2),
			quoted text GENERATED ALWAYS AS (quote_ident(s)),
			words tsvector GENERATED ALWAYS AS (to_tsvector('mine', s)));
		INSERT INTO virtual VALUES (1, 'cats')});
	follows('ALTER TABLE virtual ALTER twice SET EXPRESSION AS (a * 3)', 'SELECT twice FROM virtual');
	follows('SET quote_all_identifiers = on', 'SELECT quoted FROM virtual');
	follows('ALTER TEXT SEARCH CONFIGURATION mine ALTER MAPPING FOR asciiword WITH simple',
		'SELECT words FROM virtual');

	vectorize('virtual');
	comes_out('hit', 'SELECT sum(twice), max(quoted) FROM virtual WHERE twice > 1');
};

since 18, 'keys behind a group entry' => sub {
	are_told_apart(
		'SELECT GROUPING(%s), count(*) FROM (SELECT k AS a, k AS b FROM t) s
		GROUP BY GROUPING SETS (a, b, b) ORDER BY 1, 2', 'a', 'b');

	define('SELECT k, j, count(*) FROM t GROUP BY k, j');
	comes_out('plain', "SELECT count(*) > 100 FROM (SELECT k + random() FROM t GROUP BY $_) s")
	  for '1', 'ROLLUP (1)';
	comes_out('hit', "SELECT k, j, count(*) FROM t $_")
	  for 'WHERE k = 1 GROUP BY ROLLUP (k, j) ORDER BY k DESC, j DESC',
	  'WHERE k = j GROUP BY GROUPING SETS ((k, j), (k)) ORDER BY k, j DESC',
	  'GROUP BY CUBE (k, j) HAVING k IS NULL ORDER BY k, j',
	  'GROUP BY k, ROLLUP (j) HAVING k = 1 ORDER BY rank() OVER (ORDER BY j DESC)',
	  'GROUP BY ROLLUP (k, j) HAVING (SELECT j) IS NULL ORDER BY GROUPING(k), k';
	comes_out('hit', $_)
	  for 'SELECT count(*) FROM t GROUP BY GROUPING SETS ((), ()) HAVING count(*) > 0',
	  'SELECT k + 1, (k + 1) * 2, sum(1) > 0 FROM (SELECT k, count(*) FROM t GROUP BY ROLLUP (k)) s GROUP BY 1 ORDER BY 1';
	like($client->query('EXPLAIN VERBOSE SELECT k % 2, count(*) FROM t GROUP BY ROLLUP (1, j) ORDER BY 1'),
		qr/CacheScan/, 'the new group entry can be explained');
};

since 18, 'OLD and NEW in RETURNING' => sub {
	$client->query('CREATE TABLE log (id int); CREATE VIEW ones AS SELECT id, 1 AS one FROM log');
	define('SELECT k, count(*) FROM t GROUP BY k');
	comes_out('hit', 'INSERT INTO log VALUES (1) RETURNING (SELECT count(*) FROM t WHERE k = 1)');
	isnt($client->probe($_), 'WRONG', $_)
	  for map { "INSERT INTO ones VALUES (1) RETURNING (SELECT count(*) FROM $_)" }
	  't WHERE k = old.id', 't WHERE k = old.one', 't WHERE k = new.one', '(SELECT k FROM t WHERE k = old.one) s';
};

done_testing();
