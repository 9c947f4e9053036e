-- Change logs and snapshots as Debezium, Canal and dbt write them.
\ir ../lib/zipper.sql
SELECT no_plan();
SET client_min_messages = error;

-- Such as '1:a[01 08:00,02 00:00)'.
CREATE FUNCTION instants() RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    RETURN (SELECT string_agg(format('%s:%s[%s,%s)', id, val, to_char(start_dt, 'DD HH24:MI'),
                                     to_char(nullif(end_dt, '9999-12-31'), 'DD HH24:MI')), ' ' ORDER BY id, start_dt)
            FROM zip);
END
$$;

\set log 'id int, val text, at timestamp, pos int, dt date'
CREATE VIEW tied (id, val, at, pos, dt) AS
VALUES (1, 'new', d(1) + time '09:00', 7, d(1)), (1, 'paid', d(1) + time '09:00', 8, d(1)),
       (1, 'sent', d(1) + time '15:00', 9, d(1));

CALL fresh($$changed_at => 'at', grain => 'instant', sequence => '{pos}'$$, :'log');
INSERT INTO src TABLE tied;
SELECT is(merged(1) || instants(), '(1,1,0,1)1:paid[01 09:00,01 15:00) 1:sent[01 15:00,)', 'sequence breaks a tie');

CALL fresh($$changed_at => 'at', ignore => '{pos}'$$, :'log');
INSERT INTO src TABLE tied;
SELECT is(merged(1) || history(), '(1,0,0,2)1:sent[1,]', 'rows that tie but lose their day are no conflict');
DELETE FROM src WHERE val = 'sent';
SELECT lives_ok($$SELECT zip_rollback('zip', d(0))$$);
SELECT throws_like('SELECT merged(1)', '%conflicting rows%', 'a tie for last is one');

CALL fresh($$deleted_column => 'op', deleted_values => '{d,t}'$$, 'id int, val text, op char(2), dt date');
INSERT INTO src VALUES (1, 'a', 'c', d(1)), (1, NULL, 'd', d(2)), (1, 'b', NULL, d(3)), (1, NULL, 't', d(4));
SELECT is(merged(4) || history(), '(2,0,2,0)1:a[1,1] 1:b[3,3]', 'deleted_values name the deletions');

CALL fresh($$partial => '{body}', placeholder => '?'$$, 'id int, val text, body text, dt date');
INSERT INTO src VALUES (1, 'a', 'long', d(1)), (1, 'b', '?', d(3)), (2, 'a', '?', d(1)), (2, 'a', NULL, d(3));
SELECT is(merged(3) || history(value => 'val || body'), '(2,1,0,1)1:along[1,2] 1:blong[3,] 2:[1,]',
          'a placeholder is as before, and NULL if nothing came before');
INSERT INTO src VALUES (1, 'a', 'short', d(2));
SELECT is(merged(3) || history(value => 'val || body'), '(0,2,0,1)1:along[1,1] 1:ashort[2,2] 1:bshort[3,] 2:[1,]',
          'a late value reaches later placeholders');

CALL fresh($$partial => '{body}', overwrite => '{body}'$$, 'id int, val text, body text, dt date');
INSERT INTO src VALUES (1, 'a', 'x', d(1)), (1, 'b', 'y', d(2)), (1, 'c', NULL, d(3));
SELECT is(merged(2) || merged(3) || history(value => 'val || body'), '(1,1,0,0)(0,1,0,0)1:ay[1,1] 1:by[2,2] 1:cy[3,]',
          'it does not overwrite a value');

CALL fresh($$first_start => '2023-12-31'$$);
INSERT INTO src VALUES (1, 'a', d(3)), (1, 'b', d(4));
SELECT is(merged(4) || history(), '(1,1,0,0)1:a[0,3] 1:b[4,]', 'a first version starts on first_start');
INSERT INTO src VALUES (1, 'c', d(2));
SELECT ok(merged(4) IS NOT NULL AND history() = '1:c[0,2] 1:a[3,3] 1:b[4,]', 'and an earlier row takes its place');

CALL fresh($$mode => 'snapshot', max_gap_days => 7$$);
INSERT INTO src VALUES (1, 'a', d(1));
SELECT model_define('nightly', 'SELECT val FROM zip WHERE $1 BETWEEN start_dt AND end_dt');
CALL warehouse_run(d(1));
CALL warehouse_run(d(2));
CALL warehouse_run(d(3), d(7));
SELECT is(string_agg(val, '' ORDER BY dt), 'aaaaaaa', 'readers go on while no snapshot is due') FROM nightly;
SELECT throws_ok('SELECT merged(8)', 'P0002', NULL, 'one that is due must come');
INSERT INTO src VALUES (1, 'b', d(6));
CALL warehouse_run(d(1), d(8));
SELECT is(string_agg(val, '' ORDER BY dt), 'aaaaabbb', 'and one that comes early is followed') FROM nightly;
DROP TABLE nightly;

CALL fresh($$mode => 'snapshot', changed_at => 'at', grain => 'instant'$$, 'id int, val text, at timestamp, dt date');
INSERT INTO src VALUES (1, 'a', d(1) + time '08:00', d(1)), (2, 'x', d(1) + time '09:00', d(1)),
                       (1, 'b', d(1) + time '20:00', d(2)),
                       (1, 'b', d(1) + time '20:00', d(3)), (2, 'x', d(1) + time '09:00', d(3));
SELECT is(merged(3) || instants(), '(3,1,1,1)1:a[01 08:00,01 20:00) 1:b[01 20:00,) 2:x[01 09:00,02 00:00) 2:x[03 00:00,)',
          'snapshots at instant grain: a key closes, and returns with its old time, at the start of the day');

DROP TABLE zip, src;
CREATE TABLE src (id int, val text, at timestamp);
CREATE TABLE zip (LIKE src, start_dt timestamp, end_dt timestamp, dbt_is_deleted text);
INSERT INTO zip VALUES (1, 'a', d(1), d(1), d(2) + time '02:00', 'False'), (1, 'a', d(1), d(2) + time '02:00', NULL, 'True'),
                       (2, 'x', d(1), d(1), NULL, 'False');
INSERT INTO src VALUES (1, 'a', d(3) + time '09:00');
PREPARE adopt AS
SELECT zip_define('zip', 'src', '{id}', changed_at => 'at', mode => 'snapshot', grain => 'instant', open_end => NULL);
SELECT throws_like('adopt', '%dbt''s records of deletions', 'a table with records of deletions is refused');
DELETE FROM zip WHERE dbt_is_deleted = 'True';
SELECT lives_ok('adopt', 'until they are removed');
SELECT is(merged(3) || instants(), '(1,0,1,0)1:a[01 00:00,02 02:00) 1:a[03 09:00,) 2:x[01 00:00,03 00:00)');

SELECT throws_like(format('CALL fresh(%L, %L)', arguments, :'log'), message, arguments)
FROM (VALUES ($$deleted_values => '{d}'$$, '%needs a deleted_column'),
             ($$deleted_column => 'pos', deleted_values => '{d}'$$, 'invalid input syntax for type integer%'),
             ($$placeholder => '?'$$, '%in "partial"'),
             ($$partial => '{val}', mode => 'snapshot'$$, '%needs mode ''changes'''),
             ($$partial => '{id}'$$, '%both "key" and "partial"'),
             ($$sequence => '{id}'$$, '%both "key" and "sequence"'),
             ($$sequence => '{lsn}'$$, '%"lsn"%does not exist'),
             ($$max_gap_days => 7$$, '%needs mode ''snapshot'''),
             ($$max_gap_days => 0, mode => 'snapshot'$$, '%at least 1'),
             ($$first_start => '9000-01-01'$$, '%in the future')) v (arguments, message);

SELECT * FROM finish();
