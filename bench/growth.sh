#!/usr/bin/env bash
# Every public call at default settings and three sizes, once each, to show how its time grows.
# The data is unlike that of the other benchmarks: text keys, skewed users, no partitions or indexes.
set -euo pipefail
# shellcheck source=scripts/lib/bench.sh
. "$(dirname "$0")/../scripts/lib/bench.sh"

read -ra sizes <<< "${SIZES:-370 370000 3700000}"

# In calls.sql, "\warn NAME" names the statement that follows it.
times_at() {
    new_database bench
    sql -v rows="$1" -f "$ROOT/bench/growth/data.sql" > /dev/null
    LC_ALL=C sql -v rows="$1" -c '\o /dev/null' -c '\timing on' -f "$ROOT/bench/growth/calls.sql" 2>&1 |
        awk '/^Time: / { if (name != "") printf "%s\t%s\n", name, $2; name = ""; next }
             /ERROR/ { print > "/dev/stderr" }
             !/^(psql:|DETAIL:|HINT:)/ { name = $0 }'
}

cluster_start bench "client_min_messages = warning"
for size in "${sizes[@]}"; do
    times_at "$size" > "$SCRATCH/times.$size"
done

printf '%-44s' 'ms, by rows'
printf '%10s' "${sizes[@]}" growth
echo
paste "${sizes[@]/#/$SCRATCH/times.}" | awk -F '\t' '{
    printf "%-44s", $1
    for (i = 2; i <= NF; i += 2) printf "%10.1f", $i
    printf "%9.1fx\n", $NF / $(NF - 2)
}'
