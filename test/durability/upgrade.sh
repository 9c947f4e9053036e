#!/usr/bin/env bash
# pg_upgrade takes the warehouse from PostgreSQL 15 to 18, and its next night is the same.
set -euo pipefail
# shellcheck source=scripts/lib/tap.sh
. "$(dirname "$0")/../../scripts/lib/tap.sh"
# shellcheck source=test/lib/warehouse.sh
. "$ROOT/test/lib/warehouse.sh"

# Debian's 15 is a later minor release than conda-forge's 18 can upgrade from.
[ "$PG_MAJOR" = 18 ] || skip_all "the upgrade is tested with PostgreSQL 18: make test CONDA_PG=18"
command -v micromamba > /dev/null || skip_all "micromamba is missing, so there is no PostgreSQL 15"

old_config=$(conda_pg_config 15)
old_programs=$SCRATCH/old_stage$("$old_config" --bindir)
(
    PG_CONFIG=$old_config PG_MAJOR=15 BUILD_NAME=upgrade
    mirror_postgres "$SCRATCH/old_stage"
    install_extension "$SCRATCH/old_stage"
)

as_server "$old_programs/initdb" -D "$SCRATCH/old" -U postgres -A trust -E UTF8 --locale=C \
    --data-checksums --no-sync > /dev/null
PATH=$old_programs:$PATH cluster_start old "fsync = off"
contains "$(sql -c 'SHOW server_version')" 15. "the old server is 15"
warehouse_with_history upgraded 20
before=$(user_tables && catalog_tables)
sql -d postgres -c 'CREATE DATABASE undisturbed TEMPLATE upgraded'
after=$(PGDATABASE=undisturbed next_night)
cluster_stop old

cp -a "$WAREHOUSE_STAGE.template" "$SCRATCH/new"
(cd "$SCRATCH" && as_server env -u PGHOST pg_upgrade -U postgres --no-sync -b "$old_programs" \
    -d "$SCRATCH/old" -D "$SCRATCH/new" > "$SCRATCH/upgrade.log") ||
    die "pg_upgrade failed: $(cat "$SCRATCH/upgrade.log")"

cluster_start new "fsync = off"
PGUSER=etl PGDATABASE=upgraded
contains "$(sql -c 'SHOW server_version')" 18. "the new server is 18"
is "$(differences "$(user_tables && catalog_tables)" "$before")" '' "every table is as it was"
pg_dump -f "$SCRATCH/upgraded.sql"
is "$(differences "$(next_night)" "$after")" '' "the next night takes the same steps to the same rows as on 15"
is "$(problems $((HISTORY + 1)))" '' "which agree with plain queries"

is "$(sql -c 'DROP TABLE dwt.skus' -c "SELECT to_regclass('dwt.skus_daily_sums') IS NULL")" t \
    "dropped tables are still forgotten"

sql -d postgres -c 'CREATE DATABASE restored'
PGDATABASE=restored
quietly -f "$SCRATCH/upgraded.sql"
is "$(differences "$(user_tables && catalog_tables)" "$before")" '' "a dump made after the upgrade is whole"

done_testing
