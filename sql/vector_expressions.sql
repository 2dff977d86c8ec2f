-- Random expressions as results, conditions and arguments, over every encoding.
\i sql/helpers/awkward.sql

CREATE PROCEDURE run(rounds int) LANGUAGE sql AS $$
    INSERT INTO outcomes
    SELECT query, compare(query, node, several_errors => true)
    FROM generate_series(1, rounds) round,
         (VALUES ('SELECT id, <any> FROM t WHERE <ROWS>', 'CacheScan'),
                 ('SELECT id FROM t WHERE (<ROWS>) AND <bool>', 'CacheScan'),
                 ('SELECT part, array_agg(<any>) FROM t WHERE <ROWS> GROUP BY 1', 'VectorAgg'),
                 ('SELECT count(*), sum(id) FROM t WHERE (<ROWS>) AND <bool>', 'VectorAgg')) f (form, node),
         expand(form, round % 4 + (form ~ '<any>')::int) query
$$;
SET enable_sort = off;

CALL run(70 * :scale);
SELECT DISTINCT string_to_table(encodings, ', ') AS encoding FROM cachemgr_columns ORDER BY 1;

SET TimeZone = 'America/New_York';
CALL recache('t', 300, false);
CALL run(40 * :scale);

-- Batches of several windows, with some pages that have to be read from the heap.
SET TimeZone = 'Australia/Lord_Howe';
CALL recache('t', 1500, true);
UPDATE t SET id = id WHERE id % 400 = 17;
CALL run(40 * :scale);

TABLE summary;
TABLE mismatches;
