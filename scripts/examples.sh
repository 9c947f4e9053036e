#!/usr/bin/env bash
# Runs the example warehouses that the arguments name, or all of them, on a throwaway cluster.
# With SHELL_AFTER=1 it then opens psql on the last one.
set -euo pipefail
shopt -s nullglob
# shellcheck source=scripts/lib/cluster.sh
. "$(dirname "$0")/lib/cluster.sh"
# shellcheck source=scripts/lib/examples.sh
. "$ROOT/scripts/lib/examples.sh"

names=()
for nights in "$ROOT"/examples/*/nights.*; do
    names+=("$(basename "${nights%/*}")")
done
for name; do
    [[ " ${names[*]} " == *" $name "* ]] || die "there is no example \"$name\"; there are: ${names[*]}"
done
[ $# -gt 0 ] || set -- "${names[@]}"

stage_extension
cluster_start examples "fsync = off"
for name; do
    printf '\n== %s\n\n' "$name"
    example_define "$name"
    if [ -n "$EXAMPLE_SKIPPED" ]; then
        echo "skipped: $EXAMPLE_SKIPPED"
    else
        example_nights
    fi
done

if [ -n "${SHELL_AFTER:-}" ]; then
    # Ctrl-C belongs to psql, where it cancels a query.
    trap : INT
    psql
fi
