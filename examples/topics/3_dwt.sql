-- DWT: one row for each device, user and SKU.  A measure "m" gets m_first_day, m_last_day, m_days,
-- m_total, and for each window m_last_30d and m_days_last_30d.
CREATE SCHEMA dwt;

-- The window of one day gives today's starts.
SELECT topic_define('dwt.devices', 'dws.devices', key => '{device_id}', day_column => 'dt',
                    measures => '{starts}', windows => '{1, 30}', latest => '{brand, model}');

SELECT topic_define('dwt.users', 'dws.users', key => '{user_id}', day_column => 'dt',
                    measures => '{logins, orders, order_amount, payments, payment_amount}');

SELECT topic_define('dwt.skus', 'dws.skus', key => '{sku_id}', day_column => 'dt',
                    measures => '{orders, order_units, order_amount, payments, payment_units, payment_amount,
                                  refunds, refund_units, refund_amount, cart_adds, favourites,
                                  good_reviews, middling_reviews, bad_reviews, default_reviews}');

SELECT check_define('dwt.users', 'payments add up to DWS', $$
    SELECT coalesce(sum(payment_amount), 0) AS paid FROM dws.users
    WHERE dt <= (SELECT max(payment_amount_last_day) FROM dwt.users)
    EXCEPT
    SELECT coalesce(sum(payment_amount_total), 0) FROM dwt.users
$$);
