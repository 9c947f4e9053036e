#!/usr/bin/env bash
# A run with workers gives and says what a serial run does.  Also its progress and its alerts.
set -euo pipefail
# shellcheck source=scripts/lib/tap.sh
. "$(dirname "$0")/../../scripts/lib/tap.sh"

cluster_start workers "fsync = off" "max_worker_processes = 5"
sql -c 'CREATE ROLE etl LOGIN' -c 'CREATE ROLE other' -c 'CREATE ROLE boss LOGIN IN ROLE etl, other'
new_database serial

# Twenty random models, and nodes of every kind below them.  Some days fail, and some talk.
sql > /dev/null <<'SQL'
GRANT ALL ON SCHEMA public TO etl, other;
ALTER DEFAULT PRIVILEGES FOR ROLE etl GRANT SELECT ON TABLES TO other;
SET ROLE etl;
CREATE TABLE m0 (id integer, amount integer, dt date) PARTITION BY RANGE (dt);
SELECT partition_overwrite('m0', $$
    SELECT id, id * n AS amount, date '2024-08-31' + n AS dt
    FROM generate_series(1, 8) n, generate_series(1, 3) id$$);
SELECT check_values('m0', 'id', '{1, 2, 3}');
CREATE FUNCTION talk(day date) RETURNS integer LANGUAGE plpgsql AS $$
BEGIN
    RAISE NOTICE 'größe % % %', day, current_user, current_setting('app.word');
    RETURN 1;
END
$$;
SELECT setseed(0.17);
SELECT format('SELECT model_define(%L, %L)', 'm' || n,
              format('SELECT id, (sum(amount) %% 1000)::integer + %s AS amount FROM (TABLE m%s UNION ALL TABLE m%s) t'
                     ' WHERE dt BETWEEN $1 - %s AND $1 GROUP BY id',
                     n, floor(random() * n), floor(random() * n / 2), floor(random() * 2)))
FROM generate_series(1, 20) n \gexec
SELECT model_define('talker', 'SELECT id, (SELECT talk($1)) AS amount FROM m0 WHERE dt = $1'),
       model_define('fails', $$SELECT id, 1 / ($1 - date '2024-09-03') AS amount FROM m2 WHERE dt = $1$$),
       model_define('waits', 'SELECT id, amount FROM fails WHERE dt <= $1'),
       model_define('u', 'SELECT id, amount FROM m3 WHERE dt = $1', 'upsert', key => '{id}'),
       model_define('whole', 'SELECT count(*) AS amount FROM u', 'table'),
       zip_define('z', 'm4', '{id}'), topic_define('t', 'm5', '{id}', 'dt', '{amount}'),
       model_define('past', 'SELECT id, amount_total AS amount FROM t'),
       model_define('growing', 'SELECT id, amount FROM m0 WHERE dt = $1');
SELECT check_define('growing', 'after yesterday', $$
           SELECT WHERE $1 > '2024-09-01' AND NOT EXISTS (SELECT FROM growing WHERE dt = $1 - 1)$$),
       check_unique('m1', '{id}'), check_rows('m7', 4, severity => 'warn');
SET ROLE other;
SELECT model_define('theirs', 'SELECT id, amount FROM m6 WHERE dt = $1');
SQL
sql -d postgres -c 'CREATE DATABASE parallel TEMPLATE serial'

# night DATABASE WORKERS CHANGE ARGUMENTS: all that the caller is told, and all that is stored.
night() {
    export PGDATABASE=$1 PGUSER=boss
    sql -c "$3" > /dev/null
    PGCLIENTENCODING=LATIN1 PGOPTIONS='' psql -XqAt -c 'SET client_min_messages = notice' -c 'SET ROLE etl' \
        -c "SET app.word = 'passed on'" -c 'LISTEN warehouse' \
        -c "CALL warehouse_run('2024-09-01', '2024-09-08', workers => $2$4)" 2>&1 |
        iconv -f latin1 -t utf8 | sed 's/in [0-9]* ms//; s/"database[^[]*//; s/with PID.*//' || true
    sql -c "SELECT format('SELECT %L, md5(string_agg(t::text, '''' ORDER BY t::text)) FROM %s t', target, target)
            FROM warehouse_catalog.status" | sed 's/$/;/' | sql
    sql -c 'SELECT target, state, stale_days, failed_days, blocked_days FROM warehouse_catalog.status' \
        -c 'SELECT target::text, day, outcome, reason, rows, error FROM warehouse_catalog.runs
            ORDER BY run_started_at, 1, 2' \
        -c 'SELECT target::text, day, state, cause FROM warehouse_catalog.marks ORDER BY 1, 2'
}

# both DESCRIPTION CHANGE [ARGUMENTS]
both() {
    (night serial 1 "$2" "${3:-}") > "$SCRATCH/serial"
    (night parallel 3 "$2" "${3:-}") > "$SCRATCH/parallel"
    is "$(diff "$SCRATCH/serial" "$SCRATCH/parallel" | head -n 20)" '' "$1"
}

both "a backfill has the same rows, history, messages and errors" 'SELECT'
told=$(cat "$SCRATCH/parallel")
contains "$told" 'größe 2024-09-08 etl passed on' "with the notices of queries, and the caller's settings"
contains "$told" 'ERROR:  could not build public.fails for 2024-09-03: division by zero' "a failure"
contains "$told" 'public.theirs: skipped: it needs the rights' "and the caller's role"
contains "$told" '[{"target": "public.fails", "state": "failed", "first_day": "2024-09-03", "days": 1}], "unlisted": 0, "failed_days": 1, "kept_days": 0}' \
    "a failed run sends an alert"
is "$(sql -d parallel -c "SELECT count(DISTINCT a.target = b.target) FROM warehouse_catalog.runs a, warehouse_catalog.runs b
                          WHERE a.started_at < b.started_at AND b.started_at < a.started_at + a.duration")" 2 \
    "steps overlapped, both of one node and of two"
both "so has a correction" "UPDATE m0 SET amount = amount + 1 WHERE dt IN ('2024-09-02', '2024-09-05', '2024-09-06')"
both "a source that a check holds back" "UPDATE m0 SET id = id + 5 WHERE dt > '2024-09-03' AND id = 3"
both "a rebuild" "UPDATE m0 SET id = 3 WHERE id = 8" ", rebuild => '{m1+}', targets => '{talker}'"
both "and a loss of rows" "DELETE FROM m0 WHERE dt = '2024-09-04' AND id = 1"
contains "$(cat "$SCRATCH/parallel")" '{"target": "public.talker", "state": "kept", "first_day": "2024-09-04", "days": 1}' \
    "a kept day is in the alert"

# Days that are large enough to be swapped in.  The check of "stamped" locks every partition.
new_database swaps
sql > /dev/null 2>&1 <<'SQL'
CREATE TABLE src AS SELECT id, id % 9 AS amount, date '2024-08-31' + n AS dt FROM generate_series(1, 10) n, generate_series(1, 2500) id;
SELECT check_rows('src', day_column => 'dt');
SELECT model_define('plain', 'SELECT id, amount FROM src WHERE dt = $1', key => '{id}'),
       model_define('stamped', 'SELECT id, amount, dt::timestamptz FROM plain WHERE dt = $1');
SELECT check_unique('plain', '{id}'), check_unique('stamped', '{id}');
SQL
for change in 0 1; do
    is "$(sql -c "UPDATE src SET amount = amount + $change" -c "SET deadlock_timeout = '50ms'" \
        -c 'SET client_min_messages = warning' -c "CALL warehouse_run('2024-09-01', '2024-09-10', workers => 3)" \
        -c 'SELECT count(*) FROM (TABLE src EXCEPT ALL SELECT id, amount, dt::date FROM stamped) s' \
        -c 'SELECT count(*) FROM stamped' -c 'SELECT count(*) FROM warehouse_catalog.runs' \
        -c 'SELECT count(*) FROM warehouse_catalog.marks' 2>&1 | xargs)" "0 25000 $((20 + 20 * change)) 0" \
        "shares swap their partitions side by side, and build each day once"
done

# Each day waits for the other, which only a step that runs beside it can end.
sql > /dev/null 2>&1 <<'SQL'
CREATE SEQUENCE arrivals;
CREATE FUNCTION meet(day date) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    IF day IN ('2024-09-02', '2024-09-03') THEN
        PERFORM nextval('arrivals');
        FOR i IN 1..2000 LOOP
            EXIT WHEN pg_sequence_last_value('arrivals') >= 2;
            PERFORM pg_sleep(0.01);
        END LOOP;
        RETURN pg_sequence_last_value('arrivals') >= 2;
    END IF;
    RETURN true;
END $$;
SELECT model_define('meeting', 'SELECT meet($1) AS met');
CALL warehouse_run('2024-09-01', '2024-09-04', '{meeting}', workers => 2);
SQL
is "$(sql -c 'SELECT count(*) FILTER (WHERE met) FROM meeting')" 4 "two days of one model are built at the same time"

new_database stalled
sql > /dev/null <<'SQL'
CREATE TABLE stall AS SELECT date '2024-09-02' AS day;
-- Through EXECUTE, so that "stall" is no input.
CREATE FUNCTION go(date) RETURNS boolean LANGUAGE plpgsql
    AS 'BEGIN EXECUTE ''SELECT pg_sleep(600) FROM public.stall WHERE day = $1'' USING $1; RETURN true; END';
SELECT model_define(name, 'SELECT go($1)') FROM unnest('{a, b}'::text[]) name;
SQL
backfill="CALL warehouse_run('2024-09-01', '2024-09-03', workers => 2)"
workers="SELECT pid FROM pg_stat_activity WHERE backend_type = 'warehouse worker'"

# interrupt FUNCTION COLUMN: calls it on a process of a run that stalls, and prints the run's messages.
interrupt() {
    sql -c "$backfill" > "$SCRATCH/run.out" 2>&1 &
    wait_until "SELECT count(*) = 2 FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
    wait_until "SELECT bool_and(steps_left = 4) FROM warehouse_catalog.progress"
    PGUSER=etl sql -c 'SELECT target, day, steps_done, steps_left, pid <> run_pid
                       FROM warehouse_catalog.progress ORDER BY target::text' > "$SCRATCH/progress"
    sql -c "SELECT $1(min($2)) FROM warehouse_catalog.progress" > /dev/null
    wait $! || true
    wait_until "SELECT NOT EXISTS ($workers)" 10
    cat "$SCRATCH/run.out"
}

contains "$(interrupt pg_cancel_backend run_pid)" 'canceling statement' "cancelling the caller stops the workers"
is "$(cat "$SCRATCH/progress")" $'a|2024-09-02|2|4|t\nb|2024-09-02|2|4|t' "any role sees the progress"
is "$(sql -c 'SELECT count(*) FROM warehouse_catalog.progress')" 0 "which ends with the run"
contains "$(interrupt pg_terminate_backend run_pid)" 'terminating connection' "losing the caller stops them too"
contains "$(interrupt pg_terminate_backend pid)" 'ERROR:  terminating' "losing a worker is an error for the caller"

sql -c 'TRUNCATE stall'
sql -c 'CREATE ROLE leaver SUPERUSER LOGIN' -c 'CREATE DATABASE refused TEMPLATE stalled' -d postgres
is "$(sql -d refused -U leaver -c 'ALTER ROLE leaver NOLOGIN' -c "SET statement_timeout = '60s'" \
    -c "CALL warehouse_run('2024-09-01', '2024-09-08', workers => 2)" -c 'SELECT count(*) FROM a, b')" 64 \
    "if the workers cannot connect, the run goes on alone"

# A day's span may include its neighbour, which another share has yet to check.
new_database neighbours
sql > /dev/null << 'SQL'
CREATE TABLE src AS SELECT 1 AS amount, (current_date - n)::text AS dt FROM generate_series(1, 20) n;
SELECT check_define('src', 'good', 'SELECT FROM src WHERE amount < 0 AND to_day(dt) = $1'),
       model_define('m', 'SELECT amount FROM src WHERE to_day(dt) = $1');
SET client_min_messages = warning;
CALL warehouse_run(workers => 2);
SQL
is "$(sql -c 'SELECT state, (SELECT sum(amount) FROM m) FROM warehouse_catalog.status')" 'fresh|20' \
    "shares do not take each other's days for changes"

cluster_stop workers
cluster_start workers "max_worker_processes = 0"
export PGDATABASE=stalled
is "$(sql -c 'LISTEN warehouse' -c "$backfill" -c "SELECT count(*) FROM pg_locks WHERE locktype = 'userlock'")" 0 \
    "a run that goes well sends no alert, and leaves no lock"
is "$(sql -c 'SELECT count(*) FROM a, b')" 9 "with no free worker, it goes on alone"

sql -c "SELECT model_define(repeat('x', 50) || n, 'SELECT 1 / floor(random()) AS secret') FROM generate_series(1, 80) n" > /dev/null
alert=$(psql -XqAt -c 'LISTEN warehouse' -c "CALL warehouse_run('2024-09-03')" 2> /dev/null |
    sed 's/^[^{]*//; s/[^}]*$//' || true)
is "$(sql -v alert="$alert" <<< "SELECT jsonb_array_length(a->'tables') + (a->>'unlisted')::int, a->>'unlisted' > '0'
                                 FROM (SELECT :'alert'::jsonb a) s")" '80|t' "a long alert is cut, and is still JSON"
contains "$(sql -c 'CALL warehouse_run(workers => 0)' 2>&1 || true)" '"workers" must be between 1 and' "no workers"

done_testing
