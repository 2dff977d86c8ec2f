CREATE EXTENSION cachemgr;

CREATE TABLE orders AS
SELECT id, id % 3 AS tenant, (id % 5)::smallint AS shop, id % 7 AS product,
	(id % 4)::bigint AS customer,
	(ARRAY['new', 'paid', 'expédié'])[id % 11 % 3 + 1]::varchar(10) AS status,
	nullif('note ' || id % 13, 'note 0') AS note,
	(id / 7.0)::numeric(10, 2) AS amount, id / 3.0::float8 AS weight, id % 2 = 0 AS gift,
	timestamptz '2024-01-01 00:00+00' + id * interval '61 min' AS placed,
	md5(id::text)::uuid AS token, decode(md5(id::text), 'hex') AS digest,
	ARRAY[id, NULL] AS lines, jsonb_build_object('id', id) AS details
FROM generate_series(1, 1500) id;
ANALYZE orders;

CREATE ROLE app LOGIN;
GRANT SELECT ON orders TO app;
ALTER TABLE orders ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON orders USING (tenant = current_setting('app.tenant')::integer);

SELECT cache_query(query, name, lazy => true) FROM (VALUES
	('integers',
		'SELECT count(*), sum(amount) FROM orders WHERE shop = $1 AND product = $2 AND customer = $3'),
	('strings', 'SELECT count(*), sum(amount) FROM orders WHERE status = $1 AND note = $2'),
	('list', 'SELECT count(*), sum(amount) FROM orders WHERE product = ANY ($1)'),
	('rows', 'SELECT * FROM orders WHERE shop = $1 ORDER BY id')
) AS definitions (name, query);

CREATE FUNCTION hits(definition text) RETURNS integer
RETURN (SELECT hits FROM cachemgr_entries WHERE name = definition);

-- Changes the result of every definition, for every input.
CREATE PROCEDURE change_orders() LANGUAGE sql AS 'UPDATE orders SET amount = amount + 1';
