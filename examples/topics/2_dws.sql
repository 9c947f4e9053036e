-- DWS: one row a day for each device, user and SKU that did something.
CREATE SCHEMA dws;

SELECT model_define('dws.devices', $$
    SELECT device_id, count(*) AS starts,
           (array_agg(model ORDER BY at DESC) FILTER (WHERE model IS NOT NULL))[1] AS model,
           (array_agg(brand ORDER BY at DESC) FILTER (WHERE brand IS NOT NULL))[1] AS brand
    FROM ods.starts WHERE dt = $1 GROUP BY device_id
$$);

SELECT model_define('dws.users', $$
    SELECT user_id,
           count(*)    FILTER (WHERE action = 'login')   AS logins,
           count(*)    FILTER (WHERE action = 'order')   AS orders,
           sum(amount) FILTER (WHERE action = 'order')   AS order_amount,
           count(*)    FILTER (WHERE action = 'payment') AS payments,
           sum(amount) FILTER (WHERE action = 'payment') AS payment_amount
    FROM ods.actions WHERE dt = $1 AND action IN ('login', 'order', 'payment') GROUP BY user_id
$$);

SELECT model_define('dws.skus', $$
    SELECT sku_id,
           count(*)    FILTER (WHERE action = 'order')     AS orders,
           sum(units)  FILTER (WHERE action = 'order')     AS order_units,
           sum(amount) FILTER (WHERE action = 'order')     AS order_amount,
           count(*)    FILTER (WHERE action = 'payment')   AS payments,
           sum(units)  FILTER (WHERE action = 'payment')   AS payment_units,
           sum(amount) FILTER (WHERE action = 'payment')   AS payment_amount,
           count(*)    FILTER (WHERE action = 'refund')    AS refunds,
           sum(units)  FILTER (WHERE action = 'refund')    AS refund_units,
           sum(amount) FILTER (WHERE action = 'refund')    AS refund_amount,
           count(*)    FILTER (WHERE action = 'cart')      AS cart_adds,
           count(*)    FILTER (WHERE action = 'favourite') AS favourites,
           count(*)    FILTER (WHERE grade = 'good')       AS good_reviews,
           count(*)    FILTER (WHERE grade = 'middling')   AS middling_reviews,
           count(*)    FILTER (WHERE grade = 'bad')        AS bad_reviews,
           count(*)    FILTER (WHERE grade = 'default')    AS default_reviews
    FROM ods.actions WHERE dt = $1 AND sku_id IS NOT NULL GROUP BY sku_id
$$);

SELECT check_define('dws.skus', 'SKUs add up to ODS', $$
    SELECT count(*) AS actions FROM ods.actions WHERE dt = $1 AND action <> 'login'
    EXCEPT
    SELECT coalesce(sum(orders + payments + refunds + cart_adds + favourites
                        + good_reviews + middling_reviews + bad_reviews + default_reviews), 0)
    FROM dws.skus WHERE dt = $1
$$);
