-- paths against a walk through each user's rows.
SELECT no_plan();
SELECT setseed(0.375);
SET jit = off;

-- Names are prefixes of each other, longer than a token's tag, empty, and unlike in bytes and in any language.
CREATE TABLE events AS
SELECT nullif(u, 7) AS u, nullif((random() * (2 + u % 40))::bigint, 11) AS at, random() * 10 AS luck,
       (ARRAY['a', 'a', 'B', 'ab', '', 'é', repeat('long ', 80)])[(random() * 7.2)::int] AS name, (random() * 12)::int AS code
FROM generate_series(1, 600) AS u, generate_series(0, u % 13);

CREATE FUNCTION paths_oracle(event text, starts text, depth integer, gap bigint) RETURNS path_cell[] LANGUAGE plpgsql AS $$
DECLARE
    cells path_cell[];
BEGIN
    EXECUTE format($sql$
        WITH RECURSIVE ordered AS (
            SELECT u, at, name, starts, row_number() OVER (PARTITION BY u ORDER BY at, name) AS n
            FROM (SELECT u, at, (%s)::text COLLATE "C" AS name, %s AS starts FROM events) AS named
            WHERE u IS NOT NULL AND at IS NOT NULL AND name IS NOT NULL),
        walk AS (
            (SELECT DISTINCT ON (u) u, n, at, ARRAY[name] AS path FROM ordered WHERE starts ORDER BY u, n)
            UNION ALL
            SELECT u, next.n, next.at, CASE name WHEN path[cardinality(path)] THEN path ELSE path || name END
            FROM walk JOIN ordered AS next USING (u)
            WHERE next.n = walk.n + 1 AND cardinality(path) < $1 AND (next.at - walk.at > $2) IS NOT TRUE)
        SELECT coalesce(array_agg((path, users)::path_cell ORDER BY users DESC, path), '{}')
        FROM (SELECT path, count(DISTINCT u) AS users FROM walk GROUP BY path) AS counted$sql$, event, starts)
    INTO cells USING depth, gap;
    RETURN cells;
END $$;

CREATE FUNCTION paths_of(at text, event text, starts text, depth integer, gap text) RETURNS path_cell[] LANGUAGE plpgsql AS $$
DECLARE
    cells path_cell[];
BEGIN
    EXECUTE format('SELECT paths(u, %s, %s, %s, %s, %L) FROM events', at, event, starts, depth, gap) INTO cells;
    RETURN cells;
END $$;

SELECT cmp_ok(cardinality(paths_oracle('name', 'luck < 4', 32, NULL)), '>', 300, 'the sample has many paths');

SELECT is(paths_of('at', 'name', starts, depth, gap::text), paths_oracle('name', starts, depth, gap),
          format('from %s, to depth %s, with gap %L', starts, depth, gap))
FROM unnest(ARRAY['true', 'luck < 4', $$name = 'ab'$$, 'nullif(luck < 5, true)']) AS starts,
     (VALUES (1, NULL), (3, 0), (4, 3), (32, 5), (32, NULL)) AS limits (depth, gap);

-- In byte order 10 comes before 9.  Codes and enums are remembered, and there are more codes than fit.
CREATE TYPE screen AS ENUM ('search', 'home', 'a name of more than eight bytes');
SELECT is(paths_of('at', event, 'luck < 6', 4, '6'), paths_oracle(event, 'luck < 6', 4, 6), 'events as ' || event)
FROM unnest(ARRAY['code', '(luck * 1000)::bigint << 32', 'code > 5', '(enum_range(NULL::screen))[code % 4]', 'code / 4.0',
                  'name::char(5)', 'name::varchar', '(code % 2, code % 3)', $$'constant'$$]) AS event;

SELECT is(paths_of(at, 'name', 'luck < 4', 5, '3 days'), paths_oracle('name', 'luck < 4', 5, 3), 'times as ' || at)
FROM unnest(ARRAY[$$date '1999-12-20' + at::int$$, $$timestamp '1999-12-20' + at * interval '24 h'$$,
                  $$timestamptz '2024-03-01' + at * interval '24 h'$$]) AS at;

SELECT is(paths(1, at, name, true, 9, 5), '{"({a},1)","(\"{a,b}\",1)"}', 'a skipped repeat ends a pause, and a NULL event does not')
FROM (VALUES (0, 'a'), (5, 'a'), (10, 'b'), (15, NULL), (20, 'c')) AS v (at, name);

SELECT is(max(cardinality(path)), 32, 'a path may have 32 events')
FROM unnest((SELECT paths(1, n, n, true, 32, NULL) FROM generate_series(1, 40) AS n));

SELECT * FROM finish();
