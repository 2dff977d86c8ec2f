-- Repeatable random numbers for the data sets.

-- A number from 0 to choices - 1, fixed by the row and by a stream number for each column.
CREATE OR REPLACE FUNCTION pg_temp.draw(id bigint, stream int, choices int) RETURNS int
    IMMUTABLE PARALLEL SAFE
    RETURN abs(hashint8extended(id, 1000 + stream) % choices);

-- The same with Zipf's skew: n comes up about in proportion to 1 / (n + 1).
CREATE OR REPLACE FUNCTION pg_temp.skewed(id bigint, stream int, choices int) RETURNS int
    IMMUTABLE PARALLEL SAFE
    RETURN floor((choices + 1) ^ (pg_temp.draw(id, stream, 1000000000) / 1e9::float8))::int - 1;
