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

SELECT * FROM finish();
