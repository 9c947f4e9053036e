SET client_min_messages = warning;

CALL warehouse_run('2020-06-01', '2020-07-12');
CALL warehouse_run('2020-07-13');
CALL warehouse_run('2020-07-14');
CALL warehouse_run('2020-07-15');

\echo A few rows and columns of each topic
SELECT device_id, brand, model, starts_first_day, starts_last_day, starts_last_1d, starts_days
FROM dwt.devices ORDER BY starts_total DESC, device_id LIMIT 5;
SELECT user_id, logins_last_day, logins_days, orders_total, orders_last_30d, payment_amount_total
FROM dwt.users ORDER BY user_id LIMIT 5;
SELECT sku_id, orders_total, orders_last_30d, refund_amount_total, cart_adds_last_30d, good_reviews_total
FROM dwt.skus ORDER BY sku_id LIMIT 5;

\echo The last night wrote only the keys that were active, or had a day leave a window
SELECT target, rows AS written, keys
FROM warehouse_catalog.runs
JOIN (VALUES ('dwt.devices'::regclass, (SELECT count(*) FROM dwt.devices)),
             ('dwt.users', (SELECT count(*) FROM dwt.users)),
             ('dwt.skus', (SELECT count(*) FROM dwt.skus))) AS topics (target, keys) USING (target)
WHERE day = '2020-07-15' ORDER BY target::text;

\echo The reports of 2020-07-15
SELECT * FROM ads.brands ORDER BY brand;
SELECT * FROM ads.users;
SELECT * FROM ads.top_skus ORDER BY paid_last_30d DESC, sku_id;
