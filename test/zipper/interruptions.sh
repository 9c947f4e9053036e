#!/usr/bin/env bash
# A merge that is cancelled, or dies with the server, changes nothing and can be run again.
set -euo pipefail
# shellcheck source=scripts/lib/tap.sh
. "$(dirname "$0")/../../scripts/lib/tap.sh"

cluster_start main "fsync = off" "maintenance_work_mem = 1MB"
new_database zipper
sql > /dev/null << 'SQL'
CREATE TABLE src AS
SELECT id, id % (1 + n) AS val, date '2024-01-01' + n AS dt
FROM generate_series(1, 30000) id, generate_series(0, 1) n;
SELECT zip_define('zip', 'src', '{id}', day_column => 'dt', mode => 'snapshot');

-- Stalls at a late key, when most of the merge has been written.
CREATE FUNCTION stall(id integer) RETURNS boolean
RETURN id <> 29999 OR pg_sleep(coalesce(current_setting('test.stall', true), '0')::int) IS NOT NULL;
ALTER TABLE zip ADD CHECK (stall(id));
SQL

state() {
    sql -c "SELECT count(*), count(*) FILTER (WHERE end_dt = '9999-12-31'), sum(val),
                   (SELECT merged_through FROM warehouse_catalog.zippers) FROM zip"
}

# stalled_merge DAY
stalled_merge() {
    sql -c 'SET test.stall = 300' -c "SELECT zip_merge('zip', '$1')" > "$SCRATCH/merge.log" 2>&1 &
    wait_until "SELECT count(*) = 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
}

# interrupt DAY STATE-BEFORE STATE-AFTER
interrupt() {
    stalled_merge "$1"
    sql -c "SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'PgSleep'" > /dev/null
    wait || true
    contains "$(cat "$SCRATCH/merge.log")" "canceling statement" "$1 can be cancelled"
    is "$(state)" "$2" "and nothing changed"
    is "$(sql -c 'SELECT count(*) FROM pg_ls_tmpdir()')" 0 "and no temporary file is left"

    stalled_merge "$1"
    cluster_stop main immediate
    wait || true
    cluster_start main
    export PGDATABASE=zipper
    is "$(state)" "$2" "a crash in $1 changes nothing"
    sql -c "SELECT zip_merge('zip', '$1')" > /dev/null
    is "$(state)" "$3" "and a rerun gives the right table"
}

interrupt 2024-01-01 "0|0||" "30000|30000|0|2024-01-01"
interrupt 2024-01-02 "30000|30000|0|2024-01-01" "45000|30000|15000|2024-01-02"
is "$(sql -c "SELECT count(*) FROM zip_check('zip')")" 0 "the history is sound"

sql -c "CREATE VIEW endless AS SELECT generate_series(1, 2000000000) AS id" \
    -c "SELECT zip_define('endless_zip', 'endless', '{id}')" > /dev/null
contains "$(sql -c 'SET statement_timeout = 200' -c "SELECT zip_merge('endless_zip')" 2>&1 || true)" \
    "statement timeout" "reading can be cancelled"

done_testing
