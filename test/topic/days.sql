-- Which days a merge reads, its guards, and what it tells the ledger.
\ir ../lib/topic.sql
SELECT no_plan();
SET client_min_messages = error;

CREATE TABLE source (id integer, day date, n integer, brand text,
                     at date GENERATED ALWAYS AS (day) STORED);
CREATE TABLE merged (LIKE source);

-- Keys 1 to 4 on each of ten days, merged through the tenth.
CREATE PROCEDURE start_over(latest text[] = '{}') LANGUAGE plpgsql AS $$
BEGIN
    DROP TABLE IF EXISTS topic;
    TRUNCATE source, merged;
    INSERT INTO source SELECT id, date '2024-03-01' + d, id, 'b' || d
    FROM generate_series(1, 4) id, generate_series(0, 9) d;
    INSERT INTO merged TABLE source;
    PERFORM topic_define('topic', 'source', '{id}', 'day', '{n}', '{3}', latest);
    PERFORM topic_merge('topic'::text, '2024-03-10');
END
$$;
CREATE FUNCTION is_right(as_of date, description text) RETURNS text LANGUAGE sql
    AS $$ SELECT is(topic_difference(to_regclass('topic'), 'merged', as_of), NULL, description) $$;
CREATE VIEW built AS SELECT day, built_at FROM warehouse_catalog.ledger WHERE target::regclass::text = 'topic';

CALL start_over();
SELECT is((SELECT (n_last_3d, n_days_last_3d, n_total)::text FROM topic WHERE id = 2), '(6,3,20)',
          'a window of 3 days covers 3');
CREATE TABLE built_first AS TABLE built;
CREATE VIEW changes AS SELECT day FROM (TABLE built EXCEPT TABLE built_first) days;
SELECT is((SELECT (count(*), sum(row_count))::text FROM warehouse_catalog.ledger), '(10,40)',
          'the ledger has every day');
CREATE TABLE places AS SELECT ctid AS place FROM topic;
SELECT is(topic_merge('topic', '2024-03-10') + topic_merge('topic', '2024-03-02'), 0::bigint,
          'reruns write nothing');
SELECT set_eq('SELECT ctid AS place FROM topic', 'TABLE places', 'and leave every row in its place');
SELECT is_empty('TABLE changes', 'and in the ledger');

UPDATE source SET n = 50 WHERE id = 1 AND day = '2024-03-09';
UPDATE merged SET n = 50 WHERE id = 1 AND day = '2024-03-09';
SELECT is(topic_merge('topic', '2024-03-08'), 1::bigint, 'any day that has changed is read');
SELECT is(topic_merge('topic', '2024-03-12'), 4::bigint, 'empty days move the windows');
SELECT is_right('2024-03-12', 'to the day asked for');
SELECT set_eq('TABLE changes', '{2024-03-08,2024-03-09,2024-03-10,2024-03-12}'::date[],
              'the days asked for, the day taken in and the newest get a new time');
SELECT is(topic_merge('topic', '2024-03-10'), 0::bigint, 'windows never move back');

CALL start_over();
INSERT INTO source VALUES (9, '2024-03-20', 1);
SELECT topic_merge('topic', '2024-03-11');
SELECT is_right('2024-03-11', 'rows after the day are left for later');
INSERT INTO merged VALUES (9, '2024-03-20', 1, NULL, '2024-03-20');
DELETE FROM source WHERE id = 9;
SELECT topic_merge('topic', '2024-06-01');
INSERT INTO source VALUES (9, '2024-03-20', 1);
SELECT topic_merge('topic', '2024-06-02');
SELECT is_right('2024-06-02', 'after a long silence, a late day is still found');

CALL start_over('{brand}');
DELETE FROM source WHERE day < '2024-03-09';
DELETE FROM source WHERE id = 1 AND day = '2024-03-09';
DELETE FROM source WHERE id = 1 AND day = '2024-03-10';
DELETE FROM merged WHERE id = 1 AND day >= '2024-03-09';
SELECT topic_merge('topic', '2024-03-09');
SELECT is((SELECT n_total FROM topic WHERE id = 1), 9::bigint, 'only the day named may have fewer rows');
SELECT topic_merge('topic', '2024-03-10');
SELECT is((SELECT (brand, n_last_day)::text FROM topic WHERE id = 1), '(b7,2024-03-08)',
          'a correction brings back values whose source day has expired');
SELECT throws_like($$SELECT topic_merge('topic', '2024-03-08')$$, 'the rows of 2024-03-08 %gone%',
                   'a day that has gone is not taken for a correction');
INSERT INTO source VALUES (1, '2024-03-05', 7);
SELECT topic_merge('topic', '2024-03-05');
SELECT is_right('2024-03-10', 'a row that arrives in an expired day does not replace it');
DELETE FROM merged WHERE day = '2024-03-05';
INSERT INTO merged SELECT * FROM source WHERE day = '2024-03-05';
SELECT topic_merge('topic', '2024-03-05', force => true);
SELECT is_right('2024-03-10', 'unless that day is forced, which leaves the other expired days');

CALL start_over();
DELETE FROM source WHERE day = '2024-03-01' AND id < 3;
UPDATE source SET n = 0 WHERE day = '2024-03-04';
UPDATE merged SET n = 0 WHERE day = '2024-03-04';
SELECT topic_merge('topic', '2024-03-04');
SELECT is_right('2024-03-10', 'a day that has lost rows stays while an old day is corrected');

CREATE TABLE parts (LIKE merged) PARTITION BY RANGE (day);
SELECT partition_overwrite('parts', 'TABLE merged');
SELECT topic_merge(topic_define('of_parts', 'parts', '{id}', NULL, '{n}', '{3}'), '2024-03-10');
SELECT partition_overwrite('parts', 'SELECT * FROM merged WHERE false', d, force => true)
FROM unnest('{2024-03-01,2024-03-09}'::date[]) d;
SELECT topic_merge('of_parts', '2024-03-10');
SELECT is(topic_difference('of_parts', 'parts', '2024-03-10'), NULL,
          'days that were overwritten with no rows are taken out');
DROP TABLE of_parts, parts;

CALL start_over();
DELETE FROM source WHERE day < '2024-03-08';
SELECT topic_define('topic', 'source', '{id}', 'day', '{n}', '{3,7}');
SELECT topic_merge('topic', '2024-03-11');
SELECT is_right('2024-03-11', 'a longer window comes from the daily sums');
SELECT topic_define('topic', 'source', '{id}', 'day', '{n}', '{}');
SELECT topic_merge('topic', '2024-03-12');
SELECT is_right('2024-03-12', 'and dropping windows keeps the history');
SELECT is((SELECT min(warehouse_day)::text || count(*) FROM topic_daily_sums), '-infinity16',
          'expired days are folded into one row a key');

CALL start_over();
DELETE FROM source WHERE day < '2024-03-05';
CREATE VIEW renamed AS TABLE source;
SELECT topic_define('topic', 'renamed', '{id}', 'day', '{n}', '{3}');
SELECT topic_merge('topic', '2024-03-12');
SELECT is_right('2024-03-12', 'a new source that agrees with the old keeps the history');

CALL start_over();
CREATE VIEW doubled AS SELECT id, day, at, n * 2 AS n FROM source;
SELECT topic_define('topic', 'doubled', '{id}', 'day', '{n}', '{3}');
SELECT topic_merge('topic', '2024-03-10');
SELECT is(topic_difference('topic', 'doubled', '2024-03-10'), NULL, 'one that differs replaces it');

CALL start_over();
TRUNCATE topic;
SELECT topic_merge('topic', '2024-03-11');
SELECT is_right('2024-03-11', 'an emptied topic is rebuilt');
DROP TABLE topic_daily_sums;
SELECT topic_merge('topic', '2024-03-12');
SELECT is_right('2024-03-12', 'and so are lost daily sums');

CALL start_over();
DELETE FROM topic WHERE id <= 2;
DELETE FROM merged WHERE id <= 2;
INSERT INTO source VALUES (1, '2024-03-11', 5);
INSERT INTO merged SELECT * FROM source WHERE day = '2024-03-11';
SELECT topic_merge('topic', '2024-03-11');
SELECT topic_merge('topic', '2024-03-13');
SELECT is_right('2024-03-13', 'a key deleted by hand stays out, or starts from nothing');

SELECT throws_ok($$SELECT topic_merge('topic', current_date + 3)$$, '22023', NULL,
                 'a day after tomorrow is refused');
SELECT lives_ok($$SELECT topic_merge('topic', current_date + 3, true)$$, 'unless forced');

-- A purge by the hour.
CREATE TABLE log AS SELECT 1 AS id, timestamp '2024-03-01' + h * interval '1 h' AS at, 1 AS n
FROM generate_series(0, 71) h;
SELECT topic_define('hours', 'log', '{id}', 'at', '{n}');
SELECT topic_merge('hours', '2024-03-02');
DELETE FROM log WHERE at < '2024-03-02 05:00';
SELECT topic_merge('hours', '2024-03-03');
SELECT is((SELECT n_total FROM hours), 72::bigint, 'a purge that cuts through a day loses nothing');

-- Every type of day column, defined in Shanghai and merged from elsewhere.
CREATE TABLE forms AS
SELECT 1 AS id, 1 AS n, d AS as_date, d + time '23:30' AS as_timestamp,
       (d + time '00:30') AT TIME ZONE 'Asia/Shanghai' AS as_timestamptz, day_id(d) AS as_integer,
       to_char(d, (ARRAY['YYYY-MM-DD', 'YYYYMMDD', 'YYYY/MM/DD HH24:MI'])[1 + i % 3]) AS as_text
FROM generate_series(0, 9) i, LATERAL (SELECT date '2023-12-27' + i AS d) days;
CREATE VIEW kinds AS SELECT 'as_' || unnest('{date,timestamp,timestamptz,integer,text}'::text[]) AS kind;
SET timezone = 'Asia/Shanghai';
SELECT count(topic_define(kind, 'forms', '{id}', kind, '{n}', '{4}', '{as_date}')) FROM kinds;
SET timezone = 'America/Los_Angeles';
SET datestyle = 'German';
SELECT count(topic_merge(kind::regclass, '2023-12-29') + topic_merge(kind::regclass, '2024-01-03')) FROM kinds;
RESET datestyle;
SELECT results_eq(format('SELECT t::text FROM %I t', kind),
                  ARRAY['(1,2024-01-03,2023-12-27,2024-01-03,8,8,4,4)'], kind) FROM kinds;

SELECT topic_merge('as_date');
SELECT is((SELECT as_of FROM warehouse_catalog.topics WHERE target = 'as_date'::regclass),
          (now() AT TIME ZONE 'Asia/Shanghai')::date - 1, 'no day means yesterday where it was defined');

INSERT INTO forms (id, n) VALUES (1, 1);
SELECT throws_ok(format($$SELECT topic_merge(topic_define('null_%s', 'forms', '{id}', %1$L, '{n}'),
                                             '2024-01-03')$$, kind),
                 '22004', NULL, 'a first merge finds a NULL day ' || kind) FROM kinds;

SELECT is(topic_merge('as_date'), 0::bigint, 'a later one leaves that row out');

SELECT * FROM finish();
