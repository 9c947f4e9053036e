#!/usr/bin/env bash
# A night of examples/retailer beside making all its tables again in plain SQL.
set -euo pipefail
# shellcheck source=scripts/lib/bench.sh
. "$(dirname "$0")/../scripts/lib/bench.sh"

ORDERS=${ORDERS:-1000000} DAYS=${DAYS:-730}
EXAMPLE=$ROOT/examples/retailer EXAMPLE_FILES=$SCRATCH/files
# shellcheck source=examples/retailer/source.sh
. "$EXAMPLE/source.sh"

# day N: the shop's Nth day, from 0.
day() {
    sql -c "SELECT opened::date + $1 FROM shop.size"
}

# The history is laid down without fsync, and the nights and the rebuild are timed with it.
bench_cluster "fsync = off"
as_server mkdir "$EXAMPLE_FILES"
for layer in "$EXAMPLE"/[0-9]*.sql; do
    sql -o /dev/null -v files="$EXAMPLE_FILES" -v orders="$ORDERS" -v days="$DAYS" -f "$layer"
done

# The first export has one line an order, so that the rebuild has no old statuses to discard.
first=$(day 0) last=$(day $((DAYS - RUNS - 1)))
sql -c "DELETE FROM shop.orders o USING shop.orders newer
        WHERE newer.order_id = o.order_id AND newer.written_at > o.written_at
          AND newer.written_at < date '$last' + 1"
shop_opens "$first"
shop_delivers "$first" "$last 23:59:59"
sql -c 'ANALYZE cdc.categories, cdc.products, cdc.sellers, cdc.members'
backfill=$(time_ms "CALL warehouse_run('$first', '$last')")
report "first run, $((DAYS - RUNS)) days, without fsync" "$backfill"

# Autovacuum is off so as not to disturb the timings, but it would have seen to two years of history.
sql -o /dev/null -c VACUUM -c CHECKPOINT -c 'ALTER SYSTEM SET fsync = on' -c 'SELECT pg_reload_conf()'
sync

nights=()
for ((night = DAYS - RUNS; night < DAYS; night++)); do
    last=$(day "$night")
    shop_delivers "$last" "$last 23:59:59"
    nights+=("$(time_ms "CALL warehouse_run('$last')" CHECKPOINT)")
done

rebuild=$(time_ms "\\i '$ROOT/bench/retailer_rebuild.sql'"$'\n' 'CREATE SCHEMA plain; CHECKPOINT')
for table in sales_by_state sales_by_category members_by_state members_by_category; do
    same "$table" "$(sql -c "SELECT count(*) FROM ads.$table")" "$(sql -c "SELECT count(*) FROM plain.$table")"
    same "$table" 0 "$(sql -c "SELECT count(*) FROM (SELECT to_jsonb(t) FROM ads.$table t
                                                     EXCEPT SELECT to_jsonb(t) FROM plain.$table t) differing")"
done
report "a night, at $ORDERS orders" "$(least "${nights[@]}")" "full rebuild in SQL" "$rebuild"

echo "The last night, by table:"
sql -F ' ' -c "
    SELECT target, count(*), round(extract(epoch FROM sum(duration)) * 1000) FROM warehouse_catalog.runs
    WHERE run_started_at = (SELECT max(run_started_at) FROM warehouse_catalog.runs)
    GROUP BY target ORDER BY 3 DESC" | xargs printf '  %-28s %4d steps %8d ms\n'
