CREATE SCHEMA ods;

CREATE TABLE ods.shops (id integer NOT NULL, owner_id integer, area_id integer, name text, level integer,
                        status integer, created timestamp, modified timestamp NOT NULL, dt text)
    PARTITION BY LIST (dt);
SELECT file_define('ods.shops', :'files' || '/shops_{YYYY-MM-DD}.csv');

-- The newest state of each order, counted on the day that it was made.
SELECT model_define('ods.orders', $$
    SELECT DISTINCT ON (order_id) order_id, amount, status, created::date AS dt
    FROM src.orders WHERE modified >= $1 AND modified < $1 + 1
    ORDER BY order_id, modified DESC
$$, kind => 'upsert', key => '{order_id}');
