\set ECHO queries
\timing on

\echo '\n=== 1. A slow report\n'
SELECT status, sum(price) AS revenue, count(*) AS sales
FROM sales JOIN stores USING (store_id) WHERE active GROUP BY status ORDER BY status;

\echo '\n=== 2. Cache it\n'
SELECT cache_query($$
    SELECT status, sum(price) AS revenue, count(*) AS sales
    FROM sales JOIN stores USING (store_id) WHERE active GROUP BY status ORDER BY status
$$, name => 'revenue');

\echo '\n=== 3. The same report, now from the cache\n'
SELECT status, sum(price) AS revenue, count(*) AS sales
FROM sales JOIN stores USING (store_id) WHERE active GROUP BY status ORDER BY status;

\echo '\n=== 4. Spelled differently, and still a hit\n'
select s.status, SUM(s.price) total, COUNT(*) n /* from a dashboard */
from public.sales s inner join public.stores t using (store_id)
where t.active group by 1 order by 1;

\echo '\n=== 5. A write\n'
INSERT INTO sales (id, store_id, status, price) VALUES (0, 1, 'disputed', 42.00);

\echo '\n=== 6. The next read has the new row, and refills the cache\n'
SELECT status, sum(price) AS revenue, count(*) AS sales
FROM sales JOIN stores USING (store_id) WHERE active GROUP BY status ORDER BY status;

\echo '\n=== 7. Fast again\n'
SELECT status, sum(price) AS revenue, count(*) AS sales
FROM sales JOIN stores USING (store_id) WHERE active GROUP BY status ORDER BY status;

\timing off
\echo '\n=== 8. What the cache did\n'
SELECT name, state, rows, hits, misses, fills, invalidations FROM cachemgr_entries;
