SELECT no_plan();

SELECT is(to_day(written), '2024-09-23', format('to_day reads %L', written))
FROM unnest(ARRAY['2024-09-23', '2024/09/23', '20240923', '2024-09-23 03:23:57', '2024/9/23 3:23',
                  '2024-09-23T23:59:59.9999999Z', '2024-09-23 00:00:00+08', E' 2024-09-23\r',
                  '2024-09-23 23:00:00 -03:30', '2024-09-23 23:00:00.5 UTC']) written;

SELECT throws_ok(format('SELECT to_day(%L::text)', written), '22007', NULL,
                 format('to_day refuses %L', written))
FROM unnest(ARRAY['03/04/2024', '', 'yesterday', '2023-02-29', '2024-13-01', '2024923', '240923',
                  '2024-09/23', '2024-09-231', '202409231', '2024-09-23 24:00', '2024-09-23 x',
                  '0000-00-00', '2024-09-23 10:00+8', '2024-09', '2024-09-23 10:00 UT', '2024-09-23 10:00 UTC+8']) written;

SELECT throws_ok(format('SELECT to_day(%s)', id), '22007', NULL, format('to_day refuses %s', id))
FROM unnest(ARRAY[0, -20240923, 240923, 20240931, 202409230, 9223372036854775807]) id;

SELECT throws_ok($$SELECT day_id('infinity')$$, '22008', NULL, 'infinity has no day_id');

SET datestyle = 'SQL, DMY';
SELECT is(count(*), 0::bigint, 'every form agrees with to_char, whatever the DateStyle')
FROM (SELECT date '1000-01-01' + n AS day FROM generate_series(0, 3287181, 53) n) days
WHERE day_id(day) <> to_char(day, 'YYYYMMDD')::integer
   OR to_day(day_id(day)) <> day
   OR to_day(to_char(day, 'YYYY-MM-DD')) <> day
   OR to_day(to_char(day, 'YYYY/FMMM/FMDD')) <> day
   OR to_day(to_char(day, 'YYYYMMDD HH24:MI:SS')) <> day;

-- Day columns, trails and daysets share one parser, and PostgreSQL's own is the oracle.
SET timezone = 'UTC';
SELECT is((SELECT at FROM trail_events(format('{%s=1}', written)::trail)),
          regexp_replace(written, '(\.\d{6})\d+', '\1')::timestamptz::timestamp,
          format('a trail reads %L', written))
FROM unnest(ARRAY['2024/09/23', '20240923', '2024/9/23 3:23', '2024-09-23T23:59:59.9999999Z',
                  '2024-09-23 23:00:00 -03:30', '2024-09-23 23:00:00.5 UTC',
                  '0044-03-15 12:00+01 BC', '12024-02-29 01:02:03']) written;

SELECT setseed(0.25);
SELECT is_empty($$
    SELECT day FROM (SELECT date '4714-11-24 BC' + (random() ^ 9 * 2147483493)::int
                     FROM generate_series(1, 20000)
                     UNION ALL VALUES (date '4714-11-24 BC'), ('5874897-12-31')) days (day)
    WHERE format('{%s}', to_json(day) #>> '{}')::dayset::date[] <> ARRAY[day]
       OR ARRAY[day]::dayset::text <> format('{%s}', to_json(day) #>> '{}')
$$, 'any date is read and printed as PostgreSQL does');

SELECT * FROM finish();
