#!/usr/bin/env bash
# The routines are declared as each folder's routines.txt lists them, and an upgraded extension equals a new one.
set -euo pipefail
# shellcheck source=scripts/lib/tap.sh
. "$(dirname "$0")/../../scripts/lib/tap.sh"
# shellcheck source=test/lib/release.sh
. "$ROOT/test/lib/release.sh"

cluster_start declarations "fsync = off"

new_database listed
sql > "$SCRATCH/routines" << 'SQL'
SELECT format('%s(%s): %s', replace(pronamespace::regnamespace || '.', 'public.', '') || proname,
              oidvectortypes(proargtypes), concat_ws(', ',
           CASE prokind WHEN 'a' THEN 'aggregate' WHEN 'w' THEN 'window' WHEN 'p' THEN 'procedure' END,
           CASE provolatile WHEN 'i' THEN 'immutable' WHEN 's' THEN 'stable' ELSE 'volatile' END,
           CASE WHEN proisstrict THEN 'strict' END,
           CASE proparallel WHEN 's' THEN 'parallel safe' WHEN 'r' THEN 'parallel restricted' END,
           CASE WHEN prosecdef THEN 'security definer' END,
           'cost ' || nullif(procost, 1), 'rows ' || nullif(prorows, 0)))
FROM pg_proc WHERE pronamespace::regnamespace::text IN ('public', 'warehouse_catalog')
SQL
is "$(diff <(sort "$ROOT"/test/*/routines.txt) <(sort "$SCRATCH/routines"))" '' \
    "what the planner is told about each routine: test/*/routines.txt (<) and the catalog (>) agree"

need_release
sql -c 'CREATE ROLE owner LOGIN CREATEDB'
PGUSER=owner
for schema in public 'Other Schema'; do
    for version in "$(extension_version)" "$RELEASE"; do
        PGDATABASE="$schema $version"
        sql -d postgres -c "CREATE DATABASE \"$PGDATABASE\""
        [ "$schema" = public ] || sql -c "CREATE SCHEMA \"$schema\""
        sql -c "CREATE EXTENSION warehouse SCHEMA \"$schema\" VERSION '$version'"
        if [ "$version" = "$RELEASE" ]; then
            replace_library
            is "$(sql -U postgres -o /dev/null 2>&1 -c "SELECT fmgr_c_validator(oid) FROM pg_proc WHERE probin ~ 'warehouse'")" \
                '' "the library has every function that $RELEASE declares, if only in src/retired.c"
            sql -c 'ALTER EXTENSION warehouse UPDATE'
        fi
        sql -v schema="$schema" -f "$ROOT/test/lib/objects.sql" > "$SCRATCH/$version"
    done
    contains "$(cat "$SCRATCH/$RELEASE")" 'table warehouse_catalog.definitions: column 1 = "target' \
        "in $schema, the objects are described"
    is "$(diff "$SCRATCH/$RELEASE" "$SCRATCH/$(extension_version)")" '' \
        "in $schema, an upgraded extension (<) equals a new one (>)"
done

done_testing
