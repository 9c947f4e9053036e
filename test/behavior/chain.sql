-- Every form of funnel against a search through all possible chains.
SELECT no_plan();
SELECT setseed(0.5);
SET jit = off;

-- Few distinct times make ties, and rows match any subset of the five steps.
CREATE TABLE users AS
SELECT u, 1 + (random() * 8)::int AS nrows, (random() * random() * 12)::int AS times,
       0.15 + random() * 0.4 AS density,
       CASE WHEN random() < 0.8 THEN (random() * 6)::bigint END AS within
FROM generate_series(1, 3000) AS u;

CREATE TABLE events AS
SELECT u, n, within, (random() * times)::bigint - 3 AS at,
       ARRAY[random() < density, random() < density, random() < density, random() < density,
             random() < density] AS s
FROM users, generate_series(1, nrows) AS n;

-- Longer histories with one step a row, as a trail has them.  Steps 2 and 4 are the same event.
CREATE TABLE coded AS
SELECT u + 10000 AS u, n, within * 3 AS within, (random() * (times + 1) * 3)::bigint AS at,
       (random() * 4.4)::int AS code
FROM users, generate_series(1, nrows * 2) AS n WHERE u <= 2000;
INSERT INTO events
SELECT u, n, within, at, ARRAY[code = 1, code = 2, code = 3, code = 2, code = 4] FROM coded;
CREATE INDEX ON events (u);
ANALYZE events;

CREATE TABLE modes (mode text, strict boolean, consecutive boolean);
INSERT INTO modes VALUES ('', false, false), ('strict_increase', true, false),
    ('consecutive', false, true), ('consecutive, strict_increase', true, true);

-- Times are kept last step first, so that the greatest array has each step as late as it can be.
CREATE TABLE expected AS
WITH RECURSIVE chains AS (
    SELECT modes.*, u, 1 AS level, at AS start, ARRAY[at] AS times, ARRAY[n] AS used
    FROM events, modes WHERE s[1]
    UNION ALL
    SELECT mode, strict, consecutive, c.u, level + 1, start, e.at || times, used || e.n
    FROM chains AS c JOIN events AS e USING (u)
    WHERE e.s[level + 1] AND e.n <> ALL (used) AND e.at >= times[1] + strict::int
      AND (within IS NULL OR e.at - start <= within)
      AND NOT (consecutive AND EXISTS (
          SELECT FROM events AS x WHERE x.u = c.u AND x.at > times[1] AND x.at < e.at)))
SELECT DISTINCT ON (mode, u) mode, u, level,
       ARRAY(SELECT times[i] FROM generate_series(level, 1, -1) AS i) AS times
FROM chains ORDER BY mode, u, level DESC, chains.times[1], chains.times DESC;

SELECT is(count(DISTINCT (mode, level)), 20::bigint, 'the sample has every level in every mode') FROM expected;

CREATE TABLE actual AS
SELECT mode, u, window_funnel(within, at, mode, s[1], s[2], s[3], s[4], s[5]) AS level,
       funnel_times(within, at, mode, s[1], s[2], s[3], s[4], s[5]) AS times
FROM events, modes GROUP BY mode, u;

SELECT set_eq('SELECT mode, u, level FROM actual WHERE level > 0', 'SELECT mode, u, level FROM expected',
              'window_funnel');
SELECT set_eq($$SELECT mode, u, times FROM actual WHERE times <> '{}'$$,
              'SELECT mode, u, times FROM expected', 'funnel_times');

SELECT set_eq(
    format($$SELECT mode, u, window_funnel(within * interval '1 day', %s, mode, s[1], s[2], s[3], s[4], s[5]
                                           ORDER BY n DESC),
                    funnel_times(within * interval '1 day', %1$s, mode, s[1], s[2], s[3], s[4], s[5])
             FROM events, modes GROUP BY mode, u$$, at),
    format('SELECT mode, u, level, ARRAY(SELECT %s FROM unnest(times) AS at) FROM actual', at),
    'in another order, with times as ' || at)
FROM unnest(ARRAY[$$date '2000-01-01' + at::int$$, $$timestamp '2000-01-01' + at * interval '24 h'$$,
                  $$timestamptz '2024-03-09' + at * interval '24 h'$$]) AS at;

SELECT set_eq(
    $$SELECT mode, u, funnel(within, u, at, mode, s[1], s[2], s[3], s[4], s[5]) FROM events, modes GROUP BY 1, 2$$,
    $$SELECT mode, u, ARRAY(SELECT (level >= i)::int::bigint FROM generate_series(1, 5) AS i) FROM actual$$,
    'funnel of each user');

SELECT set_eq(
    $$SELECT mode, within, funnel(within * interval '1 day', u, date '2000-01-01' + at::int, mode,
                                  s[1], s[2], s[3], s[4], s[5])
      FROM events, modes GROUP BY 1, 2$$,
    $$SELECT mode, within, ARRAY[count(*), sum((level > 1)::int), sum((level > 2)::int),
                                 sum((level > 3)::int), sum((level > 4)::int)]
      FROM expected JOIN (SELECT DISTINCT u, within FROM events) AS w USING (u) GROUP BY 1, 2$$,
    'funnel of many users');

SELECT set_eq(
    $$SELECT mode, u, funnel_level(trail, within * interval '1 s', '{1,2,3,2,4}', mode)
      FROM (SELECT u, within, trail_agg(to_timestamp(at), code) AS trail FROM coded GROUP BY 1, 2) AS t, modes$$,
    'SELECT mode, u, level FROM actual WHERE u > 10000', 'funnel_level');

SELECT set_eq(
    $$SELECT mode, funnel(trail, within * interval '1 s', '{1,2,3,2,4}', mode)
      FROM (SELECT within, trail_agg(to_timestamp(at), code) AS trail FROM coded GROUP BY u, 1) AS t, modes GROUP BY 1$$,
    $$SELECT mode, ARRAY[sum((level > 0)::int), sum((level > 1)::int), sum((level > 2)::int),
                         sum((level > 3)::int), sum((level > 4)::int)] FROM actual WHERE u > 10000 GROUP BY 1$$,
    'funnel of trails');

-- Small codes are looked up directly, and others by hash.
SELECT is(array_agg(DISTINCT funnel_level(trail, NULL, ARRAY[base + 255, base, base + 1])), '{2}',
          'codes on both sides of the small ones')
FROM (SELECT base, trail_agg(to_timestamp(-n), base + n) AS trail
      FROM generate_series(-260, 520) AS base, unnest('{0,2,255}'::int[]) AS n GROUP BY base) AS t;

-- Trails are read in batches, and a tie may lie across two of them.
CREATE TABLE long AS
SELECT u, to_timestamp((random() * (2 + u * u / 20))::int) AS at, (random() * (5 + u))::int * 1024 AS code
FROM generate_series(1, 200) AS u, generate_series(1, 700);
SELECT set_eq(
    $$SELECT mode, u, funnel_level(trail_agg(at, code), '20 s', '{1024,2048,1024,1024,3072,0,0,4096}', mode)
      FROM long, modes GROUP BY 1, 2$$,
    $$SELECT mode, u, window_funnel('20 s', at, mode, code = 1024, code = 2048, code = 1024, code = 1024,
                                    code = 3072, code = 0, code = 0, code = 4096)
      FROM long, modes GROUP BY 1, 2$$,
    'funnel_level of long trails');

CREATE FUNCTION level_of_32(source text, step text) RETURNS integer LANGUAGE plpgsql AS $$
DECLARE
    steps text := (SELECT string_agg(replace(step, '#', i::text), ', ') FROM generate_series(1, 32) AS i);
    levels integer[];
BEGIN
    EXECUTE format('SELECT ARRAY[window_funnel(100, at, %s), cardinality(funnel_times(100, at, %1$s)),
                                 cardinality(array_remove(funnel(100, 1, at, %1$s), 0))] FROM %s', steps, source)
    INTO levels;
    RETURN CASE WHEN levels[1] = ALL (levels) THEN levels[1] END;
END $$;

SELECT is(level_of_32(source, step), level, description)
FROM (VALUES
    ('generate_series(1, 32) AS at', 'at = #', 32, '32 steps, one after another'),
    ('generate_series(1, 32) AS at', 'at <> 32 AND at = #', 31, 'all but the last'),
    ('(SELECT 0 AS at FROM generate_series(1, 31)) AS r', 'true', 31, '31 rows at once cannot fill 32 steps'),
    ('(SELECT 0 AS at FROM generate_series(1, 5000)) AS r', 'true', 32, 'thousands at once can'),
    ('(SELECT 0 AS at, generate_series(1, 32) AS n) AS r', 'n <= 33 - #', 32,
     'each step must displace all the earlier ones'),
    ('(SELECT 0 AS at, generate_series(1, 3200) AS n) AS r', 'n % 32 + 1 = # OR n = 1', 32,
     'a hundred candidates for each step')) AS cases (source, step, level, description);

SELECT is(funnel_level(trail_agg(to_timestamp(n), hashint8extended(n, 0)), NULL,
                       array_agg(hashint8extended(n, 0) ORDER BY n)), 32, '32 arbitrary event codes, set ' || part)
FROM generate_series(0, 319) AS n, LATERAL (SELECT n / 32 AS part) AS p GROUP BY part;

CREATE FUNCTION levels_in_a_loop() RETURNS integer[] LANGUAGE plpgsql AS $$
DECLARE
    levels integer[];
    within interval;
BEGIN
    FOREACH within IN ARRAY '{1 s, 1 h, 1 s}'::interval[] LOOP
        levels := levels || funnel_level('{2024-01-01 00:00=1,2024-01-01 00:30=2}', within, '{1,2}');
    END LOOP;
    RETURN levels;
END $$;
SELECT is(levels_in_a_loop(), '{1,2,1}', 'funnel_level follows a changing variable');

SELECT set_eq(
    'SELECT u, retention(s[1], s[2], nullif(s[3], false)) FROM events GROUP BY u',
    $$SELECT u, ARRAY[bool_or(s[1]), bool_or(s[1]) AND bool_or(s[2]), bool_or(s[1]) AND bool_or(s[3])]
      FROM events GROUP BY u$$,
    'retention');

SELECT set_eq(
    'SELECT u, n, session_number(at, within) OVER (PARTITION BY u ORDER BY at) FROM events',
    $$SELECT u, n, 1 + count(*) FILTER (WHERE gap > within) OVER (PARTITION BY u ORDER BY at)
      FROM (SELECT *, at - lag(at) OVER (PARTITION BY u ORDER BY at) AS gap FROM events) AS g$$,
    'session_number');

SELECT * FROM finish();
