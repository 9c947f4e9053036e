-- Text such as 03/04/2024 is read as it was where the table was defined.
SELECT plan(6);

CREATE TABLE file AS SELECT 1 AS id, 1 AS n, '03/04/2024'::text AS born, date '2024-05-01' AS dt;
CREATE VIEW people AS SELECT id, n, born::date, dt FROM file;
CREATE TABLE days (born date, dt date) PARTITION BY RANGE (dt);

SET datestyle = 'SQL, DMY';
SELECT FROM zip_define('history', 'people', '{id}', day_column => 'dt');
SELECT FROM topic_define('totals', 'people', '{id}', 'dt', '{n}', latest => '{born}');
SELECT FROM model_define('copy', 'SELECT born FROM people WHERE dt = $1');
SELECT FROM partition_overwrite('days', 'SELECT born FROM people', '2024-05-01');

SET datestyle = 'ISO, MDY';
SELECT is((SELECT born FROM days), '2024-04-03', 'an overwrite reads dates as its caller does');
SELECT FROM zip_merge('history', '2024-05-01');
SELECT is((SELECT born FROM history), '2024-04-03', 'a zipper keeps its order');
SELECT FROM topic_define('totals', 'people', '{id}', 'dt', '{n}', latest => '{born}');
SELECT FROM topic_merge('totals', '2024-05-01');
SELECT is((SELECT born FROM totals), '2024-04-03', 'a topic too, even if it is defined again');
CALL warehouse_run('2024-05-01', targets => '{copy}');
SELECT is((SELECT born FROM copy), '2024-04-03', 'and a model');
SELECT is(current_setting('datestyle'), 'ISO, MDY', 'the caller keeps its own');

SELECT FROM zip_define('american', 'people', '{id}', day_column => 'dt');
SET datestyle = 'ISO, DMY';
SELECT FROM zip_merge('american', '2024-05-01');
SELECT is((SELECT born FROM american), '2024-03-04', 'each table has its own order');

SELECT * FROM finish();
