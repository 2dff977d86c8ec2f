-- DateStyle has two parts, and the order of day and month alone keeps results apart.
\i sql/helpers/setup.sql

CREATE TABLE t AS SELECT date '2020-01-02' AS d;
SET DateStyle = 'SQL, MDY';
SELECT cache_query('SELECT d::text FROM t', 'as text');
SELECT probe('SELECT d::text FROM t');
SET DateStyle = 'SQL, DMY';
SELECT probe('SELECT d::text FROM t'), probe('SELECT d::text FROM t');
SELECT d::text FROM t;
