-- ADS: a day's figures by state and by category.  Amounts are summed from DWS.  Distinct counts
-- are not, since an order with two products, or a buyer in two cities, would count twice.
CREATE SCHEMA ads;

SELECT model_define('ads.sales_by_state', $$
    SELECT state, o.orders, o.cancelled_orders,
           sum(units) AS units, sum(cancelled_units) AS cancelled_units,
           sum(price) AS price, sum(cancelled_price) AS cancelled_price,
           sum(freight) AS freight, sum(cancelled_freight) AS cancelled_freight,
           sum(other) AS other, sum(cancelled_other) AS cancelled_other,
           sum(payment) AS payment, sum(cancelled_payment) AS cancelled_payment,
           sum(goods_cost) AS goods_cost, sum(cancelled_goods_cost) AS cancelled_goods_cost,
           sum(operating_cost) AS operating_cost, sum(cancelled_operating_cost) AS cancelled_operating_cost,
           sum(gross_profit) AS gross_profit, sum(cancelled_gross_profit) AS cancelled_gross_profit,
           sum(net_profit) AS net_profit, sum(cancelled_net_profit) AS cancelled_net_profit
    FROM dws.sales
    JOIN (SELECT state, count(DISTINCT order_id) AS orders,
                 count(DISTINCT order_id) FILTER (WHERE cancelled) AS cancelled_orders
          FROM dwd.order_lines WHERE dt = $1 GROUP BY state) o USING (state)
    WHERE dt = $1
    GROUP BY state, o.orders, o.cancelled_orders
$$, period => 'month');

SELECT check_define('ads.sales_by_state', 'states add up to DWS', $$
    SELECT sum(units) AS units, sum(payment) AS payment, sum(net_profit) AS net_profit FROM dws.sales WHERE dt = $1
    EXCEPT
    SELECT sum(units), sum(payment), sum(net_profit) FROM ads.sales_by_state WHERE dt = $1
$$);

SELECT model_define('ads.sales_by_category', $$
    SELECT category, o.orders, o.cancelled_orders,
           sum(units) AS units, sum(cancelled_units) AS cancelled_units,
           sum(price) AS price, sum(cancelled_price) AS cancelled_price,
           sum(freight) AS freight, sum(cancelled_freight) AS cancelled_freight,
           sum(other) AS other, sum(cancelled_other) AS cancelled_other,
           sum(payment) AS payment, sum(cancelled_payment) AS cancelled_payment,
           sum(goods_cost) AS goods_cost, sum(cancelled_goods_cost) AS cancelled_goods_cost,
           sum(operating_cost) AS operating_cost, sum(cancelled_operating_cost) AS cancelled_operating_cost,
           sum(gross_profit) AS gross_profit, sum(cancelled_gross_profit) AS cancelled_gross_profit,
           sum(net_profit) AS net_profit, sum(cancelled_net_profit) AS cancelled_net_profit
    FROM dws.sales
    JOIN (SELECT category, count(DISTINCT order_id) AS orders,
                 count(DISTINCT order_id) FILTER (WHERE cancelled) AS cancelled_orders
          FROM dwd.order_lines WHERE dt = $1 GROUP BY category) o USING (category)
    WHERE dt = $1
    GROUP BY category, o.orders, o.cancelled_orders
$$, period => 'month');

SELECT check_define('ads.sales_by_category', 'categories add up to DWS', $$
    SELECT sum(units) AS units, sum(payment) AS payment, sum(net_profit) AS net_profit FROM dws.sales WHERE dt = $1
    EXCEPT
    SELECT sum(units), sum(payment), sum(net_profit) FROM ads.sales_by_category WHERE dt = $1
$$);

SELECT model_define('ads.members_by_state', $$
    SELECT state, coalesce(b.buyers, 0) AS buyers, sum(registrations) AS registrations, sum(logins) AS logins,
           sum(first_orders) AS first_orders, sum(reviews) AS reviews,
           round(sum(review_points) / nullif(sum(reviews), 0), 2) AS review_score
    FROM dws.members
    LEFT JOIN (SELECT state, count(DISTINCT buyer_id) AS buyers
               FROM dwd.member_orders WHERE dt = $1 GROUP BY state) b USING (state)
    WHERE dt = $1
    GROUP BY state, b.buyers
$$, period => 'month');

SELECT check_define('ads.members_by_state', 'states add up to DWS', $$
    SELECT sum(registrations) AS registrations, sum(logins) AS logins, sum(first_orders) AS first_orders
    FROM dws.members WHERE dt = $1
    EXCEPT
    SELECT sum(registrations), sum(logins), sum(first_orders) FROM ads.members_by_state WHERE dt = $1
$$);

-- An order counts once in each of its categories.  Registrations and logins have no category.
SELECT model_define('ads.members_by_category', $$
    SELECT category, count(DISTINCT o.buyer_id) AS buyers, count(f.order_id) AS first_orders,
           sum(reviews) AS reviews, round(sum(review_points) / nullif(sum(reviews), 0), 2) AS review_score
    FROM (SELECT DISTINCT order_id, category FROM dwd.order_lines WHERE dt = $1) l
    JOIN dwd.member_orders o ON o.dt = $1 AND o.order_id = l.order_id
    LEFT JOIN dwd.first_purchases f ON f.dt = $1 AND f.order_id = l.order_id
    GROUP BY category
$$, period => 'month');
