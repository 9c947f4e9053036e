-- The marketplace's reports straight from its sources, with nothing from the extension.
CREATE SCHEMA oracle;
CREATE TABLE oracle.clock AS SELECT date '2021-01-03' AS today;

CREATE VIEW oracle.ads_idle_devices AS
SELECT * FROM (
    SELECT day::date AS dt, device_id,
           count(DISTINCT started_at::date) = 1 AND min(started_at)::date < day::date - 7 AS silent,
           max(started_at)::date <= day::date - 30 AS churned
    FROM generate_series(timestamp '2020-06-29', '2020-08-05', '1 day') day
    JOIN src.starts ON started_at::date <= day AND device_id IS NOT NULL
    GROUP BY day, device_id) devices
WHERE silent OR churned;

-- The State Council's notices for 2020 and 2021, with the longer Spring Festival of 2020.
CREATE VIEW oracle.ads_orders_by_day AS
SELECT day::date,
       CASE WHEN id = ANY ('{200101, 200125, 200126, 200127, 200404, 200501, 200625, 201001, 201002, 201003,
                             210101}') THEN 'statutory holiday'
            WHEN id = ANY ('{200119, 200426, 200509, 200628, 200927, 201010}') THEN 'workday'
            WHEN id = ANY ('{200124, 200128, 200129, 200130, 200131, 200406, 200504, 200505, 200626,
                             201005, 201006, 201007, 201008}') OR extract(isodow FROM day) > 5 THEN 'rest day'
            ELSE 'workday' END AS day_type,
       count(amount) AS orders, coalesce(sum(amount), 0) AS amount
FROM oracle.clock
CROSS JOIN generate_series(timestamp '2019-12-30', today, '1 day') day
CROSS JOIN to_char(day, 'YYMMDD') id
LEFT JOIN (SELECT * FROM src.orders o, oracle.clock
           WHERE status = 'paid' AND modified < today + 1
             AND NOT EXISTS (SELECT FROM src.orders
                             WHERE order_id = o.order_id AND modified > o.modified AND modified < today + 1)) valid
       ON created::date = day
GROUP BY day, id;

CREATE VIEW oracle.ads_orders_by_week AS
SELECT extract(isoyear FROM monday) AS iso_year, extract(week FROM monday) AS iso_week,
       monday::date AS week_start, monday::date + 6 AS week_end, sum(orders) AS orders, sum(amount) AS amount
FROM oracle.ads_orders_by_day, date_trunc('week', day::timestamp) monday GROUP BY monday;

CREATE VIEW oracle.ads_orders_by_month AS
SELECT extract(year FROM day) AS year, extract(month FROM day) AS month, sum(orders) AS orders, sum(amount) AS amount
FROM oracle.ads_orders_by_day GROUP BY 1, 2;

CREATE VIEW oracle.ads_orders_by_quarter AS
SELECT extract(year FROM day) AS year, extract(quarter FROM day) AS quarter, sum(orders) AS orders,
       sum(amount) AS amount
FROM oracle.ads_orders_by_day GROUP BY 1, 2;

CREATE VIEW oracle.ads_orders_by_day_type AS
SELECT extract(year FROM day) AS year, day_type, count(*) AS days, sum(orders) AS orders, sum(amount) AS amount
FROM oracle.ads_orders_by_day GROUP BY 1, 2;
