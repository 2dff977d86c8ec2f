-- Sales of a chain of 200 stores over four years: psql --set=rows=1000000 --file=sales.sql
-- The same every time. id and sold_on ascend; the other columns are uniform and independent.

\ir draw.sql

CREATE TABLE stores (store_id int PRIMARY KEY, name text, city text, active boolean);

INSERT INTO stores
SELECT n, format('store %s', n), format('city %s', n % 20), n % 10 > 0
FROM generate_series(1, 200) AS n;

CREATE TABLE sales AS
SELECT id,
       date '2020-01-01' + (1461 * (id - 1) / :rows)::int AS sold_on,
       pg_temp.draw(id, 1, 200) + 1 AS store_id,
       pg_temp.draw(id, 2, 50000) + 1 AS product_id,
       ('{north,northeast,east,southeast,south,southwest,west,northwest}'::text[])
           [pg_temp.draw(id, 3, 8) + 1] AS region,
       ('{new,paid,shipped,returned}'::text[])[pg_temp.draw(id, 4, 4) + 1] AS status,
       pg_temp.draw(id, 5, 50) + 1 AS qty,
       (1 + 0.01 * pg_temp.draw(id, 6, 99901))::numeric(10, 2) AS price,
       (0.01 * pg_temp.draw(id, 7, 11))::numeric(4, 2) AS discount,
       pg_temp.draw(id, 8, 100000) / 1000::float8 AS weight
FROM generate_series(1, :rows::bigint) AS id;

VACUUM (ANALYZE) stores, sales;
