#!/usr/bin/env bash
# Runs the libFuzzer programs named by the arguments, or all of them, for
# FUZZ_SECONDS each.  Their corpora stay in build/fuzz, for the next run.
set -euo pipefail
# shellcheck source=scripts/lib/cluster.sh
. "$(dirname "$0")/lib/cluster.sh"
cd "$ROOT"

declare -A parsers=(
    [day]=src/day/time_text.c
    [dayset]='src/behavior/dayset_format.c src/behavior/list_text.c src/day/time_text.c'
    [file]='src/file/date_text.c src/file/dialect.c src/file/pattern.c src/day/time_text.c'
    [pack]=src/behavior/pack_format.c
    [trail]='src/behavior/trail_format.c src/behavior/list_text.c src/day/time_text.c'
)

plant_seeds() {
    local seed count=0

    mkdir -p "$1"
    while IFS= read -r seed; do
        count=$((count + 1))
        printf '%b' "$seed" > "$1/seed-$count"
    done < test/fuzz/seeds.txt
}

fuzz() {
    local folder=build/fuzz/$1

    plant_seeds "$folder/corpus"
    # shellcheck disable=SC2086 # a list of files
    clang -g -O1 -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all -D_GNU_SOURCE \
        -Isrc -isystem "$("$PG_CONFIG" --includedir-server)" -idirafter packaging/include \
        -o "$folder/fuzzer" "test/fuzz/$1.c" test/fuzz/backend.c ${parsers[$1]} > "$folder/log" 2>&1 &&
        "$folder/fuzzer" -max_total_time="${FUZZ_SECONDS:-60}" -timeout=10 -use_value_profile=1 \
            -artifact_prefix="$folder/" "$folder/corpus" > "$folder/log" 2>&1
}

need_postgres
need_packages clang libclang-rt-dev
command -v clang > /dev/null || die "clang is missing"

passed=0 failed=0
[ $# -gt 0 ] || set -- "${!parsers[@]}"
for name; do
    [ -n "${parsers[$name]:-}" ] || die "there is no fuzzer \"$name\", only: ${!parsers[*]}"
    if fuzz "$name"; then
        passed=$((passed + 1))
        echo "ok   $name: $(tail -n 1 "build/fuzz/$name/log")"
    else
        failed=$((failed + 1))
        echo "FAIL $name"
        tail -n 60 "build/fuzz/$name/log"
    fi
done
echo "$passed passed, $failed failed"
[ "$failed" = 0 ]
