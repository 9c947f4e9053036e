#!/usr/bin/env bash
# A hot standby answers as its primary does, refuses writes, and can take over.
set -euo pipefail
# shellcheck source=scripts/lib/tap.sh
. "$(dirname "$0")/../../scripts/lib/tap.sh"
# shellcheck source=test/lib/warehouse.sh
. "$ROOT/test/lib/warehouse.sh"

cluster_start primary "fsync = off" "wal_consistency_checking = 'heap,heap2,btree'" "hot_standby_feedback = on"
as_server pg_basebackup -D "$SCRATCH/standby" --write-recovery-conf --checkpoint=fast --no-sync 2> /dev/null
rm "$SCRATCH"/standby/.s.PGSQL.*.lock
cluster_start standby
cluster_use primary
warehouse_with_history shop 800

on_standby() {
    PGHOST=$SCRATCH/standby "$@"
}

catch_up() {
    on_standby wait_until "SELECT pg_last_wal_replay_lsn() >= '$(sql -c 'SELECT pg_current_wal_lsn()')'" 300
}

# Little memory and free workers, so that queries spill and run in parallel.
answer() {
    sql -c "SET work_mem = '64kB'; SET maintenance_work_mem = '1MB'; SET parallel_setup_cost = 0;
            SET parallel_tuple_cost = 0; SET min_parallel_table_scan_size = 0" -c "$1" 2>&1
}

same_answer() {
    local expected

    expected=$(answer "$2") || die "$1 failed on the primary: $expected"
    is "$(differences "$(on_standby answer "$2")" "$expected")" '' "$1"
}

sql -c "UPDATE dim.users_hive SET until = '2024-02-05' WHERE since = '2024-01-01'"
catch_up
same_answer zip_check "SELECT c.* FROM warehouse_catalog.zippers, zip_check(target) c"
sql -c "UPDATE dim.users_hive SET until = '2024-01-31' WHERE since = '2024-01-01'"
catch_up

same_answer warehouse_plan "SELECT * FROM warehouse_plan('2024-03-10')"
same_answer 'the plan of a rebuild' "SELECT * FROM warehouse_plan('2024-03-08', rebuild => '{ods.events}')"
same_answer lineage "SELECT * FROM warehouse_lineage(); SELECT warehouse_graph()"
is "$(sql -c 'SELECT count(*) FROM warehouse_catalog.progress')" 0 "no run is in progress"
for view in $(sql -c "SELECT oid::regclass FROM pg_class
                      WHERE relname <> 'progress' AND relkind = 'v' AND relnamespace = 'warehouse_catalog'::regnamespace"); do
    same_answer "$view" "SELECT v FROM $view v ORDER BY v::text"
done
same_answer partition_list "SELECT partition, first_day, last_day, estimated_rows FROM partition_list('ods.orders')"
same_answer 'a dry run of retention' "SELECT * FROM partition_retain('ods.events', 1, '2024-03-09', dry_run => true)"
same_answer table_profile "SELECT * FROM table_profile('ods.events')"
same_answer 'aggregates over events' "
    SELECT funnel('1 day', user_id, at, event = 1, event = 2), cohort_retention(user_id, dt, 'day', 3),
           window_funnel('1 min', at, event = 1, event = 2), retention(event = 1, event = 9),
           md5(trail_agg(at, event)::text), dayset_agg(dt)
    FROM ods.events"
same_answer 'aggregates over stored values' "
    SELECT funnel(trail, '1 day', '{1,2}'), cohort_retention(days, 'day', 3) FROM dwt.activity"
same_answer 'window functions' "
    SELECT session_number(at, '1 hour') OVER w, allocate(10, amount) OVER w
    FROM ods.events WHERE user_id = 1 WINDOW w AS (ORDER BY at)"
same_answer calendars "SELECT * FROM calendar_days('2024-03-01', '2024-03-15', 'shop', 'books')"

is "$(on_standby sql << SQL
SELECT is_workday('2024-03-20', 'shop');
\\! psql -X -q -o /dev/null -h '$PGHOST' -c "SET synchronous_commit = on" -c "SELECT calendar_set('shop', '2024-03-20', 'day_off')"
DO \$\$ BEGIN
    FOR i IN 1..1200 LOOP
        EXIT WHEN EXISTS (SELECT FROM warehouse_catalog.calendar_amendments WHERE day = '2024-03-20');
        PERFORM pg_sleep(0.05);
    END LOOP;
END \$\$;
SELECT is_workday('2024-03-20', 'shop');
SQL
)" $'t\nf' "an open connection sees a calendar change on the primary"

while read -r call; do
    contains "$(on_standby sql -v VERBOSITY=sqlstate -c "$call" 2>&1 || true)" 25006 "refused as read-only: ${call%%(*}"
done << 'SQL'
SELECT zip_define('dim.more', 'ods.users', '{id}')
SELECT zip_merge('dim.users', '2024-03-09')
SELECT zip_rollback('dim.users', '2024-03-08')
SELECT topic_define('dwt.more', 'ods.events', '{user_id}', 'dt', '{amount}')
SELECT topic_merge('dwt.users', '2024-03-09')
SELECT partition_define('ods.events')
SELECT partition_create('ods.events', '2024-04-01')
SELECT partition_overwrite('ods.events', 'SELECT 1 AS user_id', '2024-03-09')
SELECT partition_retain('ods.events', 1, '2024-03-09')
CALL partition_maintain()
SELECT model_define('ads.more', 'SELECT $1 AS dt')
SELECT check_define('ads.funnel', 'more', 'SELECT WHERE false')
CALL warehouse_run('2024-03-10')
CALL warehouse_nightly()
SELECT warehouse_forget('ads.funnel')
SELECT calendar_define('more')
SELECT calendar_set('shop', '2024-03-21', 'day_off')
SELECT fiscal_define('more')
SQL

catch_up
is "$(differences "$(on_standby user_tables)" "$(user_tables)")" '' "every table has been replicated"
as_server pg_ctl promote -s -t 300 -D "$SCRATCH/standby"
is "$(differences "$(on_standby next_night)" "$(next_night)")" '' "once promoted, its next night is the primary's"
is "$(temporary_files "$SCRATCH/standby")" '' "no temporary file is left"

done_testing
