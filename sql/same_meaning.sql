-- Spellings of one query share one entry, whichever of them was defined.
\i sql/helpers/setup.sql
SET client_min_messages = warning;

CREATE TABLE region (region_id int PRIMARY KEY, title text);
CREATE TABLE person (person_id int PRIMARY KEY, region_id int, boss int, name varchar(20), active bool);
CREATE TABLE sale (id int PRIMARY KEY, person_id int, qty smallint, big bigint, price numeric,
                   weight float8, day date, tag text);
INSERT INTO region SELECT i, 'r' || i FROM generate_series(0, 4) i;
INSERT INTO person SELECT i, nullif(i % 6, 0), nullif(i / 3, 0), 'p' || i % 9, nullif(i % 3, 2) = 0
FROM generate_series(1, 30) i;
INSERT INTO sale SELECT i, nullif(i % 33, 0), nullif(i % 7, 6), i % 11, i % 13 * 1.25, i / 8.0,
                        date '2020-01-01' + i % 40, nullif('t' || i % 4, 't3')
FROM generate_series(1, 200) i;
CREATE VIEW large AS SELECT id, qty, tag FROM sale WHERE qty > 3;
CREATE VIEW large_tagged AS SELECT id AS sale_id, tag AS label FROM large WHERE tag IS NOT NULL;
CREATE VIEW totals AS SELECT tag, sum(qty) AS total FROM sale GROUP BY tag;
ANALYZE region, person, sale;

-- A query that is merely computed from the entry would hit too, so ask whether it is the definition.
CREATE FUNCTION attempt(definition text, query text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    PERFORM clear_cache(), cache_query(definition);
    RETURN probe(query, query ~ 'ORDER BY [^)]*$') || CASE WHEN is_cached(query) THEN '' ELSE ', as another query' END;
END $$;

CREATE TABLE pairs (place serial, what text, one text, other text);

-- Conditions of SELECT id FROM sale.
INSERT INTO pairs (what, one, other)
SELECT what, 'SELECT id FROM sale WHERE ' || one, 'SELECT id FROM sale WHERE ' || other FROM (VALUES
    ('order of AND', $$qty > 1 AND tag = 't1' AND big < 9$$, $$big < 9 AND (tag = 't1' AND qty > 1)$$),
    ('order of OR', $$qty > 4 OR tag = 't1' OR big < 2$$, $$big < 2 OR (tag = 't1' OR qty > 4)$$),
    ('OR within AND', '(qty = 1 OR big > 5) AND id > 9', 'id > 9 AND (big > 5 OR qty = 1)'),
    ('one shape, two values', 'qty <> 1 AND qty <> 2', 'qty <> 2 AND qty <> 1'),
    ('operands of =', 'qty = big', 'big = qty'),
    ('operands of +', 'id + person_id > 50', 'person_id + id > 50'),
    ('operands of mixed types', 'qty * big > 9', 'big * qty > 9'),
    ('numeric operands', 'price * 2 > 9', '2 * price > 9'),
    ('float operands', 'weight + 1 > 9', '1 + weight > 9'),
    ('date operands', $$day + 1 > '2020-01-09'$$, $$1 + day > '2020-01-09'$$),
    ('order of IN', 'qty IN (1, 2, 3)', 'qty IN (3, 1, 2)'),
    ('repeats in IN', $$tag IN ('t1', 't2')$$, $$tag IN ('t2', 't1', 't2')$$),
    ('IN of one', 'qty IN (2)', 'qty = 2'),
    ('IN and an array literal', 'qty IN (1, 2)', $$qty = ANY ('{2,1}')$$),
    ('IN and ARRAY', $$tag IN ('t1', 't2')$$, $$tag = ANY (ARRAY['t2', 't1'])$$),
    ('NOT IN and ALL', 'qty NOT IN (1, 2)', 'qty <> ALL (ARRAY[2, 1])'),
    ('NOT around IN', 'qty NOT IN (1, NULL)', 'NOT (qty IN (NULL, 1))'),
    ('mirrored constant', 'qty > 2', '2 < qty'),
    ('mirrored columns', 'qty <= big', 'big >= qty'),
    ('negated', 'qty > 2', 'NOT (qty <= 2)'),
    ('negated float', 'weight > 2', 'NOT (2 >= weight)'),
    ('negated LIKE', $$tag NOT LIKE '%1'$$, $$NOT tag LIKE '%1'$$),
    ('negated IS NULL', 'tag IS NOT NULL', 'NOT tag IS NULL'),
    ('negated twice', 'qty = 2', 'NOT NOT qty = 2'),
    ('De Morgan', 'qty <= 2 AND big <> 1', 'NOT (big = 1 OR qty > 2)'),
    ('BETWEEN', 'qty BETWEEN 2 AND 4', 'qty <= 4 AND qty >= 2'),
    ('NOT BETWEEN', 'qty NOT BETWEEN 2 AND 4', 'qty > 4 OR qty < 2'),
    ('folded arithmetic', 'id > 6', 'id > 2 * (1 + 2)'),
    ('folded function', $$tag = 't1'$$, $$tag = lower('T') || '1'$$),
    ('folded date', $$day > '2020-01-08'$$, $$day > date '2020-01-01' + 7$$),
    ('integer widths', 'qty = 2', 'qty = 2::bigint'),
    ('string types', $$tag = 't1'$$, $$tag = 't1'::varchar$$),
    ('1 = 1', 'qty = 2', '1 = 1 AND qty = 2 AND true'),
    ('1 = 0', 'qty = 2', '1 = 0 OR qty = 2'),
    ('inside EXISTS', 'EXISTS (SELECT FROM person p WHERE p.boss = qty AND active)',
     'EXISTS (SELECT FROM person WHERE active AND sale.qty = boss)'),
    ('one table on two levels', 'EXISTS (SELECT FROM sale z WHERE z.big = sale.big AND z.id < 4)',
     'EXISTS (SELECT FROM sale z WHERE sale.big = z.big AND z.id < 4)'),
    ('inside IN', 'qty IN (SELECT boss FROM person WHERE region_id > 2)',
     'qty = ANY (SELECT p.boss FROM person p WHERE 2 < p.region_id)')
) v (what, one, other);

INSERT INTO pairs (what, one, other) VALUES
    ('case, space, comments', 'SELECT id FROM sale', 'select /* a comment */  "id" from PUBLIC.Sale;'),
    ('aliases', 'SELECT id, qty FROM sale', 'SELECT s.id AS a, s.qty AS b FROM sale s'),
    ('star', 'TABLE region', 'SELECT region_id, title FROM region'),
    ('WHERE true', 'SELECT id FROM sale', 'SELECT id FROM sale WHERE 1 = 1'),
    ('boolean column', 'SELECT name FROM person WHERE NOT active', 'SELECT name FROM person WHERE active = false'),
    ('order of columns', 'SELECT id, tag, price FROM sale', 'SELECT price, id, tag FROM sale'),
    ('order of like columns', 'SELECT id + 1, id + 2 FROM sale', 'SELECT id + 2, 1 + id FROM sale'),
    ('order of GROUP BY', 'SELECT tag, qty, count(*) FROM sale GROUP BY tag, qty',
     'SELECT count(*), qty, tag FROM sale GROUP BY 2, 3'),
    ('order of HAVING', 'SELECT tag FROM sale GROUP BY 1 HAVING count(*) > 1 AND min(id) < 3',
     'SELECT tag FROM sale GROUP BY tag HAVING 3 > min(id) AND count(*) > 1'),
    ('order of DISTINCT', 'SELECT DISTINCT tag, qty FROM sale', 'SELECT DISTINCT qty, tag FROM sale'),
    ('ORDER BY defaults', 'SELECT id, qty FROM sale ORDER BY qty DESC, id LIMIT 5',
     'SELECT qty, id FROM sale ORDER BY 1 DESC NULLS FIRST, 2 ASC FETCH FIRST 5 ROWS ONLY'),
    ('LIMIT ALL', 'SELECT id FROM sale', 'SELECT id FROM sale LIMIT ALL'),
    ('OFFSET 0', 'SELECT id FROM sale ORDER BY id LIMIT 5', 'SELECT id FROM sale ORDER BY id LIMIT 5 OFFSET 0'),
    ('DISTINCT and GROUP BY', 'SELECT DISTINCT tag, qty FROM sale', 'SELECT tag, qty FROM sale GROUP BY qty, tag'),
    ('named window', 'SELECT id, rank() OVER (PARTITION BY tag ORDER BY qty) FROM sale',
     'SELECT rank() OVER w, id FROM sale WINDOW w AS (PARTITION BY tag ORDER BY qty)'),

    ('join order', 'SELECT id, name FROM sale s JOIN person p ON p.person_id = s.person_id',
     'SELECT id, name FROM person p JOIN sale s ON s.person_id = p.person_id'),
    ('ON and WHERE', 'SELECT id, name FROM sale s JOIN person p ON p.person_id = s.person_id AND qty > 2',
     'SELECT id, name FROM person p, sale s WHERE qty > 2 AND s.person_id = p.person_id'),
    ('USING', 'SELECT person_id, id FROM sale JOIN person USING (person_id)',
     'SELECT p.person_id, id FROM person p JOIN sale s ON s.person_id = p.person_id'),
    ('negated join condition', 'SELECT s.person_id FROM sale s JOIN person p ON p.person_id = s.person_id',
     'SELECT s.person_id FROM sale s JOIN person p ON NOT p.person_id <> s.person_id'),
    ('NATURAL', 'SELECT name, title FROM person NATURAL JOIN region',
     'SELECT name, title FROM region JOIN person USING (region_id)'),
    ('three tables',
     'SELECT title, sum(price) FROM sale JOIN person USING (person_id) JOIN region USING (region_id) GROUP BY 1',
     'SELECT title, sum(price) FROM region r CROSS JOIN sale s, person p
      WHERE p.region_id = r.region_id AND s.person_id = p.person_id GROUP BY 1'),
    ('self-join', 'SELECT a.name, b.region_id FROM person a JOIN person b ON a.boss = b.person_id',
     'SELECT b.name, a.region_id FROM person a JOIN person b ON b.boss = a.person_id'),
    ('self-join of three',
     'SELECT a.name, c.name AS top FROM person a, person b, person c WHERE a.boss = b.person_id AND b.boss = c.person_id',
     'SELECT b.name, a.name AS top FROM person a, person b, person c WHERE c.boss = a.person_id AND b.boss = c.person_id'),
    ('symmetric self-join', 'SELECT a.name, b.boss FROM person a JOIN person b USING (region_id)',
     'SELECT b.name, a.boss FROM person a JOIN person b USING (region_id)'),
    ('LEFT and RIGHT', 'SELECT name, title FROM person LEFT JOIN region USING (region_id)',
     'SELECT name, title FROM region r RIGHT JOIN person p ON r.region_id = p.region_id'),
    ('sides of FULL', 'SELECT name, title FROM person FULL JOIN region USING (region_id)',
     'SELECT name, title FROM region FULL JOIN person USING (region_id)'),

    ('subquery', 'SELECT id FROM sale WHERE qty > 3', 'SELECT * FROM (SELECT id FROM sale WHERE qty > 3) s'),
    ('filters on two levels', 'SELECT id FROM sale WHERE qty > 3 AND big = 1',
     'SELECT id FROM (SELECT * FROM sale WHERE big = 1) s WHERE qty > 3'),
    ('wrapped grouping', 'SELECT tag, count(*) FROM sale GROUP BY tag',
     'SELECT n, t FROM (SELECT * FROM (SELECT tag, count(*) FROM sale GROUP BY tag) a) b (t, n)'),
    ('HAVING and an outer filter', 'SELECT tag FROM sale GROUP BY tag HAVING sum(qty) > 126',
     'SELECT tag FROM totals WHERE total > 126'),
    ('wrapped LIMIT', 'SELECT id FROM sale ORDER BY id DESC LIMIT 3',
     'SELECT * FROM (SELECT id FROM sale ORDER BY id DESC) s LIMIT 3'),
    ('1 = 1 over LIMIT', 'SELECT id FROM sale ORDER BY id LIMIT 3',
     'SELECT * FROM (SELECT id FROM sale ORDER BY id LIMIT 3) s WHERE 1 = 1'),
    ('wrapped UNION', 'SELECT id FROM sale UNION SELECT boss FROM person',
     'SELECT * FROM (SELECT id FROM sale UNION SELECT boss FROM person) s'),
    ('CTE', 'SELECT tag, count(*) FROM sale WHERE qty > 3 GROUP BY tag',
     'WITH s AS (SELECT * FROM sale WHERE qty > 3) SELECT tag, count(*) FROM s GROUP BY tag'),
    ('CTE read twice', 'SELECT a.name FROM person a JOIN person b ON a.boss = b.person_id',
     'WITH p AS (TABLE person) SELECT a.name FROM p a JOIN p b ON a.boss = b.person_id'),
    ('recursive CTE',
     'WITH RECURSIVE r (i) AS (SELECT 1 UNION SELECT person_id FROM person JOIN r ON boss = i) TABLE r',
     'WITH RECURSIVE q (j) AS (SELECT 1 UNION SELECT person_id FROM q, person WHERE j = boss) TABLE q'),
    ('view', 'SELECT id, qty, tag FROM sale WHERE qty > 3', 'TABLE large'),
    ('view of a view', 'SELECT id, tag FROM sale WHERE tag IS NOT NULL AND qty > 3', 'TABLE large_tagged'),
    ('grouped view', 'SELECT sum(qty), tag FROM sale GROUP BY tag', 'TABLE totals'),
    ('view in a join', 'SELECT id, name FROM sale JOIN person ON boss = qty WHERE qty > 3',
     'SELECT id, name FROM person JOIN large ON boss = qty');

SELECT what, attempt(one, other) AS forward, attempt(other, one) AS backward FROM pairs ORDER BY place;

-- A hit has the query's own column names, order and types.
SELECT clear_cache();
SELECT cache_query('SELECT name, boss, active FROM person WHERE person_id < 4', 'people');
SELECT active AS "Is active", name AS n, boss FROM person p WHERE 4 > p.person_id;
SELECT hits FROM cachemgr_entries;

-- Another spelling names the same definition.
RESET client_min_messages;
SELECT cache_query('SELECT boss, active, name FROM person WHERE NOT person_id >= 4');
SELECT uncache_query('SELECT active, boss, name FROM person WHERE person_id < 2 + 2');
