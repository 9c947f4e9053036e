#!/usr/bin/env bash
# Partitions behind postgres_fdw have no storage here, but are never taken to be empty.
set -euo pipefail
# shellcheck source=scripts/lib/tap.sh
. "$(dirname "$0")/../../scripts/lib/tap.sh"

outcome() {
    sql -c "$1" 2>&1 || true
}

cluster_start foreign "fsync = off"
new_database partitions
sql << SQL
CREATE EXTENSION postgres_fdw;
CREATE SERVER loopback FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '$PGHOST', dbname 'partitions');
CREATE USER MAPPING FOR postgres SERVER loopback;
CREATE TABLE old AS SELECT 1 AS id, date '2024-01-01' AS dt;
CREATE TABLE rest AS SELECT 2 AS id, date '2024-01-05' AS dt;
CREATE TABLE days (LIKE old) PARTITION BY RANGE (dt);
CREATE FOREIGN TABLE days_old PARTITION OF days FOR VALUES FROM ('2024-01-01') TO ('2024-01-02')
    SERVER loopback OPTIONS (table_name 'old');
SQL

contains "$(outcome "SELECT partition_retain('days', 0, '2024-03-01')")" "would remove every row" "retention's guard"
contains "$(outcome "SELECT partition_overwrite('days', 'SELECT 1 AS id WHERE false', '2024-01-01')")" \
    "has rows for 2024-01-01" "the guard of an overwrite"
sql -o /dev/null -c "SELECT partition_overwrite('days', 'SELECT generate_series(2, 2501) AS id', '2024-01-01')"
is "$(sql -c 'SELECT count(*), min(id) FROM old')" "2500|2" "an overwrite replaces the rows on the other server"

sql -c "CREATE FOREIGN TABLE days_rest PARTITION OF days DEFAULT SERVER loopback OPTIONS (table_name 'rest')"
contains "$(outcome "SELECT partition_overwrite('days', 'SELECT 3 AS id', '2024-01-05')")" \
    'cannot move rows out of foreign table "days_rest"' "a new partition does not hide the rows of a foreign default"
contains "$(outcome "SELECT partition_create('days', '2024-01-04')")" days_p20240104 "one for another day is created"

done_testing
