#!/usr/bin/env bash
# The check on the shape of src/ finds each kind of fault, in a made-up tree.
set -euo pipefail
# shellcheck source=scripts/lib/tap.sh
. "$(dirname "$0")/../../scripts/lib/tap.sh"

# faults_with FILE LINE
faults_with() {
    local tree

    tree=$(mktemp -d -p "$SCRATCH")
    mkdir "$tree"/{day,citus,zipper,topic,pipeline}
    touch "$tree"/{day/a,citus/metadata,zipper/a,zipper/b,topic/a,pipeline/a}.h
    printf '#include "%s"\n' zipper/a.h zipper/b.h day/a.h catalog/pg_type.h > "$tree/zipper/a.c"
    echo "$2" > "$tree/$1"
    "$ROOT/scripts/layers.sh" "$tree" 2>&1 && echo passes
}

is "$(faults_with pipeline/a.c '#include "zipper/a.h"')" passes "a folder may use earlier ones"
is "$(faults_with day/a.c '#include "topic/a.h"')" 'day/a.c: may not include topic/a.h' "but not a later one"
is "$(faults_with topic/a.c '#include "zipper/a.h"')" 'topic/a.c: may not include zipper/a.h' "nor a feature another"
contains "$(faults_with zipper/b.c '#include "zipper/a.h"')" 'a circle of includes: zipper/' "a circle is found"
contains "$(faults_with topic/a.c '#include "citus/metadata.h"')" 'may not include' "Citus's metadata is private"
is "$(faults_with topic/a.c 'run("SELECT FROM pg_dist_shard");')" 'topic/a.c:1: only citus/ may know Citus' \
    "and so is its catalog"

done_testing
