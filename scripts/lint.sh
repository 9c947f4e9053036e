#!/usr/bin/env bash
# Lints the files whose path starts with one of the arguments, or all of them.
set -euo pipefail
# shellcheck source=scripts/lib/cluster.sh
. "$(dirname "$0")/lib/cluster.sh"
cd "$ROOT"

[ $# -gt 0 ] || set -- .ci bench examples scripts src test

files() {
    find "${@:2}" -type f -name "$1" 2> /dev/null | sort || true
}

need_packages clang-format clang-tidy shellcheck
COPT=-Werror BUILD_NAME=lint stage_extension

files '*.[ch]' "$@" | xargs -r clang-format --dry-run --Werror
{ files '*.sh' "$@" && echo .ci/run; } | xargs shellcheck
files '*.c' "$@" | xargs -r -P "$(getconf _NPROCESSORS_ONLN)" -I {} clang-tidy --quiet {} -- \
    -D_GNU_SOURCE -Isrc -I"build/pg$PG_MAJOR-lint/src" -isystem "$("$PG_CONFIG" --includedir-server)" \
    2> >(grep -v ' generated\.$' >&2)
echo "lint: clean"
