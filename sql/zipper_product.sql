\pset format unaligned
SET datestyle = ISO;

CREATE TABLE ods_product (id int, term int, rate numeric, dt date);
INSERT INTO ods_product VALUES
    (5756, 5, 0.08, '2024-09-23'), (5757, 6, 0.09, '2024-09-23'),
    (5756, 12, 0.08, '2024-09-24'), (5758, 3, 0.07, '2024-09-24');

SELECT zip_define('dim_product_zip', 'ods_product', '{id}', day_column => 'dt');
SELECT * FROM zip_merge('dim_product_zip', '2024-09-23');
SELECT * FROM zip_merge('dim_product_zip', '2024-09-24');
SELECT * FROM dim_product_zip ORDER BY id, start_dt;

-- A rerun finds nothing to do.
SELECT * FROM zip_merge('dim_product_zip', '2024-09-24');
SELECT target, source, key, mode, grain, bounds, merged_through FROM warehouse_catalog.zippers;
SELECT * FROM zip_check('dim_product_zip');

SELECT * FROM zip_rollback('dim_product_zip', '2024-09-23');
SELECT * FROM dim_product_zip ORDER BY id, start_dt;
SELECT merged_through FROM warehouse_catalog.zippers;

DROP TABLE dim_product_zip, ods_product;
