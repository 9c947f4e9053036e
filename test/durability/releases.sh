#!/usr/bin/env bash
# The dump of each release opens, holds what it held, and carries on.
set -euo pipefail
# shellcheck source=scripts/lib/tap.sh
. "$(dirname "$0")/../../scripts/lib/tap.sh"
# shellcheck source=test/lib/warehouse.sh
. "$ROOT/test/lib/warehouse.sh"

cluster_start releases "fsync = off"
sql -c 'CREATE ROLE etl LOGIN CREATEDB'

for dump in "$ROOT"/test/durability/fixtures/*.sql; do
    release=$(basename "$dump" .sql)
    sql -U etl -d postgres -c "CREATE DATABASE \"$release\""
    PGUSER=etl PGDATABASE=$release
    is "$(quietly -f "$dump" 2>&1)" '' "$release: the dump is restored"
    is "$(differences "$(user_tables)" "$(cat "${dump%.sql}.restored")")" '' "$release: with the same rows"
    is "$(sql -c "SELECT day_kind('2024-03-08', 'shop'), holiday_name('2024-03-11', 'shop'),
                         day_kind('2024-03-16', 'shop'), (fiscal_period('2024-03-01', 'books')).year_start")" \
        'day_off|Stocktaking|workday|2024-02-25' "$release: and the same calendars"

    for type in trail dayset; do
        # The cast hands over the bytes as a page would.
        is "$(sql -U postgres -c "CREATE CAST (bytea AS $type) WITHOUT FUNCTION" \
            -c "SELECT bool_and(bytes::$type::text = words AND bytes::$type = value) FROM live.${type}s")" t \
            "$release: stored bytes of a $type mean the same"
        sql -c "CREATE TABLE live.received (LIKE live.${type}s)"
        sql -c "COPY (SELECT bytes, words, bytes FROM live.${type}s) TO STDOUT (FORMAT binary)" |
            sql -c 'COPY live.received FROM STDIN (FORMAT binary)'
        is "$(sql -c 'SELECT bool_and(value::text = words) FROM live.received' -c 'DROP TABLE live.received')" t \
            "$release: and are accepted as binary input"
    done

    night $((HISTORY + 1))
    is "$(differences "$(released_tables)" "$(as_released < "${dump%.sql}.next_night")")" '' \
        "$release: the next night gives the rows that it gave then"
    is "$(problems $((HISTORY + 1)))" '' "$release: which agree with plain queries"
done

done_testing
