#!/usr/bin/env bash
# The calendars of the previous release keep their days, and so do users' whose names are now built in.
set -euo pipefail
# shellcheck source=scripts/lib/tap.sh
. "$(dirname "$0")/../../scripts/lib/tap.sh"
# shellcheck source=test/lib/release.sh
. "$ROOT/test/lib/release.sh"

cluster_start upgrade "fsync = off"
need_release
sql -o /dev/null << SQL
CREATE EXTENSION warehouse VERSION '$RELEASE';
SELECT calendar_define('GB', 'GB-ENG', '{7}'), calendar_set('GB', '2024-03-05', 'holiday', 'Ours');
SELECT calendar_define('ch'), calendar_define('DE-BY', 'FR'), calendar_define('branch', 'ch');
SELECT calendar_set('ch', '2024-03-06', 'holiday'), calendar_set('US', '2024-03-07', 'day_off');
CREATE TABLE before AS
SELECT name, day, kind, holiday_name
FROM warehouse_catalog.calendars, calendar_days(first_day, last_day, name);
SQL
pg_dump -f "$SCRATCH/dump.sql"
replace_library
contains "$(sql -c "SELECT is_workday('2024-03-05', 'GB')" 2>&1)" 'ALTER EXTENSION warehouse UPDATE' \
    "the old tables are not misread"
sql -c 'ALTER EXTENSION warehouse UPDATE' -c 'CREATE DATABASE restored'
sql -d restored -o /dev/null -f "$SCRATCH/dump.sql"

for PGDATABASE in "${PGDATABASE:-postgres}" restored; do
    export PGDATABASE
    is "$(sql -c "SELECT count(DISTINCT name) FROM before" -c "
        SELECT name, min(day) >= '2026-01-01', bool_and(holiday_name(day, name) ~ '노동절|제헌절') FROM before
        WHERE (kind, holiday_name) IS DISTINCT FROM (day_kind(day, name), holiday_name(day, name))
        GROUP BY name" | xargs)" "25 KR|t|t" "$PGDATABASE: no day has changed, but for Korea's new holidays"
    is "$(sql -c "SELECT holiday_name('2024-03-05', 'GB-SCT'), is_workday('2024-03-06', 'CH-ZH'),
                         is_workday('2024-12-25', 'CH-ZH'), is_workday('2024-12-25', 'CH')")" "|t|f|t" \
        "$PGDATABASE: a region follows its country, not the user's calendar of that name"
done

sql -o /dev/null -c "SELECT calendar_define('CH-ZH', weekend => '{7}'), calendar_drop('branch'), calendar_drop('ch')"
is "$(sql -c "SELECT name, built_in, is_workday('2024-03-06', name), is_workday('2024-12-25', name)
              FROM warehouse_catalog.calendars WHERE lower(name) = 'ch'")" "CH|t|t|f" \
    "dropping the user's calendar uncovers the built-in one"
done_testing
