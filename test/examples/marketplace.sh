#!/usr/bin/env bash
# The marketplace's reports, its traps, and the repair of a bad night.
set -euo pipefail
# shellcheck source=test/lib/example_oracle.sh
. "$(dirname "$0")/../lib/example_oracle.sh"

reports=(ads.idle_devices ads.orders_by_{day,week,month,quarter,day_type})

# versions ZIPPER ALL-AND-OPEN DESCRIPTION
versions() {
    gives "SELECT count(*), count(*) FILTER (WHERE enddate = '9999-12-31') FROM $1" "$2" "$3"
}

start_clock '2021-01-08 02:00'
example_define marketplace
sql -f "$ROOT/test/lib/marketplace_oracle.sql"
example_nights > /dev/null
agrees 'after the nights' "${reports[@]}"

versions dim.shop_edits '15|11' '"modified" compared like any column'
versions dim.shops '14|11' '"modified" as changed_at'
sql -c "CALL warehouse_run('2020-06-30', rebuild => '{ods.shops}')"
versions dim.shops '14|11' 'trap: a rerun duplicates nothing'
sql -o /dev/null -c "SELECT zip_rollback('dim.shops', '2020-06-30')"
versions dim.shops '10|8' 'rolled back to 06-30'
sql -o /dev/null -c "SELECT zip_rollback('dim.shops', '2020-06-29')"
versions dim.shops '5|5' 'rolled back to 06-29'
sql -c "CALL warehouse_run('2020-08-05')"
versions dim.shops '14|11' 'the next run merges those days again'

# deliver DAY SED-SCRIPT: the file of 07-01, edited.
deliver() {
    sed "$2" "$EXAMPLE_FILES/shops_2020-07-01.csv" > "$EXAMPLE_FILES/shops_$1.csv"
    chmod a+r "$EXAMPLE_FILES/shops_$1.csv"
    touch -d "$1" "$EXAMPLE_FILES/shops_$1.csv"
}
deliver 2020-07-02 '2s|2020-07-01|01/07/2020|g'
contains "$(sql -c "CALL warehouse_run('2020-08-05')" 2>&1)" 'shops_2020-07-02.csv", line 2, column "modified"' \
    'a file with an ambiguous date is refused'
deliver 2020-07-02 '1,2!d; 2s/07-01/07-02/g; 2s/shop /store /; s/,/;/g'
sql -c "CALL warehouse_run('2020-08-05')"
versions dim.shops '15|11' 'a late file is spliced in'

idle="SELECT string_agg(device_id, '' ORDER BY device_id) FROM ads.idle_devices"
gives "$idle WHERE dt = '2020-07-08' AND silent" B 'silent on 07-08'
gives "$idle WHERE dt = '2020-08-05' AND churned" BCDE 'churned on 08-05'
sql -c "CALL warehouse_run('2020-08-04', rebuild => '{ads.idle_devices}')"
gives "$idle WHERE dt = '2020-08-04' AND churned" ABCDE "trap: A's start on 08-05 does not count in 08-04's report"

gives 'SELECT iso_year, count(*), min(week_start), max(week_end) FROM ads.orders_by_week GROUP BY 1' \
    '2020|53|2019-12-30|2021-01-03' 'trap: the days around New Year stay in their own weeks'

# On 2021-01-04 the amounts are logged in cents, and that day's orders are not touched again.
sql -c "UPDATE oracle.clock SET today = '2021-01-07'" \
    -c "INSERT INTO src.orders SELECT 9000 + n, 1999, 'paid', at, at
        FROM generate_series(1, 5) n, LATERAL (SELECT timestamp '2021-01-04' + n * interval '1 hour') t (at)"
targets="targets => '{$(IFS=,; echo "${reports[*]:1}")}'"
for day in 2021-01-0{4..7}; do
    sql -c "CALL warehouse_run('$day', $targets)"
done
sql -c "UPDATE src.orders SET amount = 19.99 WHERE order_id > 9000"
is_wrong ads.orders_by_week 'three days on, the bad night shows'
sql -c "CALL warehouse_run('2021-01-07', $targets)"
agrees 'repaired by the next run' "${reports[@]:1}"

test_scheduled_nights() {
    sql -c "INSERT INTO src.orders VALUES (9100, 5, 'paid', '2021-01-08 10:00', '2021-01-08 10:20')" \
        -c "UPDATE oracle.clock SET today = '2021-01-08'"
    deliver 2021-01-08 '1!d'
    is "$(night_after 2021-01-08)" '' 'a normal night rebuilds no old day, and leaves every table fresh'
    sql -c "INSERT INTO src.orders VALUES (9101, 7, 'paid', '2020-03-02 10:00', '2020-03-02 10:20')" \
        -c "UPDATE oracle.clock SET today = '2021-01-09'"
    contains "$(not_fresh)" 'ads.orders_by_month|stale' 'an order inserted ten months late makes the reports stale'
    deliver 2021-01-09 '1!d'
    is "$(night_after 2021-01-09)" '' 'the next night rebuilds only what it changes'
    agrees 'and takes it in' "${reports[@]:1}"
}
with_clock test_scheduled_nights

done_testing
