-- Values of every kind come back exactly, whatever the batch size and the encoding.
\i sql/helpers/setup.sql
\pset format unaligned
\pset tuples_only on

CREATE TYPE mood AS ENUM ('sad', 'glad');
CREATE TYPE pair AS (a int, b text);
CREATE DOMAIN positive AS numeric CHECK (VALUE > 0);
CREATE TYPE floatrange AS RANGE (subtype = float8);

-- For each type, extremes and values that are equal without being identical.
CREATE TABLE samples (type text, texts text[]);
COPY samples FROM stdin (FORMAT csv, DELIMITER '~', QUOTE '`');
bool~{t,f}
"char"~{a,"","\\377"}
int2~{-32768,32767,0,-1}
int4~{-2147483648,2147483647,0,-1}
int8~{-9223372036854775808,9223372036854775807,0,-1}
int8~{9223372036854775805,9223372036854775806,9223372036854775807}
oid~{0,4294967295,2147483648}
float4~{0,-0,NaN,Infinity,-Infinity,1e-45,3.4028235e38,0.1}
float4~{0.1,0.25,-12.5,16777216}
float8~{0,-0,NaN,Infinity,-Infinity,5e-324,1.7976931348623157e308}
float8~{0.1,0.25,-12.5,0.30000000000000004}
float8~{0,-0,1.5}
numeric~{1,1.0,1.00,0,0.000,-0.5}
numeric~{NaN,Infinity,-Infinity,1e100,1e-100,1}
numeric~{9223372036854775807,-9223372036854775808,0.1,999999999999999999,1e18}
numeric~{10000,100000000,0.0001,0.00000001}
numeric(10,2)~{0,-99999999.99,99999999.99,0.01}
numeric(5,-2)~{100,-9999900,0}
money~{0,-92233720368547758.08,92233720368547758.07}
text~{"",a,"a ",é€😀,"NULL"}
varchar(3)~{"",abc}
char(3)~{"",a,abc}
bpchar~{a,"a ","a  "}
name~{"",pg_class,xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx}
bytea~{"","\\x00","\\x0000","\\xff"}
bit(3)~{000,101}
varbit~{"",0,00,111111111}
date~{-infinity,infinity,"4713-01-01 BC",5874897-12-31,2000-01-01}
time~{00:00,24:00,12:00:00.000001}
timetz~{12:00+00,13:00+01,00:00-15:59}
timestamp~{-infinity,infinity,"1999-12-31 23:59:59.999999"}
timestamptz~{-infinity,infinity,"2020-06-01 00:00+05"}
interval~{"1 mon","30 days","720 hours",-178000000 years}
uuid~{00000000-0000-0000-0000-000000000000,ffffffff-ffff-ffff-ffff-ffffffffffff}
inet~{192.0.2.1,192.0.2.1/24,2001:db8::1}
macaddr~{08:00:2b:01:02:03,ff:ff:ff:ff:ff:ff}
macaddr8~{08:00:2b:01:02:03:04:05}
tid~{"(0,1)","(4294967295,65535)"}
pg_lsn~{0/0,FFFFFFFF/FFFFFFFF}
xid8~{0,18446744073709551615}
point~{"(0,-0)","(NaN,1e300)"}
polygon~{"((0,0),(1,1),(1,0))"}
json~{"null","{\"a\":1,  \"a\":2}",[]}
jsonb~{"null",1.0,1.00,"{\"a\":[1,{}]}"}
jsonpath~{$.a,"$[*] ? (@ > 1)"}
xml~{<a/>,text,"<?xml version=\"1.1\"?><a/>"}
tsvector~{"","a:1A b"}
tsquery~{"a & !b","a <-> b"}
int4[]~{"{}","{NULL}","{1,2}","[0:1]={1,2}","{{1},{2}}"}
float8[]~{"{0}","{-0}","{NaN,NULL}"}
text[]~{"{}","{\"\",NULL}"}
int2vector~{"1 2",""}
numrange~{empty,"[1,2)","[1.0,2)","(,)"}
floatrange~{empty,"[0.5,2]"}
int4multirange~{"{}","{[1,2),[5,)}"}
mood~{sad,glad}
mood[]~{"{sad,NULL}"}
pair~{"(,)","(1,)","(1,x)"}
pair[]~{"{\"(1,x)\",NULL}"}
positive~{1,1.0,1e30}
positive[]~{"{1,1.0}"}
\.

-- The columns change with each row, come in runs, have NULLs, never change, and are all NULL. The
-- one-byte column among them upsets alignment.
CREATE PROCEDURE round_trips() LANGUAGE plpgsql AS $$
DECLARE
    sample record;
    size int;
    compress text;
    outcome text;
    n int := 0;
BEGIN
    FOR sample IN TABLE samples LOOP
        EXECUTE format('CREATE TABLE typed AS SELECT $1[1 + g %% $2]::%1$s AS cycle, true AS byte,
                            $1[1 + g / 20 %% $2]::%1$s AS runs, $1[g %% ($2 + 1)]::%1$s AS holes,
                            $1[1]::%1$s AS constant, NULL::%1$s AS nulls
                        FROM generate_series(0, 129) g', sample.type)
            USING sample.texts, cardinality(sample.texts);
        COMMIT;
        FOREACH size IN ARRAY '{1, 7, 64, 10000}'::int[] LOOP
            FOREACH compress IN ARRAY '{on, off}'::text[] LOOP
                PERFORM set_config('cachemgr.batch_size', size::text, true),
                        set_config('cachemgr.compression', compress, true),
                        cache_query('TABLE typed', 'typed');
                outcome := probe('TABLE typed', true);
                IF outcome <> 'hit' OR NOT (SELECT matches FROM verify_cache()) THEN
                    RAISE NOTICE '%, batches of %, compression %: %', sample, size, compress, outcome;
                END IF;
                PERFORM clear_cache();
                n := n + 1;
            END LOOP;
        END LOOP;
        DROP TABLE typed;
    END LOOP;
    RAISE NOTICE '% round trips', n;
END $$;
CALL round_trips();

-- TOAST: compressed, out of line, both, and inside other values.
CREATE TABLE wide (id int, packed text, external text, p pair, a text[]);
ALTER TABLE wide ALTER external SET STORAGE external;
INSERT INTO wide
    SELECT n, repeat('ab', n * 20), s, (n, s)::pair, ARRAY[s, NULL]
    FROM unnest('{0, 3, 4, 100, 10000}'::int[]) n,
         LATERAL (SELECT string_agg(md5(g::text), '') FROM generate_series(1, n) g) r(s);
SELECT cache_query('TABLE wide', 'wide'), cache_query('SELECT w, ARRAY[w] FROM wide w', 'whole');
SELECT probe(query, true) FROM cachemgr_entries;

-- What reaches the client is the same from rows, from stored wire bytes, and without the cache.
\set sum 'TABLE wide \\g |cksum'
:sum
:sum
:sum
:sum
:sum
SET cachemgr.enabled = off;
:sum
RESET cachemgr.enabled;
SELECT clear_cache();

-- As many columns as a result can have.
SELECT format('SELECT %s FROM wide', string_agg(format('id + %s AS c%1$s', g), ', ')) AS q
FROM generate_series(1, 1600) g \gset
SELECT cache_query(:'q', 'columns'), probe(:'q'), uncache_query('columns');

-- The encoding that each shape of data gets.
CREATE TABLE shapes AS
    SELECT g AS ascending, 7 AS constant, NULL::int AS nulls, g / 500 * 1000003 AS runs,
           hashint4(g) & 255 AS narrow, hashint8(g)::int8 * hashint4(-g) AS noise,
           hashint4(g) > 0 AS flag, 'label ' || (hashint4(g) & 3) AS few_texts,
           md5(g::text) AS many_texts, repeat('long ', 100) || g AS long_texts,
           ((hashint4(g) & 4095) / 100.0)::numeric(8, 2) AS price,
           (hashint4(g) & 4095) / 100::float8 AS short_float
    FROM generate_series(1, 2000) g;
ANALYZE shapes;
SELECT cache_query('TABLE shapes', 'shapes'), probe('TABLE shapes', true);
SELECT attname, encodings, bytes < raw_bytes / 2 FROM cachemgr_columns ORDER BY 1;
SET cachemgr.compression = off;
SELECT refresh_query('shapes'), probe('TABLE shapes', true);
SELECT DISTINCT encodings FROM cachemgr_columns ORDER BY 1;
RESET cachemgr.compression;
SELECT clear_cache();

-- A batch whose bounds rule it out is not read.
SET cachemgr.batch_size = 100;
CREATE TABLE sorted AS
    SELECT g AS i, g / 10.0 AS n, date '2020-01-01' + g AS d, lpad(g::text, 4, '0') AS s,
           CASE g WHEN 150 THEN 'NaN' WHEN 250 THEN '-Infinity' ELSE g::float8 END AS f,
           CASE WHEN g > 500 THEN g END AS half, int4send(g * 2000000) AS b, ARRAY[g] AS a,
           (g * 4000000::int8)::oid AS o, make_interval(days => g) AS span
    FROM generate_series(1, 1000) g;
ANALYZE sorted;
SELECT cache_query('TABLE sorted', 'sorted');
SELECT explain('ANALYZE, TIMING OFF, SUMMARY OFF', 'SELECT s FROM sorted WHERE i BETWEEN 250 AND 350');
CREATE FUNCTION batches(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    plan jsonb;
BEGIN
    EXECUTE 'EXPLAIN (ANALYZE, FORMAT JSON) ' || query INTO plan;
    RETURN format('%s, %s skipped', probe(query), plan #> '{0,Plan,Batches Skipped}');
END $$;
SELECT condition, batches('SELECT i FROM sorted WHERE ' || condition)
FROM unnest(ARRAY[
    'i = 100', 'i < 101', 'i <= 101', 'i > 900', 'i >= 900', '900 < i', 'i <> 5', 'i = 0',
    'i < 5000000000', 'i > 900::int2', 'n = 10', 'n > 90.05', 'n < ''NaN''',
    'd < ''2020-02-01''', 'd > timestamp ''2022-06-19 12:00''', 'f > 950',
    'f = ''NaN''', 'f < 0', 'half < 600', 'span = ''1 mon''']) condition;
-- These must be right, whether or not they skip.
SELECT condition, probe('SELECT i FROM sorted WHERE ' || condition)
FROM unnest(ARRAY[
    'i IN (5, 995)', 'i < 5 OR i > 995', 's < ''0100''', 'half IS NULL',
    'half IS NOT NULL', 'b > ''\x70''', 'a > ''{900}''', 'o > 3600000000']) condition;
