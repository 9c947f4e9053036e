SET DateStyle = ISO;

-- Ties, and rows that match several steps.
SELECT window_funnel(10, at, 'strict_increase', e = 'A', e = 'B', e = 'C') AS three
FROM (VALUES (1, 'A'), (2, 'B'), (3, 'B'), (3, 'C')) AS v (at, e);
SELECT window_funnel(10, at, e = 'A', e = 'A') AS one FROM (VALUES (1, 'A')) AS v (at, e);
SELECT window_funnel(10, at, e = 'A', e = 'B' ORDER BY e) AS two,
       window_funnel(10, at, e = 'A', e = 'B' ORDER BY e DESC) AS two
FROM (VALUES (1, 'B'), (1, 'A')) AS v (at, e);
SELECT window_funnel(10, 1, first, second) AS two FROM (VALUES (true, true), (true, false)) AS v (first, second);

-- Consecutive steps.
SELECT events, window_funnel(10, at, ' Consecutive ', e = 'A', e = 'B', e = 'C')
FROM unnest('{AXABC,ABBC}'::text[]) AS events, string_to_table(events, NULL) WITH ORDINALITY AS v (e, at)
GROUP BY events ORDER BY events;

-- The largest windows, and times at the limits of their types.
SELECT window_funnel(9223372036854775807, at, at < 0, at > 0) AS one, window_funnel(NULL, at, at < 0, at > 0) AS two
FROM (VALUES (-9223372036854775808), (9223372036854775807)) AS v (at);
SELECT window_funnel('2147483647 days 2562047788 hours', at, at < '2000-01-01', at > '2000-01-01') AS two,
       window_funnel('106751991 days', at, at < '2000-01-01', at > '2000-01-01') AS one
FROM (VALUES (timestamp '4714-11-24 BC'), ('294276-12-31 23:59:59.999999')) AS v (at);
SELECT funnel('2147483493 days', 1, at, true, true) AS both_steps, funnel('2147483492 days', 1, at, true, true) AS first_step
FROM (VALUES (date '4714-11-24 BC'), ('5874897-12-31')) AS v (at);

-- A day is 24 hours, even when the clocks change.
SET TimeZone = 'America/New_York';
SELECT window_funnel('1 day', at, true, true) AS one, window_funnel('2 days -23 hours', at, true, true) AS two
FROM (VALUES (timestamptz '2024-11-02 12:00'), ('2024-11-03 12:00')) AS v (at);

-- NULLs, and no rows.
SELECT funnel(10, u, at, step, NULL), retention(step, NULL)
FROM (VALUES (1, 1, true), (NULL, 1, true), (2, NULL, true), (3, 1, NULL)) AS v (u, at, step);
SELECT window_funnel(1, 1, true), funnel_times(1, 1, true), funnel(1, 1, 1, 'consecutive', true, true),
       retention(true, true), cohort_retention(1, date '2024-01-01', 'day', 1), funnel_sum('{1}'),
       trail_agg(now(), 1), dayset_agg(current_date)
WHERE false;
SELECT at, session_number(at, '1 day') OVER (ORDER BY at NULLS FIRST)
FROM unnest('{2024-01-01,2024-01-02,NULL,2024-01-04}'::date[]) AS at;

-- Reports.
SELECT * FROM funnel_report('{1000,300,1,0,0}', '{view,NULL,order,pay,review}');
SELECT * FROM funnel_report('{0}');
SELECT count(*) FROM funnel_report(NULL);
