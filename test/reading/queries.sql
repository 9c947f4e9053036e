-- How a model reads each input, for many ways of writing a query.
\ir ../lib/pipeline.sql
\ir ../lib/readings.sql
SELECT no_plan();
CALL start_over();

CREATE TABLE other (LIKE src) PARTITION BY RANGE (dt);
CREATE TABLE raw (id integer, amount integer, dt date, due date, at timestamp, instant timestamptz,
                  number integer, big bigint, word text, letters varchar(10), fixed char(8), epoch bigint);
CREATE TABLE dim (id integer, name text, born date, month text);
CREATE TABLE log (LIKE src);
SELECT zip_define('zipper', 'src', key => '{id}', day_column => 'dt');
SELECT topic_define('topic', 'src', key => '{id}', day_column => 'dt', measures => '{amount}');
SELECT model_define('upsert', 'SELECT * FROM src WHERE dt = $1', kind => 'upsert', key => '{id}');
SELECT fiscal_define('calendar');

CREATE VIEW united AS SELECT * FROM src UNION ALL SELECT * FROM other;
CREATE VIEW by_date AS SELECT id, at::date AS day FROM raw;
CREATE VIEW by_epoch AS SELECT id, to_timestamp(epoch)::date AS day FROM raw;
CREATE VIEW by_either AS SELECT id, coalesce(due, dt) AS day FROM raw;
CREATE VIEW named AS SELECT r.*, d.name, to_timestamp(epoch)::date AS day FROM raw r JOIN dim d USING (id);
CREATE FUNCTION since(first date, days integer = 2) RETURNS SETOF log LANGUAGE sql
    AS 'SELECT * FROM log WHERE dt >= first AND dt < first + days';
CREATE FUNCTION two_days(d date) RETURNS bigint LANGUAGE sql STABLE
    RETURN (SELECT sum(amount) FROM log WHERE dt IN (d, d - 1));
CREATE FUNCTION within(a date, b date) RETURNS boolean LANGUAGE sql AS 'SELECT a BETWEEN b - 4 AND b';
CREATE FUNCTION day_before(d date) RETURNS date LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN d - 1; END';
CREATE FUNCTION failing(d date) RETURNS date LANGUAGE plpgsql STABLE
    AS 'BEGIN ASSERT d > current_date - 9 OR d < ''2024-02-01''; RETURN d; END';
CREATE FUNCTION countdown(n integer) RETURNS bigint LANGUAGE sql
    AS 'SELECT CASE WHEN n = 0 THEN (SELECT count(*) FROM dim) ELSE countdown(n - 1) END';
CREATE FUNCTION procedural(raw date) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    n bigint; log integer := extract(day FROM raw);
BEGIN
    -- FROM zipper
    SELECT count(*), log INTO n FROM (SELECT 1) one, w.src s JOIN ONLY dim d USING (id)
    WHERE s.dt IS DISTINCT FROM raw AND d.name <> 'FROM topic';
    RETURN n;
END $$;

CREATE TABLE cases (n serial, source text, reads text);
INSERT INTO cases (source, reads) VALUES
    -- Conditions
    ('log WHERE dt = $1', 'log: dt on D'),
    ('log WHERE $1 - 2 <= dt AND $1 >= dt', 'log: dt from D - 2 to D'),
    ('log WHERE dt > $1 - 7', 'log: dt from D - 6 to D'),
    ('log WHERE dt < $1', 'log: dt up to D - 1'),
    ('log WHERE dt > $1', 'log: dt on no day up to D'),
    ('log WHERE dt BETWEEN $1 AND $1 + 7', 'log: dt from D to D + 7'),
    ('log WHERE dt >= $1 AND dt < ''9999-12-31''', 'log: dt on D'),
    ('log WHERE dt BETWEEN ''2020-01-01'' AND $1', 'log: dt from 2020-01-01 to D'),
    ('log WHERE dt IN ($1, $1 - 3)', 'log: dt on some days from D - 3 to D'),
    ('log WHERE dt = $1 OR dt = $1 + 1', 'log: dt from D to D + 1'),
    ('log WHERE dt = $1 + 1 OR amount = 0', 'log: dt up to D + 1'),
    ('log WHERE NOT (dt < $1 - 1 OR dt > $1)', 'log: dt from D - 1 to D'),
    ('log WHERE dt <> $1', 'log: dt up to D'),
    ('log WHERE dt IS NOT DISTINCT FROM $1', 'log: dt on D'),
    ('log WHERE CASE WHEN amount > 0 THEN dt = $1 ELSE dt = $1 - 1 END', 'log: dt from D - 1 to D'),
    ('log WHERE dt <@ daterange($1 - 2, $1)', 'log: dt from D - 2 to D - 1'),
    ('log WHERE dt > ''2020-01-01''', 'log: lookup'),
    ('src WHERE dt > ''2020-01-01''', 'src: dt from 2020-01-02 to D'),
    ('src', 'src: dt up to D'),

    -- Arithmetic, on either side
    ('log WHERE dt + 1 = $1', 'log: dt on D - 1'),
    ('log WHERE $1 - dt BETWEEN 0 AND 6', 'log: dt from D - 6 to D'),
    ('log WHERE abs(dt - $1) < 3', 'log: dt from D - 2 to D + 2'),
    ('log WHERE dt > $1 - 2 * interval ''1 day'' AND dt <= $1', 'log: dt from D - 1 to D'),
    ('log WHERE dt >= date_trunc(''week'', $1) AND dt <= $1', 'log: dt from the start of D''s week to D'),
    ('log WHERE date_trunc(''quarter'', dt) = date_trunc(''quarter'', $1)',
     'log: dt from the start of D''s quarter to the end of D''s quarter'),
    ('log WHERE to_char(dt, ''YYYY-MM'') = to_char($1, ''YYYY-MM'')',
     'log: dt from the start of D''s month to the end of D''s month'),
    ('log WHERE to_char(dt, ''IYYY-IW'') = to_char($1, ''IYYY-IW'')',
     'log: dt from the start of D''s week to the end of D''s week'),
    ('log WHERE extract(year FROM dt) = extract(year FROM $1) AND dt <= $1',
     'log: dt from the start of D''s year to D'),
    ('log WHERE extract(year FROM dt) = extract(year FROM $1) AND extract(month FROM dt) = extract(month FROM $1)',
     'log: dt from the start of D''s month to the end of D''s month'),
    ('log WHERE to_char(dt, ''MM-DD'') = to_char($1, ''MM-DD'')', 'log: dt up to D + 370'),
    ('log WHERE day_before(dt) = $1', 'log: dt up to D + 370'),
    ('log WHERE dt = day_before($1)', 'log: dt on D - 1'),
    ('log WHERE dt = failing($1)', 'log: dt up to D'),
    ('log WHERE dt BETWEEN (fiscal_period($1, ''calendar'')).period_start AND $1',
     'log: dt from the start of D''s month to D; warehouse_catalog.fiscal_definitions: lookup'),

    -- Types of day column
    ('raw WHERE at >= $1 AND at < $1 + 1', 'raw: at on D'),
    ('raw WHERE at > $1 - 1 AND at <= $1 + 1', 'raw: at from D - 1 to D + 1'),
    ('raw WHERE (at - interval ''4 hours'')::date = $1', 'raw: at from D to D + 1'),
    ('raw WHERE instant::date = $1', 'raw: instant on D'),
    ('raw WHERE (instant AT TIME ZONE ''UTC'')::date = $1', 'raw: instant on D'),
    ('raw WHERE (instant AT TIME ZONE ''Asia/Shanghai'')::date = $1', 'raw: instant from D - 1 to D'),
    ('raw WHERE number = day_id($1)', 'raw: number on D'),
    ('raw WHERE big > to_char($1 - 3, ''YYYYMMDD'')::integer', 'raw: big from D - 2 to D'),
    ('raw WHERE to_day(number) = $1', 'raw: number on D'),
    ('raw WHERE number / 100 = day_id($1) / 100', 'raw: number from the start of D''s month to the end of D''s month'),
    ('raw WHERE number > day_id($1) / 100 * 100', 'raw: number from the start of D''s month to D'),
    ('raw WHERE word = $1::text', 'raw: word on D'),
    ('raw WHERE word::date = $1', 'raw: word on D or unreadable'),
    ('raw WHERE left(word, 10) = $1::text', 'raw: word on D or unreadable'),
    ('raw WHERE word LIKE $1 || ''%''', 'raw: word on D or unreadable'),
    ('raw WHERE word >= to_char($1, ''YYYY-MM'') || ''-01''', 'raw: word from the start of D''s month to D or unreadable'),
    ('raw WHERE letters IN ($1::text, ($1 - 1)::text)', 'raw: letters from D - 1 to D'),
    ('raw WHERE fixed = to_char($1, ''YYYYMMDD'')', 'raw: fixed on D'),
    ('raw WHERE to_date(fixed, ''YYYYMMDD'') = $1 - 1', 'raw: fixed on D - 1 or unreadable'),
    ('raw WHERE to_timestamp(epoch)::date = $1', 'raw: whole'),
    ('raw WHERE $1 <= to_date(word, ''DD/MM/YYYY'')', 'raw: whole'),
    ('raw WHERE to_timestamp(epoch) <= $1', 'raw: whole'),
    ('raw WHERE epoch BETWEEN extract(epoch FROM $1) AND extract(epoch FROM $1 + 1)', 'raw: whole'),
    ('raw WHERE amount > extract(day FROM $1)::integer', 'raw: whole'),
    ('dim WHERE month = to_char($1, ''YYYY-MM'')', 'dim: whole'),
    ('(SELECT month = to_char($1, ''YYYY-MM'') FROM dim) s', 'dim: lookup'),
    ('(SELECT count(*) FILTER (WHERE month = to_char($1, ''YYYY-MM'')) FROM dim) s', 'dim: whole'),
    ('raw WHERE word BETWEEN ($1 - 1)::text AND $1::text', 'raw: word from D - 1 to D or unreadable'),

    -- Several columns
    ('raw WHERE $1 BETWEEN dt AND due', 'raw: dt up to D'),
    ('raw WHERE dt <= $1 AND due = $1', 'raw: due on D'),
    ('raw WHERE dt = $1 OR due = $1', 'raw: dt up to D, due up to D'),
    ('(SELECT count(*) FILTER (WHERE dt = $1 + 1) FROM raw) s', 'raw: dt up to D + 1'),
    ('(SELECT sum(CASE WHEN number = day_id($1) THEN amount END) FROM raw) s', 'raw: number up to D'),
    ('(SELECT $1 - born FROM dim) s', 'dim: lookup'),

    -- Joins
    ('log a JOIN raw b USING (dt) WHERE a.dt = $1', 'log: dt on D; raw: dt on D'),
    ('log a JOIN raw b ON b.number = day_id(a.dt + 1) WHERE a.dt = $1', 'log: dt on D; raw: number on D + 1'),
    ('log a JOIN raw b ON b.dt - a.dt BETWEEN 1 AND 7 WHERE a.dt = $1', 'log: dt on D; raw: dt from D + 1 to D + 7'),
    ('log a LEFT JOIN raw b USING (dt) WHERE a.dt = $1 AND b.id IS NULL', 'log: dt on D; raw: dt on D'),
    ('log a LEFT JOIN raw b USING (dt) WHERE b.dt = $1', 'log: dt on D; raw: dt on D'),
    ('src a LEFT JOIN raw b ON a.dt = b.dt AND b.dt = $1', 'raw: dt on D; src: dt up to D'),
    ('log a LEFT JOIN raw b USING (id) WHERE a.dt = $1 AND (b.dt = $1 OR b.dt IS NULL)', 'log: dt on D; raw: dt up to D'),
    ('log FULL JOIN raw USING (dt) FULL JOIN src USING (dt) FULL JOIN other USING (dt) WHERE dt = $1',
     'log: dt on D; other: dt on D; raw: dt on D; src: dt on D'),
    ('log a JOIN dim USING (id) JOIN src b USING (id) WHERE a.dt = $1', 'dim: lookup; log: dt on D; src: dt up to D'),
    ('src a, src b WHERE a.dt = $1 AND b.dt = $1 - 2', 'src: dt on some days from D - 2 to D'),
    ('src a, src b WHERE a.dt = $1', 'src: dt up to D'),
    ('log a, log b WHERE a.dt = $1', 'log: dt on D, lookup'),
    ('generate_series($1 - 2, $1, ''1 day'') d LEFT JOIN log ON dt = d', 'log: dt from D - 2 to D'),
    ('generate_series(1, 3) n JOIN log ON dt = $1 + n', 'log: dt from D + 1 to D + 3'),
    ('(VALUES ($1), ($1 - 1)) v (dt) JOIN log USING (dt)', 'log: dt from D - 1 to D'),
    ('calendar_days($1 - 1, $1) JOIN log ON dt = day', 'log: dt from D - 1 to D'),

    -- Subqueries
    ('log a WHERE dt = $1 AND NOT EXISTS (SELECT FROM raw b WHERE b.dt = a.dt - 1)', 'log: dt on D; raw: dt on D - 1'),
    ('log WHERE dt IN (SELECT dt FROM raw WHERE dt = $1)', 'log: dt on D; raw: dt on D'),
    ('log WHERE dt = $1 AND dt IN (SELECT dt FROM src)', 'log: dt on D; src: dt on D'),
    ('log WHERE dt = $1 AND dt NOT IN (SELECT dt FROM src)', 'log: dt on D; src: dt up to D'),
    ('log WHERE dt = (SELECT max(dt) FROM raw WHERE dt BETWEEN $1 - 3 AND $1)', 'log: dt from D - 3 to D; raw: dt from D - 3 to D'),
    ('(SELECT count(*) FILTER (WHERE EXISTS (SELECT FROM raw b WHERE b.dt = a.dt + 1)) FROM log a WHERE dt = $1) s',
     'log: dt on D; raw: dt on D + 1'),
    ('(SELECT dt, sum(amount) FROM log GROUP BY dt) s WHERE dt = $1', 'log: dt on D'),
    ('(SELECT dt, sum(amount) FROM log GROUP BY ROLLUP (dt)) s WHERE dt = $1 OR dt IS NULL', 'log: dt up to D + 370'),
    ('(SELECT id, min(dt) AS dt FROM log GROUP BY id) s WHERE dt = $1', 'log: dt up to D'),
    ('(SELECT dt, sum(amount) OVER (PARTITION BY dt) FROM log) s WHERE dt = $1', 'log: dt on D'),
    ('(SELECT dt, sum(amount) OVER (ORDER BY dt) FROM log) s WHERE dt = $1', 'log: dt up to D'),
    ('(SELECT DISTINCT ON (id) * FROM log ORDER BY id, dt) s WHERE dt = $1', 'log: dt up to D'),
    ('(SELECT * FROM log ORDER BY amount LIMIT 5) s WHERE dt = $1', 'log: dt on every day'),
    ('(SELECT DISTINCT ON (id) * FROM log ORDER BY id, dt DESC) s WHERE dt = $1', 'log: dt on every day'),
    ('(SELECT DISTINCT ON (id) * FROM log WHERE dt <= $1 ORDER BY id, dt DESC) s WHERE dt = $1', 'log: dt up to D'),
    ('(SELECT dt, lag(amount) OVER (PARTITION BY id ORDER BY dt) FROM log) s WHERE dt = $1', 'log: dt up to D'),
    ('(SELECT dt, lead(amount) OVER (ORDER BY dt) FROM log WHERE dt >= $1) s WHERE dt = $1', 'log: dt from D on'),
    ('(SELECT dt, sum(amount) OVER (PARTITION BY id) FROM log) s JOIN src USING (dt) WHERE src.dt = $1',
     'log: dt on every day; src: dt on D'),
    ('(SELECT dt FROM log UNION SELECT dt + 1 FROM raw EXCEPT SELECT born FROM dim) s WHERE dt = $1',
     'dim: born on D; log: dt on D; raw: dt on D - 1'),
    ('(WITH l AS (SELECT * FROM log) SELECT FROM l a JOIN l b ON b.dt = a.dt - 1 WHERE a.dt = $1) s',
     'log: dt from D - 1 to D'),
    ('(WITH p AS (SELECT $1 AS d, 3 AS n) SELECT FROM log, p WHERE dt > d - n AND dt <= (SELECT d FROM p)) s',
     'log: dt from D - 2 to D'),
    ('(WITH RECURSIVE r AS (SELECT dt FROM log UNION SELECT dt + 1 FROM r WHERE dt < $1) TABLE r) s WHERE dt = $1',
     'log: dt up to D'),

    -- Views and functions
    ('united WHERE dt > $1 - 2', 'other: dt from D - 1 to D; src: dt from D - 1 to D'),
    ('by_date WHERE day = $1', 'raw: at on D'),
    ('by_epoch WHERE day = $1', 'raw: day on D in w.by_epoch'),
    ('by_either WHERE day = $1', 'raw: day on D in w.by_either'),
    ('named WHERE dt = $1 AND day <= $1', 'dim: lookup; raw: dt on D'),
    ('since($1 - 1)', 'log: dt from D - 1 to D'),
    ('since(days => 9, first => $1 - 4) WHERE dt <= $1', 'log: dt from D - 4 to D'),
    ('two_days($1)', 'log: dt from D - 1 to D'),
    ('log WHERE within(dt, $1)', 'log: dt from D - 4 to D'),
    ('countdown(3)', 'dim: lookup'),
    ('src WHERE dt = $1 AND amount < procedural($1)', 'dim: lookup; src: dt up to D'),

    -- Other nodes
    ('zipper WHERE $1 BETWEEN start_dt AND end_dt', 'zipper: history up to D'),
    ('zipper WHERE $1 + 1 BETWEEN start_dt AND end_dt', 'zipper: history up to D + 1'),
    ('raw r JOIN zipper z ON daterange(start_dt, end_dt, ''[]'') @> r.due WHERE r.dt = $1',
     'raw: dt on D; zipper: history up to D'),
    ('zipper WHERE end_dt = $1', 'zipper: history up to D + 1'),
    ('zipper WHERE start_dt <= $1 AND end_dt >= $1 + 3', 'zipper: history up to D + 3'),
    ('zipper WHERE end_dt = ''9999-12-31''', 'zipper: lookup'),
    ('zipper', 'zipper: lookup'),
    ('topic WHERE amount_first_day = $1', 'topic: as it stood on D'),
    ('upsert WHERE dt = $1', 'upsert: dt on D'),
    ('upsert', 'upsert: lookup');
SELECT is(reads('SELECT FROM ' || source), reads, source) FROM cases ORDER BY n;

CREATE SEQUENCE calls;
CREATE FUNCTION counted(d date) RETURNS bigint LANGUAGE plpgsql STABLE AS $$BEGIN RETURN nextval('w.calls'); END$$;
SELECT is(reads('SELECT (SELECT counted($1)) FROM log WHERE dt = $1') || ', ' || nextval('calls'), 'log: dt on D, 1',
          'a function that bounds no day is not called');
SELECT reads('SELECT amount > counted($1) FROM log WHERE dt = $1');
SELECT cmp_ok(nextval('calls'), '<', 20::bigint, 'one that might is called for a few days, not for a year');

-- A query that mentions its tables millions of times over is not followed to the end.
SELECT is(reads('WITH c0 AS (SELECT dt FROM src WHERE dt = $1)' ||
                string_agg(format(', c%s AS MATERIALIZED (TABLE c%s UNION TABLE c%2$s)', n, n - 1), '') || ' TABLE c25'),
          'src: dt up to D', 'a huge query reads more')
FROM generate_series(1, 25) n;

-- The days of September that are built again after a statement, for a model with this query.
CREATE PROCEDURE build(query text) LANGUAGE plpgsql AS $$
BEGIN
    DROP TABLE IF EXISTS m;
    PERFORM model_define('m', query, period => NULL, first_day => sept(3));
    COMMIT;
    CALL warehouse_run(sept(3), sept(6), targets => '{m}');
END $$;
CREATE FUNCTION after(statement text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    result text;
BEGIN
    EXECUTE statement;
    result := planned(sept(3), sept(6), '{m}');
    RAISE SQLSTATE 'UNDO0';
EXCEPTION WHEN SQLSTATE 'UNDO0' THEN
    RETURN result;
END $$;
INSERT INTO log SELECT * FROM src;
INSERT INTO raw (id, amount, dt, word) SELECT *, dt::text FROM src;

CALL build('SELECT sum(amount) FROM (SELECT * FROM log) l WHERE dt IN ($1, $1 - 2)');
SELECT is(after('UPDATE log SET amount = 0 WHERE dt = sept(3)'), 'm 3 5', 'days between those named are not read');
SELECT is(after('UPDATE log SET id = 0'), '', 'nor is a column that only passes through a subquery');
SELECT is(after('INSERT INTO log VALUES (1, 1, NULL)'), '', 'nor a row with no day');
SELECT is(after('ALTER TABLE log ADD extra text'), '', 'a new column that is not returned changes nothing');

CALL build('SELECT count(DISTINCT l) FROM log l WHERE dt = $1 OR dt IS NULL');
SELECT is(after('UPDATE log SET id = 0 WHERE dt = sept(4)'), 'm 4', 'a whole row uses every column');
SELECT is(after('INSERT INTO log VALUES (1, 1, NULL)'), 'm 3 4 5 6', 'a condition can ask for rows with no day');

CALL build('SELECT count(*) FROM (SELECT DISTINCT id, dt FROM log) l WHERE dt = $1');
SELECT is(after('UPDATE log SET id = 0 WHERE dt = sept(4)'), 'm 4', 'DISTINCT uses its columns');

CALL build('SELECT sum(amount) FROM raw WHERE word::date = $1');
SELECT is(after($$INSERT INTO raw (amount, word) VALUES (1, 'Sep 4 2024')$$), 'm 3 4 5 6',
          'a cast reads text that is no readable day');

CALL build('SELECT sum(amount) FROM raw WHERE to_timestamp(epoch)::date = $1');
SELECT is(after('INSERT INTO raw (amount, epoch) VALUES (1, extract(epoch FROM sept(4)))'), 'm 3 4 5 6',
          'a day that no column holds makes every day follow the table');

CALL build('SELECT sum(amount) FROM log WHERE dt BETWEEN add_workdays($1, -1, ''US'') AND $1');
SELECT is(after('INSERT INTO log VALUES (1, 1, sept(0))'), 'm 3', 'a calendar bounds each day: the 2nd is a holiday');

SET timezone = 'America/Havana';
CREATE TABLE havana (at timestamptz);
SELECT model_define('before_midnight', 'SELECT count(*) FROM havana WHERE at >= $1 AND at < $1 + 1');
CALL warehouse_run('2024-11-01', '2024-11-03', '{before_midnight}');
INSERT INTO havana VALUES ('2024-11-03 00:30-04');
SELECT ok('2024-11-02' IN (SELECT day FROM warehouse_plan('2024-11-03', targets => '{before_midnight}')),
          'where clocks go back to midnight, a day reads the first hour of the next');
RESET timezone;

-- The definition
CREATE FUNCTION doubled(n bigint) RETURNS bigint LANGUAGE plpgsql AS 'BEGIN RETURN 2 * n; END';
CREATE FUNCTION outermost(n bigint) RETURNS bigint LANGUAGE sql AS 'SELECT doubled(n)';
CREATE VIEW positive AS SELECT * FROM log WHERE amount > 0;
CALL build('SELECT outermost(count(*)) AS n FROM positive WHERE dt = $1 AND id <> 0');
SELECT is(after(statement), stale, what) FROM (VALUES
    ($$SELECT model_define('m', 'select OUTERMOST( count(*) ) as "n" -- two of each
                                 from positive where dt=$1 and id != 0;', period => NULL, first_day => sept(3))$$,
     '', 'layout, comments and case are not part of a definition'),
    ($$SELECT model_define('m', 'SELECT outermost(count(*)) AS n FROM positive WHERE dt = $1 AND id <> 9',
                           period => NULL, first_day => sept(3))$$, 'm 3 4 5 6', 'a constant is'),
    ('CREATE OR REPLACE VIEW positive AS select * from log where (amount > 0)', '', 'a view may be made again'),
    ('CREATE OR REPLACE VIEW positive AS SELECT * FROM log WHERE amount >= 0', 'm 3 4 5 6', 'a changed view counts'),
    ($$CREATE OR REPLACE FUNCTION doubled(n bigint) RETURNS bigint LANGUAGE plpgsql
       AS 'begin /* twice */ return 2*n; end'$$, '', 'a function may be laid out anew'),
    ($$CREATE OR REPLACE FUNCTION doubled(n bigint) RETURNS bigint LANGUAGE plpgsql
       AS 'BEGIN RETURN 3 * n; END'$$, 'm 3 4 5 6', 'a function that a function calls counts')) v (statement, stale, what);

-- A picture of the present builds no day before yesterday.
INSERT INTO dim VALUES (1, 'one', '2000-01-01');
CALL build('SELECT id, $1 - born AS age, $1 AS dt FROM dim');
SELECT is_empty('TABLE m', '$1 that only fills columns is a label');
CALL build('SELECT id FROM dim WHERE id <> extract(day FROM $1)');
SELECT results_eq('SELECT count(*) FROM m', 'VALUES (4::bigint)', '$1 that picks rows is not');

-- A role that may read only a view is given the view's days.
CREATE ROLE regress_viewer;
GRANT USAGE, CREATE ON SCHEMA w TO regress_viewer;
GRANT SELECT ON positive, united TO regress_viewer;
SET ROLE regress_viewer;
SELECT is(reads('SELECT FROM positive WHERE dt = $1'), 'log: dt on D in w.positive', 'by its condition');
SELECT is(reads('SELECT FROM united'), 'other: dt up to D in w.united; src: dt up to D in w.united',
          'or by the day column of the tables under it');
RESET ROLE;
DROP OWNED BY regress_viewer;
DROP ROLE regress_viewer;

SELECT * FROM finish();
