#!/usr/bin/env bash
# Runs the test files whose path contains one of the arguments, or all of them,
# but for those whose path contains a word of EXCEPT.
set -euo pipefail
shopt -s nullglob
# shellcheck source=scripts/lib/cluster.sh
. "$(dirname "$0")/lib/cluster.sh"
# shellcheck source=scripts/lib/checkers.sh
. "$ROOT/scripts/lib/checkers.sh"
cd "$ROOT"

passed=0 failed=0 skipped=0

# These are slow and use only servers of their own, so they run beside the rest.
ASIDE='test/durability/crashes.sh test/durability/memory.sh test/packaging/install.sh test/pipeline/report.sh'

# pgTAP is plain SQL, so Debian's copy also serves a server from elsewhere.
need_pgtap() {
    need_extensions pgtap
    if ! have_extension pgtap && have_apt; then
        need_packages "postgresql-$(debian_major)-pgtap"
        cp "/usr/share/postgresql/$(debian_major)"/extension/pgtap* \
            "$WAREHOUSE_STAGE$("$PG_CONFIG" --sharedir)/extension"
    fi
    have_extension pgtap || die "pgTAP is missing"
}

# run_regress PROGRAM INPUT-FOLDER FILE
run_regress() {
    local name=${3##*/}

    new_database regression
    if "$(dirname "$("$PG_CONFIG" --pgxs)")/../test/$1" --use-existing --dbname=regression \
        --bindir= --inputdir="$2" --outputdir="$results" "${name%.*}" > "$results/driver.log" 2>&1; then
        printf 'ok 1\n1..1\n'
    else
        printf 'not ok 1 - output differs; it is in %s\n1..1\n' "$results/results"
        cat "$results/regression.diffs" || cat "$results/driver.log"
    fi
}

run_pgtap() {
    new_database tap
    sql -c 'CREATE EXTENSION pgtap' -c 'SET client_min_messages = warning' -f "$1"
}

tap_of() {
    case $1 in
        sql/*) run_regress regress/pg_regress . "$1" ;;
        *.spec) run_regress isolation/pg_isolation_regress test/isolation "$1" ;;
        *.sql) run_pgtap "$1" ;;
        *.md) new_database docs && scripts/run-examples.sh "$1" ;;
        *.sh) bash "$1" ;;
    esac
}

# Prints what the server's log and the checker hold against the last file, and fails if anything.
server_faults() {
    local status=0

    if grep -A 1 -E 'was terminated by signal|exited with exit code [2-9]|PANIC:' "$SCRATCH/test.log"; then
        status=1
        timeout 120 sh -c 'until pg_isready -q; do sleep 1; done'
    fi
    checker_reports || status=1
    return "$status"
}

# The first failures are at the top of a log, and a crash is at its end.
print_failure() {
    awk '!/^ok / { line[++count] = $0 }
        END {
            for (i = 1; i <= count; i++)
                if (i <= 80 || i > count - 80) print "     " line[i]
                else if (i == 81) print "     ..."
        }' "$1"
}

# A checker's reports could not be told apart.
is_aside() {
    [[ -z ${CHECKER:-} && " $ASIDE " = *" $1 "* ]]
}

# A file that stops early, or asserts nothing, counts as one failure.
run_file() {
    local log=$results/${1//\//_}.log start=$SECONDS status=0 ok not_ok skips

    tap_of "$1" > "$log" 2>&1 < /dev/null || status=$?
    if ! is_aside "$1"; then
        server_faults >> "$log" || status=$?
        cat "$SCRATCH/test.log" >> "$results/server.log"
        : > "$SCRATCH/test.log"
    fi
    ok=$(grep -c '^ok ' "$log" || true)
    not_ok=$(grep -c '^not ok ' "$log" || true)
    skips=$(grep -c '^ok .*# SKIP' "$log" || true)
    if [ "$status" != 0 ] || [ "$ok" = 0 ] || ! grep -qx "1\.\.$((ok + not_ok))" "$log"; then
        not_ok=$((not_ok > 0 ? not_ok : 1))
    fi
    passed=$((passed + ok - skips)) failed=$((failed + not_ok)) skipped=$((skipped + skips))

    printf '%-4s %-52s %4d s\n' "$([ "$not_ok" = 0 ] && echo ok || echo FAIL)" "$1" $((SECONDS - start))
    sed -n 's/^ok .*# SKIP */     skipped: /p' "$log" | uniq
    [ "$not_ok" = 0 ] || print_failure "$log"
}

selected() {
    local file=$1 pattern

    shift
    for pattern in test/lib/ ${EXCEPT:-}; do
        [[ $file != *"$pattern"* ]] || return 1
    done
    for pattern in "${@:-}"; do
        [[ $file != *"$pattern"* ]] || return 0
    done
    return 1
}

stage_for_checker "${CHECKER:-}"
need_pgtap
results=$ROOT/build/results-pg$PG_MAJOR${BUILD_NAME:+-$BUILD_NAME}
# A second run in this checkout would remove the logs that the first still has to count.
exec {results_lock}> "$results.lock"
flock "$results_lock"
rm -rf "$results"
mkdir -p "$results"
cluster_start test "fsync = off"

{
    for file in $ASIDE; do
        if is_aside "$file" && selected "$file" "$@"; then
            run_file "$file"
        fi
    done
    echo "$passed $failed $skipped" > "$results/aside.counts"
} > "$results/aside.log" &
aside=$!

# The examples of scaling.md need Citus, so test/citus/manual.sh runs them.
for file in sql/*.sql test/*/*.sql test/isolation/specs/*.spec test/*/*.sh \
    $(grep -ls '^```sql' --exclude=scaling.md README.md docs/*.md); do
    if ! is_aside "$file" && selected "$file" "$@"; then
        run_file "$file"
    fi
done
wait "$aside"
cat "$results/aside.log"
read -r -a counts < "$results/aside.counts"
passed=$((passed + counts[0])) failed=$((failed + counts[1])) skipped=$((skipped + counts[2]))

echo "$passed passed, $failed failed$([ "$skipped" = 0 ] || echo ", $skipped skipped")"
[ "$failed" = 0 ] && [ $((passed + skipped)) -gt 0 ]
