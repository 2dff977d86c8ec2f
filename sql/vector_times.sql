-- Dates and times around changes of offset, where a day or an hour is not what it seems.
\i sql/helpers/compare.sql

CREATE TABLE t AS
SELECT id, change, tz, tz AT TIME ZONE 'UTC' AS ts, (tz AT TIME ZONE 'UTC')::date AS d
FROM unnest('{2021-03-14 07:00Z, 2021-11-07 06:00Z, 2021-10-02 15:30Z, 2018-11-04 03:00Z,
              2018-02-18 02:00Z, 2011-12-30 10:00Z, 1985-12-31 18:30Z, 1883-11-18 17:00Z,
              2021-03-28 01:00Z, 2021-10-31 01:00Z, 2000-01-01 00:00Z}'::timestamptz[])
         WITH ORDINALITY c (moment, change),
     generate_series(-60, 59) id,
     LATERAL (SELECT moment + id * abs(id) * interval '30 s' - id % 2 * interval '1 us' AS tz) x;
VACUUM ANALYZE t;
SET cachemgr.batch_size = 100;
SELECT cache_table('t');
SET cachemgr.vectorize = force;

CREATE TABLE queries AS
SELECT format('SELECT array_agg(%s) FROM t', expression) AS query
FROM (SELECT format(form, unit)
      FROM unnest(ARRAY['minute', 'hour', 'day', 'week', 'month']) unit,
           unnest(ARRAY['date_trunc(%L, tz)', 'extract(%s FROM tz)',
                        'date_trunc(%L, tz, ''Atlantic/Azores'')']) form
      UNION ALL
      SELECT unnest(ARRAY[
          'tz::date', 'tz::timestamp', 'tz::time', 'ts::timestamptz', 'd::timestamptz',
          'date_part(''epoch'', tz)', 'extract(timezone FROM tz)', 'tz + interval ''1 day''',
          'tz - interval ''24 hours''', 'to_char(tz, ''DD TZ'')', 'to_char(tz, ''HH24 OF'')',
          'to_char(tz, ''HH:MI'')', 'date_bin(''90 min'', tz, ''2021-03-14'')',
          'tz AT TIME ZONE current_setting(''TimeZone'')', 'tz AT TIME ZONE ''America/Havana''',
          'date_trunc(''day'', tz AT TIME ZONE ''Asia/Kathmandu'')', 'ts < tz', 'd <= tz'])) e (expression)
UNION ALL
SELECT format('SELECT count(*), sum(id) FROM t WHERE %s %s %s', name, operator, value)
FROM unnest(ARRAY['ts', 'tz', 'd']) name, unnest(ARRAY['<', '=']) operator,
     unnest(ARRAY['timestamptz ''2021-03-14 07:02Z''', 'timestamp ''2021-11-07 01:02''',
                  'timestamptz ''2011-12-30 10:00Z''', 'date ''2018-11-04''']) value;

CREATE PROCEDURE run() LANGUAGE plpgsql AS $$
DECLARE
    zone text;
BEGIN
    FOREACH zone IN ARRAY '{UTC, America/New_York, Australia/Lord_Howe, America/Sao_Paulo,
                            Pacific/Apia, Asia/Kathmandu, Europe/London, Atlantic/Azores}'::text[] LOOP
        PERFORM set_config('TimeZone', zone, true);
        INSERT INTO outcomes SELECT query, compare(query, 'VectorAgg') FROM queries;
    END LOOP;
END $$;
CALL run();
TABLE summary;
TABLE mismatches;
