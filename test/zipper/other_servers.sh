#!/usr/bin/env bash
# A foreign source, and a subscriber that follows the target.
set -euo pipefail
# shellcheck source=scripts/lib/tap.sh
. "$(dirname "$0")/../../scripts/lib/tap.sh"

cluster_start remote "fsync = off" "log_statement = all"
sql << 'SQL'
CREATE TABLE product AS
SELECT id, CASE WHEN id % 10 = 0 THEN n ELSE 0 END AS val, date '2024-01-01' + n AS dt
FROM generate_series(0, 2) n, generate_series(1 + n, 12000) id;
CREATE TABLE zip (id int, val int, start_dt date, end_dt date, PRIMARY KEY (id, start_dt));
SQL

cluster_start main "fsync = off" "wal_level = logical"
new_database zipper
sql > /dev/null << SQL
CREATE EXTENSION postgres_fdw;
CREATE SERVER remote FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '$SCRATCH/remote', dbname 'postgres');
CREATE USER MAPPING FOR CURRENT_USER SERVER remote;
IMPORT FOREIGN SCHEMA public LIMIT TO (product) FROM SERVER remote INTO public;
SELECT zip_define('zip', 'product', '{id}', day_column => 'dt', mode => 'snapshot');
CREATE PUBLICATION zippers FOR TABLE zip;
SQL

on_remote() {
    sql -h "$SCRATCH/remote" -d postgres -c 'SET client_min_messages = warning' "$@"
}

on_remote -c "CREATE SUBSCRIPTION zippers CONNECTION 'host=$SCRATCH/main dbname=zipper'
              PUBLICATION zippers WITH (copy_data = false)"

is "$(sql -c "SELECT zip_merge('zip', '2024-01-01')")" "(12000,0,0,0)" "a first load from a foreign table"
is "$(sql -c "SELECT zip_merge('zip', '2024-01-03')")" "(0,2400,2,21597)" "a catch-up"
contains "$(grep 'SELECT id' "$SCRATCH/remote.log")" "FROM public.product WHERE ((dt" \
    "the filter on the day runs on the other server"
is "$(sql -c "SELECT zip_rollback('zip', '2024-01-02')")" "(1200,1201)" "a rollback"

digest="SELECT count(*), md5(string_agg(zip::text, '' ORDER BY id, start_dt)) FROM zip"
wait_until "SELECT replay_lsn >= '$(sql -c 'SELECT pg_current_wal_lsn()')' FROM pg_stat_replication"
is "$(on_remote -c "$digest")" "$(sql -c "$digest")" "the subscriber has the same rows"

sql -c "ALTER TABLE zip REPLICA IDENTITY NOTHING"
contains "$(sql -c "SELECT zip_merge('zip', '2024-01-03')" 2>&1 || true)" "does not have a replica identity" \
    "an update that could not be replicated is refused"

contains "$(sql -c "CREATE TABLE split (LIKE zip) PARTITION BY HASH (id)" \
    -c "CREATE FOREIGN TABLE part PARTITION OF split FOR VALUES WITH (MODULUS 1, REMAINDER 0) SERVER remote" \
    -c "SELECT zip_define('split', 'product', '{id}', day_column => 'dt')" 2>&1 || true)" \
    '"part" is not a heap table' "a foreign partition cannot hold versions"

done_testing
