CREATE SCHEMA ods;

CREATE TABLE ods.shops (id integer NOT NULL, owner_id integer, area_id integer, name text, level integer,
                        status integer, created timestamp, modified timestamp NOT NULL, dt text)
    PARTITION BY LIST (dt);

-- A plain timestamp would guess at 01/06/2020, and drop a time zone.
CREATE DOMAIN ods.written_time AS text
    CONSTRAINT year_first_without_zone CHECK (VALUE ~ '^ *[0-9]{4}[-/][0-9]+[-/][0-9]+[ T0-9:.]*$');

-- Loading a day again replaces it, and tells the next run to take the difference in.
CREATE PROCEDURE ods.load_shops(folder text, day date) LANGUAGE plpgsql AS $$
BEGIN
    CREATE TEMP TABLE shop_file (LIKE ods.shops);
    ALTER TABLE shop_file DROP dt, ALTER created TYPE ods.written_time, ALTER modified TYPE ods.written_time;
    EXECUTE format('COPY shop_file FROM %L (FORMAT csv, HEADER MATCH)',
                   folder || to_char(day, '"/shops_"YYYY-MM-DD".csv"'));
    ALTER TABLE shop_file ALTER created TYPE timestamp USING created::timestamp,
                          ALTER modified TYPE timestamp USING modified::timestamp;
    PERFORM partition_overwrite('ods.shops', 'SELECT * FROM pg_temp.shop_file', day);
    DROP TABLE shop_file;
END $$;

-- The newest state of each order, counted on the day that it was made.
SELECT model_define('ods.orders', $$
    SELECT DISTINCT ON (order_id) order_id, amount, status, created::date AS dt
    FROM src.orders WHERE modified >= $1 AND modified < $1 + 1
    ORDER BY order_id, modified DESC
$$, kind => 'upsert', key => '{order_id}');
