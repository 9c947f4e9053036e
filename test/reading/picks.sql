-- Tables whose rows the day picks inside a function or through a calendar are no lookups.
\ir ../lib/pipeline.sql
\ir ../lib/readings.sql
SELECT no_plan();
CALL start_over();

CREATE TABLE facts (id integer, amount integer, dt date, date_key integer, week_key integer, k integer);
CREATE TABLE customers (id integer, name text, created date, grace_days integer, candidate_id integer);
CREATE TABLE dim_date AS
SELECT day, day_id AS date_key, iso_year * 100 + iso_week AS week_key, year, month, week_start, week_end
FROM calendar_days('2024-01-01', '2024-12-31');
CREATE TABLE numbered (k integer, day date UNIQUE);
CREATE TABLE cal (k integer, d date);
CREATE TABLE hours (hour integer, shift text);

CREATE FUNCTION define(name text, result text, body text, options text = '') RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('CREATE FUNCTION %s RETURNS %s LANGUAGE plpgsql %s AS %L', name, result, options, body);
END $$;
SELECT define('of_day(d date)', 'TABLE (id integer, total integer)',
              'BEGIN RETURN QUERY SELECT f.id, amount FROM facts f JOIN customers c USING (id) WHERE dt = d; END'),
       define('total(date)', 'bigint',
              'DECLARE n bigint; m bigint;
               BEGIN RAISE DEBUG ''%'', $1; IF $1 IS NULL THEN RETURN 0; END IF;
                     SELECT sum(amount), 1 INTO STRICT n, m FROM facts WHERE dt BETWEEN $1 - 1 AND $1 + 1; RETURN n; END'),
       define('nested(d date)', 'bigint', 'BEGIN RETURN total(d - 1) + 1; END'),
       define('moved(d date)', 'bigint', 'BEGIN d := d - 9; RETURN (SELECT count(*) FROM facts WHERE dt = d); END'),
       define('moved_into(d date)', 'bigint',
              'BEGIN SELECT d - 9 INTO d; RETURN (SELECT count(*) FROM facts WHERE dt = d); END'),
       define('shadowed(d date)', 'bigint',
              'BEGIN DECLARE d date := ''2024-01-01''; BEGIN RETURN (SELECT count(*) FROM facts WHERE dt = d); END; END'),
       define('by_local(d date)', 'bigint',
              'DECLARE first date := d - 6; BEGIN RETURN (SELECT count(*) FROM facts WHERE dt BETWEEN first - 1 AND d); END'),
       define('by_key(d date)', 'bigint',
              'DECLARE r record; n bigint;
               BEGIN FOR r IN SELECT * FROM dim_date WHERE day = d LOOP
                         SELECT count(*) FROM facts WHERE date_key = r.date_key INTO n;
                     END LOOP; RETURN n; END'),
       define('staged(d date)', 'bigint',
              'BEGIN CREATE TEMP TABLE days AS SELECT d AS dt;
                     RETURN (SELECT count(*) FROM facts JOIN days USING (dt)); END'),
       define('preferring(dt date)', 'bigint',
              E'#variable_conflict use_variable\nBEGIN RETURN (SELECT count(*) FROM facts f WHERE f.dt = dt); END'),
       define('out_first(OUT n bigint, a date, b date)', 'bigint',
              'BEGIN n := (SELECT count(*) FROM facts WHERE dt = $2); END'),
       define('own_path(d date)', 'bigint', 'BEGIN RETURN (SELECT count(*) FROM facts WHERE dt = d); END',
              'SECURITY DEFINER SET search_path = w'),
       define('own_zone(d date)', 'bigint', 'BEGIN RETURN (SELECT count(*) FROM facts WHERE dt = d); END',
              'SET timezone = ''Asia/Tokyo'''),
       define('name_of(customer integer, d date)', 'text',
              'BEGIN RETURN (SELECT name FROM customers WHERE id = customer) || d; END');
CREATE FUNCTION two_statements(d date) RETURNS bigint LANGUAGE sql
    AS 'SELECT count(*) FROM customers; SELECT count(*) FROM facts WHERE dt = d - 1;';
CREATE FUNCTION atomic(d date) RETURNS bigint LANGUAGE sql
    BEGIN ATOMIC SELECT count(*) FROM customers; SELECT count(*) FROM facts WHERE dt = d - 1; END;

SELECT is(reads('SELECT FROM ' || source), reads, source) FROM (VALUES
    ('of_day($1)', 'customers: lookup; facts: dt on D'),
    ('of_day($1) JOIN hours ON hour = id', 'customers: lookup; facts: dt on D; hours: lookup'),
    ('total($1)', 'facts: dt from D - 1 to D + 1'),
    ('src WHERE dt = $1 AND total(dt) > 0', 'facts: dt from D - 1 to D + 1; src: dt on D'),
    ('nested($1)', 'facts: dt from D - 2 to D'),
    ('moved($1)', 'facts: dt up to D'),
    ('moved_into($1)', 'facts: dt up to D'),
    ('shadowed($1)', 'facts: dt up to D'),
    ('by_local($1)', 'facts: dt up to D'),
    ('by_key($1)', 'dim_date: day on D; facts: date_key up to D'),
    ('staged($1)', 'facts: whole'),
    ('staged(''2024-01-01'')', 'facts: lookup'),
    ('(SELECT staged(dt) FROM src WHERE dt = $1) s', 'facts: whole; src: dt on D'),
    ('(SELECT staged($1 + id) FROM customers) s', 'customers: lookup; facts: whole'),
    ('preferring($1)', 'facts: whole'),
    ('out_first($1 - 9, $1)', 'facts: whole'),
    ('own_path($1)', 'facts: dt on D'),
    ('own_zone($1)', 'facts: whole'),
    ('(SELECT name_of(id, $1) FROM facts WHERE dt = $1) s', 'customers: lookup; facts: dt on D'),
    ('two_statements($1)', 'customers: lookup; facts: dt on D - 1'),
    ('atomic($1)', 'customers: lookup; facts: dt on D - 1'),

    -- Through a calendar
    ('facts JOIN dim_date USING (date_key) JOIN customers USING (id) WHERE day = $1',
     'customers: lookup; dim_date: day on D; facts: date_key up to D'),
    ('facts JOIN dim_date USING (date_key) WHERE day BETWEEN $1 AND $1 + 2',
     'dim_date: day from D to D + 2; facts: date_key up to D + 2'),
    ('facts WHERE date_key IN (SELECT date_key FROM dim_date WHERE day = $1)', 'dim_date: day on D; facts: date_key up to D'),
    ('facts WHERE date_key <= (SELECT date_key FROM dim_date WHERE day = $1)', 'dim_date: day on D; facts: date_key up to D'),
    ('facts JOIN dim_date USING (week_key) WHERE day = $1', 'dim_date: day on D; facts: whole'),
    ('facts JOIN dim_date ON dt BETWEEN week_start AND week_end WHERE day = $1',
     'dim_date: day on D; facts: dt up to D + 6'),
    ('src JOIN dim_date ON extract(month FROM dt) = month WHERE day = $1', 'dim_date: day on D; src: dt up to D + 34'),
    ('dim_date a JOIN dim_date b USING (week_key) JOIN facts f ON f.date_key = b.date_key WHERE a.day = $1',
     'dim_date: whole; facts: date_key up to D + 6'),
    ('facts JOIN dim_date USING (date_key) WHERE year = extract(year FROM $1) AND month = extract(month FROM $1)',
     'dim_date: whole; facts: date_key up to D + 34'),
    ('facts JOIN dim_date ON day = dt WHERE day_id(week_end)::text = md5($1::text)', 'dim_date: week_end up to D + 6; facts: dt up to D + 6'),
    ('facts JOIN numbered n ON day = dt WHERE n.k = extract(doy FROM $1)::integer / 30', 'facts: dt up to D + 370; numbered: whole'),
    ('facts JOIN numbered USING (k) WHERE day = $1', 'facts: whole; numbered: day on D'),
    ('facts JOIN cal USING (k) WHERE d = $1', 'cal: d on D; facts: whole'),
    ('facts a WHERE date_key = day_id($1) AND NOT EXISTS (SELECT FROM facts b WHERE b.id = a.id AND b.dt < a.dt)',
     'facts: date_key on D, dt up to D'),
    ('facts JOIN calendar_days($1, $1) ON date_key = day_id', 'facts: date_key up to D'),

    -- Dimensions
    ('facts f JOIN customers c ON c.candidate_id = f.id WHERE dt = $1', 'customers: lookup; facts: dt on D'),
    ('facts JOIN customers USING (id) WHERE date_key = day_id($1) AND created <= dt',
     'customers: lookup; facts: date_key on D'),
    ('facts JOIN customers USING (id) WHERE date_key = day_id($1) AND $1 - dt > grace_days',
     'customers: lookup; facts: date_key on D'),
    ('facts JOIN hours ON hour = extract(hour FROM dt::timestamp) WHERE dt = $1', 'facts: dt on D; hours: lookup')
) cases (source, reads);

-- As a user meets it: after a late row, a run must give what the query gives.
INSERT INTO customers VALUES (1, 'Ann');
INSERT INTO numbered SELECT n, sept(n) FROM generate_series(1, 30) n;
CREATE PROCEDURE arrive(day date) LANGUAGE sql AS $$
    INSERT INTO facts SELECT 1, 5, day, day_id(day), to_char(day, 'IYYYIW')::integer, day - sept(0)
$$;
CREATE TABLE models (name text, source text);
INSERT INTO models VALUES
    ('in_function', '(SELECT total AS amount FROM of_day($1)) s'),
    ('by_day', 'facts JOIN dim_date USING (date_key) JOIN customers USING (id) WHERE day = $1 AND name > '''''),
    ('by_week', 'facts JOIN dim_date USING (week_key) WHERE day = $1'),
    ('week_days', 'dim_date a JOIN dim_date b USING (week_key) JOIN facts f ON f.date_key = b.date_key WHERE a.day = $1'),
    ('by_number', 'facts JOIN numbered USING (k) WHERE day = $1');
SELECT model_define(name, 'SELECT sum(amount) AS amount FROM ' || source, period => NULL, first_day => sept(7)) FROM models;
CALL arrive(sept(7));
CALL arrive(sept(9));
CALL warehouse_run(sept(7), sept(10));
CALL arrive(sept(8));
CALL arrive(sept(12));
CALL warehouse_run(sept(7), sept(10));
SELECT is(amounts(name::regclass), expected, name || ' follows late rows')
FROM (VALUES ('in_function', '5 5 5 -'), ('by_day', '5 5 5 -'), ('by_number', '5 5 5 -'),
             ('by_week', '10 10 10 10'), ('week_days', '10 10 10 10')) v (name, expected);
CALL arrive(sept(11));
UPDATE customers SET name = 'Anne';
SELECT is(planned(sept(7), sept(11), '{in_function, by_day}'), 'by_day 11, in_function 11',
          'a new day and a changed dimension rebuild no old day');
UPDATE facts SET amount = 6 WHERE dt = sept(9);
SELECT is(planned(sept(7), sept(10), '{by_day}'), 'by_day 9 10', 'a correction is followed from its day on');

-- With only an upper bound it may be a nightly copy of a live table, which must not be overwritten.
CALL start_recent(1);
CREATE TABLE accounts (amount integer, opened bigint);
INSERT INTO accounts VALUES (1, 0);
SELECT model_define('copy', 'SELECT sum(amount) AS amount FROM accounts WHERE to_timestamp(opened) <= $1', first_day => ago(2));
CALL warehouse_run();
INSERT INTO accounts VALUES (2, 0);
SET client_min_messages = error;
CALL warehouse_run();
SELECT is(states() || ': ' || amounts('copy'), 'copy kept: 1 1', 'a whole table with an upper bound is not guessed at');
SELECT source_define('accounts', past => 'follow');
CALL warehouse_run(ago(2), ago(1), rebuild => '{copy}', force => true);
INSERT INTO accounts VALUES (4, 0);
CALL warehouse_run();
SELECT is(states() || ': ' || amounts('copy'), 'copy fresh: 7 7', 'until its changes are said to be corrections');

-- A row that is sent again with a later date leaves its old day.
CALL start_recent(3);
UPDATE src SET id = current_date - dt;
CREATE VIEW newest AS
SELECT * FROM (SELECT *, row_number() OVER (PARTITION BY id ORDER BY amount DESC) AS n FROM src) s WHERE n = 1;
SELECT model_define('latest', 'SELECT sum(amount) AS amount FROM newest WHERE dt = $1'),
       model_define('firsts', 'SELECT count(*) AS amount FROM (SELECT min(dt) FROM src GROUP BY id) s WHERE min = $1');
CALL warehouse_run();
SELECT is(amounts('latest') || ', ' || amounts('firsts'), '1 1 1, 1 1 1', 'such models begin where their input does');
INSERT INTO src VALUES (3, 5, ago(1));
CALL warehouse_run();
SELECT is(amounts('latest'), '- 1 6', 'a window under the condition reads later days');

-- A zipper's end is written by the next day's row.
CALL start_recent(3);
SELECT zip_define('versions', 'src', key => '{id}', day_column => 'dt'),
       model_define('ahead', 'SELECT sum(amount) AS amount FROM versions WHERE $1 + 1 BETWEEN start_dt AND end_dt'),
       model_define('ended', 'SELECT count(*) AS amount FROM versions WHERE end_dt = $1');
CALL warehouse_run(ago(3), ago(2));
UPDATE src SET amount = 2 WHERE dt = ago(1);
CALL warehouse_run();
SELECT is(amounts('ahead') || ', ' || amounts('ended'), '1 2 2, 0 1 0', 'a day follows the later history that it needs');

-- A lower bound that cannot be worked out does not name the days that have expired.
CALL start_recent(9);
CREATE TABLE windows AS SELECT ago(n) AS day, ago(n + 1) AS first FROM generate_series(0, 9) n;
CREATE FUNCTION two_days(d date) RETURNS bigint LANGUAGE plpgsql
    AS 'DECLARE first date := d - 1; BEGIN RETURN (SELECT sum(amount) FROM src WHERE dt BETWEEN first AND d); END';
SELECT model_define('by_local', 'SELECT two_days($1) AS amount', first_day => ago(3)),
       model_define('by_table', 'SELECT sum(amount) AS amount FROM src JOIN windows ON dt >= first WHERE day = $1 AND dt <= $1',
                    first_day => ago(3)),
       model_define('running', 'SELECT sum(amount) AS amount FROM src WHERE dt <= $1', first_day => ago(3));
CALL warehouse_run(ago(3), ago(2));
DELETE FROM src WHERE dt < ago(6);
CALL warehouse_run();
SELECT is(states(), 'by_local fresh, by_table fresh, running kept', 'only a running total needs them');

-- As many new rows as were purged must not have old days built again without theirs.
CALL start_recent(4);
CREATE TABLE clicks AS SELECT amount, extract(epoch FROM dt::timestamptz)::bigint AS seconds FROM src;
CREATE FUNCTION dynamic(d date, OUT n bigint) LANGUAGE plpgsql
    AS $$BEGIN EXECUTE 'SELECT sum(amount) FROM src WHERE dt = $1' INTO n USING d; END$$;
SELECT model_define('by_epoch', 'SELECT sum(amount) AS amount FROM clicks WHERE to_timestamp(seconds)::date = $1', first_day => ago(4)),
       model_define('followed', 'SELECT dynamic($1) AS amount', follows => '{src}', first_day => ago(4));
CALL warehouse_run();
INSERT INTO src SELECT * FROM src WHERE dt = ago(2);
INSERT INTO clicks SELECT * FROM clicks ORDER BY seconds OFFSET 2 LIMIT 1;
CALL warehouse_run();
SELECT is(amounts('by_epoch') || ', ' || amounts('followed'), '1 1 2 1, 1 1 2 1', 'a whole table is followed as it grows');
UPDATE src SET dt = ago(0) WHERE dt = ago(4);
UPDATE clicks SET seconds = seconds + 4 * 86400 WHERE seconds = (SELECT min(seconds) FROM clicks);
CALL warehouse_run();
SELECT is(amounts('by_epoch') || ', ' || amounts('followed') || ', ' || states(), '1 1 2 1, 1 1 2 1, by_epoch kept, followed kept',
          'but not once its oldest rows have gone');

-- A window on the clock.  Narrowing it does what some nights would.
CALL start_recent(4);
CREATE VIEW recent AS SELECT * FROM src WHERE dt >= current_date - 3;
SELECT model_define('windowed', 'SELECT sum(amount) AS amount FROM recent WHERE dt = $1');
CALL warehouse_run();
SELECT is(amounts('windowed'), '1 1 1', 'a model begins on the first day that its view shows');
CREATE OR REPLACE VIEW recent AS SELECT * FROM src WHERE dt > now() - interval '2 days';
INSERT INTO src VALUES (2, 1, ago(3)), (2, 1, ago(1));
CALL warehouse_run();
SELECT is(amounts('windowed') || ', ' || states(), '1 1 2, windowed kept', 'days that have left the window are not emptied');

-- Calendars
CALL start_recent(3);
SELECT calendar_define('firm', weekend => '{}'), fiscal_define('books');
SELECT model_define('worked', $$SELECT sum(amount) AS amount FROM src WHERE is_workday(dt, 'firm')$$, kind => 'table'),
       model_define('periods', $$SELECT (fiscal_period('2024-09-01', 'books')).period$$, kind => 'table'),
       model_define('daily', $$SELECT is_workday($1, 'firm')::integer AS amount$$, first_day => ago(2));
CALL warehouse_run(ago(2), ago(0));
SELECT is(amounts('daily'), '1 1 1', 'a model of a calendar alone has a past');
SELECT calendar_set('firm', ago(0), 'holiday'), calendar_set('firm', ago(2), 'holiday'), fiscal_define('books', end_month => 6);
SELECT is(states(), 'daily stale, periods stale, worked stale', 'a changed calendar is noticed');
CALL warehouse_run(ago(2), ago(0));
SELECT results_eq('SELECT amount, period, amounts(''daily'') FROM worked, periods', $$VALUES (2::bigint, 3, '1 1 0')$$,
                  'table models and today follow it, as they do any lookup');
SELECT model_define('daily', $$SELECT is_workday($1, 'firm')::integer AS amount$$, first_day => ago(2),
                    follows => '{warehouse_catalog.calendar_amendments}');
CALL warehouse_run(ago(2), ago(0), rebuild => '{daily}');
SELECT calendar_set('firm', ago(1), 'holiday');
CALL warehouse_run();
SELECT is(amounts('daily'), '0 0 0', 'and every day, if the model says so');
SELECT results_eq('SELECT source::text FROM warehouse_catalog.sources', $$VALUES ('src')$$, 'it is no feed');

SELECT * FROM finish();
