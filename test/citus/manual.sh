#!/usr/bin/env bash
# The examples of the page on scaling, which need a cluster.
set -euo pipefail
# shellcheck source=test/lib/citus.sh
. "$(dirname "$0")/../lib/citus.sh"

"$ROOT/scripts/run-examples.sh" "$ROOT/docs/scaling.md"
