-- ADS: reports as of the newest night.  None of them reads more than one row per key.
CREATE SCHEMA ads;

SELECT model_define('ads.brands', $$
    SELECT coalesce(brand, 'unknown') AS brand, count(*) AS devices,
           count(*) FILTER (WHERE starts_first_day = $1) AS new_today,
           count(*) FILTER (WHERE starts_last_1d > 0) AS active_today,
           count(*) FILTER (WHERE starts_last_30d > 0) AS active_last_30d
    FROM dwt.devices GROUP BY 1
$$, kind => 'table');

SELECT model_define('ads.users', $$
    SELECT count(*) AS users, count(payments_first_day) AS payers,
           count(*) FILTER (WHERE logins_last_30d > 0) AS active_last_30d,
           count(*) FILTER (WHERE payments_last_30d > 0) AS payers_last_30d,
           sum(payment_amount_last_30d) AS paid_last_30d
    FROM dwt.users
$$, kind => 'table');

SELECT model_define('ads.top_skus', $$
    SELECT sku_id, payment_amount_last_30d AS paid_last_30d, payment_units_last_30d AS units_last_30d,
           refund_amount_last_30d AS refunded_last_30d, bad_reviews_total AS bad_reviews
    FROM dwt.skus ORDER BY payment_amount_last_30d DESC, sku_id LIMIT 10
$$, kind => 'table');
