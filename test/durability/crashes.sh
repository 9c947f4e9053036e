#!/usr/bin/env bash
# The server is killed in the middle of 100 nights.  After recovery and a rerun,
# every table equals that of a warehouse that was left alone.
set -euo pipefail
# shellcheck source=scripts/lib/tap.sh
. "$(dirname "$0")/../../scripts/lib/tap.sh"
# shellcheck source=test/lib/warehouse.sh
. "$ROOT/test/lib/warehouse.sh"

wanted=${CRASHES:-100}
RANDOM=${SEED:-1}

cluster_start undisturbed "${BUSY_SETTINGS[@]}"
warehouse_create shop "$BUSY_USERS"
# Few buffers, so that some of a night's pages reach the disk and some do not.
cluster_start killed "${BUSY_SETTINGS[@]}" "shared_buffers = 4MB"
warehouse_create shop "$BUSY_USERS"

# kill_during NIGHT MILLISECONDS: counts the kill if the night had not ended by then.
# The postmaster then ends all other processes, and recovers.
kill_during() {
    local backend output

    exec {output}< <(sql -c 'SELECT pg_backend_pid()' -c "CALL live.night($(day_of "$1"))" \
        -c "SELECT 'ended'" -c 'SELECT pg_sleep(600)' 2> "$SCRATCH/killed.out")
    read -r backend <&"$output" || die "night $1 did not start: $(cat "$SCRATCH/killed.out")"
    sleep "$2e-3"
    kill -KILL "$backend" || die "night $1 failed by itself: $(cat "$SCRATCH/killed.out")"
    [ "$(cat <&"$output")" = ended ] || crashes=$((crashes + 1))
    exec {output}<&-
    while kill -0 "$backend" 2> /dev/null; do sleep 0.01; done
    wait_until 'SELECT true' 300
}

crashes=0 left=''
for ((n = 1; crashes < wanted && n <= 3 * wanted; n++)); do
    # The second half runs without the WAL of new storage, which is synced at commit instead.
    if [ "$n" = $((wanted / 2)) ]; then
        cluster_stop killed
        cluster_start killed "wal_level = minimal" "max_wal_senders = 0" "wal_skip_threshold = 0"
        PGUSER=etl PGDATABASE=shop
    fi
    percent=$((RANDOM % 100))
    duration=$(on_undisturbed timed_night "$n")
    kill_during "$n" $((duration * percent / 100))
    left+=$(sql -U postgres -c "$LEFTOVERS" && temporary_files "$SCRATCH/killed")
    night "$n"
    same_as_undisturbed contents "night $n, killed at $percent%"
done

is "$crashes" "$wanted" "$wanted kills came in the middle of a night"
is "$(($(grep -c 'was terminated by signal 9' "$SCRATCH/killed.log")))" $((n - 1)) "the server crashed each time"
is "$(grep -E 'ERROR|WARNING|PANIC' "$SCRATCH/killed.log" || true)" '' "and logged no other trouble"
is "$left" '' "no lock, temporary table or temporary file was left"
is "$(problems $((n - 1)))" '' "the tables agree with plain queries"
is "$(pg_amcheck -U postgres --install-missing --heapallindexed -S pg_catalog -S information_schema shop 2>&1)" '' \
    "and with their indexes"

done_testing
