-- Which days a repair of September 4 makes stale, for many ways of writing a query.
\ir ../lib/pipeline.sql
SELECT no_plan();
CALL start_over();

CREATE TABLE by_id (id integer, amount integer, dt integer) PARTITION BY RANGE (dt);
CREATE TABLE by_text (id integer, amount integer, dt text) PARTITION BY LIST (dt);
CREATE TABLE by_time (id integer, amount integer, dt timestamptz) PARTITION BY RANGE (dt);
CREATE TABLE by_month (LIKE src) PARTITION BY RANGE (dt);
SELECT partition_define('by_month', 'month');
CREATE INDEX ON by_month (dt);
CREATE TABLE sparse (LIKE src) PARTITION BY RANGE (dt);
SELECT put(t, sept(n), n)
FROM unnest('{by_id, by_text, by_time, by_month}'::regclass[]) t, generate_series(1, 10) n;
SELECT put('sparse', sept(4), 4);
SELECT model_define('plain', 'SELECT id, amount FROM src WHERE dt = $1', period => NULL);
CREATE VIEW united AS SELECT * FROM src UNION ALL SELECT * FROM by_month;
CREATE FUNCTION since(date) RETURNS SETOF src LANGUAGE sql STABLE
    AS 'SELECT * FROM src WHERE dt >= $1';
CREATE FUNCTION two_days(d date) RETURNS bigint LANGUAGE sql STABLE
    RETURN (SELECT sum(amount) FROM src WHERE dt IN (d, d - 1));
CREATE FUNCTION volatile_since(date) RETURNS SETOF src LANGUAGE sql
    AS 'SELECT * FROM src WHERE dt >= $1';
CREATE TABLE raw AS SELECT *, dt + 1 AS due FROM src;

CREATE TABLE shapes (n serial, source text, stale text);
INSERT INTO shapes (source, stale) VALUES
    ('src WHERE dt = $1', '4'),
    ('src WHERE $1 - 2 <= dt AND $1 >= dt', '4 5 6'),
    ('src WHERE dt BETWEEN $1 - interval ''1 day'' AND $1', '4 5'),
    ('src WHERE dt IN ($1, $1 - 3)', '4 5 6 7'),
    ('src WHERE dt = $1 OR dt = $1 - 1', '4 5'),
    ('src WHERE dt = $1 OR amount = 0', '4 5 6 7 8 9 10'),
    ('src WHERE dt <= $1', '4 5 6 7 8 9 10'),
    ('src WHERE dt >= date_trunc(''week'', $1) AND dt <= $1', '4 5 6 7 8'),
    ('src WHERE dt >= $1 - CASE WHEN $1 = sept(9) THEN 7 ELSE 0 END', '4 9'),
    ('src WHERE dt = (SELECT max(dt) FROM src WHERE dt < $1)', '4 5 6 7 8 9 10'),
    ('src a JOIN src b USING (dt) WHERE a.dt = $1', '4'),
    ('src a JOIN by_month b USING (dt) WHERE a.dt BETWEEN $1 - 1 AND $1', '4 5'),
    ('src a LEFT JOIN by_month b USING (dt) WHERE a.dt BETWEEN $1 - 1 AND $1', '4 5'),
    ('src a LEFT JOIN by_month b ON a.dt = b.dt AND b.dt > $1 - 2', '4 5 6 7 8 9 10'),
    ('src a FULL JOIN (SELECT * FROM by_month WHERE dt > $1 - 2) b USING (dt)', '4 5 6 7 8 9 10'),
    ('src a WHERE dt > $1 - 2 AND NOT EXISTS (SELECT FROM by_month b WHERE b.dt = a.dt)', '4 5'),
    ('src a JOIN by_month b USING (id) WHERE a.dt = $1', '4 5 6 7 8 9 10'),
    ('src a, src b WHERE a.dt = $1 AND b.dt = $1 - 2', '4 5 6'),
    ('src WHERE dt = $1 AND EXISTS (SELECT FROM by_month WHERE dt = $1 - 1)', '4 5'),
    ('(SELECT dt, sum(amount) FROM src GROUP BY dt) s WHERE dt = $1', '4'),
    ('united WHERE dt > $1 - 2', '4 5'),
    ('src, since($1 - 1) WHERE src.dt = $1', '4 5'),
    ('volatile_since($1 - 1)', '4 5 6 7 8 9 10'),
    ('src WHERE dt = $1 AND amount < two_days($1)', '4 5 6 7 8 9 10'),
    ('two_days($1)', '4 5 6 7 8 9 10'),
    ('(SELECT two_days($1) UNION ALL SELECT two_days($1 - 1) OFFSET 0) s (n) WHERE n > 0', '4 5 6 7 8 9 10'),
    ('src WHERE dt = $1 AND amount > (SELECT sum(amount) FROM src WHERE $1 = sept(7))', '4 7'),
    ('src_p20240904, src WHERE src.dt = $1', '4 5 6 7 8 9 10'),
    ('raw WHERE dt BETWEEN $1 - 2 AND $1 AND amount < 100', '4 5 6'),
    ('raw WHERE $1 BETWEEN dt AND due', '4'),
    ('raw WHERE $1 IS NOT NULL', '4'),
    ('by_id WHERE dt = day_id($1)', '4'),
    ('by_id WHERE dt > to_char($1 - 3, ''YYYYMMDD'')::integer', '4 5 6'),
    ('by_id WHERE to_day(dt) = $1', '4'),
    ('by_text WHERE dt = $1::text', '4'),
    ('by_text WHERE dt >= to_char($1 - 1, ''YYYY-MM-DD'')', '4 5'),
    ('by_text WHERE dt::date = $1', '4'),
    ('by_time WHERE dt >= $1 AND dt < $1 + 1', '4'),
    ('by_time WHERE dt > $1 - 1', '4 5'),
    ('by_time WHERE dt::date = $1', '4'),
    ('by_month WHERE dt = $1', '4'),
    ('sparse WHERE dt > $1 - 3 AND dt <= $1', '4 5 6'),
    ('plain WHERE dt > $1 - 3 AND dt <= $1', '4 5 6'),
    ('plain WHERE $1 IS NOT NULL', '4');
SELECT model_define('m' || n, 'SELECT count(*) FROM ' || source, period => NULL) FROM shapes;
CALL warehouse_run(sept(1), sept(10));
SELECT is(planned(sept(4), rebuild => '{united}'), 'm' || n || ' 4 5',
          'a view is read as far back as its tables')
FROM shapes WHERE source LIKE 'united%';

SELECT put(t, sept(4), 44)
FROM unnest('{src, by_id, by_text, by_time, by_month, sparse}'::regclass[]) t;
SELECT is(planned(sept(4), targets => ARRAY['m' || n], rebuild => '{raw}'),
          CASE WHEN source LIKE 'plain%' THEN 'plain 4, ' ELSE '' END || 'm' || n || ' ' || stale,
          source)
FROM shapes ORDER BY n;

SELECT * FROM finish();
