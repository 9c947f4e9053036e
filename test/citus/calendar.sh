#!/usr/bin/env bash
# Workers answer from the calendars that were defined and amended on the coordinator.
set -euo pipefail
# shellcheck source=test/lib/citus.sh
. "$(dirname "$0")/../lib/citus.sh"
# shellcheck source=test/lib/release.sh
. "$ROOT/test/lib/release.sh"

# answers EXPRESSION: its distinct values, worked out beside each shard.
answers() {
    outcome "SELECT DISTINCT $1 FROM days"
}

days="CREATE TABLE days (id integer, day date);
      SELECT FROM create_distributed_table('days', 'id');
      INSERT INTO days SELECT id, '2024-03-05' FROM generate_series(1, 20) id"
sql -o /dev/null -c "$days" -c "CREATE ROLE planner LOGIN"
is "$(answers "is_workday(day, 'US')")" t "a built-in calendar"
sql -o /dev/null -c "SELECT calendar_set('US', '2024-03-05', 'holiday', 'Founding Day')"
is "$(answers "holiday_name(day, 'US')")" "Founding Day" "an amended one"

PGUSER=planner sql -o /dev/null -c "SELECT calendar_define('plant', 'US'), calendar_set('plant', '2024-03-06', 'day_off'),
                                           fiscal_define('ours', end_month => 2)"
is "$(answers "add_workdays(day, 1, 'plant'), (fiscal_period(day, 'ours')).year")" "2024-03-07|2025" \
    "those that an ordinary role has defined"
contains "$(PGUSER=planner outcome "DELETE FROM warehouse_catalog.calendar_amendments_copy")" "permission denied" \
    "though it cannot write the copies"

unset="SELECT FROM calendar_unset('US', '2024-03-05')"
sql -o /dev/null -c "BEGIN; $unset; ROLLBACK"
is "$(answers "is_workday(day, 'US')")" f "a change that is rolled back reaches no worker"
contains "$(outcome "$unset; SELECT is_workday(day, 'US') FROM days")" "Commit the change of calendars first" \
    "workers are not asked while they lack a change"
is "$(outcome "SELECT DISTINCT is_workday(day, 'US') FROM days; $unset; COMMIT; SELECT DISTINCT is_workday(day, 'US') FROM days" | xargs)" \
    "f t" "open connections see a change once it commits"
contains "$(PGHOST=$SCRATCH/worker1 outcome "$unset")" "cannot be made on a Citus worker" "a worker refuses changes"

citus_node worker3
sql -c 'CREATE EXTENSION citus'
cluster_use coordinator
citus_add_worker worker3
sql -o /dev/null -c "SELECT replicate_reference_tables('block_writes')"
sql -o /dev/null -c "SELECT citus_move_shard_placement(shardid, nodename, nodeport, '$SCRATCH/worker3', 5432, 'block_writes')
                     FROM citus_shards WHERE shardid = get_shard_id_for_distribution_column('days', 1)"
is "$(answers "add_workdays(day, 1, 'plant')")" 2024-03-07 "a worker that joins later has them"

for node in worker1 coordinator; do
    sql -h "$SCRATCH/$node" -c 'CREATE DATABASE grown'
done
export PGDATABASE=grown
sql -h "$SCRATCH/worker1" -c 'CREATE EXTENSION citus'
sql -o /dev/null -c 'CREATE EXTENSION warehouse' -c "SELECT calendar_set('US', '2024-03-05', 'holiday')" -c 'CREATE EXTENSION citus'
citus_add_worker worker1
sql -o /dev/null -c "$days"
contains "$(answers "is_workday(day, 'US')")" "Call calendar_publish()" "amendments from before Citus are not passed over"
sql -o /dev/null -c "SELECT calendar_publish()"
is "$(answers "is_workday(day, 'US')")" f "and can be published"
is "$(outcome "DROP EXTENSION warehouse CASCADE")" "" "the extension can be dropped"

if git -C "$ROOT" cat-file -e "$RELEASE_COMMIT^{commit}" 2> /dev/null; then
    need_release
    sql -o /dev/null -c "CREATE EXTENSION warehouse VERSION '$RELEASE'" -c "SELECT calendar_define('plant', 'US')"
    replace_library
    PGHOST=$SCRATCH/worker1 replace_library
    is "$(outcome "ALTER EXTENSION warehouse UPDATE")" "" "copies that the previous release made can be upgraded"
    is "$(answers "is_workday(day, 'plant')")" t "and read"
    sql -o /dev/null -c "SELECT calendar_define('plant', known_from => '2025-01-01')"
    contains "$(answers "is_workday(day, 'plant')")" "known from 2025-01-01" "and take the new setting"
fi

done_testing
