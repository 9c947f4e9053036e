#!/usr/bin/env bash
# A cluster that ran the previous release is updated from its coordinator, and goes on.
set -euo pipefail
# shellcheck source=test/lib/citus.sh
. "$(dirname "$0")/../lib/citus.sh"
# shellcheck source=test/lib/release.sh
. "$ROOT/test/lib/release.sh"

need_release
nodes=(coordinator worker1 worker2)
objects() {
    PGHOST=$SCRATCH/$1 sql -v schema=public -f "$ROOT/test/lib/objects.sql" | grep -vE '_copy|citus|columnar'
}
for node in "${nodes[@]}"; do objects "$node" > "$SCRATCH/$node.new"; done

sql -o /dev/null << SQL
DROP EXTENSION warehouse;
CREATE EXTENSION warehouse VERSION '$RELEASE';
CREATE SCHEMA mart;
SET search_path = mart, public;
CREATE TABLE sales (id integer, amount integer, dt date);
SELECT create_distributed_table('sales', 'id');
INSERT INTO sales SELECT id, d, date '2024-01-01' + d FROM generate_series(1, 20) id, generate_series(0, 1) d;
SELECT zip_define('zip', 'sales', '{id}', 'dt'), topic_define('totals', 'sales', '{id}', 'dt', '{amount}', '{2}'),
       calendar_define('shop', weekend => '{1}');
CALL warehouse_run('2024-01-01');
SQL

for node in "${nodes[@]}"; do PGHOST=$SCRATCH/$node replace_library; done
sql -c 'ALTER EXTENSION warehouse UPDATE'
for node in "${nodes[@]}"; do
    is "$(objects "$node" | diff - "$SCRATCH/$node.new")" '' "$node has the objects of a new installation"
done

# Its arguments differ among the releases of Citus.
sql -c 'SET citus.enable_ddl_propagation = off' -c 'ALTER FUNCTION pg_catalog.shard_name RENAME TO hidden'

export PGOPTIONS='-c search_path=mart,public'
sql -c "CALL warehouse_run('2024-01-02')"
is "$(sql -c 'SELECT count(*) FROM zip' -c 'SELECT sum(amount_total) FROM totals')" $'40\n20' \
    "the next night merges on the shards, without shard_name()"
is "$(sql -c "SELECT count(*) FROM sales WHERE is_workday(dt, 'shop')")" 20 "workers still know the calendars"
sql -o /dev/null -c "SELECT calendar_set('shop', '2024-01-01', 'workday')"
is "$(sql -c "SELECT count(*) FROM sales WHERE is_workday(dt, 'shop')")" 40 "and are told of a change"

done_testing
