CREATE EXTENSION warehouse;

-- Each night brings the loan products that changed on the day before.
CREATE TABLE ods_product (id integer, name text, term integer, rate numeric(5, 4), dt date);
INSERT INTO ods_product VALUES
    (5756, 'salary loan', 5, 0.0825, '2024-09-23'),
    (5757, 'home loan', 36, 0.0410, '2024-09-23'),
    (5756, 'salary loan', 12, 0.0825, '2024-09-24'),
    (5758, 'car loan', 24, 0.0560, '2024-09-24');

-- Define the zipper once.
SELECT zip_define('dim_product_zip', 'ods_product', key => '{id}', day_column => 'dt');

-- The first night.
SELECT * FROM zip_merge('dim_product_zip', '2024-09-23');
SELECT * FROM dim_product_zip ORDER BY id, start_dt;

-- The second night: 5758 appears, and the term of 5756 goes from 5 to 12.
SELECT * FROM zip_merge('dim_product_zip', '2024-09-24');
SELECT * FROM dim_product_zip ORDER BY id, start_dt;

-- Running a night again changes nothing.
SELECT * FROM zip_merge('dim_product_zip', '2024-09-24');

-- The second night went wrong, so undo it.
SELECT * FROM zip_rollback('dim_product_zip', '2024-09-23');
SELECT * FROM dim_product_zip ORDER BY id, start_dt;
