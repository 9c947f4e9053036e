#!/usr/bin/env bash
# Opens psql on a throwaway cluster that has the extension.
set -euo pipefail
# shellcheck source=scripts/lib/cluster.sh
. "$(dirname "$0")/lib/cluster.sh"

stage_extension
cluster_start shell
new_database warehouse
# Ctrl-C belongs to psql, where it cancels a query.
trap : INT
psql "$@"
