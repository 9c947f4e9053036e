-- ODS: the source's tables, kept up to date from MariaDB.
CREATE SCHEMA mysql;
CREATE SCHEMA ods;

\getenv port MARIADB_PORT
\getenv password MARIADB_PASSWORD
CREATE EXTENSION mysql_fdw;
CREATE SERVER lender FOREIGN DATA WRAPPER mysql_fdw OPTIONS (host '127.0.0.1', port :'port', character_set 'utf8mb4');
CREATE USER MAPPING FOR CURRENT_USER SERVER lender OPTIONS (username 'warehouse', password :'password');
IMPORT FOREIGN SCHEMA lender FROM SERVER lender INTO mysql;

CREATE FUNCTION ods.first_night() RETURNS date IMMUTABLE RETURN date '2024-09-23';

-- A night pulls the rows updated on its day, and the first takes everything before it too.
-- Both bounds reach MariaDB as timestamp literals, the one kind that mysql_fdw sends safely.
CREATE FUNCTION ods.pull_start(day date) RETURNS timestamp IMMUTABLE
    RETURN CASE day WHEN ods.first_night() THEN '1000-01-01' ELSE day END;

-- The large tables.  A row's "dt" is the night that last pulled it.
CREATE PROCEDURE ods.define_pull(name text) LANGUAGE plpgsql AS $body$
DECLARE
    target text := format('ods.%I', name);
    rows_of_day text := format('mysql.%I WHERE updated_at >= ods.pull_start($1) AND updated_at < ($1 + 1)::timestamp', name);
BEGIN
    PERFORM model_define(target, 'SELECT *, $1 AS dt, now() AS etl_time FROM ' || rows_of_day,
                         kind => 'upsert', key => '{id}', day_column => NULL, first_day => ods.first_night());
    EXECUTE format('CREATE INDEX ON %s (dt)', target);

    -- mysql_fdw can take a lost connection for the end of the rows.
    PERFORM check_define(target::regclass, 'pulled every row', format($$
        SELECT * FROM (SELECT count(*) AS pulled FROM %s WHERE dt = $1 AND etl_time = now()) here,
                      (SELECT count(*) AS remote FROM %s) there
        WHERE pulled <> remote $$, target, rows_of_day));
END $body$;

SELECT format('CALL ods.define_pull(%L)', name)
FROM unnest('{products, users, ocr_checks, identity_checks, applications, first_reviews, final_reviews, drawdowns,
              drawdown_employers, drawdown_addresses, repayment_plans, instalments}'::text[]) name \gexec

-- The small tables are copied whole.
SELECT model_define('ods.' || name, 'SELECT * FROM mysql.' || name, kind => 'table'),
       check_define(('ods.' || name)::regclass, 'pulled every row', format($$
           SELECT * FROM (SELECT count(*) AS pulled FROM ods.%1$I) here, (SELECT count(*) AS remote FROM mysql.%1$I) there
           WHERE pulled <> remote $$, name))
FROM unnest('{provinces, cities, staff}'::text[]) name;
