-- What a user is told when a call cannot be right.
\set SHOW_CONTEXT never
SET datestyle = ISO;
CREATE TABLE plain (dt date);
CREATE TABLE hashed (dt date) PARTITION BY HASH (dt);
CREATE TEMP TABLE passing (dt date) PARTITION BY RANGE (dt);
CREATE TABLE sales (id integer, place point, shop text, dt text, PRIMARY KEY (id, dt))
    PARTITION BY LIST (dt);
SELECT partition_overwrite('sales', 'SELECT 1 AS id', '2024-09-23');

SELECT partition_list('plain');
SELECT partition_create('hashed', '2024-09-23');
SELECT partition_create('passing', '2024-09-23');
SELECT partition_create(NULL, '2024-09-23');
SELECT partition_create('sales', 'infinity');
SELECT partition_create('sales', '2024-09-23', '2024-09-22');
\set VERBOSITY sqlstate
SELECT partition_create('sales', '0001-01-01', '9999-12-31');
\set VERBOSITY default

SELECT partition_define('sales', 'fortnight');
SELECT partition_define('sales', keep_days => -1);
SELECT partition_define('sales', premake => -1);
SELECT partition_define('sales', day_format => 'DD/MM/YYYY');
SELECT partition_define('sales', day_format => 'YYYYMMDD');
SELECT partition_define('sales', buckets => 4);
SELECT partition_define('sales', bucket_column => 'id', buckets => 0);
SELECT partition_define('sales', bucket_column => 'user', buckets => 4);
SELECT partition_define('sales', bucket_column => 'place', buckets => 4);
SELECT partition_define('sales', bucket_column => 'shop', buckets => 4);

SELECT partition_overwrite('sales', 'SELECT 2 AS id; SELECT 3 AS id', '2024-09-23');
SELECT partition_overwrite('sales', 'DELETE FROM sales RETURNING id', '2024-09-23');
SELECT partition_overwrite('sales', 'WITH d AS (DELETE FROM sales RETURNING id) TABLE d', '2024-09-23');
SELECT partition_overwrite('sales', 'SELECT id FROM nowhere', '2024-09-23');
SELECT partition_overwrite('sales', 'SELECT 2', '2024-09-23');
SELECT partition_overwrite('sales', 'SELECT 2 AS id, 3 AS id', '2024-09-23');
SELECT partition_overwrite('sales', 'SELECT now() AS id', '2024-09-23');
SELECT partition_overwrite('sales', 'SELECT 2 AS id, $1 - 1 AS dt', '2024-09-23');
SELECT partition_overwrite('sales', $$SELECT 2 AS id, '03/04/2024' AS dt$$);
SELECT partition_overwrite('sales', 'SELECT 2 AS id');
SELECT partition_overwrite('sales', 'SELECT 2 AS id, $1 AS dt');
SELECT partition_overwrite('sales', 'SELECT 2 AS id WHERE false', '2024-09-23');
BEGIN ISOLATION LEVEL REPEATABLE READ;
SELECT partition_overwrite('sales', 'SELECT 2 AS id', '2024-09-23');
ROLLBACK;

SELECT * FROM partition_retain('sales');
SELECT * FROM partition_retain('sales', -1);
SELECT * FROM partition_retain('sales', 7, '2024-12-01');
SELECT * FROM partition_retain('sales', 7, '2024-12-01', dry_run => true);
BEGIN;
CALL partition_maintain();
ROLLBACK;

CREATE ROLE partition_stranger;
SET ROLE partition_stranger;
SELECT partition_define('sales');
SELECT partition_create('sales', '2024-09-24');
SELECT partition_overwrite('sales', 'SELECT 2 AS id', '2024-09-23');
SELECT * FROM partition_retain('sales', 0, force => true);
RESET ROLE;
DROP ROLE partition_stranger;

-- None of this changed anything.
SELECT tableoid::regclass, id, dt FROM sales;
SELECT count(*) FROM warehouse_catalog.partitioning;
