-- trail and dayset against arrays and rows, and their stored bytes.
SELECT no_plan();
SELECT setseed(0.125);
SET jit = off;
SET DateStyle = 'SQL, DMY';
SET TimeZone = 'Asia/Shanghai';

CREATE CAST (trail AS bytea) WITHOUT FUNCTION;
CREATE CAST (bytea AS trail) WITHOUT FUNCTION;
CREATE CAST (dayset AS bytea) WITHOUT FUNCTION;
CREATE CAST (bytea AS dayset) WITHOUT FUNCTION;

-- These bytes are on users' disks.  They were worked out from docs/trails.md.
SELECT is(value::trail::bytea, bytes::bytea, 'the bytes of trail ' || value)
FROM (VALUES ('{}', '\x0100'),
             ('{2000-01-01 00:00:01=7,2000-01-01 00:05:01=9}', '\x01 02 12 06 40420f0000000000 0e 0000 2c01 00 02'),
             ('{2000-01-01=-1,2000-01-01 00:00:00.005=255}', '\x01 02 21 03 0000000000000000 01 00 05 0000 0001')
     ) AS v (value, bytes);
SELECT is(value::dayset::bytea, bytes::bytea, 'the bytes of dayset ' || value)
FROM (VALUES ('{}', '\x01'), ('{2000-01-01,2000-01-10,2000-04-06}', '\x01 00 01020000 02 01000000'),
             ('{1999-12-31}', '\x01 01 00000080')) AS v (value, bytes);

-- Every unit of time and every width of both columns.
CREATE TABLE events AS
SELECT u, timestamp '1999-12-31' + ((random() * 2 ^ (u % 31))::bigint * (10 ^ (u % 7))::bigint || ' us')::interval AS at,
       hashint8extended(n / 2 + u, 0) >> (u % 64) AS event
FROM generate_series(1, 500) AS u, generate_series(0, u % 23) AS n;
INSERT INTO events VALUES (0, '4714-11-24 BC', 9223372036854775807), (0, '0001-12-31 23:59:59.5 BC', 0),
    (0, '294276-12-31 23:59:59.999999', -9223372036854775808);
CREATE TABLE trails AS SELECT u, trail_agg(at, event) AS trail FROM events GROUP BY u;

SELECT results_eq('SELECT u, (trail_events(trail)).* FROM (SELECT * FROM trails ORDER BY u) AS t',
                  'SELECT * FROM events ORDER BY 1, 2, 3', 'trail_events gives back every event, in order');
SELECT set_eq('SELECT u, trail_length(trail) FROM trails', 'SELECT u, count(*)::int FROM events GROUP BY u', 'trail_length');
SELECT set_eq('SELECT u, trail::text::trail FROM trails', 'TABLE trails', 'trails survive text');
SELECT set_eq($$SELECT u, trail_agg(at AT TIME ZONE 'UTC', event ORDER BY event DESC) FROM events GROUP BY u$$,
              'TABLE trails', 'a timestamptz goes in as UTC, and order does not matter');
SELECT set_eq($$SELECT u, trail_agg(at, event) FILTER (WHERE event % 2 = 0) || trail_agg(at, event) FILTER (WHERE event % 2 <> 0)
                FROM events GROUP BY u$$, 'TABLE trails', '||');
SELECT ok((SELECT trail_union(trail) FROM trails) = (SELECT trail_agg(at, event) FROM events), 'trail_union');
SELECT set_eq(
    $$SELECT u, trail_slice(trail, since, before) FROM trails JOIN (
          SELECT u, (array_agg(at))[2] AS since, (array_agg(at))[4] AS before FROM events GROUP BY u) AS b USING (u)$$,
    $$SELECT u, trail_agg(at, event) FILTER (WHERE (at >= since) IS NOT FALSE AND (at < before) IS NOT FALSE) FROM events JOIN (
          SELECT u, (array_agg(at))[2] AS since, (array_agg(at))[4] AS before FROM events GROUP BY u) AS b USING (u)
      GROUP BY u$$, 'trail_slice');

SELECT is(slice::text, '{2024-01-02 00:00:00=2,2024-01-02 23:00:00=3}', 'bounds ignore the time zone: ' || n)
FROM (SELECT '{2024-01-01 23:00=1,2024-01-02=2,2024-01-02 23:00=3,2024-01-03=4}'::trail AS t) AS t,
     unnest(ARRAY[trail_slice(t, '2024-01-02', '2024-01-03'),
                  trail_slice(t, '2024-01-02 08:00+08', '2024-01-02T19:00:00-05:00'),
                  trail_slice(t, date '2024-01-02', date '2024-01-03'),
                  trail_slice(t, timestamptz '2024-01-02 08:00', timestamptz '2024-01-03 08:00'),
                  trail_slice(trail_slice(t, '2024-01-02', 'infinity'), NULL, date '2024-01-03')])
         WITH ORDINALITY AS s (slice, n);
SELECT is(trail_agg(date '2024-01-02', 1)::text, '{2024-01-02 00:00:00=1}', 'a date goes in as its midnight');
SELECT is(' { 2024-1-2T3:04:05.60Z = 5 , 2024-01-02 08:00+0530=-1 } '::trail::text,
          '{2024-01-02 02:30:00=-1,2024-01-02 03:04:05.6=5}', 'variations of the text');

CREATE TABLE sets AS
SELECT n, ARRAY(SELECT date '1999-11-01' + (random() * (n % 11) ^ (n % 4 + 1) * 3)::int FROM generate_series(1, n % 97 * 2)) AS days
FROM generate_series(0, 400) AS n;
INSERT INTO sets VALUES (401, '{4714-11-24 BC,0001-01-01 BC,5874897-12-31}');
CREATE FUNCTION sorted(date[]) RETURNS date[] RETURN ARRAY(SELECT DISTINCT unnest($1) ORDER BY 1);

SELECT is(count(*) FILTER (WHERE holds), count(*), name)
FROM (SELECT a.days AS a, b.days AS b, a.days::dayset AS s, b.days::dayset AS t, a.n % 9 AS span,
             date '1999-11-01' + a.n % 40 AS today
      FROM sets AS a JOIN sets AS b ON b.n = a.n * 7 % 402) AS pairs,
     LATERAL (VALUES
    ('casts', s::date[] = sorted(a)),
    ('text', s::text::dayset = s AND ('{' || array_to_string(ARRAY(SELECT to_json(d) #>> '{}' FROM unnest(sorted(a)) AS d), ',') || '}') = s::text),
    ('dayset_agg', (SELECT dayset_agg(d) FROM unnest(a || NULL::date) AS d) = s),
    ('dayset_union', (SELECT dayset_union(x) FROM unnest(ARRAY[t, NULL, s]) AS x) = (a || b)::dayset),
    ('= and <>', (s = t) = (sorted(a) = sorted(b)) AND (s <> t) = (sorted(a) <> sorted(b))),
    ('|', s | t = (a || b)::dayset),
    ('&', s & t = ARRAY(SELECT unnest(a) INTERSECT SELECT unnest(b))::dayset),
    ('-', s - t = ARRAY(SELECT unnest(a) EXCEPT SELECT unnest(b))::dayset),
    ('@>', (s @> today) = (today = ANY (a)) AND NOT s @> 'infinity' AND NOT s @> date '-infinity'),
    ('first and last', (dayset_first(s), dayset_last(s)) IS NOT DISTINCT FROM ((sorted(a))[1], (SELECT max(d) FROM unnest(a) AS d))),
    ('count', dayset_count(s) = cardinality(sorted(a)) AND dayset_count(s, '-infinity', 'infinity') = dayset_count(s)),
    ('count between', dayset_count(s, today, today + span * 9 - 1) =
        (SELECT count(DISTINCT d) FROM unnest(a) AS d WHERE d BETWEEN today AND today + span * 9 - 1)),
    ('streak', dayset_streak(s) = (SELECT coalesce(max(days), 0) FROM (
        SELECT count(*) AS days FROM unnest(sorted(a)) WITH ORDINALITY AS u (d, i) GROUP BY d - date '2000-01-01' - i) AS runs)),
    ('is_silent', is_silent(s, today, span) =
        (SELECT count(DISTINCT d) = 1 AND min(d) < today - span FROM unnest(a) AS d WHERE d <= today)),
    ('is_churned', is_churned(s, today, span) =
        (SELECT count(*) > 0 AND max(d) <= today - span FROM unnest(a) AS d WHERE d <= today))
    ) AS laws (name, holds)
GROUP BY name;

SELECT is(ARRAY[is_silent('{2024-01-01}', '2024-01-08'), is_silent('{2024-01-01}', '2024-01-09'),
                is_churned('{2024-01-01}', '2024-01-30'), is_churned('{2024-01-01}', '2024-01-31')],
          '{f,t,f,t}', 'the default spans are 7 and 30 days');
SELECT is(ARRAY[(NULL | s)::text, (s | NULL)::text, (NULL || t)::text, (t || NULL)::text],
          ARRAY[s::text, s::text, t::text, t::text], '| and || pass over NULL')
FROM (SELECT '{2024-01-01}'::dayset AS s, '{2024-01-01=1}'::trail AS t) AS v;

-- A value with any one byte changed is refused, or is just what encoding its contents gives.
CREATE FUNCTION outcome(bytes bytea, type text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    IF type = 'dayset' THEN
        RETURN bytes::dayset::text::dayset::bytea = bytes;
    END IF;
    PERFORM funnel_level(bytes::trail, '1 day', '{1,2,1}');
    RETURN bytes::trail::text::trail::bytea = bytes;
EXCEPTION WHEN data_corrupted THEN
    RETURN 'refused';
END $$;

SELECT is(array_agg(DISTINCT outcome(damaged, type)), '{refused,true}', 'damaged values of ' || type)
FROM ((SELECT 'trail', trail::bytea FROM trails WHERE u % 23 < 4 AND u < 150)
      UNION ALL (SELECT 'dayset', days::dayset::bytea FROM sets WHERE n % 97 < 3 OR n = 401)) AS v (type, bytes),
     generate_series(0, length(bytes) - 1) AS i, unnest('{0,1,16,127,128,255}'::int[]) AS byte,
     unnest(ARRAY[set_byte(bytes, i, byte), substr(bytes, 1, i), bytes || set_byte('\x00', 0, byte)]) AS damaged
GROUP BY type;

SELECT throws_ok(format('SELECT %L::trail', value), '22P02', NULL, 'refused as a trail: ' || value)
FROM unnest(ARRAY['', '{', '{,}', '{2024-01-01}', '{2024-01-01=}', '{2024-01-01=1,}', '{2024-01-01=1}x', '{2023-02-29=1}',
                  '{0000-01-01=1}', '{2024-01-01 24:00=1}', '{2024-01-01 10:00:00.1x=1}', '{2024-01-01 10:00+16=1}',
                  '{294277-01-01=1}', '{4714-11-23 BC=1}', '{2024-01-01=9223372036854775808}', '{infinity=1}']) AS value;
SELECT throws_ok(format('SELECT %L::dayset', value), '22P02', NULL, 'refused as a dayset: ' || value)
FROM unnest(ARRAY['', '2024-01-01', '{2024-13-01}', '{2024-00-01}', '{01/02/2024}', '{24-01-02}', '{5874898-01-01}',
                  '{9999999-01-01}', '{4714-11-23 BC}', '{2024-01-01 B}', '{2024-01-01 2024-01-02}', '{NULL}']) AS value;

SELECT * FROM finish();
