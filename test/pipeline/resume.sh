#!/usr/bin/env bash
# A backfill that is cancelled, crashed or dumped half-way is finished by the next run.
set -euo pipefail
# shellcheck source=scripts/lib/tap.sh
. "$(dirname "$0")/../../scripts/lib/tap.sh"

cluster_start resume
sql -c 'CREATE ROLE etl LOGIN' -c 'CREATE DATABASE first OWNER etl' -c 'CREATE DATABASE second OWNER etl'
export PGUSER=etl PGDATABASE=first

sql > /dev/null <<'SQL'
CREATE EXTENSION warehouse;
CREATE TABLE src (id integer, amount integer, dt date) PARTITION BY RANGE (dt);
SELECT partition_overwrite('src', $$
    SELECT 1 AS id, n AS amount, date '2024-08-31' + n AS dt FROM generate_series(1, 9) n$$);
CREATE TABLE stall (day date);
-- Through EXECUTE, so that "stall" is no input.
CREATE FUNCTION go(date) RETURNS boolean LANGUAGE plpgsql
    AS 'BEGIN EXECUTE ''SELECT pg_sleep(600) FROM public.stall WHERE day = $1'' USING $1; RETURN true; END';
SELECT model_define('a', 'SELECT id, amount FROM src WHERE dt = $1 AND go($1)');
SELECT topic_define('t', 'a', '{id}', 'dt', '{amount}');
SELECT model_define('r', 'SELECT amount_total AS total FROM t WHERE go($1 + 100)');
SELECT check_define('a', 'positive', 'SELECT * FROM a WHERE dt = $1 AND amount < 0');
SQL

backfill="CALL warehouse_run('2024-09-01', '2024-09-08')"
stalled="SELECT pid FROM pg_stat_activity WHERE wait_event = 'PgSleep'"

stall_at() {
    sql -c 'TRUNCATE stall' -c "INSERT INTO stall VALUES ('$1')"
    sql -c "$backfill" > "$SCRATCH/run.out" 2>&1 &
    wait_until "SELECT EXISTS ($stalled)"
}

stall_at 2024-09-03
is "$(sql -c 'SELECT count(*) FROM a')" 2 "each step is committed as the run goes"
contains "$(sed 's/in [0-9]* ms/in N ms/' "$SCRATCH/run.out")" \
    'public.a 2024-09-02: 1 row in N ms (missing), 15 steps left' "and reported"
sql -c "SELECT pg_cancel_backend(pid) FROM ($stalled) s" > /dev/null
wait $! || true
contains "$(cat "$SCRATCH/run.out")" 'canceling statement' "a cancellation ends the run"
is "$(sql -c "SELECT count(*) FROM warehouse_catalog.runs WHERE outcome <> 'built'")" 0 \
    "and is not taken for a failed step"

stall_at 2024-12-15
is "$(sql -c 'SELECT amount_total FROM t')" 36 "nobody sees a topic on the past day of its reader"
cluster_stop resume immediate
wait $! || true
cluster_start resume
export PGUSER=etl PGDATABASE=first
sql -c 'TRUNCATE stall'
is "$(sql -c 'SELECT amount_total FROM t')" 36 "nor after a crash"
sql -c "$backfill" 2> /dev/null
is "$(sql -c "SELECT string_agg(total::text, ' ' ORDER BY dt) FROM r")" '1 3 6 10 15 21 28 36' \
    "after a crash, the reader of a topic is built all the same"
is "$(sql -c 'SELECT count(*), count(DISTINCT (target, day)) FROM warehouse_catalog.runs')" '17|17' \
    "no step was taken twice"

sql > /dev/null <<'SQL'
SELECT partition_overwrite('src', 'SELECT 1 AS id, -9 AS amount', '2024-09-09');
INSERT INTO warehouse_catalog.nights VALUES ('etl', '2024-09-09');
SQL
status=0
sql -c "CALL warehouse_run('2024-09-09')" 2> /dev/null || status=$?
is "$status" 1 "a failed step makes psql exit with an error"
sql -c "SELECT partition_overwrite('src', 'SELECT 1 AS id, 20 AS amount', '2024-09-02')" > /dev/null

state() {
    sql -c "SELECT * FROM warehouse_plan('2024-09-09')" -c 'TABLE warehouse_catalog.status' \
        -c 'TABLE warehouse_catalog.nights' -c 'SELECT count(*) FROM warehouse_catalog.runs'
}
before=$(state)
pg_dump first | sql -d second > /dev/null
PGDATABASE=second
contains "$before" 'a|2024-09-02|build|public.src changed' "a change that no run has seen is planned"
is "$(state)" "$before" "the owner's dump and restore keep the plan, the status and the history"
sql -c 'UPDATE src SET amount = abs(amount)' -c "CALL warehouse_run('2024-09-09')" 2> /dev/null
is "$(sql -c 'SELECT max(total) FROM r')" 63 "and the restored warehouse carries on"

done_testing
