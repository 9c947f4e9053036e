-- Exclusions, funnel_by and mode any_order, against a search through all possible chains.
SELECT no_plan();
SELECT setseed(0.125);
SET jit = off;

-- Odd users have few distinct times, and rows that match any steps.  Even users have longer histories
-- of mostly lone rows with one step each.  x[i] excludes after step i, and every third user has none.
CREATE TABLE events AS
SELECT u, n, within, (random() * times)::bigint - 3 AS at, ('{a,b}'::text[])[(random() * 2.2)::int] AS segment,
       ARRAY(SELECT CASE WHEN u % 2 = 1 THEN random() < density ELSE kind = i END FROM generate_series(1, 4) AS i) AS s,
       ARRAY(SELECT u % 3 > 0 AND random() < 0.2 + 0 * n FROM generate_series(1, 3)) AS x
FROM (SELECT u, 1 + (random() * (14 - u % 2 * 7))::int AS nrows, 0.2 + random() * 0.4 AS density,
             (random() * random() * 10)::int + (1 - u % 2) * 30 AS times,
             CASE WHEN random() < 0.8 THEN (random() * 4)::bigint * (7 - u % 2 * 6) END AS within
      FROM generate_series(1, 2400) AS u) AS users,
     LATERAL (SELECT n, (random() * 4.2)::int AS kind FROM generate_series(1, nrows) AS n) AS rows;
ALTER TABLE events ADD happened timestamp, ADD span interval;
UPDATE events SET happened = timestamp '2000-01-01' + at * interval '7:00:00.000001', span = within * interval '7:00:00.000001';
CREATE INDEX ON events (u);
ANALYZE events;

CREATE TABLE modes (mode text, strict boolean, consecutive boolean);
INSERT INTO modes VALUES ('', false, false), ('strict_increase', true, false),
    ('consecutive', false, true), ('consecutive, strict_increase', true, true);

-- Times are kept last step first.
CREATE TABLE chains AS
WITH RECURSIVE chains AS (
    SELECT modes.*, u, segment, 1 AS level, at AS start, ARRAY[at] AS times, ARRAY[n] AS used,
           happened AS started, happened AS ended
    FROM events, modes WHERE s[1]
    UNION ALL
    SELECT mode, strict, consecutive, c.u, c.segment, level + 1, start, e.at || times, used || e.n, started, e.happened
    FROM chains AS c JOIN events AS e USING (u)
    WHERE e.s[level + 1] AND e.n <> ALL (used) AND e.at >= times[1] + strict::int
      AND (within IS NULL OR e.at - start <= within)
      AND NOT EXISTS (SELECT FROM events AS b
                      WHERE b.u = c.u AND b.at > times[1] AND b.at < e.at AND (consecutive OR b.x[level])))
TABLE chains;

CREATE TABLE expected AS
SELECT DISTINCT ON (mode, u) mode, u, level, ARRAY(SELECT times[i] FROM generate_series(level, 1, -1) AS i) AS times
FROM chains ORDER BY mode, u, level DESC, chains.times[1], chains.times DESC;
SELECT is(count(DISTINCT (mode, level, u % 2)), 32::bigint, 'the sample has every level in every mode') FROM expected;

\set steps 's[1], unless(x[1]), s[2], unless(x[2]), s[3], unless(x[3] AND n % 2 = 0), unless(x[3] AND nullif(n % 2, 0) = 1), s[4]'

CREATE TABLE actual AS
SELECT mode, u, window_funnel(within, at, mode, :steps) AS level, funnel_times(within, at, mode, :steps) AS times,
       funnel(span, u, happened, mode, :steps) AS counts, window_funnel(within, at, mode, s[1], s[2], s[3], s[4]) AS plain
FROM events, modes GROUP BY mode, u;

SELECT cmp_ok(count(*) FILTER (WHERE level < plain), '>', 100::bigint, 'exclusions often matter') FROM actual;
SELECT set_eq('SELECT mode, u, level, times FROM actual WHERE level > 0', 'TABLE expected',
              'window_funnel and funnel_times with unless');
SELECT is_empty('SELECT * FROM actual WHERE counts <> ARRAY(SELECT (level >= i)::int::bigint FROM generate_series(1, 4) AS i)',
                'funnel with unless');

CREATE TABLE earliest AS
SELECT DISTINCT ON (mode, u, segment, level) mode, u, within, segment, level, ended - started AS elapsed
FROM chains JOIN (SELECT DISTINCT u, within FROM events) AS w USING (u) ORDER BY mode, u, segment, level, started, ended;

-- Text compares the order of the cells, and the very fields of each interval.
SELECT set_eq(
    format($$SELECT mode, %s, funnel_by(segment, span, u, happened, mode, %s)::text FROM events, modes
             GROUP BY 1, 2 HAVING bool_or(s[1])$$, groups, :'steps'),
    format($$SELECT mode, g, array_agg(cell ORDER BY (cell).segment, (cell).step)::text
             FROM (SELECT mode, g, (segment, step, users,
                                    round(users::numeric / nullif(lag(users, 1, users) OVER w, 0), 4),
                                    round(users::numeric / first_value(users) OVER w, 4), median)::funnel_cell AS cell
                   FROM (SELECT mode, %s AS g, segment, step, count(*) FILTER (WHERE level = step) AS users,
                                percentile_cont(0.5) WITHIN GROUP (ORDER BY elapsed) FILTER (WHERE level = step) AS median
                         FROM earliest, generate_series(1, 4) AS step GROUP BY 1, 2, 3, 4) AS counted
                   WINDOW w AS (PARTITION BY mode, g, segment ORDER BY step)) AS cells
             GROUP BY 1, 2$$, groups),
    'funnel_by, grouped by ' || groups)
FROM unnest(ARRAY['u', 'within', 'coalesce(within, -1) * 100 + u % 20']) AS groups;

SELECT set_eq(
    $$SELECT within, c.segment, c.step, c.users, c.median_time
      FROM (SELECT within, funnel_by(segment, within, u, at, s[1], s[2], s[3], s[4]) AS cells
            FROM events GROUP BY 1) AS f, unnest(cells) AS c$$,
    $$SELECT within, chosen, step, users, NULL::interval
      FROM (SELECT within, chosen,
                   funnel(within, u, at, s[1] AND segment IS NOT DISTINCT FROM chosen, s[2], s[3], s[4]) AS counts
            FROM events, unnest('{a,b,NULL}'::text[]) AS chosen GROUP BY 1, 2) AS f,
           unnest(counts) WITH ORDINALITY AS c (users, step)$$,
    'a segment is the funnel whose first step has its value, and integer times have no median');

-- So many rows at one time that the tie does not keep them all.  Only segment 0's row can be step 3.
SELECT is(array_agg(segment::int ORDER BY segment::int) FILTER (WHERE step = 3 AND users = 1),
          ARRAY(SELECT generate_series(1, 99)), 'an entry cannot also serve as a later step')
FROM unnest((SELECT funnel_by(n, 0, 1, 0, true, true, n = 0) FROM generate_series(0, 99) AS n));

-- Many users for few segments and few for many, with times of all sizes and many equal ones.
CREATE TABLE waits AS
SELECT u, floor(200 ^ random())::int AS segment, timestamptz '2000-01-01' AS start,
       floor((2 + u % 3 * 5e17) ^ random())::bigint AS microseconds
FROM generate_series(1, 20000) AS u;
CREATE VIEW waited AS
SELECT *, start + (microseconds || ' microseconds')::interval AS finish FROM waits;
SET work_mem = '64kB';
SELECT set_eq(
    $$SELECT segment::int, median_time::text FROM unnest((
          SELECT funnel_by(segment, NULL, u, CASE n WHEN 1 THEN start ELSE finish END, n = 1, n = 2)
          FROM waited, generate_series(1, 2) AS n)) WHERE step = 2$$,
    'SELECT segment, (percentile_cont(0.5) WITHIN GROUP (ORDER BY finish - start))::text FROM waited GROUP BY 1',
    'medians are those of percentile_cont, also from a file');
RESET work_mem;

SELECT is(ARRAY(SELECT median_time::text FROM unnest(funnel_by(1, NULL, u, at, first, NOT first))), '{00:00:00,"2 days 12:00:00"}',
          'the median of whole days may be half a day')
FROM (VALUES (1, date '2024-01-01', true), (1, '2024-01-02', false), (2, '2024-01-01', true), (2, '2024-01-05', false))
    AS v (u, at, first);

CREATE TYPE size AS ENUM ('small', 'large', 'huge');
SELECT results_eq(
    format('SELECT segment, users FROM unnest((SELECT funnel_by(%s, 1, u, at, true) FROM events))', segment),
    format('SELECT (%s)::text COLLATE "default", count(DISTINCT u) FROM events GROUP BY %1$s ORDER BY %1$s', segment),
    'segments come in the order of their type: ' || segment)
FROM unnest(ARRAY['nullif(at, 0)', 'at::smallint', 'happened::date', 's[1]', '(enum_range(NULL::size))[n % 4]', 'at / 4.0::float8',
                  'md5(n::text)::uuid', $$repeat('x', n % 3 * 200) || nullif(n, 3)$$, $$segment::char(3)$$, '(segment, n % 2)',
                  $$left('ab', n % 3)$$, 'ARRAY[n % 2]']) AS segment;

SELECT is(funnel_by('all', 1, 1, 1, true)::text, '{"(all,1,1,1.0000,1.0000,)"}', 'a bare literal is a segment');
SELECT is(ARRAY[max(cardinality(cells)), count(DISTINCT cells::text)], '{1,1}',
          'equal segments are one, and shown alike whichever came first')
FROM (SELECT funnel_by(segment, 9, 1, at * direction, true) AS cells
      FROM (VALUES (1.0, 1), (1.00, 2)) AS v (segment, at), unnest('{1,-1}'::int[]) AS direction GROUP BY direction) AS f;

\ir ../lib/any_case.sql
\if :icu
SELECT is(ARRAY(SELECT users FROM unnest(funnel_by(segment COLLATE any_case, 9, name, 1, true))), '{2}',
          'the collation of the segment is not that of the users')
FROM (VALUES ('web', 'Ann'), ('WEB', 'ANN')) AS v (segment, name);
\endif

-- Each step in turn takes a row that is still free, or none.
CREATE TABLE unordered AS
WITH RECURSIVE choices AS (
    SELECT DISTINCT u, 0 AS step, '{}'::int[] AS used, NULL::bigint AS first, NULL::bigint AS last FROM events
    UNION ALL
    SELECT u, step + 1, array_remove(used || n, NULL), least(first, at), greatest(last, at)
    FROM choices AS c, LATERAL (
        SELECT n, at FROM events AS e
        WHERE e.u = c.u AND s[step + 1] AND n <> ALL (used) AND (greatest(last, at) - least(first, at) > within) IS NOT TRUE
        UNION ALL SELECT NULL, NULL) AS next
    WHERE step < 4)
SELECT u, max(cardinality(used)) AS level FROM choices GROUP BY u;

SELECT is(count(DISTINCT (level, u % 2)), 10::bigint, 'the sample has every level in any order') FROM unordered;
SELECT set_eq($$SELECT u, window_funnel(within, at, 'any_order', s[1], s[2], s[3], s[4]) FROM events GROUP BY u$$,
              'TABLE unordered', 'window_funnel in any order');
SELECT set_eq(
    $$SELECT within, funnel(span, u, happened, 'any_order', s[1], s[2], s[3], s[4]) FROM events GROUP BY 1$$,
    $$SELECT within, ARRAY[sum((level > 0)::int), sum((level > 1)::int), sum((level > 2)::int), sum((level > 3)::int)]
      FROM unordered JOIN (SELECT DISTINCT u, within FROM events) AS w USING (u) GROUP BY 1$$,
    'funnel in any order');
SELECT set_eq(
    $$SELECT u, funnel_level(trail_agg(happened, array_position(s, true)), span, '{1,2,3,4}', 'any_order')
      FROM events WHERE u % 2 = 0 GROUP BY u, span$$,
    'SELECT * FROM unordered WHERE u % 2 = 0', 'funnel_level in any order');

-- At the limit of 32 steps, where the marks use all their bits.
CREATE FUNCTION levels_of_32(source text, mode text, step text, separator text = ', ') RETURNS integer[] LANGUAGE plpgsql AS $$
DECLARE
    steps text := (SELECT string_agg(replace(step, '#', i::text), replace(separator, '#', i::text))
                   FROM generate_series(1, 32) AS i);
    levels integer[];
BEGIN
    EXECUTE format('SELECT ARRAY[window_funnel(100, at, %L, %s), cardinality(array_remove(funnel(100, 1, at, %1$L, %2$s), 0))]'
                   || CASE WHEN mode = '' THEN
                          ' || cardinality(funnel_times(100, at, %2$s))
                            || (SELECT count(*)::int FROM unnest(funnel_by(at < 0, 100, 1, at, %2$s)) WHERE users > 0)'
                      ELSE '' END || ' FROM %3$s', mode, steps, source)
    INTO levels;
    RETURN levels;
END $$;

SELECT is(levels_of_32('generate_series(1, 64) AS at', '', 'at = 2 * #', ', unless(at = 2 * #), '), '{32,32,32,32}',
          'an exclusion at the time of a step does not stop it');
SELECT is(levels_of_32('generate_series(1, 64) AS at', '', 'at = 2 * #', ', unless(# = 32 AND at = 63), '), '{31,31,31,31}',
          'one before the last of 32 steps does');
SELECT is(levels_of_32('generate_series(1, 32) AS at', 'any_order', 'at >= 33 - # OR at = #'), '{32,32}',
          '32 steps in any order, where rows must give way');

SELECT * FROM finish();
