# shellcheck shell=bash
# Timing and reporting for the scripts in bench/.

# shellcheck source=scripts/lib/cluster.sh
. "$(dirname "${BASH_SOURCE[0]}")/cluster.sh"
stage_extension

RUNS=${RUNS:-3}

# bench_cluster [SETTING...]: a warm cache and room to sort, for both sides alike.
bench_cluster() {
    cluster_start bench "shared_buffers = 4GB" "work_mem = 256MB" "maintenance_work_mem = 1GB" \
        "temp_buffers = 1GB" "max_wal_size = 16GB" "checkpoint_timeout = 1h" "jit = off" \
        "autovacuum = off" "client_min_messages = warning" "$@"
    new_database bench
}

# time_ms STATEMENTS [BEFORE [AFTER]]: milliseconds that the statements take,
# in a new connection.  BEFORE and AFTER run in it too, untimed.
time_ms() {
    printf '%s\n' '\o /dev/null' "${2:-};" '\timing on' "$1;" '\timing off' "${3:-};" |
        LC_ALL=C sql | awk '/^Time: / { total += $2 } END { printf "%.3f\n", total }'
}

# best_ms: the least of $RUNS calls of time_ms.
best_ms() {
    local run ms times=()

    for ((run = 0; run < RUNS; run++)); do
        ms=$(time_ms "$@") || die "could not time: $1"
        times+=("$ms")
    done
    least "${times[@]}"
}

least() {
    printf '%s\n' "$@" | sort -g | sed -n 1p
}

# same JOB OURS THEIRS: a ratio counts only if both sides got the same result.
same() {
    [[ -n $2 && $2 = "$3" ]] || die "$1: results differ: ours \"$2\", theirs \"$3\""
}

# report JOB OUR-MS [PEER PEER-MS]
report() {
    if [ $# = 2 ]; then
        printf '%-48s %10.1f ms\n' "$1" "$2"
    else
        printf '%-48s %10.1f ms   %-26s %10.1f ms %7.2fx\n' "$@" "$(awk "BEGIN { print $4 / $2 }")"
    fi
}
