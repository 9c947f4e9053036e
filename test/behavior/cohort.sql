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
