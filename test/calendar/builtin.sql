SELECT no_plan();

-- world.sql has the others.
CREATE TABLE major AS
SELECT * FROM warehouse_catalog.calendars
WHERE name = ANY ('{CN,CN-EXCHANGE,HK,TW,JP,KR,SG,BR,BR-ANBIMA,MX,US,US-NYSE,CA,GB-ENG,DE,FR,ES,IT,NL,AU,ECB}');
SELECT is(count(*), 21::bigint, 'the major calendars are built in') FROM major WHERE built_in;
SELECT set_eq($$SELECT name, first_day::text, last_day::text FROM major
                WHERE (first_day, last_day) <> ('2002-01-01', '2050-12-31')$$,
    $$VALUES ('CN', '2007-01-01', '2027-12-30'), ('CN-EXCHANGE', '2007-01-01', '2027-12-30'),
             ('SG', '2002-01-01', '2027-12-31'), ('TW', '2002-01-01', '2027-12-31')$$,
    'calendars set by notice end with the last notice, and the rest in 2050');
SELECT is_empty($$SELECT name, year
                  FROM major, calendar_days(first_day, last_day, name)
                  GROUP BY 1, 2 HAVING count(*) FILTER (WHERE kind = 'holiday') NOT BETWEEN 5 AND 22$$,
    'every year of each has its holidays');
SELECT is_empty($$SELECT name, day
                  FROM major, calendar_days(first_day, last_day, name)
                  WHERE CASE kind WHEN 'holiday' THEN is_workday OR holiday_name IS NULL
                                  WHEN 'day_off' THEN is_workday OR holiday_name IS NULL OR weekday > 5
                                  WHEN 'weekend' THEN is_workday OR weekday <= 5
                                  WHEN 'workday' THEN NOT is_workday OR holiday_name IS NOT NULL OR weekday > 5
                                  ELSE NOT is_workday OR holiday_name IS NOT NULL OR weekday <= 5 END$$,
    'kinds agree with weekdays, work and names');

SELECT is((day_kind(day::date, calendar), holiday_name(day::date, calendar)), (kind, name),
          calendar || ' ' || day)
FROM (VALUES
    ('CN', '2020-02-01', 'weekend', '春节'),
    ('CN', '2020-01-31', 'day_off', '春节'),
    ('CN', '2019-05-05', 'makeup_workday', NULL),
    ('CN', '2027-02-06', 'holiday', '春节'),
    ('CN', '2024-02-09', 'workday', NULL),
    ('CN-EXCHANGE', '2024-02-09', 'day_off', '春节'),
    ('CN-EXCHANGE', '2019-05-05', 'weekend', NULL),
    ('BR', '2024-02-13', 'workday', NULL),
    ('BR-ANBIMA', '2024-02-13', 'holiday', 'Carnaval'),
    ('US', '2021-12-31', 'day_off', 'New Year''s Day (observed)'),
    ('US', '2024-10-14', 'holiday', 'Columbus Day'),
    ('US-NYSE', '2021-12-31', 'workday', NULL),
    ('US-NYSE', '2021-07-04', 'holiday', 'Independence Day'),
    ('US-NYSE', '2024-03-29', 'holiday', 'Good Friday'),
    ('CA', '2024-07-01', 'holiday', 'Canada Day'),
    ('GB-ENG', '2024-08-26', 'holiday', 'Late Summer Bank Holiday'),
    ('HK', '2024-03-29', 'holiday', '耶穌受難節'),
    ('TW', '2025-02-08', 'makeup_workday', NULL),
    ('JP', '2024-02-12', 'day_off', '振替休日'),
    ('KR', '2024-10-09', 'holiday', '한글날'),
    ('SG', '2024-10-31', 'holiday', 'Deepavali'),
    ('MX', '2024-09-16', 'holiday', 'Día de la Independencia'),
    ('DE', '2050-10-03', 'holiday', 'Tag der Deutschen Einheit'),
    ('FR', '2024-07-14', 'holiday', 'Fête nationale'),
    ('ES', '2002-03-29', 'holiday', 'Viernes Santo'),
    ('IT', '2024-06-02', 'holiday', 'Festa della Repubblica'),
    ('NL', '2025-04-26', 'holiday', 'Koningsdag'),
    ('AU', '2024-01-26', 'holiday', 'Australia Day'),
    ('ECB', '2024-05-01', 'holiday', 'Labour Day')) AS known (calendar, day, kind, name);

SELECT set_eq($$SELECT day FROM calendar_days('2027-01-01', '2027-12-30', 'CN') WHERE NOT is_workday$$,
    $$SELECT day FROM calendar_days('2027-01-01', '2027-12-30')
      WHERE (weekday > 5 OR day_id % 10000 <@ '{[101,103], [205,213], [403,405], [501,505],
                                                [609,609], [915,915], [1001,1007]}'::int4multirange)
        AND day_id % 10000 NOT IN (131, 214, 508, 926, 1009)$$,
    'China follows the notice for 2027');
SELECT is_empty($$SELECT day FROM calendar_days('2007-01-01', '2027-12-30', 'CN')
                  WHERE is_workday(day, 'CN-EXCHANGE') <> (kind = 'workday') AND day <> '2024-02-09'$$,
    'the exchanges take China''s days off, and none of its make-up days');

SELECT is(lunar_date(day::date)::text, lunar, 'lunar ' || day)
FROM (VALUES ('2027-02-05', '(2026,12,29,f)'), ('2027-02-06', '(2027,1,1,f)'),
             ('2030-02-03', '(2030,1,1,f)'), ('2033-12-22', '(2033,11,1,t)'),
             ('1906-04-24', '(1906,4,1,f)'), ('1901-01-01', '(1900,11,11,f)'),
             ('2099-12-31', '(2099,11,20,f)')) AS known (day, lunar);
SELECT is_empty($$
    SELECT day FROM calendar_days('1901-01-01', '2099-12-30'), lunar_date(day + 1) AS next
    WHERE NOT (next.day_of_month = lunar_day + 1 AND lunar_day < 30 AND
               (next.year, next.month, next.is_leap) = (lunar_year, lunar_month, lunar_is_leap)
               OR next.day_of_month = 1 AND lunar_day >= 29 AND
               (next.year, next.month, next.is_leap) IN ((lunar_year, lunar_month + 1, false),
                   (lunar_year, lunar_month, true), (lunar_year + 1, lunar_month - 11, false)))$$,
    'lunar days follow one another, in months of 29 or 30');

SELECT * FROM finish();
