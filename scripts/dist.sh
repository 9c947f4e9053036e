#!/usr/bin/env bash
# Writes the PGXN archive of the last commit into a folder, and prints its path.
set -euo pipefail
# shellcheck source=scripts/lib/cluster.sh
. "$(dirname "$0")/lib/cluster.sh"

folder=$(realpath -m "${1:-$ROOT/build}")
name=warehouse-$(extension_version)

need_packages git
mkdir -p "$folder"
git -C "$ROOT" diff --quiet HEAD || echo "warning: uncommitted changes are left out" >&2
git -C "$ROOT" archive --prefix="$name/" -o "$folder/$name.zip" HEAD
echo "$folder/$name.zip"
