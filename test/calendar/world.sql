-- Countries, regions and markets: their days, their weekends and where they end.
SELECT no_plan();

CREATE TABLE listed AS TABLE warehouse_catalog.calendars;
SELECT results_eq($$SELECT count(*) FILTER (WHERE name ~ '^..$'), count(*) FILTER (WHERE base ~ '^..$' AND name <> 'CN-EXCHANGE')
                    FROM listed WHERE name !~ 'ESTIMATED'$$,
    'VALUES (250::bigint, 623::bigint)', 'countries and regions');
SELECT set_eq($$SELECT name FROM listed WHERE name ~ '^[A-Z]{4}$'$$,
    '{BVMF,IFEU,XBOM,XECB,XETR,XJPX,XNSE,XNYS}'::text[], 'markets');

SELECT is(day_kind(day::date, calendar), kind, calendar || ' ' || day || ': ' || reason)
FROM (VALUES
    ('DE', '2025-06-19', 'workday', 'Corpus Christi is not nationwide'),
    ('de-by', '2025-06-19', 'holiday', 'but Bavaria keeps it'),
    ('DE-BY', '2025-10-03', 'holiday', 'beside the nation''s days'),
    ('DE-AUGSBURG', '2025-08-08', 'holiday', 'a city''s own day'),
    ('BR-SAO-PAULO-CAPITAL', '2024-01-25', 'holiday', 'under a name in ASCII'),
    ('US-CA', '2025-03-31', 'holiday', 'Cesar Chavez Day'),
    ('GB-SCT', '2025-01-02', 'holiday', 'Scotland''s second day of the year'),
    ('GB-SCT', '2025-04-21', 'workday', 'and no Easter Monday'),
    ('US', '2024-10-14', 'holiday', 'Columbus Day'),
    ('US-FL', '2024-10-14', 'workday', 'which a state may take back'),
    ('XETR', '2024-12-31', 'holiday', 'an exchange closes on New Year''s Eve'),
    ('XNYS', '2024-03-29', 'holiday', 'another on Good Friday'),
    ('HU', '2024-08-03', 'makeup_workday', 'a Saturday worked'),
    ('HU', '2024-08-19', 'day_off', 'for a Monday'),
    ('AE-ESTIMATED', '2040-12-02', 'holiday', 'estimates go on'),
    ('KR', '2025-05-01', 'workday', 'Labour Day was no public holiday'),
    ('KR', '2026-05-01', 'holiday', 'until 2026'),
    ('KR', '2027-05-03', 'day_off', 'and has a substitute'),
    ('KR', '2027-07-19', 'day_off', 'as Constitution Day has'),
    ('KR', '2032-07-19', 'day_off', 'in later years too')) AS known (calendar, day, kind, reason);

SELECT is(ARRAY(SELECT weekday FROM calendar_days(monday::date, monday::date + 6, calendar) WHERE kind = 'weekend'),
          weekend::int[], calendar || ' in the week of ' || monday)
FROM (VALUES ('IL', '2024-11-04', '{5,6}'), ('BN', '2024-11-04', '{5,7}'), ('NP', '2024-07-01', '{6}'),
             ('SA', '2013-06-17', '{4,5}'), ('SA', '2013-07-01', '{5,6}'),
             ('AE', '2021-12-13', '{5,6}'), ('AE', '2022-01-03', '{6,7}'),
             ('MY', '2020-03-02', '{6,7}'), ('MY-01', '2013-03-04', '{6,7}'),
             ('MY-01', '2020-03-02', '{5,6}'), ('MY-01', '2025-03-10', '{6,7}')) AS known (calendar, monday, weekend);
SELECT is((SELECT weekend FROM listed WHERE name = 'AE'), '{6,7}', 'the list shows the latest weekend');

SELECT set_eq($$SELECT day_id % 10000 FROM calendar_days('2027-01-01', '2027-12-31', 'SG') WHERE kind NOT IN ('workday', 'weekend')$$,
    '{101,206,207,208,310,326,501,517,520,809,1028,1225}'::int[], 'Singapore in 2027');
SELECT set_eq($$SELECT day_id % 10000 FROM calendar_days('2027-01-01', '2027-12-31', 'TW') WHERE kind NOT IN ('workday', 'weekend')$$,
    '{101,204,205,206,207,208,209,210,228,301,404,405,406,430,501,609,915,928,1010,1011,1025,1224,1225,1231}'::int[],
    'Taiwan in 2027');

SELECT results_eq($$SELECT name, first_day::text, last_day::text FROM listed
                    WHERE name IN ('ES-CE', 'HU', 'IN-ESTIMATED', 'MA', 'MA-ESTIMATED', 'SA', 'TR') ORDER BY name COLLATE "C"$$,
    $$VALUES ('ES-CE', '2008-01-01', '2026-12-31'), ('HU', '2002-01-01', '2026-12-31'),
             ('IN-ESTIMATED', '2002-01-01', '2035-12-31'), ('MA', NULL, NULL),
             ('MA-ESTIMATED', '2002-01-01', '2050-12-31'), ('SA', '2002-01-01', '2025-12-31'),
             ('TR', '2002-01-01', '2032-12-31')$$,
    'calendars end with the last sighting or notice, and estimates with their tables');
SELECT is_empty($$SELECT name, day FROM listed, calendar_days(greatest(first_day, last_day - 365), last_day, name)
                  WHERE name !~ 'ESTIMATED' AND holiday_name ~* 'estim|تقديري'$$, 'no last year holds an estimate');
SELECT is_empty($$SELECT known.name FROM listed known JOIN listed estimated ON estimated.name = known.name || '-ESTIMATED',
                       calendar_days(known.last_day - 365, known.last_day, known.name)
                  WHERE kind <> day_kind(greatest(day, estimated.first_day), estimated.name)$$,
    'estimates agree with what is known');
SELECT is_empty($$SELECT name, year FROM listed, generate_series(extract(year FROM first_day)::int, extract(year FROM last_day)::int) AS year
                  WHERE workdays_between(make_date(year, 1, 1), make_date(year, 12, 31), name) NOT BETWEEN 215 AND 310$$,
    'every year of every calendar has a likely number of workdays');

\o /dev/null
SELECT calendar_define('office', 'AE'), calendar_define('shop', 'AE', '{5}');
SELECT calendar_set('IN', '2025-02-03', 'holiday'), calendar_define('IN', known_through => '2026-12-31');
\o
SELECT is(ARRAY[is_workday('2021-12-17', 'office'), is_workday('2022-01-07', 'office'),
                is_workday('2021-12-18', 'shop'), is_workday('2022-01-07', 'shop')], '{f,t,t,f}',
    'a derived calendar follows a change of weekend, unless it has its own');
SELECT is(is_workday('2025-02-03', 'IN-MH'), false, 'a region takes the days set for its country');
SELECT throws_ok($$SELECT is_workday('2026-02-03', 'IN-MH')$$, '22008', NULL,
    'but not a longer range, which lacks the region''s own holidays');

\o /dev/null
SELECT calendar_define('loaded', known_from => '2015-01-01'), calendar_define('child', 'loaded');
SELECT calendar_set('US', '2001-12-25', 'holiday'), calendar_define('US', known_from => '2001-12-01');
SELECT calendar_define('MA', known_from => '2027-01-01', known_through => '2027-01-31');
SELECT calendar_define('loaded', weekend => '{7}');
\o
SELECT throws_ok($$SELECT is_workday('2014-12-25', 'loaded')$$, '22008', NULL, 'known_from starts a range');
SELECT throws_ok($$SELECT add_workdays('2015-01-01', -1, 'child')$$, '22008', NULL, 'and those derived from it');
SELECT is((SELECT workday_number FROM calendar_days('2015-01-01', '2015-01-01', 'loaded')), 1, 'workdays count from there');
SELECT is(workdays_between('2001-12-24', '2002-01-03', 'US'), 6, 'a built-in calendar can be extended backward');
SELECT is(workdays_between('2027-01-01', '2027-02-01', 'MA'), 21, 'and one with no known day given some');

SELECT * FROM finish();
