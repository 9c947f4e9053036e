#!/usr/bin/env bash
# Runs the "sql" blocks of a Markdown page in order, in one connection, and
# prints TAP.  An "output" block must equal what the block before it printed.
set -euo pipefail

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

awk -v work="$work" '
    /^```sql$/    { into = work "/script"; print "\\o " work "/" ++block ".have" > into; next }
    /^```output$/ { into = work "/" block ".want"; next }
    /^```/        { into = ""; next }
    into != ""    { print > into }
' "$1"

PGOPTIONS='-c client_min_messages=warning' psql -X -q -v ON_ERROR_STOP=1 -P footer=off -f "$work/script"
count=1
echo "ok $count - the examples run"
for want in "$work"/*.want; do
    [ -f "$want" ] || continue
    count=$((count + 1))
    diff -u -Z -B "$want" "${want%.want}.have" || printf 'not '
    echo "ok $count - output of example $(basename "$want" .want)"
done
echo "1..$count"
