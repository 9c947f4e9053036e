-- DWS: daily summaries.  Every figure includes cancelled orders, and has their part beside it.
CREATE SCHEMA dws;

-- A city's name is not unique, so its state is part of the grain.  So is the category, which a
-- product can change in the middle of a day.
SELECT model_define('dws.sales', $$
    SELECT state, city, product_id, category,
           count(DISTINCT order_id) AS orders,
           count(DISTINCT order_id) FILTER (WHERE cancelled) AS cancelled_orders,
           sum(units) AS units, sum(units * cancelled::integer) AS cancelled_units,
           sum(price) AS price, sum(price * cancelled::integer) AS cancelled_price,
           sum(freight) AS freight, sum(freight * cancelled::integer) AS cancelled_freight,
           sum(other) AS other, sum(other * cancelled::integer) AS cancelled_other,
           sum(payment) AS payment, sum(payment * cancelled::integer) AS cancelled_payment,
           sum(goods_cost) AS goods_cost, sum(goods_cost * cancelled::integer) AS cancelled_goods_cost,
           sum(operating_cost) AS operating_cost, sum(operating_cost * cancelled::integer) AS cancelled_operating_cost,
           sum(gross_profit) AS gross_profit, sum(gross_profit * cancelled::integer) AS cancelled_gross_profit,
           sum(net_profit) AS net_profit, sum(net_profit * cancelled::integer) AS cancelled_net_profit
    FROM (SELECT *, payment - goods_cost AS gross_profit, payment - goods_cost - operating_cost AS net_profit
          FROM dwd.order_lines WHERE dt = $1) lines
    GROUP BY state, city, product_id, category
$$);

SELECT check_define('dws.sales', 'sales add up to DWD', $$
    SELECT sum(units) AS units, sum(payment) AS payment, sum(payment - goods_cost - operating_cost) AS net_profit
    FROM dwd.order_lines WHERE dt = $1
    EXCEPT
    SELECT sum(units), sum(price + freight + other), sum(net_profit) FROM dws.sales WHERE dt = $1
$$);

-- The facts are stacked rather than joined, so none multiplies another.  The score comes with its
-- points and count, from which a wider average can be made.
SELECT model_define('dws.members', $$
    SELECT state, city, count(DISTINCT buyer_id) AS buyers,
           count(*) FILTER (WHERE fact = 'registration') AS registrations,
           count(*) FILTER (WHERE fact = 'login') AS logins,
           count(*) FILTER (WHERE fact = 'first order') AS first_orders,
           sum(reviews) AS reviews, sum(review_points) AS review_points,
           round(sum(review_points) / nullif(sum(reviews), 0), 2) AS review_score
    FROM (SELECT 'order' AS fact, state, city, buyer_id, reviews, review_points
          FROM dwd.member_orders WHERE dt = $1
          UNION ALL SELECT 'first order', state, city, NULL, 0, 0 FROM dwd.first_purchases WHERE dt = $1
          UNION ALL SELECT 'registration', state, city, NULL, 0, 0 FROM dwd.registrations WHERE dt = $1
          UNION ALL SELECT 'login', state, city, NULL, 0, 0 FROM dwd.logins WHERE dt = $1) facts
    GROUP BY state, city
$$, period => 'month');

SELECT check_define('dws.members', 'members add up to ODS', $$
    SELECT (SELECT count(*) FROM ods.registrations WHERE dt = $1) AS registrations,
           (SELECT count(*) FROM ods.logins WHERE dt = $1) AS logins,
           (SELECT count(*) FROM ods.reviews WHERE dt = $1) AS reviews
    EXCEPT
    SELECT coalesce(sum(registrations), 0), coalesce(sum(logins), 0), coalesce(sum(reviews), 0)
    FROM dws.members WHERE dt = $1
$$);
