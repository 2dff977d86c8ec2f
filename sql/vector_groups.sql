-- Random aggregates and keys, in memory, spilled and in parallel.
\i sql/helpers/awkward.sql

-- Any of the equal values may stand for a group, so such keys are shown in one spelling.
CALL rules('key', $$i2; i4; i8; price; b; s; v; c; u; e; icu; d; ts; tz; di; part; (id / 2); <int>; <bool>;
                    <date>; <tz>; <str>::text; trim_scale(<num>); (<flt> + 0)$$);
CALL rules('exact', $$count(*); count(<any>); sum(<int>); avg(<int>); sum(<num>); avg(<num>); min(<int>);
    max(<int>); min(price); max(price); min(s); max(icu); max(c); min(e); min(<date>); max(<ts>); min(<tz>);
    bool_and(<bool>); bool_or(<bool>); bit_or(<int>); stddev(<int>); var_pop(price); sum(span)$$);
CALL rules('ordered', $$<exact>; <exact>; sum(<flt>); avg(<flt>); stddev(<flt>); min(<flt>); max(<flt>);
    min(<num>); max(<num>); max(padded); min(ci); max(span); corr(<flt>, f8); string_agg(v, ',');
    array_agg(<num>); json_agg(<int>)$$);
CALL rules('filter', '; ; FILTER (WHERE <bool>); FILTER (WHERE <bool> AND part <> 3)');
CALL rules('LOOSE', 'n; f4; f8; ci; padded; span; dn');

CREATE PROCEDURE run(rounds int, aggregate text) LANGUAGE sql AS $$
    INSERT INTO outcomes
    SELECT query, compare(query, 'VectorAgg', several_errors => true)
    FROM generate_series(1, rounds) round,
         unnest(ARRAY['SELECT @, @ <filter>, @ FROM t WHERE <ROWS>',
                      'SELECT @ <filter>, @ FROM t WHERE (<ROWS>) AND <bool>',
                      'SELECT <key>, @, @ <filter> FROM t WHERE <ROWS> GROUP BY 1',
                      'SELECT <key>, <key>, <key>, @ FROM t WHERE <ROWS> GROUP BY 1, 2, 3',
                      'SELECT min(id), @ FROM t WHERE <ROWS> GROUP BY <LOOSE>, b HAVING count(*) > 1',
                      'SELECT DISTINCT <key>, <key> FROM t WHERE <ROWS>']) form,
         expand(replace(form, '@', aggregate), 1 + round % 2) query
$$;

-- Sorting would change the order in which the ordinary plan adds floats and keeps equal values.
SET enable_sort = off;
CALL rules('sorted', $$count(DISTINCT <any>); count(DISTINCT ci); count(DISTINCT span); count(DISTINCT u);
                       sum(DISTINCT i4); avg(DISTINCT i8); <exact>$$);
CALL run(35 * :scale, '<ordered>');
CALL run(10 * :scale, '<sorted>');
CALL recache('t', 1500, false);
CALL run(10 * :scale, '<ordered>');

SET work_mem = '64kB';
SET hash_mem_multiplier = 1;
CALL recache('t', 300, true);
SELECT counter('SELECT s, id, sum(n) FROM t GROUP BY 1, 2', 'Rows Spilled') > 0 AS spills;
CALL run(15 * :scale, '<sorted>');
RESET work_mem;

SET max_parallel_workers_per_gather = 1;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
CREATE TABLE queries AS
SELECT expand(form, 1) AS query
FROM generate_series(1, 12 * :scale),
     unnest(ARRAY['SELECT <exact>, <exact> <filter> FROM t WHERE <ROWS>',
                  'SELECT e, b, <exact>, <exact> <filter> FROM t WHERE <ROWS> GROUP BY 1, 2']) form;
INSERT INTO outcomes SELECT query, compare(query, 'VectorAgg', several_errors => true) FROM queries;
SELECT avg((nodes(query) ~ 'Gather, VectorAgg')::int) > 0.5 AS most_are_parallel FROM queries;

TABLE summary;
TABLE mismatches;
