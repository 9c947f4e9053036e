\pset format unaligned
\pset tuples_only on
SET datestyle = ISO;
CREATE TABLE src (id int, val text, doc json, at timestamp, dt text);

-- Definitions that cannot work.
SELECT zip_define('zip', 'src', '{}');
SELECT zip_define('zip', 'src', NULL);
SELECT zip_define('zip', 'src', '{id,id}');
SELECT zip_define('zip', 'src', ARRAY(SELECT 'c' || n FROM generate_series(1, 32) n));
SELECT zip_define('zip', 'src', '{ID}');
SELECT zip_define('zip', 'src', '{id}', mode => 'delta');
SELECT zip_define('zip', 'src', '{id}', grain => 'instant');
SELECT zip_define('zip', 'src', '{id}', changed_at => 'at', grain => 'instant', bounds => '[]');
SELECT zip_define('zip', 'src', '{id}', day_column => 'doc');
SELECT zip_define('zip', 'src', '{id}', changed_at => 'doc');
SELECT zip_define('zip', 'src', '{id}', deleted_column => 'val');
SELECT zip_define('zip', 'src', '{id}', ignore => '{val}', overwrite => '{val}');
SELECT zip_define('zip', 'src', '{id}', start_column => 'at');
SELECT zip_define('zip', 'src', '{id}', open_end => 'never');
SELECT zip_define('zip', 'src', '{id}', open_end => '2020-01-01');
SELECT zip_define('src', 'src', '{id}');
SELECT zip_define('pg_temp.zip', 'src', '{id}');
SELECT to_regclass('zip') IS NULL;
SELECT zip_merge('src');

-- Rows that cannot be merged.
SELECT zip_define('zip', 'src', '{id}', day_column => 'dt', mode => 'snapshot');
INSERT INTO src (id, val, dt) VALUES (1, 'a', '2024-01-01'), (1, 'b', '2024-01-01');
SELECT zip_merge('zip', '2024-01-01');
UPDATE src SET id = NULL WHERE val = 'b';
SELECT zip_merge('zip', '2024-01-01');
UPDATE src SET id = 2, dt = '03/04/2024' WHERE val = 'b';
SELECT zip_merge('zip', '2024-01-01');
SELECT count(*) FROM zip;
UPDATE src SET dt = '2024-01-04' WHERE val = 'b';
SELECT zip_merge('zip', '2024-01-01');
SELECT zip_merge('zip', '2024-01-02');
BEGIN ISOLATION LEVEL REPEATABLE READ;
SELECT zip_merge('zip', '2024-01-04');
ROLLBACK;
BEGIN READ ONLY;
SELECT zip_merge('zip', '2024-01-04');
ROLLBACK;

-- What a merge mentions.
ALTER TABLE src ADD added int;
SELECT zip_merge('zip', '2024-01-04');
SELECT zip_define('zip', 'src', '{id}', day_column => 'dt');
DELETE FROM src WHERE val = 'a';
SELECT zip_merge('zip', '2024-01-01');
SELECT zip_rollback('zip', '2023-12-31');
SELECT id, val, start_dt, end_dt FROM zip ORDER BY id;
CREATE TABLE adopted (LIKE zip);
SELECT zip_define('adopted', 'src', '{id}');

DROP TABLE src, zip, adopted;
