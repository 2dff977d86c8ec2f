-- A cached table of awkward values, and a grammar of random expressions over it.
-- To search further, run a test in an empty database with psql -v seed=0.7 -v scale=20.
\i sql/helpers/compare.sql
\set ECHO none
\if :{?seed}
\else
\set seed 0.1
\set scale 1
\endif
SET TimeZone = 'UTC';
SET DateStyle = 'ISO';
CREATE TYPE mood AS ENUM ('sad', 'glad');
ALTER TYPE mood ADD VALUE 'calm' BEFORE 'glad';
CREATE DOMAIN amount AS numeric CHECK (VALUE <> 424242);
CREATE DOMAIN tally AS int;
CREATE COLLATION english FROM "en-x-icu";
CREATE COLLATION turkish FROM "tr-x-icu";
\if :has_icu
CREATE COLLATION caseless (provider = icu, locale = 'en-u-ks-level2', deterministic = false);
\else
CREATE COLLATION caseless FROM english;
\endif

-- Each part of 300 rows has its own character: 0 is constant, 1 has runs, 2 ascends, 3 is small
-- and has NULLs, 4 is wide, 5 is all NULL, 6 has the milder edges and 7 the limits of each type.
CREATE FUNCTION helper.number(id int, salt int) RETURNS bigint LANGUAGE sql IMMUTABLE
RETURN CASE id / 300 WHEN 0 THEN salt WHEN 1 THEN id / 40 - 10 WHEN 2 THEN id
                     WHEN 3 THEN nullif(hashint4(id * 31 + salt) % 12, 7)
                     WHEN 4 THEN hashint4(id * 31 + salt) % 30000 END;
CREATE FUNCTION helper.value(id int, salt int, usual anyelement, edges anyarray, limits anyarray)
RETURNS anyelement LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE id / 300 WHEN 6 THEN edges[abs(hashint4(id * 31 + salt)) % (cardinality(edges) + 1)]
                         WHEN 7 THEN limits[abs(hashint4(id * 31 + salt)) % (cardinality(limits) + 1)]
                         ELSE usual END
$$;

CREATE TABLE t AS
SELECT id, id / 300 AS part,
       helper.value(id, 1, a::int2, '{0,1,-1,181,182,-128}', '{32767,-32768,32766,0,-1}') AS i2,
       helper.value(id, 2, b::int4, '{0,1,-1,46340,46341,32768}',
                    '{2147483647,-2147483648,2147483646,-1,1}') AS i4,
       helper.value(id, 3, c * abs(a), '{0,-1,3037000499,-3037000500,9007199254740993,4999999999999999}',
                    '{9223372036854775807,-9223372036854775808,4611686018427387904,-1,1}') AS i8,
       helper.value(id, 4, b * 0.25, '{0,0.5,-0.5,1.5,2.5,-2.5,0.05,99.99}',
                    '{9999999999999999.99,-9999999999999999.99,0.01,2147483647.5}')::numeric(18, 2) AS price,
       helper.value(id, 5, round(c / 8.0, abs(a)::int % 4),
                    '{1,1.0,1.00,0,0.000,-2.5,-2.50,1e-9,123456789.5,1e5}',
                    '{NaN,Infinity,-Infinity,1e-18,1e-19,1e30,9223372036854775807,
                      -9223372036854775808,0.999999999999999999,922337203685477580.7}') AS n,
       helper.value(id, 6, (a / 10.0)::float4, '{0,-0,0.5,1.5,2.5,16777216,0.1}',
                    '{NaN,Infinity,-Infinity,3.4e38,1e-45,1.2e-38,-0}') AS f4,
       helper.value(id, 7, (c / 100.0)::float8, '{0,-0,0.5,-1.5,2.5,0.1,1e15,2147483647.5}',
                    '{NaN,Infinity,-Infinity,1.7e308,5e-324,1e-300,9.223372036854775807e18,-0}') AS f8,
       helper.value(id, 8, a % 3 = 0, '{t,f}', '{t}') AS b,
       helper.value(id, 9, 'k' || b || CASE WHEN id / 300 = 4 THEN md5(id::text) ELSE '' END,
                    '{"",a,A,"a ","a  "," ",ab,aB,%,_,"a\\b",1,12}',
                    ARRAY['é', 'É', U&'e\0301', 'ß', 'İ', 'ı', 'I', 'i', U&'\212A1', '日本', E'a\t',
                          repeat('ab', 3000), repeat('Ab', 600) || 'é']) AS s,
       helper.value(id, 10, 'v' || a % 7, '{"",a,"a ",A,k1}', '{é,"é ",z}')::varchar(8) AS v,
       helper.value(id, 11, 'c' || c % 5, ARRAY['', 'a', 'a ', ' a', E'a\t'], '{é,abcd,A}')::char(4) AS c,
       helper.value(id, 12, 'c' || a % 5, ARRAY['', ' ', 'a', 'a ', 'a  ', E'a\t'], '{é,"é "}')::bpchar AS padded,
       helper.value(id, 13, 'K' || a % 9, '{a,A,b,B,"",Z}', '{é,e,E,f}') COLLATE english AS icu,
       helper.value(id, 14, 'K' || b % 9, '{a,A,b,B,"",k1}', '{é,É,e,E}') COLLATE caseless AS ci,
       helper.value(id, 15, md5(a::text)::uuid, '{00000000-0000-0000-0000-000000000000}',
                    '{ffffffff-ffff-ffff-ffff-ffffffffffff,00000000-0000-0000-0000-000000000001}') AS u,
       helper.value(id, 16, (enum_range(NULL::mood))[1 + abs(c) % 3], '{calm,glad}', '{sad}') AS e,
       (a * 1.5)::amount AS dn, b::tally AS di,
       helper.value(id, 17, date '2021-03-10' + a::int,
                    '{2000-01-01,1999-12-31,2020-02-29,2018-11-04,2011-12-30,1883-11-18}',
                    '{infinity,-infinity,4713-01-01 BC,5874897-12-31,294276-12-31,0001-01-01}') AS d,
       helper.value(id, 18, timestamp '2021-03-14' + (b % 600) * interval '7 min 0.25 s',
                    '{2021-03-14 02:30,2021-11-07 01:30,1999-12-31 23:59:59.999999,2000-01-01,
                      1969-12-31 23:59:59.5,2018-11-04 00:30,2011-12-30 12:00}',
                    '{infinity,-infinity,4713-01-01 BC,294276-12-31 23:59:59,0001-01-01}') AS ts,
       helper.value(id, 19, timestamptz '2021-11-03' + c * interval '8 min 1 s',
                    '{2021-03-14 07:00Z,2021-03-14 06:59:59.999999Z,2021-11-07 05:30Z,
                      2021-11-07 06:30Z,2021-10-02 15:30Z,2018-11-04 03:00Z,2011-12-30 10:00Z}',
                    '{infinity,-infinity,4713-01-01 BC,294276-12-31 23:59:59Z,1883-11-18 17:00Z}') AS tz,
       helper.value(id, 20, a * interval '1 hour', '{1 day,24 hours,1 mon,30 days}', '{-1 year}') AS span
FROM generate_series(0, 2399) id,
     LATERAL (SELECT helper.number(id, 3) AS a, helper.number(id, 5) AS b, helper.number(id, 2) AS c) x;
ALTER TABLE t SET (autovacuum_enabled = off);
VACUUM ANALYZE t;
SET cachemgr.batch_size = 100;
SELECT cache_table('t') \gset
SET cachemgr.vectorize = force;

-- In a rule, <kind> stands for any rule of that kind. A leaf is a rule with no <kind> but constants.
CREATE TABLE helper.rules (kind text, number int, rule text, is_leaf boolean);
CREATE INDEX ON helper.rules (kind);
CREATE PROCEDURE rules(kind text, list text) LANGUAGE sql AS $$
    INSERT INTO helper.rules
    SELECT kind, number, btrim(rule, E' \n'), rule !~ '<[a-z]+>'
    FROM string_to_table(list, ';') WITH ORDINALITY r (rule, number)
$$;

CREATE FUNCTION expand(template text, depth int) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    wanted text;
    choices text[];
BEGIN
    LOOP
        wanted := substring(template FROM '<(\w+)>');
        EXIT WHEN wanted IS NULL;
        SELECT coalesce(array_agg(rule ORDER BY number) FILTER (WHERE is_leaf = (depth <= 0)),
                        array_agg(rule ORDER BY number))
        INTO STRICT choices FROM helper.rules WHERE kind = wanted;
        template := overlay(template
            PLACING expand(choices[1 + floor(random() * cardinality(choices))],
                           depth - 1 - (random() < 0.3)::int)
            FROM strpos(template, '<' || wanted || '>') FOR length(wanted) + 2);
    END LOOP;
    RETURN template;
END $$;

CALL rules('INT', $$1; 2; 3; 7; 10; (-1); (-4); 300; 65536; 2147483647; 4000000000; 3::int2$$);
CALL rules('NUM', $$1.0; 0.5; 2.50; (-0.25); 3::numeric; 0.001; 300::numeric; 1e-17; 1e17; 0.3$$);
CALL rules('FLT', $$0.5::float8; 3::float4; '-0'::float8; 1e300::float8; 'NaN'::float8; 0.1::float4$$);
CALL rules('STR', $$''; 'a'; 'a '; 'A'; 'k5'; 'K3'; 'c2'; 'v3'; 'é'; 'k700'$$);
CALL rules('PAT', $$'a%'; '%a'; '%'; ''; 'k1%'; 'K%1%'; '%ab%ab%'; '_'; 'a_'; '%\%'; 'a\\%'; '%é'; 'a %';
                    '%i%'; 'k%a%0'; 'a'; '%e1%'$$);
CALL rules('CMP', '=; <>; <; <=; >; >=');
CALL rules('UNIT', $$'second'; 'minute'; 'hour'; 'day'; 'week'; 'month'; 'quarter'; 'year'; 'century'$$);
CALL rules('FIELD', 'epoch; second; minute; hour; day; dow; doy; week; month; year; isoyear; julian');
CALL rules('ZONE', $$'UTC'; 'America/New_York'; 'Australia/Lord_Howe'; 'Asia/Kathmandu'; 'EST'; 'MSK';
                     'America/Sao_Paulo'; 'Pacific/Apia'; 'UTC+3'; 'Europe/London'$$);
CALL rules('SPAN', $$interval '15 min'; interval '1 day'; interval '7 hours 0.5 s'; interval '36 hours'$$);
CALL rules('FORMAT', $$'YYYY-MM'; 'YYYY-MM-DD HH24'; 'HH24:MI'; 'Dy TZ OF'; 'SSSS'; 'IW J'; 'DD am'$$);
CALL rules('WHEN', $$date '2021-11-07'; timestamp '2021-11-07 01:30'; timestamp '2021-03-14 02:30';
                     timestamptz '2021-03-14 07:00Z'; timestamptz '2021-11-07 05:45Z'; date '2021-03-14';
                     timestamptz '2021-03-12 12:00Z'; timestamp 'infinity'; date '5000000-01-01'$$);
-- No equality: the planner tests it after other conditions, whose errors a skipped batch never raises.
CALL rules('ROWS', 'true; part < 7; part < 6; part < 5; part IN (3, 5); part IN (3, 6); part IN (4, 5);
                    part IN (5, 6); part IN (1, 2); part < 7 AND id % 7 = 0; part > 6');
CALL rules('int', $$i2; i4; i8; di; id; i4; (<int> + <int>); (<int> - <int>); (<int> * <int>);
    (<int> + <INT>); (<int> * <INT>); (<int> / <INT>); (<int> % <INT>); (<int> / <int>);
    (<int> % nullif(<int>, 0)); (- <int>); abs(<int>); <int>::int2; <int>::int4; <int>::int8;
    <num>::int4; <num>::int8; <flt>::int4; <flt>::int8; <bool>::int; length(<str>); (<date> - <date>);
    coalesce(<int>, <int>); nullif(<int>, <INT>); greatest(<int>, <int>); (<int> & 5);
    (CASE WHEN <bool> THEN <int> ELSE <int> END); (CASE WHEN <bool> THEN 1 WHEN <bool> THEN -2 END);
    (CASE <int> WHEN 1 THEN <int> WHEN 3 THEN 9 ELSE <int> END);
    (CASE WHEN i4 <> 0 THEN <int> / i4 ELSE 0 END)$$);
CALL rules('num', $$price; n; dn; n; (<num> + <num>); (<num> - <num>); (<num> * <num>); (<num> * <NUM>);
    (<NUM> - <num>); (<num> + <int>); (<num> / <NUM>); (<num> % <NUM>); (- <num>); abs(<num>);
    round(<num>); round(<num>, 1); round(<num>, 5); round(<num>, -1); trunc(<num>); trunc(<num>, 1);
    floor(<num>); ceil(<num>); floor(<num> / <NUM>); ceil(<num> / <NUM>); round(<num> / <NUM>);
    trunc(<num> / <NUM>); <int>::numeric; <num>::numeric(10, 1); <num>::numeric(30, 18);
    <num>::numeric(7, -2); <num>::amount; coalesce(<num>, <NUM>); coalesce(<num>, <num>);
    nullif(<num>, <NUM>); (CASE WHEN <bool> THEN <num> ELSE <num> END); sign(<num>);
    (CASE WHEN <bool> THEN <NUM> ELSE <NUM> END); (CASE WHEN <bool> THEN <num> END);
    extract(<FIELD> FROM <ts>); extract(<FIELD> FROM <tz>); extract(year FROM <date>)$$);
CALL rules('flt', $$f4; f8; (<flt> + <flt>); (<flt> - <flt>); (<flt> * <flt>); (<flt> / <flt>);
    (<flt> * <FLT>); (<flt> + <FLT>); (- <flt>); abs(<flt>); floor(<flt>); ceil(<flt>); round(<flt>);
    trunc(<flt>); <int>::float8; <num>::float8; <flt>::float8; <flt>::float4; <int>::float4;
    coalesce(<flt>, <FLT>); nullif(<flt>, 0); (CASE WHEN <bool> THEN <flt> ELSE <flt> END);
    date_part('epoch', <tz>); date_part('hour', <ts>); date_part('dow', <tz>)$$);
CALL rules('str', $$s; v; c; padded; s; lower(<str>); upper(<str>); left(<str>, 2); btrim(<str>);
    (<str> || <str>); substr(<str>, 2, 3); <int>::text; <num>::text; <str>::varchar(2); <str>::char(3);
    coalesce(<str>, <STR>); nullif(<str>, <STR>); (CASE WHEN <bool> THEN <str> ELSE <str> END);
    (CASE WHEN <bool> THEN 'x' WHEN <bool> THEN 'y' ELSE 'x' END); (CASE e WHEN 'sad' THEN <str> END);
    (CASE <str> WHEN 'a' THEN 'first' WHEN 'c2' THEN <str> END);
    to_char(<tz>, <FORMAT>); to_char(<ts>, <FORMAT>)$$);
CALL rules('date', $$d; <ts>::date; <tz>::date; (<date> + 30); (<date> - i2); coalesce(<date>, <date>)$$);
CALL rules('ts', $$ts; <date>::timestamp; <tz>::timestamp; (<tz> AT TIME ZONE <ZONE>);
    date_trunc(<UNIT>, <ts>); date_bin(<SPAN>, <ts>, '2021-03-14 00:07'); (<ts> + <SPAN>);
    (<ts> - <SPAN>); (<ts> + interval '1 mon'); (CASE WHEN <bool> THEN <ts> END)$$);
CALL rules('tz', $$tz; <ts>::timestamptz; <date>::timestamptz; (<ts> AT TIME ZONE <ZONE>);
    date_trunc(<UNIT>, <tz>); date_trunc(<UNIT>, <tz>, <ZONE>); date_bin(<SPAN>, <tz>, '2001-01-01Z');
    (<tz> + <SPAN>); (<tz> - <SPAN>); to_timestamp(floor(extract(epoch FROM <tz>) / 300) * 300)$$);
CALL rules('bool', $$b; (NOT b); (i4 <CMP> <INT>); (i8 <CMP> <INT>); (n <CMP> <NUM>); (price <CMP> <NUM>);
    (f8 <CMP> <FLT>); (f4 <CMP> <FLT>); (s <CMP> <STR>); (c <CMP> <STR>); (padded <CMP> <STR>);
    (v <CMP> <STR>); (icu <CMP> <STR>); (ci <CMP> <STR>); (e <CMP> 'calm'); (di <CMP> <INT>);
    (dn <CMP> <NUM>); (u <CMP> md5('3')::uuid); (span <CMP> '1 day'); (d <CMP> <WHEN>);
    (ts <CMP> <WHEN>); (tz <CMP> <WHEN>); (s LIKE <PAT>); (icu ILIKE <PAT>); (n IS NULL);
    (ci IN (<STR>, <STR>)); (e IN ('sad', 'glad')); (s COLLATE english <CMP> <STR>);
    (<int> <CMP> <int>); (<int> <CMP> <INT>); (<num> <CMP> <num>); (<NUM> <CMP> <num>);
    (<flt> <CMP> <flt>); (<str> <CMP> <str>); (<str> = <STR>); (<ts> <CMP> <WHEN>); (<WHEN> <CMP> <tz>);
    (<date> <CMP> <tz>); (<bool> AND <bool>); (<bool> OR <bool>); (<bool> OR <bool> AND <bool>);
    (NOT <bool>); (<bool> IS NOT TRUE); (<bool> IS UNKNOWN); (<bool> = <bool>); (<int> IS NULL);
    (<str> IS NOT NULL); (<num> IS DISTINCT FROM <num>); (<int> IN (<INT>, <INT>, NULL));
    (<int> NOT IN (<INT>, <INT>)); (<int> IN (1, 2, 3, 5, 8, 13, 21, 34, 55, -1, 610));
    (<num> IN (<NUM>, <NUM>, 1)); (<num> NOT IN (<NUM>, 'NaN')); (<str> IN (<STR>, <STR>));
    (<flt> IN (0, 0.5, 'NaN')); (<int> = ANY ('{}')); (<int> <> ALL ('{NULL}')); (<str> LIKE <PAT>);
    (<str> NOT LIKE <PAT>); (<str> ILIKE <PAT>); (<str> COLLATE english NOT ILIKE <PAT>);
    (<str> COLLATE turkish ILIKE <PAT>); starts_with(<str>, <STR>); (i4 <> 0 AND <int> / i4 > 1);
    (i2 = 0 OR <num> / i2 < 2)$$);
CALL rules('any', '<int>; <int>; <num>; <num>; <num>; <flt>; <str>; <bool>; <date>; <ts>; <tz>');
SELECT setseed(:seed) \gset
\set ECHO all
