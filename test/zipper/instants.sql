-- Instant grain, from a change log.
\ir ../lib/zipper.sql
SELECT no_plan();

CREATE FUNCTION spans() RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    RETURN (SELECT string_agg(format('%s[%s,%s)', val, to_char(start_dt, 'FMDD"d"FMHH24"h"'),
                                     to_char(nullif(end_dt, '9999-12-31'), 'FMDD"d"FMHH24"h"')), ' ' ORDER BY id, start_dt)
            FROM zip);
END
$$;

CALL fresh($$changed_at => 'at', grain => 'instant', deleted_column => 'gone'$$,
           'id int, val text, at timestamp, dt date, gone boolean');
SELECT col_type_is('zip', 'start_dt', 'timestamp without time zone');
INSERT INTO src VALUES (1, 'b', d(1) + time '12:00', d(1)), (1, 'a', d(1) + time '08:00', d(1)),
                       (1, 'b', d(1) + time '15:00', d(1)), (1, 'b', d(2) + time '09:00', d(2));
SELECT is(merged(1) || spans(), '(1,1,0,1)a[1d8h,1d12h) b[1d12h,)', 'every change is a version, in any row order');
SELECT is(merged(2), '(0,0,0,1)');

INSERT INTO src VALUES (1, NULL, d(3) + time '01:00', d(3), true), (1, 'b', d(3) + time '02:00', d(3), false);
SELECT is(merged(3) || spans(), '(1,0,1,0)a[1d8h,1d12h) b[1d12h,3d1h) b[3d2h,)', 'a key is deleted and returns');

INSERT INTO src VALUES (1, 'c', d(1) + time '20:00', d(4));
SELECT is(merged(4) || spans(), '(0,2,0,0)a[1d8h,1d12h) b[1d12h,1d20h) c[1d20h,2d9h) b[2d9h,3d1h) b[3d2h,)',
          'a late row lasts until a repeat that was never stored');

INSERT INTO src VALUES (1, 'c', d(1) + time '20:00', d(5));
SELECT is(merged(5), '(0,0,0,1)', 'a row that is delivered again is harmless');
UPDATE src SET val = 'x' WHERE dt = d(5);
SELECT throws_like('SELECT merged(5)', '%conflicting rows for key (id)=(1) on 2024-01-01 20:00:00');

DELETE FROM src WHERE dt = d(2);
UPDATE src SET at = at + '1 hour' WHERE dt = d(5);
SELECT is(merged(5), '(0,1,0,0)', 'a late row is placed among days that have gone');
SELECT is(inexact_from, NULL, 'exactly, as it ends before the first of their rows') FROM warehouse_catalog.zipper_definitions
WHERE target::oid = 'zip'::regclass;
UPDATE src SET at = NULL WHERE dt = d(5);
SELECT throws_ok('SELECT merged(5)', '22004', 'column "at" of "src" is NULL where a day is needed');

SELECT is(zip_rollback('zip', d(1), force => true)::text || spans(), '(2,1)a[1d8h,1d12h) b[1d12h,1d20h) c[1d20h,1d21h) x[1d21h,)',
          'a rollback cuts at the end of the day');

CALL fresh($$changed_at => 'at', grain => 'instant'$$, 'id int, val text, at text, dt int');
INSERT INTO src VALUES (1, 'a', '2024/01/01 08:00:00', 20240101), (1, 'a', '2024-01-02T03:00:00+02:00', 20240101),
                       (1, 'b', '20240102 00:00:00', 20240102);
SELECT is(merged(1) || merged(2) || spans(), '(1,0,0,1)(0,2,0,0)a[1d8h,2d0h) b[2d0h,2d1h) a[2d1h,)',
          'times may be text, and after their day');

CALL fresh($$changed_at => 'at', grain => 'instant'$$, 'id int, val text, at timestamp, dt date',
           'CREATE TABLE zip (id int, val text, start_dt timestamp(0), end_dt timestamp(0), UNIQUE (id, start_dt))');
INSERT INTO src VALUES (1, 'b', d(1) + time '08:00:00.3', d(1)), (1, 'a', d(1) + time '08:00:00.1', d(1)),
                       (1, 'c', d(1) + time '23:59:59.6', d(1));
SELECT is(merged(1) || merged(1) || spans(), '(1,1,0,1)(0,0,0,3)b[1d8h,2d0h) c[2d0h,)',
          'times are rounded as the bounds round them, and the last of a second wins');
INSERT INTO src VALUES (1, 'x', d(1) + time '08:00:00.2', d(2)), (1, 'd', d(2) + time '00:00:00.4', d(2));
SELECT is(merged(2) || spans(), '(0,1,0,1)b[1d8h,2d0h) d[2d0h,)', 'also when they come on different days');

-- At 01:00 UTC the clocks in Paris go from 03:00 back to 02:00.
SET timezone = 'Europe/Paris';
CALL fresh($$changed_at => 'at', grain => 'instant'$$, 'id int, val text, at text, dt date');
INSERT INTO src SELECT 1, val, '2024-10-27T' || at || 'Z', '2024-10-27'
FROM (VALUES ('a', '00:30'), ('b', '01:00'), ('c', '01:10'), ('d', '02:00')) changes (val, at);
SELECT FROM zip_merge('zip', '2024-10-27');
SELECT results_eq('SELECT val, start_dt::time FROM zip ORDER BY start_dt',
                  $$VALUES ('a', time '02:30'), ('c', '02:59:59.999999'), ('d', '03:00')$$,
                  'local bounds keep changes in order when the clocks go back');

SELECT * FROM finish();
