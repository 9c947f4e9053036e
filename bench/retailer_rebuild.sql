-- Every table of examples/retailer, made again from STG and the change log without the extension.
-- It is spared what a real one would need: partitions, indexes, checks, and keeping readers served.

-- ODS

CREATE TABLE plain.orders AS
SELECT DISTINCT ON (order_id) *, order_purchase_timestamp::date AS dt FROM stg.orders
ORDER BY order_id, file_name DESC, file_line DESC;
CREATE TABLE plain.customers AS
SELECT DISTINCT ON (customer_id) * FROM stg.customers ORDER BY customer_id, file_name DESC, file_line DESC;
SELECT format('CREATE TABLE plain.%1$I AS SELECT DISTINCT ON (%2$s) * FROM stg.%1$I
               ORDER BY %2$s, file_name DESC, file_line DESC', name, key)
FROM (VALUES ('items', 'order_id, order_item_id'), ('payments', 'order_id, payment_sequential'),
             ('reviews', 'order_id, review_id'), ('costs', 'order_id, order_item_id'),
             ('other_amounts', 'order_id, kind'), ('registrations', 'customer_unique_id'),
             ('logins', 'login_id')) AS files (name, key) \gexec

-- DIM

SELECT format($$CREATE TABLE plain.%1$I AS
                SELECT * FROM (SELECT *, changed_at AS start_dt, lead(changed_at, 1, '9999-12-31')
                                         OVER (PARTITION BY %2$s_id ORDER BY changed_at) AS end_dt
                               FROM ods.%2$s_changes) versions
                WHERE NOT deleted$$, name, member)
FROM (VALUES ('categories', 'category'), ('products', 'product'), ('sellers', 'seller'),
             ('members', 'member')) AS dimensions (name, member) \gexec

SELECT format('ANALYZE plain.%I', tablename) FROM pg_tables WHERE schemaname = 'plain' \gexec

-- DWD

CREATE TABLE plain.member_orders AS
SELECT o.dt, order_id, o.order_purchase_timestamp AS purchased_at, o.order_status AS status,
       o.order_status IN ('canceled', 'unavailable') AS cancelled,
       coalesce(c.customer_unique_id, o.customer_id) AS buyer_id,
       coalesce(m.member_id, 'other member') AS member_id, coalesce(m.level, 'none') AS member_level,
       coalesce(c.customer_state, '--') AS state, coalesce(c.customer_city, 'other city') AS city,
       coalesce(p.payment, 0) AS payment, coalesce(x.declared_other, 0) AS declared_other,
       coalesce(r.reviews, 0) AS reviews, coalesce(r.review_points, 0) AS review_points
FROM plain.orders o
LEFT JOIN plain.customers c USING (customer_id)
LEFT JOIN plain.members m ON m.member_id = c.customer_unique_id
      AND o.order_purchase_timestamp >= m.start_dt AND o.order_purchase_timestamp < m.end_dt
LEFT JOIN (SELECT order_id, sum(payment_value) AS payment FROM plain.payments GROUP BY 1) p USING (order_id)
LEFT JOIN (SELECT order_id, sum(amount) AS declared_other FROM plain.other_amounts GROUP BY 1) x USING (order_id)
LEFT JOIN (SELECT order_id, count(*) AS reviews, sum(review_score) AS review_points
           FROM plain.reviews GROUP BY 1) r USING (order_id);
ANALYZE plain.member_orders;

-- Largest remainder, in whole cents, and only for the orders that have something to share.
CREATE TABLE plain.order_lines AS
WITH totals AS MATERIALIZED (
    SELECT order_id, (o.declared_other * 100)::bigint AS declared,
           ((o.payment - o.declared_other - i.due) * 100)::bigint AS mismatch, (i.price * 100)::bigint AS weight
    FROM plain.member_orders o
    JOIN (SELECT order_id, sum(price + freight_value) AS due, sum(price) AS price
          FROM plain.items GROUP BY 1) i USING (order_id)
    WHERE o.declared_other <> 0 OR o.payment <> i.due
), parts AS (
    SELECT order_id, order_item_id, declared, mismatch,
           abs(declared) * cents / weight AS d, abs(declared) * cents % weight AS d_rest,
           abs(mismatch) * cents / weight AS m, abs(mismatch) * cents % weight AS m_rest
    FROM totals JOIN (SELECT *, (price * 100)::bigint AS cents FROM plain.items) i USING (order_id)
), shares AS (
    SELECT order_id, order_item_id,
           0.01 * sign(declared::numeric) * (d + (row_number() OVER (o ORDER BY d_rest DESC, order_item_id)
                                                  <= abs(declared) - sum(d) OVER o)::integer) AS declared,
           0.01 * sign(mismatch::numeric) * (m + (row_number() OVER (o ORDER BY m_rest DESC, order_item_id)
                                                  <= abs(mismatch) - sum(m) OVER o)::integer) AS unexplained
    FROM parts WINDOW o AS (PARTITION BY order_id)
)
SELECT *, price + freight + other AS payment
FROM (SELECT o.dt, o.order_id, coalesce(i.order_item_id, 0) AS line, o.purchased_at, o.cancelled, o.member_id,
             o.member_level, o.state, o.city, i.product_id AS source_product_id,
             coalesce(p.product_id, 'other product') AS product_id,
             coalesce(c.category, 'other category') AS category,
             coalesce(s.seller_id, 'other seller') AS seller_id, coalesce(s.state, '--') AS seller_state,
             (i.order_id IS NOT NULL)::integer AS units,
             coalesce(i.price, 0) AS price, coalesce(i.freight_value, 0) AS freight,
             CASE WHEN i.order_id IS NULL THEN o.payment ELSE coalesce(a.declared + a.unexplained, 0) END AS other,
             CASE WHEN i.order_id IS NULL THEN o.payment - o.declared_other ELSE coalesce(a.unexplained, 0) END
                 AS unexplained,
             coalesce(k.goods_cost, 0) AS goods_cost, coalesce(k.operating_cost, 0) AS operating_cost
      FROM plain.member_orders o
      LEFT JOIN plain.items i USING (order_id)
      LEFT JOIN shares a ON (a.order_id, a.order_item_id) = (i.order_id, i.order_item_id)
      LEFT JOIN plain.costs k ON (k.order_id, k.order_item_id) = (i.order_id, i.order_item_id)
      LEFT JOIN plain.products p ON p.product_id = i.product_id
            AND o.purchased_at >= p.start_dt AND o.purchased_at < p.end_dt
      LEFT JOIN plain.categories c ON c.category_id = p.category_id
            AND o.purchased_at >= c.start_dt AND o.purchased_at < c.end_dt
      LEFT JOIN plain.sellers s ON s.seller_id = i.seller_id
            AND o.purchased_at >= s.start_dt AND o.purchased_at < s.end_dt) lines;

CREATE TABLE plain.payment_details AS
SELECT o.dt, order_id, p.payment_sequential, p.payment_type, p.payment_installments, p.payment_value,
       o.cancelled, o.member_id, o.state, o.city
FROM plain.payments p JOIN plain.member_orders o USING (order_id);

CREATE TABLE plain.first_purchases AS
SELECT DISTINCT ON (buyer_id) dt, buyer_id, order_id, state, city FROM plain.member_orders
WHERE NOT cancelled ORDER BY buyer_id, purchased_at, order_id;

CREATE TABLE plain.member_registrations AS
SELECT r.registered_at::date AS dt, r.customer_unique_id AS member_id, r.registered_at,
       coalesce(m.state, '--') AS state, coalesce(m.city, 'other city') AS city
FROM plain.registrations r
LEFT JOIN plain.members m ON m.member_id = r.customer_unique_id
      AND r.registered_at >= m.start_dt AND r.registered_at < m.end_dt;

CREATE TABLE plain.member_logins AS
SELECT l.logged_in_at::date AS dt, l.login_id, l.customer_unique_id AS member_id, l.logged_in_at,
       coalesce(m.state, '--') AS state, coalesce(m.city, 'other city') AS city
FROM plain.logins l
LEFT JOIN plain.members m ON m.member_id = l.customer_unique_id
      AND l.logged_in_at >= m.start_dt AND l.logged_in_at < m.end_dt;

ANALYZE plain.order_lines, plain.first_purchases, plain.member_registrations, plain.member_logins;

-- DWS

CREATE TABLE plain.sales AS
SELECT dt, state, city, product_id, category, count(DISTINCT order_id) AS orders,
       count(DISTINCT order_id) FILTER (WHERE cancelled) AS cancelled_orders,
       sum(units) AS units, coalesce(sum(units) FILTER (WHERE cancelled), 0) AS cancelled_units,
       sum(price) AS price, coalesce(sum(price) FILTER (WHERE cancelled), 0) AS cancelled_price,
       sum(freight) AS freight, coalesce(sum(freight) FILTER (WHERE cancelled), 0) AS cancelled_freight,
       sum(other) AS other, coalesce(sum(other) FILTER (WHERE cancelled), 0) AS cancelled_other,
       sum(payment) AS payment, coalesce(sum(payment) FILTER (WHERE cancelled), 0) AS cancelled_payment,
       sum(goods_cost) AS goods_cost, coalesce(sum(goods_cost) FILTER (WHERE cancelled), 0) AS cancelled_goods_cost,
       sum(operating_cost) AS operating_cost, coalesce(sum(operating_cost) FILTER (WHERE cancelled), 0) AS cancelled_operating_cost,
       sum(gross_profit) AS gross_profit, coalesce(sum(gross_profit) FILTER (WHERE cancelled), 0) AS cancelled_gross_profit,
       sum(net_profit) AS net_profit, coalesce(sum(net_profit) FILTER (WHERE cancelled), 0) AS cancelled_net_profit
FROM (SELECT *, payment - goods_cost AS gross_profit, payment - goods_cost - operating_cost AS net_profit
      FROM plain.order_lines) lines
GROUP BY dt, state, city, product_id, category;
ANALYZE plain.sales (dt, state, category);

CREATE TABLE plain.city_members AS
SELECT dt, state, city, count(DISTINCT buyer_id) AS buyers,
       count(*) FILTER (WHERE fact = 1) AS first_orders, count(*) FILTER (WHERE fact = 2) AS registrations,
       count(*) FILTER (WHERE fact = 3) AS logins, sum(reviews) AS reviews, sum(review_points) AS review_points
FROM (SELECT 0 AS fact, dt, state, city, buyer_id, reviews, review_points FROM plain.member_orders
      UNION ALL SELECT 1, dt, state, city, NULL, 0, 0 FROM plain.first_purchases
      UNION ALL SELECT 2, dt, state, city, NULL, 0, 0 FROM plain.member_registrations
      UNION ALL SELECT 3, dt, state, city, NULL, 0, 0 FROM plain.member_logins) facts
GROUP BY dt, state, city;

-- ADS

SELECT format($$
CREATE TABLE plain.sales_by_%1$s AS
SELECT * FROM (
SELECT dt, %1$I,
       sum(units) AS units, sum(cancelled_units) AS cancelled_units,
       sum(price) AS price, sum(cancelled_price) AS cancelled_price,
       sum(freight) AS freight, sum(cancelled_freight) AS cancelled_freight,
       sum(other) AS other, sum(cancelled_other) AS cancelled_other,
       sum(payment) AS payment, sum(cancelled_payment) AS cancelled_payment,
       sum(goods_cost) AS goods_cost, sum(cancelled_goods_cost) AS cancelled_goods_cost,
       sum(operating_cost) AS operating_cost, sum(cancelled_operating_cost) AS cancelled_operating_cost,
       sum(gross_profit) AS gross_profit, sum(cancelled_gross_profit) AS cancelled_gross_profit,
       sum(net_profit) AS net_profit, sum(cancelled_net_profit) AS cancelled_net_profit
FROM plain.sales GROUP BY dt, %1$I) s
JOIN (SELECT dt, %1$I, count(DISTINCT order_id) AS orders,
             count(DISTINCT order_id) FILTER (WHERE cancelled) AS cancelled_orders
      FROM plain.order_lines GROUP BY dt, %1$I) o USING (dt, %1$I)$$, grain)
FROM unnest('{state, category}'::text[]) grain \gexec

CREATE TABLE plain.members_by_state AS
SELECT dt, state, coalesce(b.buyers, 0) AS buyers, sum(registrations) AS registrations, sum(logins) AS logins,
       sum(first_orders) AS first_orders, sum(reviews) AS reviews,
       round(sum(review_points) / nullif(sum(reviews), 0), 2) AS review_score
FROM plain.city_members
LEFT JOIN (SELECT dt, state, count(DISTINCT buyer_id) AS buyers FROM plain.member_orders GROUP BY dt, state) b
     USING (dt, state)
GROUP BY dt, state, b.buyers;

CREATE TABLE plain.members_by_category AS
SELECT o.dt, category, count(DISTINCT o.buyer_id) AS buyers, count(f.order_id) AS first_orders,
       sum(reviews) AS reviews, round(sum(review_points) / nullif(sum(reviews), 0), 2) AS review_score
FROM (SELECT DISTINCT order_id, category FROM plain.order_lines) l
JOIN plain.member_orders o USING (order_id)
LEFT JOIN plain.first_purchases f USING (order_id)
GROUP BY o.dt, category;
