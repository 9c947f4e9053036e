-- ODS: a full copy of the members each night, and each day's messages as they were logged.
SET TimeZone = 'Asia/Shanghai';
CREATE SCHEMA mysql;
CREATE SCHEMA ods;

\getenv port MARIADB_PORT
\getenv password MARIADB_PASSWORD
CREATE EXTENSION mysql_fdw;
CREATE SERVER community FOREIGN DATA WRAPPER mysql_fdw OPTIONS (host '127.0.0.1', port :'port', character_set 'utf8mb4');
CREATE USER MAPPING FOR CURRENT_USER SERVER community OPTIONS (username 'warehouse', password :'password');
IMPORT FOREIGN SCHEMA community FROM SERVER community INTO mysql;
-- MySQL's 0000-00-00 is no date.  With a column of type text, mysql_fdw would hold the whole table in memory.
ALTER FOREIGN TABLE mysql.members ALTER birthday TYPE varchar(10);

-- The query has no $1, so a run knows that it shows only the present, and never files it under an older day.
CREATE TABLE ods.members (LIKE mysql.members, ds integer NOT NULL) PARTITION BY LIST (ds);
SELECT partition_define('ods.members', keep_days => 365);
SELECT model_define('ods.members', 'SELECT * FROM mysql.members', day_column => 'ds');

-- mysql_fdw can take a lost connection for the end of the rows.
SELECT check_define('ods.members', 'pulled every row', $$
    SELECT * FROM (SELECT count(*) AS pulled FROM ods.members WHERE ds = day_id($1)) here,
                  (SELECT count(*) AS remote FROM mysql.members) there
    WHERE pulled <> remote $$);

CREATE TABLE ods.messages (file_line bigint, document jsonb, ds integer NOT NULL) PARTITION BY LIST (ds);
SELECT partition_define('ods.messages', keep_days => 365);
SELECT file_define('ods.messages', :'files' || '/messages-{YYYYMMDD}.jsonl', day_column => 'ds');

-- Without this, a day with no file would count as empty once a later day has one.
SELECT check_define('ods.messages', 'has lines', $$
    SELECT 'the file is missing or empty' WHERE NOT EXISTS (SELECT FROM ods.messages WHERE ds = day_id($1)) $$);
