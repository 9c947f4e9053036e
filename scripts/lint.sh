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

# Debian has no ruff, nor the version of holidays whose types mypy must see.
lint_python() {
    local tools=build/python-lint

    [ $# -gt 0 ] || return 0
    [ -x "$tools/bin/mypy" ] || conda_create "$ROOT/$tools" ruff=0.16 mypy=2.3 holidays=0.93 ephem
    "$tools/bin/ruff" format -q --no-cache --line-length 100 --diff "$@"
    "$tools/bin/ruff" check -q --no-cache --line-length 100 "$@"
    "$tools/bin/mypy" --strict --implicit-reexport --no-error-summary --cache-dir build/mypy "$@"
}

need_packages clang-format clang-tidy shellcheck
need_postgres
COPT=-Werror BUILD_NAME=lint install_extension "$SCRATCH"

files '*.[ch]' "$@" | xargs -r clang-format --dry-run --Werror
{ files '*.sh' "$@" && echo .ci/run; } | xargs shellcheck
files '*.c' "$@" | xargs -r -P "$(getconf _NPROCESSORS_ONLN)" -I {} clang-tidy --quiet {} -- \
    -D_GNU_SOURCE -Isrc -I"build/pg$PG_MAJOR-lint/src" -isystem "$("$PG_CONFIG" --includedir-server)" \
    2> >(grep -v ' generated\.$' >&2)
mapfile -t python_files < <(files '*.py' "$@")
lint_python "${python_files[@]}"
scripts/layers.sh
echo "lint: clean"
