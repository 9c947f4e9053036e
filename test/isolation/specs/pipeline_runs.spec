# Runs beside other runs and writers.  A build pauses while "gate" holds its lock.

setup
{
    SET client_min_messages = warning;
    CREATE SCHEMA w;
    CREATE TABLE w.src (id integer, amount integer, dt date) PARTITION BY RANGE (dt);
    SELECT FROM partition_overwrite('w.src',
        $$SELECT 1 AS id, n AS amount, date '2024-08-31' + n AS dt FROM generate_series(1, 3) n$$);
    CREATE FUNCTION w.pause() RETURNS boolean LANGUAGE plpgsql
        AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN true; END';
    SELECT FROM model_define('w.a', 'SELECT id, amount FROM w.src WHERE dt = $1 AND w.pause()');
    SELECT FROM topic_define('w.t', 'w.src', ARRAY['id'], 'dt', ARRAY['amount']);
    SELECT FROM model_define('w.r', 'SELECT amount_total, $1 AS dt FROM w.t WHERE w.pause()');
    SELECT FROM model_define('w.z', 'SELECT sum(amount) FROM w.a', 'table');
}

teardown
{
    SET client_min_messages = warning;
    DROP SCHEMA w CASCADE;
    DELETE FROM warehouse_catalog.nights;
}

session gate
setup       { SET datestyle = iso; SELECT FROM pg_advisory_lock(1); }
step open   { SELECT FROM pg_advisory_unlock(1); }
step built
{
    SELECT target::text, day, count(*) FROM warehouse_catalog.runs GROUP BY 1, 2 ORDER BY 1, 2;
}
step owed   { SELECT target, day, reason FROM warehouse_plan('2024-09-01', targets => ARRAY['w.a']); }
step steps  { SELECT target::text, count(*) FROM warehouse_catalog.runs GROUP BY 1 ORDER BY 1; }
step rows   { SELECT dt, sum(amount) FROM w.a GROUP BY 1 ORDER BY 1; }
step shut   { SELECT FROM pg_advisory_lock(1); }
step total  { SELECT * FROM w.z; }
step report { SELECT * FROM w.r; }

session one
setup           { SET client_min_messages = warning; SET max_parallel_maintenance_workers = 0; }
step run_1      { CALL warehouse_run('2024-09-01', '2024-09-03'); }
step run_a      { CALL warehouse_run('2024-09-01', targets => ARRAY['w.a']); }
step run_r      { CALL warehouse_run('2024-09-01', targets => ARRAY['w.r']); }
step run_z      { CALL warehouse_run('2024-09-01', targets => ARRAY['w.z']); }
step recent
{
    TRUNCATE w.src;
    SELECT FROM partition_overwrite('w.src', 'SELECT 1 AS id, 1 AS amount', current_date - 1);
}
step night_1    { CALL warehouse_nightly(); }
step done_1     { }

session two
setup           { SET client_min_messages = warning; SET max_parallel_maintenance_workers = 0; }
step run_2      { CALL warehouse_run('2024-09-01', '2024-09-03'); }
step begin      { BEGIN; }
step correct
{
    SELECT FROM partition_overwrite('w.src', 'SELECT 1 AS id, 9 AS amount', '2024-09-01');
}
step commit     { COMMIT; }
step purge      { DELETE FROM w.src WHERE dt = '2024-09-02'; }
step add        { INSERT INTO w.src VALUES (2, 5, '2024-09-01'), (2, 5, '2024-09-02'); }
step advance    { SELECT FROM topic_merge('w.t', '2024-09-02'); }
step redefine   { SELECT FROM model_define('w.z', 'SELECT -sum(amount) AS sum FROM w.a', 'table'); }
step night_2    { CALL warehouse_nightly(); }
step done_2     { }

# Two runs at once build each node and day once.
permutation run_1 run_2(run_1) open done_2 built

# A change that began before a build and committed during it is not lost.
permutation begin correct run_a commit open done_1 owed

# Rows that are purged after a run has compared, and before it builds their day, do not empty that day.
permutation open run_1 shut add run_a purge open done_1 rows

# A topic stays on its day while a reader is built.
permutation run_r advance(run_r) open done_2 report

# A model that is defined anew during a run is not built with its old query.
permutation run_z redefine open done_1 total run_z total

# A second call for a night that is under way returns at once.
permutation recent night_1 night_2 open done_1 steps
