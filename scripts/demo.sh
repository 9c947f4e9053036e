#!/usr/bin/env bash
# Shows the extension at work on a throwaway cluster.
set -euo pipefail
# shellcheck source=scripts/lib/cluster.sh
. "$(dirname "$0")/lib/cluster.sh"

stage_extension
cluster_start demo "fsync = off"
sql -c 'CREATE DATABASE demo'
for part in "$ROOT"/examples/demo/*.sql; do
    psql -X -q -a -v ON_ERROR_STOP=1 -P pager=off -P footer=off -d demo < "$part"
done
