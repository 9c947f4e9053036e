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

-- COPY's text format would eat the backslashes.  CSV leaves a line as it is, given a quote and a delimiter that JSON forbids.
CREATE UNLOGGED TABLE ods.lines_read (number bigint GENERATED ALWAYS AS IDENTITY, line text);
CREATE FUNCTION ods.read_json_lines(path text) RETURNS TABLE (line_number bigint, document jsonb) LANGUAGE plpgsql AS $$
DECLARE
    line text;
BEGIN
    TRUNCATE ods.lines_read RESTART IDENTITY;
    EXECUTE format('COPY ods.lines_read (line) FROM %L (FORMAT csv, QUOTE %L, DELIMITER %L, ENCODING utf8)', path, chr(1), chr(2));
    FOR line_number, line IN SELECT r.number, ltrim(r.line, U&'\FEFF') FROM ods.lines_read r LOOP
        CONTINUE WHEN coalesce(line, '') !~ '\S';
        document := line;
        RETURN NEXT;
    END LOOP;
EXCEPTION
    WHEN invalid_text_representation OR untranslatable_character THEN
        RAISE 'line % of "%": %', line_number, path, SQLERRM USING ERRCODE = SQLSTATE;
    WHEN bad_copy_file_format THEN
        RAISE '"%" mixes LF and CRLF, or holds a raw control character', path USING ERRCODE = SQLSTATE, DETAIL = SQLERRM;
END $$;

-- A file that is missing fails its day, which every later run then tries again.
CREATE TABLE ods.messages (line_number bigint, document jsonb, ds integer NOT NULL) PARTITION BY LIST (ds);
SELECT partition_define('ods.messages', keep_days => 365);
SELECT model_define('ods.messages',
    format($$ SELECT * FROM ods.read_json_lines(%L || '/messages-' || day_id($1) || '.jsonl') $$, :'files'), day_column => 'ds');
SELECT check_define('ods.messages', 'has lines', $$
    SELECT 'the file is empty' WHERE NOT EXISTS (SELECT FROM ods.messages WHERE ds = day_id($1)) $$);
