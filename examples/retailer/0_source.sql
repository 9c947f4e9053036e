-- The shop: its own tables, the files that it exports, and a stand-in for the CDC tool.
-- Every row of the future is generated at once, with the moment at which the shop writes it.
\if :{?orders} \else \set orders 2400 \endif
\if :{?days} \else \set days 40 \endif
\set opened '2018-03-01'

CREATE SCHEMA shop;

-- A number below "size" that depends on the arguments alone.
CREATE FUNCTION shop.pick(n bigint, salt bigint, size bigint) RETURNS integer
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN abs(hashint8extended(n, salt) % size);

CREATE TABLE shop.size AS
SELECT :orders AS orders, :days AS days, :orders * 2 / 3 AS members,
       greatest(60, :orders / 30) AS products, greatest(12, :orders / 300) AS sellers,
       timestamp :'opened' AS opened, :days * 86400::bigint AS seconds;

CREATE TABLE shop.cities AS
SELECT n - 1 AS n, split_part(c, '/', 1) AS zip, split_part(c, '/', 2) AS city,
       split_part(c, '/', 3) AS state
FROM unnest('{01310/sao paulo/SP, 13023/campinas/SP, 11010/santos/SP, 13450/santa barbara d''oeste/SP,
              20040/rio de janeiro/RJ, 24020/niteroi/RJ, 30110/belo horizonte/MG, 38400/uberlandia/MG,
              80010/curitiba/PR, 90010/porto alegre/RS, 95290/bom jesus/RS, 64900/bom jesus/PI}'::text[])
     WITH ORDINALITY AS t (c, n);

-- The last category has no translation.
CREATE TABLE shop.category_names AS
SELECT n - 1 AS n, split_part(c, '/', 1) AS name, nullif(split_part(c, '/', 2), '') AS english
FROM unnest('{beleza_saude/health_beauty, automotivo/auto, brinquedos/toys, perfumaria/perfumery,
              telefonia/telephony, papelaria/stationery, pc_gamer}'::text[])
     WITH ORDINALITY AS t (c, n);

-- Dimensions, a row per change.  The rows of the opening day are exported, the rest are logged.

CREATE TABLE shop.categories AS
SELECT name AS product_category_name, english AS product_category_name_english,
       opened AS written_at, false AS deleted
FROM shop.category_names, shop.size WHERE english IS NOT NULL
UNION ALL
SELECT 'telefonia', 'phones', opened + interval '33 days 12:00', false FROM shop.size;

-- One product in ten moves twice in a day, one in twenty is listed late, and a few are withdrawn.
CREATE TABLE shop.products AS
SELECT md5('product' || p) AS product_id, c.name AS product_category_name,
       20 + shop.pick(p, 1, 40) AS product_name_lenght,
       100 + shop.pick(p, 2, 900) AS product_description_lenght,
       nullif(shop.pick(p, 3, 6), 0) AS product_photos_qty, 50 + shop.pick(p, 4, 5000) AS product_weight_g,
       16 + p % 30 AS product_length_cm, 2 + p % 25 AS product_height_cm, 11 + p % 20 AS product_width_cm,
       CASE WHEN change = 0 AND p % 20 <> 7 THEN opened
            ELSE opened + (1 + shop.pick(p, 5, days - 1)) * interval '1 day' + (1 + change * 7) * interval '1 hour'
       END AS written_at,
       change = 3 AS deleted
FROM shop.size
CROSS JOIN generate_series(0, products - 1) p
CROSS JOIN generate_series(0, CASE WHEN p % 30 = 3 THEN 3 WHEN p % 10 = 3 THEN 2 ELSE 0 END) change
LEFT JOIN shop.category_names c ON c.n = (p + change) % 7 AND p % 50 <> 11;

CREATE TABLE shop.sellers AS
SELECT md5('seller' || s) AS seller_id, zip AS seller_zip_code_prefix, city AS seller_city,
       state AS seller_state,
       opened + change * (3600 + shop.pick(s, 6, seconds)) * interval '1 second' AS written_at,
       false AS deleted
FROM shop.size
CROSS JOIN generate_series(0, sellers - 1) s
CROSS JOIN generate_series(0, (s % 4 = 0)::integer) change
JOIN shop.cities c ON c.n = (s + change * 5) % 12;

-- Members register at an even pace.  One in five is promoted, and moves hours later.
CREATE TABLE shop.members AS
SELECT md5('member' || m) AS member_id, CASE change WHEN 0 THEN 'bronze' ELSE 'gold' END AS level,
       city, state,
       opened + (1 + m * seconds / members
                 + sign(change) * shop.pick(m, 7, 10 * 86400) + change * 7200) * interval '1 second' AS written_at,
       false AS deleted
FROM shop.size
CROSS JOIN generate_series(0, members - 1) m
CROSS JOIN generate_series(0, CASE m % 5 WHEN 0 THEN 2 ELSE 0 END) change
JOIN shop.cities c ON c.n = (shop.pick(m, 8, 12) + change / 2) % 12;

CREATE TABLE shop.registrations AS
SELECT member_id AS customer_unique_id, written_at AS registered_at, written_at
FROM shop.members WHERE level = 'bronze';

-- Facts.  Buyers are mostly new members, and some buy just before they register.

CREATE TABLE shop.purchases AS
SELECT n, md5('order' || n) AS order_id, md5('customer' || n) AS customer_id,
       greatest(0, n::bigint * members / orders + 1 - shop.pick(n, 10, CASE n % 4 WHEN 0 THEN 900 ELSE 30 END))
           AS member,
       opened + (n * seconds / orders + shop.pick(n, 11, seconds / orders)) * interval '1 second' AS at,
       CASE WHEN n % 97 = 5 THEN 0 ELSE (ARRAY[1, 1, 1, 1, 1, 1, 1, 1, 2, 3])[1 + shop.pick(n, 12, 10)] END
           AS lines,
       (24 + shop.pick(n, 13, 9 * 24)) * interval '1 hour' AS takes,
       shop.pick(n, 14, 16) = 0 AS cancelled
FROM shop.size, generate_series(0, orders - 1) n;

-- An order is written again whenever its status changes, for up to ten days.
CREATE TABLE shop.orders AS
SELECT order_id, customer_id,
       CASE WHEN stage = 0 THEN 'approved' WHEN stage = 1 THEN 'shipped' WHEN lines = 0 THEN 'unavailable'
            WHEN cancelled THEN 'canceled' ELSE 'delivered' END AS order_status,
       at AS order_purchase_timestamp, at AS order_approved_at,
       CASE WHEN stage > 0 AND lines > 0 THEN at + takes / 3 END AS order_delivered_carrier_date,
       CASE WHEN stage = 2 AND lines > 0 AND NOT cancelled THEN at + takes END AS order_delivered_customer_date,
       date_trunc('day', at) + interval '12 days' AS order_estimated_delivery_date,
       at + CASE stage WHEN 0 THEN interval '0' WHEN 1 THEN takes / 3 ELSE takes END AS written_at
FROM shop.purchases, generate_series(0, 2) stage
WHERE stage <> 1 OR lines > 0;

-- A customer is an order's address, so one member can buy in several cities on a day.
CREATE TABLE shop.customers AS
SELECT customer_id, md5('member' || member) AS customer_unique_id, zip AS customer_zip_code_prefix,
       city AS customer_city, state AS customer_state, at AS written_at
FROM shop.purchases p
JOIN shop.cities c ON c.n = (shop.pick(member, 8, 12) + (p.n % 5 = 0)::integer) % 12;

-- A few items name a product or a seller that nobody knows.
CREATE TABLE shop.items AS
SELECT order_id, item AS order_item_id, md5('product' || product) AS product_id,
       md5('seller' || product % (sellers + 1)) AS seller_id, at + interval '4 days' AS shipping_limit_date,
       round((990 + shop.pick(product, 15, 25000)) / 100.0, 2) AS price,
       round(shop.pick(n * 4 + item, 16, 3000) / 100.0, 2) AS freight_value, at AS written_at
FROM shop.size, shop.purchases, generate_series(1, lines) item,
     shop.pick(n * 4 + item / 2, 17, products + 2) product;

CREATE TABLE shop.costs AS
SELECT order_id, order_item_id, round(price * 0.62, 2) AS goods_cost,
       round(freight_value * 0.9 + price * 0.05, 2) AS operating_cost, written_at
FROM shop.items;

CREATE TABLE shop.other_amounts AS
SELECT order_id, kind, round(sign * (100 + shop.pick(n, 18, 800)) / 100.0, 2) AS amount, at AS written_at
FROM shop.purchases
JOIN (VALUES ('coupon', -1, 6), ('interest', 1, 9)) AS k (kind, sign, one_in) ON n % one_in = 0
WHERE lines > 0;

-- Some orders are paid in two parts, a few with an amount that nothing explains, a few not at all.
CREATE TABLE shop.payments AS
SELECT order_id, part AS payment_sequential,
       CASE WHEN part = 2 THEN 'voucher' WHEN n % 5 = 1 THEN 'boleto' ELSE 'credit_card' END AS payment_type,
       CASE WHEN part = 2 OR n % 5 = 1 THEN 1 ELSE 1 + shop.pick(n, 19, 6) END AS payment_installments,
       CASE WHEN part = 2 THEN 0.50
            ELSE coalesce(due, 49.90) + (n % 53 = 0)::integer * 1.01 - (n % 7 = 0)::integer * 0.50
       END AS payment_value,
       at AS written_at
FROM shop.purchases
LEFT JOIN (SELECT order_id, sum(amount) AS due
           FROM (SELECT order_id, price + freight_value AS amount FROM shop.items
                 UNION ALL SELECT order_id, amount FROM shop.other_amounts) amounts
           GROUP BY order_id) d USING (order_id)
CROSS JOIN generate_series(1, 1 + (n % 7 = 0)::integer) part
WHERE n % 601 <> 77;

-- Two orders in three are reviewed, and some twice.
CREATE TABLE shop.reviews AS
SELECT md5('review' || n * 2 + again) AS review_id, order_id,
       (ARRAY[5, 5, 5, 4, 4, 3, 2, 1])[1 + shop.pick(n * 2 + again, 20, 8)] AS review_score,
       CASE WHEN n % 8 = 1 THEN 'Ótimo' END AS review_comment_title,
       (ARRAY['Chegou antes do prazo, recomendo', E'Não gostei.\r\nA caixa veio "amassada"',
              E'tela de 5,5" \\o/\nperfeito'])[shop.pick(n, 21, 8)] AS review_comment_message,
       date_trunc('day', at + takes) AS review_creation_date, answered AS review_answer_timestamp,
       answered AS written_at
FROM shop.purchases, generate_series(0, (n % 25 = 1)::integer) again,
     LATERAL (SELECT at + takes + (1 + again) * interval '10 hours') AS a (answered)
WHERE n % 3 <> 0;

CREATE TABLE shop.logins AS
SELECT n * 2 + again AS login_id, md5('member' || member) AS customer_unique_id,
       at + again * interval '5 hours' AS logged_in_at, at + again * interval '5 hours' AS written_at
FROM shop.purchases, generate_series(0, n % 2) again;

-- Logs the changes of [since, before), as the CDC tool would have by then.
CREATE PROCEDURE shop.replicate(since timestamp, before timestamp) LANGUAGE plpgsql AS $$
DECLARE
    name text;
BEGIN
    FOREACH name IN ARRAY '{categories, products, sellers, members}'::text[] LOOP
        EXECUTE format('INSERT INTO cdc.%1$I SELECT t.* FROM shop.%1$I t, shop.size
                        WHERE written_at > opened AND written_at >= $1 AND written_at < $2', name)
            USING since, before;
    END LOOP;
END $$;

-- Writes the rows of [since, before) to a file, oldest first.
CREATE PROCEDURE shop.export(name regclass, file text, since timestamp, before timestamp)
LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format(
        'COPY (SELECT %s FROM %s WHERE written_at >= %L AND written_at < %L ORDER BY written_at)
         TO %L (FORMAT csv, HEADER)',
        (SELECT string_agg(quote_ident(attname), ', ' ORDER BY attnum) FROM pg_attribute
         WHERE attrelid = name AND attnum > 0 AND attname NOT IN ('written_at', 'deleted')),
        name, since, before, file);
END $$;

CREATE PROCEDURE shop.export_dimensions(folder text) LANGUAGE plpgsql AS $$
DECLARE
    since timestamp := (SELECT opened FROM shop.size);
    before timestamp := since + interval '1 second';
BEGIN
    CALL shop.export('shop.products', folder || '/olist_products_dataset.csv', since, before);
    CALL shop.export('shop.sellers', folder || '/olist_sellers_dataset.csv', since, before);
    CALL shop.export('shop.categories', folder || '/product_category_name_translation.csv', since, before);
END $$;

CREATE PROCEDURE shop.export_facts(folder text, since timestamp, before timestamp)
LANGUAGE plpgsql AS $$
BEGIN
    CALL shop.export('shop.orders', folder || '/olist_orders_dataset.csv', since, before);
    CALL shop.export('shop.customers', folder || '/olist_customers_dataset.csv', since, before);
    CALL shop.export('shop.items', folder || '/olist_order_items_dataset.csv', since, before);
    CALL shop.export('shop.payments', folder || '/olist_order_payments_dataset.csv', since, before);
    CALL shop.export('shop.reviews', folder || '/olist_order_reviews_dataset.csv', since, before);
    CALL shop.export('shop.costs', folder || '/order_costs.csv', since, before);
    CALL shop.export('shop.other_amounts', folder || '/order_other_amounts.csv', since, before);
    CALL shop.export('shop.registrations', folder || '/registrations.csv', since, before);
    CALL shop.export('shop.logins', folder || '/logins.csv', since, before);
END $$;
