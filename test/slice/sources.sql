-- source_define, and the verdicts that depend on more than the slice itself.  A topic is the reader.
SELECT no_plan();
SET client_min_messages = error;
SET check_function_bodies = off;

-- Six load days, each with two events of that day and one of the day before.  The topic t counts them.
CREATE PROCEDURE start(day_column text, source text DEFAULT 'src') LANGUAGE plpgsql AS $$
BEGIN
    DROP TABLE IF EXISTS src, t CASCADE;
    CREATE TABLE src (id int, v int, at timestamp, dt date) PARTITION BY RANGE (dt);
    CREATE VIEW computed AS SELECT id, v, dt + 0 AS day FROM src;
    CREATE VIEW passed AS SELECT id, v, at::date AS day, dt AS loaded FROM src;
    PERFORM partition_overwrite('src'::text::regclass, $q$
        SELECT 1 AS id, 1 AS v, current_date - n + h * interval '1 h' AS at, current_date - n AS dt
        FROM generate_series(1, 6) n, unnest('{-1,1,2}'::int[]) h$q$);
    PERFORM topic_define('t', source::regclass, '{id}', day_column, '{v}');
    PERFORM total();
END
$$;

CREATE FUNCTION total(day date DEFAULT current_date - 1) RETURNS numeric LANGUAGE plpgsql AS $$
BEGIN
    PERFORM topic_merge('t'::text::regclass, day);
    RETURN (SELECT v_total FROM t);
END
$$;

-- Leaves the day its one event of 01:00.
CREATE PROCEDURE correct(days_ago int) LANGUAGE sql AS $$
    SELECT partition_overwrite('src', 'SELECT id, v, at FROM src WHERE dt = $1 AND at::time = ''01:00''', current_date - days_ago)
$$;

CALL start('at');
CALL correct(3);
SELECT is(total(), 16.0, 'an overwrite corrects every day of another column that had rows in it');
DELETE FROM src WHERE dt = current_date - 2 AND at::time = '02:00';
SELECT is(total(), 16.0, 'but does not excuse a later purge');
CALL correct(5);
DELETE FROM src WHERE dt = current_date - 5;
SELECT is(total(), 16.0, 'nor one that the reader finds together with it');

CALL start('dt');
SELECT FROM partition_overwrite('src', 'SELECT id, v, at FROM src WHERE dt = $1', current_date - 3);
DELETE FROM src WHERE dt = current_date - 3 AND at::time = '02:00';
SELECT is(total(), 18.0, 'an overwrite with equal rows excuses nothing');
SELECT FROM source_define('src', 'follow');
SELECT is(total(), 17.0, 'a loss is followed once the source says so');

CALL start('at');
SELECT FROM source_define('src', 'follow');
SELECT FROM partition_retain('src', keep_days => 5);
SELECT is(total(), 18.0, 'a day that loses rows with an expired partition has expired, even under follow');
SELECT format('DROP TABLE %s', partition) FROM partition_list('src') ORDER BY first_day LIMIT 1 \gexec
SELECT is(total(), 18.0, 'also if it was dropped by hand');
DELETE FROM src WHERE dt = current_date - 2 AND at::time = '01:00';
SELECT is(total(), 17.0, 'while a later day is followed');

CALL start('at');
SELECT FROM source_define('src', 'follow');
DELETE FROM src WHERE at < current_date - 6 + time '01:30';
SELECT is(total(), 18.0, 'an oldest day that loses its earliest times has expired');
TRUNCATE src;
SELECT is(total(current_date), 18.0, 'and so have all days of an emptied table');

CALL start('day', 'computed');
CALL correct(3);
DELETE FROM src WHERE dt = current_date - 4 AND at::time = '02:00';
SELECT is(total(), 16.0, 'a view has the corrections of the table under it, for their days only');
SELECT FROM source_define('src', 'follow');
SELECT is(total(), 15.0, 'and its settings');
CALL start('day', 'passed');
CALL correct(3);
SELECT is(total(), 16.0, 'a view that shows the partition key has them for any day column');

CALL start('dt');
SELECT FROM source_define('src', watch_days => 3);
UPDATE src SET v = 2 WHERE dt IN (current_date - 3, current_date - 4);
SELECT is(total(), 21.0, 'days before watch_days are not compared');
SELECT FROM source_define('src');
SELECT is(total(), 24.0, 'until they are watched again');

CALL start('dt');
DROP ROLE IF EXISTS slice_stranger;
CREATE ROLE slice_stranger;
SET ROLE slice_stranger;
SELECT throws_ok($$SELECT source_define('src')$$, '42501', NULL, 'defining a source takes SELECT');
RESET ROLE;
GRANT SELECT ON src TO slice_stranger;
DELETE FROM src WHERE dt = current_date - 3;
SET ROLE slice_stranger;
SELECT FROM source_define('src', 'follow');
RESET ROLE;
SELECT is(total(), 18.0, 'what a role defines for a table of another does not touch the readers of others');
ALTER TABLE t OWNER TO slice_stranger;
SELECT is(total(), 15.0, 'but holds for its own');
DROP OWNED BY slice_stranger CASCADE;
DROP ROLE slice_stranger;

SELECT throws_ok($$SELECT source_define('src', 'forget')$$, '"forget" is not a setting of "past"');
SELECT throws_ok($$SELECT source_define('src', watch_days => -1)$$, '"watch_days" must be between 0 and 36525');
SELECT throws_ok($$SELECT warehouse_catalog.slices('src', 'when')$$, 'column "when" of "src" does not exist');

SELECT * FROM finish();
