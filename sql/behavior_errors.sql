CREATE TABLE events AS SELECT n AS u, timestamp '2024-01-01' AS at, date '2024-01-01' + n AS day FROM generate_series(1, 2) AS n;

-- Windows and modes.
SELECT window_funnel('-1 second', at, true) FROM events;
SELECT funnel(-1, u, u, true) FROM events;
SELECT funnel('1 month', u, at, true) FROM events;
SELECT window_funnel('1 day', at, 'strict_increase,strict_order', true) FROM events;
SELECT window_funnel(u, u, true) FROM events;
SELECT funnel(1, u, u, CASE u WHEN 1 THEN 'consecutive' END, true) FROM events;

-- Steps.
SELECT funnel('1 day', u, at, true, u) FROM events;
SELECT window_funnel('1 day', at, true, u) FROM events WHERE false;
SELECT window_funnel('1 day', at, true, 'pay') FROM events;
SELECT window_funnel('1 day', at, 'consecutive') FROM events;
SELECT retention(VARIADIC ARRAY[true, false]);
SELECT format('SELECT window_funnel(1, 1%s)', repeat(', true', 33)) \gexec
SELECT format('SELECT retention(true%s)', repeat(', true', 32)) \gexec

-- Exclusions, and any order.
SELECT funnel('1 day', u, at, unless(u = 1), true) FROM events;
SELECT funnel_by(u, '1 day', u, at, true, unless(u = 1)) FROM events WHERE false;
SELECT window_funnel('1 day', at, true, unless(u = 1) OR u = 2, true) FROM events;
SELECT retention(true, unless(u = 1), true) FROM events;
SELECT window_funnel('1 day', at, 'any_order', true, unless(u = 1), true) FROM events;
SELECT funnel('1 day', u, at, 'any_order, consecutive', true) FROM events;
SELECT funnel_times('1 day', at, 'any_order', true) FROM events;
SELECT funnel_by(u, '1 day', u, at, 'any_order', true) FROM events;
SELECT funnel(1, u, u, CASE u WHEN 1 THEN 'any_order' END, true) FROM events;

-- Segments.
SELECT funnel_by(point(u, u), '1 day', u, at, true) FROM events;
SELECT funnel_by(u::text::xid, '1 day', u, at, true) FROM events;
SELECT funnel_by(1, u, u, u, true) FROM events;

-- Paths.
SELECT paths(u, at, u, true, 33, NULL) FROM events;
SELECT paths(u, at, u, true, 0, NULL) FROM events;
SELECT paths(u, at, u, true, NULL, NULL) FROM events;
SELECT paths(u, at, u, true, u, NULL) FROM events;
SELECT paths(u, u, u, true, 2, u) FROM events;
SELECT paths(u, at, u, true, 2, '-1 day') FROM events;

-- Results that are too large.
SELECT format('SELECT funnel_by(n, 1, n, 1%s) FROM generate_series(0, 31250) AS n', repeat(', true', 32)) \gexec
SELECT paths(n / 32, n, n, true, 32, NULL) FROM generate_series(0, 1000000) AS n;
SELECT paths(1, n, repeat('x', 600000) || n, true, 32, NULL) FROM generate_series(1, 32) AS n;

-- Times and users.
SELECT funnel('1 day', 1, timestamp 'infinity', true);
SELECT window_funnel('1 day', date '-infinity', true);
SELECT trail_agg(timestamptz 'infinity', 1);
SELECT dayset_agg('infinity');
SELECT cohort_retention(1, 'infinity', 'day', 1);
SELECT funnel('1 day', point(u, u), at, true) FROM events;

-- Sessions.
SELECT session_number(day, '1 day') OVER (ORDER BY day DESC) FROM events;
SELECT session_number(day, '-1 day') OVER (ORDER BY day) FROM events;

-- Cohorts.
SELECT cohort_retention(u, day, 'year', 1) FROM events;
SELECT cohort_retention(u, day, NULL, 1) FROM events;
SELECT cohort_retention(u, day, 'day', -1) FROM events;
SELECT cohort_retention(u, day, 'day', u) FROM events;
SELECT cohort_retention(u, day, CASE u WHEN 1 THEN 'day' ELSE 'week' END, 1) FROM events;
SELECT cohort_retention(u, day, 'day', 1, true, true, 'rolling') FROM events;
SELECT cohort_retention(u, day, 'day', 1, true, true, CASE u WHEN 1 THEN 'unbounded' END) FROM events;

-- Results that do not belong together.
SELECT funnel_sum(counts) FROM (VALUES ('{2,1}'::bigint[]), ('{3}')) AS v (counts);
SELECT * FROM funnel_report('{2,NULL}');
SELECT * FROM funnel_report('{2,1}', '{view}');
CREATE TABLE part AS SELECT cohort_retention(u, day, 'day', 5) AS cells FROM events;
SELECT cohort_sum(cells, '2024-01-03', 'week', 5) FROM part;
SELECT cohort_sum(cells, '2024-01-02', 'day', 5) FROM part;
SELECT cohort_sum(cells, '2024-01-04', 'day', 5) FROM part;
SELECT cohort_sum(cells, NULL, 'day', 5) FROM part;

-- Trails and daysets.
SELECT '{2024-01-01 10:00=1,2024-02-30 10:00=2}'::trail;
SELECT '{2024-01-01'::dayset;
SELECT funnel_level('{}', '1 day', '{}');
SELECT funnel_level('{}', '1 day', '{1,NULL}');
SELECT funnel('{}'::trail, '1 day', array_fill(1, ARRAY[u])) FROM events;
SELECT trail_slice('{}', '03/04/2024', NULL);
SELECT is_churned('{}', 'infinity');
SELECT is_silent('{}', '2024-01-01', -1);
CREATE CAST (bytea AS trail) WITHOUT FUNCTION;
SELECT trail_length('\x0105'::bytea::trail);

DROP CAST (bytea AS trail);
DROP TABLE events, part;
