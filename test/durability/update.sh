#!/usr/bin/env bash
# A warehouse that the previous release built meets this build: before the update, through it, and
# through a dump.  No row changes, no right day is built again, and the next night is the same.
set -euo pipefail
# shellcheck source=scripts/lib/tap.sh
. "$(dirname "$0")/../../scripts/lib/tap.sh"
# shellcheck source=test/lib/warehouse.sh
. "$ROOT/test/lib/warehouse.sh"
# shellcheck source=test/lib/release.sh
. "$ROOT/test/lib/release.sh"

need_release
cluster_start update "fsync = off"
HINT='Run ALTER EXTENSION warehouse UPDATE'

# The release is given the warehouse that it was tested with, which uses nothing newer.
sed "s/^CREATE EXTENSION warehouse/& VERSION '$RELEASE'/" "$RELEASE_BUILD/test/lib/warehouse.sql" > "$SCRATCH/old.sql"
WAREHOUSE_SQL=$SCRATCH/old.sql warehouse_with_history in_place 20
rows=$(user_tables)

# copy_as DATABASE: of psql's default.
copy_as() {
    sql -d postgres -c "CREATE DATABASE $1 TEMPLATE $PGDATABASE"
}

# Runs the last night again, and lists what that built or failed to build: the days that a late change
# has made stale, and the one that a check holds back.
catch_up() {
    quietly -c "CALL warehouse_run($(day_of "$HISTORY"))" 2> /dev/null || true
    last_run | awk -F '|' '$3 ~ /built|failed/ { print $1, $2, $3 }' | sort
}

copy_as released
PGDATABASE=released
stale_days=$(catch_up)
contains "$stale_days" 'dwd.orders 2024-03-04 built' "$RELEASE has work in hand"
rows_caught_up=$(released_tables)
night $((HISTORY + 1))
rows_next_night=$(released_tables)

PGDATABASE=in_place
copy_as answers
replace_library
copy_as not_updated
PGDATABASE=not_updated

calls=$(cat << 'SQL'
SELECT zip_define('dim.more', 'ods.users', '{id}')
SELECT zip_merge('dim.users', '2024-03-09')
SELECT zip_rollback('dim.users', '2024-03-08')
SELECT zip_check('dim.users')
SELECT topic_define('dwt.more', 'ods.events', '{user_id}', 'dt', '{amount}')
SELECT topic_merge('dwt.users', '2024-03-09')
SELECT partition_define('ods.events')
SELECT partition_create('ods.events', '2024-04-01')
SELECT partition_overwrite('ods.events', 'SELECT 1 AS user_id', '2024-03-09')
SELECT partition_retain('ods.events', 1, '2024-03-09')
SELECT partition_list('ods.events')
CALL partition_maintain()
SELECT model_define('ads.more', 'SELECT $1 AS dt')
SELECT check_define('ads.funnel', 'more', 'SELECT WHERE false')
CALL warehouse_run('2024-03-10')
SELECT warehouse_plan('2024-03-10')
SELECT warehouse_lineage()
SELECT warehouse_graph()
TABLE warehouse_catalog.status
CALL warehouse_nightly()
SELECT warehouse_forget('ads.funnel')
SELECT is_workday('2024-03-08', 'shop')
SELECT calendar_define('more')
SELECT calendar_set('shop', '2024-03-21', 'day_off')
SELECT fiscal_define('more')
ALTER TABLE dwt.users OWNER TO etl
SQL
)
while read -r call; do
    contains "$(sql -c "$call" 2>&1)" "$HINT" "before the update, ${call%%(*} asks for it"
done <<< "$calls"

# These need no catalog, so they may answer.  But then they must be right.
while read -r query; do
    expected=$(sql -d answers -c "$query")
    answer=$(sql -c "$query" 2>&1 || true)
    [[ $answer != *"$HINT"* ]] || expected=$answer
    is "$answer" "$expected" "before the update, no other answer to ${query%%(*}"
done << 'SQL'
SELECT funnel('1 day', user_id, at, event = 1, event = 2) FROM ods.events
SELECT window_funnel('1 hour', at, 'strict_increase', event = 1, event = 2) FROM ods.events
SELECT funnel_times('1 hour', at, event = 1, event = 2), retention(event = 1, event = 9) FROM ods.events
SELECT cohort_retention(user_id, dt, 'day', 3), trail_agg(at, event), dayset_agg(dt) FROM ods.events
SELECT funnel(trail, '1 day', '{1,2}'), cohort_retention(days, 'day', 3) FROM dwt.activity
SELECT funnel_report('{10,5}')
SELECT session_number(at, '1 hour') OVER w, allocate(10, amount) OVER w FROM ods.events WINDOW w AS (ORDER BY at, amount)
SELECT table_profile('ods.events')
SELECT lunar_date('2024-03-01'), to_day(day_id('2024-03-01'))
SQL

is "$(differences "$(user_tables)" "$rows")" '' "none of that has changed a row"
pg_dump -f "$SCRATCH/not_updated.sql"
is "$(sql -c 'CREATE TABLE plain ()' -c 'ALTER TABLE plain OWNER TO etl' -c 'DROP TABLE plain' -c 'DROP TABLE dwt.skus' \
    -c "SELECT to_regclass('dwt.skus_daily_sums') IS NULL, count(*) FROM warehouse_catalog.topics")" 't|1' \
    "other tables can be changed, and dropped ones are forgotten"
contains "$(sql -c BEGIN -c 'ALTER EXTENSION warehouse UPDATE' -c "SELECT is_workday('2024-03-08', 'shop')" \
    -c ROLLBACK -c "SELECT zip_check('dim.users')" 2>&1)" "$HINT" "an update that is rolled back is asked for again"

# carries_on HOW
carries_on() {
    is "$(differences "$(user_tables)" "$rows")" '' "$1: every row is as it was"
    is "$(differences "$(catch_up)" "$stale_days")" '' "$1: a run builds the stale days and no others"
    is "$(differences "$(released_tables)" "$rows_caught_up")" '' "$1: with the rows that $RELEASE gives them"
    night $((HISTORY + 1))
    is "$(differences "$(released_tables)" "$rows_next_night")" '' "$1: and so does the next night"
    is "$(problems $((HISTORY + 1)))" '' "$1: which agrees with plain queries"
}

PGDATABASE=in_place
sql -c "CREATE VIEW live.watched AS
        SELECT s.*, (SELECT count(*) FROM warehouse_catalog.runs) AS steps,
               (SELECT count(*) FROM warehouse_catalog.zippers) AS zippers,
               (SELECT count(*) FROM warehouse_catalog.calendars) AS calendars,
               (SELECT funnel('1 day', user_id, at, event = 1) FROM ods.events)
        FROM warehouse_catalog.status s"
is "$(sql -c 'ALTER EXTENSION warehouse UPDATE' -c 'SELECT count(*) > 0 FROM live.watched' 2>&1)" t \
    "the owner updates the extension under a view of it, and the same connection goes on"

copy_as old_connection
PGDATABASE=old_connection
keep_old_library
before=$(user_tables && catalog_tables)
while read -r call; do
    contains "$(sql -c "$call" 2>&1)" '_pkey" does not exist' "after it, the library of $RELEASE stops at ${call%%(*}"
done < <(grep -E 'zip_|topic_|partition_(de|cr|ov|re)|model_|check_|_run|calendar_define' <<< "$calls")
is "$(differences "$(user_tables && catalog_tables)" "$before")" '' "and has changed nothing"

PGDATABASE=in_place
carries_on 'in place'

sql -d postgres -c 'CREATE DATABASE restored'
PGDATABASE=restored
quietly -f "$SCRATCH/not_updated.sql"
carries_on 'from a dump'

done_testing
