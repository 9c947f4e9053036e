-- Which days a merge reads, what it counts, and its guards.
\ir ../lib/zipper.sql
SELECT no_plan();

CALL fresh();
INSERT INTO src VALUES (1, 'a', d(1)), (1, 'a', d(3));
SELECT is(merged(3), '(1,0,0,1)', 'a repeat is not stored');
INSERT INTO src VALUES (1, 'b', d(2));
SELECT is(merged(2), '(0,2,0,0)', 'a late day changes the key, and the next day changes it back');
SELECT is(history(), '1:a[1,1] 1:b[2,2] 1:a[3,]');
UPDATE src SET val = 'a' WHERE dt = d(2);
SELECT is(merged(2), '(0,1,0,0)', 'a correction');
SELECT is(history(), '1:a[1,]', 'joins the versions again');
UPDATE src SET val = 'b';
SELECT is(merged(1), '(0,1,0,0)', 'the first day again, with another value');
SELECT is(history(), '1:b[1,]', 'leaves no empty period');

CALL fresh();
INSERT INTO src VALUES (1, 'a', d(1)), (1, 'a', d(3)), (2, 'x', d(4));
SELECT is(merged(4), '(2,0,0,1)');
INSERT INTO src VALUES (1, 'b', d(2)), (2, 'x', d(5));
SELECT is(merged(5), '(0,2,0,1)', 'a late file heals by itself');
SELECT is(history(), '1:a[1,1] 1:b[2,2] 1:a[3,] 2:x[4,]');
INSERT INTO src VALUES (3, 'y', d(5));
SELECT is(merged(6), '(1,0,0,0)', 'so do late rows of the newest merged day');
SELECT is(merged_through, d(5), 'an empty day does not count as merged') FROM warehouse_catalog.zippers;
SELECT is(merged(6, force => true), '(0,0,0,0)');
SELECT is(merged_through, d(6), 'unless it is forced') FROM warehouse_catalog.zippers;

CALL fresh();
INSERT INTO src VALUES (1, 'a', d(1)), (2, 'a', d(40));
SELECT is(merged(40), '(2,0,0,0)');
INSERT INTO src VALUES (3, 'a', d(10)), (4, 'a', d(11));
SELECT results_eq($$SELECT problem, detail FROM zip_check('zip')$$,
                  $$VALUES ('unread rows', 'public.src holds 1 rows for 2024-01-10, and 0 were read'),
                           ('unread rows', 'public.src holds 1 rows for 2024-01-11, and 0 were read')$$,
                  'zip_check finds late files');
SELECT is(merged(41), '(2,0,0,0)', 'and the next merge takes them in, however old');

CALL fresh();
INSERT INTO src VALUES (1, 'a', d(1)), (2, 'a', d(1)), (1, 'a', d(3)), (2, 'b', d(3));
SELECT is(merged(3), '(2,1,0,1)');
DELETE FROM src WHERE dt = d(3) AND id = 2;
SELECT is(merged(3), '(0,0,0,1)', 'a version whose row has left the source stays');
INSERT INTO src VALUES (1, 'b', d(2));
SELECT is(merged(2), '(0,2,0,0)', 'a change before such a day is merged');
SELECT throws_like('SELECT zip_rollback(''zip'', d(0))', '%cannot be merged again',
                   'a rollback that could not be replayed is refused');
SELECT is(zip_rollback('zip', d(2))::text, '(2,2)', 'the newest day can always be rolled back');
SELECT is(merged(3), '(0,1,0,0)');
SELECT is(history(), '1:a[1,1] 1:b[2,2] 1:a[3,] 2:a[1,]', 'which retracts the version');

TRUNCATE zip;
SELECT is(merged(2), '(2,1,0,0)', 'an emptied table starts over');

SELECT throws_like($$SELECT zip_merge('zip', current_date + 2)$$, '%it is after tomorrow');
SELECT lives_ok($$SELECT zip_merge('zip', current_date + 2, force => true)$$);
SELECT throws_ok($$SELECT zip_merge('zip', 'infinity', force => true)$$, '22008');
SELECT throws_ok($$SELECT zip_merge('zip', '9999-12-31', force => true)$$, '22008');

CALL fresh();
INSERT INTO src VALUES (1, 'a', current_date - 1), (1, 'b', current_date);
SELECT is(zip_merge('zip')::text, '(1,0,0,0)', 'the day defaults to yesterday');

CALL fresh($$mode => 'snapshot'$$);
INSERT INTO src SELECT 2, 'x', d(n) FROM generate_series(1, 4) n;
INSERT INTO src VALUES (1, 'a', d(1)), (1, 'a', d(4));
SELECT is(merged(1) || merged(2) || merged(3) || merged(4), '(2,0,0,0)(0,0,1,1)(0,0,0,1)(1,0,0,1)',
          'a key that is absent closes once, and may return');
SELECT is(history(), '1:a[1,1] 1:a[4,] 2:x[1,]');
SELECT throws_ok('SELECT merged(5)', 'P0002', '"src" has no rows for 2024-01-05', 'an empty snapshot is refused');
INSERT INTO src VALUES (1, 'a', d(7)), (2, 'x', d(7));
SELECT is(merged(7), '(0,0,0,2)', 'but is a gap inside a catch-up');
INSERT INTO src VALUES (1, 'b', d(5));
SELECT is(merged(5), '(0,1,1,0)', 'a late snapshot');
SELECT is(history(), '1:a[1,1] 1:a[4,4] 1:b[5,6] 1:a[7,] 2:x[1,4] 2:x[7,]', 'holds until the next merged day');
SELECT is(merged(8, force => true), '(0,0,2,0)', 'force closes every key');

CALL fresh($$mode => 'snapshot'$$);
INSERT INTO src SELECT id, 'a', d(n) FROM (VALUES (1, 20), (2, 10), (3, 1), (4, 19), (5, 9)) v (n, keys),
                                          generate_series(1, keys) id;
SELECT is(merged(2), '(20,0,10,10)', 'a snapshot may close half of the keys');
SELECT is(merged(3), '(0,0,9,1)', 'or fewer than ten');
SELECT throws_ok('SELECT merged(5)', '22000', 'the snapshot of 2024-01-05 would close 10 of the 19 open keys in "zip"');
INSERT INTO src SELECT 1, 'a', d(n) FROM generate_series(6, 20) n;
SELECT throws_like('SELECT merged(20)', 'the snapshot of 2024-01-05 would close 10 of the 19 %',
                   'also inside a long catch-up');
SELECT is(merged(5, force => true), '(18,0,10,10)');

-- With no day column, the whole source is the day.
DROP TABLE zip, src;
CREATE TABLE src AS SELECT 1 AS id, 'a' AS val;
SELECT is(zip_merge(zip_define('zip', 'src', '{id}', mode => 'snapshot'), d(1))::text, '(1,0,0,0)');
UPDATE src SET val = 'b';
SELECT is(merged(3) || merged(4), '(0,1,0,0)(0,0,0,1)');
SELECT is(history(), '1:a[1,2] 1:b[3,]');
SELECT throws_like('SELECT merged(2)', '%which is merged through 2024-01-04');
SELECT throws_like('SELECT zip_rollback(''zip'', d(1))', '%cannot be merged again');
SELECT is(zip_rollback('zip', d(1), force => true)::text, '(1,1)');
SELECT is(merged(2), '(0,1,0,0)');

-- A live table, whose rows move to the day of their last change.
DROP TABLE zip, src;
CREATE TABLE src AS SELECT id, 'a' AS val, d(1) + time '10:00' AS updated FROM generate_series(1, 2) id;
SELECT is(zip_merge(zip_define('zip', 'src', '{id}', changed_at => 'updated'), d(1))::text, '(2,0,0,0)');
UPDATE src SET val = 'b', updated = d(2) WHERE id = 1;
SELECT is(merged(2), '(0,1,0,0)');
SELECT is(history(), '1:a[1,1] 1:b[2,] 2:a[1,]');
SELECT is_empty($$SELECT * FROM zip_check('zip')$$);

SELECT results_eq(
    $$SELECT day, row_count FROM warehouse_catalog.ledger WHERE target = 'zip'::regclass ORDER BY day$$,
    $$VALUES (d(1), 2::bigint), (d(2), 1)$$,
    'the ledger has both days');

SELECT * FROM finish();
