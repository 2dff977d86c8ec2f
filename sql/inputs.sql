-- A definition has an entry for each set of inputs: parameters, row security and time.
\i sql/helpers/setup.sql
SET client_min_messages = warning;
\pset format unaligned
\pset fieldsep ' | '
\pset tuples_only on

CREATE TABLE sale (id int, shop int, kind varchar(9), price numeric, at timestamptz);
INSERT INTO sale SELECT i, i % 10, 'k' || i % 4, i % 13, now() - i * interval '5 minutes'
FROM generate_series(1, 4000) i;
ANALYZE sale;
CREATE VIEW counters AS SELECT name, entries, hits, misses FROM cachemgr_entries ORDER BY name;

-- The outcome of each query in turn, with each value in place of %s.
CREATE FUNCTION each(query text, VARIADIC fillings text[]) RETURNS text LANGUAGE sql AS
$$ SELECT string_agg(probe(replace(query, '%s', filling)), ' ') FROM unnest(fillings) filling $$;

-- Literals.
SELECT cache_query('SELECT sum(price) FROM sale WHERE shop = $1 AND kind = $2', 'total');
TABLE counters;
SELECT each('SELECT sum(price) FROM sale WHERE kind = ''k1'' AND shop = %s', '1', '1', '3', '3', '1', 'NULL', 'NULL');
SELECT each('SELECT sum(price) FROM sale WHERE kind = ''k1'' AND shop = %s', '1::int2', '1::int8', '''1''', '3 - 2');
SELECT each('SELECT sum(price) FROM sale WHERE kind = %s AND shop = 1', '''k1''::text', '''k1''::varchar');
-- Too large for the definition's own parameter type.
SELECT each('SELECT sum(price) FROM sale WHERE kind = ''k1'' AND shop = %s', '4294967297', '4294967297');
TABLE counters;

-- Bound parameters share those entries, whatever their types and places.
PREPARE narrow (smallint, varchar) AS SELECT sum(price) FROM sale WHERE shop = $1 AND kind = $2;
PREPARE wide (text, bigint) AS SELECT sum(price) FROM sale WHERE shop = $2 AND kind = $1;
PREPARE untyped AS SELECT sum(price) FROM sale WHERE shop = $1 AND kind = $2;
PREPARE mixed (int) AS SELECT sum(price) FROM sale WHERE shop = $1 AND kind = 'k1';
PREPARE on_top (int) AS SELECT sum(price) + 1 FROM sale WHERE shop = $1 AND kind = 'k1';
CREATE VIEW prepared AS SELECT each('EXECUTE %s', $$narrow(1, 'k1')$$, $$wide('k1', 3)$$, $$untyped(1, 'k1')$$,
                                    'mixed(3)', 'on_top(1)', 'on_top(3)');
SET plan_cache_mode = force_custom_plan;
TABLE prepared;
SET plan_cache_mode = force_generic_plan;
TABLE prepared;
SELECT each('EXECUTE mixed(%s)', '5', '5', '1'), each('EXECUTE on_top(%s)', '7', '7', '5');
-- The server changes from custom plans to a generic one after five executions.
RESET plan_cache_mode;
PREPARE fresh (int) AS SELECT sum(price) FROM sale WHERE shop = $1 AND kind = 'k1';
DO $$ BEGIN FOR i IN 1..12 LOOP EXECUTE format('EXECUTE fresh(%s)', 1 + i % 4 * 2); END LOOP; END $$;
TABLE counters;

-- A variable of a function is a parameter too.
CREATE FUNCTION total_of(wanted bigint) RETURNS numeric LANGUAGE plpgsql AS
$$ BEGIN RETURN (SELECT sum(price) FROM sale WHERE shop = wanted AND kind = 'k1'); END $$;
SELECT each('SELECT total_of(%s)', '1', '3');

-- params.
SELECT * FROM explain_cache('SELECT sum(price) FROM sale WHERE shop = $1 AND kind = $2', '{2,k2}');
SELECT refresh_query('total', '{2,k2}');
SELECT * FROM explain_cache('SELECT sum(price) FROM sale WHERE shop = $1 AND kind = $2', '{2,k2}');
SELECT probe($$EXECUTE narrow(2, 'k2')$$);
SELECT * FROM explain_cache('SELECT sum(price) FROM sale WHERE shop = $1 AND kind = $2');
SELECT refresh_query('total', '{2}');
SELECT refresh_query('total', '{two,k2}');
SELECT bool_and(matches) FROM verify_cache();

-- A list of any length is one input.
SELECT clear_cache(), cache_query('SELECT count(*) FROM sale WHERE shop = ANY ($1)', 'list');
SELECT each('SELECT count(*) FROM sale WHERE shop %s', 'IN (1, 2, 3)', 'IN (3, 2, 1, 1)', $$= ANY ('{2,1,3}'::int8[])$$,
            '= 1', 'IN (1)', 'IN (1, NULL)', $$= ANY ('{}')$$, '= ANY (NULL)');
PREPARE three (int2, int4, int8) AS SELECT count(*) FROM sale WHERE shop IN ($1, $2, $3);
PREPARE as_array (int[]) AS SELECT count(*) FROM sale WHERE shop = ANY ($1);
SET plan_cache_mode = force_generic_plan;
SELECT each('EXECUTE %s', 'three(2, 3, 1)', 'three(1, 1, 1)', $$as_array('{3,1,2}')$$, $$as_array('{4}')$$);
RESET plan_cache_mode;

-- Equal values that print differently are different inputs.
SELECT clear_cache(), cache_query('SELECT max(price * $1) FROM sale', 'scaled');
SELECT each('SELECT max(price * %s) FROM sale', '1.0', '1.00', '1.0');

-- One parameter in two places, and an optional filter.
SELECT clear_cache(), cache_query('SELECT count(*) FROM sale WHERE shop = $1 OR id = $1', 'twice');
SELECT each('SELECT count(*) FROM sale WHERE shop = 1 OR id = %s', '1', '1', '2', '2', '1');
SELECT clear_cache(), cache_query('SELECT count(*) FROM sale WHERE $1::int IS NULL OR shop = $1', 'optional');
SELECT each('SELECT count(*) FROM sale WHERE %s::int IS NULL OR shop = %s', '1', 'NULL', '1', 'NULL');

-- An input that raises is no error if the query would never have computed it.
SELECT clear_cache(), cache_query($$SELECT sum(CASE WHEN id < 0 THEN current_setting('app.absent')::int END) FROM sale$$,
                                  'guarded', lazy => true);
SELECT probe($$SELECT sum(CASE WHEN id < 0 THEN current_setting('app.absent')::int END) FROM sale$$);

-- generalize: the sample fills the first entry. Constants outside comparisons stay.
SELECT clear_cache(), cache_query($$SELECT id + 1 FROM sale WHERE shop IN (1, 2) AND kind = 'k1' AND price > 3
                                    ORDER BY id LIMIT 5$$, 'general', generalize => true);
SELECT each('SELECT id + 1 FROM sale WHERE %s',
    $$shop IN (1, 2) AND kind = 'k1' AND price > 3 ORDER BY id LIMIT 5$$,
    $$shop IN (3, 4, 5) AND kind = 'k0' AND price > 1.5 ORDER BY id LIMIT 9$$,
    $$1.5 < price AND shop IN (5, 4, 3) AND kind = 'k0' ORDER BY id LIMIT 9$$);
SELECT refresh_query('general', ARRAY['{7}', 'k3', '0', '2']);
SELECT probe($$SELECT id + 1 FROM sale WHERE shop = 7 AND kind = 'k3' AND price > 0 ORDER BY id LIMIT 2$$);
TABLE counters;

-- Time. now() stands still in a transaction, so midnight cannot pass between these.
SELECT clear_cache(),
       cache_query('SELECT count(*) FROM sale WHERE at > current_date - 7', 'week', lazy => true),
       cache_query($$SELECT sum(id) FROM sale WHERE at < date_trunc('hour', now())$$, 'hour', lazy => true);
BEGIN;
SET LOCAL timezone = 'UTC';
SELECT each('SELECT count(*) FROM sale WHERE at > %s', 'current_date - 7', 'current_date - 7');
SELECT each($$SELECT sum(id) FROM sale WHERE at < date_trunc('hour', %s)$$, 'now()', 'now()');
-- In this zone, days and hours start at other moments.
SET LOCAL timezone = 'XXX-13:30';
SELECT each('SELECT count(*) FROM sale WHERE at > %s', 'current_date - 7', 'current_date - 7');
SELECT each($$SELECT sum(id) FROM sale WHERE at < date_trunc('hour', %s)$$, 'now()', 'now()');
COMMIT;
-- Across transactions, with a unit that will not end during the test and one that will.
SELECT cache_query($$SELECT min(id) FROM sale WHERE at > date_trunc('century', now())$$, 'century'),
       cache_query($$SELECT max(id) FROM sale WHERE at < date_trunc('second', now())$$, 'second');
SELECT pg_sleep(1);
SELECT probe($$SELECT min(id) FROM sale WHERE at > date_trunc('century', now())$$),
       probe($$SELECT max(id) FROM sale WHERE at < date_trunc('second', now())$$);
SELECT cache_query('SELECT count(*) FROM sale WHERE at < now()');

-- Row security.
CREATE ROLE regress_inputs_ann;
CREATE ROLE regress_inputs_bob;
CREATE TABLE note AS SELECT i AS id, i % 3 AS tenant, 'regress_inputs_' || ('{ann,bob}'::text[])[1 + i % 2] AS author
FROM generate_series(1, 3000) i;
ANALYZE note;
GRANT SELECT ON note TO PUBLIC;
CREATE SCHEMA auth;
GRANT USAGE ON SCHEMA auth TO PUBLIC;
CREATE FUNCTION auth.uid() RETURNS int LANGUAGE sql STABLE AS
$$ SELECT (nullif(current_setting('request.jwt.claims', true), '')::jsonb ->> 'sub')::int $$;

-- The outcomes of the definition's own query and of work on top of it, and the answer.
CREATE FUNCTION ask(reader text, tenant int, OUT whole text, OUT part text, OUT answer numeric) LANGUAGE plpgsql AS $$
BEGIN
    PERFORM set_config('role', 'regress_inputs_' || reader, true), set_config('app.tenant', tenant::text, true),
            set_config('request.jwt.claims', json_build_object('sub', tenant)::text, true);
    whole := probe('SELECT id % 5, sum(id) FROM note GROUP BY 1');
    part := probe('SELECT sum(id) FROM note');
    answer := (SELECT sum(id) FROM note);
    RESET role;
END $$;
CREATE VIEW readers AS
SELECT * FROM (VALUES ('ann', 1), ('ann', 1), ('bob', 1), ('bob', 2), ('ann', 2)) v (reader, tenant), ask(reader, tenant);

-- The definer sees every row. Without policies, so does everyone, from one entry.
SELECT clear_cache(), cache_query('SELECT id % 5, sum(id) FROM note GROUP BY 1', 'notes');
TABLE readers;
ALTER TABLE note ENABLE ROW LEVEL SECURITY;
TABLE readers;
CREATE POLICY visible ON note USING (author = current_user);
TABLE readers;
ALTER POLICY visible ON note USING (tenant = current_setting('app.tenant')::int);
TABLE readers;
ALTER POLICY visible ON note USING (tenant = (SELECT auth.uid()));
TABLE readers;
CREATE POLICY recent ON note AS RESTRICTIVE TO regress_inputs_bob USING (id > 2000);
TABLE readers;
DROP POLICY recent ON note;

-- A policy that reads another table.
CREATE TABLE member AS SELECT 'regress_inputs_ann' AS login, 1 AS tenant;
GRANT SELECT ON member TO PUBLIC;
ALTER POLICY visible ON note USING (tenant IN (SELECT tenant FROM member WHERE login = current_user));
TABLE readers;
UPDATE member SET login = 'regress_inputs_bob';
TABLE readers;

-- One generic plan serves tenant after tenant, as on a pooled connection.
ALTER POLICY visible ON note USING (tenant = current_setting('app.tenant')::int);
SET ROLE regress_inputs_ann;
PREPARE pooled AS SELECT id % 5, sum(id) FROM note GROUP BY 1;
SELECT set_config('app.tenant', tenant, true), probe('EXECUTE pooled') FROM unnest('{0,1,0,1}'::text[]) tenant;
SET row_security = off;
SELECT probe('EXECUTE pooled');
RESET row_security;
RESET ROLE;

-- A definition whose entries are never reused stops filling, except for what is asked for again.
SELECT clear_cache(), cache_query('SELECT count(*) FROM member WHERE tenant = $1', 'scattered'),
       cache_query('SELECT count(*) FROM sale', 'steady');
SELECT probe('SELECT count(*) FROM member WHERE tenant = ' || i), count(*) FROM generate_series(1, 500) i GROUP BY 1;
SELECT entries < 200, reason FROM cachemgr_entries WHERE name = 'scattered';
SELECT each('SELECT count(*) FROM %s', 'member WHERE tenant = 500', 'member WHERE tenant = 500', 'sale');

DROP OWNED BY regress_inputs_ann, regress_inputs_bob;
DROP ROLE regress_inputs_ann, regress_inputs_bob;

-- A driver's choice of type does not matter inside an expression either.
SELECT cache_query('SELECT count(*) FROM sale WHERE lower(kind) = lower($1) AND id > 100 - $2::int', 'nested');
PREPARE nested (varchar, smallint) AS
    SELECT count(*) FROM sale WHERE lower(kind) = lower($1) AND id > 100 - $2::int;
EXECUTE nested('K1', 7);
SELECT probe($$SELECT count(*) FROM sale WHERE lower(kind) = lower('K1') AND id > 100 - 7::int$$);

-- Values that were stored for a column's old type are not used to refresh.
ALTER TABLE sale ALTER id TYPE bigint;
SELECT refresh_query('nested');
