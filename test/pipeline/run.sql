-- What a run builds, in which order, and what a repair reaches.
\ir ../lib/pipeline.sql
SELECT no_plan();

CALL start_over();
SELECT model_define('c', 'SELECT id, amount FROM src WHERE dt = $1');
CREATE VIEW c_view AS SELECT * FROM c;
SELECT model_define('b', 'SELECT sum(amount) AS total FROM c_view WHERE dt = $1');
SELECT model_define('a', 'SELECT sum(total) AS total, $1 AS newest FROM b', kind => 'table');
SELECT model_define('other', 'SELECT amount FROM src WHERE dt = $1');

SELECT is(planned(sept(1), sept(3)), 'c 1 2 3, b 1 2 3, a 3, other 1 2 3',
          'the plan goes node by node, oldest day first, and builds a table once');
SELECT is(steps(), '', 'a plan builds nothing');
CALL warehouse_run(sept(1), sept(3));
SELECT is(steps(), 'c 1 2 3, b 1 2 3, a 3, other 1 2 3', 'the run does what the plan said');
SELECT results_eq('TABLE a', $$VALUES (6::numeric, sept(3))$$, 'a table gets the newest day as $1');
CALL warehouse_run(sept(1), sept(3));
SELECT is(steps(), '', 'a repeat does nothing');
CALL warehouse_run(sept(5));
SELECT is(steps(), 'c 4 5, b 4 5, a 5, other 5', 'daily models build only the days that are asked for or read');
SELECT is((SELECT total FROM a), 15::numeric, 'so a table is never built over a hole');
CALL warehouse_run(sept(1), sept(5));
SELECT is(steps(), 'other 4', 'a hole is filled');

SELECT put('src', sept(2), 20);
SELECT results_eq(
    'SELECT target::text, state, stale_days FROM warehouse_catalog.status',
    $$VALUES ('c', 'stale', 1), ('b', 'stale', 1), ('a', 'stale', 1), ('other', 'stale', 1)$$,
    'the status shows how far a change will reach');
CALL warehouse_run(sept(5), targets => '{b}');
SELECT is(steps(), 'c 2, b 2', 'targets limit a repair to them and what they need');
SELECT is(last_reason('b', sept(2)), 'w.c changed', 'the history says why');
CALL warehouse_run(sept(1));
SELECT is(steps(), 'a 5, other 2', 'the others are repaired later, whatever day is asked for');
SELECT is((SELECT total FROM a), 33::numeric, 'the repair reached the end');
SELECT results_eq(
    $$SELECT state, newest_day, days_behind FROM warehouse_catalog.status WHERE kind = 'table'$$,
    $$VALUES ('behind', sept(5), current_date - 1 - sept(5))$$, 'the status counts days behind');

UPDATE src SET amount = 30 WHERE dt = sept(3);
SELECT is(planned(sept(3), rebuild => '{src}'), 'c 3, b 3, a 5, other 3', 'a plan with rebuild');
CALL warehouse_run(sept(3), rebuild => '{src}');
SELECT is(steps(), 'c 3, b 3, a 5, other 3', 'rebuild of a source builds its readers');
CALL warehouse_run(sept(1), sept(2), rebuild => '{b}');
SELECT is(steps(), 'b 1 2', 'rebuild builds a node again, and equal rows go no further');
CALL warehouse_run(sept(1), rebuild => '{a}');
SELECT is(steps(), 'a 5', 'a table is rebuilt for its newest day');
CALL warehouse_run(sept(1), sept(5), rebuild => '{src}');
SELECT steps();
SELECT put('src', sept(1), 11);
SELECT is(planned(sept(5)), 'c 1, b 1, a 5, other 1', 'a wide rebuild does not widen later changes');
CALL warehouse_run(sept(5));
SELECT steps();

SELECT model_define('b', 'SELECT sum(amount) AS total, count(*) AS n FROM c_view WHERE dt = $1');
CALL warehouse_run(sept(1), sept(6));
SELECT is(steps(), 'c 6, b 1 2 3 4 5 6, a 6, other 6', 'a changed query builds its past again');
SELECT is((SELECT sum(n) FROM b), 6::numeric, 'and fills its new column');
SELECT model_define('a', 'SELECT -sum(total) AS total, $1 AS newest FROM b', kind => 'table');
SELECT is(planned(sept(6)), 'a 6', 'a table with a new query is stale');
CALL warehouse_run(sept(6));
SELECT steps();

ALTER TABLE other RENAME TO renamed;
SELECT put('src', sept(6), 60);
CALL warehouse_run(sept(6), targets => '{renamed}');
SELECT is(steps(), 'renamed 6', 'a model survives a rename');
CALL warehouse_run(sept(6));
SELECT steps();

SELECT warehouse_forget('src');
SELECT put('src', sept(4), 40);
CALL warehouse_run(sept(6));
SELECT is(steps(), 'c 4, b 4, a 6, renamed 4', 'a change counts after its ledger was forgotten');
DROP TABLE src;
SELECT is((SELECT state FROM warehouse_catalog.status WHERE target = 'c'::regclass), 'broken',
          'a model whose source is gone is broken');
CREATE TABLE src (id integer, amount integer, dt date) PARTITION BY RANGE (dt);
SELECT put('src', sept(5), 50);
CALL warehouse_run(sept(6));
SELECT is(steps(), 'c 5, b 5, a 6, renamed 5', 'a source may be dropped and made again');

-- Lineage.
CALL start_over();
SELECT model_define(name, 'SELECT amount FROM src WHERE dt = $1')
FROM unnest('{x1, x2, x3, x4, x5}'::text[]) name;
CREATE VIEW inner_view AS TABLE x1;
CREATE VIEW outer_view AS TABLE inner_view;
CREATE FUNCTION as_text(anyelement) RETURNS bigint LANGUAGE sql AS 'SELECT count($1) FROM x2';
CREATE FUNCTION as_tree() RETURNS SETOF x3 BEGIN ATOMIC SELECT * FROM x3; END;
SELECT tableoid::regclass AS leaf FROM src LIMIT 1 \gset
SELECT model_define('a', $$
    WITH src AS (TABLE x4)
    SELECT as_text($1), (SELECT count(*) FROM x5) FROM outer_view, as_tree(), src, $$ || :'leaf');
SELECT set_eq($$SELECT source::text FROM warehouse_lineage() WHERE target = 'a'::regclass$$,
              '{x1, x2, x3, x4, x5, src}'::text[],
              'lineage goes through views, SQL functions, subqueries and partitions');

CALL start_over();
CREATE TABLE sales (region text, amount integer, dt date) PARTITION BY LIST (region);
CREATE TABLE sales_north PARTITION OF sales FOR VALUES IN ('north');
SELECT model_define('sales_north', $$SELECT 'north' AS region, amount FROM src WHERE dt = $1$$);
SELECT model_define('report', 'SELECT sum(amount) FROM sales WHERE dt BETWEEN $1 - 1 AND $1');
CALL warehouse_run(sept(1), sept(3));
SELECT put('src', sept(1), 10);
CALL warehouse_run(sept(3));
SELECT is(steps(), 'sales_north 1 2 3, report 1 2 3, sales_north 1, report 1 2',
          'the readers of a table follow the models that fill its partitions');
SELECT results_eq('SELECT sum::integer FROM report ORDER BY dt', 'VALUES (10), (12), (5)');

-- Holes.
CALL start_over();
SELECT model_define('c', 'SELECT $1 AS dt');
SELECT check_define('c', 'not that day', 'SELECT WHERE $1 = current_date - 3');
CALL warehouse_run(current_date - 5);
CALL warehouse_run(current_date - 1);
CREATE VIEW holes AS SELECT state, missing_days, failed_days FROM warehouse_catalog.status;
SELECT results_eq('TABLE holes', $$VALUES ('incomplete', 3, 0)$$, 'the status counts missed days');
\set ON_ERROR_STOP off
CALL warehouse_run(current_date - 4, current_date - 3);
\set ON_ERROR_STOP on
SELECT results_eq('TABLE holes', $$VALUES ('failed', 1, 1)$$, 'apart from failed ones');
SELECT warehouse_forget('c', 'not that day');
CALL warehouse_run(current_date - 2);
SELECT results_eq('TABLE holes', $$VALUES ('fresh', 0, 0)$$, 'until they are built');
SELECT steps();

-- Tables.
CALL start_over();
SELECT model_define('t1', 'SELECT sum(amount) AS total FROM src', kind => 'table');
SELECT model_define('t2', 'SELECT total * 2 AS total FROM t1', kind => 'table');
SELECT model_define('user_of_t1', 'SELECT total FROM t1, src WHERE dt = $1');
CALL warehouse_run(sept(1), sept(2));
SELECT steps();
SELECT put('src', sept(9), 109);
CALL warehouse_run(sept(2));
SELECT is(steps(), 't1 2, t2 2', 'a change on any day reaches tables, but not the past of a lookup');
SELECT is((SELECT total FROM t2), 310::bigint, 'the second table is right');

-- Windows.
CALL start_over();
SELECT put('src', sept(n), n) FROM generate_series(11, 14) n;
SELECT model_define('week', 'SELECT sum(amount) AS total FROM src WHERE dt > $1 - 7 AND dt <= $1');
SELECT model_define('told', 'SELECT sum(amount) AS total FROM src WHERE dt = $1', reads_days => 2);
CALL warehouse_run(sept(1), sept(14));
SELECT steps();
SELECT put('src', sept(4), 104);
CALL warehouse_run(sept(14));
SELECT is(steps(), 'told 4 5 6, week 4 5 6 7 8 9 10', 'all seven sums are rebuilt, and no more');
SELECT is((SELECT total FROM week WHERE dt = sept(10)), 149::bigint, 'with the repaired day');

-- Lookback.
CALL start_over();
CREATE TABLE factor AS SELECT 1 AS times;
SELECT model_define('m', 'SELECT amount * times AS amount, $1 AS seen FROM src, factor WHERE dt = $1',
                    lookback_days => 2);
CALL warehouse_run(sept(2), sept(4));
SELECT is(steps(), 'm 2 3 4', 'lookback builds no day twice, and none that was never built');
UPDATE factor SET times = 10;
CALL warehouse_run(sept(5));
SELECT is(steps(), 'm 3 4 5', 'a new day rebuilds the days before it');
SELECT results_eq('SELECT amount, seen = dt FROM m ORDER BY dt',
                  'VALUES (2, true), (30, true), (40, true), (50, true)', 'each with its own $1');
CALL warehouse_run(sept(5));
SELECT is(steps(), '', 'a repeat does not look back again');
DO $$
BEGIN
    CALL warehouse_run(sept(6));
    UPDATE factor SET times = 11;
    CALL warehouse_run(sept(7));
END
$$;
SELECT is(steps(), 'm 4 5 6 5 6 7', 'two runs in one statement are two runs');
SELECT is((SELECT amount FROM m WHERE dt = sept(6)), 66, 'and the second sees the late change');

-- A model that reads itself.
CALL start_over();
SELECT model_define('c', 'SELECT amount FROM src WHERE dt = $1');
CREATE TABLE running (total bigint, dt date);
SELECT model_define('running', $$
    SELECT coalesce((SELECT total FROM running WHERE dt = $1 - 1), 0) + sum(amount) AS total
    FROM c WHERE dt = $1$$);
CALL warehouse_run(sept(1));
CALL warehouse_run(sept(4));
SELECT is(steps(), 'c 1, running 1, c 2 3 4, running 2 3 4', 'it catches up, and its input with it');
SELECT put('src', sept(2), 102);
SELECT is(planned(sept(4)), 'c 2, running 2 3 4', 'the plan follows it through its own days');
CALL warehouse_run(sept(4));
SELECT is(steps(), 'c 2, running 2 3 4', 'a repair runs through its later days');
SELECT is((SELECT total FROM running WHERE dt = sept(4)), 110::bigint, 'to the right total');

-- Days that hold rows when the model is defined.
CALL start_over();
CREATE TABLE old (amount integer, dt text);
INSERT INTO old VALUES (100, '2024-09-01'), (300, '2024-09-03');
SELECT model_define('old', 'SELECT amount FROM src WHERE dt = $1');
CALL warehouse_run(sept(1), sept(3));
SELECT is(steps(), 'old 2', 'days with rows count as built');
SELECT is((SELECT sum(amount) FROM old), 402::bigint, 'and keep them');

-- A day that has not ended.
CALL start_recent(2, true);
SELECT model_define('c', 'SELECT id, amount FROM src WHERE dt = $1');
SELECT model_define('u', 'SELECT id, amount, dt FROM src WHERE dt = $1', 'upsert', key => '{id}');
CALL warehouse_run(ago(2));
SELECT steps();
UPDATE warehouse_catalog.ledger SET built_at = day + time '12:00' WHERE target <> 'src'::regclass;
CALL warehouse_run();
SELECT is(steps(), 'c -2 -1, u -1', 'a day built at noon is built again');
CALL warehouse_run(ago(2));
SELECT is(steps() || states(), 'c fresh, u fresh', 'once');
INSERT INTO src VALUES (1, 1, ago(0));
CALL warehouse_run(ago(0));
INSERT INTO src VALUES (2, 2, ago(0));
CALL warehouse_run(ago(0));
SELECT is(steps(), 'c 0, u 0, c 0, u 0', 'today is built as its rows come');

SELECT is(planned(current_date + 5, rebuild => '{c}', force => true), 'c 5',
          'only the tables in rebuild can be forced past tomorrow');

-- A first load that takes everything.
CALL start_over();
SELECT model_define('u', $$
    SELECT amount AS id, dt FROM src WHERE dt = $1 OR (dt < $1 AND $1 = sept(4))$$,
    'upsert', key => '{id}', first_day => sept(4));
SELECT model_define('d', 'SELECT id FROM u WHERE dt = $1', first_day => sept(2));
SELECT model_define('e', 'SELECT count(*) FROM d WHERE dt = $1');
SELECT is(planned(sept(5)), 'u 5, d 5, e 5', 'an upsert catches up from its first day');
CALL warehouse_run(sept(1), sept(5), rebuild => '{u}');
SELECT is(steps(), 'u 5, d 2 3 4 5, e 1 2 3 4 5', 'earlier days are not built, or waited for');
SELECT is(planned(sept(1), sept(5)), '', 'or owed');

-- Late files.
CALL start_over();
DELETE FROM src WHERE dt = sept(2);
SELECT model_define('c', 'SELECT id, amount FROM src WHERE dt = $1');
SELECT model_define('d', 'SELECT id, amount FROM c WHERE dt = $1');
CALL warehouse_run(sept(1), sept(3));
SELECT steps();
CALL warehouse_run(sept(4));
SELECT is(steps(), 'c 4, d 4', 'a day that is still empty changes nothing');
INSERT INTO src VALUES (1, 2, sept(2));
CALL warehouse_run(sept(100));
SELECT is(steps(), 'c 2 100, d 2 100', 'its rows are taken in whenever they come');

-- Settings.
CALL start_over();
SET timezone = 'Asia/Shanghai';
CREATE TABLE events AS SELECT timestamptz '2024-09-01 20:00+00' AS at;
SELECT model_define('local', $$SELECT at::text AS shown FROM events WHERE at::date = $1$$);
SET timezone = 'America/Los_Angeles';
SET datestyle = 'German';
SET search_path = pg_catalog;
CALL public.warehouse_run('2024-09-02');
SELECT current_setting('timezone') || current_setting('search_path') AS settings \gset
RESET timezone;
RESET datestyle;
SET search_path = w, public;
SELECT is((SELECT shown FROM local), '2024-09-02 04:00:00+08',
          'a node runs under the settings that it was defined with');
SELECT is(:'settings'::text, 'America/Los_Angelespg_catalog', 'and leaves the caller''s alone');

SELECT * FROM finish();
