-- Division, substrings, lists, extremes, durations and patterns, on values at their edges.
\i sql/helpers/compare.sql

CREATE FUNCTION pick(choices text[], seed int) RETURNS text LANGUAGE sql
RETURN choices[1 + abs(hashint4(seed) % cardinality(choices))];
CREATE FUNCTION items(list text) RETURNS SETOF text LANGUAGE sql AS $$
    SELECT btrim(item, E' \n') FROM string_to_table(list, ';') item
$$;

-- The first batches are tame, so that kernels take them. The last have the values that they refuse.
CREATE TABLE t AS
SELECT id, id % 13 - 6 AS k, nullif(h % 40, 7) AS i, h::int8 * id AS big,
       (nullif(h, 0) % (10 ^ (id % 10))::int8 / 100.0)::numeric(14, 2) AS price,
       CASE WHEN wild THEN pick('{NaN,Infinity,-Infinity,1e30,1e-25,0.000,NULL,9223372036854775807}', h)::numeric
            ELSE round(h % 200 / 8.0, id % 4) END AS mixed,
       pick('{0,-0,NaN,Infinity,-Infinity,0.1,1.5,2,NULL}', h)::float8 AS f,
       pick('{0,-0,NaN,0.1,1.5,2,NULL}', h + 1)::float4 AS r,
       CASE WHEN wild THEN pick('{-2147483648,-2147483647,2147483647,0,NULL}', h)::int ELSE h % 9 END AS n,
       s, s COLLATE "C" AS bytes, pick(E'{a,"a ","",b,é,"a\t",NULL," a"}', h)::char(3) AS c,
       pick('{a,"a ","",b,é,NULL}', h + 2)::varchar(5) AS v,
       CASE WHEN wild THEN pick('{4713-01-01 BC,294276-12-31,2000-01-01,NULL}', h)::timestamp
            ELSE timestamp '2021-03-01' + h * interval '1.001 ms' END AS ts,
       CASE WHEN wild THEN pick('{infinity,-infinity,2000-01-01,NULL}', h)::timestamptz
            ELSE timestamptz '2021-03-01 00:00Z' + h * interval '1.000001 s' END AS tz
FROM generate_series(1, 320) id, hashint4(id) h, LATERAL (SELECT id > 256 AS wild) w,
     LATERAL (SELECT pick('{"",a,Ab,",",_,%,"\\",I,@[`z}', h) ||
                     pick(CASE WHEN id > 128 THEN '{é,ß,İ,日本,😀,"",",É"}' ELSE '{"",b,",,"}' END::text[], h + 1) ||
                     left(md5(id::text), id % 19) || pick('{"",",",Z," ",a,b,c,d,NULL}', h + 2) AS s) s;
VACUUM ANALYZE t;
SELECT cache_table('t');
CALL recache('t', 64, true);
SET cachemgr.vectorize = force;

-- As a group key, an expression shows its value for each row.
CREATE PROCEDURE try(expressions text[]) LANGUAGE sql AS $$
    INSERT INTO outcomes
    SELECT e, compare(format('SELECT id, %s, count(*) FROM t GROUP BY 1, 2', e), 'VectorAgg')
    FROM unnest(expressions) e
$$;
CREATE FUNCTION combine(forms text, arguments text = '-') RETURNS text[] LANGUAGE sql
RETURN ARRAY(SELECT replace(form, '?', argument) FROM items(forms) form, items(arguments) argument);

CALL try(combine('price / ?; mixed / ?; big / ?::numeric; round(price / ?, 2); floor(mixed / ?)',
                 '1; 100; 1024; 0.5; 0.00025; 10000; 2.500; 1e12; 3; (-4); 0'));
CALL try(combine('round(price / nullif(i, 0), ?); round(mixed / id, ?); trunc(big / (id / 10.0), ?)',
                 '0; 1; 6; 17; -1'));
CALL try(combine('ceil(price / id); round(i / 2.0); round(price / i, 1); price / 8 / 5; price / 4 + price'));

CALL try(combine('left(s, ?); right(s, ?); substr(s, ?); substr(s, ?, 3); substr(s, n, ?); split_part(s, '','', ?)',
                 '0; 2; -2; k; n; 2147483647; (-2147483648)::int'));
CALL try(combine($$lower(?); upper(?); split_part(?, v, 2); split_part(?, 'é', 1); upper(left(?, 2))$$,
                 's; bytes; c; s COLLATE "tr-x-icu"'));

CALL try(combine($$mixed ? (0, 1.0, 1.50, 2.125, -3, 4, 5, 6, 7, 1e30, 'NaN');
    price ? (0, 0.010, 0.015, -0.03, 1, 2, 3, 4, 5, NULL); i ? (1, 2.0, 2.5, 3, 4, 5, 6, 8, 9, 10);
    i ? (1, 2, 3, 4, 5, 6, 8, 9, 4294967306, NULL); f ? (0, 'NaN', 0.1, 3, 4, 5, 6, 7, 8, 'Infinity');
    r ? ('-0', 'NaN', 0.1, 1.5, 4, 5, 6, 7, 8, 9); c ? ('a  ', '', 'é', 'd', 'e', 'f', 'g', 'h', 'i', 'j');
    v ? ('a ', '', 'é', 'd', 'e', 'f', 'g', 'h', 'i', NULL); v::bpchar ? ('a', 'd', 'e', 'f', 'g', 'h', 'i', 'j', 'k');
    left(s, 1) ? ('a', '', 'é', '_', 'e', 'f', 'g', 'h', 'i', 'j')$$, 'IN; NOT IN'));
CALL try(combine('s = ANY (?); c <> ALL (?); f = ALL (?); mixed <> ANY (?); f <> ALL (?)',
                 $$'{}'; '{NULL}'; NULL; '{{0,2},{1.5,NULL}}'$$));

CALL try(combine($$?(i, n, NULL); ?(i, big); ?(price, mixed); ?(mixed, 1.0, 2); ?(price, 0); ?(f, r);
    ?(f, 0); ?(bytes, 'a'); ?(c, 'a'); ?(ts, '2021-03-01'); ?(tz, '2021-03-01')$$, 'greatest; least'));
CALL try(combine($$extract(epoch FROM ?); date_part('epoch', ?); extract(epoch FROM ?) / 60;
    round(extract(epoch FROM ?) / 3600, 2)$$,
    $$ts - '2021-03-01'; '1999-12-31' - ts; ts - '4713-01-01 BC'; tz - '2021-03-01';
    CASE WHEN id <= 256 THEN tz END - ts$$));

CALL try(combine($$bytes < ?; bytes >= ?; c COLLATE "C" <= ?$$, $$''; 'a'; 'a '; 'é'; left(s, 9)$$));
CALL try(combine('s LIKE ?; bytes NOT ILIKE ?; c LIKE ?',
    $$'_'; '___'; '_é%'; '%_本_%'; '%__'; '%a_'; '\_%'; '%\%_%'; '\\_%'; 'a\'; '%\é%'; 'é_%' ESCAPE 'é'$$));

-- In filters and aggregates' arguments.
INSERT INTO outcomes
SELECT query, compare(query, 'VectorAgg')
FROM unnest(combine('SELECT k, min(?), max(?), count(DISTINCT ?) FROM t GROUP BY 1',
                    'bytes; c COLLATE "C"; upper(bytes); right(bytes, k); price / 8') ||
            combine('SELECT k, sum(?), avg(?) FROM t WHERE id <= 256 AND ? > -1 GROUP BY 1',
                    $$price / 100; round(price / id, 3); greatest(price, mixed); least(mixed, 0);
                    extract(epoch FROM tz - '2021-03-01')$$) ||
            combine('SELECT count(*) FROM t WHERE ?',
                    $$k > 0 AND split_part(s, ',', k) = ''; k >= 0 AND substr(s, 1, k) LIKE '_b%';
                    i <> 0 AND round(price / i, 1) > 0; k < 0 OR substr(s, 2, k) NOT IN ('b', 'é')$$)) query;

INSERT INTO outcomes
SELECT query, compare(query, ordered => true)
FROM unnest(combine('SELECT id, price / 8, left(s, k) FROM t ORDER BY ?, id LIMIT 40',
                    'bytes; bytes DESC NULLS LAST; c COLLATE "C"; lower(bytes) DESC')) query;

SELECT * FROM summary;
SELECT * FROM mismatches;
