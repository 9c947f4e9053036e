# While a reader's past days are built, others see the topic's newest day.  A correction
# that is merged between two of the run's transactions reaches all the days built after it.

setup
{
    CREATE TABLE source AS
    SELECT 1 AS id, date '2024-03-01' + d AS day, 1 AS n FROM generate_series(0, 19) d;
    CREATE FUNCTION pause_on(day date) RETURNS date LANGUAGE plpgsql AS $$
    BEGIN
        IF day = '2024-03-02' THEN
            PERFORM pg_advisory_xact_lock_shared(1);
        END IF;
        RETURN day;
    END $$;
    SELECT topic_merge(topic_define('topic', 'source', ARRAY['id'], 'day', ARRAY['n'], ARRAY[2]), '2024-03-20');
    SELECT model_define('reader', 'SELECT $1 AS dt, n_total, pause_on($1) FROM topic', first_day => '2024-03-01');
}

teardown { DROP TABLE reader, topic, source; DROP FUNCTION pause_on; }

session run
setup { SET client_min_messages = warning; }
step run { CALL warehouse_run('2024-03-01', '2024-03-20'); }

session gate
step close { DO 'BEGIN PERFORM pg_advisory_lock(1); END'; }
step open { DO 'BEGIN PERFORM pg_advisory_unlock(1); END'; }

session other
step read { SELECT n_total, n_last_day FROM topic; }
step move_amount { UPDATE source SET n = CASE day WHEN '2024-03-01' THEN 2 ELSE 0 END WHERE day IN ('2024-03-01', '2024-03-19'); }
step merge { SELECT topic_merge('topic', '2024-03-20') AS rows; }
step late_days { SELECT dt, n_total FROM reader WHERE dt >= '2024-03-17' ORDER BY dt; }

permutation close run read move_amount merge(run) open late_days
