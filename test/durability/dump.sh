#!/usr/bin/env bash
# Each way to dump and restore the warehouse keeps it whole, and its next night is the same.
set -euo pipefail
# shellcheck source=scripts/lib/tap.sh
. "$(dirname "$0")/../../scripts/lib/tap.sh"
# shellcheck source=test/lib/warehouse.sh
. "$ROOT/test/lib/warehouse.sh"

cluster_start dump "fsync = off"
warehouse_with_history original 20
quietly -c "SELECT source_define('ods.prices', 'follow'), model_define('lone', 'SELECT 1 AS one')" \
    -c "SELECT check_rows('lone', 2, severity => 'warn')" \
    -c "CALL warehouse_run($(day_of $((HISTORY + 1))), targets => '{lone}')" 2> /dev/null
before=$(user_tables && catalog_tables)
is "$(catalog_tables | sed -n 's/^warehouse_catalog.\(.*\)|0|$/\1/p' | xargs)" 'cursors deliveries files' \
    "the warehouse fills every catalog table but 0.1.0's, and those that the tests of files dump"

pg_dump -U postgres -f "$SCRATCH/plain.sql"
pg_dump -U postgres -F directory -j 3 -f "$SCRATCH/parallel"
pg_dump -F custom -f "$SCRATCH/owner.dump"
pg_dump -T ads.funnel -T dwt.skus_daily_sums -f "$SCRATCH/partial.sql"
pg_dump --exclude-table-data=dim.prices --exclude-table-data=dwt.skus -f "$SCRATCH/no_rows.sql"
pg_dump -T dim.users -f "$SCRATCH/no_input.sql"

after=$(next_night)
rows_after=$(user_tables)
is "$(problems $((HISTORY + 1)))" '' "the undisturbed night agrees with plain queries"

# restore DATABASE COMMAND...
restore() {
    sql -d postgres -c "CREATE DATABASE $1"
    PGDATABASE=$1
    is "$("${@:2}" 2>&1 || echo failed)" '' "$1: the restore has nothing to say"
}

restores_whole() {
    restore "$@"
    is "$(differences "$(user_tables && catalog_tables)" "$before")" '' "$1: every table is as it was"
    is "$(differences "$(next_night)" "$after")" '' "$1: the next night takes the same steps to the same rows"
}

restores_whole plain quietly -U postgres -f "$SCRATCH/plain.sql"
restores_whole parallel pg_restore -U postgres -j 4 -d parallel "$SCRATCH/parallel"
restores_whole by_owner pg_restore --single-transaction -d by_owner "$SCRATCH/owner.dump"

restore slow_clock quietly -f "$SCRATCH/plain.sql"
sql -U postgres -c "UPDATE warehouse_catalog.ledger SET built_at = built_at + '1 day'"
is "$(differences "$(next_night)" "$after")" '' "on a server whose clock is behind, the night is the same"

sql -U postgres -c 'CREATE ROLE heir LOGIN CREATEDB'
PGUSER=heir
restore by_heir pg_restore --no-owner -j 2 -d by_heir "$SCRATCH/owner.dump"
is "$(differences "$(next_night)" "$after")" '' "by_heir: another role takes it over, and its night is the same"
PGUSER=etl

restore partial quietly -f "$SCRATCH/partial.sql"
but_left_out() {
    grep -v -e '^ads.funnel|' -e '^dwt.skus|.*|built|'
}
is "$(differences "$(next_night | but_left_out)" "$(but_left_out <<< "$after")")" '' \
    "without a model and a topic's daily sums, the rest is the same and the sums come back"

restore no_rows quietly -f "$SCRATCH/no_rows.sql"
night $((HISTORY + 1))
is "$(differences "$(user_tables)" "$rows_after")" '' "a zipper and a topic dumped without their rows are filled again"

restore no_input quietly -f "$SCRATCH/no_input.sql"
result=$(next_night 2>&1)
contains "$result" 'relation "dim.users" does not exist' "a model whose input was left out fails, and says why"
unrelated() {
    grep -E '^(dim.pr|dwd|dwt.skus|ads.orders|ads.funnel)' | sort
}
is "$(differences "$(unrelated <<< "$result")" "$(unrelated <<< "$after")")" '' "and what does not need it is built"

done_testing
