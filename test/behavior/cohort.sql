-- Cohort tables against plain SQL, and adding up those of separate users.
\ir ../lib/behavior.sql
SELECT no_plan();
SELECT setseed(0.75);
SET jit = off;

-- Each sample ends on another day, so that last periods are both complete and not.
CREATE TABLE visits AS
SELECT sample, u, start + (random() * random() * length)::int AS day
FROM (VALUES (1, date '2023-12-01', 400), (2, '1999-11-20', 70), (3, '0001-11-01 BC', 150),
             (4, '2024-02-26', 6), (5, '2024-01-25', 35)) AS samples (sample, start, length),
     generate_series(1, 150) AS u, generate_series(0, u % 7);
INSERT INTO visits VALUES (4, 1, '2024-03-03'), (5, 1, '2024-02-29'), (1, NULL, '2030-01-01'), (1, 1, NULL);

CREATE TABLE expected AS
SELECT *, cohort_oracle('SELECT u, day FROM visits WHERE sample = ' || sample, unit, periods) AS cells
FROM generate_series(1, 5) AS sample, unnest('{day,week,month}'::text[]) AS unit, unnest('{0,1,4,60}'::int[]) AS periods;

SELECT set_eq(
    $$SELECT sample, unit, periods, cohort_retention(u, day, unit, periods)
      FROM visits JOIN expected USING (sample) GROUP BY 1, 2, 3$$,
    'TABLE expected', 'over rows');

SELECT set_eq(
    $$SELECT sample, unit, periods, cohort_retention(days, unit, periods)
      FROM (SELECT sample, dayset_agg(day) AS days FROM visits WHERE u IS NOT NULL GROUP BY sample, u) AS d
      JOIN expected USING (sample) GROUP BY 1, 2, 3$$,
    'TABLE expected', 'over daysets');

-- Parts of a few users each differ widely in their last day.
SELECT set_eq(
    $$SELECT sample, unit, periods, cohort_sum(part, last_day, unit, periods)
      FROM (SELECT sample, unit, periods, cohort_retention(u, day, unit, periods) AS part, max(day) AS last_day
            FROM visits JOIN expected USING (sample) WHERE u IS NOT NULL GROUP BY 1, 2, 3, u % 40) AS parts
      GROUP BY 1, 2, 3$$,
    'TABLE expected', 'cohort_sum');

SELECT is(cohort_sum(part, last_day, 'month', 1),
          '{"(2024-01-01,0,1,1,t)","(2024-01-01,1,0,0,t)","(2024-03-01,0,1,1,t)","(2024-03-01,1,0,0,t)"}',
          'a last day beyond all cells of its own part still completes the others')
FROM (SELECT cohort_retention(u, day, 'month', 1) AS part, max(day) AS last_day
      FROM (VALUES (1, date '2024-01-05'), (1, '2024-12-01'), (2, '2024-03-05'), (3, NULL)) AS v (u, day)
      GROUP BY u) AS parts;

CREATE TABLE marked AS
SELECT *, random() < 0.3 AS starts, CASE WHEN random() < 0.9 THEN random() < 0.6 END AS returns FROM visits;

CREATE TABLE expected_own AS
WITH seen AS (
    SELECT *, date_trunc(unit, day::timestamp) AS start FROM marked, unnest('{day,week,month}'::text[]) AS unit
    WHERE u IS NOT NULL AND day IS NOT NULL),
users AS (
    SELECT sample, unit, min(start) FILTER (WHERE starts) AS cohort, array_agg(start) FILTER (WHERE returns) AS returned
    FROM seen GROUP BY sample, unit, u),
cells AS (
    SELECT sample, unit, mode, cohort, n, count(*) AS size, cohort + (n + 1) * step <= last + 1 AS complete,
           count(*) FILTER (WHERE n = 0 OR CASE mode WHEN 'unbounded' THEN cohort + n * step <= ANY (returned)
                                                     ELSE cohort + n * step = ANY (returned) END) AS users
    FROM users JOIN (SELECT sample, max(day) AS last FROM seen GROUP BY 1) AS ends USING (sample),
         CAST('1 ' || unit AS interval) AS step, generate_series(0, 12) AS n, unnest('{"",unbounded}'::text[]) AS mode
    WHERE cohort + n * step <= last GROUP BY sample, unit, mode, cohort, n, step, last)
SELECT sample, unit, periods, mode,
       array_agg((cohort, n, users, users::numeric / size, complete)::cohort_cell ORDER BY cohort, n) AS cells
FROM cells JOIN unnest('{0,2,12}'::int[]) AS periods ON n <= periods GROUP BY 1, 2, 3, 4;

SELECT set_eq(
    $$SELECT sample, unit, periods, mode, cohort_retention(u, day, unit, periods, starts, returns, mode)
      FROM marked JOIN expected_own USING (sample) GROUP BY 1, 2, 3, 4$$,
    'TABLE expected_own', 'with their own start and return events');

SELECT set_eq(
    $$SELECT sample, unit, periods, mode, cohort_retention(u, day + time '23:59', unit, periods, starts, returns)
      FROM marked JOIN expected_own USING (sample) WHERE mode = '' GROUP BY 1, 2, 3, 4$$,
    $$SELECT * FROM expected_own WHERE mode = ''$$, 'without a mode, and from timestamps');

SELECT set_eq(
    $$SELECT sample, unit, periods, mode, cohort_sum(part, last_day, unit, periods)
      FROM (SELECT sample, unit, periods, mode, cohort_retention(u, day, unit, periods, starts, returns, mode) AS part,
                   max(day) AS last_day
            FROM marked JOIN expected_own USING (sample) WHERE u IS NOT NULL GROUP BY 1, 2, 3, 4, u % 40) AS parts
      GROUP BY 1, 2, 3, 4$$,
    'TABLE expected_own', 'cohort_sum adds those up too, in both modes');

SELECT is(cohort_retention(u, day, 'day', 1, false, true), '{}', 'users who never start are left out') FROM visits;

-- These zones changed their clocks at midnight, by half an hour, and by a whole day.
CREATE TABLE instants AS
SELECT n % 500 AS u, start + random() * interval '20 days' AS at
FROM unnest('{2011-12-20,2018-02-10,2018-10-25,1999-12-25,1883-11-10}'::timestamptz[]) AS start, generate_series(1, 2000) AS n;
CREATE FUNCTION agrees_in(zone text) RETURNS boolean LANGUAGE plpgsql SET TimeZone = 'UTC' AS $$
BEGIN
    PERFORM set_config('TimeZone', zone, true);
    RETURN bool_and(same) FROM (
        SELECT cohort_retention(at, at, 'day', 0) = cohort_retention(at, at::date, 'day', 0)
           AND cohort_retention(u, at::timestamp, 'day', 3) = cohort_retention(u, at::date, 'day', 3)
           AND cohort_retention(u, at, 'week', 3, u > 9, true) = cohort_retention(u, at::date, 'week', 3, u > 9, true)
           AND cohort_retention(u, at, 'day', 3, true, true, 'unbounded')
               = cohort_retention(u, at::date, 'day', 3, true, true, 'unbounded') AS same
        FROM instants GROUP BY u % 2) AS halves;
END $$;
SELECT ok(agrees_in(zone), 'instants fall on their days in ' || zone)
FROM unnest('{UTC,America/Sao_Paulo,Australia/Lord_Howe,Pacific/Apia,America/New_York}'::text[]) AS zone;

CREATE TABLE extremes (u, day) AS VALUES (1, date '4714-11-24 BC'), (1, '5874897-12-31'), (2, '5874897-12-31');
SELECT is(cohort_retention(u, day, unit, 1), cells::cohort_cell[], 'the first and the last date, by ' || unit)
       || E'\n' || is((SELECT cohort_retention(days, unit, 1)
                       FROM (SELECT dayset_agg(day) AS days FROM extremes GROUP BY u) AS d),
                      cells::cohort_cell[], 'and as daysets')
FROM extremes, (VALUES
    ('day', '{"(4714-11-24 BC,0,1,1,t)","(4714-11-24 BC,1,0,0,t)","(5874897-12-31,0,1,1,t)"}'),
    ('month', '{"(4714-11-24 BC,0,1,1,t)","(4714-11-24 BC,1,0,0,t)","(5874897-12-01,0,1,1,t)"}')) AS v (unit, cells)
GROUP BY unit, cells;

SELECT throws_ok($$SELECT cohort_retention(n, date '2000-01-01' + n, 'day', 10000) FROM generate_series(1, 9000) AS n$$,
                 '54000', NULL, 'a table too large to return is refused');

SELECT * FROM finish();
