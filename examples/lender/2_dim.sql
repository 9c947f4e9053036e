-- DIM: regions, staff, and the history of the products.
CREATE SCHEMA dim;

SELECT model_define('dim.region', $$
    SELECT c.id AS city_id, c.name AS city, c.province_id, p.name AS province
    FROM ods.cities c LEFT JOIN ods.provinces p ON p.id = c.province_id $$, kind => 'table');

SELECT model_define('dim.staff', $$
    SELECT id AS staff_id, name, sex, born_on, department, joined_on, left_on FROM ods.staff $$, kind => 'table');

-- zip_define would create the table.  It is made here to have the text dates and the etl_time that its readers expect.
CREATE TABLE dim.dim_product_zip (
    LIKE mysql.products, start_dt text, end_dt text, etl_time timestamptz DEFAULT now(), PRIMARY KEY (id, start_dt));
SELECT zip_define('dim.dim_product_zip', 'ods.products', '{id}', changed_at => 'updated_at', ignore => '{etl_time}');
