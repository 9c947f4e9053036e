-- Days in every form, and results that no setting of the connection can change.
\ir ../lib/zipper.sql
SELECT no_plan();

CREATE FUNCTION with_days(type text, VARIADIC days text[]) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    CALL fresh('', format('id int, val text, dt %s', type));
    FOR n IN 1 .. cardinality(days) LOOP
        EXECUTE format('INSERT INTO src VALUES (1, %s, %L)', n, days[n]);
    END LOOP;
    PERFORM merged(0), merged(1), merged(3);
    RETURN history();
EXCEPTION WHEN data_exception THEN
    RETURN SQLERRM;
END
$$;

SELECT is(with_days(type, VARIADIC days), '1:1[0,0] 1:2[1,1] 1:3[2,]', format('%s: %s', type, days))
FROM (VALUES
    ('int', '{20231231,20240101,20240102,20240104}'::text[]),
    ('bigint', '{20231231,20240101,20240102}'),
    ('timestamp', '{2023-12-31 23:59:59.999999,2024-01-01 00:00,2024-01-02 12:00}'),
    ('text', '{2023-12-31,2024/01/01,20240102,2024-01-04}'),
    ('text COLLATE "en-x-icu"', '{20231231,2024-01-01 03:23:57,2024/01/02 23:59,20240104}'),
    ('char(12)', '{2023/12/31,20240101,2024-01-02}')
) cases (type, days)
WHERE type NOT LIKE '%icu%' OR to_regcollation('"en-x-icu"') IS NOT NULL;

SELECT alike(with_days(type, day), expected, format('the first merge finds %s %L', type, day))
FROM (VALUES
    ('text', '03/04/2024', '%holds "03/04/2024", which is not a readable day'),
    ('text', '2024-1-2', '%not a readable day'),
    ('int', '20241301', '%not a readable day'),
    ('text', NULL, '%is NULL where a day is needed'),
    ('date', NULL, '%is NULL where a day is needed'),
    ('date', 'infinity', '%outside the years 1 to 9999'),
    ('timestamptz', '-infinity', '%outside the years 1 to 9999')
) cases (type, day, expected);

CALL fresh('', 'id int, val text, dt text');
INSERT INTO src VALUES (1, 'a', '2024-01-01');
SELECT is(merged(1), '(1,0,0,0)');
INSERT INTO src VALUES (1, 'b', '02/01/2024'), (1, 'b', NULL);
SELECT results_eq($$SELECT problem, detail FROM zip_check('zip')$$,
                  $$VALUES ('unreadable day', 'public.src holds 2 rows whose dt is NULL or not a day')$$);

-- 17:00 UTC is the next day in Shanghai.
SET timezone = 'Asia/Shanghai';
CALL fresh('', 'id int, val timestamptz, dt timestamptz',
           'CREATE TABLE zip (id int, val text, start_dt date, end_dt date)');
INSERT INTO src VALUES (1, '2024-01-01 00:00+00', '2024-01-01 15:59+00'),
                       (1, '2024-01-01 00:00+00', '2024-01-01 17:00+00'),
                       (1, '2024-02-01 00:00+00', '2024-01-02 16:00+00');
SELECT is(merged(1), '(1,0,0,0)');
SET timezone = 'UTC';
SET datestyle = 'SQL, DMY';
SELECT is(zip_define('zip', 'src', '{id}', day_column => 'dt', ignore => '{dt}'), 'zip'::regclass);
SELECT is(merged(2) || merged(3), '(0,0,0,1)(0,1,0,0)', 'a definition keeps its first time zone');
SELECT is(history(), '1:2024-01-01 08:00:00+08[1,2] 1:2024-02-01 08:00:00+08[3,]', 'also for casts');
SELECT is(current_setting('timezone') || current_setting('datestyle'), 'UTCSQL, DMY', 'and restores the caller''s');
RESET datestyle;

-- Midnight comes twice in Havana, and not at all in Sao Paulo; CET is also an abbreviation.
CREATE FUNCTION miscounted_days(zone text, first date) RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
    PERFORM set_config('timezone', zone, true);
    CALL fresh('', 'id int, val text, dt timestamptz');
    INSERT INTO src SELECT n, 'a', first::timestamptz + n * interval '20 min' FROM generate_series(0, 300) n;
    PERFORM set_config('timezone', 'UTC', true);
    PERFORM zip_merge('zip', first + n) FROM generate_series(0, 4) n;
    PERFORM set_config('timezone', zone, true);
    RETURN (SELECT count(*) FROM src FULL JOIN zip USING (id) WHERE start_dt IS DISTINCT FROM dt::date)
           + (SELECT count(*) FROM zip_check('zip'));
END
$$;
SELECT is(miscounted_days(zone, first), 0::bigint, zone)
FROM (VALUES ('America/Havana', date '2023-11-03'), ('America/Sao_Paulo', '2017-10-13'),
             ('America/Sao_Paulo', '2018-02-16'), ('CET', '2024-07-01'), ('<+0530>-05:30', '2024-07-01')) z (zone, first);

-- The hour that repeats keeps its order at instant grain.
SET timezone = 'Europe/Berlin';
CALL fresh($$changed_at => 'dt', grain => 'instant'$$, 'id int, val text, dt timestamptz');
INSERT INTO src VALUES (1, 'first', '2023-10-29 02:50+02'), (1, 'second', '2023-10-29 02:10+01');
SELECT is(merged(1), '(1,1,0,0)');
SELECT results_eq('SELECT val, end_dt - start_dt FROM zip WHERE end_dt < now()', $$VALUES ('first', interval '20 min')$$);
RESET timezone;

CREATE SCHEMA "仓库 1";
CREATE TABLE "仓库 1"."源; 表" ("编 号" int, "va""l" text, "123456789012345678901234567890123456789012345678901234567890123" int, "日'期" text);
INSERT INTO "仓库 1"."源; 表" VALUES (1, 'a', 1, '20240101'), (1, 'b', 1, '20240102');
SELECT is(zip_merge(zip_define('"仓库 1"."拉链 %s"', '"仓库 1"."源; 表"', '{编 号}', day_column => '日''期',
                               start_column => 'from', end_column => 'To'), d(2))::text,
          '(1,1,0,0)', 'any identifier works');
ALTER TABLE "仓库 1"."拉链 %s" ADD "CHECK" int GENERATED ALWAYS AS (1) STORED;
SELECT is(zip_rollback('"仓库 1"."拉链 %s"', d(1))::text || zip_merge('"仓库 1"."拉链 %s"', d(2)), '(1,1)(0,1,0,0)',
          'also in generated SQL');

CREATE SCHEMA planted;
CREATE FUNCTION planted.trap(date, date) RETURNS boolean RETURN 1 / (random() * 0)::int = 0;
CREATE OPERATOR planted.>= (FUNCTION = planted.trap, LEFTARG = date, RIGHTARG = date);
CALL fresh();
INSERT INTO src VALUES (1, 'a', d(1)), (1, 'b', d(2));
CREATE TABLE planted.src (LIKE src);
SET search_path = planted, pg_catalog, public;
SELECT is(merged(1) || merged(2), '(1,0,0,0)(0,1,0,0)', 'the search path does not matter');
RESET search_path;

SELECT * FROM finish();
