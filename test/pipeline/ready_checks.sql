-- The ready-made checks, checks that warn, and checks that come after the days were built.
\ir ../lib/pipeline.sql
SELECT no_plan();
SET client_min_messages = error;

-- 'name -3 -1, other -2': the days that each check has failed for.
CREATE FUNCTION found() RETURNS text LANGUAGE sql
RETURN (SELECT in_short(array_agg(replace(check_name, 'warn ', '')), array_agg(day), array_agg('built'::text))
        FROM (SELECT * FROM warehouse_catalog.findings ORDER BY target::text, check_name, day) f);

-- Each kind of check finds the one day that is made to fail it.
CALL start_recent(6);
ALTER TABLE src ADD kind text DEFAULT 'it''s';
CREATE TABLE known (number integer);
INSERT INTO known VALUES (1), (2), (NULL);
INSERT INTO src VALUES (2, NULL, ago(6), NULL), (1, 1, ago(5), 'b'), (2, 1, ago(4), 'c'),
                       (3, 1, ago(3), 'b'), (NULL, 1, ago(2), 'b'), (NULL, 1, ago(2), 'b');
SELECT model_define('m', 'SELECT id, amount, kind FROM src WHERE dt = $1'),
       model_define('r', 'SELECT sum(amount) AS amount FROM m WHERE dt = $1');
SELECT results_eq(
    $$SELECT check_not_null('m', '{amount, dt}', 'warn'), check_unique('m', '{id}', 'warn'),
             check_values('m', 'kind', '{it''s, b, NULL, b}', 'warn'),
             check_references('m', '{id}', 'known', '{number}', 'warn'),
             check_rows('m', 1, 2, 'warn')$$,
    $$VALUES ('warn not_null(amount, dt)', 'warn unique(id)', 'warn values(kind)', 'warn references w.known(id)',
              'warn rows')$$,
    'each returns its name');
CALL warehouse_run();
SELECT is(found(), 'not_null(amount, dt) -6, references w.known(id) -3, rows -2, unique(id) -5, values(kind) -4',
          'each tests a day alone, and only not_null minds a NULL');
SELECT is(states() || ': ' || amounts('r'), 'm fresh, r fresh: 1 2 2 2 3 1', 'a warning blocks nothing');
SELECT matches((SELECT detail FROM warehouse_catalog.status WHERE target = 'm'::regclass),
               '^Check "warn not_null\(amount, dt\)" warns of', 'the status mentions it');
UPDATE src SET id = 2 WHERE kind = 'b' AND dt = ago(5);
UPDATE src SET kind = 'd' WHERE dt = ago(1);
CALL warehouse_run();
SELECT is(found(), 'not_null(amount, dt) -6, references w.known(id) -3, rows -2, values(kind) -4 -1',
          'the findings follow the days that are built again');
SELECT warehouse_forget('m', 'warn values(kind)'), warehouse_forget('m', 'warn rows');
SELECT is(found(), 'not_null(amount, dt) -6, references w.known(id) -3', 'and go with their check');

-- A check that blocks, and comes late.
SELECT steps();
SELECT check_references('m', '{id}', 'known', '{number}');
CALL warehouse_run();
SELECT is(states() || ': ' || amounts('r') || steps(), 'm failed, r blocked: 1 2 2 2 3 1',
          'a late check is tried on the built days, and removes no rows');
SELECT is((SELECT failed_days || ' ' || detail FROM warehouse_catalog.status WHERE target = 'm'::regclass),
          format('1 %1$s: check "references w.known(id)" of w.m fails for %1$s. Mend the rows or the check and '
                 'CALL warehouse_run(), or see warehouse_accept', ago(3)), 'the status names it');
INSERT INTO known VALUES (3);
CALL warehouse_run();
SELECT is(states(), 'm fresh, r fresh', 'every run tries the day again');
SELECT check_not_null('m', '{amount}');
CALL warehouse_run();
SELECT is(states(), 'm failed, r blocked', 'a new check is tried too');
SELECT warehouse_accept('m'), check_not_null('m', '{amount}');
CALL warehouse_run();
SELECT is(states(), 'm fresh, r fresh', 'its finding can be accepted, and defining it again changes nothing');
INSERT INTO src VALUES (2, NULL, ago(1), 'b');
\set ON_ERROR_STOP off
CALL warehouse_run();
\set ON_ERROR_STOP on
SELECT is(steps(), 'm -1:failed', 'a ready-made check blocks a build as any other');

-- A source is tried on the days of its readers, as far back as it goes.
CALL start_recent(4, partitioned => true);
SELECT model_define('m', 'SELECT sum(amount) AS amount FROM src WHERE dt = $1'),
       model_define('whole', 'SELECT id, amount, dt FROM src', 'table');
INSERT INTO src VALUES (1, 1, ago(2));
CALL warehouse_run();
DELETE FROM src WHERE dt = ago(4);
SELECT check_rows('src'), check_unique('src', '{id}'), check_unique('whole', '{dt}', 'warn'),
       check_rows('whole', 1, 1, 'warn', day_column => 'dt');
\set ON_ERROR_STOP off
CALL warehouse_run(targets => '{m}');
\set ON_ERROR_STOP on
SELECT is(found(), 'unique(id) -2', 'a source is not blamed for the days that have expired');
SELECT is((SELECT state || ' ' || failed_days FROM warehouse_catalog.status WHERE target = 'm'::regclass),
          'failed 1', 'the day that read the bad one shows it');
SELECT warehouse_accept('src');
CALL warehouse_run();
SELECT is(found(), 'unique(dt) -1', 'a table is tested whole, unless a day column is given');

-- Every type of day column.
CREATE FUNCTION rows_of_leap_day(type text, days text[]) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    counted bigint;
BEGIN
    EXECUTE format('CREATE TABLE typed AS SELECT d::%s AS "the day" FROM unnest(%L::text[]) d', type, days);
    PERFORM check_rows('typed', 99, day_column => 'the day');
    EXECUTE (SELECT query FROM warehouse_catalog.checks WHERE target::text = 'typed')
    INTO counted USING date '2024-02-29';
    DROP TABLE typed;
    RETURN counted;
END
$$;
SELECT is(rows_of_leap_day(type, days), 2::bigint, 'the day of a column of type ' || type)
FROM (VALUES ('date', '{2024-02-28, 2024-02-29, 2024-02-29, 2024-03-01}'::text[]),
             ('timestamp', '{2024-02-28 23:59, 2024-02-29, 2024-02-29 23:59, 2024-03-01}'),
             ('timestamptz', '{2024-02-28 23:59, 2024-02-29, 2024-02-29 23:59, 2024-03-01}'),
             ('bigint', '{20240228, 20240229, 20240229, 20240301}'),
             ('text', '{20240228, 20240229, 2024-02-29 10:00, 2024-03-01}'),
             ('varchar', '{2024/02/28, 2024/02/29, 2024-02-29, 20240301}')) t(type, days);

SELECT check_rows('m', at_most => 0), check_rows('m', 9, severity => 'warn');
SELECT is((SELECT count(*) FROM warehouse_catalog.checks WHERE target::text = 'm' AND check_name LIKE '%rows'), 2::bigint,
          'a check that warns stands beside the same one that blocks');
SELECT throws_like($$SELECT check_not_null('m', '{nope}')$$, '%"nope"%', 'an unknown column is named');
SELECT throws_like($$SELECT check_unique('m', '{}')$$, '"columns" must name a column', 'no columns');
SELECT throws_like($$SELECT check_values('m', 'amount', '{1); DROP TABLE m; --}')$$,
                   'invalid input syntax for type bigint%', 'a value stays text, and must fit the column');
SELECT throws_like($$SELECT check_references('m', '{amount, dt}', 'src', '{id}')$$,
                   '"columns" names 2, but "parent_columns" names 1', 'keys of different lengths');
SELECT throws_like($$SELECT check_rows('m', 5, 4)$$, '"at_least" must be%', 'bounds that cross');
SELECT throws_like($$SELECT check_rows('m', severity => 'fatal')$$, 'severity "fatal" is not known',
                   'an unknown severity');
SELECT array_agg(repeat('c', 60) || n) AS names, string_agg(repeat('c', 60) || n || ' text', ', ') AS columns
FROM generate_series(1, 5) n \gset
CREATE TABLE wide (:columns);
SELECT is(length(check_not_null('wide', :'names')), 255, 'a long name is cut');

-- Today has one of its two rows so far.
SELECT count(warehouse_forget(target)) FROM warehouse_catalog.status;
CREATE TABLE visits AS SELECT current_date - n / 2 AS dt FROM generate_series(1, 3) n;
SELECT model_define('so_far', 'SELECT 1 AS n FROM visits WHERE dt = $1');
CALL warehouse_nightly(every => '1 minute');
SELECT check_rows('so_far', 3), check_rows('visits', 3, severity => 'warn', day_column => 'dt');
CALL warehouse_nightly(every => '1 minute');
SELECT is((SELECT count(*) FROM so_far WHERE dt = current_date), 1::bigint, 'today is built in part');
SELECT results_eq($$SELECT target::text, current_date - day FROM warehouse_catalog.findings
                    WHERE target::text IN ('so_far', 'visits') ORDER BY target::text COLLATE "C"$$,
                  $$VALUES ('so_far', 1), ('visits', 1)$$, 'a run during the day tries checks on whole days only');

SELECT * FROM finish();
