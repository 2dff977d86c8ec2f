-- Tables with the columns of the awkward table t, from which each round draws their rows.
\i sql/helpers/awkward.sql
SELECT clear_cache();

CREATE TABLE plain (LIKE t);
CREATE UNLOGGED TABLE unlogged (LIKE t);
CREATE TABLE indexed (LIKE t, PRIMARY KEY (id));
CREATE INDEX ON indexed (i2, n);

CREATE TABLE parted (LIKE t) PARTITION BY RANGE (part);
CREATE TABLE parted_low PARTITION OF parted FOR VALUES FROM (0) TO (3);
CREATE TABLE parted_middle PARTITION OF parted FOR VALUES FROM (3) TO (6) PARTITION BY LIST (b);
CREATE TABLE parted_true PARTITION OF parted_middle FOR VALUES IN (true);
CREATE TABLE parted_other PARTITION OF parted_middle DEFAULT;
-- Its columns have other numbers than its parent's.
CREATE TABLE parted_high (dropped int, LIKE t);
ALTER TABLE parted_high DROP dropped;
ALTER TABLE parted ATTACH PARTITION parted_high DEFAULT;

-- A condition's value for these rows of these aliases, or `instead` if it raises.
CREATE FUNCTION tolerant(condition text, instead boolean, aliases text[], rows text[])
RETURNS boolean LANGUAGE plpgsql STABLE AS $$
DECLARE
    value boolean;
BEGIN
    EXECUTE format('SELECT %s FROM %s', condition,
                   (SELECT string_agg(format('unnest(ARRAY[$1[%s]::t]) %I', i, aliases[i]), ', ')
                    FROM generate_subscripts(aliases, 1) i))
    INTO STRICT value USING rows;
    RETURN value;
EXCEPTION WHEN data_exception OR feature_not_supported THEN
    RETURN instead;
END $$;

-- sqlsmith writes queries over what its role can see, and they run with that role's few rights.
CREATE ROLE smith LOGIN;
REVOKE ALL ON ALL TABLES IN SCHEMA public FROM PUBLIC;
GRANT SELECT ON plain, unlogged, indexed, parted TO smith;
