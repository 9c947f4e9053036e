-- Checks, failures, and what they hold up.  Runs that fail are followed by a look at their error.
\ir ../lib/pipeline.sql
\set ON_ERROR_STOP off
SELECT plan(46);

CALL start_over();
SELECT model_define('a', 'SELECT id, amount FROM src WHERE dt = $1');
SELECT model_define('b', 'SELECT sum(amount) AS total FROM a WHERE dt BETWEEN $1 - 1 AND $1');
SELECT model_define('c', 'SELECT sum(total) AS total FROM b', kind => 'table');
SELECT model_define('free', 'SELECT amount FROM src WHERE dt = $1');
SELECT model_define('u', 'SELECT id, amount, dt FROM a WHERE dt = $1', 'upsert', key => '{id}');
SELECT check_define('a', 'positive', 'SELECT id, amount FROM a WHERE dt = $1 AND amount < 0');
SELECT put('src', sept(2), -2);
CALL warehouse_run(sept(1), sept(4));
SELECT is(:'LAST_ERROR_SQLSTATE' || ' ' || :'LAST_ERROR_MESSAGE',
          '23514 could not build w.a for 2024-09-02: check "positive" failed',
          'the failure is raised at the end');
SELECT is(steps(), 'a 1 2:failed 3 4, b 1 2:skipped 3:skipped 4, c 4:skipped, free 1 2 3 4, '
                   'u 1 2:skipped 3:skipped 4:skipped',
          'it skips what depends on it, and the rest goes on');
SELECT is_empty('SELECT FROM a WHERE amount < 0', 'bad rows are never visible');
SELECT results_eq(
    $$SELECT failed_check, detail FROM warehouse_catalog.runs WHERE outcome = 'failed'$$,
    $$VALUES ('positive', E'It returned 1 row:\n(id = 1, amount = -2)')$$, 'the history has its rows');
SELECT results_eq(
    'SELECT state, failed_days, blocked_days FROM warehouse_catalog.status',
    $$VALUES ('failed', 1, 0), ('blocked', 0, 2), ('blocked', 0, 1), ('behind', 0, 0),
             ('blocked', 0, 3)$$, 'the status tells failed from blocked');
CALL warehouse_run(sept(5));
SELECT is(steps(), 'a 2:failed 5, b 5, free 5, u 5:skipped',
          'every run tries the failed day again');
UPDATE src SET amount = 2 WHERE dt = sept(2);
CALL warehouse_run(sept(1));
SELECT is(steps(), 'a 2, b 2 3, c 5, free 2, u 5', 'once it passes, all that waited is built');
SELECT is((SELECT total FROM c), 25::numeric, 'to the right result');

SELECT put('src', sept(3), -3);
CALL warehouse_run(sept(5));
SELECT is((SELECT amount FROM a WHERE dt = sept(3)), 3, 'a failed repair keeps the old rows');
SELECT steps();
SELECT warehouse_forget('a', 'positive');
CALL warehouse_run(sept(5), targets => '{a}');
SELECT is(steps(), 'a 3', 'a check can be forgotten');

CALL start_over();
SELECT model_define('a', 'SELECT 1 / (amount - 2) AS q FROM src WHERE dt = $1');
CALL warehouse_run(sept(1), sept(3));
SELECT is(:'LAST_ERROR_SQLSTATE' || ' ' || :'LAST_ERROR_MESSAGE',
          '22012 could not build w.a for 2024-09-02: division by zero', 'an error keeps its code');
SELECT is(steps(), 'a 1 2:failed 3', 'and fails only its day');

CALL start_over();
SELECT model_define('a', 'SELECT amount FROM src WHERE dt = $1');
SELECT model_define('z', 'SELECT amount FROM src WHERE dt = $1');
SELECT check_define('a', 'agrees', 'SELECT * FROM a WHERE dt = $1 EXCEPT TABLE z');
SELECT check_define('z', 'not empty', 'SELECT WHERE NOT EXISTS (SELECT FROM z WHERE dt = $1)');
CALL warehouse_run(sept(1), targets => '{a}');
SELECT is(steps(), 'z 1, a 1', 'what a check compares with is built first');

-- A check on a table that is not a node.
CALL start_over();
CREATE TABLE arrived AS SELECT sept(n) AS day FROM unnest('{1, 3, 4}'::integer[]) n;
SELECT check_define('src', 'arrived', 'SELECT $1 EXCEPT TABLE arrived');
CREATE VIEW src_view AS TABLE src;
SELECT model_define('a', 'SELECT amount FROM src_view WHERE dt = $1');
SELECT model_define('b', 'SELECT amount FROM a WHERE dt = $1');
SELECT model_define('pair', 'SELECT sum(amount) FROM src WHERE dt BETWEEN $1 - 1 AND $1');
CALL warehouse_run(sept(1), sept(4));
SELECT is(steps(), 'a 1 2:failed 3 4, b 1 2:skipped 3 4, pair 1 2:failed 3:skipped 4',
          'it holds back the days that read the day');
SELECT alike(:'LAST_ERROR_MESSAGE'::text, '%check "arrived" of w.src%', 'and is named');
INSERT INTO arrived VALUES (sept(2));
CALL warehouse_run(sept(4));
SELECT is(steps(), 'a 2, b 2, pair 2 3', 'until the file has arrived');
SELECT check_define('src_view', 'never', 'SELECT 1');
CALL warehouse_run(sept(1), rebuild => '{a}');
SELECT is(steps() || ', ' || states(), 'a 1:failed, a failed, b blocked, pair behind',
          'a view can have checks too');

CALL start_over();
SELECT check_define('src', 'positive', 'SELECT * FROM src WHERE dt = $1 AND amount < 0');
SELECT model_define('whole', 'SELECT sum(amount) FROM src', 'table');
CALL warehouse_run(sept(5));
SELECT steps();
SELECT put('src', sept(2), -2);
CALL warehouse_run(sept(5));
CALL warehouse_run(sept(6));
SELECT is(steps(), 'whole 5:failed 6:failed', 'a table is held back by an old day that it reads');

-- A changed day is checked again, by the column that the check goes by.
CALL start_over();
CREATE TABLE loads AS SELECT amount, dt AS happened, dt FROM src;
SELECT check_define('loads', 'positive', 'SELECT * FROM loads WHERE dt = $1 AND amount < 0');
SELECT model_define('whole', 'SELECT sum(amount) FROM loads', 'table'),
       model_define('m', 'SELECT sum(amount) AS amount FROM loads WHERE happened = $1');
CALL warehouse_run(sept(1), sept(3));
INSERT INTO loads VALUES (-5, sept(1), sept(2));
SELECT steps();
CALL warehouse_run(sept(3));
SELECT is(steps(), 'm 1:failed, whole 3:failed', 'in a source with no partitions too');
UPDATE loads SET amount = abs(amount);
CALL warehouse_run(sept(3));
SELECT is(steps() || ', ' || amounts('m'), 'm 1, whole 3, 6 2 3', 'and is taken in once it passes');

-- The guard against replacing rows with none.
CALL start_over();
SELECT model_define('a', 'SELECT amount FROM src', 'table');
SELECT model_define('b', 'SELECT amount FROM a', 'table');
SELECT model_define('c', 'SELECT amount FROM src', 'table');
CALL warehouse_run(sept(1));
SELECT steps();
DELETE FROM src;
CALL warehouse_run(sept(1));
SELECT is(steps(), 'a 1:failed, c 1:failed', 'it holds for tables that read a source');
CALL warehouse_run(sept(1), rebuild => '{a}', force => true);
SELECT is(steps(), 'a 1, b 1, c 1:failed', 'force lifts it for the tables in rebuild only');
SELECT is((SELECT count(*) FROM b), 0::bigint, 'a model that reads only nodes may become empty');

-- Zippers.
CALL start_over();
SELECT zip_define('z', 'src', '{id}');
SELECT model_define('as_of', 'SELECT amount FROM z WHERE $1 BETWEEN start_dt AND end_dt');
SELECT check_define('z', 'small', 'SELECT * FROM z WHERE start_dt = $1 AND amount > 99');
SELECT put('src', sept(1), 100);
CALL warehouse_run(sept(2), sept(3));
SELECT is(steps(), 'z 1:failed 2:skipped 3:skipped, as_of 2:skipped 3:skipped',
          'a zipper never passes a failed day');
SELECT alike(:'LAST_ERROR_MESSAGE'::text, '%w.z for 2024-09-01: check "small" failed',
             'a first merge is checked for every day that it read');
SELECT is_empty('TABLE z', 'and leaves nothing');
SELECT put('src', sept(1), 1);
CALL warehouse_run(sept(5));
SELECT is(steps(), 'z 5, as_of 2 3 5', 'then it catches up');

SELECT check_define('src', 'positive', 'SELECT * FROM src WHERE dt = $1 AND amount < 0');
UPDATE src SET amount = -6 WHERE dt = sept(6);
CALL warehouse_run(sept(6));
SELECT is(steps(), 'z 6:failed, as_of 6:skipped', 'a held-back day fails while it is the last');
CALL warehouse_run(sept(7), sept(8));
SELECT is(steps(), 'z 6:passed 8, as_of 6 7 8', 'and is a gap once a later day has rows');
SELECT is(states(), 'z failed, as_of blocked', 'which neither it nor its readers call fresh');
SELECT is_empty('SELECT FROM z WHERE amount < 0', 'later merges do not take it in');
SELECT is((SELECT amount FROM as_of WHERE dt = sept(6)), 5, 'the version before it holds');
UPDATE src SET amount = 6 WHERE dt = sept(6);
CALL warehouse_run(sept(8));
SELECT is(steps(), 'z 6, as_of 6 7 8', 'a gap is merged when its check passes');
SELECT is((SELECT amount FROM as_of WHERE dt = sept(6)), 6, 'and its readers follow');

CALL start_over();
SELECT check_define('src', 'positive', 'SELECT * FROM src WHERE dt = $1 AND amount < 0');
UPDATE src SET amount = -1 WHERE dt = sept(1);
DELETE FROM src WHERE dt = sept(4);
SELECT zip_define('z', 'src', '{id}', mode => 'snapshot');
CALL warehouse_run(sept(3));
SELECT results_eq('SELECT amount FROM z ORDER BY 1', 'VALUES (2), (3)',
                  'a first merge leaves out held-back days');
CALL warehouse_run(sept(4));
SELECT is(steps(), 'z 1:passed 3 4:failed', 'an empty snapshot fails');
CALL warehouse_run(sept(5));
SELECT is(steps(), 'z 5', 'until a later day has rows');
CALL warehouse_run(sept(3), sept(5));
SELECT is(steps(), '', 'a gap counts as done');

-- Topics.
CALL start_over();
SELECT topic_define('t', 'src', '{id}', 'dt', '{amount}');
SELECT check_define('src', 'positive', 'SELECT * FROM src WHERE dt = $1 AND amount < 0');
SELECT check_define('t', 'small', 'SELECT * FROM t WHERE amount_total > 10');
UPDATE src SET amount = -1 WHERE dt = sept(1);
CALL warehouse_run(sept(3));
SELECT is(steps(), 't 1:failed 2:skipped 3:skipped', 'a topic is held back by any day that it would read');
UPDATE src SET amount = 1 WHERE dt = sept(1);
CALL warehouse_run(sept(6));
SELECT is(steps(), 't 3 4 5:failed 6:skipped', 'and never passes a failed day');
SELECT is((SELECT amount_total::bigint FROM t), 10::bigint, 'which leaves no trace in it');

-- Nodes that cannot be built.
CALL start_over();
CREATE TABLE gone (LIKE src);
CREATE VIEW v AS TABLE src;
SELECT model_define('a', 'SELECT id, amount FROM v WHERE dt = $1');
SELECT model_define('b', 'SELECT id, amount FROM a WHERE dt = $1');
SELECT model_define('c', 'SELECT id, amount FROM gone WHERE dt = $1');
SELECT model_define('d', 'SELECT id, amount FROM src WHERE dt = $1');
DROP TABLE gone;
CREATE OR REPLACE VIEW v AS TABLE b;
SELECT is(planned(sept(1)), 'a 1:fail, b 1:fail, c 1:fail, d 1', 'the plan foresees them');
CALL warehouse_run(sept(1));
SELECT is(steps(), 'a 1:failed, b 1:failed, c 1:failed, d 1', 'they do not stop the others');
SELECT is((SELECT detail FROM warehouse_catalog.runs WHERE target = 'a'::regclass),
          'w.a reads w.b, which reads w.a.', 'a cycle that a view closed is shown');
SELECT is((SELECT error FROM warehouse_catalog.runs WHERE target = 'c'::regclass),
          'relation "gone" does not exist', 'as is a missing source');
CREATE OR REPLACE VIEW v AS TABLE src;
CREATE TABLE gone (LIKE src);
CALL warehouse_run(sept(2));
SELECT is(steps(), 'a 1 2, b 1 2, c 1 2, d 2', 'mended, they make up their days');

SELECT * FROM finish();
