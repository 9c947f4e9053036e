CREATE SCHEMA ads;

-- Silent: used on one day only, over a week ago.  Churned: not used in the last 30 days.
SELECT model_define('ads.idle_devices', $$
    SELECT device_id, is_silent(days, $1) AS silent, is_churned(days, $1) AS churned
    FROM (SELECT device_id, dayset_agg(dt) AS days FROM dws.device_starts WHERE dt <= $1 GROUP BY device_id) d
    WHERE is_silent(days, $1) OR is_churned(days, $1)
$$, period => 'month');

SELECT model_define('ads.orders_by_day', $$
    SELECT day, day_type, orders, amount FROM dws.valid_orders JOIN dim.days ON day = dt
$$, kind => 'table');

-- A week's number goes with its ISO year: 2019-12-30 is in week 1 of 2020.
SELECT model_define('ads.orders_by_week', $$
    SELECT iso_year, iso_week, week_start, week_end, sum(orders) AS orders, sum(amount) AS amount
    FROM dws.valid_orders JOIN dim.days ON day = dt GROUP BY iso_year, iso_week, week_start, week_end
$$, kind => 'table');

SELECT model_define('ads.orders_by_month', $$
    SELECT year, month, sum(orders) AS orders, sum(amount) AS amount
    FROM dws.valid_orders JOIN dim.days ON day = dt GROUP BY year, month
$$, kind => 'table');

SELECT model_define('ads.orders_by_quarter', $$
    SELECT year, quarter, sum(orders) AS orders, sum(amount) AS amount
    FROM dws.valid_orders JOIN dim.days ON day = dt GROUP BY year, quarter
$$, kind => 'table');

SELECT model_define('ads.orders_by_day_type', $$
    SELECT year, day_type, count(*) AS days, sum(orders) AS orders, sum(amount) AS amount
    FROM dws.valid_orders JOIN dim.days ON day = dt GROUP BY year, day_type
$$, kind => 'table');

-- These fail once the orders outrun dim.days.
SELECT check_define(report, 'adds up to DWS', format($$
    SELECT sum(orders) AS orders, sum(amount) AS amount FROM dws.valid_orders
    EXCEPT SELECT sum(orders), sum(amount) FROM %s
$$, report))
FROM unnest('{ads.orders_by_day, ads.orders_by_week, ads.orders_by_month, ads.orders_by_quarter,
              ads.orders_by_day_type}'::regclass[]) report;
