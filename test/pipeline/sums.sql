-- Rows that sum up a day look the same after a purge.  Their readers must not follow it.
\ir ../lib/pipeline.sql
SELECT no_plan();

-- Six days with a row of amount 1 for each hour.  Each kind of node reads their sums through a
-- view, a table model and a view of that, while "direct" reads the hours themselves.
CREATE PROCEDURE start_sums(day text, partitioned boolean = false, amount text = 'sum(amount)',
                            condition text = 'true') LANGUAGE plpgsql AS $$
DECLARE
    sums text;
    readers text := $q$SELECT 'direct', dt, amount FROM direct UNION ALL SELECT 't_upsert', ago(9) + id, amount FROM t_upsert$q$;
BEGIN
    CALL start_recent(0);
    EXECUTE 'CREATE TABLE hours (made date DEFAULT ago(99), amount integer, at timestamp)'
            || CASE WHEN partitioned THEN ' PARTITION BY RANGE (at)' ELSE '' END;
    IF partitioned THEN
        PERFORM partition_create('hours', ago(7), ago(0));
    END IF;
    INSERT INTO hours (amount, at) SELECT 1, ago(6) + n * interval '1 hour' FROM generate_series(0, 143) n;
    EXECUTE format('CREATE VIEW v AS WITH summed AS (SELECT (%s)::integer AS amount, %s AS dt FROM hours WHERE %s GROUP BY 2)
                    SELECT date_trunc(''month'', dt) AS month, dt - ago(9) AS id, * FROM summed', amount, day, condition);
    PERFORM model_define('t', 'TABLE v; -- whole', 'table'),
            model_define('direct', CASE WHEN amount = 'sum(amount)' AND condition = 'true'
                                        THEN format('SELECT sum(amount) AS amount FROM hours WHERE %s = $1 HAVING count(*) > 0', day)
                                        ELSE 'SELECT amount FROM v WHERE dt = $1' END,
                         first_day => ago(6));
    CREATE VIEW shown AS TABLE t;
    FOREACH sums IN ARRAY '{t, v, shown}'::text[] LOOP
        PERFORM model_define(sums || '_daily', format('SELECT amount FROM %s WHERE dt = $1', sums), first_day => ago(6)),
                topic_define(sums || '_topic', sums, '{id}', 'dt', '{amount}'),
                zip_define(sums || '_zipper', sums, '{id}', day_column => 'dt', ignore => '{month}');
        readers := readers || format(' UNION ALL SELECT ''%1$s_daily'', dt, amount FROM %1$s_daily
                                       UNION ALL SELECT ''%1$s_topic'', ago(9) + id, amount_total FROM %1$s_topic
                                       UNION ALL SELECT ''%1$s_zipper'', start_dt, amount FROM %1$s_zipper', sums);
    END LOOP;
    PERFORM model_define('t_upsert', 'SELECT id, amount FROM t WHERE dt = $1', 'upsert', key => '{id}', first_day => ago(6));
    EXECUTE 'CREATE VIEW held (target, dt, amount) AS ' || readers;
END
$$;

-- The amounts by day, and the state, if all readers agree.  Otherwise those of each.
CREATE FUNCTION outcome() RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    RETURN (SELECT CASE WHEN count(DISTINCT shown) = 1 THEN min(shown) ELSE string_agg(target || ' ' || shown, E'\n') END
            FROM (SELECT held.target, string_agg(amount::text, ' ' ORDER BY dt) || ' ' || state AS shown
                  FROM held JOIN warehouse_catalog.status ON status.target::text = held.target
                  GROUP BY held.target, state) AS each);
END
$$;

CALL start_sums('at::date');
CALL warehouse_run();
DELETE FROM hours WHERE at < ago(6) + time '12:00';
CALL warehouse_run();
SELECT is(outcome(), '24 24 24 24 24 24 fresh', 'a purge that ends at noon is expiry');
DELETE FROM hours WHERE at < ago(5) + time '18:00';
INSERT INTO hours (amount, at) VALUES (100, ago(2));
CALL warehouse_run();
SELECT is(outcome(), '24 24 24 24 124 24 fresh', 'the oldest day is not worn down, while others are followed');
DELETE FROM hours WHERE at < ago(4);
CALL warehouse_run();
INSERT INTO hours (amount, at) VALUES (1, ago(5));
CALL warehouse_run();
SELECT is(outcome(), '24 24 24 24 124 24 kept', 'one late row does not make an expired day whole');
SELECT count(warehouse_accept(target)) FROM warehouse_catalog.status;
SELECT is(outcome(), '24 24 24 24 124 24 fresh', 'which can be accepted');
DELETE FROM hours WHERE at = ago(3) + time '09:00';
SELECT topic_merge('v_topic', ago(1)), zip_merge('v_zipper', ago(1));
CALL warehouse_run();
SELECT is(outcome(), '24 24 24 24 124 24 kept', 'a row that goes from a later day keeps them, also in direct merges');
INSERT INTO hours (amount, at) VALUES (1, ago(3) + time '09:00');
CALL warehouse_run();
SELECT is(outcome(), '24 24 24 24 124 24 fresh', 'until it is back');
DELETE FROM hours WHERE at::date = ago(3);
CALL warehouse_run();
INSERT INTO hours (amount, at) SELECT 2, ago(3) FROM generate_series(1, 25);
CALL warehouse_run();
SELECT is(outcome(), '24 24 24 50 124 24 fresh', 'or the day is loaded again with as many rows');
DELETE FROM hours WHERE at = ago(2) + time '09:00';
CALL warehouse_run();
CALL warehouse_run(ago(2), rebuild => '{hours}', force => true);
SELECT is(outcome(), '24 24 24 50 123 24 fresh', 'or that is said to be a correction');
DELETE FROM hours WHERE at = ago(1) + time '09:00';
CALL warehouse_run();
SELECT source_define('hours', 'follow');
CALL warehouse_run();
SELECT is(outcome(), '24 24 24 50 123 23 fresh', 'or all changes are');

-- Nothing that happens to the table model on the night of a purge hides it.
CALL start_sums('at::date');
CALL warehouse_run();
DELETE FROM hours WHERE at < ago(6) + time '12:00';
SELECT check_not_null('hours', '{amount}');
CALL warehouse_run();
DELETE FROM hours WHERE at < ago(5) + time '12:00';
CALL warehouse_run(ago(1), rebuild => '{hours+}', force => true);
SELECT source_define('hours', watch_days => 2);
DELETE FROM hours WHERE at < ago(4) + time '12:00';
CALL warehouse_run();
SELECT is(outcome(), '24 24 24 24 24 24 fresh', 'not a new check, force for another day, or watch_days');

CALL start_sums('at::date');
CALL warehouse_run();
SELECT model_define('staged', 'TABLE hours', 'table');
SELECT model_define('t', 'SELECT date_trunc(''month'', at::date) AS month, at::date - ago(9) AS id, sum(amount)::integer AS amount,
                                 at::date AS dt FROM staged GROUP BY at::date', 'table');
CALL warehouse_run();
DELETE FROM hours WHERE at < ago(6) + time '12:00';
CALL warehouse_run();
SELECT is(outcome(), '24 24 24 24 24 24 fresh', 'nor that it has come to read another table');

CALL start_sums('at::date', amount => 'sum(sum(amount)) OVER (ORDER BY at::date ROWS 1 PRECEDING)');
DELETE FROM hours WHERE at >= ago(1);
CALL warehouse_run(ago(6), ago(2));
DELETE FROM hours WHERE at < ago(5);
CALL warehouse_run(ago(2));
INSERT INTO hours (amount, at) VALUES (1, ago(1));
CALL warehouse_run();
SELECT alike(outcome(), '%24 48 48 48 48 25 %', 'a moving sum takes in new days');
SELECT is((SELECT count(*) FROM held WHERE dt = ago(5) AND amount = 48), 11::bigint, 'and keeps those whose window has expired');

CREATE FUNCTION public.hours_shown(n integer) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('CREATE OR REPLACE VIEW v AS SELECT 1 AS id, sum(amount) AS amount, at::date AS dt FROM hours
                    WHERE at >= current_date - interval ''%s hours'' GROUP BY 3', n);
END
$$;
CALL start_recent(0);
CREATE TABLE hours AS SELECT 1 AS amount, ago(3) + n * interval '1 hour' AS at FROM generate_series(0, 71) n;
SELECT hours_shown(72);
CREATE MATERIALIZED VIEW stored AS SELECT DISTINCT 1 AS id, sum(amount) OVER (PARTITION BY at::date) AS amount, at::date AS dt FROM hours;
SELECT topic_define('of_window', 'v', '{id}', 'dt', '{amount}'), topic_define('of_stored', 'stored', '{id}', 'dt', '{amount}');
CALL warehouse_run();
SELECT hours_shown(60);
CALL warehouse_run();
SELECT is(amount_total::integer, 72, 'rows that a condition on the clock leaves behind have expired') FROM of_window;
DELETE FROM hours WHERE at < ago(3) + time '12:00';
CALL warehouse_run();
REFRESH MATERIALIZED VIEW stored;
CALL warehouse_run();
SELECT is(amount_total || ': ' || states(), '72: of_stored fresh, of_window fresh',
          'a materialized view is seen through, however late it is refreshed') FROM of_stored;

CALL start_recent(2);
SELECT source_define('src', 'freeze'), model_define('t', 'SELECT id, sum(amount) AS amount, dt FROM src GROUP BY id, dt', 'table');
SELECT model_define('u', 'SELECT id, amount FROM t WHERE dt = $1', 'upsert', key => '{id}');
CALL warehouse_run();
INSERT INTO src VALUES (1, 10, ago(1));
CALL warehouse_run();
SELECT is(amount::integer, 11, 'an upsert takes in the late rows of a frozen source') FROM u;

CALL start_recent(1);
CREATE VIEW v AS TABLE src;
SELECT model_define('a', 'TABLE v', 'table'), model_define('b', 'TABLE a', 'table');
SELECT topic_define('t', 'b', '{id}', 'dt', '{amount}');
CALL warehouse_run();
CREATE OR REPLACE VIEW v AS TABLE b;
UPDATE b SET amount = 2;
SELECT topic_merge('t', ago(1));
SELECT is(amount_total::integer, 2, 'ingredients that form a cycle are not followed for ever') FROM t;

-- Other ways to sum up.  Each has to keep the day that loses one of its two rows.
CALL start_recent(3);
INSERT INTO src SELECT 2, 1, dt FROM src;
CREATE FUNCTION day_sums() RETURNS TABLE (amount bigint, dt date) LANGUAGE sql STABLE AS 'SELECT sum(amount), dt FROM w.src GROUP BY dt';
CREATE MATERIALIZED VIEW in_function AS SELECT * FROM day_sums();
CREATE MATERIALIZED VIEW copied AS TABLE in_function;
CREATE TABLE dim_date AS SELECT DISTINCT dt AS day, day_id(dt) AS date_key FROM src;
CREATE TABLE facts AS SELECT id, amount, day_id(dt) AS date_key FROM src;
SELECT model_define('star', 'SELECT sum(amount) AS amount, day AS dt FROM facts JOIN dim_date USING (date_key) GROUP BY day', 'table');
SELECT count(model_define('of_' || name, format('SELECT amount FROM %s WHERE dt = $1', name)))
FROM unnest('{in_function, copied, star}'::text[]) name;
CALL warehouse_run();
DELETE FROM src WHERE id = 2 AND dt = ago(2);
DELETE FROM facts WHERE id = 2 AND date_key = day_id(ago(2));
REFRESH MATERIALIZED VIEW in_function;
REFRESH MATERIALIZED VIEW copied;
CALL warehouse_run();
SELECT is(amounts(target) || ' ' || state, '2 2 2 kept', format('%s sees the loss', target))
FROM warehouse_catalog.status WHERE kind = 'daily';

-- An upsert that makes the sums itself, and two whose sums each belong to one row of a live table.
CALL start_recent(3);
INSERT INTO src SELECT 2, 1, dt FROM src;
CREATE VIEW v AS SELECT sum(amount) AS amount, dt FROM src GROUP BY dt;
CREATE TABLE live (id integer PRIMARY KEY, dt date);
INSERT INTO live SELECT n, ago(2) FROM generate_series(1, 3) n;
CREATE TABLE items AS SELECT n AS id, n AS amount FROM generate_series(1, 4) n;
SELECT model_define('own', 'SELECT sum(amount) AS amount, dt FROM src WHERE dt = $1 GROUP BY dt', 'upsert', key => '{dt}'),
       model_define('viewed', 'SELECT amount, dt FROM v WHERE dt = $1', 'upsert', key => '{dt}'),
       model_define('orders', 'SELECT id, (SELECT sum(amount) FROM items WHERE id = live.id) AS amount, dt FROM live WHERE dt = $1',
                    'upsert', key => '{id}'),
       model_define('grouped', 'SELECT id, sum(amount) AS amount, dt FROM live JOIN items USING (id) WHERE dt = $1 GROUP BY id',
                    'upsert', key => '{id}');
CALL warehouse_run();
DELETE FROM src WHERE dt = ago(2);
CALL warehouse_run();
SELECT is(states(), 'grouped fresh, orders fresh, own fresh, viewed fresh', 'an upsert is not kept for rows that only leave');
INSERT INTO src VALUES (1, 7, ago(2));
UPDATE live SET dt = ago(1) WHERE id < 3;
INSERT INTO live VALUES (4, ago(2));
CALL warehouse_run();
CALL warehouse_run();
SELECT results_eq($$SELECT amounts('own'), amounts('viewed'), amounts('orders'), amounts('grouped'), states()$$,
                  $$VALUES ('2 2 2', '2 2 2', '3 4 1 2', '3 4 1 2', 'grouped fresh, orders fresh, own kept, viewed kept')$$,
                  'but it does not sum up what is left of a day, with one late row');
INSERT INTO src VALUES (2, 7, ago(2));
CALL warehouse_run();
SELECT is(amounts('own') || ': ' || states(), '2 14 2: grouped fresh, orders fresh, own fresh, viewed fresh', 'until the day is whole');

-- The only row of the oldest day moves on in an upsert.
CALL start_recent(0);
INSERT INTO src SELECT n, 1, ago(n) FROM generate_series(2, 4) n;
SELECT model_define('u', 'SELECT * FROM src WHERE dt = $1', 'upsert', key => '{id}');
SELECT model_define('t', 'SELECT 1 AS id, amount, dt FROM u', 'table');
SELECT model_define('m', 'SELECT amount FROM t WHERE dt = $1'), topic_define('total', 't', '{id}', 'dt', '{amount}');
CALL warehouse_run();
INSERT INTO src VALUES (4, 5, ago(1));
CALL warehouse_run();
SELECT results_eq($$SELECT amounts('m'), amount_total::integer, states() FROM total$$,
                  $$VALUES ('1 1 5', 7, 'u fresh, t fresh, m fresh, total fresh')$$, 'that is no expiry under a table model');

-- Views of plain rows.
CALL start_recent(3);
INSERT INTO src VALUES (-1, 50, ago(2));
CREATE TABLE extras AS SELECT 1 AS id, 10 AS amount, dt FROM src WHERE id = 1;
CREATE VIEW v AS SELECT id, src.amount + coalesce(extras.amount, 0) AS amount, dt FROM src LEFT JOIN extras USING (id, dt) WHERE id > 0;
SELECT topic_define('total', 'v', '{id}', 'dt', '{amount}'), zip_define('z', 'v', '{id}', day_column => 'dt');
CREATE VIEW seen AS
SELECT (SELECT sum(amount_total)::integer FROM total), (SELECT string_agg(amount::text, ' ' ORDER BY id, start_dt) FROM z), states();
CALL warehouse_run();
DELETE FROM src WHERE id < 0;
INSERT INTO src VALUES (2, 100, ago(2));
CALL warehouse_run();
SELECT results_eq('TABLE seen', $$VALUES (133, '11 100', 'total fresh, z fresh')$$, 'rows that a view does not show are no loss to it');
DELETE FROM extras WHERE dt = ago(3);
CALL warehouse_run();
SELECT results_eq('TABLE seen', $$VALUES (133, '11 100', 'total fresh, z fresh')$$, 'NULLs do not replace joined rows that expire');
UPDATE src SET amount = 5 WHERE dt = ago(3);
CALL warehouse_run();
SELECT results_eq('TABLE seen', $$VALUES (133, '5 11 100', 'total kept, z fresh')$$, 'but an UPDATE of that day is not taken for expiry');

CALL start_recent(2);
CREATE MATERIALIZED VIEW staged AS TABLE src;
CREATE MATERIALIZED VIEW stored AS TABLE staged;
REFRESH MATERIALIZED VIEW staged WITH NO DATA;
CREATE MATERIALIZED VIEW copied AS TABLE src;
SELECT model_define('of_stored', 'SELECT amount FROM stored WHERE dt = $1'), model_define('of_copied', 'SELECT amount FROM copied WHERE dt = $1');
CALL warehouse_run();
SELECT is(states(), 'of_copied fresh, of_stored fresh', 'an ingredient that cannot be read breaks nobody');
UPDATE src SET amount = 5;
REFRESH MATERIALIZED VIEW copied;
DELETE FROM src WHERE dt = ago(2);
CALL warehouse_run();
SELECT is(amounts('of_copied') || ': ' || states(), '1 5: of_copied kept, of_stored fresh', 'nor does its expiry hide an earlier change');

-- Retention by the hour, under views that do not show the hours.
CALL start_recent(0);
CREATE TABLE hours AS SELECT 1 AS id, 1 AS amount, ago(3) + n * interval '1 hour' AS at FROM generate_series(0, 71) n;
CREATE VIEW v AS SELECT id, amount, at::date AS dt FROM hours;
CREATE MATERIALIZED VIEW stored AS SELECT sum(amount) AS amount, dt FROM v GROUP BY dt;
CREATE VIEW log AS SELECT id, extract(day FROM at) AS amount, at FROM hours;
SELECT model_define('m', 'SELECT amount FROM stored WHERE dt = $1'), topic_define('total', 'v', '{id}', 'dt', '{amount}'),
       zip_define('z', 'log', '{id}', changed_at => 'at');
CALL warehouse_run();
DELETE FROM hours WHERE at < ago(3) + time '12:00';
REFRESH MATERIALIZED VIEW stored;
CALL warehouse_run();
SELECT results_eq($$SELECT amounts('m'), amount_total::integer, states() FROM total$$,
                  $$VALUES ('24 24 24', 72, 'm fresh, total fresh, z fresh')$$, 'is expiry, and keeps nobody');

-- A table under a view is renamed, and loses rows before the next run.
CALL start_recent(3);
INSERT INTO src SELECT 2, 1, dt FROM src;
CREATE VIEW sums AS SELECT 1 AS id, sum(amount) AS amount, dt FROM src GROUP BY dt;
SELECT model_define('m', 'SELECT amount FROM sums WHERE dt = $1'), topic_define('total', 'sums', '{id}', 'dt', '{amount}');
CALL warehouse_run();
ALTER TABLE src RENAME TO renamed;
DELETE FROM renamed WHERE id = 2 AND dt = ago(2);
CALL warehouse_run();
CALL warehouse_run();
SELECT results_eq($$SELECT amounts('m'), amount_total::integer, states() FROM total$$,
                  $$VALUES ('2 2 2', 6, 'm kept, total kept')$$, 'receipts follow a table that is renamed');
SELECT is_empty($$SELECT FROM warehouse_catalog.receipts WHERE input = 'w.src'$$, 'and are stored under its new name');
INSERT INTO renamed VALUES (2, 5, ago(2));
CALL warehouse_run();
SELECT results_eq($$SELECT amounts('m'), amount_total::integer, states() FROM total$$,
                  $$VALUES ('2 6 2', 10, 'm fresh, total fresh')$$, 'so the day is followed once it is whole again');

-- A materialized view still shows rows that were purged before its reader first looked.
CALL start_recent(3);
INSERT INTO src SELECT 2, 1, dt FROM src;
CREATE MATERIALIZED VIEW stored AS SELECT 1 AS id, sum(amount) AS amount, dt FROM src GROUP BY dt;
DELETE FROM src WHERE id = 2 AND dt < ago(1);
SELECT model_define('m', 'SELECT amount FROM stored WHERE dt = $1'), topic_define('total', 'stored', '{id}', 'dt', '{amount}');
CALL warehouse_run();
CALL warehouse_run();
INSERT INTO src VALUES (3, 1, ago(1));
REFRESH MATERIALIZED VIEW stored;
CALL warehouse_run();
CALL warehouse_run();
SELECT results_eq($$SELECT amounts('m'), amount_total::integer >= 6, states() FROM total$$,
                  $$VALUES ('2 2 3', true, 'm kept, total kept')$$, 'what its first refresh changes for no known reason is kept');
CALL warehouse_run(ago(3), ago(2), rebuild => '{stored}', force => true);
CALL warehouse_run();
SELECT results_eq($$SELECT amounts('m'), amount_total::integer, states() FROM total$$,
                  $$VALUES ('1 1 3', 5, 'm fresh, total fresh')$$, 'until it is called a correction');

-- Only rows arrive, and each changes the oldest day.
CALL start_recent(3);
CREATE VIEW customers AS SELECT id, min(dt) + 0 * id AS first_day, sum(amount) AS amount FROM src GROUP BY id;
SELECT model_define('m', 'SELECT amount FROM customers WHERE first_day = $1');
CALL warehouse_run();
INSERT INTO src VALUES (1, 10, ago(1));
CALL warehouse_run();
SELECT is(amounts('m') || ': ' || states(), '13: m fresh', 'a lifetime total is followed');

-- Each day of the sums lies in two partitions.
CALL start_sums($$(at + interval '6 hours')::date$$, partitioned => true);
CALL warehouse_run();
SELECT partition_retain('hours', 5, force => true);
CALL warehouse_run();
SELECT is(outcome(), '18 24 24 24 24 24 fresh', 'retention takes a part of a day in another time zone');

-- An overwrite empties the oldest day.
CALL start_sums('at::date', partitioned => true);
CALL warehouse_run();
SELECT partition_overwrite('hours', 'SELECT 1 AS amount, $1::timestamp AS at WHERE false', ago(6), force => true);
CALL warehouse_run();
SELECT is(outcome(), '24 24 24 24 24 fresh', 'that is no expiry');

-- Nothing says which rows a day is made of.
CALL start_recent(0);
CREATE TABLE ticks AS SELECT extract(epoch FROM (ago(3) + n * interval '1 hour')::timestamptz)::bigint AS seconds FROM generate_series(0, 71) n;
CREATE VIEW v AS SELECT 1 AS id, count(*) AS amount, to_timestamp(seconds)::date AS dt FROM ticks GROUP BY 3;
SELECT model_define('m', 'SELECT amount FROM v WHERE dt = $1'), topic_define('t', 'v', '{id}', 'dt', '{amount}');
CALL warehouse_run();
DELETE FROM ticks WHERE seconds < (SELECT min(seconds) + 7200 FROM ticks);
INSERT INTO ticks SELECT max(seconds) FROM ticks;
CALL warehouse_run();
SELECT results_eq($$SELECT amounts('m'), amount_total::int, states() FROM t$$, $$VALUES ('24 24 25', 73, 'm kept, t kept')$$,
                  'so a purge is laid at the oldest');

CREATE ROLE regress_analyst;
CALL start_recent(2);
CREATE SCHEMA hidden;
CREATE TABLE hidden.src AS SELECT src.* FROM src, generate_series(1, 2);
CREATE VIEW v AS SELECT id, sum(amount) AS amount, dt FROM hidden.src GROUP BY id, dt;
GRANT ALL ON SCHEMA w TO regress_analyst;
GRANT SELECT ON hidden.src, v TO regress_analyst;
SET ROLE regress_analyst;
SELECT model_define('m', 'SELECT amount FROM v WHERE dt = $1');
RESET ROLE;
CALL warehouse_run();
UPDATE hidden.src SET amount = 5;
CALL warehouse_run();
SELECT is(amounts('m') || ': ' || states(), '2 10: m kept', 'with no sight of the rows, no change to the oldest day is followed');

CREATE TABLE guarded AS TABLE hidden.src;
ALTER TABLE guarded ENABLE ROW LEVEL SECURITY;
CREATE VIEW shown AS SELECT sum(amount) AS amount, dt FROM guarded GROUP BY dt;
SELECT model_define('t', 'SELECT sum(amount) AS amount, dt FROM hidden.src GROUP BY dt', 'table');
GRANT SELECT ON guarded, shown, t TO regress_analyst;
REVOKE SELECT ON hidden.src FROM regress_analyst;
SET ROLE regress_analyst;
SELECT model_define('of_shown', 'SELECT amount FROM shown WHERE dt = $1'), model_define('of_t', 'SELECT amount FROM t WHERE dt = $1');
RESET ROLE;
CALL warehouse_run();
DELETE FROM guarded WHERE ctid = (SELECT min(ctid) FROM guarded WHERE dt = ago(2));
DELETE FROM hidden.src WHERE ctid = (SELECT min(ctid) FROM hidden.src WHERE dt = ago(1));
CALL warehouse_run();
SELECT is(amounts('of_shown'), '10 10', 'nor where a policy hides them');
SELECT is(amounts('of_t'), '10 10', 'a table model''s rows are seen as its owner sees them');
SET ROLE regress_analyst;
SELECT set_eq($$SELECT contents::text FROM warehouse_catalog.receipts WHERE target = 'of_t'::regclass AND input = 'hidden.src'$$,
              ARRAY['\x'], 'and its reader learns nothing of them');
INSERT INTO warehouse_catalog.receipts VALUES ('of_t', 'hidden.src', 'dt', 'behind a guess', 0, '\x00');
SELECT is_empty($$SELECT FROM warehouse_catalog.receipts WHERE end_column = 'behind a guess'$$, 'not even by guessing');
RESET ROLE;
DROP OWNED BY regress_analyst;
DROP ROLE regress_analyst;

-- The table's own $1 is not the day that its reader asks for.
CALL start_recent(4);
INSERT INTO src SELECT 2, 1, dt FROM src;
SELECT model_define('t', 'SELECT sum(amount) AS amount, dt FROM src WHERE dt < $1 GROUP BY dt', 'table'),
       model_define('m', 'SELECT amount FROM t WHERE dt = $1');
CALL warehouse_run();
DELETE FROM src WHERE dt = ago(3) AND id = 2;
CALL warehouse_run();
SELECT is(amounts('m') || ': ' || states(), '2 2 2: t fresh, m kept', 'a table model that uses $1 passes a loss on');

-- Random writes.  A reader of sums has only what "direct" has had, or the sum of no fewer rows
-- than before.  If it says fresh, it has the present sums, but for what is made of the oldest day.
CREATE PROCEDURE public.write_at_random() LANGUAGE plpgsql AS $$
DECLARE
    moment timestamp := ago(6) + floor(random() * 144) * interval '1 hour';
    purged timestamp := (SELECT min(at) FROM hours) + random() * interval '30 hours';
BEGIN
    CASE floor(random() * 5)
        WHEN 0 THEN DELETE FROM hours WHERE at < least(purged, ago(2));
        WHEN 1 THEN DELETE FROM hours WHERE at = moment;
        WHEN 2 THEN UPDATE hours SET amount = amount + 100 WHERE at = moment;
        ELSE INSERT INTO hours (amount, at) VALUES (1000, moment);
    END CASE;
END
$$;

CREATE TABLE public.faults (history integer, round integer, target text, dt date, amount bigint);
CREATE TABLE public.rightful (dt date, amount bigint, hours bigint);
CREATE TABLE public.claims (state text);
CREATE PROCEDURE public.try_history(history integer) LANGUAGE plpgsql AS $$
DECLARE
    shift interval := history % 2 * interval '6 hours';
BEGIN
    PERFORM setseed(history / 1e6);
    CALL start_sums(format('(at + interval %L)::date', shift));
    TRUNCATE rightful;
    FOR round IN 1..8 LOOP
        COMMIT;
        CALL warehouse_run();
        INSERT INTO rightful SELECT dt, amount, NULL FROM direct;
        INSERT INTO rightful
        SELECT * FROM (SELECT (at + shift)::date AS dt, sum(amount), count(*) FROM hours GROUP BY 1) AS now
        WHERE count >= (SELECT coalesce(max(hours), 0) FROM rightful WHERE dt = now.dt);
        WITH status AS MATERIALIZED (SELECT target::text, state FROM warehouse_catalog.status WHERE kind <> 'table'),
             noted AS (INSERT INTO claims SELECT state FROM status)
        INSERT INTO faults
        SELECT history, round, target, dt, held.amount
        FROM status CROSS JOIN (SELECT ago(n) AS dt FROM generate_series(1, 6) n) AS days
             LEFT JOIN held USING (target, dt) LEFT JOIN v USING (dt)
        WHERE (dt, held.amount) IN (SELECT dt, amount FROM rightful) IS NOT TRUE
              OR state NOT IN ('fresh', 'kept')
              OR (state = 'fresh' AND dt > (SELECT (min(at)::date + time '23:59' + shift)::date FROM hours)
                  AND held.amount IS DISTINCT FROM v.amount);
        CALL write_at_random();
    END LOOP;
END
$$;

\getenv seeds SEEDS
\if :{?seeds} \else \set seeds 1 \endif
SET client_min_messages = error;
SELECT format('CALL try_history(%s)', n) FROM generate_series(1, 4 * :seeds) n \gexec
SELECT is_empty('TABLE faults', 'no reader of sums follows what a reader of rows does not');
SELECT set_eq('SELECT DISTINCT state FROM claims', ARRAY['fresh', 'kept'], 'and both states were seen');

SELECT * FROM finish();
