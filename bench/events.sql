-- Ninety days of web events on 40 sites: psql --set=rows=1000000 --file=events.sql
-- The same every time. Text is wide, most columns are skewed and several are mostly NULL. Time
-- ascends but for late arrivals, and sessions of about four events overlap.

\ir draw.sql

CREATE TABLE sites (site_id int PRIMARY KEY, domain text, plan text);

INSERT INTO sites
SELECT n, format('shop%s.example.com', n), ('{free,team,enterprise}'::text[])[n % 3 + 1]
FROM generate_series(1, 40) AS n;

CREATE TABLE campaigns (campaign_id int PRIMARY KEY, name text, channel text, paid boolean);

INSERT INTO campaigns
SELECT n, format('campaign %s', n), ('{search,social,display,email,partner}'::text[])[n % 5 + 1],
       n % 5 < 3
FROM generate_series(1, 500) AS n;

CREATE TYPE event_kind AS ENUM
    ('page_view', 'click', 'search', 'add_to_cart', 'checkout', 'purchase', 'error');

CREATE TABLE events AS
SELECT id,
       utc AT TIME ZONE 'UTC' AS occurred_at,
       date_trunc('second', utc) + (nation * 7 % 20 - 8) * interval '1 hour' AS local_time,
       md5(visit::text)::uuid AS session_id,
       CASE WHEN pg_temp.draw(visit, 10, 100) < 40
            THEN 1000000 + 37 * pg_temp.skewed(visit, 11, 500000)::bigint END AS user_id,
       site_id,
       CASE WHEN pg_temp.draw(visit, 12, 100) < 20
            THEN pg_temp.skewed(visit, 13, 500) + 1 END AS campaign_id,
       kind,
       'https://shop' || site_id || '.example.com/'
           || ('{products,blog,category,help,account,checkout}'::text[])[page % 6 + 1] || '/'
           || ('{wireless-headphones,running-shoes,espresso-machine,standing-desk,'
               'garden-furniture,winter-jacket,getting-started}'::text[])[page % 7 + 1]
           || '-' || page
           || CASE WHEN pg_temp.draw(id, 14, 100) < 15
                   THEN '?utm_source=newsletter&utm_medium=email&click_id='
                        || to_hex(hashint8extended(id, 0))
                   ELSE '' END AS url,
       CASE WHEN pg_temp.draw(visit, 15, 100) < 45
            THEN 'https://' || ('{search,social,news,video,mail,forum}'::text[])
                                   [pg_temp.skewed(visit, 16, 6) + 1]
                 || '.example.org/link/' || pg_temp.skewed(visit, 17, 5000) END AS referrer,
       CASE WHEN is_bot
            THEN 'Mozilla/5.0 (compatible; Crawlbot/2.' || build % 10
                 || '; +https://crawler.example.net/bot.html)'
            ELSE 'Mozilla/5.0 ('
                 || (ARRAY['iPhone; CPU iPhone OS 17_4 like Mac OS X',
                           'Windows NT 10.0; Win64; x64', 'Linux; Android 14; Pixel 8',
                           'Macintosh; Intel Mac OS X 10_15_7',
                           'iPad; CPU OS 17_4 like Mac OS X'])[platform + 1]
                 || ') AppleWebKit/537.36 (KHTML, like Gecko) '
                 || ('{Chrome,Version,Firefox,Edg}'::text[])[build % 4 + 1]
                 || '/' || 125 - build / 20 || '.0.' || 6000 + build || '.0 Safari/537.36'
            END AS user_agent,
       ('{US,IN,DE,GB,BR,FR,JP,CA,ES,IT,MX,AU,NL,PL,SE,KR,TR,ID,ZA,AR,CH,NO,NZ,PT}'::text[])
           [nation + 1]::char(2) AS country,
       ('{mobile,desktop,mobile,desktop,tablet}'::text[])[platform + 1]::varchar(16) AS device,
       is_bot,
       (CASE WHEN kind = 'error' THEN 500 + pg_temp.skewed(id, 18, 5)
             WHEN pg_temp.draw(id, 19, 100) < 90 THEN 200
             ELSE ('{304,302,404,403,429}'::int[])[pg_temp.skewed(id, 18, 5) + 1]
             END)::smallint AS http_status,
       200 + pg_temp.skewed(id, 20, 2000000) AS bytes_sent,
       CASE WHEN kind = 'page_view'
            THEN 80 - 600 * ln((pg_temp.draw(id, 21, 1000000) + 1) / 1e6::float8) END AS load_ms,
       (CASE WHEN kind = 'purchase'
             THEN 4.99 + 0.01 * pg_temp.skewed(id, 22, 200000) END)::numeric(12, 2) AS revenue,
       CASE WHEN kind = 'error'
            THEN (ARRAY['Upstream timeout while reading the response from service ',
                        'Connection refused by service ', 'Unhandled exception in service '])
                     [pg_temp.skewed(id, 23, 3) + 1] || pg_temp.skewed(id, 24, 60)
            END AS error_message
FROM (
    -- What several columns depend on. OFFSET 0 has it computed once for each row.
    SELECT id, visit,
           timestamp '2024-01-01' + (90 * 86400000::bigint * (id - 1) / :rows
                                     + pg_temp.skewed(id, 2, 60000)) * interval '1 ms' AS utc,
           (SELECT enum_range(NULL::event_kind))
               [width_bucket(pg_temp.draw(id, 3, 100), '{0,62,82,90,95,97,99}'::int[])] AS kind,
           pg_temp.skewed(id, 4, 20000) AS page,
           pg_temp.skewed(visit, 5, 40) + 1 AS site_id,
           pg_temp.skewed(visit, 6, 24) AS nation,
           pg_temp.skewed(visit, 7, 5) AS platform,
           pg_temp.skewed(visit, 8, 400) AS build,
           pg_temp.draw(visit, 9, 100) < 6 AS is_bot
    FROM (SELECT id, (id + pg_temp.draw(id, 1, 400)) / 4 AS visit
          FROM generate_series(1, :rows::bigint) AS id OFFSET 0) AS visits
    OFFSET 0) AS drawn;

VACUUM (ANALYZE) sites, campaigns, events;
