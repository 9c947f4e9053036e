# shellcheck shell=bash
# Assertions for tests that need clusters of their own.  They print TAP.

# shellcheck source=scripts/lib/cluster.sh
. "$(dirname "${BASH_SOURCE[0]}")/cluster.sh"
stage_extension

TAP_COUNT=0

# is GOT EXPECTED DESCRIPTION
is() {
    TAP_COUNT=$((TAP_COUNT + 1))
    if [ "$1" = "$2" ]; then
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
    echo "1..$TAP_COUNT"
}
