CREATE SCHEMA ods;

CREATE TYPE ods.shop_line AS (id integer, owner_id integer, area_id integer, name text, level integer,
                              status integer, created timestamp, modified timestamp);
CREATE TABLE ods.shops (LIKE ods.shop_line, dt text) PARTITION BY LIST (dt);

-- Loading a day again replaces it, and tells the next run to take the difference in.
CREATE PROCEDURE ods.load_shops(folder text, day date) LANGUAGE plpgsql AS $$
BEGIN
    CREATE TEMP TABLE shop_file OF ods.shop_line;
    EXECUTE format('COPY shop_file FROM %L (FORMAT csv, HEADER MATCH)',
                   folder || to_char(day, '"/shops_"YYYY-MM-DD".csv"'));
    PERFORM partition_overwrite('ods.shops', 'SELECT * FROM pg_temp.shop_file', day);
    DROP TABLE shop_file;
END $$;

-- The newest state of each order, counted on the day that it was made.
SELECT model_define('ods.orders', $$
    SELECT DISTINCT ON (order_id) order_id, amount, status, created::date AS dt
    FROM src.orders WHERE modified >= $1 AND modified < $1 + 1
    ORDER BY order_id, modified DESC
$$, kind => 'upsert', key => '{order_id}');
