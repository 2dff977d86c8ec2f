-- ORDER BY with a LIMIT. Either the last key is unique, or all ties are asked for.
\i sql/helpers/awkward.sql

CALL rules('key', 'i2; i4; i8; price; n; f4; f8; b; s; v; c; padded; icu; ci; u; e; dn; di; d; ts; tz; span;
                   s COLLATE english; icu COLLATE "C"; ARRAY[i2]; <any>; <any>; <bool>');
CALL rules('WAY', '; DESC; NULLS FIRST; DESC NULLS LAST');
CALL rules('COUNT', '1; 2; 10; 99; 301; 700; 1025; 5000');

CREATE PROCEDURE run(rounds int) LANGUAGE sql AS $$
    INSERT INTO outcomes
    SELECT query, compare(query, 'VectorTop', form !~ 'TIES', several_errors => true)
    FROM generate_series(1, rounds) round,
         unnest(ARRAY[
             'SELECT id, n, v FROM t WHERE <ROWS> ORDER BY <key> <WAY>, id <WAY> LIMIT <COUNT>',
             'SELECT id FROM t WHERE <ROWS> ORDER BY <key> <WAY>, <key> <WAY>, id LIMIT 9 OFFSET <COUNT>',
             'SELECT id FROM t WHERE <ROWS> ORDER BY <key> <WAY> FETCH FIRST <COUNT> ROWS WITH TIES',
             'SELECT id FROM t WHERE <bool> ORDER BY <key> <WAY>, <key> <WAY> FETCH FIRST 5 ROWS WITH TIES',
             'SELECT i4, sum(n) FROM t WHERE <ROWS> GROUP BY 1 ORDER BY 2 <WAY>, 1 LIMIT <COUNT>']) form,
         expand(form, (round % 4 = 0)::int) query
$$;
CALL run(50 * :scale);
CALL recache('t', 1500, true);
CALL run(25 * :scale);
CALL recache('t', 300, false);
DELETE FROM t WHERE id % 500 = 3;
CALL run(15 * :scale);
TABLE summary;
TABLE mismatches;

-- Counts at their edges.
SELECT tail, compare('SELECT id FROM t ORDER BY i4, id ' || tail, ordered => true)
FROM unnest(ARRAY['LIMIT NULL', 'LIMIT 3 OFFSET NULL', 'LIMIT (SELECT 3)', 'LIMIT (SELECT NULL::int)',
                  'LIMIT 9223372036854775807 OFFSET 1', 'LIMIT 2 OFFSET 9223372036854775807',
                  'LIMIT 2.5']) tail;
SELECT tail, probe('SELECT id FROM t ORDER BY i4, id ' || tail) !~ 'WRONG' AS same
FROM unnest(ARRAY['LIMIT 0', 'LIMIT -1', 'LIMIT 1 OFFSET -1']) tail;
