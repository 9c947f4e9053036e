-- History is never replaced by worse, or invented; topics, rollbacks and retention.
\ir ../lib/pipeline.sql
SELECT no_plan();

-- A copy of a live table.
CALL start_over();
CREATE TABLE live AS SELECT 1 AS id, 100 AS amount;
CREATE TABLE copy (LIKE src) PARTITION BY RANGE (dt);
SELECT put('copy', current_date - 3, 3);
SELECT model_define('copy', 'TABLE live');
SELECT model_define('reader', 'SELECT amount FROM copy WHERE dt = $1');
SELECT zip_define('z', 'live', '{id}', mode => 'snapshot');
CALL warehouse_run(current_date - 3, current_date - 1, rebuild => '{copy}');
SELECT is(steps(), 'copy -3:left -2:left -1, reader -3 -2 -1, z -3:left -2:left -1',
          'a backfill copies the live table for yesterday only');
SELECT results_eq('SELECT amount FROM reader ORDER BY dt', 'VALUES (3), (100)',
                  'old days keep their rows, and none is invented');
SELECT alike(last_reason('copy', current_date - 3), '%picture of the present%', 'the run says why');
SELECT is(planned(), '', 'a day that was left is not owed');
CALL warehouse_run(current_date - 2, rebuild => '{copy}', force => true);
SELECT is(steps(), 'copy -2, reader -2', 'force lifts the rule for those in rebuild');

CALL start_over();
CREATE TABLE live AS SELECT 1 AS id, 100 AS amount;
SELECT model_define('labelled', 'SELECT *, day_id($1) AS dt FROM live');
SELECT model_define('picked', 'SELECT *, $1 AS dt FROM live WHERE EXISTS (SELECT WHERE $1 > sept(1))');
CALL warehouse_run(current_date - 2, current_date - 1);
SELECT is(steps(), 'labelled -2:left -1, picked -2 -1', 'a copy that only labels its rows is live too');

-- A foreign table.
CALL start_over();
CREATE EXTENSION file_fdw SCHEMA w;
CREATE SERVER files FOREIGN DATA WRAPPER file_fdw;
SELECT current_setting('data_directory') || '/remote.csv' AS path \gset
COPY (SELECT amount, dt FROM src WHERE dt <> sept(2) UNION ALL SELECT 0, current_date - 1) TO :'path';
CREATE FOREIGN TABLE remote (amount integer, dt date) SERVER files OPTIONS (filename :'path');
SELECT model_define('pull', 'SELECT * FROM remote WHERE dt = $1');
CALL warehouse_run(sept(1), sept(2));
SELECT is(steps(), 'pull 1 2', 'an old day is pulled once');
COPY (SELECT -amount, dt FROM src UNION ALL SELECT 0, current_date - 1) TO :'path';
CALL warehouse_run(sept(1), rebuild => '{pull}');
SELECT is(steps(), 'pull 1:left', 'and not again');
CALL warehouse_run(sept(2));
SELECT is(steps(), 'pull 2', 'unless it had no rows');
CALL warehouse_run(sept(1), rebuild => '{pull}', force => true);
SELECT is((SELECT sum(amount) FROM pull), -3::bigint, 'or is forced');
CALL warehouse_run(ago(1));
CALL warehouse_run(ago(1), rebuild => '{pull}');
SELECT is(steps(), 'pull 1 -1 -1', 'yesterday may be pulled again');

-- Retention.
CALL start_over();
SELECT model_define('day', 'SELECT sum(amount) AS total FROM src WHERE dt = $1');
SELECT model_define('three', 'SELECT sum(amount) AS total FROM src WHERE dt BETWEEN $1 - 2 AND $1');
CALL warehouse_run(sept(2), sept(6));
SELECT steps();
SELECT partition_retain('src', 7, sept(10));
CALL warehouse_run(sept(1), sept(2), rebuild => '{day}', targets => '{day}');
SELECT is(steps(), 'day 1 2:left', 'a day that an input has lost is left, if it was built');
SELECT is((SELECT kept_days FROM warehouse_catalog.status LIMIT 1), 1, 'and else does not count as fresh');
SELECT is((SELECT total FROM day WHERE dt = sept(2)), 2::bigint, 'the summary is kept');
SELECT is(last_reason('day', sept(2)), 'the rows of w.src for 2024-09-02 have expired', 'and why');
SELECT put('src', sept(3), 30);
CALL warehouse_run(sept(6));
SELECT is(steps(), 'day 3, three 3:left 4:left 5', 'so is a sum that has lost part of its window');
SELECT partition_retain('day', 5, sept(10));
SELECT put('src', sept(4), 40);
CALL warehouse_run(sept(4), targets => '{day}', rebuild => '{day}');
SELECT is(steps(), 'day 4:left', 'a day that the node has lost does not come back');
CALL warehouse_run(sept(4), rebuild => '{day}', targets => '{day}', force => true);
SELECT is((SELECT total FROM day WHERE dt = sept(4)), 40::bigint, 'unless it is forced');

CALL start_over();
SELECT model_define('month', $$
    SELECT sum(amount) FROM src WHERE to_char(dt, 'YYYYMM') = to_char($1, 'YYYYMM') AND dt - $1 <= 0$$);
SELECT model_define('late', 'SELECT amount FROM src WHERE dt - $1 = 0 AND amount > 10');
CALL warehouse_run(sept(6));
SELECT steps(), partition_retain('src', 7, sept(10)), put('src', sept(6), 60);
CALL warehouse_run(sept(6));
SELECT is(steps(), 'late 6, month 6:left', 'only the day whose window holds expired days is left');
SELECT is((SELECT sum FROM month), 21::bigint, 'and keeps the days that have gone');

CALL start_over();
SELECT model_define('u', 'SELECT id, amount FROM src WHERE dt = $1 AND amount < 3', 'upsert', key => '{id}');
CALL warehouse_run(sept(1), sept(4));
SELECT steps(), partition_retain('src', 7, sept(10)), put('src', sept(1), 0);
CALL warehouse_run(sept(4));
SELECT is(steps(), 'u 1', 'an upsert takes a correction from before a day that has gone');
SELECT is((SELECT amount FROM u), 2, 'without undoing that day');

-- Maintenance keeps what readers need.
CALL start_over();
SELECT put('src', current_date, 0);
CREATE VIEW oldest AS SELECT min(dt) - sept(0) AS n FROM src;
SELECT partition_define('src', keep_days => 1);
SELECT is(warehouse_catalog.first_needed_day('src'), NULL, 'no reader, no need');
SELECT model_define('pair', 'SELECT sum(amount) FROM src WHERE dt BETWEEN $1 - 1 AND $1');
CALL partition_maintain();
SELECT is((TABLE oldest), 1, 'a reader that has built nothing keeps all');
CALL warehouse_run(sept(1), sept(3));
CALL partition_maintain();
SELECT is((TABLE oldest), 3, 'the window of the day after its newest is kept');
CALL warehouse_run(sept(4), sept(7));
SELECT put('src', sept(5), 50);
CALL partition_maintain();
SELECT is((TABLE oldest), 4, 'a stale day is kept');
SELECT check_define('pair', 'not the sixth', 'SELECT WHERE $1 = sept(6)');
\set ON_ERROR_STOP off
CALL warehouse_run(sept(8), sept(10));
\set ON_ERROR_STOP on
CALL partition_maintain();
SELECT is((TABLE oldest), 5, 'a failed day is kept');
SELECT warehouse_forget('pair', 'not the sixth');
CALL warehouse_run(sept(10));
CALL partition_maintain();
SELECT is((TABLE oldest), 10, 'until it is built');

-- A topic and its readers.
CALL start_over();
SELECT topic_define('t', 'src', '{id}', 'dt', '{amount}', '{2}');
SELECT model_define('r', 'SELECT amount_last_2d AS amount, $1 AS dt FROM t');
SELECT model_define('s', 'SELECT amount + amount_total AS amount FROM r, t WHERE dt = $1');
SELECT model_define('after', 'SELECT amount FROM s WHERE dt = $1');
SELECT model_define('now', 'TABLE t', 'table');
SELECT is(planned(sept(1), sept(2)), 't 2, r 1 2, s 1 2, after 1 2, now 2', 'the plan');
CALL warehouse_run(sept(1), sept(3));
SELECT is(steps(), 't 3, r 1 2 3, s 1 2 3, after 1 2 3, now 3', 'a topic is merged in one step');
SELECT is(amounts('after'), '2 6 11', 'and each day of a reader sees the topic of that day');
SELECT put('src', sept(2), 20);
CALL warehouse_run(sept(4), targets => '{r}');
SELECT is(steps() || ', ' || amounts('r'), 't 4, r 2 3 4, 1 21 23 7', 'a correction reaches past days');
SELECT topic_define('t', 'src', '{id}', 'dt', '{amount}', '{2, 3}');
CALL warehouse_run(sept(4), targets => '{t}');
SELECT is((SELECT amount_last_3d::integer FROM t), 27, 'a topic that was defined anew is merged');
SELECT steps(), topic_merge('t', sept(6));
CALL warehouse_run(sept(5), targets => '{r}');
SELECT is(steps() || ', ' || amounts('r'), 'r 5, 1 21 23 7 9', 'a reader may lag behind its topic');
SELECT is((SELECT amount_last_2d::integer FROM t), 11, 'which stays on its own day');

-- Direct calls.
CALL start_over();
SELECT zip_define('z', 'src', '{id}');
SELECT model_define('as_of', 'SELECT amount FROM z WHERE $1 BETWEEN start_dt AND end_dt');
SELECT model_define('versions', 'SELECT count(*) FROM z', 'table');
SELECT zip_merge('z', sept(3));
CALL warehouse_run(sept(1), sept(5));
SELECT is(steps(), 'z 5, as_of 1 2 3 4 5, versions 5', 'days merged by hand are not merged again');
SELECT zip_rollback('z', sept(3));
CALL warehouse_run(sept(3));
SELECT is(steps(), 'as_of 4:skipped 5:skipped, versions 5', 'stale days wait for their inputs');
CALL warehouse_run(sept(5));
SELECT is(steps(), 'z 5, as_of 4 5, versions 5', 'and are built after them');
INSERT INTO src VALUES (1, 2, sept(2));
CALL warehouse_run(sept(5), targets => '{as_of}');
SELECT is(steps(), 'z 2', 'a merge that changes nothing makes nothing stale');

CALL start_over();
SELECT zip_define('z', 'src', '{id}', overwrite => '{amount}');
SELECT model_define('current', 'SELECT amount FROM z', 'table');
CALL warehouse_run(sept(1));
SELECT put('src', sept(1), 7);
CALL warehouse_run(sept(1));
SELECT is((TABLE current), 7, 'a table follows a zipper''s overwrite columns');

CALL start_over();
DELETE FROM src;
SELECT zip_define('z', 'src', '{id}');
SELECT model_define('as_of', 'SELECT count(*) FROM z WHERE $1 BETWEEN start_dt AND end_dt');
CALL warehouse_run(sept(1), sept(2));
INSERT INTO src VALUES (1, 1, sept(1));
CALL warehouse_run(sept(2));
SELECT is((SELECT sum(count) FROM as_of), 2::numeric, 'a late first file reaches the readers');

CALL start_over();
CREATE TABLE z AS
SELECT 1 AS id, 77 AS amount, sept(3) AS start_dt, date '9999-12-31' AS end_dt;
SELECT zip_define('z', 'src', '{id}');
SELECT is(planned(sept(1), sept(4)), 'z 4', 'an adopted zipper is merged through its last change');

SELECT * FROM finish();
