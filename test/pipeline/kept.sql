-- History is kept where building again would destroy it, and such a table does not say "fresh".
\ir ../lib/pipeline.sql
SELECT no_plan();

-- Rows that leave for no known reason.
CALL start_recent(4);
INSERT INTO src VALUES (2, 10, ago(3));
SELECT model_define('m', 'SELECT sum(amount) AS amount FROM src WHERE dt = $1');
SELECT model_define('r', 'SELECT amount FROM m WHERE dt = $1');
CALL warehouse_run();
DELETE FROM src WHERE id = 2;
SELECT is(states(), 'm kept, r kept', 'the status sees a loss before any run');
SELECT steps();
CALL warehouse_run();
SELECT is(steps() || amounts('m'), '1 11 1 1', 'the day is left');
SELECT results_eq('SELECT kept_days, detail FROM warehouse_catalog.status LIMIT 1',
    $$VALUES (1, format('%1$s: w.src has 1 row for %1$s, and had 2 when it was read. To leave it so, SELECT warehouse_accept(''w.m''); '
                        'to build it from what is there, CALL warehouse_run(''%1$s'', rebuild => ARRAY[''w.m''], force => true)',
                        ago(3)))$$, 'and the detail names both ways out');
INSERT INTO src VALUES (2, 10, ago(3));
CALL warehouse_run();
SELECT is(steps() || states(), 'm fresh, r fresh', 'rows that come back need no build');

DELETE FROM src WHERE id = 2;
SELECT warehouse_accept('m', ago(4));
SELECT is(states(), 'm kept, r kept', 'accepting goes only through the day given');
SELECT warehouse_accept('m');
CALL warehouse_run();
SELECT is(amounts('m') || ', ' || states(), '1 11 1 1, m fresh, r fresh', 'an accepted day counts as fresh');
UPDATE src SET amount = 2 WHERE dt = ago(3);
SELECT is(states(), 'm kept, r kept', 'until its input changes again');
CALL warehouse_run(ago(3), rebuild => '{m}');
SELECT is(amounts('m'), '1 11 1 1', '"rebuild" alone does not give it up');
CALL warehouse_run(ago(3), rebuild => '{m}', force => true);
SELECT is(amounts('r') || ', ' || states(), '1 2 1 1, m fresh, r fresh', '"force" does, and readers follow');
DELETE FROM src WHERE dt = ago(2);
CALL warehouse_run(ago(2), rebuild => '{src}', force => true);
SELECT is(amounts('r') || ', ' || states(), '1 2 - 1, m fresh, r fresh', 'as does forcing the source');

-- Expiry, by whatever hand.
CALL start_recent(6, true);
SELECT model_define('three', 'SELECT sum(amount) AS amount FROM src WHERE dt BETWEEN $1 - 2 AND $1');
CALL warehouse_run(ago(6), ago(2));
SELECT format('DROP TABLE %s', partition) FROM partition_list('src') WHERE last_day < ago(3) \gexec
CALL warehouse_run();
SELECT is(amounts('three') || ', ' || states(), '1 2 3 3 3 3, three fresh', 'expiry changes no reader');
SELECT put('src', ago(3), 10);
CALL warehouse_run();
SELECT is(amounts('three'), '1 2 3 3 3 12', 'a correction reaches only the days that are still whole');
SELECT results_eq('SELECT state, kept_days FROM warehouse_catalog.status', $$VALUES ('kept', 2)$$,
                  'the others are kept');
SELECT steps();
CALL warehouse_run();
SELECT is(steps(), '', 'and are told of once');

CALL start_recent(4, true);
SELECT source_define('src', 'follow');
SELECT model_define('sum', 'SELECT sum(amount) AS amount FROM src WHERE dt <= $1');
CALL warehouse_run(ago(4), ago(2));
DELETE FROM src WHERE dt = ago(4);
CALL warehouse_run();
SELECT is(amounts('sum') || ', ' || states(), '1 2 3 3, sum kept',
          'expiry outranks "follow", and a new day that names expired ones is not fresh');
INSERT INTO src VALUES (1, 1, ago(4));
CALL warehouse_run();
SELECT is(amounts('sum') || ', ' || states(), '1 2 3 4, sum fresh', 'it is built again when they are back');

-- A live table.
CALL start_recent(3);
SELECT model_define('copy', 'SELECT sum(amount) AS amount FROM src WHERE dt <= $1');
CALL warehouse_run();
INSERT INTO src VALUES (2, 10, ago(2));
CALL warehouse_run();
SELECT is(amounts('copy'), '1 12 13', 'a model with no lower bound follows days that gain rows');
UPDATE src SET amount = 20 WHERE id = 2;
CALL warehouse_run();
SELECT is(amounts('copy') || ', ' || states(), '1 12 13, copy kept', 'but not rows that change in place');
INSERT INTO src VALUES (3, 100, ago(3));
CALL warehouse_run();
SELECT is(amounts('copy'), '101 12 13', 'after which its days stay as they are');

CALL start_recent(3);
SELECT source_define('src', 'freeze');
SELECT model_define('copy', 'SELECT sum(amount) AS amount FROM src WHERE dt <= $1');
CALL warehouse_run(ago(3), ago(2));
UPDATE src SET amount = 5;
DELETE FROM src WHERE dt = ago(2);
CALL warehouse_run();
SELECT is(amounts('copy') || ', ' || states(), '1 2 10, copy fresh', 'a frozen source leaves built days fresh');
SELECT model_define('copy', 'SELECT -sum(amount) AS amount FROM src WHERE dt <= $1');
CALL warehouse_run(rebuild => '{copy}');
SELECT is(amounts('copy') || ', ' || states(), '1 2 -10, copy kept', 'and no new query builds them again');

CALL start_recent(3);
SELECT source_define('src', watch_days => 2), model_define('m', 'SELECT amount FROM src WHERE dt = $1');
CALL warehouse_run();
UPDATE src SET amount = 2 WHERE dt <> ago(2);
CALL warehouse_run();
SELECT is(amounts('m'), '1 1 2', 'days before watch_days are not compared');

-- A picture of the present.
CALL start_recent(1);
SELECT model_define('copy', 'SELECT amount FROM src');
SELECT model_define('r', 'SELECT sum(amount) AS amount FROM copy WHERE dt = $1');
CALL warehouse_run(ago(3), rebuild => '{copy}', force => true);
CALL warehouse_run();
SELECT is(amounts('copy') || ', ' || states(), '1 1, copy kept, r kept', 'a missed picture is not invented');
SELECT warehouse_accept('copy');
SELECT is(states(), 'copy fresh, r fresh', 'and can be accepted');

-- A total of all days, filed under each.
CALL start_recent(4, partitioned => true);
DELETE FROM src WHERE dt > ago(3);
SELECT model_define('total', 'SELECT sum(amount) AS amount FROM src');
CALL warehouse_run(ago(3));
INSERT INTO src VALUES (2, 10, ago(4));
CALL warehouse_run(ago(3));
SELECT is(amounts('total'), '12', 'a day follows a late row while its input has no later days');
INSERT INTO src VALUES (1, 1, ago(2));
CALL warehouse_run(ago(2));
INSERT INTO src VALUES (1, 1, ago(1));
CALL warehouse_run();
SELECT is(amounts('total') || ', ' || states(), '12 13 14, total fresh', 'new days leave it fresh');
INSERT INTO src VALUES (3, 100, ago(4)), (1, 1, ago(0));
CALL warehouse_run();
SELECT is(amounts('total') || ', ' || states(), '12 13 115, total kept', 'and then no past day gets today''s total');

-- Edits by hand.
CALL start_recent(3);
INSERT INTO src VALUES (2, 10, ago(2));
SELECT model_define('m', 'SELECT id, amount FROM src WHERE dt = $1'),
       model_define('u', 'SELECT id, amount FROM src WHERE dt = $1', 'upsert', key => '{id}');
SELECT model_define('r', 'SELECT sum(amount) AS amount FROM m WHERE dt = $1');
ALTER TABLE m ADD remark text;
CALL warehouse_run();
UPDATE m SET remark = 'seen';
SELECT is(states(), 'm fresh, r fresh, u fresh', 'a column that the query does not fill is the user''s');
DELETE FROM m WHERE id = 2;
UPDATE u SET amount = 0 WHERE id = 2;
CALL warehouse_run();
SELECT is(amounts('r') || ', ' || states(), '1 1 1, m kept, r kept, u kept', 'an edit stays, and is followed');
UPDATE src SET amount = 2 WHERE id = 1;
CALL warehouse_run();
SELECT is(amounts('r') || ', ' || states(), '2 12 2, m fresh, r fresh, u kept',
          'until the day is built for another reason');
SELECT warehouse_accept('u');
SELECT is(states(), 'm fresh, r fresh, u fresh', 'or the edit is accepted');

-- A changed definition.
CALL start_recent(3);
CREATE VIEW v AS SELECT amount, dt FROM src;
CREATE FUNCTION f(integer) RETURNS integer LANGUAGE sql RETURN $1;
SELECT model_define('m', 'SELECT f(amount) AS amount FROM v WHERE dt = $1');
CALL warehouse_run();
SELECT model_define('m', E'select f( amount ) as amount -- the same\n from v where dt=$1');
SELECT is(states(), 'm fresh', 'layout and comments do not count');
CREATE OR REPLACE VIEW v AS SELECT amount + 1 AS amount, dt FROM src;
CALL warehouse_run();
SELECT is(amounts('m'), '2 2 2', 'a view does');
CREATE OR REPLACE FUNCTION f(integer) RETURNS integer LANGUAGE sql RETURN $1 * 10;
CALL warehouse_run();
SELECT is(amounts('m'), '20 20 20', 'and a function');
SELECT model_define('m', 'SELECT amount FROM v WHERE dt = $1', since => ago(2));
CALL warehouse_run();
SELECT is(amounts('m') || ', ' || states(), '20 2 2, m fresh', '"since" leaves earlier days fresh');
UPDATE src SET amount = 2;
CALL warehouse_run();
SELECT is(amounts('m') || ', ' || states(), '20 3 3, m kept', 'and kept once their inputs change');

CALL start_recent(3);
CREATE TABLE rate AS SELECT 2 AS factor;
SELECT model_define('m', 'SELECT amount * factor AS amount FROM src, rate WHERE dt = $1');
CALL warehouse_run();
UPDATE rate SET factor = 3;
SELECT model_define('m', 'SELECT -amount * factor AS amount FROM src, rate WHERE dt = $1');
CALL warehouse_run();
SELECT is(amounts('m') || ', ' || states(), '2 2 -3, m kept', 'past days that read a lookup are kept');
CALL warehouse_run(rebuild => '{m}');
SELECT is(amounts('m') || ', ' || states(), '-3 -3 -3, m fresh', 'until "rebuild" takes them');

CALL start_recent(2);
CREATE TABLE m AS SELECT 50 AS amount, ago(n) AS dt FROM generate_series(1, 4) n;
SELECT model_define('m', 'SELECT amount FROM src WHERE dt = $1');
CALL warehouse_run();
SELECT alike((SELECT state || detail FROM warehouse_catalog.status), 'freshDays up to % never compared %',
             'days that a table came with count as right');
SELECT model_define('m', 'SELECT amount + 1 AS amount FROM src WHERE dt = $1');
CALL warehouse_run();
SELECT is(amounts('m') || ', ' || states(), '50 50 2 2, m kept', 'and are not emptied for want of input');

-- Columns.
CALL start_recent(2);
SELECT model_define('m', 'SELECT id, amount FROM src WHERE dt = $1'),
       model_define('whole', 'SELECT id, amount FROM src', 'table');
SELECT model_define('r', 'SELECT id FROM m WHERE dt = $1');
CALL warehouse_run();
SELECT throws_ok($$SELECT model_define('m', 'SELECT amount FROM src WHERE dt = $1')$$, '42703',
                 'the query of "m" no longer returns column "id"');
SELECT model_define('whole', 'SELECT amount FROM src', 'table');
SELECT hasnt_column('whole', 'id', 'a table drops a column that its query has lost');
SELECT model_define('m', 'SELECT amount FROM src WHERE dt = $1', force => true);
SELECT is(states(), 'm stale, r broken, whole stale', 'so does "force", and its readers are broken');

CALL start_recent(2);
SELECT model_define('m', 'SELECT * FROM src WHERE dt = $1');
CALL warehouse_run();
ALTER TABLE src ADD more integer DEFAULT 7;
CALL warehouse_run();
SELECT is((SELECT sum(more) FROM m), 14::bigint, 'SELECT * follows a new column');
ALTER TABLE src DROP more;
SELECT is(states(), 'm broken', 'and does not fill a lost one with NULL');
ALTER TABLE m DROP more;
CALL warehouse_run();
SELECT is(states(), 'm fresh', 'dropping it mends that');

-- Retention waits for readers.
CALL start_recent(5, true);
SELECT model_define('sum', 'SELECT sum(amount) AS amount FROM src WHERE dt <= $1');
CALL warehouse_run();
SELECT partition_define('src', keep_days => 2);
CALL partition_maintain();
SELECT is((SELECT min(dt) FROM src), ago(5), 'maintenance keeps all that a running total reads');
SELECT model_define('sum', 'SELECT sum(amount) AS amount FROM src WHERE dt <= $1', reads_days => 3);
CALL partition_maintain();
SELECT is((SELECT min(dt) FROM src), ago(3), 'until reads_days bounds it');

DROP TABLE sum;
CREATE ROLE pipeline_stranger;
GRANT ALL ON SCHEMA w TO pipeline_stranger;
GRANT SELECT ON src TO pipeline_stranger;
SET ROLE pipeline_stranger;
SELECT zip_define('z', 'src', '{id}');
RESET ROLE;
CALL partition_maintain();
SELECT is((SELECT min(dt) FROM src), ago(3), 'a reader that has read nothing keeps all');
REVOKE SELECT ON src FROM pipeline_stranger;
CALL partition_maintain();
SELECT is((SELECT min(dt) FROM src), ago(2), 'but only if it may read the table');
DROP OWNED BY pipeline_stranger;
DROP ROLE pipeline_stranger;

-- A day that is kept, and that reads a change which waits for its source's check.
CALL start_recent(3);
INSERT INTO src VALUES (2, 10, ago(2));
SELECT check_define('src', 'positive', 'SELECT FROM src WHERE dt = $1 AND amount < 0');
SELECT model_define('m', 'SELECT sum(amount) AS amount FROM src WHERE dt BETWEEN $1 - 1 AND $1');
CALL warehouse_run();
UPDATE src SET dt = ago(1) WHERE id = 2;
CALL warehouse_run();
SELECT steps();
CALL warehouse_run();
SELECT is(steps() || states(), 'm kept', 'it is told of once');

-- A table model is as frozen as its source, but for what it changes in following a correction.
CALL start_recent(3, partitioned => true);
INSERT INTO src VALUES (2, 10, ago(2));
SELECT source_define('src', 'freeze');
SELECT model_define('t', 'TABLE src', kind => 'table');
SELECT model_define('m', 'SELECT sum(amount) AS amount FROM t WHERE dt = $1');
CALL warehouse_run();
SELECT put('src', ago(2), 5);
CALL warehouse_run();
SELECT is(amounts('m'), '1 5 1', 'a correction passes through a frozen table model');

-- A day of a frozen source that had no rows when it was first read, and then has none again.
CALL start_recent(3);
DELETE FROM src WHERE dt = ago(2);
CREATE TABLE fees AS SELECT 0 AS amount, ago(2) AS dt;
SELECT source_define('src', 'freeze');
SELECT model_define('m', $$
    SELECT sum(amount) AS amount FROM (SELECT amount FROM src WHERE dt IN ($1, $1 + 1)
                                       UNION ALL SELECT amount FROM fees WHERE dt = $1) both_tables$$);
CALL warehouse_run(ago(3));
INSERT INTO src VALUES (1, 10, ago(2));
CALL warehouse_run();
DELETE FROM src WHERE dt = ago(2);
UPDATE fees SET amount = 100;
CALL warehouse_run();
SELECT is(amounts('m') || ', ' || states(), '1 11 1, m kept', 'what was built from it in between is kept');

-- A day that was accepted under an earlier definition, because its rows had expired.
CALL start_recent(3);
SELECT model_define('m', 'SELECT amount FROM src WHERE dt = $1');
CALL warehouse_run();
DELETE FROM src WHERE dt = ago(3);
SELECT model_define('m', 'SELECT amount + 1 AS amount FROM src WHERE dt = $1');
CALL warehouse_run();
SELECT warehouse_accept('m');
INSERT INTO src VALUES (1, 1, ago(3));
CALL warehouse_run();
SELECT is(amounts('m'), '2 2 2', 'is built when they are back');

-- The oldest day is expiring hour by hour, and the next one loses its first row.
CALL start_over();
CREATE TABLE hits AS SELECT 1 AS amount, ago(n) + h * interval '6 hours' AS at
                     FROM generate_series(1, 3) n, generate_series(0, 2) h;
SELECT model_define('m', 'SELECT sum(amount) AS amount FROM hits WHERE at::date = $1');
CALL warehouse_run();
DELETE FROM hits WHERE at IN (ago(3), ago(2));
CALL warehouse_run();
SELECT is(states(), 'm kept', 'that row is lost, since the oldest day still has some');

-- A zipper whose source is a view.
CALL start_recent(3);
UPDATE src SET amount = 2 WHERE dt = ago(2);
CREATE VIEW shown AS TABLE src;
SELECT zip_define('z', 'shown', '{id}', day_column => 'dt');
CALL warehouse_run();
DELETE FROM src WHERE dt = ago(2);
CALL warehouse_run(ago(2), rebuild => '{shown}', force => true);
SELECT results_eq('SELECT amount FROM z', 'VALUES (1)', 'force makes a correction of a view''s day');

-- Zippers and topics that are edited by hand.
CALL start_recent(3);
INSERT INTO src VALUES (2, 5, ago(2));
SELECT topic_define('t', 'src', '{id}', 'dt', '{amount}'), zip_define('z', 'src', '{id}', day_column => 'dt'),
       model_define('r', 'SELECT sum(amount) AS amount FROM z WHERE $1 BETWEEN start_dt AND end_dt');
CALL warehouse_run();
ALTER TABLE z ADD remark text;
UPDATE z SET remark = 'mine';
INSERT INTO src VALUES (3, 7, ago(2));
SELECT zip_merge('z'), topic_merge('t'), zip_rollback('z', ago(2)), zip_merge('z'),
       warehouse_erase('t', 'id', '2');
CALL warehouse_run();
SELECT is(states(), 'z fresh, r fresh, t fresh', 'our own calls, and a column of the user''s, are no edits');
UPDATE z SET amount = 8 WHERE id = 3;
DELETE FROM t WHERE id = 3;
SELECT is(states(), 'z kept, r stale, t kept', 'an UPDATE and a DELETE are');
INSERT INTO src VALUES (4, 1, ago(1));
SELECT zip_merge('z'), topic_merge('t');
CALL warehouse_run();
SELECT is(states() || ': ' || amounts('r'), 'z kept, r kept, t kept: 1 14 15', 'merges go on, and do not hide that');
SELECT is((SELECT detail FROM warehouse_catalog.status WHERE kind = 'daily'),
          format('%s: w.z is kept for %1$s. See the status of that table', ago(3)), 'a reader points to the cause');
SELECT warehouse_accept('z');
TRUNCATE t;
CALL warehouse_run();
SELECT is(states() || ': ' || (SELECT amount_total FROM t WHERE id = 3), 'z fresh, r fresh, t fresh: 7',
          'until it is accepted, or the table is emptied');
ALTER TABLE src ALTER amount TYPE numeric;
SELECT topic_define('t', 'src', '{id}', 'dt', '{amount}'), zip_define('z', 'src', '{id}', day_column => 'dt');
CALL warehouse_run();
SELECT is(states(), 'z fresh, r fresh, t fresh', 'a wider type is no edit');

SELECT * FROM finish();
