#!/usr/bin/env bash
# A query that fails cannot pass for one that found nothing wrong.
set -euo pipefail
# shellcheck source=scripts/lib/tap.sh
. "$(dirname "$0")/../../scripts/lib/tap.sh"

cluster_start harness "fsync = off"

# verdicts LINES: the results of a test file made of these lines.
verdicts() {
    bash -euo pipefail -c ". '$ROOT/scripts/lib/tap.sh'; . '$ROOT/test/lib/warehouse.sh'; $1; done_testing" \
        > "$SCRATCH/tap" 2> "$SCRATCH/errors"
    grep -oE '^(not )?ok' "$SCRATCH/tap" | paste -s -d ,
}

while IFS='#' read -r expected description lines; do
    is "$(verdicts "$lines")" "$expected" "$description"
done << 'END'
ok#a query with no rows passes#is "$(sql -c 'SELECT 1 WHERE false')" '' x
not ok,ok#one that fails does not, and spoils nothing else#is "$(sql -c 'SELECT 1/0')" '' x; is 1 1 y
not ok#nor behind a pipe#is "$(sql -c 'SELECT 1/0' | grep -c x || true)" 0 x
not ok#nor on both sides of a comparison#is "$(sql -c 'SELECT 1' -c 'SELECT 1/0')" "$(sql -c 'SELECT 1' -c 'SELECT 1/0')" x
ok,not ok#nor after the last assertion#is 1 1 x; : "$(sql -c 'SELECT 1/0')"
not ok#nor as a warehouse without problems#is "$(problems 1)" '' x
ok#an error that the test reads is its own business#contains "$(sql -c 'SELECT 1/0' 2>&1)" zero x
END

done_testing
