-- Queries in the style of ORMs and dashboard tools hit definitions that were written plainly.
\i sql/helpers/setup.sql
SET client_min_messages = warning;
SET timezone = 'UTC';
\pset format unaligned
\pset fieldsep ' | '
\pset tuples_only on

CREATE TYPE status AS ENUM ('new', 'paid', 'sent');
CREATE TABLE customers (id bigint PRIMARY KEY, name varchar(50), country varchar(2), active bool NOT NULL);
CREATE TABLE orders (id bigint PRIMARY KEY, customer_id bigint NOT NULL, status status NOT NULL, channel varchar(9),
                     total numeric(10, 2), created_at timestamptz NOT NULL);
INSERT INTO customers SELECT i, 'c' || i, ('{DE,FR,US,NULL}'::text[])[1 + i % 4], i % 5 > 0 FROM generate_series(1, 200) i;
INSERT INTO orders SELECT i, 1 + i % 190, (enum_range(NULL::status))[1 + i % 3], ('{web,shop,app,NULL}'::text[])[1 + i % 4],
                          i % 97 * 1.5, timestamptz '2024-01-01' + i * interval '1 hour'
FROM generate_series(1, 5000) i;
ANALYZE customers, orders;

-- Runs a query twice. With arguments it is prepared, and the second run has a generic plan.
CREATE FUNCTION send(query text, arguments text = NULL, types text = NULL) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    ordered bool := query ~ 'ORDER BY [^)]*$';
    outcomes text;
BEGIN
    IF arguments IS NULL THEN
        RETURN probe(query, ordered) || ' ' || probe(query, ordered);
    END IF;
    EXECUTE format('PREPARE sent %s AS %s', '(' || types || ')', query);
    SET LOCAL plan_cache_mode = force_custom_plan;
    outcomes := probe(format('EXECUTE sent (%s)', arguments), ordered);
    SET LOCAL plan_cache_mode = force_generic_plan;
    outcomes := outcomes || ' ' || probe(format('EXECUTE sent (%s)', arguments), ordered);
    DEALLOCATE sent;
    RETURN outcomes;
END $$;

SELECT cache_query('SELECT country, count(*), sum(total) FROM orders o JOIN customers c ON c.id = customer_id
                    GROUP BY country', 'by_country');
SELECT cache_query($$SELECT date_trunc('month', created_at) AS month, status, channel, count(*), count(total) AS n,
                     sum(total), max(total) FROM orders GROUP BY 1, 2, 3$$, 'by_month');
SELECT cache_query('SELECT * FROM orders WHERE channel = $1 ORDER BY total DESC, id LIMIT $2 OFFSET $3', 'page');
SELECT cache_query('SELECT * FROM orders WHERE customer_id = ANY ($1)', 'of_customers');
SELECT cache_query('SELECT c.*, count(o.id) FROM customers c LEFT JOIN orders o ON o.customer_id = c.id GROUP BY c.id',
                   'order_counts');

-- Django: qualified names, parentheses and literals.
SELECT send($$SELECT "customers"."country", SUM("orders"."total") AS "revenue" FROM "orders"
    INNER JOIN "customers" ON ("orders"."customer_id" = "customers"."id") GROUP BY "customers"."country" ORDER BY 2 DESC, 1$$);
SELECT send($$SELECT COUNT(*) AS "__count" FROM "orders" WHERE ("orders"."status" = 'paid' AND NOT ("orders"."channel" = 'web'
    AND "orders"."channel" IS NOT NULL))$$);
SELECT send($$SELECT "orders"."status", COUNT("orders"."id") AS "n", AVG("orders"."total") AS "mean" FROM "orders" GROUP BY 1$$);
SELECT send($$SELECT "customers"."id", "customers"."name", "customers"."country", "customers"."active",
    COUNT("orders"."id") AS "n" FROM "customers" LEFT OUTER JOIN "orders" ON ("customers"."id" = "orders"."customer_id")
    WHERE "customers"."active" GROUP BY "customers"."id" HAVING COUNT("orders"."id") > 26 ORDER BY "customers"."id" ASC LIMIT 21$$);
SELECT send($$SELECT COUNT(*) FROM (SELECT "customers"."id" AS "col1", COUNT("orders"."id") AS "n" FROM "customers"
    LEFT OUTER JOIN "orders" ON ("customers"."id" = "orders"."customer_id") GROUP BY 1) subquery$$);
SELECT send($$SELECT "orders"."id", "orders"."customer_id", "orders"."status", "orders"."channel", "orders"."total",
    "orders"."created_at" FROM "orders" WHERE "orders"."customer_id" IN (1, 2, 3)$$);
SELECT send($$SELECT "orders"."id", "orders"."total" FROM "orders" WHERE "orders"."channel" = 'app'
    ORDER BY "orders"."total" DESC, "orders"."id" ASC LIMIT 20 OFFSET 40$$);
-- The first page has no OFFSET.
SELECT send($$SELECT "orders"."id", "orders"."total" FROM "orders" WHERE "orders"."channel" = 'app'
    ORDER BY "orders"."total" DESC, "orders"."id" ASC LIMIT 20$$);

-- Rails: untyped parameters, also for LIMIT, and a comment at the end.
SELECT send($$SELECT "orders".* FROM "orders" WHERE "orders"."channel" = $1 ORDER BY "orders"."total" DESC, "orders"."id" ASC
    LIMIT $2 OFFSET $3 /*action='index',controller='orders'*/$$, $$'web', '25', '50'$$);
SELECT send($$SELECT "orders".* FROM "orders" WHERE "orders"."customer_id" IN ($1, $2, $3)$$, $$'3', '2', '1'$$);
SELECT send($$SELECT SUM("orders"."total") AS "sum_total", "customers"."country" AS "customers_country" FROM "orders"
    INNER JOIN "customers" ON "customers"."id" = "orders"."customer_id" GROUP BY "customers"."country"$$);
SELECT send($$SELECT COUNT(*) AS "count_all", "orders"."channel" AS "orders_channel" FROM "orders"
    WHERE "orders"."status" = $1 GROUP BY "orders"."channel"$$, $$'paid'$$);
SELECT send($$SELECT COUNT(DISTINCT "orders"."channel") FROM "orders" WHERE (1=1)$$);
SELECT send($$SELECT COUNT(*) FROM (SELECT 1 AS one FROM "orders" WHERE "orders"."customer_id" = $1 LIMIT $2)
    subquery_for_count$$, $$'7', '10'$$);

-- Prisma: schema names, 1=1, enums by way of text, an OFFSET on everything, and aggregates over a subquery.
SELECT send($$SELECT "public"."orders"."id", "public"."orders"."status"::text, "public"."orders"."total" FROM "public"."orders"
    WHERE ("public"."orders"."channel" = $1 AND 1=1) ORDER BY "public"."orders"."total" DESC, "public"."orders"."id" ASC
    LIMIT $2 OFFSET $3$$, $$'web', 25, 50$$, 'text, bigint, bigint');
SELECT send($$SELECT "public"."orders"."id", "public"."orders"."total", "public"."orders"."customer_id" FROM "public"."orders"
    WHERE "public"."orders"."customer_id" IN ($1,$2,$3) OFFSET $4$$, '1, 2, 3, 0');
SELECT send($$SELECT COUNT(*) AS "_count$_all", SUM("public"."orders"."total") AS "_sum$total", "public"."orders"."channel"
    FROM "public"."orders" WHERE "public"."orders"."status" = CAST($1::text AS "public"."status")
    GROUP BY "public"."orders"."channel" OFFSET $2$$, $$'paid', 0$$);
SELECT send($$SELECT SUM("total") FROM (SELECT "public"."orders"."total" FROM "public"."orders"
    WHERE "public"."orders"."customer_id" = $1 OFFSET $2) AS "sub"$$, '7, 0');
-- A generic plan cannot know that this OFFSET skips nothing, so it cannot use groups for the rows.
SELECT send($$SELECT COUNT(*) AS "_count$_all" FROM (SELECT "public"."orders"."id" FROM "public"."orders"
    WHERE 1=1 OFFSET $1) AS "sub"$$, '0');

-- PostgREST: a CTE inside a JSON envelope that reads response settings, and lateral joins for embedding.
CREATE VIEW revenue AS SELECT country, sum(total) FROM customers c JOIN orders o ON c.id = customer_id GROUP BY 1;
CREATE FUNCTION envelope(source text) RETURNS text RETURN 'WITH pgrst_source AS (' || source || $$)
    SELECT null::bigint AS total_result_set, pg_catalog.count(_postgrest_t) AS page_total,
    coalesce(json_agg(_postgrest_t), '[]') AS body, nullif(current_setting('response.headers', true), '') AS response_headers,
    nullif(current_setting('response.status', true), '') AS response_status, '' AS response_inserted
    FROM (SELECT * FROM pgrst_source) _postgrest_t$$;
SELECT send(envelope($$SELECT "public"."revenue".* FROM "public"."revenue" WHERE "public"."revenue"."country" = ANY ($1)
    ORDER BY "public"."revenue"."country" ASC LIMIT $2 OFFSET $3$$), $$'{DE,FR}', '10', '0'$$);
SELECT send(envelope($$SELECT "public"."orders"."id", "public"."orders"."total" AS "amount" FROM "public"."orders"
    WHERE "public"."orders"."channel" = $1 ORDER BY "public"."orders"."total" DESC, "public"."orders"."id" ASC
    LIMIT $2 OFFSET $3$$), $$'web', '25', '50'$$);
SELECT envelope($$SELECT "public"."customers"."name", COALESCE("customers_orders_1"."customers_orders_1", '[]') AS "orders"
    FROM "public"."customers" LEFT JOIN LATERAL (SELECT json_agg("customers_orders_1")::jsonb AS "customers_orders_1"
    FROM (SELECT "orders_1"."total" FROM "public"."orders" AS "orders_1" WHERE "orders_1"."customer_id" = "public"."customers"."id"
    ORDER BY "orders_1"."id") AS "customers_orders_1") AS "customers_orders_1" ON TRUE
    WHERE "public"."customers"."id" = $1$$) AS embedding \gset
SELECT cache_query(:'embedding', 'embedding');
SELECT send(:'embedding', $$'7'$$);

-- Metabase: a leading comment, saved questions as a "source", and a row cap.
SELECT send($$-- Metabase:: userID: 1 queryType: MBQL
    SELECT DATE_TRUNC('month', "public"."orders"."created_at") AS "created_at", SUM("public"."orders"."total") AS "sum"
    FROM "public"."orders" WHERE ("public"."orders"."channel" = 'web') OR ("public"."orders"."channel" = 'app')
    GROUP BY DATE_TRUNC('month', "public"."orders"."created_at") ORDER BY DATE_TRUNC('month', "public"."orders"."created_at") ASC$$);
SELECT send($$SELECT "source"."country" AS "country", "source"."sum" AS "sum" FROM (SELECT country, sum(total)
    FROM orders JOIN customers ON customers.id = customer_id GROUP BY 1) AS "source" WHERE "source"."sum" > 100 LIMIT 1048575$$);
SELECT send($$SELECT "source"."channel" AS "channel", COUNT(*) AS "count" FROM (SELECT "public"."orders"."channel" AS "channel",
    "public"."orders"."status" AS "status" FROM "public"."orders") AS "source" WHERE "source"."status" = CAST('paid' AS "status")
    GROUP BY "source"."channel" ORDER BY "source"."channel" ASC$$);
-- It follows a foreign key with a LEFT JOIN, which needs a definition of its own.
SELECT cache_query('SELECT country, channel, count(*) FROM orders LEFT JOIN customers c ON c.id = customer_id GROUP BY 1, 2', 'by_key');
SELECT send($$SELECT "customers__via__customer_id"."country" AS "customers__via__customer_id__country", COUNT(*) AS "count"
    FROM "public"."orders" LEFT JOIN "public"."customers" AS "customers__via__customer_id"
    ON "public"."orders"."customer_id" = "customers__via__customer_id"."id"
    GROUP BY "customers__via__customer_id"."country" ORDER BY "customers__via__customer_id"."country" ASC$$);

-- Superset: virtual datasets, time ranges by TO_TIMESTAMP, and a join to the top series.
SELECT send($$SELECT country AS country, sum(total) AS "SUM(total)" FROM (SELECT o.*, c.country FROM orders o
    JOIN customers c ON o.customer_id = c.id) AS virtual_table WHERE country IN ('DE', 'US') GROUP BY country
    ORDER BY "SUM(total)" DESC LIMIT 10000$$);
SELECT send($$SELECT DATE_TRUNC('month', created_at) AS created_at, channel AS channel, COUNT(*) AS count FROM public.orders
    WHERE status IN ('paid') GROUP BY DATE_TRUNC('month', created_at), channel ORDER BY count DESC, 1, 2 LIMIT 10000$$);
SELECT send($$SELECT DATE_TRUNC('day', created_at) AS day, channel AS channel, sum(total) AS "SUM(total)" FROM public.orders
    JOIN (SELECT channel AS channel__, sum(total) AS mme_inner__ FROM public.orders GROUP BY channel
    ORDER BY mme_inner__ DESC LIMIT 2) AS series_limit ON channel = channel__ GROUP BY 1, 2 ORDER BY 3 DESC, 1, 2 LIMIT 10000$$);
SELECT cache_query('SELECT channel, sum(total) FROM orders WHERE created_at >= $1 AND created_at < $2 GROUP BY 1', 'in_range');
SELECT send($$SELECT channel AS channel, sum(total) AS "SUM(total)" FROM public.orders
    WHERE created_at >= TO_TIMESTAMP('2024-02-01 00:00:00.000000', 'YYYY-MM-DD HH24:MI:SS.US')
      AND created_at < TO_TIMESTAMP('2024-03-01 00:00:00.000000', 'YYYY-MM-DD HH24:MI:SS.US')
    GROUP BY channel ORDER BY "SUM(total)" DESC LIMIT 10000$$);
