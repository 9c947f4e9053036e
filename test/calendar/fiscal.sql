-- Fiscal years of every shape against periods laid end to end in SQL.
SELECT no_plan();

DO 'BEGIN PERFORM setseed(0.75); END';
CREATE TABLE shape AS
SELECT 'f' || row_number() OVER () AS name, pattern, end_month, end_rule,
       1 + floor(random() * 7)::int AS end_weekday,
       CASE WHEN random() < 0.5 THEN 'end' ELSE 'start' END AS named_by,
       CASE WHEN pattern <> 'months' AND random() < 0.6 THEN 1 + floor(random() * 12)::int END AS extra,
       ('{2,1896,2020,2096,9991}'::int[])[1 + floor(random() * 5)::int] AS first_year
FROM unnest('{months,4-4-5,4-5-4,5-4-4,13x4}'::text[]) AS pattern,
     generate_series(1, 12) AS end_month, unnest('{last,nearest}'::text[]) AS end_rule;
SELECT is(count(fiscal_define(name, pattern, end_month, end_weekday, end_rule, named_by, extra)),
          120::bigint, 'defined') FROM shape;

CREATE TABLE fiscal_year AS
SELECT *, lag(year_end) OVER (PARTITION BY name ORDER BY nominal_end) + 1 AS year_start
FROM shape, generate_series(first_year, first_year + 7) AS end_year,
     LATERAL (SELECT (make_date(end_year, end_month, 1) + interval '1 month')::date - 1) n (nominal_end),
     LATERAL (SELECT nominal_end + i FROM generate_series(-6, CASE end_rule WHEN 'last' THEN 0 ELSE 6 END) i
              WHERE pattern = 'months' OR extract(isodow FROM nominal_end + i) = end_weekday
              ORDER BY abs(i) LIMIT 1) e (year_end);

CREATE TABLE expected AS
SELECT name, period, year_start, year_end,
       extract(year FROM nominal_end - CASE named_by WHEN 'start' THEN interval '11 months' ELSE '0' END) AS year,
       year_start + (sum(days) OVER so_far)::int - days AS period_start,
       year_start + (sum(days) OVER so_far)::int - 1 AS period_end
FROM fiscal_year, LATERAL (SELECT CASE pattern WHEN '13x4' THEN 13 ELSE 12 END) p (periods),
     generate_series(1, periods) AS period,
     LATERAL (SELECT CASE pattern
         WHEN 'months' THEN extract(day FROM year_start + period * interval '1 month' - interval '1 day')::int
         ELSE 7 * CASE pattern WHEN '13x4' THEN 4 ELSE split_part(pattern, '-', (period - 1) % 3 + 1)::int END
              + CASE period WHEN coalesce(extra, periods) THEN year_end - year_start - 363 ELSE 0 END END) d (days)
WHERE year_start IS NOT NULL
WINDOW so_far AS (PARTITION BY name, year_start ORDER BY period);

SELECT set_eq($$SELECT year_end - year_start + 1 FROM expected$$, '{364,365,366,371}'::int[],
    'the sample has leap years and years of 53 weeks');
SELECT is_empty($$SELECT name FROM expected GROUP BY name, year_end HAVING max(period_end) <> year_end$$,
    'its periods tile every year');
SELECT is_empty($$
    SELECT name, day FROM expected e, calendar_days(period_start, period_end, fiscal => name) d,
                          fiscal_period(day, name) f
    WHERE f <> (e.year::int, least((e.period + 2) / 3, 4), e.period, (day - e.year_start) / 7 + 1,
                e.year_start, e.year_end, e.period_start, e.period_end)
       OR f <> (fiscal_year, fiscal_quarter, d.fiscal_period, fiscal_week, fiscal_year_start,
                fiscal_year_end, fiscal_period_start, fiscal_period_end)$$,
    'every day is in the expected period');

SELECT is(fiscal_period('2024-02-03', 'nrf')::text,
    '(2023,4,12,53,2023-01-29,2024-02-03,2023-12-31,2024-02-03)', 'NRF''s 53rd week of 2023');

SELECT lives_ok($$SELECT fiscal_define('F1')$$, 'a definition is replaced');
SELECT is(fiscal_period('0001-01-01', 'f1')::text,
    '(1,1,1,1,0001-01-01,0001-12-31,0001-01-01,0001-01-31)', 'by default with the calendar year');
SELECT is((fiscal_period('9999-12-31', 'NRF')).year, 9999, 'an open end has a fiscal year');
SELECT lives_ok($$SELECT fiscal_drop('F1')$$, 'a definition is dropped');
SELECT throws_ok($$SELECT fiscal_period('2024-01-01', 'f1')$$, '42704');

SELECT * FROM finish();
