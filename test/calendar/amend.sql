SELECT no_plan();

CREATE FUNCTION kinds(first date, last date, calendar text) RETURNS text STABLE
RETURN (SELECT string_agg(coalesce(kind, '?'), ' ') FROM calendar_days(first, last, calendar));
CREATE FUNCTION last_day(calendar text) RETURNS date
RETURN (SELECT last_day FROM warehouse_catalog.calendars WHERE name = calendar);

\o /dev/null
SELECT calendar_define('Acme', 'cn'), calendar_set('ACME', '2027-02-14', 'Holiday', '情人节'),
       calendar_define('plant', 'acme', '{7}');
\o
SELECT is(kinds('2027-02-12', '2027-02-15', 'acme'), 'day_off weekend holiday workday', 'own days win');
SELECT is(holiday_name('2027-02-14', 'plant'), '情人节', 'names are inherited');
SELECT is(kinds('2027-02-14', '2027-02-14', 'CN'), 'makeup_workday', 'the base is untouched');
SELECT is(ARRAY[day_kind('2027-02-13', 'plant'), day_kind('2027-02-20', 'plant'), day_kind('2027-05-08', 'plant')],
    '{day_off,workday,workday}', 'a six-day week works Saturdays, except in a break');

\o /dev/null
SELECT calendar_set('CN', '2027-12-31', 'day_off'), calendar_set('CN', '2028-01-01', 'holiday'),
       calendar_set('CN', '2028-01-02', 'makeup_workday'), calendar_set('acme', '2027-05-08', 'weekend');
\o
SELECT is(kinds('2027-12-30', '2027-12-31', 'CN'), 'workday ?', 'setting a day does not extend the range');
SELECT is(ARRAY[day_kind('2027-05-08', 'acme'), day_kind('2027-05-08', 'plant')], '{weekend,workday}',
    'a cancelled make-up day is an ordinary day of each calendar''s week');

SELECT lives_ok($$SELECT calendar_define('CN', known_through => '2028-01-02')$$, 'known_through');
SELECT is(kinds('2027-12-31', '2028-01-03', 'plant'), 'day_off holiday makeup_workday ?',
    'extends the calendars derived from it');
SELECT is(kinds('2027-12-31', '2028-01-03', 'CN-EXCHANGE'), 'day_off holiday weekend ?',
    'and the exchanges, without make-up days');

SELECT lives_ok($$SELECT calendar_define('US', known_through => '2030-12-31'),
                         calendar_define('plant', known_through => '2027-06-30')$$, 'an earlier known_through');
SELECT is(last_day('US'), '2050-12-31', 'does not hide newer built-in data');
SELECT results_eq($$SELECT base, weekend, last_day FROM warehouse_catalog.calendars WHERE name = 'plant'$$,
    $$VALUES ('Acme', '{7}'::int[], date '2027-06-30')$$, 'but limits a calendar of one''s own, and keeps the rest');

CREATE TABLE before AS TABLE warehouse_catalog.calendar_version;
SELECT lives_ok($$SELECT calendar_define('Acme', 'CN'), calendar_define('plant', 'acme', '{7,7}'),
                         calendar_set('acme', '2027-02-14', 'holiday', '情人节')$$, 'a rerun');
SELECT results_eq('TABLE warehouse_catalog.calendar_version', 'TABLE before', 'writes nothing');

BEGIN;
SELECT is(is_workday('2027-03-01', 'plant'), true, 'before a change');
DECLARE earlier CURSOR FOR SELECT is_workday('2027-03-02', 'plant');
SELECT calendar_set('acme', '2027-03-01', 'holiday') \gset
DECLARE midway CURSOR FOR SELECT kinds('2027-03-01', '2027-03-02', 'plant');
SELECT calendar_set('acme', '2027-03-02', 'holiday') \gset
SELECT is(kinds('2027-03-01', '2027-03-02', 'plant'), 'holiday holiday', 'a transaction sees its changes');
FETCH earlier \gset
FETCH midway \gset
SELECT is((:'is_workday'::boolean, :'kinds'::text), (true, 'holiday workday'::text), 'and its open cursors do not');
COMMIT;

BEGIN;
SELECT calendar_set('acme', '2027-03-03', 'day_off') \gset
SAVEPOINT s;
SELECT calendar_set('acme', '2027-03-04', 'day_off') \gset
SELECT kinds('2027-03-03', '2027-03-04', 'plant') AS both_set \gset
ROLLBACK TO s;
SELECT kinds('2027-03-03', '2027-03-04', 'plant') AS one_set \gset
ROLLBACK;
SELECT is(ARRAY[:'both_set', :'one_set', kinds('2027-03-03', '2027-03-04', 'plant')],
    '{day_off day_off,day_off workday,workday workday}', 'rollbacks undo changes');

CREATE FUNCTION one_call_site() RETURNS SETOF boolean LANGUAGE plpgsql AS $$
DECLARE
    calendar text;
BEGIN
    FOREACH calendar IN ARRAY '{US,CN,US}'::text[] LOOP
        RETURN NEXT is_workday('2024-07-04', calendar);
        RETURN NEXT is_workday('2024-07-05', 'DE');
        PERFORM calendar_set('DE', '2024-07-05', 'holiday');
    END LOOP;
END
$$;
SELECT is(ARRAY(SELECT one_call_site()), '{f,t,t,f,f,f}', 'PL/pgSQL sees new names and new days');

CREATE TABLE days AS SELECT day FROM calendar_days('2027-04-12', '2027-04-13'), generate_series(1, 5000);
BEGIN;
SET LOCAL parallel_setup_cost = 0;
SET LOCAL min_parallel_table_scan_size = 0;
SET LOCAL parallel_leader_participation = off;
SELECT calendar_set('acme', '2027-04-12', 'holiday') \gset
SELECT count(*) FROM days WHERE is_workday(day, 'plant') \gset
SELECT is(:count, 5000, 'parallel workers see an uncommitted change');
COMMIT;

SELECT is(ARRAY[calendar_unset('acme', '2027-02-14'), calendar_unset('acme', '2027-02-14')], '{t,f}', 'unset');
SELECT is(day_kind('2027-02-14', 'acme'), 'makeup_workday', 'gives the day back to the base');
SELECT lives_ok($$SELECT calendar_drop('cn'), calendar_drop('plant'), calendar_drop('acme'),
                         calendar_define('acme')$$, 'drop');
SELECT is(last_day('CN'), '2027-12-30', 'restores a built-in calendar');
SELECT is(kinds('2027-03-01', '2027-03-01', 'acme'), 'workday', 'and takes the days of any other along');

-- As if FR had been built in only after a user took the name.
INSERT INTO warehouse_catalog.calendar_definitions (name, owner) VALUES ('fr', 'postgres');
SELECT is(is_workday('2025-07-14', 'FR'), true, 'a user''s calendar outlives a built-in one of its name');

SELECT is(count(calendar_define('tenant ''' || i, weekend => ARRAY[i % 7 + 1], known_through => '1970-12-31')),
    300::bigint, 'many calendars') FROM generate_series(1, 300) i;
SELECT is_empty($$SELECT i FROM generate_series(1, 300) i, calendar_days('1970-06-01', '1970-06-07')
                  WHERE is_workday(day, 'TENANT ''' || i) = (weekday = i % 7 + 1)$$, 'are told apart row by row');

TRUNCATE warehouse_catalog.calendar_definitions;
SELECT is(is_workday('2025-07-14', 'FR'), false, 'even TRUNCATE is noticed');

SELECT * FROM finish();
