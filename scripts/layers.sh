#!/usr/bin/env bash
# Prints, and fails on, what goes against the shape of src/ (or of the folder given):
#   - an include of a folder that is not earlier in the Makefile's order,
#   - files that include each other in a circle, counting x.c and x.h as one,
#   - Citus's catalog, settings or functions named outside citus/.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
cd "${1:-$root/src}"

# "file header" for each include of a header of ours.  PostgreSQL has a catalog/ too.
includes() {
    local file header

    grep -o '^#include "[^"]*/[^"]*"' ./*/*.[ch] | sed 's|^\./||; s/:#include "/ /; s/"$//' |
        while read -r file header; do
            [ ! -f "$header" ] || echo "$file $header"
        done
}

against_order() {
    includes | awk -v base="$(sed -n 's/^BASE = //p' "$root/Makefile")" '
        function folder(path) { return substr(path, 1, index(path, "/") - 1) }
        function place(name) { return name in early ? early[name] : count + 1 + (name == "pipeline") }
        BEGIN { count = split(base, names); for (i = 1; i <= count; i++) early[names[i]] = i }
        folder($1) != folder($2) && (place(folder($2)) >= place(folder($1)) || $2 == "citus/metadata.h") {
            print $1 ": may not include " $2
        }'
}

circles() {
    includes | sed 's/\.[ch]\b//g' | { LC_ALL=C tsort 2>&1 > /dev/null || true; } |
        awk '/contains a loop/ { printf "%sa circle of includes:", end; end = "\n"; next }
             { printf " %s", $2 } END { printf "%s", end }'
}

# Only strings can reach Citus.  A hint may tell the user to call it.
citus_outside() {
    grep -nE '"[^"]*\b(pg_dist_|citus[._][a-z]|(un)?distribute(d)?_table|create_(distributed|reference)_table|run_command_on_)' \
        ./*/*.[ch] | grep -v -e '^\./citus/' -e errhint | cut -d : -f 1,2 | sed 's|^\./||; s|$|: only citus/ may know Citus|'
}

faults=$(against_order && circles && { citus_outside || true; })
[ -z "$faults" ] || { echo "$faults" >&2 && exit 1; }
