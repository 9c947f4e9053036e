-- STG: every line of every file, by the day of its delivery.  load.sh fills it.
CREATE SCHEMA stg;

CREATE TYPE stg.delivery AS (delivered_on date, delivered_at timestamp, line bigint);

-- These refuse what the plain types would guess at: 1.234 that may be thousands, 01/03/18, a time zone.
CREATE DOMAIN stg.amount AS numeric
    CONSTRAINT whole_cents CHECK (min_scale(VALUE) <= 2 AND abs(VALUE) < 1e12);
CREATE DOMAIN stg.written_time AS text
    CONSTRAINT year_first_without_zone CHECK (VALUE ~ '^ *(?:[0-9]{4}[-/][0-9]+[-/][0-9]+[ T0-9:.]*)?$');

CREATE TABLE stg.orders (
    order_id text NOT NULL, customer_id text NOT NULL, order_status text NOT NULL,
    order_purchase_timestamp timestamp NOT NULL, order_approved_at timestamp,
    order_delivered_carrier_date timestamp, order_delivered_customer_date timestamp,
    order_estimated_delivery_date timestamp,
    LIKE stg.delivery) PARTITION BY RANGE (delivered_on);

CREATE TABLE stg.customers (
    customer_id text NOT NULL, customer_unique_id text NOT NULL, customer_zip_code_prefix text,
    customer_city text, customer_state text,
    LIKE stg.delivery) PARTITION BY RANGE (delivered_on);

CREATE TABLE stg.items (
    order_id text NOT NULL, order_item_id integer NOT NULL, product_id text, seller_id text,
    shipping_limit_date timestamp, price stg.amount NOT NULL, freight_value stg.amount NOT NULL,
    LIKE stg.delivery) PARTITION BY RANGE (delivered_on);

CREATE TABLE stg.payments (
    order_id text NOT NULL, payment_sequential integer NOT NULL, payment_type text,
    payment_installments integer, payment_value stg.amount NOT NULL,
    LIKE stg.delivery) PARTITION BY RANGE (delivered_on);

CREATE TABLE stg.reviews (
    review_id text NOT NULL, order_id text NOT NULL, review_score integer NOT NULL,
    review_comment_title text, review_comment_message text,
    review_creation_date timestamp, review_answer_timestamp timestamp,
    LIKE stg.delivery) PARTITION BY RANGE (delivered_on);

-- "lenght" is how the public files spell it.
CREATE TABLE stg.products (
    product_id text NOT NULL, product_category_name text, product_name_lenght integer,
    product_description_lenght integer, product_photos_qty integer, product_weight_g integer,
    product_length_cm integer, product_height_cm integer, product_width_cm integer,
    LIKE stg.delivery) PARTITION BY RANGE (delivered_on);

CREATE TABLE stg.sellers (
    seller_id text NOT NULL, seller_zip_code_prefix text, seller_city text, seller_state text,
    LIKE stg.delivery) PARTITION BY RANGE (delivered_on);

CREATE TABLE stg.categories (
    product_category_name text NOT NULL, product_category_name_english text,
    LIKE stg.delivery) PARTITION BY RANGE (delivered_on);

-- The public data set has none of the next four.

CREATE TABLE stg.costs (
    order_id text NOT NULL, order_item_id integer NOT NULL,
    goods_cost stg.amount NOT NULL, operating_cost stg.amount NOT NULL,
    LIKE stg.delivery) PARTITION BY RANGE (delivered_on);

CREATE TABLE stg.other_amounts (
    order_id text NOT NULL, kind text NOT NULL, amount stg.amount NOT NULL,
    LIKE stg.delivery) PARTITION BY RANGE (delivered_on);

CREATE TABLE stg.registrations (
    customer_unique_id text NOT NULL, registered_at timestamp NOT NULL,
    LIKE stg.delivery) PARTITION BY RANGE (delivered_on);

CREATE TABLE stg.logins (
    login_id bigint NOT NULL, customer_unique_id text NOT NULL, logged_in_at timestamp NOT NULL,
    LIKE stg.delivery) PARTITION BY RANGE (delivered_on);

-- Trims a file's columns of some types, and gives them their new types.
CREATE PROCEDURE stg.retype(file text, old regtype[], new regtype[]) LANGUAGE plpgsql AS $$
DECLARE
    changes text := (SELECT string_agg(format($f$ALTER %1$I TYPE %2$s USING nullif(trim(%1$I::text), '')::%2$s$f$,
                                              attname, new_type), ', ')
                     FROM pg_attribute JOIN unnest(old, new) t (old_type, new_type) ON atttypid = old_type
                     WHERE attrelid = format('pg_temp.%I', file)::regclass AND attname <> 'delivered_at');
BEGIN
    IF changes IS NOT NULL THEN
        EXECUTE format('ALTER TABLE pg_temp.%I %s', file, changes);
    END IF;
END $$;

-- Makes the temporary table that a file is copied into.  It has the file's name, for COPY's errors.
CREATE PROCEDURE stg.begin_file(target regclass, file text, header text[], at timestamp)
LANGUAGE plpgsql AS $$
DECLARE
    expected text[] := ARRAY(SELECT attname FROM pg_attribute
                             WHERE attrelid = target AND attnum > 0 AND NOT attisdropped
                               AND attname NOT IN ('delivered_on', 'delivered_at', 'line') ORDER BY attnum);
BEGIN
    IF NOT (header @> expected AND header <@ expected) THEN
        RAISE '% has the columns %', file, header USING HINT = format('It needs %s.', expected);
    END IF;
    EXECUTE format('CREATE TEMP TABLE %I (LIKE %s)', file, target);
    EXECUTE format('ALTER TABLE %I ALTER delivered_on SET DEFAULT %L, ALTER delivered_at SET DEFAULT %L,
                    ALTER line SET NOT NULL, ALTER line ADD GENERATED ALWAYS AS IDENTITY', file, at::date, at);
    CALL stg.retype(file, '{timestamp}', '{stg.written_time}');
END $$;

-- Puts the file beside the day's other deliveries.  partition_overwrite notes the change, so the
-- next run rebuilds whatever was made from that day, however long ago.
CREATE PROCEDURE stg.end_file(target regclass, file text, at timestamp) LANGUAGE plpgsql AS $$
BEGIN
    CALL stg.retype(file, '{stg.written_time, text}', '{timestamp, text}');
    PERFORM partition_overwrite(
        target,
        format('SELECT * FROM %s WHERE delivered_on = $1 AND delivered_at <> %L
                UNION ALL SELECT * FROM pg_temp.%I', target, at, file),
        at::date);
END $$;

-- The profile, to read before anything is built.

CREATE VIEW stg.column_profile AS
SELECT name AS file, p.*
FROM unnest('{orders, customers, items, payments, reviews, products, sellers, categories, costs,
              other_amounts, registrations, logins}'::text[]) name,
     table_profile(('stg.' || name)::regclass) p
WHERE column_name NOT IN ('delivered_on', 'delivered_at', 'line');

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
     ORDER BY order_id, order_item_id, delivered_at DESC, line DESC)
    UNION ALL
    (SELECT DISTINCT ON (order_id, kind) order_id, amount FROM stg.other_amounts
     ORDER BY order_id, kind, delivered_at DESC, line DESC)
    UNION ALL
    (SELECT DISTINCT ON (order_id, payment_sequential) order_id, -payment_value FROM stg.payments
     ORDER BY order_id, payment_sequential, delivered_at DESC, line DESC)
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
