#!/usr/bin/env bash
# The cumulative topics, their reports and traps, and the repair of a bad night.
set -euo pipefail
# shellcheck source=test/lib/example_oracle.sh
. "$(dirname "$0")/../lib/example_oracle.sh"

tables=(dwt.devices dwt.users dwt.skus ads.brands ads.users ads.top_skus)

start_clock '2020-07-20 02:00'
example_define topics
sql -f "$ROOT/test/lib/topics_oracle.sql"
example_nights > /dev/null
agrees 'after the nights' "${tables[@]}"

sql -c "CALL warehouse_run('2020-07-15', rebuild => '{src.starts, src.actions}')"
agrees 'trap: a rerun adds nothing twice' dwt.devices dwt.users dwt.skus

gives "SELECT sum(starts_last_30d) FROM dwt.devices" $((30 * 60)) 'trap: 30 days of 60 starts, not 31'
gives "SELECT string_agg(DISTINCT brand, ' ' ORDER BY brand), bool_and(model ~ '^[A-Z][0-9]+$') FROM dwt.devices" \
    'Huawei Oppo Vivo Xiaomi|t' 'trap: brand and model keep their columns, though DWS has them the other way round'

# The app logs one night's starts twice, under new event numbers, and its payments in cents.
sql -c "INSERT INTO src.starts SELECT event_id + 10000 * n, at + (n + 1) * interval '1 day', device_id, brand, model
        FROM src.starts, generate_series(0, 3) n WHERE at::date = '2020-07-15'" \
    -c "INSERT INTO src.starts SELECT -event_id, at, device_id, brand, model FROM src.starts WHERE at::date = '2020-07-16'" \
    -c "INSERT INTO src.actions SELECT event_id, at + interval '1 day', user_id, action, sku_id, units, amount * 100, grade
        FROM src.actions WHERE at::date = '2020-07-15'" \
    -c 'CREATE TABLE oracle.places AS SELECT device_id, ctid AS place FROM dwt.devices' \
    -c "CALL warehouse_run('2020-07-16')"
is "$(differences 'SELECT device_id FROM dwt.devices d JOIN oracle.places USING (device_id) WHERE d.ctid <> place' \
    "SELECT DISTINCT device_id FROM src.starts WHERE at::date IN ('2020-07-16', '2020-07-15', '2020-06-16')")" '' \
    'trap: a night rewrites only the keys that were active, or had a day leave a window'
for day in 2020-07-{17..19}; do
    sql -c "CALL warehouse_run('$day')"
done
sql -c "UPDATE oracle.clock SET today = '2020-07-19'" -c 'DELETE FROM src.starts WHERE event_id < 0' \
    -c "UPDATE src.actions SET amount = round(amount / 100, 2) WHERE at::date = '2020-07-16'"
is_wrong dwt.devices 'three days on, the bad night shows in the devices'
is_wrong ads.users 'and in the payments'
sql -c "CALL warehouse_run('2020-07-19')"
agrees 'repaired by the next run' "${tables[@]}"

test_scheduled_nights() {
    local starts="INSERT INTO src.starts SELECT 90000 + n, day + n * interval '1 hour', 'device ' || n FROM generate_series(1, 9) n"

    sql -c "$starts, date ('2020-07-20') day" -c "UPDATE oracle.clock SET today = '2020-07-20'"
    is "$(night_after 2020-07-20)" '' 'a normal night rebuilds no old day, and leaves every table fresh'
    sql -c "$starts, date ('2020-06-02') day" -c "UPDATE oracle.clock SET today = '2020-07-21'"
    contains "$(not_fresh)" 'dwt.devices|stale' 'rows inserted seven weeks late make the topic stale'
    is "$(night_after 2020-07-21)" '' 'the next night rebuilds only what they change'
    agrees 'and takes them in' dwt.devices ads.brands
}
with_clock test_scheduled_nights

done_testing
