-- The marketplace's own systems: three days of shop change files, a start log and an order log.
CREATE SCHEMA src;

CREATE TABLE src.shop_changes AS
SELECT id, id - 100000 AS owner_id, 100200 + id % 3 AS area_id, 'shop ' || id AS name, level, 1 AS status,
       min(day) OVER (PARTITION BY id) + time '09:00' AS created, day + time '13:22' AS modified
FROM (VALUES (date '2020-06-29', 100050, 1), ('2020-06-29', 100052, 1), ('2020-06-29', 100053, 1),
             ('2020-06-29', 100054, 1), ('2020-06-29', 100055, 1),
             ('2020-06-30', 100056, 1), ('2020-06-30', 100057, 1), ('2020-06-30', 100058, 1),
             ('2020-06-30', 100053, 2), ('2020-06-30', 100055, 3),
             ('2020-07-01', 100059, 1), ('2020-07-01', 100060, 1), ('2020-07-01', 100061, 1),
             ('2020-07-01', 100053, 2), ('2020-07-01', 100058, 3)) AS changes (day, id, level);

-- No shop changes after that, which the file of 08-05 says by having no rows.
SELECT format('COPY (SELECT * FROM src.shop_changes WHERE modified::date = %1$L) TO %2$L (FORMAT csv, HEADER)',
              day, :'files' || '/shops_' || day || '.csv')
FROM unnest('{2020-06-29, 2020-06-30, 2020-07-01, 2020-08-05}'::text[]) day \gexec
\setenv FILES :files
\! touch -d 2020-08-06 "$FILES"/shops_*.csv

-- A device starts several times a day, and some starts name no device.
CREATE TABLE src.starts AS
SELECT device_id, day + start * interval '7 hours' AS started_at
FROM (VALUES ('A', '{2020-06-29, 2020-07-02, 2020-08-05}'::date[]), ('B', '{2020-06-29}'),
             ('C', '{2020-06-29, 2020-07-02}'), ('D', '{2020-07-02}'), ('E', '{2020-07-02}'),
             ('F', '{2020-07-02, 2020-07-08, 2020-08-05}'), ('G', '{2020-07-02, 2020-07-08, 2020-08-05}'),
             ('H', '{2020-08-05}'), (NULL, '{2020-06-29}')) AS devices (device_id, days),
     unnest(days) day, generate_series(1, 3) start;

-- The 53 weeks of 2020.  An order is logged unpaid, then paid or cancelled; some are refunded days later.
CREATE TABLE src.orders AS
SELECT n AS order_id, round(5 + seed % 50000 / 100.0, 2) AS amount,
       CASE WHEN stage = 0 THEN 'unpaid' WHEN stage = 2 THEN 'refunded'
            WHEN seed % 11 = 0 THEN 'cancelled' ELSE 'paid' END AS status,
       created, created + (ARRAY['0', '20 minutes', '3 days'])[stage + 1]::interval AS modified
FROM generate_series(0, 371 * 12 - 1) n,
     abs(hashint8extended(n, 1) % 1000003) seed,
     LATERAL (SELECT timestamp '2019-12-30' + n * interval '2 hours' + seed % 7200 * interval '1 second') c (created),
     generate_series(0, 1 + (seed % 13 = 1)::integer) stage;
CREATE INDEX ON src.orders (modified);
