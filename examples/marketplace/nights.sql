SET client_min_messages = warning;

-- The orders go back further than the shop files and the start log.
CALL warehouse_run('2019-12-30', '2020-06-28', targets => '{dws.valid_orders}');

CALL warehouse_run('2020-06-29');
CALL warehouse_run('2020-06-30');
CALL warehouse_run('2020-07-01');

\echo The shop zipper after three nights
SELECT id, level, modified, startdate, enddate FROM dim.shops ORDER BY id, startdate;
\echo With "modified" compared, shop 100053 has one more version
SELECT id, level, modified, startdate, enddate FROM dim.shop_edits WHERE id = 100053 ORDER BY startdate;

\echo Rolled back to 06-30, and then to 06-29
SELECT * FROM zip_rollback('dim.shops', '2020-06-30');
SELECT * FROM zip_rollback('dim.shops', '2020-06-29');
SELECT id, level, modified, startdate, enddate FROM dim.shops ORDER BY id, startdate;

-- The next run merges those two days again.  Devices are followed through 08-05, orders for the year.
CALL warehouse_run('2020-07-02', '2020-08-05');
CALL warehouse_run('2020-08-06', '2021-01-03', targets => '{ads.orders_by_day, ads.orders_by_week,
                   ads.orders_by_month, ads.orders_by_quarter, ads.orders_by_day_type}');

\echo Idle devices
SELECT dt, string_agg(device_id, ' ' ORDER BY device_id) FILTER (WHERE silent) AS silent,
       string_agg(device_id, ' ' ORDER BY device_id) FILTER (WHERE churned) AS churned
FROM ads.idle_devices WHERE dt IN ('2020-07-08', '2020-08-05') GROUP BY dt ORDER BY dt;

\echo Valid orders around the Dragon Boat Festival
SELECT * FROM ads.orders_by_day WHERE day BETWEEN '2020-06-24' AND '2020-06-29' ORDER BY day;
\echo In the first and last weeks of 2020
SELECT * FROM ads.orders_by_week WHERE iso_year = 2020 AND iso_week IN (1, 2, 52, 53) ORDER BY iso_week;
\echo By month, quarter and type of day
SELECT * FROM ads.orders_by_month WHERE year = 2020 ORDER BY month;
SELECT * FROM ads.orders_by_quarter WHERE year = 2020 ORDER BY quarter;
SELECT * FROM ads.orders_by_day_type WHERE year = 2020 ORDER BY day_type;
