#!/usr/bin/env bash
# Runs the benchmarks named by the arguments, or all of them.
set -euo pipefail
# shellcheck source=scripts/lib/cluster.sh
. "$(dirname "$0")/lib/cluster.sh"

stage_extension
echo "$("$PG_CONFIG" --version), $(getconf _NPROCESSORS_ONLN) cores"
for name in "${@:-}"; do
    for script in "$ROOT/bench/$name"*.sh; do
        printf '\n== %s\n' "$(basename "$script" .sh)"
        bash "$script"
    done
done
