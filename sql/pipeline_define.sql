-- Defining models and checks, and the errors of a run.
SET datestyle = iso;
CREATE SCHEMA ods;
CREATE SCHEMA dwd;
CREATE TABLE ods.orders (id integer, amount numeric(8, 2), note varchar(5), dt date);
INSERT INTO ods.orders SELECT n, -n, repeat('x', n % 3), '2024-09-01' FROM generate_series(1, 7) n;
CREATE VIEW shape AS
SELECT attrelid::regclass AS "table", attname, format_type(atttypid, atttypmod), attnotnull,
       pg_get_partkeydef(attrelid) AS partitioning
FROM pg_attribute JOIN pg_class c ON c.oid = attrelid
WHERE relnamespace = 'dwd'::regnamespace AND relkind IN ('r', 'p') AND NOT relispartition AND attnum > 0
ORDER BY relname, attnum;

-- A missing table is made from the query.
SELECT model_define('dwd.orders', 'SELECT id, amount FROM ods.orders WHERE dt = $1;', key => '{id}');
SELECT model_define('dwd."Daily ""sum"""', $$
    SELECT day_id($1) AS "日", sum(amount) FROM dwd.orders WHERE dt = $1 -- a comment$$,
    day_column => '日', period => 'month');
SELECT model_define('dwd.latest', 'SELECT id, note FROM ods.orders WHERE dt = $1', 'upsert', key => '{id}');
SELECT model_define('dwd.total', 'SELECT count(*) FROM dwd.orders, dwd.latest', 'TABLE');
TABLE shape;
SELECT * FROM warehouse_lineage();
\a
SELECT warehouse_graph();
\a

-- The same arguments change nothing; a changed query may add columns.
SELECT xmin AS before FROM warehouse_catalog.models WHERE target = 'dwd.orders'::regclass \gset
SELECT model_define('dwd.orders', 'SELECT id, amount FROM ods.orders WHERE dt = $1;', key => '{id}');
SELECT xmin = :'before' AS untouched FROM warehouse_catalog.models WHERE target = 'dwd.orders'::regclass;
SELECT model_define('dwd.orders', 'SELECT id, amount, note FROM ods.orders WHERE dt = $1');

-- Queries are checked at once.
SELECT model_define('dwd.bad', 'SELECT id, amont FROM ods.orders');
SELECT model_define('dwd.bad', 'SELECT id FROM ods.orders WHERE dt = $2');
SELECT model_define('dwd.bad', 'DELETE FROM ods.orders');
SELECT model_define('dwd.bad', 'SELECT 1 AS a; SELECT 2');
SELECT model_define('dwd.bad', 'SELECT id + 1 FROM ods.orders');
SELECT model_define('dwd.bad', 'SELECT id, id FROM ods.orders');
\set SHOW_CONTEXT never
SELECT model_define('dwd.bad', 'SELECT 1 / 0 AS a');
SELECT model_define('dwd.bad', 'SELECT true AS dt', period => NULL);
CREATE TEMP TABLE passing (id integer);
SELECT model_define('dwd.bad', 'TABLE passing');
SELECT model_define('passing', 'SELECT 1 AS id');
SELECT model_define('shape', 'SELECT 1 AS id');
SELECT model_define('dwd.orders', 'SELECT note AS id, amount, note FROM ods.orders');
SELECT model_define('dwd.orders', 'SELECT 1 AS id, $1 AS day', day_column => 'day', force => true);
SELECT model_define('dwd.orders', 'SELECT id, note FROM ods.orders WHERE dt = $1');
SELECT check_define('dwd.orders', 'typo', 'SELECT FROM dwd.order');
SELECT check_define('dwd.orders', '', 'SELECT');
SELECT to_regclass('dwd.bad');

-- So are the arguments.
SELECT model_define('dwd.bad', NULL);
SELECT model_define('dwd.bad', 'SELECT 1 AS a', 'hourly');
SELECT model_define('dwd.bad', 'SELECT 1 AS a', period => 'decade');
SELECT model_define('dwd.bad', 'SELECT 1 AS a', lookback_days => -1);
SELECT model_define('dwd.bad', 'SELECT 1 AS a', 'table', lookback_days => 1);
SELECT model_define('dwd.bad', 'SELECT 1 AS a', 'upsert');
SELECT model_define('dwd.bad', 'SELECT 1 AS a', 'upsert', key => '{b}');
SELECT model_define('dwd.bad', 'SELECT 1 AS a', 'upsert', 'day', '{a}');
SELECT model_define('dwd.bad', 'SELECT 1 AS a', deleted_column => 'a');
SELECT model_define('dwd.bad', 'SELECT 1 AS a', 'upsert', key => '{a}', deleted_values => '{d}');
SELECT model_define('dwd.bad', 'SELECT 1 AS a', 'upsert', key => '{a}', deleted_column => 'op');
SELECT model_define('dwd.bad', 'SELECT 1 AS a', follows => '{ods.nothing}');
SELECT warehouse_accept('ods.orders');

-- Cycles.
SELECT model_define('ods.orders', 'SELECT count AS id FROM dwd.total');
SELECT model_define('dwd.total', 'TABLE dwd.total', 'table');

-- What a run refuses.
CALL warehouse_run('2024-09-02', '2024-09-01');
CALL warehouse_run('1900-01-01', '2024-09-01');
CALL warehouse_run('9024-09-01');
CALL warehouse_run('infinity');
CALL warehouse_run(targets => '{dwd.nothing}');
CALL warehouse_run(targets => '{ods.orders}');
CALL warehouse_run(targets => '{}');
CALL warehouse_run(rebuild => '{shape}');
BEGIN;
CALL warehouse_run();
ROLLBACK;
SET default_transaction_isolation = 'repeatable read';
CALL warehouse_run();
RESET default_transaction_isolation;

-- A failure names the table, the day and the check, and shows a few rows.
SELECT check_define('dwd.orders', 'no refunds', 'SELECT * FROM dwd.orders WHERE amount < 0 ORDER BY id');
SELECT check_define('dwd.latest', 'runs', 'SELECT 1 / (id - 1) FROM dwd.latest');
SELECT * FROM warehouse_plan('2024-09-01');
CALL warehouse_run('2024-09-01');
SELECT target, day, outcome, reason, failed_check, sqlstate FROM warehouse_catalog.runs ORDER BY started_at;

-- Stored rows can contradict a new definition.
SELECT warehouse_forget('dwd.latest', 'runs');
SET client_min_messages = warning;
CALL warehouse_run('2024-09-01', targets => '{dwd.latest}');
SELECT model_define('dwd.latest', 'SELECT id, note FROM ods.orders', 'table');
SELECT model_define('dwd.latest', 'SELECT id, note FROM ods.orders', 'upsert', key => '{note}');

-- A table is not emptied by a source that is.
CREATE TABLE ods.live AS SELECT 1 AS id;
SELECT model_define('dwd.copy', 'TABLE ods.live', 'table');
CALL warehouse_run('2024-09-01', targets => '{dwd.copy}');
SET client_min_messages = error;
DELETE FROM ods.live;
CALL warehouse_run('2024-09-02', targets => '{dwd.copy}');

-- A definition goes with its table.
DROP SCHEMA dwd CASCADE;
SELECT (SELECT count(*) FROM warehouse_catalog.models) + (SELECT count(*) FROM warehouse_catalog.checks)
     + (SELECT count(*) FROM warehouse_catalog.marks) + (SELECT count(*) FROM warehouse_catalog.baselines)
     + (SELECT count(*) FROM warehouse_catalog.steps)
     + (SELECT count(*) FROM warehouse_catalog.step_errors) AS rows_left;
