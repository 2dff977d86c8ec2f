-- Each kernel is demanded: with "require", work that is done row by row is an error.
\i sql/helpers/compare.sql

-- Values are far apart, so that none of this can be looked up for each distinct value.
CREATE TYPE mood AS ENUM ('sad', 'calm', 'glad');
CREATE TABLE t AS
SELECT id, (id % 7)::int2 AS small, h / 4 AS i, nullif(h, 5)::int8 * 1000 AS big,
       (h / 100.0)::numeric(12, 2) AS price, round(h / 7000.0, id % 4) AS mixed, h / 7::float8 AS f,
       (h / 7.0)::float4 AS r, id % 3 = 0 AS b, md5(id::text) AS s, md5(h::text)::varchar(40) AS v,
       ('c' || id % 9)::char(4) AS c, 'Label ' || id % 9 AS label,
       left(md5(id::text), 1 + id % 12)::char(12) AS code, md5(id::text)::uuid AS u,
       (enum_range(NULL::mood))[1 + id % 3] AS e, date '2020-01-01' + id % 400 AS d,
       timestamp '2021-03-01' + id * interval '601.5 s' AS ts,
       timestamptz '2021-03-01 00:00Z' + id * interval '601.5 s' AS tz
FROM generate_series(1, 3000) id, hashint4(id) h;
VACUUM ANALYZE t;
SELECT cache_table('t');
SET TimeZone = 'America/New_York';
SET cachemgr.vectorize = require;

SELECT count(*) FROM t WHERE md5(s || id) < '8';
SELECT percentile_disc(0.5) WITHIN GROUP (ORDER BY i) FROM t;

INSERT INTO outcomes
SELECT condition, compare('SELECT count(*) FROM t WHERE ' || condition, 'VectorAgg')
FROM string_to_table($$i > 5; i <= big; price >= 10.5; price < mixed; price > i; f < 0.5; r <> f; b; NOT b;
    b IS NOT TRUE; big IS NULL; i > 0 OR f < 0 AND NOT b; i IN (1, 2, 3); price NOT IN (1.5, 2);
    big IN (1, 2, 3, 4, 5, 6, 7, 8, 9, 10); i BETWEEN 0 AND 1e6; s = 'a'; s <> v; v = 'a'; c = 'c1';
    code <> c; substr(code, 2, 1) = 'a';
    label < 'Label 4'; label IN ('a', 'Label 1'); s LIKE 'a%'; s LIKE '%ab%c'; v NOT LIKE '%a';
    s ILIKE '%AB%'; starts_with(s, 'ab'); label ~ '[1-3]'; u = md5('1')::uuid; e = 'calm'; e > 'sad';
    e IN ('sad', 'glad'); d > '2020-06-01'; d > timestamp '2020-06-01 12:00'; ts < date '2021-03-09';
    tz > now() - interval '1 day'; ts > timestamptz '2021-03-05'; tz > date '2021-03-09';
    small <> 0 AND i / small > 5$$, ';') condition;

INSERT INTO outcomes
SELECT expression, compare(format('SELECT count(%s) FROM t', expression), 'VectorAgg')
FROM string_to_table($$i + id; i - small; big * small; i / 7; i % 7; i / id; -i; abs(big); price * small;
    price + mixed; price * (1 - 0.05); -price; abs(mixed); f * r; f / 3; r + r; floor(f); round(f);
    i::int8; (big / 1000)::int4; i::numeric; i::float8; price::int8; price::float8; f::int8; r::float8;
    b::int; price::numeric(12, 1); round(price); round(mixed, 1); trunc(price, 1); floor(price);
    ceil(price); floor(price / 50); CASE WHEN b THEN price ELSE 0 END; CASE small WHEN 1 THEN s END;
    CASE WHEN i > 0 THEN 'up' ELSE 'down' END; coalesce(big, i); nullif(i, 3); length(s); upper(label);
    d + id; d - date '2020-01-01'; d::timestamp; extract(year FROM d); date_trunc('month', d);
    date_trunc('hour', ts); date_trunc('day', tz); date_trunc('month', tz); date_trunc('day', tz, 'CET');
    extract(hour FROM tz); extract(dow FROM tz); extract(epoch FROM tz); date_part('minute', ts);
    date_bin('15 min', tz, '2001-01-01'); to_timestamp(floor(extract(epoch FROM tz) / 300) * 300);
    ts::date; tz::date; tz AT TIME ZONE 'Asia/Tokyo'; ts + interval '1 day'; tz - interval '1 hour';
    to_char(tz, 'YYYY-MM-DD')$$, ';') expression;

INSERT INTO outcomes
SELECT query, compare(query, 'VectorAgg')
FROM string_to_table($$
    SELECT count(*), count(big), sum(i), sum(big), sum(price), sum(mixed), sum(f), sum(r) FROM t;
    SELECT avg(small), avg(big), avg(price), avg(f), min(i), max(price), min(f), max(tz), min(s) FROM t;
    SELECT e, sum(price) FILTER (WHERE b), count(DISTINCT s), count(DISTINCT small) FROM t GROUP BY 1;
    SELECT label, c, b, d, count(*) FROM t GROUP BY 1, 2, 3, 4;
    SELECT u, s, price, f, count(*) FROM t GROUP BY 1, 2, 3, 4;
    SELECT i / 1000, sum(price) FROM t GROUP BY 1 HAVING sum(price) > 0;
    SELECT DISTINCT e, label FROM t;
    SELECT o.e, sum(t.price) FROM t JOIN t o ON o.id = t.small GROUP BY 1 ORDER BY 2 LIMIT 2$$, ';') query;

-- The same kernels work on a cached query's result.
SELECT cache_query('SELECT s, label, price, i FROM t WHERE md5(s) > ''1''', 'result', lazy => true);
SET cachemgr.vectorize = force;
SELECT uncache_table('t'), refresh_query('result');
SET cachemgr.vectorize = require;
INSERT INTO outcomes
SELECT query, compare(query, node)
FROM (VALUES ('SELECT label, sum(price * 2) FROM t WHERE md5(s) > ''1'' AND i > 0 GROUP BY 1', 'VectorAgg'),
             ('SELECT s FROM t WHERE md5(s) > ''1'' ORDER BY price LIMIT 5', 'VectorTop')) q (query, node);

TABLE summary;
SELECT * FROM outcomes WHERE outcome <> 'same';
