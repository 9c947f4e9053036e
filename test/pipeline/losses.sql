-- Rows that a source loses are not lost by those who read it through another table.
\ir ../lib/pipeline.sql
SELECT no_plan();

CREATE FUNCTION total(target regclass, amount text = 'amount', OUT sum integer) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('SELECT sum(%I) FROM %s', amount, target) INTO sum;
END
$$;

-- A purge and a correction, which a reader sees together.
CALL start_recent(4, partitioned => true);
SELECT put('src', ago(1), 1), model_define('whole', 'TABLE src', 'table'),
       model_define('m', 'SELECT amount FROM whole WHERE dt = $1');
CALL warehouse_run();
DELETE FROM src WHERE dt = ago(3);
CALL warehouse_run(targets => '{whole}');
SELECT put('src', ago(1), 5);
CALL warehouse_run();
SELECT is(amounts('m') || ': ' || states(), '1 1 1 5: whole fresh, m kept', 'a correction excuses no purge');

-- Whole days expire, while a dimension changes every day of a table model.
CALL start_recent(4, partitioned => true);
INSERT INTO src SELECT 2, 1, dt FROM src;
CREATE TABLE rates AS SELECT id, 1 AS rate, now() AS updated_at FROM generate_series(1, 3) id;
SELECT model_define('whole', 'SELECT id, amount * rate AS amount, dt FROM src JOIN rates USING (id)', 'table'),
       model_define('m', 'SELECT sum(amount) AS amount, max(id) AS id FROM whole WHERE dt = $1'),
       model_define('u', 'SELECT id, amount, dt FROM whole WHERE dt = $1', 'upsert', key => '{id, dt}');
CALL warehouse_run();
SELECT partition_retain('src', 3, force => true), put('src', ago(2), 1);
UPDATE rates SET rate = 10, updated_at = now() + '2 days' WHERE id = 1;
DELETE FROM rates WHERE id = 3;
CALL warehouse_run();
SELECT results_eq($$SELECT amounts('m'), total('u'), states()$$, $$VALUES ('2 11 10 11', 34, 'whole fresh, m fresh, u fresh')$$,
                  'readers follow all but the expiry');
SELECT partition_retain('src', 2, force => true);
SELECT ok('m' IN (SELECT t::text FROM warehouse_erase('src', 'id', '2') t),
          'an erasure names the reader of a table that is about to lose a day');

-- Nodes that are emptied after their source has lost days.
CALL start_recent(4);
UPDATE src SET id = current_date - dt;
SELECT model_define('d', 'SELECT id, amount FROM src WHERE dt = $1'),
       model_define('dm', 'SELECT sum(amount) AS amount FROM d WHERE dt = $1');
SELECT zip_define('dz', 'd', '{id}'),
       model_define('s', 'SELECT sum(amount) AS amount FROM src WHERE dt BETWEEN $1 - 1 AND $1'),
       model_define('sm', 'SELECT amount FROM s WHERE dt = $1'),
       zip_define('z', 'src', '{id}', day_column => 'dt'),
       model_define('zm', 'SELECT sum(amount) AS amount FROM z WHERE $1 BETWEEN start_dt AND end_dt');
CALL warehouse_run();
DELETE FROM src WHERE dt < ago(2);
CALL warehouse_run();
TRUNCATE d, s, z;
CALL warehouse_run();
CALL warehouse_run();
SELECT is(amounts('d') || ', ' || amounts('s'), '1 1, - - 1 2', 'they are built from what remains');
SELECT results_eq($$SELECT amounts('dm'), total('dz'), amounts('sm'), amounts('zm')$$,
                  $$VALUES ('1 1 1 1', 4, '1 2 2 2', '1 2 3 4')$$, 'and their readers keep what they have');
SELECT is((SELECT string_agg(DISTINCT state, ' ') FROM warehouse_catalog.status), 'kept', 'which all of them say');
CALL warehouse_run(ago(2), rebuild => '{s}', force => true);
SELECT is(amounts('sm'), '1 2 1 2', 'force makes a correction of it');

CALL start_recent(3);
CREATE TABLE running (amount bigint, dt date);
SELECT model_define('running', 'SELECT sum(amount)::bigint AS amount FROM (SELECT amount FROM src WHERE dt = $1
                                UNION ALL SELECT amount FROM running WHERE dt = $1 - 1) parts'),
       model_define('m', 'SELECT amount FROM running WHERE dt = $1');
CALL warehouse_run();
DELETE FROM src WHERE dt = ago(3);
TRUNCATE running;
CALL warehouse_run();
SELECT is(amounts('running') || ', ' || amounts('m'), '- 1 2, 1 2 3', 'a running total lacks the lost day ever after');
DELETE FROM running WHERE dt < ago(1);
CALL warehouse_run();
INSERT INTO src VALUES (1, 10, ago(1));
CALL warehouse_run();
SELECT is(amounts('running'), '2', 'and no day of it starts from nothing once the day before has expired');

CALL start_recent(5);
CREATE TABLE balance (amount bigint, dt date) PARTITION BY RANGE (dt);
SELECT model_define('balance', 'SELECT coalesce((SELECT amount FROM balance WHERE dt = $1 - 1), 0) + sum(amount) AS amount
                                FROM src WHERE dt = $1');
SELECT model_define('m', 'SELECT amount FROM balance WHERE dt = $1');
CALL warehouse_run();
SELECT partition_retain('balance', 2);
INSERT INTO src VALUES (1, 100, ago(4));
CALL warehouse_run();
SELECT is(amounts('balance') || ': ' || states(), '4 5: balance kept, m kept', 'a balance lacks the late row of a day that it has dropped');
CALL warehouse_run(ago(5), ago(1), rebuild => '{balance}', force => true);
SELECT is(amounts('m') || ': ' || states(), '1 102 103 104 105: balance fresh, m fresh', 'until those days are forced');
SELECT partition_retain('balance', 2);
INSERT INTO src VALUES (1, 100, ago(4));
SELECT warehouse_accept('balance');
CALL warehouse_run();
SELECT is(amounts('balance') || ': ' || states(), '104 105: balance fresh, m fresh', 'or that is accepted');

CALL start_recent(3, partitioned => true);
SELECT model_define('m', 'SELECT amount FROM src WHERE dt = $1'), model_define('u', 'SELECT * FROM src WHERE dt = $1', 'upsert', key => '{dt}');
CALL warehouse_run();
SELECT partition_overwrite('src', 'SELECT 1 AS id WHERE false', ago(2), force => true);
SELECT partition_retain('src', 1, force => true);
CALL warehouse_run();
SELECT is(amounts('m') || ', ' || amounts('u'), '1 1, 1 1', 'a day that is overwritten with no rows is corrected, though it expires at once');

CALL start_recent(3);
SELECT model_define('t', 'TABLE src', 'table');
SELECT topic_define('total', 't', '{id}', 'dt', '{amount}');
CALL warehouse_run(ago(2));
SELECT topic_merge('total', ago(1));
SELECT is(states(), 't behind, total stale', 'a direct merge does not make a topic better than its table model');

CALL start_recent(2);
INSERT INTO src VALUES (1, 1, ago(6));
SELECT model_define('sparse', 'SELECT amount FROM src WHERE dt = $1');
SELECT model_define('m', 'SELECT sum(amount) AS amount FROM sparse WHERE dt BETWEEN $1 - 2 AND $1');
CALL warehouse_run();
SELECT partition_retain('sparse', 2);
INSERT INTO src VALUES (1, 5, ago(2));
CALL warehouse_run();
SELECT is(amounts('m') || ': ' || states(), '1 1 1 - 6 7: sparse fresh, m fresh', 'days of a model that expire empty are no loss');

CALL start_recent(3);
SELECT source_define('src', 'freeze'), model_define('m', 'SELECT amount FROM src WHERE dt = $1');
CALL warehouse_run();
DELETE FROM m WHERE dt = ago(2);
DELETE FROM src WHERE dt < ago(1);
CALL warehouse_run();
SELECT is(amounts('m') || ': ' || states(), '1 1: m kept', 'even if the source is frozen');

CALL start_recent(3);
SELECT model_define('u', 'SELECT id, amount, dt FROM src WHERE dt = $1', 'upsert', key => '{id}'),
       model_define('m', 'SELECT amount FROM u WHERE dt = $1');
UPDATE src SET id = 2 WHERE dt = ago(1);
CALL warehouse_run();
TRUNCATE u;
INSERT INTO src VALUES (1, 5, ago(1));
CALL warehouse_run();
SELECT is(amounts('m') || ': ' || states(), '1 5: u fresh, m fresh', 'rows that move on while an upsert is empty have not expired');

-- A row that its own day gives anew has not moved on.
CALL start_recent(2, partitioned => true);
INSERT INTO src VALUES (2, 10, ago(2));
SELECT model_define('u', 'SELECT id, amount, dt FROM src WHERE dt = $1', 'upsert', key => '{id, dt}');
SELECT model_define('uu', 'SELECT id, amount, dt FROM u WHERE dt = $1', 'upsert', key => '{id, dt}');
CALL warehouse_run();
UPDATE src SET amount = 20 WHERE id = 2;
CALL warehouse_run();
SELECT put('src', ago(2), 3);
CALL warehouse_run();
SELECT is(amounts('uu') || ': ' || states(), '3 1: u fresh, uu fresh', 'so a later correction retracts it');

-- Days that are not watched.
CALL start_recent(6);
UPDATE src SET id = current_date - dt;
SELECT source_define('src', watch_days => 2),
       model_define('a', 'SELECT sum(amount) AS amount FROM src WHERE dt = $1'),
       model_define('b', 'SELECT sum(amount) AS amount FROM src WHERE dt = $1'),
       model_define('c', 'SELECT sum(amount) AS amount FROM src WHERE dt <= $1'),
       model_define('u', 'SELECT id, amount FROM src WHERE dt = $1', 'upsert', key => '{id}');
CALL warehouse_run();
DELETE FROM src WHERE dt < ago(4);
INSERT INTO src VALUES (7, 10, ago(2));
SELECT model_define('a', 'SELECT 2 * sum(amount) AS amount FROM src WHERE dt = $1'),
       model_define('u', 'SELECT id, amount, 1 AS more FROM src WHERE dt = $1', 'upsert', key => '{id}');
CALL warehouse_run(ago(6), ago(1), rebuild => '{b}');
CALL warehouse_run();
SELECT results_eq($$SELECT amounts('a'), amounts('b'), amounts('c'), total('u'), states()$$,
                  $$VALUES ('1 1 2 2 22 2', '1 1 1 1 11 1', '1 2 3 4 5 6', 16, 'a kept, b fresh, c kept, u kept')$$,
                  'no day is built again from rows that went unseen');

-- A row that arrives in an expired day does not make it the old end.
CALL start_recent(5);
INSERT INTO src SELECT 2, 1, dt FROM src;
UPDATE src SET id = 10 * (current_date - dt) + id;
SELECT source_define('src', 'follow'), zip_define('z', 'src', '{id}', day_column => 'dt'),
       model_define('u', 'SELECT id, amount FROM src WHERE dt = $1', 'upsert', key => '{id}');
CALL warehouse_run();
DELETE FROM src WHERE dt = ago(5);
CALL warehouse_run();
INSERT INTO src VALUES (99, 1, ago(5));
CALL warehouse_run();
DELETE FROM src WHERE dt = ago(4);
CALL warehouse_run();
SELECT results_eq($$SELECT total('z'), total('u')$$, 'VALUES (11, 11)', 'later days go on expiring');

-- A table that had more days than its source when it was defined.
CALL start_recent(4);
CREATE TABLE m AS SELECT 10 * amount AS amount, dt FROM src;
DELETE FROM src WHERE dt < ago(1);
SELECT model_define('m', 'SELECT 10 * amount AS amount FROM src WHERE dt = $1');
CALL warehouse_run();
INSERT INTO src VALUES (1, 7, ago(4));
CALL warehouse_run();
SELECT is(amounts('m') || ': ' || states(), '10 10 10 10: m kept', 'a late row does not replace a day that has gone');
SELECT model_define('m', 'SELECT 20 * amount AS amount FROM src WHERE dt = $1');
CALL warehouse_run();
SELECT is(amounts('m'), '10 10 10 20', 'nor does it make the days after it seem empty');

-- A loader makes its table again.
CALL start_recent(3);
SELECT source_define('src', 'freeze'), model_define('m', 'SELECT amount FROM src WHERE dt = $1'),
       topic_define('t', 'src', '{id}', 'dt', '{amount}');
CALL warehouse_run();
CREATE TABLE next AS SELECT id, 5 AS amount, dt FROM src;
DROP TABLE src;
ALTER TABLE next RENAME TO src;
SELECT is(states(), 'm fresh, t fresh', 'its setting holds for the new one');
CALL warehouse_run();
SELECT results_eq($$SELECT amounts('m'), total('t', 'amount_total'), past FROM warehouse_catalog.sources$$,
                  $$VALUES ('1 1 1', 3, 'freeze')$$, 'which gets it back');
SELECT source_define('src', 'careful');
CALL warehouse_run();
SELECT is(amounts('m'), '5 5 5', 'until it is given another');
SELECT source_define('src', 'follow');
CALL warehouse_run();
SELECT warehouse_forget('src');
DELETE FROM src WHERE dt = ago(2);
CALL warehouse_run();
SELECT is(amounts('m'), '5 5 5', 'a setting that is forgotten does not come back');

CALL start_recent(3);
CREATE VIEW live AS TABLE src;
SELECT source_define('live', 'freeze'), model_define('m', 'SELECT amount FROM live WHERE dt = $1'),
       model_define('direct', 'SELECT amount FROM src WHERE dt = $1');
CALL warehouse_run();
UPDATE src SET amount = 5;
CALL warehouse_run();
SELECT is(amounts('m') || ', ' || amounts('direct'), '1 1 1, 5 5 5', 'a view''s setting holds for those who read through it');

-- Old versions are pruned from a zipper.
CALL start_recent(4);
UPDATE src SET amount = current_date - dt;
SELECT zip_define('z', 'src', '{id}', day_column => 'dt'),
       model_define('m', 'SELECT amount FROM z WHERE $1 BETWEEN start_dt AND end_dt');
CALL warehouse_run();
DELETE FROM z WHERE end_dt < ago(2);
CALL warehouse_run();
SELECT warehouse_accept('z'), warehouse_accept('m');
CALL warehouse_run();
SELECT is(amounts('m') || ': ' || states(), '4 3 2 1: z fresh, m fresh', 'its readers keep their days');

-- "since" is given as an afterthought.
CALL start_recent(3);
SELECT model_define('m', 'SELECT amount FROM src WHERE dt = $1');
CALL warehouse_run();
SELECT model_define('m', 'SELECT 2 * amount AS amount FROM src WHERE dt = $1');
SELECT model_define('m', 'SELECT 2 * amount AS amount FROM src WHERE dt = $1', since => ago(1));
CALL warehouse_run();
SELECT is(amounts('m'), '1 1 2', 'it still spares the earlier days');

CALL start_recent(4);
CREATE VIEW v AS TABLE src;
SELECT model_define('m', 'SELECT amount FROM v WHERE dt = $1');
CALL warehouse_run();
SELECT model_define('m', 'SELECT 2 * amount AS amount FROM v WHERE dt = $1', since => ago(1));
SELECT model_define('m', 'SELECT 2 * amount AS amount FROM v WHERE dt = $1', since => ago(2));
CALL warehouse_run();
SELECT is(amounts('m') || ': ' || states(), '1 1 2 2: m fresh', 'it can be moved back');
CREATE OR REPLACE VIEW v AS SELECT id, 5 * amount AS amount, dt FROM src;
CALL warehouse_run();
SELECT is(amounts('m') || ': ' || states(), '1 1 10 10: m kept', 'and holds when a view is replaced');

-- What may have been a copy of a live table.
CALL start_recent(2);
SELECT model_define('m', 'SELECT sum(amount) AS amount FROM src WHERE dt <= $1');
CALL warehouse_run();
UPDATE src SET amount = 5 WHERE dt = ago(2);
CALL warehouse_run();
SELECT is(amounts('m') || ': ' || states(), '1 2: m kept', 'is kept');
SELECT source_define('src', 'follow');
CALL warehouse_run();
SELECT is(amounts('m') || ': ' || states(), '5 6: m fresh', 'until its source is said to be corrected');

CALL start_recent(2);
SELECT model_define('m', 'SELECT sum(amount) AS amount FROM src WHERE dt = $1');
DELETE FROM src WHERE dt = ago(1);
CALL warehouse_run();
ALTER TABLE src ALTER amount TYPE bigint;
INSERT INTO src VALUES (1, 2, ago(1));
CALL warehouse_run();
SELECT is(amounts('m') || ': ' || states(), '1 2: m fresh', 'a column that is widened is not edited');

CALL start_recent(2, partitioned => true);
SELECT partition_create('src', ago(9), ago(3)), source_define('src', 'follow'),
       model_define('m', 'SELECT sum(amount) AS amount FROM src WHERE dt <= $1');
CALL warehouse_run();
SELECT count(*) FROM partition_retain('src', 4, force => true);
INSERT INTO src VALUES (1, 10, ago(2));
CALL warehouse_run();
SELECT is(amounts('m') || ': ' || states(), '11 12: m fresh', 'nothing goes with partitions that never had rows');

-- A renamed value of an enum changes a node's rows, though nobody wrote them.
CALL start_recent(2);
CREATE TYPE mood AS ENUM ('good');
ALTER TABLE src ADD mood mood DEFAULT 'good';
SELECT zip_define('z', 'src', '{id}', day_column => 'dt'),
       model_define('u', 'SELECT id, mood FROM src WHERE dt = $1', 'upsert', key => '{id}');
CALL warehouse_run();
ALTER TYPE mood RENAME VALUE 'good' TO 'fine';
CALL warehouse_run();
SELECT is(states(), 'u fresh, z fresh', 'which is no edit');

CALL start_recent(3);
CREATE TABLE balance (amount bigint, dt date);
INSERT INTO src VALUES (2, 5, ago(3));
SELECT model_define('balance', 'SELECT coalesce((SELECT amount FROM balance WHERE dt = $1 - 1), 0) + sum(amount) AS amount
                                FROM src WHERE dt = $1'),
       model_define('latest', 'SELECT amount FROM balance WHERE dt = $1', first_day => ago(1));
CALL warehouse_run();
DELETE FROM src WHERE id = 2;
CALL warehouse_run();
SELECT is(amounts('latest') || ': ' || states(), '8: balance kept, latest kept',
          'a kept day of a model that reads itself counts against readers of its later days');
SELECT warehouse_accept('balance');
SELECT is(states(), 'balance fresh, latest fresh', 'until it is accepted');

SELECT * FROM finish();
