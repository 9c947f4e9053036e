-- ODS: the newest row of each key, partitioned by purchase day.  Here $1 is a day of delivery.  An
-- upsert notes which purchase days it changed, and only those are rebuilt in the layers above.
-- Columns are named, since with * a new one in a file would change the definition of every day.
CREATE SCHEMA ods;

-- Tells the other files the purchase day of an order, without a search through every partition.
CREATE TABLE ods.order_days (order_id text PRIMARY KEY, customer_id text, purchased_on date);
CREATE INDEX ON ods.order_days (customer_id);
SELECT model_define('ods.order_days', $$
    SELECT DISTINCT ON (order_id) order_id, customer_id, order_purchase_timestamp::date AS purchased_on
    FROM stg.orders WHERE delivered_on = $1
    ORDER BY order_id, file_name DESC, file_line DESC
$$, kind => 'upsert', key => '{order_id}');

-- An order that moved to another day would leave its rows behind in the old one.
SELECT check_define('stg.orders', 'an order keeps its purchase day', $$
    SELECT order_id, purchased_on, order_purchase_timestamp
    FROM stg.orders JOIN ods.order_days USING (order_id)
    WHERE delivered_on = $1 AND order_purchase_timestamp::date <> purchased_on
$$);

CREATE TABLE ods.orders (LIKE stg.orders, dt date, PRIMARY KEY (order_id, dt)) PARTITION BY RANGE (dt);
SELECT model_define('ods.orders', $$
    SELECT DISTINCT ON (order_id) order_id, customer_id, order_status, order_purchase_timestamp, order_approved_at,
           order_delivered_carrier_date, order_delivered_customer_date, order_estimated_delivery_date,
           delivered_on, file_name, file_line, order_purchase_timestamp::date AS dt
    FROM stg.orders WHERE delivered_on = $1
    ORDER BY order_id, file_name DESC, file_line DESC
$$, kind => 'upsert', key => '{order_id, dt}');

CREATE TABLE ods.customers (LIKE stg.customers, dt date, PRIMARY KEY (customer_id, dt)) PARTITION BY RANGE (dt);
SELECT model_define('ods.customers', $$
    SELECT DISTINCT ON (customer_id, dt) customer_id, customer_unique_id, customer_zip_code_prefix, customer_city,
           customer_state, delivered_on, file_name, file_line, purchased_on AS dt
    FROM stg.customers s JOIN ods.order_days USING (customer_id) WHERE delivered_on = $1
    ORDER BY customer_id, dt, file_name DESC, file_line DESC
$$, kind => 'upsert', key => '{customer_id, dt}');
SELECT check_define('ods.customers', 'every row has an order', $$
    SELECT customer_id, file_name, file_line FROM stg.customers s
    WHERE delivered_on = $1 AND NOT EXISTS (SELECT FROM ods.order_days o WHERE o.customer_id = s.customer_id)
$$);

-- The five files that hang on an order differ only in their columns.  The check keeps the join from
-- losing a row unnoticed.
SELECT format('CREATE TABLE ods.%1$I (LIKE stg.%1$I, dt date, PRIMARY KEY (order_id, %2$I, dt))
               PARTITION BY RANGE (dt)', name, key),
       format($f$SELECT model_define('ods.%1$I', $$
                     SELECT DISTINCT ON (order_id, %2$I) order_id, %2$I, %3$s,
                            delivered_on, file_name, file_line, purchased_on AS dt
                     FROM stg.%1$I s JOIN ods.order_days USING (order_id) WHERE delivered_on = $1
                     ORDER BY order_id, %2$I, file_name DESC, file_line DESC
                 $$, kind => 'upsert', key => '{order_id, %2$I, dt}')$f$, name, key, columns),
       format($f$SELECT check_define('ods.%1$I', 'every row has an order', $$
                     SELECT order_id, file_name, file_line FROM stg.%1$I s
                     WHERE delivered_on = $1
                       AND NOT EXISTS (SELECT FROM ods.order_days o WHERE o.order_id = s.order_id)
                 $$)$f$, name)
FROM (VALUES ('items', 'order_item_id', 'product_id, seller_id, shipping_limit_date, price, freight_value'),
             ('payments', 'payment_sequential', 'payment_type, payment_installments, payment_value'),
             ('reviews', 'review_id', 'review_score, review_comment_title, review_comment_message,
                                       review_creation_date, review_answer_timestamp'),
             ('costs', 'order_item_id', 'goods_cost, operating_cost'),
             ('other_amounts', 'kind', 'amount')) AS files (name, key, columns) \gexec

CREATE TABLE ods.registrations (LIKE stg.registrations, dt date, PRIMARY KEY (customer_unique_id, dt))
    PARTITION BY RANGE (dt);
SELECT model_define('ods.registrations', $$
    SELECT DISTINCT ON (customer_unique_id) customer_unique_id, registered_at,
           delivered_on, file_name, file_line, registered_at::date AS dt
    FROM stg.registrations WHERE delivered_on = $1
    ORDER BY customer_unique_id, file_name DESC, file_line DESC
$$, kind => 'upsert', key => '{customer_unique_id, dt}');

CREATE TABLE ods.logins (LIKE stg.logins, dt date, PRIMARY KEY (login_id, dt)) PARTITION BY RANGE (dt);
SELECT model_define('ods.logins', $$
    SELECT DISTINCT ON (login_id) login_id, customer_unique_id, logged_in_at,
           delivered_on, file_name, file_line, logged_in_at::date AS dt
    FROM stg.logins WHERE delivered_on = $1
    ORDER BY login_id, file_name DESC, file_line DESC
$$, kind => 'upsert', key => '{login_id, dt}');
