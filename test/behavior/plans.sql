-- Serial, parallel and spilled runs agree, for every aggregate and every kind of user.
\ir ../lib/behavior.sql
SELECT no_plan();
SELECT setseed(0.25);

-- User 0 has a tenth of the rows, and with little memory must be sorted on disk.
CREATE TABLE events AS
SELECT CASE WHEN n % 10 = 0 THEN 0 WHEN n % 997 > 0 THEN (random() * 4000)::int - 2000 END AS u,
       at, at::date AS day, (random() * 5)::int AS e, n
FROM (SELECT n, CASE WHEN n % 991 > 0 THEN timestamp '1999-12-01' + (random() * 2000)::int * interval '1 h' END AS at
      FROM generate_series(1, 100000) AS n) AS times;
CREATE TABLE stored AS SELECT u, trail_agg(at, e) AS trail, dayset_agg(day) AS days FROM events GROUP BY u;
CREATE TABLE few AS SELECT u % 300 AS u, at, day, e, n FROM events WHERE n <= 25000;
ANALYZE events, stored, few;

CREATE FUNCTION plans_agree(name text, query text, reference text = NULL) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
    expected text;
    run record;
BEGIN
    CALL use_plan(0, '1GB');
    expected := digest_of(coalesce(reference, query));
    FOR run IN SELECT * FROM (VALUES (0, '1GB'), (0, '64kB'), (2, '1GB'), (2, '1MB'), (2, '64kB')) AS r (workers, memory)
    LOOP
        CALL use_plan(run.workers, run.memory);
        RETURN NEXT is(digest_of(query), expected, format('%s: %s workers, %s', name, run.workers, run.memory));
    END LOOP;
    CALL use_plan(2, '1GB');
    RETURN NEXT matches(plan_of(query), '"Workers Launched": [12].*"Partial Mode": "Partial"', name || ' runs in workers');
END $$;

CREATE FUNCTION by_user(groups text, mode text) RETURNS text LANGUAGE sql AS $$
    SELECT format($sql$
        SELECT g, ARRAY[sum((l > 0)::int), sum((l > 1)::int), sum((l > 2)::int), sum((l > 3)::int)]
        FROM (SELECT %s AS g, window_funnel('9 days', at, %L, e = 1, e IN (2, 3), e = 3, e = 1) AS l
              FROM events WHERE u IS NOT NULL GROUP BY 1, u) AS levels GROUP BY g$sql$, groups, mode)
$$;

SELECT plans_agree(format('funnel by %s, mode %L', groups, mode),
                   format($$SELECT %s, funnel('9 days', u, at, %L, e = 1, e IN (2, 3), e = 3, e = 1) FROM events
                            WHERE u IS NOT NULL GROUP BY 1$$, groups, mode),
                   by_user(groups, mode))
FROM (VALUES ('n < 0', ''), ('n < 0', 'consecutive'), ('n % 3 = 0', 'strict_increase'), ('day', '')) AS v (groups, mode);

-- Equal users need not have equal bytes.
CREATE DOMAIN user_number AS integer;
SELECT plans_agree('users as ' || key,
                   format($$SELECT false, funnel('9 days', %s, at, e = 1, e IN (2, 3), e = 3, e = 1) FROM events$$, key),
                   by_user('n < 0', ''))
FROM unnest(ARRAY['u::smallint', 'u * 4000000000000000', 'u::user_number',
                  $$CASE u WHEN 0 THEN '' ELSE u::varchar END$$, $$repeat('x', abs(u) % 300) || u$$, 'md5(u::text)::uuid',
                  'round(u, n % 3)', 'u * (CASE WHEN u = 0 AND n % 20 = 0 THEN -1 ELSE 1 END)::float8',
                  $$(u || repeat(' ', n % 3))::bpchar$$, $$nullif(ARRAY[u], '{NULL}')$$, $$u * interval '1 day'$$]) AS key;

SELECT plans_agree('cohort_retention by ' || unit,
                   format('SELECT cohort_retention(u, day, %L, 5) FROM events', unit),
                   format($$SELECT cohort_oracle('SELECT u, day FROM events', %L, 5)$$, unit))
FROM unnest('{day,week,month}'::text[]) AS unit;

SELECT plans_agree(name, query)
FROM (VALUES
    ('cohort_retention by group', $$SELECT e, cohort_retention(u::text, day, 'week', 20) FROM events GROUP BY e$$),
    ('unless', $$SELECT funnel('9 days', u, at, n % 7 = 0, unless(e = 0), n % 7 = 1, e = 2, unless(e = 5), e = 3) FROM few$$),
    ('any_order', $$SELECT funnel('0 h', u, at, 'any_order', e = 1, e IN (2, 3), e = 3, e = 1, n % 99 = 0) FROM few$$),
    ('funnel_by', $$SELECT funnel_by(nullif(day, '1999-12-05'), '9 days', u, at, e = 1, e IN (1, 2), unless(e = 0), e = 3) FROM few$$),
    ('funnel_by of long ties', $$SELECT n % 2, funnel_by(round(n % 900, n % 3), '9 days', (u % 3)::text, day, e < 2, e = 1, n % 300 = 0)
                                 FROM few WHERE n < 9000 GROUP BY 1$$),
    ('cohorts with their own events', $$SELECT cohort_retention(u, at, 'week', 5, n % 700 < 20, e = 2),
                                               cohort_retention(u, at, 'day', 50, n % 700 < 20, n % 9 = 0, 'unbounded') FROM few$$),
    ('paths', $$SELECT paths(u, at, e, n % 50 < 5, 32, '5 days') FROM few$$),
    ('paths of long ties', $$SELECT paths(u % 3, day, repeat('x', n % 100) || n % 7, day > '1999-12-09' AND n % 11 = 0, 32, NULL)
                             FROM few WHERE n < 9000$$),
    ('cohort_retention of daysets', $$SELECT cohort_retention(days, 'day', 30) FROM stored$$),
    ('window_funnel', $$SELECT u % 50, window_funnel('2 h', at, e = 1, e = 2, e = 3, e = 4) FROM events GROUP BY 1$$),
    ('funnel_times', $$SELECT e, funnel_times('9 h', at, 'consecutive', u < -1900, u > 1900) FROM events GROUP BY 1$$),
    ('retention', 'SELECT e, retention(u = 7, n = 5, n > 99990) FROM events GROUP BY e'),
    ('trail_agg', 'SELECT e, trail_agg(at, u) FROM events GROUP BY e'),
    ('funnel of trails', $$SELECT funnel(trail, '9 days', '{1,2,3}') FROM stored$$),
    ('trail_union', 'SELECT trail_union(trail) FROM stored'),
    ('dayset_agg', 'SELECT e, dayset_agg(day + u) FROM events GROUP BY e'),
    ('dayset_union', 'SELECT dayset_union(days) FROM stored WHERE u % 500 = 1'),
    ('funnel_sum', 'SELECT funnel_sum(ARRAY[n, e]) FROM events'),
    ('two calls', $$SELECT funnel('1 day', u, at, e = 1, e = 2), funnel('2 days', u, at, e = 2, e = 1) FROM events$$),
    ('no rows', $$SELECT funnel('1 day', u, at, e = 1), cohort_retention(u, day, 'day', 1), trail_agg(at, e),
                         dayset_agg(day), window_funnel('1 day', at, e = 1), funnel_by(e, '1 day', u, at, e = 1),
                         paths(u, at, e, true, 2, NULL) FROM events WHERE n + e < 0$$)
    ) AS v (name, query);

CALL use_plan(0, '64kB');

SELECT set_eq(
    $$SELECT e, n % 2, funnel('9 days', u, at, n % 3 = 0, n % 3 = 1) FROM events GROUP BY CUBE (1, 2)$$,
    $$SELECT a, b, (SELECT funnel('9 days', u, at, n % 3 = 0, n % 3 = 1) FROM events
                    WHERE e = coalesce(a, e) AND n % 2 = coalesce(b, n % 2))
      FROM unnest('{0,1,2,3,4,5,NULL}'::int[]) AS a, unnest('{0,1,NULL}'::int[]) AS b$$,
    'grouping sets agree with rescans');

SELECT set_eq(
    $$SELECT DISTINCT e, (funnel('9 days', u, at, n % 3 = 0, n % 3 = 1) OVER (ORDER BY e))[2] FROM events$$,
    $$SELECT a, (SELECT (funnel('9 days', u, at, n % 3 = 0, n % 3 = 1))[2] FROM events WHERE e <= a)
      FROM generate_series(0, 5) AS a$$,
    'a running window goes on after each result');

SELECT set_eq(
    $$SELECT DISTINCT e, funnel_by(n % 2, '9 days', u, at, n % 3 = 0, n % 3 = 1) OVER w, paths(u, at, n % 3, true, 2, NULL) OVER w
      FROM events WHERE n < 9000 WINDOW w AS (ORDER BY e)$$,
    $$SELECT a, funnel_by(n % 2, '9 days', u, at, n % 3 = 0, n % 3 = 1), paths(u, at, n % 3, true, 2, NULL)
      FROM generate_series(0, 5) AS a JOIN events ON e <= a WHERE n < 9000 GROUP BY a$$,
    'so do those of funnel_by and paths');

-- The large user's level hangs on ties that lie across the batches of the sort.
SELECT is(funnel(0, 1, n / 3000, n % 3000 = 0, n % 3000 = 2999, n = 7500, n = 12000), '{1,1,1,0}',
          'one user beyond work_mem, with long ties')
FROM (SELECT n FROM events ORDER BY at) AS shuffled;

\ir ../lib/any_case.sql
\if :icu
SELECT is(funnel(9, name COLLATE any_case, at, at = 1, at = 2), '{2,1}', 'users compare by their collation')
FROM (VALUES ('Ann', 1), ('ANN', 2), ('Bo', 1)) AS v (name, at);
\endif

CREATE TABLE toasted AS
SELECT (SELECT string_agg(md5(i::text), '') FROM generate_series(1, 5000) AS i) || n % 3 AS name, n
FROM generate_series(1, 12) AS n;
SELECT is(ARRAY[funnel(3, name, n, true, n = 5), funnel(3, ARRAY[name], n, true, n = 5)], '{{3,1},{3,1}}',
          'a user may be larger than work_mem')
FROM toasted;

SELECT * FROM finish();
