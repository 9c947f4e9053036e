#!/usr/bin/env bash
# Nights are cancelled, or run out of temporary space or disk.  Nothing is left
# behind, and the same connection then finishes them as if nothing had happened.
set -euo pipefail
# shellcheck source=scripts/lib/tap.sh
. "$(dirname "$0")/../../scripts/lib/tap.sh"
# shellcheck source=test/lib/warehouse.sh
. "$ROOT/test/lib/warehouse.sh"

RANDOM=${SEED:-1}
disk=$SCRATCH/disk

unmount_disk() {
    umount --lazy "$disk"
}

cluster_start undisturbed "${BUSY_SETTINGS[@]}"
warehouse_create shop "$BUSY_USERS"
cluster_start troubled "${BUSY_SETTINGS[@]}" "autovacuum = off"
as_server mkdir "$disk"
mounted=false
if mount -t tmpfs -o "size=64m,mode=700,uid=$(as_server id -u)" tmpfs "$disk" 2> /dev/null; then
    on_exit unmount_disk
    mounted=true
fi
sql -c "CREATE TABLESPACE small LOCATION '$disk'"
warehouse_create shop "$BUSY_USERS" 'TABLESPACE small'
sql -U postgres -c 'GRANT SET ON PARAMETER temp_file_limit TO etl' -c 'GRANT pg_monitor TO etl'

n=0 errors='' compared=contents

next() {
    n=$((n + 1))
    duration=$(on_undisturbed timed_night "$n")
}

# troubled_night TROUBLE RELIEF DESCRIPTION: both are lines for psql.  Adds to "errors".
troubled_night() {
    local call

    call="CALL live.night($(day_of "$n"));"
    is "$(sql 2> "$SCRATCH/errors" << SQL || cat "$SCRATCH/errors"
SET client_min_messages = warning;
\\set ON_ERROR_STOP off
$1
$call
$2
\\set ON_ERROR_STOP on
$LEFTOVERS;
\\! find '$disk' '$SCRATCH/troubled/base' -path '*/pgsql_tmp/*'
$call
SQL
    )" '' "$3: nothing is left behind, and the rerun succeeds"
    errors+=$(grep ERROR "$SCRATCH/errors" || true)$'\n'
    same_as_undisturbed "$compared" "$3: every table is right"
}

# A run goes on after an error, so a topic may move on before a correction has
# reached its reader.  The reader's older day is then left as it was.
contents_after_errors() {
    contents | grep -v '^ads.users_p'
    sql -c "SELECT * FROM ads.users WHERE dt = $(day_of "$n")"
}

# met ERROR AT-LEAST: the trouble was real.
met() {
    is "$(($(grep -c "$1" <<< "$errors") >= $2))" 1 "at least $2 nights ended with \"$1\""
    is "$(grep ERROR <<< "$errors" | grep -v "$1" || true)" '' "and none with another error"
    errors=''
}

for _ in {1..20}; do
    next
    percent=$((RANDOM % 90))
    # A timeout that fires as the night ends would cancel the next statement.
    troubled_night "SET statement_timeout = $((1 + duration * percent / 100));" \
        'RESET statement_timeout; RESET statement_timeout;' "cancelled at $percent%"
done
met 'canceling statement' 5

compared=contents_after_errors
for kilobytes in 0 16 48 64 96 128 192 256; do
    next
    troubled_night "SET temp_file_limit = $kilobytes;" 'RESET temp_file_limit;' "$kilobytes kB of temporary files"
done
met 'exceeds.*temp_file_limit' 4

if $mounted; then
    for kilobytes in 0 64 128 192 256 320 384 448 512 640 768 1024; do
        next
        sql -U postgres -c CHECKPOINT
        free=$(df --output=avail -k "$disk" | tail -n 1)
        troubled_night "\\! fallocate -l $((free - kilobytes))K '$disk/ballast'" "\\! rm '$disk/ballast'" \
            "$kilobytes kB of disk"
    done
    met 'No space left on device\|wrote only' 4
else
    skip "a full disk needs the right to mount a tmpfs"
fi
is "$(problems "$n")" '' "the tables agree with plain queries"

done_testing
