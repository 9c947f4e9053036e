-- What a topic keeps of days that have left its source, and what it does once they are folded.
\ir ../lib/topic.sql
SELECT no_plan();
SET client_min_messages = error;

CREATE TABLE source (id integer, day date, n integer, m integer, brand text, at date);
CREATE TABLE merged (LIKE source);
CREATE FUNCTION march(day integer) RETURNS date LANGUAGE sql RETURN date '2024-02-29' + day;
CREATE FUNCTION is_right(day integer, description text) RETURNS text LANGUAGE sql
    AS $$ SELECT is(topic_difference(to_regclass('topic'), 'merged', march(day)), NULL, description) $$;
CREATE VIEW stored AS SELECT base_day, kept_cause FROM warehouse_catalog.topics;

-- Runs the statement on the source and on its copy, which it calls %s.
CREATE PROCEDURE on_both(statement text) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format(statement, 'source');
    EXECUTE format(statement, 'merged');
END
$$;

-- Keys 1 to 4 on each of 30 days and key 5 on the first, of which the source keeps the last ten.
CREATE PROCEDURE start_over() LANGUAGE plpgsql AS $$
BEGIN
    DROP TABLE IF EXISTS topic;
    TRUNCATE source, merged;
    CALL on_both($i$INSERT INTO %s SELECT id, march(d), id, 1, 'b' || d, march(d)
                    FROM generate_series(1, 5) id, generate_series(1, 30) d WHERE id < 5 OR d = 1$i$);
    PERFORM topic_define('topic', 'source', '{id}', 'day', '{n}', '{3}', '{brand}');
    PERFORM topic_merge('topic'::text, march(30));
    DELETE FROM source WHERE day <= march(20);
    PERFORM topic_merge('topic'::text, march(30));
END
$$;

CALL start_over();
SELECT results_eq($$SELECT warehouse_day, count(*) FROM topic_daily_sums GROUP BY 1 ORDER BY 1 LIMIT 2$$,
                  $$VALUES (date '-infinity', 5::bigint), (march(19), 4)$$,
                  'the sums cover the source''s days and a window before, over one base row a key');
CALL on_both('DELETE FROM %s WHERE id = 1 AND day > march(20)');
SELECT source_define('source', 'follow');
SELECT topic_merge('topic', march(30));
SELECT is_right(30, 'a key that loses all its rows falls back on its expired days');
SELECT source_define('source');
TRUNCATE topic;
SELECT topic_merge('topic', march(31));
SELECT is_right(31, 'an emptied topic gets its expired days back');
SELECT topic_merge('topic', march(5), force => true);
SELECT is_right(31, 'a folded day cannot be taken out, and force takes nothing else');

CALL start_over();
INSERT INTO source SELECT id, day, n + 1, m, brand, at FROM merged WHERE day = march(5);
CALL on_both('UPDATE %s SET n = 9 WHERE day = march(25)');
SELECT topic_merge('topic', march(31));
SELECT is_right(31, 'a folded day that comes back changed is left, and stops no other day');
SELECT is(kept_days::integer, 1, 'the topic is kept') FROM warehouse_catalog.status;
UPDATE merged SET n = n + 1 WHERE day = march(5);
INSERT INTO source SELECT * FROM merged WHERE day <= march(20) AND day <> march(5);
SELECT topic_merge('topic', march(31));
SELECT is_right(31, 'it is taken once all the folded days are back');
SELECT is(base_day, '-infinity', 'which have their own sums again') FROM stored;

CALL start_over();
SELECT topic_define('topic', 'source', '{id}', 'day', '{n,m}', '{3}', '{brand}');
SELECT topic_merge('topic', march(30), force => true);
UPDATE merged SET m = 0 WHERE day <= march(20);
SELECT is_right(30, 'a new measure counts the days that are left, and the old ones lose nothing');
SELECT alike(kept_cause, 'column "m_total" lacks days up to 2024-03-20%', 'the topic says so') FROM stored;

CALL start_over();
SELECT topic_define('topic', 'source', '{id}', 'day', '{n}', '{3,15}', '{brand}');
SELECT topic_merge('topic', march(30));
SELECT alike(kept_cause, 'its longest window lacks the days up to 2024-03-18%',
             'as it does of a window that reaches into the folded days') FROM stored;
SELECT topic_merge('topic', march(33));
SELECT is_right(33, 'which is right once it has moved past them');
SELECT is(kept_cause, NULL, 'and no longer kept') FROM stored;

CALL start_over();
SELECT topic_define('topic', 'source', '{id}', 'day', '{n}', '{3}');
CALL on_both('UPDATE %s SET n = 7 WHERE day = march(22)');
SELECT topic_merge('topic', march(30));
SELECT is_right(30, 'a correction is seen while the columns that are read change');

CALL start_over();
DROP TABLE topic_daily_sums;
SELECT throws_like($$SELECT topic_merge('topic', march(31))$$, '%daily sums are missing%', 'lost sums are an error');
SELECT topic_merge('topic', march(31), force => true);
SELECT is_right(31, 'and force makes them again, keeping the totals');
CALL on_both('UPDATE %s SET n = 0 WHERE day = march(24)');
SELECT topic_merge('topic', march(32));
SELECT is_right(32, 'after which old days can be corrected');
DROP TABLE topic_daily_sums;
TRUNCATE topic;
SELECT throws_like($$SELECT topic_merge('topic', march(33))$$, 'cannot rebuild%', 'with both tables lost');
SELECT topic_merge('topic', march(33), force => true);
SELECT is(topic_difference('topic', 'source', march(33)), NULL, 'force starts from what is left');

CALL start_over();
SELECT source_define('source', 'freeze');
UPDATE source SET n = 0;
SELECT topic_merge('topic', march(31));
SELECT is_right(31, 'the days of a frozen source stay as they were merged');
SELECT source_define('source');

-- A day that is merged before it has ended.
CREATE TABLE live AS SELECT id, current_date + d AS day, 1 AS n FROM generate_series(1, 3) id, generate_series(0, 1) d;
SELECT topic_merge(topic_define('early', 'live', '{id}', 'day', '{n}'), current_date + 1);
DELETE FROM live WHERE id = 1 AND day > current_date;
SELECT is(topic_merge('early'), 1::bigint, 'a day that has not ended follows its source, even to fewer rows');

-- A topic by another key over an upsert, whose rows move on to later days.
CREATE TABLE feed (id integer, v integer, dt date) PARTITION BY RANGE (dt);
SELECT partition_overwrite('feed', 'SELECT d AS id, 1 AS v, march(d) AS dt FROM generate_series(1, 12) d');
SELECT model_define('latest', 'SELECT id, id % 2 AS side, v, dt FROM feed WHERE dt = $1', 'upsert', key => '{id}');
SELECT topic_define('sides', 'latest', '{side}', 'dt', '{v}', '{2}');
SELECT warehouse_forget('topic'), warehouse_forget('early');
CALL warehouse_run(march(1), march(12));
SELECT partition_overwrite('feed', 'SELECT unnest(ARRAY[1, 6]) AS id, 5 AS v', march(13));
CALL warehouse_run(march(13));
SELECT results_eq('SELECT side, v_total FROM sides ORDER BY 1', 'SELECT side, sum(v) FROM latest GROUP BY 1 ORDER BY 1',
                  'rows that moved on are counted once, also from the oldest day');

SELECT * FROM finish();
