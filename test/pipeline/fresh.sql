-- Every node follows its inputs, however they were written.
\ir ../lib/pipeline.sql
SELECT no_plan();

-- Plain statements, and every kind of node.
CALL start_recent(4);
SELECT model_define('m', 'SELECT sum(amount) AS amount FROM src WHERE dt = $1'),
       model_define('u', 'SELECT id, amount FROM src WHERE dt = $1', 'upsert', key => '{id}'),
       model_define('whole', 'SELECT sum(amount) AS amount FROM src', 'table'),
       topic_define('t', 'src', '{id}', 'dt', '{amount}'),
       zip_define('z', 'src', '{id}', day_column => 'dt');
SELECT is(states(), 'm not built, t not built, u not built, whole not built, z not built', 'at first');
CALL warehouse_run();
SELECT is(steps(), 'm -4 -3 -2 -1, t -1, u -1, whole -1, z -1', 'a first run builds the past');
INSERT INTO src VALUES (2, 100, ago(3));
SELECT is(states(), 'm stale, t stale, u stale, whole stale, z stale', 'an INSERT is seen');
SELECT is((SELECT detail FROM warehouse_catalog.status WHERE kind = 'daily'),
          ago(3) || ': w.src changed. CALL warehouse_run()', 'the detail has the day, cause and remedy');
CALL warehouse_run();
SELECT is(steps(), 'm -3, t -3, u -3, whole -1, z -3', 'only its day is built again');
SELECT results_eq(
    $$SELECT amounts('m'), (SELECT sum(amount_total)::int FROM t), (SELECT amount FROM u WHERE id = 2),
             (SELECT amount::int FROM whole), (SELECT start_dt FROM z WHERE id = 2)$$,
    $$VALUES ('1 101 1 1', 104, 100, 104, ago(3))$$, 'and every node has the row');
UPDATE src SET amount = 7 WHERE id = 2;
CALL warehouse_run();
SELECT results_eq(
    $$SELECT amounts('m'), (SELECT sum(amount_total)::int FROM t), (SELECT amount FROM u WHERE id = 2),
             (SELECT amount FROM z WHERE id = 2)$$,
    $$VALUES ('1 8 1 1', 11, 7, 7)$$, 'an UPDATE is followed');
SELECT steps();

CREATE TABLE spare AS TABLE src;
VACUUM FULL src;
TRUNCATE src;
INSERT INTO src TABLE spare;
ALTER TABLE src ADD unused text;
UPDATE src SET unused = 'x';
CALL warehouse_run(targets => '{m, t, u, whole}');
SELECT is(steps(), '', 'equal rows, and a column that nobody reads, change nothing');
DROP TABLE src;
ALTER TABLE spare RENAME TO src;
UPDATE src SET amount = 2 WHERE dt = ago(4);
CALL warehouse_run(targets => '{m}');
SELECT is(steps(), 'm -4', 'a source that was dropped and made again is compared like any');

TRUNCATE m;
SELECT is((SELECT state FROM warehouse_catalog.status WHERE kind = 'daily'), 'stale', 'an emptied model');
CALL warehouse_run(targets => '{m}');
SELECT is(amounts('m'), '2 8 1 1', 'is built again');
SELECT format('DROP TABLE m_p%s', day_id(ago(2))) \gexec
CALL warehouse_run(targets => '{m}');
SELECT is(amounts('m'), '2 8 1 1', 'and so is a dropped day');
SELECT format('DROP TABLE m_p%s', day_id(ago(4))) \gexec
CALL warehouse_run(targets => '{m}');
SELECT is(amounts('m'), '8 1 1', 'but not its oldest, which has expired');
TRUNCATE u, whole;
CALL warehouse_run();
SELECT results_eq('SELECT (SELECT count(*) FROM u), (TABLE whole)', 'VALUES (2::bigint, 12::bigint)',
                  'an upsert and a table are built again too');
SELECT is(states(), 'm fresh, t fresh, u fresh, whole fresh, z fresh', 'all is fresh');

-- A late file under an aggregate that always returns a row.
CALL start_recent(3);
DELETE FROM src WHERE dt > ago(3);
SELECT model_define('m', 'SELECT sum(amount) AS amount FROM src WHERE dt = $1');
CALL warehouse_run();
INSERT INTO src VALUES (1, 10, ago(2));
CALL warehouse_run();
SELECT is(amounts('m'), '1 10 -', 'a day that was empty follows');

-- Late events in a table that is partitioned by the day of loading.
CALL start_recent(0);
CREATE TABLE loads (id integer, amount integer, happened date, dt date) PARTITION BY RANGE (dt);
SELECT partition_overwrite('loads', 'SELECT 1 AS id, 1 AS amount, $1 AS happened', ago(n))
FROM generate_series(2, 4) n;
SELECT model_define('m', 'SELECT sum(amount) AS amount FROM loads WHERE happened = $1'),
       topic_define('t', 'loads', '{id}', 'happened', '{amount}'),
       zip_define('z', 'loads', '{id}', day_column => 'happened', ignore => '{dt}');
CALL warehouse_run(ago(4), ago(2));
SELECT partition_overwrite('loads', 'SELECT 1 AS id, 1 AS amount, $1 AS happened
                                     UNION ALL SELECT 2, 100, $1 - 2', ago(1));
CALL warehouse_run();
SELECT results_eq($$SELECT amounts('m'), (SELECT sum(amount_total)::int FROM t), (SELECT count(*) FROM z)$$,
                  $$VALUES ('1 101 1 1', 104, 2::bigint)$$, 'are found by the day that the reader goes by');
SELECT partition_overwrite('loads', 'SELECT 1 AS id, 1 AS amount, $1 AS happened', ago(1));
CALL warehouse_run();
SELECT results_eq($$SELECT amounts('m'), (SELECT sum(amount_total)::int FROM t), (SELECT count(*) FROM z)$$,
                  $$VALUES ('1 1 1 1', 4, 1::bigint)$$, 'and go when their load is corrected');

-- Through a table model.
CALL start_recent(4, true);
INSERT INTO src VALUES (2, 5, ago(3));
SELECT model_define('stg', 'SELECT * FROM src WHERE amount >= 0', 'table');
SELECT model_define('m', 'SELECT sum(amount) AS amount FROM stg WHERE dt = $1'),
       topic_define('t', 'stg', '{id}', 'dt', '{amount}'),
       zip_define('z', 'stg', '{id}', day_column => 'dt');
CALL warehouse_run();
SELECT steps(), put('src', ago(3), 100);
SELECT is(states(), 'stg stale, m stale, t stale, z stale', 'no node is better than its input');
CALL warehouse_run();
SELECT results_eq($$SELECT amounts('m'), (SELECT sum(amount_total)::int FROM t),
                           (SELECT string_agg(amount::text, ' ' ORDER BY start_dt) FROM z)$$,
                  $$VALUES ('1 100 1 1', 103, '1 100 1')$$, 'a correction to fewer rows passes through');
SELECT is(steps(), 'stg -1, m -3, t -3, z -3', 'to its own day only');
DELETE FROM src WHERE dt = ago(2);
CALL warehouse_run();
SELECT is(states(), 'stg fresh, m kept, t kept, z fresh', 'a loss passes through as a loss');
SELECT source_define('src', 'follow');
INSERT INTO src VALUES (1, 1, ago(1));
CALL warehouse_run();
SELECT is(amounts('m'), '1 100 - 2', 'and a table takes the setting of its source');

-- Readers of zippers and topics.
CALL start_recent(4, true);
SELECT zip_define('z', 'src', '{id}'), topic_define('t', 'src', '{id}', 'dt', '{amount}');
SELECT model_define('as_of', 'SELECT amount FROM z WHERE $1 BETWEEN start_dt AND end_dt'),
       model_define('running', 'SELECT sum(amount_total) AS amount FROM t');
CALL warehouse_run(ago(4), ago(2));
SELECT steps(), put('src', ago(1), 5);
CALL warehouse_run();
SELECT is(steps(), 'z -1, as_of -1, t -1, running -1', 'a night rebuilds no old day');
SELECT put('src', ago(3), 100);
CALL warehouse_run();
SELECT is(amounts('as_of'), '1 100 1 5', 'readers follow a zipper''s corrected history');
SELECT is(amounts('running'), '1 101 102 107', 'and see a topic as it stood on each day');
SELECT is((SELECT amount_total::int FROM t), 107, 'which is back on its newest');
SELECT model_define('later', 'SELECT amount_total AS amount FROM t');
CALL warehouse_run();
SELECT is(amounts('later'), '1 101 102 107', 'a new reader of a topic builds its past');

-- Lookups.
CALL start_recent(3, true);
CREATE TABLE rate AS SELECT 1 AS id, 2 AS factor;
SELECT model_define('m', 'SELECT amount * factor AS amount FROM src JOIN rate USING (id) WHERE dt = $1'),
       model_define('f', 'SELECT amount * factor AS amount FROM src JOIN rate USING (id) WHERE dt = $1',
                    follows => '{rate}');
INSERT INTO src VALUES (1, 1, ago(0));
CALL warehouse_run(ago(3), ago(0));
UPDATE rate SET factor = 3;
CALL warehouse_run();
SELECT is(amounts('m'), '2 2 2 3', 'only today follows a lookup');
SELECT is(amounts('f'), '3 3 3 3', 'unless it is named in "follows"');
CALL warehouse_run(ago(2), rebuild => '{rate}');
SELECT is(amounts('m'), '2 3 2 3', 'or in "rebuild"');
SELECT bag_eq('SELECT target::text, source::text, reads FROM warehouse_lineage()',
              $$VALUES ('m', 'src', 'dt on D'), ('m', 'rate', 'lookup'),
                       ('f', 'src', 'dt on D'), ('f', 'rate', 'whole')$$, 'lineage says which is which');

CALL start_recent(0);
CREATE TABLE rate AS SELECT 2 AS factor;
CREATE FUNCTION hidden(OUT factor integer) LANGUAGE plpgsql STABLE
    AS $$BEGIN EXECUTE 'TABLE rate' INTO factor; END$$;
SELECT model_define('m', 'SELECT hidden() AS amount', follows => '{rate}', first_day => ago(2));
CALL warehouse_run();
UPDATE rate SET factor = 3;
CALL warehouse_run();
SELECT is(amounts('m'), '3 3', '"follows" declares what lineage cannot see');

-- Pictures of nodes.
CALL start_recent(3, true);
SELECT model_define('u', 'SELECT id, amount FROM src WHERE dt = $1', 'upsert', key => '{id}'),
       zip_define('z', 'src', '{id}');
SELECT model_define('of_u', 'SELECT sum(amount) AS amount FROM u'),
       model_define('of_z', $$SELECT sum(amount) AS amount FROM z WHERE end_dt = '9999-12-31'$$);
CALL warehouse_run(ago(3), rebuild => '{of_u, of_z}', force => true);
INSERT INTO src VALUES (2, 10, ago(2));
CALL warehouse_run(ago(2), rebuild => '{of_u, of_z}', force => true);
CALL warehouse_run();
SELECT put('src', ago(2), 20, 2);
CALL warehouse_run();
SELECT is(amounts('of_u') || ', ' || amounts('of_z'), '1 11 21, 1 11 21',
          'of a picture, only yesterday follows a correction');
SELECT is(states(), 'u fresh, of_u fresh, z fresh, of_z fresh', 'and the rest is fresh');

-- Today.
CALL start_recent(1);
SELECT model_define('m', 'SELECT sum(amount) AS amount FROM src WHERE dt = $1');
INSERT INTO src VALUES (1, 1, ago(0)), (2, 2, ago(0));
CALL warehouse_run(ago(1), ago(0));
SELECT steps();
CALL warehouse_run(ago(0));
SELECT is(steps(), '', 'today is built again only if its inputs changed');
DELETE FROM src WHERE id = 2;
CALL warehouse_run();
SELECT is(amounts('m') || ', ' || states(), '1 1, m fresh', 'and follows rows that leave');
UPDATE warehouse_catalog.ledger SET built_at = day + time '12:00' WHERE day = ago(1);
SELECT steps();
SELECT is(states(), 'm stale', 'a day that was built at noon is stale after midnight');
CALL warehouse_run();
SELECT is(steps() || ', ' || states(), 'm -1, m fresh', 'until it is built again');

-- Holes, and the first day.
CALL start_recent(5);
SELECT model_define('a', 'SELECT amount FROM src WHERE dt = $1');
SELECT model_define('b', 'SELECT sum(amount) AS amount FROM a WHERE dt BETWEEN $1 - 1 AND $1');
CALL warehouse_run(ago(3));
SELECT is(steps(), 'a -4 -3, b -3', 'the input days that a day reads are built, asked for or not');
CALL warehouse_run(ago(1), targets => '{a}');
SELECT is(states(), 'a incomplete, b behind', 'a hole shows');
CALL warehouse_run();
SELECT is(steps(), 'a -1 -2, b -2 -1', 'and is filled, from the earliest built day');
CREATE TABLE short (amount integer, dt date) PARTITION BY RANGE (dt);
SELECT partition_define('short', keep_days => 3), model_define('short', 'SELECT amount FROM src WHERE dt = $1');
CALL warehouse_run();
SELECT is((SELECT min(dt) FROM short), ago(3), 'no day is built that retention would remove');
INSERT INTO src VALUES (1, 1, '1970-01-01');
SELECT model_define('far', 'SELECT amount FROM src WHERE dt = $1');
SELECT results_eq($$SELECT action, reason FROM warehouse_plan(targets => '{far}')$$,
                  $$VALUES ('fail', 'its inputs go back to 1970-01-01, which is over ten years')$$,
                  'a placeholder does not start a backfill of decades');

SELECT results_eq('SELECT source::text, past, day_column, newest_day, days_behind FROM warehouse_catalog.sources',
                  $$VALUES ('src', 'careful', 'dt', ago(1), 0)$$, 'sources are listed');
DELETE FROM src WHERE dt > ago(3);
SELECT is((SELECT days_behind FROM warehouse_catalog.sources), 2, 'and a feed that has died shows');

-- A checked source that is read by the column of its check, and by another.
CALL start_recent(3);
ALTER TABLE src ADD due date;
SELECT check_define('src', 'positive', 'SELECT FROM src WHERE dt = $1 AND amount < 0');
SELECT model_define('m', $$
    SELECT (SELECT count(*) FROM src WHERE due = $1) + sum(amount) AS amount FROM src WHERE dt = $1$$);
SELECT model_define('n', $$
    SELECT sum(amount) AS amount
    FROM (SELECT amount FROM src WHERE due = $1 UNION ALL SELECT amount FROM src WHERE dt = $1) either$$);
UPDATE src SET due = ago(3) WHERE dt = ago(2);
CALL warehouse_run();
UPDATE src SET amount = 5 WHERE dt = ago(2);
CALL warehouse_run();
SELECT is(amounts('m') || ', ' || amounts('n'), '2 5 1, 6 5 1', 'a change is followed by both');

-- A table model slices a source by the column of its check, so a new check starts new receipts.
CALL start_recent(2);
SELECT model_define('t', 'TABLE src', kind => 'table');
CALL warehouse_run();
UPDATE src SET amount = 2;
SELECT check_define('src', 'positive', 'SELECT FROM src WHERE dt = $1 AND amount < 0');
CALL warehouse_run();
SELECT is(amounts('t'), '2 2', 'a change is not lost between the two');

CREATE TABLE rate AS SELECT 1 AS factor;
SELECT model_define('m', 'SELECT amount * factor AS amount FROM src, rate WHERE dt = $1');
CALL warehouse_run();
UPDATE rate SET factor = 10;
SELECT model_define('m', 'SELECT amount * factor AS amount FROM src, rate WHERE dt = $1', follows => '{rate}');
CALL warehouse_run();
SELECT is(amounts('m'), '20 20', 'nor before a lookup comes to be followed');

-- A whole row names no column, but holds them all.
CALL start_recent(2);
SELECT model_define('m', $$SELECT (to_jsonb(src) ->> 'tax')::int AS amount FROM src WHERE dt = $1$$),
       model_define('t', $$SELECT (to_jsonb(s) ->> 'tax')::int AS amount, dt FROM (TABLE src) s$$, 'table');
CALL warehouse_run();
ALTER TABLE src ADD tax integer DEFAULT 3;
SELECT is(states(), 'm stale, t stale', 'a new column changes a whole row');
CALL warehouse_run();
SELECT is(amounts('m') || ', ' || amounts('t'), '3 3, 3 3', 'and is read');
ALTER TABLE src RENAME tax TO duty;
SELECT is(states(), 'm stale, t stale', 'so does a new name');

-- History that is loaded after a first run.
CALL start_recent(0);
SELECT model_define('m', 'SELECT sum(amount) AS amount FROM src WHERE dt = $1'),
       model_define('r', 'SELECT 10 * amount AS amount FROM m WHERE dt = $1');
CALL warehouse_run();
INSERT INTO src VALUES (1, 5, ago(2)), (1, 7, ago(4)), (1, 9, '1970-01-01');
SELECT is(planned(), 'm -4 -3 -2, r -4 -3 -2', 'rows before the first day are seen');
CALL warehouse_run();
SELECT is(amounts('m') || ', ' || amounts('r') || ', ' || states(), '7 - 5 -, 70 - 50 -, m fresh, r fresh',
          'and models go back to them, but not to a placeholder');

INSERT INTO src VALUES (1, 2, ago(5)), (1, 3, ago(6)), (1, 9, ago(40));
CALL warehouse_run();
SELECT is(amounts('m'), '3 2 7 - 5 -', 'later they go back only as far as there is no gap');

CALL start_recent(2);
SELECT model_define('m', 'SELECT amount FROM src WHERE dt = $1');
CALL warehouse_run(ago(1));
INSERT INTO src VALUES (1, 5, ago(3));
CALL warehouse_run();
SELECT alike((SELECT state || ' ' || detail FROM warehouse_catalog.status),
             format('fresh It starts on %s, and its inputs on %s.%%first_day', ago(1), ago(3)),
             'a model that was started later than its input stays so, and says it');
SELECT model_define('m', 'SELECT amount FROM src WHERE dt = $1', first_day => ago(3));
SELECT model_define('t', 'SELECT sum(amount) AS amount, $1 AS dt FROM m', 'table');
CALL warehouse_run(ago(1));
SELECT is(amounts('m') || (SELECT concat(max(detail)) FROM warehouse_catalog.status), '5 1 1', 'the advice works');
SELECT model_define('m', 'SELECT amount FROM src WHERE dt = $1', first_day => ago(4));
SELECT is(states(), 'm incomplete, t stale', 'a table is no better than the days that its input lacks');

CALL start_recent(1);
SELECT zip_define('z', 'src', '{id}', day_column => 'dt'), topic_define('t', 'src', '{id}', 'dt', '{amount}'),
       model_define('zm', 'SELECT amount FROM z WHERE $1 BETWEEN start_dt AND end_dt'),
       model_define('tm', 'SELECT amount_total AS amount FROM t');
CALL warehouse_run();
INSERT INTO src VALUES (1, 5, ago(3)), (1, 7, ago(2));
CALL warehouse_run();
SELECT is(amounts('zm') || ', ' || amounts('tm'), '5 7 1, 5 12 13', 'the readers of zippers and topics go back too');

-- A lookup that is a table model, and is then followed.
CALL start_recent(3);
CREATE TABLE rates AS SELECT 1 AS rate;
SELECT model_define('d', 'TABLE rates', 'table');
SELECT model_define('m', 'SELECT amount * rate AS amount FROM src, d WHERE dt = $1');
CALL warehouse_run();
UPDATE rates SET rate = 3;
SELECT is((SELECT stale_days FROM warehouse_catalog.status WHERE kind = 'daily'), 1, 'past days do not wait for it');
CALL warehouse_run(ago(0));
SELECT model_define('m', 'SELECT amount * rate AS amount FROM src, d WHERE dt = $1', follows => '{d}');
CALL warehouse_run();
SELECT is(amounts('m'), '3 3 3', 'all days follow it, though today had already');

-- A table whose day ends a whole day before that of its input.
CALL start_recent(4);
SET timezone = 'Etc/GMT+12';
SELECT model_define('m', 'SELECT amount FROM src WHERE dt = $1');
SET timezone = 'Etc/GMT-12';
SELECT model_define('t', 'TABLE m', 'table');
RESET timezone;
CALL warehouse_run();
SELECT results_eq('SELECT amounts(''t''), states()', $$VALUES (amounts('m'), 'm fresh, t fresh')$$,
                  'a table does not wait for a day that has not ended where its input is');

SELECT * FROM finish();
