CREATE SCHEMA dws;

SELECT model_define('dws.device_starts', $$
    SELECT device_id, count(*) AS starts
    FROM src.starts WHERE started_at >= $1 AND started_at < $1 + 1 AND device_id IS NOT NULL
    GROUP BY device_id
$$, period => 'month');

SELECT model_define('dws.valid_orders', $$
    SELECT count(*) AS orders, coalesce(sum(amount), 0) AS amount
    FROM ods.orders WHERE dt = $1 AND status = 'paid'
$$, period => 'year');
