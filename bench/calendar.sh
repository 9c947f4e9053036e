#!/usr/bin/env bash
# The calendar functions beside joins to a date dimension, over ROWS orders.
set -euo pipefail
# shellcheck source=scripts/lib/bench.sh
. "$(dirname "$0")/../scripts/lib/bench.sh"

ROWS=${ROWS:-5000000}

bench_cluster
sql << SQL > /dev/null
SELECT setseed(0.5);
CREATE TABLE orders AS
SELECT day, day + (random() * 30)::int AS shipped,
       ('{CN,US,JP,DE,GB-ENG,BR,FR,US-NYSE}'::text[])[1 + floor(random() * 8)::int] AS calendar
FROM (SELECT date '2018-01-01' + (random() * 2900)::int AS day FROM generate_series(1, $ROWS)) d;

-- The peers' tables hold only the days and columns that their queries need.
CREATE TABLE dim AS
SELECT day, is_workday, workday_number, workday_number - 1 + is_workday::int AS workdays_through,
       kind, holiday_name, fiscal_period, lunar_month
FROM calendar_days('2018-01-01', '2026-12-31', 'CN', 'NRF');
CREATE TABLE workday AS SELECT workday_number, day FROM dim WHERE is_workday;
CREATE TABLE dims AS
SELECT calendar, day, is_workday
FROM (SELECT DISTINCT calendar FROM orders) c, calendar_days('2018-01-01', '2026-12-31', calendar);
ALTER TABLE dim ADD PRIMARY KEY (day);
ALTER TABLE workday ADD PRIMARY KEY (workday_number);
ALTER TABLE dims ADD PRIMARY KEY (calendar, day);
VACUUM (FREEZE, ANALYZE);
SQL

# compare JOB OUR-QUERY PEER PEER-QUERY...: the fastest of the peer's queries counts.
compare() {
    local job=$1 ours=$2 peer=$3 query times=()

    for query in "${@:4}"; do
        same "$job" "$(sql -c "$ours")" "$(sql -c "$query")"
        times+=("$(best_ms "$query")")
    done
    report "$job" "$(best_ms "$ours")" "$peer" "$(least "${times[@]}")"
}

compare is_workday "SELECT count(*) FROM orders WHERE is_workday(day, 'CN')" \
    "join" "SELECT count(*) FROM orders JOIN dim USING (day) WHERE is_workday" \
    "SELECT count(*) FROM orders WHERE day NOT IN (SELECT day FROM dim WHERE NOT is_workday)"
compare "is_workday, calendar by row" "SELECT count(*) FROM orders WHERE is_workday(day, calendar)" \
    "join" "SELECT count(*) FROM orders JOIN dims USING (calendar, day) WHERE is_workday"
compare workdays_between "SELECT sum(workdays_between(day, shipped, 'CN')) FROM orders" \
    "two joins" "SELECT sum(b.workday_number - a.workday_number)
                 FROM orders o JOIN dim a ON a.day = o.day JOIN dim b ON b.day = o.shipped"
compare add_workdays "SELECT count(*) FROM orders WHERE shipped > add_workdays(day, 5, 'CN')" \
    "two joins" "SELECT count(*) FROM orders o JOIN dim a USING (day)
                 JOIN workday w ON w.workday_number = a.workdays_through + 5 WHERE shipped > w.day"
compare day_kind "SELECT count(*) FILTER (WHERE day_kind(day, 'CN') = 'holiday'), count(*) FROM orders" \
    "join" "SELECT count(*) FILTER (WHERE kind = 'holiday'), count(*) FROM orders JOIN dim USING (day)"
compare holiday_name "SELECT count(holiday_name(day, 'CN')) FROM orders" \
    "join" "SELECT count(holiday_name) FROM orders JOIN dim USING (day)"
compare fiscal_period "SELECT sum((fiscal_period(day, 'NRF')).period) FROM orders" \
    "join" "SELECT sum(fiscal_period) FROM orders JOIN dim USING (day)"
compare lunar_date "SELECT sum((lunar_date(day)).month) FROM orders" \
    "join" "SELECT sum(lunar_month) FROM orders JOIN dim USING (day)"

report "the scan alone" "$(best_ms "SELECT count(*) FROM orders WHERE day > '2000-01-01'")"
report "calendar_days, 100 years" \
    "$(best_ms "SELECT count(*) FROM calendar_days('2000-01-01', '2099-12-31', 'US', 'NRF')")"
report "first call in a connection" "$(best_ms "SELECT is_workday('2026-10-01', 'US')")"
report "CREATE EXTENSION" "$(best_ms "CREATE EXTENSION warehouse" "DROP EXTENSION warehouse")"
