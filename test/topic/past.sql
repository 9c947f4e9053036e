-- Seeded runs with a daily reader that copies the topic.  Each of its days must equal the plain
-- aggregate of the rows up to that day, after missed nights, corrections of any age and expiry.
\ir ../lib/topic.sql
SELECT no_plan();
SET client_min_messages = error;

CREATE TABLE merged (id integer, day date, at date, n integer, amount numeric(8, 2), brand text);
CREATE TABLE source (LIKE merged);
SELECT source_define('source', 'follow');
CREATE TABLE outcomes (seed integer, step integer, difference text, is_folded boolean);
CREATE FUNCTION roll(sides integer) RETURNS integer LANGUAGE sql RETURN floor(random() * sides);

CREATE PROCEDURE add_rows(d date, how_many integer) LANGUAGE sql AS $$
    WITH new AS (
        INSERT INTO merged
        SELECT roll(3 + roll(25)), d, d, nullif(roll(4) - 1, 2), roll(3) * 1.25, nullif(chr(65 + roll(3)), 'A')
        FROM generate_series(1, how_many) RETURNING *)
    INSERT INTO source TABLE new
$$;

-- Changes the source, and returns the day to run through.
CREATE FUNCTION next_night() RETURNS date LANGUAGE plpgsql AS $$
DECLARE
    newest date := coalesce((SELECT max(day) FROM source), '2024-01-31');
    through date := newest + 1 + roll(5);
    corrected date;
BEGIN
    DELETE FROM source WHERE day < newest - 6;
    corrected := (SELECT day FROM source ORDER BY random() LIMIT 1);
    IF corrected > (SELECT min(day) FROM source) THEN
        DELETE FROM merged WHERE day = corrected AND id % 2 = 0;
        DELETE FROM source WHERE day = corrected AND id % 2 = 0;
    END IF;
    CALL add_rows(corrected, CASE WHEN corrected IS NULL THEN 0 ELSE 1 END);
    FOR i IN 1..through - newest LOOP
        CALL add_rows(newest + i, 5);
    END LOOP;
    RETURN through;
END
$$;

CREATE FUNCTION first_difference(through date) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    difference text := topic_difference(to_regclass('topic'), 'merged', through);
    day date := '2024-02-01';
BEGIN
    WHILE difference IS NULL AND day <= through LOOP
        difference := day || ': ' || rows_difference(
            format('SELECT to_jsonb(c) - ''dt'' FROM copies c WHERE dt = %L', day),
            topic_oracle(to_regclass('topic'), format('(SELECT * FROM merged WHERE day <= %L)', day), day));
        day := day + 1;
    END LOOP;
    RETURN difference;
END
$$;

CREATE FUNCTION do_nothing() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';

CREATE PROCEDURE simulate(seed integer) LANGUAGE plpgsql AS $$
DECLARE
    through date;
BEGIN
    PERFORM setseed(seed / 100.0);
    DROP TABLE IF EXISTS copies, topic;
    TRUNCATE merged, source;
    PERFORM topic_define('topic', 'source', '{id}', 'day', '{n,amount}',
                         (ARRAY['{3}', '{1,5}', '{}'])[1 + seed % 3]::integer[], '{brand}');
    IF seed % 2 = 0 THEN
        CREATE TRIGGER through_sql AFTER UPDATE ON topic EXECUTE FUNCTION do_nothing();
    END IF;
    PERFORM model_define('copies', 'SELECT $1 AS dt, * FROM topic');
    FOR step IN 1..10 LOOP
        through := next_night();
        COMMIT;
        CALL warehouse_run('2024-02-01', through);
        INSERT INTO outcomes
        SELECT seed, step, CASE WHEN step % 5 = 0 THEN first_difference(through) END, isfinite(base_day)
        FROM warehouse_catalog.topics;
    END LOOP;
END
$$;

SELECT format('CALL simulate(%s)', seed) FROM generate_series(1, 6) seed \gexec
SELECT is(string_agg(difference, E'\n'), NULL, format('seed %s: every past day equals the aggregate', seed))
FROM outcomes GROUP BY seed ORDER BY seed;
SELECT cmp_ok(count(DISTINCT seed), '>=', 4::bigint, 'most topics had folded days') FROM outcomes WHERE is_folded;

-- Going back in time takes out the keys not yet seen, and coming back leaves no trace.
DROP TABLE copies, topic;
CREATE TABLE visits AS SELECT id, date '2024-03-01' + d AS day, 1 AS n
FROM generate_series(0, 5) d, generate_series(0, d) id;
SELECT topic_merge(topic_define('visitors', 'visits', '{id}', 'day', '{n}', '{2}'), '2024-03-06');
ALTER TABLE visitors ADD serial integer GENERATED ALWAYS AS IDENTITY, ADD note float8[],
                     ADD twice bigint GENERATED ALWAYS AS (2 * n_total) STORED;
UPDATE visitors SET note = ARRAY[id / 3.0] WHERE id <> 4;
DELETE FROM visitors WHERE id = 3;
CREATE TABLE visitors_before AS TABLE visitors;
CREATE TABLE sums_before AS TABLE visitors_daily_sums;
SELECT model_define('seen', 'SELECT $1 AS dt, count(*) AS keys, count(note) AS notes FROM visitors');
CALL warehouse_run('2024-03-01', '2024-03-06');
SELECT results_eq('SELECT keys::integer, notes::integer FROM seen ORDER BY dt',
                  'VALUES (1, 1), (2, 2), (3, 3), (3, 3), (4, 3), (5, 4)', 'a past day has the keys seen by then');
SELECT bag_eq('TABLE visitors', 'TABLE visitors_before', 'the user''s columns survive, and a deleted key stays out');
SELECT bag_eq('TABLE visitors_daily_sums', 'TABLE sums_before', 'the daily sums are as they were');

-- A long way takes many transactions, each of which starts where the last one stopped.
-- Three keys have values that are stored out of line, and too long to be remembered in memory.
CREATE TABLE long_visits AS
SELECT id, date '2024-03-01' + d AS day, date '2024-03-01' + d AS at, (id + d) % 3 * round(1.5, 1 + d / 20) AS n,
       (SELECT string_agg(md5(concat(id, d, i)), '') FROM generate_series(1, CASE WHEN id < 3 THEN 200 ELSE 1 END) i)
       || repeat('-', CASE WHEN id < 3 THEN 200000 ELSE 0 END) AS page
FROM generate_series(0, 29) d, generate_series(0, 60 + d) id WHERE (id + d) % 2 = 0;
SELECT topic_merge(topic_define('long', 'long_visits', '{id}', 'day', '{n}', '{4}', '{page}'), '2024-03-30');
ALTER TABLE long ADD note integer GENERATED ALWAYS AS IDENTITY;
CREATE TABLE long_before AS SELECT long::text FROM long;
SELECT model_define('long_copies', 'SELECT $1 AS dt, *, txid_current() FROM long', period => 'year');
SET maintenance_work_mem = '1MB';
CALL warehouse_run('2024-03-01', '2024-03-30', targets => '{long_copies}');
RESET maintenance_work_mem;
SELECT cmp_ok(count(DISTINCT txid_current), '>=', 3::bigint, 'the run commits as it goes') FROM long_copies;
SELECT is(string_agg(rows_difference(
              format('SELECT to_jsonb(c) - ''{dt,note,txid_current}''::text[] FROM long_copies c WHERE dt = %L', day),
              topic_oracle('long', format('(SELECT * FROM long_visits WHERE day <= %L)', day), day)), E'\n'),
          NULL, 'its days equal the aggregate')
FROM (SELECT DISTINCT day FROM long_visits WHERE extract(day FROM day) % 4 = 1) days;
SELECT bag_eq('SELECT long::text FROM long', 'TABLE long_before', 'and the topic is as it was, to the decimal place');
DROP TABLE long_copies, long;

-- An upsert takes many days in one step, and searches earlier ones for what a correction withdrew.
CREATE TABLE rounds AS SELECT d % 3 AS id, date '2024-03-01' + d AS day, 1 AS n FROM generate_series(0, 8) d;
SELECT source_define('rounds', 'follow'), topic_define('players', 'rounds', '{id}', 'day', '{n}', '{2}');
SELECT model_define('scores', 'SELECT id, n_total, $1 AS dt, 1 / (n_total - 9) AS odd FROM players WHERE n_last_day = $1',
                    'upsert', key => '{id,dt}'),
       model_define('last_scores', 'SELECT id, n_total, $1 AS dt FROM players WHERE n_last_day = $1', 'upsert', key => '{id}');
CREATE VIEW running AS SELECT id, sum(n) OVER (PARTITION BY id ORDER BY day) AS n_total, day FROM rounds;
CALL warehouse_run('2024-03-01', '2024-03-09', '{scores,last_scores}');
SELECT bag_eq('SELECT id, n_total, dt FROM scores', 'TABLE running', 'an upsert sees the topic as it stood on each day');
DELETE FROM rounds WHERE day IN ('2024-03-02', '2024-03-09');
CALL warehouse_run('2024-03-01', '2024-03-09', '{scores,last_scores}');
SELECT bag_eq('SELECT id, n_total, dt FROM scores', 'TABLE running', 'and retracts what a correction of the topic withdrew');
SELECT bag_eq('TABLE last_scores', 'SELECT DISTINCT ON (id) * FROM running ORDER BY id, day DESC', 'back to an earlier day');
UPDATE rounds SET n = 8 WHERE day = '2024-03-04';
\set ON_ERROR_STOP off
CALL warehouse_run('2024-03-01', '2024-03-09', '{scores}');
\set ON_ERROR_STOP on
SELECT alike(:'LAST_ERROR_MESSAGE'::text, '%division by zero', 'a build that fails on a past day');
SELECT bag_eq('SELECT id, n_total FROM players', 'SELECT id, sum(n) FROM rounds GROUP BY id', 'leaves the topic on its newest');
DROP TABLE scores, last_scores, players;

CREATE TABLE gifts (id integer REFERENCES visitors ON DELETE CASCADE);
INSERT INTO gifts VALUES (5);
UPDATE visits SET n = 2 WHERE day = '2024-03-02';
CALL warehouse_run('2024-03-01', '2024-03-06');
SELECT isnt_empty('TABLE gifts', 'a topic that a foreign key refers to is never moved');

-- Kept days, and accepting them.
DROP TABLE gifts, seen;
CREATE VIEW state AS SELECT kept_days, detail FROM warehouse_catalog.status;
DELETE FROM visits WHERE day = '2024-03-04' AND id = 0;
SELECT is(kept_days::integer, 1, 'a day that has lost rows is kept, also before a merge has seen it') FROM state;
SELECT warehouse_accept('visitors');
SELECT is(kept_days::integer, 0, 'until it is accepted') FROM state;
ALTER TABLE visits ADD m integer;
SELECT topic_merge(topic_define('visitors', 'visits', '{id}', 'day', '{n,m}', '{2}'), '2024-03-06');
SELECT is(kept_days::integer, 1, 'a new measure lacks that day') FROM state;
SELECT warehouse_accept('visitors');
SELECT is(kept_days::integer, 0, 'which can be accepted too') FROM state;

SELECT * FROM finish();
