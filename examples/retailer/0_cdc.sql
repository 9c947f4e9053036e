-- The change log, which an outside CDC tool appends to: the whole row after each change.
CREATE SCHEMA cdc;

CREATE TABLE cdc.categories (
    product_category_name text, product_category_name_english text, changed_at timestamp, deleted boolean);

CREATE TABLE cdc.products (
    product_id text, product_category_name text, product_name_lenght integer,
    product_description_lenght integer, product_photos_qty integer, product_weight_g integer,
    product_length_cm integer, product_height_cm integer, product_width_cm integer,
    changed_at timestamp, deleted boolean);

CREATE TABLE cdc.sellers (
    seller_id text, seller_zip_code_prefix text, seller_city text, seller_state text,
    changed_at timestamp, deleted boolean);

CREATE TABLE cdc.members (
    member_id text, level text, city text, state text, changed_at timestamp, deleted boolean);

CREATE INDEX ON cdc.categories (changed_at);
CREATE INDEX ON cdc.products (changed_at);
CREATE INDEX ON cdc.sellers (changed_at);
CREATE INDEX ON cdc.members (changed_at);
