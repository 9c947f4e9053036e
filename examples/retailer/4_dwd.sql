-- DWD: facts with their dimensions as of the moment.  From here on $1 is a purchase day.
CREATE SCHEMA dwd;

-- One row an order.  Each one-to-many table is summed before it is joined.  The LIMIT makes the
-- large dimensions index lookups; given a plain join, the planner may hash one whole for each day.
SELECT model_define('dwd.member_orders', $$
    SELECT order_id, o.order_purchase_timestamp AS purchased_at, o.order_status AS status,
           o.order_status IN ('canceled', 'unavailable') AS cancelled,
           coalesce(c.customer_unique_id, o.customer_id) AS buyer_id,
           coalesce(m.member_id, 'other member') AS member_id, coalesce(m.level, 'none') AS member_level,
           coalesce(c.customer_state, '--') AS state, coalesce(c.customer_city, 'other city') AS city,
           coalesce(p.payment, 0) AS payment, coalesce(x.declared_other, 0) AS declared_other,
           coalesce(r.reviews, 0) AS reviews, coalesce(r.review_points, 0) AS review_points
    FROM ods.orders o
    LEFT JOIN ods.customers c ON c.dt = $1 AND c.customer_id = o.customer_id
    LEFT JOIN LATERAL (SELECT * FROM dim.members WHERE member_id = c.customer_unique_id
          AND o.order_purchase_timestamp >= start_dt AND o.order_purchase_timestamp < end_dt LIMIT 1) m ON true
    LEFT JOIN (SELECT order_id, sum(payment_value) AS payment
               FROM ods.payments WHERE dt = $1 GROUP BY order_id) p USING (order_id)
    LEFT JOIN (SELECT order_id, sum(amount) AS declared_other
               FROM ods.other_amounts WHERE dt = $1 GROUP BY order_id) x USING (order_id)
    LEFT JOIN (SELECT order_id, count(*) AS reviews, sum(review_score) AS review_points
               FROM ods.reviews WHERE dt = $1 GROUP BY order_id) r USING (order_id)
    WHERE o.dt = $1
$$);

-- One row an item, or one of no units for an order that has none.  "other" is the line's share,
-- by price, of all that was paid besides price and freight; "unexplained" is the part of it that
-- the other amounts do not account for.
SELECT model_define('dwd.order_lines', $$
    WITH lines AS (
        SELECT o.*, coalesce(i.order_item_id, 0) AS line, (i.order_id IS NOT NULL)::integer AS units,
               i.product_id AS source_product_id, i.seller_id AS source_seller_id,
               coalesce(i.price, 0) AS price, coalesce(i.freight_value, 0) AS freight,
               o.payment - o.declared_other
                   - coalesce(sum(i.price + i.freight_value) OVER (PARTITION BY o.order_id), 0) AS mismatch
        FROM dwd.member_orders o
        LEFT JOIN ods.items i ON i.dt = $1 AND i.order_id = o.order_id
        WHERE o.dt = $1
    ), shares AS (
        SELECT *, allocate(declared_other, price) OVER whole_order AS declared,
               allocate(mismatch, price) OVER whole_order AS unexplained
        FROM lines
        WINDOW whole_order AS (PARTITION BY order_id ORDER BY line)
    )
    SELECT l.order_id, l.line, l.purchased_at, l.cancelled, l.member_id, l.member_level, l.state, l.city,
           l.source_product_id, coalesce(p.product_id, 'other product') AS product_id,
           coalesce(c.category, 'other category') AS category,
           coalesce(s.seller_id, 'other seller') AS seller_id, coalesce(s.state, '--') AS seller_state,
           l.units, l.price, l.freight, l.declared + l.unexplained AS other, l.unexplained,
           l.price + l.freight + l.declared + l.unexplained AS payment,
           coalesce(k.goods_cost, 0) AS goods_cost, coalesce(k.operating_cost, 0) AS operating_cost
    FROM shares l
    LEFT JOIN ods.costs k ON k.dt = $1 AND k.order_id = l.order_id AND k.order_item_id = l.line
    LEFT JOIN LATERAL (SELECT * FROM dim.products WHERE product_id = l.source_product_id
          AND l.purchased_at >= start_dt AND l.purchased_at < end_dt LIMIT 1) p ON true
    LEFT JOIN dim.categories c ON c.category_id = p.category_id
          AND l.purchased_at >= c.start_dt AND l.purchased_at < c.end_dt
    LEFT JOIN dim.sellers s ON s.seller_id = l.source_seller_id
          AND l.purchased_at >= s.start_dt AND l.purchased_at < s.end_dt
$$);

-- A check returns what is wrong: here, the totals of the layer below when this one's differ.
SELECT check_define('dwd.order_lines', 'lines add up to ODS', $$
    SELECT (SELECT count(*) FROM ods.orders WHERE dt = $1) AS orders, count(*) AS units,
           coalesce(sum(price + freight_value), 0) AS price_and_freight,
           (SELECT coalesce(sum(payment_value), 0) FROM ods.payments WHERE dt = $1) AS payment,
           (SELECT coalesce(sum(goods_cost + operating_cost), 0) FROM ods.costs WHERE dt = $1) AS costs
    FROM ods.items WHERE dt = $1
    EXCEPT
    SELECT count(DISTINCT order_id), coalesce(sum(units), 0), coalesce(sum(price + freight), 0),
           coalesce(sum(payment), 0), coalesce(sum(goods_cost + operating_cost), 0)
    FROM dwd.order_lines WHERE dt = $1
$$);

SELECT model_define('dwd.payments', $$
    SELECT order_id, p.payment_sequential, p.payment_type, p.payment_installments AS installments,
           p.payment_value::numeric AS amount, o.cancelled, o.member_id, o.state, o.city
    FROM ods.payments p JOIN dwd.member_orders o USING (order_id, dt)
    WHERE dt = $1
$$);

-- A buyer's first order that was not cancelled.  The model reads its own earlier days, so when a
-- first order is cancelled the days after it are rebuilt, and the next order takes its place.
CREATE TABLE dwd.first_purchases (buyer_id text, order_id text, state text, city text, dt date);
CREATE INDEX ON dwd.first_purchases (buyer_id, dt);
CREATE INDEX ON dwd.first_purchases (dt);
SELECT model_define('dwd.first_purchases', $$
    SELECT DISTINCT ON (buyer_id) buyer_id, order_id, state, city
    FROM dwd.member_orders o
    WHERE dt = $1 AND NOT cancelled
      AND (SELECT dt FROM dwd.first_purchases f WHERE f.buyer_id = o.buyer_id AND f.dt < $1 LIMIT 1) IS NULL
    ORDER BY buyer_id, purchased_at, order_id
$$);

SELECT model_define('dwd.registrations', $$
    SELECT r.customer_unique_id AS member_id, r.registered_at,
           coalesce(m.state, '--') AS state, coalesce(m.city, 'other city') AS city
    FROM ods.registrations r
    LEFT JOIN LATERAL (SELECT * FROM dim.members WHERE member_id = r.customer_unique_id
          AND r.registered_at >= start_dt AND r.registered_at < end_dt LIMIT 1) m ON true
    WHERE r.dt = $1
$$);

SELECT model_define('dwd.logins', $$
    SELECT l.login_id, l.customer_unique_id AS member_id, l.logged_in_at,
           coalesce(m.state, '--') AS state, coalesce(m.city, 'other city') AS city
    FROM ods.logins l
    LEFT JOIN LATERAL (SELECT * FROM dim.members WHERE member_id = l.customer_unique_id
          AND l.logged_in_at >= start_dt AND l.logged_in_at < end_dt LIMIT 1) m ON true
    WHERE l.dt = $1
$$);
