# shellcheck shell=bash
# Assertions for tests that need clusters of their own.  They print TAP.

# shellcheck source=scripts/lib/cluster.sh
. "$(dirname "${BASH_SOURCE[0]}")/cluster.sh"
stage_extension

TAP_COUNT=0

# Under "set -e" a command that fails without a word would end the file without one.
set -E
trap '[ "$BASH_SUBSHELL" != 0 ] || echo "# ${BASH_SOURCE[0]:-}:$LINENO: failed: $BASH_COMMAND" >&2' ERR

# The shell drops the exit status of "$(sql ...)", so a failed query would pass for one with no
# rows.  A test that expects an error reads or discards stderr.  Any other failure is noted here,
# and fails the next assertion.
exec {TAP_STDERR}>&2
sql() {
    local status=0

    plain_sql "$@" || status=$?
    if [ "$status" != 0 ] && [ /dev/fd/2 -ef "/dev/fd/$TAP_STDERR" ]; then
        echo "# failed: sql ${*//$'\n'/ }" >> "$SCRATCH/failed_queries"
    fi
    return "$status"
}

# is GOT EXPECTED DESCRIPTION
is() {
    TAP_COUNT=$((TAP_COUNT + 1))
    if [ -f "$SCRATCH/failed_queries" ]; then
        echo "not ok $TAP_COUNT - $3"
        cat "$SCRATCH/failed_queries"
        rm "$SCRATCH/failed_queries"
    elif [ "$1" = "$2" ]; then
        echo "ok $TAP_COUNT - $3"
    else
        echo "not ok $TAP_COUNT - $3"
        printf 'have: %s\nwant: %s\n' "$1" "$2" | sed 's/^/# /'
    fi
}

# contains GOT PART DESCRIPTION
contains() {
    if [[ $1 == *"$2"* ]]; then is 1 1 "$3"; else is "$1" "... $2 ..." "$3"; fi
}

# wait_until QUERY [SECONDS]: until the query returns true.
wait_until() {
    local deadline=$((SECONDS + ${2:-60}))

    until [ "$(sql -c "$1" 2> /dev/null)" = t ]; do
        [ "$SECONDS" -lt "$deadline" ] || die "timed out waiting for: $1"
        sleep 0.05
    done
}

# skip REASON
skip() {
    echo "ok $((++TAP_COUNT)) # SKIP $1"
}

# skip_all REASON
skip_all() {
    printf 'ok 1 # SKIP %s\n1..1\n' "$1"
    exit 0
}

done_testing() {
    [ ! -f "$SCRATCH/failed_queries" ] || is 1 1 "no query failed after the last assertion"
    echo "1..$TAP_COUNT"
}
