-- STG: every line of every file.  A delivery is a folder, named for its moment: 2018-04-03/120000.
CREATE SCHEMA stg;

CREATE TYPE stg.origin AS (delivered_on date, file_name text, file_line bigint);

-- These refuse what the plain types would take: 1.234 that may be thousands, and a key that would join nothing.
CREATE DOMAIN stg.amount AS numeric
    CONSTRAINT whole_cents CHECK (min_scale(VALUE) <= 2 AND abs(VALUE) < 1e12);
CREATE DOMAIN stg.key AS text CONSTRAINT no_spaces_around CHECK (VALUE = trim(VALUE));

CREATE FUNCTION stg.moment_of(file_name text) RETURNS timestamp IMMUTABLE
    RETURN to_date(left(file_name, 10), 'YYYY-MM-DD') + substr(file_name, 12, 6)::time;

CREATE TABLE stg.orders (
    order_id text NOT NULL, customer_id text NOT NULL, order_status text NOT NULL,
    order_purchase_timestamp timestamp NOT NULL, order_approved_at timestamp,
    order_delivered_carrier_date timestamp, order_delivered_customer_date timestamp,
    order_estimated_delivery_date timestamp,
    LIKE stg.origin) PARTITION BY RANGE (delivered_on);

CREATE TABLE stg.customers (
    customer_id text NOT NULL, customer_unique_id stg.key NOT NULL, customer_zip_code_prefix text,
    customer_city text, customer_state text,
    LIKE stg.origin) PARTITION BY RANGE (delivered_on);

CREATE TABLE stg.items (
    order_id text NOT NULL, order_item_id integer NOT NULL, product_id stg.key, seller_id stg.key,
    shipping_limit_date timestamp, price stg.amount NOT NULL, freight_value stg.amount NOT NULL,
    LIKE stg.origin) PARTITION BY RANGE (delivered_on);

CREATE TABLE stg.payments (
    order_id text NOT NULL, payment_sequential integer NOT NULL, payment_type text,
    payment_installments integer, payment_value stg.amount NOT NULL,
    LIKE stg.origin) PARTITION BY RANGE (delivered_on);

CREATE TABLE stg.reviews (
    review_id text NOT NULL, order_id text NOT NULL, review_score integer NOT NULL,
    review_comment_title text, review_comment_message text,
    review_creation_date timestamp, review_answer_timestamp timestamp,
    LIKE stg.origin) PARTITION BY RANGE (delivered_on);

-- "lenght" is how the public files spell it.
CREATE TABLE stg.products (
    product_id stg.key NOT NULL, product_category_name stg.key, product_name_lenght integer,
    product_description_lenght integer, product_photos_qty integer, product_weight_g integer,
    product_length_cm integer, product_height_cm integer, product_width_cm integer,
    file_name text, delivered_at timestamp GENERATED ALWAYS AS (stg.moment_of(file_name)) STORED);

CREATE TABLE stg.sellers (
    seller_id stg.key NOT NULL, seller_zip_code_prefix text, seller_city text, seller_state text,
    file_name text, delivered_at timestamp GENERATED ALWAYS AS (stg.moment_of(file_name)) STORED);

CREATE TABLE stg.categories (
    product_category_name stg.key NOT NULL, product_category_name_english text,
    file_name text, delivered_at timestamp GENERATED ALWAYS AS (stg.moment_of(file_name)) STORED);

-- The public data set has none of the next four.

CREATE TABLE stg.costs (
    order_id text NOT NULL, order_item_id integer NOT NULL,
    goods_cost stg.amount NOT NULL, operating_cost stg.amount NOT NULL,
    LIKE stg.origin) PARTITION BY RANGE (delivered_on);

CREATE TABLE stg.other_amounts (
    order_id text NOT NULL, kind text NOT NULL, amount stg.amount NOT NULL,
    LIKE stg.origin) PARTITION BY RANGE (delivered_on);

CREATE TABLE stg.registrations (
    customer_unique_id stg.key NOT NULL, registered_at timestamp NOT NULL,
    LIKE stg.origin) PARTITION BY RANGE (delivered_on);

CREATE TABLE stg.logins (
    login_id bigint NOT NULL, customer_unique_id stg.key NOT NULL, logged_in_at timestamp NOT NULL,
    LIKE stg.origin) PARTITION BY RANGE (delivered_on);

-- Facts come with every delivery, and are loaded by its day.
SELECT file_define('stg.' || name, :'files' || '/{YYYY-MM-DD}/*/' || file, day_column => 'delivered_on')
FROM (VALUES ('orders', 'olist_orders_dataset.csv'), ('customers', 'olist_customers_dataset.csv'),
             ('items', 'olist_order_items_dataset.csv'), ('payments', 'olist_order_payments_dataset.csv'),
             ('reviews', 'olist_order_reviews_dataset.csv'), ('costs', 'order_costs.csv'),
             ('other_amounts', 'order_other_amounts.csv'), ('registrations', 'registrations.csv'),
             ('logins', 'logins.csv')) AS files (name, file);

-- Dimensions come seldom, and nobody should wait for them.  So their path has no day.
SELECT file_define('stg.' || name, :'files' || '/*/*/' || file)
FROM (VALUES ('products', 'olist_products_dataset.csv'), ('sellers', 'olist_sellers_dataset.csv'),
             ('categories', 'product_category_name_translation.csv')) AS files (name, file);

-- The profile, to read before trusting what is built.

CREATE VIEW stg.column_profile AS
SELECT name AS file, p.*
FROM unnest('{orders, customers, items, payments, reviews, products, sellers, categories, costs,
              other_amounts, registrations, logins}'::text[]) name,
     table_profile(('stg.' || name)::regclass) p
WHERE column_name NOT IN ('delivered_on', 'delivered_at', 'file_name', 'file_line');

CREATE VIEW stg.findings (finding, cases) AS
WITH keys (file, key) AS (
    SELECT 'orders', order_id FROM stg.orders
    UNION ALL SELECT 'customers', customer_id FROM stg.customers
    UNION ALL SELECT 'items', (order_id, order_item_id)::text FROM stg.items
    UNION ALL SELECT 'payments', (order_id, payment_sequential)::text FROM stg.payments
    UNION ALL SELECT 'reviews', (order_id, review_id)::text FROM stg.reviews
    UNION ALL SELECT 'products', product_id FROM stg.products
    UNION ALL SELECT 'sellers', seller_id FROM stg.sellers
    UNION ALL SELECT 'categories', product_category_name FROM stg.categories
    UNION ALL SELECT 'costs', (order_id, order_item_id)::text FROM stg.costs
    UNION ALL SELECT 'other_amounts', (order_id, kind)::text FROM stg.other_amounts
    UNION ALL SELECT 'registrations', customer_unique_id FROM stg.registrations
    UNION ALL SELECT 'logins', login_id::text FROM stg.logins
), balances (order_id, amount) AS (
    (SELECT DISTINCT ON (order_id, order_item_id) order_id, price + freight_value FROM stg.items
     ORDER BY order_id, order_item_id, file_name DESC, file_line DESC)
    UNION ALL
    (SELECT DISTINCT ON (order_id, kind) order_id, amount FROM stg.other_amounts
     ORDER BY order_id, kind, file_name DESC, file_line DESC)
    UNION ALL
    (SELECT DISTINCT ON (order_id, payment_sequential) order_id, -payment_value FROM stg.payments
     ORDER BY order_id, payment_sequential, file_name DESC, file_line DESC)
)
SELECT 'duplicate keys in ' || file, count(*) - count(DISTINCT key)
FROM keys GROUP BY file HAVING count(*) > count(DISTINCT key)
UNION ALL
SELECT 'items with no product in the files', count(*)
FROM stg.items i WHERE NOT EXISTS (SELECT FROM stg.products p WHERE p.product_id = i.product_id)
UNION ALL
SELECT 'orders with no items', count(DISTINCT order_id)
FROM stg.orders o WHERE NOT EXISTS (SELECT FROM stg.items i WHERE i.order_id = o.order_id)
UNION ALL
SELECT 'orders whose payments do not match', count(*)
FROM (SELECT FROM balances GROUP BY order_id HAVING sum(amount) <> 0) unmatched;
