#!/usr/bin/env bash
# Runs the tests of test/citus/, or those whose name starts with an argument.
set -euo pipefail

names=("${@:-}")
exec "$(dirname "$0")/test.sh" "${names[@]/#/test/citus/}"
