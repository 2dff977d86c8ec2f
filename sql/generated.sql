-- Random definitions, each asked for in another spelling and then with a small change of meaning.
-- No answer may differ from the ordinary one, and every other spelling must hit.
-- To search further, run this file in an empty database with psql -v seed=7 -v rounds=5000.
\i sql/helpers/setup.sql
\if :{?seed}
\else
\set seed 1
\set rounds 300
\endif
SET client_min_messages = warning;
SET jit = off;
-- Dear pages make the planner take every partial match, which is what is being tested.
SET seq_page_cost = 1000;
SET random_page_cost = 1000;
SET max_parallel_workers_per_gather = 0;

-- n and f have values that are equal and print differently. They are compared, grouped by and
-- summed, but which spelling stands for a group is up to the plan, so keys are shown trimmed.
CREATE TABLE t (id int NOT NULL, k int, g smallint, v bigint, n numeric, f float8, s text, b bool);
INSERT INTO t
SELECT i, nullif(i * 7 % 23, 3), nullif(i % 5, 4), nullif(i * 11 % 7, 6) - 2,
       ('{1,1.0,1.00,2.5,2.50,-3,0,NULL,NULL,7.125,2}'::numeric[])[1 + i * 3 % 11],
       ('{0,-0,0.5,1,2,NULL,-4,0.25,1}'::float8[])[1 + i * 2 % 9],
       ('{a,A,b,"",ab,NULL,a}'::text[])[1 + i * 5 % 7], nullif(i % 3, 2) = 0
FROM generate_series(1, 60) i;
UPDATE t SET n = 'NaN' WHERE id IN (7, 32);
UPDATE t SET f = CASE id WHEN 11 THEN 'NaN'::float8 ELSE 'Infinity' END WHERE id IN (11, 43);
INSERT INTO t SELECT * FROM t WHERE id % 12 = 0;
CREATE TABLE u AS SELECT * FROM t WHERE id % 3 = 1 OR id = 24;
UPDATE u SET k = k + 2, g = (g + 1) % 4;
ANALYZE t, u;

-- Each decision has a name, and is a hash of that name and the `meaning` seed. A mutation changes
-- the decisions named in it. Spelling is decided by random(), so it differs at every call.
CREATE TYPE genes AS (meaning int, mutated text[]);

CREATE FUNCTION gene(x genes, name text, choices int) RETURNS int LANGUAGE plpgsql AS $$
DECLARE
    hash int := hashtext(x.meaning || name) & 1073741823;
BEGIN
    PERFORM set_config('test.genes', current_setting('test.genes') || ' ' || name, true);
    IF name = ANY (x.mutated) THEN
        hash := hash + 1 + hash / 1000 % (choices - 1);
    END IF;
    RETURN hash % choices;
END $$;

CREATE FUNCTION pick(x genes, name text, VARIADIC choices text[]) RETURNS text LANGUAGE plpgsql AS
$$ BEGIN RETURN choices[1 + gene(x, name, cardinality(choices))]; END $$;

CREATE FUNCTION spell(VARIADIC ways text[]) RETURNS text LANGUAGE plpgsql AS
$$ BEGIN RETURN ways[1 + floor(random() * cardinality(ways))]; END $$;

CREATE FUNCTION shuffle(items text[], glue text) RETURNS text LANGUAGE plpgsql AS
$$ BEGIN RETURN (SELECT string_agg(item, glue ORDER BY random()) FROM unnest(items) item); END $$;

CREATE FUNCTION compare(l text, op text, r text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    place int := array_position('{=,<>,<,<=,>,>=}', op);
BEGIN
    RETURN spell(format('%s %s %s', l, op, r),
                 format('%s %s %s', r, ('{=,<>,>,>=,<,<=}'::text[])[place], l),
                 format('NOT (%s %s %s)', l, ('{<>,=,>=,>,<=,<}'::text[])[place], r));
END $$;

CREATE FUNCTION condition(x genes, name text, aliases text[]) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    r text := aliases[1 + gene(x, name || 'r', 6) % cardinality(aliases)];
    col text := r || '.' || pick(x, name || 'c', 'k', 'g', 'v');
    c int := gene(x, name || 'n', 4);
    op text := pick(x, name || 'o', '=', '<>', '<', '<=', '>', '>=');
    list text[];
    one text;
    other text;
BEGIN
    CASE gene(x, name, CASE WHEN length(name) > 3 THEN 10 ELSE 12 END)
    WHEN 0, 1 THEN
        RETURN compare(col, op, spell(c::text, format('(%s + 1)', c - 1), c || '::bigint'));
    WHEN 2 THEN
        RETURN compare(r || '.' || pick(x, name || 'c', 'n', 'f', 'n::text::numeric'), op,
                       pick(x, name || 'n', '1.0', '1.00', '2.5', '''NaN'''));
    WHEN 3 THEN
        RETURN spell(format('%s BETWEEN %s AND 3', col, c - 1),
                     format('(%s AND %s)', compare(col, '<=', '3'), compare(col, '>=', (c - 1)::text)));
    WHEN 4 THEN
        list := ARRAY[c::text, '2', pick(x, name || 'l', '0', '1', 'NULL')];
        RETURN CASE WHEN op < '='
            THEN spell(format('%s IN (%s)', col, shuffle(list, ', ')),
                       format('%s = ANY (''{%s}'')', col, shuffle(list, ',')))
            ELSE spell(format('%s NOT IN (%s)', col, shuffle(list, ', ')),
                       format('%s <> ALL (''{%s}'')', col, shuffle(list, ','))) END;
    WHEN 5 THEN
        RETURN CASE c WHEN 0 THEN spell(col || ' IS NULL', 'NOT ' || col || ' IS NOT NULL')
                      WHEN 1 THEN col || ' IS DISTINCT FROM 1'
                      ELSE spell(col || ' IS NOT NULL', 'NOT ' || col || ' IS NULL') END;
    WHEN 6 THEN
        RETURN format(pick(x, name || 'l', '%s.b', 'NOT %s.b', '%s.b IS NOT TRUE', '%s.s LIKE ''a%%''',
                           '%s.s <> ''a''', '%s.n::text = ''1.0''', '%s.f::text <> ''-0'''), r);
    WHEN 7 THEN
        RETURN compare('(' || shuffle(ARRAY[col, r || '.id'], pick(x, name || 'l', ' + ', ' * ')) || ')',
                       op, '20');
    WHEN 8 THEN
        RETURN format('%s (SELECT FROM u z WHERE %s)', pick(x, name || 'l', 'EXISTS', 'NOT EXISTS'),
                      shuffle(ARRAY[compare('z.k', '=', col), compare('z.g', op, c::text)], ' AND '));
    WHEN 9 THEN
        RETURN format('%s %s (SELECT z.v FROM u z WHERE %s)', col, pick(x, name || 'l', 'IN', 'NOT IN'),
                      compare('z.g', op, c::text));
    ELSE
        one := condition(x, name || '1', aliases);
        other := condition(x, name || '2', aliases);
        RETURN spell('(' || shuffle(ARRAY[one, other], ' OR ') || ')',
                     format('NOT (NOT (%s) AND NOT (%s))', one, other));
    END CASE;
END $$;

CREATE FUNCTION source(x genes, alias text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    rel text := pick(x, alias || 't', 't', 'u');
BEGIN
    RETURN CASE gene(x, alias || 's', 9)
        WHEN 0 THEN format('(SELECT * FROM %s q WHERE %s)', rel, condition(x, alias || 'w', '{q}'))
        WHEN 1 THEN format('(SELECT id, k, coalesce(g, 1) g, 1::bigint v, n, f, s, b FROM %s)', rel)
        WHEN 2 THEN format('(SELECT * FROM %s ORDER BY id LIMIT %s)', rel, 15 + gene(x, alias || 'l', 2))
        ELSE spell(rel, rel, format('(SELECT b, s, f, n, v, g, k, id FROM %s)', rel)) END || ' ' || alias;
END $$;

CREATE FUNCTION generate(x genes) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    aliases text[] := '{a}';
    sources text := source(x, 'a');
    filters text[] := '{}';
    outputs text[] := '{}';
    keys text[] := '{}';
    tail text := '';
    names text;
    next_alias text;
    kind text;
    link text;
    item text;
    last text;
    body text;
    sortable bool;
    shape text := pick(x, 'shape', 'rows', 'rows', 'group', 'group', 'group', 'window');
BEGIN
    FOREACH next_alias IN ARRAY ('{b,c}'::text[])[:greatest(gene(x, 'joins', 4) - 1, 0)] LOOP
        item := source(x, next_alias);
        link := compare(aliases[1 + gene(x, next_alias || 'to', 2) % cardinality(aliases)] || '.k', '=',
                        next_alias || '.' || pick(x, next_alias || 'by', 'k', 'k', 'id'));
        aliases := aliases || next_alias;
        kind := pick(x, next_alias || 'join', 'INNER', 'INNER', 'LEFT', 'RIGHT', 'FULL');
        CASE gene(x, next_alias || 'place', 4)
        WHEN 0 THEN link := shuffle(ARRAY[link, condition(x, next_alias || 'on', aliases)], ' AND ');
        WHEN 1 THEN filters := filters || condition(x, next_alias || 'on', aliases);
        ELSE END CASE;
        sources := spell(format('(%s %s JOIN %s ON %s)', sources, kind, item, link),
                         format('(%s %s JOIN %s ON %s)', item,
                                CASE kind WHEN 'LEFT' THEN 'RIGHT' WHEN 'RIGHT' THEN 'LEFT' ELSE kind END,
                                sources, link));
    END LOOP;
    last := aliases[cardinality(aliases)];

    FOR i IN 1..3 LOOP
        IF gene(x, 'filter' || i, 3) = 0 THEN
            filters := filters || condition(x, 'w' || i, aliases);
        END IF;
    END LOOP;
    filters := filters || spell(NULL, NULL, '1 = 1');

    IF shape = 'group' THEN
        FOREACH item IN ARRAY ARRAY['a.g', last || '.v', last || '.s', 'a.n', 'a.k % 2'] LOOP
            CONTINUE WHEN gene(x, 'key' || replace(item, ' ', ''), 2) = 0;
            keys := keys || item;
            outputs := outputs || CASE item WHEN 'a.n' THEN 'trim_scale(a.n)' ELSE item END;
        END LOOP;
        IF keys <> '{}' THEN
            tail := ' GROUP BY ' || CASE gene(x, 'sets', 8)
                WHEN 0 THEN format('ROLLUP (%s)', array_to_string(keys, ', '))
                WHEN 1 THEN format('GROUPING SETS ((%s), (%s))', array_to_string(keys, ', '), keys[1])
                ELSE shuffle(keys, ', ') END;
        END IF;
        outputs := outputs || ARRAY['count(*)', 'sum(a.n)', 'count(a.n)', format('sum(%s.k)', last),
            format(pick(x, 'agg1', 'avg(a.n)', 'avg(%s.k)', 'count(%s.k)', 'count(%s.id)', 'avg(%s.id)',
                        'count(DISTINCT %s.v)', 'sum(DISTINCT a.g)', 'sum(a.g)', 'sum(a.f)'), last),
            format(pick(x, 'agg2', 'min(%s.s)', 'max(%s.v)', 'max(a.f) + 0', 'trim_scale(min(a.n))',
                        'bool_or(%s.b)', 'count(*) FILTER (WHERE %s.b)', 'array_agg(a.id ORDER BY a.id)'),
                   last)];
        IF keys[1] = 'a.g' THEN
            outputs := outputs || pick(x, 'outkey', 'coalesce(a.g, 9)', 'a.g + count(*)', 'grouping(a.g)',
                '(SELECT max(z.v) FROM u z WHERE z.g = a.g)', 'rank() OVER (ORDER BY a.g)',
                'sum(count(*)) OVER (PARTITION BY a.g)');
        END IF;
        IF gene(x, 'having', 4) = 0 THEN
            tail := tail || ' HAVING ' || compare('count(*)', '>', gene(x, 'least', 3)::text);
        END IF;
    ELSE
        FOREACH item IN ARRAY ARRAY['a.k', 'a.g', 'a.v', 'a.n::text', last || '.s', last || '.b',
                                    last || '.k', last || '.g', last || '.v'] LOOP
            CONTINUE WHEN outputs <> '{}' AND gene(x, 'out' || item, 6) = 0;
            outputs := outputs || item;
        END LOOP;
        outputs := outputs || pick(x, 'extra', 'a.id', 'a.id', 'coalesce(a.g, 9)', '(a.n * 1.0)::text',
            '(a.n * 1.00)::text', format('(SELECT count(*) FROM u z WHERE z.k = %s.k)', last),
            '(SELECT max(z.v) FROM u z WHERE z.g = a.g)', 'generate_series(1, a.g)');
        IF shape = 'window' THEN
            outputs := outputs || format('%s OVER (PARTITION BY %s ORDER BY a.k %s)',
                pick(x, 'function', 'rank()', 'count(*)', 'sum(a.v)'),
                pick(x, 'partition', 'a.g', last || '.s'), pick(x, 'direction', '', 'DESC', 'NULLS FIRST'));
        END IF;
    END IF;

    names := (SELECT string_agg('c' || i, ', ') FROM generate_subscripts(outputs, 1) i);
    -- PostgreSQL 15 does not sort by a key that WHERE fixes, even if a grouping set makes it NULL.
    -- Its own ORDER BY and DISTINCT then depend on the plan, so there is nothing to compare with.
    sortable := tail !~ 'ROLLUP|SETS';
    IF sortable AND (gene(x, 'limit', 5) = 0 AND shape <> 'group' OR gene(x, 'order', 8) = 0) THEN
        -- By all the columns, so that a LIMIT has one right answer.
        tail := tail || ' ORDER BY ' || names || pick(x, 'rows', '', ' LIMIT 5', ' LIMIT 9', ' LIMIT 5 OFFSET 2');
    END IF;
    body := format('SELECT %s%s FROM %s%s%s',
        pick(x, 'distinct', '', '', '', CASE WHEN sortable THEN 'DISTINCT ' END,
             CASE WHEN tail ~ 'ORDER BY c1' THEN 'DISTINCT ON (c1) ' END),
        shuffle(ARRAY(SELECT o || ' AS c' || i FROM unnest(outputs) WITH ORDINALITY w (o, i)), ', '),
        sources, ' WHERE ' || shuffle(filters, ' AND '), tail);
    body := spell(body, body, format('SELECT %s FROM (%s) w', names, body),
                  format('WITH w AS (%s) SELECT * FROM w', body));
    RETURN format(CASE WHEN 'top' = ANY (x.mutated) THEN spell(
        'SELECT c1, c2 FROM (%s) top', 'SELECT * FROM (%s) top WHERE c1::text > ''1''',
        'SELECT DISTINCT c2 FROM (%s) top', 'SELECT count(*), count(c1) FROM (%s) top WHERE c2 IS NULL',
        'SELECT c1, count(*) FROM (%s) top GROUP BY ROLLUP (c1)', 'SELECT to_jsonb(top) FROM (%s) top',
        'SELECT u.id, c1, c2 IS NULL FROM u LEFT JOIN (%s) top ON c1::text = u.g::text',
        'SELECT id, (SELECT count(*) FROM (%s) top WHERE c1::text = o.g::text) FROM u o WHERE id < 9',
        'SELECT c1, count(*) OVER (ORDER BY c2) FROM (%s) top WHERE c1 IS NOT NULL',
        'SELECT c1, c2 FROM (%s) top ORDER BY c1 DESC, c2 LIMIT 3',
        'SELECT c2, array_agg(c1 ORDER BY c1) FROM (%s) top GROUP BY c2',
        'SELECT c1 FROM (%1$s) top EXCEPT ALL SELECT c1 FROM (%1$s) top WHERE c2 IS NULL')
        ELSE '%s' END, body);
END $$;

CREATE TABLE trials (kind text, outcome text, definition text, query text);

CREATE PROCEDURE run(seed int, rounds int) LANGUAGE plpgsql AS $$
DECLARE
    meaning int;
    definition text;
    used text[];
    derivable text[];
    mutation text[];
    query text;
BEGIN
    PERFORM setseed(seed / 1e6);
    FOR round IN 1..rounds LOOP
        meaning := seed * 100000 + round;
        PERFORM set_config('test.genes', '', true);
        definition := generate((meaning, '{}'));
        used := string_to_array(trim(current_setting('test.genes')), ' ');
        -- Changes to these often leave a query that the definition can still answer.
        derivable := ARRAY(SELECT name FROM unnest(used) name
                           WHERE name ~ '^(key|agg|out|filter|having|least|sets|rows|limit|distinct|w.[no]$)');
        PERFORM clear_cache(), cache_query(definition);
        -- With parameters in place of its constants, a definition has other ways to go wrong.
        IF round % 4 = 0 THEN
            PERFORM cache_query(definition, generalize => true);
        END IF;
        FOR attempt IN 1..7 LOOP
            mutation := CASE WHEN attempt = 1 THEN '{}'
                             WHEN attempt = 2 THEN '{top}'
                             WHEN attempt <= 4 THEN ARRAY[spell(VARIADIC used)]
                             WHEN attempt <= 6 THEN ARRAY[spell(VARIADIC derivable)]
                             ELSE ARRAY[spell(VARIADIC derivable), spell(VARIADIC derivable || '{top}')] END;
            query := generate((meaning, mutation));
            INSERT INTO trials VALUES (CASE attempt WHEN 1 THEN 'equivalent' WHEN 2 THEN 'on top' ELSE 'changed' END,
                                       probe(query, query ~ 'ORDER BY c1[^)]*$'), definition, query);
        END LOOP;
        COMMIT;
    END LOOP;
END $$;

CALL run(:seed, :rounds);

\x on
SELECT * FROM trials
WHERE outcome LIKE 'WRONG%' OR outcome LIKE '%error%' OR (kind = 'equivalent' AND outcome <> 'hit')
ORDER BY outcome NOT LIKE 'WRONG%', length(definition || query) LIMIT 10;
\x off

-- The comparison means little unless many changed queries hit, and many do not.
SELECT kind, avg((outcome = 'hit')::int) > 0.25 AS many_hit, avg((outcome <> 'hit')::int) > 0.25 AS many_do_not
FROM trials GROUP BY kind ORDER BY kind;
