#!/usr/bin/env bash
# Random graphs of every kind of node, treated as users do: a node that says "fresh" must be right,
# no history may be lost, and where nothing was lost every node must end up fresh.
#
# GRAPHS, SEED and JOBS choose the graphs.  A failure prints a script; REPLAY=file runs one.
set -euo pipefail
# shellcheck source=scripts/lib/tap.sh
. "$(dirname "$0")/../../scripts/lib/tap.sh"

graphs=${GRAPHS:-24} seed=${SEED:-1} jobs=${JOBS:-1}
library=$ROOT/test/lib/freshness

need_packages python3
"${CC:-cc}" -shared -fPIC -D_GNU_SOURCE -isystem "$("$PG_CONFIG" --includedir-server)" \
    -isystem "$("$PG_CONFIG" --includedir)" -idirafter "$ROOT/packaging/include" \
    -o "$SCRATCH/clock.so" "$library/clock.c"

# Each has a clock of its own.
prepare() {
    LD_PRELOAD=$SCRATCH/clock.so cluster_start "$1" "fsync = off" "jit = off" "autovacuum_naptime = 5"
    new_database "$1"
    sql -v clock="$SCRATCH/clock.so" -f "$library/setup.sql"
}

if [ -n "${REPLAY:-}" ]; then
    prepare replay
    psql -X -q -e -f "$REPLAY"
    exit
fi

players=()
for ((job = 0; job < jobs; job++)); do
    first=$((graphs * job / jobs)) end=$((graphs * (job + 1) / jobs))
    prepare "graphs_$job"
    python3 -B "$library/main.py" $((seed + first)) $((end - first)) > "$SCRATCH/job_$job" 2>&1 &
    players+=($!)
done
for job in "${!players[@]}"; do
    status=0
    wait "${players[job]}" || status=$?
    cat "$SCRATCH/job_$job"
    is "$status" 0 "the graphs of job $((job + 1)) keep the promise"
done
done_testing
