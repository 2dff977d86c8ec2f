-- Queries that look alike, or one query under other settings, never share a wrong answer.
\i sql/helpers/setup.sql
\pset format unaligned
\pset tuples_only on

CREATE TABLE t (x int, y int, z int, n numeric, f float8, s text, ts timestamptz, d date,
                i interval, b bytea);
INSERT INTO t VALUES
    (1, 5, 9, 1.0, 0.1, 'a', '2020-01-01 23:30+00', '2020-01-02', '1 day 2 hours', 'ab'),
    (2, 5, 7, 1.00, 1 / 3.0, 'B', '2020-07-01 01:00+00', '2020-07-01', '-1 month', '\x00'),
    (2, NULL, 7, 2, '-0', 'cats', NULL, NULL, NULL, NULL),
    (3, 1, NULL, NULL, 1e16, NULL, NULL, NULL, NULL, NULL);
CREATE TABLE u AS SELECT * FROM (VALUES (1, 1), (2, NULL), (4, 2)) v(x, y);
CREATE TABLE heir () INHERITS (u);
INSERT INTO heir VALUES (9, 9);

-- Each template is cached with the first filling and run with the second, and the other way round.
CREATE FUNCTION tell_apart(template text, one text, other text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    a text := format(template, one);
    b text := format(template, other);
    outcomes text;
BEGIN
    IF helper.rows_of(a) = helper.rows_of(b) THEN
        RETURN 'same answer';
    END IF;
    PERFORM clear_cache(), cache_query(a);
    outcomes := probe(a) || ' ' || probe(b, template ~ 'ORDER BY [^)]*$');
    PERFORM clear_cache(), cache_query(b);
    outcomes := outcomes || ' ' || probe(b) || ' ' || probe(a, template ~ 'ORDER BY [^)]*$');
    RETURN CASE WHEN outcomes ~ '^hit \w+ hit \w+$' THEN 'ok' ELSE outcomes END;
END $$;
CREATE TABLE pairs (template text, one text, other text);
COPY pairs FROM stdin (DELIMITER '~');
SELECT min(%s) FROM t~y~z
SELECT %s(y) FROM t~min~max
SELECT x * %s FROM t~1.0~1.00
SELECT x / %s FROM t~2~2.0
SELECT x, %s::float8 FROM t~'0'~'-0'
SELECT d + interval %s, interval %1$s FROM t~'1 month'~'30 days'
SELECT x AS %s FROM t~a~b
SELECT %s FROM t~x, y~y, x
SELECT %s FROM t~x - y~y - x
SELECT %s FROM t~(f + 1) + 1~f + (1 + 1)
SELECT %s FROM t~s || 'x'~'x' || s
SELECT %s FROM t~coalesce(y, z)~coalesce(z, y)
SELECT %s FROM t~greatest(n, 1.000)~greatest(1.000, n)
SELECT %s(y, z) FROM t~greatest~least
SELECT %s FROM t~nullif(x, 2)~nullif(2, x)
SELECT s::%s FROM t~varchar(1)~varchar(2)
SELECT f::numeric(%s) FROM t~20, 1~20, 2
SELECT CASE %s END FROM t~WHEN x > 1 THEN 1 WHEN x > 0 THEN 2~WHEN x > 0 THEN 2 WHEN x > 1 THEN 1
SELECT (ARRAY[x, y, z])[%s] FROM t~2:~:2
SELECT ARRAY[%s] FROM t~x, y~y, x
SELECT (y > 1) IS %s FROM t~NOT TRUE~FALSE
SELECT %s FROM t~y IS DISTINCT FROM 5~y <> 5
SELECT %s FROM t~ROW(y, z) IS NOT NULL~NOT ROW(y, z) IS NULL
SELECT %s FROM t~(x, y) < (2, 3)~(y, x) < (3, 2)
SELECT x FROM t WHERE x %s 2~<~<=
SELECT x FROM t WHERE %s~x < y~y < x
SELECT x FROM t WHERE x NOT IN (%s)~1, 2~1, 2, NULL
SELECT x FROM t WHERE x > %s ('{1,2}')~ANY~ALL
SELECT x FROM t WHERE x > %s (SELECT x FROM u)~ANY~ALL
SELECT x FROM t WHERE x = 1 %s y = 5~AND~OR
SELECT x FROM t WHERE s %s 'b'~LIKE~ILIKE
SELECT x FROM t WHERE EXISTS (SELECT FROM u WHERE %s.y = 1)~t~u
SELECT upper((s || 'é') COLLATE "%s") FROM t~C~C.utf8
SELECT count(%s) FROM t~x~DISTINCT x
SELECT count(%s) FROM t~*~y
SELECT count(*) %s FROM t~~FILTER (WHERE x > 1)
SELECT array_agg(y ORDER BY y %s) FROM t~NULLS FIRST~NULLS LAST
SELECT percentile_disc(%s) WITHIN GROUP (ORDER BY x) FROM t~0.1~0.9
SELECT sum(x) OVER (%s) FROM t~ORDER BY y~PARTITION BY y
SELECT sum(x) OVER (ORDER BY x %s 1 PRECEDING) FROM t~ROWS~RANGE
SELECT sum(x) OVER (ORDER BY x GROUPS 1 PRECEDING EXCLUDE %s) FROM t~TIES~GROUP
SELECT count(*) FROM t GROUP BY %s~x~s
SELECT count(*) FROM t GROUP BY %s (x, y)~ROLLUP~CUBE
SELECT count(*) FROM t GROUP BY ROLLUP (%s)~x, s~s, x
SELECT count(*) FROM t GROUP BY %s ROLLUP (x), ROLLUP (x)~ALL~DISTINCT
SELECT grouping(%s) FROM t GROUP BY ROLLUP (x, y)~x, y~y, x
SELECT count(*) FROM t WHERE x > 9 %s~~GROUP BY x
SELECT count(*) FROM t %s false~WHERE~HAVING
SELECT %s x FROM t~ALL~DISTINCT
SELECT DISTINCT ON (x) y FROM t ORDER BY x, y %s~ASC~DESC
SELECT x FROM t ORDER BY x %s~ASC~DESC
SELECT x, y FROM t ORDER BY %s~x, y~y, x
SELECT x FROM t ORDER BY x %s 1~LIMIT~OFFSET
SELECT x FROM t ORDER BY x FETCH FIRST 2 ROWS %s~ONLY~WITH TIES
SELECT t.x, u.x FROM t %s JOIN u ON t.x = u.x~INNER~LEFT
SELECT t.x, u.x FROM t %s JOIN u ON t.x = u.x~RIGHT~LEFT
SELECT t.x, u.x FROM t LEFT JOIN u ON t.x = u.x %s u.y = 1~AND~WHERE
SELECT %s FROM t FULL JOIN u USING (x)~x~t.x
SELECT %s.x FROM t a JOIN t b ON a.x < b.x~a~b
SELECT %s FROM t LEFT JOIN (SELECT x, 1 AS one FROM u) s USING (x)~one~1 AS one
SELECT x FROM %s u~~ONLY
SELECT x FROM t %s SELECT x FROM u~UNION~UNION ALL
SELECT x FROM t %s SELECT x FROM u~EXCEPT~INTERSECT
SELECT x FROM %s~t EXCEPT SELECT x FROM u~u EXCEPT SELECT x FROM t
SELECT to_json(r) FROM (SELECT x AS %s FROM t) r~a~b
SELECT json_agg(r) FROM (TABLE u) r(%s)~a, b~b, a
WITH r(%s) AS MATERIALIZED (SELECT x FROM t) SELECT to_json(r) FROM r~a~b
SELECT to_json(r) FROM generate_series(1, 2) WITH ORDINALITY r(%s)~a, b~b, a
SELECT to_json(r) FROM (VALUES (1), (2)) r(%s)~a~b
SELECT to_json(r) FROM (SELECT x AS %s FROM t UNION ALL SELECT x FROM u) r~a~b
SELECT to_json(r) FROM (t JOIN u USING (x)) r(%s)~p~q
SELECT r.* FROM t, json_to_record('{"a": 1, "b": 2}') r(%s int)~a~b
SELECT v FROM t, json_to_record('{"a": 1, "b": 2}') r(%s int), LATERAL (SELECT r.%1$s) s(v)~a~b
SELECT xmlelement(NAME %s, x)::text FROM t~a~b
SELECT xmlforest(x AS %s)::text AS e FROM t~a~b
WITH a AS MATERIALIZED (SELECT x FROM t), b AS MATERIALIZED (SELECT x FROM u) TABLE %s~a~b
\.
SELECT outcome, count(*), string_agg(format(template, one), E'\n') FILTER (WHERE outcome <> 'ok')
FROM pairs, tell_apart(template, one, other) outcome GROUP BY 1;

-- Each query is probed as defined, twice under a setting that changes its answer, and as defined.
CREATE FUNCTION under(setting text, value text, query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    usual text := current_setting(setting);
    old text[] := helper.rows_of(query);
    outcomes text;
BEGIN
    PERFORM clear_cache(), cache_query(query);
    outcomes := probe(query);
    PERFORM set_config(setting, value, true);
    outcomes := concat_ws(' ', outcomes, probe(query), probe(query),
                          CASE WHEN helper.rows_of(query) = old THEN '(same answer)' END);
    PERFORM set_config(setting, usual, true);
    RETURN outcomes || ' ' || probe(query);
END $$;
SET TimeZone = 'UTC';
SET DateStyle = 'ISO, MDY';
SET IntervalStyle = 'postgres';
SET default_text_search_config = 'english';
SET app.k = 1;
CREATE SCHEMA other CREATE TABLE t (x int);
CREATE TABLE settings (setting text, value text, list text);
COPY settings FROM stdin (DELIMITER '~');
TimeZone~Asia/Tokyo~ts
TimeZone~Asia/Tokyo~ts::date
TimeZone~Asia/Tokyo~ts::text
TimeZone~Asia/Tokyo~ts::timetz
TimeZone~Asia/Tokyo~ts < d
TimeZone~Asia/Tokyo~(ts, x) < (d, 0)
TimeZone~Asia/Tokyo~ts < ANY (ARRAY[d])
TimeZone~Asia/Tokyo~CASE d WHEN timestamptz '2020-01-02 00:00+00' THEN 1 END
TimeZone~Asia/Tokyo~ARRAY[ts]::date[]
TimeZone~Asia/Tokyo~extract(hour FROM ts)
TimeZone~Asia/Tokyo~date_trunc('day', ts)::timestamp
TimeZone~Asia/Tokyo~to_char(ts, 'HH24')
TimeZone~Asia/Tokyo~to_json(ts)
TimeZone~Asia/Tokyo~jsonb_object_agg(x, ts)
TimeZone~Asia/Tokyo~tstzrange(ts, NULL)::text
TimeZone~Asia/Tokyo~xmlelement(NAME a, ts)::text
TimeZone~Asia/Tokyo~ts > '2020-01-02'
TimeZone~Asia/Tokyo~extract(epoch FROM make_timestamptz(2020, 1, x, 0, 0, 0))
TimeZone~America/New_York~age(ts, '2019-02-28 20:00+00')
TimeZone~America/New_York~count(*) OVER (ORDER BY coalesce(ts, '2020-01-01 00:30+00') RANGE '182 days 30 minutes' PRECEDING)
TimeZone~America/New_York~extract(epoch FROM ts + interval '3 months')
timezone_abbreviations~India~ts AT TIME ZONE 'IST'
timezone_abbreviations~India~date_trunc('day', ts, 'IST')
DateStyle~German~d::text
DateStyle~German~concat(d, x)
DateStyle~German~t::text
DateStyle~German~array_to_string(ARRAY[d], '')
DateStyle~ISO, DMY~d < '01/02/2020'
IntervalStyle~iso_8601~i::text
IntervalStyle~iso_8601~to_jsonb(i)
IntervalStyle~sql_standard~extract(epoch FROM ('-1 ' || x || ':00')::interval)
extra_float_digits~-5~f::text
extra_float_digits~-5~to_json(f)
extra_float_digits~-5~format('%s', point(x / 3.0, 1))
extra_float_digits~-5~xpath('/a div 3', ('<a>' || chr(48 + x) || '</a>')::xml)
bytea_output~escape~b::text
bytea_output~escape~quote_literal(b)
xmlbinary~hex~xmlelement(NAME a, b)::text
xmloption~document~s::xml::text
xmloption~document~xml_is_well_formed(s)
quote_all_identifiers~on~quote_ident(s)
quote_all_identifiers~on~format('%I', 'a' || x)
default_text_search_config~simple~to_tsvector(s)
default_text_search_config~simple~s @@ 'cat'::tsquery
client_encoding~LATIN1~jsonb_send(to_jsonb(s || chr(233)))
array_nulls~off~(('{NULL,' || x || '}')::text[])[1]
transform_null_equals~on~y = NULL
search_path~other, public~x
app.k~2~x + current_setting('app.k')::int
\.
SELECT setting, list, under(setting, value, format('SELECT %s FROM t', list)) FROM settings;

-- A temporary table shadows the name.
SELECT clear_cache();
SELECT cache_query('SELECT sum(x) FROM t', 'sum');
PREPARE sum AS SELECT sum(x) FROM t;
EXECUTE sum;
CREATE TEMP TABLE t AS SELECT 100 AS x;
SELECT sum(x) FROM t;
DROP TABLE pg_temp.t;
EXECUTE sum;

-- Parameters: equal is not identical, and NULL is neither zero nor empty.
SELECT cache_query('SELECT sum(x) * $1::numeric, $2::text FROM t', 'parameters');
PREPARE p(numeric, text) AS SELECT sum(x) * $1, $2 FROM t;
\pset null (null)
\set all 'EXECUTE p(1.0, ''''); EXECUTE p(1.00, ''''); EXECUTE p(1.0, NULL); EXECUTE p(0, NULL); EXECUTE p(NULL, NULL);'
:all
SET plan_cache_mode = force_generic_plan;
:all
RESET plan_cache_mode;
SELECT entries, hits FROM cachemgr_entries WHERE name = 'parameters';

-- A prepared plan keeps what it folded under older settings, and must not publish that.
\set q 'SELECT max(x) || ('' '' || 0.123456789::float8::text) FROM t'
SELECT cache_query(:'q', 'folded');
PREPARE folded AS :q;
EXECUTE folded;
SET extra_float_digits = -12;
UPDATE t SET x = x;
EXECUTE folded \g /dev/null
:q;
RESET extra_float_digits;
:q;

-- Stored wire bytes, which are sent from the third hit on, follow the output settings.
\set q 'SELECT ts, d, i, b, f, ARRAY[ts], ''é'' || s FROM t WHERE s = ''B'''
\set four ':q; :q; :q; :q;'
SELECT cache_query(:'q', 'wire');
:four
SET TimeZone = 'Asia/Tokyo';
:four
SET DateStyle = 'German';
:q;
SET IntervalStyle = 'iso_8601';
:q;
SET bytea_output = 'escape';
:q;
SET extra_float_digits = -10;
:q;
SELECT entries, misses FROM cachemgr_entries WHERE name = 'wire';

-- And the client's encoding. In LATIN1 the first is one byte, and the second cannot be sent.
CREATE TABLE accents AS VALUES (1, 'é'), (2, '€');
\set e 'SELECT column2 FROM accents WHERE column1 = 1'
\set euro 'SELECT column2 FROM accents WHERE column1 = 2'
SELECT cache_query(:'e', 'e'), cache_query(:'euro', 'euro');
:e; :e; :e; :e; :euro; :euro; :euro; :euro;
SET client_encoding = 'LATIN1';
:e \gset
SELECT ascii(:'column2');
:euro; :euro; :euro; :euro;
RESET client_encoding;
:e; :euro;
