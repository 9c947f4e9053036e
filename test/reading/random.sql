-- Random queries give the same rows when each table is cut down to the days that they are said
-- to read.  Conditions name days well before D and no row is later than D, so that "up to D"
-- leaves nothing out.
\ir ../lib/pipeline.sql
\ir ../lib/readings.sql
\set queries `echo "${QUERIES:-250}"`
\set seed `echo "${SEED:-1}"`
SELECT no_plan();
CALL start_over();
SELECT FROM setseed(:seed / 1e9);
SET timezone = 'America/New_York';
SET jit = off;

CREATE FUNCTION below(n integer) RETURNS integer LANGUAGE sql RETURN floor(random() * n);
CREATE FUNCTION one_of(VARIADIC options text[]) RETURNS text LANGUAGE sql
    RETURN options[1 + below(cardinality(options))];

-- Each has a key, a value and a day column "c" of its own type.  "day" turns that into a date.
CREATE TABLE tables AS
SELECT n, 't' || n AS name, stored, day
FROM generate_series(0, 15) n
JOIN (VALUES (0, 'at::date', 'c'), (1, 'at', 'c::date'), (2, 'day_id(at::date)', 'to_day(c)'),
             (3, 'at::timestamptz', 'c::date'), (4, 'at::date::text', 'to_day(c)'), (5, 'at::date', 'c'))
    AS types (kind, stored, day) ON kind = n % 6;
SELECT format($$CREATE TABLE %I AS SELECT k, v, %s AS c
                FROM (SELECT below(3) AS k, below(5) AS v,
                             CASE WHEN n > 0 THEN '2024-03-20'::timestamp - n / 2 * interval '1 day'
                                                  + below(4) * interval '6 hours' END AS at
                      FROM generate_series(0, 36) n WHERE n = 0 OR below(3) > 0) s$$, name, stored)
FROM tables ORDER BY n \gexec
ANALYZE;
CREATE SEQUENCE next_table MINVALUE 0;

CREATE FUNCTION moved(day text) RETURNS text LANGUAGE sql RETURN format(one_of(
    '%s', '%s', '%s', '%s', '(%s + 1)', '(%s - 2)', '(%s - interval ''30 hours'')::date',
    '(%s + interval ''1 month'' - interval ''1 month'')::date', 'to_day(day_id(%s))'), day);

CREATE FUNCTION test(a text, b text) RETURNS text LANGUAGE sql RETURN format(one_of(
    '%s = %s', '%s = %s', '%s = %s', '%s < %s', '%s <= %s', '%s > %s', '%s >= %s', '%s <> %s',
    '%1$s BETWEEN %2$s - 2 AND %2$s', '%1$s IN (%2$s, %2$s - 3)', '%s - %s BETWEEN -1 AND 1',
    '%1$s NOT IN (%2$s, %2$s - 3)', '%s::text = %s::text', 'day_id(%s) > day_id(%s)',
    '%s IS NOT DISTINCT FROM %s', '%1$s <@ daterange(%2$s - 2, %2$s)',
    'date_trunc(''week'', %s) = date_trunc(''week'', %s)'), moved(a), moved(b));

CREATE FUNCTION relation(depth integer) RETURNS text LANGUAGE sql RETURN '';

-- A condition on the day column "a", and perhaps on "b".
CREATE FUNCTION condition(a text, b text, depth integer) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    inner_name text := 's' || depth;
BEGIN
    RETURN CASE below(CASE WHEN depth > 0 THEN 20 ELSE 11 END)
        WHEN 0 THEN a || ' IS NULL'
        WHEN 1 THEN format('%s < 3', replace(a, '.d', '.v'))
        WHEN 11 THEN format('NOT (%s)', condition(a, b, depth - 1))
        WHEN 12 THEN format('(%s OR %s)', condition(a, b, depth - 1), condition(b, a, depth - 1))
        WHEN 13 THEN format('(%s AND %s)', condition(a, b, depth - 1), condition(b, a, depth - 1))
        WHEN 14 THEN format('(%s AND %s)', condition(a, b, depth - 1), condition(a, b, depth - 1))
        WHEN 15 THEN format('coalesce(%s, %s)', condition(a, b, depth - 1), one_of('true', 'false'))
        WHEN 16 THEN format('%s EXISTS (SELECT FROM %s %s WHERE %s)', one_of('', 'NOT'),
                            relation(depth - 1), inner_name, test(inner_name || '.d', a))
        WHEN 17 THEN format('%s %s (SELECT d FROM %s s)', a, one_of('IN', 'NOT IN', '> ALL', '< ANY'),
                            relation(depth - 1))
        WHEN 18 THEN format('%s = (SELECT %s(d) FROM %s s)', a, one_of('min', 'max'), relation(depth - 1))
        WHEN 19 THEN test(format('coalesce(%s, %s)', a, b), '($1 - 9)')
        ELSE CASE WHEN a <> b AND below(3) > 0 THEN test(a, b) ELSE test(a, '($1 - 9)') END END;
END $$;

-- A subquery with the columns k, v and d.  None uses a table twice.
CREATE OR REPLACE FUNCTION relation(depth integer) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    place bigint;
    kind integer := below(12);
BEGIN
    IF depth <= 0 OR kind = 0 THEN
        place := nextval('next_table');
        RETURN coalesce((SELECT format('(SELECT k, v, %s AS d FROM %s)', day, name) FROM tables WHERE n = place),
                        '(SELECT n AS k, n AS v, $1 - 9 - n AS d FROM generate_series(0, 1) n)');
    END IF;
    RETURN '(' || CASE
        WHEN kind <= 3 THEN format('SELECT * FROM %s a WHERE %s', relation(depth - 1), condition('a.d', 'a.d', depth - 1))
        WHEN kind <= 6 THEN format(
            'SELECT a.k, b.v, %s AS d FROM %s a %s JOIN %s b ON %s AND %s WHERE %s',
            one_of('a.d', 'b.d', 'coalesce(a.d, b.d)', 'greatest(a.d, b.d)'), relation(depth - 1),
            one_of('', 'LEFT', 'RIGHT', 'FULL'), relation(depth - 1), one_of('a.k = b.k', 'a.d = b.d', 'a.d = b.d + 1'),
            CASE below(2) WHEN 0 THEN 'true' ELSE condition('a.d', 'b.d', 0) END,
            CASE below(3) WHEN 0 THEN 'true' WHEN 1 THEN condition('a.d', 'b.d', depth - 1)
                          ELSE condition('b.d', 'a.d', depth - 1) END)
        WHEN kind = 7 THEN format('%s %s %s', relation(depth - 1),
                                  one_of('UNION ALL', 'UNION', 'EXCEPT', 'INTERSECT ALL'), relation(depth - 1))
        WHEN kind = 8 THEN format(
            'SELECT a.k, b.v, %s AS d FROM %s a %s JOIN LATERAL (SELECT %s FROM %s c WHERE %s %s) b ON true',
            one_of('a.d', 'b.d'), relation(depth - 1), one_of('', 'LEFT'),
            one_of('c.v, c.d', 'c.v, a.d', 'count(*)::integer AS v, max(c.d) AS d'), relation(depth - 1),
            condition('c.d', 'a.d', 0), one_of('', 'ORDER BY 1, 2 LIMIT 1'))
        ELSE format(one_of(
            'SELECT 1 AS k, sum(v)::integer AS v, d FROM %s a GROUP BY d',
            'SELECT k, count(*)::integer AS v, d FROM %s a GROUP BY ROLLUP (d, k)',
            'SELECT k, count(*)::integer AS v, min(d) AS d FROM %s a GROUP BY k',
            'SELECT 1 AS k, count(*)::integer AS v, d FROM %s a GROUP BY d HAVING d > $1 - 9',
            'SELECT k, count(*) OVER (PARTITION BY d)::integer AS v, d FROM %s a',
            'SELECT k, count(*) OVER (PARTITION BY k)::integer AS v, d FROM %s a',
            'SELECT DISTINCT ON (d) * FROM %s a ORDER BY d, k, v',
            'SELECT DISTINCT ON (k, v) * FROM %s a ORDER BY k, v, d',
            'SELECT * FROM %s a ORDER BY v, k, d LIMIT 12',
            'SELECT k, v, CASE WHEN v < 2 THEN d ELSE d - 1 END AS d FROM %s a',
            'WITH c AS %s SELECT x.k, y.v, x.d FROM c x JOIN c y ON y.d = x.d - 1'), relation(depth - 1))
        END || ')';
END $$;

-- The day that a description such as "D - 3" names, or NULL if it is not exact.
CREATE FUNCTION named_day(words text, day date) RETURNS date LANGUAGE sql
    RETURN day + replace(substring(words, '^D( [-+] \d+)$'), ' ', '')::integer;

CREATE FUNCTION cut_down(reads text, day date) RETURNS text LANGUAGE sql AS $$
    SELECT 'WITH ' || string_agg(format(
               '%s AS MATERIALIZED (SELECT * FROM w.%1$s WHERE coalesce(%s BETWEEN %L AND %L, %L))', name, t.day,
               coalesce(named_day(coalesce(span[1], span[3]), $2), '-infinity'),
               coalesce(named_day(coalesce(span[2], span[3]), $2), 'infinity'),
               span IS NULL OR said ~ 'up to|unreadable|every day'), ', ')
    FROM string_to_table(reads, '; ') said
    JOIN tables t ON name = split_part(said, ':', 1),
    regexp_match(replace(said, ' or unreadable', ''), '^\w+: c (?:on some days )?(?:(?:from (.*)|up) to (.*)|on (.*))$') span
    WHERE said !~ ','
$$;

CREATE FUNCTION rows_of(query text, day date) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    result text;
BEGIN
    EXECUTE format('SELECT array_agg(q ORDER BY q::text) FROM (%s) q', query) INTO result USING day;
    RETURN result;
END $$;

-- PostgreSQL refuses a FULL JOIN whose condition it has reduced to something that it cannot join by.
CREATE FUNCTION can_be_planned(query text) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('EXPLAIN SELECT count(*) FROM (%s) q', query) USING date '2024-03-20';
    RETURN true;
EXCEPTION WHEN feature_not_supported THEN
    RETURN false;
END $$;

CREATE TABLE trials AS
SELECT n, format('SELECT * FROM %s a WHERE %s', relation(1 + below(3) + 0 * setval('next_table', 0, false)::integer),
                 condition('a.d', 'a.d', 1)) AS query
FROM generate_series(1, :queries) n;
DELETE FROM trials WHERE NOT can_be_planned(query);
ALTER TABLE trials ADD reads text, ADD whole text, ADD cut text;
UPDATE trials SET reads = reads(query);
UPDATE trials SET whole = rows_of(query, '2024-03-20'),
                  cut = rows_of(concat_ws(' ', cut_down(reads, '2024-03-20'), query), '2024-03-20');

SELECT is_empty('SELECT query, reads FROM trials WHERE whole IS DISTINCT FROM cut LIMIT 3',
                'no query needs a row that it is not said to read');
SELECT cmp_ok(count(*) FILTER (WHERE whole IS NOT NULL AND reads ~ 'c (on|from) D - '), '>', count(*) / 5,
              'many of the queries have rows, and leave days out')
FROM trials;

SELECT * FROM finish();
