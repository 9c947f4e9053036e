-- Workday arithmetic against plain counting, on built-in and random calendars.
SELECT no_plan();

DO $$
BEGIN
    PERFORM setseed(0.25);
    PERFORM calendar_define('random', weekend => '{2,5}', known_through => '2030-06-30');
    PERFORM calendar_set('random', date '2019-01-01' + (random() * 3000)::int,
        ('{workday,makeup_workday,weekend,day_off,holiday}'::text[])[1 + floor(random() * 5)::int])
    FROM generate_series(1, 1500);
    PERFORM calendar_define('sparse', 'CN', '{1,2,3,4,5,6}');
    PERFORM calendar_define('restless', weekend => '{}');
END
$$;

CREATE TABLE trial AS
SELECT calendar, date '2020-01-01' + (random() * 2000)::int AS day, (random() * 60)::int - 30 AS n
FROM unnest('{CN,US,TW,random,sparse,restless}'::text[]) AS calendar, generate_series(1, 400);

SELECT is_empty($$
    SELECT * FROM trial
    WHERE workdays_between(day, day + n, calendar) IS DISTINCT FROM
          (SELECT sign(n) * count(*) FROM generate_series(least(n, 0), greatest(n, 0) - 1) i
           WHERE is_workday(day + i, calendar))$$,
    'workdays_between counts [first, last), negated when swapped');
SELECT is_empty($$
    SELECT * FROM trial
    WHERE add_workdays(day, n, calendar) IS DISTINCT FROM
          (SELECT day + i * step FROM generate_series((n <> 0)::int, 330) i,
                  LATERAL (SELECT CASE WHEN n < 0 THEN -1 ELSE 1 END AS step) s
           WHERE is_workday(day + i * step, calendar)
           ORDER BY i OFFSET greatest(abs(n) - 1, 0) LIMIT 1)$$,
    'add_workdays steps over n workdays');
SELECT is_empty($$
    SELECT * FROM trial
    WHERE is_workday(day, calendar)
      AND (workdays_between(day, add_workdays(day, n, calendar), calendar) <> n
           OR add_workdays(add_workdays(day, n, calendar), -n, calendar) <> day)$$,
    'from a workday, the two invert each other');
SELECT is_empty($$
    SELECT * FROM trial, calendar_days(trial.day, trial.day, calendar) a,
         calendar_days(trial.day + n, trial.day + n, calendar) b
    WHERE b.workday_number - a.workday_number <> workdays_between(a.day, b.day, calendar)
       OR (a.kind, a.is_workday, a.holiday_name) IS DISTINCT FROM
          (day_kind(a.day, calendar), is_workday(a.day, calendar), holiday_name(a.day, calendar))$$,
    'calendar_days agrees with the scalar functions');

SELECT is(add_workdays('2007-01-01', 0, 'CN'), '2007-01-04', 'the first workday of a range');
SELECT is(add_workdays('2027-12-29', 1, 'CN'), '2027-12-30', 'and the last');
SELECT is(workdays_between('2027-12-27', '2027-12-31', 'CN'), 4, 'a span may end just after the range');
SELECT throws_ok(call, '22008', NULL, call)
FROM unnest(ARRAY[$$SELECT add_workdays('2007-01-04', -1, 'CN')$$,
                  $$SELECT add_workdays('2027-12-30', 1, 'CN')$$,
                  $$SELECT add_workdays('2027-12-31', -1, 'CN')$$,
                  $$SELECT add_workdays('2020-01-01', -2147483648, 'CN')$$,
                  $$SELECT workdays_between('2028-01-01', '2027-01-01', 'CN')$$,
                  $$SELECT day_kind('-infinity', 'CN')$$,
                  $$SELECT holiday_name('5874897-12-31', 'CN')$$]) AS call;

SELECT is_empty($$
    SELECT day FROM (VALUES (date '0001-01-01', 800), ('1895-01-01', 52000), ('9997-12-31', 730)) v (start, days),
                    calendar_days(start, start + days)
    WHERE (day_id, year, quarter, month, day_of_month, day_of_year, iso_year, iso_week, weekday)
          <> (to_char(day, 'YYYYMMDD')::int, extract(year FROM day), extract(quarter FROM day),
              extract(month FROM day), extract(day FROM day), extract(doy FROM day),
              extract(isoyear FROM day), extract(week FROM day), extract(isodow FROM day))
       OR (week_start, month_start, quarter_start)
          <> (date_trunc('week', day::timestamp), date_trunc('month', day::timestamp),
              date_trunc('quarter', day::timestamp))
       OR (week_end + 1, month_end + 1, quarter_end + 1)
          <> (week_start + 7, month_start + interval '1 month', quarter_start + interval '3 months')$$,
    'the Gregorian columns agree with PostgreSQL');
SELECT results_eq($$SELECT day_id, num_nulls(kind, is_workday, workday_number), fiscal_year
                    FROM calendar_days('2027-12-30', '2027-12-31', 'CN', 'NRF')$$,
    'VALUES (20271230, 0, 2027), (20271231, 3, 2027)', 'holiday columns are NULL outside the range');
SELECT results_eq($$SELECT lunar_year, kind, fiscal_year FROM calendar_days('2099-12-31', '2100-01-01')$$,
    'VALUES (2099, NULL::text, NULL::int), (NULL, NULL, NULL)', 'and so are the others');
SELECT is_empty($$SELECT calendar_days('2020-01-02', '2020-01-01')
                  UNION ALL SELECT calendar_days(NULL, '2020-01-01')$$, 'no days, no rows');

CREATE FUNCTION plan_of(query text) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    plan jsonb;
BEGIN
    EXECUTE 'EXPLAIN (FORMAT JSON) ' || query INTO plan;
    RETURN plan -> 0 -> 'Plan';
END
$$;
SELECT is(plan_of($$SELECT * FROM calendar_days(last => '2020-12-31', first => '2020-01-01')$$) ->> 'Plan Rows',
    '366', 'the planner knows how many rows come');
SELECT is_empty($$SELECT proname FROM pg_proc WHERE proparallel <> 's' AND proname IN
    ('is_workday', 'day_kind', 'holiday_name', 'add_workdays', 'workdays_between', 'fiscal_period',
     'lunar_date', 'calendar_days')$$, 'all are parallel safe');

SELECT * FROM finish();
