#!/usr/bin/env bash
# The nightly job: from psql, and fired by pg_cron in its own database and in another.
set -euo pipefail
# shellcheck source=scripts/lib/tap.sh
. "$(dirname "$0")/../../scripts/lib/tap.sh"

# A zone where it is now about noon, so that no test straddles a midnight.
zone=Etc/GMT$(printf '%+d' $((10#$(date -u +%H) - 12)))
export PGTZ=$zone

fill() {
    sql > /dev/null <<'SQL'
CREATE TABLE src (amount integer, dt date) PARTITION BY RANGE (dt);
SELECT partition_overwrite('src', 'SELECT n AS amount, current_date - n AS dt FROM generate_series(1, 9) n');
SELECT model_define('a', 'SELECT amount FROM src WHERE dt = $1');
SELECT check_define('a', 'positive', 'SELECT * FROM a WHERE dt = $1 AND amount < 0');
SQL
}

days_of() {
    sql -c "SELECT string_agg((current_date - dt)::text, ' ' ORDER BY dt) FROM $1"
}

cluster_start schedule
new_database "it's 100%"
fill

error=$(PGTZ=UTC sql -c "SELECT warehouse_schedule('11:00')" 2>&1 || true)
contains "$error" 'pg_cron is not available' "without pg_cron, scheduling is an error"
contains "$error" "$zone" "whose line for cron has the zone of the nodes"
line=$(sed -n 's/\\%/%/g; s/^0-59\/15 \* \* \* \* //p' <<< "$error")
is "$(sql -c 'SELECT warehouse_unschedule()')" f "and there is no job to remove"

sql -c "CALL warehouse_nightly('14:00')"
is "$(days_of a)" '' "nothing runs before the local time has come"
sh -c "$line" 2> /dev/null
is "$(days_of a)" '9 8 7 6 5 4 3 2 1' "the line runs the job"
sql -c "SELECT partition_overwrite('src', 'SELECT 5 AS amount', current_date - 1)" > /dev/null
sh -c "$line"
is "$(sql -c 'SELECT amount FROM a WHERE dt = current_date - 1')" 1 "once a day"

sql > /dev/null <<'SQL'
UPDATE warehouse_catalog.nights SET last_day = current_date - 6;
DELETE FROM a WHERE dt > current_date - 6;
UPDATE src SET amount = -1 WHERE dt = current_date - 4;
SELECT partition_define('src', keep_days => 2);
SQL
status=0
error=$(sh -c "$line" 2>&1) || status=$?
is "$status" 1 "a failed step gives a non-zero exit"
contains "$(grep ERROR <<< "$error")" 'check "positive"' "and the check's name"
is "$(days_of a)" '9 8 7 6 5 3 2 1' "missed nights are made up"
is "$(days_of src)" '4 3 2 1' "partitions are maintained all the same, and the failed day is kept"
is "$(sh -c "$line" 2>&1)" '' "a night that failed counts as attempted"

sql -c 'UPDATE warehouse_catalog.nights SET last_day = last_day - 1'
is "$(psql -XqAt -c 'CALL warehouse_nightly()' -c "SELECT count(*) FROM pg_locks WHERE locktype = 'object'" \
    2> /dev/null)" 0 "and leaves no lock behind"

new_database daytime
fill
sql > /dev/null <<'SQL'
SELECT zip_define('z', 'a', '{amount}', day_column => 'dt'), model_define('label', 'SELECT $1 AS dt'),
       model_define('b', 'SELECT amount FROM a WHERE dt = $1'), check_rows('src');
SQL
# during_day [STATEMENT]: the alerts of a firing, and its steps for today.
during_day() {
    local since

    since=$(sql -c "${1:-}" -c 'SELECT now()' | tail -n 1)
    psql -XqAt -c 'LISTEN warehouse' -c "CALL warehouse_nightly(every => '1 minute')" 2> /dev/null |
        grep -o '"failed_days": [0-9]*' || true
    sql -c "SELECT string_agg(target || ' ' || outcome, ', ' ORDER BY target::text)
            FROM warehouse_catalog.runs WHERE day = current_date AND started_at > '$since'"
}
is "$(during_day)" 'label built' "until today's rows arrive, their readers wait and nothing fails"
is "$(sql -c 'SELECT DISTINCT state FROM warehouse_catalog.status')" fresh "nor is anything less fresh"
is "$(during_day "SELECT partition_overwrite('src', 'SELECT 7 AS amount', current_date)")" \
    'a built, b built, z built' "then today is built"
is "$(during_day)" '' "and left alone while nothing changes"
is "$(during_day 'INSERT INTO src VALUES (8, current_date)')" 'a built, b built, z built' "later rows are followed"
is "$(sql -c 'SELECT sum(amount) FROM b WHERE dt = current_date')" 15 "all the way"
is "$(during_day 'UPDATE src SET amount = -1 WHERE dt = current_date - 1')" '"failed_days": 1' \
    "a day that has ended can fail"
is "$(during_day)" '' "which is told once"
for every in '15 minutes:7-59/15' '10 minutes:2-59/5' '1 hour:7-59/15' '90 seconds:whole minutes'; do
    contains "$(sql -c "SELECT warehouse_schedule('02:07', every => '${every%:*}')" 2>&1 || true)" \
        "${every#*:}" "every ${every%:*}"
done

new_database zones
fill
sql -c "SET timezone = 'Etc/GMT+12'" -c "SELECT model_define('west', 'SELECT \$1 AS dt')" > /dev/null
sql -c "CALL warehouse_nightly(time_zone => 'Etc/GMT-14')" 2> /dev/null
is "$(PGTZ=Etc/GMT+12 days_of west)" 1 "a node west of the schedule builds no day before its end"
contains "$(sql -c "SELECT warehouse_schedule(time_zone => 'Mars')" 2>&1 || true)" \
    'time zone "Mars" is not known' "an unknown zone is refused"

need_extensions cron
if ! have_extension pg_cron; then
    TAP_COUNT=$((TAP_COUNT + 1))
    echo "ok $TAP_COUNT # SKIP pg_cron is not installed"
    done_testing
    exit
fi

cluster_stop schedule
cluster_start schedule "shared_preload_libraries = 'pg_cron'" "cron.host = '$SCRATCH/schedule'"
sql -c 'CREATE ROLE etl LOGIN' -c 'CREATE DATABASE elsewhere OWNER etl' -c 'CREATE EXTENSION warehouse'
as_etl() { PGUSER=etl PGDATABASE=elsewhere "$@"; }
as_etl sql -c 'CREATE SCHEMA wh' -c 'CREATE EXTENSION warehouse SCHEMA wh' \
    -c 'ALTER ROLE etl SET search_path = public, wh'
as_etl fill
fill

contains "$(as_etl sql -c 'SELECT warehouse_schedule()' 2>&1 || true)" \
    'Run CREATE EXTENSION pg_cron in database "postgres"' "pg_cron is loaded, but not created"
sql -c 'CREATE EXTENSION pg_cron'
contains "$(as_etl sql -c 'SELECT warehouse_schedule()' 2>&1 || true)" \
    'permission denied for schema cron' "pg_cron's own rights apply in its database"
sql -c 'GRANT USAGE ON SCHEMA cron TO etl' -c 'GRANT EXECUTE ON FUNCTION cron.schedule_in_database TO etl'

for at in 23:00 10:50:30; do
    sql -c "SELECT warehouse_schedule('$at')" > /dev/null
    as_etl sql -c "SELECT warehouse_schedule('$at')" > /dev/null
done
as_etl sql -c 'ALTER ROLE etl RESET search_path'
is "$(sql -c "SELECT string_agg(username || '@' || database, ' ' ORDER BY username) FROM cron.job")" \
    'etl@elsewhere postgres@postgres' "scheduling again replaces the job"
is "$(sql -c 'SELECT DISTINCT schedule FROM cron.job')" '5-59/15 * * * *' "it fires on the minute asked for"

# The jobs that fire below were last scheduled after all this.
schedule_both() {
    sql -c "SELECT warehouse_schedule('10:50')" > /dev/null
    as_etl sql -c "SELECT wh.warehouse_schedule('10:50')" > /dev/null
}
jobs_before=$(sql -c 'SELECT jobid FROM cron.job ORDER BY 1')
schedule_both
is "$(sql -c 'SELECT jobid FROM cron.job ORDER BY 1')" "$jobs_before" "a sound job is kept, so its run goes on"
for damage in 'active = false' 'nodeport = 1' "nodename = '$SCRATCH/old'" "database = 'template1'"; do
    sql -c "UPDATE cron.job SET $damage"
    schedule_both
    is "$(sql -c "SELECT string_agg(concat_ws(' ', database, active, nodeport, nodename), ',' ORDER BY database)
                  FROM cron.job")" "elsewhere t $PGPORT $PGHOST,postgres t $PGPORT $PGHOST" \
        "scheduling again mends a job with $damage"
done

sql -c "UPDATE cron.job SET schedule = '* * * * *'"
wait_until "SELECT count(DISTINCT jobid) = 2 FROM cron.job_run_details WHERE status IN ('succeeded', 'failed')" 150
is "$(sql -c "SELECT return_message FROM cron.job_run_details WHERE status = 'failed'")" '' "no job fails"
is "$(days_of a)" '9 8 7 6 5 4 3 2 1' "pg_cron fires the job in its own database"
is "$(as_etl days_of a)" '9 8 7 6 5 4 3 2 1' "and in another, for a role that is no superuser"

is "$(sql -c 'SELECT warehouse_unschedule()')$(as_etl sql -c 'SELECT wh.warehouse_unschedule()')" tt \
    "both can be unscheduled"
is "$(sql -c 'SELECT count(*) FROM cron.job' -c 'TABLE warehouse_catalog.nights')" 0 "and are gone"

done_testing
