\set SHOW_CONTEXT never
SET datestyle = 'ISO';
CREATE TABLE dws (id integer, dt date, n bigint, amount numeric, name text, doc json, n_total integer);
CREATE SEQUENCE counter;

-- Defining.
SELECT topic_define(NULL, 'dws', '{id}', 'dt', '{n}');
SELECT topic_define('dwt', 'counter', '{id}', 'dt', '{n}');
SELECT topic_define('dws', 'dws', '{id}', 'dt', '{n}');
SELECT topic_define('pg_temp.dwt', 'dws', '{id}', 'dt', '{n}');
SELECT topic_define('dwt', 'dws', '{}', 'dt', '{n}');
SELECT topic_define('dwt', 'dws', '{ID}', 'dt', '{n}');
SELECT topic_define('dwt', 'dws', '{doc}', 'dt', '{n}');
SELECT topic_define('dwt', 'dws', '{id}', NULL, '{n}');
SELECT topic_define('dwt', 'dws', '{id}', 'amount', '{n}');
SELECT topic_define('dwt', 'dws', '{id}', 'dt', '{}');
SELECT topic_define('dwt', 'dws', '{id}', 'dt', '{n,n}');
SELECT topic_define('dwt', 'dws', '{id}', 'dt', '{name}');
SELECT topic_define('dwt', 'dws', '{id}', 'dt', '{n}', '{0}');
SELECT topic_define('dwt', 'dws', '{id}', 'dt', '{n}', '{7,NULL}');
SELECT topic_define('dwt', 'dws', '{id}', 'dt', '{n}', ARRAY(SELECT generate_series(1, 900)));
SELECT topic_define('dwt', 'dws', '{id}', 'dt', '{n}', latest => '{n_total}');
SELECT topic_merge('dws');

-- Bad rows.
SELECT topic_define('dwt', 'dws', '{id}', 'dt', '{n,amount}', '{2}');
INSERT INTO dws VALUES (NULL, '2024-03-01', 1, 1);
SELECT topic_merge('dwt', '2024-03-01');
UPDATE dws SET id = 1, amount = 'NaN';
SELECT topic_merge('dwt', '2024-03-01');
UPDATE dws SET amount = 1;
INSERT INTO dws VALUES (1, '2024-03-02', 9223372036854775807, 1);
SELECT topic_merge('dwt', '2024-03-02');
UPDATE dws SET n = 1;

-- Guards.
SELECT topic_merge('dwt', 'infinity');
SELECT topic_merge('dwt', '9000-01-01');
INSERT INTO dws VALUES (1, '2024-03-03', 1, 1), (1, '2024-03-04', 1, 1);
SELECT topic_merge('dwt', '2024-03-04');
UPDATE dws SET n = 5 WHERE dt = '2024-03-02';
SELECT topic_merge('dwt', '2024-03-02');
DELETE FROM dws WHERE dt = '2024-03-04';
SELECT topic_merge('dwt', '2024-03-03');
SELECT topic_merge('dwt', '2024-03-04');
INSERT INTO dws VALUES (1, NULL, 1, 1);
SELECT topic_merge('dwt', '2024-03-03');
DELETE FROM dws WHERE dt IS NULL;

-- Defining again.
SELECT topic_define('dwt', 'dws', '{name}', 'dt', '{n}');
ALTER TABLE dwt ADD name text;
SELECT topic_define('dwt', 'dws', '{id}', 'dt', '{n,amount}', '{2}', '{name}');
ALTER TABLE dwt DROP name;
SELECT topic_define('dwt', 'dws', '{id}', 'dt', '{n}', '{2}', '{name}');
SELECT topic_merge('dwt', '2024-03-05');
TABLE dwt;

ALTER TABLE dwt ALTER name TYPE varchar(3) USING NULL;
INSERT INTO dws (id, dt, name) VALUES (1, '2024-03-06', 'long');
\set SHOW_CONTEXT errors
SELECT topic_merge('dwt', '2024-03-06', force => true);
\set SHOW_CONTEXT never

ALTER TABLE dwt DROP n_days;
SELECT topic_merge('dwt', '2024-03-05');
DROP TABLE dws;
SELECT topic_merge('dwt', '2024-03-05');
DROP TABLE dwt;
DROP SEQUENCE counter;
