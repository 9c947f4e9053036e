-- The retailer's reports straight from the shop's own tables as of oracle.clock: no files, no
-- zippers, no layers, and nothing from the extension.
CREATE SCHEMA oracle;
CREATE TABLE oracle.clock AS SELECT timestamp '2018-04-04' AS now;

CREATE INDEX ON shop.items (order_id);
CREATE INDEX ON shop.payments (order_id);
CREATE INDEX ON shop.other_amounts (order_id);
CREATE INDEX ON shop.reviews (order_id);
CREATE INDEX ON shop.members (member_id);
ANALYZE;

CREATE VIEW oracle.orders AS
SELECT DISTINCT ON (order_id) order_id, order_purchase_timestamp AS at, order_purchase_timestamp::date AS dt,
       order_status IN ('canceled', 'unavailable') AS cancelled,
       customer_unique_id AS buyer, customer_state AS state, customer_city AS city
FROM shop.orders o JOIN shop.customers USING (customer_id), oracle.clock
WHERE o.written_at < now
ORDER BY order_id, o.written_at DESC;

-- An item's share of a total: its whole cents, and one more if its remainder is among the largest.
CREATE FUNCTION oracle.share(total numeric, of_order text, item integer) RETURNS numeric LANGUAGE sql AS $$
    WITH exact AS (
        SELECT order_item_id, div(abs(total) * 100 * price, sum(price) OVER ()) AS cents,
               mod(abs(total) * 100 * price, sum(price) OVER ()) AS remainder
        FROM shop.items WHERE order_id = of_order
    ), rounded_up AS (
        SELECT order_item_id FROM exact ORDER BY remainder DESC, order_item_id
        LIMIT abs(total) * 100 - (SELECT sum(cents) FROM exact)
    )
    SELECT sign(total) * (cents + (item IN (TABLE rounded_up))::integer) * 0.01
    FROM exact WHERE order_item_id = item
$$;

CREATE VIEW oracle.lines AS
SELECT o.*, coalesce(order_item_id, 0) AS line,
       CASE WHEN NOT p.deleted THEN i.product_id ELSE 'other product' END AS product_id,
       coalesce((SELECT product_category_name_english FROM shop.categories
                 WHERE product_category_name = p.product_category_name AND NOT p.deleted AND written_at <= at
                 ORDER BY written_at DESC LIMIT 1), 'other category') AS category,
       coalesce((SELECT seller_state FROM shop.sellers WHERE seller_id = i.seller_id AND written_at <= at
                 ORDER BY written_at DESC LIMIT 1), '--') AS seller_state,
       coalesce((SELECT level FROM shop.members WHERE member_id = buyer AND written_at <= at
                 ORDER BY written_at DESC LIMIT 1), 'none') AS member_level,
       num_nonnulls(i.price) AS units, coalesce(i.price, 0) AS price, coalesce(freight_value, 0) AS freight,
       CASE WHEN i.price IS NULL THEN paid WHEN paid = due AND declared = 0 THEN 0
            ELSE oracle.share(declared, o.order_id, order_item_id)
                 + oracle.share(paid - due - declared, o.order_id, order_item_id) END AS other,
       coalesce(goods_cost, 0) AS goods_cost, coalesce(operating_cost, 0) AS operating_cost
FROM oracle.orders o
LEFT JOIN shop.items i USING (order_id)
LEFT JOIN shop.costs USING (order_id, order_item_id)
LEFT JOIN LATERAL (SELECT * FROM shop.products WHERE product_id = i.product_id AND written_at <= at
                   ORDER BY written_at DESC LIMIT 1) p ON true,
LATERAL (SELECT coalesce(sum(payment_value), 0) FROM shop.payments WHERE order_id = o.order_id) a (paid),
LATERAL (SELECT sum(price + freight_value) FROM shop.items WHERE order_id = o.order_id) b (due),
LATERAL (SELECT coalesce(sum(amount), 0) FROM shop.other_amounts WHERE order_id = o.order_id) c (declared)
OFFSET 0;

SELECT format($$
CREATE VIEW oracle.%1$s AS
SELECT dt, %2$s, count(DISTINCT order_id) AS orders,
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
FROM oracle.lines,
     LATERAL (SELECT price + freight + other, price + freight + other - goods_cost,
                     price + freight + other - goods_cost - operating_cost) p (payment, gross_profit, net_profit)
GROUP BY dt, %2$s$$, name, grain)
FROM (VALUES ('dws_sales', 'state, city, product_id, category'), ('ads_sales_by_state', 'state'),
             ('ads_sales_by_category', 'category')) AS reports (name, grain) \gexec

CREATE VIEW oracle.first_orders AS
SELECT * FROM oracle.orders o
WHERE NOT cancelled AND NOT EXISTS (SELECT FROM oracle.orders
                                    WHERE buyer = o.buyer AND NOT cancelled AND (at, order_id) < (o.at, o.order_id));

CREATE VIEW oracle.reviews AS
SELECT order_id, review_score FROM shop.reviews, oracle.clock WHERE written_at < now;

CREATE VIEW oracle.visits AS
SELECT kind, at::date AS dt,
       coalesce((SELECT state FROM shop.members WHERE member_id = member AND written_at <= at
                 ORDER BY written_at DESC LIMIT 1), '--') AS state
FROM (SELECT 'registration', customer_unique_id, registered_at FROM shop.registrations
      UNION ALL SELECT 'login', customer_unique_id, logged_in_at FROM shop.logins) v (kind, member, at),
     oracle.clock
WHERE at < now;

CREATE VIEW oracle.ads_members_by_state AS
SELECT dt, state, coalesce(buyers, 0) AS buyers, coalesce(registrations, 0) AS registrations,
       coalesce(logins, 0) AS logins, coalesce(first_orders, 0) AS first_orders,
       coalesce(reviews, 0) AS reviews, review_score
FROM (SELECT dt, state, count(DISTINCT buyer) AS buyers FROM oracle.orders GROUP BY 1, 2) b
FULL JOIN (SELECT dt, state, count(*) FILTER (WHERE kind = 'registration') AS registrations,
                  count(*) FILTER (WHERE kind = 'login') AS logins
           FROM oracle.visits GROUP BY 1, 2) v USING (dt, state)
LEFT JOIN (SELECT dt, state, count(*) AS first_orders FROM oracle.first_orders GROUP BY 1, 2) f USING (dt, state)
LEFT JOIN (SELECT dt, state, count(*) AS reviews, round(avg(review_score), 2) AS review_score
           FROM oracle.orders JOIN oracle.reviews USING (order_id) GROUP BY 1, 2) r USING (dt, state);

CREATE VIEW oracle.ads_members_by_category AS
WITH orders AS (SELECT DISTINCT dt, category, order_id, buyer FROM oracle.lines)
SELECT dt, category, count(DISTINCT buyer) AS buyers,
       count(DISTINCT order_id) FILTER (WHERE order_id IN (SELECT order_id FROM oracle.first_orders)) AS first_orders,
       count(review_score) AS reviews, round(avg(review_score), 2) AS review_score
FROM orders LEFT JOIN oracle.reviews USING (order_id)
GROUP BY dt, category;
